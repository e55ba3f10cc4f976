package xslt

import (
	"strings"

	"github.com/postroom-io/postroom/internal/transform/xpath"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// tellTypes sets Source and Target where the templates for the document's top
// have the plain form that BizTalk gives them.
func (c *compiler) tellTypes() {
	var made *element // all that the template for the root writes
	var others []*element
	hasRoot := false
	for _, d := range c.declarations {
		switch {
		case d.parent == nil:
			made, hasRoot = d.element, true
		case d.xsl != "template" || !d.has("match") || d.has("mode"):
		case xpath.TrimSpace(d.attr("match")) == "/":
			made, hasRoot = soleOutput(d.element), true
		default:
			others = append(others, d.element)
		}
	}
	applies := made != nil && made.xsl == "apply-templates" && !made.has("mode")
	switch {
	case applies && made.has("select"):
		c.sheet.Source = rootElementIn(made, "select")
	case (applies || !hasRoot) && len(others) == 1:
		c.sheet.Source = rootElementIn(others[0], "match")
	}
	if c.sheet.Source != (xmlscan.Name{}) {
		for _, template := range others {
			if rootElementIn(template, "match") == c.sheet.Source {
				made = soleOutput(template)
			}
		}
	}
	if made != nil && made.xsl == "" && made.text == "" && c.sheet.output.method != "text" {
		c.sheet.Target = c.aliased(qname{made.Name(), made.Prefix()}).Name
	}
}

// rootElementIn reads an attribute of the form /name. It returns zero for any other.
func rootElementIn(el *element, attribute string) (name xmlscan.Name) {
	text, absolute := strings.CutPrefix(xpath.TrimSpace(el.attr(attribute)), "/")
	if resolved, err := el.resolve(text, false); absolute && err == nil {
		name = resolved.Name
	}
	return name
}

// soleOutput returns the one child of a template that can write anything, or nil.
func soleOutput(template *element) (sole *element) {
	for _, child := range template.children {
		if child.xsl != "variable" && child.xsl != "param" && child.xsl != "comment" {
			if sole != nil {
				return nil
			}
			sole = child
		}
	}
	return sole
}
