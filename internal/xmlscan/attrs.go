package xmlscan

import "strings"

// Attr is an attribute of the current start tag. Scanner.Value reads it.
type Attr struct {
	Name Name

	node     *node
	from, to int  // the value in buf, without its quotes
	escaped  bool // the value has references, tabs or line ends
}

// QualifiedName is the attribute's name as it is spelled in the source.
func (a *Attr) QualifiedName() string { return a.node.text }

type attrRole uint8

const (
	roleUnknown attrRole = iota
	rolePlain
	rolePrefixed
	roleDeclaration // xmlns or xmlns:p
)

// Attrs lists the attributes of a Start, without its namespace declarations.
func (s *Scanner) Attrs() []Attr { return s.attrs }

// Value returns an attribute's normalised value.
func (s *Scanner) Value(a *Attr) []byte {
	if a.escaped {
		return s.decode(s.buf[a.from:a.to], true)
	}
	return s.buf[a.from:a.to:a.to]
}

// ValueRange locates an attribute's value in the source, without its quotes.
func (s *Scanner) ValueRange(a *Attr) (from, to Offset) { return s.offset(a.from), s.offset(a.to) }

// attributes scans the rest of a start tag from p, just after the name. Unless
// keep is set, it lists only the attributes that need more checks.
func (s *Scanner) attributes(element *node, p int, keep bool) int {
	if s.nodes > maxNodes {
		return crowded
	}
	s.attrSerial++
	buf, guess := s.buf, &element.firstAttr
	keep = keep || s.dtd != nil
	namespaced := false
	for count := 0; ; count++ {
		before := p
		for isSpace(buf[p]) {
			p++
		}
		if buf[p] == '>' {
			break
		}
		if buf[p] == '/' {
			if p++; buf[p] != '>' {
				return s.unexpected(p, `">" after "/"`)
			}
			break
		}
		if p == before {
			return s.unexpected(p, `a space, ">" or "/>"`)
		}

		name, a := p, *guess
		if a != nil && a.at(buf, p) && buf[p+len(a.text)] == '=' {
			p += len(a.text) + 1
		} else {
			if a, p = s.unguessedAttr(element, p); p < 0 {
				return p
			}
			*guess = a
		}
		guess = &a.next
		if a.attrSerial == s.attrSerial {
			return s.failf(name, Malformed, "the attribute %s appears twice on <%s>; remove one", shorten(a.text), shorten(element.text))
		}
		a.attrSerial = s.attrSerial
		if count == s.limits.Attributes {
			return s.failf(name, OverLimit, "<%s> has more than the limit of %d attributes; raise limits.attributes if that is intended",
				shorten(element.text), s.limits.Attributes)
		}

		if buf[p] != '"' && buf[p] != '\'' {
			if p = s.skipSpace(p); buf[p] != '"' && buf[p] != '\'' {
				return s.unexpected(p, "a straight quote to start the attribute's value")
			}
		}
		from := p + 1
		to, escaped := s.valueStops.next(from), false
		if buf[to] != buf[p] {
			if to, escaped = s.valueEnd(to, buf[p]); to < 0 {
				return to
			}
		}
		p = to + 1
		namespaced = namespaced || a.role != rolePlain
		if keep || a.role != rolePlain {
			s.attrs = append(s.attrs, Attr{Name: a.name, node: a, from: from, to: to, escaped: escaped})
		}
	}
	if s.dtd != nil && !s.checkDeclaredTypes(element) || namespaced && !s.resolveAttrs(element) {
		s.unbind(element)
		return failed
	}
	return p + 1
}

// unguessedAttr scans the attribute name at p and the "=" after it.
func (s *Scanner) unguessedAttr(element *node, p int) (*node, int) {
	a, p := s.learn(element, &element.attrs, p, `an attribute name, ">" or "/>"`)
	if p < 0 {
		return nil, p
	}
	if a.role == roleUnknown {
		switch {
		case a.text == "xmlns":
			a.role = roleDeclaration
		case strings.HasPrefix(a.text, "xmlns:"):
			a.role, a.prefix = roleDeclaration, s.prefix(a.local())
		case a.prefix.text != "":
			a.role = rolePrefixed
		default:
			a.role, a.name = rolePlain, NewName("", a.text)
		}
	}
	if p = s.skipSpace(p); s.buf[p] != '=' {
		return nil, s.unexpected(p, `"=" after the attribute name`)
	}
	return a, p + 1
}

// valueEnd finds the closing quote, starting from a stop that is not it.
func (s *Scanner) valueEnd(i int, quote byte) (end int, escaped bool) {
	for ; s.buf[i] != quote; i = s.valueStops.next(i) {
		switch c := s.buf[i]; {
		case i >= s.end:
			return short, false
		case c == '<':
			return s.failf(i, Malformed, `"<" is not allowed in an attribute value; write &lt;, or add the missing closing quote`), false
		case c == '&':
			if i, escaped = s.reference(i), true; i < 0 {
				return i, false
			}
		default:
			escaped = escaped || c < ' '
			i++
		}
	}
	return i, escaped
}
