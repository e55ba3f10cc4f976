package datatype

import (
	"bytes"
	"slices"
)

// WhiteSpace is a value of the whiteSpace facet. A greater one is stricter.
type WhiteSpace uint8

// The three treatments of white space.
const (
	// Preserve changes nothing.
	Preserve WhiteSpace = iota
	// Replace turns tabs and line ends into spaces.
	Replace
	// Collapse also trims the text and shortens each run of spaces to one.
	Collapse
)

// WhiteSpace is the treatment that t gives its text.
func (t Type) WhiteSpace() WhiteSpace {
	switch t {
	case String, AnySimpleType:
		return Preserve
	case NormalizedString:
		return Replace
	default:
		return Collapse
	}
}

// Normalize applies w to text, which it never modifies. The result is part of
// text where possible. Otherwise it is built in *scratch, which grows as needed
// and must not overlap text.
func (w WhiteSpace) Normalize(text []byte, scratch *[]byte) []byte {
	if w == Preserve {
		return text
	}
	if w == Collapse {
		text = Trim(text)
	}
	if len(text) > 64 && w.leavesAlone(text) {
		return text
	}
	for i, c := range text {
		// Trimmed text does not end in a space, so i+1 is in range.
		if isSpace(c) && (c != ' ' || w == Collapse && isSpace(text[i+1])) {
			*scratch = w.appendNormalized(append(slices.Grow((*scratch)[:0], len(text)), text[:i]...), text[i:])
			return *scratch
		}
	}
	return text
}

// leavesAlone makes four vectorised passes, which beat one plain pass over a long text.
func (w WhiteSpace) leavesAlone(text []byte) bool {
	return bytes.IndexByte(text, '\n') < 0 && bytes.IndexByte(text, '\t') < 0 && bytes.IndexByte(text, '\r') < 0 &&
		(w == Replace || !bytes.Contains(text, []byte("  ")))
}

func (w WhiteSpace) appendNormalized(dst, text []byte) []byte {
	for i, c := range text {
		switch {
		case !isSpace(c):
			dst = append(dst, c)
		case w == Replace || !isSpace(text[i+1]):
			dst = append(dst, ' ')
		}
	}
	return dst
}

// Trim removes XML's four white-space characters from both ends of text.
func Trim[Text string | []byte](text Text) Text {
	for len(text) > 0 && isSpace(text[0]) {
		text = text[1:]
	}
	for len(text) > 0 && isSpace(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}

// CutItem splits the first item off a list. The item is empty when none is left.
func CutItem[Text string | []byte](list Text) (item, rest Text) {
	list = Trim(list)
	end := 0
	for end < len(list) && !isSpace(list[end]) {
		end++
	}
	return list[:end], list[end:]
}

func isSpace(c byte) bool {
	return c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r')
}
