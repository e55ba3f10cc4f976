package flat

import (
	"bytes"
	"unicode/utf8"
)

func (p *parser) delimitedField(n *node) bool {
	from := p.pos
	if n.wrap != "" && from < p.end && p.text[from] == n.wrap[0] && p.has(n.wrap, from) {
		return p.wrappedField(n)
	}
	text, classes := p.text[:max(from, min(p.end, from+p.fieldSize+1))], n.classes
	at, traits := from, uint8(0)
	for ; at < len(text); at++ {
		class := classes[text[at]]
		if class == 0 {
			continue
		}
		if class&startsEscape != 0 && p.has(n.parent.escape, at) && at+len(n.parent.escape) < len(p.text) {
			at, traits = at+len(n.parent.escape), traits|hasEscapes|notPlain
		} else if class&startsStop != 0 && p.isAtStop(n.stops, at) {
			break
		}
		traits |= class & notPlain
	}
	if p.isAtEnd(at); at-from > p.fieldSize {
		return p.failForGood(fault{kind: fieldTooLong, node: n, from: from, to: at})
	}
	if at > from+1 && text[from] == '"' && n.wrap == "" && n.parent.escape == "" && !p.checkUndeclaredQuotes(n, from, at) {
		return false
	}
	p.pos, p.items = at, append(p.items, item{n, int32(from), int32(at), traits})
	return true
}

// checkUndeclaredQuotes refuses a quoted value that a delimiter would cut in two.
// A quote alone is a ditto mark, and a format with escapes does not quote.
func (p *parser) checkUndeclaredQuotes(n *node, from, to int) bool {
	const longest = 4096
	if bytes.Count(p.text[from:to], []byte(`"`))%2 == 0 {
		return true
	}
	closing, _ := p.closingWrap(`"`, "", from+1, longest)
	if closing < to || !p.isAtStop(n.enclosing, closing+1) {
		return true
	}
	return p.fail(fault{kind: undeclaredQuotes, node: n, rank: closing, from: from, to: closing + 1})
}

// closingWrap finds the wrap character that ends a value within some bytes, or returns -1.
func (p *parser) closingWrap(wrap, escape string, from, within int) (at int, traits uint8) {
	text := p.text[:min(len(p.text), from+within+1)]
	for at = from; at < len(text); at++ {
		switch c := text[at]; {
		case c == wrap[0] && p.has(wrap, at):
			if !p.has(wrap, at+len(wrap)) {
				return at, traits
			}
			at, traits = at+2*len(wrap)-1, traits|hasEscapes|notPlain
		case escape != "" && c == escape[0] && p.has(escape, at):
			at, traits = at+len(escape), traits|hasEscapes|notPlain
		default:
			traits |= plainBytes[c]
		}
	}
	if at >= len(p.text) {
		p.isAtEnd(at)
	}
	return -1, 0
}

var plainBytes = newByteClasses(nil, "")

func (p *parser) wrappedField(n *node) bool {
	opening, from := p.pos, p.pos+len(n.wrap)
	to, traits := p.closingWrap(n.wrap, n.parent.escape, from, p.fieldSize)
	if to < 0 {
		return p.fail(fault{kind: unclosedWrap, node: n, rank: from, from: opening, to: len(p.text)})
	}
	after := to + len(n.wrap)
	for !p.isAtStop(n.enclosing, after) {
		if p.text[after] != ' ' || after-to > p.fieldSize {
			return p.fail(fault{kind: textAfterWrap, node: n, rank: from, from: opening, to: after})
		}
		after++
	}
	p.pos, p.items = after, append(p.items, item{n, int32(from), int32(to), traits | wrapped})
	return true
}

func (p *parser) hasTag(r *node, at int) bool {
	if r.tagOffset > 0 {
		var taken int
		if at, taken, _ = p.takePositions(r, at, r.tagOffset); taken < r.tagOffset {
			return false
		}
	}
	return p.has(r.tag, at)
}

func (p *parser) positionalRecord(r *node) bool {
	f := frame{record: r, start: p.pos}
	if r.tag != "" && !p.hasTag(r, p.pos) {
		return p.failTag(r)
	}
	if !p.content(r, &f) {
		return false
	}
	if r.parent == nil || r.parent.delimiter == nil || p.isAtStop(r.enclosing, p.pos) {
		return true
	}
	return p.fail(fault{kind: longRecord, node: r, rank: p.pos, from: p.pos, to: len(p.text), recordStart: f.start})
}

func (p *parser) positionalField(n *node, f *frame) bool {
	from, skipped, _ := p.takePositions(n, p.pos, n.offset+f.owed*min(1, n.offset))
	wanted := n.width + f.owed - skipped
	to, taken, traits := p.takePositions(n, from, wanted)
	if f.owed = wanted - taken; f.owed > 0 && p.endsPositions(n, to) {
		if f.owed = 0; !n.endsEarly {
			return p.fail(fault{kind: shortRecord, node: n, rank: to, from: from, to: to, recordStart: f.start})
		}
	}
	p.pos, p.items = to, append(p.items, item{n, int32(from), int32(to), traits})
	return true
}

// takePositions goes over whole characters, for up to so many positions.
func (p *parser) takePositions(n *node, at, positions int) (after, taken int, traits uint8) {
	for taken < positions && !p.endsPositions(n, at) {
		r, size := rune(p.text[at]), 1
		if r >= utf8.RuneSelf {
			if !utf8.FullRune(p.text[at:]) {
				p.isAtEnd(len(p.text))
			}
			r, size = utf8.DecodeRune(p.text[at:])
		}
		width := 1
		if r != utf8.RuneError || size > 1 {
			width = p.sizer.positions(r, n.schemaOptions)
		}
		if taken+width > positions {
			break
		}
		at, taken, traits = at+size, taken+width, traits|plainBytes[p.text[at]]
	}
	return at, taken, traits
}

// endsPositions reports whether a positional record has no more text. Where no
// delimiter ends it, a line break is data.
func (p *parser) endsPositions(n *node, at int) bool {
	if at == len(p.text) || at >= p.end && (len(n.stops) > 0 || n.endsEarly) {
		return p.isAtEnd(at)
	}
	return n.classes[p.text[at]]&startsStop != 0 && p.isAtStop(n.stops, at)
}
