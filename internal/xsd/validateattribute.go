package xsd

import (
	"slices"

	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

func (v *Validator) checkAttributes(s *xmlscan.Scanner, t *Type) {
	attributes := s.Attrs()
	next, required := 0, 0
	for i := range attributes {
		attribute := &attributes[i]
		// Attributes mostly come in the order of their declarations.
		switch rest := t.Attributes[next:]; {
		case len(rest) > 0 && rest[0].Name == attribute.Name:
		case len(rest) > 1 && rest[1].Name == attribute.Name:
			next++
		default:
			declared, ok := t.attributeIndex[attribute.Name]
			if !ok {
				if v.checkUndeclaredAttribute(s, t, attribute); v.full() {
					return
				}
				continue
			}
			next = declared
		}
		use := t.Attributes[next]
		next++
		if use.Required {
			required++
		}
		switch {
		case use.Default != nil:
			v.checkAttribute(s, use, attribute)
		case use.Type.method == checkNothing:
		case !v.check(use.Type, s.Value(attribute), false):
			v.reportAttributeValue(s, use, attribute, v.explain())
		case len(v.identifiers) > 0:
			v.takeIDs(s, attribute)
		}
	}
	if required < t.required {
		v.reportMissingAttributes(s, t)
	}
	for _, use := range t.referring {
		if !hasAttribute(s, use.Name) {
			v.checkConstant(use.Type, use.Default, false)
			v.takeIDs(s, nil)
		}
	}
}

func hasAttribute(s *xmlscan.Scanner, name xmlscan.Name) bool {
	return slices.ContainsFunc(s.Attrs(), func(a xmlscan.Attr) bool { return a.Name == name })
}

func (v *Validator) checkAttribute(s *xmlscan.Scanner, use *Attribute, attribute *xmlscan.Attr) {
	if problem := v.checkValue(use.Type, s.Value(attribute), use.Default, false); problem != "" {
		v.reportAttributeValue(s, use, attribute, problem)
	} else if len(v.identifiers) > 0 {
		v.takeIDs(s, attribute)
	}
}

func (v *Validator) reportAttributeValue(s *xmlscan.Scanner, use *Attribute, attribute *xmlscan.Attr, problem string) {
	v.identifiers, v.partial = v.identifiers[:0], v.partial || use.Type.Builtin == datatype.ID
	v.reportAttribute(s, attribute, "%s", problem)
}

func (v *Validator) checkUndeclaredAttribute(s *xmlscan.Scanner, t *Type, attribute *xmlscan.Attr) {
	switch name, wildcard := attribute.Name, t.AnyAttribute; {
	case name == xsiType, name == xsiNil, name == xsiSchemaLocation, name == xsiNoNamespaceSchemaLocation:
	case wildcard == nil || !wildcard.Allows(name.Space()):
		v.reportUnexpectedAttribute(s, t, attribute)
	case wildcard.Process != Skip:
		if lacks := v.schema.lacks(attributeKind, name); lacks != nil {
			v.reportAttribute(s, attribute, cannotValidate, "attribute", describeName(name), lacks)
		} else if global := v.schema.attribute(name); global != nil {
			v.checkAttribute(s, global, attribute)
			if global.isID() && v.hasOtherID(s, t, name) {
				v.reportAttribute(s, attribute, "attribute %s is a second xs:ID; expected at most one for an element", describeName(name))
			}
		} else if wildcard.Process == Strict {
			v.reportAttribute(s, attribute, "attribute %s is not declared, and the xs:anyAttribute that admits it is strict", describeName(name))
		}
	}
}

func (a *Attribute) isID() bool { return a != nil && a.Type.Builtin == datatype.ID }

// hasOtherID reports whether t declares an ID, or its wildcard has admitted one before name.
func (v *Validator) hasOtherID(s *xmlscan.Scanner, t *Type, name xmlscan.Name) bool {
	for _, earlier := range s.Attrs() {
		if earlier.Name == name {
			break
		}
		if t.Attribute(earlier.Name) == nil && v.schema.attribute(earlier.Name).isID() {
			return true
		}
	}
	return slices.ContainsFunc(t.Attributes, (*Attribute).isID)
}
