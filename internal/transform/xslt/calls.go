package xslt

import (
	"slices"

	"github.com/postroom-io/postroom/internal/transform/xpath"
	"github.com/postroom-io/postroom/internal/wording"
)

// tailCall is an xsl:call-template that was the last thing its template did.
// It is made once that template has returned, as in .NET, so a loop that is
// written as recursion holds the values of one turn only.
type tailCall struct {
	template  *template // nil if there is none
	arguments []argument
}

// maxTailCalls, plus one for each byte of the input, bounds the turns of such a loop.
const maxTailCalls = 1_000_000

func (c *compiler) callTemplate(el *element) instruction {
	t := c.templates[el.name(el.required("name"))]
	if t == nil {
		el.failf("there is no template named %s", el.attr("name"))
	}
	c.effects.reach(&t.effects)
	parameters := t.declaredOf(c.withParams(el.only("with-param")))
	if el.endsTemplate() {
		return func(r *run, n xpath.Node) {
			arguments := r.pushArguments(parameters, n)
			r.tail.template, r.tail.arguments = t, append(r.tail.arguments[:0], arguments...)
			for i := range arguments {
				if a := &r.tail.arguments[i]; a.value.Kind() == xpath.NodeSet {
					a.value = r.Detach(a.value, r.invoked)
				}
			}
			r.popArguments(arguments)
		}
	}
	return func(r *run, n xpath.Node) {
		mark := r.Mark()
		arguments := r.pushArguments(parameters, n)
		r.invoke(t, n, arguments)
		r.popArguments(arguments)
		r.Release(mark)
	}
}

// declaredOf picks the arguments that .NET evaluates for a call, in its order: that of the template's xsl:param elements.
func (t *template) declaredOf(given []parameter) (picked []parameter) {
	declared, _ := t.declaration.leading("param")
	for _, el := range declared {
		name := el.name(el.required("name"))
		if i := slices.IndexFunc(given, func(p parameter) bool { return p.name == name }); i >= 0 {
			picked = append(picked, given[i])
		}
	}
	return picked
}

// endsTemplate reports whether nothing in its template runs after el.
func (el *element) endsTemplate() bool {
	parent := el.parent
	if parent == nil || parent.children[len(parent.children)-1] != el {
		return false
	}
	switch parent.xsl {
	case "if":
		return parent.endsTemplate()
	case "when", "otherwise":
		return parent.parent.endsTemplate()
	}
	return parent.xsl == "template"
}

// invoke runs a template, and the tail calls that follow from it.
func (r *run) invoke(t *template, n xpath.Node, arguments []argument) {
	outer, mark, pushed := r.invoked, r.Mark(), len(r.arguments)
	r.invoked = mark
	for calls := 0; ; calls++ {
		frame := r.pushFrame(t.frameSize)
		for slot := range t.parameters {
			r.setParameter(slot, &t.parameters[slot], n, arguments)
		}
		r.execute(t.body, n)
		r.popFrame(frame)
		r.Release(mark)
		if t = r.tail.template; t == nil {
			break
		}
		if calls == maxTailCalls+r.size {
			r.Failf("templates call each other more than the limit of %s times in a row; look for one that calls itself without end", wording.Number(calls))
		}
		r.tail.template, r.arguments = nil, append(r.arguments[:pushed], r.tail.arguments...)
		arguments = r.arguments[pushed:]
	}
	r.invoked, r.arguments = outer, r.arguments[:pushed]
}

func (r *run) setParameter(slot int, p *parameter, n xpath.Node, arguments []argument) {
	for i := range arguments {
		if arguments[i].name == p.name {
			r.Slots[r.Frame+slot] = arguments[i].value
			return
		}
	}
	r.place = p.place
	v := p.value.Value(&r.Env, n)
	r.Slots[r.Frame+slot] = v
}
