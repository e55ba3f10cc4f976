package xpath

import (
	"fmt"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// Scope gives meaning to the names in an expression.
type Scope interface {
	LookupPrefix(prefix string) (uri string, bound bool)
	// Variable returns an expression that reads the variable.
	Variable(name xmlscan.Name) (*Expr, error)
	// Function returns a call of a function that XPath does not define.
	Function(name xmlscan.Name, args []*Expr, inPredicate bool) (*Expr, error)
}

// maxDepth bounds the nesting of an expression, and so the stack that it needs.
const maxDepth = 1024

// Compile compiles an expression.
func Compile(source string, scope Scope) (x *Expr, err error) {
	err = parse(source, scope, func(p *parser) { x = p.expr() })
	return x, err
}

type parser struct {
	source   string
	scope    Scope
	next     token
	nesting  int
	brackets int // of the predicates that are open
	// inner gathers what the predicates so far depend on.
	inner dependence
}

func parse(source string, scope Scope, read func(*parser)) error {
	p := &parser{source: source, scope: scope, next: lex(source, 0)}
	err := new(Env).Catch(func() {
		if read(p); p.next.kind != endToken {
			p.expected("an operator or the end")
		}
	})
	if err != nil {
		return fmt.Errorf("in %s: %w", wording.Quote(source), err)
	}
	return nil
}

func (p *parser) failf(format string, args ...any) { panic(fault{fmt.Errorf(format, args...)}) }

func (p *parser) expected(what string) {
	if p.next.kind == endToken {
		p.failf("%s must follow", what)
	}
	p.failf("%s should stand before %s", what, wording.Quote(p.source[p.next.at:]))
}

func (p *parser) peek() token { return lex(p.source, p.next.at+len(p.next.text)) }

func (p *parser) take() string {
	text := p.next.text
	p.next = p.peek()
	return text
}

func (p *parser) accept(text string) bool {
	if p.next.text != text {
		return false
	}
	p.take()
	return true
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.expected(`"` + text + `"`)
	}
}

func (p *parser) checkDepth(depth int) {
	if depth > maxDepth {
		p.failf("the expression is nested more than %d deep; split it with variables", maxDepth)
	}
}

func (p *parser) expr() *Expr {
	p.nesting++
	p.checkDepth(p.nesting)
	x := p.operation(0)
	p.nesting--
	return x
}

// operators lists the binary operators, from the loosest.
var operators = [][]string{{"or"}, {"and"}, {"=", "!="}, {"<", "<=", ">", ">="}, {"+", "-"}, {"*", "div", "mod"}}

func (p *parser) operation(level int) *Expr {
	if level == len(operators) {
		return p.unary()
	}
	x := p.operation(level + 1)
	for slices.Contains(operators[level], p.next.text) {
		operator := p.take()
		y := p.operation(level + 1)
		x = binaryExpr(operator, x, y).from(x, y)
		p.checkDepth(x.depth)
	}
	return x
}

func (p *parser) unary() *Expr {
	sign, signed := 1.0, false
	for p.accept("-") {
		sign, signed = -sign, true
	}
	x := p.path()
	for p.accept("|") {
		y := p.path()
		x = unionExpr(p.nodeSet(x), p.nodeSet(y)).from(x, y)
		p.checkDepth(x.depth)
	}
	if signed {
		return NumberExpr(func(e *Env, n Node) float64 { return sign * x.Number(e, n) }).from(x)
	}
	return x
}

// nodeSet refuses an expression that can never be a node-set. One that reads
// a variable fails only if it runs, since .NET accepts it in unused code.
func (p *parser) nodeSet(x *Expr) *Expr {
	if x.Kind != NodeSet && x.uses&usesHost == 0 {
		p.failf("%s", notNodes(x.Kind))
	}
	return x
}

var typeTests = map[string]NodeKind{"node": allKinds, "text": Text, "comment": Comment, "processing-instruction": Instruction}

func (p *parser) seesCall() bool {
	return p.next.kind == nameToken && typeTests[p.next.text] == 0 && p.peek().text == "("
}

func (p *parser) seesStep() bool {
	return p.next.kind == nameToken || slices.Contains([]string{"*", "@", ".", ".."}, p.next.text)
}

func (p *parser) path() *Expr {
	origin, steps := contextExpr, path(nil)
	switch {
	case p.next.text == "/" || p.next.text == "//":
		if origin = rootExpr; p.accept("/") {
			if !p.seesStep() {
				return origin
			}
			steps = path{p.step()}
		}
	case p.seesStep() && !p.seesCall():
		steps = path{p.step()}
	default:
		origin = p.primary()
		if predicates := p.predicates(); predicates != nil {
			origin = filterExpr(p.nodeSet(origin), predicates).from(origin)
		}
	}
	if steps = p.moreSteps(steps); steps == nil {
		return origin
	}
	return pathExpr(p.nodeSet(origin), steps).from(origin)
}

// moreSteps reads the steps that follow a slash.
func (p *parser) moreSteps(steps path) path {
	for p.next.text == "/" || p.next.text == "//" {
		if p.take() == "//" {
			steps = append(steps, newStep(descendantOrSelfAxis, nodeTest{kinds: allKinds}, nil))
		}
		steps = append(steps, p.step())
		p.checkDepth(len(steps))
	}
	return steps
}

func (p *parser) step() *step {
	a := childAxis
	switch {
	case p.accept("."):
		return newStep(selfAxis, nodeTest{kinds: allKinds}, nil)
	case p.accept(".."):
		return newStep(parentAxis, nodeTest{kinds: allKinds}, nil)
	case p.accept("@"):
		a = attributeAxis
	case p.peek().text == "::":
		var known bool
		if a, known = axes[p.next.text]; !known {
			p.failf("there is no axis %s", wording.Quote(p.next.text))
		}
		p.take()
		p.take()
	}
	test := p.nodeTest(a)
	return newStep(a, test, p.predicates())
}

func (p *parser) nodeTest(a axis) nodeTest {
	test := nodeTest{kinds: a.principal()}
	switch kinds := typeTests[p.next.text]; {
	case p.accept("*"):
	case kinds != 0 && p.peek().text == "(":
		p.take()
		p.take()
		if test.kinds = kinds; kinds == Instruction && p.next.kind == stringToken {
			test.name = xmlscan.NewName("", p.stringLiteral())
		}
		p.expect(")")
	case p.next.kind == nameToken && strings.HasSuffix(p.next.text, ":*"):
		test.space = p.name().Space()
	default:
		test.name = p.name()
	}
	return test
}

func (p *parser) name() xmlscan.Name {
	if p.next.kind != nameToken {
		p.expected("a name")
	}
	prefix, local, prefixed := strings.Cut(p.take(), ":")
	if !prefixed {
		return xmlscan.NewName("", prefix)
	}
	space, bound := p.scope.LookupPrefix(prefix)
	if !bound {
		p.failf(`the prefix %s is not declared; add xmlns:%[1]s="..."`, prefix)
	}
	return xmlscan.NewName(space, local)
}

func (p *parser) stringLiteral() string {
	quoted := p.take()
	return quoted[1 : len(quoted)-1]
}

func (p *parser) predicates() (predicates []*Expr) {
	for p.accept("[") {
		p.brackets++
		x := p.expr()
		p.brackets--
		p.expect("]")
		p.inner |= x.uses
		if x.positionIs != nil {
			x = x.positionIs
		}
		predicates = append(predicates, x)
	}
	return predicates
}

func (p *parser) primary() *Expr {
	switch {
	case p.next.kind == stringToken:
		return Literal(StringValue(p.stringLiteral()))
	case p.next.kind == numberToken:
		return Literal(NumberValue(ParseNumber(p.take())))
	case p.accept("("):
		x := p.expr()
		p.expect(")")
		return x
	case p.accept("$"):
		return p.hosted(p.scope.Variable(p.name()))
	case !p.seesCall():
		p.expected("a value")
	}
	name := p.name()
	p.take()
	var args []*Expr
	for !p.accept(")") {
		if args != nil && !p.accept(",") {
			p.expected(`"," or ")"`)
		}
		args = append(args, p.expr())
	}
	if f, known := functions[name.Local()]; known && name.Space() == "" {
		return p.call(name.Local(), f, args)
	}
	// It may look at the context node, or give a new result each time.
	return p.hosted(p.scope.Function(name, args, p.brackets > 0)).from(args...).using(usesNode)
}

// hosted returns a copy, to annotate, of what the scope supplied.
func (p *parser) hosted(x *Expr, err error) *Expr {
	if err != nil {
		panic(fault{err})
	}
	own := *x
	return own.using(usesHost)
}
