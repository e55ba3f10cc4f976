package box

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"maps"
	"math"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// A block regroups the terms of consecutive chunks into one row for each field.
// A search then reads only the fields that it asks about, in few rows, whether
// chunks hold one message or 256. Chunks after the last block are searched by
// their own terms. A row for field -1 says that a block has been built.
const blockChunks = 256

// maxWindow is how many blocks a search sifts at once.
const maxWindow = 64

// sharedFrame is the size from which a frame is worth handing to another core.
const sharedFrame = 16 << 10

// eachTerms gives visit the terms frame of each chunk from first to last.
func (r runner) eachTerms(first, last int64, visit func(chunk int64, frame []byte)) error {
	var id int64
	var frame sql.RawBytes
	return r.query(`SELECT c.id, p.terms FROM chunk c JOIN piece p ON p.owner = c.owner AND p.part = c.part AND p.number = 0
		WHERE c.id BETWEEN ? AND ? ORDER BY c.id`, first, last).each(func() { visit(id, frame) }, &id, &frame)
}

// firstUnindexed returns the number of the chunk that follows the last block.
func (r runner) firstUnindexed() (chunk int64, err error) {
	err = r.query("SELECT coalesce(max(id) + 1, 0) * ? FROM block WHERE field = -1", blockChunks).scan(&chunk)
	return chunk, err
}

// index builds the blocks that have filled, in order.
func (s *Store) index(ctx context.Context) error {
	r := s.read(ctx)
	for {
		from, err := r.firstUnindexed()
		if err != nil {
			return err
		}
		next, last := int64(math.MaxInt32*blockChunks), int64(0)
		err = r.query("SELECT id, (SELECT last_chunk FROM head) FROM chunk WHERE id >= ? ORDER BY id LIMIT 1", from).scan(&next, &last)
		block := next / blockChunks
		if err != nil || last < (block+1)*blockChunks-1 {
			return err
		}
		rows, err := r.buildBlock(block)
		if err != nil {
			return err
		}
		err = s.write(ctx, func(t *tx) error {
			return t.insert("INSERT INTO block (field, id, terms)", 3, rows, "ON CONFLICT DO NOTHING")
		})
		if err != nil {
			return err
		}
	}
}

// buildBlock returns the rows in a fixed order, so that two nodes cannot deadlock.
func (r runner) buildBlock(block int64) ([]any, error) {
	rows, byField := []any{-1, block, []byte{0}}, map[field][]byte{}
	err := r.eachTerms(block*blockChunks, (block+1)*blockChunks-1, func(chunk int64, frame []byte) {
		for c := range termColumns(frame, 1) {
			c.place = int(chunk % blockChunks)
			byField[c.field] = c.appendTo(byField[c.field])
		}
	})
	if r.dialect.diagnose(err) == corrupt {
		return append(rows, int64(everyField), block, []byte{0}), nil // as a damaged frame, it rules nothing out
	}
	for _, f := range slices.Sorted(maps.Keys(byField)) {
		rows = append(rows, int64(f), block, compressedFrame(byField[f]))
	}
	return rows, err
}

// byTerms sifts more blocks at a time as a search goes on.
func (r runner) byTerms(needs []need) (seeker, error) {
	unindexed, err := r.firstUnindexed()
	blocks := int64(1)
	return buffered(func(s span) (found []candidate, err error) {
		for len(found) == 0 && err == nil && !s.empty() {
			window := s.firstBlocks(blocks)
			found, err = r.sift(needs, window, unindexed)
			s, blocks = s.after(window.low).after(window.high), min(2*blocks, maxWindow)
		}
		return found, err
	}), err
}

// sift returns the messages of a window that may meet all the needs.
func (r runner) sift(needs []need, window span, unindexed int64) (found []candidate, err error) {
	var left map[int64]members // nil until a need has ruled some out
	for _, n := range needs {
		if left, err = r.meeting(n, left, window, unindexed); err != nil || len(left) == 0 {
			return nil, err
		}
	}
	for _, chunk := range slices.Sorted(maps.Keys(left)) {
		found = append(found, candidate{chunk, left[chunk]})
	}
	if window.descending {
		slices.Reverse(found)
	}
	return found, nil
}

// meeting narrows left to the messages that may meet a need. It tries frames on every core.
func (r runner) meeting(n need, left map[int64]members, window span, unindexed int64) (map[int64]members, error) {
	var mu sync.Mutex
	met := map[int64]members{}
	try := func(firstChunk int64, frame []byte, chunks int) {
		among := everyMember()
		for c := range termColumns(frame, chunks) {
			chunk := firstChunk + int64(c.place)
			if left != nil {
				among = left[chunk]
			}
			var some members
			if window.has(chunk) && n.try(&c, &among, &some) && !some.and(among).empty() {
				mu.Lock()
				met[chunk] = met[chunk].or(some.and(among))
				mu.Unlock()
			}
		}
	}
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	err := r.eachFrame(n.fields(), window, unindexed, func(firstChunk int64, frame []byte, chunks int) {
		if len(frame) < sharedFrame {
			try(firstChunk, frame, chunks)
			return
		}
		frame = bytes.Clone(frame)
		workers.Go(func() error {
			try(firstChunk, frame, chunks)
			return nil
		})
	})
	return met, errors.Join(err, workers.Wait())
}

// eachFrame visits frames that together hold those fields for every chunk of a span.
func (r runner) eachFrame(fields []int64, s span, unindexed int64, visit func(firstChunk int64, frame []byte, chunks int)) error {
	if s.low < unindexed {
		var id int64
		var frame sql.RawBytes
		err := r.query("SELECT id, terms FROM block WHERE field {in list} AND id BETWEEN ? AND ?",
			r.dialect.list(fields), s.low/blockChunks, min(s.high, unindexed-1)/blockChunks,
		).each(func() { visit(id*blockChunks, frame, blockChunks) }, &id, &frame)
		if err != nil || s.high < unindexed {
			return err
		}
	}
	return r.eachTerms(max(s.low, unindexed), s.high, func(chunk int64, frame []byte) { visit(chunk, frame, 1) })
}
