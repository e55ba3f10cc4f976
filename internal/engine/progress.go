package engine

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/postroom-io/postroom/internal/config"
)

// Progress says how far RunUntilIdle has got.
type Progress struct {
	// Read counts the bytes of large inputs that the pipelines have read.
	Read int64
	// Sent counts the messages that ports have taken up.
	Sent int64
	// ToSend is about what Sent will come to. It is 0 until all input is read.
	ToSend int64
}

type progress struct{ read, sent, toSend atomic.Int64 }

// Progress is safe to call at any time.
func (e *Engine) Progress() Progress {
	return Progress{Read: e.progress.read.Load(), Sent: e.progress.sent.Load(), ToSend: e.progress.toSend.Load()}
}

func (p *progress) reading(input io.ReaderAt, size int64) io.ReaderAt {
	if size < smallInput {
		return input
	}
	return &progressReader{input: input, read: &p.read}
}

// progressReader counts how far an input has been read, however often that is done.
type progressReader struct {
	input    io.ReaderAt
	furthest int64
	read     *atomic.Int64
}

func (r *progressReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.input.ReadAt(p, offset)
	if end := offset + int64(n); end > r.furthest {
		r.read.Add(end - r.furthest)
		r.furthest = end
	}
	return n, err
}

func (p *progress) sending(backlog int) { p.toSend.Store(p.sent.Load() + int64(backlog)) }

// backlog counts what the started ports have queued. It only sizes a progress
// bar, so a store that does not answer counts as empty.
func (e *Engine) backlog(ctx context.Context, p *plan) (queued int) {
	if status, err := e.store.Status(ctx); err == nil {
		for name, port := range status.SendPorts {
			if p.states.Subscribers[name] == config.Started {
				queued += port.Queued - port.Retrying
			}
		}
	}
	return queued
}
