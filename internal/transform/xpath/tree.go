// Package xpath runs XPath 1.0 on a compact tree.
//
// A document is an array of nodes in document order, with no pointers in it
// (tree.go). An expression compiles to closures, one for each type of result,
// so values are boxed only where their type is not known (expr.go). Node-sets
// live on a stack and strings in an arena (env.go). Faults during evaluation
// are panics, which Env.Catch turns into errors.
package xpath

import (
	"cmp"
	"slices"
	"strconv"
	"unsafe"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

// NodeKind says what a node is. The kinds are bits, so that a test can name several.
type NodeKind uint8

// The kinds of node.
const (
	Root NodeKind = 1 << iota
	Element
	Attribute
	Namespace
	Text
	Comment
	Instruction

	childKinds = Element | Text | Comment | Instruction
	allKinds   = Root | Attribute | Namespace | childKinds
)

// Document is a tree. It does not change once built, so runs may share it.
type Document struct {
	// File is where the document was read from, or "".
	File string
	// Order ranks the document among the others of a run, and must differ from theirs.
	Order int

	// records are in document order. An element's attributes follow it, and then its children.
	records []record
	labels  []label
	// text joins the text nodes, so an element's string value is one range of
	// it. values has the rest. Neither is ever overwritten, as strings share them.
	text, values []byte
	bindings     []binding

	ids      map[string]int32
	unparsed map[string]string
	lines    []int32 // by record, if they were asked for
}

type record struct {
	label    int32
	parent   int32  // -1 for the root
	end      int32  // the first record after this node's attributes and descendants
	scope    int32  // an element's innermost binding
	from, to uint32 // the string value
}

// label is what nodes of one kind and spelling have in common.
type label struct {
	name   xmlscan.Name
	prefix string
	kind   NodeKind
	raw    bool // text that is to be written without escaping
}

// binding is a namespace declaration, chained to those further out. The first is that of xml.
type binding struct {
	xmlscan.Binding
	outer int32
}

// Node is a node of a document. The zero value is no node.
type Node struct {
	doc *Document
	at  int32
	// binding is 1 + the index of a namespace node's binding, and at is then its element.
	binding int32
}

// Root returns the root node.
func (d *Document) Root() Node { return Node{doc: d} }

// UnparsedEntity returns the system identifier of an NDATA entity, or "".
func (d *Document) UnparsedEntity(name string) string { return d.unparsed[name] }

func (d *Document) kind(at int32) NodeKind { return d.labels[d.records[at].label].kind }

// Exists reports whether n is a node at all.
func (n Node) Exists() bool { return n.doc != nil }

// Document returns the tree that n is in.
func (n Node) Document() *Document { return n.doc }

func (n Node) label() *label { return &n.doc.labels[n.doc.records[n.at].label] }

// Kind says what n is.
func (n Node) Kind() NodeKind {
	if n.binding != 0 {
		return Namespace
	}
	return n.label().kind
}

var noName = xmlscan.NewName("", "")

// Name is the expanded name. Both its parts are "" for a node that has none.
func (n Node) Name() xmlscan.Name {
	if n.binding != 0 {
		return xmlscan.NewName("", n.doc.bindings[n.binding-1].Prefix)
	}
	return n.label().name
}

// Prefix is the prefix of an element or attribute, or "".
func (n Node) Prefix() string {
	if n.binding != 0 {
		return ""
	}
	return n.label().prefix
}

// QualifiedName is the name as it is spelled.
func (n Node) QualifiedName() string {
	if prefix := n.Prefix(); prefix != "" {
		return prefix + ":" + n.Name().Local()
	}
	return n.Name().Local()
}

// IsRaw reports whether a text node was made with output escaping disabled.
func (n Node) IsRaw() bool { return n.label().raw }

// Line is where the node starts, in a document that was read with lines.
func (n Node) Line() int { return int(n.doc.lines[n.at]) }

// String is the string value. That of no node is "".
func (n Node) String() string {
	switch {
	case n.doc == nil:
		return ""
	case n.binding != 0:
		return n.doc.bindings[n.binding-1].URI
	}
	r := &n.doc.records[n.at]
	if n.doc.labels[r.label].kind&(Root|Element|Text) != 0 {
		return view(n.doc.text[r.from:r.to])
	}
	return view(n.doc.values[r.from:r.to])
}

// view returns b as a string with no copy. It is good for as long as b does not change.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Parent returns the parent, or no node for the root.
func (n Node) Parent() Node {
	switch {
	case n.binding != 0:
		return Node{doc: n.doc, at: n.at}
	case n.at == 0:
		return Node{}
	}
	return Node{doc: n.doc, at: n.doc.records[n.at].parent}
}

// FirstChild returns the first child, or no node.
func (n Node) FirstChild() Node {
	for at, end := n.at+1, n.end(); at < end; at++ {
		if n.doc.kind(at) != Attribute {
			return Node{doc: n.doc, at: at}
		}
	}
	return Node{}
}

// end is the first record that is neither n nor within it.
func (n Node) end() int32 {
	if n.binding != 0 {
		return n.at + 1
	}
	return n.doc.records[n.at].end
}

// NextSibling returns the child after n, or no node.
func (n Node) NextSibling() Node {
	if r := &n.doc.records[n.at]; n.Kind()&childKinds != 0 && r.end < n.doc.records[r.parent].end {
		return Node{doc: n.doc, at: r.end}
	}
	return Node{}
}

// PreviousSibling returns the child before n, or no node.
func (n Node) PreviousSibling() Node {
	records := n.doc.records
	parent, at := records[n.at].parent, n.at-1
	if n.Kind()&childKinds == 0 || at == parent {
		return Node{}
	}
	for records[at].parent != parent {
		at = records[at].parent
	}
	if n.doc.kind(at) == Attribute {
		return Node{}
	}
	return Node{doc: n.doc, at: at}
}

// NextAttribute returns an element's first attribute, or the one after an attribute, or no node.
func (n Node) NextAttribute() Node {
	if at := n.at + 1; n.binding == 0 && int(at) < len(n.doc.records) && n.doc.kind(at) == Attribute {
		return Node{doc: n.doc, at: at}
	}
	return Node{}
}

// Attribute returns the attribute of an element that has that name, or no node.
func (n Node) Attribute(name xmlscan.Name) Node {
	a := n.NextAttribute()
	for a.Exists() && a.Name() != name {
		a = a.NextAttribute()
	}
	return a
}

// Next returns the node after n in document order, attributes included, or no node.
func (n Node) Next() Node {
	if int(n.at+1) == len(n.doc.records) {
		return Node{}
	}
	return Node{doc: n.doc, at: n.at + 1}
}

// Previous returns the nearest node on the preceding and ancestor axes, or no node.
func (n Node) Previous() Node {
	if n.Kind()&childKinds == 0 {
		return n.Parent()
	}
	if n.at--; n.Kind() == Attribute {
		return n.Parent()
	}
	return n
}

// LookupPrefix resolves a prefix as an element sees it. The empty prefix gives
// the default namespace, or "".
func (n Node) LookupPrefix(prefix string) (uri string, bound bool) {
	for at := n.doc.records[n.at].scope; at >= 0; at = n.doc.bindings[at].outer {
		if b := &n.doc.bindings[at]; b.Prefix == prefix {
			return b.URI, true
		}
	}
	return "", prefix == ""
}

// AppendNamespaces appends an element's namespace nodes or, with ownOnly,
// those of them that it declares itself.
func (n Node) AppendNamespaces(dst []Node, ownOnly bool) []Node {
	d, start, stop := n.doc, len(dst), int32(-1)
	if ownOnly {
		stop = d.records[d.records[n.at].parent].scope
	}
	if d.records[n.at].scope == stop {
		return dst
	}
	seen := make(map[string]bool, 8)
	for at := d.records[n.at].scope; at != stop; at = d.bindings[at].outer {
		b := &d.bindings[at]
		if !seen[b.Prefix] && b.URI != "" {
			dst = append(dst, Node{d, n.at, at + 1})
		}
		seen[b.Prefix] = true
	}
	slices.Reverse(dst[start:])
	return dst
}

// Binding is the prefix and URI of a namespace node.
func (n Node) Binding() xmlscan.Binding { return n.doc.bindings[n.binding-1].Binding }

// AppendID appends a name that no other node of the run has.
func (n Node) AppendID(dst []byte) []byte {
	dst = strconv.AppendInt(append(dst, "ID"...), int64(n.doc.Order), 10)
	dst = strconv.AppendInt(append(dst, 'E'), int64(n.at), 10)
	if n.binding != 0 {
		dst = strconv.AppendInt(append(dst, 'N'), int64(n.binding), 10)
	}
	return dst
}

// Compare orders two nodes as their documents do.
func Compare(a, b Node) int {
	switch {
	case a.doc != b.doc:
		return cmp.Compare(a.doc.Order, b.doc.Order)
	case a.at != b.at:
		return int(a.at - b.at)
	}
	return int(a.binding - b.binding)
}
