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

// stepper advances cursors in the general case: offer it the leaves that match a
// child, and then commit. One serves all the cursors of a validator.
type stepper struct {
	next   []state
	routes []route
}

// offer adds the states that c reaches by way of a leaf.
func (st *stepper) offer(c *cursor, to *node) {
	if c.model.all != nil {
		if !c.seen[to.number] {
			st.next = grow(st.next)
			st.next[len(st.next)-1].set(&state{at: to})
		}
		return
	}
	st.offerFrom(&c.state, to)
	for i := range c.rivals {
		st.offerFrom(&c.rivals[i], to)
	}
}

func (st *stepper) offerFrom(from *state, to *node) {
	st.routes = routes(st.routes[:0], from.at, to)
	for _, r := range st.routes {
		if from.permits(r) {
			st.next = grow(st.next)
			added := &st.next[len(st.next)-1]
			added.set(from)
			added.take(r, to)
			st.merge()
		}
	}
}

// grow lengthens a slice by an item that keeps the buffers it had when last in use.
func grow[T any](items []T) []T {
	if len(items) < cap(items) {
		return items[:len(items)+1]
	}
	var zero T
	return append(items, zero)
}

// merge joins the newest state with others for as long as it can, which is what
// keeps their number small however long the content is.
func (st *stepper) merge() {
	for i := 0; i < len(st.next)-1; i++ {
		last := len(st.next) - 1
		if st.next[i].at == st.next[last].at && absorb(st.next[last].counts, st.next[i].counts) {
			// Swapping the absorbed state off the end keeps its buffer for reuse.
			st.next[i], st.next[last-1] = st.next[last-1], st.next[i]
			st.next[last-1], st.next[last] = st.next[last], st.next[last-1]
			st.next, i = st.next[:last], -1
		}
	}
}

// absorb widens a to allow what b does too, if it can do so without allowing more.
func absorb(a, b []span) bool {
	differing, covers, covered, touches := 0, true, true, true
	for i, x := range a {
		if y := b[i]; x != y {
			differing++
			covers = covers && x.need <= y.need && x.room >= y.room
			covered = covered && y.need <= x.need && y.room >= x.room
			touches = x.need-1 <= y.room && y.need-1 <= x.room
		}
	}
	if !covers && !covered && (differing > 1 || !touches) {
		return false
	}
	for i, x := range a {
		a[i] = span{min(x.need, b[i].need), max(x.room, b[i].room)}
	}
	return true
}

// commit moves c to the states offered and returns their leaf. If there are none
// it leaves c as it is and returns nil.
func (st *stepper) commit(c *cursor) *node {
	if len(st.next) == 0 {
		return nil
	}
	c.set(&st.next[0])
	c.rivals = c.rivals[:0]
	for i := 1; i < len(st.next); i++ {
		c.rivals = grow(c.rivals)
		c.rivals[i-1].set(&st.next[i])
	}
	st.next = st.next[:0]
	if c.model.all != nil {
		c.seen[c.at.number] = true
	}
	return c.at
}

// advance moves c over a child and says what matched it: a declaration, or else
// a wildcard, or neither. Where both could, the declaration wins.
func (st *stepper) advance(c *cursor, name xmlscan.Name, schema *Schema) (*Element, *Wildcard) {
	if only := c.model.leaves; len(only) == 1 && only[0].Wildcard != nil && only[0].Wildcard.Allows(name.Space()) && c.loopsTo(only[0]) {
		return nil, only[0].Wildcard
	}
	named := c.model.byName[name]
	if len(named) == 1 && c.loopsTo(named[0]) {
		return named[0].Element, nil
	}
	for _, leaf := range named {
		st.offer(c, leaf)
	}
	if leaf := st.commit(c); leaf != nil {
		return leaf.Element, nil
	}
	if len(c.model.heads) > 0 {
		if substitute := schema.Element(name); substitute != nil {
			for _, head := range substitute.standsFor {
				for _, leaf := range c.model.heads[head] {
					st.offer(c, leaf)
				}
			}
			if st.commit(c) != nil {
				return substitute, nil
			}
		}
	}
	for _, leaf := range c.model.wildcards {
		if leaf.Wildcard.Allows(name.Space()) {
			st.offer(c, leaf)
		}
	}
	if leaf := st.commit(c); leaf != nil {
		return nil, leaf.Wildcard
	}
	return nil, nil
}

// possible returns the leaves that could match the next child.
func (st *stepper) possible(c *cursor) []*node {
	var leaves []*node
	for _, leaf := range c.model.leaves {
		if st.offer(c, leaf); len(st.next) > 0 {
			leaves = append(leaves, leaf)
		}
		st.next = st.next[:0]
	}
	return leaves
}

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
