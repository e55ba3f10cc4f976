package xmlpack

import (
	"errors"
	"fmt"
	"slices"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/xmlscan"
	"github.com/postroom-io/postroom/internal/xsd"
)

// maxFormParts bounds an envelope whose schema requires elements without end.
const maxFormParts = 10_000

// form is an envelope with blanks: the parts that its schema requires, and
// those that lead to a value or to the body.
type form struct {
	envelope *catalog.Type
	root     *part
	fields   []*field
	// outside and inside are the surroundings of the root and of the documents.
	outside, inside surroundings
	room            room
}

// surroundings is what an element's markup depends on.
type surroundings struct {
	defaultSpace string
	depth        int
}

// field is a value that an envelope can hold.
type field struct {
	// property is the zero Name for an override that gives a path.
	property  message.Name
	valueType datatype.Type
	path      catalog.Path
	// override is nil where the value comes from the documents.
	override *xmldoc.Override
	// placed is set if the form has a node for it, and ahead if that comes before the documents.
	placed, ahead bool
	// countsIfEmpty is set where the count stands in for a value that is required and missing.
	countsIfEmpty bool
	// decisive is set where splitting would give this value to every document
	// that has none of its own.
	decisive bool
}

type partKind uint8

const (
	elementPart partKind = iota
	attributePart
	sequencePart
	choicePart
	documentsPart // where the documents go
	unknownPart   // a wildcard, which nothing can be made for
)

// part is a node of a form, or a group of them.
type part struct {
	kind     partKind
	name     xmlscan.Name
	required bool
	// children of an element are its attributes, and then its content.
	children []*part
	// fields lists, by index, those that can give its text; the first with a value does.
	fields   []int
	simple   *xsd.SimpleType
	constant *xsd.Constant
	nillable bool
	// repeats is set on a choice that may take several branches.
	repeats bool
	path    string
}

func newForm(t *catalog.Type) *form {
	f := &form{envelope: t, room: unlimitedRoom}
	for _, p := range t.Promotions {
		f.fields = append(f.fields, &field{property: p.Name, valueType: p.Type, path: p.Path})
	}
	return f
}

func (f *form) layOut(cat *catalog.Catalog, overrides []*xmldoc.Override, outer *form) error {
	for _, o := range overrides {
		if o.Path != nil {
			f.fields = append(f.fields, &field{path: o.Path, override: o})
			continue
		}
		for _, field := range f.fields {
			if field.property == o.Property && field.override == nil {
				field.override = o
			}
		}
	}
	paths := make([]catalog.Path, 0, len(f.fields)+1)
	for _, field := range f.fields {
		paths = append(paths, field.path)
	}
	if outer != nil {
		f.outside = outer.inside
	}
	b := formBuilder{form: f, catalog: cat, bodyPath: len(paths)}
	steps := b.matcher.Root(xmldoc.NewPathTree(append(paths, f.envelope.Body)), f.envelope.Root)
	f.root = b.element(f.envelope.Root, f.envelope.Declaration(), steps, location{depth: f.outside.depth})
	switch {
	case b.parts > maxFormParts:
		return fmt.Errorf("%s requires more than %d elements, so it cannot be built", f.envelope.Name, maxFormParts)
	case !b.hasBody:
		return errors.New("the Body XPath " + f.envelope.Body.String() + " names nothing in " + f.envelope.File + ", so documents have no place; correct it")
	}
	return nil
}

// formBuilder walks a schema as the disassembler would walk an instance of it.
type formBuilder struct {
	*form
	catalog *catalog.Catalog
	matcher xmldoc.PathMatcher
	// bodyPath is the index of the Body XPath among the paths.
	bodyPath int
	hasBody  bool
	parts    int
}

type location struct {
	path  string
	depth int
}

// parent is an element whose content is being built.
type parent struct {
	location
	steps    []*xmldoc.Node
	declared []xmlscan.Name
	// isBody is set on the element that holds the documents.
	isBody bool
}

// element builds one element. Its declaration is nil if a wildcard admits it.
func (b *formBuilder) element(name xmlscan.Name, declared *xsd.Element, steps []*xmldoc.Node, in location) *part {
	if b.parts++; b.parts > maxFormParts || in.depth > xmlscan.DefaultDepth {
		b.parts = maxFormParts + 1
		return &part{}
	}
	e := &part{name: name, required: true, path: in.path + "/" + name.Local()}
	content := &xsd.Type{Content: &xsd.Particle{Max: xsd.Unbounded, Wildcard: &xsd.Wildcard{}}, AnyAttribute: &xsd.Wildcard{}}
	if declared != nil {
		content = declared.Type
		e.simple, e.constant, e.nillable = content.Simple, declared.Default, declared.Nillable
	}
	p := &parent{location: location{e.path, in.depth + 1}, steps: steps}
	var ends []int
	for _, s := range steps {
		ends = append(ends, s.Ends...)
	}
	if p.isBody = !b.hasBody && slices.Contains(ends, b.bodyPath); p.isBody {
		b.inside = surroundings{name.Space(), p.depth}
	} else if declared == nil || content.Simple != nil || content.Mixed {
		b.bind(e, ends)
	}
	e.children = b.attributes(content, p)
	holdsDocuments := false
	content.Content.Leaves(func(leaf *xsd.Particle) {
		if holdsDocuments = holdsDocuments || b.isForDocuments(leaf); leaf.Element != nil {
			p.declared = append(p.declared, leaf.Element.Name)
		}
	})
	if p.isBody && content.Content != nil {
		b.room = newRoom(content.Content, func(leaf *xsd.Particle) bool { return !holdsDocuments || b.isForDocuments(leaf) })
	}
	switch {
	case p.isBody && !holdsDocuments: // whatever it declares stands for the documents
		e.children = append(e.children, b.documents())
	case content.Content != nil:
		e.children = append(e.children, b.particle(content.Content, p))
	}
	return e
}

// bind gives a node its fields. An override takes the node from the others.
func (b *formBuilder) bind(node *part, paths []int) {
	node.fields = slices.DeleteFunc(slices.Clone(paths), func(i int) bool { return i == b.bodyPath || b.fields[i].placed })
	slices.Sort(node.fields)
	var ruling *xmldoc.Override
	for _, i := range node.fields {
		if o := b.fields[i].override; o != nil {
			ruling, o.Placed = o, true
		}
	}
	for _, i := range node.fields {
		b.fields[i].placed, b.fields[i].ahead, b.fields[i].override = true, !b.hasBody, ruling
	}
}

func (b *formBuilder) attributes(content *xsd.Type, p *parent) (parts []*part) {
	var wanted []*xmldoc.Node
	for _, s := range p.steps {
		wanted = append(wanted, s.Attributes...)
	}
	add := func(a *xsd.Attribute) {
		var ends []int
		wanted = slices.DeleteFunc(wanted, func(s *xmldoc.Node) bool {
			if s.Accepts(a.Name) {
				ends = append(ends, s.Ends...)
			}
			return s.Accepts(a.Name)
		})
		node := &part{kind: attributePart, name: a.Name, required: a.Required, simple: a.Type, constant: a.Default, path: p.path + "/@" + a.Name.Local()}
		b.bind(node, ends)
		parts = append(parts, node)
	}
	for _, a := range content.Attributes {
		add(a)
	}
	for _, s := range slices.Clone(wanted) {
		if content.AnyAttribute != nil && content.AnyAttribute.Allows(s.Space) && s.Local != "" && slices.Contains(wanted, s) {
			add(&xsd.Attribute{Name: xmlscan.NewName(s.Space, s.Local)})
		}
	}
	return parts
}

func (b *formBuilder) isForDocuments(leaf *xsd.Particle) bool {
	return leaf.Wildcard != nil || leaf.Max > 1 || len(b.catalog.Lookup(leaf.Element.Name)) > 0
}

func (b *formBuilder) documents() *part {
	if b.hasBody {
		return &part{kind: sequencePart}
	}
	b.hasBody = true
	return &part{kind: documentsPart}
}

func (b *formBuilder) particle(particle *xsd.Particle, p *parent) *part {
	switch {
	case particle.Max == 0:
		return &part{kind: sequencePart}
	case particle.Kind != 0:
		return b.group(particle, p)
	case p.isBody && b.isForDocuments(particle):
		return b.documents()
	case particle.Wildcard != nil:
		return b.wildcard(particle, p)
	default:
		return b.occurrences(particle.Element.Name, particle.Element, particle.Min, particle.Max, p)
	}
}

func (b *formBuilder) group(particle *xsd.Particle, p *parent) *part {
	group := &part{kind: sequencePart, required: particle.Min > 0, repeats: particle.Max > 1}
	if !group.required && !b.leadsOn(particle, p) {
		return group
	}
	if particle.Kind == xsd.Choice {
		group.kind = choicePart
	}
	for i, child := range particle.Children {
		// Of a choice, the first branch is the one to fall back on.
		if group.kind == sequencePart || i == 0 || b.leadsOn(child, p) {
			group.children = append(group.children, b.particle(child, p))
		}
	}
	return group
}

// leadsOn reports whether a path or the documents may go into the particle.
func (b *formBuilder) leadsOn(particle *xsd.Particle, p *parent) (found bool) {
	particle.Leaves(func(leaf *xsd.Particle) {
		found = found || p.isBody || leaf.Wildcard != nil || p.wanted(leaf.Element.Name) > 0
	})
	return found
}

// wanted is how many children of that name the paths reach.
func (p *parent) wanted(name xmlscan.Name) (count int) {
	for _, s := range p.steps {
		for _, next := range s.Elements {
			if next.Accepts(name) {
				count = max(count, next.Position, 1)
			}
		}
	}
	return count
}

// occurrences nests each repeat within the one before, which it makes necessary.
func (b *formBuilder) occurrences(name xmlscan.Name, declared *xsd.Element, least, most int, p *parent) *part {
	first := &part{kind: sequencePart, required: least > 0}
	group := first
	for n := 1; n <= min(max(least, p.wanted(name)), most) && b.parts <= maxFormParts; n++ {
		next := &part{kind: sequencePart, required: least > n}
		group.children = []*part{b.element(name, declared, b.matcher.Child(p.steps, name), p.location), next}
		group = next
	}
	return first
}

// wildcard makes the elements that paths name and the schema leaves open.
func (b *formBuilder) wildcard(particle *xsd.Particle, p *parent) *part {
	group := &part{kind: sequencePart, required: true}
	for _, s := range p.steps {
		for _, next := range s.Elements {
			name := xmlscan.NewName(next.Space, next.Local)
			if next.Local == "" || !particle.Wildcard.Allows(next.Space) || slices.ContainsFunc(p.declared, next.Accepts) {
				continue
			}
			p.declared = append(p.declared, name)
			least := min(1, max(0, particle.Min-len(group.children)))
			group.children = append(group.children, b.occurrences(name, nil, least, particle.Max, p))
		}
	}
	if len(group.children) < particle.Min {
		group.children = append(group.children, &part{kind: unknownPart, required: true, path: p.path})
	}
	return group
}
