package datatype

import (
	"cmp"
	"math"
	"strconv"
	"strings"
)

func (v *Value) parseDecimal(t Type, s string) bool {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		v.negative = s[0] == '-'
		s = s[1:]
	}
	whole, rest := cutDigits(s)
	digits := len(whole)
	if rest != "" {
		if t != Decimal || rest[0] != '.' {
			return false
		}
		fraction, rest := cutDigits(rest[1:])
		if rest != "" {
			return false
		}
		digits += len(fraction)
		v.fraction = trimTrailingZeros(fraction)
	}
	for whole != "" && whole[0] == '0' {
		whole = whole[1:]
	}
	v.text = whole
	if whole == "" && v.fraction == "" {
		v.negative = false
	}
	return digits > 0 && (t == Decimal || v.inRange(t))
}

// inRange checks a whole number against the bounds of the integer type t.
func (v *Value) inRange(t Type) bool {
	var lowest, highest string // magnitudes, and "" is zero
	switch t {
	case NonPositiveInteger:
		return v.negative || v.text == ""
	case NegativeInteger:
		return v.negative
	case NonNegativeInteger:
		return !v.negative
	case PositiveInteger:
		return !v.negative && v.text != ""
	case Long:
		lowest, highest = "9223372036854775808", "9223372036854775807"
	case Int:
		lowest, highest = "2147483648", "2147483647"
	case Short:
		lowest, highest = "32768", "32767"
	case Byte:
		lowest, highest = "128", "127"
	case UnsignedLong:
		highest = "18446744073709551615"
	case UnsignedInt:
		highest = "4294967295"
	case UnsignedShort:
		highest = "65535"
	case UnsignedByte:
		highest = "255"
	default:
		return true
	}
	limit := highest
	if v.negative {
		limit = lowest
	}
	return len(v.text) < len(limit) || len(v.text) == len(limit) && v.text <= limit
}

// compareDecimals works on the digits, so it is exact at any size.
func compareDecimals(v, w *Value) Order {
	order := 1
	if v.negative == w.negative {
		order = cmp.Compare(len(v.text), len(w.text))
	}
	if order == 0 {
		order = strings.Compare(v.text, w.text)
	}
	if order == 0 {
		order = strings.Compare(v.fraction, w.fraction)
	}
	if v.negative {
		order = -order
	}
	return Order(order)
}

// TotalDigits is the least totalDigits facet that admits the decimal v.
func (v *Value) TotalDigits() int { return max(1, len(v.text)+len(v.fraction)) }

// FractionDigits is the least fractionDigits facet that admits the decimal v.
func (v *Value) FractionDigits() int { return len(v.fraction) }

func validFloat(s string) bool {
	whole, rest := cutDigits(trimSign(s))
	var fraction string
	if rest != "" && rest[0] == '.' {
		fraction, rest = cutDigits(rest[1:])
	}
	if whole == "" && fraction == "" {
		return s == "INF" || s == "-INF" || s == "NaN"
	}
	if rest != "" && (rest[0] == 'e' || rest[0] == 'E') {
		exponent, rest := cutDigits(trimSign(rest[1:]))
		return exponent != "" && rest == ""
	}
	return rest == ""
}

func (v *Value) parseFloat(s string) bool {
	if !validFloat(s) {
		return false
	}
	bits := 64
	if v.primitive == Float {
		bits = 32
	}
	// The only error left is overflow, which rounds to infinity as it should.
	f, _ := strconv.ParseFloat(s, bits)
	if f != 0 { // XSD 1.0 has one zero
		v.number = int64(math.Float64bits(f))
	}
	return true
}

func (v *Value) float() float64 {
	return math.Float64frombits(uint64(v.number))
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func cutDigits(s string) (digits, rest string) {
	i := 0
	for i < len(s) && isDigit(s[i]) {
		i++
	}
	return s[:i], s[i:]
}

func trimSign(s string) string {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		return s[1:]
	}
	return s
}

func trimTrailingZeros(digits string) string {
	for digits != "" && digits[len(digits)-1] == '0' {
		digits = digits[:len(digits)-1]
	}
	return digits
}

// wholeNumber converts digits, and fails above limit, which is below 2^59.
func wholeNumber(digits string, limit int64) (n int64, ok bool) {
	for i := range len(digits) {
		if n = n*10 + int64(digits[i]-'0'); n > limit {
			return 0, false
		}
	}
	return n, true
}
