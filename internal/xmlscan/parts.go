package xmlscan

import (
	"bytes"
	"iter"
)

// PartKind says what a Part is.
type PartKind uint8

// The kinds of part.
const (
	TextPart PartKind = iota
	CDATAPart
	CommentPart
	InstructionPart
)

// Part is a piece of what stands between two tags.
type Part struct {
	Kind   PartKind
	Target []byte // an instruction's name
	Data   []byte
}

// HasMarkup reports whether a comment, an instruction or a CDATA section
// stands between the previous tag and this one.
func (s *Scanner) HasMarkup() bool {
	return s.textEscaped && bytes.IndexByte(s.slice(s.textFrom, s.textTo), '<') >= 0
}

// Parts gives, piece by piece, what stands between the previous tag, or the
// DOCTYPE, and the current tag. Each is valid until the next.
func (s *Scanner) Parts() iter.Seq[Part] {
	return func(yield func(Part) bool) {
		var data []byte
		for rest := s.slice(s.textFrom, s.textTo); len(rest) > 0; {
			var part Part
			if rest[0] == '<' {
				part, rest = cutPart(rest)
				data = appendNormalised(data[:0], part.Data, false)
			} else {
				text, _, _ := bytes.Cut(rest, []byte{'<'})
				data, rest = s.appendDecoded(data[:0], text, false), rest[len(text):]
			}
			if part.Data = data; !yield(part) {
				return
			}
		}
	}
}

func cutPart(b []byte) (part Part, rest []byte) {
	whole, data, rest := cutMarkup(b)
	switch {
	case whole[1] == '?':
		end := nameEnd(whole, 2)
		return Part{InstructionPart, whole[2:end], bytes.TrimLeft(whole[end:len(whole)-len("?>")], " \t\r\n")}, rest
	case whole[2] == '-':
		return Part{Kind: CommentPart, Data: whole[len(commentStart) : len(whole)-len("-->")]}, rest
	}
	return Part{Kind: CDATAPart, Data: data}, rest
}

// Finish moves from the root's End to Done. If Err is then nil, Parts gives
// what follows the root.
func (s *Scanner) Finish() {
	from := s.TagEnd()
	s.HoldFrom(from, nil)
	s.Next()
	s.Release()
	s.textFrom, s.textTo = from, s.offset(s.end)
}

// TextLine is the line on which Text starts. Call it before Position on the same token.
func (s *Scanner) TextLine() int {
	s.moveCursor(s.textFrom)
	return s.cursor.line
}

// Declared is Declarations with no allocation.
func (s *Scanner) Declared() iter.Seq[Binding] {
	return func(yield func(Binding) bool) {
		for _, b := range s.bindings[len(s.bindings)-s.cur.declares:] {
			if !yield(Binding{b.prefix.text, b.uri.Value()}) {
				return
			}
		}
	}
}

// Prefix is the attribute's prefix, or "".
func (a *Attr) Prefix() string { return a.node.prefix.text }

// IsID reports whether the DOCTYPE gives an attribute of the current Start the type ID.
func (s *Scanner) IsID(a *Attr) bool {
	return s.dtd != nil && s.dtd.ids[s.cur.text] == a.node.text
}

// UnparsedEntities gives the system identifier of each NDATA entity in the DOCTYPE.
func (s *Scanner) UnparsedEntities() map[string]string {
	if s.dtd == nil {
		return nil
	}
	return s.dtd.unparsed
}
