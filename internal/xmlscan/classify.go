package xmlscan

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"strings"
	"unicode/utf8"
)

// What interrupts text, and an attribute's value. A ">" is harmless in a value,
// but lets recall find the end of a name.
const (
	textStopBytes  = "<&]"
	valueStopBytes = "<>&\"'\t\n\r"
)

// bitmap has one bit for each byte of the window.
type bitmap []byte

// bitmaps is what classify writes. The vector kernel relies on this order.
type bitmaps struct {
	textStops  bitmap // textStopBytes
	valueStops bitmap // valueStopBytes
	lineBreaks bitmap // CR, and LF unless it follows CR
	columns    bitmap // the first byte of every character but LF
	solid      bitmap // all above the space character
}

func (b *bitmaps) all() [5]*bitmap {
	return [5]*bitmap{&b.textStops, &b.valueStops, &b.lineBreaks, &b.columns, &b.solid}
}

func (m bitmap) set(i int) { m[i>>3] |= 1 << (i & 7) }

// from returns at least 57 bits, starting with bit i.
func (m bitmap) from(i int) uint64 { return binary.LittleEndian.Uint64(ahead(m, i>>3)[:]) >> (i & 7) }

// next returns the first set bit at or after i. There must be one.
func (m bitmap) next(i int) int {
	for ; ; i += 56 {
		if word := m.from(i); word != 0 {
			return i + bits.TrailingZeros64(word)
		}
	}
}

// word returns the 64 bits that bit i is among.
func (m bitmap) word(i int) uint64 { return binary.LittleEndian.Uint64(ahead(m, i>>6*8)[:]) }

// below returns those bits of i's word that come before i.
func (m bitmap) below(i int) uint64 { return m.word(i) & (1<<(i&63) - 1) }

// count returns how many bits are set from i up to end.
func (m bitmap) count(i, end int) int {
	n := bits.OnesCount64(m.below(end)) - bits.OnesCount64(m.below(i))
	for ; i>>6 < end>>6; i += 64 {
		n += bits.OnesCount64(m.word(i))
	}
	return n
}

// last returns the last set bit before end. There must be one.
func (m bitmap) last(end int) int {
	word := m.below(end)
	for ; word == 0; word = m.word(end) {
		end -= 64
	}
	return end&^63 + bits.Len64(word) - 1
}

// findings is what classify noticed besides.
type findings uint8

const (
	foundSuspect findings = 1 << iota // firstBadChar must take a closer look
	foundCR
)

// The portable classifier looks each byte up in a table whose entries have one
// byte for each class. Shifting and joining eight entries gives a byte of
// every bitmap at once.
const (
	classText = 8 * iota
	classValue
	classCR
	classLF
	classColumn
	classSolid
	classControl
)

var byteClasses = func() (table [256]uint64) {
	for i := range table {
		c := byte(i)
		mark := func(class int, member bool) {
			if member {
				table[i] |= 1 << class
			}
		}
		mark(classText, strings.IndexByte(textStopBytes, c) >= 0)
		mark(classValue, strings.IndexByte(valueStopBytes, c) >= 0)
		mark(classCR, c == '\r')
		mark(classLF, c == '\n')
		mark(classColumn, utf8.RuneStart(c) && c != '\n')
		mark(classSolid, c > ' ')
		mark(classControl, c < ' ' && !isSpace(c))
	}
	return table
}()

// classifyPortable fills the bitmaps for buf[from:to], which is whole blocks.
func classifyPortable(buf []byte, from, to int, maps *bitmaps) (found findings) {
	var seen uint64
	afterCR := byte(byteClasses[buf[from-1]] >> classCR)
	t := &byteClasses
	for i := from / 8; i < to/8; i++ {
		b := (*[8]byte)(buf[i*8:])
		c := t[b[0]] | t[b[1]]<<1 | t[b[2]]<<2 | t[b[3]]<<3 | t[b[4]]<<4 | t[b[5]]<<5 | t[b[6]]<<6 | t[b[7]]<<7
		seen |= c
		cr := byte(c >> classCR)
		maps.textStops[i] = byte(c >> classText)
		maps.valueStops[i] = byte(c >> classValue)
		maps.lineBreaks[i] = cr | byte(c>>classLF)&^(cr<<1|afterCR)
		maps.columns[i] = byte(c >> classColumn)
		maps.solid[i] = byte(c >> classSolid)
		afterCR = cr >> 7
	}
	if byte(seen>>classCR) != 0 {
		found |= foundCR
	}
	whole := buf[cutCharStart(buf[:from]):cutCharStart(buf[:to])]
	if byte(seen>>classControl) != 0 || !utf8.Valid(whole) || bytes.Contains(whole, []byte("\xEF\xBF")) {
		found |= foundSuspect
	}
	return found
}

// cutCharStart returns the start of a character that is cut short by the end
// of b, or len(b) if there is none.
func cutCharStart(b []byte) int {
	for i := len(b) - 1; i > len(b)-utf8.UTFMax; i-- {
		if utf8.RuneStart(b[i]) && !utf8.FullRune(b[i:]) {
			return i
		}
	}
	return len(b)
}

// firstBadChar finds the first thing in buf[from:] that is not an XML character.
func firstBadChar(buf []byte, from int, final bool) (int, *Error) {
	for i := cutCharStart(buf[:from]); i < len(buf); {
		r, size := utf8.DecodeRune(buf[i:])
		switch {
		case !utf8.FullRune(buf[i:]) && !final:
			return 0, nil
		case !utf8.FullRune(buf[i:]):
			return i, errCutCharacter()
		case r == utf8.RuneError && size == 1:
			return i, &Error{Fault: BadEncoding, Message: fmt.Sprintf("byte 0x%02X is not valid UTF-8; save the file as UTF-8, "+
				`or name its character set in the declaration, as in <?xml version="1.0" encoding="windows-1252"?>`, buf[i])}
		case r == 0 && bytes.Count(buf[i:], []byte{0}) == len(buf)-i:
			// Windows gives a file its full length, in zeros, before copying into it.
			return i, &Error{Fault: Truncated, Message: "only zero bytes follow; the file is incomplete, so have it sent again"}
		case r == 0:
			return i, &Error{Fault: Malformed, Message: "a zero byte is not allowed in XML; if the file is UTF-16, save it with a byte order mark"}
		case !IsChar(r):
			return i, &Error{Fault: Malformed, Message: fmt.Sprintf("character U+%04X is not allowed in XML; remove it", r)}
		}
		i += size
	}
	return 0, nil
}

func errCutCharacter() *Error {
	return &Error{Fault: Truncated, Message: "the input ends in the middle of a character; it is incomplete, so have it sent again"}
}
