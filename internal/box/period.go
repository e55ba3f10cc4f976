package box

import "time"

// period is the chunks that may hold the messages which arrived between two
// times. Of those after punctual, only late ones do.
type period struct {
	span
	punctual int64
}

// periodOf takes either end as open if it is zero.
func (r runner) periodOf(since, until time.Time) (p period, err error) {
	err = r.query("SELECT coalesce((SELECT min(id) FROM chunk), 1), coalesce((SELECT max(id) FROM chunk), 0)").scan(&p.low, &p.high)
	if err == nil && !since.IsZero() {
		p.low, err = r.firstSince(p.span, instant(since.UnixMilli()))
	}
	if p.punctual = p.high; err != nil || until.IsZero() {
		return p, err
	}
	after, err := r.firstSince(p.span, instant(until.UnixMilli()+1))
	if err != nil {
		return p, err
	}
	last := p.high
	p.punctual, p.high = after-1, after-1
	err = r.query("SELECT id FROM chunk WHERE id BETWEEN ? AND ? AND earliest <= ? ORDER BY id DESC LIMIT 1", after, last, until.UnixMilli()).scan(&p.high)
	return p, err
}

// firstSince bisects, since chunks are numbered as they are published. That
// saves every commit the upkeep of an index.
func (r runner) firstSince(s span, since instant) (int64, error) {
	for !s.empty() {
		middle, horizon := (s.low+s.high)/2, since
		if err := r.query("SELECT coalesce(horizon, published) FROM chunk WHERE id >= ? ORDER BY id LIMIT 1", middle).scan(&horizon); err != nil {
			return 0, err
		}
		if horizon < since {
			s.low = middle + 1
		} else {
			s.high = middle - 1
		}
	}
	return s.low, nil
}

// byArrival passes over the chunks that were published after until, unless they are late.
func (r runner) byArrival(p period, until time.Time) seeker {
	punctual := func(s span) (candidate, error) {
		if s.high = min(s.high, p.punctual); s.empty() {
			return candidate{}, nil
		} else if s.descending {
			return candidate{s.high, everyMember()}, nil
		}
		return candidate{s.low, everyMember()}, nil
	}
	return anyOf([]seeker{punctual, r.chunksWhere("earliest <= ?", until.UnixMilli())})
}
