package xsd

import (
	"fmt"

	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// MaxViolations is how many errors a validator finds before it stops looking.
const MaxViolations = 10

// Violation is a place where a document breaks its schema.
type Violation struct {
	xmlscan.Location
	// Message gives what was found and what was expected.
	Message string
}

// Validator checks one element and its content at a time, as a scanner's tokens
// are pushed to it. Only errors, IDs and identity constraints make it allocate.
// Reset makes the zero value ready for use.
type Validator struct {
	schema *Schema
	root   *Element
	open   []frame
	// skipping is the depth within an element that is not being validated.
	skipping   int
	violations []Violation
	// partial is set once some content has gone unchecked that might have held a
	// key or an ID, so that references to one cannot be judged.
	partial bool

	checker
	stepper
	types map[string]knownType
	hints map[hintKey]string
	ids   idTable
	keys  keyTracker
}

// frame is an open element.
type frame struct {
	name     xmlscan.Name
	decl     *Element
	typ      *Type
	holds    holds
	children bool // it has had a child element
	// lost is set by the first fault in its content, after which more would
	// mostly be echoes. Its children are still validated, found by name.
	lost bool
	cursor
}

// holds is what an open element may contain.
type holds uint8

const (
	holdsText holds = iota
	holdsElements
	holdsMixed
	holdsNothing
	holdsNil
)

// Reset starts a document. If root is nil, the schema must declare the first
// element globally. The schema's ErrFor that element must be nil.
func (v *Validator) Reset(schema *Schema, root *Element) {
	v.schema, v.root, v.open, v.skipping, v.violations, v.partial = schema, root, v.open[:0], 0, nil, false
	v.ids.reset()
	v.keys.reset()
}

// Validate checks the element at whose Start the scanner stands, as a document
// of its own. If the XML turns out to be malformed, it returns what it found before that.
func (v *Validator) Validate(s *xmlscan.Scanner, schema *Schema) []Violation {
	v.Reset(schema, nil)
	v.Feed(s)
	return v.violations
}

// Errors returns the violations found since Reset, at most MaxViolations.
func (v *Validator) Errors() []Violation { return v.violations }

// full reports whether there is no use in looking for more violations.
func (v *Validator) full() bool { return len(v.violations) == MaxViolations }

func (v *Validator) reportAt(where xmlscan.Location, format string, args ...any) {
	if v.full() {
		return
	}
	v.violations = append(v.violations, Violation{where, fmt.Sprintf(format, args...)})
	if v.full() {
		v.skipping += Unbounded / 2
	}
}

func (v *Validator) report(s *xmlscan.Scanner, format string, args ...any) {
	v.reportAt(s.Where(), format, args...)
}

// Start takes the scanner's Start token, and the text before it.
func (v *Validator) Start(s *xmlscan.Scanner) {
	switch {
	case v.skipping > 0:
		v.skipping++
	case len(v.open) > 0:
		decl, wildcard := v.match(s)
		v.enterChild(s, decl, wildcard)
	case v.root != nil:
		v.scanner = s
		v.enter(s, v.root, Strict)
	default:
		v.scanner = s
		v.enter(s, v.schema.Element(s.Name()), Strict)
	}
}

// enterChild opens an element, given what it matched.
func (v *Validator) enterChild(s *xmlscan.Scanner, decl *Element, wildcard *Wildcard) {
	switch {
	case decl != nil:
		v.enter(s, decl, Strict)
	case wildcard == nil:
		v.abandon()
	case wildcard.Process == Skip:
		v.skipping++
	default:
		v.enter(s, v.schema.Element(s.Name()), wildcard.Process)
	}
}

// abandon passes over the element just started, after an error that leaves it no type.
func (v *Validator) abandon() {
	v.skipping++
	v.partial = true
}

// Child takes a Start token as the next child of the open element, and says
// what it matched: a declaration, a wildcard, or after an error perhaps neither.
// The child itself is not validated, and its tokens, End included, must not be pushed.
func (v *Validator) Child(s *xmlscan.Scanner) (*Element, *Wildcard) {
	if v.skipping > 0 {
		return nil, nil
	}
	v.partial = true
	return v.match(s)
}

// Stray is Child for an element whose namespace no wildcard allows. It takes a
// wildcard's place all the same, so that the counts are those of the children.
func (v *Validator) Stray(s *xmlscan.Scanner) {
	if v.skipping > 0 {
		return
	}
	if parent := &v.open[len(v.open)-1]; !parent.lost && (parent.holds == holdsElements || parent.holds == holdsMixed) {
		v.leave(&parent.cursor)
		for _, leaf := range parent.model.wildcards {
			v.offer(&parent.cursor, leaf)
		}
		if v.commit(&parent.cursor) != nil {
			parent.children, v.partial = true, true
			return
		}
	}
	v.Child(s)
}

// match advances the open element's content over a child.
func (v *Validator) match(s *xmlscan.Scanner) (*Element, *Wildcard) {
	parent := &v.open[len(v.open)-1]
	parent.children = true
	switch parent.holds {
	case holdsElements:
		if !s.TextIsSpace() {
			v.reportText(s, parent)
		}
	case holdsMixed:
	default:
		v.reportChild(s, parent)
		return nil, nil
	}
	name := s.Name()
	if !parent.lost {
		if decl := parent.shortcut(name); decl != nil {
			return decl, nil
		}
		switch decl, wildcard := v.advance(&parent.cursor, name, v.schema); {
		case v.overLimit():
			v.reportTooAmbiguous(s, parent)
		case decl != nil || wildcard != nil:
			return decl, wildcard
		default:
			v.reportUnexpected(s, parent)
		}
	}
	return parent.model.anywhere(name, v.schema)
}

// enter opens an element, whose declaration is nil if there is none.
func (v *Validator) enter(s *xmlscan.Scanner, decl *Element, process Process) {
	attributes := s.Attrs()
	var typeAttribute, nilAttribute *xmlscan.Attr
	for i := range attributes {
		switch attributes[i].Name {
		case xsiType:
			typeAttribute = &attributes[i]
		case xsiNil:
			nilAttribute = &attributes[i]
		}
	}
	if decl == nil {
		if process == Strict && typeAttribute == nil {
			v.reportUndeclared(s)
			v.abandon()
			return
		}
		decl = builtin().undeclared
	}
	t := decl.Type
	if typeAttribute != nil || t.Abstract || decl.Abstract || decl.lacks != nil {
		if t = v.actualType(s, decl, typeAttribute); t == nil {
			v.abandon()
			return
		}
	}
	v.open = grow(v.open)
	f := &v.open[len(v.open)-1]
	f.name, f.decl, f.typ, f.children, f.lost = s.Name(), decl, t, false, false
	switch {
	case nilAttribute != nil && v.isNil(s, decl, nilAttribute):
		f.holds = holdsNil
	case t.Simple != nil:
		f.holds = holdsText
	case t.Content == nil:
		f.holds = holdsNothing
	default:
		if f.holds = holdsElements; t.Mixed {
			f.holds = holdsMixed
		}
		f.reset(t.automaton())
	}
	if len(attributes) > 0 || t.required > 0 || len(t.referring) > 0 {
		v.checkAttributes(s, t)
	}
	if len(decl.constraints) > 0 || len(v.keys.scopes) > 0 {
		v.startKeys(s, f)
	}
}

// End takes the scanner's End token, and the text before it.
func (v *Validator) End(s *xmlscan.Scanner) {
	if v.skipping > 0 {
		v.skipping--
		return
	}
	f := &v.open[len(v.open)-1]
	keyed := len(v.keys.scopes) > 0 && v.keys.captures(len(v.open))
	valid := true
	switch {
	case f.holds != holdsText:
		v.endContent(s, f)
	case f.children:
		valid = false
	case f.typ.Simple.method != checkNothing || f.decl.Default != nil || keyed:
		valid = v.endText(s, f, keyed)
	}
	if len(v.keys.scopes) > 0 {
		v.endKeys(s, f, valid)
	}
	if v.open = v.open[:len(v.open)-1]; len(v.open) == 0 {
		v.endIDs()
	}
}

func (v *Validator) endText(s *xmlscan.Scanner, f *frame, keyed bool) bool {
	t, text, constant := f.typ.Simple, s.Text(), f.decl.Default
	var problem string
	if constant != nil && len(text) == 0 {
		if !v.checkConstant(t, constant, keyed) {
			problem = "the default " + v.explain()
		}
	} else {
		problem = v.checkValue(t, text, constant, keyed)
	}
	if problem != "" {
		v.reportValue(s, t, problem)
		return false
	}
	if len(v.identifiers) > 0 {
		v.takeIDs(s, nil)
	}
	return true
}

func (v *Validator) reportValue(s *xmlscan.Scanner, t *SimpleType, problem string) {
	v.identifiers, v.partial = v.identifiers[:0], v.partial || t.Builtin == datatype.ID
	v.report(s, "%s", problem)
}

// checkValue returns "" if text is a value of t, and the fixed one if there is
// one, and else what is wrong.
func (v *Validator) checkValue(t *SimpleType, text []byte, constant *Constant, keyed bool) string {
	compare := constant != nil && constant.Fixed && (constant.Text != string(text) || t.qualified())
	switch {
	case !v.check(t, text, keyed || compare):
		return v.explain()
	case compare && !v.equals(t, constant):
		return notFixed(text, constant)
	default:
		return ""
	}
}

func (v *Validator) endContent(s *xmlscan.Scanner, f *frame) {
	switch f.holds {
	case holdsElements:
		if !s.TextIsSpace() {
			v.reportText(s, f)
		}
	case holdsMixed:
		if fixed := f.decl.Default; fixed != nil && fixed.Fixed {
			if f.children {
				v.report(s, "element %s has child elements; expected the fixed value %s", wording.Quote(f.name.Local()), wording.Quote(fixed.Text))
			} else if text := s.Text(); len(text) > 0 && string(text) != fixed.Text {
				v.report(s, "%s", notFixed(text, fixed))
			}
		}
	default:
		if s.HasText() && !f.children {
			v.report(s, "text %s is not allowed; %s", wording.Quote(s.Text()), f.expectation())
		}
		return
	}
	if !f.lost && !f.complete() {
		v.reportIncomplete(s, f)
	}
}
