package pipeline

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/spool"
	"github.com/postroom-io/postroom/internal/stage"
)

// Send is a send pipeline. It is safe for concurrent use.
type Send struct {
	// Mapping is nil if the port has no maps.
	Mapping *Mapping
	// Assembler is nil where a message's bytes go on as they are.
	Assembler stage.Assembler
	Encoders  []stage.Encoder
	Limits    stage.Limits
}

// Leaves reports whether Process would only copy a message.
func (s *Send) Leaves(m *message.Message) bool {
	return s.Assembler == nil && len(s.Encoders) == 0 && s.TransformerFor(m) == nil
}

// TransformerFor returns the map that takes a message, or nil.
func (s *Send) TransformerFor(m *message.Message) stage.Transformer {
	if s.Mapping == nil {
		return nil
	}
	return s.Mapping.Maps.For(m.Type)
}

// Prepared describes what a send pipeline has written.
type Prepared struct {
	Content stage.Content
	// Message has the type and the properties that its map, if any, has given it.
	Message *message.Message
}

// Process writes what is to be sent for a message whose bytes are in body. A
// *message.Failure is a fault of the message. After any error, discard the output.
func (s *Send) Process(ctx context.Context, w io.Writer, m *message.Message, body stage.Source, tempDir string) (p Prepared, err error) {
	if p, body, err = s.Map(ctx, m, body); err != nil {
		return p, err
	}
	if s.Assembler != nil && len(s.Encoders) == 0 {
		p.Content, err = s.assemble(w, p.Message, body)
		return p, err
	}
	if s.Assembler != nil {
		assembled := spool.New(tempDir)
		defer assembled.Close()
		if _, err := s.assemble(assembled, p.Message, body); err != nil {
			return p, err
		}
		body = stage.Source{Stored: assembled, Size: assembled.Size()}
	}
	if len(s.Encoders) == 0 {
		_, err = io.Copy(w, body.Open())
		return p, err
	}
	p.Content, err = s.Encode(ctx, w, stage.Output{ID: m.ID(), Properties: p.Message, Context: p.Message.Properties, Source: body}, tempDir)
	return p, err
}

// Map returns the message and its bytes as its map leaves them, or as they are if it has none.
func (s *Send) Map(ctx context.Context, m *message.Message, body stage.Source) (p Prepared, _ stage.Source, err error) {
	defer failAt(message.MapStage, &err)
	defer contain(&err)
	transformer := s.TransformerFor(m)
	if transformer == nil {
		return Prepared{Message: m}, body, nil
	}
	after := *m
	if after.Body, err = s.document(m, body); err != nil {
		return p, body, err
	}
	output := bytes.NewBuffer(make([]byte, 0, len(after.Body)))
	if p.Content, err = transformer.Transform(ctx, output, &after, s.Assembler == nil); err != nil {
		return p, body, err
	}
	if after.Original, after.Body, p.Message = after.Body, output.Bytes(), &after; len(withoutDeclaration(after.Body)) == 0 {
		return p, body, emptyOutput(transformer.String())
	}
	// What is not one XML document has no values. It is sent all the same, unless the assembler must read it.
	if kind, values, _ := s.Mapping.Inspector.Inspect(after.Body, nil); kind.Type != "" {
		after.Type, after.Context = kind.Type, contextAfterMap(nil, m, values.AppendTo(nil, kind, m))
	}
	return p, stage.SourceOf(after.Body), nil
}

func (s *Send) assemble(w io.Writer, m *message.Message, body stage.Source) (content stage.Content, err error) {
	defer failAt(message.AssembleStage, &err)
	defer contain(&err)
	document, err := s.document(m, body)
	if err == nil {
		content, err = s.Assembler.Assemble(w, m, document)
	}
	return content, blameMap(m, err)
}

// blameMap keeps a place in a map's output from being taken for one in the message.
func blameMap(m *message.Message, err error) error {
	if failure, failed := errors.AsType[*message.Failure](err); failed && m.Original != nil && failure.Line > 0 {
		return inOutput("of this port", failure)
	}
	return err
}

// Add maps a message, and puts it in a batch that the pipeline's assembler has
// started. It returns the message as its map has left it.
func (s *Send) Add(ctx context.Context, batch stage.Batch, m *message.Message, body stage.Source) (*message.Message, error) {
	p, body, err := s.Map(ctx, m, body)
	if err != nil {
		return nil, err
	}
	return p.Message, s.add(batch, p.Message, body)
}

func (s *Send) add(batch stage.Batch, m *message.Message, body stage.Source) (err error) {
	defer failAt(message.AssembleStage, &err)
	defer contain(&err)
	document, err := s.document(m, body)
	if err == nil {
		err = batch.Add(m, document)
	}
	return blameMap(m, err)
}

// document loads a body for a map or an assembler, which work in memory.
func (s *Send) document(m *message.Message, body stage.Source) ([]byte, error) {
	if limit := s.Limits.OrDefaults().DocumentSize; body.Size > int64(limit) {
		return nil, message.Failf(message.LimitExceeded, "the send pipeline takes documents of up to %s; raise limits.document_size, or let the port pass it through", limit)
	}
	if int64(len(m.Body)) == body.Size {
		return m.Body, nil
	}
	document := bytes.NewBuffer(make([]byte, 0, body.Size+bytes.MinRead))
	_, err := document.ReadFrom(body.Open())
	return document.Bytes(), err
}

// Encode runs the encoders of a pipeline that has some.
func (s *Send) Encode(ctx context.Context, w io.Writer, out stage.Output, tempDir string) (content stage.Content, err error) {
	defer failAt(message.EncodeStage, &err)
	defer contain(&err)
	limits, size := s.Limits.OrDefaults(), out.Source.Size
	for i, encoder := range s.Encoders {
		to, next := w, (*spool.Buffer)(nil)
		if i < len(s.Encoders)-1 {
			next = spool.New(tempDir)
			defer next.Close()
			to = next
		}
		var input *guarded
		out.Source, input = guard(ctx, out.Source, limits)
		output := newBoundedWriter(to, size, limits)
		content, err = encoder.Encode(ctx, output, out)
		if err = blame(ctx, err, input, output, message.EncodeFailed); err != nil || next == nil {
			break
		}
		out.Source = stage.Source{Stored: next, Size: next.Size()}
	}
	return content, err
}

// failAt is deferred, and records the stage in a failure.
func failAt(at message.Stage, err *error) {
	if retryable, ok := errors.AsType[stage.Retryable](*err); ok {
		retryable.Failure.Stage = at
	} else if failure, ok := errors.AsType[*message.Failure](*err); ok {
		failure.Stage = at
	}
}
