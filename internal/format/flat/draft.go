package flat

import (
	"encoding/binary"
	"slices"

	"github.com/postroom-io/postroom/internal/stage"
)

// A row's XML is about three times its text, and the spool's file costs more than
// the parser. So where nothing inspects the XML, the spool is given a draft: the
// number of items, the items, and the text. It is rendered when it is read back.
//
// The number and each item take one word. From its lowest bit, an item has its
// from, its to, its traits and its node's number. A document too large for that is rendered at once.
const (
	wordSize    = 4
	offsetBits  = 10
	traitsShift = 2 * offsetBits
	numberShift = traitsShift + 4
	offsetMask  = 1<<offsetBits - 1
	traitsMask  = 1<<(numberShift-traitsShift) - 1
	mostNodes   = 1 << (8*wordSize - numberShift)
)

// drafting is what the drafts of one section share.
type drafting struct {
	kind  *stage.Kind
	nodes []*node
	// mostItems keeps a draft's XML within the limit of a document.
	mostItems int
}

// newDrafting numbers a section's nodes, or returns nil if it can have no drafts.
func newDrafting(s *section, documentSize int) *drafting {
	const longestEscape, longestDate = len("&quot;"), 64
	d := &drafting{kind: s.kind, nodes: []*node{s.root}}
	longestItem := 0
	for i := 0; i < len(d.nodes); i++ {
		n := d.nodes[i]
		n.number, d.nodes, longestItem = uint32(i), append(d.nodes, n.members()...), max(longestItem, len(n.open)+len(n.close)+longestDate)
	}
	if s.inspector != nil || len(d.nodes) > mostNodes {
		return nil
	}
	d.mostItems = (documentSize - longestEscape*offsetMask) / longestItem
	return d
}

// drafter makes the drafts of one input, and later their XML.
type drafter struct {
	*drafting
	kind     stage.Kind
	draft    []byte
	expander renderer
}

func (d *drafting) newDrafter() *drafter {
	made := &drafter{drafting: d, kind: *d.kind, expander: renderer{parser: new(parser)}}
	made.kind.Expand = made.expand
	return made
}

// take drafts the document that has just been parsed, unless it is too large or has a bad value.
func (d *drafter) take(r *renderer, start, end int) bool {
	if end-start > offsetMask || len(r.items) > d.mostItems {
		return false
	}
	textAt := wordSize * (1 + len(r.items))
	draft := append(slices.Grow(d.draft[:0], textAt)[:textAt], r.text[start:end]...)
	binary.LittleEndian.PutUint32(draft, uint32(len(r.items)))
	r.badValue = nil
	for i := range r.items {
		it := &r.items[i]
		if it.canBeBad() {
			r.valueOf(it)
		}
		offsets := uint32(int(it.from)-start) | uint32(int(it.to)-start)<<offsetBits
		binary.LittleEndian.PutUint32(draft[wordSize*(1+i):], offsets|uint32(it.traits)<<traitsShift|it.node.number<<numberShift)
	}
	d.draft = draft
	return r.badValue == nil
}

func (d *drafter) expand(xml, draft []byte) []byte {
	r, count := &d.expander, int(binary.LittleEndian.Uint32(draft))
	items := slices.Grow(r.items[:0], count)[:count]
	for i := range items {
		word := binary.LittleEndian.Uint32(draft[wordSize*(1+i):])
		items[i] = item{d.nodes[word>>numberShift], int32(word & offsetMask), int32(word >> offsetBits & offsetMask), uint8(word >> traitsShift & traitsMask)}
	}
	r.items, r.text = items, draft[wordSize*(1+count):]
	return r.render(xml)
}
