package xslt

import (
	"slices"

	"github.com/postroom-io/postroom/internal/transform/xpath"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// parameter is an xsl:param or xsl:with-param.
type parameter struct {
	name  xmlscan.Name
	value *xpath.Expr
	place int
}

// global is a top-level variable or parameter. Unless it acts, it is evaluated when it is first used.
type global struct {
	parameter
	index       int
	precedence  int
	frameSize   int
	isParameter bool
	effects     effects
}

// globalValue is a global in one run.
type globalValue struct {
	xpath.Value
	started, done bool
}

func (c *compiler) declareGlobal(d declaration) func() {
	name := d.name(d.required("name"))
	if other := c.globals[name]; other != nil && other.precedence == d.level.precedence {
		d.failf("the variable $%s is declared twice; rename or remove one", name.Local())
	}
	g := &global{index: len(c.sheet.globals), precedence: d.level.precedence, isParameter: d.xsl == "param"}
	c.globals[name], c.sheet.globals = g, append(c.sheet.globals, g)
	return func() {
		c.within(&g.effects, func() { g.parameter = c.parameter(d.element) })
		g.frameSize = c.frameSize
	}
}

func (r *run) global(g *global) xpath.Value {
	v := &r.globals[g.index]
	if v.done {
		return v.Value
	}
	if v.started {
		r.Failf("the variable $%s depends on itself", g.name.Local())
	}
	v.started = true
	outer, frame, place, mark := r.focus(), r.pushFrame(g.frameSize), r.place, r.Mark()
	r.setFocus(focus{node: r.root, position: 1, size: 1})
	r.place = g.place
	v.Value = r.Detach(g.value.Value(&r.Env, r.root), mark)
	r.Release(mark)
	r.popFrame(frame)
	r.setFocus(outer)
	r.place, v.done = place, true
	return v.Value
}

// parameter compiles any element that binds a name.
func (c *compiler) parameter(el *element) parameter {
	p := parameter{name: el.name(el.required("name")), place: c.placeOf(el)}
	switch {
	case el.has("select"):
		el.only()
		p.value = c.expr(el, el.attr("select"))
	case len(el.children) == 0:
		p.value = textLiteral("")
	default:
		p.value = c.fragment(el)
	}
	return p
}

// fragment compiles an element's content as a result tree fragment.
func (c *compiler) fragment(el *element) *xpath.Expr {
	if text := c.plainText(el); text != nil {
		return xpath.ValueExpr(xpath.Fragment, func(e *xpath.Env, n xpath.Node) xpath.Value { return xpath.TextFragment(text.String(e, n)) })
	}
	content := c.body(el.children)
	return xpath.ValueExpr(xpath.Fragment, func(e *xpath.Env, n xpath.Node) xpath.Value { return runOf(e).fragment(content, n) })
}

// plainText compiles content that is only text and xsl:value-of. It returns nil for any other.
func (c *compiler) plainText(el *element) *xpath.Expr {
	if slices.ContainsFunc(el.children, func(child *element) bool { return !child.isText() || child.isRaw() }) {
		return nil
	}
	var parts []*xpath.Expr
	for _, child := range el.children {
		parts = append(parts, c.text(child))
	}
	return joined(parts)
}

// addLocal brings a variable into scope, and returns its slot.
func (c *compiler) addLocal(el *element, name xmlscan.Name, kind xpath.Kind) int {
	if slices.ContainsFunc(c.locals, func(l local) bool { return l.name == name }) {
		el.failf("the variable $%s is already declared in this template; rename one", name.Local())
	}
	c.locals = append(c.locals, local{name: name, kind: kind})
	c.frameSize = max(c.frameSize, len(c.locals))
	return len(c.locals) - 1
}

func (c *compiler) variable(el *element) instruction {
	var p parameter
	predicates := c.inPredicates(func() { p = c.parameter(el) })
	slot, value := c.addLocal(el, p.name, p.value.Kind), p.value.Value
	if p.value.Kind == xpath.NodeSet {
		c.locals[slot].predicates = predicates
	}
	return func(r *run, n xpath.Node) {
		v := value(&r.Env, n) // this may move Slots
		r.Slots[r.Frame+slot] = v
	}
}

// valueSize is about the size of an xpath.Value in bytes.
const valueSize = 56

// pushFrame makes room for variables, and returns the frame to go back to.
func (r *run) pushFrame(size int) (outer int) {
	outer, r.Frame = r.Frame, len(r.Slots)
	if size > 0 {
		r.Hold(size * valueSize)
		r.Slots = slices.Grow(r.Slots, size)[:r.Frame+size]
	}
	return outer
}

func (r *run) popFrame(outer int) { r.Slots, r.Frame = r.Slots[:r.Frame], outer }

// argument is the value of an xsl:with-param.
type argument struct {
	name  xmlscan.Name
	value xpath.Value
}

func (c *compiler) withParams(children []*element) (parameters []parameter) {
	for _, child := range children {
		if child.xsl != "with-param" {
			continue
		}
		p := c.parameter(child)
		if slices.ContainsFunc(parameters, func(other parameter) bool { return other.name == p.name }) {
			child.failf("the parameter %s is passed twice; remove one", p.name.Local())
		}
		parameters = append(parameters, p)
	}
	return parameters
}

// pushArguments evaluates parameters. The caller pops them from r.arguments.
func (r *run) pushArguments(parameters []parameter, n xpath.Node) []argument {
	start, place := len(r.arguments), r.place
	for i := range parameters {
		p := &parameters[i]
		r.place = p.place
		v := p.value.Value(&r.Env, n)
		r.arguments = append(r.arguments, argument{p.name, v})
	}
	r.place = place
	return r.arguments[start:]
}

func (r *run) popArguments(arguments []argument) {
	r.arguments = r.arguments[:len(r.arguments)-len(arguments)]
}
