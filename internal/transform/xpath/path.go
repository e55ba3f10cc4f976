package xpath

import (
	"math"
	"slices"
)

// step is a location step.
type step struct {
	axis axis
	test nodeTest
	// filters are the leading predicates that need no position, so they are
	// tested during the walk. predicates are the rest.
	filters, predicates []*Expr
}

func newStep(a axis, test nodeTest, predicates []*Expr) *step {
	s := &step{axis: a, test: test, predicates: predicates}
	switch a {
	case childAxis:
		s.test.kinds &= childKinds
	case attributeAxis:
		s.test.kinds &= Attribute
	}
	for len(s.predicates) > 0 && !s.predicates[0].isPositional() {
		s.filters, s.predicates = append(s.filters, s.predicates[0]), s.predicates[1:]
	}
	return s
}

func (x *Expr) isPositional() bool {
	return x.Kind == Number || x.Kind == Any || x.uses&(usesPosition|usesSize) != 0
}

func (s *step) isBare(a axis) bool {
	return s.axis == a && s.test == nodeTest{kinds: allKinds} && len(s.filters)+len(s.predicates) == 0
}

// push pushes the nodes that the step selects from n, in document order. With
// one, it may stop at whichever it finds first.
func (s *step) push(e *Env, n Node, one bool) {
	start, full := len(e.nodes), -1
	if len(s.predicates) == 0 && one {
		full = start + 1
	} else if len(s.predicates) > 0 && s.predicates[0].uses&^usesHost == 0 {
		// The walk can stop at a position that is known beforehand.
		v := s.predicates[0].Value(e, n)
		if e.nodes = e.nodes[:start]; v.kind == Number && v.number >= 1 && v.number < math.MaxInt32 {
			full = start + int(v.number)
		}
	}
	s.walk(e, n, full)
	if len(s.predicates) > 0 {
		e.nodes = append(e.nodes[:start], e.filter(e.nodes[start:], s.predicates)...)
	}
	if s.axis.isReverse() {
		slices.Reverse(e.nodes[start:])
	}
}

// filter applies predicates to nodes, which it leaves as they are.
func (e *Env) filter(nodes []Node, predicates []*Expr) []Node {
	position, size := e.Position, e.Size
	for _, predicate := range predicates {
		if e.Size = len(nodes); len(nodes) == 0 {
			break
		}
		if predicate.uses&(usesNode|usesPosition) == 0 {
			nodes = pick(nodes, predicate.Value(e, nodes[0]))
			continue
		}
		e.Step(len(nodes))
		start, last := len(e.nodes), 0
		for i, n := range nodes {
			e.Position = i + 1
			mark := e.Mark()
			passed := e.satisfies(predicate, n)
			if e.Release(mark); passed {
				e.nodes, last = append(e.nodes, n), i
			}
		}
		// An unbroken run needs no copy, so recursion on $list[position() > 1] takes no memory.
		if count := len(e.nodes) - start; count > 0 && nodes[last+1-count] == e.nodes[start] {
			nodes, e.nodes = nodes[last+1-count:last+1], e.nodes[:start]
		} else {
			nodes = e.nodes[start:]
		}
	}
	e.Position, e.Size = position, size
	return nodes
}

func (e *Env) satisfies(predicate *Expr, n Node) bool {
	if predicate.Kind != Number && predicate.Kind != Any {
		return predicate.Boolean(e, n)
	}
	v := predicate.Value(e, n)
	return v.kind == Number && v.number == float64(e.Position) || v.kind != Number && v.Boolean()
}

// pick applies a predicate that has the same value for every node.
func pick(nodes []Node, v Value) []Node {
	switch at := int(v.number); {
	case v.kind != Number && v.Boolean():
		return nodes
	case v.kind == Number && float64(at) == v.number && 1 <= at && at <= len(nodes):
		return nodes[at-1 : at]
	}
	return nil
}

func filterExpr(primary *Expr, predicates []*Expr) *Expr {
	return NodesExpr(func(e *Env, n Node) []Node { return e.filter(primary.Nodes(e, n), predicates) })
}

// path is a series of steps.
type path []*step

// simplified drops each ".", and makes one step of "//" and a child step where it can.
func (p path) simplified() (simple path) {
	for _, s := range p {
		switch last := len(simple) - 1; {
		case s.isBare(selfAxis):
		case last >= 0 && simple[last].isBare(descendantOrSelfAxis) && s.axis == childAxis && len(s.predicates) == 0:
			simple[last] = newStep(descendantAxis, s.test, s.filters)
		default:
			simple = append(simple, s)
		}
	}
	return simple
}

// from returns what the path selects from nodes, which stand on the stack
// above base or not on it at all. It leaves only the result above base. With
// one, the last step may stop early, as for push.
func (p path) from(e *Env, base int, nodes []Node, one bool) []Node {
	start := base
	for i, s := range p {
		start = len(e.nodes)
		sorted := 0
		for _, n := range nodes {
			// Repeats are dropped on the way, or overlapping axes would fill memory.
			if s.push(e, n, one && i == len(p)-1); s.axis > selfAxis && len(e.nodes)-start > 2*sorted+4096 {
				e.sortFrom(start)
				sorted = len(e.nodes) - start
			}
		}
		if len(nodes) > 1 {
			e.sortFrom(start)
		}
		nodes = e.nodes[start:]
	}
	if start > base {
		e.nodes = append(e.nodes[:base], nodes...)
	}
	e.CheckRoom(0)
	return e.nodes[base:]
}

// isOrderly reports whether a search in depth from one node meets the results in document order.
func (p path) isOrderly() bool {
	for len(p) > 0 && p[0].axis == parentAxis {
		p = p[1:]
	}
	return !slices.ContainsFunc(p, func(s *step) bool { return s.axis > selfAxis })
}

// search returns the first node that an orderly path selects from n, or no node.
func (p path) search(e *Env, n Node) (found Node) {
	s, rest := p[0], p[1:]
	if s.axis <= attributeAxis && len(s.predicates) == 0 {
		for at := s.scan(e, n, n.at+1); at > 0; at = s.scan(e, n, n.doc.records[at].end) {
			if found = (Node{doc: n.doc, at: at}); len(rest) > 0 {
				found = rest.search(e, found)
			}
			if found.Exists() {
				break
			}
		}
		return found
	}
	start := len(e.nodes)
	s.push(e, n, false)
	for _, found = range e.nodes[start:] {
		if len(rest) > 0 {
			found = rest.search(e, found)
		}
		if found.Exists() {
			break
		}
	}
	e.nodes = e.nodes[:start]
	return found
}

var (
	contextExpr = NodeExpr(func(_ *Env, n Node) Node { return n }).using(usesNode)
	rootExpr    = NodeExpr(func(_ *Env, n Node) Node { return n.doc.Root() }).using(usesNode)
)

// pathExpr applies steps to the nodes of origin.
func pathExpr(origin *Expr, steps path) *Expr {
	p := steps.simplified()
	if len(p) == 0 {
		return nodesExpr(origin.Nodes, origin.First)
	}
	orderly := p.isOrderly()
	some := func(one bool) func(*Env, Node) Node {
		if orderly && origin == contextExpr {
			return p.search
		}
		return func(e *Env, n Node) (found Node) {
			base := len(e.nodes)
			if nodes := origin.Nodes(e, n); orderly && len(nodes) == 1 {
				found = p.search(e, nodes[0])
			} else {
				found = firstOf(p.from(e, base, nodes, one))
			}
			e.nodes = e.nodes[:base]
			return found
		}
	}
	x := nodesExpr(func(e *Env, n Node) []Node {
		base := len(e.nodes)
		if origin == contextExpr {
			p[0].push(e, n, false)
			return p[1:].from(e, base, e.nodes[base:], false)
		}
		return p.from(e, base, origin.Nodes(e, n), false)
	}, some(!p[len(p)-1].axis.isReverse()))
	anyNode := some(true)
	x.Boolean = func(e *Env, n Node) bool { return anyNode(e, n).Exists() }
	return x
}
