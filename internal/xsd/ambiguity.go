package xsd

import (
	"slices"
	"strconv"

	"github.com/postroom-io/postroom/internal/wording"
)

// ambiguityBudget bounds the pairs of leaves that one model's check looks at.
// The check is only advice, so a huge model goes without.
const ambiguityBudget = 250_000

// checkAmbiguity warns where a child could match either of two particles. XSD
// forbids that, and other processors refuse the schema, but a cursor copes.
func checkAmbiguity(at source, content *Particle) {
	if content.size*content.size > ambiguityBudget {
		return
	}
	a := newAutomaton(content)
	var contested []*node
	for _, leaf := range a.leaves {
		if len(a.wildcards) > 0 || len(a.byName[leaf.Element.Name]) > 1 {
			contested = append(contested, leaf)
		}
	}
	for _, from := range append(a.leaves, a.start) {
		next := contested
		if a.all == nil {
			next = slices.DeleteFunc(slices.Clone(next), func(to *node) bool { return len(routes(nil, from, to)) == 0 })
		}
		for i, first := range next {
			for _, second := range next[i+1:] {
				if overlap(first, second) && (a.all != nil || !countsDecide(from, first, second)) {
					at.warnf("the content model is ambiguous, which XSD forbids: one element could match either %s or %s",
						describeParticle(first), describeParticle(second))
					return
				}
			}
		}
	}
}

func overlap(a, b *node) bool {
	switch {
	case a.Element != nil && b.Element != nil:
		return a.Element.Name == b.Element.Name
	case a.Element != nil:
		return b.Wildcard.Allows(a.Element.Name.Space())
	case b.Element != nil:
		return overlap(b, a)
	default:
		both := a.Wildcard.intersection(b.Wildcard)
		return !both.only || len(both.namespaces) > 0
	}
}

// countsDecide reports whether at most one of two leaves can follow from at any
// count: one repeats what must occur an exact number of times, and the other leaves it.
func countsDecide(from, a, b *node) bool {
	excludes := func(repeat, leave route) bool {
		if !repeat.again || leave.keep >= repeat.keep {
			return false
		}
		once := from.counters[repeat.keep-1].once
		return once.need == once.room
	}
	for _, x := range routes(nil, from, a) {
		for _, y := range routes(nil, from, b) {
			if !excludes(x, y) && !excludes(y, x) {
				return false
			}
		}
	}
	return true
}

func describeParticle(leaf *node) string {
	switch {
	case leaf.Element != nil:
		return wording.Quote(leaf.Element.Name.Local()) + " (declared at line " + strconv.Itoa(leaf.Element.Source.Line) + ")"
	case leaf.Wildcard.Source != nil:
		return "the xs:any at line " + strconv.Itoa(leaf.Wildcard.Source.Line)
	default:
		return "the content of xs:anyType"
	}
}
