package cli

import (
	"bufio"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/postroom-io/postroom/internal/ops"
)

func newTerminateCommand() *cobra.Command {
	var r repair
	var yes bool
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
		agreed := 0
		if !yes && !r.action.DryRun && !r.asJSON && len(r.action.Query.IDs) == 0 && isTerminal(r.cmd.InOrStdin()) {
			preview, err := r.confirm()
			if err != nil {
				return err
			}
			r.action.AsOf, agreed = preview.AsOf, preview.Count
		}
		outcome, err := r.Terminate(r.cmd.Context(), r.action)
		if err != nil {
			return err
		}
		outcome.NoteShortfall(agreed)
		if outcome.Count > 0 && !outcome.DryRun {
			outcome.Notes = append(outcome.Notes, "What is terminated will not be delivered. `postroom messages --state terminated` finds it until "+
				when(time.Now().Add(r.app.Retention).In(r.Zone()))+".")
		}
		return r.report(outcome, "Terminated")
	})
	r.addFlags(cmd, "the `state`: suspended (the default), queued or retrying")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
	return cmd
}

// confirm shows what would be discarded, asks, and returns what was agreed to.
func (r *repair) confirm() (*ops.Outcome, error) {
	preview := r.action
	preview.DryRun = true
	outcome, err := r.Terminate(r.cmd.Context(), preview)
	if err != nil || outcome.Count == 0 {
		return outcome, err
	}
	prompt := *r
	prompt.out = r.cmd.ErrOrStderr()
	prompt.printOutcome(outcome, "")
	fmt.Fprint(prompt.out, "This cannot be undone. Go on? [y/N] ")
	answer, _ := bufio.NewReader(r.cmd.InOrStdin()).ReadString('\n') // no answer is no
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return nil, errors.New("nothing was terminated")
	}
	return outcome, nil
}
