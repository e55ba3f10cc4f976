package ops

import (
	"cmp"
	"context"
	"time"
)

// History is the data for charts of throughput and backlog.
type History struct {
	StepSeconds int     `json:"step_seconds"`
	Points      []Point `json:"points"`
}

// Point is one step of a History.
type Point struct {
	Time time.Time `json:"time"`
	// Received and Delivered count what happened during the step.
	Received  int `json:"received"`
	Delivered int `json:"delivered"`
	// Queued and Suspended are the levels at its end.
	Queued    int `json:"queued"`
	Suspended int `json:"suspended"`
}

// History covers the span of time that ends now, an hour if it is 0, in at
// most about 120 steps.
func (o *Operator) History(ctx context.Context, span time.Duration) (*History, error) {
	const finest, longest, steps = 10 * time.Second, 7 * 24 * time.Hour, 120
	if span = cmp.Or(span, time.Hour); span < 0 || span > longest {
		return nil, refuse(ErrInvalid, "history is kept for 7 days; ask for a span up to that")
	}
	step := (span/steps + finest - 1).Truncate(finest)
	history := &History{StepSeconds: int(step.Seconds()), Points: []Point{}}
	if o.store == nil {
		return history, nil
	}
	samples, err := o.store.Samples(ctx, span, max(step, finest))
	for _, s := range samples {
		history.Points = append(history.Points, Point{o.local(s.Time), s.Received, s.Delivered, s.Queued, s.Suspended})
	}
	return history, err
}
