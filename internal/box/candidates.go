package box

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

// firstBlocks returns the part of s that lies in its first few blocks.
func (s span) firstBlocks(n int64) span {
	if s.descending {
		s.low = max(s.low, (s.high/blockChunks-n+1)*blockChunks)
	} else {
		s.high = min(s.high, (s.low/blockChunks+n)*blockChunks-1)
	}
	return s
}

func (s span) before(a, b int64) bool { return a != b && a < b != s.descending }

func (s span) order() string {
	if s.descending {
		return " DESC"
	}
	return ""
}

// candidate is the messages of a chunk that may match. Chunk 0 stands for none.
type candidate struct {
	chunk   int64
	members members
}

// A seeker returns the first candidate in a span. Each span that it is given
// lies within the one before.
type seeker func(span) (candidate, error)

// buffered makes a seeker from a function that returns the first few candidates in a span.
func buffered(fill func(span) ([]candidate, error)) seeker {
	var ahead []candidate
	var done bool
	return func(s span) (_ candidate, err error) {
		for len(ahead) > 0 && !s.has(ahead[0].chunk) {
			ahead = ahead[1:]
		}
		if len(ahead) == 0 && !done && !s.empty() {
			ahead, err = fill(s)
			done = len(ahead) == 0
		}
		if len(ahead) == 0 {
			return candidate{}, err
		}
		return ahead[0], err
	}
}

func anyOf(seekers []seeker) seeker {
	return func(s span) (first candidate, err error) {
		for _, seek := range seekers {
			switch c, err := seek(s); {
			case err != nil:
				return candidate{}, err
			case c.chunk == first.chunk:
				first.members = first.members.or(c.members)
			case c.chunk != 0 && (first.chunk == 0 || s.before(c.chunk, first.chunk)):
				first = c
			}
		}
		return first, nil
	}
}

// bothOf lets each seeker skip what the other has ruled out.
func bothOf(a, b seeker) seeker {
	return func(s span) (candidate, error) {
		for {
			first, err := a(s)
			if first.chunk == 0 || err != nil {
				return candidate{}, err
			}
			second, err := b(s.from(first.chunk))
			if second.chunk == 0 || err != nil {
				return candidate{}, err
			}
			if s = s.from(second.chunk); second.chunk == first.chunk {
				if second.members = second.members.and(first.members); !second.members.empty() {
					return second, nil
				}
				s = s.after(second.chunk)
			}
		}
	}
}

// candidates returns the seeker for a query.
func (r runner) candidates(q *Query, p period) (seeker, error) {
	var seekers []seeker
	if q.byDelivery() {
		seek, err := r.byDeliveries(q)
		if err != nil {
			return nil, err
		}
		seekers = append(seekers, seek)
	}
	if needs := q.needs(); len(needs) > 0 {
		seek, err := r.byTerms(needs)
		if err != nil {
			return nil, err
		}
		seekers = append(seekers, seek)
	}
	if q.SentAs != "" {
		seekers = append(seekers, r.byDestination(q))
	}
	if len(seekers) == 0 {
		seekers = append(seekers, r.chunksWhere("TRUE"))
	}
	if p.high > p.punctual {
		seekers = append(seekers, r.byArrival(p, q.Until))
	}
	all := seekers[0]
	for _, next := range seekers[1:] {
		all = bothOf(all, next)
	}
	return all, nil
}

// chunksWhere follows the rows of the chunk table that meet a condition.
func (r runner) chunksWhere(condition string, args ...any) seeker {
	return buffered(func(s span) ([]candidate, error) {
		c := candidate{members: everyMember()}
		return collect(r.query("SELECT id FROM chunk WHERE id BETWEEN ? AND ? AND "+condition+" ORDER BY id"+s.order()+" LIMIT 256",
			append([]any{s.low, s.high}, args...)...), &c, &c.chunk)
	})
}

// following reads the deliveries that an index gives. It reads further ahead
// while the search goes on from where it stopped, and less when that leaps.
func (r runner) following(where string, a, b string) seeker {
	const least, most = 32, 2048
	limit, reached, covered := least, int64(0), int64(0)
	return buffered(func(s span) (found []candidate, err error) {
		if leap := max(s.low-reached, reached-s.high); leap <= covered {
			limit = min(2*limit, most)
		} else {
			limit = least
		}
		var c candidate
		rows := 0
		err = r.query("SELECT chunk, members FROM delivery WHERE "+where+" AND chunk BETWEEN ? AND ? ORDER BY chunk"+s.order()+" {limit}",
			a, b, s.low, s.high, limit).each(func() {
			if rows++; len(found) == 0 || found[len(found)-1].chunk != c.chunk {
				found = append(found, candidate{chunk: c.chunk})
			}
			found[len(found)-1].members = found[len(found)-1].members.or(c.members)
		}, &c.chunk, &c.members)
		if rows == limit { // the last chunk may have more rows
			found[len(found)-1].members = everyMember()
			reached, covered = c.chunk, max(c.chunk-found[0].chunk, found[0].chunk-c.chunk)
		}
		return found, err
	})
}

// byDeliveries follows an index for each queue and state that the counters show to be in use.
func (r runner) byDeliveries(q *Query) (seeker, error) {
	counts, err := r.counts()
	var seekers []seeker
	follow := func(where string, a, b string) { seekers = append(seekers, r.following(where, a, b)) }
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
