package csharp

func (p *parser) block() *node {
	n := &node{kind: blockNode, at: p.peek().at}
	for p.expect("{"); !p.take("}"); {
		n.parts = append(n.parts, p.statement())
	}
	return n
}

func (p *parser) statement() *node {
	t := p.peek()
	defer nest(&p.nesting, t.at)()
	n := &node{at: t.at, text: t.text}
	switch {
	case t.is("{"):
		return p.block()
	case p.take(";"):
		n.kind = blockNode
	case p.take("if"):
		n.kind, n.parts = ifNode, []*node{p.parenthesized(), p.statement(), nil}
		if p.take("else") {
			n.parts[2] = p.statement()
		}
	case p.take("while"):
		n.kind, n.parts = loopNode, []*node{nil, p.parenthesized(), nil, p.statement()}
	case p.take("do"):
		body := p.statement()
		p.expect("while")
		n.kind, n.parts = loopNode, []*node{nil, p.parenthesized(), nil, body}
		p.expect(";")
	case p.take("for"):
		p.expect("(")
		n.kind, n.parts = loopNode, []*node{p.forList(";"), p.optionalExpression(), p.forList(")"), p.statement()}
	case p.take("foreach"):
		p.expect("(")
		n.kind, n.typ, n.text = foreachNode, p.typeName(), p.name()
		p.expect("in")
		items := p.expression()
		p.expect(")")
		n.parts = []*node{items, p.statement()}
	case p.take("switch"):
		n.kind, n.parts = switchNode, []*node{p.parenthesized()}
		for p.expect("{"); !p.take("}"); {
			n.parts = append(n.parts, p.section())
		}
	case p.take("break"), p.take("continue"):
		n.kind, n.parts = jumpNode, []*node{nil}
		p.expect(";")
	case p.take("return"), p.take("throw"):
		n.kind, n.parts = jumpNode, []*node{p.optionalExpression()}
	case p.take("try"):
		p.try(n)
	case p.take("const"):
		n = p.variables(p.typeName())
		n.text = "const"
		p.expect(";")
	default:
		n = p.simpleStatement()
		p.expect(";")
	}
	return n
}

// simpleStatement parses variables or an expression.
func (p *parser) simpleStatement() *node {
	start := p.next
	if typ := p.tryType(); typ != nil && p.peek().kind == nameToken {
		return p.variables(typ)
	} else if typ != nil && p.peek().is("?") {
		refuse(typ.at, "nullable types are not supported")
	}
	p.next = start
	return &node{kind: expressionNode, at: p.peek().at, parts: []*node{p.expression()}}
}

func (p *parser) forList(closing string) *node {
	return &node{kind: blockNode, at: p.peek().at, parts: p.commaList(closing, p.simpleStatement)}
}

func (p *parser) optionalExpression() (n *node) {
	if !p.take(";") {
		n = p.expression()
		p.expect(";")
	}
	return n
}

func (p *parser) parenthesized() *node {
	p.expect("(")
	n := p.expression()
	p.expect(")")
	return n
}

func (p *parser) section() *node {
	atLabel := func() bool { return p.peek().is("case") || p.peek().is("default") }
	if !atLabel() {
		p.unexpected("case or default")
	}
	body := &node{kind: blockNode, at: p.peek().at}
	n := &node{kind: sectionNode, at: body.at, parts: []*node{body}}
	for ; atLabel(); p.expect(":") {
		var label *node
		if !p.take("default") {
			p.next++
			label = p.expression()
		}
		n.parts = append(n.parts, label)
	}
	for !atLabel() && !p.peek().is("}") {
		body.parts = append(body.parts, p.statement())
	}
	return n
}

func (p *parser) try(n *node) {
	n.kind, n.parts = tryNode, []*node{p.block(), nil}
	for p.take("catch") {
		clause := &node{kind: catchNode, at: p.peek().at}
		if p.take("(") {
			if clause.typ = p.typeName(); !p.peek().is(")") {
				clause.text = p.name()
			}
			p.expect(")")
		}
		clause.parts = []*node{p.block()}
		n.parts = append(n.parts, clause)
	}
	if p.take("finally") {
		n.parts[1] = p.block()
	} else if len(n.parts) == 2 {
		p.unexpected("catch or finally")
	}
}
