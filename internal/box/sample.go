package box

import (
	"context"
	"time"
)

const (
	sampleInterval = 10 * time.Second
	sampleLifetime = 7 * 24 * time.Hour
)

// Sample is one step of the store's recent history.
type Sample struct {
	// Time is the start of the step.
	Time time.Time `json:"time"`
	// Received and Delivered count the documents and deliveries during the step.
	Received  int `json:"received"`
	Delivered int `json:"delivered"`
	// Queued and Suspended count the deliveries in those states at its end.
	Queued    int `json:"queued"`
	Suspended int `json:"suspended"`
}

// reading is a row of the sample table: totals since the store was made.
type reading struct {
	taken                                  instant
	received, delivered, queued, suspended int
}

func (r runner) takeReading() (now reading, err error) {
	if now.taken, err = r.now(); err != nil {
		return now, err
	}
	counts, err := r.counts()
	for _, c := range counts {
		switch {
		case c.state == documentsReceived:
			now.received += c.n
		case c.state == Delivered && c.code != errorMessages:
			now.delivered += c.n
		case c.state == Suspended:
			now.suspended += c.n
		case c.state.waiting():
			now.queued += c.n
		}
	}
	return now, err
}

// takeSample rounds the time, so that several nodes leave one sample.
func (s *Store) takeSample(ctx context.Context) error {
	return s.write(ctx, func(t *tx) error {
		now, err := t.takeReading()
		if err != nil {
			return err
		}
		now.taken -= now.taken % instant(sampleInterval.Milliseconds())
		err = t.run("INSERT INTO sample (taken, received, delivered, queued, suspended) VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
			int64(now.taken), now.received, now.delivered, now.queued, now.suspended)
		if err != nil {
			return err
		}
		return t.run("DELETE FROM sample WHERE taken < ?", int64(now.taken.add(-sampleLifetime)))
	})
}

// Samples returns the last span of history in equal steps, oldest first. The
// last step is the present one. A running engine samples every ten seconds, and
// samples are kept for a week.
func (s *Store) Samples(ctx context.Context, span, step time.Duration) ([]Sample, error) {
	step = max(step, sampleInterval)
	samples := make([]Sample, max(min(span, sampleLifetime)/step, 1))
	r := s.read(ctx)
	now, err := r.takeReading()
	if err != nil {
		return nil, err
	}
	start := (now.taken - now.taken%instant(step.Milliseconds())).add(-step * time.Duration(len(samples)-1))
	var one reading
	readings, err := collect(r.query(`SELECT taken, received, delivered, queued, suspended FROM sample
		WHERE taken >= (SELECT coalesce(max(taken), 0) FROM sample WHERE taken < ?) ORDER BY taken`, int64(start)),
		&one, &one.taken, &one.received, &one.delivered, &one.queued, &one.suspended)
	if err != nil {
		return nil, err
	}
	readings = append(readings, now)
	before := readings[0]
	before.queued, before.suspended = 0, 0
	for i := range samples {
		end, last := start.add(step*time.Duration(i+1)), before
		for len(readings) > 0 && readings[0].taken < end {
			last, readings = readings[0], readings[1:]
		}
		samples[i] = Sample{end.add(-step).time(), last.received - before.received, last.delivered - before.delivered, last.queued, last.suspended}
		before = last
	}
	return samples, nil
}
