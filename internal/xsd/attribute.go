package xsd

import (
	"slices"

	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// attributeSet is what a type or an attribute group says of attributes.
type attributeSet struct {
	uses     []*Attribute
	wildcard *Wildcard
}

func (s *attributeSet) find(name xmlscan.Name) int {
	return slices.IndexFunc(s.uses, func(a *Attribute) bool { return a.Name == name })
}

func (s *attributeSet) add(at source, use *Attribute) {
	switch i := s.find(use.Name); {
	case i < 0:
		s.uses = append(s.uses, use)
	case s.uses[i].prohibited:
		s.uses[i] = use
	case s.uses[i] != use && !use.prohibited:
		at.errorf("attribute %q is declared twice for one type", use.Name.Local())
	}
}

func (c *compiler) attributeDeclaration(at source, name xmlscan.Name) *Attribute {
	if name.Local() == "xmlns" {
		at.errorf("an attribute cannot be named xmlns")
	}
	a := &Attribute{Name: name, Type: simpleOnly(at, c.typeOf(at, "type")).Simple, Default: at.constant()}
	if a.Default != nil {
		checkDefault(at, a.Default, a.Type)
	}
	return a
}

// attributeUse compiles an xs:attribute within a type or group. It returns nil
// for a reference that leads nowhere.
func (c *compiler) attributeUse(at source) *Attribute {
	var use Attribute
	if ref, given := at.token("ref"); given {
		checkBareReference(at, "name", "type", "form")
		d := c.resolve(at, attributeKind, ref)
		if d == nil {
			return nil
		}
		use = *d.attribute
		if own := at.constant(); own != nil {
			checkDefault(at, own, use.Type)
			if !keepsFixed(use.Type, own, use.Default) {
				at.errorf("attribute %q is fixed at %s where it is declared", use.Name.Local(), wording.Quote(use.Default.Text))
			}
			use.Default = own
		}
	} else {
		use = *c.attributeDeclaration(at, at.localName(at.doc.qualifiedAttributes))
	}
	how := at.choice("use", "optional", "required", "prohibited")
	use.Required, use.prohibited = how == 1, how == 2
	use.Source, use.File = at.Element, at.doc.file
	if how != 0 && at.has("default") {
		at.errorf("attribute %q has a default, so it must be optional", use.Name.Local())
	}
	return &use
}

// keepsFixed reports whether own repeats the inherited value, if that is fixed.
func keepsFixed(t *SimpleType, own, inherited *Constant) bool {
	if inherited == nil || !inherited.Fixed {
		return true
	}
	var c checker
	return own != nil && own.Fixed && c.checkConstant(t, own, true) && c.equals(t, inherited)
}

// attributeUses compiles the attributes, groups and wildcard that are children of at.
func (c *compiler) attributeUses(at source) attributeSet {
	var set attributeSet
	for child := range at.children() {
		switch child.tag() {
		case "attribute":
			if use := c.attributeUse(child); use != nil {
				set.add(child, use)
			}
		case "attributeGroup":
			ref, _ := child.token("ref")
			if d := c.resolve(child, attributeGroupKind, ref); d != nil {
				for _, use := range d.attributes.uses {
					set.add(child, use)
				}
				set.wildcard = set.wildcard.intersection(d.attributes.wildcard)
			}
		case "anyAttribute":
			set.wildcard = compileWildcard(child).intersection(set.wildcard)
		}
	}
	return set
}

// inheritAttributes gives t the attributes of its base, with its own added or laid over them.
func inheritAttributes(at source, t *Type, own attributeSet) {
	all := attributeSet{uses: slices.Clone(t.Base.Attributes), wildcard: own.wildcard}
	if t.derivedBy == byExtension {
		all.wildcard = own.wildcard.union(t.Base.AnyAttribute)
	}
	for _, use := range own.uses {
		inherited := t.Base.Attribute(use.Name)
		switch {
		case t.derivedBy == byExtension:
			all.add(at, use)
		case inherited != nil:
			checkAttributeRestriction(at, use, inherited)
			all.uses[all.find(use.Name)] = use
		case use.prohibited:
		default:
			if t.Base.AnyAttribute == nil || !t.Base.AnyAttribute.Allows(use.Name.Space()) {
				at.errorf("a restriction cannot add the attribute %q, which its base does not allow; use xs:extension", use.Name.Local())
			}
			all.uses = append(all.uses, use)
		}
	}
	t.Attributes = slices.DeleteFunc(all.uses, func(a *Attribute) bool { return a.prohibited })
	t.AnyAttribute = all.wildcard
	if first := slices.IndexFunc(t.Attributes, (*Attribute).isID); first >= 0 && slices.ContainsFunc(t.Attributes[first+1:], (*Attribute).isID) {
		at.errorf("a type can have only one attribute of type xs:ID")
	}
}

func checkAttributeRestriction(at source, use, inherited *Attribute) {
	switch {
	case inherited.Required && !use.Required:
		at.errorf("attribute %q is required in the base type, so a restriction must require it too", use.Name.Local())
	case !use.prohibited && !keepsFixed(use.Type, use.Default, inherited.Default):
		at.errorf("attribute %q is fixed at %s in the base type", use.Name.Local(), wording.Quote(inherited.Default.Text))
	}
}
