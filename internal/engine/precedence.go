package engine

import (
	"context"
	"sync/atomic"
	"time"
)

// quickSend is the time per message below which a port is taken to be limited
// by this machine, and not by its destination.
const quickSend = 2 * time.Millisecond

// precedence carries out priorities. Ports compete only for the machine, so a
// port waits only while a more urgent one is working quickly through a backlog.
// Waiting for one whose destination is slow would help nobody.
type precedence struct {
	// busyUntil holds a time in Unix nanoseconds for each priority, 1 to 10.
	busyUntil [11]atomic.Int64
}

// hurry asks less urgent ports to stand back for about one claim.
func (p *precedence) hurry(priority int) {
	p.busyUntil[priority].Store(time.Now().Add(3 * pace).UnixNano())
}

// yield waits for more urgent ports, but never long enough to starve the caller.
func (p *precedence) yield(ctx context.Context, priority int) {
	for began := time.Now(); time.Since(began) < 2*tick; {
		var until int64
		for urgent := range priority {
			until = max(until, p.busyUntil[urgent].Load())
		}
		if wait := time.Until(time.Unix(0, until)); wait <= 0 || !pause(ctx, min(wait, tick)) {
			return
		}
	}
}
