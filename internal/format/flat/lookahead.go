package flat

import "slices"

// yields reports whether the text here belongs to a rival of n, or is the trailer.
func (p *parser) yields(n *node) bool {
	for _, rival := range n.rivals {
		if p.hasTag(rival, p.pos) && p.probe(rival).fits {
			return true
		}
	}
	return n.mayMeetTrailer && p.isAtTrailer(n)
}

// probed is what a look ahead found.
type probed struct {
	// isPartial is set if it stopped before the record's end.
	fits, isPartial bool
	end, fields     int
}

// probe looks ahead for a record, but no further than it takes to be convinced.
func (p *parser) probe(r *node) probed {
	const convincing = 1024 // items
	pos, items, earlier := p.pos, len(p.items), p.fault
	p.probeEnd, p.probeSatisfied = items+convincing, false
	found := probed{fits: p.record(r), end: p.pos}
	found.isPartial = p.probeSatisfied
	found.fits = found.fits || found.isPartial
	for _, it := range p.items[items:] {
		if it.node.kind == fieldNode {
			found.fields++
		}
	}
	p.pos, p.items, p.fault, p.probeEnd = pos, p.items[:items], earlier, 0
	return found
}

// trailerReach is how near the end of the input a trailer with no tag is looked for.
const trailerReach = 64 << 10

// isAtTrailer reports whether the rest of the input is the trailer, and not an occurrence of n.
func (p *parser) isAtTrailer(n *node) bool {
	switch {
	case p.trailer == nil:
		return false
	case p.trailerTags != nil:
		if !p.hasAnyTag(p.trailerTags, p.pos) {
			return false
		}
	case p.end-p.pos > trailerReach || !p.isAtEnd(p.end):
		return false
	}
	trailer := p.probe(p.trailer)
	if !trailer.fits || !trailer.isPartial && !p.isAtEnd(trailer.end) {
		return false
	}
	if p.trailerTags != nil || n.kind == fieldNode {
		return true
	}
	// A file that was cut short ends in a record, which a lax trailer would swallow.
	record := p.probe(n)
	return !record.fits || !n.isTagged() && (n.width > 0 || record.fields <= trailer.fields)
}

func (p *parser) hasAnyTag(records []*node, at int) bool {
	return slices.ContainsFunc(records, func(r *node) bool { return p.hasTag(r, at) })
}
