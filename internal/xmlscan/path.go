package xmlscan

import (
	"slices"
	"strconv"
	"strings"
)

// A longer path keeps this many steps at each end.
const shownSteps = 16

// step is one start tag on the way to an element. It never changes.
type step struct {
	parent *step
	offset Offset
	local  string
	count  int // among the siblings of its name; 0 for the root, or if that was forgotten
}

// stepTo returns the step of an open element, and nil for the document.
func stepTo(n *node) *step {
	if n.depth == 0 {
		return nil
	}
	if n.step == nil || n.step.offset != n.offset {
		n.step = &step{parent: stepTo(n.parent), offset: n.offset, local: shorten(n.local())}
		if n.depth > 1 && n.parent.uncounted != n.parent.offset {
			n.step.count = n.count
		}
	}
	return n.step
}

// path gives a position on the last step, and on any other that is not the
// first of its name.
func (s *step) path() string {
	last := s
	depth := 0
	for s := last; s != nil; s = s.parent {
		depth++
	}
	var texts []string
	for s, fromEnd := last, 0; s != nil; s, fromEnd = s.parent, fromEnd+1 {
		switch {
		case fromEnd >= shownSteps && depth-fromEnd > shownSteps:
			if fromEnd == shownSteps {
				texts = append(texts, "/...")
			}
		case s.count > 1 || s.count == 1 && s == last:
			texts = append(texts, "/"+s.local+"["+strconv.Itoa(s.count)+"]")
		default:
			texts = append(texts, "/"+s.local)
		}
	}
	slices.Reverse(texts)
	return strings.Join(texts, "")
}
