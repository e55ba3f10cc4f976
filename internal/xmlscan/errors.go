package xmlscan

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

// Fault is the kind of an Error.
type Fault uint8

// The kinds of fault.
const (
	Malformed      Fault = iota
	Truncated            // well formed as far as it goes
	Empty                // nothing but white space
	BadEncoding          // undecodable bytes, or an unknown character set
	UnsupportedDTD       // the DOCTYPE would change the documents
	OverLimit
)

// Error is a fault of the XML itself. A reader's errors are passed on as they are.
type Error struct {
	Fault Fault
	// Message says what is wrong and what to do.
	Message string
	Location
}

func (e *Error) Error() string {
	where := fmt.Sprintf("line %d, column %d", e.Line, e.Column)
	if e.Path != "" {
		where += ", " + e.Path
	}
	return where + ": " + e.Message
}

// OfOwnFile is Message for a file that the user keeps, such as a map, which nobody could send again.
func (e *Error) OfOwnFile() string {
	switch e.Fault {
	case Empty:
		return "the file is empty"
	case Truncated:
		what, _, _ := strings.Cut(strings.Replace(e.Message, "the input", "the file", 1), ";")
		return what + "; complete it, or restore it"
	default:
		return e.Message
	}
}

func (s *Scanner) failf(i int, fault Fault, format string, args ...any) int {
	s.moveCursor(s.offset(i))
	s.kind = Done
	s.err = &Error{fault, fmt.Sprintf(format, args...), Location{s.cursor.line, s.cursor.column, stepTo(s.cur).path()}}
	return failed
}

// unexpected reports the character at i, unless it has not been read yet.
func (s *Scanner) unexpected(i int, expected string) int {
	if i >= s.end || !utf8.FullRune(s.buf[i:s.end]) {
		return short
	}
	found, _ := utf8.DecodeRune(s.buf[i:])
	return s.failf(i, Malformed, "found %s, but expected %s", strconv.Quote(string(found)), expected)
}

// failAtEnd reports why the input stopped before the document was complete.
func (s *Scanner) failAtEnd() int {
	if fault, ok := errors.AsType[*Error](s.stop); ok {
		return s.failf(s.end, fault.Fault, "%s", fault.Message)
	}
	switch {
	case !errors.Is(s.stop, io.EOF):
		s.kind, s.err = Done, s.stop
		return failed
	case s.cur.depth > 0:
		line, _ := s.Position()
		return s.failf(s.end, Truncated, "the input ends before <%s> from line %d is closed; it is incomplete, so have it sent again", shorten(s.cur.text), line)
	case s.kind >= unread && s.base == s.top.offset && s.solid.next(blockSize) == s.end:
		return s.failf(s.end, Empty, "the input is empty; have it sent again")
	case s.kind >= unread:
		return s.failf(s.end, Truncated, "the input ends before its root element; it is incomplete, so have it sent again")
	}
	return s.failf(s.end, Truncated, "the input ends in the middle of markup; it is incomplete, so have it sent again")
}

func (s *Scanner) failTooLarge(i int) int {
	return s.failf(i, OverLimit, "%s", TooLarge(s.limits.DocumentSize))
}

// TooLarge words the refusal of a document above the size limit.
func TooLarge(limit int64) string {
	return fmt.Sprintf("this document is larger than the limit of %s; split it with an envelope schema, or raise limits.document_size",
		humanize.IBytes(uint64(limit)))
}

const excerptSize = 24

// excerpt quotes the start of the line at i.
func (s *Scanner) excerpt(i int) string {
	text := s.buf[i:cutCharStart(s.buf[:min(i+excerptSize, s.end)])]
	if end := bytes.IndexAny(text, "\r\n"); end >= 0 {
		text = text[:end]
	}
	return strconv.Quote(string(text))
}

// shorten keeps a huge name or value from swamping a message.
func shorten(text string) string {
	const most = 100
	if len(text) <= most {
		return text
	}
	return text[:cutCharStart([]byte(text[:most]))] + "..."
}

func quote(text string) string { return strconv.Quote(shorten(text)) }
