package ops

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/route"
	"github.com/postroom-io/postroom/internal/spool"
	"github.com/postroom-io/postroom/internal/stage"
)

const (
	trialDocuments = 100
	trialBodySize  = 16 << 10
)

// Sample is an input to try a location's pipeline and the routing on.
type Sample struct {
	// Location is the first one if it is empty.
	Location string
	// Name is the name of the file, if it came from one.
	Name string
	Body io.Reader
	// Switches replace the location's own, if they are set.
	Switches *Switches
	// Limit is how many documents to list; 100 if it is not set. From is the number of the first.
	Limit, From int
}

// Trial says what would become of an input.
type Trial struct {
	Location string `json:"location"`
	// Accepted is false where the input would fail whole, and Error says why.
	Accepted bool             `json:"accepted"`
	Error    *message.Failure `json:"error,omitempty"`
	// Found, Published, Routed and Suspended count documents. Those routed have failed, and go as error messages.
	Found     int `json:"found"`
	Published int `json:"published"`
	Routed    int `json:"routed"`
	Suspended int `json:"suspended"`
	// SendPorts counts the documents that each port would get.
	SendPorts map[string]int `json:"send_ports"`
	// Documents lists the first documents, and as many again of those that fail.
	Documents []TrialDocument `json:"documents"`
	// More is how many are not listed.
	More int `json:"more"`
}

// TrialDocument is one document of a Trial.
type TrialDocument struct {
	Sequence int    `json:"sequence"`
	Type     string `json:"type"`
	// Envelopes are the types of those around it, outermost first.
	Envelopes []string         `json:"envelopes"`
	Context   []Property       `json:"context"`
	Ports     []string         `json:"ports"`
	Routing   []route.Verdict  `json:"routing"`
	Error     *message.Failure `json:"error,omitempty"`
	// Its body is empty after a pass-through pipeline.
	TrialBody
	// Unmapped is what it was before its receive port's map, if it had one.
	Unmapped *TrialUnmapped `json:"unmapped,omitempty"`
	// Outbound holds what the maps of its ports would make of it.
	Outbound []TrialOutbound `json:"outbound,omitempty"`
}

// TrialBody is the first 16 KiB of Size bytes, as UTF-8.
type TrialBody struct {
	Body string `json:"body"`
	Size int64  `json:"size"`
	// Cut is set where that is not the whole.
	Cut bool `json:"cut"`
}

func trialBody(text []byte) TrialBody {
	return TrialBody{strings.ToValidUTF8(string(text[:min(len(text), trialBodySize)]), ""), int64(len(text)), len(text) > trialBodySize}
}

// Clean reports whether nothing would fail.
func (t *Trial) Clean() bool { return t.Accepted && t.Suspended+t.Routed == 0 }

func newTrial(location string) *Trial {
	return &Trial{Location: location, Accepted: true, SendPorts: map[string]int{}, Documents: []TrialDocument{}}
}

// trialOutlet is the route.Outlet that fills in a Trial.
type trialOutlet struct {
	trial  *Trial
	router *route.Router
	// showMaps, if it is set, completes each document that is listed.
	showMaps func(*TrialDocument, *message.Message)
	// limit is how many documents to list, starting at from, and how many more that fail.
	limit, from  int
	seen, failed int
}

func (o *trialOutlet) Begin(intake box.Intake) {
	found := max(o.trial.Found, intake.Found)
	*o.trial, o.seen, o.failed = *newTrial(o.trial.Location), 0, 0
	o.trial.Found = found
}

func (o *trialOutlet) Add(m *message.Message, ports []string) error {
	for _, port := range ports {
		o.trial.SendPorts[port]++
	}
	document := cmp.Or(m.Failed, m)
	if document.Sequence == 0 { // it stands for the whole input
		return nil
	}
	if document.Sequence < o.from {
		o.trial.More++
		return nil
	}
	if o.seen++; document.Failure != nil {
		o.failed++
	}
	if o.seen > o.limit && (document.Failure == nil || o.failed > o.limit) {
		o.trial.More++
	} else {
		o.list(document, ports)
	}
	return nil
}

// list describes a document. If it fails, the ports are those that take its error message.
func (o *trialOutlet) list(m *message.Message, ports []string) {
	d := TrialDocument{
		Sequence: m.Sequence, Type: m.Type, Envelopes: []string{}, Context: properties(m.Properties()),
		Ports: append([]string{}, ports...), Routing: []route.Verdict{}, Error: m.Failure,
		TrialBody: trialBody(m.Body),
	}
	for e := m.Envelope; e != nil; e = e.Parent {
		d.Envelopes = slices.Insert(d.Envelopes, 0, e.Type)
	}
	if m.Failure == nil || m.Failure.Code == message.NoSubscriber {
		d.Routing = o.router.Explain(m)
	}
	if o.showMaps != nil {
		o.showMaps(&d, m)
	}
	o.trial.Documents = append(o.trial.Documents, d)
}

// conclude takes what became of the input. Of one that fails whole, only the document that nobody takes is listed.
func (o *trialOutlet) conclude(outcome route.Outcome, err error) (*Trial, error) {
	if retryable, ok := errors.AsType[stage.Retryable](err); ok {
		return nil, refuse(ErrConflict, "%v", retryable)
	} else if err != nil {
		return nil, err
	}
	t := o.trial
	t.Published, t.Routed, t.Suspended = outcome.Published, outcome.Routed, outcome.Suspended
	if outcome.Failure != nil {
		if t.refuse(outcome.Failure); outcome.Routed == 0 {
			clear(t.SendPorts)
		}
		if outcome.Unrouted != nil {
			o.list(outcome.Unrouted, nil)
		}
	}
	return t, nil
}

func (t *Trial) refuse(failure *message.Failure) {
	t.Accepted, t.Error, t.Published, t.Suspended, t.Documents, t.More = false, failure, 0, 0, []TrialDocument{}, 0
}

// Try runs a location's pipeline and the routing on a sample, and the send
// ports' maps on the documents that it lists. Nothing is stored.
func (o *Operator) Try(ctx context.Context, sample Sample) (*Trial, error) {
	app := o.app()
	location, err := app.Location(sample.Location)
	if err != nil {
		return nil, refuse(ErrNotFound, "%v", err)
	}
	if location.Disabled != "" {
		return nil, refuse(ErrConflict, "location %s is disabled: %s", location.ID(), location.Disabled)
	}
	if sample.Switches != nil {
		if location, err = sample.Switches.applyTo(app, location); err != nil {
			return nil, err
		}
	}
	body, err := spooled(sample.Body)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	arrival := route.Arrival{Location: location, Source: stage.Source{Stored: body, Size: body.Size()}}
	if sample.Name != "" {
		arrival.Context = message.Context{message.FileReceivedFileName.With(sample.Name)}
	}
	receiver, outlet, err := o.trialOf(ctx, app, location.ID(), min(cmp.Or(sample.Limit, trialDocuments), MaxPage))
	if err != nil {
		return nil, err
	}
	outlet.from = sample.From
	outlet.showMaps = func(d *TrialDocument, m *message.Message) { d.addMaps(ctx, app, location, m) }
	return outlet.conclude(receiver.Receive(ctx, arrival, outlet))
}

// tryResume says what an engine would do with body in the place of a message that was suspended on its way in.
func (o *Operator) tryResume(ctx context.Context, app *config.App, stored *box.Stored, body *spool.Buffer) (*Trial, error) {
	receiver, outlet, err := o.trialOf(ctx, app, stored.Location, trialDocuments)
	if err != nil {
		return nil, err
	}
	suspended := route.Suspended{Stored: stored, Source: stage.Source{Stored: body, Size: body.Size()}, Corrected: true}
	return outlet.conclude(receiver.Resume(ctx, suspended, outlet))
}

func (o *Operator) trialOf(ctx context.Context, app *config.App, location string, limit int) (*route.Receiver, *trialOutlet, error) {
	router, err := o.router(ctx, app)
	return &route.Receiver{App: app, Router: router, Store: o.store}, &trialOutlet{trial: newTrial(location), router: router, limit: limit}, err
}

func spooled(r io.Reader) (*spool.Buffer, error) {
	buffer := spool.New("")
	if _, err := io.Copy(buffer, r); err != nil {
		return nil, errors.Join(err, buffer.Close())
	}
	return buffer, nil
}
