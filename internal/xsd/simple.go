package xsd

import (
	"errors"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/datatype"
)

// SimpleType is the type of a text or an attribute's value, with all the facets
// that it inherits.
type SimpleType struct {
	// Builtin is the built-in type that it restricts. That of a union, or of a
	// list other than the three built-in ones, is AnySimpleType.
	Builtin datatype.Type

	method  method
	space   datatype.WhiteSpace
	item    *SimpleType   // of a list
	members []*SimpleType // of a union
	tries   int           // its members, and theirs, and so on

	patterns                    []patternFacet // all must match
	enumeration                 *enumeration
	lower, upper                *bound
	minLength, maxLength        int
	totalDigits, fractionDigits int
}

// method is the least work that checks a text against a type.
type method uint8

const (
	checkNothing method = iota // any text will do
	checkForm                  // a built-in type with no facets
	checkString                // a string with facets, which needs no parsing
	checkAtom
	checkList
	checkUnion
)

func newSimpleType(builtin datatype.Type) *SimpleType {
	return &SimpleType{Builtin: builtin, space: builtin.WhiteSpace(), maxLength: Unbounded, totalDigits: Unbounded, fractionDigits: Unbounded}
}

func builtinSimpleType(builtin datatype.Type) *SimpleType {
	t := newSimpleType(builtin)
	if item, isList := builtin.Item(); isList {
		t.item, t.minLength = builtinSimpleType(item), 1
	}
	t.plan()
	return t
}

func listOf(item *SimpleType) *SimpleType {
	t := newSimpleType(datatype.AnySimpleType)
	t.item, t.space, t.tries = item, datatype.Collapse, item.tries
	t.plan()
	return t
}

func unionOf(members []*SimpleType) *SimpleType {
	t := newSimpleType(datatype.AnySimpleType)
	t.members = members
	for _, member := range members {
		t.tries += 1 + member.tries
	}
	t.plan()
	return t
}

// plan chooses the method, once the facets are known.
func (t *SimpleType) plan() {
	plain := len(t.patterns) == 0 && t.enumeration == nil && t.lower == nil && t.upper == nil &&
		!t.limitsLength() && t.totalDigits == Unbounded && t.fractionDigits == Unbounded
	switch b := t.Builtin; {
	case t.item != nil:
		t.method = checkList
	case t.members != nil:
		t.method = checkUnion
	case b == datatype.String || b == datatype.NormalizedString || b == datatype.Token || b == datatype.AnySimpleType:
		if t.method = checkString; plain {
			t.method = checkNothing
		}
	case plain && !t.qualified() && b != datatype.ID && b != datatype.IDRef:
		t.method = checkForm
	default:
		t.method = checkAtom
	}
}

func (t *SimpleType) limitsLength() bool { return t.minLength > 0 || t.maxLength != Unbounded }

// qualified reports whether values have a prefix to resolve.
func (t *SimpleType) qualified() bool {
	return t.Builtin == datatype.QName || t.Builtin == datatype.Notation
}

// refers reports whether a value may hold an IDREF.
func (t *SimpleType) refers() bool {
	return t.Builtin == datatype.IDRef || t.item != nil && t.item.refers() || slices.ContainsFunc(t.members, (*SimpleType).refers)
}

// Check returns nil if text is a value of the type, and else says why it is not.
// No prefix is in scope for a QName.
func (t *SimpleType) Check(text string) error {
	var c checker
	if c.check(t, []byte(text), false) {
		return nil
	}
	return errors.New(c.explain())
}

func (c *compiler) simpleType(at source) *Type {
	t := &Type{
		Base:      anySimpleType(),
		Simple:    anySimpleType().Simple,
		derivedBy: byRestriction,
		final:     at.derivations("final", byExtension|byRestriction|byList|byUnion, at.doc.final),
	}
	body, ok := at.child("restriction", "list", "union")
	if !ok {
		return t
	}
	switch body.tag() {
	case "restriction":
		// Facets would only be more errors on a base that is missing.
		if base := c.simpleBase(body, "base", byRestriction); base != nil {
			t.Base, t.members, t.Simple = base, base.members, c.restrict(body, base.Simple)
		}
	case "list":
		if item := c.simpleBase(body, "itemType", byList); item != nil {
			if item.Simple.item != nil {
				body.errorf("the items of a list cannot be lists")
			}
			t.Simple = listOf(item.Simple)
		}
	default:
		c.union(body, t)
	}
	return t
}

// simpleBase returns the simple type that at builds on, or nil after an error.
func (c *compiler) simpleBase(at source, attribute string, by derivations) *Type {
	if _, inline := at.child("simpleType"); !inline && !at.has(attribute) {
		at.errorf("xs:%s needs a %s attribute or an xs:simpleType", at.tag(), attribute)
	}
	base := c.typeOf(at, attribute)
	if simpleOnly(at, base) != base {
		return nil
	}
	checkFinal(at, base, by)
	return base
}

// simpleOnly returns t if it is a simple type, and else xs:anySimpleType.
func simpleOnly(at source, t *Type) *Type {
	switch {
	case t == nil:
	case t.complex:
		at.errorf("xs:%s needs a simple type, but %s is complex", at.tag(), describeType(t))
	default:
		return t
	}
	return anySimpleType()
}

// maxUnionMembers bounds a union, whose size can double at each level as a group's can.
const maxUnionMembers = 10_000

func (c *compiler) union(at source, t *Type) {
	names, _ := at.token("memberTypes")
	for name := range strings.FieldsSeq(names) {
		t.members = append(t.members, simpleOnly(at, c.namedType(at, name)))
	}
	for child := range at.children() {
		t.members = append(t.members, c.simpleType(child))
	}
	if len(t.members) == 0 {
		at.errorf("xs:union needs a memberTypes attribute or an xs:simpleType")
		return
	}
	var members []*SimpleType
	for _, member := range t.members {
		checkFinal(at, member, byUnion)
		members = append(members, member.Simple)
	}
	if t.Simple = unionOf(members); t.Simple.tries > maxUnionMembers {
		at.errorf("this union has more than %d members once those of its members are written out, which is the limit; flatten it", maxUnionMembers)
		t.Simple, t.members = anySimpleType().Simple, nil
	}
}
