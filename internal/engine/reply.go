package engine

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/route"
)

// judgeReply marks a delivery as done, with the destination's answer ready to be committed beside it.
// It returns the result that counts, which differs if the delivery is not done after all.
func (a *attempt) judgeReply(d *box.Delivery, t *transport, r adapter.Result) adapter.Result {
	r.Reply = cmp.Or(r.Reply, &adapter.Reply{})
	outlet := &publisher{ctx: a.port.life.record, node: a.port.engine.node, source: r.Where}
	a.mu.Lock()
	a.replies = append(a.replies, outlet)
	a.mu.Unlock()
	received, err := a.receiveReply(d, r.Reply, outlet)
	if err == nil && received.Given {
		err = outlet.publication.Finish()
	}
	if err != nil {
		a.port.halt(fmt.Errorf("storing a reply: %w", err)) // the request is sent again
		return adapter.Result{}
	}
	if r.Reply.Fault != "" && !received.Given {
		// Left as a failure of the request, it can be retried, moved to the backup or resumed.
		refusal := adapter.Result{Status: adapter.Permanent, Err: fmt.Errorf("%s answered with a fault: %s", t.address, r.Reply.Fault)}
		if r.Reply.MayPass {
			refusal.Status = adapter.Retry
		}
		a.judge(only(d), t, refusal)
		return refusal
	}
	outcome := box.SentTo(r.Where)
	if received.Given {
		outcome = outcome.WithReply(outlet.publication)
		a.noteReply(outlet.intake, received)
	}
	if call, _, isCalled := route.CallOf(&d.Message); isCalled && received.Failure != nil {
		outcome = outcome.Telling(call, forCaller(received.Failure, "send port %q got a reply to request %s, but could not process it", a.port.name, call.Request))
	} else if isCalled && !received.Given {
		outcome = outcome.Telling(call, nil)
	}
	a.claim.Mark(d, outcome)
	a.count(a.sentBy(t), 1)
	return r
}

func (a *attempt) receiveReply(d *box.Delivery, reply *adapter.Reply, to route.Outlet) (outcome route.Outcome, err error) {
	receiver := a.port.engine.plan.Load().receiver
	// A reply that kills the engine counts against its request, which is what would bring it again.
	err = a.guarded(keyOfDelivery("reply to "+a.port.name, d), func() (err error) {
		outcome, err = receiver.ReceiveReply(a.port.life.record, a.settings, &d.Message, reply, to)
		return err
	})
	if failure, failed := errors.AsType[*message.Failure](err); failed && failure.Code == message.CrashedEngine {
		return receiver.SetAside(route.ReplyArrival(a.settings, &d.Message, reply), failure, to)
	}
	return outcome, err
}

// noteReply keeps what is to be reported of a reply once it is committed.
func (a *attempt) noteReply(intake box.Intake, o route.Outcome) {
	answer := answerOf(box.Committed{
		Interchange: intake.Interchange.ID, Found: intake.Found, Published: o.Published, Suspended: o.Suspended, Routed: o.Routed, Failure: o.Failure,
	})
	a.mu.Lock()
	defer a.mu.Unlock()
	a.received = append(a.received, answer)
}

// tellingCaller adds to the outcome of a failed attempt what the delivery's caller, if it has one,
// is to be told. A caller is left waiting for an attempt that is due in time.
func (a *attempt) tellingCaller(d *box.Delivery, outcome box.Outcome, failure *message.Failure) box.Outcome {
	if a.settings.Replies == nil {
		return outcome
	}
	call, deadline, isCalled := route.CallOf(&d.Message)
	switch wait, again := outcome.NextAttempt(); {
	case !isCalled || again && time.Now().Add(wait).Before(deadline):
		return outcome
	case again:
		return outcome.Telling(call, forCaller(failure, "send port %q has failed to deliver request %s so far, and will try again", a.port.name, call.Request))
	}
	return outcome.Telling(call, forCaller(failure, "send port %q could not deliver request %s, and has given up", a.port.name, call.Request))
}

// forCaller sums a failure up in words that show nothing of the destination.
func forCaller(cause *message.Failure, format string, args ...any) *message.Failure {
	failure := message.Failf(cause.Code, format, args...)
	failure.More = []message.Failure{*cause}
	return failure
}

// closeReplies frees the answers that a call's results hold.
func closeReplies(results []adapter.Result) {
	for _, r := range results {
		if r.Reply != nil && r.Reply.Body != nil {
			_ = r.Reply.Body.Close() // the publication has its own copy
		}
	}
}
