package cli

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/postroom-io/postroom/internal/ops"
	"github.com/postroom-io/postroom/internal/wording"
)

// repair is what resume and terminate share.
type repair struct {
	operation
	selection queryFlags
	action    ops.Action
}

func (r *repair) addFlags(cmd *cobra.Command, stateHelp string) {
	r.selection.addTo(cmd, stateHelp)
	cmd.Flags().BoolVar(&r.action.All, "all", false, "take everything that is suspended")
	cmd.Flags().BoolVar(&r.action.DryRun, "dry-run", false, "say what would be done, and change nothing")
}

func (r *repair) prepare(args []string) (err error) {
	r.action.Actor = actor()
	r.action.Query, err = r.selection.build(r.cmd, args)
	return err
}

// report prints an outcome, under a verb such as "Resumed" or "Would resume".
func (r *repair) report(outcome *ops.Outcome, done string) error {
	if r.asJSON {
		if err := writeJSON(r.out, outcome); err != nil {
			return err
		}
	} else {
		r.printOutcome(outcome, done)
	}
	if len(outcome.Skipped) > 0 {
		return errReported
	}
	return nil
}

func (r *repair) printOutcome(outcome *ops.Outcome, done string) {
	if outcome.DryRun {
		done = "Would " + outcome.Action
	}
	if outcome.Count > 0 {
		r.say("%s %s:", done, wording.Count(outcome.Count, "message", "messages"))
	} else if len(outcome.Skipped) == 0 {
		r.say("Nothing to %s: no %s message matches.", outcome.Action, cmp.Or(r.action.Query.State, "suspended"))
	}
	shares := table{indent: "  "}
	for _, s := range outcome.Affected {
		shares.add(s.Count, s.Query.State+" at "+s.Side+" port "+s.Port, s.Code)
	}
	shares.write(r.out)
	for _, skip := range outcome.Skipped {
		r.say("Left %s alone: %s.", skip.ID, skip.Reason)
	}
	r.notes(outcome.Notes)
}

func newResumeCommand() *cobra.Command {
	var r repair
	var bodyPath string
	var force bool
	cmd := r.command(&cobra.Command{
		Use:   "resume [ID | CONDITION]...",
		Short: "Try suspended messages again, or resubmit one with a corrected body",
		Long: `Try suspended messages again, from the stage that failed and with today's
configuration. A port that has delivered a message does not send it again.`,
		Example: `  postroom resume --port erp --dry-run
  postroom resume --code no-subscriber --since 2h
  postroom resume 019b7f3a-5c1e-7d42-8a6b-3f90c2d41e07 --body corrected.xml`,
	}, func(args []string) error {
		if err := r.prepare(args); err != nil {
			return err
		}
		if r.cmd.Flags().Changed("body") {
			return r.correct(bodyPath, force)
		} else if force {
			return errors.New("--force goes with --body")
		}
		outcome, err := r.Resume(r.cmd.Context(), r.action)
		if err != nil {
			return err
		}
		return r.report(outcome, "Resumed")
	})
	r.addFlags(cmd, "the `state`, which can only be suspended")
	cmd.Flags().StringVar(&bodyPath, "body", "", "resubmit one message with the body in this `file`; - is standard input")
	cmd.Flags().BoolVar(&force, "force", false, "resubmit the body even though it fails the check")
	return cmd
}

func (r *repair) correct(path string, force bool) error {
	query := r.action.Query
	if len(query.IDs) != 1 || r.action.All || query.String() != (ops.Query{IDs: query.IDs, Port: query.Port}).String() {
		return errors.New("--body corrects one message; give its ID, and no condition but --port")
	}
	correction := ops.Correction{ID: query.IDs[0], Port: query.Port, Body: r.cmd.InOrStdin(), DryRun: r.action.DryRun, Force: force, Actor: r.action.Actor}
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		correction.Body = file
	}
	result, err := r.Correct(r.cmd.Context(), correction)
	if err != nil {
		return err
	}
	if r.asJSON {
		err = writeJSON(r.out, result)
	} else {
		r.printCorrected(result)
	}
	if err == nil && !result.Trial.Clean() {
		return errReported
	}
	return err
}

func (r *repair) printCorrected(result *ops.Corrected) {
	trial := result.Trial
	switch {
	case trial.Clean():
		var ports []string
		for _, name := range slices.Sorted(maps.Keys(trial.SendPorts)) {
			ports = append(ports, wording.Count(trial.SendPorts[name], "document", "documents")+" for "+name)
		}
		r.say("The new body passes: %s.", cmp.Or(strings.Join(ports, ", "), "it holds no documents"))
	case trial.Accepted:
		r.say("The new body fails: %s of %d would be suspended.", wording.Count(trial.Suspended, "document", "documents"), trial.Found)
	default:
		r.say("The new body fails (%s):", trial.Error.Code)
		r.failure("  ", trial.Error)
	}
	explained := false
	for _, d := range trial.Documents {
		if d.Error != nil && trial.Accepted {
			r.failure("  ", d.Error)
		}
		if d.Error != nil && len(d.Routing) > 0 && !explained {
			r.printRouting(d.Routing)
			r.say("")
			explained = true
		}
	}
	switch {
	case result.Resubmitted:
		r.say("Resubmitted. The original body is kept; `show --original` gives it.")
	case r.action.DryRun:
		r.say("Nothing was changed.")
	default:
		r.say("Nothing was changed. Correct it and try again, or add --force to resubmit it as it is.")
		return
	}
	r.notes(result.Notes)
}
