package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/engine"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/wording"
)

// Action asks for messages to be resumed, sent again or terminated.
type Action struct {
	Query Query `json:"query"`
	// All must be set where the query names no more than a state or a side.
	All    bool `json:"all"`
	DryRun bool `json:"dry_run"`
	// AsOf, taken from a dry run's Outcome, confines the action to what that
	// counted. Whatever has arrived or changed state since is left alone.
	AsOf time.Time `json:"as_of,omitzero"`
	// Actor is who the audit log names.
	Actor string `json:"-"`
}

// Outcome says what an action did, or would do.
type Outcome struct {
	Action string `json:"action"`
	DryRun bool   `json:"dry_run"`
	// AsOf is when the messages were counted, by the store's clock.
	AsOf time.Time `json:"as_of"`
	// Count is of deliveries: a message suspended at two ports counts twice.
	Count int `json:"count"`
	// Affected divides them by port and failure, as they were just before.
	Affected []Share `json:"affected"`
	// Skipped lists the IDs that were named, but left alone.
	Skipped []Skip `json:"skipped"`
	// Notes say what the work now waits for.
	Notes []string `json:"notes"`
}

// Share is a number of deliveries at one port with one failure code.
type Share struct {
	// Side is "receive" or "send".
	Side  string       `json:"side"`
	Port  string       `json:"port"`
	Code  message.Code `json:"code"`
	Count int          `json:"count"`
	// Query selects all of that kind.
	Query Query `json:"query"`
}

func share(c box.Cause, state box.State) Share {
	return Share{string(c.Side), c.Port, c.Code, c.Count, Query{State: string(state), Side: string(c.Side), Port: c.Port, Code: string(c.Code)}}
}

// Skip is a message that an action left alone.
type Skip struct {
	ID     message.ID `json:"id"`
	Reason string     `json:"reason"`
}

// Resume has suspended messages start again at the stage that failed. A port
// that has delivered one does not send it again. Routed failures are taken
// where the query names that state, or names only such messages by ID. To resume a
// duplicate is to publish it, so it is taken only by its ID alone, or by its code.
func (o *Operator) Resume(ctx context.Context, a Action) (*Outcome, error) {
	if a.Query.State == "" && len(a.Query.IDs) > 0 {
		routed, err := o.onlyRouted(ctx, a.Query)
		if err != nil {
			return nil, err
		} else if routed {
			a.Query.State = string(box.Routed)
		}
	}
	return o.requeue(ctx, a, "resume", (*box.Store).Resume, box.Suspended, box.Routed)
}

func (o *Operator) onlyRouted(ctx context.Context, q Query) (bool, error) {
	for _, state := range []box.State{box.Suspended, box.Routed} {
		q.State = string(state)
		if page, err := o.Search(ctx, q, Paging{Limit: 1}); err != nil || len(page.Messages) > 0 {
			return state == box.Routed, err
		}
	}
	return false, nil
}

// Resend has the ports that delivered messages send them again. Each gets a
// file and an Idempotency-Key that differ from those of its first sending.
func (o *Operator) Resend(ctx context.Context, a Action) (*Outcome, error) {
	return o.requeue(ctx, a, "resend", (*box.Store).Resend, box.Delivered)
}

func (o *Operator) requeue(ctx context.Context, a Action, verb string, apply storeAction, states ...box.State) (*Outcome, error) {
	outcome, err := o.act(ctx, a, verb, apply, states...)
	if err != nil || outcome.Count == 0 {
		return outcome, err
	}
	notes, err := o.waitNotes(ctx, outcome.Affected)
	outcome.Notes = append(outcome.Notes, notes...)
	return outcome, err
}

// Terminate gives up on messages for good: suspended ones, or else those in
// the state that the query names. Their bodies stay for the retention period.
func (o *Operator) Terminate(ctx context.Context, a Action) (*Outcome, error) {
	return o.act(ctx, a, "terminate", (*box.Store).Terminate, box.Suspended, box.Queued, box.Retrying)
}

type storeAction func(*box.Store, context.Context, box.Query, box.Audit) (int, error)

// act takes messages in one of states, and by default in the first.
func (o *Operator) act(ctx context.Context, a Action, verb string, apply storeAction, states ...box.State) (*Outcome, error) {
	narrowing := a.Query
	narrowing.State, narrowing.Side = "", ""
	if narrowing.String() == "" && !a.All {
		return nil, refuse(ErrInvalid, "say which messages to %s: give IDs, a search such as --port NAME, or --all", verb)
	}
	a.Query.State = cmp.Or(a.Query.State, string(states[0]))
	stored, err := o.storeStatus(ctx)
	if err != nil {
		return nil, err
	}
	asOf := o.local(cmp.Or(a.AsOf, stored.Now))
	selection, err := o.compile(ctx, a.Query, asOf)
	if err != nil {
		return nil, err
	}
	selection.UnchangedSince = a.AsOf
	if !slices.Contains(states, selection.State) {
		return nil, refuse(ErrInvalid, "there is no way to %s a message that is %s", verb, selection.State)
	}
	outcome := &Outcome{Action: verb, DryRun: a.DryRun, AsOf: asOf, Affected: []Share{}, Notes: []string{}}
	if verb == "resume" && selection.Code == "" && len(selection.IDs) != 1 {
		selection.ExceptCode = message.Duplicate
	}
	if outcome.Skipped, err = o.skipped(ctx, selection); err != nil || o.store == nil {
		return outcome, err
	}
	tally, err := o.store.Tally(ctx, selection)
	if err != nil {
		return nil, err
	}
	for _, c := range tally {
		outcome.Affected = append(outcome.Affected, share(c, selection.State))
		outcome.Count += c.Count
	}
	if verb == "resume" {
		if outcome.Notes, err = o.duplicateNotes(ctx, selection); err != nil {
			return nil, err
		}
	}
	if !a.DryRun && outcome.Count > 0 {
		outcome.Count, err = apply(o.store, ctx, selection, box.Audit{Actor: a.Actor, Action: verb, Target: auditTarget(a, states[0])})
	}
	return outcome, err
}

// duplicateNotes says what a resume does with the duplicates that it meets.
func (o *Operator) duplicateNotes(ctx context.Context, selection box.Query) ([]string, error) {
	if selection.Code != "" && selection.Code != message.Duplicate {
		return []string{}, nil
	}
	spared := selection.ExceptCode != ""
	selection.Code, selection.ExceptCode = message.Duplicate, ""
	tally, err := o.store.Tally(ctx, selection)
	count := 0
	for _, c := range tally {
		count += c.Count
	}
	duplicatesAre := wording.Count(count, "duplicate is", "duplicates are")
	switch {
	case count == 0:
		return []string{}, err
	case spared:
		return []string{duplicatesAre + " left alone. To publish a duplicate all the same, resume it by itself, or by the failure code duplicate."}, err
	}
	return []string{duplicatesAre + " to be published, though the same has been published before."}, err
}

func auditTarget(a Action, usual box.State) string {
	if a.Query.State == string(usual) {
		a.Query.State = ""
	}
	if a.All {
		return strings.TrimSpace("--all " + a.Query.String())
	}
	return a.Query.String()
}

// skipped explains each named ID that the selection does not reach.
func (o *Operator) skipped(ctx context.Context, selection box.Query) ([]Skip, error) {
	skips := []Skip{}
	for ids := range slices.Chunk(selection.IDs, MaxPage) {
		selection.IDs = ids
		page, err := o.search(ctx, selection, Paging{Limit: MaxPage})
		if err != nil {
			return nil, err
		}
		reached := map[message.ID]bool{}
		for _, e := range page.Entries {
			reached[e.ID()] = true
		}
		for _, id := range ids {
			if reached[id] {
				continue
			}
			reason, err := o.whyUnreached(ctx, id, selection)
			if err != nil {
				return nil, err
			}
			skips, reached[id] = append(skips, Skip{id, reason}), true
		}
	}
	return skips, nil
}

func (o *Operator) whyUnreached(ctx context.Context, id message.ID, selection box.Query) (string, error) {
	e, err := o.entry(ctx, id.String())
	switch {
	case errors.Is(err, ErrNotFound):
		if account, err := o.account(ctx, id.String()); err == nil && account.Interchange.ID == id {
			return "it is an interchange that was split; for its documents, give --interchange " + id.String(), nil
		}
		return "the store holds no such message", nil
	case err != nil:
		return "", err
	case len(e.Narrowed(box.Query{State: selection.State}).Deliveries) == 0:
		return fmt.Sprintf("it is %s, not %s", e.State(), selection.State), nil
	case selection.ExceptCode != "" && len(e.Narrowed(box.Query{State: selection.State, Code: selection.ExceptCode}).Deliveries) > 0:
		return "it is a duplicate", nil
	case !selection.UnchangedSince.IsZero():
		return "it was not among those counted, or has changed since", nil
	}
	return "it does not meet the other conditions", nil
}

// NoteShortfall explains an action that took fewer than its dry run had counted.
func (o *Outcome) NoteShortfall(counted int) {
	if o.Count < counted {
		o.Notes = append(o.Notes, fmt.Sprintf("%s left alone, having been sent, retried or dealt with since the count.", messagesAre(counted-o.Count)))
	}
}

// waitNotes says what stands between resumed messages and their delivery.
func (o *Operator) waitNotes(ctx context.Context, resumed []Share) ([]string, error) {
	app := o.app()
	stored, err := o.storeStatus(ctx)
	if err != nil {
		return nil, err
	}
	states, err := o.states(ctx, app)
	if err != nil {
		return nil, err
	}
	notes := []string{}
	for _, s := range resumed {
		if s.Side != string(box.SendSide) {
			continue
		}
		var note string
		_, forCallers := box.CallerLocation(s.Port)
		switch port, state := app.SendPort(s.Port), states[target{engine.KindSend, s.Port}].State; {
		case forCallers:
			note = "A reply goes only to a caller who waits for it. Unless one does, it is suspended again within seconds."
		case port == nil:
			note = fmt.Sprintf("Send port %s is no longer in the configuration; its messages wait until it is put back.", s.Port)
		case state == Disabled:
			note = fmt.Sprintf("Send port %s is disabled; its messages wait until that is undone in %s.", s.Port, app.Path)
		case state != string(config.Started):
			note = fmt.Sprintf("Send port %s is %s; its messages wait for `postroom port start %s`.", s.Port, state, wording.ShellWord(s.Port))
		case !port.Window.Open(o.local(stored.Now)):
			note = fmt.Sprintf("Send port %s sends only from %s; its messages wait until then.", s.Port, port.Window)
		}
		if note != "" && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	if app.Problems.Err() != nil {
		notes = append(notes, "The configuration has errors, so changes to it are not in force; see `postroom check`.")
	}
	if !running(stored) {
		notes = append(notes, "No engine is running; the work waits until `postroom run` starts one.")
	}
	return notes, nil
}
