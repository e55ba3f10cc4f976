package flat

import (
	"encoding/binary"
	"slices"
)

// A draft is a document's XML with numbers in place of its tags. That is about a third
// of the size, and so it is what the spool keeps, whose file would cost more than the parser.
//
// It is a list of pieces. Each is a head, and then a value that stands within some markup.
// The head has the markup's number above the value's length. If that is longValue, the length follows.
const (
	headSize   = 3
	lengthBits = 5
	longValue  = 1<<lengthBits - 1
	// With four markups for each node at most, their numbers fit.
	_ = uint(1<<(8*headSize-lengthBits) - 4*maxNodes)
)

// shortText is text that is copied in one step, together with whatever follows it.
// Copies of a fixed size take a fraction of the time of others.
type shortText = [32]byte

const shortSize = len(shortText{})

// copyShort goes by halves, for which the compiler calls nothing.
func copyShort(dst, src *shortText) {
	*(*[16]byte)(dst[:]) = [16]byte(src[:])
	*(*[16]byte)(dst[16:]) = [16]byte(src[16:])
}

// shortAt returns the shortText at an offset, which may reach into a slice's spare capacity.
func shortAt(text []byte, at int) *shortText {
	return (*shortText)(text[at : at+shortSize : at+shortSize])
}

// markup is what stands around a value.
type markup struct {
	before, after           []byte
	shortBefore, shortAfter shortText
	isShort                 bool
}

// markups are those of one layout.
type markups []markup

// A node's markups, counted from its first.
const (
	// wholeField stands around a value, and recordStartTag has none.
	wholeField, recordStartTag = 0, 0
	emptyField, recordEndTag   = 1, 1
	// A record that has attributes has its start tag in these two parts.
	beforeAttributes, afterAttributes = 2, 3
)

// number lists the markups of a field or record, and of all within it.
func (ms *markups) number(n *node) {
	n.markup = uint32(len(*ms))
	if n.kind == fieldNode {
		ms.add(n.open, n.close)
		ms.add(n.empty, nil)
		return
	}
	ms.add(n.open, nil)
	ms.add(n.close, nil)
	ms.add(n.open[:len(n.open)-1], nil)
	ms.add(n.open[len(n.open)-1:], nil)
	for _, member := range n.members() {
		n.hasAttributes = n.hasAttributes || member.attribute
		ms.number(member)
	}
}

func (ms *markups) add(before, after []byte) {
	m := markup{before: before, after: after, isShort: max(len(before), len(after)) < shortSize}
	copy(m.shortBefore[:], before)
	copy(m.shortAfter[:], after)
	*ms = append(*ms, m)
}

// largestDraft is a size up to which no draft's XML exceeds a limit.
func (ms markups) largestDraft(limit int) int {
	longest := headSize
	for _, m := range ms {
		longest = max(longest, len(m.before)+len(m.after))
	}
	return limit / longest
}

func appendHead(draft []byte, markup uint32, length int) []byte {
	head := markup<<lengthBits | uint32(length)
	return append(draft, byte(head), byte(head>>8), byte(head>>16))
}

func appendPiece(draft []byte, markup uint32, value []byte) []byte {
	if draft = appendHead(draft, markup, min(len(value), longValue)); len(value) >= longValue {
		draft = binary.AppendUvarint(draft, uint64(len(value)))
	}
	return append(draft, value...)
}

// expand appends a draft's XML.
func (ms markups) expand(xml, draft []byte) []byte {
	for len(draft) >= headSize {
		if xml, draft = ms.expandShort(xml, draft); len(draft) < headSize {
			break
		}
		m, length := ms.head(draft)
		if draft = draft[headSize:]; length == longValue {
			long, size := binary.Uvarint(draft)
			length, draft = int(long), draft[size:]
		}
		xml = slices.Grow(xml, len(m.before)+length+len(m.after)+3*shortSize)
		xml, draft = append(append(append(xml, m.before...), draft[:length]...), m.after...), draft[length:]
	}
	return xml
}

func (ms markups) head(draft []byte) (_ *markup, length int) {
	head := uint32(binary.LittleEndian.Uint16(draft)) | uint32(draft[2])<<16
	return &ms[head>>lengthBits], int(head & longValue)
}

// expandShort goes as far as all is short, and both slices have room beyond.
func (ms markups) expandShort(xml, draft []byte) (longer, rest []byte) {
	const pieceSize, roomSize = headSize + shortSize, 3 * shortSize
	from, to := 0, len(xml)
	for end := min(len(draft), cap(draft)-pieceSize); from < end && to+roomSize <= cap(xml); {
		piece, room := draft[from:from+pieceSize:from+pieceSize], xml[to:to+roomSize:to+roomSize]
		m, length := ms.head(piece)
		if length == longValue || !m.isShort {
			break
		}
		before := len(m.before) & (shortSize - 1) // which tells the compiler that it is in range
		copyShort(shortAt(room, 0), &m.shortBefore)
		copyShort(shortAt(room, before), shortAt(piece, headSize))
		copyShort(shortAt(room, before+length), &m.shortAfter)
		from, to = from+headSize+length, to+before+length+len(m.after)
	}
	return xml[:to], draft[from:]
}
