package box

import (
	"context"
	"slices"
	"time"
)

// receiptLifetime is the least time for which a sender can repeat itself safely.
const receiptLifetime = 24 * time.Hour

// Purge removes the chunks whose deliveries all finished more than keep ago,
// gives their space back, and returns their number. A chunk stays whole while
// any of its messages is queued or suspended. Nodes may purge at the same time.
func (s *Store) Purge(ctx context.Context, keep time.Duration) (chunks int, err error) {
	r := s.read(ctx)
	now, err := r.now()
	if err != nil {
		return 0, err
	}
	cutoff := now.add(-keep)
	left, err := r.spanOf(time.Time{}, cutoff.time())
	for ; err == nil && !left.empty(); left.low += blockChunks {
		var finished []home
		if finished, err = r.finishedChunks(left.low, min(left.high, left.low+blockChunks-1), cutoff); err == nil {
			err = s.remove(ctx, finished)
			chunks += len(finished)
		}
	}
	if err != nil {
		return chunks, err
	}
	err = s.repeat(ctx, "DELETE FROM receipt WHERE digest IN (SELECT digest FROM receipt WHERE kept < ? LIMIT 1024)",
		int64(now.add(-max(keep, receiptLifetime))))
	if err != nil {
		return chunks, err
	}
	err = s.repeat(ctx, "DELETE FROM unique_key WHERE expires < ? AND digest IN (SELECT digest FROM unique_key WHERE expires < ? LIMIT 1024)", int64(now), int64(now))
	if err != nil {
		return chunks, err
	}
	err = s.repeat(ctx, "DELETE FROM block WHERE NOT EXISTS (SELECT 1 FROM chunk WHERE chunk.id BETWEEN block.id * ? AND (block.id + 1) * ? - 1)",
		blockChunks, blockChunks)
	if err != nil || chunks == 0 && s.dialect.shared { // a server reclaims the little else by itself
		return chunks, err
	}
	return chunks, s.dialect.shrink(ctx)
}

// finishedChunks needs no lock, because nothing brings a finished delivery back.
func (r runner) finishedChunks(low, high int64, cutoff instant) ([]home, error) {
	var h home
	return collect(r.query(`SELECT id, owner, part FROM chunk c WHERE id BETWEEN ? AND ? AND published <= ? AND
		(SELECT count(*) FROM delivery d WHERE d.chunk = c.id AND (d.state || '' IN `+unfinished+` OR d.changed > ?)) = 0`,
		low, high, int64(cutoff), int64(cutoff)), &h, &h.chunk, &h.owner, &h.part)
}

// removeAtOnce bounds the pieces, each up to a megabyte, that one transaction removes.
const removeAtOnce = 64

// remove takes a chunk's segments before the chunk, a few at a time, so that
// even a huge body holds up no other writer and a crash leaves no orphans.
func (s *Store) remove(ctx context.Context, chunks []home) error {
	for len(chunks) > 0 {
		err := s.write(ctx, func(t *tx) error {
			var gone []int64
			for budget := removeAtOnce; budget > 0 && len(chunks) > 0; {
				c := chunks[0]
				numbers, err := column[int64](t.query(`DELETE FROM piece WHERE owner = ? AND part = ? AND number IN
					(SELECT number FROM piece WHERE owner = ? AND part = ? ORDER BY number DESC LIMIT ?) RETURNING number`,
					c.owner, c.part, c.owner, c.part, budget))
				if err != nil {
					return err
				}
				if budget -= len(numbers); budget > 0 || slices.Contains(numbers, 0) {
					gone, chunks = append(gone, c.chunk), chunks[1:]
				}
			}
			if len(gone) == 0 {
				return nil
			}
			if err := t.run("DELETE FROM delivery WHERE chunk {in list}", t.dialect.list(gone)); err != nil {
				return err
			}
			return t.run("DELETE FROM chunk WHERE id {in list}", t.dialect.list(gone))
		})
		if err != nil {
			return err
		}
	}
	return nil
}
