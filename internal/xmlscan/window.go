package xmlscan

import (
	"errors"
	"io"
)

const (
	blockSize       = 64 // bytes to a bitmap word
	defaultReadSize = 128 << 10

	blankBlock = "                                                                "
)

// window is the part of the decoded input that is in memory.
//
//	buf[:blockSize]          history, which classify looks back into
//	buf[:end]                checked characters; the last may be cut short
//	buf[end:end+blockSize]   zeros, which match nothing and so stop every loop
//
// Until the input ends, end is a multiple of blockSize. The stop bitmaps have
// a bit set at end.
type window struct {
	buf  []byte
	end  int
	base Offset // the offset of buf[0]
	bitmaps

	source   io.Reader
	unread   []byte     // read while finding the character set; it comes before source
	head     *[512]byte // apart, so that New does not copy it
	charset  string
	readSize int
	// stop says why nothing follows end: io.EOF, a read error or an *Error.
	stop  error
	sawCR bool

	// origin is the offset of the input's first byte, unless it is transcoded.
	origin     Offset
	transcoded bool

	cursor position
}

func (w *window) reset(r io.Reader, options Options) {
	// Offsets go on from the last input's, as remembered names still carry those.
	w.base += Offset(w.end)
	w.source, w.unread, w.charset = r, nil, options.Charset
	w.stop, w.sawCR, w.end = nil, false, 0
	if w.head == nil {
		w.head = new([512]byte)
	}
	if w.readSize = options.readSize; w.readSize == 0 {
		w.readSize = defaultReadSize
	}
	w.reserve(2*blockSize + w.readSize)
	copy(w.buf, blankBlock)
	w.end = blockSize
	w.origin, w.transcoded = w.offset(blockSize), false
	w.cursor = position{offset: w.offset(blockSize), line: 1, column: 1}
	w.terminate()
}

func (w *window) offset(i int) Offset          { return w.base + Offset(i) }
func (w *window) index(o Offset) int           { return int(o - w.base) }
func (w *window) slice(from, to Offset) []byte { return w.buf[from-w.base : to-w.base : to-w.base] }

// reserve makes room for size bytes and the zeros after them.
func (w *window) reserve(size int) {
	size += 6 * blockSize // 48 bytes of each bitmap
	if size <= len(w.buf) {
		return
	}
	size = roundUp(size + size/2)
	grow := func(old []byte, size int) []byte { return append(make([]byte, 0, size), old...)[:size] }
	w.buf = grow(w.buf[:w.end], size)
	for _, m := range w.all() {
		*m = grow(*m, size/8)
	}
}

func roundUp(n int) int { return (n + blockSize - 1) &^ (blockSize - 1) }

// discard drops the first n bytes, a multiple of blockSize.
func (w *window) discard(n int) {
	copy(w.buf, w.buf[n:w.end])
	for _, m := range w.all() {
		copy(*m, (*m)[n/8:w.end/8])
	}
	w.base += Offset(n)
	w.end -= n
}

// fill reads size more bytes, or all that are left. Reading until the space is
// full is what makes results independent of how the reader cuts its data.
func (w *window) fill(size int) {
	w.reserve(w.end + size)
	from := w.end
	space := w.buf[from : from+size]
	n := copy(space, w.unread)
	w.unread = w.unread[n:]
	read, err := readFull(w.source, space[n:])
	w.end += n + read
	w.stop = err

	to := w.end
	if w.stop != nil {
		to = roundUp(w.end + 1)
		copy(w.buf[w.end:to], blankBlock)
	}
	found := classify(w.buf, from, to, &w.bitmaps)
	w.sawCR = w.sawCR || found&foundCR != 0
	if found&foundSuspect != 0 {
		if i, fault := firstBadChar(w.buf[:w.end], from, errors.Is(w.stop, io.EOF)); fault != nil {
			w.end, w.stop = i, fault
		}
	}
	w.terminate()
}

func (w *window) terminate() {
	clear(w.buf[w.end : w.end+blockSize])
	w.textStops.set(w.end)
	w.valueStops.set(w.end)
	w.solid.set(w.end)
}

// readFull differs from io.ReadFull in passing on the reader's own error, so
// that a broken connection's io.ErrUnexpectedEOF is not taken for a short file.
func readFull(r io.Reader, space []byte) (n int, err error) {
	for n < len(space) && err == nil {
		var read int
		read, err = r.Read(space[n:])
		n += read
	}
	return n, err
}

// What the scanning functions return in place of an index.
const (
	short   = -1 - iota // the token runs past the end of the window
	failed              // s.err is set
	crowded             // too many names are remembered
)

// resume deals with a result that is not an index. It returns the index at
// which to scan the token again, which was at start, or else failed.
func (s *Scanner) resume(result, start int, keepText bool) int {
	switch {
	case result == failed:
		return failed
	case result == crowded:
		s.forget(s.cur)
		return start
	case s.stop != nil:
		return s.failAtEnd()
	}
	token := s.offset(start)
	keep := token
	if keepText {
		keep = min(keep, s.textFrom)
	}
	if int64(s.offset(s.end)-min(keep, s.heldSince))-int64(s.readSize) > s.limits.DocumentSize {
		return s.failTooLarge(start)
	}
	if s.err = s.spill(keep); s.err != nil {
		s.kind = Done
		return failed
	}
	if drop := (s.index(min(keep, s.held)) - blockSize) &^ (blockSize - 1); drop > 0 {
		s.moveCursor(s.offset(drop))
		s.discard(drop)
	}
	// A long token is scanned again from its start, so reads must double.
	size := min(int64(s.offset(s.end)-token), s.limits.DocumentSize/8)
	s.fill(max(s.readSize, roundUp(int(size))))
	return min(s.index(token), s.end)
}
