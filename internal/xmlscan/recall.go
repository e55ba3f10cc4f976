package xmlscan

import (
	"encoding/binary"
	"math/bits"
)

const recallBits = 12

// recalled holds the node that was last learnt for each fingerprint of a name.
// It serves as a second guess, which does not depend on what came before. Like
// any guess it must be compared with the input, and the nodes' maps have the last word.
type recalled [1 << recallBits]*node

// recall returns the place in recalled for the name at buf[i], inside parent.
// It has no loop and no branch, since those are what irregular names make slow.
func (s *Scanner) recall(parent *node, i int) **node {
	size := bits.TrailingZeros64(s.valueStops.from(i) | ^s.solid.from(i))
	// The first, middle and last eight bytes, without what follows a shorter name.
	last := max(size-8, 0)
	word := func(at int) uint64 {
		return binary.LittleEndian.Uint64(ahead(s.buf, i+at)[:]) << ((last + 8 - size) * 8 & 63)
	}
	const spread = 0x9E3779B97F4A7C15 // 2^64 over the golden ratio
	fingerprint := (word(0) + bits.RotateLeft64(word(last>>1), 21) + bits.RotateLeft64(word(last), 42) + parent.serial) * spread
	return &s.recalled[fingerprint>>(64-recallBits)]
}
