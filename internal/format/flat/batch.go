package flat

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strconv"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/spool"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/wording"
)

// batch implements stage.Batch.
type batch struct {
	*assembler
	sink    io.Writer
	tempDir string
	// isSingle is set where the one message may choose the character set.
	isSingle bool
	// document writes the documents, and part the header and trailer.
	document, part writer
	// plan is that of the latest document.
	plan  *plan
	count int
	// values has an entry for each slot, and preserved is the header's XML if the documents bring it.
	values    []string
	preserved string
	// waiting holds the documents until the header is written, if that holds their number.
	waiting *spool.Buffer
	// first and latest are the layouts of the documents at either end.
	first, latest *layout
	// err is the first fault after which the output cannot be completed.
	err error
}

// Count implements stage.Batch.
func (b *batch) Count() int { return b.count }

// Content implements stage.Batch.
func (b *batch) Content() stage.Content {
	return stage.Content{MediaType: "text/plain", Charset: b.document.sizer.name}
}

// Add implements stage.Batch.
func (b *batch) Add(properties message.Properties, body []byte) error {
	if b.err != nil {
		return b.err
	}
	text, err := b.prepare(properties, body)
	if err != nil {
		return err
	}
	if b.count == 0 {
		b.first = b.plan.layout
		b.err = b.begin()
	}
	out := b.sink
	if b.waiting != nil {
		out = b.waiting
	}
	if b.count > 0 {
		b.err = b.put(out, breakAfter(b.latest, b.latest))
	}
	if b.err == nil {
		b.err = b.put(out, text)
	}
	b.count, b.latest = b.count+1, b.plan.layout
	return b.err
}

// prepare returns a document's text, and makes sure that it can stand under the header.
func (b *batch) prepare(properties message.Properties, body []byte) (_ []byte, err error) {
	w := &b.document
	if err := w.read(body, b.Limits); err != nil {
		return nil, err
	}
	if root := w.elements[rootElement].name; b.plan == nil || b.plan.Root != root {
		if b.plan, err = b.planFor(root); err != nil {
			return nil, err
		}
	}
	if b.validator != nil {
		if err := b.validator.Check(bytes.NewReader(body), ""); err != nil {
			return nil, err
		}
	}
	if b.count == 0 {
		err = b.settle(b.plan.layout, properties, 1)
	} else {
		err = b.agree(properties)
	}
	if err != nil {
		return nil, err
	}
	w.fills = w.fills[:0]
	for _, d := range b.plan.demotions {
		p, found := b.fixed.Lookup(d.property)
		if !found {
			p, _ = properties.Lookup(d.property)
		}
		w.fills = append(w.fills, fill{field: d.field, text: p.Value})
	}
	text, failure := w.write(b.plan.root)
	if failure != nil {
		return nil, failure
	}
	return text, nil
}

// settle takes the character set and the values for the header and trailer, and tries them out.
func (b *batch) settle(l *layout, properties message.Properties, count int) (err error) {
	choosing := properties
	if !b.isSingle {
		choosing = message.Context(nil)
	}
	if b.document.sizer.charset, err = b.charsetFor(l, choosing); err != nil {
		return err
	}
	b.document.sizer.known, b.values = nil, b.values[:0]
	b.part.sizer = b.document.sizer
	for _, s := range b.slots {
		p, _ := properties.Lookup(s.property)
		if s.override != nil {
			p.Value = s.override.Expand(properties)
		}
		b.values = append(b.values, p.Value)
	}
	header, _ := properties.Lookup(message.FlatFileHeaderDocument.Name)
	b.preserved = header.Value
	for _, part := range b.parts() {
		if _, err := b.render(part, count); err != nil {
			return err
		}
	}
	return nil
}

// agree refuses a document that would stand under another's header or trailer.
func (b *batch) agree(properties message.Properties) error {
	for i, s := range b.slots {
		p, _ := properties.Lookup(s.property)
		if s.override == nil && p.Value != b.values[i] && !slices.ContainsFunc(b.plan.Promotions, func(own catalog.Promotion) bool { return own.Name == s.property }) {
			return message.Failf(message.AssemblyFailed,
				"the document has %s for %s, but earlier ones gave the file %s; pack them apart, or give the field its own value with set or count",
				wording.Quote(p.Value), s.field.path, wording.Quote(b.values[i]))
		}
	}
	return nil
}

func (b *batch) counts(index int) bool {
	s := b.slots[index]
	return s.override != nil && s.override.IsCount || s.countsIfEmpty && b.values[index] == ""
}

// render returns the text of the header or the trailer, for that many documents.
func (b *batch) render(l *layout, count int) ([]byte, error) {
	w := &b.part
	if w.invents = true; l == b.header && b.preserved != "" {
		w.invents = w.read([]byte(b.preserved), b.Limits) != nil || w.elements[rootElement].name != l.Root // that of another kind of file
	}
	if w.invents {
		w.clear()
	}
	w.fills = w.fills[:0]
	for i, s := range b.slots {
		f := fill{field: s.field, text: b.values[i], overrides: s.override != nil}
		if b.counts(i) {
			f.text = strconv.Itoa(count)
		}
		if f.text != "" || f.overrides {
			w.fills = append(w.fills, f)
		}
	}
	text, failure := w.write(l.root)
	if failure != nil {
		return nil, failure
	}
	return text, b.validatePart(l, count)
}

// validatePart checks the values that a header or trailer was just given from outside.
func (b *batch) validatePart(l *layout, count int) error {
	for i, s := range b.slots {
		n, text := s.field, b.values[i]
		if b.counts(i) {
			text = strconv.Itoa(count)
		}
		if !b.Validate || !l.root.holds(n) || text == "" && (!b.part.invents || n.min == 0 || n.constant != nil) {
			continue
		}
		if err := n.simple.Check(xmldoc.InNodeType(text, n.simple)); err != nil && text == "" {
			return message.Failf(message.AssemblyFailed, "nothing gives %s a value, and it needs one; promote its property, or give it one with set", n.path)
		} else if err != nil {
			return message.Failf(message.AssemblyFailed, "%s cannot hold the value: %v", n.path, err)
		}
	}
	return nil
}

// begin writes what comes before the documents, unless that must wait for their number.
func (b *batch) begin() error {
	if b.ByteOrderMark && b.document.sizer.isUnicode() {
		if err := b.put(b.sink, []byte("\uFEFF")); err != nil {
			return err
		}
	}
	if b.header == nil {
		return nil
	}
	for i, s := range b.slots {
		if b.counts(i) && b.header.root.holds(s.field) {
			b.waiting = spool.New(b.tempDir)
			return nil
		}
	}
	return b.writeHeader()
}

func (b *batch) writeHeader() error {
	text, err := b.render(b.header, b.count)
	if err != nil {
		return err
	}
	return b.put(b.sink, append(text, breakAfter(b.header, b.first)...))
}

// breakAfter is what must part the text of a layout from what follows, among such documents.
func breakAfter(l, documents *layout) []byte {
	own := l.separator()
	switch {
	case l.root.positional && documents.separator().isLineBreak():
		return []byte(documents.separator().text)
	case l.root.endsItself(), l.root.order == prefix && l.isOneUnit():
		return nil
	case own.isLineBreak(), l == documents && l.isOneUnit():
		return []byte(own.text)
	case documents.separator().isLineBreak():
		return []byte(documents.separator().text)
	}
	return []byte(lineBreak.text)
}

func (b *batch) put(out io.Writer, text []byte) (err error) {
	if set := b.document.sizer.charset; set.encoding != nil {
		if text, err = set.encoding.NewEncoder().Bytes(text); err != nil { // the values have been checked
			return message.Failf(message.AssemblyFailed, "%s lacks a character of the schema's tags, delimiters or padding; choose a character set that has them", set.name)
		}
	}
	_, err = out.Write(text)
	return err
}

// Miscounts names the properties that look like counts of the documents, but hold another number.
func (b *batch) Miscounts() (names []string) {
	for i, text := range b.values {
		number, err := strconv.Atoi(text)
		if s := b.slots[i]; b.assembler.Count == "" && s.override == nil && xmldoc.LooksLikeCount(s.property) && err == nil && number != b.count {
			names = append(names, s.property.Label())
		}
	}
	return names
}

// Close implements stage.Batch. With no document it writes the header and trailer alone.
func (b *batch) Close() error {
	if b.err == nil {
		b.err = b.finish()
	}
	err := b.err
	b.Discard()
	return err
}

func (b *batch) finish() error {
	if b.count == 0 {
		if err := b.beginEmpty(); err != nil {
			return err
		}
	}
	if b.waiting != nil {
		if err := b.writeHeader(); err != nil {
			return err
		}
		if _, err := io.Copy(b.sink, b.waiting.Reader()); err != nil {
			return err
		}
	}
	if b.trailer == nil {
		return nil
	}
	text, err := b.render(b.trailer, b.count)
	if err != nil {
		return err
	}
	if b.count > 0 {
		text = append(breakAfter(b.latest, b.latest), text...)
	}
	return b.put(b.sink, text)
}

func (b *batch) beginEmpty() error {
	if b.first = cmp.Or(b.header, b.trailer); b.first == nil {
		return nil
	}
	if len(b.documents) > 0 {
		p, err := b.planFor(b.documents[0].Root)
		if err != nil {
			return err
		}
		b.first = p.layout
	}
	if err := b.settle(b.first, message.Context(nil), 0); err != nil {
		return err
	}
	return b.begin()
}

// Discard implements stage.Batch.
func (b *batch) Discard() {
	if b.waiting != nil {
		_ = b.waiting.Close() // its contents are of no more use
	}
	b.document.close()
	b.part.close()
	b.waiting, b.err = nil, errors.New("the batch has ended")
}
