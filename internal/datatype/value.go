package datatype

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"
	"unsafe"
)

// Value is a point in the value space of a primitive type. It borrows the text
// that it was parsed from; Clone it to keep it longer. Compare values with
// Compare or Equal, not with ==.
type Value struct {
	// text is the value of a string, the encoded form of binary data, the local
	// part of a QName, or a decimal's whole digits without leading zeros.
	text string
	// fraction holds the digits after the point of a decimal or of seconds,
	// without trailing zeros. A QName keeps its namespace here.
	fraction string
	// number is a boolean's 0 or 1, a float's 64 bits, a duration's seconds, or
	// the seconds from 1970 to the start of a date or time.
	number    int64
	months    int64
	primitive Type
	negative  bool
	zoned     bool
}

// Valid reports whether text, after t's treatment of white space, is in t's
// lexical space and range. The caller need not normalise it. It never allocates.
func (t Type) Valid(text []byte) bool { return t.ValidString(borrow(text)) }

// ValidString is Valid for a string.
func (t Type) ValidString(text string) bool {
	switch t {
	case String, NormalizedString, Token, AnySimpleType:
		return true
	case Float, Double:
		return validFloat(Trim(text))
	default:
		var v Value
		return v.parse(t, text)
	}
}

// Parse returns the value of text, and whether text is valid. It drops white
// space at the ends if t collapses it; white space inside a token, URI or list
// is the caller's to Normalize. A QName comes back unresolved: see Qualified.
func (t Type) Parse(text []byte) (v Value, ok bool) {
	ok = v.Parse(t, text)
	return v, ok
}

// Parse is Type.Parse in place, which spares a copy.
func (v *Value) Parse(t Type, text []byte) bool {
	*v = Value{}
	return v.parse(t, borrow(text))
}

// ParseString is Parse for a string. Its result needs no Clone.
func (t Type) ParseString(text string) (v Value, ok bool) {
	ok = v.parse(t, text)
	return v, ok
}

// Qualified returns the value of a QName or NOTATION whose prefix has been resolved.
func (t Type) Qualified(namespace string, local []byte) Value {
	return Value{primitive: t, text: borrow(local), fraction: namespace}
}

// borrow views text as a string, so that one parser serves both without a copy.
func borrow(text []byte) string {
	return unsafe.String(unsafe.SliceData(text), len(text))
}

func (v *Value) parse(t Type, text string) bool {
	v.primitive = t.Primitive()
	if t.WhiteSpace() == Collapse {
		text = Trim(text)
	}
	switch v.primitive {
	case Decimal:
		return v.parseDecimal(t, text)
	case Boolean:
		if text == "true" || text == "1" {
			v.number = 1
		}
		return v.number == 1 || text == "false" || text == "0"
	case Float, Double:
		return v.parseFloat(text)
	case Duration:
		return v.parseDuration(text)
	case DateTime, Time, Date, GYearMonth, GYear, GMonthDay, GDay, GMonth:
		return v.parseCalendar(text)
	case AnySimpleType:
		v.primitive = String
	default:
	}
	v.text = text
	return validText(t, text)
}

// Clone returns an equal value that borrows nothing.
func (v Value) Clone() Value {
	v.text, v.fraction = strings.Clone(v.text), strings.Clone(v.fraction)
	return v
}

// Primitive is the type whose value space holds v.
func (v Value) Primitive() Type { return v.primitive }

// Bool is the value of a boolean.
func (v Value) Bool() bool { return v.number == 1 }

// Order is the result of a comparison.
type Order int8

// XSD's order is partial, so there are four results.
const (
	Less Order = iota - 1
	Equal
	Greater
	Incomparable
)

// Compare orders v against w as XSD 1.0 does. Values of different primitive
// types are incomparable, as are NaN and a number, one month and 30 days, and
// times within 14 hours of each other when only one has a zone. For the types
// that XSD does not order, the result is Equal or Incomparable.
func (v Value) Compare(w Value) Order { return Compare(&v, &w) }

// Compare is Value.Compare without the copies, which cost more than comparing numbers does.
func Compare(v, w *Value) Order {
	if v.primitive != w.primitive {
		return Incomparable
	}
	var equal bool
	switch v.primitive {
	case Decimal:
		return compareDecimals(v, w)
	case Float, Double:
		a, b := v.float(), w.float()
		if math.IsNaN(a) != math.IsNaN(b) {
			return Incomparable
		}
		return Order(cmp.Compare(a, b))
	case Duration:
		return compareDurations(v, w)
	case DateTime, Time, Date, GYearMonth, GYear, GMonthDay, GDay, GMonth:
		return compareInstants(v, w)
	case HexBinary:
		equal = strings.EqualFold(v.text, w.text)
	case Base64Binary:
		equal = string(v.AppendKey(nil)) == string(w.AppendKey(nil))
	default:
		equal = v.text == w.text && v.fraction == w.fraction && v.number == w.number
	}
	if equal {
		return Equal
	}
	return Incomparable
}

// Equal reports whether v and w are the same value. NaN equals itself.
func (v Value) Equal(w Value) bool { return v.Compare(w) == Equal }

// AppendKey appends bytes that are the same for two values exactly when they
// are Equal. No key is the start of another, so keys may be joined into the
// key of a list or a tuple.
func (v Value) AppendKey(dst []byte) []byte {
	kind := byte(v.primitive) << 2
	if v.negative {
		kind |= 1
	}
	if v.zoned {
		kind |= 2
	}
	const longestKeyPart = 128
	dst = append(dst, kind)
	// XML text holds no zero byte, so one can end each piece of it.
	switch v.primitive {
	case String:
		return append(append(dst, v.text...), 0)
	case HexBinary, Base64Binary:
		for _, c := range []byte(v.text) {
			if v.primitive == HexBinary {
				c |= 'a' - 'A'
			}
			if !isSpace(c) {
				dst = append(dst, c)
			}
		}
		return append(dst, 0)
	default:
		dst = binary.AppendVarint(binary.AppendVarint(dst, v.number), v.months)
		dst = append(append(dst, v.text...), 0)
		if len(v.fraction) > longestKeyPart { // a namespace, which a short prefix may stand for many times
			return append(fmt.Appendf(dst, "\x01%x", sha256.Sum256([]byte(v.fraction))), 0)
		}
		return append(append(dst, v.fraction...), 0)
	}
}

// Length is what the length facets measure: the characters of a string or URI,
// the octets of binary data, or the items of a list. The facets do not
// constrain other types, QName and NOTATION included; for them ok is false.
func (v Value) Length() (length int, ok bool) {
	switch v.primitive {
	case String, AnyURI:
		return utf8.RuneCountInString(v.text), true
	case HexBinary:
		return len(v.text) / 2, true
	case Base64Binary:
		return base64Octets(v.text)
	case NMTokens, IDRefs, Entities:
		for item, rest := CutItem(v.text); item != ""; item, rest = CutItem(rest) {
			length++
		}
		return length, true
	default:
		return 0, false
	}
}
