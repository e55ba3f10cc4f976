package box

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/postroom-io/postroom/internal/message"
)

// Event is one step in a delivery's history.
type Event struct {
	Time time.Time `json:"time"`
	// Kind is delivered, retry, backup, suspended, resumed, corrected,
	// resent, terminated, routed, republished or forwarded.
	Kind string `json:"kind"`
	// By is the node or the operator.
	By      string           `json:"by,omitempty"`
	Failure *message.Failure `json:"failure,omitempty"`
	// Link is the batch that it went in, or the interchange published in its place.
	Link message.ID `json:"link,omitzero"`
	// Reply is the destination's answer: a message, or an interchange if it is not one document.
	Reply message.ID `json:"reply,omitzero"`
	// Destination is the file or URL that it was delivered to. Only [Store.Get] gives it.
	Destination string `json:"-"`
}

// event is an Event as stored. A correction says where its body is.
type event struct {
	Event
	Body extent `json:"body,omitzero"`
}

// history is a JSON array of events, or empty. It stays text until it is needed.
type history string

// keptRetries bounds a history: the first retries and the latest one stay.
const keptRetries = 20

// events gives what it can of a damaged history, which must not block a delivery.
func (h history) events() (events []event) {
	if h != "" {
		_ = json.Unmarshal([]byte(h), &events)
	}
	return events
}

func (h history) with(e event) history {
	events := h.events()
	if n := len(events); n >= keptRetries && e.Kind == "retry" && events[n-1].Kind == "retry" {
		events = events[:n-1]
	}
	text, _ := json.Marshal(append(events, e)) // plain data cannot fail
	return history(text)
}

// latest returns the last failure and the last correction among events.
func latest(events []event) (failure *message.Failure, correction *event) {
	for i, e := range slices.Backward(events) {
		if failure == nil {
			failure = e.Failure
		}
		if correction == nil && e.Body.Segment != 0 {
			correction = &events[i]
		}
	}
	return failure, correction
}

// move puts a row in a new state, and records why.
func (r *row) move(to State, now instant, why event) {
	why.Time = now.time()
	r.history = r.history.with(why)
	r.state, r.changed = to, now
	r.code, r.due, r.node, r.lease = "", 0, "", 0
	if to == Suspended || to == Routed {
		r.code = why.Failure.Code
	}
	if to != Retrying {
		r.batch = key{}
	}
}
