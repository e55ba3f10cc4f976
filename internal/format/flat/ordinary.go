package flat

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// This file is the parser's quick way over runs of ordinary fields. It takes
// only what the general way would, and leaves all else to that.

func isOrdinary(n *node) bool {
	r := n.parent
	if n.max != 1 || n.rivals != nil || n.mayMeetTrailer || n.givesWay {
		return false
	}
	if n.positional {
		return n.hasOnlyLineStops && n.length > 0
	}
	return r.delimiter != nil && len(r.delimiter.pattern) == 1 && !r.delimiter.isLineBreak() && r.order != postfix && r.escape == "" &&
		(n.wrap == "" || n.wrap == `"`) && !slices.ContainsFunc(n.stops, func(d *delimiter) bool { return !d.isLineBreak() && !d.same(r.delimiter) })
}

// ordinaryFields takes as many of the first children as it can, and returns their number.
func (p *parser) ordinaryFields(children []*node, f *frame) int {
	if f.record.positional {
		return p.ordinaryPositions(children, f)
	}
	text, from, delimiter := p.text[:min(p.end, p.pos+p.fieldSize)], p.pos, f.record.delimiter.pattern[0]
	if f.hasChild || f.record.order == prefix {
		if from >= len(text) || text[from] != delimiter {
			return 0
		}
		from++
	}
	p.items = slices.Grow(p.items, len(children))
	found := p.items[len(p.items):][:len(children)]
	count := cutFields(found, children, text, from, delimiter)
	// The last field may hold its record's delimiter.
	if last := count - 1; last >= 0 {
		if to := int(found[last].to); (text[to] != delimiter || count == len(children)) && !p.isAtStop(children[last].stops, to) {
			count--
		}
	}
	if count > 0 {
		p.pos, p.items, f.hasChild = int(found[count-1].to), p.items[:len(p.items)+count], true
	}
	return count
}

// cutFields ends each at the delimiter, or the last at a control character. It calls nothing, so its values stay in registers.
func cutFields(found []item, children []*node, text []byte, from int, delimiter byte) int {
	delimiters := ones * uint64(delimiter)
	for i, n := range children {
		if !n.isOrdinary || from >= len(text) || text[from] == '"' {
			return i
		}
		to, traits := from, uint8(0)
		for {
			if to+8 > len(text) {
				return i
			}
			word := binary.LittleEndian.Uint64(text[to : to+8 : to+8])
			special := notPlainBytes(word) | zeroBytes(word^delimiters)
			if special == 0 {
				to += 8
				continue
			}
			if to += bits.TrailingZeros64(special) / 8; text[to] == delimiter || text[to] < ' ' {
				break
			}
			to, traits = to+1, notPlain
		}
		if found[i], from = (item{n, int32(from), int32(to), traits}), to+1; text[to] != delimiter {
			return i + 1
		}
	}
	return len(children)
}

func (p *parser) ordinaryPositions(children []*node, f *frame) int {
	if f.owed != 0 || f.record.countsBytes && p.sizer.size(' ') != 1 {
		return 0
	}
	text, pos, items := p.text[:min(p.end, p.pos+f.record.width)], p.pos, p.items
	plainTo := min(pos, len(text))
	count := 0
	for _, n := range children {
		to, traits := pos+n.width, uint8(0)
		if !n.isOrdinary || to > len(text) {
			break
		}
		for plainTo < to {
			if plainTo += plainPrefix(text[plainTo:]); plainTo >= to || text[plainTo] < ' ' || text[plainTo] > '>' {
				break
			}
			plainTo, traits = plainTo+1, notPlain // it is one of XML's own characters
		}
		if plainTo < to {
			break
		}
		pos, items = to, append(items, item{n, int32(pos + n.offset), int32(to), traits})
		count++
	}
	p.pos, p.items = pos, items
	return count
}

const ones, highs = 0x0101010101010101, 0x8080808080808080

// zeroBytes sets the high bit of a word's first zero byte. Later bytes may be marked wrongly.
func zeroBytes(word uint64) uint64 { return (word - ones) &^ word & highs }

// notPlainBytes does so for the first byte that has a class in plainBytes. < and > differ in one bit.
func notPlainBytes(word uint64) uint64 {
	return (word | (word - ones*' ') | ((word ^ ones*'&') - ones) | (((word | ones*2) ^ ones*'>') - ones)) & highs
}

// plainPrefix counts the plain bytes at the start of text, eight at a time.
func plainPrefix(text []byte) (n int) {
	for ; n+8 <= len(text); n += 8 {
		if found := notPlainBytes(binary.LittleEndian.Uint64(text[n:])); found != 0 {
			return n + bits.TrailingZeros64(found)/8
		}
	}
	for n < len(text) && plainBytes[text[n]] == 0 {
		n++
	}
	return n
}

// isCopied reports whether a plain value needs nothing but its padding removed from its end.
func isCopied(n *node) bool {
	return !n.attribute && n.dateFormat == "" && !n.suppressesEmpty && n.pad == " " && !n.rightJustified
}

// copyFields drafts as many of the first items as are such values and short, and returns their number.
func copyFields(draft, text []byte, items []item) (_ []byte, count int) {
	const pieceSize = headSize + shortSize
	at := len(draft)
	for ; count < len(items); count++ {
		it := &items[count]
		from, length := int(it.from), int(it.to-it.from)
		if !it.node.isCopied || it.traits&notPlain != 0 || from+shortSize > cap(text) || at+pieceSize > cap(draft) {
			break
		}
		if length > 0 && text[it.to-1] == ' ' {
			length = unpaddedLength(text[from:it.to])
		}
		markup, piece := it.node.markup+wholeField, draft[at:at+pieceSize:at+pieceSize]
		if length >= longValue {
			break
		} else if length == 0 {
			markup = it.node.markup + emptyField
		}
		appendHead(piece[:0], markup, length)
		copyShort(shortAt(piece, headSize), shortAt(text, from))
		at += headSize + length
	}
	return draft[:at], count
}

func unpaddedLength(value []byte) int {
	end := len(value)
	for end > 0 && value[end-1] == ' ' {
		if end--; end >= 8 {
			end -= bits.LeadingZeros64(binary.LittleEndian.Uint64(value[end-8:])^ones*' ') / 8
		}
	}
	return end
}
