package xsd

import (
	"slices"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

// state is a place in a content model: a leaf, and a span for each of its counters.
type state struct {
	at     *node
	counts []span
}

// cursor follows the children of one element through its content model.
type cursor struct {
	state
	model *automaton
	// rivals are other states that the children so far could have led to. Even a
	// model that obeys XSD has them: three a's are (a{1,2}){2} in two ways.
	rivals []state
	seen   []bool // for xs:all, by leaf
}

func (c *cursor) reset(model *automaton) {
	c.model, c.at, c.counts, c.rivals = model, model.start, c.counts[:0], c.rivals[:0]
	if model.all != nil {
		c.seen = append(c.seen[:0], make([]bool, len(model.leaves))...)
	}
}

// shortcut advances over a child in the usual case, or else returns nil.
func (c *cursor) shortcut(name xmlscan.Name) *Element {
	if len(c.rivals) > 0 {
		return nil
	}
	for i := range c.at.shortcuts {
		s := &c.at.shortcuts[i]
		if s.name != name {
			continue
		}
		switch {
		case s.free:
			c.at = s.to
		case c.permits(s.route):
			c.take(s.route, s.to)
		default:
			return nil
		}
		return s.to.Element
	}
	return nil
}

// loopsTo advances to a leaf of the loop that c is in, and reports whether it could.
func (c *cursor) loopsTo(to *node) bool {
	if to.loop == nil || to.loop != c.at.loop || len(c.rivals) > 0 {
		return false
	}
	c.at = to
	return true
}

// stepsTo advances to a leaf if there is just one way there, and reports whether it could.
func (c *cursor) stepsTo(to *node) bool {
	if len(c.rivals) > 0 || c.model.all != nil {
		return false
	}
	found := routes(make([]route, 0, 2), c.at, to)
	if len(found) != 1 || !c.permits(found[0]) {
		return false
	}
	c.take(found[0], to)
	return true
}

func (s *state) permits(r route) bool {
	for _, left := range s.counts[r.keep:] {
		if left.need > 0 {
			return false
		}
	}
	return !r.again || s.counts[r.keep-1].room > 0
}

func (s *state) take(r route, to *node) {
	s.at, s.counts = to, s.counts[:r.keep]
	if r.again {
		s.counts[r.keep-1] = s.counts[r.keep-1].next()
	}
	for _, entered := range to.counters[r.keep:] {
		s.counts = append(s.counts, entered.once)
	}
}

func (s *state) set(other *state) {
	s.at, s.counts = other.at, append(s.counts[:0], other.counts...)
}

func (s *state) final() bool { return s.at.ends == 0 && s.permits(route{}) }

// complete reports whether the content may end here.
func (c *cursor) complete() bool {
	if c.model.all != nil {
		return c.model.all.Min == 0 && c.at == c.model.start || !slices.ContainsFunc(c.model.leaves, c.lacks)
	}
	if c.final() {
		return true
	}
	for i := range c.rivals {
		if c.rivals[i].final() {
			return true
		}
	}
	return false
}

// lacks reports whether a required member of an xs:all is still to come.
func (c *cursor) lacks(leaf *node) bool { return !leaf.optional && !c.seen[leaf.number] }

// missing returns the nearest node that must still occur, or occur again, before
// the content can end.
func (c *cursor) missing() *node {
	if c.model.all != nil {
		return c.model.leaves[slices.IndexFunc(c.model.leaves, c.lacks)]
	}
	for n := c.at; n.parent != nil; n = n.parent {
		if n.counted && c.counts[len(n.counters)-1].need > 0 {
			return n
		}
		for _, sibling := range n.parent.children[n.index+1:] {
			if n.parent.Kind == Sequence && !sibling.optional {
				return sibling
			}
		}
	}
	return nil
}

// openers appends the leaves of which one must come first in n, optional ones aside.
func (n *node) openers(dst []*node) []*node {
	if n.Kind == 0 {
		return append(dst, n)
	}
	for _, child := range n.children {
		if !child.optional {
			if dst = child.openers(dst); n.Kind == Sequence {
				break
			}
		}
	}
	return dst
}

// exhausted returns the repetition that a leaf would begin once more, if only
// its maxOccurs allowed that.
func (c *cursor) exhausted(to *node) *node {
	if c.model.all != nil {
		return to
	}
	for _, r := range routes(nil, c.at, to) {
		if r.again && c.counts[r.keep-1].room == 0 {
			return to.counters[r.keep-1]
		}
	}
	if to == c.at && to.Max == 1 {
		return to
	}
	return nil
}
