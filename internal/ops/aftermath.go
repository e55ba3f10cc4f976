package ops

import (
	"context"
	"time"

	"github.com/postroom-io/postroom/internal/box"
)

// Aftermath says how the messages that an action set going have fared. It counts deliveries.
type Aftermath struct {
	// Suspended, Retrying and Routed count those that have failed since the action.
	Suspended, Retrying, Routed int
	// Waiting is set while some have not come to an end.
	Waiting bool
}

// Aftermath follows the messages that q selected at that time, whatever their state or failure now.
func (o *Operator) Aftermath(ctx context.Context, q Query, since time.Time) (*Aftermath, error) {
	selection, err := o.compile(ctx, q, since)
	if err != nil || o.store == nil {
		return &Aftermath{}, err
	}
	selection.Code = ""
	if selection.Side == box.ReceiveSide {
		selection.Side = "" // what passes its pipeline goes on to send ports
	}
	if len(selection.IDs) == 0 && (selection.Until.IsZero() || selection.Until.After(since)) {
		selection.Until = since
	}
	// Waiting is counted first, so that nothing can fail unseen between the counts.
	counts := map[box.State]int{}
	for _, state := range []box.State{box.Queued, box.Retrying, box.Suspended, box.Routed} {
		for _, unchangedSince := range []time.Time{{}, since} {
			selection.State, selection.UnchangedSince = state, unchangedSince
			tally, err := o.store.Tally(ctx, selection)
			if err != nil {
				return nil, err
			}
			for _, c := range tally {
				if unchangedSince.IsZero() {
					counts[state] += c.Count
				} else {
					counts[state] = max(counts[state]-c.Count, 0)
				}
			}
		}
	}
	return &Aftermath{counts[box.Suspended], counts[box.Retrying], counts[box.Routed], counts[box.Queued] > 0}, nil
}
