package box

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"

	"github.com/postroom-io/postroom/internal/message"
)

// Correct resumes a message with a new body: at each delivery of seen, which
// must be suspended or else routed. The message keeps its context, its place in
// the order and its original body. Correct returns the number of deliveries
// resumed, or [ErrStale] if one has been corrected since it was seen.
func (s *Store) Correct(ctx context.Context, seen *Entry, body io.Reader, a Audit) (int, error) {
	q := Query{IDs: []message.ID{seen.ID()}, State: seen.State(), queues: map[queue]bool{}}
	notSuspended := fmt.Errorf("%s: %w", seen.ID(), ErrNotSuspended)
	if q.State != Suspended && q.State != Routed {
		return 0, notSuspended
	}
	revisions := map[queue]int{}
	for _, d := range seen.Deliveries {
		if d.State == q.State && d.stored.home.chunk == seen.home.chunk {
			at := queue(d.Side) + "/" + queue(d.Port)
			q.queues[at], revisions[at] = true, corrections(d.History)
		}
	}
	correction, err := s.attach(ctx, seen.home, body)
	if err != nil {
		return 0, err
	}
	f, err := s.find(ctx, q, false, false, seen.home.chunk)
	if err != nil {
		return 0, err
	}
	f.left.high = seen.home.chunk
	n, err := f.act(action{to: Queued, why: event{Event{Kind: "corrected", By: a.Actor}, correction}, audit: a, check: func(r *row) error {
		if corrections(r.status(&seen.Stored).History) != revisions[r.queue] {
			return fmt.Errorf("%s: %w", seen.ID(), ErrStale)
		}
		return nil
	}})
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
		return s.grow(ctx, func(t *tx) error {
			// After its chunk is removed, nothing would ever remove the segment.
			var kept int64
			if err := t.query("SELECT id FROM chunk WHERE id = ? {for share}", to.chunk).scan(&kept); err != nil || kept == 0 {
				return cmp.Or(err, ErrNotFound)
			}
			return t.insert(insertPiece, pieceColumns, values, "")
		})
	})
	return e, err
}
