// Package ops is what operators do: look at the state of an application,
// search its messages, repair them, and start and stop its ports. The commands,
// the API and the console all call it, and its results marshal as their JSON.
//
// Operations act through the store alone, so they work whether or not an
// engine is running. Results hold users' text as it is; whoever shows them
// makes it safe for a terminal or a page. Times are in the application's zone.
package ops

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/message"
)

// The kinds of refusal, for errors.Is. Any other error is a fault of the store.
var (
	ErrNotFound = errors.New("not found")
	ErrInvalid  = errors.New("invalid request")
	ErrConflict = errors.New("not possible in the present state")
	// ErrStale is the conflict of a correction with a later one.
	ErrStale = fmt.Errorf("%w: corrected meanwhile", ErrConflict)
)

// refusal has one of the kinds above, and a text that is fit to show as it is.
type refusal struct {
	kind error
	text string
}

func (r refusal) Error() string { return r.text }
func (r refusal) Unwrap() error { return r.kind }

func refuse(kind error, format string, args ...any) error {
	return refusal{kind, fmt.Sprintf(format, args...)}
}

// Operator carries out operations on one application. It is safe for concurrent use.
type Operator struct {
	store *box.Store
	app   func() *config.App
	view  View
}

// View says which of a message's bodies is meant.
type View struct {
	// Port is one at which it has a delivery. Each port may have a corrected body
	// and a failure of its own. The default is the port that most needs attention.
	Port string
	// Unmapped asks for the body from before a map.
	Unmapped bool
	// Outbound asks for what the port's map makes of the body.
	Outbound bool
}

// Viewing returns an operator whose Message, Body, Excerpt and Text take that view.
func (o *Operator) Viewing(view View) *Operator {
	viewing := *o
	viewing.view = view
	return &viewing
}

// New returns an operator. App gives the configuration in force, which a reload
// may replace. A nil store stands for an application that has never run: it
// can be read, and is found empty, but not changed.
func New(store *box.Store, app func() *config.App) *Operator {
	return &Operator{store: store, app: app}
}

// Zone is the zone of the times in results, and of those typed without one.
func (o *Operator) Zone() *time.Location { return o.app().Zone }

func (o *Operator) local(t time.Time) time.Time {
	if t.IsZero() {
		return t
	}
	return t.In(o.Zone())
}

// parseID takes an ID as it may be pasted: in either form, or as the name of
// the file that a send port wrote.
func parseID(text string) (message.ID, error) {
	text = strings.Trim(text, " \t\r\n\"',")
	if stem, _, found := strings.Cut(text, "."); found {
		if id, err := message.ParseID(stem); err == nil {
			return id, nil
		}
	}
	id, err := message.ParseID(text)
	if err != nil {
		return id, refuse(ErrInvalid, "%v", err)
	}
	return id, nil
}

// entry finds one message.
func (o *Operator) entry(ctx context.Context, text string) (*box.Entry, error) {
	id, err := parseID(text)
	if err != nil {
		return nil, err
	}
	if o.store == nil {
		return nil, unknownID(id)
	}
	entry, err := o.store.Get(ctx, id)
	if !errors.Is(err, box.ErrNotFound) {
		return entry, err
	}
	if account, err := o.store.Account(ctx, id); err == nil && account.Interchange.ID == id {
		return nil, refuse(ErrNotFound, "%s is an interchange that was split, not a message; `postroom interchange %[1]s` lists its documents", id)
	}
	return nil, unknownID(id)
}

// atPort narrows an entry to its deliveries at one port, or with "" leaves it whole.
func atPort(e *box.Entry, port string) (*box.Entry, error) {
	if port == "" {
		return e, nil
	}
	if narrowed := e.Narrowed(box.Query{SendPort: port}); len(narrowed.Deliveries) > 0 {
		return narrowed, nil
	}
	if port != e.ReceivePort {
		return nil, refuse(ErrNotFound, "%s has no delivery at port %s", e.ID(), port)
	}
	if narrowed := e.Narrowed(box.Query{Side: box.ReceiveSide}); len(narrowed.Deliveries) > 0 {
		return narrowed, nil
	}
	return e, nil
}

// viewed finds one message, with the body that the operator's view asks for.
func (o *Operator) viewed(ctx context.Context, id string) (*box.Entry, error) {
	e, err := o.entry(ctx, id)
	if err == nil {
		e, err = atPort(e, o.view.Port)
	}
	switch {
	case err != nil:
		return nil, err
	case o.view.Unmapped && o.view.Outbound:
		return nil, refuse(ErrInvalid, "ask for the body from before a map or for the one after a send port's, not for both")
	case o.view.Outbound:
		return o.outboundEntry(ctx, e)
	case !o.view.Unmapped:
		return e, nil
	case e.Unmapped() == nil:
		return nil, refuse(ErrNotFound, "%s was not mapped on its way in, so it has no other body", e.ID())
	}
	return &box.Entry{Stored: *e.Unmapped()}, nil
}

func unknownID(id message.ID) error {
	return refuse(ErrNotFound, "the store holds nothing with the ID %s; what has finished is removed after the retention period", id)
}

// AuditEntry records one action of an operator.
type AuditEntry box.Audit

// Audit lists operators' actions, newest first. Before is the ID of the last
// entry of the previous page, or 0.
func (o *Operator) Audit(ctx context.Context, before int64, limit int) ([]AuditEntry, error) {
	entries := []AuditEntry{}
	if o.store == nil {
		return entries, nil
	}
	log, err := o.store.AuditLog(ctx, before, pageSize(limit))
	for _, a := range log {
		a.Time = o.local(a.Time)
		entries = append(entries, AuditEntry(a))
	}
	return entries, err
}
