package btm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/xmlscan"
	"github.com/postroom-io/postroom/internal/xsd"
)

// The stems of the prefixes that BizTalk numbers.
const (
	sourcePrefix = "s"
	targetPrefix = "ns"
)

// prefixes are the namespace declarations of the stylesheet.
type prefixes struct {
	bindings []xmlscan.Binding
	// written holds the namespaces that the output may declare.
	written map[string]bool
}

func (p *prefixes) has(prefix string) bool {
	return slices.ContainsFunc(p.bindings, func(b xmlscan.Binding) bool { return b.Prefix == prefix })
}

// declare binds a prefix, unless it is taken.
func (p *prefixes) declare(prefix, space string) {
	if !p.has(prefix) {
		p.bindings = append(p.bindings, xmlscan.Binding{Prefix: prefix, URI: space})
	}
}

// prefixOf returns a namespace's prefix, and numbers a new one if it has none.
func (p *prefixes) prefixOf(space, stem string) string {
	for n := 0; ; n++ {
		if at := slices.IndexFunc(p.bindings, func(b xmlscan.Binding) bool { return b.URI == space }); at >= 0 {
			return p.bindings[at].Prefix
		}
		p.declare(fmt.Sprint(stem, n), space)
	}
}

func (p *prefixes) qualify(name xmlscan.Name, stem string) string {
	switch name.Space() {
	case "":
		return name.Local()
	case xmlscan.XMLNamespace:
		return "xml:" + name.Local()
	}
	return p.prefixOf(name.Space(), stem) + ":" + name.Local()
}

// instance returns the name of xsi:nil or xsi:type.
func (p *prefixes) instance(local string) string {
	p.declare("xsi", xsd.InstanceNamespace)
	return p.qualify(xmlscan.NewName(xsd.InstanceNamespace, local), targetPrefix)
}

// namespaces lists those of a tree's schemas, that of its root first.
func (t *tree) namespaces() []string {
	spaces := []string{t.root.name.Space()}
	for _, f := range t.files {
		spaces = appendNew(spaces, f.TargetNamespace)
	}
	return slices.DeleteFunc(spaces, func(space string) bool { return space == "" || space == xmlscan.XMLNamespace })
}

// declares reports whether a namespace of the tree has an element or attribute of each name.
func (t *tree) declares(space string, locals []string) bool {
	known := map[string]bool{"*": true, t.root.name.Local(): space == t.root.name.Space()}
	for _, f := range t.files {
		if f.TargetNamespace == space {
			for _, e := range f.Tree.Descendants() {
				known[e.Attr("name")] = true
			}
		}
	}
	return !slices.ContainsFunc(locals, func(local string) bool { return !known[local] })
}

// bindPrefixes declares the namespaces under BizTalk's prefixes, which inline XSLT relies on.
// The target's keep those that its schema gives them, and its root's is otherwise ns0.
func (c *compiler) bindPrefixes() {
	p, targets := &c.prefixes, c.target.namespaces()
	p.declare("xsl", "http://www.w3.org/1999/XSL/Transform")
	p.declare("msxsl", "urn:schemas-microsoft-com:xslt")
	p.declare("var", bizTalkNamespace+"var")
	p.declare("userCSharp", Namespace)
	if c.file.target.parts == nil {
		for _, b := range c.target.files[0].Tree.Declarations {
			if b.Prefix != "" && b.URI != c.target.root.name.Space() && slices.Contains(targets, b.URI) {
				p.declare(b.Prefix, b.URI)
			}
		}
	}
	if space := c.target.root.name.Space(); space != "" {
		p.prefixOf(space, targetPrefix)
	}
	c.bindUserPrefixes(targets)
	p.written = map[string]bool{xsd.InstanceNamespace: true}
	for _, space := range targets {
		p.prefixOf(space, targetPrefix)
		p.written[space] = true
	}
}

var numberedPrefix = pattern(`^(s|ns)\d+$`)

// bindUserPrefixes binds the numbered prefixes that inline XSLT uses. BizTalk numbers several
// namespaces in no order that can be known, so the names used with a prefix must tell which it means.
func (c *compiler) bindUserPrefixes(targets []string) {
	var used []string
	locals, user := map[string][]string{}, map[string]*Functoid{}
	for _, f := range c.userXSLT() {
		text := comment().ReplaceAllString(f.Script.Text, "")
		for _, match := range prefixedName().FindAllStringSubmatch(text, -1) {
			if prefix := match[1]; !strings.Contains(text, "xmlns:"+prefix+"=") {
				used, locals[prefix], user[prefix] = appendNew(used, prefix), appendNew(locals[prefix], match[2]), f
			}
		}
	}
	sources := slices.DeleteFunc(c.source.namespaces(), func(space string) bool { return slices.Contains(targets, space) })
	for _, prefix := range used {
		switch {
		case c.prefixes.has(prefix):
		case prefix == "xsi":
			c.prefixes.instance("nil")
		case prefix == "userVB" || prefix == "userJScript":
			c.fail(refuse(user[prefix], "its XSLT calls %s:%s, a script in a language that is not supported; rewrite that in C#", prefix, locals[prefix][0]))
		case strings.HasPrefix(prefix, "ScriptNS"):
			c.prefixes.declare(prefix, bizTalkNamespace+prefix)
		case numberedPrefix().MatchString(prefix):
			side, candidates := c.target, targets
			if prefix[0] == 's' {
				side, candidates = c.source, sources
			}
			if len(candidates) != 1 || prefix != "s0" {
				candidates = slices.DeleteFunc(slices.Clone(candidates), func(space string) bool { return !side.declares(space, locals[prefix]) })
			}
			if len(candidates) != 1 {
				c.fail(refuse(user[prefix], "its XSLT uses the prefix %s, and the schemas do not tell which namespace that is; declare xmlns:%s in it", prefix, prefix))
				return
			}
			c.prefixes.declare(prefix, candidates[0])
		}
	}
}

// attributes returns those of xsl:stylesheet.
func (p *prefixes) attributes() []string {
	attributes := []string{"version", "1.0"}
	var excluded []string
	for _, b := range p.bindings {
		attributes = append(attributes, "xmlns:"+b.Prefix, b.URI)
		if !p.written[b.URI] && b.Prefix != "xsl" {
			excluded = append(excluded, b.Prefix)
		}
	}
	return append(attributes, "exclude-result-prefixes", strings.Join(excluded, " "))
}
