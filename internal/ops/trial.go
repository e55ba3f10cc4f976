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
	"github.com/postroom-io/postroom/internal/engine"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/spool"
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
	// Limit is how many documents to list; 100 if it is not set.
	Limit int
}

// Trial says what would become of an input.
type Trial struct {
	Location string `json:"location"`
	// Accepted is false where the input would be suspended whole, and Error says why.
	Accepted bool             `json:"accepted"`
	Error    *message.Failure `json:"error,omitempty"`
	// Found, Published and Suspended count documents.
	Found     int `json:"found"`
	Published int `json:"published"`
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
	Routing   []config.Verdict `json:"routing"`
	Error     *message.Failure `json:"error,omitempty"`
	// Body is the first 16 KiB of Size bytes. It is empty after a pass-through pipeline.
	Body string `json:"body"`
	Size int64  `json:"size"`
}

// Clean reports whether nothing would be suspended.
func (t *Trial) Clean() bool { return t.Accepted && t.Suspended == 0 }

func newTrial(location string) *Trial {
	return &Trial{Location: location, Accepted: true, SendPorts: map[string]int{}, Documents: []TrialDocument{}}
}

// add records a document and the ports that take it.
func (t *Trial) add(m *message.Message, ports []string, router *config.Router, limit int) {
	t.Found++
	if m.Failure == nil {
		t.Published++
	} else {
		t.Suspended++
	}
	for _, port := range ports {
		t.SendPorts[port]++
	}
	if t.Found > limit && (m.Failure == nil || t.Suspended > limit) {
		t.More++
		return
	}
	d := TrialDocument{
		Sequence: m.Sequence, Type: m.Type, Envelopes: []string{}, Context: properties(m.Properties()),
		Ports: append([]string{}, ports...), Routing: []config.Verdict{}, Error: m.Failure,
		Body: strings.ToValidUTF8(string(m.Body[:min(len(m.Body), trialBodySize)]), ""), Size: int64(len(m.Body)),
	}
	for e := m.Envelope; e != nil; e = e.Parent {
		d.Envelopes = slices.Insert(d.Envelopes, 0, e.Type)
	}
	if m.Failure == nil || m.Failure.Code == message.NoSubscriber {
		d.Routing = router.Explain(m)
	}
	t.Documents = append(t.Documents, d)
}

// conclude takes the error of the run. A failure refuses the input; any other is passed on.
func (t *Trial) conclude(err error) (*Trial, error) {
	failure, refused := errors.AsType[*message.Failure](err)
	if refused {
		t.Accepted, t.Error, t.Published, t.Suspended = false, failure, 0, 0
		clear(t.SendPorts)
	} else if err != nil {
		return nil, err
	}
	return t, nil
}

// Try runs a location's pipeline and the routing on a sample. Nothing is stored.
func (o *Operator) Try(ctx context.Context, sample Sample) (*Trial, error) {
	app := o.app()
	location, err := app.Location(sample.Location)
	if err != nil {
		return nil, refuse(ErrNotFound, "%v", err)
	}
	if location.Disabled != "" {
		return nil, refuse(ErrConflict, "location %s is disabled: %s", location.ID(), location.Disabled)
	}
	switches := *cmp.Or(sample.Switches, new(switchesOf(location.Pipeline)))
	changed := *location
	if changed.Receive, err = switches.pipeline(app, location); err != nil {
		return nil, err
	}
	// Routing goes on past a document that nobody takes, so that all are listed.
	changed.Pipeline.Recoverable, changed.RouteFailed = true, location.RouteFailed && switches.Recoverable
	changedApp := *app
	changedApp.Locations = []*config.Location{&changed}

	body, err := spooled(sample.Body)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	input := &box.Stored{ReceivePort: location.Port, Location: location.ID()}
	input.Interchange = &message.Interchange{ID: message.NewID(), Context: slices.Clone(location.Context)}
	if sample.Name != "" {
		input.Interchange.Context = input.Interchange.Context.Set(message.FileReceivedFileName.With(sample.Name))
	}
	trial, err := o.rehearse(ctx, &changedApp, input, body, min(cmp.Or(sample.Limit, trialDocuments), MaxPage))
	if err != nil || switches.Recoverable {
		return trial, err
	}
	for _, d := range trial.Documents {
		if d.Error != nil {
			return trial.conclude(d.Error)
		}
	}
	return trial, nil
}

// rehearse does what an engine would do with body in the place of input's own.
func (o *Operator) rehearse(ctx context.Context, app *config.App, input *box.Stored, body *spool.Buffer, limit int) (*Trial, error) {
	router, err := o.router(ctx, app)
	if err != nil {
		return nil, err
	}
	trial := newTrial(input.Location)
	return trial.conclude(engine.Rehearse(ctx, app, router, input, body, func(m *message.Message, ports []string) error {
		trial.add(m, ports, router, limit)
		return ctx.Err()
	}))
}

func spooled(r io.Reader) (*spool.Buffer, error) {
	buffer := spool.New("")
	if _, err := io.Copy(buffer, r); err != nil {
		return nil, errors.Join(err, buffer.Close())
	}
	return buffer, nil
}
