package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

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
	promoted, distinguished map[string]*recordProperty
	// layout locates the values of the last record, which is data[lastStart:lastEnd].
	// The next is nearly always the same but for a few of them, and then needs no parsing.
	layout             []recordValue
	lastStart, lastEnd int

	record              splitRecord
	bodyBuffer, scratch []byte
	// drained counts the bytes of a long body that are in bodyBuffer and gone from data.
	drained int
}

// recordValue is the value in data[from:to].
type recordValue struct {
	from, to int
	role     valueRole
	property *recordProperty
}

// recordProperty becomes a string only when it is asked for, as few ever are.
type recordProperty struct {
	message.Property
	text []byte
}

type valueRole uint8

const (
	ignoredValue valueRole = iota
	bodyValue
	statusValue
	propertyValue
)

// splitRecord is one JSON object. It is borrowed until the next is read.
type splitRecord struct {
	start              int
	suspended, hasBody bool
	body               []byte
	properties         []*recordProperty
}

// Lookup implements message.Properties.
func (r *splitRecord) Lookup(name message.Name) (message.Property, bool) {
	for _, p := range r.properties {
		if p.Name == name {
			if p.Value != string(p.text) {
				p.Value = string(p.text)
			}
			return p.Property, true
		}
	}
	return message.Property{}, false
}

// errShortRecord asks for more input.
var errShortRecord = errors.New("the record is cut short")

func newRecordReader(source io.Reader, cat *catalog.Catalog, documentLimit int64) *recordReader {
	r := &recordReader{
		source: source, documentLimit: documentLimit,
		promoted: map[string]*recordProperty{}, distinguished: map[string]*recordProperty{},
	}
	for _, d := range cat.Promoted() {
		if d.Promoted {
			r.promoted[d.Name.String()] = &recordProperty{Property: d.With("")}
		} else {
			r.distinguished[d.Name.Local()] = &recordProperty{Property: d.With("")}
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
			if r.lastStart, r.lastEnd = r.record.start, r.pos; r.drained > 0 {
				r.layout, r.drained = r.layout[:0], 0
			}
			return &r.record, nil
		case r.ended && size == 0:
			return nil, io.EOF
		case r.ended || !errors.Is(err, errShortRecord):
			return nil, message.Failf(message.AssemblyFailed, "line %d: %v; expected JSON as `postroom split --json` writes it", r.line(), err)
		case int64(size+r.drained) > 2*r.documentLimit+recordBufferSize: // room for every byte to be escaped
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
		r.scratch = make([]byte, len(buffer))
	}
	kept := copy(buffer, unread)
	n, err := io.ReadFull(r.source, buffer[kept:])
	r.data, r.pos, r.counted, r.layout = buffer[:kept+n], 0, 0, r.layout[:0]
	if r.ended = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); r.ended {
		return nil
	}
	return err
}

// replay reads a record by its differences from the last. It reports false
// unless they all lie within values.
func (r *recordReader) replay() bool {
	if len(r.layout) == 0 {
		return false
	}
	// What stood at old in the last record stands at r.pos in this one.
	for old, rest := r.lastStart, r.layout; ; rest = rest[1:] {
		sameUntil, shift := old+commonPrefix(r.data[old:r.lastEnd], r.data[r.pos:]), r.pos-old
		for ; len(rest) > 0 && rest[0].to < sameUntil; rest = rest[1:] {
			rest[0].from += shift
			rest[0].to += shift
		}
		if len(rest) == 0 {
			r.pos = sameUntil + shift
			return sameUntil == r.lastEnd
		}
		v := &rest[0]
		if old, r.pos = v.to, v.from+shift; sameUntil < v.from || r.value(v) != nil {
			return false
		}
	}
}

// parse reads any record, and notes its layout.
func (r *recordReader) parse() error {
	r.pos, r.layout = r.record.start, r.layout[:0]
	r.record = splitRecord{start: r.pos, properties: r.record.properties[:0]}
	return r.object(func(key []byte) error {
		switch string(key) {
		case "body":
			if r.record.hasBody {
				return errors.New(`the record has "body" twice`)
			}
			r.record.hasBody = true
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
}

func (r *recordReader) learn(role valueRole, property *recordProperty) error {
	if property != nil {
		r.record.properties = append(r.record.properties, property)
	}
	r.layout = append(r.layout, recordValue{role: role, property: property})
	return r.value(&r.layout[len(r.layout)-1])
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
		key, err := r.text()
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

// value reads a value, and notes where it is.
func (r *recordReader) value(v *recordValue) (err error) {
	var text []byte
	v.from = r.pos
	switch c, _ := r.peek(); {
	case v.role == bodyValue:
		err = r.body()
	case v.role == ignoredValue && c != '"':
		err = r.skipOther(c)
	default:
		text, err = r.text()
	}
	if v.to = r.pos; v.role == statusValue {
		r.record.suspended = string(text) == "suspended"
	} else if v.property != nil {
		v.property.text = append(v.property.text[:0], text...)
	}
	return err
}

// skipOther passes a value that starts with c and is not a string.
func (r *recordReader) skipOther(c byte) error {
	if '0' <= c && c <= '9' {
		for r.pos < len(r.data) && inNumber(r.data[r.pos]) {
			r.pos++
		}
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

func inNumber(c byte) bool {
	return '0' <= c && c <= '9' || c == '.' || c == 'e' || c == 'E' || c == '+' || c == '-'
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

// text reads a string, which is borrowed until the next. It leaves the checking
// of characters to the XML scanner, which is stricter than JSON.
func (r *recordReader) text() ([]byte, error) {
	if c, _ := r.peek(); c != '"' {
		return nil, r.expect('"')
	}
	written, read, err := unescape(r.scratch, r.data[r.pos+1:])
	r.pos += 1 + read
	return r.scratch[:written], err
}

// body reads the document. Of one that is cut short, it moves what there is out
// of data, so that a long document is decoded once and held once.
func (r *recordReader) body() error {
	if c, _ := r.peek(); c != '"' {
		return r.expect('"')
	}
	r.pos++
	src := r.data[r.pos:]
	if size := r.drained + len(src); size > len(r.bodyBuffer) {
		const growth = 8 // room that is never written costs nothing, and copies do
		grown := make([]byte, max(size, int(min(growth*int64(size), r.documentLimit)), size+size/2))
		copy(grown, r.bodyBuffer[:r.drained])
		r.bodyBuffer = grown
	}
	written, read, err := unescape(r.bodyBuffer[r.drained:], src)
	if err != nil {
		r.data, r.drained = append(r.data[:r.pos], src[read:]...), r.drained+written
		return err
	}
	r.record.body, r.pos = r.bodyBuffer[:r.drained+written], r.pos+read
	return nil
}
