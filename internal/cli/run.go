package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/postroom-io/postroom/internal/alert"
	"github.com/postroom-io/postroom/internal/builtin"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/engine"
	"github.com/postroom-io/postroom/internal/ops"
)

type runOptions struct {
	config, location, console, node, logLevel string
	untilIdle, json                           bool
	// serviceStarted is set in a Windows service, and called once the store and the console are open.
	serviceStarted func()
}

func newRunCommand(serviceStarted func()) *cobra.Command {
	o := runOptions{serviceStarted: serviceStarted}
	cmd := &cobra.Command{
		Use:   "run [FILE...]",
		Short: "Run the engine: receive, route and send",
		Long: `Run the application in postroom.yaml until it is stopped with Ctrl-C or SIGTERM.
The configuration and schemas are reloaded when they change, and on SIGHUP.

Named files go through a location's pipeline and are left in place; - is standard input.`,
		Example: `  postroom run
  postroom run --until-idle batch.xml`,
		RunE: o.run,
	}
	addConfigFlag(cmd, &o.config)
	flags := cmd.Flags()
	flags.BoolVar(&o.untilIdle, "until-idle", false, "stop when nothing more can be done now, and print what went where")
	flags.StringVar(&o.location, "location", "", "the `name` of the location that receives the named files (default: the first)")
	flags.StringVar(&o.console, "console", "", "the console's `address`, or off (default: as configured, or 127.0.0.1:8420)")
	flags.StringVar(&o.node, "node", "", "this node's `name` in the status (default: the host name)")
	flags.StringVar(&o.logLevel, "log-level", "", "the least `level` logged: debug, info, warn or error (default: info, or warn with --until-idle)")
	flags.BoolVar(&o.json, "json", false, "write the summary and the log as JSON")
	cmd.MarkFlagsMutuallyExclusive("until-idle", "console")
	return cmd
}

func (o *runOptions) run(cmd *cobra.Command, paths []string) (err error) {
	// Without a handler a hang-up would kill the process, so this comes before any slow work.
	hangUps := make(chan os.Signal, 1)
	if !o.untilIdle {
		signal.Notify(hangUps, syscall.SIGHUP)
		defer signal.Stop(hangUps)
	}
	ctx, stop := o.untilStopped(cmd.Context())
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once, which loses nothing

	// Under load the live heap is tiny, and would be collected hundreds of times a
	// second. This is never touched, so it takes no memory itself. Unlike a higher
	// GOGC, it adds no more to the peak for a huge document than for a small one.
	defer runtime.KeepAlive(make([]byte, 32<<20))

	log, err := o.logger(cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	app, err := config.Load(o.config, builtin.Parts)
	if err != nil {
		return err
	}
	if o.console == "" {
		o.console = app.Console
	} else if o.console, err = config.ConsoleAddress(o.console); err != nil {
		return fmt.Errorf("--console: %w", err)
	}
	named, err := namedInputs(app, o.location, paths, cmd.InOrStdin())
	if err != nil {
		return err
	}
	if o.node == "" {
		if o.node, err = os.Hostname(); err != nil {
			return fmt.Errorf("%w; name this node with --node", err)
		}
	}
	e, err := engine.Open(ctx, app, engine.Options{Node: o.node, Version: buildVersion(), Log: log})
	if ctx.Err() != nil && err != nil {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, e.Close()) }()
	if o.untilIdle {
		return o.runUntilIdle(ctx, cmd, e, named, paths)
	}
	if o.console != "" {
		stopConsole, err := startConsole(e, o.console, log, cmd.ErrOrStderr())
		if err != nil {
			return err
		}
		defer stopConsole()
	}
	go func() {
		for {
			select {
			case <-hangUps:
				_ = e.Reload(ctx) // the engine logs a reload that fails
			case <-ctx.Done():
				return
			}
		}
	}()
	watcher := alert.Watcher{App: e.App, Status: ops.New(e.Store(), e.App).Status, Node: o.node, Log: log, SetTrouble: e.SetAlertTrouble}
	var watching sync.WaitGroup
	watching.Go(func() { watcher.Run(ctx) })
	defer watching.Wait()
	defer stop()
	if o.serviceStarted != nil {
		o.serviceStarted()
	}
	return e.Run(ctx, named)
}

// untilStopped heeds no signal in a service, which Windows may also send SIGTERM when a user logs off.
func (o *runOptions) untilStopped(ctx context.Context) (context.Context, context.CancelFunc) {
	if o.serviceStarted != nil {
		return context.WithCancel(ctx)
	}
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
}

func (o *runOptions) logger(stderr io.Writer) (*slog.Logger, error) {
	level := slog.LevelInfo
	if o.untilIdle {
		level = slog.LevelWarn
	}
	if o.logLevel != "" && level.UnmarshalText([]byte(o.logLevel)) != nil {
		return nil, fmt.Errorf("--log-level is %q; it must be debug, info, warn or error", o.logLevel)
	}
	if o.json {
		return slog.New(slog.NewJSONHandler(stderr, &slog.HandlerOptions{Level: level})), nil
	}
	return slog.New(slog.NewTextHandler(stderr, &slog.HandlerOptions{Level: level})), nil
}

func (o *runOptions) runUntilIdle(ctx context.Context, cmd *cobra.Command, e *engine.Engine, named engine.NamedInputs, paths []string) error {
	for _, warning := range e.App().Problems {
		say(cmd.ErrOrStderr(), "%s", warning)
	}
	endProgress := showRunProgress(cmd.ErrOrStderr(), e, paths)
	summary, err := e.RunUntilIdle(ctx, named)
	endProgress()
	switch {
	case summary == nil:
	case o.json:
		err = errors.Join(err, writeJSON(cmd.OutOrStdout(), summary))
	default:
		writeRunSummary(cmd.OutOrStdout(), summary)
	}
	return err
}

// showRunProgress draws a bar for reading and then one for sending, until end is called.
func showRunProgress(stderr io.Writer, e *engine.Engine, paths []string) (end func()) {
	size := int64(-1)
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.Size() > 0 {
			size = max(size, 0) + info.Size()
		}
	}
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		bar := newProgress(stderr, "receiving", size, true)
		var toSend int64
		for {
			select {
			case <-stop:
				bar.clear()
				return
			case <-time.After(100 * time.Millisecond):
			}
			now := e.Progress()
			if now.ToSend != toSend {
				bar.clear()
				bar, toSend = newProgress(stderr, "sending", now.ToSend, false), now.ToSend
			}
			if toSend > 0 {
				bar.add(min(now.Sent, toSend-1) - bar.done)
			} else if size < 0 || now.Read < size {
				bar.add(now.Read - bar.done)
			}
		}
	}()
	return func() {
		close(stop)
		<-stopped
	}
}
