package xsd

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

// Schema is a file compiled with what it includes and imports. It is safe for
// concurrent use.
type Schema struct {
	compiler *compiler
	visible  documentSet
	problems []Problem
	// others, if set, supplies the names that the file does not import.
	others *Set
}

// Schema compiles f, the first time that it is asked for. The result is never
// nil. Where Err reports a fault, it is as complete as it can be, with
// xs:anyType in place of what is missing, and ErrFor says what it can validate.
func (f *File) Schema() *Schema { return f.schema() }

// compile uses the components that the set's files share, unless something in
// f's reach makes them mean something else to f.
func (f *File) compile() *Schema {
	if f.Tree == nil {
		return &Schema{compiler: new(compiler), problems: f.problems}
	}
	schema := f.set.shared().schema(f)
	if schema == nil {
		schema = newCompiler([]*File{f}, false).schema(f)
	}
	if schema.Err() != nil {
		// A part may lean on names from the whole that includes it.
		for _, whole := range f.set.byNamespace[f.TargetNamespace] {
			if slices.Contains(whole.Includes(), f) && !slices.Contains(f.Includes(), whole) && whole.Schema().Err() == nil {
				return whole.Schema()
			}
		}
	}
	return schema
}

// Problems returns the faults of the file and of those that it reaches.
func (s *Schema) Problems() []Problem { return s.problems }

// Err returns nil, or the first Problem that is not a warning.
func (s *Schema) Err() error {
	for _, problem := range s.problems {
		if !problem.Warning {
			return problem
		}
	}
	return nil
}

// ErrFor returns nil, or the Problem that keeps a document with that root from
// being validated. An undeclared name is one only if the root needs it.
func (s *Schema) ErrFor(root xmlscan.Name) error {
	if err := s.fatal(); err != nil {
		return err
	}
	if e := s.Element(root); e != nil {
		return e.lacks
	}
	return s.Err() // what is missing may be the reason
}

// fatal returns the first Problem that spoils the whole schema.
func (s *Schema) fatal() error {
	for _, problem := range s.problems {
		if !problem.Warning && !problem.missing {
			return s.Err() // an earlier missing name may be its cause
		}
	}
	return nil
}

// Usable reports whether the schema is sound, or has a root that can be validated.
func (s *Schema) Usable() bool {
	if s.Err() == nil {
		return true
	}
	for name := range s.compiler.index[elementKind] {
		if s.ErrFor(name) == nil {
			return true
		}
	}
	return false
}

// Element returns the global element of that name, or nil.
func (s *Schema) Element(name xmlscan.Name) *Element {
	if d := s.find(elementKind, name); d != nil {
		return d.element
	}
	return nil
}

// DerivedTypes returns the global types with that local name that are base or derive from it.
func (s *Schema) DerivedTypes(base *Type, local string) (types []*Type) {
	for name := range s.compiler.index[typeKind] {
		if name.Local() != local {
			continue
		}
		if t := s.namedType(name); t != nil && t.derivesFrom(base, 0) {
			types = append(types, t)
		}
	}
	return types
}

func (s *Schema) attribute(name xmlscan.Name) *Attribute {
	if d := s.find(attributeKind, name); d != nil {
		return d.attribute
	}
	return builtinAttribute(name)
}

// lacks returns the undeclared name that a definition needs, if there is one.
func (s *Schema) lacks(kind kind, name xmlscan.Name) error {
	if d := s.find(kind, name); d != nil {
		return d.lacks
	}
	return nil
}

func (s *Schema) namedType(name xmlscan.Name) *Type {
	if d := s.find(typeKind, name); d != nil {
		return d.typ
	}
	return builtinType(name)
}

// own looks a name up in the file and those that it reaches.
func (s *Schema) own(kind kind, name xmlscan.Name) *definition {
	return s.compiler.index.find(kind, name, s.visible)
}

// find returns a compiled definition, or nil.
func (s *Schema) find(kind kind, name xmlscan.Name) *definition {
	d := s.own(kind, name)
	if d != nil && d.doc.onDemand && !d.ready.Load() {
		s.compiler.demand(d)
	}
	if d != nil || s.others == nil {
		return d
	}
	if schema, err := s.others.declaring(kind, name); err == nil {
		return schema.find(kind, name)
	}
	return nil
}

// Why SchemaFor finds no schema.
var (
	ErrUndeclared = errors.New("no schema declares")
	ErrAmbiguous  = errors.New("several schemas declare")
)

// SchemaFor returns the schema for a document with that root, taking the set's
// files as one: wildcards and xsi:type also see what the root's own file does not
// import. The error is ErrUndeclared, ErrAmbiguous, or the Problem of a broken schema.
func (s *Set) SchemaFor(root xmlscan.Name) (*Schema, error) {
	if len(s.listed) == 1 {
		// The validator says what is wrong with the root, if xsi:type does not excuse it.
		schema := s.listed[0].Schema()
		return schema, schema.ErrFor(root)
	}
	schema, err := s.declaring(elementKind, root)
	if errors.Is(err, ErrUndeclared) {
		return nil, fmt.Errorf("%w the root element %s%s", err, describeName(root), s.shared().index.hint(elementKind, root, nil))
	}
	if err != nil {
		return nil, err
	}
	joined := *schema
	joined.others = s
	return &joined, joined.ErrFor(root)
}

// declaring returns the schema of the one file that declares a name.
func (s *Set) declaring(kind kind, name xmlscan.Name) (*Schema, error) {
	definitions := s.shared().index[kind][name]
	if len(definitions) == 0 {
		return nil, ErrUndeclared
	}
	first := definitions[0]
	for _, d := range definitions[1:] {
		if d.doc.file != first.doc.file && !sameSource(d.Element, first.Element) {
			return nil, fmt.Errorf("%w %s: %s and %s; give only one of them", ErrAmbiguous, describeName(name), first.place(), d.place())
		}
	}
	schema := first.doc.owner.Schema()
	return schema, schema.fatal()
}

// schema compiles the documents that f reaches. A shared compiler returns nil
// if they need a compiler of their own.
func (c *compiler) schema(f *File) *Schema {
	c.mu.Lock()
	defer c.mu.Unlock()
	root := c.byFile[documentKey{f, f.TargetNamespace}]
	if root == nil {
		return nil
	}
	schema := &Schema{compiler: c, visible: c.reach(root)}
	documents := slices.DeleteFunc(slices.Clone(c.documents), func(d *document) bool { return !schema.visible.has(d) })
	if c.shared && slices.ContainsFunc(documents, func(d *document) bool { return d.clashesIn(schema) }) {
		return nil
	}
	c.compile(documents)
	if c.shared && slices.ContainsFunc(documents, func(d *document) bool { return d.misledIn(schema) }) {
		return nil
	}
	for _, d := range documents {
		schema.problems = append(schema.problems, d.problems...)
	}
	slices.SortFunc(schema.problems, func(a, b Problem) int {
		return cmp.Or(strings.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), strings.Compare(a.Message, b.Message))
	})
	schema.problems = slices.Compact(schema.problems)
	return schema
}
