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

func (p *progress) reading(input *io.SectionReader) io.Reader {
	if input.Size() < heavySize {
		return input
	}
	return io.TeeReader(input, p)
}

func (p *progress) Write(data []byte) (int, error) {
	p.read.Add(int64(len(data)))
	return len(data), nil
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
