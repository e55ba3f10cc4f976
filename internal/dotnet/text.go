package dotnet

import (
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// A .NET string is a sequence of UTF-16 units, and a script may take a surrogate pair apart. ToUnits therefore encodes
// each unit by itself (CESU-8). That leaves nearly all text as it is, and joining, searching and ordering such strings
// byte by byte gives .NET's ordinal results.

// ToUnits encodes each half of every surrogate pair by itself.
func ToUnits(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r > 0xFFFF }) {
		return s
	}
	var b []byte
	for _, u := range utf16.Encode([]rune(s)) {
		b = AppendUnit(b, rune(u))
	}
	return string(b)
}

// FromUnits undoes ToUnits. Half a pair is an error, as it is when .NET writes XML.
func FromUnits(s string) (string, error) {
	if strings.IndexByte(s, 0xED) < 0 {
		return s, nil
	}
	units := Units(s)
	b := make([]byte, 0, len(s))
	for i := 0; i < len(units); i++ {
		r := units[i]
		if utf16.IsSurrogate(r) {
			if i++; i < len(units) {
				r = utf16.DecodeRune(r, units[i])
			}
			if r <= 0xFFFF {
				return "", Throw("ArgumentException", "", "the text was cut in the middle of a character that takes two UTF-16 units")
			}
		}
		b = utf8.AppendRune(b, r)
	}
	return string(b), nil
}

// AppendUnit appends one UTF-16 unit.
func AppendUnit(b []byte, u rune) []byte {
	if utf16.IsSurrogate(u) {
		return append(b, 0xED, 0x80|byte(u>>6)&0x3F, 0x80|byte(u)&0x3F)
	}
	return utf8.AppendRune(b, u)
}

// FirstUnit decodes the first unit of a string from ToUnits, and gives its size in bytes.
func FirstUnit(s string) (u rune, size int) {
	if len(s) >= 3 && s[0] == 0xED {
		return 0xD000 | rune(s[1]&0x3F)<<6 | rune(s[2]&0x3F), 3
	}
	return utf8.DecodeRuneInString(s)
}

// Units decodes a string from ToUnits.
func Units(s string) []rune {
	units := make([]rune, 0, len(s))
	for s != "" {
		u, size := FirstUnit(s)
		units, s = append(units, u), s[size:]
	}
	return units
}

// JoinUnits undoes Units.
func JoinUnits(units []rune) string {
	b := make([]byte, 0, len(units))
	for _, u := range units {
		b = AppendUnit(b, u)
	}
	return string(b)
}

// Length counts UTF-16 units, in plain text or in a string from ToUnits.
func Length(s string) int {
	n := len(s)
	for i := range len(s) {
		if b := s[i]; b >= 0xF0 {
			n++
		} else if b&0xC0 == 0x80 {
			n--
		}
	}
	return n
}

// Offset is where unit number n begins in a string from ToUnits.
func Offset(s string, n int) int {
	for i := range len(s) {
		if s[i]&0xC0 != 0x80 {
			if n == 0 {
				return i
			}
			n--
		}
	}
	return len(s)
}

// Substring takes up to n units of plain text, from the 0-based unit start.
func Substring(s string, start, n int) (string, error) {
	s = ToUnits(s)
	s = s[Offset(s, start):]
	return FromUnits(s[:Offset(s, n)])
}

// CompareOrdinal orders plain text by UTF-16 unit, and gives -1, 0 or 1.
func CompareOrdinal(a, b string) int { return strings.Compare(ToUnits(a), ToUnits(b)) }

// Trim is String.Trim().
func Trim(s string) string { return strings.TrimSpace(s) }

// TrimStart is String.TrimStart().
func TrimStart(s string) string { return strings.TrimLeftFunc(s, unicode.IsSpace) }

// TrimEnd is String.TrimEnd().
func TrimEnd(s string) string { return strings.TrimRightFunc(s, unicode.IsSpace) }

// ToUpper is String.ToUpperInvariant().
func ToUpper(s string) string { return changeCase(s, strings.ToUpper, UpperUnit) }

// ToLower is String.ToLowerInvariant().
func ToLower(s string) string { return changeCase(s, strings.ToLower, LowerUnit) }

func changeCase(s string, ascii func(string) string, unit func(rune) rune) string {
	if isASCII(s) {
		return ascii(s)
	}
	units := Units(s)
	for i, u := range units {
		units[i] = unit(u)
	}
	return JoinUnits(units)
}

// UpperUnit is Char.ToUpperInvariant. Windows changes only letters that change back, which leaves µ, ı, ſ and ς alone,
// and its table predates Georgian and Cherokee capitals.
func UpperUnit(u rune) rune {
	if upper := unicode.ToUpper(u); unicode.ToLower(upper) == u && hasCaseInWindows(u) {
		return upper
	}
	return u
}

// LowerUnit is Char.ToLowerInvariant.
func LowerUnit(u rune) rune {
	if lower := unicode.ToLower(u); unicode.ToUpper(lower) == u && hasCaseInWindows(lower) {
		return lower
	}
	return u
}

func hasCaseInWindows(lower rune) bool {
	return lower <= 0xFFFF && (lower < 0x10D0 || lower > 0x10FF) && !unicode.Is(unicode.Cherokee, lower)
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

func isDigit(b byte) bool { return b-'0' <= 9 }

// runOf counts how many times the first byte of s repeats, itself included.
func runOf(s string) int {
	n := 1
	for n < len(s) && s[n] == s[0] {
		n++
	}
	return n
}
