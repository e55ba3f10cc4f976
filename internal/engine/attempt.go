package engine

import (
	"errors"
	"fmt"
	"iter"
	"sync"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/spool"
)

// attempt is the sending of one claim.
type attempt struct {
	port     *sendPort
	settings *config.SendPort
	claim    *box.Claim
	began    time.Time
	calls    sync.WaitGroup
	// caughtUp is set once the configuration has been checked for changes.
	caughtUp bool

	// mu guards the rest, which concurrent calls add to.
	mu   sync.Mutex
	made []*call
	// toReport holds the failures that may become error messages.
	toReport map[message.ID]*message.Failure
	outcomes outcomes
	// replies holds the publications of the destination's answers, and received what became of them.
	replies  []*publisher
	received []adapter.Answer
}

// call is one call of a transport's Send.
type call struct {
	transport  *transport
	deliveries []*box.Delivery
	// prepared holds what the pipeline has written for the call, if it has one.
	prepared *spool.Buffer
	outbound []adapter.Outbound
	results  []adapter.Result
	// allSent is set once every delivery is.
	allSent bool
}

func (c *call) close() {
	closeReplies(c.results)
	if c.prepared != nil {
		_ = c.prepared.Close() // its contents are of no more use
	}
}

// sendEach sends the claim's messages singly, as many to a call as the transport likes.
func (a *attempt) sendEach() error {
	next := &call{}
	for d, err := range a.claim.Deliveries(a.port.life.abort) {
		a.port.engine.progress.sent.Add(1)
		damage, isDamaged := errors.AsType[*message.Failure](err)
		if err != nil && !isDamaged {
			return fmt.Errorf("reading the queue: %w", err)
		}
		if isDamaged {
			if a.giveUp(nil, damage); !a.settings.Ordered {
				continue
			}
			break
		}
		if a.outdated(d) {
			return nil
		}
		if t := a.port.transportOf(d); t != next.transport || len(next.deliveries) >= t.capacity.Batch {
			if !a.dispatch(next) {
				return nil
			}
			next = &call{transport: t}
		}
		next.deliveries = append(next.deliveries, d)
	}
	a.dispatch(next)
	return nil
}

// outdated reports whether a reload has replaced the port's settings, so that d
// is to be claimed again under the new ones. An operator who has just resumed d
// may have saved them only a moment before, so that is looked for at once.
func (a *attempt) outdated(d *box.Delivery) bool {
	if a.port.life.finish != nil {
		return false
	}
	if resumed := d.Failure != nil && d.Attempts == 0 && !d.Backup; resumed && !a.caughtUp {
		a.caughtUp = true
		_ = a.port.engine.catchUp(a.port.life.abort) // if the store is away, settling will say so
	}
	return a.port.settings() != a.settings
}

func (p *sendPort) transportOf(d *box.Delivery) *transport {
	if d.Backup && p.backup != nil {
		return p.backup
	}
	return p.primary
}

// dispatch makes the call, and reports whether the claim's next one may follow.
func (a *attempt) dispatch(c *call) bool {
	if len(c.deliveries) == 0 {
		return true
	}
	a.launch(c, a.prepareEach)
	if a.settings.Ordered {
		if a.port.await(a.calls.Wait); !c.allSent {
			return false
		}
	}
	return a.mayGoOn()
}

func (a *attempt) mayGoOn() bool {
	return a.port.life.stop.Err() == nil && a.port.retryAfter() <= 0 && time.Since(a.began) < overdue
}

// launch starts a call once its transport has room. prepare fills in what it is
// to send, and returns what is to judge the results. If the port stops or loses
// its lease first, the messages stay as they were.
func (a *attempt) launch(c *call, prepare func(*call) (judge func())) {
	if !a.port.takeCall(c.transport) {
		c.close()
		return
	}
	leaveMachine := sync.OnceFunc(a.port.contender.beginCall())
	a.calls.Go(func() {
		defer func() { <-c.transport.calls }()
		defer c.close()
		defer leaveMachine()
		judge := prepare(c)
		if !c.transport.local {
			leaveMachine()
		}
		if !a.claim.Held() {
			return
		}
		if len(c.outbound) > 0 {
			c.results = c.transport.sender.Send(a.port.life.abort, c.outbound, a.settings.Ordered)
			a.mu.Lock()
			a.made = append(a.made, c)
			a.mu.Unlock()
		}
		judge()
	})
}

// prepareEach runs the pipeline on each of a call's messages. Those for which no
// time is left go back to the queue, and on an ordered port so do those behind a failure.
func (a *attempt) prepareEach(c *call) (judge func()) {
	var sending []*box.Delivery
	var blocked *box.Delivery
	var cause error
	for i, d := range c.deliveries {
		if i > 0 && !a.settings.Send.Leaves(&d.Message) && !a.mayGoOn() {
			break
		}
		out, err := a.prepare(c, d)
		if err != nil && a.settings.Ordered {
			blocked, cause = d, err
			break
		}
		if err == nil {
			sending, c.outbound = append(sending, d), append(c.outbound, out)
		} else {
			a.judgePipeline(only(d), c.transport, err)
		}
	}
	return func() {
		sent := 0
		for i, result := range c.results {
			if result.Status == adapter.Done && a.settings.Replies != nil {
				result = a.judgeReply(sending[i], c.transport, result)
			} else {
				a.judge(only(sending[i]), c.transport, result)
			}
			if result.Status == adapter.Done {
				sent++
			}
		}
		if c.allSent = sent == len(c.deliveries); blocked != nil && sent == len(sending) {
			a.judgePipeline(only(blocked), c.transport, cause)
		}
	}
}

func only(d *box.Delivery) iter.Seq[*box.Delivery] {
	return func(yield func(*box.Delivery) bool) { yield(d) }
}

// conclude waits for the calls, and commits their outcomes.
func (a *attempt) conclude() error {
	p, e := a.port, a.port.engine
	defer a.claim.Close()
	a.calls.Wait()
	reports := a.routeFailures()
	err := e.settle(p.life, a.claim)
	for _, report := range reports {
		report.Discard()
	}
	for _, reply := range a.replies {
		reply.discard()
	}
	if errors.Is(err, box.ErrLeaseLost) {
		e.log.Warn("this node lost its lease while it sent, so some messages may be sent again", "port", p.name)
		return nil
	} else if err != nil {
		return fmt.Errorf("recording what was sent: %w", err)
	}
	for _, c := range a.made {
		c.transport.sender.Settled(p.life.record, c.outbound, c.results)
	}
	for _, answer := range a.received {
		e.recordReceipt(p.life.record, a.settings.Replies, p.primary.address, answer)
	}
	if e.tally.attempted(p.name, a.outcomes); e.tally == nil && a.outcomes.failure != nil {
		p.logFailures(a.outcomes)
	}
	return nil
}

// logFailures writes at most a line a second for a port, however many messages fail.
func (p *sendPort) logFailures(o outcomes) {
	p.logged.Lock()
	defer p.logged.Unlock()
	if time.Since(p.logged.at) < tick {
		p.logged.skipped += o.retrying + o.suspended + o.routed
		return
	}
	p.engine.log.Warn("sending failed", "port", p.name, "retrying", o.retrying, "suspended", o.suspended, "routed", o.routed,
		"earlier_unlogged", p.logged.skipped, "message", o.failed, "code", o.failure.Code, "error", o.failure)
	p.logged.at, p.logged.skipped = time.Now(), 0
}
