package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// RunUntilIdle receives the named inputs, empties the sources that can run dry and sends all that
// can be sent now, unfilled batches included. It does not listen, and
// does not wait for a retry or a service window. The error names the input or
// the ports that it had to leave; there may be a summary all the same.
func (e *Engine) RunUntilIdle(ctx context.Context, named NamedInputs) (*Summary, error) {
	life, release := newLifetime(ctx)
	defer release()
	e.tally = newTally()
	before, err := e.store.Status(ctx)
	if err != nil {
		return nil, err
	}
	namedErr := e.receiveNamed(life, named)
	// Sending can make more work: an error message, or a file in another drop folder.
	var troubles map[subject]error
	drained := map[subject]bool{}
	for done := -1; done != e.tally.work() && ctx.Err() == nil; {
		done = e.tally.work()
		troubles = e.round(life, drained)
	}
	if e.alone { // no caller can be waiting
		if err := e.node.SuspendUntakenReplies(life.record, 0); err != nil {
			return nil, err
		}
	}
	summary, err := e.summarize(life.record, before, troubles)
	if ctx.Err() == nil {
		err = errors.Join(err, e.purge(ctx))
	}
	return summary, errors.Join(namedErr, err)
}

// round runs every job until it has nothing to do. Ports send while the
// locations are still being read, and finish after them. It adds the endless
// sources that it has drained to those that it is to leave alone.
func (e *Engine) round(life lifetime, drained map[subject]bool) map[subject]error {
	var (
		receivers, senders sync.WaitGroup
		mu                 sync.Mutex
	)
	troubles := map[subject]error{}
	received, closed := make(chan struct{}), make(chan struct{})
	close(closed)
	p := e.plan.Load()
	jobs := e.jobs(p, time.Now())
	for name, j := range jobs {
		if j.priority > 0 {
			e.priorities.join(name.name, j.priority)
		}
	}
	for name, j := range jobs {
		group, own := &receivers, life
		own.finish = closed
		if name.kind == KindSend {
			group, own.finish = &senders, received
		} else if j.listens || drained[name] {
			continue
		}
		group.Go(func() {
			if err := j.run(own); err != nil && life.stop.Err() == nil {
				mu.Lock()
				defer mu.Unlock()
				troubles[name] = fmt.Errorf("%s: %w", name, err)
			}
		})
	}
	receivers.Wait()
	e.progress.sending(e.backlog(life.abort, p))
	close(received)
	senders.Wait()
	for name := range jobs {
		if name.kind == KindLocation && p.locations[name.name].Traits.Endless && troubles[name] == nil {
			drained[name] = true
		}
	}
	return troubles
}
