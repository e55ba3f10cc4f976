package filter

import (
	"cmp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/message"
)

// An operator is the set of orders that satisfy it, one bit for each.
type operator uint8

const (
	less operator = 1 << iota
	equal
	greater
	incomparable

	notEqual = less | greater | incomparable
	exists   = notEqual | equal
)

var operators = map[string]operator{
	"==": equal, "!=": notEqual, "<": less, "<=": less | equal, ">": greater, ">=": greater | equal,
}

func (o operator) accepts(order datatype.Order) bool { return o&(1<<(order-datatype.Less)) != 0 }

// TextRules say which differences between texts do not count. SQL Server,
// which compares for BizTalk, usually ignores both.
type TextRules struct{ IgnoreCase, IgnoreTrailingSpaces bool }

func (r TextRules) areExact() bool { return r == TextRules{} }

// significant returns the part of text that counts for equality.
func (r TextRules) significant(text string) string {
	if r.IgnoreTrailingSpaces {
		return strings.TrimRight(text, " ")
	}
	return text
}

// Compare orders two texts.
func (r TextRules) Compare(a, b string) datatype.Order {
	for a != "" && b != "" {
		x, xSize := utf8.DecodeRuneInString(a)
		y, ySize := utf8.DecodeRuneInString(b)
		if x != y && r.IgnoreCase {
			x, y = fold(x), fold(y)
		}
		if x != y {
			return datatype.Order(cmp.Compare(x, y))
		}
		a, b = a[xSize:], b[ySize:]
	}
	if r.IgnoreTrailingSpaces { // the shorter is as if padded, so a tab sorts before its end
		return datatype.Order(cmp.Compare(firstAfterSpaces(a), firstAfterSpaces(b)))
	}
	return datatype.Order(cmp.Compare(len(a), len(b)))
}

func firstAfterSpaces(text string) byte { return cmp.Or(strings.TrimLeft(text, " "), " ")[0] }

// operand is a property and the way that a filter reads it. Clauses with equal
// operands can share an index.
type operand struct {
	definition message.Definition
	zone       *time.Location
	// TextRules is zero unless the property is compared as text.
	TextRules
	// seesWritten is set in queries, which also search unpromoted values.
	seesWritten bool
}

// clause is one test of one property.
type clause struct {
	operand
	text     string
	operator operator
	literal  string
	// value is the literal parsed, unless the property is compared as text.
	value datatype.Value
}

// isText reports whether values of t are compared as they are spelled.
func isText(t datatype.Type) bool {
	return !t.Ordered() && t != datatype.Boolean && t != datatype.HexBinary && t != datatype.Base64Binary
}

func (o *operand) read(properties message.Properties) (text string, found bool) {
	p, found := properties.Lookup(o.definition.Name)
	return p.Value, found && (p.Promoted || o.seesWritten)
}

func (o *operand) parse(text string) (datatype.Value, bool) {
	value, ok := o.definition.Type.Primitive().ParseString(text)
	return value.In(o.zone), ok
}

// appendKey appends bytes that are the same for texts that compare as equal.
func (o *operand) appendKey(dst []byte, text string) (key []byte, ok bool) {
	switch {
	case o.IgnoreCase:
		for _, r := range o.significant(text) {
			dst = utf8.AppendRune(dst, fold(r))
		}
		return dst, true
	case isText(o.definition.Type):
		return append(dst, o.significant(text)...), true
	default:
		value, ok := o.parse(text)
		return value.AppendKey(dst), ok
	}
}

func (c *clause) match(properties message.Properties) bool {
	text, found := c.read(properties)
	return found && c.accepts(text)
}

func (c *clause) accepts(text string) bool {
	switch {
	case c.operator == exists:
		return true
	case !c.areExact():
		return c.operator.accepts(c.Compare(text, c.literal))
	case isText(c.definition.Type):
		return c.operator.accepts(datatype.Order(strings.Compare(text, c.literal)))
	case c.definition.Type.Primitive() == datatype.Decimal: // the commonest, and it has no zone to apply
		value, ok := datatype.Decimal.ParseString(text)
		return ok && c.operator.accepts(value.Compare(c.value))
	default:
		value, ok := c.parse(text)
		return ok && c.operator.accepts(value.Compare(c.value))
	}
}

// condition is for trying on millions of values, so it has short cuts for equality.
func (c *clause) condition() message.Condition {
	condition := message.Condition{Name: c.definition.Name, Accepts: c.accepts}
	switch {
	case c.operator != equal || !c.areExact():
	case isText(c.definition.Type):
		condition.Only, condition.Accepts = c.literal, func(text string) bool { return text == c.literal }
	case c.definition.Type.Primitive() == datatype.Decimal:
		inEverySpelling := strings.Trim(datatype.Trim(c.literal), "+-.0")
		condition.Accepts = func(text string) bool { return strings.Contains(text, inEverySpelling) && c.accepts(text) }
	}
	return condition
}

// fold maps every case of a letter to one. It goes through upper case so that
// both of the Greek small sigmas meet.
func fold(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }
