package box

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"
)

// members is a set of positions in a chunk.
type members [chunkMessages / 64]uint64

func (m *members) add(position int) { m[position/64] |= 1 << (position % 64) }

func (m *members) addRange(first, last int) {
	for word := first / 64; word <= last/64; word++ {
		from, to := max(first-word*64, 0), min(last-word*64, 63)
		m[word] |= ^uint64(0) << from & (^uint64(0) >> (63 - to))
	}
}

func (m *members) has(position int) bool { return m[position/64]&(1<<(position%64)) != 0 }

func (m members) empty() bool { return m == members{} }

func (m members) len() (n int) {
	for _, word := range m {
		n += bits.OnesCount64(word)
	}
	return n
}

// all yields the positions in order.
func (m members) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range m {
			for ; word != 0; word &= word - 1 {
				if !yield(i*64 + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

func (m members) lowest() int {
	for position := range m.all() {
		return position
	}
	return 0
}

func (m members) highest() int {
	for i, word := range slices.Backward(m[:]) {
		if word != 0 {
			return 64*i + bits.Len64(word) - 1
		}
	}
	return 0
}

// first returns the lowest n positions.
func (m members) first(n int) (some members) {
	for position := range m.all() {
		if n--; n < 0 {
			break
		}
		some.add(position)
	}
	return some
}

func (m members) and(other members) members {
	for i := range m {
		m[i] &= other[i]
	}
	return m
}

func (m members) or(other members) members {
	for i := range m {
		m[i] |= other[i]
	}
	return m
}

func (m members) without(other members) members {
	for i := range m {
		m[i] &^= other[i]
	}
	return m
}

func everyMember() (m members) {
	for i := range m {
		m[i] = ^uint64(0)
	}
	return m
}

// bytes is the column's value: a little-endian bitmap without its trailing zeros.
func (m members) bytes() []byte {
	data := make([]byte, 0, chunkMessages/8)
	for _, word := range m {
		data = binary.LittleEndian.AppendUint64(data, word)
	}
	return bytes.TrimRight(data, "\x00")
}

// Scan implements sql.Scanner.
func (m *members) Scan(value any) error {
	var padded [chunkMessages / 8]byte
	data, _ := value.([]byte)
	copy(padded[:], data)
	for i := range m {
		m[i] = binary.LittleEndian.Uint64(padded[i*8:])
	}
	return nil
}
