package csharp

import "slices"

// maxNesting bounds how deeply source may nest, and with that the recursion of the parser and the compiler.
const maxNesting = 2000

type parser struct {
	tokens  []token // ends with an endToken
	next    int
	nesting int
}

func (p *parser) peek() token { return p.ahead(0) }

func (p *parser) ahead(n int) token { return p.tokens[min(p.next+n, len(p.tokens)-1)] }

func (t token) is(symbol string) bool { return t.kind == symbolToken && t.text == symbol }

func (p *parser) take(symbol string) bool {
	found := p.peek().is(symbol)
	if found {
		p.next++
	}
	return found
}

func (p *parser) expect(symbol string) {
	if !p.take(symbol) {
		p.unexpected(symbol)
	}
}

func (p *parser) name() string {
	if p.peek().kind != nameToken {
		p.unexpected("a name")
	}
	p.next++
	return p.ahead(-1).text
}

var refusedWords = wordSet(`base checked class delegate enum event extern fixed goto interface lock namespace operator
	sizeof stackalloc struct typeof unchecked unsafe using default`)

func (p *parser) unexpected(wanted string) {
	switch t := p.peek(); {
	case t.kind == badToken:
		refuse(t.at, "%s", t.text)
	case t.kind == endToken:
		refuse(t.at, "expected %s, but the code ends", wanted)
	case t.is("=>"):
		refuse(t.at, "lambda expressions are not supported")
	case t.kind == symbolToken && refusedWords[t.text]:
		refuse(t.at, "the keyword %s is not supported", t.text)
	default:
		refuse(t.at, "expected %s, but found %.40q", wanted, t.text)
	}
}

// nest counts one more level, until its result is called.
func nest(level *int, at position) (leave func()) {
	if *level++; *level > maxNesting {
		refuse(at, "the code is nested more than %d levels deep", maxNesting)
	}
	return func() { *level-- }
}

// commaList parses items up to the closing symbol.
func (p *parser) commaList(closing string, item func() *node) (items []*node) {
	for !p.take(closing) {
		if items = append(items, item()); !p.take(",") {
			p.expect(closing)
			break
		}
	}
	return items
}

var modifiers = wordSet("public private protected internal static readonly const virtual volatile")

func (p *parser) declarations() (all []*declaration) {
	for p.peek().kind != endToken {
		if p.take(";") {
			continue
		}
		d := &declaration{at: p.peek().at, modifiers: map[string]bool{}}
		for ; p.peek().kind == symbolToken && modifiers[p.peek().text]; p.next++ {
			d.modifiers[p.peek().text] = true
		}
		if p.peek().is("[") {
			refuse(d.at, "attributes are not supported")
		}
		switch typ := p.typeName(); {
		case p.ahead(1).is("{"):
			refuse(d.at, "the property %s is not supported: use a field or a method", p.peek().text)
		case p.ahead(1).is("<"):
			refuse(d.at, "the generic method %s is not supported", p.peek().text)
		case p.ahead(1).is("("):
			d.result = typ
			p.method(d)
		default:
			d.fields = p.variables(typ)
			p.expect(";")
		}
		all = append(all, d)
	}
	return all
}

func (p *parser) method(d *declaration) {
	d.name = p.name()
	p.expect("(")
	p.commaList(")", func() *node {
		var param parameterSyntax
		if p.take("ref") || p.take("out") || p.take("params") {
			param.modifier = p.ahead(-1).text
		}
		param.typ = p.typeName()
		if param.name = p.name(); p.peek().is("=") {
			refuse(p.peek().at, "the optional parameter %s is not supported: write an overload", param.name)
		}
		d.parameters = append(d.parameters, param)
		return nil
	})
	if p.take(";") || p.peek().kind == endToken {
		return
	}
	start := p.next
	p.expect("{")
	for open := 1; open > 0; p.next++ {
		switch t := p.peek(); {
		case t.is("{"):
			open++
		case t.is("}"):
			open--
		case t.kind == endToken:
			refuse(d.at, "the method %s lacks its closing }", d.name)
		}
	}
	d.body = slices.Concat(p.tokens[start:p.next], []token{{at: p.ahead(-1).at}})
}

var typeKeywords = wordSet("bool byte char decimal double float int long object sbyte short string uint ulong ushort void")

func (p *parser) typeName() *typeName {
	t := p.tryType()
	if t == nil {
		p.unexpected("a type")
	}
	if p.peek().is("?") {
		refuse(t.at, "nullable types are not supported")
	}
	return t
}

// tryType gives nil, wherever it has got to, if no type is written here.
func (p *parser) tryType() *typeName {
	first := p.peek()
	defer nest(&p.nesting, first.at)()
	if first.kind != nameToken && (first.kind != symbolToken || !typeKeywords[first.text]) {
		return nil
	}
	t := &typeName{at: first.at, name: first.text}
	for p.next++; p.peek().is(".") && p.ahead(1).kind == nameToken && len(t.name) < 200; p.next += 2 {
		t.name += "." + p.ahead(1).text
	}
	for more := p.take("<"); more; {
		argument := p.tryType()
		if more = p.take(","); argument == nil || !more && !p.take(">") {
			return nil
		}
		t.arguments = append(t.arguments, argument)
	}
	return p.arrayOf(t)
}

// arrayOf parses any empty brackets. In int[][,] the first pair is the outer array's.
func (p *parser) arrayOf(element *typeName) *typeName {
	if !p.peek().is("[") || !p.ahead(1).is("]") && !p.ahead(1).is(",") {
		return element
	}
	defer nest(&p.nesting, element.at)()
	t := &typeName{at: element.at, rank: 1}
	for p.next++; p.take(","); {
		t.rank++
	}
	p.expect("]")
	t.element = p.arrayOf(element)
	return t
}

func (p *parser) variables(typ *typeName) *node {
	n := &node{kind: variablesNode, at: typ.at, typ: typ}
	for more := true; more; more = p.take(",") {
		v := &node{kind: variableNode, at: p.peek().at, text: p.name(), parts: []*node{nil}}
		if p.take("=") {
			v.parts[0] = p.initializer()
		}
		n.parts = append(n.parts, v)
	}
	return n
}
