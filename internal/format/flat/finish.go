package flat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/xsd"
)

// finish works out what depends on a node's surroundings. isLast is set if nothing can follow it in its record.
func (c *compiler) finish(n *node, enclosing delimiters, isLast bool) {
	n.enclosing = enclosing
	if n.kind == fieldNode || n.positional {
		c.findStops(n, isLast)
	}
	if n.kind == recordNode {
		c.noteDelimiters(n)
		n.ownsDelimiter = n.delimiter != nil && n.order != postfix && !n.isGrouping()
		enclosing, isLast = enclosing.with(n.delimiter), true
	}
	for i, child := range n.children {
		around := enclosing
		if child.max > 1 {
			around = around.with(child.parent.repeater)
		}
		childIsLast := isLast && child.max == 1 && (n.kind == choiceNode || i == len(n.children)-1)
		c.finish(child, around, childIsLast)
		c.checkSeparated(child, childIsLast)
		if width := min(xsd.Times(child.width, child.max), maxPositions); n.kind == choiceNode {
			n.width = max(n.width, width)
		} else {
			n.width = min(n.width+width, maxPositions)
			child.givesWay = child.min < child.max && child.tag == "" && !n.positional && (child.kind != fieldNode || n.triesOtherFits) &&
				slices.ContainsFunc(n.children[i+1:], func(later *node) bool { return !later.canBeAbsent() })
		}
	}
	if n.kind == choiceNode && !slices.ContainsFunc(n.children, func(branch *node) bool { return !branch.positional || branch.tag != "" }) {
		slices.SortStableFunc(n.children, func(a, b *node) int { return b.width - a.width }) // the longest that fits wins
	}
}

func (c *compiler) noteDelimiters(n *node) {
	for _, d := range delimiters(nil).with(n.delimiter).with(n.repeater) {
		c.layout.hasLines = c.layout.hasLines || slices.Contains([]byte(d.pattern), '\n')
		c.layout.hasNextLines = c.layout.hasNextLines || strings.Contains(d.pattern, nextLine)
		c.layout.hasReturns = c.layout.hasReturns || slices.Contains([]byte(d.pattern), '\r')
	}
}

// findStops is for a field, or any part of a positional record.
func (c *compiler) findStops(n *node, isLast bool) {
	r := cmp.Or(n.parent, n)
	switch n.stops, n.width = n.enclosing, n.offset+n.length; {
	case n.positional && !n.endsEarly && !n.dropsOptional:
		n.stops = slices.DeleteFunc(slices.Clone(n.stops), func(d *delimiter) bool { return !d.isLineBreak() })
	case !n.positional && isLast && !n.refusesExtra && r.order != postfix && !r.delimiter.isLineBreak():
		n.stops = r.enclosing // spare delimiters are its data
	}
	n.hasOnlyLineStops = !slices.ContainsFunc(n.stops, func(d *delimiter) bool { return !d.isLineBreak() })
	key := fmt.Sprint(n.stops, r.escape)
	if c.classes[key] == nil {
		c.classes[key] = newByteClasses(n.stops, r.escape)
	}
	n.classes = c.classes[key]
}

// checkSeparated notes a child whose end nothing would show to a reader.
func (c *compiler) checkSeparated(n *node, isLast bool) {
	r := n.parent
	if isLast || n.isGroup() || n.positional || r.delimiter != nil || r.repeater != nil || n.endsItself() || c.layout.unreadable != nil {
		return
	}
	c.layout.unreadable = r.declared.problem(catalog.Warning,
		"the record %s has no child_delimiter, so nothing shows where %s ends, and it can be written but not read; give it one, or make it positional",
		r.name.Local(), n.name.Local())
}

// endsItself reports whether the text of a node shows its own end.
func (n *node) endsItself() bool {
	switch {
	case n.positional:
		return true
	case n.kind == fieldNode:
		return false
	case n.delimiter != nil:
		return n.order == postfix
	}
	return !slices.ContainsFunc(n.children, func(child *node) bool { return !child.endsItself() })
}
