package xsd

import (
	"fmt"
	"slices"

	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// cannotValidate is for a definition, reached by name from a document, that needs an undeclared name.
const cannotValidate = "%s %s cannot be validated until its schema is corrected: %v"

// place is an element, or an attribute of it.
type place struct {
	element   xmlscan.Mark
	attribute string
}

// placeOf marks the current element, or an attribute of it if one is given.
func placeOf(s *xmlscan.Scanner, attribute *xmlscan.Attr) place {
	if attribute == nil {
		return place{element: s.Mark()}
	}
	return place{s.Mark(), attribute.QualifiedName()}
}

func (p place) location() xmlscan.Location {
	where := p.element.Location()
	if p.attribute != "" {
		where.Path += "/@" + wording.Start(p.attribute, shownCharacters)
	}
	return where
}

func (v *Validator) reportAttribute(s *xmlscan.Scanner, attribute *xmlscan.Attr, format string, args ...any) {
	v.reportAt(placeOf(s, attribute).location(), format, args...)
}

func notFixed(text []byte, fixed *Constant) string {
	return fmt.Sprintf("value %s is not allowed; expected the fixed value %s", wording.Quote(text), wording.Quote(fixed.Text))
}

// expectation says what an element that takes no children is to hold.
func (f *frame) expectation() string {
	switch f.holds {
	case holdsText:
		return "expected only text in " + wording.Quote(f.name.Local())
	case holdsNil:
		return "expected " + wording.Quote(f.name.Local()) + " to be empty, since it has xsi:nil"
	default:
		return "expected " + wording.Quote(f.name.Local()) + " to be empty"
	}
}

func (v *Validator) reportText(s *xmlscan.Scanner, f *frame) {
	if !f.lost {
		v.reportAt(s.WhereText(), "text %s is not allowed; expected only elements in %s", wording.Quote(datatype.Trim(s.Text())), wording.Quote(f.name.Local()))
	}
	// Text in place of the children is one mistake, not two.
	f.lost = f.lost || !f.children
}

func (v *Validator) reportChild(s *xmlscan.Scanner, parent *frame) {
	if !parent.lost {
		v.report(s, "element %s is not allowed; %s", wording.Quote(s.Name().Local()), parent.expectation())
	}
	parent.lost = true
}

func (v *Validator) reportUndeclared(s *xmlscan.Scanner) {
	why := ""
	if len(v.open) > 0 {
		why = ", and the xs:any that admits it is strict"
	}
	hint := v.hint(elementKind, s.Name())
	if hint == "" && len(v.open) == 0 {
		hint = v.schema.roots()
	}
	v.report(s, "element %s is not declared%s%s", describeName(s.Name()), why, hint)
}

// hintKey is an undeclared name as one schema sees it.
type hintKey struct {
	schema *Schema
	symbol
}

// hint remembers what it has said: a hint searches every name, and a sender's
// one mistake is in every document of the batch.
func (v *Validator) hint(kind kind, name xmlscan.Name) string {
	key := hintKey{v.schema, symbol{kind, name}}
	hint, known := v.hints[key]
	if !known {
		hint = v.schema.compiler.index.hint(kind, name, v.schema.visible)
		remember(&v.hints, key, len(name.Local()), hint)
	}
	return hint
}

// remember adds to a cache whose keys come from documents, which can invent
// them in any number and of any size.
func remember[K comparable, V any](cache *map[K]V, key K, keySize int, value V) {
	const mostKeys, largestKey = 1024, 256
	if keySize > largestKey {
		return
	}
	if *cache == nil || len(*cache) >= mostKeys {
		*cache = map[K]V{}
	}
	(*cache)[key] = value
}

// roots lists the global elements, for an error.
func (s *Schema) roots() string {
	var names []string
	for name := range s.compiler.index[elementKind] {
		if s.own(elementKind, name) != nil {
			names = append(names, describeName(name))
		}
	}
	if len(names) == 0 {
		return "; the schema declares no elements"
	}
	slices.Sort(names)
	return "; expected " + alternatives(names)
}

func (v *Validator) reportUnexpected(s *xmlscan.Scanner, parent *frame) {
	parent.lost = true
	name, possible := s.Name(), v.possible(&parent.cursor)
	for _, leaf := range possible {
		if e := leaf.Element; e != nil && e.Name.Local() == name.Local() {
			v.report(s, "element %s is in %s; expected it in %s", wording.Quote(name.Local()), describeNamespace(name.Space()), describeNamespace(e.Name.Space()))
			return
		}
	}
	problem := "is not allowed here"
	for _, leaf := range parent.model.leaves {
		if leaf.Element != nil && leaf.Element.Name == name || leaf.Wildcard != nil && leaf.Wildcard.Allows(name.Space()) {
			if full := parent.exhausted(leaf); full != nil {
				problem = fmt.Sprintf("is one too many (maxOccurs is %d)", full.Max)
				break
			}
		}
	}
	expected := describeLeaves(possible, name.Space())
	if parent.complete() {
		expected = append(expected, "the end of "+wording.Quote(parent.name.Local()))
	}
	found := wording.Quote(name.Local())
	if slices.ContainsFunc(possible, func(leaf *node) bool { return leaf.Element == nil || leaf.Element.Name.Space() != name.Space() }) {
		found += " in " + describeNamespace(name.Space())
	}
	v.report(s, "element %s %s; %s", found, problem, expecting(expected))
}

func (v *Validator) reportTooAmbiguous(s *xmlscan.Scanner, parent *frame) {
	parent.lost = true
	v.report(s, "the children of %s can be divided among its nested repetitions in too many ways to check; simplify their minOccurs and maxOccurs in the schema",
		wording.Quote(parent.name.Local()))
}

func (v *Validator) reportIncomplete(s *xmlscan.Scanner, f *frame) {
	missing := f.missing()
	expected := expecting(describeLeaves(missing.openers(nil), f.name.Space()))
	if missing.Min > 1 {
		expected += fmt.Sprintf(" (minOccurs is %d)", missing.Min)
	}
	v.report(s, "element %s is incomplete; %s", wording.Quote(f.name.Local()), expected)
}

func expecting(choices []string) string {
	if len(choices) == 0 {
		return "nothing can be valid, since the schema has an empty xs:choice here"
	}
	return "expected " + alternatives(choices)
}

// describeLeaves names elements and wildcards, and leaves one namespace understood.
func describeLeaves(leaves []*node, understood string) []string {
	var names []string
	for _, leaf := range leaves {
		var name string
		switch e := leaf.Element; {
		case len(names) > shownChoices: // the rest are only counted
		case e == nil:
			name = "an element in " + leaf.Wildcard.String()
		case e.Abstract:
			name = "a substitute for " + wording.Quote(e.Name.Local())
		case e.Name.Space() == understood:
			name = wording.Quote(e.Name.Local())
		default:
			name = describeName(e.Name)
		}
		if name == "" || !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (v *Validator) reportUnexpectedAttribute(s *xmlscan.Scanner, t *Type, attribute *xmlscan.Attr) {
	name := attribute.Name
	var expected []string
	for _, use := range t.Attributes {
		if use.Name.Local() == name.Local() {
			v.reportAttribute(s, attribute, "attribute %s is in %s; expected it in %s",
				wording.Quote(name.Local()), describeNamespace(name.Space()), describeNamespace(use.Name.Space()))
			return
		}
		if !hasAttribute(s, use.Name) {
			expected = append(expected, describeName(use.Name))
		}
	}
	if t.AnyAttribute != nil {
		expected = append(expected, "an attribute in "+t.AnyAttribute.String())
	}
	if len(expected) == 0 {
		expected = append(expected, "no such attribute on "+wording.Quote(s.Name().Local()))
	}
	v.reportAttribute(s, attribute, "attribute %s is not allowed; expected %s", describeName(name), alternatives(expected))
}

func (v *Validator) reportMissingAttributes(s *xmlscan.Scanner, t *Type) {
	for _, use := range t.Attributes {
		// One in the wrong namespace has been reported as that.
		misplaced := func(a xmlscan.Attr) bool {
			return a.Name.Local() == use.Name.Local() && t.AnyAttribute == nil && t.Attribute(a.Name) == nil && a.Name.Space() != InstanceNamespace
		}
		if use.Required && !hasAttribute(s, use.Name) && !slices.ContainsFunc(s.Attrs(), misplaced) {
			v.report(s, "element %s lacks the required attribute %s", wording.Quote(s.Name().Local()), describeName(use.Name))
		}
	}
}
