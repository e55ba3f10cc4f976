package xpath

import (
	"slices"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

// Pattern is one alternative of an XSLT pattern.
type Pattern struct {
	// origin is where the steps start: the root, id() or key(). It is nil for anywhere.
	origin *Expr
	steps  path
	// fixed says that the predicates depend on the document alone.
	fixed bool
}

// CompilePattern compiles a pattern into its alternatives.
func CompilePattern(source string, scope Scope) (alternatives []*Pattern, err error) {
	err = parse(source, scope, func(p *parser) {
		for more := true; more; more = p.accept("|") {
			alternatives = append(alternatives, p.pattern())
		}
	})
	return alternatives, err
}

func (p *parser) pattern() *Pattern {
	pattern := &Pattern{origin: rootExpr}
	switch {
	case p.next.text == "//":
	case p.accept("/"):
		if !p.seesStep() {
			return pattern
		}
		pattern.steps = path{p.step()}
	case p.seesCall() && (p.next.text == "id" || p.next.text == "key"):
		pattern.origin = p.primary()
	default:
		pattern.origin, pattern.steps = nil, path{p.step()}
	}
	pattern.steps = p.moreSteps(pattern.steps)
	for i, s := range pattern.steps {
		if s.axis > attributeAxis && (!s.isBare(descendantOrSelfAxis) || i == len(pattern.steps)-1) {
			p.failf("a pattern may use only the child and attribute axes; move the rest into a predicate")
		}
	}
	pattern.fixed = p.inner&usesHost == 0
	return pattern
}

// Priority is the default priority of a template rule.
func (p *Pattern) Priority() float64 {
	if p.origin != nil || len(p.steps) > 1 || len(p.steps[0].filters)+len(p.steps[0].predicates) > 0 {
		return 0.5
	}
	switch test := p.steps[0].test; {
	case test.name != xmlscan.Name{}:
		return 0
	case test.space != "":
		return -0.25
	}
	return -0.5
}

// Name returns the name that every matching node has, if there is one.
func (p *Pattern) Name() (name xmlscan.Name, named bool) {
	if len(p.steps) > 0 {
		name = p.steps[len(p.steps)-1].test.name
	}
	return name, name != xmlscan.Name{}
}

// MatchesName reports whether an element's name passes a pattern that is one name test.
func (p *Pattern) MatchesName(name xmlscan.Name) bool {
	return len(p.steps) == 1 && p.steps[0].test.accepts(Element, name)
}

// IsFixed reports whether matching depends on the document alone.
func (p *Pattern) IsFixed() bool { return p.fixed }

// Matches reports whether n matches.
func (p *Pattern) Matches(e *Env, n Node) bool { return p.matches(e, n, p.steps) }

// matches goes through the steps from the last.
func (p *Pattern) matches(e *Env, n Node, steps path) bool {
	for ; len(steps) > 0; n = n.Parent() {
		e.Step(1)
		s := steps[len(steps)-1]
		if steps = steps[:len(steps)-1]; s.axis == descendantOrSelfAxis {
			for n.Exists() && !p.matches(e, n, steps) {
				n = n.Parent()
			}
			return n.Exists()
		}
		if !s.test.accepts(n.Kind(), n.Name()) || !s.passes(e, n) || len(s.predicates) > 0 && !p.isSelected(e, n, s) {
			return false
		}
	}
	if p.origin == nil {
		return true
	}
	mark := e.Mark()
	_, found := slices.BinarySearchFunc(p.origin.Nodes(e, n), n, Compare)
	e.Release(mark)
	return found
}

// selection is what a step last selected, so that siblings need not count each other again.
type selection struct {
	parent Node
	nodes  []Node
}

// isSelected reports whether a step with positional predicates selects n from its parent.
func (p *Pattern) isSelected(e *Env, n Node, s *step) bool {
	last := e.State(s, func() any { return new(selection) }).(*selection)
	if parent := n.Parent(); last.parent != parent || !p.fixed {
		mark := e.Mark()
		s.push(e, parent, false)
		last.parent, last.nodes = parent, append(last.nodes[:0], e.nodes[mark.nodes:]...)
		e.Release(mark)
	}
	_, found := slices.BinarySearchFunc(last.nodes, n, Compare)
	return found
}
