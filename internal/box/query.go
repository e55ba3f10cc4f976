package box

import (
	"path"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/wording"
)

// Query selects messages. Every field that is set must hold.
type Query struct {
	IDs []message.ID
	// Interchange is an interchange's ID, or that of any of its messages.
	Interchange message.ID
	// ReceivePort is the port that the message came through.
	ReceivePort string

	// One and the same delivery must meet these four. A Code implies Suspended or Routed.
	State    State
	Side     Side
	SendPort string
	Code     message.Code
	// ExceptCode leaves out the deliveries that are suspended or routed for that cause. It needs a State.
	ExceptCode message.Code

	// Since and Until bound the time of arrival, inclusively.
	Since, Until time.Time
	// UnchangedSince leaves out the deliveries that took their present state after it.
	UnchangedSince time.Time
	// Source is the whole source, its base name, or a pattern for the base name.
	Source string
	// SentAs is likewise a file or URL that the message was delivered to.
	SentAs string

	// Match decides on the context, inherited values included. The body is not loaded.
	Match func(*message.Message) bool
	// AnyOf holds lists of conditions, one of each of which Match requires.
	// They let the search use its index, not read every context.
	AnyOf [][]message.Condition

	// interchanges narrows the chunks that are read, but not the messages found in them.
	interchanges []message.ID
	// queues, if set, holds the only ones that are wanted.
	queues map[queue]bool
}

// byDelivery reports whether the query asks anything of deliveries.
func (q *Query) byDelivery() bool {
	return q.State != "" || q.Side != "" || q.SendPort != "" || q.Code != "" || !q.UnchangedSince.IsZero()
}

// byHead reports whether the query asks anything that only a message's head can answer.
func (q *Query) byHead() bool {
	return len(q.IDs) > 0 || q.Interchange != message.ID{} || q.Source != "" || q.Match != nil ||
		q.ReceivePort != "" && q.Side != ReceiveSide
}

func (q *Query) byTime() bool { return !q.Since.IsZero() || !q.Until.IsZero() }

func (q *Query) acceptsTime(published time.Time) bool {
	return !published.Before(q.Since) && (q.Until.IsZero() || !published.After(q.Until))
}

func (q *Query) acceptsQueue(candidate queue) bool {
	side, port := candidate.split()
	return side != locationSide && (q.queues == nil || q.queues[candidate]) && (q.Side == "" || q.Side == side) &&
		(q.SendPort == "" || side == SendSide && port == q.SendPort) &&
		(q.ReceivePort == "" || side == SendSide || port == q.ReceivePort)
}

func (q *Query) acceptsState(s State) bool {
	return q.State == s || q.State == Queued && s.waiting() || q.State == "" && s != Republished
}

func (q *Query) acceptsCode(code message.Code) bool {
	return (q.Code == "" || q.Code == code) && (q.ExceptCode == "" || q.ExceptCode != code)
}

func (q *Query) acceptsRow(r *row) bool {
	if r.report != 0 && q.State == Delivered && q.SendPort == "" && len(q.IDs) == 0 {
		return false // a failure that reached the error port is no success
	}
	return q.acceptsState(r.state) && q.acceptsCode(r.code) && q.acceptsQueue(r.queue) &&
		(q.UnchangedSince.IsZero() || !r.changed.time().After(q.UnchangedSince))
}

// acceptsHead is given the query's IDs as a set.
func (q *Query) acceptsHead(m *Stored, ids map[message.ID]bool) bool {
	if q.Interchange != (message.ID{}) {
		if _, inside := q.Interchange.SequenceIn(m.Interchange.ID); !inside {
			return false
		}
	}
	return (len(ids) == 0 || ids[m.ID()]) &&
		(q.ReceivePort == "" || q.ReceivePort == m.ReceivePort) &&
		q.acceptsTime(m.Received) &&
		(q.Source == "" || namedBy(q.Source, m.Source)) &&
		(q.Match == nil || q.Match(&m.Message) || m.Failed != nil && q.Match(m.Failed))
}

// namedBy reports whether wanted is the whole of a path or URL, its base name, or a pattern for that.
func namedBy(wanted, whole string) bool {
	base := wording.BaseName(whole)
	if wanted == whole || wanted == base {
		return true
	} else if !strings.ContainsAny(wanted, "*?") {
		return false
	}
	matched, _ := path.Match(wanted, base) // a bad pattern matches nothing
	return matched
}
