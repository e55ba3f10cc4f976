package engine

import (
	"errors"
	"iter"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/route"
	"github.com/postroom-io/postroom/internal/stage"
)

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

// judge turns a transport's result into the outcome of the deliveries that it carried.
func (a *attempt) judge(deliveries iter.Seq[*box.Delivery], t *transport, r adapter.Result) {
	_, fromStore := errors.AsType[storeError](r.Err)
	switch {
	case r.Status == adapter.Done:
		for d := range deliveries {
			a.claim.Mark(d, box.SentTo(r.Where))
			a.count(a.sentBy(t), 1)
		}
	case r.Status == adapter.Untried || errors.Is(r.Err, errWithheld) || a.port.life.abort.Err() != nil:
	case fromStore:
		a.judgePipeline(deliveries, t, r.Err)
	default:
		failure := message.Failf(message.SendFailed, "%v", r.Err)
		if r.Status == adapter.Permanent {
			failure.Code = message.SendRejected
		}
		for d := range deliveries {
			switch wait, again := t.retry.Wait(d.Attempts + 1); {
			case again && r.Status == adapter.Retry:
				if r.After > 0 {
					a.port.engine.retryAfter.Store(t.address, time.Now().Add(r.After))
				}
				a.markFailed(d, box.Retry(failure, max(wait, r.After)), failure, &a.outcomes.retrying)
			case a.port.backup != nil && t != a.port.backup:
				a.markFailed(d, box.RetryOnBackup(failure), failure, &a.outcomes.retrying)
			default:
				a.giveUp(d, failure)
			}
		}
	}
}

// judgePipeline takes an error that is not the destination's, and that a backup transport would meet too.
func (a *attempt) judgePipeline(deliveries iter.Seq[*box.Delivery], t *transport, err error) {
	failure, isFinal := errors.AsType[*message.Failure](err)
	retryable, mayPass := errors.AsType[stage.Retryable](err)
	if mayPass {
		failure = retryable.Failure
	} else if !isFinal {
		a.port.halt(err) // trouble with the store or the disk costs no retry
		return
	}
	for d := range deliveries {
		if wait, again := t.retry.Wait(d.Attempts + 1); mayPass && again {
			a.markFailed(d, box.Retry(failure, wait), failure, &a.outcomes.retrying)
		} else {
			a.giveUp(d, failure)
		}
	}
}

func (a *attempt) sentBy(t *transport) *int {
	if t == a.port.backup {
		return &a.outcomes.sentOnBackup
	}
	return &a.outcomes.sent
}

func (a *attempt) count(counter *int, n int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	*counter += n
}

// giveUp suspends a delivery, unless routeFailures finds a taker for its error
// message. A nil d stands for messages that the store could not read, and suspends itself.
func (a *attempt) giveUp(d *box.Delivery, failure *message.Failure) {
	a.markFailed(d, box.Suspend(failure), failure, &a.outcomes.suspended)
	if route.ReportsFailure(a.settings, d, failure) {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.toReport[d.ID()] = failure
	}
}

func (a *attempt) markFailed(d *box.Delivery, outcome box.Outcome, failure *message.Failure, counter *int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	*counter++
	a.outcomes.failure = failure
	if d != nil {
		a.claim.Mark(d, a.tellingCaller(d, outcome, failure))
		a.outcomes.failed = d.ID()
	}
}
