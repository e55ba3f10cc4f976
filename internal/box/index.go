package box

import (
	"context"
	"database/sql"
	"iter"
	"math"
)

// A search reads a Bloom filter for each block of chunks, and the chunks' own
// terms only in the blocks that pass. Its cost then follows the number of
// distinct values, whether chunks hold one message or 256. Chunks after the
// last block are searched by their terms alone.
const (
	blockChunks = 256
	bitsPerTerm = 16
	bloomProbes = 8
)

// bloom is a Bloom filter. An empty one may hold anything.
type bloom []byte

// bloomFrame builds a filter.
func bloomFrame(terms []term) []byte {
	frame := make([]byte, frameHeader+8+len(terms)*bitsPerTerm/8)
	b := bloom(frame[frameHeader:])
	for _, t := range terms {
		for bit := range b.bits(t) {
			b[bit/8] |= 1 << (bit % 8)
		}
	}
	return sealFrame(frame, codecPlain)
}

func (b bloom) bits(t term) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		hash := uint64(t)
		for range bloomProbes {
			hash = hash*0x9E3779B97F4A7C15 + 1
			if !yield(hash >> 32 * uint64(len(b)*8) >> 32) {
				return
			}
		}
	}
}

func (b bloom) mayHold(t term) bool {
	if len(b) == 0 {
		return true
	}
	for bit := range b.bits(t) {
		if b[bit/8]&(1<<(bit%8)) == 0 {
			return false
		}
	}
	return true
}

// eachTerms gives visit the terms frame of each chunk from first to last.
func (r runner) eachTerms(first, last int64, visit func(chunk int64, frame []byte)) error {
	var id int64
	var frame sql.RawBytes
	return r.query(`SELECT c.id, p.terms FROM chunk c JOIN piece p ON p.owner = c.owner AND p.part = c.part AND p.number = 0
		WHERE c.id BETWEEN ? AND ? ORDER BY c.id`, first, last).each(func() { visit(id, frame) }, &id, &frame)
}

// index builds the filters of the blocks that have filled, in order.
func (s *Store) index(ctx context.Context) error {
	r := s.read(ctx)
	for {
		next, last := int64(math.MaxInt32*blockChunks), int64(0)
		err := r.query(`SELECT id, (SELECT last_chunk FROM head) FROM chunk
			WHERE id >= (SELECT coalesce(max(id) + 1, 0) * ? FROM block) ORDER BY id LIMIT 1`, blockChunks).scan(&next, &last)
		block := next / blockChunks
		if err != nil || last < (block+1)*blockChunks-1 {
			return err
		}
		frame, err := r.buildBlock(block)
		if err != nil {
			return err
		}
		err = s.write(ctx, func(t *tx) error {
			return t.run("INSERT INTO block (id, bloom) VALUES (?, ?) ON CONFLICT DO NOTHING", block, frame)
		})
		if err != nil {
			return err
		}
	}
}

func (r runner) buildBlock(block int64) ([]byte, error) {
	var terms []term
	whole := true
	err := r.eachTerms(block*blockChunks, (block+1)*blockChunks-1, func(_ int64, frame []byte) {
		var damage error
		terms, damage = appendTerms(terms, frame)
		whole = whole && damage == nil
	})
	if !whole || r.dialect.diagnose(err) == corrupt {
		return sealFrame(make([]byte, frameHeader), codecPlain), nil
	}
	return bloomFrame(thin(terms)), err
}
