package datatype

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// NameStart holds the characters that may begin an XML 1.0 (fifth edition) name.
var NameStart = &unicode.RangeTable{
	R16: []unicode.Range16{
		{Lo: ':', Hi: ':', Stride: 1}, {Lo: 'A', Hi: 'Z', Stride: 1}, {Lo: '_', Hi: '_', Stride: 1},
		{Lo: 'a', Hi: 'z', Stride: 1}, {Lo: 0xC0, Hi: 0xD6, Stride: 1}, {Lo: 0xD8, Hi: 0xF6, Stride: 1},
		{Lo: 0xF8, Hi: 0x2FF, Stride: 1}, {Lo: 0x370, Hi: 0x37D, Stride: 1}, {Lo: 0x37F, Hi: 0x1FFF, Stride: 1},
		{Lo: 0x200C, Hi: 0x200D, Stride: 1}, {Lo: 0x2070, Hi: 0x218F, Stride: 1}, {Lo: 0x2C00, Hi: 0x2FEF, Stride: 1},
		{Lo: 0x3001, Hi: 0xD7FF, Stride: 1}, {Lo: 0xF900, Hi: 0xFDCF, Stride: 1}, {Lo: 0xFDF0, Hi: 0xFFFD, Stride: 1},
	},
	R32: []unicode.Range32{{Lo: 0x10000, Hi: 0xEFFFF, Stride: 1}},
}

// NameRest holds the further characters that may follow the first of a name.
var NameRest = &unicode.RangeTable{
	R16: []unicode.Range16{
		{Lo: '-', Hi: '.', Stride: 1}, {Lo: '0', Hi: '9', Stride: 1}, {Lo: 0xB7, Hi: 0xB7, Stride: 1},
		{Lo: 0x300, Hi: 0x36F, Stride: 1}, {Lo: 0x203F, Hi: 0x2040, Stride: 1},
	},
}

// The classes of ASCII characters.
const (
	letter = 1 << iota
	digit
	underscore
	colon
	dotOrHyphen
	hexDigit
	base64Digit

	ncNameStart = letter | underscore
	ncNameChar  = ncNameStart | digit | dotOrHyphen
)

var classes = func() (table [256]uint8) {
	const letters, digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz", "0123456789"
	for bit, members := range []string{letters, digits, "_", ":", ".-", digits + "ABCDEFabcdef", letters + digits + "+/"} {
		for _, c := range []byte(members) {
			table[c] |= 1 << bit
		}
	}
	return table
}()

// validText checks the types whose value is, near enough, their text.
func validText(t Type, s string) bool {
	switch t {
	case Language:
		return validLanguage(s)
	case NMToken:
		return validName(s, ncNameChar|colon, ncNameChar|colon)
	case Name:
		return validName(s, ncNameStart|colon, ncNameChar|colon)
	case NCName, ID, IDRef, Entity:
		return validName(s, ncNameStart, ncNameChar)
	case QName, Notation:
		prefix, local, prefixed := strings.Cut(s, ":")
		return validText(NCName, prefix) && (!prefixed || validText(NCName, local))
	case NMTokens, IDRefs, Entities:
		itemType, _ := t.Item()
		for item, rest := CutItem(s); item != ""; item, rest = CutItem(rest) {
			if !validText(itemType, item) {
				return false
			}
		}
		return s != ""
	case HexBinary:
		return len(s)%2 == 0 && allIn(s, hexDigit)
	case Base64Binary:
		_, ok := base64Octets(s)
		return ok
	case AnyURI:
		return validURI(s)
	default:
		return true
	}
}

func allIn(s string, class uint8) bool {
	for i := range len(s) {
		if classes[s[i]]&class == 0 {
			return false
		}
	}
	return true
}

// validName checks a name whose first and later characters have these classes.
// Outside ASCII, NameRest is allowed wherever digits are.
func validName(s string, first, later uint8) bool {
	allowed := first
	for _, r := range s {
		if r < utf8.RuneSelf {
			if classes[r]&allowed == 0 {
				return false
			}
		} else if !unicode.Is(NameStart, r) && (allowed&digit == 0 || !unicode.Is(NameRest, r)) {
			return false
		}
		allowed = later
	}
	return s != ""
}

func validLanguage(s string) bool {
	allowed := uint8(letter)
	for part := range strings.SplitSeq(s, "-") {
		if part == "" || len(part) > 8 || !allIn(part, allowed) {
			return false
		}
		allowed = letter | digit
	}
	return true
}

// base64Octets checks XSD's Base64, in which white space may stand anywhere
// and the bits that padding leaves over must be zero.
func base64Octets(s string) (octets int, ok bool) {
	digits, padding := 0, 0
	var last byte
	for i := 0; i < len(s); i++ {
		// Attachments run to megabytes, so whole groups go by without a branch for each digit.
		for ; i+8 < len(s) && padding == 0; i += 8 {
			g := s[i : i+8]
			if classes[g[0]]&classes[g[1]]&classes[g[2]]&classes[g[3]]&classes[g[4]]&classes[g[5]]&classes[g[6]]&classes[g[7]]&base64Digit == 0 {
				break
			}
			digits, last = digits+8, g[7]
		}
		switch c := s[i]; {
		case classes[c]&base64Digit != 0 && padding == 0:
			digits++
			last = c
		case c == '=' && padding < 2:
			padding++
		case !isSpace(c):
			return 0, false
		}
	}
	mayBeLast := [...]string{1: "AEIMQUYcgkosw048", 2: "AQgw"}[padding]
	return digits * 3 / 4, (digits+padding)%4 == 0 && (padding == 0 || strings.IndexByte(mayBeLast, last) >= 0)
}

// validURI checks what is left to check once spaces, backslashes and other
// awkward characters have been escaped, as XSD says that they first are: the
// scheme, the escapes, and that there is one fragment at most.
func validURI(s string) bool {
	if end := strings.IndexAny(s, ":/?#"); end >= 0 && s[end] == ':' && !validScheme(s[:end]) {
		return false
	}
	if strings.Count(s, "#") > 1 {
		return false
	}
	for {
		_, rest, escaped := strings.Cut(s, "%")
		if !escaped {
			return true
		}
		if s = rest; len(s) < 2 || !allIn(s[:2], hexDigit) {
			return false
		}
	}
}

func validScheme(s string) bool {
	for _, c := range []byte(s) {
		if classes[c]&(letter|digit|dotOrHyphen) == 0 && c != '+' {
			return false
		}
	}
	return s != "" && classes[s[0]]&letter != 0
}
