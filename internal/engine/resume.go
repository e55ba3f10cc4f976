package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/pipeline"
	"github.com/postroom-io/postroom/internal/spool"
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
	published, failed := 0, 0
	for d, err := range claim.Deliveries(s.abort) {
		var publication *box.Publication
		if err == nil {
			publication, err = e.resume(s.abort, p, d)
		}
		failure, isFailure := errors.AsType[*message.Failure](err)
		switch {
		case err == nil:
			defer publication.Discard()
			claim.Mark(d, box.Republish(publication))
			published++
		case !isFailure:
			return fmt.Errorf("resuming a message: %w", err)
		case d != nil:
			claim.Mark(d, box.Suspend(failure))
			fallthrough
		default: // the store suspends what it cannot read
			failed++
		}
		if s.stop.Err() != nil {
			break
		}
	}
	if err := e.settle(s, claim); err != nil {
		return err
	}
	if e.tally.resumed(published, failed); e.tally == nil {
		e.log.Info("resumed", "published", published, "suspended_again", failed)
	}
	return nil
}

// resume returns what is to be published in d's place.
func (e *Engine) resume(ctx context.Context, p *plan, d *box.Delivery) (*box.Publication, error) {
	r := rerun{app: p.app, router: p.router, stored: &d.Stored, corrected: d.Corrected, tempDir: e.tempDir,
		open: func() io.Reader { return d.Open(ctx) }}
	var publication *box.Publication
	err := r.run(ctx, func(interchange *message.Interchange, found int) {
		publication = e.node.Begin(ctx, box.Intake{Interchange: interchange, Port: d.ReceivePort, Source: d.Source, Found: found})
	}, func(m *message.Message, whole bool, ports []string) error {
		if whole {
			return publication.AddStream(m, r.open(), ports)
		}
		return publication.Add(m, ports)
	})
	if err != nil && publication != nil {
		publication.Discard()
	}
	return publication, err
}

// Rehearse does what resuming a receive-side message with a corrected body would
// do, and stores nothing. visit gets each document with the ports that take it,
// or else with its Failure set. The error is a *message.Failure if the message
// would stay suspended.
func Rehearse(ctx context.Context, app *config.App, router *config.Router, stored *box.Stored, body *spool.Buffer,
	visit func(m *message.Message, ports []string) error) error {
	r := rerun{app: app, router: router, stored: stored, corrected: true, open: func() io.Reader { return body.Reader() }}
	return r.run(ctx, func(*message.Interchange, int) {}, func(m *message.Message, _ bool, ports []string) error { return visit(m, ports) })
}

// rerun takes a suspended message on from the stage at which it failed.
type rerun struct {
	app       *config.App
	router    *config.Router
	stored    *box.Stored
	open      func() io.Reader
	corrected bool
	tempDir   string
}

// run calls begin once, and then add for each message; whole says that the
// stored bytes are its body. It returns a *message.Failure if the message is to
// stay suspended, which it does even under failed message routing: an operator
// who resumes a message expects to find it delivered, or where it was.
func (r *rerun) run(ctx context.Context, begin func(i *message.Interchange, found int), add func(m *message.Message, whole bool, ports []string) error) error {
	stored := r.stored
	alone := stored.Sequence > 0
	if alone && !r.corrected && stored.Failure != nil && stored.Failure.Code == message.NoSubscriber {
		m := stored.Message
		m.Failure = nil
		ports := r.router.Route(nil, &m)
		if len(ports) == 0 {
			return config.NoSubscriber(&m)
		}
		begin(m.Interchange, 1)
		return add(&m, true, ports)
	}
	l, err := r.location()
	if err != nil {
		return err
	}
	in := pipeline.Input{Reader: r.open(), TempDir: r.tempDir,
		Interchange: &message.Interchange{ID: stored.Interchange.ID, Context: slices.Clone(stored.Interchange.Context)}}
	if alone {
		in.Alone = &stored.Message
	} else if declared, found := stored.Context.Lookup(message.SourceCharset.Name); found && !r.corrected {
		in.Charset = declared.Value
	}
	result, err := l.Receive.Process(ctx, in)
	if err != nil {
		return err
	}
	defer result.Close()
	single := alone && result.Envelopes == 0
	if alone && !single {
		in.Interchange.ID = message.NewID() // its documents would take their neighbours' IDs
	}
	begin(in.Interchange, result.Found)
	fate := route{router: r.router, location: l, keepFailed: single}
	return fate.each(result, func(m *message.Message, ports []string) error {
		if single && m.Failure != nil {
			return m.Failure
		}
		if single {
			placed := *m
			placed.Interchange, placed.Envelope, placed.Sequence, placed.Last = stored.Interchange, stored.Envelope, stored.Sequence, stored.Last
			m = &placed
		}
		return add(m, result.Whole, ports)
	})
}

// location finds the pipeline to run. If the location has been renamed, another
// of its port will do, provided that there is no choice.
func (r *rerun) location() (*config.Location, error) {
	l, err := r.app.Location(r.stored.Location)
	if err != nil || l.ID() != r.stored.Location {
		if l, err = r.app.Location(r.stored.ReceivePort); err != nil || l.Port != r.stored.ReceivePort {
			return nil, message.Failf(message.NoLocation, "its location %q is no longer in the configuration; put it back, then resume again", r.stored.Location)
		}
	}
	if l.Disabled != "" {
		return nil, message.Failf(message.NoLocation, "its location %q is disabled (%s); enable it, then resume again", l.ID(), l.Disabled)
	}
	return l, nil
}
