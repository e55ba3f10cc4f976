package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/message"
)

const (
	// pace is about how long a claim should take to send. Longer claims save
	// commits; shorter ones leave work for other nodes and repeat less after a crash.
	pace = 100 * time.Millisecond
	// overdue is when the unsent rest of a claim is handed back.
	overdue = 10 * pace
	// largestClaim bounds the claims of a fast port.
	largestClaim = 1024
)

// transport is a port's first or backup way of sending.
type transport struct {
	*config.Transport
	address  string
	sender   adapter.Sender
	appetite adapter.Appetite
	// calls holds a token for each Send in progress.
	calls chan struct{}
}

// port is a running send port. It shares nothing with the others but the store,
// so a dead or slow destination holds up only its own messages.
type port struct {
	*Engine
	*config.SendPort
	shift
	primary, backup *transport

	// claimSize follows the speed at which the port has lately been sending.
	claimSize int
	// quick is set unless the last claim was held back by the destination.
	quick bool
	// working is set from a claim until the queue is found empty.
	working bool
	// tidied is set once nothing is left of a crash; tidyTried is when that last had to wait.
	tidied    bool
	tidyTried time.Time
	// inFlight counts the claims that are not yet settled.
	inFlight sync.WaitGroup
	// halt ends the port's loop with an error, after which it starts afresh.
	halt context.CancelCauseFunc

	logged struct {
		sync.Mutex
		at      time.Time
		skipped int
	}
}

// sendAll sends what is queued for a port.
func (e *Engine) sendAll(s shift, settings *config.SendPort) (err error) {
	if settings.Unready != nil {
		return settings.Unready
	}
	p := &port{Engine: e, SendPort: settings, shift: s, quick: true}
	if p.primary, err = p.open(&settings.Transport); err != nil {
		return err
	}
	defer p.primary.sender.Close()
	if settings.Backup != nil {
		if p.backup, err = p.open(settings.Backup); err != nil {
			return fmt.Errorf("the backup transport: %w", err)
		}
		defer p.backup.sender.Close()
	}
	p.claimSize = p.smallestClaim()
	p.stop, p.halt = context.WithCancelCause(s.stop)
	defer p.halt(nil)
	p.claimAll()
	p.inFlight.Wait()
	if s.stop.Err() != nil {
		return nil
	}
	return context.Cause(p.stop)
}

func (p *port) open(settings *config.Transport) (*transport, error) {
	sender, err := settings.Adapter().NewSender(p.env(subject{KindSend, p.Name}))
	if err != nil {
		return nil, err
	}
	t := &transport{Transport: settings, address: settings.Adapter().Address(), sender: sender, appetite: sender.Appetite()}
	if p.Ordered {
		t.appetite.Calls = 1
	}
	t.calls = make(chan struct{}, t.appetite.Calls)
	return t, nil
}

func (p *port) smallestClaim() int { return max(p.primary.appetite.Batch, p.primary.appetite.Calls/2) }

// claimAll claims only when the transport has room, so that what this node
// cannot send soon stays in the queue for the others.
func (p *port) claimAll() {
	ready := p.node.Ready(p.Name)
	for p.hasRoom() {
		if rest := p.rest(); rest > 0 && p.finish != nil {
			return
		} else if rest > 0 {
			pause(p.stop, rest)
			continue
		}
		last := p.finishing()
		claim, err := p.node.Claim(p.abort, p.Name, p.claimOptions(last))
		switch {
		case err != nil:
			p.halt(fmt.Errorf("reading the queue: %w", err))
		case claim != nil:
			p.send(claim)
		case last:
			p.idle()
			p.tidy(true)
			return
		default:
			p.idle()
			p.tidy(false)
			p.await(ready)
		}
	}
}

func (p *port) idle() {
	if p.working {
		p.precedence.relax(p.Priority)
	}
	p.working = false
}

// send returns when the transport has room for more.
func (p *port) send(claim *box.Claim) {
	size := claim.Len()
	if p.quick {
		p.precedence.hurry(p.Priority)
	}
	if !p.working && size > 1 && slices.ContainsFunc(p.App().SendPorts, p.lessUrgentThan) {
		pause(p.stop, beat) // the same publication may have woken that port too
	}
	p.working = true
	p.precedence.yield(p.stop, p.Priority)

	a := &attempt{port: p, claim: claim, began: time.Now(), toReport: map[message.ID]*message.Failure{}}
	send := a.sendEach
	if p.Batch != nil {
		send = a.sendBatch
	}
	if err := send(); err != nil {
		p.halt(err)
	}
	conclude := func() {
		if err := a.conclude(); err != nil {
			p.halt(err)
		}
	}
	if p.Ordered {
		conclude()
	} else {
		p.inFlight.Go(conclude)
	}
	p.hasRoom()
	p.adjust(size, time.Since(a.began))
}

func (p *port) lessUrgentThan(other *config.SendPort) bool { return p.Priority > other.Priority }

func (p *port) claimOptions(last bool) box.ClaimOptions {
	o := box.ClaimOptions{Max: p.claimSize, Ordered: p.Ordered, StopOnFailure: p.StopOnFailure}
	if p.Batch != nil {
		o.Batch = p.batchRule(last)
	}
	return o
}

// rest is how much longer the destination has asked to be left alone.
func (p *port) rest() time.Duration {
	if until, asked := p.rests.Load(p.primary.address); asked {
		return time.Until(until.(time.Time))
	}
	return 0
}

// hasRoom waits until another Send could start. It reports false if the port stops first.
func (p *port) hasRoom() bool {
	select {
	case p.primary.calls <- struct{}{}:
		<-p.primary.calls
		return p.stop.Err() == nil
	case <-p.stop.Done():
		return false
	}
}

// adjust sizes the next claim by how long the last one kept the transport busy.
func (p *port) adjust(size int, took time.Duration) {
	p.quick = took < time.Duration(size)*quickSend
	switch {
	case took > 2*pace:
		p.claimSize = max(int(time.Duration(size)*pace/took), p.smallestClaim())
	case took < pace/2 && size >= p.claimSize:
		p.claimSize = max(min(2*p.claimSize, largestClaim), p.smallestClaim())
	}
}

// settle commits a claim's outcomes. It waits out a store that is away, since
// giving up would send the messages again.
func (e *Engine) settle(s shift, claim *box.Claim) error {
	for {
		err := claim.Settle(s.record)
		if err == nil || errors.Is(err, box.ErrLeaseLost) || s.finish != nil {
			e.setTrouble(subject{KindStore, "settling"}, nil)
			return err
		}
		e.setTrouble(subject{KindStore, "settling"}, err)
		if !pause(s.record, tick/2) {
			return err
		}
	}
}
