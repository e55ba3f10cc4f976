package json

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// deepest is the most that jsontext reads.
const deepest = 10_000

const longestPath = 300

const noComments = "JSON has no comments; remove this one"

func tooDeep(limit int) string {
	return fmt.Sprintf("the JSON is nested more than %s deep; flatten it, or raise limits.depth", wording.Number(limit))
}

func isTooDeep(err error, limit int) bool {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	return ok && strings.Count(string(syntax.JSONPointer), "/") > limit
}

// faultOffset is where the decoder met an error.
func (in *input) faultOffset(err error) int64 {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return max(in.cursorOffset, min(in.origin+syntax.ByteOffset, in.end()))
	}
	return in.end()
}

func (in *input) failAt(offset int64, code message.Code, format string, args ...any) *message.Failure {
	failure, at := message.Failf(code, format, args...), in.placeOf(offset)
	failure.Line, failure.Column, failure.Length = at.line, at.column, 1
	return failure
}

func (in *input) quoteLine(offset int64) string {
	const enough = 256 // for a quote, which then does not depend on the size of the reads
	in.reach(offset + enough)
	return wording.Quote(firstLine(in.slice(offset, min(offset+enough, in.end()))))
}

func firstLine(text []byte) []byte {
	if end := bytes.IndexAny(text, "\r\n"); end >= 0 {
		return text[:end]
	}
	return text
}

// explain turns an error of the decoder into a failure, unless reading failed.
func (in *input) explain(err error) error {
	if errors.Is(err, errTooLarge) {
		return in.failAt(max(in.kept, in.cursorOffset), message.LimitExceeded, "%s; to split an array within it, name that in items", xmlscan.TooLarge(int64(in.limits.DocumentSize)))
	}
	if bad, ok := errors.AsType[*xmlscan.Error](err); ok {
		code := message.BadEncoding
		if bad.Fault == xmlscan.Truncated {
			code = message.TruncatedJSON
		}
		return in.failAt(in.end(), code, "%s", bad.Message)
	}
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return err
	}
	at := in.faultOffset(err)
	if isTooDeep(err, in.limits.Depth) {
		return in.failAt(at, message.LimitExceeded, "%s", tooDeep(in.limits.Depth))
	}
	code, text := in.describe(syntax, at)
	return in.failAt(at, code, "%s", text)
}

// describe names the usual slips, and otherwise gives the decoder's words.
func (in *input) describe(syntax *jsontext.SyntacticError, at int64) (message.Code, string) {
	if errors.Is(syntax, io.ErrUnexpectedEOF) {
		return message.TruncatedJSON, "the input ends before its JSON does; have it sent again"
	}
	in.seek(at+utf8.UTFMax, isNotSpace) // so that what follows has been read
	rest, words := in.slice(at, in.end()), syntax.Err.Error()
	r, size := utf8.DecodeRune(rest)
	before, after := bytes.TrimSpace(in.slice(min(at, in.kept), at)), bytes.TrimSpace(rest[size:])
	switch inString := strings.Contains(words, "in string"); {
	case r == utf8.RuneError && size == 1:
		return message.BadEncoding, "the bytes here are not valid UTF-8; save the file as UTF-8, or name its character set"
	case inString && (r == '\n' || r == '\r'):
		words = `a string has an unclosed quote; close it, and write a line break within it as \n`
	case inString && r == '\\':
		words = `a string has an escape that JSON lacks, or half of a surrogate pair; write a backslash as \\`
	case inString:
		words += `; escape it, as \t for a tab`
	case r == ',' && (hasPrefix(after, "]") || hasPrefix(after, "}")), r == '}' && bytes.HasSuffix(before, []byte(",")):
		words = "a comma has nothing after it; remove it"
	case r == '/' || r == '#':
		words = noComments
	case r == 'N' || r == 'I' || r == 'T' || r == 'F':
		words += "; JSON has no NaN or Infinity, spells null, true and false in lower case, and has other text in quotes"
	case strings.ContainsRune("'‘’“”", r):
		words = fmt.Sprintf(`JSON's strings stand in straight double quotes; write " for %c`, r)
	case strings.Contains(words, "expecting ','"):
		words += "; add the comma that is missing, or mend an unclosed quote before it"
	default:
		words += "; correct the JSON"
	}
	return message.MalformedJSON, words
}

// located is a text that knows its place in the input.
type located struct {
	text  validText
	start place
	// gap, unless it is 0, is the offset at which the items were left out.
	gap      int
	afterGap place
}

// place marks a part of the text, up to the end of its first line.
func (l located) place(failure *message.Failure, at span) *message.Failure {
	p := l.start.after(l.text[:at.from])
	if l.gap > 0 && at.from >= l.gap {
		p = l.afterGap.after(l.text[l.gap:at.from])
	}
	failure.Line, failure.Column, failure.Length = p.line, p.column, max(1, utf8.RuneCount(firstLine(l.text[at.from:at.to])))
	return failure
}

// locate is place with the path.
func (l located) locate(failure *message.Failure, at span) *message.Failure {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(l.text), jsontext.AllowDuplicateNames(true))
	for err := error(nil); err == nil && decoder.InputOffset() <= int64(at.from); {
		_, err = decoder.ReadToken()
	}
	failure.Path = wording.Start(string(decoder.StackPointer()), longestPath)
	return l.place(failure, at)
}

// relocate moves a failure that was found in the XML to the value that it came from.
func (w *xmlWriter) relocate(failure *message.Failure, root *member, l located) *message.Failure {
	m, at := root, span{0, len(l.text)}
	for _, step := range strings.Split(failure.Path, "/")[min(2, strings.Count(failure.Path, "/")+1):] {
		local, position, _ := strings.Cut(strings.TrimSuffix(step, "]"), "[")
		number, _ := strconv.Atoi(position) // 0 where it is the first
		child, childAt := w.child(m, at, local, max(1, number))
		if child == nil {
			break
		}
		m, at = child, childAt
	}
	for i := range failure.More {
		failure.More[i] = *w.relocate(&failure.More[i], root, l)
	}
	return l.locate(failure, at)
}

// child finds the value that became the child with that name and number. The member is nil if there is none.
func (w *xmlWriter) child(parent *member, at span, local string, number int) (*member, span) {
	t := w.text
	item := func(m *member, array span) (*member, span) {
		for found := range t.children(array.from) {
			if number--; number == 0 {
				return m, found
			}
		}
		return nil, span{}
	}
	if parent.content == nil {
		return nil, span{}
	} else if t[at.from] == '[' {
		return item(w.itemOf(parent), at)
	}
	for name, value := range t.children(at.from) {
		switch m := w.find(parent.content, t.unquote(name), t.isScalar(value.from)); {
		case m.local != local:
		case t[value.from] == '[' && m.content != nil && !m.isList():
			return item(m, value)
		default:
			return m, value
		}
	}
	return nil, span{}
}

// placeInInput takes a failure whose lines count from the start of a document that stands at a place.
func placeInInput(failure *message.Failure, start place, isSuspendedAlone bool) {
	if isSuspendedAlone {
		failure.BodyLine, failure.BodyColumn = failure.Line, failure.Column
	}
	if failure.Line == 1 {
		failure.Column += start.column - 1
	}
	failure.Line += start.line - 1
	for i := range failure.More {
		placeInInput(&failure.More[i], start, isSuspendedAlone)
	}
}
