package box

import (
	"context"
	"errors"
	"reflect"
	"time"

	"github.com/postroom-io/postroom/internal/message"
)

// Outcome is how an attempt at a delivery ended.
type Outcome struct {
	state       State
	kind        string
	failure     *message.Failure
	after       time.Duration
	publication *Publication
	destination string
	told        *answer
}

// Sent is success.
func Sent() Outcome { return Outcome{state: Delivered, kind: "delivered"} }

// SentTo is success at a file or URL, which operators can then see and search
// for. It must hold no secret.
func SentTo(destination string) Outcome {
	return Outcome{state: Delivered, kind: "delivered", destination: destination}
}

// Retry counts a failed attempt, and has the delivery claimed again after a time.
func Retry(f *message.Failure, after time.Duration) Outcome {
	return Outcome{state: Retrying, kind: "retry", failure: f, after: after}
}

// RetryOnBackup moves the delivery to the backup transport, with no attempts counted.
func RetryOnBackup(f *message.Failure) Outcome {
	return Outcome{state: Retrying, kind: "backup", failure: f}
}

// Suspend leaves the delivery to an operator.
func Suspend(f *message.Failure) Outcome {
	return Outcome{state: Suspended, kind: "suspended", failure: f}
}

// RouteFailure ends the delivery, and commits its error message p in the same
// transaction. The caller must not commit p.
func RouteFailure(f *message.Failure, p *Publication) Outcome {
	return Outcome{state: Routed, kind: "routed", failure: f, publication: p}
}

// Republish replaces a resumed message with p in the same transaction. The
// caller must not commit p.
func Republish(p *Publication) Outcome {
	return Outcome{state: Republished, kind: "republished", publication: p}
}

func (o Outcome) same(other Outcome) bool {
	return o.kind == other.kind && o.after == other.after && o.publication == other.publication && o.told == other.told &&
		(o.failure == other.failure || reflect.DeepEqual(o.failure, other.failure))
}

// mark is the members of a row that share an outcome, and so will share a row.
type mark struct {
	members members
	Outcome
}

// Mark notes a delivery's outcome for Settle, in place of any earlier one.
func (c *Claim) Mark(d *Delivery, o Outcome) {
	var one members
	one.add(d.position)
	c.mark(d.row, one, o)
}

func (c *Claim) mark(row int, some members, o Outcome) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.noteDestination(row, some, o)
	for i := range c.marks[row] {
		m := &c.marks[row][i]
		if m.members = m.members.without(some); m.same(o) {
			m.members, o = m.members.or(some), Outcome{}
		}
	}
	if o.kind != "" {
		c.marks[row] = append(c.marks[row], mark{some, o})
	}
}

// MarkRest marks every delivery that has no outcome yet.
func (c *Claim) MarkRest(o Outcome) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := range c.rows {
		c.noteDestination(i, c.unmarked(i), o)
		c.marks[i] = append(c.marks[i], mark{c.unmarked(i), o})
	}
}

func (c *Claim) noteDestination(row int, some members, o Outcome) {
	if o.destination == "" {
		return
	}
	for position := range some.all() {
		c.destinations[row] = append(c.destinations[row], destination{position, o.destination})
	}
}

func (c *Claim) unmarked(row int) members {
	rest := c.rows[row].members
	for _, m := range c.marks[row] {
		rest = rest.without(m.members)
	}
	return rest
}

// Settle records the outcomes in one transaction. Deliveries with none go back
// to their places in the queue. If another node has taken over, Settle changes
// nothing and returns [ErrLeaseLost]. After any other error it may be called again.
func (c *Claim) Settle(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	publications, err := c.finishPublications()
	if err != nil {
		return err
	}
	err = c.record(ctx, publications)
	for errors.Is(err, heldKeys{}) {
		c.suspendRefused(publications)
		err = c.record(ctx, publications)
	}
	if err != nil {
		return err
	}
	for p := range publications {
		p.Discard()
	}
	c.Close()
	if c.ordered {
		c.node.store.signals.wake(c.queue)
	}
	return nil
}

// replacements is what a claim's outcomes publish.
type replacements map[*Publication]*submission

// eachReplacement visits the marks that have a publication, in order.
func (c *Claim) eachReplacement(yield func(*mark) bool) {
	for _, marks := range c.marks {
		for i := range marks {
			if m := &marks[i]; m.publication != nil && !m.members.empty() && !yield(m) {
				return
			}
		}
	}
}

func (c *Claim) finishPublications() (replacements, error) {
	all := replacements{}
	for m := range c.eachReplacement {
		if err := m.publication.Finish(); err != nil {
			return nil, err
		}
		all[m.publication] = m.publication.submission()
	}
	return all, nil
}

// suspendRefused changes the outcome of each message whose replacement is a repeat.
func (c *Claim) suspendRefused(all replacements) {
	for m := range c.eachReplacement {
		if refusal := all[m.publication].refusal; refusal != nil {
			m.Outcome = Suspend(refusal)
		}
	}
}

func (c *Claim) record(ctx context.Context, all replacements) error {
	var group []*submission
	listed := map[*Publication]bool{}
	for m := range c.eachReplacement {
		if !listed[m.publication] {
			listed[m.publication], group = true, append(group, all[m.publication])
		}
	}
	var published *groupCommit
	if len(group) > 0 {
		published = newGroupCommit(group)
	}
	return c.node.store.writeShared(ctx, func(t *tx) error {
		if err := c.checkLease(t); err != nil {
			return err
		}
		if err := t.replace(c.rows, c.outcomes(t)); err != nil {
			return err
		}
		if err := c.saveDestinations(t); err != nil {
			return err
		}
		if published == nil {
			return t.keepAnswers(c.told())
		}
		for _, s := range group {
			if in := &s.intake; in.Replaces != nil && !in.keepsPlace() { // it has only now been split
				t.tally[counter{queue: locationQueue(in.Location), state: documentsReceived}] += in.Found
			} else if in.Replaces == nil && !in.ErrorMessages { // a reply
				t.countReceived(in)
			}
		}
		if err := published.publish(t); err != nil {
			return err
		}
		return t.keepAnswers(append(published.answers(), c.told()...))
	})
}

// checkLease locks the claim's rows, and reads the time while it is there.
func (c *Claim) checkLease(t *tx) error {
	held := 0
	err := t.query("SELECT {now} FROM delivery WHERE state = 'active' AND queue = ? AND chunk BETWEEN ? AND ? AND lease = ? {for update}",
		string(c.queue), c.rows[0].chunk, c.rows[len(c.rows)-1].chunk, int64(c.lease)).each(func() { held++ }, &t.clock)
	if err == nil && held != len(c.rows) {
		return ErrLeaseLost
	}
	return err
}

// outcomes divides the claim's rows by their marks.
func (c *Claim) outcomes(t *tx) []row {
	after := make([]row, 0, len(c.rows))
	for i := range c.rows {
		first := len(after)
		for _, m := range c.marks[i] {
			if m.members.empty() {
				continue
			}
			// Resumed documents each have a publication of their own, yet end alike.
			next := m.apply(c.rows[i].only(m.members), c.node.name, t.clock)
			if n := len(after); n > first && after[n-1].only(next.members) == next {
				after[n-1].members = after[n-1].members.or(next.members)
			} else {
				after = append(after, next)
			}
		}
		if rest := c.rows[i].only(c.unmarked(i)); !rest.members.empty() {
			rest.state, rest.node, rest.lease = Queued, "", 0
			if rest.batch != (key{}) {
				rest.state = sealed
			}
			after = append(after, rest)
		}
	}
	for i := range after {
		if after[i].state.waiting() {
			t.woken[c.queue] = true
		}
	}
	return after
}

func (o Outcome) apply(r row, node string, now instant) row {
	why := Event{Kind: o.kind, By: node, Failure: o.failure, Link: message.ID(r.batch)}
	if o.publication != nil && o.state == Delivered {
		why.Reply = o.publication.replyID()
	} else if o.publication != nil {
		why.Link = o.publication.result.Interchange
	}
	r.move(o.state, now, event{Event: why})
	switch {
	case o.kind == "backup":
		r.attempts, r.transport, r.due = 0, 1, now
	case o.state == Retrying:
		r.attempts, r.due = r.attempts+1, now.add(o.after)
	case o.failure != nil:
		r.attempts++
	}
	return r
}
