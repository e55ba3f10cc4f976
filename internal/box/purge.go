package box

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/postroom-io/postroom/internal/message"
)

// receiptLifetime is the least time for which a sender can repeat itself safely.
const receiptLifetime = 24 * time.Hour

// Purge removes the chunks whose deliveries all finished more than keep ago,
// gives their space back, and returns their number. A chunk stays whole while
// any of its messages is queued or suspended, here or after a resume. Nodes may
// purge at the same time.
func (s *Store) Purge(ctx context.Context, keep time.Duration) (chunks int, err error) {
	now, err := s.read(ctx).now()
	if err != nil {
		return 0, err
	}
	if chunks, err = s.removeFinished(ctx, now.add(-keep)); err != nil {
		return chunks, err
	}
	for _, step := range []func() error{
		func() error { return s.removeDiscarded(ctx) },
		func() error { return s.forgetTotals(ctx) },
		func() error {
			return s.repeat(ctx, "DELETE FROM receipt WHERE digest IN (SELECT digest FROM receipt WHERE kept < ? LIMIT 1024)",
				int64(now.add(-max(keep, receiptLifetime))))
		},
		func() error { // it is never older than its request's receipt
			return s.repeat(ctx, "DELETE FROM reply WHERE request IN (SELECT request FROM reply WHERE kept < ? LIMIT 1024)",
				int64(now.add(-max(keep, receiptLifetime))))
		},
		func() error { // a key may be taken again between the two readings
			return s.repeat(ctx, "DELETE FROM unique_key WHERE expires < ? AND digest IN (SELECT digest FROM unique_key WHERE expires < ? LIMIT 1024)",
				int64(now), int64(now))
		},
		func() error {
			return s.repeat(ctx, "DELETE FROM block WHERE NOT EXISTS (SELECT 1 FROM chunk WHERE chunk.id BETWEEN block.id * ? AND (block.id + 1) * ? - 1)",
				blockChunks, blockChunks)
		},
	} {
		if err := step(); err != nil {
			return chunks, err
		}
	}
	if chunks == 0 && s.dialect.shared { // a server reclaims the little else by itself
		return 0, nil
	}
	return chunks, s.dialect.shrink(ctx)
}

// removeAtOnce bounds the chunks, or the pieces of up to a megabyte, that one transaction removes.
const removeAtOnce = 64

func (s *Store) removeFinished(ctx context.Context, cutoff instant) (chunks int, err error) {
	r := s.read(ctx)
	left, err := r.periodOf(time.Time{}, cutoff.time())
	for ; err == nil && !left.empty(); left.low += blockChunks {
		var ids []int64
		ids, err = column[int64](r.query("SELECT id FROM chunk c WHERE id BETWEEN ? AND ? AND "+finishedChunk,
			left.low, min(left.high, left.low+blockChunks-1), int64(cutoff), int64(cutoff)))
		for some := range slices.Chunk(ids, removeAtOnce) {
			some, err := s.withoutPredecessors(ctx, some, cutoff)
			if err != nil {
				return chunks, err
			} else if len(some) == 0 {
				continue
			}
			var n int
			err = s.write(ctx, func(t *tx) (err error) {
				n, err = t.removeChunks(some, cutoff)
				return err
			})
			if err != nil {
				return chunks, err
			}
			chunks += n
		}
	}
	return chunks, err
}

// withoutPredecessors leaves out the chunks that hold the history and the original
// body of a resumed message whose own retention has not ended.
func (s *Store) withoutPredecessors(ctx context.Context, ids []int64, cutoff instant) ([]int64, error) {
	r := s.read(ctx)
	rows, err := r.rows("chunk {in list} AND state || '' = 'republished' ORDER BY chunk", s.dialect.list(ids))
	if err != nil || len(rows) == 0 {
		return ids, err
	}
	loaded, err := s.load(r, chunksOf(rows), headsOnly)
	if err != nil {
		return nil, err
	}
	earlier := map[message.ID][]int64{}
	for _, resumed := range rows {
		messages := loaded[resumed.chunk].messages
		for position := range resumed.members.first(len(messages)).all() { // a damaged chunk has none
			id := messages[position].ID()
			earlier[id] = append(earlier[id], resumed.chunk)
		}
	}
	if len(earlier) == 0 {
		return ids, nil
	}
	f, err := s.find(ctx, Query{IDs: slices.Collect(maps.Keys(earlier))}, true, false, 0)
	if err != nil {
		return nil, err
	}
	needed := map[int64]bool{}
	for {
		h, err := f.next()
		if h == nil {
			return slices.DeleteFunc(ids, func(id int64) bool { return needed[id] }), err
		}
		kept := h.membersWhere(func(r *row) bool { return !r.state.finished() || r.changed > cutoff })
		for position := range kept.and(h.members).all() {
			for _, id := range earlier[h.chunk.messages[position].ID()] {
				needed[id] = true
			}
		}
	}
}

// finishedChunk takes the cutoff twice. A publication in the future was made before the clock was set back.
const finishedChunk = `(published <= ? OR published > {now}) AND
	(SELECT count(*) FROM delivery d WHERE d.chunk = c.id AND (d.state || '' IN ` + unfinished + ` OR d.changed > ?)) = 0`

// removeChunks looks again under lock, since an operator can bring a finished
// delivery back. It leaves the pieces, which may be huge, to removeDiscarded.
func (t *tx) removeChunks(ids []int64, cutoff instant) (int, error) {
	if err := t.exclude("purge"); err != nil {
		return 0, err
	}
	rows, err := t.rows("chunk {in list} ORDER BY chunk, queue, lowest {for update}", t.dialect.list(ids))
	if err != nil {
		return 0, err
	}
	var id int64
	var spread bool
	var finished, counted []int64
	err = t.query(`SELECT id, parts > 1 OR earliest IS NOT NULL OR EXISTS (SELECT 1 FROM delivery d WHERE d.chunk = c.id AND d.state || '' = 'republished')
		FROM chunk c WHERE id {in list} AND `+finishedChunk, t.dialect.list(ids), int64(cutoff), int64(cutoff)).each(func() {
		if finished = append(finished, id); spread {
			counted = append(counted, id)
		}
	}, &id, &spread)
	if err != nil || len(finished) == 0 {
		return 0, err
	}
	if err := t.keepTotals(counted, rows); err != nil {
		return 0, err
	}
	for _, statement := range []string{
		"INSERT INTO discarded (owner, part) SELECT owner, part FROM chunk WHERE id {in list}",
		"DELETE FROM sent WHERE chunk {in list}",
		"DELETE FROM delivery WHERE chunk {in list}",
		"DELETE FROM chunk WHERE id {in list}",
	} {
		if err := t.run(statement, t.dialect.list(finished)); err != nil {
			return 0, err
		}
	}
	return len(finished), nil
}

// removeDiscarded takes a few pieces at a time, so that even a huge body holds up no other writer.
func (s *Store) removeDiscarded(ctx context.Context) error {
	for more := true; more; {
		err := s.write(ctx, func(t *tx) (err error) {
			more, err = t.removePieces()
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *tx) removePieces() (more bool, err error) {
	if err := t.exclude("purge"); err != nil {
		return false, err
	}
	var h home
	parts, err := collect(t.query("SELECT owner, part FROM discarded ORDER BY owner, part LIMIT ?", removeAtOnce), &h, &h.owner, &h.part)
	if err != nil {
		return false, err
	}
	budget := int64(removeAtOnce)
	for _, p := range parts {
		n, err := t.exec(`DELETE FROM piece WHERE owner = ? AND part = ? AND number IN
			(SELECT number FROM piece WHERE owner = ? AND part = ? LIMIT ?)`, p.owner, p.part, p.owner, p.part, budget)
		if budget -= n; err != nil || budget == 0 {
			return true, err
		}
		if err := t.run("DELETE FROM discarded WHERE owner = ? AND part = ?", p.owner, p.part); err != nil {
			return false, err
		}
		if err := t.releaseValues(p.owner); err != nil {
			return false, err
		}
	}
	return len(parts) > 0, nil
}
