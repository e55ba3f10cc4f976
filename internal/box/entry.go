package box

import (
	"cmp"
	"slices"
	"time"

	"github.com/postroom-io/postroom/internal/message"
)

// Entry is a message with all its deliveries. Each may have a corrected body of
// its own, and the entry has that of the delivery which most needs attention.
type Entry struct {
	Stored
	Deliveries []DeliveryStatus

	// earlier is the body from before a correction on its way in.
	earlier, uncorrected *Stored
}

// DeliveryStatus is where one delivery stands, and how it got there.
type DeliveryStatus struct {
	Side  Side
	Port  string
	State State
	// Attempts counts the failures on the current transport.
	Attempts          int
	Backup, Corrected bool
	// Due is the time of the next retry.
	Due, Changed time.Time
	// Batch is the batch that it is in, or was delivered in.
	Batch message.ID
	// Failure is the latest, even if the delivery has succeeded since.
	Failure *message.Failure
	History []Event
	// Resends counts the times that an operator has had it sent again.
	Resends int

	// stored is the message with this delivery's body, and uncorrected with the one that it had.
	stored, uncorrected *Stored
}

// IsErrorMessage reports the delivery of what took the place of a failure on the way in.
func (d *DeliveryStatus) IsErrorMessage() bool { return d.Side == SendSide && d.stored.Failed != nil }

// Uncorrected returns the message as it was before any correction, or nil if it
// has had none.
func (e *Entry) Uncorrected() *Stored { return e.uncorrected }

// Revision counts the corrections that it has had, at all ports.
func (e *Entry) Revision() (n int) {
	for _, d := range e.Deliveries {
		n += corrections(d.History)
	}
	return n
}

func corrections(history []Event) (n int) {
	for _, e := range history {
		if e.Kind == "corrected" {
			n++
		}
	}
	return n
}

// State sums the deliveries up as the one that most needs attention.
func (e *Entry) State() State {
	if d := e.Foremost(); d != nil {
		return d.State
	}
	return Empty
}

// Foremost returns the delivery that most needs attention, and of
// equals one from the latest publication. The entry has its state and its body.
func (e *Entry) Foremost() *DeliveryStatus {
	for _, state := range []State{Suspended, Retrying, Active, Batching, Queued, Terminated, Routed, Delivered, Republished} {
		var first *DeliveryStatus
		for i := range e.Deliveries {
			if d := &e.Deliveries[i]; d.State == state && !e.isSuperseded(d) && (first == nil || d.stored.home.chunk > first.stored.home.chunk) {
				first = d
			}
		}
		if first != nil {
			return first
		}
	}
	return nil
}

// isSuperseded reports a finished delivery of an error message whose failure has since been repaired.
func (e *Entry) isSuperseded(d *DeliveryStatus) bool {
	return d.IsErrorMessage() && d.State.finished() && slices.ContainsFunc(e.Deliveries, func(other DeliveryStatus) bool {
		return other.State == Republished && other.stored.home.chunk == d.stored.home.chunk
	})
}

// showForemost gives the entry the body of its foremost delivery.
func (e *Entry) showForemost() *Entry {
	if d := e.Foremost(); d != nil {
		e.Stored, e.uncorrected = *d.stored, d.uncorrected
		if !d.IsErrorMessage() { // it went out before the correction
			e.uncorrected = cmp.Or(e.earlier, d.uncorrected)
		}
		e.Body = nil // whether the chunk was in the cache must make no difference
	}
	return e
}

// Narrowed returns the entry with only the deliveries that q asks for, and their body.
func (e *Entry) Narrowed(q Query) *Entry {
	narrowed := *e
	if q.byDelivery() {
		narrowed.Deliveries = slices.DeleteFunc(slices.Clone(e.Deliveries), func(d DeliveryStatus) bool {
			return !q.acceptsState(d.State) || q.Side != "" && q.Side != d.Side ||
				q.SendPort != "" && (d.Side != SendSide || d.Port != q.SendPort) ||
				q.Code != "" && (d.Failure == nil || d.Failure.Code != q.Code)
		})
	}
	return narrowed.showForemost()
}

func (h *hit) entry(position int) *Entry {
	stored := &h.chunk.messages[position]
	e := &Entry{Stored: *stored}
	for i := range h.rows {
		if h.rows[i].members.has(position) {
			e.Deliveries = append(e.Deliveries, h.rows[i].status(stored))
		}
	}
	return e.showForemost()
}

// follow makes e the successor of an entry that was resumed and republished.
func (e *Entry) follow(before *Entry) {
	e.earlier = before.earlier
	for _, d := range before.Deliveries {
		if d.State == Republished {
			e.earlier = cmp.Or(e.earlier, d.uncorrected)
		}
	}
	e.Deliveries = append(before.Deliveries, e.Deliveries...)
	e.showForemost()
}

func (r *row) status(m *Stored) DeliveryStatus {
	d := DeliveryStatus{
		State: r.state, Attempts: r.attempts, Backup: r.transport != 0, Resends: r.resends,
		Due: r.due.time(), Changed: r.changed.time(), Batch: message.ID(r.batch), stored: m,
	}
	if d.Side, d.Port = r.queue.split(); d.State == sealed {
		d.State = Queued
	}
	events := r.history.events()
	// A failure on the way in is recorded with the message.
	if m.Failure != nil {
		events = append([]event{{Event: Event{Time: m.published.time(), Kind: "suspended", Failure: m.Failure}}}, events...)
	} else if m.Failed != nil && d.Side == ReceiveSide {
		events = append([]event{{Event: Event{Time: m.published.time(), Kind: "routed", Failure: m.Failed.Failure}}}, events...)
	}
	for _, e := range events {
		d.History = append(d.History, e.Event)
		if e.Kind == "delivered" {
			d.Batch = e.Link
		}
	}
	var correction *event
	if d.Failure, correction = latest(events); correction != nil {
		d.Corrected, d.uncorrected, d.stored = true, m, new(*m)
		d.stored.replaceBody(correction.Body)
	}
	return d
}
