package json

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/wording"
)

// cutter finds the documents in an input, and what stands around them.
type cutter struct {
	input
	// items names the members on the way to the documents' array. With none, they are at the top.
	items []string
	// skipsBadLines has a malformed one among JSON lines given to document.
	skipsBadLines bool
	// document takes each. If it is malformed, it comes with that failure.
	document func(d cut, malformed *message.Failure) error
	// envelope takes the object around the items, with {} in their place.
	envelope func(e located) error
}

// cut is the range of a document in the input, which is kept while it is handled.
type cut struct {
	from, to int64
	// isOnly is set for an object that is all of the input.
	isOnly bool
}

// Walk gives document each document of an input, and envelope the object around
// the items, with {} in their place. Both get valid JSON, which they must not keep.
func Walk(source stage.Source, items []string, document, envelope func(text []byte) error) error {
	c := &cutter{items: items, envelope: func(e located) error { return envelope(e.text) }}
	c.document = func(d cut, _ *message.Failure) error { return document(c.slice(d.from, d.to)) }
	if err := c.open(source, withDefaults(stage.Limits{})); err != nil {
		return err
	}
	return c.cutAll()
}

// start returns the first byte that is not white space, and its offset.
func (in *input) start() (first byte, offset int64, _ error) {
	if offset = in.seek(0, isNotSpace); offset < in.end() {
		return in.text[offset-in.base], offset, nil
	}
	if errors.Is(in.stopped, io.EOF) {
		return 0, 0, message.Failf(message.EmptyInput, "the input holds only white space; have it sent again")
	}
	return 0, 0, in.explain(in.stopped)
}

func (c *cutter) cutAll() error {
	first, start, err := c.start()
	switch {
	case err != nil:
		return err
	case first == '{' && c.items == nil:
		return c.lines(start)
	case first == '{':
		err = c.enveloped(start)
	case first == '/':
		err = c.failAt(start, message.MalformedJSON, noComments)
	case first != '[':
		err = c.failAt(start, message.MalformedJSON, "the input starts with %s, and not with the { or [ of JSON; send JSON, or give the pipeline another format", c.quoteLine(start))
	case c.items != nil:
		err = c.failAt(start, message.NoBody, "the input is an array, and so has no %s; leave items and envelope out to split it", pointerTo(c.items))
	default:
		if _, err = c.decoder.ReadToken(); err == nil {
			err = c.array()
		}
	}
	if err != nil {
		return c.explain(err)
	}
	return c.expectEnd()
}

// only reads an input that must be one value.
func (in *input) only() (cut, error) {
	if _, _, err := in.start(); err != nil {
		return cut{}, err
	}
	d, err := in.value()
	if err != nil {
		return d, in.explain(err)
	}
	d.isOnly = true
	return d, in.expectEnd()
}

func (in *input) value() (cut, error) {
	value, err := in.decoder.ReadValue()
	end := in.offset()
	if int64(len(value)) > int64(in.limits.DocumentSize) {
		err = errTooLarge
	}
	return cut{from: end - int64(len(value)), to: end}, err
}

func (in *input) expectEnd() error {
	if next := in.seek(in.offset(), isNotSpace); next < in.end() {
		return in.failAt(next, message.MalformedJSON, "%s follows the end of the JSON; remove it, or send several documents as an array or one to a line", in.quoteLine(next))
	}
	if errors.Is(in.stopped, io.EOF) {
		return nil
	}
	return in.explain(in.stopped)
}

// array reads from the first item to the closing bracket.
func (c *cutter) array() error {
	for c.kept = c.offset(); c.decoder.PeekKind() != ']'; c.kept = c.offset() {
		d, err := c.value()
		if err == nil {
			err = c.document(d, nil)
		}
		if err != nil {
			return err
		}
	}
	_, err := c.decoder.ReadToken()
	return err
}

// lines reads an input that starts with an object. If that takes several lines,
// nothing may follow, so that its end shows the input to be complete.
func (c *cutter) lines(start int64) error {
	for isFirst := true; start < c.end(); isFirst = false {
		c.kept = start
		d, err := c.value()
		var malformed *message.Failure
		if err == nil && c.text[start-c.base] != '{' {
			err = c.failAt(start, message.MalformedJSON, "%s is not an object, as each of these lines must be; correct or remove it", c.quoteLine(start))
		}
		if err != nil {
			if d, malformed, err = c.badLine(start, isFirst, err); err != nil {
				return err
			}
		}
		start = c.seek(d.to, isNotSpace)
		if d.isOnly = isFirst && start == c.end(); isFirst && spansLines(c.slice(d.from, d.to)) {
			err = c.expectEnd()
		}
		if err == nil {
			err = c.document(d, malformed)
		}
		if err != nil {
			return err
		}
	}
	return c.expectEnd()
}

func spansLines(text []byte) bool { return bytes.IndexByte(text, '\n') >= 0 }

// badLine cuts out a malformed line, and moves the decoder past it. That is
// safe only where the input is surely JSON lines, and the line has ended.
func (c *cutter) badLine(start int64, isFirst bool, cause error) (cut, *message.Failure, error) {
	if !c.skipsBadLines || isTooDeep(cause, c.limits.Depth) {
		return cut{}, nil, c.explain(cause)
	}
	end := c.seek(start, func(b byte) bool { return b == '\n' })
	next := c.seek(end, isNotSpace)
	var isLine bool
	switch {
	case c.stopped != nil && !errors.Is(c.stopped, io.EOF):
	case next == c.end():
		isLine = !isFirst && (end < next || !errors.Is(cause, io.ErrUnexpectedEOF))
	case c.text[next-1-c.base] == '\n':
		isLine = !isFirst || c.text[next-c.base] == '{' && c.faultOffset(cause) <= next
	}
	if !isLine {
		return cut{}, nil, c.explain(cause)
	}
	line := bytes.TrimRight(c.slice(start, end), " \t\r")
	failure := checkLine(line, c.limits)
	if failure == nil { // it starts a value that goes on, or is no object
		failure = located{text: line, start: firstPlace}.place(message.Failf(message.MalformedJSON, "the line is not an object; correct or remove it"), span{0, len(line)})
	}
	c.restart(end)
	return cut{from: start, to: start + int64(len(line))}, failure, nil
}

// checkLine says what is wrong with a line by itself, which has surely ended.
func checkLine(line []byte, limits stage.Limits) *message.Failure {
	in := input{limits: limits, text: line, stopped: io.EOF, cursor: firstPlace}
	in.restart(0)
	_, err := in.only()
	failure, _ := errors.AsType[*message.Failure](err) // bytes in memory give no other error
	if failure != nil && failure.Code == message.TruncatedJSON {
		failure.Code, failure.Message = message.MalformedJSON, "the line ends before its object does; complete it"
	}
	return failure
}

// enveloped reads an object that has the documents in an array within.
func (c *cutter) enveloped(start int64) error {
	c.kept = start
	e := located{start: c.placeOf(start)}
	if err := c.object(c.items, &e); err != nil {
		return err
	}
	e.text = append(e.text, c.slice(c.kept, c.offset())...)
	if e.gap > 0 {
		e.text[e.gap-1], e.text[e.gap] = '{', '}'
	}
	return c.envelope(e)
}

// object reads one on the way to the items. e gathers the text before them.
func (c *cutter) object(path []string, e *located) error {
	if _, err := c.decoder.ReadToken(); err != nil {
		return err
	}
	var others []string
	isFound := false
	for c.decoder.PeekKind() != '}' {
		token, err := c.decoder.ReadToken()
		if err != nil {
			return err
		}
		if name := token.String(); name == path[0] && !isFound { // a second fails with the envelope
			isFound, err = true, c.member(path, e)
		} else if _, err = c.decoder.ReadValue(); len(others) < 20 {
			others = append(others, wording.Start(name, 60))
		}
		if err != nil {
			return err
		}
	}
	_, err := c.decoder.ReadToken()
	if err != nil || isFound {
		return err
	}
	hint := "the object there is empty"
	if len(others) > 0 {
		hint = wording.Suggest(path[0], slices.Compact(others))
	}
	return c.failAt(c.offset()-1, message.NoBody, "the input has no %s, so correct it or the pipeline's items; %s", pointerTo(c.items[:len(c.items)-len(path)+1]), hint)
}

// member reads the value of the first name of a path.
func (c *cutter) member(path []string, e *located) error {
	kind, isLast := c.decoder.PeekKind(), len(path) == 1
	switch {
	case kind == '{' && !isLast:
		return c.object(path[1:], e)
	case kind == '[' && isLast:
		if _, err := c.decoder.ReadToken(); err != nil {
			return err
		}
		e.text = slices.Clone(c.slice(c.kept, c.offset()))
		if err := c.array(); err != nil {
			return err
		}
		c.kept = c.offset() - 1
		e.gap, e.afterGap = len(e.text), c.placeOf(c.kept)
		return nil
	}
	token, err := c.decoder.ReadToken()
	if err != nil || token.Kind() == 'n' && isLast { // which is how many programs write an empty list
		return err
	}
	wanted := "an object"
	if isLast {
		wanted = "an array"
	}
	return c.failAt(c.offset()-1, message.NoBody, "%s is not %s; correct the input, or the pipeline's items", pointerTo(c.items[:len(c.items)-len(path)+1]), wanted)
}
