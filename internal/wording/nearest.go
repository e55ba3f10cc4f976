package wording

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the candidate that typed is most likely a slip for: the same
// but for letter case and one or two letters. Of equals, the first wins.
func Nearest[T any](typed string, candidates []T, name func(T) string) (best T, found bool) {
	const longest = 200 // the comparison is quadratic, and typed may come from a message
	if len(typed) > longest {
		return best, false
	}
	typed = strings.ToLower(typed)
	limit := 1 + min(2, (len(typed)+1)/3)
	for _, candidate := range candidates {
		spelling := name(candidate)
		if max(len(spelling)-len(typed), len(typed)-len(spelling)) > 4*limit {
			continue // too far, even if each letter takes four bytes
		}
		if distance := levenshtein.ComputeDistance(typed, strings.ToLower(spelling)); distance < limit {
			best, found, limit = candidate, true, distance
		}
	}
	return best, found
}
