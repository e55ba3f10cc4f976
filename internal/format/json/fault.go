package json

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/quantity"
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

func tooLarge(limit quantity.Size) string {
	return fmt.Sprintf("this document is larger than the limit of %s; to split an array within it, name that in items, or else raise limits.document_size", limit)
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
		return in.explainSize()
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

// explainSize blames a quote if most of a document that is too large has none.
func (in *input) explainSize() *message.Failure {
	start, limit := max(in.kept, in.cursorOffset), in.limits.DocumentSize
	text := in.slice(start, in.end())
	if last := bytes.LastIndexByte(text, '"'); last >= 0 && last < len(text)/2 && endsInString(text[:last+1]) {
		return in.failAt(start+int64(last), message.LimitExceeded, "a string has an unclosed quote, or takes its document beyond %s; close it, or raise limits.document_size", limit)
	}
	return in.failAt(start, message.LimitExceeded, "%s", tooLarge(limit))
}

func endsInString(text []byte) (isInside bool) {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			isInside = !isInside
		case '\\':
			i++
		}
	}
	return isInside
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
	case strings.Contains(words, "at start of string"):
		words = "a member's name must stand in double quotes; add them"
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
