package scaffold

import (
	"bytes"
	"regexp"
	"strings"
)

// Format is the kind of a sample.
type Format int

// The formats.
const (
	XML Format = iota
	Flat
	JSON
)

// bracketedHeading is the start of a row such as [Order Id],[Total].
var bracketedHeading = regexp.MustCompile(`^\[\pL[^\]"{\n]*\]`)

// FormatOf tells a sample's format by its first character, in any Unicode encoding.
// A .json file is never a table, so that its faults are named as those of JSON.
func FormatOf(head []byte, extension string) Format {
	start := bytes.IndexFunc(head, func(r rune) bool { return r > ' ' && r != '\uFEFF' && r != '\uFFFD' })
	if start < 0 || head[start] == '<' {
		return XML
	}
	if strings.EqualFold(extension, ".json") || head[start] == '{' || head[start] == '[' && !bracketedHeading.Match(head[start:]) {
		return JSON
	}
	return Flat
}
