package json

import (
	"bytes"
	"iter"

	"github.com/go-json-experiment/json/jsontext"
)

// validText is one JSON value that jsontext has checked, so its methods check nothing.
// Stepping through it is several times as fast as asking the decoder for each token.
type validText []byte

// span is a range of a text.
type span struct{ from, to int }

// next returns the offset of the next token. Commas and colons are skipped as white space is.
func (t validText) next(at int) int {
	for isGap[t[at]] {
		at++
	}
	return at
}

var isGap = [256]bool{' ': true, '\t': true, '\r': true, '\n': true, ',': true, ':': true}

// end returns the offset after the value that starts at an offset.
func (t validText) end(at int) int {
	switch t[at] {
	case '"':
		for at++; t[at] != '"'; at++ {
			if t[at] == '\\' {
				at++
			}
		}
		return at + 1
	case '{', '[':
		for at = t.next(at + 1); !t.closes(at); {
			at = t.next(t.end(at))
		}
		return at + 1
	}
	for at < len(t) && !isGap[t[at]] && !t.closes(at) {
		at++
	}
	return at
}

func (t validText) closes(at int) bool { return t[at] == '}' || t[at] == ']' }

func (t validText) isScalar(at int) bool { return t[at] != '{' && t[at] != '[' }

func (t validText) spanAt(at int) span { return span{at, t.end(at)} }

// unquote returns the string that a span holds, which may be a part of the text.
func (t validText) unquote(s span) []byte {
	if inner := t[s.from+1 : s.to-1]; bytes.IndexByte(inner, '\\') < 0 {
		return inner
	}
	plain, _ := jsontext.AppendUnquote(nil, t[s.from:s.to]) // it has been checked
	return plain
}

// children yields the name and the value of each member of an object, or each item of an array twice.
func (t validText) children(at int) iter.Seq2[span, span] {
	return func(yield func(span, span) bool) {
		if t.isScalar(at) {
			return
		}
		for next := t.next(at + 1); !t.closes(next); {
			name := t.spanAt(next)
			value := name
			if t[at] == '{' {
				value = t.spanAt(t.next(name.to))
			}
			if next = t.next(value.to); !yield(name, value) {
				return
			}
		}
	}
}
