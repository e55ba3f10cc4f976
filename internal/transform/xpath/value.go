package xpath

import (
	"math"
	"strconv"
)

// Kind is the type of a value.
type Kind uint8

// The types of XPath, and the one that XSLT adds.
const (
	String Kind = iota
	Number
	Boolean
	NodeSet
	Fragment // a result tree fragment
	// Any is the type of an expression whose type is known only when it runs.
	Any
)

func (k Kind) String() string {
	return [...]string{"string", "number", "boolean", "node-set", "result tree fragment", "value"}[k]
}

// Value is the result of an expression. The zero value is the empty string.
type Value struct {
	kind   Kind
	number float64 // a boolean is 0 or 1
	text   string
	nodes  []Node // a fragment has its root here, unless it is plain text
}

// StringValue returns a string.
func StringValue(s string) Value { return Value{text: s} }

// NumberValue returns a number.
func NumberValue(f float64) Value { return Value{kind: Number, number: f} }

// BooleanValue returns a boolean.
func BooleanValue(b bool) Value { return Value{kind: Boolean, number: booleanNumber(b)} }

// NodesValue returns a node-set. The nodes are distinct and in document order.
func NodesValue(nodes []Node) Value { return Value{kind: NodeSet, nodes: nodes} }

// TextFragment returns a result tree fragment that is plain text.
func TextFragment(s string) Value { return Value{kind: Fragment, text: s} }

// Kind is the value's type.
func (v Value) Kind() Kind { return v.kind }

// Nodes returns a node-set's nodes, or the root of a fragment that is more
// than plain text. Do not change them.
func (v Value) Nodes() []Node { return v.nodes }

// String converts as string() does.
func (v Value) String() string {
	switch v.kind {
	case Number:
		return FormatNumber(v.number)
	case Boolean:
		return strconv.FormatBool(v.number != 0)
	case NodeSet:
		return firstOf(v.nodes).String()
	}
	return v.text
}

// Number converts as number() does.
func (v Value) Number() float64 {
	if v.kind == Number || v.kind == Boolean {
		return v.number
	}
	return ParseNumber(v.String())
}

// Boolean converts as boolean() does.
func (v Value) Boolean() bool {
	switch v.kind {
	case String:
		return v.text != ""
	case NodeSet:
		return len(v.nodes) > 0
	case Fragment:
		return true
	}
	return numberBoolean(v.number)
}

func firstOf(nodes []Node) Node {
	if len(nodes) == 0 {
		return Node{}
	}
	return nodes[0]
}

func booleanNumber(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func numberBoolean(f float64) bool { return f < 0 || f > 0 }

// FormatNumber converts as string() does.
func FormatNumber(f float64) string { return string(appendNumber(make([]byte, 0, 24), f)) }

func appendNumber(dst []byte, f float64) []byte {
	switch {
	case math.Abs(f) < 1e15 && f == float64(int64(f)):
		return strconv.AppendInt(dst, int64(f), 10)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	}
	start := len(dst)
	if dst = strconv.AppendFloat(dst, f, 'f', -1, 64); len(dst)-start > 16 && f != math.Trunc(f) {
		centreLastDigit(dst[start:], f)
	}
	return dst
}

// centreLastDigit ends a number as .NET does where several digits would read back as f: with the middle one, or else
// the lower of the two there. So 1.1 * 1.1 is 1.2100000000000001, though 2 would be closer.
func centreLastDigit(text []byte, f float64) {
	last := &text[len(text)-1]
	readsBack := func(digit byte) bool {
		*last = digit
		read, _ := strconv.ParseFloat(view(text), 64)
		return read == f
	}
	low, high := *last, *last
	for low > '0' && readsBack(low-1) {
		low--
	}
	for high < '9' && readsBack(high+1) {
		high++
	}
	*last = (low + high) / 2
}

// ParseNumber converts as number() does. There is no plus sign and no exponent, in XPath or in .NET Framework.
func ParseNumber(s string) float64 {
	s = TrimSpace(s)
	var mantissa int64
	sign, scale, digits, point := 1.0, 1.0, 0, false
	for i := range len(s) {
		switch c := s[i]; {
		case '0' <= c && c <= '9':
			mantissa = mantissa*10 + int64(c-'0')
			if digits++; point {
				scale *= 10
			}
		case c == '.' && !point:
			point = true
		case c == '-' && i == 0:
			sign = -1
		default:
			return math.NaN()
		}
	}
	switch {
	case digits == 0:
		return math.NaN()
	case digits <= 15: // both operands are exact, so the quotient is rounded correctly
		return sign * float64(mantissa) / scale
	}
	f, _ := strconv.ParseFloat(s, 64) // out of range gives an infinity, as it should
	return f
}

// Round rounds as round() does: halves go up.
func Round(f float64) float64 {
	rounded := math.Floor(f)
	if f-rounded >= 0.5 {
		rounded++
	}
	return math.Copysign(rounded, f)
}

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r') }

// TrimSpace removes XML's white space from both ends.
func TrimSpace(s string) string {
	for s != "" && isSpace(s[0]) {
		s = s[1:]
	}
	for s != "" && isSpace(s[len(s)-1]) {
		s = s[:len(s)-1]
	}
	return s
}

// IsSpace reports whether s is white space at most.
func IsSpace(s string) bool { return TrimSpace(s) == "" }
