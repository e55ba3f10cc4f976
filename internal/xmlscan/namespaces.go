package xmlscan

import (
	"slices"
	"unique"
)

// MaxNamespaceSize is in bytes. A namespace is written once and then stands in
// every message type, key and error that a short prefix leads to.
const MaxNamespaceSize = 2048

// prefix is a namespace prefix and what it is bound to now.
type prefix struct {
	text string
	uri  unique.Handle[string] // zero while the prefix is undeclared
	// declaredAt is 1 + the index in bindings of the declaration in force.
	declaredAt int
}

// binding is a declaration on an open element, with what it hides.
type binding struct {
	prefix    *prefix
	uri       unique.Handle[string]
	hiddenURI unique.Handle[string]
	hiddenAt  int
}

// Binding is a namespace declaration. Prefix is "" for the default namespace.
type Binding struct{ Prefix, URI string }

func (m *names) prefix(text string) *prefix {
	p := m.prefixes[text]
	if p == nil {
		p = &prefix{text: text}
		m.prefixes[text] = p
	}
	return p
}

// LookupPrefix resolves a prefix as the current element sees it, on its End
// too. The empty prefix gives the default namespace, or "".
func (s *Scanner) LookupPrefix(text []byte) (uri string, bound bool) {
	p := s.prefixes[string(text)]
	if p == nil || p.uri == (unique.Handle[string]{}) {
		return "", false
	}
	return p.uri.Value(), true
}

// Declarations returns the namespaces that the current element declares.
func (s *Scanner) Declarations() []Binding {
	var own []Binding
	for _, b := range s.bindings[len(s.bindings)-s.cur.declares:] {
		own = append(own, Binding{b.prefix.text, b.uri.Value()})
	}
	return own
}

// DeclaresDefault reports whether the current element has an xmlns attribute.
func (s *Scanner) DeclaresDefault() bool {
	for _, b := range s.bindings[len(s.bindings)-s.cur.declares:] {
		if b.prefix.text == "" {
			return true
		}
	}
	return false
}

// inheritedScope caches Inherited, whose result seldom changes between siblings.
type inheritedScope struct {
	parent Offset
	own    []*prefix
	text   []byte
}

// Inherited returns, as attributes with a leading space, the declarations that
// the current element needs in order to stand alone. All in scope are given,
// since a prefix may be used in a value such as xsi:type's.
func (s *Scanner) Inherited() []byte {
	outer := len(s.bindings) - s.cur.declares
	own, scope := s.bindings[outer:], &s.scope
	if scope.parent == s.cur.parent.offset && slices.EqualFunc(scope.own, own, func(p *prefix, b binding) bool { return p == b.prefix }) {
		return scope.text
	}
	*scope = inheritedScope{parent: s.cur.parent.offset, own: scope.own[:0], text: scope.text[:0]}
	for _, b := range own {
		scope.own = append(scope.own, b.prefix)
	}
	for i, b := range s.bindings[:outer] {
		if b.prefix.declaredAt == i+1 && b.uri.Value() != "" {
			scope.text = AppendDeclaration(scope.text, Binding{b.prefix.text, b.uri.Value()})
		}
	}
	return scope.text
}

// resolve gives a node its name under the bindings now in force.
func (s *Scanner) resolve(n *node, at int) bool {
	if n.prefix.uri == (unique.Handle[string]{}) {
		s.failf(at, Malformed, `the prefix of %s is not declared; add xmlns:%s="..." to this element or one around it`,
			shorten(n.text), shorten(n.prefix.text))
		return false
	}
	n.uri = n.prefix.uri
	n.name = nameIn(n.uri, n.local())
	return true
}

// resolveAttrs applies the declarations in s.attrs, takes them out, and names
// the prefixed attributes.
func (s *Scanner) resolveAttrs(element *node) bool {
	kept := 0
	for i := range s.attrs {
		if a := &s.attrs[i]; a.node.role != roleDeclaration {
			s.attrs[kept].set(a.node, a.from, a.to, a.escaped)
			kept++
		} else if !s.declare(element, a) {
			return false
		}
	}
	s.attrs = s.attrs[:kept]

	var first *prefix
	mixed := false
	for i := range s.attrs {
		a := &s.attrs[i]
		if a.node.role != rolePrefixed {
			continue
		}
		if a.node.uri != a.node.prefix.uri && !s.resolve(a.node, a.from) {
			return false
		}
		a.Name = a.node.name
		if first == nil {
			first = a.node.prefix
		}
		mixed = mixed || a.node.prefix != first
	}
	return !mixed || s.checkDistinctAttrs()
}

// checkDistinctAttrs finds one attribute spelled with two prefixes.
func (s *Scanner) checkDistinctAttrs() bool {
	seen := make(map[Name]*node, 8)
	for _, a := range s.attrs {
		if a.node.role != rolePrefixed {
			continue
		}
		if other := seen[a.Name]; other != nil {
			s.failf(a.from, Malformed, "%s and %s are the same attribute, as their prefixes share a namespace; remove one",
				shorten(other.text), shorten(a.node.text))
			return false
		}
		seen[a.Name] = a.node
	}
	return true
}

func (s *Scanner) declare(element *node, a *Attr) bool {
	// A declaration's node remembers the value that was last checked.
	n, p := a.node, a.node.prefix
	if value := s.Value(a); string(value) != n.uri.Value() {
		uri := string(value)
		switch {
		case len(uri) > MaxNamespaceSize:
			s.failf(a.from, OverLimit, "the namespace in %s has %d bytes, and the limit is %d; shorten it", shorten(n.text), len(uri), MaxNamespaceSize)
			return false
		case p.text == "xmlns" || uri == xmlnsNamespace || (p.text == "xml") != (uri == XMLNamespace):
			s.failf(a.from, Malformed, "%s=%s misuses a prefix or namespace that XML reserves; choose another", shorten(n.text), quote(uri))
			return false
		case p.text != "" && uri == "":
			s.failf(a.from, Malformed, "%s is empty, which XML 1.0 does not allow; give it a namespace or remove it", shorten(n.text))
			return false
		}
		n.uri = unique.Make(uri)
	}
	if len(s.bindings) >= s.limits.Attributes {
		s.failf(a.from, OverLimit, "this element and those around it declare more than the limit of %d namespaces; "+
			"remove those that are not used, or raise limits.attributes", s.limits.Attributes)
		return false
	}
	s.bindings = append(s.bindings, binding{})
	b := &s.bindings[len(s.bindings)-1]
	b.prefix, b.uri, b.hiddenURI, b.hiddenAt = p, n.uri, p.uri, p.declaredAt
	p.uri, p.declaredAt = n.uri, len(s.bindings)
	element.declares++
	return true
}

// unbind ends the declarations of an element that has closed.
func (m *names) unbind(element *node) {
	for ; element.declares > 0; element.declares-- {
		last := &m.bindings[len(m.bindings)-1]
		last.prefix.uri, last.prefix.declaredAt = last.hiddenURI, last.hiddenAt
		m.bindings = m.bindings[:len(m.bindings)-1]
	}
}
