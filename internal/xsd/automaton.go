package xsd

import (
	"slices"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

// automaton is a content model laid out for matching. A state is the leaf that
// matched last, with a count for each repetition around it, so maxOccurs costs
// nothing however large or nested it is. Transitions are not tabulated, which
// would take the square of the leaves: routes reads them from the tree, and each
// leaf keeps only a few shortcuts to the leaves that usually follow it.
type automaton struct {
	start     *node   // a leaf that stands for the start tag
	leaves    []*node // in order
	byName    map[xmlscan.Name][]*node
	heads     map[*Element][]*node // the global elements, which others may stand for
	wildcards []*node
	all       *Particle // set if the model is an xs:all
	gates     int       // how many its nodes have
}

// node is one place of a particle in a model.
type node struct {
	shortcuts []shortcut
	*Particle
	parent   *node
	children []*node
	depth    int
	number   int  // of a leaf, its index in leaves
	index    int  // among its siblings
	optional bool // it can match nothing
	// requiredBefore counts the earlier siblings that are not optional.
	requiredBefore int
	// The node can begin each ancestor up to the one at depth begins, and end each
	// up to the one at depth ends.
	begins, ends int
	// counters are this node and its ancestors, outermost first, where their
	// repetitions have to be counted.
	counters []*node
	counted  bool
	// once is what remains of the node's repetitions when the first has begun.
	once span
	// loop is an endless repetition that the node can both begin and end, with
	// nothing to count. Any leaf of a loop can follow any other.
	loop *node
	// firstGate numbers the node's gates; see stepper.
	firstGate int
}

// span says that at least need and at most room more repetitions are to come.
type span struct{ need, room int }

// route is one way from a leaf to the next.
type route struct {
	// keep is how many counters, outermost first, carry over.
	keep int
	// again is set if the last of those starts another repetition.
	again bool
}

// shortcut is the only way in which an element of some name can follow a leaf.
type shortcut struct {
	name xmlscan.Name
	to   *node
	free bool // no count is touched
	route
}

// A leaf tries this many of the leaves after it for shortcuts, and keeps this many.
// Where more could follow, it keeps only the nearest: a long list would mostly be searched in vain.
const (
	shortcutsTried   = 24
	shortcutsKept    = 6
	shortcutsNearest = 2
)

func newAutomaton(content *Particle) *automaton {
	a := &automaton{byName: map[xmlscan.Name][]*node{}, heads: map[*Element][]*node{}}
	root := newNode(&Particle{Min: 1, Max: 1, Kind: Sequence, Children: []*Particle{{Min: 1, Max: 1}, content}})
	a.start = root.children[0]
	a.place(root)
	if content.Kind == All {
		a.all = content
		return a
	}
	a.addShortcuts(a.start, 0)
	for i, leaf := range a.leaves {
		// After one of many alternatives there is no likely next one.
		if leaf.parent.Kind != Choice || leaf.parent.loop == nil || len(leaf.parent.children) <= shortcutsKept {
			a.addShortcuts(leaf, i)
		}
	}
	return a
}

// newNode builds the tree for p, and works out what depends on the nodes below.
func newNode(p *Particle) *node {
	n := &node{Particle: p}
	required := 0
	for i, particle := range p.Children {
		child := newNode(particle)
		child.parent, child.index, child.requiredBefore = n, i, required
		required = child.requiredThrough()
		n.children = append(n.children, child)
	}
	least := p.Min
	if p.Kind == Choice && required < len(n.children) || (p.Kind == Sequence || p.Kind == All) && required == 0 {
		least = 0 // empty repetitions make up any number
	}
	n.optional = least == 0
	n.counted = least > 1 || p.Max > 1 && p.Max != Unbounded
	n.once = span{least, p.Max}.next()
	return n
}

func (n *node) requiredThrough() int {
	if n.optional {
		return n.requiredBefore
	}
	return n.requiredBefore + 1
}

// next is what remains of s when one more repetition has begun.
func (s span) next() span {
	if s.room != Unbounded {
		s.room--
	}
	return span{max(0, s.need-1), s.room}
}

// place works out what depends on the nodes above, and indexes the leaves.
func (a *automaton) place(n *node) {
	if parent := n.parent; parent != nil {
		n.depth, n.begins, n.ends, n.counters = parent.depth+1, parent.begins, parent.ends, parent.counters
		if parent.Kind == Sequence && n.requiredBefore > 0 {
			n.begins = n.depth
		}
		if parent.Kind == Sequence && n.requiredThrough() < parent.children[len(parent.children)-1].requiredThrough() {
			n.ends = n.depth
		}
	}
	n.firstGate = a.gates
	if a.gates++; n.Kind == Sequence && len(n.children) > 0 {
		a.gates += 1 + n.children[len(n.children)-1].requiredThrough()
	}
	if n.counted {
		n.counters = append(slices.Clip(n.counters), n)
	}
	if len(n.counters) == 0 {
		if parent := n.parent; parent != nil && parent.loop != nil && max(n.begins, n.ends) <= parent.loop.depth {
			n.loop = parent.loop
		} else if n.Max == Unbounded {
			n.loop = n
		}
	}
	for _, child := range n.children {
		a.place(child)
	}
	switch e := n.Element; {
	case e != nil:
		a.byName[e.Name] = append(a.byName[e.Name], n)
		if e.global {
			a.heads[e] = append(a.heads[e], n)
		}
	case n.Wildcard != nil:
		a.wildcards = append(a.wildcards, n)
	default:
		return
	}
	n.number = len(a.leaves)
	a.leaves = append(a.leaves, n)
}

// routes appends the ways in which the leaf to can follow the leaf from, counts permitting.
func routes(dst []route, from, to *node) []route {
	common, other := from, to
	var left, right *node // the children of common that hold from and to
	for common != other {
		if common.depth >= other.depth {
			left, common = common, common.parent
		} else {
			right, other = other, other.parent
		}
	}
	if common.Kind == Sequence && left.index < right.index && left.requiredThrough() == right.requiredBefore &&
		from.ends <= left.depth && to.begins <= right.depth {
		dst = append(dst, route{keep: len(common.counters)})
	}
	for n := common; n != nil && n.depth >= max(from.ends, to.begins); n = n.parent {
		if r := (route{len(n.counters), n.counted}); n.Max > 1 && !slices.Contains(dst, r) {
			dst = append(dst, r)
		}
	}
	return dst
}

// addShortcuts tries the leaves from first onwards, and then round from the start.
func (a *automaton) addShortcuts(from *node, first int) {
	var found []route
	for i := range min(len(a.leaves), shortcutsTried) {
		to := a.leaves[(first+i)%len(a.leaves)]
		if to.Element == nil || len(a.byName[to.Element.Name]) > shortcutsTried {
			continue
		}
		if found = routes(found[:0], from, to); len(found) != 1 {
			continue
		}
		r := found[0]
		if slices.ContainsFunc(a.byName[to.Element.Name], func(rival *node) bool { return rival != to && len(routes(found[:0], from, rival)) > 0 }) {
			continue
		}
		free := !r.again && r.keep == len(from.counters) && r.keep == len(to.counters)
		if from.shortcuts = append(from.shortcuts, shortcut{to.Element.Name, to, free, r}); len(from.shortcuts) > shortcutsKept {
			from.shortcuts = slices.Clone(from.shortcuts[:shortcutsNearest])
			return
		}
	}
}

// anywhere says what would match a name, wherever in the model it stood.
func (a *automaton) anywhere(name xmlscan.Name, schema *Schema) (*Element, *Wildcard) {
	if leaves := a.byName[name]; len(leaves) > 0 {
		return leaves[0].Element, nil
	}
	if e := schema.Element(name); e != nil && slices.ContainsFunc(e.standsFor, func(head *Element) bool { return a.heads[head] != nil }) {
		return e, nil
	}
	for _, leaf := range a.wildcards {
		if leaf.Wildcard.Allows(name.Space()) {
			return nil, leaf.Wildcard
		}
	}
	return nil, nil
}
