// Package route decides what becomes of an input: it runs a location's
// pipeline, matches the filters, and routes or suspends what fails. The engine,
// a resume, split and Try it all go through it, so that they cannot disagree.
package route

import (
	"context"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/pipeline"
	"github.com/postroom-io/postroom/internal/stage"
)

// Receiver takes inputs in for one application. It is safe for concurrent use.
type Receiver struct {
	App    *config.App
	Router *Router
	// Store is asked whether an interchange has been published before. Without one, none has.
	Store *box.Store
	// TempDir is where large results wait; empty means the system's folder.
	TempDir string
}

// Arrival is one input at one location.
type Arrival struct {
	Location *config.Location
	// Source must be stored.
	Source stage.Source
	// Context holds the transport's properties.
	Context message.Context
	// MayGrow is set while more bytes may arrive. Only an input that shows itself complete is then taken.
	MayGrow bool
	// Bodiless is set on a request that is all in its Context, and so skips the pipeline.
	Bodiless bool
	// Refuse has an interchange that fails given to nobody, since its sender can be told.
	Refuse bool
	// ID, if set, is the interchange's, in place of a new one.
	ID message.ID
	// BeginOnce is for an Outlet that cannot drop what it has been given. It costs a pass over the documents.
	BeginOnce bool
}

// Outlet takes what is to be stored of an input.
type Outlet interface {
	// Begin comes before the messages. If it comes again, those added so far are dropped.
	Begin(intake box.Intake)
	// Add takes a message with the queues that it goes to, or else with its
	// Failure set. The message is borrowed, and has its bytes in Body or Stream.
	Add(m *message.Message, queues []string) error
}

// Outcome says what became of an input.
type Outcome struct {
	// Completeness is Complete unless the input may still grow, and was left for that reason.
	Completeness stage.Completeness
	// Given is set if what the Outlet now has is to be committed.
	Given bool
	// Failure is set if the input failed as a whole. If that is for want of a
	// subscriber, Unrouted is the document that has none.
	Failure  *message.Failure
	Unrouted *message.Message
	// Published counts messages that go to their subscribers, Routed the error
	// messages that stand for failures, and Suspended the other failures.
	Published, Routed, Suspended int
	// Types counts what passed the pipeline.
	Types []stage.TypeCount
}

// Receive gives the outlet what becomes of an arrival. An error is never the
// input's fault, and what the outlet has is then to be dropped.
func (r *Receiver) Receive(ctx context.Context, arrival Arrival, to Outlet) (Outcome, error) {
	if arrival.Bodiless {
		return r.receiveBodiless(arrival, to)
	}
	location := arrival.Location
	intake := arrival.intake()
	in := stage.Input{Source: arrival.Source, Interchange: intake.Interchange, TempDir: r.TempDir}
	if arrival.MayGrow && !location.Receive.ShowsEnd() {
		return Outcome{Completeness: stage.Unknown}, nil
	}
	processed, err := location.Receive.Process(ctx, in, pipeline.Start{})
	if err != nil {
		return Outcome{}, err
	}
	defer processed.Close()
	if arrival.MayGrow {
		if completeness, err := location.Receive.Complete(ctx, arrival.Source, processed); completeness != stage.Complete || err != nil {
			return Outcome{Completeness: completeness}, err
		}
	}
	d := dispatch{receiver: r, location: location, processed: processed, outlet: to, intake: intake}
	if err := d.publish(ctx, arrival.BeginOnce); err != nil || d.outcome.Failure == nil || arrival.Refuse {
		return d.outcome, err
	}
	return d.outcome, d.keepWhole(true)
}

// SetAside is Receive for an arrival that must fail as a whole, without its pipeline being run.
func (r *Receiver) SetAside(arrival Arrival, why *message.Failure, to Outlet) (Outcome, error) {
	d := dispatch{
		receiver: r, location: arrival.Location, processed: &pipeline.Processed{Suspendable: arrival.Source}, outlet: to,
		intake: arrival.intake(), outcome: Outcome{Completeness: stage.Complete, Failure: why},
	}
	var err error
	if !arrival.Refuse {
		err = d.keepWhole(false)
	}
	return d.outcome, err
}

func (a *Arrival) intake() box.Intake {
	// The spare room is for what the pipeline adds.
	properties := append(append(make(message.Context, 0, len(a.Context)+len(a.Location.Context)+2), a.Location.Context...), a.Context...)
	if a.ID == (message.ID{}) {
		a.ID = message.NewID()
	}
	return box.Intake{Interchange: &message.Interchange{ID: a.ID, Context: properties}, Port: a.Location.Port, Location: a.Location.ID()}
}
