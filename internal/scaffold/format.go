package scaffold

import "bytes"

// Format is the kind of a sample.
type Format int

// The formats.
const (
	XML Format = iota
	Flat
)

// FormatOf tells a sample's format by its first character, in any Unicode encoding.
func FormatOf(head []byte) Format {
	start := bytes.IndexFunc(head, func(r rune) bool { return r > ' ' && r != '\uFEFF' && r != '\uFFFD' })
	if start < 0 || head[start] == '<' {
		return XML
	}
	return Flat
}
