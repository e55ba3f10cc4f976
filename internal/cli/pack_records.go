package cli

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

const recordBufferSize = 256 << 10

// recordReader reads what `split --json` wrote, whether or not another tool
// has since reordered or indented it. It is written by hand because
// encoding/json would take several times as long as all the rest of pack.
type recordReader struct {
	source        io.Reader
	ended         bool
	documentLimit int64
	// data[pos:] is unread, and lines counts the line breaks before data[counted].
	data                []byte
	pos, counted, lines int
	// promoted and distinguished hold the properties that matter, by their keys.
	promoted, distinguished map[string]*message.Property
	// layout is that of the last record. The next is nearly always the same but
	// for its values, and then needs no parsing.
	layout []recordValue
	// valueEnd is where the last value of the layout ended.
	valueEnd int

	record              splitRecord
	bodyBuffer, scratch []byte
}

// recordValue is one value of a record, with the keys and punctuation before it.
type recordValue struct {
	before   []byte
	role     valueRole
	property *message.Property
}

type valueRole uint8

const (
	ignoredValue valueRole = iota
	bodyValue
	statusValue
	propertyValue
	recordEnd
)

// splitRecord is one JSON object. It is borrowed until the next is read.
type splitRecord struct {
	start              int
	suspended, hasBody bool
	body               []byte
	properties         message.Context
}

// errShortRecord asks for more input.
var errShortRecord = errors.New("the record is cut short")

func newRecordReader(source io.Reader, cat *catalog.Catalog, documentLimit int64) *recordReader {
	r := &recordReader{
		source: source, documentLimit: documentLimit,
		promoted: map[string]*message.Property{}, distinguished: map[string]*message.Property{},
	}
	for _, d := range cat.Promoted() {
		if d.Promoted {
			r.promoted[d.Name.String()] = new(d.With(""))
		} else {
			r.distinguished[d.Name.Local()] = new(d.With(""))
		}
	}
	return r
}

// line is the line on which the last record starts.
func (r *recordReader) line() int {
	r.lines += bytes.Count(r.data[r.counted:r.record.start], []byte("\n"))
	r.counted = r.record.start
	return r.lines + 1
}

// next returns the next record, or io.EOF. Bad JSON is a *message.Failure.
func (r *recordReader) next() (*splitRecord, error) {
	for {
		_, err := r.peek()
		if r.record.start = r.pos; err == nil && !r.replay() {
			err = r.parse()
		}
		switch size := len(r.data) - r.record.start; {
		case err == nil:
			return &r.record, nil
		case r.ended && size == 0:
			return nil, io.EOF
		case r.ended || !errors.Is(err, errShortRecord):
			return nil, message.Failf(message.AssemblyFailed, "line %d: %v; expected JSON as `postroom split --json` writes it", r.line(), err)
		case int64(size) > 2*r.documentLimit+recordBufferSize: // room for every byte to be escaped
			return nil, message.Failf(message.LimitExceeded, "line %d: %s", r.line(), xmlscan.TooLarge(r.documentLimit))
		}
		if err := r.refill(); err != nil {
			return nil, err
		}
	}
}

// refill keeps the unfinished record and at least doubles it, so that starting
// records again takes linear time.
func (r *recordReader) refill() error {
	r.line()
	unread, buffer := r.data[r.record.start:], r.data[:cap(r.data)]
	if size := max(recordBufferSize, 2*len(unread)); size > len(buffer) {
		buffer = make([]byte, max(size, 2*len(buffer)))
	}
	kept := copy(buffer, unread)
	n, err := io.ReadFull(r.source, buffer[kept:])
	r.data, r.pos, r.counted, r.layout = buffer[:kept+n], 0, 0, r.layout[:0]
	if r.ended = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); r.ended {
		return nil
	}
	return err
}

func (r *recordReader) restart() {
	r.pos, r.record.suspended, r.record.hasBody, r.record.body, r.record.properties = r.record.start, false, false, nil, r.record.properties[:0]
}

// replay reads a record that has the layout of the last, or reports false.
func (r *recordReader) replay() bool {
	r.restart()
	for i := range r.layout {
		v := &r.layout[i]
		if !bytes.HasPrefix(r.data[r.pos:], v.before) {
			return false
		}
		if r.pos += len(v.before); v.role == recordEnd {
			return true
		}
		if r.value(v) != nil {
			return false
		}
	}
	return false
}

// parse reads any record, and notes its layout.
func (r *recordReader) parse() error {
	r.restart()
	r.layout, r.valueEnd = r.layout[:0], r.pos
	err := r.object(func(key []byte) error {
		switch string(key) {
		case "body":
			return r.learn(bodyValue, nil)
		case "status":
			return r.learn(statusValue, nil)
		case "promoted":
			return r.object(func(key []byte) error { return r.learn(propertyValue, r.promoted[string(key)]) })
		case "distinguished":
			return r.object(func(key []byte) error { return r.learn(propertyValue, r.distinguished[string(key)]) })
		default:
			return r.learn(ignoredValue, nil)
		}
	})
	r.layout = append(r.layout, recordValue{before: r.data[r.valueEnd:r.pos], role: recordEnd})
	return err
}

func (r *recordReader) learn(role valueRole, property *message.Property) error {
	v := recordValue{r.data[r.valueEnd:r.pos], role, property}
	err := r.value(&v)
	r.layout, r.valueEnd = append(r.layout, v), r.pos
	return err
}

// object calls member to read the value of each key.
func (r *recordReader) object(member func(key []byte) error) error {
	for separator := byte('{'); ; separator = ',' {
		if err := r.expect(separator); err != nil {
			return err
		}
		if c, _ := r.peek(); c == '}' {
			return r.expect('}')
		}
		key, err := r.text(&r.scratch)
		if err == nil {
			err = r.expect(':')
		}
		if err == nil {
			err = member(key)
		}
		if err != nil {
			return err
		}
		if c, _ := r.peek(); c == '}' {
			return r.expect('}')
		}
	}
}

func (r *recordReader) value(v *recordValue) (err error) {
	if c, _ := r.peek(); v.role == ignoredValue && c != '"' {
		return r.skipOther(c)
	}
	if v.role == bodyValue {
		r.record.hasBody = true
		r.record.body, err = r.text(&r.bodyBuffer)
		return err
	}
	text, err := r.text(&r.scratch)
	if v.role == statusValue {
		r.record.suspended = string(text) == "suspended"
	} else if p := v.property; p != nil {
		if p.Value != string(text) { // an envelope's values repeat, and so cost no allocation
			p.Value = string(text)
		}
		r.record.properties = append(r.record.properties, *p)
	}
	return err
}

// skipOther passes a value that starts with c and is not a string.
func (r *recordReader) skipOther(c byte) error {
	if '0' <= c && c <= '9' {
		end := r.pos
		for end < len(r.data) && ('0' <= r.data[end] && r.data[end] <= '9' || strings.IndexByte(".eE+-", r.data[end]) >= 0) {
			end++
		}
		r.pos = end
		return nil
	}
	// It is the error of a suspended record, or something that a user added.
	var value json.RawMessage
	err := json.NewDecoder(bytes.NewReader(r.data[r.pos:])).Decode(&value)
	if r.pos += len(value); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errShortRecord
	}
	return err
}

// peek skips white space.
func (r *recordReader) peek() (byte, error) {
	for ; r.pos < len(r.data); r.pos++ {
		if c := r.data[r.pos]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c, nil
		}
	}
	return 0, errShortRecord
}

func (r *recordReader) expect(want byte) error {
	c, err := r.peek()
	if err == nil && c != want {
		return fmt.Errorf("found %q in place of %c", r.data[r.pos:min(len(r.data), r.pos+20)], want)
	} else if err == nil {
		r.pos++
	}
	return err
}

// text reads a string: in place if it has no escape, and else into the buffer.
// It leaves the checking of characters to the XML scanner, which is stricter than JSON.
func (r *recordReader) text(buffer *[]byte) ([]byte, error) {
	if c, _ := r.peek(); c != '"' {
		return nil, r.expect('"')
	}
	src := r.data[r.pos+1:]
	for i := 0; i+wordSize <= len(src); i += wordSize {
		if n := plainBytes(binary.LittleEndian.Uint64(src[i:])); n < wordSize {
			if src[i+n] != '"' {
				break
			}
			r.pos += i + n + len(`""`)
			return src[:i+n], nil
		}
	}
	if len(*buffer) < len(src) {
		*buffer = make([]byte, cap(r.data))
	}
	written, read, err := unescape(*buffer, src)
	r.pos += 1 + read
	return (*buffer)[:written], err
}
