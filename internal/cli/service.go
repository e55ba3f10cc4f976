package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/postroom-io/postroom/internal/builtin"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/service"
	"github.com/postroom-io/postroom/internal/variable"
)

// passwordVariable holds the password of a service's account, which a command line would show to everybody.
const passwordVariable = "POSTROOM_SERVICE_PASSWORD"

type serviceFlags struct{ name, config, account string }

func newServiceCommand() *cobra.Command {
	var f serviceFlags
	install := &cobra.Command{
		Use:   "install [-- FLAGS OF RUN]",
		Short: "Have Windows run the engine, now and whenever it starts",
		Long: `Create a Windows service for the application, and start it. Run this as administrator.

The service logs to the Application event log, and is restarted if it fails. It
does not see this prompt's variables, so give it those with --env-file.`,
		Example: `  postroom service install --config D:\orders\postroom.yaml --env-file D:\orders\production.env
  postroom service install --name invoices --account CORP\svc-postroom -- --console 127.0.0.1:8421`,
		RunE: f.install,
	}
	addConfigFlag(install, &f.config)
	install.Flags().StringVar(&f.account, "account", "", "the `user` to run as, with any password in "+passwordVariable+" (default an account of the service's own)")
	uninstall := &cobra.Command{
		Use: "uninstall", Short: "Stop the service and remove it, leaving the application and its store", Args: noArguments,
		RunE: func(*cobra.Command, []string) error { return service.Uninstall(f.name) },
	}
	run := &cobra.Command{
		Use: "run -- FLAGS OF RUN", Hidden: true,
		RunE: func(_ *cobra.Command, args []string) error {
			return service.Run(f.name, func(ctx context.Context, log io.Writer, started func()) error {
				engine := newRunCommand(started)
				engine.SilenceUsage, engine.SilenceErrors = true, true
				addEnvFileFlag(engine)
				engine.SetArgs(args)
				engine.SetOut(log)
				engine.SetErr(log)
				return engine.ExecuteContext(ctx)
			})
		},
	}
	cmd := &cobra.Command{Use: "service", Short: "Install the engine as a Windows service, or remove it"}
	cmd.PersistentFlags().StringVar(&f.name, "name", "postroom", "the service's `name`; each application needs its own")
	cmd.AddCommand(install, uninstall, run)
	return cmd
}

func (f *serviceFlags) install(cmd *cobra.Command, runFlags []string) error {
	run := newRunCommand(nil).Flags()
	if run.Parse(runFlags) != nil || run.NArg() > 0 || slices.ContainsFunc([]string{"config", "json", "location", "until-idle"}, run.Changed) {
		return errors.New("name the configuration with --config, and after -- give only --console, --node and --log-level")
	}
	d := service.Definition{Name: f.name, Account: f.account, Files: *cmd.Flag("env-file").Value.(*envFiles)}
	if f.account != "" {
		d.Password = os.Getenv(passwordVariable)
	}
	app, err := loadAsService(f.config, d.Files)
	if err != nil {
		return err
	}
	for _, warning := range app.Problems {
		say(cmd.ErrOrStderr(), "%s", warning)
	}
	d.Dir = app.Dir
	if d.Program, err = os.Executable(); err != nil {
		return err
	}
	// A service starts in the system's folder, so every path is absolute.
	d.Args = []string{"service", "run", "--name", f.name, "--", "--config", filepath.Join(app.Dir, filepath.Base(app.Path))}
	for _, path := range d.Files {
		d.Args = append(d.Args, "--env-file", path)
	}
	d.Args = append(d.Args, runFlags...)
	if err := service.Install(d); err != nil {
		return err
	}
	say(cmd.OutOrStdout(), "The service %s is running, and starts with Windows. Its log is in the Event Viewer, under Application.", f.name)
	return nil
}

// loadAsService reads the configuration with the variables that the service will have, and so without the prompt's.
func loadAsService(path string, envFiles []string) (*config.App, error) {
	if err := service.UseSystemVariables(); err != nil {
		return nil, err
	}
	for _, file := range envFiles {
		if err := variable.SetFromFile(file); err != nil {
			return nil, err
		}
	}
	return config.Load(path, builtin.Parts)
}
