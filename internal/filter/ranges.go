package filter

import (
	"slices"

	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/message"
)

// rangeIndex serves filters that ask for bands of a number or a time. Its
// bounds cut the property's values into regions: 2i+1 is bound i itself, and
// 2i is what lies between that bound and the one before.
type rangeIndex struct {
	operand
	bounds  []datatype.Value
	regions [][]int
}

// compareValues is a total order of the values that isBound admits. A NaN in a
// message lands in some region, whose filters then reject it.
func compareValues(a, b datatype.Value) int { return int(a.Compare(b)) }

func (c *clause) isBound() bool {
	t := c.definition.Type
	return c.operator&incomparable == 0 && (t.Numeric() || t.Calendar()) && datatype.Trim(c.literal) != "NaN"
}

func (x *rangeIndex) region(value datatype.Value) int {
	i, found := slices.BinarySearchFunc(x.bounds, value, compareValues)
	if found {
		return 2*i + 1
	}
	return 2 * i
}

func (x *rangeIndex) candidates(properties message.Properties) []int {
	if text, found := x.read(properties); found {
		if value, ok := x.parse(text); ok {
			return x.regions[x.region(value)]
		}
	}
	return nil
}

// newRangeIndexes indexes the members that it can, and lists the others.
func newRangeIndexes(members []member) (indexes []rangeIndex, unindexed []int) {
	bounds := map[operand][]datatype.Value{}
	for _, m := range members {
		m.root.eachClause(func(c *clause) {
			if c.isBound() {
				bounds[c.operand] = append(bounds[c.operand], c.value)
			}
		})
	}
	for property, values := range bounds {
		slices.SortFunc(values, compareValues)
		if values = slices.CompactFunc(values, datatype.Value.Equal); len(values) > 2*fewFilters {
			indexes = append(indexes, rangeIndex{property, values, make([][]int, 2*len(values)+1)})
		}
	}
	slices.SortFunc(indexes, func(a, b rangeIndex) int { return len(b.bounds) - len(a.bounds) })
	for _, m := range members {
		if !slices.ContainsFunc(indexes, func(x rangeIndex) bool { return x.add(m) }) {
			unindexed = append(unindexed, m.number)
		}
	}
	return indexes, unindexed
}

// add files m under the regions where it can match, if it needs x's property at all.
func (x *rangeIndex) add(m member) bool {
	first, last, needed := x.span(m.root)
	for region := first; needed && region <= last; region++ {
		x.regions[region] = append(x.regions[region], m.number)
	}
	return needed
}

// span returns the regions outside which n is false. If needed is set, n is
// also false for a message that lacks the property.
func (x *rangeIndex) span(n *node) (first, last int, needed bool) {
	first, last = 0, len(x.regions)-1
	switch n.kind {
	case leaf:
		c := n.clause
		if needed = c.operand == x.operand && c.isBound(); !needed {
			break
		}
		at, exclusive := x.region(c.value), 1
		if c.operator&equal != 0 {
			exclusive = 0
		}
		if c.operator&less == 0 {
			first = at + exclusive
		}
		if c.operator&greater == 0 {
			last = at - exclusive
		}
	case allOf:
		for _, operand := range n.operands {
			from, to, needs := x.span(operand)
			first, last, needed = max(first, from), min(last, to), needed || needs
		}
	case anyOf:
		first, last, needed = last, first, true
		for _, operand := range n.operands {
			from, to, needs := x.span(operand)
			first, last, needed = min(first, from), max(last, to), needed && needs
		}
	case negation:
	}
	return first, last, needed
}
