package box

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"
)

// Tally counts the deliveries that a query selects by port and code, as a dry
// run of Resume, Resend or Terminate. The state is Suspended unless it names another.
func (s *Store) Tally(ctx context.Context, q Query) ([]Cause, error) {
	q.State = cmp.Or(q.State, Suspended)
	groups := map[counter]Cause{}
	err := s.eachCount(ctx, q, func(r *row, n int) {
		if n != 0 && q.acceptsRow(r) {
			id := counter{queue: r.queue, code: r.code}
			group := groups[id]
			group.Side, group.Port = r.queue.split()
			group.Code, group.Count = r.code, group.Count+n
			if changed := r.changed.time(); changed.After(group.Changed) {
				group.Changed = changed
			}
			groups[id] = group
		}
	})
	maps.DeleteFunc(groups, func(_ counter, group Cause) bool { return group.Count <= 0 })
	return slices.SortedFunc(maps.Values(groups), largestFirst), err
}

// eachCount answers from the counters where they can. For a query that ends a
// short while ago, it takes from them what has been published since.
func (s *Store) eachCount(ctx context.Context, q Query, visit func(r *row, n int)) error {
	r := s.read(ctx)
	if q.byHead() || q.SentAs != "" || !q.Since.IsZero() || !q.UnchangedSince.IsZero() || !slices.Contains([]State{Suspended, Queued, Retrying}, q.State) {
		return s.eachFound(ctx, q, visit)
	}
	counts, err := r.counts()
	if err != nil {
		return err
	}
	if !q.Until.IsZero() {
		later := q
		later.Since, later.Until = q.Until.Add(time.Nanosecond), time.Time{}
		inside, insideErr := r.periodOf(q.Since, q.Until)
		outside, outsideErr := r.periodOf(later.Since, later.Until)
		if err := cmp.Or(insideErr, outsideErr); err != nil {
			return err
		}
		if inside.high-inside.low <= outside.high-outside.low {
			return s.eachFound(ctx, q, visit)
		}
		err = s.eachFound(ctx, later, func(r *row, n int) { visit(r, -n) })
	}
	for _, c := range counts {
		visit(&row{queue: c.queue, state: c.state, code: c.code, changed: c.changed}, c.n)
	}
	return err
}

func (s *Store) eachFound(ctx context.Context, q Query, visit func(r *row, n int)) error {
	f, err := s.find(ctx, q, false, false, 0)
	if err != nil {
		return err
	}
	for {
		h, err := f.next()
		if h == nil {
			return err
		}
		for i := range h.rows {
			visit(&h.rows[i], h.rows[i].members.and(h.members).len())
		}
	}
}
