package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// recordReader reads what `split --json` wrote, whether or not another tool
// has since reordered or indented it.
type recordReader struct {
	input         recordInput
	decoder       *jsontext.Decoder
	documentLimit int64
	// promoted and distinguished hold the properties that matter, by their keys.
	promoted, distinguished map[string]message.Definition

	record    splitRecord
	key, text []byte
}

// splitRecord is one JSON object. It is borrowed until the next is read.
type splitRecord struct {
	line               int // on which it starts
	suspended, hasBody bool
	body               []byte
	properties         message.Context
}

// recordInput counts lines and limits the size of a record, as the decoder does neither.
type recordInput struct {
	source     io.Reader
	lineBreaks int
	room       int64
	// err is the source's own failure, which is no fault of the JSON.
	err error
}

var errRecordTooLarge = errors.New("the record is too large")

func (in *recordInput) Read(p []byte) (int, error) {
	const mostAhead = 4 << 10 // each record counts the lines in what has been read ahead
	if in.room < 0 {
		return 0, errRecordTooLarge
	}
	n, err := in.source.Read(p[:min(len(p), mostAhead)])
	in.room -= int64(n)
	in.lineBreaks += bytes.Count(p[:n], []byte("\n"))
	if !errors.Is(err, io.EOF) {
		in.err = err
	}
	return n, err
}

func newRecordReader(source io.Reader, cat *catalog.Catalog, documentLimit int64) *recordReader {
	r := &recordReader{
		input: recordInput{source: source}, documentLimit: documentLimit,
		promoted: map[string]message.Definition{}, distinguished: map[string]message.Definition{},
	}
	r.decoder = jsontext.NewDecoder(&r.input)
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
	const roomForProperties = 256 << 10
	r.input.room = 2*min(r.documentLimit, 1<<60) + roomForProperties // every byte may be escaped
	r.decoder.PeekKind()                                             // which reads up to the record's start
	ahead := bytes.TrimLeft(r.decoder.UnreadBuffer(), " \t\r\n")
	line := 1 + r.input.lineBreaks - bytes.Count(ahead, []byte("\n"))
	r.record = splitRecord{line: line, body: r.record.body[:0], properties: r.record.properties[:0]}

	err := r.object("a record", r.member)
	switch {
	case err == nil:
		return &r.record, nil
	case r.input.err != nil:
		return nil, r.input.err
	case errors.Is(err, io.EOF):
		return nil, io.EOF
	case errors.Is(err, errRecordTooLarge):
		return nil, message.Failf(message.LimitExceeded, "line %d: %s", line, xmlscan.TooLarge(r.documentLimit))
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("the record is cut short")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		err = syntax.Err
	}
	return nil, message.Failf(message.AssemblyFailed, "line %d: %v; expected JSON as `postroom split --json` writes it", line, err)
}

// object calls member to read the value of each key, which is then in r.key.
func (r *recordReader) object(what string, member func() error) error {
	start, err := r.decoder.ReadToken()
	if err == nil && start.Kind() != '{' {
		return fmt.Errorf("%s is not an object", what)
	}
	for err == nil && r.decoder.PeekKind() != '}' {
		if err = r.readString(&r.key); err == nil {
			err = member()
		}
	}
	if err == nil {
		_, err = r.decoder.ReadToken()
	}
	return err
}

func (r *recordReader) member() error {
	switch string(r.key) {
	case "body":
		r.record.hasBody = true
		return r.readString(&r.record.body)
	case "status":
		err := r.readString(&r.text)
		r.record.suspended = string(r.text) == "suspended"
		return err
	case "promoted":
		return r.object(`"promoted"`, func() error { return r.property(r.promoted) })
	case "distinguished":
		return r.object(`"distinguished"`, func() error { return r.property(r.distinguished) })
	default:
		return r.decoder.SkipValue()
	}
}

func (r *recordReader) property(known map[string]message.Definition) error {
	err := r.readString(&r.text)
	if d, found := known[string(r.key)]; found {
		r.record.properties = append(r.record.properties, d.With(string(r.text)))
	}
	return err
}

// readString reads a key or a value into a buffer that it reuses.
func (r *recordReader) readString(into *[]byte) error {
	value, err := r.decoder.ReadValue()
	if err != nil {
		return err
	}
	if value.Kind() != '"' {
		return fmt.Errorf("the value of %s is not a string", wording.Quote(r.key))
	}
	*into, err = jsontext.AppendUnquote((*into)[:0], value)
	return err
}
