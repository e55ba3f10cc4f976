package xpath

import "math"

// relation is a comparison operator.
type relation uint8

const (
	equal relation = iota
	notEqual
	less
	lessOrEqual
	greater
	greaterOrEqual
)

var relations = map[string]relation{"=": equal, "!=": notEqual, "<": less, "<=": lessOrEqual, ">": greater, ">=": greaterOrEqual}

// mirrored is the relation with its operands exchanged.
func (r relation) mirrored() relation {
	return [...]relation{equal, notEqual, greater, greaterOrEqual, less, lessOrEqual}[r]
}

func (r relation) isEquality() bool { return r <= notEqual }

func (r relation) holds(a, b float64) bool {
	switch r {
	case equal:
		return a == b
	case notEqual:
		return a != b
	case less:
		return a < b
	case lessOrEqual:
		return a <= b
	case greater:
		return a > b
	}
	return a >= b
}

// comparison picks, where the types are known, a form that boxes no value.
func comparison(r relation, a, b *Expr) *Expr {
	isText := func(x *Expr) bool { return x.Kind == String || x.Kind == Fragment }
	switch {
	case isText(a) && isText(b) && r.isEquality():
		return BooleanExpr(func(e *Env, n Node) bool { return (e.read(a.String(e, n)) == b.String(e, n)) == (r == equal) })
	case (isText(a) || a.Kind == Number) && (isText(b) || b.Kind == Number):
		x := BooleanExpr(func(e *Env, n Node) bool { return r.holds(a.Number(e, n), b.Number(e, n)) })
		if r == equal && a.isPosition && b.Kind == Number {
			x.positionIs = b
		}
		return x
	}
	return BooleanExpr(func(e *Env, n Node) bool {
		mark := e.Mark()
		x, y := a.Value(e, n), b.Value(e, n)
		result := e.compare(r, &x, &y)
		e.Release(mark)
		return result
	})
}

// compare is section 3.4 of XPath 1.0.
func (e *Env) compare(r relation, a, b *Value) bool {
	if b.kind == NodeSet && a.kind != NodeSet {
		r, a, b = r.mirrored(), b, a
	}
	switch hasBoolean := a.kind == Boolean || b.kind == Boolean; {
	case hasBoolean && (r.isEquality() || a.kind >= NodeSet || b.kind >= NodeSet):
		return r.holds(booleanNumber(a.Boolean()), booleanNumber(b.Boolean()))
	case b.kind == NodeSet:
		return e.compareSets(r, a.nodes, b.nodes)
	case a.kind == NodeSet && (b.kind == Number || !r.isEquality()):
		return e.anyNumber(r, a.nodes, e.numberOf(*b))
	case a.kind == NodeSet:
		return e.anyString(r, a.nodes, b.text)
	case a.kind == Number && b.kind == Number:
		return r.holds(a.number, b.number)
	case a.kind == Number || b.kind == Number || !r.isEquality():
		return r.holds(e.numberOf(*a), e.numberOf(*b))
	}
	return (e.read(a.text) == b.text) == (r == equal)
}

func (e *Env) anyNumber(r relation, nodes []Node, number float64) bool {
	for _, n := range nodes {
		if e.Step(1); r.holds(e.number(n.String()), number) {
			return true
		}
	}
	return false
}

func (e *Env) anyString(r relation, nodes []Node, text string) bool {
	for _, n := range nodes {
		if e.Step(1); (n.String() == text) == (r == equal) {
			return true
		}
	}
	return false
}

// compareSets takes time in proportion to the sum of the sizes, not their product.
func (e *Env) compareSets(r relation, a, b []Node) bool {
	if len(a) < len(b) {
		r, a, b = r.mirrored(), b, a
	}
	switch {
	case len(b) == 0:
		return false
	case r == notEqual:
		return e.anyString(r, a, b[0].String()) || e.anyString(r, b, a[0].String())
	case r == equal && len(b) == 1:
		return e.anyString(r, a, b[0].String())
	}
	e.Step(len(a) + len(b))
	if r == equal {
		texts := make(map[string]bool, 8)
		for _, n := range b {
			texts[e.read(n.String())] = true
		}
		for _, n := range a {
			if texts[e.read(n.String())] {
				return true
			}
		}
		return false
	}
	easiest := math.NaN()
	for _, n := range b {
		if f := e.number(n.String()); math.IsNaN(easiest) || r.holds(easiest, f) {
			easiest = f
		}
	}
	return e.anyNumber(r, a, easiest)
}
