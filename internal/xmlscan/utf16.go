package xmlscan

import (
	"errors"
	"io"
	"sync"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	utf16Little = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	utf16Big    = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
)

const (
	pieceSize   = 128 << 10
	piecesAhead = 6
)

// utf16Reader decodes several pieces of its source at once, as decoding takes
// three times as long as scanning. The source is read only within Read, and a
// piece's goroutine waits for nothing, so there is nothing to close.
type utf16Reader struct {
	source io.Reader // nil once it has ended or failed
	from   encoding.Encoding
	name   string
	// carried is the half of a surrogate pair that the latest piece would have ended in.
	carried []byte
	queue   []*piece
}

type piece struct {
	raw     [pieceSize]byte
	decoded [pieceSize / 2 * 3]byte
	// done guards unread and err, which comes after it.
	done   sync.WaitGroup
	unread []byte
	err    error
}

var pieces = sync.Pool{New: func() any { return new(piece) }}

func (r *utf16Reader) Read(space []byte) (int, error) {
	for r.source != nil && len(r.queue) < piecesAhead {
		r.startPiece()
	}
	if len(r.queue) == 0 {
		return 0, io.EOF
	}
	p := r.queue[0]
	p.done.Wait()
	n := copy(space, p.unread)
	if p.unread = p.unread[n:]; len(p.unread) > 0 {
		return n, nil
	}
	err := p.err
	if r.queue = r.queue[1:]; err != nil {
		r.source, r.queue = nil, nil
	}
	pieces.Put(p)
	return n, err
}

func (r *utf16Reader) startPiece() {
	p, _ := pieces.Get().(*piece)
	size := copy(p.raw[:], r.carried)
	n, readErr := readFull(r.source, p.raw[size:])
	raw := p.raw[:size+n]
	if r.carried = r.carried[:0]; readErr != nil {
		r.source = nil
	} else if last := raw[len(raw)-2:]; r.startsPair(last) {
		raw, r.carried = raw[:len(raw)-2], append(r.carried, last...)
	}
	r.queue = append(r.queue, p)
	p.done.Go(func() {
		n, _, err := NewStrictDecoder(r.from, r.name).Transform(p.decoded[:], raw, errors.Is(readErr, io.EOF))
		switch short := errors.Is(err, transform.ErrShortSrc); {
		case short && readErr == nil: // the piece ends in a surrogate that has no partner
			err = errBadBytes(r.name)
		case short || err == nil:
			err = readErr
		}
		p.unread, p.err = p.decoded[:n], err
	})
}

func (r *utf16Reader) startsPair(unit []byte) bool {
	high := unit[0]
	if r.from == utf16Little {
		high = unit[1]
	}
	return 0xD8 <= high && high <= 0xDB
}
