package csharp

// statement runs, and says where control goes next.
type statement func(*Run) flow

type flow int

const (
	flowOn flow = iota
	flowBreak
	flowContinue
	flowReturn
)

// jumps records which jumps a loop or a switch holds.
type jumps struct{ breaks, continues bool }

type line struct {
	at  position
	run statement
}

// sequence is where steps are counted and the position is kept, so every loop and method body must be one.
func sequence(lines []line) statement {
	return func(r *Run) flow {
		r.spend(len(lines) + 1)
		for i := range lines {
			r.at = lines[i].at
			if next := lines[i].run(r); next != flowOn {
				return next
			}
		}
		return flowOn
	}
}

func discard(e evaluator) statement {
	return func(r *Run) flow {
		e(r)
		return flowOn
	}
}

// body compiles a statement in a scope of its own, and says whether its end can be reached.
func (c *compiler) body(n *node) (_ statement, completes bool) {
	defer c.openScope()()
	return c.statements(n)
}

func (c *compiler) statements(n *node) (_ statement, completes bool) {
	if n == nil {
		return func(*Run) flow { return flowOn }, true
	}
	parts := n.parts
	if n.kind != blockNode {
		parts = []*node{n}
	}
	var lines []line
	completes, dead := true, c.dead
	for _, part := range parts {
		c.dead = dead || !completes
		run, goesOn := c.statement(part)
		lines, completes = append(lines, line{part.at, run}), completes && goesOn
	}
	c.dead = dead
	return sequence(lines), completes
}

func (c *compiler) statement(n *node) (_ statement, completes bool) {
	defer c.enter(n)()
	switch n.kind {
	case expressionNode:
		e := n.parts[0]
		if e.kind != callNode && e.kind != assignNode && e.kind != postfixNode && e.kind != newNode && (e.kind != unaryNode || e.text != "++" && e.text != "--") {
			refuse(n.at, "this expression does nothing, so it cannot be a statement")
		}
		if e.kind == postfixNode {
			e.kind = unaryNode // the old value is not needed
		}
		return discard(c.expressionOrVoid(e).eval), true
	case variablesNode:
		return c.variables(n), true
	case ifNode:
		return c.ifStatement(n)
	case loopNode:
		return c.loopStatement(n)
	case foreachNode:
		return c.foreach(n), true
	case switchNode:
		return c.switchStatement(n)
	case jumpNode:
		return c.jump(n), false
	case tryNode:
		return c.try(n)
	}
	return c.body(n)
}

func (c *compiler) variables(n *node) statement {
	var lines []line
	for _, part := range n.parts {
		var initial expression
		switch source := part.parts[0]; {
		case n.text == "const":
			typ := resolveVariableType(n.typ, c.script.usings)
			initial := c.constantOf(part, typ)
			c.declare(part.at, part.text, typ).constant = initial
			continue
		case n.typ.name == "var" && source != nil:
			if initial = c.expression(source); initial.typ == nullType || initial.typ.base == viewType {
				refuse(part.at, "var cannot hold this value")
			}
		case source != nil:
			initial = c.initializer(source, resolveVariableType(n.typ, c.script.usings))
		default:
			initial = constant(resolveVariableType(n.typ, c.script.usings), value{})
		}
		v := c.declare(part.at, part.text, initial.typ)
		if part.parts[0] != nil {
			v.sample = sampleOfFixed(initial, c.writes[part.text]-1)
		}
		slot, eval := v.slot, initial.eval
		lines = append(lines, line{part.at, func(r *Run) flow {
			r.locals[slot] = eval(r)
			return flowOn
		}})
	}
	if len(lines) == 1 {
		return lines[0].run
	}
	return sequence(lines)
}

func (c *compiler) condition(n *node) expression { return c.implicit(n.at, c.expression(n), boolType) }

func (c *compiler) ifStatement(n *node) (_ statement, completes bool) {
	condition := c.condition(n.parts[0])
	yes, yesCompletes := c.body(n.parts[1])
	no, noCompletes := c.body(n.parts[2])
	test := condition.eval
	return func(r *Run) flow {
		if test(r).bool() {
			return yes(r)
		}
		return no(r)
	}, yesCompletes && !condition.isConstant(false) || noCompletes && !condition.isConstant(true)
}

func (c *compiler) loopBody(n *node) (_ statement, completes bool, found jumps) {
	loop, breakable := c.loop, c.breakable
	c.loop, c.breakable = &found, &found
	body, completes := c.body(n)
	c.loop, c.breakable = loop, breakable
	return body, completes, found
}

func (c *compiler) loopStatement(n *node) (_ statement, completes bool) {
	defer c.openScope()()
	start, _ := c.statements(n.parts[0])
	condition := constant(boolType, boolValue(true))
	if n.parts[1] != nil {
		condition = c.condition(n.parts[1])
	}
	step, _ := c.statements(n.parts[2])
	body, bodyCompletes, found := c.loopBody(n.parts[3])
	test, bodyFirst := condition.eval, n.text == "do"
	return func(r *Run) flow {
		start(r)
		for more := bodyFirst || test(r).bool(); more; more = test(r).bool() {
			switch body(r) {
			case flowBreak:
				return flowOn
			case flowReturn:
				return flowReturn
			}
			step(r)
			r.at = n.at
		}
		return flowOn
	}, found.breaks || !condition.isConstant(true) && (!bodyFirst || bodyCompletes || found.continues)
}

func (c *compiler) foreach(n *node) statement {
	defer c.openScope()()
	source := c.expression(n.parts[0])
	if source.typ == stringType {
		source = c.callMember(n.at, source.typ, "ToCharArray", &source, nil)
	}
	switch {
	case source.typ == hashtableType || source.typ == viewOf(hashtableType, objectType):
		refuse(n.at, "foreach over a Hashtable is not supported, as its order differs between versions of .NET: copy its Keys to an ArrayList and sort that")
	case source.typ.element == nil:
		refuse(n.at, "foreach over %s is not supported", source.typ)
	}
	held, item := c.temporary(source.typ), c.temporary(source.typ.element)
	typ := item.typ
	if n.typ.name != "var" {
		typ = resolveVariableType(n.typ, c.script.usings)
	}
	v := c.declare(n.at, n.text, typ)
	v.readonly = true
	assign, collection := v.store(c.explicit(n.at, item.load(), typ).eval), held.store(source.eval)
	body, _, _ := c.loopBody(n.parts[1])
	return func(r *Run) flow {
		o := collection(r).p
		if o == nil {
			r.check(errNull)
		}
		owner := o
		if table, isView := o.data.(*object); isView {
			owner = table
		}
		version := owner.version
		for i := range r.ordered(o) {
			r.locals[item.slot] = o.items[i]
			assign(r)
			switch body(r) {
			case flowBreak:
				return flowOn
			case flowReturn:
				return flowReturn
			}
			if r.at = n.at; owner.version != version {
				r.throw("InvalidOperationException", "the collection was changed inside foreach")
			}
		}
		return flowOn
	}
}

func (c *compiler) switchStatement(n *node) (_ statement, completes bool) {
	defer c.openScope()()
	subject := c.expression(n.parts[0])
	if t := subject.typ; t != stringType && t != boolType && t.class != integerClass && t.class != enumClass {
		refuse(n.at, "switch on %s is not allowed", t)
	}
	var found jumps
	var fallback statement
	outer, cases := c.breakable, map[key]statement{}
	c.breakable = &found
	for _, section := range n.parts[1:] {
		body, fallsThrough := c.statements(section.parts[0])
		if fallsThrough {
			refuse(section.at, "this case must end with break, return or throw")
		}
		for _, label := range section.parts[1:] {
			if label == nil {
				fallback = body
				continue
			}
			v := c.implicit(label.at, c.expression(label), subject.typ).constant
			if v == nil || cases[key{n: v.n, s: v.s}] != nil {
				refuse(label.at, "each case needs a constant of its own")
			}
			cases[key{n: v.n, s: v.s}] = body
		}
	}
	c.breakable = outer
	if completes = found.breaks || fallback == nil; fallback == nil {
		fallback, _ = c.statements(nil)
	}
	return func(r *Run) flow {
		v := subject.eval(r)
		r.spend(len(v.s) / 64)
		body := cases[key{n: v.n, s: v.s}]
		if body == nil {
			body = fallback
		}
		if next := body(r); next != flowBreak {
			return next
		}
		return flowOn
	}, completes
}

func (c *compiler) jump(n *node) statement {
	operand := n.parts[0]
	switch {
	case n.text == "break" && c.breakable != nil:
		c.breakable.breaks = c.breakable.breaks || !c.dead
		return func(*Run) flow { return flowBreak }
	case n.text == "continue" && c.loop != nil:
		c.loop.continues = c.loop.continues || !c.dead
		return func(*Run) flow { return flowContinue }
	case n.text == "throw" && operand != nil:
		return throwStatement(c.implicit(n.at, c.expression(operand), exceptionType).eval)
	case n.text == "throw" && c.caught != nil:
		return throwStatement(c.caught.load().eval)
	case n.text != "return" || c.inFinally:
		refuse(n.at, "%s is not allowed here", n.text)
	case (operand == nil) != (c.result == voidType):
		refuse(n.at, "this method returns %s", c.result)
	case operand == nil:
		return func(*Run) flow { return flowReturn }
	}
	result := c.implicit(n.at, c.expression(operand), c.result).eval
	return func(r *Run) flow {
		r.result = result(r)
		return flowReturn
	}
}
