package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/route"
	"github.com/postroom-io/postroom/internal/spool"
	"github.com/postroom-io/postroom/internal/stage"
)

// resumeBatch is how many resumed messages share a commit.
const resumeBatch = 64

// resumeAll carries out the resumes of what was suspended on its way in. A
// resumed delivery needs nothing from here: it is back in its port's queue.
func (e *Engine) resumeAll(life lifetime) error {
	for life.stop.Err() == nil {
		last := life.finishing()
		switch claim, err := e.node.ClaimResumed(life.abort, resumeBatch); {
		case err != nil:
			return err
		case claim != nil:
			if err := e.resumeClaim(life, claim); err != nil {
				return err
			}
		case last:
			return nil
		default:
			life.await(e.node.ResumedReady())
		}
	}
	return nil
}

func (e *Engine) resumeClaim(life lifetime, claim *box.Claim) error {
	defer claim.Close()
	if err := e.catchUp(life.abort); err != nil {
		return err
	}
	receiver := e.plan.Load().receiver
	published, suspended := 0, 0
	for d, err := range claim.Deliveries(life.abort) {
		var outcome route.Outcome
		outlet := &publisher{ctx: life.abort, node: e.node}
		defer outlet.discard()
		if err == nil {
			outcome, err = e.resume(life.abort, receiver, d, outlet)
		}
		if err == nil && outcome.Given {
			err = outlet.publication.Finish()
		}
		switch damage, isDamaged := errors.AsType[*message.Failure](err); {
		case err != nil && !isDamaged:
			return fmt.Errorf("resuming a message: %w", err)
		case d == nil: // the store suspends what it cannot read
			suspended++
		case err == nil && outcome.Given:
			claim.Mark(d, box.Republish(outlet.publication))
			published, suspended = published+outcome.Published+outcome.Routed, suspended+outcome.Suspended
		default:
			claim.Mark(d, box.Suspend(cmp.Or(damage, outcome.Failure)))
			suspended++
		}
		if life.stop.Err() != nil {
			break
		}
	}
	if err := e.settle(life, claim); err != nil {
		return err
	}
	if e.tally.resumed(published, suspended); e.tally == nil {
		e.log.Info("resumed", "published", published, "suspended", suspended)
	}
	return nil
}

// resume returns a *message.Failure only if the body is damaged, or has killed the engine.
func (e *Engine) resume(ctx context.Context, receiver *route.Receiver, d *box.Delivery, to route.Outlet) (outcome route.Outcome, err error) {
	body := spool.New(e.tempDir)
	defer body.Close()
	if _, err := adapter.Copy(body, d.Open(ctx)); err != nil {
		return route.Outcome{}, err
	}
	source := stage.Source{Stored: body, Size: body.Size()}
	err = e.guarded(ctx, keyOfDelivery("", d), func() (err error) {
		outcome, err = receiver.Resume(ctx, route.Suspended{Stored: &d.Stored, Source: source, Corrected: d.Corrected}, to)
		return err
	})
	if failure, ok := errors.AsType[*message.Failure](err); ok && failure.Code == message.CrashedEngine && d.Failure != nil {
		failure.Stage = d.Failure.Stage // its body is still that stage's input
	}
	return outcome, err
}
