package flat

import (
	"bytes"
	"slices"

	"github.com/postroom-io/postroom/internal/message"
)

// writer turns a tree into text, as UTF-8. It is for one goroutine.
type writer struct {
	tree
	sizer sizer
	out   []byte
	// fills hold values for fields, from outside the document.
	fills []fill
	// invents is set for a header or trailer with no XML, which gets what its schema requires.
	invents bool
	failure *message.Failure // the first
	escaped []byte
}

// fill is a value for the first occurrence of a field.
type fill struct {
	field *node
	text  string
	// overrides is set if it also replaces a value that the field has.
	overrides, isUsed bool
}

// cursor is the state of the record being written.
type cursor struct {
	record *node
	// element is the record's own, and next is its first child that is not yet written. Either is 0 for none.
	element, next int
	hasChild      bool
	// pending counts empty fields whose delimiters wait for what follows them. Of those, the last are absent.
	pending, absent int
}

func (w *writer) write(root *node) ([]byte, *message.Failure) {
	w.out, w.failure = w.out[:0], nil
	w.record(root, rootElement)
	return w.out, w.failure
}

func (w *writer) fail(n *node, format string, args ...any) {
	if w.failure == nil {
		w.failure = message.Failf(message.AssemblyFailed, format, args...)
		w.failure.Path = n.path
	}
}

func (w *writer) record(r *node, element int) {
	c, start := cursor{record: r, element: element, next: w.elements[element].firstChild}, len(w.out)
	if !r.positional {
		w.out = append(w.out, r.tag...)
	}
	for _, child := range r.children {
		w.child(child, &c)
	}
	if !r.dropsTrailing {
		w.writePending(&c)
	}
	if r.positional && r.tag != "" {
		w.placeTag(r, start)
	}
	w.checkNothingIsLeft(&c)
}

// checkNothingIsLeft refuses what the text has no place for, since it would be lost.
func (w *writer) checkNothingIsLeft(c *cursor) {
	r, e := c.record, &w.elements[c.element]
	if c.next != 0 {
		name := w.elements[c.next].name
		advice := "remove it, or correct its name and namespace"
		if slices.ContainsFunc(r.members(), func(n *node) bool { return n.name == name }) {
			advice = "put it in the schema's order, or raise its maxOccurs"
		}
		w.fail(r, "%s has no place for the element %s here; %s", r.label(), name, advice)
	}
	for i := e.firstAttribute; i != 0; i = w.elements[i].next {
		if !w.elements[i].isWritten {
			w.fail(r, "%s has no place for the attribute %s; remove it", r.label(), w.elements[i].name)
		}
	}
	if e.hasStrayText || len(bytes.TrimSpace(w.textOf(c.element))) > 0 {
		w.fail(r, "%s holds text outside its fields; remove it", r.label())
	}
}

// child writes all the occurrences of a node.
func (w *writer) child(n *node, c *cursor) {
	if n.attribute {
		index := w.attribute(c.element, n.name)
		w.elements[index].isWritten = true
		w.occurrence(n, c, index, false)
		return
	}
	count := 0
	for before := -1; count < n.max && c.next != before && w.isNext(n, c); count++ {
		if before = c.next; !n.isGroup() {
			c.next = w.elements[before].next
		}
		w.occurrence(n, c, before, count > 0)
	}
	for wanted := w.absentOccurrences(n, c); count < wanted && w.failure == nil; count++ {
		w.occurrence(n, c, 0, count > 0)
	}
}

// isNext reports whether the next element belongs to a node.
func (w *writer) isNext(n *node, c *cursor) bool {
	if n.isGroup() {
		return slices.ContainsFunc(n.children, func(child *node) bool { return w.isNext(child, c) })
	}
	return c.next != 0 && w.elements[c.next].name == n.name
}

// absentOccurrences is how often a node is written though the XML lacks it, so that what follows keeps its place.
func (w *writer) absentOccurrences(n *node, c *cursor) int {
	const most = 1 << 16
	switch r := c.record; {
	case n.kind == fieldNode, w.invents && w.hasFill(n), r.positional && n.tag == "" && n.max == 1 && c.next != 0:
		return min(max(1, n.min), most)
	case w.invents, r.positional, n.kind == sequenceNode, n.kind == recordNode && n.tag == "" && r.delimiter != nil && !r.delimiter.isLineBreak():
		return min(n.min, most)
	}
	return 0
}

func (w *writer) hasFill(n *node) bool {
	return slices.ContainsFunc(w.fills, func(f fill) bool { return n.holds(f.field) })
}

// occurrence writes a node for the element at an index, which is 0 if it is absent.
func (w *writer) occurrence(n *node, c *cursor, index int, again bool) {
	switch n.kind {
	case sequenceNode:
		for _, child := range n.children {
			w.child(child, c)
		}
	case choiceNode:
		branch := slices.IndexFunc(n.children, func(branch *node) bool { return w.isNext(branch, c) || w.invents && w.hasFill(branch) })
		if len(n.children) > 0 {
			w.child(n.children[max(0, branch)], c)
		}
	case recordNode:
		e := &w.elements[index]
		if !n.generatesEmpty && !c.record.positional && index != 0 && e.firstChild == 0 && e.firstAttribute == 0 && e.from == e.to {
			return
		}
		c.pending -= c.absent // an absent field before a record has no delimiter
		w.beginChild(c, again)
		w.record(n, index)
		w.endChild(c)
	default:
		w.field(n, c, index, again)
	}
}

func (w *writer) field(n *node, c *cursor, index int, again bool) {
	value := w.valueOf(n, index)
	switch {
	case n.positional:
		w.positionalField(n, value)
	case len(value) == 0 && (n.minLength == 0 || index == 0) && (n.max == 1 || index == 0):
		if c.pending, c.absent = c.pending+1, c.absent+1; index != 0 || n.min > 0 {
			c.absent = 0
		}
	default:
		w.beginChild(c, again)
		w.delimitedField(n, value)
		w.endChild(c)
	}
}

func (w *writer) writePending(c *cursor) {
	for ; c.pending > 0; c.pending-- {
		w.writeBefore(c, false)
		w.endChild(c)
	}
}

func (w *writer) beginChild(c *cursor, again bool) {
	if !c.record.preservesEmpty {
		c.pending = 0
	}
	w.writePending(c)
	c.absent = 0
	w.writeBefore(c, again)
}

func (w *writer) writeBefore(c *cursor, again bool) {
	r := c.record
	switch d := r.before(again); {
	case d == nil:
	case r.order == prefix, r.order == infix && c.hasChild:
		w.out = append(w.out, d.text...)
	case r.order == postfix && again && r.delimiter != nil:
		w.out = append(bytes.TrimSuffix(w.out, []byte(r.delimiter.text)), d.text...)
	}
}

func (w *writer) endChild(c *cursor) {
	if c.hasChild = true; c.record.order == postfix && c.record.delimiter != nil {
		w.out = append(w.out, c.record.delimiter.text...)
	}
}
