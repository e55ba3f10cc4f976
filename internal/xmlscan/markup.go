package xmlscan

import (
	"bytes"
	"strings"
)

const (
	cdataStart   = "<![CDATA["
	commentStart = "<!--"
	doctypeStart = "<!DOCTYPE"
)

// markup scans the comment, CDATA section or processing instruction at i.
func (s *Scanner) markup(i int) int {
	switch {
	case s.buf[i+1] == '?':
		return s.instruction(i)
	case s.startsWith(i, commentStart):
		end := s.past(i+len(commentStart), "--")
		if end < 0 || end >= s.end {
			return short
		}
		if s.buf[end] != '>' {
			return s.failf(end-2, Malformed, `"--" is not allowed inside a comment; separate the hyphens`)
		}
		return end + 1
	case s.startsWith(i, cdataStart) && s.cur.depth > 0:
		return s.past(i+len(cdataStart), "]]>")
	}
	for _, start := range []string{commentStart, cdataStart, doctypeStart} {
		if rest := s.buf[i:s.end]; len(rest) < len(start) && start[:len(rest)] == string(rest) {
			return short
		}
	}
	return s.failf(i, Malformed, `"<!" must start a comment, a CDATA section inside an element, or one DOCTYPE before the root; remove or correct it`)
}

func (s *Scanner) instruction(i int) int {
	end := nameEnd(s.buf, i+2)
	if end == i+2 || end+1 >= s.end {
		return s.unexpected(end+min(1, end-i-2), `a name after "<?"`)
	}
	switch target := s.buf[i+2 : end]; {
	case len(target) == 3 && strings.EqualFold(string(target), "xml"):
		return s.failf(i, Malformed, "an XML declaration may only stand at the very start, in lower case; remove it, or what comes before it")
	case bytes.IndexByte(target, ':') >= 0:
		return s.failf(i, Malformed, "the name of a processing instruction may not hold a colon; rename it")
	case !isSpace(s.buf[end]) && !s.startsWith(end, "?>"):
		return s.unexpected(end, `a space or "?>" after the instruction's name`)
	}
	return s.past(end, "?>")
}

func (s *Scanner) startsWith(i int, text string) bool { return hasPrefix(s.buf[i:], text) }

// past returns the index after the next occurrence of end.
func (s *Scanner) past(i int, end string) int {
	found := bytes.Index(s.buf[i:s.end], []byte(end))
	if found < 0 {
		return short
	}
	return i + found + len(end)
}

// cutMarkup takes a checked comment, instruction or CDATA section off the
// front of b. Only the last of these has data.
func cutMarkup(b []byte) (whole, data, rest []byte) {
	start, end := "<?", "?>"
	switch {
	case b[1] == '?':
	case b[2] == '-':
		start, end = commentStart, "-->"
	default:
		start, end = cdataStart, "]]>"
	}
	inside, rest, _ := bytes.Cut(b[len(start):], []byte(end))
	if start == cdataStart {
		data = inside
	}
	return b[:len(b)-len(rest)], data, rest
}
