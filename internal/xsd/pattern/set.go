package pattern

import (
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/postroom-io/postroom/internal/datatype"
)

// A set of characters is the ascending list of the points where membership
// changes: {'a', 'z'+1} is a to z. Sets are shared, and never modified.
type set []rune

const pastLastRune = unicode.MaxRune + 1

func span(first, last rune) set { return set{first, last + 1} }

func (s set) contains(r rune) bool {
	changes, _ := slices.BinarySearch(s, r+1)
	return changes%2 == 1
}

// combine merges two sets; keep says which characters the result has.
func combine(a, b set, keep func(inA, inB bool) bool) set {
	result := make(set, 0, len(a)+len(b))
	for i, j := 0, 0; i < len(a) || j < len(b); {
		var point rune
		if j == len(b) || i < len(a) && a[i] <= b[j] {
			point = a[i]
			i++
		} else {
			point = b[j]
		}
		if j < len(b) && b[j] == point {
			j++
		}
		if keep(i%2 == 1, j%2 == 1) != (len(result)%2 == 1) {
			result = append(result, point)
		}
	}
	return result
}

// union joins sets by halves, so that many small ones do not take quadratic time.
func union(sets ...set) set {
	switch half := len(sets) / 2; len(sets) {
	case 0:
		return nil
	case 1:
		return sets[0]
	default:
		return combine(union(sets[:half]...), union(sets[half:]...), func(inA, inB bool) bool { return inA || inB })
	}
}

func (s set) minus(other set) set {
	return combine(s, other, func(inA, inB bool) bool { return inA && !inB })
}

func (s set) complement() set { return set{0, pastLastRune}.minus(s) }

func anyOf(characters string) set {
	var s set
	for _, r := range characters {
		s = union(s, span(r, r))
	}
	return s
}

func fromTable(table *unicode.RangeTable) set {
	var s set
	add := func(first, last, stride rune) {
		width := rune(1)
		if stride == 1 {
			width = last - first + 1
		}
		for r := first; r <= last; r += max(width, stride) {
			if n := len(s); n > 0 && s[n-1] == r {
				s[n-1] = r + width
			} else {
				s = append(s, r, r+width)
			}
		}
	}
	for _, r := range table.R16 {
		add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
	}
	for _, r := range table.R32 {
		add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
	}
	return s
}

// categories holds the Unicode categories that patterns have used.
var categories sync.Map

// property returns the set that \p{name} stands for, or nil.
func property(name string) set {
	if blockName, isBlock := strings.CutPrefix(name, "Is"); isBlock {
		var s set
		for _, block := range &blocks {
			if block.name == blockName {
				s = union(s, span(block.first, block.last))
			}
		}
		return s
	}
	cached, found := categories.Load(name)
	if table := unicode.Categories[name]; !found && table != nil {
		cached, _ = categories.LoadOrStore(name, fromTable(table))
	}
	s, _ := cached.(set)
	return s
}

var wordCharacters = sync.OnceValue(func() set {
	return union(property("P"), property("Z"), property("C")).complement()
})

// shorthand returns the set of an escape such as \d or \D, or nil.
func shorthand(letter rune) set {
	switch letter {
	case 's':
		return anyOf(" \t\n\r")
	case 'i':
		return fromTable(datatype.NameStart)
	case 'c':
		return union(fromTable(datatype.NameStart), fromTable(datatype.NameRest))
	case 'd':
		return property("Nd")
	case 'w':
		return wordCharacters()
	case 'S', 'I', 'C', 'D', 'W':
		return shorthand(unicode.ToLower(letter)).complement()
	default:
		return nil
	}
}
