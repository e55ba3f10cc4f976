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
	buf, stops, guess := s.buf, s.valueStops, &element.firstAttr
	keep = keep || s.dtd != nil
	namespaced := false
	for count := 0; ; count++ {
		name, a := p+1, *guess
		if a != nil && a.usual.at(ahead(buf, p)[:]) && a.usual.restAt(buf, p) {
			p += len(a.usual.text)
		} else {
			if name = s.skipSpace(p); buf[name] == '>' {
				p = name
				break
			}
			if buf[name] == '/' {
				if p = name + 1; buf[p] != '>' {
					return s.unexpected(p, `">" after "/"`)
				}
				break
			}
			if name == p {
				return s.unexpected(p, `a space, ">" or "/>"`)
			}
			if a, p = s.unguessedAttr(element, a, name); p < 0 {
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
		to, escaped := stops.next(from), false
		if buf[to] != buf[p] {
			if to, escaped = s.valueEnd(to, buf[p]); to < 0 {
				return to
			}
		}
		p = to + 1
		namespaced = namespaced || a.role != rolePlain
		if keep || a.role != rolePlain {
			// Filled in place: copying a struct that was just built stalls the processor.
			s.attrs = append(s.attrs, Attr{})
			kept := &s.attrs[len(s.attrs)-1]
			kept.Name, kept.node, kept.from, kept.to, kept.escaped = a.name, a, from, to, escaped
		}
	}
	if s.dtd != nil && !s.checkDeclaredTypes(element) || namespaced && !s.resolveAttrs(element) {
		s.unbind(element)
		return failed
	}
	return p + 1
}

// unguessedAttr scans the attribute name at p and the "=" after it.
func (s *Scanner) unguessedAttr(element, guessed *node, p int) (*node, int) {
	// The usual causes are other white space, and an attribute that is left out.
	for tries := 2; guessed != nil && tries > 0; guessed, tries = guessed.next, tries-1 {
		if guessed.at(s.buf, p) && s.buf[p+len(guessed.text)] == '=' {
			return guessed, p + len(guessed.text) + 1
		}
	}
	a, p := s.learn(element, &element.attrs, p, `an attribute name, ">" or "/>"`)
	if p < 0 {
		return nil, p
	}
	if a.role == roleUnknown {
		a.usual = newLiteral(" " + a.text + "=")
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
