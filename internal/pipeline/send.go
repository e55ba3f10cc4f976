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
	// Assembler is nil where a message's bytes go on as they are.
	Assembler stage.Assembler
	Encoders  []stage.Encoder
	Limits    stage.Limits
}

// PassThrough reports whether Process would only copy its input.
func (s *Send) PassThrough() bool { return s.Assembler == nil && len(s.Encoders) == 0 }

// Process writes what is to be sent for a message whose bytes are in body. A
// *message.Failure is a fault of the message. After any error, discard the output.
func (s *Send) Process(ctx context.Context, w io.Writer, m *message.Message, body stage.Source, tempDir string) (content stage.Content, err error) {
	out := stage.Output{ID: m.ID(), Properties: m, Context: m.Properties, Source: body}
	if s.Assembler == nil {
		return s.Encode(ctx, w, out, tempDir)
	}
	if len(s.Encoders) == 0 {
		return s.assemble(w, m, body)
	}
	assembled := spool.New(tempDir)
	defer assembled.Close()
	if _, err := s.assemble(assembled, m, body); err != nil {
		return content, err
	}
	out.Source = stage.Source{Stored: assembled, Size: assembled.Size()}
	return s.Encode(ctx, w, out, tempDir)
}

func (s *Send) assemble(w io.Writer, m *message.Message, body stage.Source) (content stage.Content, err error) {
	defer failAt(message.AssembleStage, &err)
	defer contain(&err)
	document, err := s.document(m, body)
	if err != nil {
		return content, err
	}
	return s.Assembler.Assemble(w, m, document)
}

// Add puts a message in a batch that the pipeline's assembler has started.
func (s *Send) Add(batch stage.Batch, m *message.Message, body stage.Source) (err error) {
	defer failAt(message.AssembleStage, &err)
	defer contain(&err)
	document, err := s.document(m, body)
	if err != nil {
		return err
	}
	return batch.Add(m, document)
}

// document loads a body for the assembler, which works in memory.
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

// Encode runs the encoders, or copies the output if there are none.
func (s *Send) Encode(ctx context.Context, w io.Writer, out stage.Output, tempDir string) (content stage.Content, err error) {
	defer failAt(message.EncodeStage, &err)
	defer contain(&err)
	if len(s.Encoders) == 0 {
		_, err := io.Copy(w, out.Source.Open())
		return content, err
	}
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
