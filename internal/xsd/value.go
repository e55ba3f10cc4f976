package xsd

import (
	"bytes"
	"unicode/utf8"

	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// checker checks texts against simple types, reusing its buffers.
type checker struct {
	// A QName's prefix is looked up in the schema for a constant, and else in the document.
	constant *xmlscan.Element
	scanner  *xmlscan.Scanner

	scratch []byte
	// key identifies the last value checked, if that was asked for: two values are
	// equal exactly when their keys are.
	key []byte
	// identifiers gathers the IDs and IDREFs met, for the validator to take.
	identifiers []identifier
	// matched is the member of a union that accepted the text.
	matched *SimpleType
	fault   fault
}

type identifier struct {
	text      string
	reference bool
}

// fault is why a text was refused. It is put into words only when asked, since
// the members of a union refuse many texts that turn out to be valid.
type fault struct {
	broken requirement
	t      *SimpleType
	text   []byte
	// number is the length or the digits found, or the index of the pattern.
	number int
}

type requirement uint8

const (
	badForm requirement = iota
	badPrefix
	badPattern
	badEnumeration
	badLength
	badLower
	badUpper
	badTotalDigits
	badFractionDigits
	badUnion
)

func (c *checker) refuse(broken requirement, t *SimpleType, text []byte, number int) bool {
	c.fault = fault{broken, t, text, number}
	return false
}

// check reports whether text is a value of t. If keyed, it also sets c.key.
func (c *checker) check(t *SimpleType, text []byte, keyed bool) bool {
	c.key = c.key[:0]
	return c.value(t, text, keyed)
}

// checkConstant is check for a value written in a schema.
func (c *checker) checkConstant(t *SimpleType, value *Constant, keyed bool) bool {
	c.constant = value.source
	ok := c.check(t, []byte(value.Text), keyed)
	c.constant = nil
	return ok
}

// equals reports whether the last value checked, with a key, is the constant.
func (c *checker) equals(t *SimpleType, value *Constant) bool {
	found, ids := len(c.key), len(c.identifiers)
	// The constant's text and then its key go after the key that is there.
	c.key = append(c.key, value.Text...)
	wanted := len(c.key)
	c.constant = value.source
	ok := c.value(t, c.key[found:wanted], true) && bytes.Equal(c.key[:found], c.key[wanted:])
	c.constant, c.key, c.identifiers = nil, c.key[:found], c.identifiers[:ids]
	return ok
}

// value is check, but appends to the key.
func (c *checker) value(t *SimpleType, text []byte, keyed bool) bool {
	switch t.method {
	case checkNothing, checkString:
		return c.plainString(t, text, keyed)
	case checkForm:
		if !keyed {
			return t.Builtin.Valid(text) || c.refuse(badForm, t, text, 0)
		}
		return c.atom(t, text, keyed)
	case checkList:
		return c.list(t, text, keyed)
	case checkUnion:
		return c.union(t, text, keyed)
	default:
		return c.atom(t, text, keyed)
	}
}

func (c *checker) plainString(t *SimpleType, text []byte, keyed bool) bool {
	if t.space != datatype.Preserve {
		text = t.space.Normalize(text, &c.scratch)
	}
	if t.enumeration != nil && !t.enumeration.has(text) {
		return c.refuse(badEnumeration, t, text, 0)
	}
	// A character is one to four bytes, which mostly settles it without counting.
	if len(text) > t.maxLength || (len(text)+utf8.UTFMax-1)/utf8.UTFMax < t.minLength {
		if !c.length(t, text, utf8.RuneCount(text)) {
			return false
		}
	}
	if keyed {
		value, _ := datatype.String.Parse(text)
		c.key = value.AppendKey(c.key)
	}
	return len(t.patterns) == 0 || c.patterns(t, text)
}

func (c *checker) atom(t *SimpleType, text []byte, keyed bool) bool {
	if t.Builtin.Ordered() { // white space inside a number or a date makes it invalid anyway
		text = datatype.Trim(text)
	} else {
		text = t.space.Normalize(text, &c.scratch)
	}
	var value datatype.Value
	if !value.Parse(t.Builtin, text) {
		return c.refuse(badForm, t, t.space.Normalize(text, &c.scratch), 0)
	}
	if t.qualified() {
		prefix, local := cutPrefix(text)
		namespace, ok := c.namespace(prefix)
		if !ok && len(prefix) > 0 {
			return c.refuse(badPrefix, t, text, 0)
		}
		value = t.Builtin.Qualified(namespace, local)
	}
	if !c.limits(t, text, &value) || len(t.patterns) > 0 && !c.patterns(t, text) {
		return false
	}
	if keyed || t.enumeration != nil {
		start := len(c.key)
		c.key = value.AppendKey(c.key)
		if !c.listed(t, text, start) {
			return false
		}
	}
	if t.Builtin == datatype.ID || t.Builtin == datatype.IDRef {
		c.identifiers = append(c.identifiers, identifier{string(text), t.Builtin == datatype.IDRef})
	}
	return true
}

func (c *checker) namespace(prefix []byte) (string, bool) {
	switch {
	case c.constant != nil:
		return c.constant.LookupPrefix(string(prefix))
	case c.scanner != nil:
		return c.scanner.LookupPrefix(prefix)
	default:
		return "", false
	}
}

func (c *checker) limits(t *SimpleType, text []byte, value *datatype.Value) bool {
	switch {
	case t.lower != nil && !t.lower.admits(value, datatype.Greater):
		return c.refuse(badLower, t, text, 0)
	case t.upper != nil && !t.upper.admits(value, datatype.Less):
		return c.refuse(badUpper, t, text, 0)
	case t.fractionDigits != Unbounded && value.FractionDigits() > t.fractionDigits:
		return c.refuse(badFractionDigits, t, text, value.FractionDigits())
	case t.totalDigits != Unbounded && value.TotalDigits() > t.totalDigits:
		return c.refuse(badTotalDigits, t, text, value.TotalDigits())
	case t.limitsLength():
		length, measured := value.Length()
		return !measured || c.length(t, text, length)
	default:
		return true
	}
}

func (c *checker) length(t *SimpleType, text []byte, length int) bool {
	return t.minLength <= length && length <= t.maxLength || c.refuse(badLength, t, text, length)
}

func (c *checker) patterns(t *SimpleType, text []byte) bool {
facets:
	for i := range t.patterns {
		for _, p := range t.patterns[i].patterns {
			if p.Match(text) {
				continue facets
			}
		}
		return c.refuse(badPattern, t, text, i)
	}
	return true
}

// listed checks the key from start onwards against t's enumeration.
func (c *checker) listed(t *SimpleType, text []byte, start int) bool {
	return t.enumeration == nil || t.enumeration.has(c.key[start:]) || c.refuse(badEnumeration, t, text, 0)
}

func (c *checker) list(t *SimpleType, text []byte, keyed bool) bool {
	// Items hold no white space, so checking them leaves the scratch buffer alone.
	text = t.space.Normalize(text, &c.scratch)
	start, length := len(c.key), 0
	for item, rest := datatype.CutItem(text); len(item) > 0; item, rest = datatype.CutItem(rest) {
		if !c.value(t.item, item, keyed || t.enumeration != nil) {
			return false
		}
		length++
	}
	return c.length(t, text, length) && c.patterns(t, text) && c.listed(t, text, start)
}

func (c *checker) union(t *SimpleType, text []byte, keyed bool) bool {
	start, ids := len(c.key), len(c.identifiers)
	for _, member := range t.members {
		if c.value(member, text, keyed || t.enumeration != nil) {
			if member.method != checkUnion {
				c.matched = member
			}
			return (len(t.patterns) == 0 || c.patterns(t, c.matched.space.Normalize(text, &c.scratch))) && c.listed(t, text, start)
		}
		c.key, c.identifiers = c.key[:start], c.identifiers[:ids]
	}
	return c.refuse(badUnion, t, text, 0)
}
