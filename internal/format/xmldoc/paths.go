package xmldoc

import (
	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// PathTree matches several paths at once while a document streams past.
// Paths that start alike share their steps.
type PathTree struct {
	top      Node // stands above the root element
	counters int  // steps that select by position
}

// Node is one step of one or more paths.
type Node struct {
	catalog.Step
	exact   xmlscan.Name // set where the test names both parts, so that == will do
	counter int

	Elements, Attributes []*Node
	// ElementNames holds the name of each of Elements whose test gives both its parts.
	ElementNames []xmlscan.Name
	// Ends lists, by index, the paths that select this node.
	Ends []int
}

// NewPathTree returns the tree of those paths, which it knows by their index.
func NewPathTree(paths []catalog.Path) *PathTree {
	tree := new(PathTree)
	for index, path := range paths {
		at := &tree.top
		for _, next := range path {
			at = tree.extend(at, next)
		}
		at.Ends = append(at.Ends, index)
	}
	return tree
}

func (t *PathTree) extend(parent *Node, test catalog.Step) *Node {
	siblings := &parent.Elements
	if test.Attribute {
		siblings = &parent.Attributes
	}
	for _, known := range *siblings {
		if known.Step == test {
			return known
		}
	}
	added := &Node{Step: test}
	if test.Local != "" && !test.AnySpace {
		if added.exact = xmlscan.NewName(test.Space, test.Local); !test.Attribute {
			parent.ElementNames = append(parent.ElementNames, added.exact)
		}
	}
	if test.Position > 0 {
		added.counter = t.counters
		t.counters++
	}
	*siblings = append(*siblings, added)
	return added
}

// Accepts reports whether a name passes the step's test.
func (s *Node) Accepts(name xmlscan.Name) bool {
	if s.exact != (xmlscan.Name{}) {
		return s.exact == name
	}
	return s.Matches(name.Space(), name.Local())
}

// AttributeIn returns the attribute that the step selects on the current start tag, or nil.
func (s *Node) AttributeIn(scanner *xmlscan.Scanner) *xmlscan.Attr {
	attrs := scanner.Attrs()
	for i := range attrs {
		if attrs[i].Name == s.exact {
			return &attrs[i]
		}
	}
	for i := 0; i < len(attrs) && s.exact == (xmlscan.Name{}); i++ {
		if s.Accepts(attrs[i].Name) {
			return &attrs[i]
		}
	}
	return nil
}

// PathMatcher follows one document through a PathTree. The steps that an
// element matches are a slice, and those of its child are stacked behind it.
type PathMatcher struct {
	stack  []*Node
	counts []int
}

// Root starts a document, and returns the steps that its root matches.
func (m *PathMatcher) Root(tree *PathTree, name xmlscan.Name) []*Node {
	if m.stack == nil {
		m.stack = make([]*Node, 0, 32)
	}
	if m.counts = m.counts[:0]; tree.counters > 0 {
		m.counts = append(m.counts, make([]int, tree.counters)...)
	}
	return m.Child(append(m.stack, &tree.top), name)
}

// Child returns the steps that the next child of an element matches. They are
// valid until the next call for that element.
func (m *PathMatcher) Child(parent []*Node, name xmlscan.Name) []*Node {
	matched := parent[len(parent):]
	for _, p := range parent {
		for _, s := range p.Elements {
			if s.Accepts(name) && (len(m.counts) == 0 || m.count(s)) {
				matched = append(matched, s)
			}
		}
	}
	return matched
}

// count reports whether this is the position that the step selects, and
// starts afresh the counts of the steps below it.
func (m *PathMatcher) count(s *Node) bool {
	for _, below := range s.Elements {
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
