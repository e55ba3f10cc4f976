package xslt

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/transform/xpath"
	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

func (el *element) isText() bool { return el.text != "" || el.xsl == "text" || el.xsl == "value-of" }

func (el *element) isRaw() bool { return el.text == "" && el.isYes("disable-output-escaping") }

// text compiles text, xsl:text or xsl:value-of.
func (c *compiler) text(el *element) *xpath.Expr {
	switch el.xsl {
	case "value-of":
		el.checked().only()
		return c.expr(el, el.required("select"))
	case "text":
		for _, child := range el.checked().children {
			if child.text == "" {
				child.misplaced()
			}
		}
		return textLiteral(el.String())
	}
	return textLiteral(el.text)
}

func (c *compiler) writeText(el *element) instruction {
	text, raw := c.text(el).String, el.isRaw()
	return func(r *run, n xpath.Node) { r.out.text(text(&r.Env, n), raw) }
}

// aliased applies xsl:namespace-alias.
func (c *compiler) aliased(name qname) qname {
	if alias, found := c.aliases[name.Space()]; found {
		return qname{xmlscan.NewName(alias.URI, name.Local()), alias.Prefix}
	}
	return name
}

// namespaces returns the namespace nodes that a literal element copies.
func (c *compiler) namespaces(el *element) (bindings []xmlscan.Binding) {
	for _, n := range el.AppendNamespaces(nil, false) {
		b := n.Binding()
		if alias, found := c.aliases[b.URI]; found {
			b = alias
		} else if b.URI == xslSpace || slices.Contains(el.excluded, b.URI) || slices.Contains(el.extensions, b.URI) {
			continue
		}
		if b.URI != "" && b.Prefix != "xml" {
			bindings = append(bindings, b)
		}
	}
	return bindings
}

// literal compiles a literal result element.
func (c *compiler) literal(el *element) instruction {
	type literalAttribute struct {
		name  qname
		value func(*xpath.Env, xpath.Node) string
	}
	var attributes []literalAttribute
	for a := el.NextAttribute(); a.Exists(); a = a.NextAttribute() {
		if name := (qname{a.Name(), a.Prefix()}); name.Space() != xslSpace {
			if name.prefix != "" {
				name = c.aliased(name)
			}
			attributes = append(attributes, literalAttribute{name, c.valueTemplate(el, a.String()).String})
		}
	}
	names, _ := el.setting("use-attribute-sets")
	name, sets := c.aliased(qname{el.Name(), el.Prefix()}), c.useAttributeSets(el, names)
	namespaces, content := c.namespaces(el), c.body(el.children)
	// Within the same namespaces, as is usual, there are none to declare.
	group := c.namespaceGroup(namespaces)
	return func(r *run, n xpath.Node) {
		r.out.start(name)
		r.out.declareGroup(group)
		if sets != nil {
			r.useAttributeSets(sets, n)
		}
		for i := range attributes {
			r.out.attribute(attributes[i].name, attributes[i].value(&r.Env, n))
		}
		r.execute(content, n)
		r.out.end()
	}
}

// namespaceGroup returns the same pointer for the same bindings, and nil for none.
func (c *compiler) namespaceGroup(bindings []xmlscan.Binding) *[]xmlscan.Binding {
	if len(bindings) == 0 {
		return nil
	}
	key := fmt.Sprintf("%q", bindings)
	if c.groups[key] == nil {
		c.groups[key] = &bindings
	}
	return c.groups[key]
}

// computedName compiles the name and namespace of xsl:element or xsl:attribute.
func (c *compiler) computedName(el *element) func(*xpath.Env, xpath.Node) qname {
	text, ofElement := c.valueTemplate(el, el.required("name")), el.xsl == "element"
	checked := func(name qname, err error) (qname, error) {
		if err == nil && (name.Space() == "http://www.w3.org/2000/xmlns/" || !ofElement && name.prefix == "" && name.Local() == "xmlns") {
			err = errors.New("xmlns is reserved for declaring namespaces; use the attribute namespace of xsl:element, or copy a namespace node")
		}
		return name, err
	}
	if !el.has("namespace") {
		return derived(el, text, func(text string) (qname, error) { return checked(el.resolve(text, ofElement)) })
	}
	// The two are joined by a character that neither can hold.
	space := c.valueTemplate(el, el.attr("namespace"))
	both := xpath.Concat([]*xpath.Expr{text, textLiteral("\x00"), space})
	if a, constant := text.Constant(); constant {
		if b, constant := space.Constant(); constant {
			both = textLiteral(a.String() + "\x00" + b.String())
		}
	}
	return derived(el, both, func(both string) (qname, error) {
		text, space, _ := strings.Cut(both, "\x00")
		prefix, local, err := splitName(text)
		switch {
		case space == xmlscan.XMLNamespace:
			prefix = "xml"
		case space == "" || prefix == "xml" || prefix == "xmlns":
			prefix = ""
		}
		return checked(qname{xmlscan.NewName(space, local), prefix}, err)
	})
}

func (c *compiler) element(el *element) instruction {
	name, sets, content := c.computedName(el), c.useAttributeSets(el, el.attr("use-attribute-sets")), c.body(el.children)
	return func(r *run, n xpath.Node) {
		r.out.start(name(&r.Env, n))
		r.useAttributeSets(sets, n)
		r.execute(content, n)
		r.out.end()
	}
}

// textContent compiles the content of an attribute, comment or processing
// instruction. As in .NET, any node in it but text is an error.
func (c *compiler) textContent(el *element) func(*xpath.Env, xpath.Node) string {
	if text := c.plainText(el); text != nil {
		return text.String
	}
	content := c.fragment(el)
	return func(e *xpath.Env, n xpath.Node) string {
		place, v := runOf(e).place, content.Value(e, n)
		if runOf(e).place = place; v.Nodes() == nil {
			return v.String()
		}
		for child := v.Nodes()[0].FirstChild(); child.Exists(); child = child.NextSibling() {
			if child.Kind() != xpath.Text {
				e.Failf("%s can hold only text; use xsl:value-of in it", el.what())
			}
		}
		return v.String()
	}
}

func (c *compiler) attribute(el *element) instruction {
	name, value := c.computedName(el), c.textContent(el)
	return func(r *run, n xpath.Node) {
		name, value := name(&r.Env, n), value(&r.Env, n)
		r.out.attribute(name, value)
	}
}

func (c *compiler) comment(el *element) instruction {
	content := c.textContent(el)
	return func(r *run, n xpath.Node) {
		text := content(&r.Env, n)
		for strings.Contains(text, "--") {
			text = strings.ReplaceAll(text, "--", "- -")
		}
		if strings.HasSuffix(text, "-") {
			text += " "
		}
		r.out.comment(text)
	}
}

func (c *compiler) processingInstruction(el *element) instruction {
	content := c.textContent(el)
	target := derived(el, c.valueTemplate(el, el.required("name")), func(text string) (string, error) {
		if text = xpath.TrimSpace(text); !xmlscan.IsNCName(text) || strings.EqualFold(text, "xml") {
			return "", fmt.Errorf("%s cannot be the name of a processing instruction", wording.Quote(text))
		}
		return text, nil
	})
	return func(r *run, n xpath.Node) {
		target, data := target(&r.Env, n), content(&r.Env, n)
		r.out.instruction(target, strings.ReplaceAll(data, "?>", "? >"))
	}
}

func (c *compiler) copy(el *element) instruction {
	sets, content := c.useAttributeSets(el, el.attr("use-attribute-sets")), c.body(el.children)
	return func(r *run, n xpath.Node) {
		switch n.Kind() {
		case xpath.Root:
			r.useAttributeSets(sets, n)
			r.execute(content, n)
		case xpath.Element:
			r.out.startCopy(n)
			r.useAttributeSets(sets, n)
			r.execute(content, n)
			r.out.end()
		default:
			r.copy(n)
		}
	}
}

func (c *compiler) copyOf(el *element) instruction {
	el.only()
	selected := c.expr(el, el.required("select"))
	return func(r *run, n xpath.Node) {
		mark := r.Mark()
		v := selected.Value(&r.Env, n)
		if v.Kind() != xpath.NodeSet && v.Nodes() == nil {
			r.out.text(v.String(), false)
		}
		for _, n := range v.Nodes() {
			r.copy(n)
		}
		r.Release(mark)
	}
}

// copy writes a node with all that is in it.
func (r *run) copy(n xpath.Node) {
	r.enter(1)
	switch kind := n.Kind(); kind {
	case xpath.Root, xpath.Element:
		if kind == xpath.Element {
			r.out.startCopy(n)
		}
		for a := n.NextAttribute(); a.Exists(); a = a.NextAttribute() {
			r.out.attribute(qname{a.Name(), a.Prefix()}, a.String())
		}
		for child := n.FirstChild(); child.Exists(); child = child.NextSibling() {
			r.copy(child)
		}
		if kind == xpath.Element {
			r.out.end()
		}
	case xpath.Attribute:
		r.out.attribute(qname{n.Name(), n.Prefix()}, n.String())
	case xpath.Namespace:
		r.out.namespace(n.Binding())
	case xpath.Text:
		r.out.text(n.String(), n.IsRaw())
	case xpath.Comment:
		r.out.comment(n.String())
	case xpath.Instruction:
		r.out.instruction(n.Name().Local(), n.String())
	}
	r.depth--
}
