package xsd

import (
	"slices"
	"sync/atomic"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

// kind is a symbol space: two definitions may share a name if their kinds differ.
type kind uint8

const (
	elementKind kind = iota
	attributeKind
	typeKind
	groupKind
	attributeGroupKind
	notationKind
	kinds
)

func (k kind) String() string {
	return [...]string{"element", "attribute", "type", "group", "attribute group", "notation"}[k]
}

// kindOf returns what a child of xs:schema defines, if anything.
func kindOf(e *xmlscan.Element) (kind, bool) {
	if e.Name.Space() != Namespace {
		return 0, false
	}
	switch e.Name.Local() {
	case "element":
		return elementKind, true
	case "attribute":
		return attributeKind, true
	case "simpleType", "complexType":
		return typeKind, true
	case "group":
		return groupKind, true
	case "attributeGroup":
		return attributeGroupKind, true
	case "notation":
		return notationKind, true
	default:
		return 0, false
	}
}

// definition is a named child of xs:schema or xs:redefine, and what it compiles to.
type definition struct {
	source
	symbol
	// redefined is the definition that this one replaces, and builds on.
	redefined         *definition
	started, finished bool
	ready             atomic.Bool // in an onDemand document, it may be read without the lock

	// lacks is an undeclared name that it needs, directly or not. Its users lack that too.
	lacks error
	users []*definition

	element    *Element
	attribute  *Attribute
	typ        *Type
	group      *Particle
	attributes attributeSet
}

type symbol struct {
	kind kind
	name xmlscan.Name
}

// index holds the definitions of all of a compiler's documents. It is complete
// before anything compiles, so validators read it without a lock.
type index [kinds]map[xmlscan.Name][]*definition

func (x *index) find(kind kind, name xmlscan.Name, within documentSet) *definition {
	for _, d := range x[kind][name] {
		if within.has(d.doc) {
			return d
		}
	}
	return nil
}

// document is a file as part of one namespace. A file with no namespace of its
// own, a chameleon, is a separate document in each namespace that includes it.
type document struct {
	documentKey
	number      int
	owner       *File // the nearest file whose own schema has this document
	uses        []*document
	reach       documentSet // itself and all that it uses, once it has been asked for
	definitions []*definition
	contested   []*definition // those whose name an earlier definition has too
	redefines   bool
	compiled    bool
	onDemand    bool // its definitions wait to be asked for
	constrains  bool // it has identity constraints, which other documents may refer to
	problems    []Problem
	// A shared compiler notes the names that were not within reach, and what it
	// took each to be, if anything.
	guesses map[symbol]*definition

	qualifiedElements, qualifiedAttributes bool
	block, final                           derivations
}

type documentKey struct {
	file      *File
	namespace string
}

// documentSet has a bit for each of a compiler's documents.
type documentSet []uint64

func (s documentSet) has(d *document) bool { return s[d.number/64]&(1<<(d.number%64)) != 0 }

// link adds the document for a file, after all that it includes and imports.
func (c *compiler) link(f *File, namespace string, owner *File) *document {
	key := documentKey{f, namespace}
	if d := c.byFile[key]; d != nil {
		return d
	}
	if f.TargetNamespace == namespace {
		owner = f
	}
	d := &document{documentKey: key, number: len(c.documents), owner: owner}
	c.byFile[key] = d
	c.documents = append(c.documents, d)
	root := source{f.Tree, d}
	d.qualifiedElements = root.qualified("elementFormDefault", false)
	d.qualifiedAttributes = root.qualified("attributeFormDefault", false)
	d.block = root.derivations("blockDefault", byExtension|byRestriction|bySubstitution, 0)
	d.final = root.derivations("finalDefault", byExtension|byRestriction|byList|byUnion, 0)
	for child := range root.children() {
		c.declare(child)
	}
	for _, r := range f.references {
		c.linkReference(source{r.source, d}, r)
	}
	return d
}

func (c *compiler) linkReference(at source, r reference) {
	d := at.doc
	if !r.imports() && !at.has("schemaLocation") && len(r.files) == 0 {
		at.errorf("xs:%s needs a schemaLocation attribute", at.tag())
	}
	for _, target := range r.files {
		namespace := d.namespace
		if r.imports() {
			namespace, _ = at.token("namespace")
		}
		switch {
		case target.Tree == nil:
			d.problems = append(d.problems, target.problems...)
		case target.TargetNamespace == namespace, target.TargetNamespace == "" && !r.imports():
			d.uses = append(d.uses, c.link(target, namespace, d.owner))
		default:
			at.errorf("this xs:%s is for %s, but the targetNamespace of %s is %q", at.tag(), describeNamespace(namespace), target.Path, target.TargetNamespace)
		}
	}
	if at.tag() != "redefine" {
		return
	}
	d.redefines = true
	for child := range at.children() {
		if !c.shared {
			c.redefine(child)
		}
	}
}

func newDefinition(at source) *definition {
	kind, ok := kindOf(at.Element)
	if !ok {
		return nil
	}
	d := &definition{source: at, symbol: symbol{kind, xmlscan.NewName(at.doc.namespace, at.declaredName())}}
	at.doc.definitions = append(at.doc.definitions, d)
	return d
}

func (c *compiler) declare(at source) {
	d := newDefinition(at)
	if d == nil {
		return
	}
	earlier := c.index[d.kind][d.name]
	switch {
	case len(earlier) == 0:
		c.index[d.kind][d.name] = []*definition{d}
	case c.shared:
		c.index[d.kind][d.name] = append(earlier, d)
		at.doc.contested = append(at.doc.contested, d)
	case earlier[0].doc.file != at.doc.file && sameSource(earlier[0].Element, at.Element):
		// Projects often hold copies of a common schema; the first one serves.
		at.doc.definitions = at.doc.definitions[:len(at.doc.definitions)-1]
	default:
		at.errorf("%s %q is already declared at %s", d.kind, d.name.Local(), earlier[0].place())
	}
}

func (c *compiler) redefine(at source) {
	d := newDefinition(at)
	if d == nil {
		return
	}
	if earlier := c.index[d.kind][d.name]; len(earlier) > 0 {
		d.redefined = earlier[0]
	} else {
		at.errorf("%s %q cannot be redefined, because the schema named by xs:redefine does not declare it", d.kind, d.name.Local())
	}
	c.index[d.kind][d.name] = []*definition{d}
}

// sameSource reports whether two parts of schemas are written alike, annotations aside.
func sameSource(a, b *xmlscan.Element) bool {
	return a.Name == b.Name && slices.Equal(a.Attrs, b.Attrs) &&
		slices.EqualFunc(slices.Collect(source{Element: a}.children()), slices.Collect(source{Element: b}.children()),
			func(a, b source) bool { return sameSource(a.Element, b.Element) })
}

// reach returns the documents whose definitions d can name.
func (c *compiler) reach(d *document) documentSet {
	if d.reach != nil {
		return d.reach
	}
	reach := make(documentSet, len(c.documents)/64+1)
	for queue := []*document{d}; len(queue) > 0; queue = queue[1:] {
		next := queue[0]
		if reach.has(next) {
			continue
		}
		reach[next.number/64] |= 1 << (next.number % 64)
		for i, known := range next.reach {
			reach[i] |= known
		}
		if next.reach == nil {
			queue = append(queue, next.uses...)
		}
	}
	d.reach = reach
	return reach
}

// clashesIn reports whether d redefines or repeats a name in the schema, so that
// other documents may not mean there what they mean alone.
func (d *document) clashesIn(schema *Schema) bool {
	return d.redefines || slices.ContainsFunc(d.contested, func(own *definition) bool {
		return schema.own(own.kind, own.name) != own
	})
}

// misledIn reports whether d took a name for something other than the schema has.
func (d *document) misledIn(schema *Schema) bool {
	for symbol, guess := range d.guesses {
		if schema.own(symbol.kind, symbol.name) != guess {
			return true
		}
	}
	return false
}
