package box

import (
	"cmp"
	"context"
	"database/sql"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"
)

// stageBytes is how much is staged in one transaction, before compression.
// Other writers get their turn between two of them.
const stageBytes = 4 << 20

// staging writes a large publication's pieces ahead of its last transaction.
// While the caller fills one load, others are compressed and written.
type staging struct {
	node  *Node
	owner key
	lease lease
	// parts counts the finished chunks, and segments numbers the large bodies' pieces.
	parts    int
	segments int64
	// tally is what the last transaction adds to the counters.
	tally tally

	load     []stagedPiece
	loadSize int
	ctx      context.Context
	cancel   context.CancelFunc
	writers  *errgroup.Group
}

// stagedPiece is a chunk's draft and rows, a segment or a long value.
type stagedPiece struct {
	part    int
	draft   *draft
	rows    []row
	number  int64
	segment []byte
	value   longValue
}

func (n *Node) newStaging(ctx context.Context) (*staging, error) {
	s := &staging{node: n, owner: newKey(), lease: n.leases.take(), tally: tally{}}
	err := n.store.write(ctx, func(t *tx) error {
		return t.run("INSERT INTO staging (owner, node, lease) VALUES (?, ?, ?)", s.owner, n.store.id, int64(s.lease))
	})
	if err != nil {
		n.leases.drop(s.lease)
		return nil, err
	}
	ctx, s.cancel = context.WithCancel(ctx)
	s.writers, s.ctx = errgroup.WithContext(ctx)
	s.writers.SetLimit(3)
	return s, nil
}

// addChunk takes r over.
func (s *staging) addChunk(r *draft) error {
	rows := r.rows()
	for i := range rows {
		s.tally.add(&rows[i], +1)
	}
	s.parts++
	return s.add(stagedPiece{part: s.parts - 1, draft: r, rows: rows}, r.size()+256*len(rows))
}

// addSegments stages a large body for the chunk that is being filled.
func (s *staging) addSegments(body io.Reader) (place extent, err error) {
	place.Segment = s.segments + 1
	place.Size, err = cutSegments(body, func(data []byte) error {
		s.segments++
		return s.add(stagedPiece{part: s.parts, number: s.segments, segment: data}, cap(data))
	})
	return place, err
}

func (s *staging) add(p stagedPiece, size int) error {
	s.load = append(s.load, p)
	if s.loadSize += size; s.loadSize >= stageBytes {
		s.flush()
	}
	return context.Cause(s.ctx)
}

func (s *staging) flush() {
	load := s.takeLoad()
	s.writers.Go(func() error { return s.write(load) })
}

func (s *staging) takeLoad() []stagedPiece {
	load := s.load
	s.load, s.loadSize = nil, 0
	return load
}

func (s *staging) write(load []stagedPiece) error {
	if len(load) == 0 {
		return nil
	}
	var pieces, deliveries []any
	var values []longValue
	for _, p := range load {
		if p.value.digest != (key{}) {
			values = append(values, p.value)
			continue
		}
		if p.draft == nil {
			pieces = appendSegment(pieces, s.owner, p.part, p.number, p.segment)
			continue
		}
		pieces = p.draft.appendPiece(pieces, s.owner, p.part)
		p.draft.recycle()
		for _, r := range p.rows {
			deliveries = append(deliveries, s.owner, p.part, string(r.queue), r.members.lowest(), r.members.bytes(), string(r.state), string(r.code), r.weight, r.report)
		}
	}
	select {
	case s.node.store.stagingTurns <- struct{}{}:
		defer func() { <-s.node.store.stagingTurns }()
	case <-s.ctx.Done():
		return context.Cause(s.ctx)
	}
	err := s.node.store.grow(s.ctx, func(t *tx) error {
		// Once a sweep has begun, anything more would be left behind for ever.
		var held lease
		if err := t.query("SELECT lease FROM staging WHERE owner = ? {for share}", s.owner).scan(&held); err != nil {
			return err
		}
		if held != s.lease {
			return ErrLeaseLost
		}
		if err := t.keepValues(s.owner, values); err != nil {
			return err
		}
		// One at a time: a driver copies a statement's values again and again as it gathers them.
		for piece := range slices.Chunk(pieces, pieceColumns) {
			if err := t.insert(insertPiece, pieceColumns, piece, ""); err != nil {
				return err
			}
		}
		return t.insert("INSERT INTO staged_delivery (owner, part, queue, lowest, members, state, code, weight, report)", 9, deliveries, "")
	})
	return cmp.Or(context.Cause(s.ctx), err) // the first failure cancels the other writes
}

// finish stages the last chunk, and waits for all of them.
func (s *staging) finish(last *draft) error {
	if err := s.addChunk(last); err != nil {
		return err
	}
	s.flush()
	return s.writers.Wait()
}

// abandon leaves whatever is still staged to the sweep.
func (s *staging) abandon() {
	s.cancel()
	_ = s.writers.Wait() // the publication has reported it, or no longer cares
	s.node.leases.drop(s.lease)
}

// unstage ends the staging, which no sweep can then begin on.
func (t *tx) unstage(s *staging) error {
	n, err := t.exec("DELETE FROM staging WHERE owner = ? AND lease = ?", s.owner, int64(s.lease))
	if err == nil && n == 0 {
		return ErrLeaseLost
	}
	return err
}

// reveal numbers the staged chunks from first, and queues their deliveries.
func (t *tx) reveal(s *staging, first int64, earliest, horizon sql.Null[int64]) error {
	err := t.run(`INSERT INTO chunk (id, owner, part, parts, published, earliest, horizon)
		SELECT part + ?, owner, part, CAST(? AS BIGINT), CAST(? AS BIGINT), CAST(? AS BIGINT), CAST(? AS BIGINT)
		FROM piece WHERE owner = ? AND number = 0`, first, s.parts, int64(t.clock), earliest, horizon, s.owner)
	if err != nil {
		return err
	}
	err = t.run(`INSERT INTO delivery (chunk, queue, lowest, members, state, code, weight, report, changed)
		SELECT part + ?, queue, lowest, members, state, code, weight, report, CAST(? AS BIGINT) FROM staged_delivery WHERE owner = ?`,
		first, int64(t.clock), s.owner)
	if err != nil {
		return err
	}
	for c, n := range s.tally {
		t.tally[c] += n
		if c.state == Queued {
			t.woken[c.queue] = true
		}
	}
	return t.run("DELETE FROM staged_delivery WHERE owner = ?", s.owner)
}

// sweep removes the stagings whose leases have been taken away.
func (s *Store) sweep(ctx context.Context) error {
	owners, err := column[key](s.read(ctx).query("SELECT owner FROM staging WHERE lease = 0"))
	if err != nil {
		return err
	}
	for _, owner := range owners {
		err := s.repeat(ctx, `DELETE FROM piece WHERE (owner, part, number) IN
			(SELECT owner, part, number FROM piece WHERE owner = ? LIMIT 32)`, owner)
		if err != nil {
			return err
		}
		err = s.write(ctx, func(t *tx) error {
			if err := t.run("DELETE FROM staged_delivery WHERE owner = ?", owner); err != nil {
				return err
			}
			if err := t.run("DELETE FROM staging WHERE owner = ?", owner); err != nil {
				return err
			}
			return t.releaseValues(owner)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// repeat runs a statement, each time in a new transaction, until it changes nothing.
func (s *Store) repeat(ctx context.Context, query string, args ...any) error {
	for {
		var n int64
		err := s.write(ctx, func(t *tx) (err error) {
			n, err = t.exec(query, args...)
			return err
		})
		if err != nil || n == 0 {
			return err
		}
	}
}
