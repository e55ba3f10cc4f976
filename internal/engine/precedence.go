package engine

import (
	"context"
	"sync/atomic"
	"time"
)

const (
	// quickSend is the time per message below which a port is taken to be
	// limited by this machine, and not by its destination.
	quickSend = 2 * time.Millisecond
	// beat is long enough for a port that has just been woken to make its claim.
	beat = 5 * time.Millisecond
)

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

// relax says that the backlog is gone.
func (p *precedence) relax(priority int) { p.busyUntil[priority].Store(0) }

// yield waits for more urgent ports, but never long enough to starve the caller.
func (p *precedence) yield(ctx context.Context, priority int) {
	for began := time.Now(); p.outranked(priority) && time.Since(began) < 2*tick; {
		if !pause(ctx, beat) {
			return
		}
	}
}

func (p *precedence) outranked(priority int) bool {
	now := time.Now().UnixNano()
	for urgent := range priority {
		if p.busyUntil[urgent].Load() > now {
			return true
		}
	}
	return false
}
