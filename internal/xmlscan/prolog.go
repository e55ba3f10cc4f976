package xmlscan

import (
	"errors"
	"io"
	"strings"
)

// prolog scans up to the root's start tag and returns its index.
func (s *Scanner) prolog() int {
	s.openSource()
	p := s.pos
	for {
		c := cursor{text: s.buf[:s.end], i: p}
		c.declaration()
		next := s.result(&c)
		if next >= 0 {
			p = next
			break
		}
		if next == short && s.stop != nil && s.end == blockSize {
			break // empty, which the loop below reports
		}
		if p = s.resume(next, p, true); p == failed {
			return failed
		}
	}
	s.textFrom = s.offset(p)
	for {
		if p = s.outside(p, true); p == failed {
			return failed
		}
		switch {
		case p == s.end:
			return s.failAtEnd()
		case s.buf[p] != '<' || s.buf[p+1] == '/':
			return s.failf(p, Malformed, `this is not XML: it has %s where the root element should start; check that the right file was sent`, s.excerpt(p))
		case !s.startsWith(p, doctypeStart):
			return p
		}
		if next := s.doctype(p); next >= 0 {
			p, s.textFrom = next, s.offset(next)
		} else if p = s.resume(next, p, true); p == failed {
			return failed
		}
	}
}

// epilog scans what follows the root element.
func (s *Scanner) epilog() Kind {
	s.kind = Done
	switch p := s.outside(s.pos, false); {
	case p == failed:
	case p < s.end:
		s.failf(p, Malformed, "%s follows the end of the root element; XML has one root, so send each document separately or wrap them in an envelope", s.excerpt(p))
	case !errors.Is(s.stop, io.EOF):
		s.failAtEnd()
	}
	return Done
}

// outside passes white space, comments and instructions before or after the
// root. It stops at the end of the input, or at something else, with enough
// of that in the window to quote it.
func (s *Scanner) outside(p int, beforeRoot bool) int {
	for {
		p = s.solid.next(p)
		next := short
		switch {
		case s.end-p < excerptSize && s.stop == nil:
		case beforeRoot && s.dtd == nil && s.startsWith(p, doctypeStart):
			return p
		case s.startsWith(p, "<!") || s.startsWith(p, "<?"):
			s.textEscaped = true
			next = s.markup(p)
		case p+1 != s.end || s.buf[p] != '<':
			return p
		}
		if next < 0 {
			if next = s.resume(next, p, beforeRoot); next == failed {
				return failed
			}
		}
		p = next
	}
}

// declaration reads the XML declaration, if there is one, and returns the
// encoding that it names.
func (c *cursor) declaration() (encoding string) {
	start := c.i
	if !c.accept("<?xml") || !c.space() {
		c.i = start
		return ""
	}
	c.expect("version")
	c.pseudoAttribute(`the version "1.0"`, func(v string) bool {
		return len(v) > 2 && v[:2] == "1." && strings.Trim(v[2:], "0123456789") == ""
	})
	spaced := c.space()
	if spaced && c.accept("encoding") {
		encoding = c.pseudoAttribute("the name of a character set", isEncodingName)
		spaced = c.space()
	}
	if spaced && c.accept("standalone") {
		c.pseudoAttribute(`"yes" or "no"`, func(v string) bool { return v == "yes" || v == "no" })
		c.space()
	}
	c.expect("?>")
	return encoding
}

func (c *cursor) pseudoAttribute(expected string, valid func(string) bool) string {
	c.space()
	c.expect("=")
	c.space()
	start := c.i
	value := string(c.literal(func(b byte) bool { return b != '<' && b != '>' }))
	if c.ok() && !valid(value) {
		c.i = start
		c.fail(expected)
	}
	if !c.ok() {
		return ""
	}
	return value
}

func isEncodingName(name string) bool {
	for i, c := range []byte(name) {
		letter := 'a' <= c|0x20 && c|0x20 <= 'z'
		if !letter && (i == 0 || strings.IndexByte("0123456789._-", c) < 0) {
			return false
		}
	}
	return name != ""
}
