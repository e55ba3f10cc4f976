package xsd

import (
	"math"
	"slices"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

// maxParticles bounds a content model. Occurrence counts cost nothing, but
// groups that each refer to another twice double its size at every level.
const maxParticles = 100_000

func (c *compiler) complexType(at source) *Type {
	t := &Type{
		Base:      anyType(),
		Mixed:     at.flag("mixed"),
		Abstract:  at.flag("abstract"),
		complex:   true,
		derivedBy: byRestriction,
		block:     at.derivations("block", byExtension|byRestriction, at.doc.block),
		final:     at.derivations("final", byExtension|byRestriction, at.doc.final),
	}
	body := at
	content, derived := at.child("simpleContent", "complexContent")
	if derived {
		if extra, ok := at.child("attribute", "attributeGroup", "anyAttribute"); ok {
			extra.errorf("xs:%s must be inside the xs:extension or xs:restriction of xs:%s", extra.tag(), content.tag())
		}
		if content.has("mixed") {
			t.Mixed = content.flag("mixed")
		}
		if derivation, ok := content.child("restriction", "extension"); ok {
			body = derivation
			c.derive(body, t)
		}
	}
	if derived && content.tag() == "simpleContent" {
		c.simpleContent(body, t)
	} else {
		c.complexContent(body, t)
	}
	inheritAttributes(body, t, c.attributeUses(body))
	t.prepare()
	return t
}

// derive finds t's base. One that is missing leaves xs:anyType in its place.
func (c *compiler) derive(at source, t *Type) {
	name, given := at.token("base")
	if !given {
		at.errorf("xs:%s needs a base attribute", at.tag())
		return
	}
	base := c.namedType(at, name)
	if base == nil {
		return
	}
	t.Base = base
	if at.tag() == "extension" {
		t.derivedBy = byExtension
	}
	checkFinal(at, base, t.derivedBy)
}

func checkFinal(at source, base *Type, by derivations) {
	if base.final&by != 0 {
		at.errorf("the final attribute of %s forbids this xs:%s", describeType(base), at.tag())
	}
}

func (c *compiler) simpleContent(at source, t *Type) {
	t.Simple, t.Mixed = t.Base.Simple, false
	restricts := t.derivedBy == byRestriction
	if inner, ok := at.child("simpleType"); ok && restricts && (t.Simple != nil || t.Base.Mixed) {
		t.Simple = c.simpleType(inner).Simple
	}
	switch {
	case t.Simple == nil:
		// Where the base is missing, that has been reported.
		if name, _ := at.token("base"); t.Base != anyType() || localPart(name) == "anyType" {
			at.errorf("xs:simpleContent needs a base with text content, which %s does not have; use xs:complexContent", describeType(t.Base))
		}
		t.Simple = anySimpleType().Simple
	case restricts && !t.Base.complex:
		at.errorf("xs:simpleContent cannot restrict the simple %s; use xs:extension, or restrict it in an xs:simpleType", describeType(t.Base))
	case restricts:
		t.Simple = c.restrict(at, t.Simple)
	}
}

func localPart(qualified string) string {
	_, local := cutPrefix(qualified)
	return local
}

func (c *compiler) complexContent(at source, t *Type) {
	base := t.Base
	if !base.complex {
		at.errorf("xs:complexContent cannot derive from the simple %s; use xs:simpleContent", describeType(base))
	}
	if child, ok := at.child("group", "all", "choice", "sequence"); ok {
		t.Content = c.particle(child)
		if _, filled := child.child("element", "group", "choice", "sequence", "any"); !filled && child.tag() != "group" &&
			t.Content != nil && (t.Content.Kind != Choice || t.Content.Min == 0) {
			t.Content = nil
		}
	}
	switch {
	case t.derivedBy == byRestriction:
		if base != anyType() {
			checkRestriction(at, t)
		}
	case t.Content == nil:
		t.Content, t.Simple, t.Mixed = base.Content, base.Simple, t.Mixed || base.Mixed
	case base.Simple != nil:
		at.errorf("elements cannot be added to %s, which has text content", describeType(base))
	case base.Content != nil:
		if t.Mixed != base.Mixed && base != anyType() {
			at.errorf("this type and its base, %s, must both be mixed or neither", describeType(base))
		}
		if base.Content.size > 0 || base.Content.Kind != Sequence {
			t.Content = newGroup(at, Sequence, []*Particle{base.Content, t.Content})
		}
	}
	if t.Mixed && t.Content == nil {
		t.Content = newGroup(at, Sequence, nil)
	}
	c.checks = append(c.checks, func() { checkContent(at, t.Content) })
}

// particle compiles a member of a group. It returns nil for one that may never
// occur, or that cannot be compiled.
func (c *compiler) particle(at source) *Particle {
	p := new(Particle)
	switch at.tag() {
	case "element":
		p.Element = c.localElement(at)
	case "any":
		p.Wildcard = compileWildcard(at)
	case "group":
		ref, _ := at.token("ref")
		d := c.resolve(at, groupKind, ref)
		if d == nil {
			return nil
		}
		*p = *d.group
	case "sequence":
		p = c.group(at, Sequence)
	case "choice":
		p = c.group(at, Choice)
	case "all":
		p = c.group(at, All)
	default:
		return nil
	}
	p.Source = at.Element
	if p.Min, p.Max = at.occurs(); p.Max == 0 {
		return nil
	}
	if p.Max > 1 && (p.Kind == All || at.Parent.Name.Local() == "all") {
		at.errorf("xs:all and its elements cannot repeat in XSD 1.0; use an xs:choice with maxOccurs")
	}
	return p
}

func (c *compiler) group(at source, kind Compositor) *Particle {
	var children []*Particle
	for child := range at.children() {
		if p := c.particle(child); p != nil {
			children = append(children, p)
		}
	}
	return newGroup(at, kind, children)
}

func newGroup(at source, kind Compositor, children []*Particle) *Particle {
	p := &Particle{Min: 1, Max: 1, Kind: kind, Children: children}
	for _, child := range children {
		p.size += 1 + child.size
		if child.Kind == All {
			at.errorf("xs:all must be the whole content of a type: it cannot be inside another group, or on either side of an extension")
		}
	}
	if p.size > maxParticles {
		at.errorf("this group has more than %d particles once its references to groups are written out, which is the limit", maxParticles)
		p.Children, p.size = nil, 0
	}
	return p
}

func (c *compiler) groupDefinition(at source) *Particle {
	if child, ok := at.child("all", "choice", "sequence"); ok {
		if p := c.particle(child); p != nil {
			return p
		}
	}
	return newGroup(at, Sequence, nil)
}

// checkContent reports two elements of one name and different types, and ambiguity.
func checkContent(at source, content *Particle) {
	seen, leaves := map[xmlscan.Name]*Element{}, 0
	content.Leaves(func(p *Particle) {
		leaves++
		e := p.Element
		if e == nil {
			return
		}
		first := seen[e.Name]
		if first == nil {
			seen[e.Name] = e
		} else if first.Type != e.Type && !sameAnonymousType(first, e) {
			at.errorf("element %q is declared with different types in one content model, at lines %d and %d", e.Name.Local(), first.Source.Line, e.Source.Line)
		}
	})
	if leaves > max(1, len(seen)) { // a name is repeated, or there is a wildcard
		checkAmbiguity(at, content)
	}
}

func sameAnonymousType(a, b *Element) bool {
	first, aHasOne := source{Element: a.Source}.child("simpleType", "complexType")
	second, bHasOne := source{Element: b.Source}.child("simpleType", "complexType")
	return aHasOne && bHasOne && sameSource(first.Element, second.Element)
}

// checkRestriction reports the usual mistakes: a restriction that adds elements
// to its base, or drops required ones. It does not prove that one is a subset.
func checkRestriction(at source, t *Type) {
	if t.Mixed && !t.Base.Mixed {
		at.errorf("a restriction cannot be mixed unless its base, %s, is", describeType(t.Base))
	}
	allowed := map[xmlscan.Name]bool{}
	var wildcards []*Wildcard
	t.Base.Content.Leaves(func(p *Particle) {
		if p.Element != nil {
			allowed[p.Element.Name] = true
		} else {
			wildcards = append(wildcards, p.Wildcard)
		}
	})
	before := len(at.doc.problems)
	t.Content.Leaves(func(p *Particle) {
		for e := p.Element; e != nil; e = e.head {
			if allowed[e.Name] || slices.ContainsFunc(wildcards, func(w *Wildcard) bool { return w.Allows(e.Name.Space()) }) {
				return
			}
		}
		if p.Element != nil {
			at.errorf("a restriction cannot add the element %s, which its base does not allow; use xs:extension", describeName(p.Element.Name))
		}
	})
	least, most := t.Content.total()
	switch baseLeast, baseMost := t.Base.Content.total(); {
	case len(at.doc.problems) > before:
	case least < baseLeast:
		at.errorf("this restriction allows fewer elements than its base, %s; repeat each element that the base requires", describeType(t.Base))
	case most > baseMost:
		at.errorf("this restriction allows more elements than its base, %s; it can only lower maxOccurs", describeType(t.Base))
	}
}

// total returns the fewest and the most elements that p can match. p may be nil.
func (p *Particle) total() (least, most float64) {
	if p == nil {
		return 0, 0
	}
	if p.Kind == 0 {
		least, most = 1, 1
	}
	for i, child := range p.Children {
		low, high := child.total()
		if p.Kind == Choice && i > 0 {
			least, most = min(least, low), max(most, high)
		} else {
			least, most = least+low, most+high
		}
	}
	if p.Max == Unbounded && most > 0 {
		most = math.Inf(1)
	}
	return least * float64(p.Min), most * float64(p.Max)
}
