package box

import (
	"context"
	"slices"
	"time"

	"github.com/postroom-io/postroom/internal/message"
)

// finder walks the chunks that hold a query's messages. Searching, counting
// and acting all go through it.
type finder struct {
	runner
	store *Store
	query Query
	ids   map[message.ID]bool
	// heads is set if chunks are decoded, not just their deliveries read.
	heads bool
	seek  seeker
	// left is what has not been looked at, and ready what has been read ahead.
	left  span
	ready []hit
	// stride is how many chunks to read at once. It grows as a search goes on.
	stride int
	// deadline, if set, ends the walk early, but never before it has made progress.
	deadline time.Time
	late     bool
	// damage lists the chunks that could not be read.
	damage []*message.Failure
}

// hit is the messages of one chunk that match.
type hit struct {
	id      int64
	members members
	// rows is all the chunk's deliveries.
	rows []row
	// chunk is nil unless the finder reads heads.
	chunk *chunk
}

const maxStride = 64

// find starts at chunk from, or with 0 at the beginning.
func (s *Store) find(ctx context.Context, q Query, heads, descending bool, from int64) (f *finder, err error) {
	f = &finder{runner: s.read(ctx), store: s, query: q, heads: heads || q.byHead(), stride: 2, ids: map[message.ID]bool{}}
	for _, id := range q.IDs {
		f.ids[id] = true
	}
	p, err := f.periodOf(q.Since, q.Until)
	if err != nil {
		return nil, err
	}
	f.left = p.span
	if f.left.descending = descending; from != 0 {
		f.left = f.left.from(from)
	}
	f.seek, err = f.candidates(&f.query, p)
	return f, err
}

// next returns nil at the end.
func (f *finder) next() (*hit, error) {
	for len(f.ready) == 0 && !f.left.empty() && !f.late {
		if err := f.readAhead(); err != nil {
			return nil, err
		}
		f.late = !f.deadline.IsZero() && time.Now().After(f.deadline)
	}
	if len(f.ready) == 0 {
		return nil, nil // the end is not an error
	}
	h := &f.ready[0]
	f.ready = f.ready[1:]
	return h, nil
}

// publication returns the chunks that were staged together with c, or c alone.
func (c *chunk) publication() (first, last int64) {
	first = c.chunk - int64(c.part)
	return first, first + int64(max(c.parts, 1)) - 1
}

// skipPublication passes over the other chunks of c's publication.
func (f *finder) skipPublication(c *chunk) {
	first, last := c.publication()
	f.left = f.left.after(first).after(last)
	f.ready = slices.DeleteFunc(f.ready, func(h hit) bool { return first <= h.id && h.id <= last })
	if c.parts > maxStride {
		f.stride = 1
	}
}

func (f *finder) readAhead() error {
	var ids []int64
	for len(ids) < f.stride && !f.left.empty() {
		c, err := f.seek(f.left)
		if err != nil {
			return err
		}
		if c.chunk == 0 {
			f.left.high = -1
			break
		}
		ids, f.left = append(ids, c.chunk), f.left.after(c.chunk)
	}
	f.stride = min(2*f.stride, maxStride)
	hits, err := f.matchHeads(ids)
	if err == nil && f.query.SentAs != "" {
		hits, err = f.matchDestinations(hits)
	}
	if err == nil {
		f.ready, err = f.matchDeliveries(hits)
	}
	return err
}

func (f *finder) matchHeads(ids []int64) (hits []hit, err error) {
	if !f.heads {
		if hits, late, err := f.matchTimes(ids); !late {
			return hits, err
		}
	}
	chunks, err := f.store.load(f.runner, ids, headsOnly)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		h := hit{id: id, chunk: chunks[id]}
		if h.chunk.damage != nil && h.chunk.listed {
			f.damage = append(f.damage, h.chunk.damage)
		}
		for position := range h.chunk.messages {
			if f.query.acceptsHead(&h.chunk.messages[position], f.ids) {
				h.members.add(position)
			}
		}
		if !h.members.empty() {
			hits = append(hits, h)
		}
	}
	return hits, nil
}

// matchTimes goes by when the chunks were published. If one is late, only its
// heads can tell when its messages arrived.
func (f *finder) matchTimes(ids []int64) (hits []hit, late bool, err error) {
	published := map[int64]instant{}
	if f.query.byTime() && len(ids) > 0 {
		var id int64
		var at instant
		var isLate bool
		err = f.runner.query("SELECT id, published, earliest IS NOT NULL FROM chunk WHERE id {in list}", f.dialect.list(ids)).
			each(func() { published[id], late = at, late || isLate }, &id, &at, &isLate)
	}
	for _, id := range ids {
		if f.query.acceptsTime(published[id].time()) {
			hits = append(hits, hit{id: id, members: everyMember()})
		}
	}
	return hits, late, err
}

func (f *finder) matchDeliveries(hits []hit) ([]hit, error) {
	if len(hits) == 0 {
		return nil, nil
	}
	ids := make([]int64, len(hits))
	for i := range hits {
		ids[i] = hits[i].id
	}
	rows, err := f.rows("chunk {in list} ORDER BY chunk, queue, lowest", f.dialect.list(ids))
	for ofChunk := range byChunk(rows) {
		hits[slices.Index(ids, ofChunk[0].chunk)].rows = ofChunk
	}
	if !f.query.byDelivery() {
		return hits, err
	}
	for i := range hits {
		hits[i].members = hits[i].members.and(hits[i].membersWhere(f.query.acceptsRow))
		if f.query.State == Delivered && f.query.SendPort == "" { // an ID now means the repaired message, and not its error message
			hits[i].members = hits[i].members.without(hits[i].republished())
		}
	}
	return slices.DeleteFunc(hits, func(h hit) bool { return h.members.empty() }), err
}

func (h *hit) membersWhere(accept func(*row) bool) (some members) {
	for i := range h.rows {
		if accept(&h.rows[i]) {
			some = some.or(h.rows[i].members)
		}
	}
	return some
}

// republished returns the members that were resumed, and go on in a later chunk.
func (h *hit) republished() members {
	return h.membersWhere(func(r *row) bool { return r.state == Republished })
}
