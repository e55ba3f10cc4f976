package xslt

import "slices"

// effects is what a part of a stylesheet does besides writing. The order of evaluation shows only through that.
type effects struct {
	// acts is set by a call of an extension function, and by xsl:message.
	acts bool
	// uses and changes are those of Extension.
	uses, changes []string
	// reaches holds the parts within this one, and the templates that it may run.
	reaches []*effects
}

// total gathers all that e reaches.
func (e *effects) total() (sum effects) {
	seen := map[*effects]bool{e: true}
	for pending := []*effects{e}; len(pending) > 0; pending = pending[1:] {
		part := pending[0]
		sum.acts, sum.uses, sum.changes = sum.acts || part.acts, append(sum.uses, part.uses...), append(sum.changes, part.changes...)
		for _, next := range part.reaches {
			if !seen[next] {
				seen[next], pending = true, append(pending, next)
			}
		}
	}
	return sum
}

func (e *effects) reach(other *effects) { e.reaches = append(e.reaches, other) }

// within compiles a part whose effects go to into.
func (c *compiler) within(into *effects, compile func()) {
	outer := c.effects
	c.effects = into
	compile()
	c.effects = outer
}

// inPredicates returns the effects of the predicates in what is compiled.
func (c *compiler) inPredicates(compile func()) *effects {
	c.predicates = new(effects)
	found := c.predicates
	compile()
	c.predicates = new(effects)
	return found
}

// loop is an xsl:for-each or xsl:apply-templates that does not sort.
type loop struct {
	*element
	predicates, body *effects
}

// check refuses a loop whose body and predicates share a field that one of them changes. We test every node first. .NET
// mostly tests each just before its turn, but that is up to its optimiser.
func (l loop) check() {
	tests := l.predicates.total()
	if len(tests.uses) == 0 {
		return
	}
	body := l.body.total()
	for _, field := range tests.uses {
		if slices.Contains(body.changes, field) || slices.Contains(tests.changes, field) && slices.Contains(body.uses, field) {
			l.failf("a predicate of its select and what it then runs share the C# field %s, which changes, and their order in BizTalk "+
				"is not certain; move that test from the predicate to an xsl:if around what is run", field)
		}
	}
}

// actingGlobals lists the globals that .NET evaluates first of all, even if nothing uses them: variables, and then parameters.
func (c *compiler) actingGlobals() []*global {
	var variables, parameters []*global
	for _, g := range c.sheet.globals {
		switch {
		case c.globals[g.name] != g || !g.effects.total().acts:
		case g.isParameter:
			parameters = append(parameters, g)
		default:
			variables = append(variables, g)
		}
	}
	return append(variables, parameters...)
}
