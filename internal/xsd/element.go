package xsd

import (
	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

func (c *compiler) globalElement(d *definition) *Element {
	at := d.source
	var head *Element
	if name, given := at.token("substitutionGroup"); given {
		if found := c.resolve(at, elementKind, name); found != nil {
			head = found.element
			c.checks = append(c.checks, func() { joinSubstitutionGroup(at, d.element) })
		}
	}
	// The head is in the queue for its type first, so this one can fall back on that.
	e := c.elementDeclaration(at, d.name)
	e.global, e.head, e.Abstract = true, head, at.flag("abstract")
	e.final = at.derivations("final", byExtension|byRestriction, at.doc.final)
	return e
}

// localElement compiles an xs:element within a group.
func (c *compiler) localElement(at source) *Element {
	ref, given := at.token("ref")
	if !given {
		return c.elementDeclaration(at, at.localName(at.doc.qualifiedElements))
	}
	checkBareReference(at, "name", "type", "default", "fixed", "nillable", "block", "form")
	if d := c.resolve(at, elementKind, ref); d != nil {
		return d.element
	}
	name, ok := at.resolveName(ref)
	if !ok {
		name = xmlscan.NewName("", ref)
	}
	return &Element{Name: name, Type: anyType(), Source: at.Element, File: at.doc.file}
}

// checkBareReference reports what a reference says that only a declaration can.
func checkBareReference(at source, attributes ...string) {
	for _, attribute := range attributes {
		if at.has(attribute) {
			at.errorf("xs:%s cannot have both ref and %s", at.tag(), attribute)
		}
	}
	for child := range at.children() {
		child.errorf("xs:%s cannot have both ref and an xs:%s", at.tag(), child.tag())
	}
}

func (c *compiler) elementDeclaration(at source, name xmlscan.Name) *Element {
	e := &Element{
		Name:     name,
		Default:  at.constant(),
		Nillable: at.flag("nillable"),
		Source:   at.Element,
		File:     at.doc.file,
		block:    at.derivations("block", byExtension|byRestriction|bySubstitution, at.doc.block),
	}
	for child := range at.children() {
		if tag := child.tag(); tag == "unique" || tag == "key" || tag == "keyref" {
			e.constraints = append(e.constraints, c.constraint(child))
		}
	}
	user := c.user
	c.untyped = append(c.untyped, func() {
		c.user = user
		e.Type = c.typeOf(at, "type")
		switch {
		case e.Type != nil:
		case e.head != nil:
			e.Type = e.head.Type
		default:
			e.Type = anyType()
		}
		checkElementDefault(at, e)
	})
	return e
}

// typeOf returns the type that an attribute names or a child defines, or nil if
// there is neither or it is not declared.
func (c *compiler) typeOf(at source, attribute string) *Type {
	name, named := at.token(attribute)
	if child, ok := at.child("simpleType", "complexType"); ok {
		if named {
			at.errorf("xs:%s cannot have both a %s attribute and an xs:%s", at.tag(), attribute, child.tag())
		}
		return c.typeDefinition(child)
	}
	if !named {
		return nil
	}
	return c.namedType(at, name)
}

func (c *compiler) namedType(at source, name string) *Type {
	if d := c.resolve(at, typeKind, name); d != nil {
		return d.typ
	}
	return nil
}

func (c *compiler) typeDefinition(at source) *Type {
	if at.tag() == "simpleType" {
		return c.simpleType(at)
	}
	return c.complexType(at)
}

func checkElementDefault(at source, e *Element) {
	switch {
	case e.Default == nil:
	case e.Type.Simple != nil:
		checkDefault(at, e.Default, e.Type.Simple)
	case !e.Type.Mixed:
		at.errorf("element %q cannot have a default or fixed value, because its type allows no text", e.Name.Local())
	}
}

func checkDefault(at source, value *Constant, t *SimpleType) {
	if t.Builtin == datatype.ID {
		at.errorf("an xs:ID cannot have a default or fixed value")
	}
	var c checker
	if !c.checkConstant(t, value, false) {
		at.errorf("the default or fixed %s", c.explain())
	}
}

// joinSubstitutionGroup works out which elements e may stand for.
func joinSubstitutionGroup(at source, e *Element) {
	if !e.Type.derivesFrom(e.head.Type, e.head.final) && e.Type != anyType() {
		at.errorf("element %q cannot be in the substitution group of %q: its type must be derived from that element's, in a way that final allows",
			e.Name.Local(), e.head.Name.Local())
	}
	for head := e.head; head != nil; head = head.head {
		blocked := head.block | head.Type.block
		for t := e.Type; t != head.Type && t.Base != nil; t = t.Base {
			blocked |= t.Base.block
		}
		if blocked&bySubstitution == 0 && e.Type.derivesFrom(head.Type, blocked) {
			e.standsFor = append(e.standsFor, head)
		}
	}
}
