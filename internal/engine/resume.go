package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/message"
)

// resumeBatch is how many resumed messages share a commit.
const resumeBatch = 64

// resumeAll carries out the resumes of what was suspended on its way in. A
// resumed delivery needs nothing from here: it is back in its port's queue.
func (e *Engine) resumeAll(s shift) error {
	for s.stop.Err() == nil {
		last := s.finishing()
		switch claim, err := e.node.ClaimResumed(s.abort, resumeBatch); {
		case err != nil:
			return err
		case claim != nil:
			if err := e.resumeClaim(s, claim); err != nil {
				return err
			}
		case last:
			return nil
		default:
			s.await(e.node.ResumedReady())
		}
	}
	return nil
}

func (e *Engine) resumeClaim(s shift, claim *box.Claim) error {
	defer claim.Close()
	if err := e.catchUp(s.abort); err != nil {
		return err
	}
	p := e.plan.Load()
	published, suspended := 0, 0
	for d, err := range claim.Deliveries(s.abort) {
		r := &replacement{node: e.node, ctx: s.abort, delivery: d}
		defer r.discard()
		if err == nil {
			err = r.build(p, e.tempDir)
		}
		if err == nil {
			err = r.publication.Finish()
		}
		switch failure, isFailure := errors.AsType[*message.Failure](err); {
		case err == nil:
			claim.Mark(d, box.Republish(r.publication))
			published, suspended = published+r.published, suspended+r.suspended
		case !isFailure:
			return fmt.Errorf("resuming a message: %w", err)
		case d != nil:
			claim.Mark(d, box.Suspend(failure))
			suspended++
		default: // the store suspends what it cannot read
			suspended++
		}
		if s.stop.Err() != nil {
			break
		}
	}
	if err := e.settle(s, claim); err != nil {
		return err
	}
	if e.tally.resumed(published, suspended); e.tally == nil {
		e.log.Info("resumed", "published", published, "suspended", suspended)
	}
	return nil
}

// replacement is the output that is published in the place of a resumed message.
type replacement struct {
	node     *box.Node
	ctx      context.Context
	delivery *box.Delivery

	publication          *box.Publication
	published, suspended int
}

// build returns a *message.Failure if the message is to be suspended as it is.
func (r *replacement) build(p *plan, tempDir string) error {
	d := r.delivery
	again := rerun{route: route{router: p.router}, app: p.app, stored: &d.Stored, corrected: d.Corrected, tempDir: tempDir}
	err := again.run(r.ctx, d.Open(r.ctx), r)
	// One that now gets as far as routing is stored anew, with the values that it
	// now has: they explain the failure, and the next resume routes by them.
	switch m := again.unrouted; {
	case m != nil && again.single:
		r.begin(d.Interchange, 1)
		return r.add(again.place(m), m.Body == nil, nil)
	case m != nil && d.Sequence == 0:
		r.begin(d.Interchange, 0)
		return r.add(again.failedWhole(d.Interchange, m.Failure, again.charset()), true, nil)
	case m != nil:
		return message.Failf(message.NoSubscriber, "within this envelope, %v", m.Failure)
	}
	return err
}

func (r *replacement) begin(interchange *message.Interchange, found int) {
	r.discard()
	d := r.delivery
	r.publication = r.node.Begin(r.ctx, box.Intake{Interchange: interchange, Port: d.ReceivePort, Location: d.Location, Source: d.Source, Found: found})
	r.published, r.suspended = 0, 0
}

func (r *replacement) add(m *message.Message, whole bool, ports []string) error {
	if m.Failure == nil {
		r.published++
	} else {
		r.suspended++
	}
	if whole {
		return r.publication.AddStream(m, r.delivery.Open(r.ctx), ports)
	}
	return r.publication.Add(m, ports)
}

func (r *replacement) discard() {
	if r.publication != nil {
		r.publication.Discard()
	}
}
