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
	roleUnknown attrRole = 0
	rolePlain   attrRole = 1 << iota
	rolePrefixed
	roleDeclaration // xmlns or xmlns:p
)

// Attrs lists the attributes of a Start, without its namespace declarations.
func (s *Scanner) Attrs() []Attr { return s.attrs }

// Value returns an attribute's normalised value.
func (s *Scanner) Value(a *Attr) []byte {
	if a.escaped {
		return s.decodeValue(a)
	}
	return s.buf[a.from:a.to:a.to]
}

// decodeValue stands apart so that Value is small enough to be inlined.
//
//go:noinline
func (s *Scanner) decodeValue(a *Attr) []byte { return s.decode(s.buf[a.from:a.to], true) }

// ValueRange locates an attribute's value in the source, without its quotes.
func (s *Scanner) ValueRange(a *Attr) (from, to Offset) { return s.offset(a.from), s.offset(a.to) }

// knownAttrs is the fast path of attributes. It passes those that have a known
// name and a plain value, and returns the place after them and where the next guess is.
func (s *Scanner) knownAttrs(element *node, guess **node, p int) (**node, int) {
	for {
		b, name := ahead(s.buf, p), p+1
		if b[0] > ' ' {
			return guess, p
		}
		if b[1] <= ' ' {
			name = s.solid.next(p)
		}
		a := *guess
		if b = ahead(s.buf, name); a == nil || !a.usual.at(b[:]) {
			if b[0] == '/' {
				return guess, p
			}
			if a = *s.recall(element, name); !a.isAttrOf(element) || !a.usual.at(b[:]) {
				return guess, p
			}
			*guess = a
		}
		from := name + len(a.usual.text) + 1
		quote := ahead(s.buf, from-1)[0]
		if quote != '"' && quote != '\'' {
			return guess, p
		}
		to, count := s.valueStops.next(from), len(s.attrs)
		if ahead(s.buf, to)[0] != quote || a.attrSerial == s.attrSerial || count == cap(s.attrs) {
			return guess, p
		}
		a.attrSerial = s.attrSerial
		s.attrRoles |= a.role
		s.attrs = s.attrs[:count+1]
		s.attrs[count].set(a, from, to, false)
		guess, p = &a.next, to+1
	}
}

// set fills in an Attr field by field: copying one that was just built would stall the processor.
func (a *Attr) set(n *node, from, to int, escaped bool) {
	a.Name, a.node, a.from, a.to, a.escaped = n.name, n, from, to, escaped
}

// attributes scans the rest of a start tag from p, just after the name.
func (s *Scanner) attributes(element *node, p int) int {
	if s.nodes > maxNodes {
		return crowded
	}
	s.attrSerial++
	s.attrRoles = 0
	for guess := &element.firstAttr; ; guess = &(*guess).next {
		guess, p = s.knownAttrs(element, guess, p)
		if len(s.attrs) > s.limits.Attributes {
			return s.failf(s.attrs[s.limits.Attributes].from, OverLimit,
				"<%s> has more than the limit of %d attributes; raise limits.attributes if that is intended", shorten(element.text), s.limits.Attributes)
		}
		name := p
		if ahead(s.buf, p)[0] <= ' ' {
			name = s.skipSpace(p)
		}
		if b := ahead(s.buf, name); b[0] == '>' {
			p = name + 1
			break
		} else if b[0] == '/' && b[1] == '>' {
			p = name + 2
			break
		}
		if p = s.attribute(element, guess, p, name); p < 0 {
			return p
		}
	}
	if s.dtd != nil && !s.checkDeclaredTypes(element) || s.attrRoles > rolePlain && !s.resolveAttrs(element) {
		s.unbind(element)
		return failed
	}
	return p
}

// attribute scans any one attribute. White space runs from p to its name.
func (s *Scanner) attribute(element *node, guess **node, p, name int) int {
	buf := s.buf
	switch {
	case buf[name] == '/':
		return s.unexpected(name+1, `">" after "/"`)
	case name == p:
		return s.unexpected(p, `a space, ">" or "/>"`)
	}
	a, p := s.attrName(element, name)
	if p < 0 {
		return p
	}
	if a.attrSerial == s.attrSerial {
		return s.failf(name, Malformed, "the attribute %s appears twice on <%s>; remove one", shorten(a.text), shorten(element.text))
	}
	*guess, a.attrSerial = a, s.attrSerial
	if p = s.skipSpace(p); buf[p] != '"' && buf[p] != '\'' {
		return s.unexpected(p, "a straight quote to start the attribute's value")
	}
	to, escaped := s.valueEnd(s.valueStops.next(p+1), buf[p])
	if to < 0 {
		return to
	}
	s.attrRoles |= a.role
	s.attrs = append(s.attrs, Attr{})
	s.attrs[len(s.attrs)-1].set(a, p+1, to, escaped)
	return to + 1
}

// attrName scans the attribute name at p and the "=" after it.
func (s *Scanner) attrName(element *node, p int) (*node, int) {
	recalled := s.recall(element, p)
	if a := *recalled; a.isAttrOf(element) && (a.at(ahead(s.buf, p)[:]) || s.startsWith(p, a.text)) && s.buf[p+len(a.text)] == '=' {
		return a, p + len(a.text) + 1
	}
	a, p := s.learn(element, &element.attrs, p, `an attribute name, ">" or "/>"`)
	if p < 0 {
		return nil, p
	}
	if *recalled = a; a.role == roleUnknown {
		a.usual = newLiteral(a.text + "=")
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
