package json

import (
	"bytes"

	"github.com/cockroachdb/apd/v3"

	"github.com/postroom-io/postroom/internal/datatype"
)

// Numbers are handled as text, so that no digit is ever rounded.

// largestExponent keeps a few bytes of input from becoming millions of zeros.
const largestExponent = 1000

// appendXMLNumber appends a JSON number. xs:decimal has no exponent, and xs:integer no ".0".
func appendXMLNumber(dst, number []byte, kind valueKind, hasExponent bool) []byte {
	if hasExponent && (kind == decimalKind || kind == integerKind) && len(number) <= largestExponent {
		if d, _, err := apd.NewFromString(string(number)); err == nil && max(d.Exponent, -d.Exponent) <= largestExponent {
			if d.IsZero() {
				d.Exponent = min(d.Exponent, 0)
			}
			number = d.Append(nil, 'f')
		}
	}
	if kind == integerKind {
		if point := bytes.IndexByte(number, '.'); point >= 0 && len(bytes.TrimRight(number, "0")) == point+1 {
			number = number[:point]
		}
	}
	return append(dst, number...)
}

// appendJSONNumber appends an XML number without what JSON forbids: a plus, leading
// zeros, and a point with no digit on one side. It reports false for anything else.
func appendJSONNumber(dst, text []byte) (_ []byte, ok bool) {
	if last := text[len(text)-1]; last > '9' || !datatype.Double.Valid(text) { // INF and NaN end in letters
		return dst, false
	}
	if text[0] == '-' {
		dst = append(dst, '-')
	}
	text = bytes.TrimLeft(text, "+-0")
	if len(text) == 0 || !isDigit(text[0]) {
		dst = append(dst, '0')
	}
	if whole, rest, found := bytes.Cut(text, []byte(".")); found && (len(rest) == 0 || !isDigit(rest[0])) {
		dst, text = append(dst, whole...), rest
	}
	return append(dst, text...), true
}

func isDigit(c byte) bool { return c-'0' <= 9 }
