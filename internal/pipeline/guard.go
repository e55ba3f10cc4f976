package pipeline

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"

	"github.com/dustin/go-humanize"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
)

// guarded is a source that stops when its context ends or it passes the limit.
type guarded struct {
	ctx    context.Context
	source stage.Source
	limits stage.Limits
	read   int64
	// err is the first error of reading, which no stage is to be blamed for.
	err error
}

// Guard returns a reader that stops when its context ends, or the stream passes the limit of an interchange.
func Guard(ctx context.Context, stream io.Reader, limits stage.Limits) io.Reader {
	guarded, _ := guard(ctx, stage.Source{Stream: stream}, limits.OrDefaults())
	return guarded.Stream
}

func guard(ctx context.Context, source stage.Source, limits stage.Limits) (stage.Source, *guarded) {
	g := &guarded{ctx: ctx, source: source, limits: limits}
	if source.Stored != nil {
		source.Stored = g
	} else {
		source.Stream = g
	}
	return source, g
}

func (g *guarded) ReadAt(p []byte, offset int64) (n int, err error) {
	if err = g.ctx.Err(); err == nil {
		n, err = g.source.Stored.ReadAt(p, offset)
	}
	return n, g.note(err)
}

func (g *guarded) Read(p []byte) (n int, err error) {
	if err = g.ctx.Err(); err == nil {
		n, err = g.source.Stream.Read(p)
	}
	g.read += int64(n)
	if excess := g.read - int64(g.limits.InterchangeSize); excess > 0 {
		n, err = n-int(min(int64(n), excess)), tooLarge(g.limits)
	}
	return n, g.note(err)
}

func (g *guarded) note(err error) error {
	if err != nil && g.err == nil && !errors.Is(err, io.EOF) {
		g.err = err
	}
	return err
}

func tooLarge(limits stage.Limits) error {
	return message.Failf(message.LimitExceeded, "the input is larger than the limit of %s; send it in parts, or raise limits.interchange_size",
		humanize.IBytes(uint64(limits.InterchangeSize)))
}

// freeExpansion is the size to which any input may grow, whatever limits.expansion says.
const freeExpansion = 64 << 20

// boundedWriter takes what a decoder or an encoder writes, until that passes a limit.
type boundedWriter struct {
	to            io.Writer
	limits        stage.Limits
	written, most int64
	// err is the first error of writing.
	err error
}

func newBoundedWriter(to io.Writer, inputSize int64, limits stage.Limits) *boundedWriter {
	expanded := min(float64(inputSize)*float64(limits.Expansion), math.MaxInt64/2)
	return &boundedWriter{to: to, limits: limits, most: min(max(int64(expanded), freeExpansion), int64(limits.InterchangeSize))}
}

func (w *boundedWriter) Write(p []byte) (n int, _ error) {
	switch w.written += int64(len(p)); {
	case w.err != nil:
	case w.written <= w.most:
		n, w.err = w.to.Write(p)
	case w.most == int64(w.limits.InterchangeSize):
		w.err = message.Failf(message.LimitExceeded, "it grows beyond the limit of %s; send it in parts, or raise limits.interchange_size",
			humanize.IBytes(uint64(w.most)))
	default:
		w.err = message.Failf(message.LimitExceeded, "it grows to over %d times its size, as a decompression bomb or a runaway command would make it; "+
			"if that is right, raise limits.expansion", w.limits.Expansion)
	}
	return n, w.err
}

// blame decides whose fault the error of a decoder or an encoder is. Trouble
// with its input or output comes first, as the stage's own error only follows from that.
func blame(ctx context.Context, err error, input *guarded, output *boundedWriter, code message.Code) error {
	if err == nil && output.err == nil {
		return nil
	}
	if cause := cmp.Or(ctx.Err(), output.err, input.err); cause != nil {
		return cause
	}
	if _, mayPass := errors.AsType[stage.Retryable](err); mayPass {
		return err
	}
	if failure, ok := errors.AsType[*message.Failure](err); ok {
		return failure
	}
	return message.Failf(code, "%v", err)
}
