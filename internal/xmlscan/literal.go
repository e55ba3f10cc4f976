package xmlscan

import "encoding/binary"

// literal is text to look for at a known place. Its first 16 bytes are
// compared as two words, with masks where it is shorter.
type literal struct {
	words, masks [2]uint64
	text         string
}

func newLiteral(text string) literal {
	l := literal{text: text}
	for i, c := range []byte(text[:min(len(text), 16)]) {
		l.words[i/8] |= uint64(c) << (i % 8 * 8)
		l.masks[i/8] |= 0xFF << (i % 8 * 8)
	}
	return l
}

// at compares the first 16 bytes.
func (l *literal) at(b []byte) bool {
	return (binary.LittleEndian.Uint64(b)^l.words[0])&l.masks[0]|(binary.LittleEndian.Uint64(b[8:])^l.words[1])&l.masks[1] == 0
}

// restAt finishes the comparison with buf[i:]. The two are apart so that both are inlined.
func (l *literal) restAt(buf []byte, i int) bool {
	return len(l.text) <= 16 || string(buf[i:min(i+len(l.text), len(buf))]) == l.text
}

// shortRestAt is restAt with no call in it, for a caller that must make none.
func (l *literal) shortRestAt(buf []byte, i int) bool {
	for j := 16; j < len(l.text); j++ {
		if buf[i+j] != l.text[j] { // the zeros after the window's end stop this
			return false
		}
	}
	return true
}
