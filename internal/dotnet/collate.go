package dotnet

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Windows' "word sort" compares letters first, then accents, then case, and hyphens and apostrophes last of all. It
// is not Unicode's collation, so no library has it. These tables cover ASCII and Latin letters.
const (
	letterOrder = " \t\n\v\f\r!\"#$%&()*,./:;?@[\\]^_`{|}~+<=>0123456789abcdefghijklmnopqrstuvwxyz"
	// None, acute, grave, dot, circumflex, diaeresis, caron, breve, macron, tilde, ring, ogonek, cedilla, double acute, stroke.
	accentOrder = "\u0000\u0301\u0300\u0307\u0302\u0308\u030C\u0306\u0304\u0303\u030A\u0328\u0327\u030B\u0338"
	otherScript = 0x100 // added to a letter that sorts after Latin, at a place that is not known
)

var (
	ligatures = strings.NewReplacer("ß", "ss", "ẞ", "SS", "æ", "ae", "Æ", "AE", "œ", "oe", "Œ", "OE", "þ", "th", "Þ", "TH",
		"ĳ", "ij", "Ĳ", "IJ", "ﬀ", "ff", "ﬁ", "fi", "ﬂ", "fl", "ﬃ", "ffi", "ﬄ", "ffl", "ﬆ", "st")
	strokes = strings.NewReplacer("ø", "o\u0338", "Ø", "O\u0338", "ł", "l\u0338", "Ł", "L\u0338")
)

type sortKey struct {
	letters, accents, capitals []int
	hyphens                    []int // position and character, in pairs
	partial                    bool  // the key stops at a character that the tables lack
}

func keyOf(s string) (k sortKey) {
	if !isASCII(s) {
		s = norm.NFD.String(strokes.Replace(ligatures.Replace(s)))
	}
	for _, r := range s {
		lower, last := LowerUnit(r), len(k.letters)-1
		letter := strings.IndexRune(letterOrder, lower)
		if unicode.IsLetter(r) && unicode.In(r, unicode.Han, unicode.Cyrillic, unicode.Greek) {
			letter = otherScript + int(lower)
		}
		switch accent := strings.IndexRune(accentOrder, r); {
		case letter >= 0:
			k.letters, k.accents = append(k.letters, letter), append(k.accents, 0)
			k.capitals = append(k.capitals, cmp.Compare(lower, r)&1)
		case r == '-' || r == '\'':
			k.hyphens = append(k.hyphens, last, int(r))
		case accent > 0 && last >= 0 && k.accents[last] == 0 && k.letters[last] < otherScript:
			k.accents[last] = accent
		default:
			k.partial = true
			return k
		}
	}
	return k
}

// Compare is String.Compare in a culture, and gives -1, 0 or 1.
func Compare(a, b string, ignoreCase bool, c *Culture) (int, error) {
	if c.sortsByItsOwnRules {
		return 0, c.lacks("ordering text")
	}
	if a == b {
		return 0, nil
	}
	if order, known := compareKeys(keyOf(a), keyOf(b), ignoreCase); known {
		return order, nil
	}
	return 0, Refuse("comparing %.40q with %.40q by culture; use StringComparison.Ordinal", a, b)
}

func compareKeys(a, b sortKey, ignoreCase bool) (order int, known bool) {
	for i := range min(len(a.letters), len(b.letters)) {
		if x, y := a.letters[i], b.letters[i]; x != y {
			return cmp.Compare(x, y), min(x, y) < otherScript
		}
	}
	if order = cmp.Compare(len(a.letters), len(b.letters)); order != 0 {
		return order, order < 0 && !a.partial || order > 0 && !b.partial
	}
	if a.partial || b.partial {
		return 0, false
	}
	if order = slices.Compare(a.accents, b.accents); order == 0 && !ignoreCase {
		order = slices.Compare(a.capitals, b.capitals)
	}
	if order != 0 || slices.Equal(a.hyphens, b.hyphens) {
		return order, true
	}
	// Versions of Windows disagree about two strings whose hyphens are in different places.
	shared := min(len(a.hyphens), len(b.hyphens))
	return cmp.Compare(len(a.hyphens), len(b.hyphens)), slices.Equal(a.hyphens[:shared], b.hyphens[:shared])
}

// CheckSearch refuses a search by culture unless it finds just what an ordinal search does. The two differ over
// ligatures, combining marks and characters that have no weight.
func CheckSearch(s, sought string) error {
	if sought == "" || isASCII(s) && isASCII(sought) && !strings.Contains(s, "\x00") && !strings.Contains(sought, "\x00") {
		return nil
	}
	seen, wanted := asSearched(s), asSearched(sought)
	if wanted != "" && strings.Count(seen, wanted) == strings.Count(s, sought) &&
		strings.HasPrefix(seen, wanted) == strings.HasPrefix(s, sought) &&
		strings.HasSuffix(seen, wanted) == strings.HasSuffix(s, sought) {
		return nil
	}
	return Refuse("searching %.40q for %.40q by culture; use StringComparison.Ordinal", s, sought)
}

func asSearched(s string) string {
	return norm.NFC.String(ligatures.Replace(strings.Map(func(r rune) rune {
		if r == 0 || r >= unicode.ReplacementChar || unicode.In(r, unicode.Cf, unicode.Variation_Selector) {
			return -1
		}
		return r
	}, s)))
}

// IndexOf is String.IndexOf(string): the unit at which sought first occurs, or -1.
func IndexOf(s, sought string) (int, error) {
	at := strings.Index(s, sought)
	if at > 0 {
		at = Length(s[:at])
	}
	return at, CheckSearch(s, sought)
}
