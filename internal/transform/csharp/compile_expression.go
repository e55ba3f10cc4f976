package csharp

import (
	"strconv"
	"strings"

	"github.com/postroom-io/postroom/internal/dotnet"
)

type evaluator func(*Run) value

// expression is compiled code with its type.
type expression struct {
	typ      *dataType
	eval     evaluator
	constant *value
	sample   evaluator   // for a rehearsal, if more is known than the type
	variable *variable   // if it is only that
	modifier string      // ref or out, on an argument
	joined   []evaluator // the operands of a chain of string +, so that the chain makes one string
}

func constant(typ *dataType, v value) expression {
	return expression{typ: typ, constant: &v, eval: func(*Run) value { return v }}
}

func (e expression) isConstant(b bool) bool { return e.constant != nil && e.constant.bool() == b }

// fold makes an expression, and works it out now if its operands are constants.
func (c *compiler) fold(at position, typ *dataType, eval evaluator, operands ...expression) expression {
	for _, operand := range operands {
		if operand.constant == nil {
			return expression{typ: typ, eval: eval}
		}
	}
	v, exception := c.evaluateNow(at, eval)
	if exception != nil {
		refuse(at, "this constant throws %s", exception.data)
	}
	if len(v.s) > 1<<20 {
		refuse(at, "this constant is longer than 1 MB")
	}
	return constant(typ, v)
}

// evaluateNow runs code at load. What would fail a document refuses the script.
func (c *compiler) evaluateNow(at position, eval evaluator) (_ value, exception *object) {
	r := c.script.NewRun(Env{Now: rehearsalTime})
	defer func() {
		switch p := recover().(type) {
		case nil:
		case fatal:
			refuse(at, "%s", strings.TrimPrefix(p.err.Message, "C#: "))
		case thrown:
			exception = r.thrown
		default:
			panic(p)
		}
	}()
	return eval(r), nil
}

func (c *compiler) expression(n *node) expression {
	e := c.expressionOrVoid(n)
	if e.typ == voidType {
		refuse(n.at, "this method returns no value")
	}
	return e
}

func (c *compiler) expressions(nodes []*node) (all []expression) {
	for _, n := range nodes {
		all = append(all, c.expression(n))
	}
	return all
}

func (c *compiler) expressionOrVoid(n *node) expression {
	defer c.enter(n)()
	switch n.kind {
	case numberNode:
		return number(n)
	case charNode:
		unit, _ := dotnet.FirstUnit(n.text)
		return constant(charType, value{n: int64(unit)})
	case stringNode:
		return constant(stringType, stringValue(n.text))
	case wordNode:
		switch n.text {
		case "null":
			return constant(nullType, value{})
		case "this":
			refuse(n.at, "this is supported only before a field or a method")
		}
		return constant(boolType, boolValue(n.text == "true"))
	case nameNode, memberNode:
		return c.name(n)
	case callNode:
		return c.call(n)
	case indexNode:
		receiver := c.expression(n.parts[0])
		return c.callMember(n.at, receiver.typ, "get[]", &receiver, c.expressions(n.parts[1:]))
	case referenceNode:
		e := c.assignable(n.parts[0]).load()
		e.modifier = n.text
		return e
	case unaryNode, postfixNode:
		if n.text == "++" || n.text == "--" {
			return c.increment(n)
		}
		return c.unary(n)
	case binaryNode:
		return c.binary(n.at, n.text, c.expression(n.parts[0]), c.expression(n.parts[1]))
	case assignNode:
		return c.assignment(n)
	case conditionalNode:
		return c.conditional(n)
	case castNode:
		return c.explicit(n.at, c.expression(n.parts[0]), resolveVariableType(n.typ, c.script.usings))
	case typeTestNode:
		return c.typeTest(n)
	case newNode:
		return c.creation(n)
	case newArrayNode:
		return c.newArray(n)
	}
	refuse(n.at, "a list in braces is not allowed here")
	return expression{}
}

func number(n *node) expression {
	text := strings.ToLower(n.text)
	digits, hex := strings.CutPrefix(text, "0x")
	switch body, suffix := text[:len(text)-1], text[len(text)-1]; {
	case strings.Contains(text, "_"):
	case hex || suffix == 'u' || suffix == 'l' || !strings.ContainsAny(text, ".efdm"):
		types, base := []*dataType{intType, uintType, longType}, 10
		switch suffix {
		case 'u':
			types, digits = types[1:2], digits[:len(digits)-1]
		case 'l':
			types, digits = types[2:], digits[:len(digits)-1]
		}
		if hex {
			base = 16
		}
		i, err := strconv.ParseInt(digits, base, 64)
		for _, t := range types {
			if err == nil && i <= t.highest {
				return constant(t, value{n: i})
			}
		}
	case suffix == 'm':
		if d, err := dotnet.ParseDecimal(body, dotnet.Float, dotnet.Invariant); err == nil {
			return constant(decimalType, decimalValue(d))
		}
	case suffix == 'f':
		if f, err := strconv.ParseFloat(body, 32); err == nil {
			return constant(floatType, floatValue(f))
		}
	default:
		if f, err := strconv.ParseFloat(strings.TrimSuffix(text, "d"), 64); err == nil {
			return constant(doubleType, floatValue(f))
		}
	}
	refuse(n.at, "the number %.40s is malformed, out of range or a ulong", n.text)
	return expression{}
}

func isThis(n *node) bool { return n.kind == wordNode && n.text == "this" }

// variable gives the variable or field that n names, if any.
func (c *compiler) variable(n *node) (v *variable) {
	switch {
	case n.kind == nameNode:
		v = c.lookUp(n.text)
	case n.kind == memberNode && isThis(n.parts[0]):
		v = c.script.fields[n.text]
	}
	if v != nil && v.place == inField {
		c.f.uses = append(c.f.uses, v.field)
	}
	return v
}

// dottedName gives a name like System.DateTime.Now, or "" if n is anything else or starts with a variable.
func (c *compiler) dottedName(n *node) string {
	name := n.text
	for ; n.kind == memberNode && len(name) < 200; name = n.text + "." + name {
		n = n.parts[0]
	}
	if n.kind != nameNode || c.lookUp(n.text) != nil {
		return ""
	}
	return name
}

// owner compiles what comes before the dot of a memberNode: a type, or a receiver and its type.
func (c *compiler) owner(n *node) (*dataType, *expression) {
	if name := c.dottedName(n.parts[0]); name != "" {
		if t := findType(name, c.script.usings); t != nil {
			return t, nil
		}
		for findType(name, c.script.usings) == nil {
			dot := strings.LastIndexByte(name, '.')
			if dot < 0 {
				refuseUnknown(n.at, "", c.dottedName(n.parts[0])+"."+n.text, c.script.usings)
			}
			name = name[:dot]
		}
	}
	receiver := c.expression(n.parts[0])
	return receiver.typ, &receiver
}

func (c *compiler) name(n *node) expression {
	if v := c.variable(n); v != nil {
		return v.load()
	}
	if n.kind == nameNode || isThis(n.parts[0]) {
		refuse(n.at, "there is no variable or field %s", n.text)
	}
	t, receiver := c.owner(n)
	found := t.lookUp(n.text, receiver == nil, true)
	switch {
	case found == nil:
		refuse(n.at, "%s.%s is not supported", t, n.text)
	case found[0].constant != nil:
		return constant(found[0].result, *found[0].constant)
	}
	return nativeCall(found[0], receiver, nil)
}

// unify converts expressions to the one of their types that they all convert to.
func (c *compiler) unify(at position, all []expression) *dataType {
	var best *dataType
	for _, e := range all {
		switch {
		case e.typ == nullType:
		case best == nil || widens(best, e.typ):
			best = e.typ
		}
	}
	if best == nil {
		refuse(at, "the type of these values cannot be inferred")
	}
	for i, e := range all {
		all[i] = c.implicit(at, e, best)
	}
	return best
}

func (c *compiler) conditional(n *node) expression {
	condition, branches := c.condition(n.parts[0]), c.expressions(n.parts[1:])
	if a, b := branches[0].typ, branches[1].typ; a != b && convertsTo(branches[0], b) && !widens(b, a) {
		branches[0] = c.implicit(n.at, branches[0], b) // as in c ? 1 : aUint
	}
	typ := c.unify(n.at, branches)
	test, yes, no := condition.eval, branches[0].eval, branches[1].eval
	return c.fold(n.at, typ, func(r *Run) value {
		if test(r).bool() {
			return yes(r)
		}
		return no(r)
	}, condition, branches[0], branches[1])
}

func (c *compiler) typeTest(n *node) expression {
	operand, t := c.implicit(n.at, c.expression(n.parts[0]), objectType).eval, resolveVariableType(n.typ, c.script.usings)
	if n.text == "is" {
		return expression{typ: boolType, eval: func(r *Run) value {
			v := operand(r)
			return boolValue(v.p != nil && r.isInstance(v, t))
		}}
	}
	if t.class != referenceClass {
		refuse(n.at, "as cannot give %s, which is never null", t)
	}
	return expression{typ: t, eval: func(r *Run) value {
		if v := operand(r); v.p != nil && r.isInstance(v, t) {
			return v
		}
		return value{}
	}}
}
