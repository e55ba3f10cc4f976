package xslt

import (
	"cmp"
	"math"
	"slices"

	"github.com/postroom-io/postroom/internal/transform/xpath"
	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// template is an xsl:template. Its parameters take the first slots.
type template struct {
	parameters  []parameter
	body        body
	frameSize   int
	level       *level
	declaration *element
	effects     effects
}

// rule is one alternative of a template's pattern.
type rule struct {
	*template
	mode     *mode
	pattern  *xpath.Pattern
	priority float64
	place    int // which also grows with the order of appearance
}

// mode holds the rules of one mode, with the one that wins first.
type mode struct {
	rules []*rule
	// named holds the rules for nodes of one name, and unnamed the rest.
	named   map[xmlscan.Name][]*rule
	unnamed []*rule
	effects effects
}

func (c *compiler) mode(name xmlscan.Name) *mode {
	if c.sheet.modes[name] == nil {
		c.sheet.modes[name] = &mode{named: map[xmlscan.Name][]*rule{}}
	}
	return c.sheet.modes[name]
}

func (c *compiler) declareTemplate(d declaration) func() {
	t := &template{level: d.level, declaration: d.element}
	if d.parent == nil { // the stylesheet is one literal element
		return func() {
			c.addRules(t, d.element, c.sheet.start, "/", math.NaN())
			t.body = c.body([]*element{d.element})
			t.frameSize = c.frameSize
		}
	}
	if d.has("name") {
		name := d.name(d.attr("name"))
		if other := c.templates[name]; other != nil && other.level == d.level {
			d.failf("there are two templates named %s; rename or remove one", name.Local())
		}
		c.templates[name] = t
	} else {
		d.required("match")
	}
	return func() { c.within(&t.effects, func() { c.defineTemplate(t, d.element) }) }
}

func (c *compiler) defineTemplate(t *template, el *element) {
	if el.has("match") {
		priority := xpath.ParseNumber(el.attr("priority"))
		if el.has("priority") && math.IsNaN(priority) && !el.lenient {
			el.failf("the priority %s is not a number", wording.Quote(el.attr("priority")))
		}
		c.addRules(t, el, c.mode(el.optionalName("mode")), el.attr("match"), priority)
	}
	parameters, rest := el.leading("param")
	for _, child := range parameters {
		p := c.parameter(child)
		c.addLocal(child, p.name, xpath.Any)
		t.parameters = append(t.parameters, p)
	}
	t.body = c.body(rest)
	t.frameSize = c.frameSize
}

// addRules takes NaN for the default priority.
func (c *compiler) addRules(t *template, el *element, m *mode, match string, priority float64) {
	m.effects.reach(&t.effects)
	for _, alternative := range c.pattern(el, match) {
		added := &rule{t, m, alternative, priority, c.placeOf(el)}
		if math.IsNaN(priority) {
			added.priority = alternative.Priority()
		}
		m.rules = append(m.rules, added)
	}
}

// compareRules puts the winner first. Of equals, the last in the stylesheet wins.
func compareRules(a, b *rule) int {
	return cmp.Or(b.level.precedence-a.level.precedence, cmp.Compare(b.priority, a.priority), b.place-a.place)
}

func (m *mode) index() {
	slices.SortFunc(m.rules, compareRules)
	for _, candidate := range m.rules {
		if name, named := candidate.pattern.Name(); named {
			m.named[name] = append(m.named[name], candidate)
		} else {
			m.unnamed = append(m.unnamed, candidate)
		}
	}
	for name, rules := range m.named {
		m.named[name] = slices.SortedFunc(slices.Values(append(rules, m.unnamed...)), compareRules)
	}
}

// apply runs the best rule for n. With importer, only rules that it imports count.
func (r *run) apply(m *mode, n xpath.Node, arguments []argument, importer *level) {
	rules, named := m.named[n.Name()]
	if !named {
		rules = m.unnamed
	}
	for _, candidate := range rules {
		if p := candidate.level.precedence; importer != nil && (p >= importer.precedence || p < importer.lowest) {
			continue
		}
		if r.place = candidate.place; candidate.pattern.Matches(&r.Env, n) {
			r.rule = candidate
			r.invoke(candidate.template, n, arguments)
			return
		}
	}
	switch n.Kind() {
	case xpath.Root, xpath.Element:
		r.enter(1)
		mark := r.Mark()
		r.applyEach(m, children.Nodes(&r.Env, n), nil)
		r.Release(mark)
		r.depth--
	case xpath.Text, xpath.Attribute:
		r.out.text(n.String(), false)
	}
}

var children, _ = xpath.Compile("node()", nil)

func (r *run) applyEach(m *mode, nodes []xpath.Node, arguments []argument) {
	outer := r.focus()
	r.Step(len(nodes))
	for i, n := range nodes {
		r.current, r.Position, r.Size = n, i+1, len(nodes)
		r.apply(m, n, arguments, nil)
	}
	r.setFocus(outer)
}

func (c *compiler) applyTemplates(el *element) instruction {
	content := el.only("sort", "with-param")
	m, source := c.mode(el.optionalName("mode")), "node()"
	if el.has("select") {
		source = el.attr("select")
	}
	selected, parameters := c.selection(el, source, content, &m.effects), c.withParams(content)
	return func(r *run, n xpath.Node) {
		mark := r.Mark()
		nodes := selected(&r.Env, n)
		arguments := r.pushArguments(parameters, n)
		r.applyEach(m, nodes, arguments)
		r.popArguments(arguments)
		r.Release(mark)
	}
}

func (c *compiler) applyImports(el *element) instruction {
	el.only()
	return func(r *run, n xpath.Node) {
		current := r.rule
		if current == nil {
			r.Failf("xsl:apply-imports needs a current template rule, and there is none in xsl:for-each or a top-level variable")
		}
		r.apply(current.mode, n, nil, current.level)
		r.rule = current
	}
}
