package scaffold

import (
	"slices"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

// shape sums up every element, or every attribute, found at one path. Its size
// follows the variety of the sample and not its length.
type shape struct {
	name xmlscan.Name
	// count is how often it was seen, and nils how many of those were nil.
	count, nils int
	text        values
	attributes  shapes
	children    shapes
	// slot is its place in the parent's content, and slots is its own content.
	slot  *slot
	slots []*slot
	// container marks the element that holds an envelope's documents.
	container bool
	// nillable and retyped are set where an instance has xsi:nil or xsi:type.
	nillable, retyped bool
}

// shapes is a set that keeps the order in which names were first seen.
type shapes struct {
	list   []*shape
	byName map[xmlscan.Name]*shape
}

func (s *shapes) add(name xmlscan.Name) *shape {
	if s.byName == nil {
		s.byName = map[xmlscan.Name]*shape{}
	}
	added := &shape{name: name}
	s.list, s.byName[name] = append(s.list, added), added
	return added
}

// slot is one particle of a content model. A schema can declare elements only
// in its own namespace or in none, so those of each other namespace share a
// slot, which becomes a wildcard.
type slot struct {
	element *shape // nil for a wildcard
	space   string
	// runs counts the unbroken series of occurrences.
	runs    int
	repeats bool
	// next holds the other slots that were seen directly after this one.
	next map[*slot]bool
}

// slotFor returns the slot of a child that has just been seen for the first time.
func (s *shape) slotFor(child *shape, targetSpace string) *slot {
	added := &slot{element: child, space: child.name.Space(), next: map[*slot]bool{}}
	if added.space != "" && added.space != targetSpace {
		if i := slices.IndexFunc(s.slots, func(other *slot) bool { return other.space == added.space }); i >= 0 {
			return s.slots[i]
		}
		added.element = nil
	}
	s.slots = append(s.slots, added)
	return added
}

// occurAfter records an occurrence; previous is nil for a first child.
func (s *slot) occurAfter(previous *slot) {
	if previous == s {
		s.repeats = true
		return
	}
	s.runs++
	if previous != nil && !previous.next[s] {
		previous.next[s] = true
	}
}

// sequence returns the slots in an order that every instance keeps. It reports
// false if there is none.
func (s *shape) sequence() ([]*slot, bool) {
	waiting := map[*slot]int{}
	for _, before := range s.slots {
		for after := range before.next {
			waiting[after]++
		}
	}
	rest, order := slices.Clone(s.slots), make([]*slot, 0, len(s.slots))
	for len(rest) > 0 {
		i := slices.IndexFunc(rest, func(candidate *slot) bool { return waiting[candidate] == 0 })
		if i < 0 {
			return s.slots, false
		}
		for after := range rest[i].next {
			waiting[after]--
		}
		order = append(order, rest[i])
		rest = slices.Delete(rest, i, i+1)
	}
	return order, true
}
