package flat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/format/xmlsplit"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
)

// ReadSettings is the flat section of a receive pipeline.
type ReadSettings struct {
	Document       string `yaml:"document,omitempty" alone:"true" doc:"The type of the flat-file schema. Each pass over its root is one document."`
	Header         string `yaml:"header,omitempty" doc:"The type of the text before the first document."`
	Trailer        string `yaml:"trailer,omitempty" doc:"The type of the text after the last document."`
	PreserveHeader bool   `yaml:"preserve_header,omitempty" doc:"Give each document the header's XML, in XMLNORM.FlatFileHeaderDocument."`
	Heading        string `yaml:"heading,omitempty" enum:"refuse,skip,keep" doc:"Where there is no header: refuse a first row that names the columns (the default), skip the first line, or keep it as a record."`
}

// disassembler implements stage.Disassembler.
type disassembler struct {
	ReadSettings
	recoverable bool
	limits      stage.Limits
	// windowSize is the least that is read at a time from a large input.
	windowSize int
	// header and trailer may be nil. envelope is their kind, if there is either.
	document, header, trailer *section
	envelope                  *stage.Kind
	// row is nil unless the documents start with the rows of a table.
	row *node
	// tableSeparator is "" unless they hold nothing else, and a spreadsheet could have saved them.
	tableSeparator string
	// largestDraft bounds those that are spooled. A larger document is expanded at once, to be held to its limit.
	largestDraft int
}

// section is a header, document or trailer, with what reading it needs.
type section struct {
	*layout
	separator *delimiter
	isOneUnit bool
	startTags []*node
	// skipsBlankLines is set where an empty line between documents can be no part of one.
	skipsBlankLines bool
	kind            *stage.Kind
	// inspector is nil where it would find no value and no fault.
	inspector stage.Inspector
}

// NewDisassembler implements stage.DisassemblerSettings.
func (s *ReadSettings) NewDisassembler(setup stage.Setup, reading stage.Reading) (_ stage.Disassembler, err error) {
	if err := cmp.Or(s.check(), reading.Limits.Check()); err != nil {
		return nil, err
	}
	d := &disassembler{ReadSettings: *s, recoverable: reading.Recoverable, limits: reading.Limits.OrDefaults(), windowSize: 256 << 10}
	const largest = 512 << 20 // so that offsets fit in an item
	d.limits.DocumentSize, d.limits.FieldSize = min(d.limits.DocumentSize, largest), min(d.limits.FieldSize, largest)
	if d.document, err = newSection(setup.Catalog, s.Document, nil, reading); err != nil {
		return nil, fmt.Errorf("document: %w", err)
	}
	if allowed, err := xmldoc.NewTypeList(setup.Catalog, reading.Documents); err != nil {
		return nil, fmt.Errorf("documents: %w", err)
	} else if !allowed.Allows(d.document.Type) {
		return nil, allowed.Refuse(d.document.Type, "documents")
	}
	if s.Heading == "skip" && !d.document.separator.isLineBreak() {
		return nil, fmt.Errorf("heading: %s is not made of lines, so it has no first row to skip", d.document.Name)
	}
	if d.tableSeparator = tableSeparator(d.document.layout); s.Header == "" {
		d.row = rowOf(d.document.layout)
	}
	if d.header, err = newSection(setup.Catalog, s.Header, d.document.lineEnds(), reading); err != nil {
		return nil, fmt.Errorf("header: %w", err)
	}
	if d.trailer, err = newSection(setup.Catalog, s.Trailer, d.document.lineEnds(), reading); err != nil {
		return nil, fmt.Errorf("trailer: %w", err)
	}
	d.describeEnvelope()
	if d.document.inspector == nil {
		kind := *d.document.kind
		kind.Expand = d.document.markups.expand
		d.document.kind, d.largestDraft = &kind, min(d.document.markups.largestDraft(int(d.limits.DocumentSize)), d.windowSize)
	}
	switch {
	case d.trailer == nil:
	case d.trailer.root.isTagged():
		return completer{d}, nil
	case d.trailer.separator.isLineBreak() && units(d.trailer.root) == variable:
		return nil, fmt.Errorf("trailer: %s has no tag and no fixed number of lines, so nothing shows where it starts; give its first record a tag_name", d.trailer.Name)
	}
	return d, nil
}

func (s *ReadSettings) check() error {
	switch {
	case s.Document == "":
		return errors.New("name the flat-file schema's type, as in flat: {document: Order}")
	case !slices.Contains([]string{"", "refuse", "skip", "keep"}, s.Heading):
		return fmt.Errorf("heading: %q is not refuse, skip or keep", s.Heading)
	case s.Heading != "" && s.Header != "":
		return errors.New("the header takes the first lines, so heading has no effect; remove one")
	case s.PreserveHeader && s.Header == "":
		return errors.New("preserve_header needs a header; name one, or remove it")
	}
	return nil
}

// lineEnds gives a header or trailer the line breaks of its documents, which its own schema may not mention.
func (l *layout) lineEnds() delimiters {
	if l.separator().isLineBreak() {
		return delimiters{l.separator()}
	}
	return nil
}

// newSection returns nil if no type is named.
func newSection(cat *catalog.Catalog, name string, outer delimiters, reading stage.Reading) (*section, error) {
	if name == "" {
		return nil, nil
	}
	t, err := xmldoc.FindType(cat, name)
	if err != nil {
		return nil, err
	}
	l, err := compile(t, outer)
	if err != nil {
		return nil, err
	}
	if p := l.unreadable; p != nil {
		return nil, fmt.Errorf("%s:%d: %s", p.File, p.Line, p.Message)
	}
	reading.Documents = []string{xmldoc.ExactName(t)}
	inspector, err := xmlsplit.NewInspector(cat, reading)
	if err != nil {
		return nil, err
	}
	s := &section{layout: l, separator: l.separator(), isOneUnit: l.isOneUnit(), startTags: l.startTags()}
	s.skipsBlankLines = s.startTags != nil || s.isOneUnit && len(l.root.fields()) > 1
	if s.kind, _, _ = inspector.Inspect(l.root.empty, nil); reading.Validate || len(s.kind.Properties) > 0 {
		s.inspector = inspector
	}
	return s, nil
}

// describeEnvelope lists the header's properties, and then the trailer's.
func (d *disassembler) describeEnvelope() {
	if d.header == nil && d.trailer == nil {
		return
	}
	d.envelope = &stage.Kind{Type: cmp.Or(d.header, d.trailer).Name}
	if d.PreserveHeader {
		d.envelope.Properties = append(d.envelope.Properties, message.FlatFileHeaderDocument)
	}
	for _, s := range []*section{d.header, d.trailer} {
		if s != nil {
			d.envelope.Properties = append(d.envelope.Properties, s.kind.Properties...)
		}
	}
}

// Disassemble implements stage.Disassembler.
func (d *disassembler) Disassemble(_ context.Context, in stage.Input, into *stage.Spool) error {
	p := &pass{disassembler: d, spool: into, isAlone: in.Alone != nil}
	p.renderer.parser, p.renderer.isAlone = &p.parser, p.isAlone
	if err := p.open(in); err != nil {
		return err
	}
	return p.run()
}

// DefaultCharset implements stage.TextFormat.
func (d *disassembler) DefaultCharset() string { return d.document.charset.name }

// completer is a disassembler whose trailer has a tag, and so shows the end of the input.
type completer struct{ *disassembler }

// Complete implements stage.Completer. Without its line break, a trailer may itself be cut short.
func (c completer) Complete(_ context.Context, source stage.Source, failure *message.Failure) (stage.Completeness, error) {
	switch {
	case failure != nil && failure.Code == message.TruncatedFlat:
		return stage.EndsEarly, nil
	case failure != nil || units(c.trailer.root) == variable:
		return stage.Unknown, nil
	}
	from, err := c.charsetOf(source)
	if err != nil {
		return stage.Unknown, err
	}
	lineEnd := "\n"
	if from.encoding != nil {
		if lineEnd, err = from.encoding.NewEncoder().String(lineEnd); err != nil {
			return stage.Unknown, err
		}
	}
	last := make([]byte, min(int64(len(lineEnd)), source.Size))
	if n, err := source.Stored.ReadAt(last, source.Size-int64(len(last))); n < len(last) {
		return stage.Unknown, err
	}
	if string(last) != lineEnd {
		return stage.Unknown, nil
	}
	return stage.Complete, nil
}
