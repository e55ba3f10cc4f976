package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/postroom-io/postroom/internal/ops"
	"github.com/postroom-io/postroom/internal/wording"
)

// repair is what resume, resend and terminate share.
type repair struct {
	operation
	selection queryFlags
	action    ops.Action
	// usual is the state of what it takes, unless it is told another.
	usual string
	yes   bool
}

func (r *repair) addFlags(cmd *cobra.Command, usual, stateHelp string) {
	r.usual = usual
	r.selection.addTo(cmd, stateHelp)
	cmd.Flags().BoolVar(&r.action.All, "all", false, "take everything that is "+usual)
	cmd.Flags().BoolVar(&r.action.DryRun, "dry-run", false, "say what would be done, and change nothing")
}

func (r *repair) prepare(args []string) (err error) {
	r.action.Actor = actor()
	r.action.Query, err = r.selection.build(r.cmd, args)
	return err
}

// confirmed carries out an action that cannot be taken back. On a terminal it
// first shows the count and asks, and then takes only what was agreed to.
func (r *repair) confirmed(act func(context.Context, ops.Action) (*ops.Outcome, error), warning, declined string) (*ops.Outcome, error) {
	if r.yes || r.action.DryRun || r.asJSON || len(r.action.Query.IDs) > 0 || !isTerminal(r.cmd.InOrStdin()) {
		return act(r.cmd.Context(), r.action)
	}
	dryRun := r.action
	dryRun.DryRun = true
	preview, err := act(r.cmd.Context(), dryRun)
	if err != nil {
		return nil, err
	}
	if preview.Count > 0 {
		prompt := *r
		prompt.out = r.cmd.ErrOrStderr()
		prompt.printOutcome(preview, "")
		fmt.Fprint(prompt.out, warning+" Go on? [y/N] ")
		answer, _ := bufio.NewReader(r.cmd.InOrStdin()).ReadString('\n') // no answer is no
		if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
			return nil, errors.New(declined)
		}
	}
	r.action.AsOf = preview.AsOf
	outcome, err := act(r.cmd.Context(), r.action)
	if err == nil {
		outcome.NoteShortfall(preview.Count)
	}
	return outcome, err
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
		r.say("Nothing to %s: no %s message matches.", outcome.Action, cmp.Or(r.action.Query.State, r.usual))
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
	var revision int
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
			return r.correct(bodyPath, force, revision)
		} else if force || r.cmd.Flags().Changed("revision") {
			return errors.New("--force and --revision go with --body")
		}
		outcome, err := r.Resume(r.cmd.Context(), r.action)
		if err != nil {
			return err
		}
		return r.report(outcome, "Resumed")
	})
	r.addFlags(cmd, "suspended", "the `state`: suspended (the default), or routed for failures that became error messages")
	cmd.Flags().StringVar(&bodyPath, "body", "", "resubmit one message with the body in this `file`; - is standard input")
	cmd.Flags().BoolVar(&force, "force", false, "resubmit the body even though it fails the check")
	cmd.Flags().IntVar(&revision, "revision", 0, "refuse the body unless the message has had this `number` of corrections, as show said")
	return cmd
}

func (r *repair) correct(path string, force bool, revision int) error {
	query := r.action.Query
	if len(query.IDs) != 1 || r.action.All || query.String() != (ops.Query{IDs: query.IDs, Port: query.Port}).String() {
		return errors.New("--body corrects one message; give its ID, and no condition but --port")
	}
	correction := ops.Correction{ID: query.IDs[0], Port: query.Port, Body: r.cmd.InOrStdin(), DryRun: r.action.DryRun, Force: force, Actor: r.action.Actor}
	if r.cmd.Flags().Changed("revision") {
		correction.Revision = &revision
	}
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
		orRouted := ""
		if trial.Routed > 0 {
			orRouted = " or become error messages"
		}
		r.say("The new body fails: %s of %d would be suspended%s.", wording.Count(trial.Suspended+trial.Routed, "document", "documents"), trial.Found, orRouted)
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
