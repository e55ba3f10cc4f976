package console

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/ops"
)

// bulkAction is resume, resend or terminate, as a page that shows the count and a form that acts.
type bulkAction struct {
	console    *Console
	Verb, Past string
	// Final is set where the action cannot be undone.
	Final bool
	apply func(context.Context, ops.Action) (*ops.Outcome, error)
	// states are those that it applies to. It takes the first unless it is told.
	states []string
}

func (b bulkAction) Path() string { return "/" + strings.ToLower(b.Verb) }

func (c *Console) bulkActions() []bulkAction {
	return []bulkAction{
		{c, "Resume", "Resumed", false, c.Operator.Resume, []string{"suspended", "routed"}},
		{c, "Resend", "Resent", false, c.Operator.Resend, []string{"delivered"}},
		{c, "Terminate", "Terminated", true, c.Operator.Terminate, []string{"suspended", "queued", "retrying"}},
	}
}

// actionsOn returns those that apply to any of the states.
func (c *Console) actionsOn(states ...string) []bulkAction {
	return slices.DeleteFunc(c.bulkActions(), func(b bulkAction) bool {
		return !slices.ContainsFunc(states, func(state string) bool { return slices.Contains(b.states, state) })
	})
}

type confirmView struct {
	bulkAction
	*ops.Outcome
	Query ops.Query
	// Fields carries the selection to the form, and Back is where to go afterwards.
	Fields url.Values
	Back   string
	// Thorough addresses this page with its count, if it has none yet.
	Thorough string
}

// actionFrom refuses a form whose boxes were left unticked: the rest of its
// query would select more than anyone meant.
func actionFrom(v *visit, values url.Values) (ops.Action, error) {
	action := ops.Action{Query: ops.QueryFrom(values), All: values.Has("all"), Actor: v.actor()}
	if len(action.Query.IDs) == 0 && !action.All {
		return action, refusef(http.StatusBadRequest, "no message is selected; go back, and tick at least one")
	}
	return action, nil
}

// confirm does not keep the browser waiting for a count that has to read messages.
func (b bulkAction) confirm(v *visit) error {
	values := v.URL.Query()
	q := ops.QueryFrom(values)
	quick := q.Where+q.Source+q.Since+q.Destination == "" && cmp.Or(q.State, b.states[0]) != "delivered"
	if quick || len(q.IDs) > 0 || values.Has("thorough") {
		return b.ask(v.Context(), v, values)
	}
	ctx, cancel := context.WithTimeout(v.Context(), patience)
	defer cancel()
	if err := b.ask(ctx, v, values); err == nil || ctx.Err() == nil {
		return err
	}
	return b.console.render(v, http.StatusOK, "confirm", confirmView{bulkAction: b, Thorough: v.thorough()})
}

func (b bulkAction) ask(ctx context.Context, v *visit, values url.Values) error {
	action, err := actionFrom(v, values)
	if err != nil {
		return err
	}
	view := confirmView{bulkAction: b, Query: action.Query, Fields: action.Query.Values(), Back: localPath(cmp.Or(values.Get("back"), "/suspended"))}
	if action.All {
		view.Fields.Set("all", "true")
	}
	action.DryRun = true
	if view.Outcome, err = b.apply(ctx, action); err != nil {
		return err
	}
	if view.Query.State = cmp.Or(view.Query.State, b.states[0]); view.Count > 0 {
		view.Query.State = view.Affected[0].Query.State
	}
	view.Fields.Set("as_of", view.AsOf.Format(time.RFC3339Nano))
	return b.console.render(v, http.StatusOK, "confirm", view)
}

func (b bulkAction) perform(v *visit) error {
	form, err := readForm(v)
	if err != nil {
		return err
	}
	action, err := actionFrom(v, form)
	if err != nil {
		return err
	}
	if !form.Has("as_of") {
		return b.act(v, form, action)
	}
	// What is suspended while the operator reads the count is not what they agreed to.
	if action.AsOf, err = time.Parse(time.RFC3339Nano, form.Get("as_of")); err != nil {
		return unreadable(err)
	}
	return b.console.once(v, form, func() error { return b.act(v, form, action) })
}

func (b bulkAction) act(v *visit, form url.Values, action ops.Action) error {
	outcome, err := b.apply(v.Context(), action)
	if err != nil {
		return err
	}
	agreed, _ := strconv.Atoi(form.Get("count")) // a single message's form has none
	outcome.NoteShortfall(agreed)
	f := flash{Text: b.Past + " " + counted(outcome.Count, "message") + ".", Notes: outcome.Notes}
	for _, skip := range outcome.Skipped {
		f.Notes = append(f.Notes, fmt.Sprintf("%s was left alone: %s.", skip.ID, skip.Reason))
	}
	if outcome.Count == 0 {
		f.Text, f.Tone = "Nothing was "+strings.ToLower(b.Past)+".", "warn"
	} else if !b.Final {
		f.follow(action.Query, outcome.AsOf)
	}
	return b.console.done(v, form.Get("back"), f)
}
