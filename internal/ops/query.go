package ops

import (
	"context"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/wording"
)

// States lists the values of Query.State. Queued covers all that wait to be
// sent, so also the three after it.
var States = []string{
	string(box.Suspended), string(box.Queued), string(box.Active), string(box.Retrying), string(box.Batching),
	string(box.Delivered), string(box.Terminated), string(box.Routed),
}

// Query selects messages. Its fields are text as people type it, and a message
// must meet all that are set. State, Side, Port and Code must hold for one and
// the same delivery.
type Query struct {
	IDs   []string `json:"ids,omitempty"`
	State string   `json:"state,omitempty"`
	// Side is "receive" or "send".
	Side string `json:"side,omitempty"`
	// Port is a send port, or the receive port that the message came through.
	Port string `json:"port,omitempty"`
	// Code is the failure's.
	Code string `json:"code,omitempty"`
	// Since and Until bound the time of receipt, and include what they name:
	// 2h, today, 14:30, 2026-03-01, 2026-03-01 14:30 or RFC 3339.
	Since string `json:"since,omitempty"`
	Until string `json:"until,omitempty"`
	// Source is the name of the file received, and may hold * and ?.
	Source string `json:"source,omitempty"`
	// Destination is likewise the name of a file, or the URL, that it was delivered to.
	Destination string `json:"destination,omitempty"`
	Interchange string `json:"interchange,omitempty"`
	// Where is a filter on properties, or Name=value.
	Where string `json:"where,omitempty"`
}

// Field is one of a query's conditions other than its IDs.
type Field struct {
	// Name is the same in JSON, in a URL and on the command line.
	Name  string
	Value *string
}

// Fields lists the conditions, set or not.
func (q *Query) Fields() []Field {
	return []Field{
		{"state", &q.State}, {"side", &q.Side}, {"port", &q.Port}, {"code", &q.Code}, {"since", &q.Since},
		{"until", &q.Until}, {"source", &q.Source}, {"destination", &q.Destination}, {"interchange", &q.Interchange}, {"where", &q.Where},
	}
}

// QueryFrom reads a query from a form or a URL, where each ID is an "id".
func QueryFrom(values url.Values) Query {
	q := Query{IDs: slices.DeleteFunc(slices.Clone(values["id"]), func(id string) bool { return id == "" })}
	for _, f := range q.Fields() {
		*f.Value = strings.TrimSpace(values.Get(f.Name))
	}
	return q
}

// Values is the inverse of QueryFrom.
func (q Query) Values() url.Values {
	values := url.Values{}
	for _, id := range q.IDs {
		values.Add("id", id)
	}
	for _, f := range q.Fields() {
		if *f.Value != "" {
			values.Set(f.Name, *f.Value)
		}
	}
	return values
}

// UnmarshalJSON refuses a condition that is unknown or empty. Either is a
// script's slip, and to ignore it would widen an action.
func (q *Query) UnmarshalJSON(data []byte) error {
	var given map[string]json.RawMessage
	if json.Unmarshal(data, &given) != nil {
		return refuse(ErrInvalid, "the query must be an object, such as {\"port\": \"erp\"}")
	}
	if ids, found := given["ids"]; found && (json.Unmarshal(ids, &q.IDs) != nil || len(q.IDs) == 0) {
		return refuse(ErrInvalid, "ids must be a list of one or more IDs, or be left out")
	}
	delete(given, "ids")
	for _, f := range q.Fields() {
		if value, found := given[f.Name]; found && (json.Unmarshal(value, f.Value) != nil || strings.TrimSpace(*f.Value) == "") {
			return refuse(ErrInvalid, "%s must be a string that is not empty, or be left out", f.Name)
		}
		delete(given, f.Name)
	}
	if len(given) > 0 {
		return refuse(ErrInvalid, "%q is not a condition of a query", slices.Sorted(maps.Keys(given))[0])
	}
	return nil
}

// String spells the query as a command's arguments.
func (q Query) String() string {
	var words []string
	for _, id := range q.IDs {
		words = append(words, wording.ShellWord(id))
	}
	for _, f := range q.Fields() {
		if *f.Value != "" {
			words = append(words, "--"+f.Name, wording.ShellWord(*f.Value))
		}
	}
	return strings.Join(words, " ")
}

// compile checks a query and puts it in the store's terms. Times such as 2h count back from now.
func (o *Operator) compile(ctx context.Context, q Query, now time.Time) (box.Query, error) {
	selection := box.Query{
		State:  box.State(strings.ToLower(q.State)),
		Side:   box.Side(strings.ToLower(q.Side)),
		Code:   message.Code(strings.ToLower(q.Code)),
		Source: q.Source, SentAs: q.Destination,
	}
	if q.State != "" && !slices.Contains(States, string(selection.State)) {
		return selection, refuse(ErrInvalid, "%q is not a state; the states are %s", q.State, strings.Join(States, ", "))
	}
	if q.Side != "" && selection.Side != box.ReceiveSide && selection.Side != box.SendSide {
		return selection, refuse(ErrInvalid, "%q is not a side; give receive or send", q.Side)
	}
	if q.Code != "" && !slices.Contains(message.Codes, selection.Code) {
		return selection, refuse(ErrInvalid, "%q is not a failure code; `postroom status` shows the codes of what is suspended", q.Code)
	}
	for _, text := range q.IDs {
		id, err := parseID(text)
		if err != nil {
			return selection, err
		}
		selection.IDs = append(selection.IDs, id)
	}
	if err := selectTimes(&selection, q.Since, q.Until, o.local(now)); err != nil {
		return selection, err
	}
	if err := o.selectProperties(&selection, q.Where); err != nil {
		return selection, err
	}
	if err := o.selectInterchange(ctx, &selection, q.Interchange); err != nil {
		return selection, err
	}
	return selection, o.selectPort(ctx, &selection, q.Port)
}

func selectTimes(selection *box.Query, since, until string, now time.Time) error {
	if since != "" {
		p, err := parsePeriod(since, now)
		if err != nil {
			return err
		}
		selection.Since = p.start
	}
	if until != "" {
		p, err := parsePeriod(until, now)
		if err != nil {
			return err
		}
		if selection.Until = p.last(); selection.Until.Before(selection.Since) {
			return refuse(ErrInvalid, "since (%s) is later than until (%s); swap them", since, until)
		}
	}
	return nil
}

// selectInterchange takes the ID of the interchange or of any of its messages.
func (o *Operator) selectInterchange(ctx context.Context, selection *box.Query, id string) error {
	if id == "" {
		return nil
	}
	account, err := o.account(ctx, id)
	if err == nil {
		selection.Interchange = account.Interchange.ID
	}
	return err
}

// selectPort refuses a name that neither the configuration nor the store
// knows, so that a slip of the keyboard does not read as "nothing is wrong".
func (o *Operator) selectPort(ctx context.Context, selection *box.Query, name string) error {
	if name == "" {
		return nil
	}
	stored, err := o.storeStatus(ctx)
	if err != nil {
		return err
	}
	senders, receivers := slices.Collect(maps.Keys(stored.SendPorts)), slices.Collect(maps.Keys(stored.ReceivePorts))
	app := o.app()
	for _, port := range app.SendPorts {
		senders = append(senders, port.Name)
	}
	for _, group := range app.Groups {
		senders = append(senders, group.Name)
	}
	for _, location := range slices.Concat(app.Locations, app.ReplyLocations()) {
		if receivers = append(receivers, location.Port); location.Traits.Replies {
			senders = append(senders, box.CallerPort(location.ID()))
		}
	}
	sends, receives := slices.Contains(senders, name), slices.Contains(receivers, name)
	switch {
	case sends && receives && selection.Side == "":
		return refuse(ErrInvalid, "%q is both a receive port and a send port; say which with the side, receive or send", name)
	case sends && (!receives || selection.Side == box.SendSide):
		selection.SendPort = name
	case receives:
		selection.ReceivePort = name
		// What is suspended further on is counted, and repaired, at its send port.
		if selection.Side == "" && (selection.State == box.Suspended || selection.State == box.Routed || selection.Code != "") {
			selection.Side = box.ReceiveSide
		}
	default:
		return refuse(ErrInvalid, "there is no port %q%s", name, choices(append(senders, receivers...)))
	}
	return nil
}

// choices ends a refusal with the names that would have been accepted.
func choices(names []string) string {
	const most = 12
	slices.Sort(names)
	if names = slices.Compact(names); len(names) == 0 || len(names) > most {
		return "; `postroom status` lists them"
	}
	return "; the choices are " + strings.Join(names, ", ")
}
