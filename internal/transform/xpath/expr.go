package xpath

import (
	"math"
	"strconv"
)

// Expr is a compiled expression. Each function evaluates it at a context node
// and converts the result. It is safe for concurrent use.
type Expr struct {
	Kind    Kind
	String  func(*Env, Node) string
	Number  func(*Env, Node) float64
	Boolean func(*Env, Node) bool
	// Nodes fails the run unless the result is a node-set. That must not be
	// changed, and lasts as Env.Mark says. The same holds of one from Value.
	Nodes func(*Env, Node) []Node
	Value func(*Env, Node) Value
	// First returns the first of Nodes, or no node.
	First func(*Env, Node) Node

	uses     dependence
	depth    int
	constant *Value
	// positionIs is x, where the expression is position() = x and x is a number.
	positionIs *Expr
	isPosition bool
}

// dependence says what the result of an expression varies with.
type dependence uint8

const (
	usesNode dependence = 1 << iota
	usesPosition
	usesSize
	usesHost // variables, and functions that XPath does not define
)

// from notes the operands of x.
func (x *Expr) from(operands ...*Expr) *Expr {
	for _, operand := range operands {
		x.uses, x.depth = x.uses|operand.uses, max(x.depth, operand.depth+1)
	}
	return x
}

func (x *Expr) using(uses dependence) *Expr {
	x.uses |= uses
	return x
}

// Constant returns the value of a literal.
func (x *Expr) Constant() (value Value, isLiteral bool) {
	if x.constant == nil {
		return Value{}, false
	}
	return *x.constant, true
}

// scalar completes an expression that is no node-set.
func scalar(x *Expr) *Expr {
	x.First = func(e *Env, _ Node) Node { e.failNotNodes(x.Kind); return Node{} }
	x.Nodes = func(e *Env, _ Node) []Node { e.failNotNodes(x.Kind); return nil }
	return x
}

func notNodes(kind Kind) string {
	if kind == Fragment {
		return "a result tree fragment is used as a node-set; convert it with msxsl:node-set()"
	}
	return "a " + kind.String() + " is used where a node-set is needed"
}

func (e *Env) failNotNodes(kind Kind) { e.Failf("%s", notNodes(kind)) }

// number is ParseNumber at a cost in steps.
func (e *Env) number(s string) float64 { return ParseNumber(e.read(s)) }

// numberOf is Value.Number at a cost in steps.
func (e *Env) numberOf(v Value) float64 {
	if v.kind == Number || v.kind == Boolean {
		return v.number
	}
	return e.number(v.String())
}

// read counts the work of going through s.
func (e *Env) read(s string) string {
	e.Step(len(s) / (4 * bytesPerStep))
	return s
}

// StringExpr makes an expression of a function.
func StringExpr(f func(*Env, Node) string) *Expr {
	return scalar(&Expr{
		Kind:    String,
		String:  f,
		Number:  func(e *Env, n Node) float64 { return e.number(f(e, n)) },
		Boolean: func(e *Env, n Node) bool { return f(e, n) != "" },
		Value:   func(e *Env, n Node) Value { return StringValue(f(e, n)) },
	})
}

// NumberExpr makes an expression of a function.
func NumberExpr(f func(*Env, Node) float64) *Expr {
	return scalar(&Expr{
		Kind:    Number,
		String:  func(e *Env, n Node) string { return e.Keep(appendNumber(make([]byte, 0, 32), f(e, n))) },
		Number:  f,
		Boolean: func(e *Env, n Node) bool { return numberBoolean(f(e, n)) },
		Value:   func(e *Env, n Node) Value { return NumberValue(f(e, n)) },
	})
}

// BooleanExpr makes an expression of a function.
func BooleanExpr(f func(*Env, Node) bool) *Expr {
	return scalar(&Expr{
		Kind:    Boolean,
		String:  func(e *Env, n Node) string { return strconv.FormatBool(f(e, n)) },
		Number:  func(e *Env, n Node) float64 { return booleanNumber(f(e, n)) },
		Boolean: f,
		Value:   func(e *Env, n Node) Value { return BooleanValue(f(e, n)) },
	})
}

// NodesExpr makes an expression of a function.
func NodesExpr(f func(*Env, Node) []Node) *Expr {
	return nodesExpr(f, func(e *Env, n Node) Node {
		mark := len(e.nodes)
		first := firstOf(f(e, n))
		e.nodes = e.nodes[:mark]
		return first
	})
}

func nodesExpr(all func(*Env, Node) []Node, first func(*Env, Node) Node) *Expr {
	return &Expr{
		Kind:    NodeSet,
		String:  func(e *Env, n Node) string { return first(e, n).String() },
		Number:  func(e *Env, n Node) float64 { return e.number(first(e, n).String()) },
		Boolean: func(e *Env, n Node) bool { return first(e, n).Exists() },
		Nodes:   all,
		First:   first,
		Value:   func(e *Env, n Node) Value { return NodesValue(all(e, n)) },
	}
}

// NodeExpr makes an expression of a function that always finds one node.
func NodeExpr(f func(*Env, Node) Node) *Expr {
	return nodesExpr(func(e *Env, n Node) []Node { return e.Push(f(e, n)) }, f)
}

// ValueExpr makes an expression of a function whose results are of that kind, or of Any.
func ValueExpr(kind Kind, f func(*Env, Node) Value) *Expr {
	x := NodesExpr(func(e *Env, n Node) []Node {
		v := f(e, n)
		if v.kind != NodeSet {
			e.failNotNodes(v.kind)
		}
		return v.nodes
	})
	x.Kind, x.Value = kind, f
	x.String = func(e *Env, n Node) string { return f(e, n).String() }
	x.Number = func(e *Env, n Node) float64 { return e.numberOf(f(e, n)) }
	x.Boolean = func(e *Env, n Node) bool { return f(e, n).Boolean() }
	return x
}

// SlotExpr reads a variable of the current frame, whose values are of that kind.
func SlotExpr(slot int, kind Kind) *Expr {
	x := ValueExpr(kind, func(e *Env, _ Node) Value { return e.Slots[e.Frame+slot] })
	// These two are the most used, and are much faster for not copying the value.
	text, number := x.String, x.Number
	x.String = func(e *Env, n Node) string {
		if v := &e.Slots[e.Frame+slot]; v.kind == String {
			return v.text
		}
		return text(e, n)
	}
	x.Number = func(e *Env, n Node) float64 {
		if v := &e.Slots[e.Frame+slot]; v.kind == Number {
			return v.number
		}
		return number(e, n)
	}
	return x
}

// Literal makes an expression of a string, number or boolean.
func Literal(v Value) *Expr {
	text, number, truth := v.String(), v.Number(), v.Boolean()
	return scalar(&Expr{
		Kind:     v.kind,
		String:   func(*Env, Node) string { return text },
		Number:   func(*Env, Node) float64 { return number },
		Boolean:  func(*Env, Node) bool { return truth },
		Value:    func(*Env, Node) Value { return v },
		constant: &v,
	})
}

// CallExpr calls an extension function.
func CallExpr(f Function, args []*Expr) *Expr {
	return ValueExpr(Any, func(e *Env, n Node) Value {
		start := len(e.arguments)
		for _, arg := range args {
			v := arg.Value(e, n)
			e.arguments = append(e.arguments, v)
		}
		result, err := f(e, e.arguments[start:])
		e.Fail(err)
		e.arguments = e.arguments[:start]
		e.Step(4 + len(result.text)/bytesPerStep)
		e.Hold(len(result.text))
		return result
	})
}

// binaryExpr applies an operator other than "|" and "/".
func binaryExpr(operator string, a, b *Expr) *Expr {
	x, y := a.Number, b.Number
	switch p, q := a.Boolean, b.Boolean; operator {
	case "or":
		return BooleanExpr(func(e *Env, n Node) bool { return p(e, n) || q(e, n) })
	case "and":
		return BooleanExpr(func(e *Env, n Node) bool { return p(e, n) && q(e, n) })
	case "+":
		return NumberExpr(func(e *Env, n Node) float64 { return x(e, n) + y(e, n) })
	case "-":
		return NumberExpr(func(e *Env, n Node) float64 { return x(e, n) - y(e, n) })
	case "*":
		return NumberExpr(func(e *Env, n Node) float64 { return x(e, n) * y(e, n) })
	case "div":
		return NumberExpr(func(e *Env, n Node) float64 { return x(e, n) / y(e, n) })
	case "mod":
		return NumberExpr(func(e *Env, n Node) float64 { return math.Mod(x(e, n), y(e, n)) })
	}
	return comparison(relations[operator], a, b)
}

func unionExpr(a, b *Expr) *Expr {
	return NodesExpr(func(e *Env, n Node) []Node {
		x, y := a.Nodes(e, n), b.Nodes(e, n)
		switch {
		case len(x) == 0:
			return y
		case len(y) == 0:
			return x
		}
		e.Step(len(x) + len(y))
		start := len(e.nodes)
		for len(x) > 0 && len(y) > 0 {
			switch order := Compare(x[0], y[0]); {
			case order < 0:
				e.nodes, x = append(e.nodes, x[0]), x[1:]
			case order > 0:
				e.nodes, y = append(e.nodes, y[0]), y[1:]
			default:
				y = y[1:]
			}
		}
		e.nodes = append(append(e.nodes, x...), y...)
		e.CheckRoom(0)
		return e.nodes[start:]
	})
}
