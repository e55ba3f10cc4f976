// Package xsd loads and compiles XML Schema 1.0, and validates a stream of
// tokens against it.
//
// Load reads each file once into a Set. File.Schema compiles a file, with what
// it includes and imports, into the components declared here; they never change
// afterwards, and files share the components of a schema that they all import.
// A Validator is then pushed the tags of a document.
package xsd

import (
	"math"
	"slices"
	"sync"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

// The namespaces of schemas, and of the attributes that any document may have.
const (
	Namespace         = "http://www.w3.org/2001/XMLSchema"
	InstanceNamespace = "http://www.w3.org/2001/XMLSchema-instance"
)

// Element is an element declaration, global or local.
type Element struct {
	Name     xmlscan.Name
	Type     *Type
	Default  *Constant // nil unless it has a default or fixed value
	Nillable bool
	Abstract bool
	// Source is the xs:element that declares it, in File.
	Source *xmlscan.Element
	File   *File

	global       bool
	block, final derivations
	head         *Element   // of its substitution group
	standsFor    []*Element // the heads that it may replace, nearest first
	constraints  []*constraint
	lacks        error // as in its definition, if it is global
}

// StandsFor reports whether e may replace head, as a member of its substitution group.
func (e *Element) StandsFor(head *Element) bool { return slices.Contains(e.standsFor, head) }

// Constant is a default or fixed value.
type Constant struct {
	Text  string
	Fixed bool

	source *xmlscan.Element // resolves the prefix of a QName
}

// Attribute is an attribute as one type uses it.
type Attribute struct {
	Name     xmlscan.Name
	Type     *SimpleType
	Default  *Constant // nil unless it has a default or fixed value
	Required bool
	// Source is the xs:attribute within the type or group, in File. It is nil for a built-in one.
	Source *xmlscan.Element
	File   *File

	prohibited bool
}

// Type is the type of an element, with all that it inherits.
type Type struct {
	Name xmlscan.Name // the zero Name if it is anonymous
	Base *Type        // nil only for xs:anyType
	// Simple is the type of the text, and nil unless the content is text alone.
	Simple *SimpleType
	// Content is nil unless there may be child elements, or text as Mixed allows.
	Content      *Particle
	Mixed        bool
	Attributes   []*Attribute
	AnyAttribute *Wildcard
	Abstract     bool

	complex      bool
	derivedBy    derivations
	block, final derivations
	members      []*Type // of a union

	attributeIndex map[xmlscan.Name]int
	required       int          // the number of required attributes
	referring      []*Attribute // those whose default is an IDREF
	automaton      func() *automaton
}

// Unbounded is the Max of a particle with maxOccurs="unbounded".
const Unbounded = math.MaxInt

// Times multiplies two counts of occurrences, up to Unbounded.
func Times(a, b int) int {
	if b > 0 && a > Unbounded/b {
		return Unbounded
	}
	return a * b
}

// Compositor says how the children of a group combine.
type Compositor uint8

// The compositors. An element or a wildcard has none, which is the zero value.
const (
	Sequence Compositor = iota + 1
	Choice
	All
)

// Particle is an element, a wildcard or a group, with how often it may occur.
type Particle struct {
	Min, Max int
	Element  *Element
	Wildcard *Wildcard
	Kind     Compositor
	Children []*Particle
	// Source is the tag that puts it in its group, which may be a reference. It
	// is nil for the sequence that joins a type's content to its base's.
	Source *xmlscan.Element

	size int // the particles below this one, with group references written out
}

// Leaves calls visit for each element and wildcard in p, in order. p may be nil.
func (p *Particle) Leaves(visit func(*Particle)) {
	switch {
	case p == nil:
	case p.Kind == 0:
		visit(p)
	default:
		for _, child := range p.Children {
			child.Leaves(visit)
		}
	}
}

// Complex reports whether t is a complex type, even one of text alone.
func (t *Type) Complex() bool { return t.complex }

// Attribute returns the declared attribute of that name, or nil.
func (t *Type) Attribute(name xmlscan.Name) *Attribute {
	if i, ok := t.attributeIndex[name]; ok {
		return t.Attributes[i]
	}
	return nil
}

// prepare derives what the validator needs from the finished type. The
// automaton waits for its first use, since most types of a large standard have none.
func (t *Type) prepare() {
	if len(t.Attributes) > 0 {
		t.attributeIndex = make(map[xmlscan.Name]int, len(t.Attributes))
	}
	for i, attribute := range t.Attributes {
		t.attributeIndex[attribute.Name] = i
		if attribute.Required {
			t.required++
		}
		if attribute.Default != nil && attribute.Type.refers() {
			t.referring = append(t.referring, attribute)
		}
	}
	if t.Content != nil {
		t.automaton = sync.OnceValue(func() *automaton { return newAutomaton(t.Content) })
	}
}

// derivations is a set of the words of the block and final attributes.
type derivations uint8

const (
	byExtension derivations = 1 << iota
	byRestriction
	bySubstitution
	byList
	byUnion
)

// derivesFrom reports whether t is base, or is derived from it by no blocked step.
func (t *Type) derivesFrom(base *Type, blocked derivations) bool {
	for step := t; step != nil; step = step.Base {
		if step == base {
			return true
		}
		if step.derivedBy&blocked != 0 {
			return false
		}
	}
	if blocked&byRestriction == 0 {
		for _, member := range base.members {
			if t.derivesFrom(member, blocked) {
				return true
			}
		}
	}
	return false
}
