package cli

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// maxRecordSize leaves room for the largest document with every byte escaped.
const maxRecordSize = 2*xmlscan.DefaultDocumentSize + 1<<20

const recordBufferSize = 256 << 10

// recordReader reads what `split --json` wrote, whether or not another tool
// has since reordered or indented it. It is written by hand because
// encoding/json would take several times as long as all the rest of pack.
type recordReader struct {
	source io.Reader
	ended  bool
	buffer []byte
	// rest is the unread end of the buffer, and line the line that it starts on.
	rest []byte
	line int
	// promoted and distinguished hold the properties that matter, by their keys.
	promoted, distinguished map[string]message.Definition

	record  splitRecord
	scratch []byte
}

// splitRecord is one JSON object. It is borrowed until the next is read.
type splitRecord struct {
	line       int
	suspended  bool
	hasBody    bool
	body       []byte
	properties message.Context
}

// errShortRecord asks for more input.
var errShortRecord = errors.New("the record is cut short")

func newRecordReader(source io.Reader, cat *catalog.Catalog) *recordReader {
	r := &recordReader{
		source: source, line: 1,
		promoted: map[string]message.Definition{}, distinguished: map[string]message.Definition{},
	}
	for _, d := range cat.Promoted() {
		if d.Promoted {
			r.promoted[d.Name.String()] = d
		} else {
			r.distinguished[d.Name.Local()] = d
		}
	}
	return r
}

// next returns the next record, or io.EOF. Bad JSON is a *message.Failure.
func (r *recordReader) next() (*splitRecord, error) {
	for {
		_, err := r.peek()
		start, line := r.rest, r.line
		if err == nil {
			r.record = splitRecord{line: line, body: r.record.body[:0], properties: r.record.properties[:0]}
			err = r.object(r.member)
		}
		switch {
		case err == nil:
			return &r.record, nil
		case r.ended && len(start) == 0:
			return nil, io.EOF
		case r.ended || !errors.Is(err, errShortRecord):
			return nil, message.Failf(message.AssemblyFailed, "line %d: %v; expected JSON as `postroom split --json` writes it", r.line, err)
		case len(start) > maxRecordSize:
			return nil, message.Failf(message.LimitExceeded, "line %d: %s", line, xmlscan.TooLarge(xmlscan.DefaultDocumentSize))
		}
		r.line = line
		if err := r.refill(start); err != nil {
			return nil, err
		}
	}
}

// refill at least doubles the unread bytes, so that starting a record again
// costs no more than reading it twice.
func (r *recordReader) refill(unread []byte) error {
	if size := max(recordBufferSize, 4*len(unread)); size > 2*len(r.buffer) {
		r.buffer = make([]byte, size)
	}
	kept := copy(r.buffer, unread)
	n, err := io.ReadFull(r.source, r.buffer[kept:])
	r.rest = r.buffer[:kept+n]
	if r.ended = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); r.ended {
		return nil
	}
	return err
}

func (r *recordReader) member(key []byte) (err error) {
	switch string(key) {
	case "body":
		r.record.hasBody = true
		r.record.body, err = r.appendString(r.record.body[:0])
	case "status":
		r.scratch, err = r.appendString(r.scratch[:0])
		r.record.suspended = string(r.scratch) == "suspended"
	case "promoted":
		err = r.object(func(key []byte) error { return r.property(r.promoted, key) })
	case "distinguished":
		err = r.object(func(key []byte) error { return r.property(r.distinguished, key) })
	default:
		err = r.skipValue()
	}
	return err
}

func (r *recordReader) property(definitions map[string]message.Definition, key []byte) (err error) {
	d, matters := definitions[string(key)]
	if r.scratch, err = r.appendString(r.scratch[:0]); err == nil && matters {
		r.record.properties = r.record.properties.Set(d.With(string(r.scratch)))
	}
	return err
}

// object calls member to read the value of each key.
func (r *recordReader) object(member func(key []byte) error) (err error) {
	if err := r.expect('{'); err != nil {
		return err
	}
	for first := true; ; first = false {
		if c, _ := r.peek(); c == '}' {
			return r.expect('}')
		}
		if !first {
			if err := r.expect(','); err != nil {
				return err
			}
		}
		if r.scratch, err = r.appendString(r.scratch[:0]); err != nil {
			return err
		}
		if err := r.expect(':'); err != nil {
			return err
		}
		if err := member(r.scratch); err != nil {
			return err
		}
	}
}

func (r *recordReader) skipValue() error {
	c, err := r.peek()
	switch {
	case err != nil:
	case c == '"':
		r.scratch, err = r.appendString(r.scratch[:0])
	case '0' <= c && c <= '9':
		r.rest = bytes.TrimLeft(r.rest, "0123456789.eE+-")
	default: // the error of a suspended record, or something that a user added
		decoder := json.NewDecoder(bytes.NewReader(r.rest))
		var value json.RawMessage
		if err = decoder.Decode(&value); errors.Is(err, io.ErrUnexpectedEOF) {
			return errShortRecord
		}
		r.rest, r.line = r.rest[len(value):], r.line+bytes.Count(value, []byte("\n"))
	}
	return err
}

// peek skips white space.
func (r *recordReader) peek() (byte, error) {
	for ; len(r.rest) > 0; r.rest = r.rest[1:] {
		switch c := r.rest[0]; c {
		case '\n':
			r.line++
		case ' ', '\t', '\r':
		default:
			return c, nil
		}
	}
	return 0, errShortRecord
}

func (r *recordReader) expect(want byte) error {
	c, err := r.peek()
	if err != nil {
		return err
	}
	if c != want {
		return fmt.Errorf("found %q in place of %c", r.rest[:min(len(r.rest), 20)], want)
	}
	r.rest = r.rest[1:]
	return nil
}

// appendString decodes a string. It leaves the checking of characters to the
// XML scanner, which is stricter than JSON.
func (r *recordReader) appendString(dst []byte) ([]byte, error) {
	if err := r.expect('"'); err != nil {
		return dst, err
	}
	for src := r.rest; ; {
		dst, src = appendPlain(dst, src)
		if len(src) > 0 && src[0] == '"' {
			r.rest = src[1:]
			return dst, nil
		}
		if len(src) < 2 {
			return dst, errShortRecord
		}
		if c := jsonUnescapes[src[1]]; c != 0 {
			dst, src = append(dst, c), src[2:]
			continue
		}
		char, size, err := unicodeEscape(src)
		if err != nil {
			return dst, err
		}
		dst, src = utf8.AppendRune(dst, char), src[size:]
	}
}

var jsonUnescapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// appendPlain copies up to the first quote or backslash, eight bytes at a time.
func appendPlain(dst, src []byte) (extended, rest []byte) {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	for len(src) >= 8 {
		word := binary.LittleEndian.Uint64(src)
		dst = binary.LittleEndian.AppendUint64(dst, word)
		quotes, backslashes := word^(ones*'"'), word^(ones*'\\')
		if found := ((quotes - ones) | (backslashes - ones)) &^ word & highBits; found != 0 {
			n := bits.TrailingZeros64(found) / 8
			return dst[:len(dst)-8+n], src[n:]
		}
		src = src[8:]
	}
	n := slices.IndexFunc(src, func(c byte) bool { return c == '"' || c == '\\' })
	if n < 0 {
		n = len(src)
	}
	return append(dst, src[:n]...), src[n:]
}

// unicodeEscape reads \uXXXX, or two of them that make a surrogate pair.
func unicodeEscape(src []byte) (char rune, size int, err error) {
	const width = len(`\u0000`)
	unit := func(escape []byte) (rune, error) {
		if len(escape) < width {
			return 0, errShortRecord
		}
		n, err := strconv.ParseUint(string(escape[2:width]), 16, 16)
		if err != nil || string(escape[:2]) != `\u` {
			return 0, fmt.Errorf("the escape %q stands for no character", src[:width])
		}
		return rune(n), nil
	}
	if char, err = unit(src); err != nil || !utf16.IsSurrogate(char) {
		return char, width, err
	}
	low, err := unit(src[width:])
	if char = utf16.DecodeRune(char, low); err == nil && char == utf8.RuneError {
		err = fmt.Errorf("the escape %q stands for no character", src[:2*width])
	}
	return char, 2 * width, err
}
