package xsd

import (
	"sync"

	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// builtins holds the components that no schema has to declare.
type builtins struct {
	anyType     *Type
	undeclared  *Element // stands for the declaration of an element that has none
	simple      [datatype.AnySimpleType + 1]Type
	definitions map[symbol]*definition
}

var builtin = sync.OnceValue(func() *builtins {
	b := &builtins{definitions: map[symbol]*definition{}}
	b.anyType = openType(Lax)
	b.anyType.Name = xmlscan.NewName(Namespace, "anyType")
	b.undeclared = &Element{Type: b.anyType}
	b.definitions[symbol{typeKind, b.anyType.Name}] = &definition{typ: b.anyType}
	for id := range datatype.Count {
		t := &b.simple[id]
		*t = Type{Name: xmlscan.NewName(Namespace, id.String()), Base: &b.simple[id.Base()], Simple: builtinSimpleType(id), derivedBy: byRestriction}
		b.definitions[symbol{typeKind, t.Name}] = &definition{typ: t}
	}
	b.simple[datatype.AnySimpleType].Base = b.anyType

	attribute := func(namespace, local string, t *SimpleType) *Attribute {
		a := &Attribute{Name: xmlscan.NewName(namespace, local), Type: t}
		b.definitions[symbol{attributeKind, a.Name}] = &definition{attribute: a}
		return a
	}
	language := unionOf([]*SimpleType{builtinSimpleType(datatype.Language), keywords("")})
	b.definitions[symbol{attributeGroupKind, xmlscan.NewName(xmlscan.XMLNamespace, "specialAttrs")}] = &definition{attributes: attributeSet{uses: []*Attribute{
		attribute(xmlscan.XMLNamespace, "lang", language),
		attribute(xmlscan.XMLNamespace, "space", keywords("default", "preserve")),
		attribute(xmlscan.XMLNamespace, "base", builtinSimpleType(datatype.AnyURI)),
		attribute(xmlscan.XMLNamespace, "id", builtinSimpleType(datatype.ID)),
	}}}
	attribute(InstanceNamespace, "type", builtinSimpleType(datatype.QName))
	attribute(InstanceNamespace, "nil", builtinSimpleType(datatype.Boolean))
	attribute(InstanceNamespace, "schemaLocation", listOf(builtinSimpleType(datatype.AnyURI)))
	attribute(InstanceNamespace, "noNamespaceSchemaLocation", builtinSimpleType(datatype.AnyURI))

	// The schemas that .NET generates for a DataSet refer to xs:schema.
	schema := &Element{Name: xmlscan.NewName(Namespace, "schema"), Type: openType(Skip)}
	b.definitions[symbol{elementKind, schema.Name}] = &definition{element: schema}
	return b
})

// openType returns a type that admits any attributes and content.
func openType(process Process) *Type {
	anything := &Wildcard{Process: process}
	t := &Type{Content: &Particle{Max: Unbounded, Wildcard: anything}, Mixed: true, AnyAttribute: anything, complex: true}
	t.prepare()
	return t
}

// keywords returns a token type with the given values.
func keywords(values ...string) *SimpleType {
	t := builtinSimpleType(datatype.Token)
	t.enumeration = &enumeration{texts: values}
	t.enumeration.index(values)
	t.plan()
	return t
}

func anyType() *Type { return builtin().anyType }

func anySimpleType() *Type { return &builtin().simple[datatype.AnySimpleType] }

func builtinDefinition(kind kind, name xmlscan.Name) *definition {
	return builtin().definitions[symbol{kind, name}]
}

func builtinType(name xmlscan.Name) *Type {
	if d := builtinDefinition(typeKind, name); d != nil {
		return d.typ
	}
	return nil
}

func builtinAttribute(name xmlscan.Name) *Attribute {
	if d := builtinDefinition(attributeKind, name); d != nil {
		return d.attribute
	}
	return nil
}
