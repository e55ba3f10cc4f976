package box

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	"github.com/postroom-io/postroom/internal/message"
)

// Stored is a message as the store holds it. Its contexts and body are shared
// and must not be changed. Body is nil where it is large or was not loaded, so
// use Open or Bytes. Original is always nil, so use Unmapped.
type Stored struct {
	message.Message
	// Size is the length of the body.
	Size int64
	// Received is when it was first published. A resume does not change it.
	Received                      time.Time
	ReceivePort, Location, Source string

	home *home
	// published is later than Received for the replacement of a resumed message.
	published   instant
	replacement bool
	// found is the number of documents in its interchange.
	found int
	// The body starts at that segment or, with none, at that offset in the chunk.
	segment, offset int64
	// unmapped is where the body from before a map is, if it has one.
	unmapped *placement
}

// placement is an extent and, for a small body, its offset in the chunk.
type placement struct {
	extent
	offset int64
}

// Unmapped returns the message with the body that was added as its Original, or
// nil if it had none.
func (m *Stored) Unmapped() *Stored {
	if m.unmapped == nil {
		return nil
	}
	before := *m
	before.replaceBody(m.unmapped.extent)
	before.offset, before.unmapped = m.unmapped.offset, nil
	return &before
}

// AsFailed returns the message that an error message took the place of, with
// the context that it had. Any other message it returns as it is.
func (m *Stored) AsFailed() *Stored {
	if m.Failed == nil {
		return m
	}
	failed := *m
	failed.Message = *m.Failed
	failed.Body = m.Body
	return &failed
}

// extent is a body's size and its first segment, which is 0 for a small body.
type extent struct {
	Segment int64 `json:"segment"`
	Size    int64 `json:"size"`
}

func (m *Stored) replaceBody(e extent) { m.Body, m.Size, m.segment = nil, e.Size, e.Segment }

// Open streams the body. Where it is damaged, Read returns a *message.Failure.
func (m *Stored) Open(ctx context.Context) io.Reader {
	if m.Body != nil {
		return bytes.NewReader(m.Body)
	}
	return &bodyReader{runner: m.home.store.read(ctx), home: m.home, segment: m.segment, offset: m.offset, left: m.Size}
}

// Bytes returns the whole body.
func (m *Stored) Bytes(ctx context.Context) ([]byte, error) {
	if m.Body != nil {
		return m.Body, nil
	}
	body := make([]byte, m.Size)
	_, err := io.ReadFull(m.Open(ctx), body)
	return body, err
}

type bodyReader struct {
	runner
	home                  *home
	segment, offset, left int64
	ready                 []byte
}

func (b *bodyReader) Read(p []byte) (int, error) {
	if b.left == 0 {
		return 0, io.EOF
	}
	if len(b.ready) == 0 {
		if err := b.fill(); err != nil {
			return 0, err
		}
	}
	n := copy(p, b.ready)
	b.ready, b.left = b.ready[n:], b.left-int64(n)
	return n, nil
}

// fill reads the next segment. Segment 0 is the chunk's small bodies.
func (b *bodyReader) fill() error {
	var frame []byte
	err := b.query("SELECT bodies FROM piece WHERE owner = ? AND part = ? AND number = ?", b.home.owner, b.home.part, b.segment).scan(&frame)
	switch {
	case err != nil && b.dialect.diagnose(err) == corrupt:
		return damaged(b.home.chunk, errors.Unwrap(err))
	case err != nil:
		return err
	case frame == nil:
		return damaged(b.home.chunk, errMissing)
	}
	data, err := openFrame(frame)
	if err != nil {
		return damaged(b.home.chunk, err)
	}
	start, size := int64(0), min(b.left, segmentBytes)
	if b.segment == 0 {
		start = b.offset
	}
	if start+size > int64(len(data)) {
		return damaged(b.home.chunk, errMissing)
	}
	b.ready = data[start : start+size]
	b.segment++
	return nil
}

// cutSegments reads a body to its end, and gives each segment to keep.
func cutSegments(body io.Reader, keep func(data []byte) error) (size int64, err error) {
	for {
		// io.ReadFull would hide a reader's own ErrUnexpectedEOF.
		segment := bytes.NewBuffer(make([]byte, 0, segmentBytes+bytes.MinRead))
		n, err := segment.ReadFrom(io.LimitReader(body, segmentBytes))
		if err == nil && n > 0 {
			err = keep(segment.Bytes())
		}
		if size += n; err != nil || n < segmentBytes {
			return size, err
		}
	}
}
