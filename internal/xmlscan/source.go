package xmlscan

import (
	"bytes"
	"io"
	"math"
)

// Offset is a place in the decoded input. Offsets of one scanner can be
// subtracted to give a length; they do not count from zero.
type Offset int64

const notHeld Offset = math.MaxInt64

// TagStart is the offset of the current tag's "<". On the End of an
// empty-element tag it equals TagEnd.
func (s *Scanner) TagStart() Offset { return s.textTo }

// TagEnd is the offset just past the current tag.
func (s *Scanner) TagEnd() Offset { return s.offset(s.pos) }

// Hold keeps the source from the text before the current tag onwards, until
// Release. Holding more than Limits.DocumentSize is an error.
func (s *Scanner) Hold() { s.held, s.heldSince = s.textFrom, s.textTo }

// HoldFrom is Hold from an offset within the current tag. It lets the scanner
// write the older part of a long range to overflow, in place of keeping it.
func (s *Scanner) HoldFrom(from Offset, overflow io.Writer) {
	s.held, s.heldSince, s.overflow = from, from, overflow
}

// Release lets go of the held source. It returns where the part that is still
// in memory starts, which Source can give until the next token.
func (s *Scanner) Release() (from Offset) {
	from, s.held, s.heldSince, s.overflow = s.held, notHeld, notHeld, nil
	return from
}

// spill writes out the held source before an offset, if that is long.
func (s *Scanner) spill(before Offset) error {
	if s.overflow == nil || before-s.held < Offset(s.readSize) || s.dtd != nil { // entities are expanded in one piece
		return nil
	}
	_, err := s.overflow.Write(s.slice(s.held, before))
	s.held = before
	return err
}

// Source returns a held range as UTF-8, with the DOCTYPE's entities expanded
// so that it stands alone.
func (s *Scanner) Source(from, to Offset) []byte {
	if s.dtd != nil {
		return s.expandedSource(from, to)
	}
	return s.slice(from, to)
}

// InputOffset counts the bytes of the input before an offset. It reports false
// if Source is not the input's own bytes, being transcoded or expanded.
func (s *Scanner) InputOffset(o Offset) (offset int64, verbatim bool) {
	return int64(o - s.origin), !s.transcoded && s.dtd == nil
}

// AppendInstructions appends the processing instructions that stand between
// the previous tag, or the DOCTYPE, and the current tag.
func (s *Scanner) AppendInstructions(dst []byte) []byte {
	if !s.textEscaped {
		return dst
	}
	rest := s.slice(s.textFrom, s.textTo)
	for {
		i := bytes.IndexByte(rest, '<')
		if i < 0 {
			return dst
		}
		var whole []byte
		whole, _, rest = cutMarkup(rest[i:])
		if whole[1] == '?' {
			dst = append(dst, whole...)
		}
	}
}
