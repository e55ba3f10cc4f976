package box

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
)

// Resume puts the suspended deliveries that a query selects, or the routed ones
// if it names that state, back in their places in the queue, with no attempts
// counted. It returns their number.
func (s *Store) Resume(ctx context.Context, q Query, a Audit) (int, error) {
	if q.State = cmp.Or(q.State, Suspended); q.State != Suspended && q.State != Routed {
		return 0, fmt.Errorf("only suspended or routed messages can be resumed, not %s ones", q.State)
	}
	return s.act(ctx, q, action{to: Queued, why: event{Event: Event{Kind: "resumed", By: a.Actor}}, audit: a})
}

// Resend queues again the delivered messages that a query selects, at the ports
// that delivered them, and returns their number.
func (s *Store) Resend(ctx context.Context, q Query, a Audit) (int, error) {
	if q.State = cmp.Or(q.State, Delivered); q.State != Delivered {
		return 0, fmt.Errorf("only delivered messages can be sent again, not %s ones", q.State)
	}
	return s.act(ctx, q, action{to: Queued, why: event{Event: Event{Kind: "resent", By: a.Actor}}, audit: a})
}

// Terminate gives up the deliveries that a query selects, and returns their
// number. They are the suspended ones unless it names a waiting state. What is
// being sent is left alone.
func (s *Store) Terminate(ctx context.Context, q Query, a Audit) (int, error) {
	if q.State = cmp.Or(q.State, Suspended); q.State != Suspended && !q.State.waiting() {
		return 0, fmt.Errorf("only suspended or queued messages can be terminated, not %s ones", q.State)
	}
	return s.act(ctx, q, action{to: Terminated, why: event{Event: Event{Kind: "terminated", By: a.Actor}}, audit: a})
}

// action is an operator's change to deliveries.
type action struct {
	to    State
	why   event
	audit Audit
	// check, if set, may refuse the whole action for a row that it would change.
	check func(*row) error
}

// actionRows is roughly how many rows one transaction of an action reads.
const actionRows = 512

func (s *Store) act(ctx context.Context, q Query, a action) (int, error) {
	f, err := s.find(ctx, q, false, false, 0)
	if err != nil {
		return 0, err
	}
	return f.act(a)
}

// act goes oldest first in short transactions, each of which brings the audit
// entry's count up to date. It passes each chunk once, so it ends even if what
// it resumes is suspended again at once.
func (f *finder) act(a action) (int, error) {
	a.audit.ID, a.audit.Count = 0, 0
	for done := 0; ; done = a.audit.Count {
		var hits []*hit
		for rows := 0; rows < actionRows; {
			h, err := f.next()
			if err != nil {
				return done, err
			}
			if h == nil {
				break
			}
			hits, rows = append(hits, h), rows+len(h.rows)
		}
		if len(hits) == 0 && done == 0 && len(f.damage) > 0 {
			return 0, errors.Join(f.damage[0], errors.New("select them by port or by failure code alone"))
		}
		if len(hits) == 0 {
			return done, nil
		}
		if err := f.store.write(f.ctx, func(t *tx) error { return a.apply(t, &f.query, hits) }); err != nil {
			return done, err
		}
	}
}

// apply reads the rows again, since they may have changed since they were found.
func (a *action) apply(t *tx, q *Query, hits []*hit) error {
	chosen := map[int64]members{}
	var ids []int64
	var queues []queue
	for _, h := range hits {
		chosen[h.id], ids = h.members, append(ids, h.id)
		for i := range h.rows {
			if q.acceptsRow(&h.rows[i]) && !slices.Contains(queues, h.rows[i].queue) {
				queues = append(queues, h.rows[i].queue)
			}
		}
	}
	if err := t.excludeQueues(queues...); err != nil {
		return err
	}
	states := "state || '' = '" + string(q.State) + "'" // the expression keeps the planner on the chunk's own rows
	if q.State.waiting() {
		states = "state || '' IN ('queued', 'retrying', 'batching', 'sealed')"
	}
	rows, err := t.rows("chunk {in list} AND "+states+" ORDER BY chunk, queue, lowest {for update}", t.dialect.list(ids))
	if err != nil {
		return err
	}
	now, err := t.time()
	if err != nil {
		return err
	}
	var before, after []row
	for _, r := range rows {
		changed := r.only(r.members.and(chosen[r.chunk]))
		if changed.members.empty() || !q.acceptsRow(&r) || !slices.Contains(queues, r.queue) {
			continue
		}
		if a.check != nil {
			if err := a.check(&r); err != nil {
				return err
			}
		}
		if r.state.finished() { // it has happened, and stays counted
			t.tally.add(&changed, +1)
		}
		if r.state == Delivered {
			changed.resends++
		}
		if changed.move(a.to, now, a.why); a.to == Queued {
			changed.attempts, changed.transport = 0, 0
		}
		before, after = append(before, r), append(after, changed, r.only(r.members.without(changed.members)))
		a.audit.Count += changed.members.len()
		t.woken[r.queue] = true // terminating can unblock an ordered port
	}
	if err := t.replace(before, after); err != nil || len(before) == 0 {
		return err
	}
	return t.record(&a.audit)
}
