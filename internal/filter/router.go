package filter

import (
	"slices"

	"github.com/postroom-io/postroom/internal/message"
)

// Router finds the filters that match a message without trying them all. It is
// a tree of indexes over the values that filters compare with, which narrows
// them to a few candidates; each candidate is then matched in full. It is safe
// for concurrent use.
type Router struct {
	filters []*Filter
	root    *branch
}

// branch holds the filters that are still possible at one point of the tree.
type branch struct {
	// unindexed filters are candidates whatever the message's other values.
	unindexed []int
	values    []valueIndex
	ranges    []rangeIndex
}

// valueIndex leads from the value of one property to the filters that ask for it.
type valueIndex struct {
	operand
	branches map[string]*branch
}

// member is a filter on its way down the tree.
type member struct {
	number int
	root   *node
	// copies is the number of branches that its alternatives have spread it over.
	copies int
}

const (
	// fewFilters are matched faster one by one than through an index.
	fewFilters = 2
	// maxCopies stops filters with many alternatives from multiplying at each level.
	maxCopies = 64
)

// NewRouter indexes filters. A nil filter matches nothing.
func NewRouter(filters []*Filter) *Router {
	var members []member
	for number, f := range filters {
		if f != nil {
			members = append(members, member{number: number, root: f.root, copies: 1})
		}
	}
	return &Router{filters: slices.Clone(filters), root: newBranch(members, nil)}
}

// Match appends the indexes of the matching filters to dst, in order. It
// allocates only to grow dst.
func (r *Router) Match(dst []int, properties message.Properties) []int {
	start := len(dst)
	dst = r.collect(dst, r.root, properties)
	// A filter is reached once for each of its alternatives that holds.
	slices.Sort(dst[start:])
	return dst[:start+len(slices.Compact(dst[start:]))]
}

func (r *Router) collect(dst []int, b *branch, properties message.Properties) []int {
	dst = r.appendMatching(dst, b.unindexed, properties)
	for i := range b.values {
		if next := b.values[i].follow(properties); next != nil {
			dst = r.collect(dst, next, properties)
		}
	}
	for i := range b.ranges {
		dst = r.appendMatching(dst, b.ranges[i].candidates(properties), properties)
	}
	return dst
}

func (r *Router) appendMatching(dst, candidates []int, properties message.Properties) []int {
	for _, number := range candidates {
		if r.filters[number].Match(properties) {
			dst = append(dst, number)
		}
	}
	return dst
}

func (x *valueIndex) follow(properties message.Properties) *branch {
	text, found := x.read(properties)
	if !found {
		return nil
	}
	if isText(x.definition.Type) && !x.IgnoreCase {
		return x.branches[x.significant(text)]
	}
	var buffer [256]byte
	key, ok := x.appendKey(buffer[:0], text)
	if !ok {
		return nil
	}
	return x.branches[string(key)]
}

// equality identifies the clauses that ask for one value of one property.
type equality struct {
	operand
	key string
}

func (c *clause) equality() equality {
	key, _ := c.appendKey(nil, c.literal)
	return equality{c.operand, string(key)}
}

// newBranch files each member under its rarest equalities, leaving aside the
// properties that the way to this branch has settled.
func newBranch(members []member, settled []operand) *branch {
	askers := map[equality]int{}
	for _, m := range members {
		m.root.eachClause(func(c *clause) {
			if c.operator == equal {
				askers[c.equality()]++
			}
		})
	}
	groups := map[equality][]member{}
	var others []member
	for _, m := range members {
		cover, _ := m.root.cover(askers, settled)
		if cover == nil || len(members) <= fewFilters || m.copies > 1 && m.copies*len(cover) > maxCopies {
			others = append(others, m)
			continue
		}
		m.copies *= len(cover)
		for _, e := range cover {
			if group := groups[e]; len(group) == 0 || group[len(group)-1].number != m.number {
				groups[e] = append(group, m)
			}
		}
	}
	b := &branch{}
	for e, group := range groups {
		i := slices.IndexFunc(b.values, func(x valueIndex) bool { return x.operand == e.operand })
		if i < 0 {
			i = len(b.values)
			b.values = append(b.values, valueIndex{e.operand, map[string]*branch{}})
		}
		b.values[i].branches[e.key] = newBranch(group, append(slices.Clip(settled), e.operand))
	}
	b.ranges, b.unindexed = newRangeIndexes(others)
	return b
}

func (n *node) eachClause(visit func(*clause)) {
	if n.clause != nil {
		visit(n.clause)
	}
	for _, operand := range n.operands {
		operand.eachClause(visit)
	}
}

// cover returns equalities of which one at least holds whenever n does, or nil.
// Given a choice, it takes those that the fewest filters ask for.
func (n *node) cover(askers map[equality]int, settled []operand) (cover []equality, cost int) {
	switch n.kind {
	case leaf:
		if c := n.clause; c.operator == equal && !slices.Contains(settled, c.operand) {
			e := c.equality()
			return []equality{e}, askers[e]
		}
	case allOf:
		for _, operand := range n.operands {
			if part, partCost := operand.cover(askers, settled); part != nil && (cover == nil || partCost < cost) {
				cover, cost = part, partCost
			}
		}
	case anyOf:
		for _, operand := range n.operands {
			part, partCost := operand.cover(askers, settled)
			if part == nil {
				return nil, 0
			}
			cover, cost = append(cover, part...), cost+partCost
		}
	case negation:
	}
	return cover, cost
}
