package engine

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/pipeline"
	"github.com/postroom-io/postroom/internal/spool"
)

// rerun takes a message that was suspended on its way in, and carries it on
// from the stage at which it failed.
type rerun struct {
	route
	app       *config.App
	stored    *box.Stored
	corrected bool
	tempDir   string
}

// output takes what a rerun gives.
type output interface {
	// begin comes before the messages.
	begin(interchange *message.Interchange, found int)
	// add takes a message with its ports, or else with its Failure set. If
	// whole is set, the bytes that were rerun are its body.
	add(m *message.Message, whole bool, ports []string) error
}

// run returns a *message.Failure if the message is to stay suspended, which it
// does even under failed message routing: an operator who resumes a message
// expects to find it delivered, or where it was.
func (r *rerun) run(ctx context.Context, body io.Reader, out output) (err error) {
	defer contain(&err)
	stored := r.stored
	alone := stored.Sequence > 0
	if alone && !r.corrected && stored.Failure != nil && stored.Failure.Code == message.NoSubscriber && !r.isEnvelope() {
		m := stored.Message
		m.Failure = nil
		ports := r.router.Route(nil, &m)
		if len(ports) == 0 {
			return config.NoSubscriber(&m)
		}
		out.begin(m.Interchange, 1)
		return out.add(&m, true, ports)
	}
	if r.location, err = r.findLocation(); err != nil {
		return err
	}
	in := pipeline.Input{
		Reader: body, Charset: r.charset(), TempDir: r.tempDir,
		Interchange: &message.Interchange{ID: stored.Interchange.ID, Context: slices.Clone(stored.Interchange.Context)},
	}
	if alone {
		in.Alone = &stored.Message
	}
	result, err := r.location.Receive.Process(ctx, in)
	if err != nil {
		return err
	}
	defer result.Close()
	if r.single = alone && result.Envelopes == 0; r.single {
		out.begin(stored.Interchange, 1)
		return r.each(result, func(m *message.Message, ports []string) error { return out.add(r.place(m), result.Whole, ports) })
	}
	if alone {
		in.Interchange.ID = message.NewID() // its documents would take their neighbours' IDs
	}
	out.begin(in.Interchange, result.Found)
	return r.each(result, func(m *message.Message, ports []string) error { return out.add(m, result.Whole, ports) })
}

// isEnvelope reports a message that was suspended as a document of unknown type,
// and has since been given an envelope's schema. It must be opened, not routed.
func (r *rerun) isEnvelope() bool {
	return slices.ContainsFunc(r.app.Catalog.Types(), func(t *catalog.Type) bool { return t.Name == r.stored.Type && t.Body != nil })
}

// place puts a document where the stored one stood, whichever pipeline gave it.
func (r *rerun) place(m *message.Message) *message.Message {
	placed := *m
	placed.Interchange, placed.Envelope, placed.Sequence, placed.Last = r.stored.Interchange, r.stored.Envelope, r.stored.Sequence, r.stored.Last
	return &placed
}

// charset is the one that the transport declared, if the bytes are still those that it gave.
func (r *rerun) charset() string {
	if r.stored.Sequence > 0 || r.corrected {
		return ""
	}
	declared, _ := r.stored.Context.Lookup(message.SourceCharset.Name)
	return declared.Value
}

// findLocation allows for a location that has been renamed, if its port has no other.
func (r *rerun) findLocation() (*config.Location, error) {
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

// Rehearse does what resuming a receive-side message with a corrected body would
// do, and stores nothing. visit gets each document with the ports that take it,
// or else with its Failure set. The error is a *message.Failure if the message
// would stay suspended; if that is for want of a subscriber, the last document
// visited is the one that has none.
func Rehearse(ctx context.Context, app *config.App, router *config.Router, stored *box.Stored, body *spool.Buffer,
	visit func(m *message.Message, ports []string) error) error {
	r := rerun{route: route{router: router}, app: app, stored: stored, corrected: true}
	err := r.run(ctx, body.Reader(), visitor(visit))
	if r.unrouted != nil {
		return cmp.Or(visit(r.unrouted, nil), err)
	}
	return err
}

type visitor func(m *message.Message, ports []string) error

func (visitor) begin(*message.Interchange, int) {}

func (v visitor) add(m *message.Message, _ bool, ports []string) error { return v(m, ports) }
