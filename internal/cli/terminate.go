package cli

import (
	"time"

	"github.com/spf13/cobra"
)

func newTerminateCommand() *cobra.Command {
	var r repair
	cmd := r.command(&cobra.Command{
		Use:   "terminate [ID | CONDITION]...",
		Short: "Give up on suspended messages for good",
		Long: `Give up on suspended messages. They will never be delivered and cannot be
resumed, but their bodies can be read until the retention period ends.
On a terminal, it asks first unless the messages are named by ID.`,
		Example: `  postroom terminate 019b7f3a-5c1e-7d42-8a6b-3f90c2d41e07
  postroom terminate --source test.xml --dry-run
  postroom terminate --state queued --port old-erp`,
	}, func(args []string) error {
		if err := r.prepare(args); err != nil {
			return err
		}
		outcome, err := r.confirmed(r.Terminate, "This cannot be undone.", "nothing was terminated")
		if err != nil {
			return err
		}
		if outcome.Count > 0 && !outcome.DryRun {
			outcome.Notes = append(outcome.Notes, "What is terminated will not be delivered. `postroom messages --state terminated` finds it until "+
				when(time.Now().Add(r.app.Retention).In(r.Zone()))+".")
		}
		return r.report(outcome, "Terminated")
	})
	r.addFlags(cmd, "suspended", "the `state`: suspended (the default), queued or retrying")
	cmd.Flags().BoolVarP(&r.yes, "yes", "y", false, "do not ask first")
	return cmd
}
