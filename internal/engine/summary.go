package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/message"
)

// mostListed bounds the suspended messages that a summary names.
const mostListed = 10

// Summary says what one RunUntilIdle did.
type Summary struct {
	// Interchanges counts the inputs received, and Documents what was found in them.
	Interchanges int `json:"interchanges"`
	Documents    int `json:"documents"`
	Published    int `json:"published"`
	// Routed counts the failures on the way in that were published as error messages.
	Routed int `json:"routed,omitempty"`
	// Resumed counts the receive-side messages that were resumed and published.
	Resumed   int                    `json:"resumed"`
	SendPorts map[string]PortSummary `json:"send_ports"`
	// Suspended counts what this run suspended, and Failures lists the first few.
	Suspended int          `json:"suspended"`
	Failures  []Suspension `json:"failures"`
	// SuspendedBefore counts what was already suspended, and still is.
	SuspendedBefore int `json:"suspended_before"`
}

// PortSummary is the part of one send port, or of a group that holds messages.
type PortSummary struct {
	Address   string `json:"address,omitempty"`
	Delivered int    `json:"delivered"`
	// Backup counts those of the delivered that went by the backup transport.
	Backup int `json:"backup,omitempty"`
	// Batches counts the envelopes in which the delivered went.
	Batches   int `json:"batches,omitempty"`
	Suspended int `json:"suspended"`
	// Routed counts the failures that were published as error messages.
	Routed int `json:"routed,omitempty"`
	// Queued counts what is left, and Waiting says why.
	Queued  int    `json:"queued"`
	Waiting string `json:"waiting,omitempty"`
}

// Suspension is one suspended message.
type Suspension struct {
	ID     message.ID `json:"id"`
	Source string     `json:"source"`
	// Scope is document or interchange.
	Scope string `json:"scope"`
	// SendPort is empty if it failed on its way in.
	SendPort string           `json:"send_port,omitempty"`
	Error    *message.Failure `json:"error"`
}

// tally counts what a run does. Its methods do nothing on nil.
type tally struct {
	mu      sync.Mutex
	summary Summary
	ports   map[string]outcomes
	steps   int
}

func newTally() *tally {
	return &tally{summary: Summary{SendPorts: map[string]PortSummary{}, Failures: []Suspension{}}, ports: map[string]outcomes{}}
}

// note records n steps of work.
func (t *tally) note(n int, update func()) {
	if t != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.steps += n
		update()
	}
}

func (t *tally) work() (steps int) {
	t.note(0, func() { steps = t.steps })
	return steps
}

func (t *tally) received(answer adapter.Answer) {
	t.note(1, func() {
		t.summary.Interchanges++
		t.summary.Documents += answer.Found
		t.summary.Published += answer.Published
		t.summary.Routed += answer.Routed
		t.summary.Suspended += answer.Suspended
	})
}

func (t *tally) resumed(published, suspended int) {
	t.note(1, func() {
		t.summary.Resumed += published
		t.summary.Suspended += suspended
	})
}

func (t *tally) attempted(port string, o outcomes) {
	t.note(o.total(), func() {
		sum := t.ports[port]
		sum.sent += o.sent
		sum.sentOnBackup += o.sentOnBackup
		sum.batches += o.batches
		sum.suspended += o.suspended
		sum.routed += o.routed
		if o.failure != nil {
			sum.failure = o.failure
		}
		t.ports[port] = sum
		t.summary.Suspended += o.suspended
	})
}

// summarize joins the tally with what the store now holds. The error is made of
// those troubles that left something undone.
func (e *Engine) summarize(ctx context.Context, before *box.Status, troubles map[subject]error) (*Summary, error) {
	status, err := e.store.Status(ctx)
	if err != nil {
		return nil, err
	}
	p, summary := e.plan.Load(), &e.tally.summary
	for name, stored := range status.SendPorts {
		_, forCallers := box.CallerLocation(name)
		if n := stored.Suspended - before.SendPorts[name].Suspended; forCallers && n > 0 { // the store suspends these itself
			summary.SendPorts[name], summary.Suspended = PortSummary{Suspended: n}, summary.Suspended+n
		}
	}
	summary.SuspendedBefore = min(max(status.Suspended-summary.Suspended, 0), before.Suspended)
	for _, port := range p.app.SendPorts {
		if sum := e.tally.ports[port.Name]; port.Disabled == "" {
			summary.SendPorts[port.Name] = PortSummary{
				Address: port.Address(), Delivered: sum.sent + sum.sentOnBackup, Backup: sum.sentOnBackup,
				Batches: sum.batches, Suspended: sum.suspended, Routed: sum.routed,
			}
		}
	}
	for name, stored := range status.SendPorts {
		if line := summary.SendPorts[name]; stored.Queued > 0 {
			line.Queued, line.Waiting = stored.Queued, e.whyWaiting(p, name, stored, troubles[subject{KindSend, name}] != nil)
			summary.SendPorts[name] = line
		}
	}
	maps.DeleteFunc(troubles, func(s subject, _ error) bool { return s.kind == KindSend && status.SendPorts[s.name].Queued == 0 })
	undone := slices.SortedFunc(maps.Values(troubles), func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return summary, errors.Join(append(undone, e.listFailures(ctx, summary, before.Now))...)
}

func (e *Engine) whyWaiting(p *plan, name string, stored box.PortStatus, troubled bool) string {
	port, state := p.ports[name], p.states.Subscribers[name]
	switch _, forCallers := box.CallerLocation(name); {
	case forCallers:
		return "replies whose callers may be waiting at another node"
	case state == "":
		return "no longer in the configuration; put the port back to send them"
	case port != nil && port.Disabled != "":
		return "disabled: " + port.Disabled
	case port != nil && port.Adapter() == nil:
		return "held until the port is given a transport"
	case state != config.Started:
		return fmt.Sprintf("%s; `postroom port start %s` releases them", state, name)
	case port == nil:
		return "the group is disabled, or has no enlisted member"
	case !port.Window.Open(time.Now().In(p.app.Zone)):
		return "outside its service window, " + port.Window.String()
	case troubled:
		return "the port cannot work"
	case stored.Retrying > 0 && e.tally.ports[name].failure != nil:
		return "to be retried: " + e.tally.ports[name].failure.Message
	case stored.Retrying > 0:
		return "the next retry is not yet due"
	case port.StopOnFailure && stored.Suspended > 0:
		return "behind a suspended message; resume or terminate that one"
	}
	return "another node has them"
}

// listFailures names the first few messages suspended since that time.
func (e *Engine) listFailures(ctx context.Context, summary *Summary, since time.Time) error {
	if summary.Suspended == 0 {
		return nil
	}
	// What came in during this run is found at once; older messages are looked for only to fill the list.
	for _, q := range []box.Query{{State: box.Suspended, Since: since}, {State: box.Suspended, Until: since}} {
		page, err := e.store.Search(ctx, q, box.Paging{Limit: mostListed, OldestFirst: q.Until.IsZero()})
		if err != nil {
			return err
		}
		for _, entry := range page.Entries {
			for _, d := range entry.Deliveries {
				if d.State == box.Suspended && !d.Changed.Before(since) && len(summary.Failures) < min(mostListed, summary.Suspended) {
					summary.Failures = append(summary.Failures, suspensionOf(entry, d))
				}
			}
		}
	}
	return nil
}

func suspensionOf(entry *box.Entry, d box.DeliveryStatus) Suspension {
	s := Suspension{ID: entry.ID(), Source: entry.Source, Scope: "document", Error: d.Failure}
	if entry.Sequence == 0 {
		s.Scope = "interchange"
	}
	if d.Side == box.SendSide {
		s.SendPort = d.Port
	}
	return s
}
