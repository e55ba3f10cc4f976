package xpath

import (
	"slices"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

type axis uint8

const (
	childAxis axis = iota
	attributeAxis
	selfAxis
	parentAxis
	descendantAxis
	descendantOrSelfAxis
	followingSiblingAxis
	followingAxis
	namespaceAxis
	// The reverse axes.
	ancestorAxis
	ancestorOrSelfAxis
	precedingSiblingAxis
	precedingAxis
)

var axes = map[string]axis{
	"child": childAxis, "attribute": attributeAxis, "self": selfAxis, "parent": parentAxis,
	"descendant": descendantAxis, "descendant-or-self": descendantOrSelfAxis,
	"following-sibling": followingSiblingAxis, "following": followingAxis, "namespace": namespaceAxis,
	"ancestor": ancestorAxis, "ancestor-or-self": ancestorOrSelfAxis,
	"preceding-sibling": precedingSiblingAxis, "preceding": precedingAxis,
}

func (a axis) isReverse() bool { return a >= ancestorAxis }

// principal is the kind of node that a name test finds on the axis.
func (a axis) principal() NodeKind {
	switch a {
	case attributeAxis:
		return Attribute
	case namespaceAxis:
		return Namespace
	}
	return Element
}

// nodeTest is a name test or a type test.
type nodeTest struct {
	kinds NodeKind
	name  xmlscan.Name // zero for any
	space string       // for prefix:*
}

func (t *nodeTest) accepts(kind NodeKind, name xmlscan.Name) bool {
	return t.kinds&kind != 0 && (t.name == name || t.name == xmlscan.Name{} && (t.space == "" || t.space == name.Space()))
}

// walk pushes the nodes on the step's axis that pass its test and filters, in
// the axis's order, until the stack has the size full.
func (s *step) walk(e *Env, n Node, full int) {
	d := n.doc
	switch s.axis {
	case childAxis, attributeAxis:
		for at := s.scan(e, n, n.at+1); at > 0; at = s.scan(e, n, d.records[at].end) {
			if e.nodes = append(e.nodes, Node{doc: d, at: at}); len(e.nodes) == full {
				return
			}
		}
	case selfAxis:
		s.offer(e, n, full)
	case parentAxis:
		s.offer(e, n.Parent(), full)
	case ancestorAxis:
		s.follow(e, n.Parent(), Node.Parent, full)
	case ancestorOrSelfAxis:
		s.follow(e, n, Node.Parent, full)
	case followingSiblingAxis:
		s.follow(e, n.NextSibling(), Node.NextSibling, full)
	case precedingSiblingAxis:
		s.follow(e, n.PreviousSibling(), Node.PreviousSibling, full)
	case descendantAxis, descendantOrSelfAxis:
		if s.axis == descendantAxis || s.offer(e, n, full) {
			s.sweep(e, d, n.at+1, n.end(), full)
		}
	case followingAxis:
		s.sweep(e, d, n.end(), int32(len(d.records)), full)
	case precedingAxis:
		for at := n.at - 1; at > 0; at-- {
			if d.records[at].end <= n.at && d.kind(at) != Attribute && !s.offer(e, Node{doc: d, at: at}, full) {
				return
			}
		}
	case namespaceAxis:
		if n.Kind() == Element {
			_ = slices.ContainsFunc(n.AppendNamespaces(nil, false), func(m Node) bool { return !s.offer(e, m, full) })
		}
	}
}

// scan is the inner loop of the child and attribute axes. It returns the first
// record from at onwards that passes the test and filters, or 0.
func (s *step) scan(e *Env, parent Node, at int32) int32 {
	d, steps := parent.doc, 1
	for records := d.records[:parent.end()]; int(at) < len(records); steps++ {
		r := &records[at]
		l := &d.labels[r.label]
		if s.test.accepts(l.kind, l.name) && (s.filters == nil || s.passes(e, Node{doc: d, at: at})) {
			e.Step(steps)
			return at
		}
		if at = r.end; s.axis == attributeAxis && l.kind != Attribute {
			break
		}
	}
	e.Step(steps)
	return 0
}

// offer pushes n if it passes, and reports whether more are wanted.
func (s *step) offer(e *Env, n Node, full int) bool {
	if e.Step(1); n.Exists() && s.test.accepts(n.Kind(), n.Name()) && s.passes(e, n) {
		e.nodes = append(e.nodes, n)
	}
	return len(e.nodes) != full
}

func (s *step) follow(e *Env, n Node, next func(Node) Node, full int) {
	for n.Exists() && s.offer(e, n, full) {
		n = next(n)
	}
}

// sweep offers a range of records, other than attributes.
func (s *step) sweep(e *Env, d *Document, from, to int32, full int) {
	at := from
	for ; at < to; at++ {
		if l := &d.labels[d.records[at].label]; s.test.accepts(l.kind&childKinds, l.name) && !s.offer(e, Node{doc: d, at: at}, full) {
			break
		}
	}
	e.Step(int(at-from) / 2)
}

func (s *step) passes(e *Env, n Node) bool {
	for _, filter := range s.filters {
		mark := e.Mark()
		passed := filter.Boolean(e, n)
		if e.Release(mark); !passed {
			return false
		}
	}
	return true
}
