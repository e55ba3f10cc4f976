package xmlscan

import "encoding/binary"

const literalSize = 32

// literal is text to look for at a known place. It is compared as four words,
// with masks where it is shorter, so that its length costs no branch.
type literal struct {
	words, masks [literalSize / 8]uint64
	text         string
}

func newLiteral(text string) literal {
	l := literal{text: text}
	if len(text) > literalSize {
		text = "\xFF" // which the window never holds
	}
	for i, c := range []byte(text) {
		l.words[i/8] |= uint64(c) << (i % 8 * 8)
		l.masks[i/8] |= 0xFF << (i % 8 * 8)
	}
	return l
}

// at reports whether b starts with the text. It misses one longer than literalSize.
func (l *literal) at(b []byte) bool {
	return (binary.LittleEndian.Uint64(b)^l.words[0])&l.masks[0]|(binary.LittleEndian.Uint64(b[8:])^l.words[1])&l.masks[1]|
		(binary.LittleEndian.Uint64(b[16:])^l.words[2])&l.masks[2]|(binary.LittleEndian.Uint64(b[24:])^l.words[3])&l.masks[3] == 0
}
