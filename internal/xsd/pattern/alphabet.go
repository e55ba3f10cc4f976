package pattern

import (
	"slices"
	"unicode/utf8"
)

// alphabet sorts characters into classes that a program cannot tell apart, so
// that a table needs a column for each class, not for each character.
type alphabet struct {
	size  uint32
	ascii [utf8.RuneSelf]uint32
	// The characters from starts[i] up to the next start are of classes[i].
	starts  []rune
	classes []uint32
}

func newAlphabet(program []instruction) alphabet {
	var sets []set
	for i := range program {
		sets = append(sets, program[i].set)
	}
	slices.SortFunc(sets, slices.Compare)
	sets = slices.CompactFunc(sets, slices.Equal)

	a := alphabet{starts: append(slices.Concat(sets...), 0)}
	slices.Sort(a.starts)
	a.starts = slices.Compact(a.starts)
	a.classes = make([]uint32, len(a.starts))
	// Each set splits the classes that it touches: its part gets a fresh label.
	var labels uint32
	for _, s := range sets {
		fresh := map[uint32]uint32{}
		for bounds := range slices.Chunk(s, 2) {
			for i := a.interval(bounds[0]); a.starts[i] < bounds[1]; i++ {
				if fresh[a.classes[i]] == 0 {
					labels++
					fresh[a.classes[i]] = labels
				}
				a.classes[i] = fresh[a.classes[i]]
			}
		}
	}
	numbers := map[uint32]uint32{}
	for i, label := range a.classes {
		if _, numbered := numbers[label]; !numbered {
			numbers[label] = a.size
			a.size++
		}
		a.classes[i] = numbers[label]
	}
	for r := range rune(utf8.RuneSelf) {
		a.ascii[r] = a.class(r)
	}
	return a
}

func (a *alphabet) interval(r rune) int {
	after, _ := slices.BinarySearch(a.starts, r+1)
	return after - 1
}

func (a *alphabet) class(r rune) uint32 { return a.classes[a.interval(r)] }
