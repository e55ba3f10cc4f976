package box

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/message"
)

// callerPrefix starts the name of the send queue that holds a location's replies.
const callerPrefix = "caller:"

// CallerPort names the queue in which replies wait for the callers of a
// location. To operators it is a send port like any other.
func CallerPort(location string) string { return callerPrefix + location }

// CallerLocation is the inverse of CallerPort.
func CallerLocation(port string) (location string, isCallerPort bool) {
	return strings.CutPrefix(port, callerPrefix)
}

func (q queue) isForCallers() bool {
	side, port := q.split()
	return side == SendSide && strings.HasPrefix(port, callerPrefix)
}

// Call is a request whose sender waits for a reply.
type Call struct {
	Location string
	Request  message.ID
}

func (c Call) queue() queue { return sendQueue(CallerPort(c.Location)) }

// WithReply commits p, the destination's answer, in the transaction that
// settles the delivery. The caller must not commit p.
func (o Outcome) WithReply(p *Publication) Outcome {
	o.publication = p
	return o
}

func (p *Publication) replyID() message.ID {
	if p.result.Found == 1 && p.result.Failure == nil {
		return p.result.Interchange.Message(1)
	}
	return p.result.Interchange
}

// Telling ends a caller's wait in the transaction that settles the delivery. A
// nil failure says that the destination had nothing to say. A failure gives way
// to whatever answers the call later.
func (o Outcome) Telling(call Call, why *message.Failure) Outcome {
	o.told = &answer{Call: call, failure: why}
	return o
}

// NextAttempt says whether the delivery is to be tried again, and after how long.
func (o Outcome) NextAttempt() (wait time.Duration, again bool) { return o.after, o.state == Retrying }

// answer is a row of the reply table: a published reply, a failure, or neither.
type answer struct {
	Call
	interchange key
	chunk       int64
	failure     *message.Failure
}

// told lists what a claim's outcomes tell callers.
func (c *Claim) told() (answers []answer) {
	for _, marks := range c.marks {
		for _, m := range marks {
			if m.told != nil && !m.members.empty() {
				answers = append(answers, *m.told)
			}
		}
	}
	return answers
}

// keepAnswers leaves a call's first reply in place, since a repeat of the request is to get that one.
func (t *tx) keepAnswers(answers []answer) error {
	if len(answers) == 0 {
		return nil
	}
	slices.SortStableFunc(answers, func(a, b answer) int { return bytes.Compare(a.Request[:], b.Request[:]) })
	var values []any
	for _, a := range slices.CompactFunc(answers, func(a, b answer) bool { return a.Request == b.Request }) {
		var failure any
		if a.failure != nil {
			failure, _ = json.Marshal(a.failure) // plain data cannot fail
		}
		values = append(values, key(a.Request), a.interchange, a.chunk, failure, int64(t.clock))
		t.woken[a.queue()] = true
	}
	return t.insert("INSERT INTO reply (request, interchange, chunk, failure, kept)", 5, values,
		`ON CONFLICT (request) DO UPDATE SET interchange = excluded.interchange, chunk = excluded.chunk,
			failure = excluded.failure, kept = excluded.kept WHERE reply.failure IS NOT NULL`)
}
