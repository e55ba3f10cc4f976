package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/route"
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
	config   adapter.SendConfig
	retry    config.Retry
	address  string
	local    bool
	sender   adapter.Sender
	capacity adapter.Capacity
	// calls holds a token for each Send in progress.
	calls chan struct{}
}

// sendPort is a running send port. It shares nothing with the others but the
// store, so a dead or slow destination holds up only its own messages.
type sendPort struct {
	engine *Engine
	name   string
	// signature is that of the settings that it was started with. It takes up any others as they change.
	signature       uint64
	life            lifetime
	contender       *contender
	primary, backup *transport

	// claimSize follows the speed at which the port has lately been sending.
	claimSize int
	// nextTidy is when its transports are next to clear away what a crash left.
	nextTidy time.Time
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
func (e *Engine) sendAll(life lifetime, settings *config.SendPort) (err error) {
	p := &sendPort{engine: e, name: settings.Name, signature: settings.Signature, life: life}
	p.contender = e.priorities.join(p.name, settings.Priority)
	defer e.priorities.leave(p.name)
	if settings.Unready != nil {
		return settings.Unready
	}
	if p.primary, err = p.open(&settings.Transport, settings.Ordered); err != nil {
		return err
	}
	defer p.primary.sender.Close()
	if settings.Backup != nil {
		if p.backup, err = p.open(settings.Backup, settings.Ordered); err != nil {
			return fmt.Errorf("the backup transport: %w", err)
		}
		defer p.backup.sender.Close()
	}
	p.claimSize = p.smallestClaim()
	p.life.stop, p.halt = context.WithCancelCause(life.stop)
	defer p.halt(nil)
	p.claimAll()
	p.await(p.inFlight.Wait)
	if life.stop.Err() != nil {
		return nil
	}
	return context.Cause(p.life.stop)
}

func (p *sendPort) open(settings *config.Transport, ordered bool) (*transport, error) {
	t := &transport{config: settings.Adapter(), retry: settings.Retry}
	env := p.engine.env(subject{KindSend, p.name})
	env.Destinations = func(ctx context.Context, interchange message.ID, visit func(string)) error {
		return p.engine.store.Destinations(ctx, p.name, interchange, visit)
	}
	var err error
	if t.sender, err = t.config.NewSender(env); err != nil {
		return nil, err
	}
	t.address, t.local, t.capacity = t.config.Address(), t.config.Traits().Local, t.sender.Capacity()
	if ordered {
		t.capacity.Calls = 1
	}
	t.calls = make(chan struct{}, t.capacity.Calls)
	return t, nil
}

func (p *sendPort) smallestClaim() int {
	return max(p.primary.capacity.Batch, p.primary.capacity.Calls/2)
}

// settings returns those in force, or nil if they need the port to be started afresh.
func (p *sendPort) settings() *config.SendPort {
	if current := p.engine.plan.Load().ports[p.name]; current != nil && current.Disabled == "" && current.Signature == p.signature {
		return current
	}
	return nil
}

// claimAll claims only when the transport has room, so that what this node
// cannot send soon stays in the queue for the others.
func (p *sendPort) claimAll() {
	ready, wasIdle := p.engine.node.Ready(p.name), true
	for p.hasRoom() {
		settings, wait := p.settings(), p.retryAfter()
		if settings == nil || wait > 0 {
			if p.life.finish != nil {
				return
			}
			p.contender.elsewhere(func() { pause(p.life.stop, max(wait, pace)) })
			continue
		}
		last := p.life.finishing()
		p.contender.beginClaim()
		claim, err := p.engine.node.Claim(p.life.abort, p.name, p.claimOptions(settings, last))
		if err != nil {
			p.halt(fmt.Errorf("reading the queue: %w", err))
			return
		}
		if claim != nil {
			if wasIdle && claim.Len() > 1 { // a single message holds nobody up
				p.contender.askMoreUrgent()
			}
			p.send(settings, claim)
			wasIdle = false
			continue
		}
		p.contender.foundNothing()
		p.tidy(last)
		if wasIdle = true; last {
			return
		}
		select {
		case <-ready:
		case <-p.contender.look:
		case <-p.life.finish:
		case <-p.life.stop.Done():
		}
	}
}

// send returns when the transport has room for more.
func (p *sendPort) send(settings *config.SendPort, claim *box.Claim) {
	p.contender.giveWay(p.life.stop)
	a := &attempt{port: p, settings: settings, claim: claim, began: time.Now(), toReport: map[message.ID]*message.Failure{}}
	send := a.sendEach
	if settings.Batch != nil {
		send = a.sendBatch
	}
	size, leaveMachine := claim.Len(), func() {}
	if p.primary.local { // it stays busy until the claim is settled, which may put messages back
		leaveMachine = p.contender.beginCall()
	}
	if err := send(); err != nil {
		p.halt(err)
	}
	conclude := func() {
		defer leaveMachine()
		if err := a.conclude(); err != nil {
			p.halt(err)
		} else if p.primary.local && a.outcomes.total() < size {
			p.contender.lookAgain()
		}
	}
	if settings.Ordered {
		p.await(conclude)
	} else {
		p.inFlight.Go(conclude)
	}
	p.hasRoom()
	p.adjust(size, time.Since(a.began))
}

// await runs a wait for the port's calls.
func (p *sendPort) await(wait func()) {
	if p.primary.local {
		wait()
	} else {
		p.contender.elsewhere(wait)
	}
}

func (p *sendPort) claimOptions(settings *config.SendPort, last bool) box.ClaimOptions {
	o := box.ClaimOptions{Max: p.claimSize, Ordered: settings.Ordered, StopOnFailure: settings.StopOnFailure}
	if settings.Batch != nil {
		if o.Batch = route.BatchRule(settings); last {
			o.Batch.Age = 0
		}
	}
	return o
}

// retryAfter is how much longer the destination has asked to be left alone.
func (p *sendPort) retryAfter() time.Duration {
	if until, asked := p.engine.retryAfter.Load(p.primary.address); asked {
		return time.Until(until.(time.Time))
	}
	return 0
}

// takeCall waits until the transport has room for another Send, and takes it. It reports false if the port stops first.
func (p *sendPort) takeCall(t *transport) (taken bool) {
	select {
	case t.calls <- struct{}{}:
		return true
	default:
	}
	p.await(func() {
		select {
		case t.calls <- struct{}{}:
			taken = true
		case <-p.life.stop.Done():
		}
	})
	return taken
}

// hasRoom waits until another Send could start. It reports false if the port stops first.
func (p *sendPort) hasRoom() bool {
	if p.takeCall(p.primary) {
		<-p.primary.calls
	}
	return p.life.stop.Err() == nil
}

// adjust sizes the next claim by how long the last one kept the transport busy.
func (p *sendPort) adjust(size int, took time.Duration) {
	switch {
	case took > 2*pace:
		p.claimSize = max(int(time.Duration(size)*pace/took), p.smallestClaim())
	case took < pace/2 && size >= p.claimSize:
		p.claimSize = max(min(2*p.claimSize, largestClaim), p.smallestClaim())
	}
}

// settle commits a claim's outcomes. It waits out a store that is away, since
// giving up would send the messages again.
func (e *Engine) settle(life lifetime, claim *box.Claim) error {
	for {
		err := claim.Settle(life.record)
		if err == nil || errors.Is(err, box.ErrLeaseLost) || life.finish != nil {
			e.setTrouble(subject{KindStore, "settling"}, nil)
			return err
		}
		e.setTrouble(subject{KindStore, "settling"}, err)
		if !pause(life.record, tick/2) {
			return err
		}
	}
}
