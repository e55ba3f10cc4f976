package box

import (
	"slices"
	"time"

	"github.com/postroom-io/postroom/internal/message"
)

// Entry is a message with all its deliveries. Its body is the latest correction,
// if there has been one.
type Entry struct {
	Stored
	Deliveries []DeliveryStatus

	uncorrected *Stored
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
}

// Uncorrected returns the message as it was before any correction, or nil if it
// has had none.
func (e *Entry) Uncorrected() *Stored { return e.uncorrected }

// State sums the deliveries up as the one that most needs attention.
func (e *Entry) State() State {
	for _, state := range []State{Suspended, Retrying, Active, Batching, Queued, Terminated, Routed, Delivered, Republished} {
		for i := range e.Deliveries {
			if e.Deliveries[i].State == state {
				return state
			}
		}
	}
	return Empty
}

// Narrowed returns the entry with only the deliveries that q asks for.
func (e *Entry) Narrowed(q Query) *Entry {
	narrowed := *e
	if q.byDelivery() {
		narrowed.Deliveries = slices.DeleteFunc(slices.Clone(e.Deliveries), func(d DeliveryStatus) bool {
			return !q.acceptsState(d.State) || q.Side != "" && q.Side != d.Side ||
				q.SendPort != "" && (d.Side != SendSide || d.Port != q.SendPort) ||
				q.Code != "" && (d.Failure == nil || d.Failure.Code != q.Code)
		})
	}
	return &narrowed
}

func (h *hit) entry(position int) *Entry {
	stored := &h.chunk.messages[position]
	e := &Entry{Stored: *stored}
	e.Body = nil // whether the chunk was in the cache must make no difference
	var corrected time.Time
	for i := range h.rows {
		if !h.rows[i].members.has(position) {
			continue
		}
		status, correction := h.rows[i].status(stored)
		e.Deliveries = append(e.Deliveries, status)
		if correction != nil && !correction.Time.Before(corrected) {
			original := *stored
			e.uncorrected, corrected = &original, correction.Time
			e.replaceBody(correction.Body)
		}
	}
	return e
}

func (r *row) status(m *Stored) (d DeliveryStatus, correction *event) {
	d = DeliveryStatus{
		State: r.state, Attempts: r.attempts, Backup: r.transport != 0,
		Due: r.due.time(), Changed: r.changed.time(), Batch: message.ID(r.batch),
	}
	if d.Side, d.Port = r.queue.split(); d.State == sealed {
		d.State = Queued
	}
	events := r.history.events()
	if m.Failure != nil { // the first suspension is recorded with the message
		events = append([]event{{Event: Event{Time: m.Received, Kind: "suspended", Failure: m.Failure}}}, events...)
	}
	for _, e := range events {
		d.History = append(d.History, e.Event)
		if e.Kind == "delivered" {
			d.Batch = e.Link
		}
	}
	d.Failure, correction = latest(events)
	d.Corrected = correction != nil
	return d, correction
}
