package cli

import (
	"github.com/spf13/cobra"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/builtin"
	"github.com/postroom-io/postroom/internal/config"
)

func newStoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "store",
		Short: "Move a store between SQLite and PostgreSQL, or recover one",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newStoreCopyCommand(), newStoreRecoverCommand())
	return cmd
}

func newStoreCopyCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "copy FROM TO",
		Short: "Copy a stopped store into a new one",
		Long: `Copy a stopped store, with its queued and suspended messages, into a new one.
Each of FROM and TO is a folder or a postgres:// address. FROM is left as it is.

Other users can see a command line, so give a password in PGPASSWORD or ~/.pgpass.`,
		Example: "  postroom store copy ./data postgres://postroom@db/postroom",
		Args:    expect(cobra.ExactArgs(2), "name the store to copy, and then the new one"),
		RunE: func(cmd *cobra.Command, args []string) error {
			bar := newProgress(cmd.ErrOrStderr(), "copying", -1, true)
			copied, err := box.Copy(cmd.Context(), args[0], args[1], bar.add)
			if bar.clear(); err != nil {
				return err
			}
			err = writeCopied(cmd.OutOrStdout(), asJSON, args[0], args[1], copied)
			say(cmd.ErrOrStderr(), `Now set "store" in postroom.yaml to the new one. Never run both: each would send what is queued.`)
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func newStoreRecoverCommand() *cobra.Command {
	var o operation
	cmd := &cobra.Command{
		Use:   "recover",
		Short: "Go on with a SQLite store that has lost acknowledged work",
		Long: `Go on with a SQLite store that is refused because its log was damaged or deleted.

It says what is gone, so that you can have it sent again, and writes that in the
audit log. The damaged log is kept in the store's folder.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			o.cmd, o.out = cmd, cmd.OutOrStdout()
			if o.app, err = config.Load(o.configPath, builtin.Parts); o.app == nil || o.app.Store == "" {
				return err
			}
			return o.recoverStore()
		},
	}
	addConfigFlag(cmd, &o.configPath)
	cmd.Flags().BoolVar(&o.asJSON, "json", false, "print JSON")
	return cmd
}

func (o *operation) recoverStore() error {
	loss, err := box.Recover(o.cmd.Context(), o.app.Store, actor())
	switch {
	case err != nil:
		return err
	case o.asJSON:
		return writeJSON(o.out, map[string]*box.Loss{"lost": loss})
	case loss == nil:
		o.say("Nothing that was acknowledged is missing, so nothing was changed.")
		return nil
	}
	o.notes(loss.Sentences())
	if loss.Log != "" {
		o.say("The damaged log is kept as %s.", loss.Log)
	}
	o.notes([]string{"The store is in order again; start the engine with `postroom run`."})
	return nil
}
