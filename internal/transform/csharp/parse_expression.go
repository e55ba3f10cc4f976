package csharp

import "strings"

var (
	assignments = wordSet("= += -= *= /= %= &= |= ^= <<= >>=")
	prefixes    = wordSet("+ - ! ~ ++ --")
	precedence  = map[string]int{"??": 1, "||": 2, "&&": 3, "|": 4, "^": 5, "&": 6, "==": 7, "!=": 7,
		"<": 8, ">": 8, "<=": 8, ">=": 8, "is": 8, "as": 8, "<<": 9, ">>": 9, "+": 10, "-": 10, "*": 11, "/": 11, "%": 11}
)

// operator gives the symbol that comes next, and the number of tokens in it.
func (p *parser) operator() (symbol string, size int) {
	switch t, after := p.peek(), p.ahead(1); {
	case t.kind != symbolToken:
		return "", 0
	case t.is(">") && (after.is(">") || after.is(">=")) && after.offset == t.offset+1:
		return ">" + after.text, 2
	default:
		return t.text, 1
	}
}

func (p *parser) expression() *node {
	defer nest(&p.nesting, p.peek().at)()
	left := p.binary(1)
	switch symbol, size := p.operator(); {
	case assignments[symbol]:
		p.next += size
		return &node{kind: assignNode, at: left.at, text: strings.TrimSuffix(symbol, "="), parts: []*node{left, p.expression()}}
	case p.take("?"):
		if p.peek().is(".") {
			refuse(left.at, "the operator ?. is not supported, here or in BizTalk")
		}
		yes := p.expression()
		p.expect(":")
		return &node{kind: conditionalNode, at: left.at, parts: []*node{left, yes, p.expression()}}
	}
	return left
}

// binary groups ?? to the left like the rest, which gives the same result as C#'s grouping to the right.
func (p *parser) binary(lowest int) *node {
	left := p.unary()
	for {
		symbol, size := p.operator()
		if precedence[symbol] < lowest {
			return left
		}
		left = &node{kind: binaryNode, at: p.peek().at, text: symbol, parts: []*node{left}}
		if p.next += size; symbol != "is" && symbol != "as" {
			left.parts = append(left.parts, p.binary(precedence[symbol]+1))
		} else if left.kind, left.typ = typeTestNode, p.tryType(); left.typ == nil {
			p.unexpected("a type")
		}
	}
}

func (p *parser) unary() *node {
	t := p.peek()
	defer nest(&p.nesting, t.at)()
	if t.kind == symbolToken && prefixes[t.text] {
		p.next++
		return &node{kind: unaryNode, at: t.at, text: t.text, parts: []*node{p.unary()}}
	}
	start := p.next
	if p.take("(") {
		if typ := p.tryType(); typ != nil && p.take(")") && (typeKeywords[typ.name] || startsOperand(p.peek())) {
			return &node{kind: castNode, at: t.at, typ: typ, parts: []*node{p.unary()}}
		}
		p.next = start
	}
	return p.postfix(p.primary())
}

// startsOperand tells the cast (a)b from the subtraction (a)-b.
func startsOperand(t token) bool {
	if t.kind != symbolToken {
		return t.kind != endToken
	}
	return t.is("(") || t.is("!") || t.is("~") || keywords[t.text] && !t.is("is") && !t.is("as")
}

func (p *parser) postfix(n *node) *node {
	for {
		switch t := p.peek(); {
		case p.take("."):
			n = &node{kind: memberNode, at: t.at, text: p.name(), parts: []*node{n}}
		case p.take("("):
			n = &node{kind: callNode, at: t.at, parts: append([]*node{n}, p.commaList(")", p.argument)...)}
		case p.take("["):
			n = &node{kind: indexNode, at: t.at, parts: append([]*node{n}, p.commaList("]", p.expression)...)}
		case p.take("++"), p.take("--"):
			n = &node{kind: postfixNode, at: t.at, text: t.text, parts: []*node{n}}
		default:
			return n
		}
	}
}

func (p *parser) argument() *node {
	t := p.peek()
	if p.take("ref") || p.take("out") {
		return &node{kind: referenceNode, at: t.at, text: t.text, parts: []*node{p.expression()}}
	}
	if t.kind == nameToken && p.ahead(1).is(":") {
		refuse(t.at, "the named argument %s is not supported", t.text)
	}
	return p.expression()
}

func (p *parser) primary() *node {
	t := p.peek()
	n := &node{at: t.at, text: t.text}
	switch {
	case t.is("("):
		return p.parenthesized()
	case p.take("new"):
		return p.creation(n)
	case t.kind == numberToken:
		n.kind = numberNode
	case t.kind == charToken:
		n.kind = charNode
	case t.kind == stringToken:
		n.kind = stringNode
	case t.kind == nameToken, t.kind == symbolToken && typeKeywords[t.text]:
		if n.kind = nameNode; t.text == "from" && p.ahead(2).is("in") {
			refuse(t.at, "LINQ is not supported")
		}
	case t.is("true"), t.is("false"), t.is("null"), t.is("this"):
		n.kind = wordNode
	default:
		p.unexpected("an expression")
	}
	p.next++
	return n
}

func (p *parser) creation(n *node) *node {
	n.kind, n.parts = newArrayNode, []*node{nil}
	switch {
	case p.take("["):
		p.expect("]")
	case p.peek().is("{"):
		refuse(n.at, "anonymous types are not supported")
	default:
		if n.typ = p.typeName(); n.typ.element != nil {
			break
		}
		if p.take("[") {
			n.parts = append(n.parts, p.commaList("]", p.expression)...)
			n.typ = &typeName{at: n.at, element: p.arrayOf(n.typ), rank: len(n.parts) - 1}
		} else if n.kind = newNode; !p.peek().is("{") {
			p.expect("(")
			n.parts = append(n.parts, p.commaList(")", p.argument)...)
		}
	}
	if p.peek().is("{") {
		n.parts[0] = p.initializer()
	} else if n.kind == newArrayNode && len(n.parts) == 1 {
		p.unexpected("{")
	}
	return n
}

func (p *parser) initializer() *node {
	at := p.peek().at
	defer nest(&p.nesting, at)()
	if p.take("{") {
		return &node{kind: listNode, at: at, parts: p.commaList("}", p.initializer)}
	}
	return p.expression()
}
