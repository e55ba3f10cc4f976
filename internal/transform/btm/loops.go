package btm

import (
	"slices"
	"strconv"
	"strings"
)

// need says that a value should be computed within the loops above a source node.
type need struct {
	node *node
	// flattened keeps the innermost of them round the value, and away from its record.
	flattened bool
	// scoped marks the scope of a cumulative functoid, which is entered even if it does not loop.
	scoped bool
}

func (in input) needs() []need {
	switch {
	case in.node != nil:
		return []need{{node: in.node}}
	case in.functoid != nil:
		return in.functoid.needs
	}
	return nil
}

func needsOf(inputs ...input) (needs []need) {
	for _, in := range inputs {
		needs = appendNew(needs, in.needs()...)
	}
	return needs
}

// findNeeds works out which loops the functoid's result asks of the target.
func (f *functoid) findNeeds() error {
	switch {
	case f.Kind == recordCount || f.Kind == tableExtractor:
		f.sources = nil
	case f.Kind == index:
		f.needs = needsOf(f.inputs[1:]...)
	case f.class == cumulative:
		return f.findScope()
	case f.Kind == flattening:
		for _, n := range needsOf(f.inputs...) {
			f.needs = appendNew(f.needs, need{n.node, true, n.scoped})
		}
	default:
		f.needs = needsOf(f.inputs...)
	}
	return nil
}

// findScope finds what a cumulative functoid visits, and the record within which it does so.
func (f *functoid) findScope() error {
	for _, n := range f.inputs[0].needs() {
		if f.over == nil || f.over.contains(visited(n.node)) {
			f.over = visited(n.node)
		}
	}
	if f.sources = nil; f.over == nil {
		return refuse(f, "its first input comes from no source node, so it has nothing to add up; %s", useCompiledXSLT)
	}
	// BizTalk takes a scope from a constant only.
	if len(f.inputs) == 1 || f.inputs[1].link != nil {
		return nil
	}
	levels, err := strconv.Atoi(strings.TrimSpace(f.inputs[1].constant))
	if err != nil || levels < 0 {
		return refuse(f, "its scope is %q; make that a whole number, 0 or more", f.inputs[1].constant)
	}
	// Its compiler counts levels from the visited record, though its manual counts them from the field.
	if f.zeroScope = levels == 0; 0 < levels && levels < f.over.depth {
		for f.scope = f.over; levels > 0; levels-- {
			f.scope = f.scope.parent
		}
		f.needs, f.sources = []need{{node: f.scope, scoped: true}}, []*node{f.scope}
	}
	return nil
}

// visited is the node whose occurrences supply those of n.
func visited(n *node) *node {
	if n.record || n.repeats || n.parent == nil {
		return n
	}
	return n.parent
}

// chooseLoops picks the loops to enter from a context, for values with those
// needs. The first need decides, unless another goes on from there into more
// that repeat. forRecord leaves out flattened loops.
func chooseLoops(context *node, needs []need, forRecord bool) (chosen []*node) {
	for i, n := range needs {
		loops := context.loopsTo(n.node)
		if n.flattened && forRecord && len(loops) > 0 {
			loops = loops[:len(loops)-1]
		}
		mine, theirs := repeating(loops), repeating(chosen)
		if i == 0 || len(mine) > len(theirs) && slices.Equal(mine[:len(theirs)], theirs) {
			chosen = loops
		}
	}
	return chosen
}

func repeating(loops []*node) []*node {
	return slices.DeleteFunc(slices.Clone(loops), func(n *node) bool { return !n.repeats })
}

// branch is one input of a Looping functoid, among all of them.
type branch struct {
	own *node
	all []*node
}

// admits reports whether a link belongs in this branch: it does unless its sources
// are only in others, which lie neither within it nor around it.
func (b branch) admits(in input) bool {
	var elsewhere bool
	for _, source := range in.sources() {
		var nearest *node
		for _, n := range b.all {
			if n.contains(source) && (nearest == nil || n.depth > nearest.depth) {
				nearest = n
			}
		}
		if nearest != nil && (nearest.contains(b.own) || b.own.contains(nearest)) {
			return true
		}
		elsewhere = elsewhere || nearest != nil
	}
	return !elsewhere
}
