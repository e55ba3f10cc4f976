package engine

import "context"

// lifetime says when a worker is to stop.
type lifetime struct {
	// stop ends when the worker is to take no new work.
	stop context.Context
	// abort ends when it is to drop the work that it has.
	abort context.Context
	// record ends last, so that what was done before an abort is still recorded.
	record context.Context
	// finish is closed once no new work is to be waited for. It is nil under Run.
	finish <-chan struct{}
}

// newLifetime returns a lifetime that stops with ctx and aborts a little later.
func newLifetime(ctx context.Context) (lifetime, context.CancelFunc) {
	record, release := context.WithCancel(context.WithoutCancel(ctx))
	abort, cancel := context.WithCancel(record)
	context.AfterFunc(ctx, func() {
		pause(record, grace)
		cancel()
		pause(record, 2*tick)
		release()
	})
	return lifetime{stop: ctx, abort: abort, record: record}, release
}

func (l lifetime) finishing() bool {
	select {
	case <-l.finish:
		return true
	default:
		return false
	}
}

// await waits for ready to fire, or for the worker to be told to finish or stop.
func (l lifetime) await(ready <-chan struct{}) {
	select {
	case <-ready:
	case <-l.finish:
	case <-l.stop.Done():
	}
}
