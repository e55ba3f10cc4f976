package csharp

// assignable gives the variable that n names, if it may be changed.
func (c *compiler) assignable(n *node) *variable {
	v := c.variable(n)
	if v == nil {
		c.expression(n) // which refuses an unknown name in better words
		refuse(n.at, "changing %s is not supported: only a variable, a field or an indexed item can be set", n.text)
	}
	if v.constant != nil || v.readonly {
		refuse(n.at, "%s cannot be changed", n.text)
	}
	c.noteChange(n.at, v)
	return v
}

func (c *compiler) noteChange(at position, v *variable) {
	if v != nil && v.place == inField {
		c.f.changes = append(c.f.changes, v.field)
	}
	if v != nil && v.static {
		refuse(at, "changing a static field is not supported, since in BizTalk it keeps its value from one message to the next: remove static if each message should start afresh")
	}
}

// target is the left side of an assignment.
type target struct {
	prepare []evaluator // works out the receiver and the indexes, once
	current expression
	store   func(expression) evaluator
}

func (c *compiler) target(n *node) (t target) {
	if n.kind != indexNode {
		v := c.assignable(n)
		return target{current: v.load(), store: func(e expression) evaluator { return v.store(e.eval) }}
	}
	operands := c.expressions(n.parts)
	c.noteChange(n.at, operands[0].variable)
	for i, e := range operands {
		if e.constant == nil {
			held := c.temporary(e.typ)
			t.prepare, operands[i] = append(t.prepare, held.store(e.eval)), held.load()
		}
	}
	receiver := &operands[0]
	t.current = c.callMember(n.at, receiver.typ, "get[]", receiver, operands[1:])
	t.store = func(e expression) evaluator {
		return c.callMember(n.at, receiver.typ, "set[]", receiver, append(operands[1:], e)).eval
	}
	return t
}

func (t target) assign(e expression) expression {
	store := t.store(e)
	if t.prepare == nil {
		return expression{typ: e.typ, eval: store}
	}
	return expression{typ: e.typ, eval: func(r *Run) value {
		for _, step := range t.prepare {
			step(r)
		}
		return store(r)
	}}
}

func (c *compiler) assignment(n *node) expression {
	t := c.target(n.parts[0])
	source, typ := c.expression(n.parts[1]), t.current.typ
	if n.text != "" {
		narrows := typ.class == integerClass && (convertsTo(source, typ) || n.text == "<<" || n.text == ">>")
		if source = c.binary(n.at, n.text, t.current, source); narrows {
			source = c.explicit(n.at, source, typ)
		}
	}
	return t.assign(c.implicit(n.at, source, typ))
}

func (c *compiler) increment(n *node) expression {
	t := c.target(n.parts[0])
	typ := t.current.typ
	if !typ.isNumber() {
		refuse(n.at, "%s cannot be applied to %s", n.text, typ)
	}
	before := c.temporary(typ)
	if n.kind == postfixNode {
		t.current = expression{typ: typ, eval: before.store(t.current.eval)}
	}
	e := t.assign(c.explicit(n.at, c.binary(n.at, n.text[:1], t.current, constant(intType, intValue(1))), typ))
	if n.kind != postfixNode {
		return e
	}
	return expression{typ: typ, eval: func(r *Run) value {
		e.eval(r)
		return r.locals[before.slot]
	}}
}
