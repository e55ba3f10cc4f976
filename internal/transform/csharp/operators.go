package csharp

import (
	"cmp"
	"math"
	"slices"

	"github.com/postroom-io/postroom/internal/dotnet"
)

// promoted gives the first type with operators that all the operands convert to, or nil.
func promoted(operands ...expression) *dataType {
	for _, t := range []*dataType{intType, uintType, longType, floatType, doubleType, decimalType} {
		if !slices.ContainsFunc(operands, func(e expression) bool { return !convertsTo(e, t) }) {
			return t
		}
	}
	return nil
}

func (c *compiler) unary(n *node) expression {
	e := c.expression(n.parts[0])
	t := promoted(e)
	if t == uintType && n.text == "-" {
		if t = longType; n.parts[0].kind == numberNode && n.parts[0].text == "2147483648" {
			return constant(intType, value{n: math.MinInt32})
		}
	}
	if t != nil {
		e = c.implicit(n.at, e, t)
	}
	var apply func(value) value
	switch t = e.typ; {
	case n.text == "!" && t == boolType:
		apply = func(v value) value { return value{n: v.n ^ 1} }
	case n.text == "+" && t.isNumber():
		apply = func(v value) value { return v }
	case n.text == "~" && (t.class == integerClass || t.class == enumClass):
		apply = func(v value) value { return value{n: t.wrap(^v.n)} }
	case n.text == "-" && t.class == integerClass:
		apply = func(v value) value { return value{n: t.wrap(-v.n)} }
	case n.text == "-" && t.class == floatClass:
		apply = func(v value) value { return floatValue(-v.float()) }
	case n.text == "-" && t == decimalType:
		apply = func(v value) value { return decimalValue(v.decimal().Negate()) }
	default:
		refuse(n.at, "the operator %s is not supported on %s", n.text, t)
	}
	return c.fold(n.at, t, func(r *Run) value { return apply(e.eval(r)) }, e)
}

func (c *compiler) binary(at position, op string, left, right expression) expression {
	operandTypes := left.typ.name + " and " + right.typ.name
	// both converts the operands to one type.
	both := func(t *dataType) (a, b evaluator) {
		left, right = c.implicit(at, left, t), c.implicit(at, right, t)
		return left.eval, right.eval
	}
	var eval evaluator
	typ, number := left.typ, promoted(left, right)
	_, isComparison := comparisons[op]
	switch {
	case op == "&&" || op == "||":
		a, b := both(boolType)
		decisive := op == "||"
		eval = func(r *Run) value {
			if v := a(r); v.bool() == decisive {
				return v
			}
			return b(r)
		}
	case op == "??" && typ.class == referenceClass:
		typ = c.unify(at, []expression{left, right})
		a, b := both(typ)
		eval = func(r *Run) value {
			if v := a(r); !typ.isNull(v) {
				return v
			}
			return b(r)
		}
	case op == "+" && (left.typ == stringType || right.typ == stringType):
		return c.concatenate(at, left, right)
	case op == "<<" || op == ">>":
		if typ = promoted(left); typ != nil && typ.class == integerClass {
			eval = integerOperator(op, typ, c.implicit(at, left, typ).eval, c.implicit(at, right, intType).eval)
		}
	case isComparison:
		if number != nil {
			both(number)
		}
		typ, eval = boolType, c.comparison(at, op, left, right)
	case number != nil:
		a, b := both(number)
		typ, eval = number, arithmetic(op, number, a, b)
	case (op == "&" || op == "|" || op == "^") && (typ == boolType || typ.class == enumClass):
		a, b := both(typ)
		eval = integerOperator(op, intType, a, b)
	case op == "-" && typ.class == enumClass && right.typ == typ:
		typ, eval = intType, integerOperator(op, intType, left.eval, right.eval)
	case (op == "+" || op == "-") && typ.class == enumClass && widens(right.typ, intType):
		eval = integerOperator(op, intType, left.eval, right.eval)
	case typ.members[op] != nil:
		return c.callMember(at, typ, op, nil, []expression{left, right})
	}
	if eval == nil {
		refuse(at, "the operator %s is not supported on %s", op, operandTypes)
	}
	return c.fold(at, typ, eval, left, right)
}

func arithmetic(op string, t *dataType, a, b evaluator) evaluator {
	switch {
	case t.class == integerClass:
		return integerOperator(op, t, a, b)
	case precedence[op] < precedence["+"]:
		return nil
	case t == decimalType:
		return func(r *Run) value {
			x, y := a(r), b(r)
			r.spend(20)
			return decimalValue(must(x.decimal().Apply(op[0], y.decimal())).in(r))
		}
	}
	switch op {
	case "+":
		return func(r *Run) value { return t.floatValue(a(r).float() + b(r).float()) }
	case "-":
		return func(r *Run) value { return t.floatValue(a(r).float() - b(r).float()) }
	case "*":
		return func(r *Run) value { return t.floatValue(a(r).float() * b(r).float()) }
	case "/":
		return func(r *Run) value { return t.floatValue(a(r).float() / b(r).float()) }
	}
	return func(r *Run) value { return t.floatValue(math.Mod(a(r).float(), b(r).float())) }
}

func integerOperator(op string, t *dataType, a, b evaluator) evaluator {
	switch op {
	case "+":
		return func(r *Run) value { return value{n: t.wrap(a(r).n + b(r).n)} }
	case "-":
		return func(r *Run) value { return value{n: t.wrap(a(r).n - b(r).n)} }
	case "*":
		return func(r *Run) value { return value{n: t.wrap(a(r).n * b(r).n)} }
	case "&":
		return func(r *Run) value { return value{n: a(r).n & b(r).n} }
	case "|":
		return func(r *Run) value { return value{n: a(r).n | b(r).n} }
	case "^":
		return func(r *Run) value { return value{n: a(r).n ^ b(r).n} }
	case "<<":
		return func(r *Run) value { return value{n: t.wrap(a(r).n << (b(r).int() & (t.bits - 1)))} }
	case ">>":
		return func(r *Run) value { return value{n: a(r).n >> (b(r).int() & (t.bits - 1))} }
	case "/", "%":
		remainder := op == "%"
		return func(r *Run) value {
			x, y := a(r).n, b(r).n
			switch {
			case y == 0:
				r.check(dotnet.DivideByZero)
			case y == -1 && x == t.lowest:
				r.check(dotnet.Overflow(t.name))
			case remainder:
				return value{n: x % y}
			}
			return value{n: x / y}
		}
	}
	return nil
}

// comparisons gives each operator's result for less, equal and greater.
var comparisons = map[string][3]int64{"==": {0, 1, 0}, "!=": {1, 0, 1}, "<": {1, 0, 0}, "<=": {1, 1, 0}, ">": {0, 0, 1}, ">=": {0, 1, 1}}

func (c *compiler) comparison(at position, op string, left, right expression) evaluator {
	if left.typ.class == enumClass && convertsTo(right, left.typ) {
		right = c.implicit(at, right, left.typ)
	}
	results, t, a, b := comparisons[op], left.typ, left.eval, right.eval
	switch {
	case t == right.typ && t.class == floatClass:
		unordered := boolValue(op == "!=")
		return func(r *Run) value {
			x, y := a(r), b(r)
			if math.IsNaN(x.float()) || math.IsNaN(y.float()) {
				return unordered
			}
			return value{n: results[1+t.compare(x, y)]}
		}
	case t == right.typ && t.class == integerClass:
		return func(r *Run) value { return value{n: results[1+cmp.Compare(a(r).n, b(r).n)]} }
	case t == right.typ && t.compare != nil:
		return func(r *Run) value { return value{n: results[1+t.compare(a(r), b(r))]} }
	case op != "==" && op != "!=":
		return nil
	}
	equal, wanted := equality(left, right), op == "=="
	if equal == nil {
		return nil
	}
	return func(r *Run) value { return boolValue(equal(r, a(r), b(r)) == wanted) }
}

func equality(left, right expression) func(r *Run, x, y value) bool {
	switch a, b := left.typ, right.typ; {
	case a == nullType || b == nullType:
		return func(_ *Run, x, y value) bool { return a.isNull(x) && b.isNull(y) }
	case a == b && (a == stringType || a == guidType):
		return func(r *Run, x, y value) bool {
			r.steps += min(len(x.s), len(y.s)) / 256
			return x.n == y.n && x.s == y.s
		}
	case a.class == referenceClass && b.class == referenceClass && (widens(a, b) || widens(b, a)):
		return func(r *Run, x, y value) bool { return r.sameObject(a.box(x), b.box(y)) }
	}
	return nil
}

// sameObject compares references. Strings and boxed values have no identity here, but unequal ones are certainly not
// the same object, and .NET has only one empty string.
func (r *Run) sameObject(x, y value) bool {
	switch {
	case x.p == nil || y.p == nil || x.p.typ != y.p.typ || x.p.typ.class == referenceClass && x.p.typ != stringType && x.p.typ != cultureType:
		return x.p == y.p
	case !r.equals(x, y):
		return false
	case x.p.typ != stringType || x.s != "":
		r.check(dotnet.Refuse("== on two equal values held as objects, which compares their addresses,; use Equals, or a cast"))
	}
	return true
}

func (c *compiler) concatenate(at position, left, right expression) expression {
	text := func(e expression) evaluator {
		if e.typ == stringType || e.typ == nullType {
			return e.eval
		}
		if e.typ != objectType && e.typ.format == nil {
			refuse(at, "turning %s into text is not supported", e.typ)
		}
		return func(r *Run) value { return stringValue(r.format(e.typ.box(e.eval(r)), "", value{})) }
	}
	parts := left.joined
	if parts == nil {
		parts = []evaluator{text(left)}
	}
	parts = append(parts, text(right))
	e := c.fold(at, stringType, func(r *Run) value {
		values := r.push(len(parts))
		for i, part := range parts {
			values[i] = part(r)
		}
		result := r.join("", values)
		r.depth--
		return result
	}, left, right)
	if e.constant == nil {
		e.joined = parts
	}
	return e
}
