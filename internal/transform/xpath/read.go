package xpath

import (
	"errors"
	"math"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

// ReadOptions says what becomes of text that is only white space, outside
// xml:space="preserve". By default it is kept.
type ReadOptions struct {
	// DropSpace drops it everywhere but in CDATA sections, as .NET's XPathDocument does.
	DropSpace bool
	// Strip reports whether to drop it from an element of that name. It may be nil.
	Strip func(xmlscan.Name) bool
	// Lines records where each node starts.
	Lines bool
}

// XMLSpace is the name of the attribute xml:space.
var XMLSpace = xmlscan.NewName(xmlscan.XMLNamespace, "space")

// ErrTooLarge refuses a document that 32-bit offsets cannot address.
var ErrTooLarge = errors.New("the document is too large to hold as a tree; split it first")

// Read builds a document from a scanner that has read nothing. size is as for Reset.
func (b *Builder) Read(s *xmlscan.Scanner, size int, options ReadOptions) (*Document, error) {
	b.Reset(size)
	preserved := append(make([]bool, 0, 32), false) // by depth
	for kind := s.Next(); kind != xmlscan.Done; kind = s.Next() {
		if s.HasMarkup() || s.HasText() {
			b.readContent(s, options, preserved[len(preserved)-1])
		}
		if options.Lines {
			b.noteLines(s.TextLine())
		}
		if b.Size() > math.MaxInt32 {
			return nil, ErrTooLarge
		}
		if kind == xmlscan.Start {
			preserved = append(preserved, b.readStart(s, preserved[len(preserved)-1]))
			if options.Lines {
				line, _ := s.Position()
				b.noteLines(line)
			}
			continue
		}
		b.End()
		if preserved = preserved[:len(preserved)-1]; b.open == 0 {
			s.Finish()
			break
		}
	}
	if err := s.Err(); err != nil {
		return nil, err
	}
	if s.HasMarkup() {
		b.readContent(s, options, false)
	}
	b.doc.unparsed = s.UnparsedEntities()
	return b.Finish(), nil
}

// readStart opens an element, and returns whether it preserves white space.
func (b *Builder) readStart(s *xmlscan.Scanner, preserved bool) bool {
	b.Start(s.Name(), s.Prefix())
	for declaration := range s.Declared() {
		b.Declare(declaration)
	}
	attrs := s.Attrs()
	for i := range attrs {
		a := &attrs[i]
		value := view(s.Value(a))
		b.Attribute(a.Name, a.Prefix(), value)
		if a.Name == XMLSpace {
			preserved = value == "preserve"
		}
		if s.IsID(a) {
			b.noteID(string(s.Value(a)))
		}
	}
	return preserved
}

func (b *Builder) noteID(id string) {
	if b.doc.ids == nil {
		b.doc.ids = map[string]int32{}
	}
	if _, taken := b.doc.ids[id]; !taken {
		b.doc.ids[id] = b.open
	}
}

// noteLines gives a line to the records that have none.
func (b *Builder) noteLines(line int) {
	for len(b.doc.lines) < len(b.doc.records) {
		b.doc.lines = append(b.doc.lines, int32(line))
	}
}

// readContent adds what stands before the current tag.
func (b *Builder) readContent(s *xmlscan.Scanner, options ReadOptions, preserved bool) {
	drop := b.open == 0 || options.DropSpace && !preserved
	strip := options.Strip != nil && !preserved && options.Strip(b.doc.labels[b.doc.records[b.open].label].name)
	if !s.HasMarkup() {
		if !drop && !strip || !s.TextIsSpace() {
			b.Text(view(s.Text()), false)
		}
		return
	}
	var text []byte
	endText := func() {
		if !strip || !IsSpace(view(text)) {
			b.Text(view(text), false)
		}
		text = text[:0]
	}
	for part := range s.Parts() {
		switch {
		case part.Kind == xmlscan.CommentPart:
			endText()
			b.Comment(view(part.Data))
		case part.Kind == xmlscan.InstructionPart:
			endText()
			b.Instruction(string(part.Target), view(part.Data))
		case part.Kind == xmlscan.CDATAPart || !drop || !IsSpace(view(part.Data)):
			text = append(text, part.Data...)
		}
	}
	endText()
}
