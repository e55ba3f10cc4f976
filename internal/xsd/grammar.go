package xsd

import (
	"slices"
	"strings"
	"sync"

	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/wording"
)

// rule says what one kind of schema element may hold.
type rule struct {
	attributes []string
	slots      []slot
}

// slot is a place for children, which must come in the order of their slots.
type slot struct {
	tags, rules        []string
	optional, repeated bool
}

// grammar is the schema for schemas. A rule's name is a tag, with a suffix
// where the same tag has other rules elsewhere.
var grammar = sync.OnceValue(func() map[string]rule {
	const (
		occurs     = " minOccurs maxOccurs"
		element    = "annotation? simpleType|complexType? unique|key|keyref*"
		particle   = " group|all|choice|sequence?"
		nested     = "annotation? element|group|choice|sequence|any*"
		attributes = " attribute|attributeGroup* anyAttribute?"
		content    = "annotation? simpleContent|complexContent|group|all|choice|sequence?" + attributes
		simple     = "annotation? restriction|list|union"
		redefined  = "annotation|simpleType.top|complexType.top|group.top|attributeGroup.top"
	)
	rules := map[string]rule{}
	add := func(names, attributes, children string) {
		r := rule{attributes: strings.Fields("id " + attributes)}
		for text := range strings.FieldsSeq(children) {
			names := strings.TrimRight(text, "?*+")
			mark := text[len(names):]
			s := slot{rules: strings.Split(names, "|"), optional: mark == "?" || mark == "*", repeated: mark == "*" || mark == "+"}
			for _, name := range s.rules {
				tag, _, _ := strings.Cut(name, ".")
				s.tags = append(s.tags, tag)
			}
			r.slots = append(r.slots, s)
		}
		for name := range strings.SplitSeq(names, "|") {
			rules[name] = r
		}
	}
	add("schema", "targetNamespace version elementFormDefault attributeFormDefault blockDefault finalDefault",
		"include|import|redefine|annotation* "+redefined+"|element.top|attribute.top|notation*")
	add("annotation", "", "appinfo|documentation*")
	add("include", "schemaLocation", "annotation?")
	add("import", "namespace schemaLocation", "annotation?")
	add("redefine", "schemaLocation", redefined+"*")
	add("notation", "name public system", "annotation?")
	add("element.top", "name type default fixed nillable block final abstract substitutionGroup", element)
	add("element", "name ref type default fixed nillable block form"+occurs, element)
	add("attribute.top", "name type default fixed", "annotation? simpleType?")
	add("attribute", "name ref type default fixed use form", "annotation? simpleType?")
	add("attributeGroup.top", "name", "annotation?"+attributes)
	add("attributeGroup", "ref", "annotation?")
	add("group.top", "name", "annotation? all|choice|sequence")
	add("group", "ref"+occurs, "annotation?")
	add("all", occurs, "annotation? element*")
	add("choice|sequence", occurs, nested)
	add("any", "namespace processContents"+occurs, "annotation?")
	add("anyAttribute", "namespace processContents", "annotation?")
	add("complexType.top", "name mixed abstract block final", content)
	add("complexType", "mixed", content)
	add("complexContent", "mixed", "annotation? restriction.complex|extension.complex")
	add("restriction.complex|extension.complex", "base", "annotation?"+particle+attributes)
	add("simpleContent", "", "annotation? restriction.text|extension.text")
	add("restriction.text", "base", "annotation? simpleType? "+facetTags+"*"+attributes)
	add("extension.text", "base", "annotation?"+attributes)
	add("simpleType.top", "name final", simple)
	add("simpleType", "", simple)
	add("restriction", "base", "annotation? simpleType? "+facetTags+"*")
	add("list", "itemType", "annotation? simpleType?")
	add("union", "memberTypes", "annotation? simpleType*")
	add(facetTags, "value fixed", "annotation?")
	add("unique|key", "name", "annotation? selector field+")
	add("keyref", "name refer", "annotation? selector field+")
	add("selector|field", "xpath", "annotation?")
	return rules
})

// checkGrammar reports attributes and children that are unknown, missing or out of order.
func checkGrammar(at source, name string) {
	r, ok := grammar()[name]
	if !ok {
		return // xs:appinfo and xs:documentation may hold anything
	}
	for _, attribute := range at.Attrs {
		space, local := attribute.Name.Space(), attribute.Name.Local()
		if space == Namespace || space == "" && !slices.Contains(r.attributes, local) {
			at.errorf("xs:%s cannot have the attribute %q here%s", at.tag(), local, suggest(local, r.attributes))
		}
	}
	if text := datatype.Trim(at.Text); text != "" {
		at.errorf("xs:%s cannot hold the text %s; put it in xs:annotation/xs:documentation", at.tag(), wording.Quote(text))
	}
	var filled uint // a bit for each slot
	var previous source
	for _, e := range at.Children {
		child := source{e, at.doc}
		i, name := r.slotFor(child.tag(), filled)
		switch {
		case e.Name.Space() != Namespace:
			child.errorf("xs:%s cannot hold %s; put other vocabularies in xs:annotation/xs:appinfo", at.tag(), describeName(e.Name))
			continue
		case i < 0:
			child.errorf("xs:%s cannot hold xs:%s%s", at.tag(), child.tag(), r.hint(child.tag()))
			continue
		case filled>>i > 1:
			child.errorf("xs:%s must come before xs:%s", child.tag(), previous.tag())
		case filled>>i == 1 && !r.slots[i].repeated:
			child.errorf("xs:%s cannot hold xs:%s as well as xs:%s", at.tag(), child.tag(), previous.tag())
		default:
			previous = child
		}
		filled |= 1 << i
		checkGrammar(child, name)
	}
	for i, s := range r.slots {
		if !s.optional && filled&(1<<i) == 0 {
			at.errorf("xs:%s needs a child: %s", at.tag(), alternatives(s.tags))
		}
	}
}

// slotFor returns the slot and the rule for a tag, or -1. Of two slots it takes
// the earlier, unless that has been passed.
func (r rule) slotFor(tag string, filled uint) (slot int, name string) {
	slot = -1
	for i, s := range r.slots {
		if j := slices.Index(s.tags, tag); j >= 0 && (slot < 0 || filled>>slot > 1) {
			slot, name = i, s.rules[j]
		}
	}
	return slot, name
}

func (r rule) hint(tag string) string {
	if slices.Contains([]string{"assert", "assertion", "alternative", "openContent", "defaultOpenContent", "override", "explicitTimezone"}, tag) {
		return "; it belongs to XSD 1.1, and only XSD 1.0 is supported"
	}
	var tags []string
	for _, s := range r.slots {
		tags = append(tags, s.tags...)
	}
	if hint := suggest(tag, tags); hint != "" {
		return hint
	}
	return "; expected " + alternatives(tags)
}
