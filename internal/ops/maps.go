package ops

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/pipeline"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// TrialUnmapped is a document from before a map.
type TrialUnmapped struct {
	Map string `json:"map"`
	TrialBody
}

// TrialOutbound is what a send port's map writes, before the port's pipeline, or else why it fails.
type TrialOutbound struct {
	Port  string           `json:"port"`
	Map   string           `json:"map"`
	Error *message.Failure `json:"error,omitempty"`
	TrialBody
}

// OutboundFailures counts the listed documents that the map of a send port would fail on.
func (t *Trial) OutboundFailures() (n int) {
	for _, d := range t.Documents {
		for _, out := range d.Outbound {
			if out.Error != nil {
				n++
				break
			}
		}
	}
	return n
}

func (d *TrialDocument) addMaps(ctx context.Context, app *config.App, location *config.Location, m *message.Message) {
	if m.Original != nil {
		d.Unmapped = &TrialUnmapped{inboundMap(location, bytes.NewReader(m.Original)), trialBody(m.Original)}
	}
	if m.Failure != nil { // its ports get an error message
		return
	}
	source := stage.SourceOf(m.Body)
	if m.Stream != nil {
		source = stage.Source{Stored: m.Stream, Size: m.Stream.Size()}
	}
	for _, port := range d.Ports {
		send, name := outboundMap(app, port, m)
		if send == nil {
			continue
		}
		out := TrialOutbound{Port: port, Map: name}
		var err error
		if out.TrialBody, err = tryMap(ctx, send, m, source); err != nil && !errors.As(err, &out.Error) {
			out.Error = message.Failf(message.MapFailed, "the map %s could not be tried: %v", name, err)
		}
		d.Outbound = append(d.Outbound, out)
	}
}

func tryMap(ctx context.Context, send *pipeline.Send, m *message.Message, source stage.Source) (TrialBody, error) {
	prepared, output, err := send.Map(ctx, m, source)
	if err != nil {
		return TrialBody{}, err
	}
	text, _, err := decode(output.Open(), prepared.Content.Charset)
	if err != nil {
		return TrialBody{}, err
	}
	start, err := io.ReadAll(io.LimitReader(text, trialBodySize+1))
	body := trialBody(start)
	body.Size = output.Size
	return body, err
}

// inboundMap names the map that a location runs on a document, or returns "".
func inboundMap(location *config.Location, document io.Reader) string {
	s := xmlscan.New(document, xmlscan.Options{})
	defer s.Close()
	if location.Pipeline.Maps == nil || s.Next() != xmlscan.Start {
		return ""
	}
	if transformer := location.Pipeline.Maps.For(s.Name().String()); transformer != nil {
		return transformer.String()
	}
	return ""
}

// outboundMap names the map that a send port, or a location's callers' port, runs on a message. Without one, send is nil.
func outboundMap(app *config.App, port string, m *message.Message) (send *pipeline.Send, name string) {
	if id, forCallers := box.CallerLocation(port); forCallers {
		_, isFault := m.Lookup(message.FaultReason.Name)
		if l, err := app.Location(id); err == nil && !isFault {
			send = l.Answer
		}
	} else if p := app.SendPort(port); p != nil {
		send = p.Send
	}
	if send == nil || send.TransformerFor(m) == nil {
		return nil, ""
	}
	return send, send.TransformerFor(m).String()
}

// outboundMapOf is outboundMap at the port that an entry is seen at.
func (o *Operator) outboundMapOf(e *box.Entry) (*pipeline.Send, string) {
	if d := e.Foremost(); d != nil && d.Side == box.SendSide {
		return outboundMap(o.app(), d.Port, &e.Message)
	}
	return nil, ""
}

func (o *Operator) nameMaps(ctx context.Context, m *Message, e *box.Entry) {
	if l, err := o.app().Location(e.Location); err == nil && l.ID() == e.Location && m.Mapped {
		m.InboundMap = inboundMap(l, e.Unmapped().Open(ctx))
	}
	_, m.OutboundMap = o.outboundMapOf(e)
}

// outboundEntry stands for what the port's map makes of a message today, which is not stored.
// If the map fails, the error is both an ErrConflict and a *message.Failure.
func (o *Operator) outboundEntry(ctx context.Context, e *box.Entry) (*box.Entry, error) {
	send, _ := o.outboundMapOf(e)
	if send == nil {
		return nil, refuse(ErrNotFound, "no map takes %s at that port", e.ID())
	}
	prepared, output, err := send.Map(ctx, &e.Message, stage.Source{Stream: e.Open(ctx), Size: e.Size})
	if failure, failed := errors.AsType[*message.Failure](err); failed {
		return nil, refusal{errors.Join(ErrConflict, failure), failure.Error()}
	} else if err != nil {
		return nil, err
	}
	// It has no type, since a body with one is taken for UTF-8.
	mapped := message.Message{Interchange: e.Interchange, Body: prepared.Message.Body, Context: message.Context{message.SourceCharset.With(prepared.Content.Charset)}}
	return &box.Entry{Stored: box.Stored{Message: mapped, Size: output.Size}}, nil
}
