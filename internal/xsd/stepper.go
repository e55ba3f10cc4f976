package xsd

import (
	"slices"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

// One step may compare this many counts, and this many more for each gate of
// the model. Only ambiguous repetitions within repetitions come near that.
const (
	comparisonsPerStep = 200_000
	comparisonsPerGate = 100
)

// stepper advances cursors in the general case: leave the cursor's states, offer
// the leaves that match a child, and then commit. One serves all the cursors of
// a validator.
//
// States and leaves meet at gates, so a step costs their sum and not their
// product. Each node has a gate for starting it again. A sequence also has one
// for each stretch of children that ends at a required one.
type stepper struct {
	next []state
	// gates holds, by number, what has arrived at each, and used lists those that are not empty.
	gates [][]arrival
	used  []int
	// comparisons is how many this step has left.
	comparisons int
}

// overLimit reports whether the last step was given up, which loses states.
func (st *stepper) overLimit() bool { return st.comparisons < 0 }

// arrival is one or more states at a gate.
type arrival struct {
	after  int // the index of the sequence's child that was left, or -1 to start again
	counts []span
}

// gateAfter is the gate of a sequence that follows that many required children.
func (n *node) gateAfter(required int) int { return n.firstGate + 1 + required }

// leave takes each of c's states to all the gates that it can reach.
func (st *stepper) leave(c *cursor) {
	for _, gate := range st.used {
		st.gates[gate] = st.gates[gate][:0]
	}
	st.used, st.comparisons = st.used[:0], comparisonsPerStep+comparisonsPerGate*c.model.gates
	if c.model.all != nil {
		return
	}
	if missing := c.model.gates - len(st.gates); missing > 0 {
		st.gates = append(st.gates, make([][]arrival, missing)...)
	}
	st.leaveState(&c.state)
	for i := range c.rivals {
		st.leaveState(&c.rivals[i])
	}
}

func (st *stepper) leaveState(s *state) {
	for n := s.at; n.parent != nil && n.depth >= s.at.ends; n = n.parent {
		counts := s.counts[:len(n.counters)]
		if n.Max > 1 && (!n.counted || counts[len(counts)-1].room > 0) {
			st.arrive(n.firstGate, -1, counts, n.counted)
		}
		if n.counted && counts[len(counts)-1].need > 0 {
			return
		}
		if parent := n.parent; parent.Kind == Sequence && n.index < len(parent.children)-1 {
			st.arrive(parent.gateAfter(n.requiredThrough()), n.index, s.counts[:len(parent.counters)], false)
		}
	}
}

// arrive adds to a gate, unless what is there allows as much already. If again
// is set, the last of the counts starts another repetition.
func (st *stepper) arrive(gate, after int, counts []span, again bool) {
	earlier := len(st.gates[gate])
	if st.comparisons -= (earlier + 1) * len(counts); st.overLimit() {
		return
	}
	if earlier == 0 {
		st.used = append(st.used, gate)
	}
	all := grow(st.gates[gate])
	added := &all[earlier]
	if added.after, added.counts = after, append(added.counts[:0], counts...); again {
		added.counts[len(counts)-1] = counts[len(counts)-1].next()
	}
	needless := slices.ContainsFunc(all[:earlier], func(a arrival) bool {
		return a.after == after && absorb(a.counts, added.counts) || a.after < after && covers(a.counts, added.counts)
	})
	if needless {
		all = all[:earlier]
	}
	st.gates[gate] = all
}

// offer adds the states that c, which has been left, reaches by way of a leaf.
func (st *stepper) offer(c *cursor, to *node) {
	if c.model.all != nil {
		if !c.seen[to.number] {
			st.next = grow(st.next)
			st.next[len(st.next)-1].set(&state{at: to})
		}
		return
	}
	first := len(st.next)
	for n := to; n.parent != nil && n.depth >= to.begins; n = n.parent {
		st.pass(n.firstGate, n, to, first)
		if n.parent.Kind == Sequence {
			st.pass(n.parent.gateAfter(n.requiredBefore), n, to, first)
		}
	}
}

// pass takes what is at a gate through n to a leaf, whose states start at next[first].
func (st *stepper) pass(gate int, n, to *node, first int) {
	for _, a := range st.gates[gate] {
		if a.after >= n.index {
			continue
		}
		if st.comparisons -= (len(st.next) - first + 1) * len(to.counters); st.overLimit() {
			return
		}
		st.next = grow(st.next)
		added := &st.next[len(st.next)-1]
		added.set(&state{to, a.counts})
		added.take(route{keep: len(a.counts)}, to)
		st.merge(first)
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

// merge joins the newest state with the others from next[first] on for as long as
// it can, which keeps their number small however long the content is.
func (st *stepper) merge(first int) {
	for i := first; i < len(st.next)-1; i++ {
		last := len(st.next) - 1
		if absorb(st.next[last].counts, st.next[i].counts) {
			// Swapping the absorbed state off the end keeps its buffer for reuse.
			st.next[i], st.next[last-1] = st.next[last-1], st.next[i]
			st.next[last-1], st.next[last] = st.next[last], st.next[last-1]
			st.next, i = st.next[:last], first-1
		}
	}
}

// covers reports whether a allows all that b does.
func covers(a, b []span) bool {
	for i, x := range a {
		if x.need > b[i].need || x.room < b[i].room {
			return false
		}
	}
	return true
}

// absorb widens a to allow what b does too, if it can do so without allowing more.
func absorb(a, b []span) bool {
	differing, touches := 0, true
	for i, x := range a {
		if y := b[i]; x != y {
			differing++
			touches = x.need-1 <= y.room && y.need-1 <= x.room
		}
	}
	if (differing > 1 || !touches) && !covers(a, b) && !covers(b, a) {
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
	st.comparisons = 0
	if only := c.model.leaves; len(only) == 1 && only[0].Wildcard != nil && only[0].Wildcard.Allows(name.Space()) && c.loopsTo(only[0]) {
		return nil, only[0].Wildcard
	}
	named := c.model.byName[name]
	if len(named) == 1 && (c.loopsTo(named[0]) || c.stepsTo(named[0])) {
		return named[0].Element, nil
	}
	st.leave(c)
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
	st.leave(c)
	for _, leaf := range c.model.leaves {
		if st.offer(c, leaf); len(st.next) > 0 {
			leaves = append(leaves, leaf)
		}
		st.next = st.next[:0]
	}
	return leaves
}
