package xmlscan

import (
	"bytes"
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
func (s *Scanner) Hold() { s.held = s.textFrom }

// Release lets go of the held source.
func (s *Scanner) Release() { s.held = notHeld }

// Source returns a held range as UTF-8, with the DOCTYPE's entities expanded
// so that it stands alone.
func (s *Scanner) Source(from, to Offset) []byte {
	if s.dtd != nil {
		return s.expandedSource(from, to)
	}
	return s.slice(from, to)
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
