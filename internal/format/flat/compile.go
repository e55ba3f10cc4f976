package flat

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/xmlscan"
	"github.com/postroom-io/postroom/internal/xsd"
)

// maxNodes bounds a layout, in which each use of a type is written out.
const maxNodes = 100_000

// compiler makes the layout of one type.
type compiler struct {
	layout   *layout
	schema   info
	problems []catalog.Problem
	// open holds the types of the records being compiled.
	open    []*xsd.Type
	nodes   int
	classes map[string]*byteClasses
}

// compile returns a layout, or the first fault. Any text of the layout ends at the outer delimiters.
func compile(t *catalog.Type, outer delimiters) (*layout, error) {
	l, problems := compileAll(t, outer)
	if len(problems) > 0 {
		return nil, errors.New(problems[0].String())
	}
	return l, nil
}

func compileAll(t *catalog.Type, outer delimiters) (*layout, []catalog.Problem) {
	c := compiler{layout: &layout{Type: t}, classes: map[string]*byteClasses{}}
	c.schema = info{&c, t.SchemaInfo(), t.File}
	at, root := source{t.File, t.Line}, t.Declaration()
	if root == nil || !t.IsFlat() && len(catalog.Annotations(root.Source, "recordInfo")) == 0 {
		c.fail(at, "%s has no flat-file annotations; name a flat-file schema, or make one with `postroom init DIR --from sample.csv`", t.Name)
		return nil, c.problems
	}
	if _, err := t.Schema(); err != nil {
		c.fail(at, "%s cannot be used until its schema is corrected: %v", t.Name, err)
		return nil, c.problems
	}
	c.readSchemaInfo()
	if !isRecord(root.Type) {
		c.problems = append(c.problems, *at.problem(catalog.Warning, "the root %s has no fields, so it describes no text; add some", root.Name.Local()))
		return nil, c.problems
	}
	c.layout.root = c.element(&xsd.Particle{Min: 1, Max: 1, Element: root}, nil)
	if len(c.problems) == 0 {
		c.finish(c.layout.root, outer, true)
		findRivals(c.layout.root, nil, append(firstTagged(c.layout.root), endOfDocument))
		for _, n := range c.layout.root.fields() {
			n.isOrdinary, n.isCopied = isOrdinary(n), isCopied(n)
		}
		c.layout.markups.number(c.layout.root)
	}
	return c.layout, c.problems
}

func (c *compiler) fail(at source, format string, args ...any) {
	if p := *at.problem(catalog.Error, format, args...); !slices.Contains(c.problems, p) {
		c.problems = append(c.problems, p)
	}
}

func (c *compiler) readSchemaInfo() {
	l, s := c.layout, c.schema
	l.schemaOptions = schemaOptions{
		countsBytes: s.flag("count_positions_by_byte", false), suppressesEmpty: s.flag("suppress_empty_nodes", false),
		generatesEmpty: s.flag("generate_empty_nodes", true), endsEarly: s.flag("allow_early_termination", false),
		dropsOptional:  s.flag("early_terminate_optional_fields", false),
		refusesExtra:   s.word("extra_delimiters", "keep", "refuse") == "refuse",
		triesOtherFits: s.word("parser_optimization", "speed", "complexity") == "complexity",
	}
	switch s.word("case", "upper", "lower", "default") {
	case "upper":
		l.changeCase = bytes.ToUpper
	case "lower":
		l.changeCase = bytes.ToLower
	}
	var err error
	number := s.number("codepage")
	if l.charset, err = codePage(number); err != nil {
		_, at := s.lookup("codepage")
		c.fail(at, "%v", err)
	}
	l.namesCharset = number != 0
}

// isRecord leaves out xs:anyType, which is what an element with no type has.
func isRecord(t *xsd.Type) bool {
	return t.Base != nil && t.Complex() && (t.Simple == nil || len(t.Attributes) > 0)
}

func (c *compiler) newNode(name xmlscan.Name, parent *node, declared source) *node {
	if c.nodes++; c.nodes > maxNodes {
		c.fail(source{c.layout.File, c.layout.Line}, "the schema has more than %d records and fields once its types are written out, which is the limit", maxNodes)
	}
	n := &node{name: name, parent: parent, declared: declared, schemaOptions: &c.layout.schemaOptions, path: "/" + name.Local()}
	if parent != nil {
		n.path, n.positional = parent.path+n.path, parent.positional
	}
	return n
}

func (c *compiler) element(p *xsd.Particle, parent *node) *node {
	e := p.Element
	n := c.newNode(e.Name, parent, source{e.File.Path, e.Source.Line})
	n.min, n.max = p.Min, p.Max
	n.open = []byte("<" + e.Name.Local())
	if parent == nil && e.Name.Space() != "" || parent != nil && e.Name.Space() != parent.name.Space() {
		n.open = xmlscan.AppendDeclaration(n.open, xmlscan.Binding{URI: e.Name.Space()})
	}
	n.empty, n.close = []byte(string(n.open)+"/>"), []byte("</"+e.Name.Local()+">")
	n.open = append(n.open, '>')
	switch {
	case !isRecord(e.Type):
		c.field(n, c.info("fieldInfo", e.File.Path, p.Source, e.Source), e.Type.Simple, e.Default)
	case slices.Contains(c.open, e.Type):
		c.fail(n.declared, "the record %s contains itself, which a flat file cannot; remove the recursion", e.Name.Local())
	case e.Type.Simple != nil:
		c.fail(n.declared, "%s has both attributes and text, and the text has no place among the fields; make it a field element", e.Name.Local())
	case c.nodes > maxNodes: // newNode has said so
	default:
		c.open = append(c.open, e.Type)
		c.record(n, c.info("recordInfo", e.File.Path, p.Source, e.Source))
		c.content(n, e.Type)
		c.open = c.open[:len(c.open)-1]
	}
	return n
}

func (c *compiler) record(n *node, i info) {
	n.kind, n.tag = recordNode, i.text("tag_name")
	n.preservesEmpty, n.dropsTrailing = i.flag("preserve_delimiter_for_empty_data", true), i.flag("suppress_trailing_delimiters", false)
	if i.word("structure", "delimited", "positional") == "positional" {
		n.positional, n.tagOffset = true, i.number("tag_offset")
		return
	}
	if n.positional {
		c.fail(n.declared, `the record %s is delimited, but stands in the positional record %s; give it structure="positional"`, n.name.Local(), n.parent.name.Local())
	}
	n.delimiter, n.escape = newDelimiter(i.special("child_delimiter", "")), i.special("escape_char", "")
	if repeater := newDelimiter(i.special("repeating_delimiter", "")); !repeater.same(n.delimiter) {
		n.repeater = repeater
	}
	orders := []string{"infix", "prefix", "postfix", "default", "conditional", "conditionaldefault"}
	order := i.word("child_order", orders...)
	if order == "default" {
		order = c.schema.word("default_child_order", orders...)
	}
	switch {
	case order == "postfix":
		n.order = postfix
	case order == "prefix", order != "infix" && n.tag != "":
		n.order = prefix
	}
}

// content gives a record its children. Attributes stand among the elements by their sequence numbers.
func (c *compiler) content(n *node, t *xsd.Type) {
	type numbered struct {
		*node
		number int
	}
	var children []numbered
	for _, p := range topLevel(t.Content) {
		children = append(children, numbered{c.particle(p, n), c.sequenceNumber(p, n.declared.file)})
	}
	for index, a := range t.Attributes {
		if a.Source == nil {
			continue
		}
		child := c.attribute(a, n, index)
		number := c.info("fieldInfo", a.File.Path, a.Source).number("sequence_number")
		at := slices.IndexFunc(children, func(other numbered) bool { return other.number > number || other.number == 0 && !other.attribute })
		if at < 0 {
			at = len(children)
		}
		children = slices.Insert(children, at, numbered{child, number})
	}
	for _, child := range children {
		n.children = append(n.children, child.node)
	}
}

// topLevel opens the sequences that occur once, since they add nothing.
func topLevel(p *xsd.Particle) (particles []*xsd.Particle) {
	if p == nil {
		return nil
	}
	if p.Kind != xsd.Sequence && p.Kind != xsd.All || p.Min != 1 || p.Max != 1 {
		return []*xsd.Particle{p}
	}
	for _, child := range p.Children {
		particles = append(particles, topLevel(child)...)
	}
	return particles
}

func (c *compiler) sequenceNumber(p *xsd.Particle, file string) (number int) {
	for _, kind := range []string{"fieldInfo", "recordInfo", "groupInfo"} {
		number = cmp.Or(number, c.info(kind, file, p.Source).number("sequence_number"))
	}
	if number == 0 && len(p.Children) > 0 {
		return c.sequenceNumber(p.Children[0], file)
	}
	return number
}

func (c *compiler) particle(p *xsd.Particle, parent *node) *node {
	if p.Element != nil {
		return c.element(p, parent)
	}
	group := &node{kind: sequenceNode, min: p.Min, max: p.Max, parent: parent, positional: parent.positional, schemaOptions: parent.schemaOptions}
	if p.Wildcard != nil {
		c.fail(source{parent.declared.file, p.Source.Line}, "xs:any has no form as text; declare the records that may stand here")
	}
	if p.Kind == xsd.Choice {
		group.kind = choiceNode
	}
	for _, child := range p.Children {
		group.children = append(group.children, c.particle(child, parent))
	}
	return group
}

func (c *compiler) attribute(a *xsd.Attribute, parent *node, index int) *node {
	n := c.newNode(a.Name, parent, source{a.File.Path, a.Source.Line})
	n.attribute, n.max, n.path = true, 1, parent.path+"/@"+a.Name.Local()
	if a.Required {
		n.min = 1
	}
	name := a.Name.Local()
	if space := a.Name.Space(); space == xmlscan.XMLNamespace {
		name = "xml:" + name
	} else if space != "" {
		binding := xmlscan.Binding{Prefix: "a" + strconv.Itoa(index), URI: space}
		n.open, name = xmlscan.AppendDeclaration(nil, binding), binding.Prefix+":"+name
	}
	n.open, n.close = fmt.Appendf(n.open, ` %s="`, name), []byte(`"`)
	c.field(n, c.info("fieldInfo", a.File.Path, a.Source), a.Type, a.Default)
	return n
}

func (c *compiler) field(n *node, i info, simple *xsd.SimpleType, constant *xsd.Constant) {
	n.simple, n.pad = cmp.Or(simple, new(xsd.SimpleType)), i.special("pad_char", c.schemaDefault("pad_char"))
	n.rightJustified = i.word("justification", "left", "right") == "right"
	if constant != nil {
		n.constant, n.isFixed = []byte(constant.Text), constant.Fixed
	}
	if n.isDate() {
		n.dateFormat = i.text("datetime_format")
	}
	if err := checkDateFormat(n.dateFormat); err != nil {
		_, at := i.lookup("datetime_format")
		c.fail(at, "the datetime_format %q is no .NET pattern (%v); write one such as yyyyMMdd", n.dateFormat, err)
	}
	if !n.positional {
		n.wrap, n.minLength = i.special("wrap_char", ""), cmp.Or(i.number("min_length_with_pad"), i.number("min_length_with_pad_char"))
		return
	}
	if n.offset, n.length = i.number("pos_offset"), i.number("pos_length"); i.text("pos_length") == "" {
		c.fail(n.declared, "%s is positional, but has no pos_length; give it one", n.label())
	}
}
