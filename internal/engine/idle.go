package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// RunUntilIdle receives the files, empties the drop folders and sends all that
// can be sent now, unfilled batches included. It does not listen for HTTP, and
// does not wait for a retry or a service window. The error names the input or
// the ports that it had to leave; there may be a summary all the same.
func (e *Engine) RunUntilIdle(ctx context.Context, files Files) (*Summary, error) {
	s, release := newShift(ctx)
	defer release()
	e.tally = newTally()
	before, err := e.store.Status(ctx)
	if err != nil {
		return nil, err
	}
	filesErr := e.receiveFiles(s, files)
	// Sending can make more work: an error message, or a file in another drop folder.
	var troubles map[subject]error
	for done := -1; done != e.tally.work() && ctx.Err() == nil; {
		done = e.tally.work()
		troubles = e.round(s)
	}
	summary, err := e.summarize(s.record, before, troubles)
	if ctx.Err() == nil {
		err = errors.Join(err, e.purge(ctx))
	}
	return summary, errors.Join(filesErr, err)
}

// round runs every job until it has nothing to do. Ports send while the
// locations are still being read, and finish after them.
func (e *Engine) round(s shift) map[subject]error {
	var (
		receivers, senders sync.WaitGroup
		mu                 sync.Mutex
	)
	troubles := map[subject]error{}
	received, closed := make(chan struct{}), make(chan struct{})
	close(closed)
	p := e.plan.Load()
	for name, j := range e.jobs(p, time.Now()) {
		group, own := &receivers, s
		own.finish = closed
		if name.kind == KindSend {
			group, own.finish = &senders, received
		} else if j.listens {
			continue
		}
		group.Go(func() {
			if err := j.run(own); err != nil && s.stop.Err() == nil {
				mu.Lock()
				defer mu.Unlock()
				troubles[name] = fmt.Errorf("%s: %w", name, err)
			}
		})
	}
	receivers.Wait()
	e.progress.sending(e.backlog(s.abort, p))
	close(received)
	senders.Wait()
	return troubles
}
