package engine

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/spool"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// attempt is the sending of one claim.
type attempt struct {
	*port
	claim *box.Claim
	began time.Time
	calls sync.WaitGroup
	// caughtUp is set once the configuration has been checked for changes.
	caughtUp bool
	// envelope holds a batch, once packed.
	envelope *spool.Buffer

	// mu guards the rest, which concurrent calls add to.
	mu   sync.Mutex
	made []*call
	// toReport holds the failures that may become error messages.
	toReport map[message.ID]*message.Failure
	outcomes
}

// outcomes counts how the messages of a claim ended.
type outcomes struct {
	sent, sentOnBackup, retrying, suspended, routed int
	// batches counts the envelopes in which documents were sent.
	batches int
	// failure is the latest, and failed the message that met it.
	failure *message.Failure
	failed  message.ID
}

func (o outcomes) total() int { return o.sent + o.sentOnBackup + o.retrying + o.suspended + o.routed }

// call is one call of a transport's Send.
type call struct {
	transport  *transport
	deliveries []*box.Delivery
	outbound   []adapter.Outbound
	results    []adapter.Result
}

// sendEach sends the claim's messages singly, as many to a call as the transport likes.
func (a *attempt) sendEach() error {
	next := &call{}
	for d, err := range a.claim.Deliveries(a.abort) {
		var out adapter.Outbound
		a.progress.sent.Add(1)
		if err == nil && a.outdated(d) {
			return nil
		} else if err == nil {
			out, err = a.prepare(d)
		}
		failure, isFailure := errors.AsType[*message.Failure](err)
		if err != nil && !isFailure {
			return fmt.Errorf("reading the queue: %w", err)
		}
		if isFailure && a.Ordered || !isFailure && next.transport != a.transportOf(d) {
			if !a.dispatch(next) {
				return nil
			}
			next = &call{}
		}
		if isFailure {
			if a.giveUp(d, failure); a.Ordered {
				return nil
			}
			continue
		}
		next.transport, next.deliveries, next.outbound = a.transportOf(d), append(next.deliveries, d), append(next.outbound, out)
		if len(next.outbound) >= next.transport.appetite.Batch {
			if !a.dispatch(next) {
				return nil
			}
			next = &call{}
		}
	}
	a.dispatch(next)
	return nil
}

// outdated reports whether a reload has replaced the port's settings. The port
// then stops, and its successor sends d. An operator who has just resumed d may
// have saved the settings only a moment before, so that is looked for at once.
func (a *attempt) outdated(d *box.Delivery) bool {
	if a.finish != nil {
		return false
	}
	if resumed := d.Failure != nil && d.Attempts == 0 && !d.Backup; resumed && !a.caughtUp {
		a.caughtUp = true
		_ = a.catchUp(a.abort) // if the store is away, settling will say so
	}
	if a.plan.Load().ports[a.Name] == a.SendPort {
		return false
	}
	<-a.stop.Done()
	return true
}

func (p *port) transportOf(d *box.Delivery) *transport {
	if d.Backup && p.backup != nil {
		return p.backup
	}
	return p.primary
}

// prepare runs the send pipeline.
func (a *attempt) prepare(d *box.Delivery) (out adapter.Outbound, err error) {
	defer contain(&err)
	properties := &outboundProperties{Message: &d.Message, transport: a.transportOf(d), attempts: d.Attempts}
	out = adapter.Outbound{ID: d.ID(), Properties: properties, Size: d.Size}
	if a.Send.PassThrough() {
		out.Open = a.opener(func() io.Reader { return d.Open(a.abort) })
		return out, nil
	}
	body, err := a.document(d)
	if err != nil {
		return out, err
	}
	var assembled bytes.Buffer
	assembled.Grow(len(body) + 128)
	properties.charset, err = a.Send.Process(&assembled, d, body)
	out.Size = int64(assembled.Len())
	out.Open = a.opener(func() io.Reader { return bytes.NewReader(assembled.Bytes()) })
	return out, err
}

// errWithheld refuses a transport a body. The message goes back to its queue untried.
var errWithheld = errors.New("the port is stopping or resting, or has lost its lease")

// opener checks the port and its lease before each message. A transport takes
// many at a time, and a node that was paused must not go on with them.
func (a *attempt) opener(open func() io.Reader) func() (io.ReadCloser, error) {
	return func() (io.ReadCloser, error) {
		if a.stop.Err() != nil || !a.claim.Held() || a.rest() > 0 {
			return nil, errWithheld
		}
		return storedBody{open()}, nil
	}
}

// document loads a body for the assembler, which works in memory.
func (a *attempt) document(d *box.Delivery) ([]byte, error) {
	if limit := cmp.Or(a.Pipeline.Limits.DocumentSize, xmlscan.DefaultDocumentSize); d.Size > int64(limit) {
		return nil, message.Failf(message.LimitExceeded, "the send pipeline takes documents of up to %s; raise limits.document_size, or let the port pass it through", limit)
	}
	return d.Bytes(a.abort)
}

// dispatch makes the call, and reports whether the claim's next one may follow.
func (a *attempt) dispatch(c *call) bool {
	if len(c.outbound) == 0 {
		return true
	}
	a.launch(c, func() {
		for i, result := range c.results {
			a.judge(slices.Values(c.deliveries[i:i+1]), c.transport, result)
		}
	})
	if a.Ordered {
		a.calls.Wait()
		if len(c.results) == 0 || c.results[len(c.results)-1].Status != adapter.Done {
			return false
		}
	}
	return a.stop.Err() == nil && a.rest() <= 0 && time.Since(a.began) < overdue
}

// launch starts the call once its transport has room, and runs judge after it.
// If the port stops or loses its lease first, the messages stay as they were.
func (a *attempt) launch(c *call, judge func()) {
	select {
	case c.transport.calls <- struct{}{}:
	case <-a.stop.Done():
		return
	}
	a.calls.Go(func() {
		defer func() { <-c.transport.calls }()
		if !a.claim.Held() {
			return
		}
		c.results = c.transport.sender.Send(a.abort, c.outbound, a.Ordered)
		a.mu.Lock()
		a.made = append(a.made, c)
		a.mu.Unlock()
		judge()
	})
}

// judge turns a transport's result into the outcome of the deliveries that it carried.
func (a *attempt) judge(deliveries iter.Seq[*box.Delivery], t *transport, r adapter.Result) {
	if r.Status == adapter.Done {
		for d := range deliveries {
			a.claim.Mark(d, box.Sent())
			a.count(a.sentBy(t), 1)
		}
		return
	}
	if r.Status == adapter.Untried || errors.Is(r.Err, errWithheld) || a.abort.Err() != nil {
		return
	}
	failure, damaged := errors.AsType[*message.Failure](r.Err)
	if _, ours := errors.AsType[storeError](r.Err); ours && !damaged {
		a.halt(r.Err) // not the destination's fault, so it costs no retry
		return
	}
	if !damaged {
		failure = message.Failf(message.SendFailed, "%v", r.Err)
	}
	for d := range deliveries {
		switch wait, again := t.Retry.Wait(d.Attempts + 1); {
		case damaged:
			a.giveUp(d, failure)
		case again && r.Status == adapter.Retry:
			if r.After > 0 {
				a.rests.Store(t.address, time.Now().Add(r.After))
			}
			a.markFailed(d, box.Retry(failure, max(wait, r.After)), failure, &a.retrying)
		case a.backup != nil && t != a.backup:
			a.markFailed(d, box.RetryOnBackup(failure), failure, &a.retrying)
		default:
			a.giveUp(d, failure)
		}
	}
}

func (a *attempt) sentBy(t *transport) *int {
	if t == a.backup {
		return &a.sentOnBackup
	}
	return &a.sent
}

func (a *attempt) count(counter *int, n int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	*counter += n
}

// giveUp suspends a delivery, unless routeFailures finds a taker for its error
// message. An error message that fails is never reported again, so no loop can
// form. A nil d stands for messages that the store could not read, and suspends itself.
func (a *attempt) giveUp(d *box.Delivery, failure *message.Failure) {
	a.markFailed(d, box.Suspend(failure), failure, &a.suspended)
	if a.RouteFailed && !a.StopOnFailure && failure.Code != message.Damaged && !message.IsErrorReport(d) {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.toReport[d.ID()] = failure
	}
}

func (a *attempt) markFailed(d *box.Delivery, outcome box.Outcome, failure *message.Failure, counter *int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	*counter++
	a.failure = failure
	if d != nil {
		a.claim.Mark(d, outcome)
		a.failed = d.ID()
	}
}

// conclude waits for the calls, and commits their outcomes.
func (a *attempt) conclude() error {
	defer a.claim.Close()
	a.calls.Wait()
	if a.envelope != nil {
		defer a.envelope.Close()
	}
	reports := a.routeFailures()
	err := a.settle(a.shift, a.claim)
	for _, report := range reports {
		report.Discard()
	}
	if errors.Is(err, box.ErrLeaseLost) {
		a.log.Warn("this node lost its lease while it sent, so some messages may be sent again", "port", a.Name)
		return nil
	} else if err != nil {
		return fmt.Errorf("recording what was sent: %w", err)
	}
	for _, c := range a.made {
		c.transport.sender.Settled(a.record, c.outbound, c.results)
	}
	if a.tally.attempted(a.Name, a.outcomes); a.tally == nil && a.failure != nil {
		a.logFailures(a.outcomes)
	}
	return nil
}

// logFailures writes at most a line a second for a port, however many messages fail.
func (p *port) logFailures(o outcomes) {
	p.logged.Lock()
	defer p.logged.Unlock()
	if time.Since(p.logged.at) < tick {
		p.logged.skipped += o.retrying + o.suspended + o.routed
		return
	}
	p.log.Warn("sending failed", "port", p.Name, "retrying", o.retrying, "suspended", o.suspended, "routed", o.routed,
		"earlier_unlogged", p.logged.skipped, "message", o.failed, "code", o.failure.Code, "error", o.failure)
	p.logged.at, p.logged.skipped = time.Now(), 0
}

// outboundProperties adds what is known only on the way out to a message's context.
type outboundProperties struct {
	*message.Message
	transport *transport
	attempts  int
	charset   string
}

func (p *outboundProperties) Lookup(name message.Name) (message.Property, bool) {
	switch name {
	case message.OutboundTransportLocation.Name:
		return message.OutboundTransportLocation.With(p.transport.address), true
	case message.OutboundTransportType.Name:
		return message.OutboundTransportType.With(p.transport.Adapter().Transport()), true
	case message.RetryCount.Name:
		return message.RetryCount.With(strconv.Itoa(p.attempts)), true
	case message.TargetCharset.Name:
		return message.TargetCharset.With(p.charset), p.charset != ""
	}
	return p.Message.Lookup(name)
}

// storedBody marks the store's errors, to tell them from the destination's.
type storedBody struct{ io.Reader }

func (b storedBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if err != nil && err != io.EOF {
		err = storeError{err}
	}
	return n, err
}

func (storedBody) Close() error { return nil }

type storeError struct{ error }

func (e storeError) Unwrap() error { return e.error }
