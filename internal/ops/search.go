package ops

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/message"
)

// MaxPage is the most that one call returns of any list.
const MaxPage = 1000

// Paging selects one page of a list. Here its Limit is 50 if it is not set, and at most MaxPage.
type Paging = box.Paging

func pageSize(limit int) int { return min(cmp.Or(max(limit, 0), 50), MaxPage) }

// Page is part of a search's result.
type Page struct {
	Messages []Summary `json:"messages"`
	Progress
}

// Progress says how far a list has come.
type Progress struct {
	// Next is empty on the last page.
	Next string `json:"next,omitempty"`
	// Unfinished is set where patience ran out. The search goes on from Next.
	Unfinished bool `json:"unfinished,omitempty"`
	// Damaged reports the parts of the store that could not be searched.
	Damaged []*message.Failure `json:"damaged,omitempty"`
}

// The scopes of a message.
const (
	ScopeDocument    = "document"
	ScopeInterchange = "interchange" // an input that was not split
)

// Summary is a message as a list shows it.
type Summary struct {
	ID          message.ID `json:"id"`
	Interchange message.ID `json:"interchange"`
	Scope       string     `json:"scope"`
	Sequence    int        `json:"sequence"`
	Type        string     `json:"type"`
	// State sums up the deliveries that the search was after: the one that most needs attention wins.
	State       string    `json:"state"`
	Size        int64     `json:"size"`
	Received    time.Time `json:"received"`
	ReceivePort string    `json:"receive_port"`
	Location    string    `json:"location"`
	Source      string    `json:"source"`
	// Ports are the send ports that subscribed to it.
	Ports []string `json:"ports"`
	// PortsInState are those of them at which it is in State.
	PortsInState []string `json:"-"`
	// Promoted holds what the schemas promote, or what an error message reports, by namespace#Name.
	Promoted map[string]string `json:"promoted"`
	// Promotions has the same in order: the document's own, and then the inherited.
	Promotions []Property `json:"-"`
	// Error is the failure that holds it up, if any does.
	Error *message.Failure `json:"error,omitempty"`
}

// Search lists the messages that q selects, newest first.
func (o *Operator) Search(ctx context.Context, q Query, paging Paging) (*Page, error) {
	selection, err := o.compile(ctx, q, time.Now())
	if err != nil {
		return nil, err
	}
	found, err := o.search(ctx, selection, paging)
	if err != nil {
		return nil, err
	}
	page := &Page{Messages: make([]Summary, len(found.Entries)), Progress: progress(found)}
	for i, entry := range found.Entries {
		page.Messages[i] = o.summarize(entry, selection)
	}
	return page, nil
}

func progress(p box.Page) Progress { return Progress{p.Next, p.Unfinished, p.Damaged} }

func (o *Operator) search(ctx context.Context, selection box.Query, paging Paging) (box.Page, error) {
	if o.store == nil {
		return box.Page{}, nil
	}
	paging.Limit = pageSize(paging.Limit)
	page, err := o.store.Search(ctx, selection, paging)
	if errors.Is(err, box.ErrBadPage) {
		err = refuse(ErrInvalid, "%v", err)
	}
	return page, err
}

func (o *Operator) summarize(e *box.Entry, selection box.Query) Summary {
	sought := e.Narrowed(selection)
	// An error message is shown as what it stands for.
	m := e.AsFailed()
	s := Summary{
		ID: e.ID(), Interchange: e.Interchange.ID, Scope: ScopeDocument, Sequence: m.Sequence, Type: m.Type,
		State: string(sought.State()), Size: sought.Size, Received: o.local(e.Received),
		ReceivePort: e.ReceivePort, Location: e.Location, Source: e.Source,
		Ports: []string{}, Promoted: map[string]string{}, Error: holdup(sought, selection),
	}
	if e.Failed != nil {
		s.Error = cmp.Or(s.Error, e.Failed.Failure)
	}
	if m.Sequence == 0 {
		s.Scope = ScopeInterchange
	}
	for _, d := range e.Deliveries {
		if d.Side == box.SendSide && !slices.Contains(s.Ports, d.Port) {
			s.Ports = append(s.Ports, d.Port)
		}
	}
	for _, d := range sought.Deliveries {
		if d.Side == box.SendSide && string(d.State) == s.State && !slices.Contains(s.PortsInState, d.Port) {
			s.PortsInState = append(s.PortsInState, d.Port)
		}
	}
	for _, p := range m.Properties() {
		// A send port's error message has nothing else to be known by.
		if p.Promoted && (!isSystem(p.Name) || p.Name == message.ErrorType.Name || p.Name == message.ErrorSendPortName.Name) {
			s.Promoted[p.Name.String()], s.Promotions = p.Value, append(s.Promotions, property(p))
		}
	}
	return s
}

func isSystem(name message.Name) bool {
	return message.IsSystem(name.Namespace()) && name.Namespace() != message.DistinguishedNamespace
}

// holdup returns the failure that keeps a message from its destination. Where
// several ports have one, it gives that which the search was after.
func holdup(e *box.Entry, selection box.Query) *message.Failure {
	for _, state := range []box.State{box.Suspended, box.Retrying, box.Terminated, box.Routed} {
		for _, d := range e.Deliveries {
			if d.State == state && d.Failure != nil &&
				(selection.SendPort == "" || d.Port == selection.SendPort) &&
				(selection.Code == "" || d.Failure.Code == selection.Code) {
				return d.Failure
			}
		}
	}
	return nil
}
