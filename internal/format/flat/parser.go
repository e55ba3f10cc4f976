package flat

import "slices"

// item is a field that was found, or the start or end of a record.
type item struct {
	node *node
	// from and to bound a field's text, inside any quotes.
	from, to int32
	traits   uint8
}

// The traits of an item, besides notPlain.
const (
	wrapped = 1 << (iota + 1)
	hasEscapes
	endsRecord
)

// parser lists the items of one document at a time. If it comes to the end of
// the window before the end of the input it is starved, its result means
// nothing, and the document is parsed again in a fuller window.
type parser struct {
	window
	sizer     sizer
	fieldSize int
	// trailer is the root of the one that is still to come, or nil.
	trailer *node
	// trailerTags lists the records with which it can start, if they all have tags.
	trailerTags []*node

	pos     int
	items   []item
	starved bool
	// fault is the one that got furthest since the document's start, fatal or not.
	fault fault
	// rereadable is how many more bytes may be read again, to try other fits.
	rereadable int
	// probeEnd is the number of items at which a probe has seen enough, or 0 outside one.
	probeEnd       int
	probeSatisfied bool
}

// frame is the state of the record being parsed.
type frame struct {
	record *node
	start  int
	progress
}

// progress is the part of a frame that going back undoes.
type progress struct {
	// hasChild is set once the next child of an infix record needs a delimiter.
	hasChild bool
	// repeated is set after a postfix repeating delimiter.
	repeated bool
	// owed counts positions that the previous field could not take, as a character straddled its end.
	owed int
}

type mark struct {
	pos, items int
	progress
}

func (p *parser) mark(f *frame) mark { return mark{p.pos, len(p.items), f.progress} }

func (p *parser) goBack(m mark, f *frame) {
	p.rereadable -= p.pos - m.pos + 1
	p.pos, p.items, f.progress = m.pos, p.items[:m.items], m.progress
}

// parse reads one pass over a root, and the break that parts it from the next.
func (p *parser) parse(root *node, separator *delimiter, from int) bool {
	const leastRereadable = 1 << 20
	p.pos, p.items, p.fault, p.rereadable = from, p.items[:0], fault{rank: -1}, leastRereadable
	if !p.record(root) {
		return false
	}
	if !root.endsItself() || root.positional {
		_ = root.order != prefix && separator != nil && p.take(separator) || p.take(lineBreak)
	}
	return p.pos > from && p.fault.kind != fieldTooLong
}

// isAtEnd reports whether only line breaks follow an offset.
func (p *parser) isAtEnd(offset int) bool {
	if offset < p.end {
		return false
	}
	p.starved = p.starved || !p.isWhole()
	return true
}

// match returns the offset after a delimiter that stands at another, or -1.
func (p *parser) match(d *delimiter, at int) int {
	for i := range len(d.pattern) {
		switch want := d.pattern[i]; {
		case at == len(p.text):
			if p.isAtEnd(at); i > 0 && d.pattern[i:] == "\n" { // the last line break may be missing
				return at
			}
			return -1
		case p.text[at] == want:
			at++
		case want != '\n' || p.text[at] != '\r':
			return -1
		case p.has("\n", at+1):
			at += 2
		case p.endsInReturns:
			at++
		default:
			return -1
		}
	}
	return at
}

func (p *parser) has(text string, at int) bool {
	if at+len(text) > len(p.text) {
		p.isAtEnd(len(p.text))
		return false
	}
	return string(p.text[at:at+len(text)]) == text
}

func (p *parser) take(d *delimiter) bool {
	after := p.match(d, p.pos)
	p.pos = max(p.pos, after)
	return after >= 0
}

func (p *parser) isAtStop(stops delimiters, at int) bool {
	for _, d := range stops {
		if p.match(d, at) >= 0 {
			return true
		}
	}
	return p.isAtEnd(at)
}

func (p *parser) record(r *node) bool {
	if r.positional {
		return p.positionalRecord(r)
	}
	f := frame{record: r, start: p.pos}
	if r.tag != "" {
		if !p.has(r.tag, p.pos) {
			return p.failTag(r)
		}
		p.pos += len(r.tag)
	}
	if !p.content(r, &f) {
		return false
	}
	if r.ownsDelimiter && p.match(r.delimiter, p.pos) >= 0 && !p.isAtStop(r.enclosing, p.pos) {
		return p.fail(fault{kind: extraChild, node: r, rank: p.pos, from: p.pos, to: len(p.text)})
	}
	return true
}

func (p *parser) content(r *node, f *frame) bool {
	p.items = append(p.items, item{node: r, from: int32(p.pos), to: int32(p.pos)})
	if !p.sequence(r.children, f) {
		return false
	}
	p.items = append(p.items, item{r, int32(p.pos), int32(p.pos), endsRecord})
	return true
}

func (p *parser) sequence(children []*node, f *frame) bool {
	for i := 0; i < len(children); i++ {
		if children[i].isOrdinary {
			if i += p.ordinaryFields(children[i:], f); i == len(children) {
				break
			}
		}
		n := children[i]
		if n.min == 1 && n.max == 1 {
			if !p.occurrence(n, f, false) {
				return false
			}
			continue
		}
		count, last := p.occurrences(n, f)
		if count < n.min {
			return false
		}
		if n.givesWay && count > n.min {
			if p.sequence(children[i+1:], f) {
				return true
			}
			if p.goBack(last, f); p.rereadable < 0 {
				return false
			}
		}
	}
	return true
}

// occurrences takes as many as it can, and returns the mark before the last.
func (p *parser) occurrences(n *node, f *frame) (count int, last mark) {
	for ; count < n.max; count++ {
		if p.probeEnd > 0 && len(p.items) >= p.probeEnd {
			p.probeSatisfied = true
			return max(count, n.min), p.mark(f)
		}
		before, optional := p.mark(f), count >= n.min
		if optional && p.isExhausted(n, f, count > 0) {
			break
		}
		if !p.occurrence(n, f, count > 0) || optional && p.foundNothing(before) {
			p.goBack(before, f)
			break
		}
		if last = before; p.pos == before.pos && f.progress == before.progress {
			return max(count+1, n.min), last // more of nothing would never end
		}
	}
	return count, last
}

// isExhausted reports whether an optional node is absent, for want of text or of a delimiter.
func (p *parser) isExhausted(n *node, f *frame, again bool) bool {
	switch r := f.record; {
	case r.positional:
		return n.kind != fieldNode && p.isAtStop(r.enclosing, p.pos) || (again || r.dropsOptional) && p.isAtStop(n.stops, p.pos)
	case r.delimiter == nil:
		return n.kind != fieldNode && p.isAtStop(r.enclosing, p.pos)
	case r.delimiter.isLineBreak() && p.isAtEnd(p.pos):
		return true
	case r.order == postfix:
		return again && r.repeater != nil && !f.repeated
	case r.order == prefix || f.hasChild:
		return !n.isGroup() && p.match(r.before(again), p.pos) < 0
	}
	return false
}

// foundNothing reports whether what has been read since a mark has neither a field nor a tag.
func (p *parser) foundNothing(since mark) bool {
	return !slices.ContainsFunc(p.items[since.items:], func(it item) bool { return it.node.kind == fieldNode || it.node.tag != "" })
}

// before is the delimiter that stands before a child of an infix or prefix record.
func (n *node) before(again bool) *delimiter {
	if again && n.repeater != nil {
		return n.repeater
	}
	return n.delimiter
}

func (p *parser) occurrence(n *node, f *frame, again bool) bool {
	switch {
	case n.kind == sequenceNode:
		return p.sequence(n.children, f)
	case n.kind == choiceNode:
		return p.choice(n, f)
	case f.record.positional && n.kind == fieldNode:
		return p.positionalField(n, f)
	case f.record.positional:
		return (p.hasTag(n, p.pos) || p.failTag(n)) && p.content(n, f)
	}
	return p.delimitedChild(n, f, again)
}

// choice takes the first branch that finds anything.
func (p *parser) choice(n *node, f *frame) (canBeEmpty bool) {
	before := p.mark(f)
	for i, branch := range n.children {
		if p.sequence(n.children[i:i+1], f) {
			if !p.foundNothing(before) {
				return true
			}
			canBeEmpty = canBeEmpty || branch.canBeAbsent()
		}
		p.goBack(before, f)
	}
	return canBeEmpty
}

func (p *parser) delimitedChild(n *node, f *frame, again bool) bool {
	r, before := f.record, p.mark(f)
	if d := r.before(again); d != nil && (r.order == prefix || r.order == infix && f.hasChild) && !p.take(d) {
		return p.excuse(n, f, before) || p.failMissing(n, f)
	}
	start := p.pos
	if (n.rivals != nil || n.mayMeetTrailer) && p.probeEnd == 0 && p.yields(n) {
		return n.min > 0 && !again && p.fail(fault{kind: displaced, node: n, rank: start, from: start, to: len(p.text)})
	}
	if n.kind == fieldNode && !p.delimitedField(n) || n.kind == recordNode && !p.record(n) {
		return false
	}
	if p.pos == start && n.canBeEmpty() && p.foundNothing(before) && !p.isAtStop(n.enclosing, start) {
		p.pos = before.pos // an empty grouping needs no line of its own
		return true
	}
	if f.hasChild = true; r.order != postfix || r.delimiter == nil {
		return true
	}
	if f.repeated = r.repeater != nil && n.max > 1 && p.take(r.repeater); f.repeated || p.take(r.delimiter) {
		return true
	}
	if p.pos > start && r.delimiter.isLineBreak() && p.isAtEnd(p.pos) { // the last line break may be missing
		return true
	}
	if p.pos == start {
		p.items = p.items[:before.items]
		return p.excuse(n, f, before) || p.failMissing(n, f)
	}
	return p.fail(fault{kind: unterminated, node: n, rank: p.pos, from: p.pos, to: p.pos, recordStart: f.start})
}

// excuse gives an empty value to a required child that its record's writer may leave out.
func (p *parser) excuse(n *node, f *frame, before mark) bool {
	r, at := f.record, int32(before.pos)
	switch {
	case n.min == 0 || n.max > 1:
		return false
	case n.kind == recordNode && n.canBeEmpty():
		p.items = append(p.items, item{n, at, at, 0}, item{n, at, at, endsRecord})
	case n.kind == fieldNode && r.dropsTrailing && !r.delimiter.isLineBreak() && p.isAtStop(r.enclosing, before.pos):
		p.items = append(p.items, item{n, at, at, 0})
	default:
		return false
	}
	return true
}
