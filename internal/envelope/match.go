// Package envelope cuts documents out of envelopes and packs them into new ones.
package envelope

import (
	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// pathTree matches several paths at once while a document streams past.
// Paths that start alike share their steps.
type pathTree struct {
	top      step // stands above the root element
	counters int  // steps that select by position
}

// step is one step of one or more paths.
type step struct {
	catalog.Step
	exact   xmlscan.Name // set where the test names both parts, so that == will do
	counter int

	elements, attributes []*step
	// ends lists, by index, the paths that select this node.
	ends []int
}

func newPathTree(paths []catalog.Path) *pathTree {
	tree := new(pathTree)
	for index, path := range paths {
		at := &tree.top
		for _, next := range path {
			at = tree.extend(at, next)
		}
		at.ends = append(at.ends, index)
	}
	return tree
}

func (t *pathTree) extend(parent *step, test catalog.Step) *step {
	siblings := &parent.elements
	if test.Attribute {
		siblings = &parent.attributes
	}
	for _, known := range *siblings {
		if known.Step == test {
			return known
		}
	}
	added := &step{Step: test}
	if test.Local != "" && !test.AnySpace {
		added.exact = xmlscan.NewName(test.Space, test.Local)
	}
	if test.Position > 0 {
		added.counter = t.counters
		t.counters++
	}
	*siblings = append(*siblings, added)
	return added
}

func (s *step) matches(name xmlscan.Name) bool {
	if s.exact != (xmlscan.Name{}) {
		return s.exact == name
	}
	return s.Matches(name.Space(), name.Local())
}

// attribute returns the attribute that the step selects on the current start tag, or nil.
func (s *step) attribute(scanner *xmlscan.Scanner) *xmlscan.Attr {
	attrs := scanner.Attrs()
	for i := range attrs {
		if attrs[i].Name == s.exact {
			return &attrs[i]
		}
	}
	for i := 0; i < len(attrs) && s.exact == (xmlscan.Name{}); i++ {
		if s.matches(attrs[i].Name) {
			return &attrs[i]
		}
	}
	return nil
}

// pathMatcher follows one document through a pathTree. The steps that an
// element matches are a slice, and those of its child are stacked behind it.
type pathMatcher struct {
	stack  []*step
	counts []int
}

// root starts a document, and returns the steps that its root matches.
func (m *pathMatcher) root(tree *pathTree, name xmlscan.Name) []*step {
	if m.stack == nil {
		m.stack = make([]*step, 0, 32)
	}
	if m.counts = m.counts[:0]; tree.counters > 0 {
		m.counts = append(m.counts, make([]int, tree.counters)...)
	}
	return m.child(append(m.stack, &tree.top), name)
}

// child returns the steps that the next child of an element matches. They are
// valid until the next call for that element.
func (m *pathMatcher) child(parent []*step, name xmlscan.Name) []*step {
	matched := parent[len(parent):]
	for _, p := range parent {
		for _, s := range p.elements {
			if s.matches(name) && (len(m.counts) == 0 || m.count(s)) {
				matched = append(matched, s)
			}
		}
	}
	return matched
}

// count reports whether this is the position that the step selects, and
// starts afresh the counts of the steps below it.
func (m *pathMatcher) count(s *step) bool {
	for _, below := range s.elements {
		if below.Position > 0 {
			m.counts[below.counter] = 0
		}
	}
	if s.Position == 0 {
		return true
	}
	m.counts[s.counter]++
	return m.counts[s.counter] == s.Position
}
