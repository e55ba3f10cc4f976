package engine

import (
	"cmp"
	"context"
	"sync"
	"time"
)

// longestWait is how long a port stands back for more urgent ones before it takes a turn.
const longestWait = 2 * time.Second

// priorities has ports stand back while more urgent ones keep this machine busy.
// A port that only waits for another machine does not: waiting for it would help nobody.
type priorities struct {
	// longestWait replaces the constant, if it is set.
	longestWait time.Duration

	mu    sync.Mutex
	ports map[string]*contender
	// eased is closed once a port may have stopped being busy. It is nil while nobody waits.
	eased chan struct{}
}

// contender is one running port. The lock of all guards its fields.
type contender struct {
	all      *priorities
	priority int
	// claiming is set while its loop works, and calls counts those that are at work on this machine.
	claiming bool
	calls    int
	// idle is set while it waits for messages, and asked until it has looked at
	// its queue once more. A token in look has it do so.
	idle, asked bool
	look        chan struct{}
}

// join returns the port's contender, which starts out busy. Have ports that
// start together join before any of them runs.
func (p *priorities) join(port string, priority int) *contender {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ports == nil {
		p.ports = map[string]*contender{}
	}
	if p.ports[port] == nil {
		p.ports[port] = &contender{all: p, priority: priority, claiming: true, look: make(chan struct{}, 1)}
	}
	return p.ports[port]
}

func (p *priorities) leave(port string) { p.change(func() { delete(p.ports, port) }) }

func (p *priorities) change(apply func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if apply(); p.eased != nil {
		close(p.eased)
		p.eased = nil
	}
}

// beginClaim comes before each look at the port's queue.
func (c *contender) beginClaim() {
	c.all.change(func() { c.claiming, c.idle, c.asked = true, false, false })
}

// foundNothing ends a look at an empty queue. A port that was asked meanwhile stays busy, and looks again.
func (c *contender) foundNothing() { c.all.change(func() { c.claiming, c.idle = c.asked, true }) }

// elsewhere runs a wait for another machine.
func (c *contender) elsewhere(wait func()) {
	c.all.change(func() { c.claiming = false })
	defer c.all.change(func() { c.claiming = true })
	wait()
}

// beginCall marks the start of a call's work on this machine, and done its end.
func (c *contender) beginCall() (done func()) {
	c.all.change(func() { c.calls++ })
	return func() { c.all.change(func() { c.calls-- }) }
}

// askMoreUrgent has those ports look at their queues. The publication that woke
// this one may have messages for them too, and their own signal be on its way.
func (c *contender) askMoreUrgent() {
	c.all.mu.Lock()
	defer c.all.mu.Unlock()
	for _, other := range c.all.ports {
		if other.priority < c.priority {
			other.ask()
		}
	}
}

// lookAgain keeps the port busy until it has seen the messages that it has put back in its queue.
func (c *contender) lookAgain() { c.all.change(c.ask) }

func (c *contender) ask() {
	c.asked, c.claiming = true, c.claiming || c.idle
	select {
	case c.look <- struct{}{}:
	default:
	}
}

// giveWay waits until no more urgent port is busy, but never long enough to starve this one.
func (c *contender) giveWay(ctx context.Context) {
	eased := c.outranked()
	if eased == nil {
		return
	}
	turn := time.NewTimer(cmp.Or(c.all.longestWait, longestWait))
	defer turn.Stop()
	for ; eased != nil; eased = c.outranked() {
		select {
		case <-eased:
		case <-turn.C:
			return
		case <-ctx.Done():
			return
		}
	}
}

// outranked returns nil if no more urgent port is busy, or else a channel that closes when that may have changed.
func (c *contender) outranked() <-chan struct{} {
	c.all.mu.Lock()
	defer c.all.mu.Unlock()
	for _, other := range c.all.ports {
		if other.priority < c.priority && (other.claiming || other.calls > 0) {
			if c.all.eased == nil {
				c.all.eased = make(chan struct{})
			}
			return c.all.eased
		}
	}
	return nil
}
