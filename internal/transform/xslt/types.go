package xslt

import (
	"slices"

	"github.com/postroom-io/postroom/internal/transform/xpath"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// tellTypes sets Source and Target where the templates for the document's top
// have the plain form that BizTalk gives them.
func (c *compiler) tellTypes() {
	var sources []xmlscan.Name
	var ofRoot, ofElement *element
	for _, d := range c.declarations {
		if d.parent == nil {
			ofRoot = &element{children: []*element{d.element}}
		} else if d.xsl == "template" && d.has("match") && !d.has("mode") {
			if xpath.TrimSpace(d.attr("match")) == "/" {
				ofRoot = d.element
			} else if name, plain := rootElementIn(d.element, "match"); plain {
				sources, ofElement = append(sources, name), d.element
			}
		}
	}
	if sources = slices.Compact(sources); len(sources) == 1 {
		c.sheet.Source = sources[0]
	} else {
		ofElement = nil
	}
	made := soleOutput(ofRoot)
	if ofRoot == nil || made != nil && made.xsl == "apply-templates" && !made.has("mode") {
		made = soleOutput(ofElement)
	}
	if made != nil && made.xsl == "" && made.text == "" && c.sheet.output.method != "text" {
		c.sheet.Target = c.aliased(qname{made.Name(), made.Prefix()}).Name
	}
}

// rootElementIn reads an attribute of the form /name.
func rootElementIn(el *element, attribute string) (name xmlscan.Name, plain bool) {
	path := xpath.TrimSpace(el.attr(attribute))
	if path == "" || path[0] != '/' {
		return name, false
	}
	resolved, err := el.resolve(path[1:], false)
	return resolved.Name, err == nil
}

// soleOutput returns the one child of a template that can write anything, or nil.
func soleOutput(template *element) (sole *element) {
	if template == nil {
		return nil
	}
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
