package btm

import (
	"fmt"
	"slices"

	"github.com/postroom-io/postroom/internal/xmlscan"
	"github.com/postroom-io/postroom/internal/xsd"
)

// node is an element or attribute at one place in a tree.
type node struct {
	name   xmlscan.Name
	parent *node
	depth  int
	// A record is an element of a complex type, and anything else is a field.
	attribute, record           bool
	optional, repeats, nillable bool
	// preset is its default or fixed value.
	preset *xsd.Constant
	// group holds it, and repeatingGroup is the outermost group around it that repeats.
	group, repeatingGroup *xsd.Particle

	schema *xsd.Schema
	typ    *xsd.Type
	// variants are the types that links take it for.
	variants []*xsd.Type
	children []*node
	expanded bool

	// linked marks a node that has a link or a constant, or such a descendant.
	linked bool
}

func elementNode(e *xsd.Element, parent *node) *node {
	n := &node{name: e.Name, record: e.Type.Complex() && e.Type.Base != nil, nillable: e.Nillable, preset: e.Default, typ: e.Type}
	if parent != nil {
		parent.add(n)
	}
	return n
}

// add makes n the parent of child, which the caller lists.
func (n *node) add(child *node) *node {
	child.parent, child.depth, child.schema = n, n.depth+1, n.schema
	return child
}

// expand returns the attributes and then the child elements.
func (n *node) expand() []*node {
	if !n.expanded && n.typ != nil {
		n.expanded, n.children = true, n.childrenOf(n.typ)
	}
	return n.children
}

func (n *node) childrenOf(t *xsd.Type) (children []*node) {
	for _, a := range t.Attributes {
		children = append(children, n.add(&node{name: a.Name, attribute: true, optional: !a.Required, preset: a.Default}))
	}
	var walk func(p, group, repeating *xsd.Particle)
	walk = func(p, group, repeating *xsd.Particle) {
		if p == nil || p.Max == 0 {
			return
		}
		if p.Element != nil {
			child := elementNode(p.Element, n)
			child.optional, child.repeats = p.Min == 0, p.Max > 1 || repeating != nil
			child.group, child.repeatingGroup = group, repeating
			children = append(children, child)
		}
		if repeating == nil && p.Max > 1 {
			repeating = p
		}
		for _, child := range p.Children {
			walk(child, p, repeating)
		}
	}
	walk(t.Content, nil, nil)
	return children
}

// derive gives n the children of a type that may stand in for its own.
func (n *node) derive(typeName string) error {
	var types []*xsd.Type
	if n.typ != nil {
		types = n.schema.DerivedTypes(n.typ, typeName)
	}
	if len(types) != 1 {
		return fmt.Errorf("%s is not one type that derives from that of %s; %s", typeName, n.path(), useCompiledXSLT)
	}
	if slices.Contains(n.variants, types[0]) {
		return nil
	}
	n.variants = append(n.variants, types[0])
	known := n.expand()
	for _, child := range n.childrenOf(types[0]) {
		if !slices.ContainsFunc(known, func(k *node) bool { return k.name == child.name && k.attribute == child.attribute }) {
			n.children = append(n.children, child)
		}
	}
	return nil
}

// invent returns the node at a path below the nameless top of a drawing, and adds what is missing.
func (n *node) invent(steps []step) *node {
	top := n
	for _, s := range steps {
		if s.isGroup() {
			continue
		}
		at := slices.IndexFunc(n.expand(), func(c *node) bool { return c.name.Local() == s.name && c.attribute == s.attribute })
		if at < 0 {
			child := &node{name: xmlscan.NewName("", s.name), attribute: s.attribute}
			if n != top {
				n.add(child)
			}
			at, n.children = len(n.children), append(n.children, child)
		}
		n = n.children[at]
	}
	return n
}

// hasContent tells a record that may have attributes or children from one of text alone.
func (n *node) hasContent() bool {
	return n.record && (len(n.expand()) > 0 || n.typ.Content != nil || n.typ.AnyAttribute != nil)
}

func (n *node) markLinked() {
	for ; n != nil; n = n.parent {
		n.linked = true
	}
}

func (n *node) step() string {
	if n.attribute {
		return "@" + n.name.Local()
	}
	return n.name.Local()
}

func (n *node) path() string {
	if n == nil {
		return ""
	}
	return n.parent.path() + "/" + n.step()
}

func (n *node) place() string { return "the target node " + n.path() }

// loops reports whether BizTalk visits a source node with xsl:for-each. It does
// so for an optional record too, which then writes nothing when it is absent.
func (n *node) loops() bool { return n.repeats || n.record && n.optional }

// contains reports whether other is n or is below it.
func (n *node) contains(other *node) bool {
	for other != nil && other.depth > n.depth {
		other = other.parent
	}
	return other == n
}

// route returns how many levels to go up from n, and then the nodes to go down through, to reach another.
func (n *node) route(to *node) (up int, down []*node) {
	for n != to {
		if n.depth > to.depth {
			n, up = n.parent, up+1
		} else {
			down, to = append(down, to), to.parent
		}
	}
	slices.Reverse(down)
	return up, down
}

// loopsTo returns the loops that are still to be entered between n and another node, the outermost first.
func (n *node) loopsTo(to *node) []*node {
	_, down := n.route(to)
	return slices.DeleteFunc(down, func(d *node) bool { return !d.loops() })
}
