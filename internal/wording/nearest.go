package wording

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the candidate that typed is most likely a slip for: the same
// but for letter case, word separators, one or two letters, or its ending. Of
// equals, the first wins.
func Nearest[T any](typed string, candidates []T, name func(T) string) (best T, found bool) {
	const longest = 200 // the comparison is quadratic, and typed may come from a message
	if len(typed) > longest {
		return best, false
	}
	typed = fold(typed)
	allowed := min(2, (utf8.RuneCountInString(typed)+1)/3)
	least := allowed + 2
	for _, candidate := range candidates {
		if distance := slips(typed, fold(name(candidate)), allowed); distance < least {
			best, found, least = candidate, true, distance
		}
	}
	return best, found
}

// Suggest offers the name that was probably meant, or else all of them.
func Suggest(typed string, names []string) string {
	if best, found := Nearest(typed, names, func(name string) string { return name }); found {
		return fmt.Sprintf("did you mean %q?", best)
	}
	if len(names) == 0 {
		return "there are none"
	}
	return "the choices are " + strings.Join(names, ", ")
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

func fold(name string) string { return separators.Replace(strings.ToLower(name)) }

// slips counts the mistakes between two words. It gives allowed+1 if they
// differ by a longer ending, and allowed+2 if they are not alike.
func slips(a, b string, allowed int) int {
	const shortestStem = 4
	if len(a) > len(b) {
		a, b = b, a
	}
	if len(b)-len(a) <= utf8.UTFMax*allowed {
		distance := levenshtein.ComputeDistance(a, b)
		if distance == 2 && slices.Equal(sortedLetters(a), sortedLetters(b)) {
			distance = 1 // a letter is out of place
		}
		if distance <= allowed {
			return distance
		}
	}
	if len(a) >= shortestStem && strings.HasPrefix(b, a) {
		return allowed + 1
	}
	return allowed + 2
}

func sortedLetters(word string) []rune { return slices.Sorted(slices.Values([]rune(word))) }
