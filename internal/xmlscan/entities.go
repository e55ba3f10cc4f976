package xmlscan

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"unicode/utf8"
)

// Entities may add maxExpansion bytes, plus as much as has been read.
const (
	maxExpansion     = 4 << 20
	maxEntityNesting = 32
)

// entity is a general entity that the DOCTYPE declares.
type entity struct {
	replacement []byte
	external    bool
	// source is the replacement with other entities expanded, written so that
	// it means the same in text and in an attribute. It is nil until first used.
	source []byte
}

// expansion is a reference within the held source.
type expansion struct {
	from, to Offset
	source   []byte
}

func (c *cursor) entityDeclaration(d *doctype) {
	c.needSpace()
	parameter := c.accept("%")
	if parameter {
		c.needSpace()
	}
	name := c.colonlessName()
	c.needSpace()
	e := &entity{external: c.externalID(false)}
	systemEnd := c.i - 1
	if !e.external {
		e.replacement = c.entityValue()
	} else if !parameter && c.space() && c.accept("NDATA") {
		c.needSpace()
		if c.name(); c.ok() {
			d.unparsed[name] = string(c.text[bytes.LastIndexByte(c.text[:systemEnd], c.text[systemEnd])+1 : systemEnd])
		}
	}
	if !parameter && d.entities[name] == nil {
		d.entities[name] = e
	}
}

// entityValue reads a literal. Character references are decoded at once, and
// entity references when the entity is used.
func (c *cursor) entityValue() (value []byte) {
	rest := c.literal(func(b byte) bool { return b != '%' })
	for c.ok() {
		i := bytes.IndexByte(rest, '&')
		if i < 0 {
			return appendNormalised(value, rest, false)
		}
		value, rest = appendNormalised(value, rest[:i], false), rest[i:]
		char, name, size := parseReference(rest)
		switch {
		case size == 1 || size == len(rest) || rest[size] != ';' || name != nil && name[0] == '#':
			c.i -= len(rest) + 1
			c.fail("a well-formed reference")
			return nil
		case rest[1] == '#':
			value = utf8.AppendRune(value, char)
		default:
			value = append(value, rest[:size+1]...)
		}
		rest = rest[size+1:]
	}
	return nil
}

// entityReference checks the reference at i to an entity that XML does not predefine.
func (s *Scanner) entityReference(i int, name []byte) int {
	d, end := s.dtd, i+len(name)+2
	if d == nil {
		d = &doctype{}
	}
	source, fault := d.expand(string(name), 0)
	if from := s.offset(i); fault == nil && from > d.counted { // a token may be scanned twice
		d.counted = from
		if d.expanded += int64(len(source)); d.expanded > maxExpansion+int64(from-s.top.offset) {
			fault = errExpansion()
		}
		if len(d.expansions) > 0 && d.expansions[len(d.expansions)-1].from < min(s.held, s.textFrom) {
			d.expansions = d.expansions[:0]
		}
		d.expansions = append(d.expansions, expansion{from, s.offset(end), source})
	}
	if fault != nil {
		return s.failf(i, fault.Fault, "%s", fault.Message)
	}
	return end
}

func errExpansion() *Error {
	return &Error{Fault: OverLimit, Message: fmt.Sprintf(
		"entities add more than the limit of %d MiB beyond the input's own size; write the text out", maxExpansion>>20)}
}

func (d *doctype) expand(name string, nesting int) ([]byte, *Error) {
	e := d.entities[name]
	refuse := func(fault Fault, why string) ([]byte, *Error) {
		return nil, &Error{Fault: fault, Message: fmt.Sprintf("the entity &%s; %s", shorten(name), why)}
	}
	switch {
	case e == nil:
		return refuse(Malformed, "is not declared; write the character itself, or a number such as &#160;")
	case e.source != nil:
		return e.source, nil
	case e.external:
		return refuse(UnsupportedDTD, "is in another file, which is never read; write its text out")
	case bytes.ContainsAny(e.replacement, "<\r"):
		return refuse(UnsupportedDTD, "is not plain text; write its content out")
	case nesting == maxEntityNesting:
		return refuse(Malformed, "refers to itself or is nested too deeply; write its text out")
	}
	source := []byte{}
	for rest := e.replacement; len(rest) > 0; {
		if rest[0] != '&' {
			source, rest = appendInert(source, rest[0]), rest[1:]
			continue
		}
		_, inner, size := parseReference(rest)
		if size == 1 || size == len(rest) || rest[size] != ';' {
			return refuse(Malformed, `holds a lone "&"; write &amp;`)
		}
		part := rest[:size+1]
		if inner != nil {
			var fault *Error
			if part, fault = d.expand(string(inner), nesting+1); fault != nil {
				return nil, fault
			}
			if d.expanded += int64(len(part)); d.expanded > maxExpansion {
				return nil, errExpansion()
			}
		}
		source, rest = append(source, part...), rest[size+1:]
	}
	e.source = source
	return source, nil
}

// appendInert appends c so that it can neither close a quote nor help to spell "]]>".
func appendInert(dst []byte, c byte) []byte {
	if c == '"' || c == '\'' || c == ']' || c == '>' {
		return fmt.Appendf(dst, "&#%d;", c)
	}
	return append(dst, c)
}

func (s *Scanner) expandedSource(from, to Offset) []byte {
	all := s.dtd.expansions
	first, _ := slices.BinarySearchFunc(all, from, func(e expansion, o Offset) int { return cmp.Compare(e.from, o) })
	var out []byte
	for _, e := range all[first:] {
		if e.to > to {
			break
		}
		out, from = append(append(out, s.slice(from, e.from)...), e.source...), e.to
		// An empty entity may have been all that kept "]]>" apart.
		if c := s.buf[s.index(from)]; from < to && (c == ']' || c == '>') {
			out, from = appendInert(out, c), from+1
		}
	}
	if out == nil {
		return s.slice(from, to)
	}
	return append(out, s.slice(from, to)...)
}
