package apptest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/pipeline"
	"github.com/postroom-io/postroom/internal/route"
	"github.com/postroom-io/postroom/internal/stage"
)

// outcome is what an application has made of a test's inputs.
type outcome struct {
	// sent holds what each port would send, before its encoders.
	sent      map[string][]output
	suspended []suspension
}

type output struct {
	body      []byte
	mediaType string
}

type suspension struct {
	// line is what suspended.txt says. It has no message, whose words may change from release to release.
	line    string
	failure *message.Failure
}

// queued is a message that waits for a port, and the words that tell people which it is.
type queued struct {
	message *message.Message
	place   string
}

// simulation stands in for the store and the engine. It is the route.Outlet of each input.
type simulation struct {
	app    *config.App
	router *route.Router
	now    time.Time
	// interchanges counts the IDs given out.
	interchanges uint16

	// input names the current one, where a test has several. added is what it has given so far.
	input   string
	added   []routed
	queues  map[string][]queued
	outcome outcome
}

type routed struct {
	message *message.Message
	ports   []string
}

func (t Test) simulate(ctx context.Context, app *config.App, settings settings) (*outcome, error) {
	location, err := app.Location(settings.Location)
	if err != nil {
		return nil, err
	} else if location.Disabled != "" {
		return nil, fmt.Errorf("location %q is disabled: %s", location.ID(), location.Disabled)
	}
	inputs, err := t.inputs()
	if err != nil {
		return nil, err
	}
	// A group that is stopped would pass its messages on once it is started.
	states := map[string]config.State{}
	for _, group := range app.Groups {
		if group.State == config.Stopped {
			states[group.Name] = config.Started
		}
	}
	s := &simulation{app: app, router: route.NewRouter(app, states), now: settings.Now.Time, queues: map[string][]queued{}, outcome: outcome{sent: map[string][]output{}}}
	for _, path := range inputs {
		if len(inputs) > 1 {
			s.input = filepath.Base(path) + ", "
		}
		if err := s.receive(ctx, location, path); err != nil {
			return nil, err
		}
	}
	for len(s.queues) > 0 { // a port's failures may be routed to another
		for _, port := range app.SendPorts {
			waiting := s.queues[port.Name]
			delete(s.queues, port.Name)
			if err := s.send(ctx, port, waiting); err != nil {
				return nil, fmt.Errorf("send port %q: %w", port.Name, err)
			}
		}
	}
	return &s.outcome, nil
}

func (s *simulation) newID() message.ID {
	s.interchanges++
	return message.FixedID(s.now, s.interchanges)
}

func (s *simulation) receive(ctx context.Context, location *config.Location, path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	receiver := route.Receiver{App: s.app, Router: s.router}
	_, err = receiver.Receive(ctx, route.Arrival{
		Location: location, Source: stage.SourceOf(data), ID: s.newID(), Context: message.Context{message.FileReceivedFileName.With(filepath.Base(path))},
	}, s)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	for _, r := range s.added {
		place := s.input + "interchange"
		if sequence := cmp.Or(r.message.Failed, r.message).Sequence; sequence > 0 {
			place = fmt.Sprint(s.input, "document ", sequence)
		}
		s.publish(queued{r.message, place}, r.ports)
	}
	return nil
}

// Begin implements route.Outlet.
func (s *simulation) Begin(box.Intake) { s.added = nil }

// Add implements route.Outlet.
func (s *simulation) Add(m *message.Message, ports []string) (err error) {
	kept := *m
	kept.Context, kept.Body, kept.Original, kept.Stream = slices.Clone(m.Context), slices.Clone(m.Body), nil, nil
	if m.Failed != nil {
		kept.Failed = &message.Message{Sequence: m.Failed.Sequence}
	}
	if m.Stream != nil {
		kept.Body, err = io.ReadAll(m.Stream)
	}
	s.added = append(s.added, routed{&kept, slices.Clone(ports)})
	return err
}

func (s *simulation) publish(q queued, ports []string) {
	if failure := q.message.Failure; failure != nil {
		s.outcome.suspended = append(s.outcome.suspended, suspension{q.place + ": " + string(failure.Code), failure})
	}
	for _, port := range ports {
		s.queues[port] = append(s.queues[port], q)
	}
}

func (s *simulation) send(ctx context.Context, port *config.SendPort, waiting []queued) error {
	if port.Batch != nil {
		for _, batch := range batches(route.BatchRule(port), waiting) {
			if err := s.sendBatch(ctx, port, batch); err != nil {
				return err
			}
		}
		return nil
	}
	for _, q := range waiting {
		unencoded := *port.Send
		unencoded.Encoders = nil
		var body bytes.Buffer
		prepared, err := unencoded.Process(ctx, &body, q.message, stage.SourceOf(q.message.Body), "")
		if err == nil {
			err = s.deliver(ctx, port, prepared, body.Bytes())
		}
		if err := s.judge(port, err, q); err != nil {
			return err
		}
	}
	return nil
}

// batches divides messages as the store would if all were there at once.
func batches(rule *box.BatchRule, waiting []queued) (all [][]queued) {
	open, sizes := map[string]int{}, map[string]int64{}
	for _, q := range waiting {
		key, size := "", int64(len(q.message.Body))
		if rule.Key != nil {
			key = rule.Key(q.message)
		}
		if i, found := open[key]; !found || !rule.Admits(len(all[i]), sizes[key], size) {
			open[key], sizes[key], all = len(all), 0, append(all, nil)
		}
		all[open[key]], sizes[key] = append(all[open[key]], q), sizes[key]+size
	}
	return all
}

func (s *simulation) sendBatch(ctx context.Context, port *config.SendPort, members []queued) error {
	var body bytes.Buffer
	batch := port.Send.Assembler.(stage.Batcher).NewBatch(&body, "")
	defer batch.Discard()
	var packed []queued
	var first *message.Message
	for _, q := range members {
		mapped, err := port.Send.Add(ctx, batch, q.message, stage.SourceOf(q.message.Body))
		if err == nil {
			packed, first = append(packed, q), cmp.Or(first, mapped)
		} else if err := s.judge(port, err, q); err != nil {
			return err
		}
	}
	if first == nil {
		return nil
	}
	err := batch.Close()
	if err == nil {
		err = s.deliver(ctx, port, pipeline.Prepared{Content: batch.Content(), Message: first}, body.Bytes())
	}
	return s.judge(port, err, packed...)
}

// deliver runs the encoders only to see that they pass. No two programs compress or encrypt to the same bytes.
func (s *simulation) deliver(ctx context.Context, port *config.SendPort, prepared pipeline.Prepared, body []byte) error {
	if m := prepared.Message; len(port.Send.Encoders) > 0 {
		if _, err := port.Send.Encode(ctx, io.Discard, stage.Output{ID: m.ID(), Properties: m, Context: m.Properties, Source: stage.SourceOf(body)}, ""); err != nil {
			return err
		}
	}
	s.outcome.sent[port.Name] = append(s.outcome.sent[port.Name], output{body, prepared.Content.MediaType})
	return nil
}

// judge suspends or routes messages that have failed at a port. It returns any other error.
func (s *simulation) judge(port *config.SendPort, err error, messages ...queued) error {
	failure, failed := errors.AsType[*message.Failure](err)
	if !failed {
		return err
	}
	for _, q := range messages {
		q.place += " at " + port.Name
		if route.ReportsFailure(port, q.message, failure) && port.Adapter() != nil {
			report := route.ErrorMessageOnSending(q.message, failure, port.Name, port.Adapter())
			report.Interchange.ID, report.Body = s.newID(), q.message.Body
			if ports := s.router.Route(nil, report); len(ports) > 0 {
				s.publish(queued{report, q.place}, ports)
				continue
			}
		}
		s.publish(queued{&message.Message{Failure: failure}, q.place}, nil)
	}
	return nil
}
