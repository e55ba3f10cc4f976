package flat

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// delimiter is what stands between, before or after a record's children.
type delimiter struct {
	// text is what is written. In pattern, which is what is read, \n stands for CRLF or LF.
	text, pattern string
}

func newDelimiter(text string) *delimiter {
	if text == "" {
		return nil
	}
	return &delimiter{text, strings.ReplaceAll(text, "\r\n", "\n")}
}

var lineBreak = newDelimiter("\r\n")

func (d *delimiter) isLineBreak() bool { return d != nil && d.pattern == "\n" }

func (d *delimiter) same(other *delimiter) bool {
	return d != nil && other != nil && d.pattern == other.pattern
}

func (d *delimiter) String() string {
	switch d.pattern {
	case "\n":
		return "a line break"
	case "\t":
		return "a tab"
	}
	return strconv.Quote(d.text)
}

type delimiters []*delimiter

func (ds delimiters) with(d *delimiter) delimiters {
	if d == nil || slices.ContainsFunc(ds, d.same) {
		return ds
	}
	return append(slices.Clip(ds), d)
}

// byteClasses gives each byte the flags below. Most have none, and need no second look.
type byteClasses [256]uint8

const (
	// notPlain marks a byte that cannot be copied into XML unchecked.
	notPlain = 1 << iota
	startsStop
	startsEscape
)

func newByteClasses(stops delimiters, escape string) *byteClasses {
	var classes byteClasses
	for c := range classes {
		if c < ' ' || c >= utf8.RuneSelf || c == '&' || c == '<' || c == '>' {
			classes[c] = notPlain
		}
	}
	for _, d := range stops {
		if classes[d.pattern[0]] |= startsStop; d.pattern[0] == '\n' {
			classes['\r'] |= startsStop
		}
	}
	if escape != "" {
		classes[escape[0]] |= startsEscape
	}
	return &classes
}
