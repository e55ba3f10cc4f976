package box

import (
	"database/sql"
	"slices"
	"time"
)

// span is the chunk numbers that a search has still to visit, and its direction.
type span struct {
	low, high  int64
	descending bool
}

func (s span) empty() bool { return s.low > s.high }

func (s span) has(id int64) bool { return s.low <= id && id <= s.high }

// from returns the part of s that starts at id.
func (s span) from(id int64) span {
	if s.descending {
		s.high = min(s.high, id)
	} else {
		s.low = max(s.low, id)
	}
	return s
}

// after returns the part of s that follows id.
func (s span) after(id int64) span {
	if s.descending {
		return s.from(id - 1)
	}
	return s.from(id + 1)
}

func (s span) before(a, b int64) bool { return a != b && a < b != s.descending }

func (s span) order() string {
	if s.descending {
		return " DESC"
	}
	return ""
}

// A seeker returns the first chunk of a span that may match, or 0. Each span
// that it is given lies within the one before.
type seeker func(span) (int64, error)

// buffered makes a seeker from a function that returns the first few chunks of a span.
func buffered(fill func(span) ([]int64, error)) seeker {
	var ids []int64
	var done bool
	return func(s span) (id int64, err error) {
		for len(ids) > 0 && !s.has(ids[0]) {
			ids = ids[1:]
		}
		if len(ids) == 0 && !done && !s.empty() {
			ids, err = fill(s)
			done = len(ids) == 0
		}
		if len(ids) == 0 {
			return 0, err
		}
		return ids[0], err
	}
}

func anyOf(seekers []seeker) seeker {
	return func(s span) (first int64, err error) {
		for _, seek := range seekers {
			id, err := seek(s)
			if err != nil {
				return 0, err
			}
			if id != 0 && (first == 0 || s.before(id, first)) {
				first = id
			}
		}
		return first, nil
	}
}

// bothOf lets each seeker skip what the other has ruled out.
func bothOf(a, b seeker) seeker {
	return func(s span) (int64, error) {
		for {
			first, err := a(s)
			if first == 0 || err != nil {
				return 0, err
			}
			second, err := b(s.from(first))
			if second == first || second == 0 || err != nil {
				return second, err
			}
			s = s.from(second)
		}
	}
}

// candidates returns the seeker for a query.
func (r runner) candidates(q *Query, within span) (seeker, error) {
	var seekers []seeker
	if q.byDelivery() {
		seek, err := r.byDeliveries(q)
		if err != nil {
			return nil, err
		}
		seekers = append(seekers, seek)
	}
	if wanted := q.needs(); len(wanted) > 0 {
		seek, err := r.byTerms(wanted, within)
		if err != nil {
			return nil, err
		}
		seekers = append(seekers, seek)
	}
	switch len(seekers) {
	case 1:
		return seekers[0], nil
	case 2:
		return bothOf(seekers[0], seekers[1]), nil
	}
	return buffered(func(s span) ([]int64, error) {
		return column[int64](r.query("SELECT id FROM chunk WHERE id BETWEEN ? AND ? ORDER BY id"+s.order()+" LIMIT 256", s.low, s.high))
	}), nil
}

// byDeliveries follows an index for each queue and state that the counters show to be in use.
func (r runner) byDeliveries(q *Query) (seeker, error) {
	counts, err := r.counts()
	var seekers []seeker
	follow := func(where string, a, b string) {
		seekers = append(seekers, buffered(func(s span) ([]int64, error) {
			return column[int64](r.query("SELECT chunk FROM delivery WHERE "+where+" AND chunk BETWEEN ? AND ? ORDER BY chunk"+s.order()+" LIMIT 64",
				a, b, s.low, s.high))
		}))
	}
	for _, c := range counts {
		if !q.acceptsQueue(c.queue) || !q.acceptsCode(c.code) {
			continue
		}
		states := []State{c.state}
		if c.state == Queued {
			states = append(states, Active, Batching, sealed)
		}
		for _, state := range states {
			switch {
			case !q.acceptsState(state):
			case state == Suspended:
				follow("state = 'suspended' AND queue = ? AND code = ?", string(c.queue), string(c.code))
			default:
				follow("state = ? AND queue = ?", string(state), string(c.queue))
			}
		}
	}
	return anyOf(seekers), err
}

// byTerms takes a damaged filter or list of terms to match.
func (r runner) byTerms(wanted needs, within span) (seeker, error) {
	blocks, err := r.matchingBlocks(wanted, within)
	var terms []term
	return buffered(func(s span) (ids []int64, err error) {
		for ; len(blocks) > 0 && len(ids) == 0 && err == nil; blocks = blocks[1:] {
			low, high := max(s.low, blocks[0]*blockChunks), min(s.high, (blocks[0]+1)*blockChunks-1)
			if low > high {
				continue
			}
			err = r.eachTerms(low, high, func(id int64, frame []byte) {
				var damage error
				if terms, damage = appendTerms(terms[:0], frame); damage != nil || wanted.metByTerms(terms) {
					ids = append(ids, id)
				}
			})
		}
		if s.descending {
			slices.Reverse(ids)
		}
		return ids, err
	}), err
}

// matchingBlocks includes the blocks that have no filter yet.
func (r runner) matchingBlocks(wanted needs, s span) (blocks []int64, err error) {
	var id int64
	var frame sql.RawBytes
	first, last := s.low/blockChunks, s.high/blockChunks
	unindexed := first
	err = r.query("SELECT id, bloom FROM block WHERE id BETWEEN ? AND ? ORDER BY id", first, last).each(func() {
		if filter, _ := openFrame(frame); wanted.metByFilter(filter) {
			blocks = append(blocks, id)
		}
		unindexed = id + 1
	}, &id, &frame)
	for ; unindexed <= last; unindexed++ {
		blocks = append(blocks, unindexed)
	}
	if s.descending {
		slices.Reverse(blocks)
	}
	return blocks, err
}

// spanOf returns the chunks that were published in a period. Either end may be zero.
func (r runner) spanOf(since, until time.Time) (span, error) {
	var s span
	err := r.query("SELECT coalesce((SELECT min(id) FROM chunk), 1), coalesce((SELECT max(id) FROM chunk), 0)").scan(&s.low, &s.high)
	if err == nil && !since.IsZero() {
		s.low, err = r.firstSince(s, instant(since.UnixMilli()))
	}
	if err == nil && !until.IsZero() {
		s.high, err = r.firstSince(s, instant(until.UnixMilli()+1))
		s.high--
	}
	return s, err
}

// firstSince bisects, since chunks are numbered as they are published. That
// saves every commit the upkeep of an index.
func (r runner) firstSince(s span, since instant) (int64, error) {
	for !s.empty() {
		middle, published := (s.low+s.high)/2, since
		if err := r.query("SELECT published FROM chunk WHERE id >= ? ORDER BY id LIMIT 1", middle).scan(&published); err != nil {
			return 0, err
		}
		if published < since {
			s.low = middle + 1
		} else {
			s.high = middle - 1
		}
	}
	return s.low, nil
}
