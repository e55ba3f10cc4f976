package xslt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/transform/xpath"
	"github.com/postroom-io/postroom/internal/wording"
)

// instruction runs at the current node.
type instruction func(*run, xpath.Node)

// body is a series of instructions.
type body []statement

type statement struct {
	run   instruction
	place int
}

func (r *run) execute(b body, n xpath.Node) {
	r.enter(len(b))
	mark := r.Mark()
	for _, s := range b {
		r.place = s.place
		s.run(r, n)
	}
	r.Release(mark)
	r.depth--
}

func (c *compiler) body(elements []*element) (b body) {
	outer := len(c.locals)
	for _, el := range elements {
		if run := c.instruction(el); run != nil {
			b = append(b, statement{run, c.placeOf(el)})
		}
	}
	c.locals = c.locals[:outer]
	return b
}

// instructionCompiler returns what compiles one of XSLT's instructions, or nil if there is none of that name.
func instructionCompiler(name string) func(*compiler, *element) instruction {
	switch name {
	case "apply-imports":
		return (*compiler).applyImports
	case "apply-templates":
		return (*compiler).applyTemplates
	case "attribute":
		return (*compiler).attribute
	case "call-template":
		return (*compiler).callTemplate
	case "choose":
		return (*compiler).choose
	case "comment":
		return (*compiler).comment
	case "copy":
		return (*compiler).copy
	case "copy-of":
		return (*compiler).copyOf
	case "element":
		return (*compiler).element
	case "fallback":
		return func(*compiler, *element) instruction { return nil }
	case "for-each":
		return (*compiler).forEach
	case "if":
		return func(c *compiler, el *element) instruction { return c.branches([]*element{el}) }
	case "message":
		return (*compiler).message
	case "number":
		return (*compiler).number
	case "processing-instruction":
		return (*compiler).processingInstruction
	case "text", "value-of":
		return (*compiler).writeText
	case "variable":
		return (*compiler).variable
	}
	return nil
}

// instruction returns nil for one that does nothing.
func (c *compiler) instruction(el *element) instruction {
	switch compile := instructionCompiler(el.xsl); {
	case el.text != "":
		return c.writeText(el)
	case compile != nil:
		return compile(c, el.checked())
	case el.xsl != "" && !el.lenient:
		el.misplaced()
	case el.xsl == "" && !slices.Contains(el.extensions, el.Name().Space()):
		return c.literal(el)
	}
	return c.fallback(el)
}

// fallback compiles an instruction that XSLT 1.0 does not have.
func (c *compiler) fallback(el *element) instruction {
	var content body
	found := false
	for _, child := range el.children {
		if child.xsl == "fallback" {
			content, found = append(content, c.body(child.children)...), true
		}
	}
	if found {
		return func(r *run, n xpath.Node) { r.execute(content, n) }
	}
	err := fmt.Errorf("%s is not an instruction of XSLT 1.0; replace it, or give it an xsl:fallback", el.what())
	if !c.guarded {
		el.check(err)
	}
	return func(r *run, _ xpath.Node) { r.Fail(err) }
}

func (c *compiler) forEach(el *element) instruction {
	sorts, rest := el.leading("sort")
	var content body
	inside := new(effects)
	selected := c.selection(el, el.required("select"), sorts, inside)
	c.within(inside, func() { content = c.body(rest) })
	return func(r *run, n xpath.Node) {
		mark, outer := r.Mark(), r.focus()
		nodes := selected(&r.Env, n)
		r.rule, r.Size = nil, len(nodes)
		for i, n := range nodes {
			r.current, r.Position = n, i+1
			r.execute(content, n)
		}
		r.setFocus(outer)
		r.Release(mark)
	}
}

func (c *compiler) choose(el *element) instruction {
	choices := el.only("when", "otherwise")
	if len(choices) == 0 || choices[0].xsl != "when" {
		el.failf("%s must start with an xsl:when", el.what())
	}
	if at := slices.IndexFunc(choices, func(el *element) bool { return el.xsl == "otherwise" }); at >= 0 && at < len(choices)-1 {
		choices[at+1].misplaced()
	}
	return c.branches(choices)
}

// branches compiles xsl:if, or the children of xsl:choose.
func (c *compiler) branches(choices []*element) instruction {
	type branch struct {
		test    func(*xpath.Env, xpath.Node) bool // nil for xsl:otherwise
		place   int
		content body
	}
	guarded := c.guarded
	branches := make([]branch, len(choices))
	for i, el := range choices {
		if el.xsl != "otherwise" {
			branches[i].test = c.expr(el, el.required("test")).Boolean
			c.guarded = c.guarded || testsAvailability(el.attr("test"))
		}
		branches[i].place, branches[i].content = c.placeOf(el), c.body(el.children)
	}
	c.guarded = guarded
	return func(r *run, n xpath.Node) {
		for i := range branches {
			b := &branches[i]
			if r.place = b.place; b.test == nil || b.test(&r.Env, n) {
				r.execute(b.content, n)
				return
			}
		}
	}
}

func (c *compiler) message(el *element) instruction {
	content, terminate := c.fragment(el), el.isYes("terminate")
	c.effects.acts = true
	return func(r *run, n xpath.Node) {
		place, text := r.place, content.String(&r.Env, n)
		if r.place = place; terminate {
			r.Failf("the map stopped itself: %s", wording.Start(strings.Join(xpath.Fields(text), " "), 1000))
		}
		// Messages count as output, so that they too have an end.
		if r.serializer.count(len(text) + 64); r.onMessage != nil {
			r.onMessage(text)
		}
	}
}
