package xmlscan

import (
	"strings"
	"unique"
)

// maxNodes bounds the memory spent on remembering names.
const maxNodes = 1 << 15

// node is an element or attribute name at one place in the document's shape:
// /Batch/Order has one node, however many orders there are. The open elements
// are the chain of parents, so there is no separate stack.
type node struct {
	literal // the qualified name
	// usual adds what usually follows it: `name>` or `name=`.
	usual literal

	parent *node
	// What came next the last time: the first child, the following sibling or
	// attribute, and the first attribute.
	first, next, firstAttr *node

	// name is right as long as the prefix is still bound to uri.
	prefix *prefix
	uri    unique.Handle[string]
	name   Name

	offset   Offset // of the latest start tag
	count    int    // of this name under the open parent so far
	declares int    // namespace declarations on the open element
	depth    int
	serial   uint64 // sets the fingerprints of its children apart from others'

	attrSerial uint64 // of the latest list that held this attribute
	role       attrRole

	children, attrs map[string]*node
	located         position // of the start tag, if located.offset == offset
	step            *step    // of the start tag, if step.offset == offset
	uncounted       Offset   // equals offset if the children's counts were forgotten
}

// isChildOf reports whether n, which may be nil, is an element inside parent.
func (n *node) isChildOf(parent *node) bool {
	return n != nil && n.parent == parent && n.role == roleUnknown
}

// isAttrOf reports whether n, which may be nil, is an attribute of element.
func (n *node) isAttrOf(element *node) bool {
	return n != nil && n.parent == element && n.role != roleUnknown
}

// startAt notes a start tag.
func (n *node) startAt(tag Offset, parent *node) {
	count := n.count
	if n.offset < parent.offset {
		count = 0
	}
	n.count, n.offset = count+1, tag
}

func (n *node) local() string { return n.text[strings.IndexByte(n.text, ':')+1:] }

// weight is what the node counts for against maxNodes. The cap leaves room to
// learn any one name after forget.
func (n *node) weight() int { return min(1+len(n.text)/256, maxNodes/4) }

// names is what a scanner has learnt. It outlives one input.
type names struct {
	top      *node // stands for the document; its child is the root
	nodes    int
	recalled *recalled
	prefixes map[string]*prefix
	bindings []binding
	scope    inheritedScope
}

func newNames() names {
	none := &prefix{uri: unique.Make("")}
	return names{
		top:      &node{prefix: none, name: NewName("", "")},
		recalled: new(recalled),
		prefixes: map[string]*prefix{"": none, "xml": {text: "xml", uri: unique.Make(XMLNamespace)}},
	}
}

// unresolved is a namespace that no prefix is ever bound to.
var unresolved = unique.Make("\x00")

// learn finds or adds the node for the name at buf[i], in one of parent's tables.
func (s *Scanner) learn(parent *node, table *map[string]*node, i int, expected string) (*node, int) {
	end := nameEnd(s.buf, i)
	if end == i || end >= s.end {
		return nil, s.unexpected(end, expected)
	}
	if n := (*table)[string(s.buf[i:end])]; n != nil {
		return n, end
	}
	n := &node{literal: newLiteral(string(s.buf[i:end])), parent: parent, depth: parent.depth + 1, uri: unresolved, serial: uint64(s.nodes)}
	prefixText, _, qualified := strings.Cut(n.text, ":")
	if !qualified {
		prefixText = ""
	} else if prefixText == "" || !IsNCName(n.local()) {
		return nil, s.failf(i, Malformed, "%s is not a valid name; a colon may only join a prefix and a local name", quote(n.text))
	}
	if table == &parent.children && n.depth > s.limits.Depth {
		return nil, s.failf(i-1, OverLimit, "elements are nested deeper than the limit of %d; raise limits.depth if that is intended", s.limits.Depth)
	}
	n.prefix = s.prefix(prefixText)
	n.usual = newLiteral(n.text + ">")
	if *table == nil {
		*table = map[string]*node{}
	}
	(*table)[n.text] = n
	s.nodes += n.weight()
	return n, end
}

// forget drops what has been learnt, except the open elements and, while they
// are few, their children, whose counts go into error paths.
func (m *names) forget(innermost *node) {
	old := m.prefixes
	m.prefixes = map[string]*prefix{"": old[""], "xml": old["xml"]}
	for _, b := range m.bindings {
		m.prefixes[b.prefix.text] = b.prefix
	}
	m.nodes = 0
	clear(m.recalled[:])
	var open *node
	for n := innermost; n != nil; open, n = n, n.parent {
		weight := 0
		for _, child := range n.children {
			weight += child.weight()
		}
		if m.nodes+weight > maxNodes/2 {
			n.children, n.uncounted, weight = nil, n.offset, 1
			if open != nil {
				n.children = map[string]*node{open.text: open}
			}
		}
		n.first, n.next, n.firstAttr, n.attrs = nil, nil, nil, nil
		for _, child := range n.children {
			m.prefixes[child.prefix.text] = child.prefix
			if child != open {
				child.first, child.next, child.firstAttr, child.attrs, child.children = nil, nil, nil, nil, nil
			}
		}
		m.nodes += weight
	}
	m.nodes = min(m.nodes, maxNodes/2) // open elements beyond that are for Limits.Depth to bound
}
