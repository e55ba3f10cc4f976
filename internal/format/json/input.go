package json

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

const readSize = 64 << 10

var errTooLarge = errors.New("the value is too large")

// input feeds a decoder with UTF-8, and keeps the text from the start of the
// current value, which the decoder does not. Offsets count from the start of the input.
type input struct {
	limits  stage.Limits
	decoder jsontext.Decoder
	source  io.Reader
	// stopped is io.EOF once text reaches the end of the input, or else why no more can be read.
	stopped error
	// text starts at base. What is before kept is no longer needed, and what is before given has gone to the decoder.
	text              []byte
	base, kept, given int64
	// origin is where the decoder started.
	origin int64
	// cursor is the place of the latest offset that was asked for.
	cursor       place
	cursorOffset int64
}

// place is a line and a column, which counts characters. Both start at 1.
type place struct{ line, column int }

var firstPlace = place{1, 1}

func (p place) after(text []byte) place {
	if last := bytes.LastIndexByte(text, '\n'); last >= 0 {
		p, text = place{p.line + bytes.Count(text, []byte("\n")), 1}, text[last+1:]
	}
	return place{p.line, p.column + utf8.RuneCount(text)}
}

// open takes the character set from a byte order mark, or else from the transport.
func (in *input) open(source stage.Source, limits stage.Limits) error {
	const longestMark = 4
	raw := bufio.NewReaderSize(source.Open(), longestMark)
	head, err := raw.Peek(longestMark)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	from, name, markSize := xmlscan.DetectCharset(head, cmp.Or(source.Charset, "UTF-8"))
	switch {
	case from == nil:
		return message.Failf(message.BadEncoding, "the character set %q is unknown; use a name such as UTF-8 or windows-1252", name)
	case from != unicode.UTF8:
		in.source = transform.NewReader(bufio.NewReaderSize(raw, readSize), xmlscan.NewStrictDecoder(from, name))
	case len(head) > 1 && (head[0] == 0) != (head[1] == 0):
		return message.Failf(message.BadEncoding, "the text has NUL bytes, as UTF-16 with no byte order mark does; save it as UTF-8")
	default:
		in.source = raw
	}
	_, _ = raw.Discard(markSize) // it has been peeked at
	room := int64(readSize)
	if source.Size >= 0 {
		room = min(room, source.Size+1)
	}
	in.text, in.limits, in.cursor = make([]byte, 0, room), limits, firstPlace
	in.restart(0)
	return nil
}

// restart has the decoder begin again at an offset that is still kept.
func (in *input) restart(offset int64) {
	in.origin, in.given = offset, offset
	in.decoder.Reset(in, jsontext.AllowDuplicateNames(true)) // xmlWriter finds those, and fails only their document
}

// Read is for the decoder.
func (in *input) Read(p []byte) (int, error) {
	if in.given == in.end() && !in.readMore() {
		return 0, in.stopped
	}
	n := copy(p[:min(len(p), readSize)], in.text[in.given-in.base:])
	in.given += int64(n)
	return n, nil
}

// readMore reports whether the text has grown.
func (in *input) readMore() bool {
	if in.stopped == nil && in.end()-in.kept > int64(in.limits.DocumentSize)+readSize {
		in.stopped = errTooLarge
	}
	if in.stopped != nil {
		return false
	}
	if len(in.text) == cap(in.text) {
		in.placeOf(in.kept)
		in.text, in.base = append(in.text[:0], in.text[in.kept-in.base:]...), in.kept
		if room := min(len(in.text), int(in.limits.DocumentSize)+2*readSize-len(in.text)); cap(in.text)-len(in.text) < room {
			in.text = append(make([]byte, 0, len(in.text)+room), in.text...) // slices.Grow would go far beyond the limit
		}
	}
	n := 0
	for n == 0 && in.stopped == nil {
		n, in.stopped = in.source.Read(in.text[len(in.text):min(cap(in.text), len(in.text)+readSize)])
	}
	in.text = in.text[:len(in.text)+n]
	return n > 0
}

func (in *input) end() int64 { return in.base + int64(len(in.text)) }

// offset is where the decoder's latest token or value ends.
func (in *input) offset() int64 { return in.origin + in.decoder.InputOffset() }

// slice is valid until more is read.
func (in *input) slice(from, to int64) []byte { return in.text[from-in.base : to-in.base] }

// placeOf moves the cursor to an offset, which must not be before it. So no text is counted twice.
func (in *input) placeOf(offset int64) place {
	in.cursor, in.cursorOffset = in.cursor.after(in.slice(in.cursorOffset, offset)), offset
	return in.cursor
}

// seek returns the offset of the first byte from an offset on that is wanted, or else of the end.
func (in *input) seek(offset int64, isWanted func(byte) bool) int64 {
	for in.reach(offset) && !isWanted(in.text[offset-in.base]) {
		offset++
	}
	return offset
}

// reach reads up to the byte at an offset, and reports whether there is one.
func (in *input) reach(offset int64) bool {
	for offset >= in.end() {
		if !in.readMore() {
			return false
		}
	}
	return true
}

func isNotSpace(c byte) bool { return c != ' ' && c != '\t' && c != '\r' && c != '\n' }
