package json

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/xmlscan"
	"github.com/postroom-io/postroom/internal/xsd"
)

// valueKind is what JSON makes of a simple type.
type valueKind uint8

const (
	stringKind valueKind = iota
	booleanKind
	integerKind
	decimalKind
	floatKind
)

func kindOf(t *xsd.SimpleType) valueKind {
	if t == nil {
		return stringKind
	}
	switch t.Builtin.Primitive() {
	case datatype.Boolean:
		return booleanKind
	case datatype.Float, datatype.Double:
		return floatKind
	case datatype.Decimal:
		if t.Builtin == datatype.Decimal {
			return decimalKind
		}
		return integerKind
	default:
		return stringKind
	}
}

// The end of a start tag has the rank 0, and the declared elements count from 1.
const (
	attributeRank  = -1
	undeclaredRank = math.MaxInt
)

// member ties a name in an object to an element, an attribute or an element's text.
type member struct {
	// name is as JSON has it, and quoted as it is written there.
	name, quoted string
	// local is the name in a path: that of an attribute starts with @.
	local string
	// open is the markup before the value, less the ">" of a start tag, and close is that after it.
	open, close string
	// start is an element's whole start tag.
	start string
	// rank gives its place among its siblings.
	rank int
	// round is the first rank of the repeated sequence that it is in, if that takes one of each member in turn.
	round int
	kind  valueKind
	// content is nil unless it is an element.
	content                                   *content
	repeats, optional, nillable, isUndeclared bool
}

func (m *member) isAttribute() bool { return m.rank == attributeRank }

// isList reports whether an array is one such element that holds the items, as Lines holds each Line.
func (m *member) isList() bool { return !m.repeats && m.content.listed() != nil }

// content is what an element may hold.
type content struct {
	// members lists the attributes, and then the elements.
	members []*member
	byName  map[string]*member
	// elements and attributes are the same members, by their names in XML.
	elements, attributes map[xmlscan.Name]*member
	text                 *member
	// space is the default namespace within the element.
	space string
	// openRank is where undeclared members go. isOpen is set if the schema allows some.
	openRank int
	isOpen   bool
	// isTyped is set where a schema describes it, and holdsText unless that allows only elements.
	isTyped, holdsText bool
}

func newContent(space string, kind valueKind) *content {
	text := &member{name: TextName, quoted: quoteName(TextName), rank: undeclaredRank, kind: kind}
	return &content{text: text, space: space, openRank: undeclaredRank, isOpen: true, holdsText: true}
}

// untyped is the content of an element in no namespace that no schema describes.
var untyped = newContent("", stringKind)

// listed returns the member that is all that the element holds and that repeats, or nil.
func (c *content) listed() *member {
	if len(c.elements) == 1 && c.members[len(c.members)-1].repeats {
		return c.members[len(c.members)-1]
	}
	return nil
}

func newMember(name, local string) *member {
	return &member{name: name, quoted: quoteName(name), local: local}
}

// asElement gives it the markup of an element with that tag.
func (m *member) asElement(tag string, declarations ...xmlscan.Binding) *member {
	open := []byte("<" + tag)
	for _, binding := range declarations {
		open = xmlscan.AppendDeclaration(open, binding)
	}
	m.open, m.start, m.close = string(open), string(open)+">", "</"+tag+">"
	return m
}

func (m *member) asAttribute(tag string) *member {
	m.local, m.rank, m.open, m.close = "@"+m.local, attributeRank, " "+tag+`="`, `"`
	return m
}

// declare returns the declaration that changes the default namespace, if it is another.
func declare(outer, inner string) []xmlscan.Binding {
	if outer == inner {
		return nil
	}
	return []xmlscan.Binding{{URI: inner}}
}

// newRoot compiles the member for a whole document. declared is nil where there is no schema.
func newRoot(name xmlscan.Name, declared *xsd.Element) *member {
	c := compiler{}
	if declared == nil {
		declared = &xsd.Element{Name: name, Type: new(xsd.Type)}
	}
	isQualified := name.Space() == ""
	declared.Type.Content.Leaves(func(leaf *xsd.Particle) {
		isQualified = isQualified || leaf.Element != nil && leaf.Element.Name.Space() == name.Space()
	})
	if isQualified {
		return c.element(declared, "")
	}
	// With a prefix on the root, its children need no declaration.
	m := c.element(declared, name.Space()).asElement("ns0:"+name.Local(), xmlscan.Binding{Prefix: "ns0", URI: name.Space()})
	m.content = c.content(declared.Type, "")
	return m
}

// compiler remembers each content, as a type may hold itself.
type compiler map[contentKey]*content

type contentKey struct {
	*xsd.Type
	space string
}

func (c compiler) element(e *xsd.Element, outerSpace string) *member {
	m := newMember(memberName(e.Name.Local()), e.Name.Local()).asElement(e.Name.Local(), declare(outerSpace, e.Name.Space())...)
	m.kind, m.nillable, m.content = kindOf(e.Type.Simple), e.Nillable, c.content(e.Type, e.Name.Space())
	return m
}

func (c compiler) content(t *xsd.Type, space string) *content {
	if known := c[contentKey{t, space}]; known != nil {
		return known
	}
	made := newContent(space, kindOf(t.Simple))
	if c[contentKey{t, space}] = made; t.Base == nil { // xs:anyType
		return made
	}
	made.isTyped, made.isOpen, made.holdsText = true, false, t.Simple != nil || t.Mixed
	made.byName, made.elements, made.attributes = map[string]*member{}, map[xmlscan.Name]*member{}, map[xmlscan.Name]*member{}
	if t.Content != nil {
		c.particle(made, t.Content, occurrence{})
	}
	for i, a := range slices.Backward(t.Attributes) {
		made.addAttribute(a, i)
	}
	return made
}

// occurrence is what the groups around a particle allow.
type occurrence struct {
	repeats, optional bool
	round             int
}

func (c compiler) particle(in *content, p *xsd.Particle, outer occurrence) {
	own := occurrence{outer.repeats || p.Max > 1, outer.optional || p.Min == 0 || p.Kind == xsd.Choice, outer.round}
	rank := len(in.members) + 1
	switch {
	case p.Max == 0:
	case p.Wildcard != nil:
		in.isOpen, in.openRank = true, rank-1 // an undeclared member follows a declared one of the same rank
	case p.Element != nil:
		if earlier := in.elements[p.Element.Name]; earlier != nil {
			earlier.repeats = earlier.repeats || own.repeats || !own.optional || !earlier.optional
			return
		}
		m := c.element(p.Element, in.space)
		m.rank, m.round, m.repeats, m.optional = rank, own.round, own.repeats, own.optional
		if in.members, in.elements[p.Element.Name] = append(in.members, m), m; in.byName[m.name] == nil {
			in.byName[m.name] = m
		}
	default:
		varies := func(child *xsd.Particle) bool { return child.Element == nil || child.Min != 1 || child.Max != 1 }
		if p.Kind == xsd.Sequence && own.repeats && len(p.Children) > 1 && !slices.ContainsFunc(p.Children, varies) {
			own.round = rank
		}
		for _, child := range p.Children {
			c.particle(in, child, own)
		}
	}
}

// addAttribute puts it first. It answers to its name with an @ and, unless an element has that, without.
func (c *content) addAttribute(a *xsd.Attribute, number int) {
	plain := memberName(a.Name.Local())
	name, tag := plain, a.Name.Local()
	if c.byName[plain] != nil {
		name = "@" + plain
	}
	switch space := a.Name.Space(); space {
	case "":
	case xmlscan.XMLNamespace:
		tag = "xml:" + tag
	default:
		prefix := "a" + strconv.Itoa(number)
		tag = strings.TrimSpace(string(xmlscan.AppendDeclaration(nil, xmlscan.Binding{Prefix: prefix, URI: space}))) + " " + prefix + ":" + tag
	}
	m := newMember(name, a.Name.Local()).asAttribute(tag)
	m.kind = kindOf(a.Type)
	c.members, c.attributes[a.Name], c.byName[name], c.byName["@"+plain] = slices.Insert(c.members, 0, m), m, m, m
}
