package box

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"

	"github.com/postroom-io/postroom/internal/message"
)

// Resume puts the suspended deliveries that a query selects back in their
// places in the queue, with no attempts counted. It returns their number.
func (s *Store) Resume(ctx context.Context, q Query, a Audit) (int, error) {
	if q.State = cmp.Or(q.State, Suspended); q.State != Suspended {
		return 0, fmt.Errorf("only suspended messages can be resumed, not %s ones", q.State)
	}
	return s.act(ctx, q, action{Queued, event{Event: Event{Kind: "resumed", By: a.Actor}}, a})
}

// Terminate gives up the deliveries that a query selects, and returns their
// number. They are the suspended ones unless it names a waiting state. What is
// being sent is left alone.
func (s *Store) Terminate(ctx context.Context, q Query, a Audit) (int, error) {
	if q.State = cmp.Or(q.State, Suspended); q.State != Suspended && !q.State.waiting() {
		return 0, fmt.Errorf("only suspended or queued messages can be terminated, not %s ones", q.State)
	}
	return s.act(ctx, q, action{Terminated, event{Event: Event{Kind: "terminated", By: a.Actor}}, a})
}

// Correct resumes a message with a new body, at one send port or, with "",
// wherever it is suspended. It keeps its context, its place in the order and
// its original body. Correct returns the number of deliveries resumed.
func (s *Store) Correct(ctx context.Context, id message.ID, sendPort string, body io.Reader, a Audit) (int, error) {
	q := Query{IDs: []message.ID{id}, State: Suspended, SendPort: sendPort}
	page, err := s.Search(ctx, q, Paging{Limit: 1})
	if err != nil {
		return 0, err
	}
	notSuspended := fmt.Errorf("%s: %w", id, ErrNotSuspended)
	if len(page.Entries) == 0 {
		_, err := s.Get(ctx, id)
		return 0, cmp.Or(err, notSuspended)
	}
	home := page.Entries[0].home
	correction, err := s.attach(ctx, home, body)
	if err != nil {
		return 0, err
	}
	f, err := s.find(ctx, q, false, false, home.chunk)
	if err != nil {
		return 0, err
	}
	f.left.high = home.chunk
	n, err := f.act(action{Queued, event{Event{Kind: "corrected", By: a.Actor}, correction}, a})
	if err == nil && n == 0 {
		err = notSuspended
	}
	return n, err
}

// attach stores a body among a chunk's segments, far above those that it was
// published with. Retention removes it with the chunk, used or not.
func (s *Store) attach(ctx context.Context, to *home, body io.Reader) (e extent, err error) {
	e.Segment = (1<<20 + rand.Int64N(1<<40)) << 20 // it needs to be unique, not secret
	next := e.Segment
	e.Size, err = cutSegments(body, func(data []byte) error {
		values := appendSegment(nil, to.owner, to.part, next, data)
		next++
		return s.grow(ctx, func(t *tx) error { return t.insert(insertPiece, pieceColumns, values, "") })
	})
	return e, err
}

// action is an operator's change to deliveries.
type action struct {
	to    State
	why   event
	audit Audit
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
	states := "state || '' = 'suspended'" // the expression keeps the planner on the chunk's own rows
	if q.State != Suspended {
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
