package flat

import (
	"slices"
	"strings"
)

// This file works out what can start a document, and what can follow each of its records.

// endOfDocument stands among rivals for the trailer, which a layout does not know.
var endOfDocument = new(node)

// isGrouping reports whether a record only gathers children that stand in the
// text as its parent's do. It may have a tag.
func (n *node) isGrouping() bool {
	if n.kind != recordNode || n.positional {
		return false
	}
	outer := n.parent
	for outer != nil && outer.delimiter == nil {
		outer = outer.parent
	}
	return outer == nil || n.delimiter.same(outer.delimiter) || n.delimiter == nil && n.tag == ""
}

// isTransparent reports whether a node starts with nothing but its first child.
func (n *node) isTransparent() bool {
	return n.isGroup() || n.isGrouping() && n.tag == "" && n.order != prefix
}

func (n *node) canBeAbsent() bool { return n.min == 0 || n.canBeEmpty() }

func (n *node) canBeEmpty() bool {
	if n.kind == choiceNode {
		return slices.ContainsFunc(n.children, (*node).canBeAbsent)
	}
	return n.isTransparent() && !slices.ContainsFunc(n.children, func(child *node) bool { return !child.canBeAbsent() })
}

// first lists the fields and records with which a node can start.
func first(n *node) (found []*node) {
	if !n.isTransparent() {
		return []*node{n}
	}
	for _, child := range n.children {
		if found = append(found, first(child)...); n.kind != choiceNode && !child.canBeAbsent() {
			break
		}
	}
	return found
}

func firstTagged(n *node) []*node {
	return slices.DeleteFunc(first(n), func(start *node) bool { return start.tag == "" })
}

// findRivals keeps a record from swallowing one whose tag says more than its
// own. Instead could stand where n starts, and after could follow it.
func findRivals(n *node, instead, after []*node) {
	if n.min < n.max {
		instead = slices.Concat(instead, after)
	}
	if n.max > 1 {
		after = slices.Concat(after, firstTagged(n))
	}
	if !n.isTransparent() {
		for _, rival := range instead {
			n.mayMeetTrailer = n.mayMeetTrailer || rival == endOfDocument
			if len(rival.tag) > len(n.tag) && strings.HasPrefix(rival.tag, n.tag) && !slices.Contains(n.rivals, rival) {
				n.rivals = append(n.rivals, rival)
			}
		}
		if instead = nil; !n.isGrouping() {
			after = nil
		}
	}
	if n.kind == choiceNode {
		for _, branch := range n.children {
			findRivals(branch, slices.Concat(instead, firstTagged(n)), after)
		}
		return
	}
	firstRequired := slices.IndexFunc(n.children, func(child *node) bool { return !child.canBeAbsent() })
	for i, child := range slices.Backward(n.children) {
		if firstRequired < 0 || i <= firstRequired {
			findRivals(child, instead, after)
		} else {
			findRivals(child, nil, after)
		}
		if !child.canBeAbsent() {
			after = nil
		}
		after = append(slices.Clip(after), firstTagged(child)...)
	}
}

// separator returns the outermost delimiter, which parts one document from the next, or nil.
func (l *layout) separator() *delimiter {
	n := l.root
	for n.delimiter == nil && len(n.children) > 0 {
		n = n.children[0]
	}
	return n.delimiter
}

// variable is the number of units of a node that has no fixed number.
const variable = -1

// units counts the pieces of one occurrence that the layout's separator parts: lines, as a rule.
func units(n *node) (count int) {
	if !n.isGroup() && !n.isGrouping() {
		return 1
	}
	for i, child := range n.children {
		own := units(child)
		if own == variable || child.min != child.max || n.kind == choiceNode && i > 0 && own*child.min != count {
			return variable
		}
		if n.kind == choiceNode {
			count = 0
		}
		count += own * child.min
	}
	return count
}

// isOneUnit reports whether each document is one line, or the like.
func (l *layout) isOneUnit() bool { return l.separator() != nil && units(l.root) == 1 }

// startTags lists the records whose tags show that a document starts. It is
// nil if a document can start in another way, or hold those records again.
func (l *layout) startTags() []*node {
	starts := first(l.root)
	for _, start := range starts {
		if start.tag == "" || l.root.repeats(start) {
			return nil
		}
	}
	return starts
}

// repeats reports whether a node below n can occur more than once.
func (n *node) repeats(below *node) bool {
	return slices.ContainsFunc(n.children, func(child *node) bool {
		return child.max > 1 && child.holds(below) || child.repeats(below)
	})
}

func (n *node) holds(other *node) bool {
	return n == other || slices.ContainsFunc(n.children, func(child *node) bool { return child.holds(other) })
}

// isTagged reports whether every occurrence starts with a tag.
func (n *node) isTagged() bool { return len(firstTagged(n)) == len(first(n)) && !n.canBeEmpty() }
