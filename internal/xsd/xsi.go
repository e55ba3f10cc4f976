package xsd

import (
	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// The attributes that any element may have.
var (
	xsiType                      = xmlscan.NewName(InstanceNamespace, "type")
	xsiNil                       = xmlscan.NewName(InstanceNamespace, "nil")
	xsiSchemaLocation            = xmlscan.NewName(InstanceNamespace, "schemaLocation")
	xsiNoNamespaceSchemaLocation = xmlscan.NewName(InstanceNamespace, "noNamespaceSchemaLocation")
)

// actualType returns the type that the element is to have, or nil after an error.
func (v *Validator) actualType(s *xmlscan.Scanner, decl *Element, attribute *xmlscan.Attr) *Type {
	if decl.lacks != nil {
		v.report(s, cannotValidate, "element", wording.Quote(decl.Name.Local()), decl.lacks)
		return nil
	}
	if decl.Abstract {
		v.report(s, "element %s is abstract; expected a member of its substitution group", wording.Quote(decl.Name.Local()))
		return nil
	}
	if attribute == nil {
		v.report(s, "%s is abstract; expected an xsi:type attribute that names a type derived from it", describeType(decl.Type))
		return nil
	}
	switch t := v.namedType(s, attribute); {
	case t == nil:
	case t.Abstract:
		v.reportAttribute(s, attribute, "%s is abstract; expected a type derived from it", describeType(t))
	case t.derivesFrom(decl.Type, decl.block|decl.Type.block):
		return t
	case t.derivesFrom(decl.Type, 0):
		v.reportAttribute(s, attribute, "the schema blocks %s from standing for %s", describeType(t), describeType(decl.Type))
	default:
		v.reportAttribute(s, attribute, "%s is not derived from the element's own, %s", describeType(t), describeType(decl.Type))
	}
	return nil
}

// knownType is what an xsi:type value was last found to mean.
type knownType struct {
	schema *Schema
	typ    *Type
}

// namedType returns the type that an xsi:type names, or nil after an error.
func (v *Validator) namedType(s *xmlscan.Scanner, attribute *xmlscan.Attr) *Type {
	text := datatype.Trim(s.Value(attribute))
	prefix, local := cutPrefix(text)
	namespace, bound := s.LookupPrefix(prefix)
	if known := v.types[string(text)]; known.schema == v.schema && known.typ.Name.Space() == namespace && (bound || len(prefix) == 0) {
		return known.typ
	}
	if !v.check(builtinAttribute(xsiType).Type, text, false) {
		v.reportAttribute(s, attribute, "%s", v.explain())
		return nil
	}
	name := xmlscan.NewName(namespace, string(local))
	t := v.schema.namedType(name)
	if t == nil {
		v.reportAttribute(s, attribute, "type %s is not declared%s", describeName(name), v.hint(typeKind, name))
		return nil
	}
	if lacks := v.schema.lacks(typeKind, name); lacks != nil {
		v.reportAttribute(s, attribute, cannotValidate, "type", describeName(name), lacks)
		return nil
	}
	remember(&v.types, string(text), len(text), knownType{v.schema, t})
	return t
}

func (v *Validator) isNil(s *xmlscan.Scanner, decl *Element, attribute *xmlscan.Attr) bool {
	text := s.Value(attribute)
	value, ok := datatype.Boolean.Parse(text)
	switch {
	case !ok:
		v.reportAttribute(s, attribute, "value %s is not allowed; expected true or false", wording.Quote(text))
	case decl == builtin().undeclared:
		return false
	case !decl.Nillable:
		v.reportAttribute(s, attribute, "element %s is not nillable; expected no xsi:nil attribute", wording.Quote(decl.Name.Local()))
	case value.Bool() && decl.Default != nil && decl.Default.Fixed:
		v.reportAttribute(s, attribute, "element %s cannot be nil; expected the fixed value %s", wording.Quote(decl.Name.Local()), wording.Quote(decl.Default.Text))
	}
	return ok && value.Bool()
}
