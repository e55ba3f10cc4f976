package catalog

import (
	"fmt"

	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
	"github.com/postroom-io/postroom/internal/xsd"
)

// declaration is what a schema says of the node at a path. It is empty where
// the schema leaves the node open, as a wildcard does.
type declaration struct {
	// element is nil for an attribute.
	element  *xsd.Element
	simple   *xsd.SimpleType
	constant *xsd.Constant
	// repeats names the first element on the way that may occur more than once.
	repeats string
	// fault says why the path can select nothing.
	fault string
}

func resolve(t *Type, path Path) declaration {
	if !path[0].Matches(t.Root.Space(), t.Root.Local()) {
		return declaration{fault: "the root is " + t.Root.Local() + " in " + describeSpace(t.Root.Space())}
	}
	found := declaration{element: t.Declaration()}
	for _, step := range path[1:] {
		if found.element == nil {
			break
		}
		if step.Attribute {
			found.selectAttribute(step)
		} else {
			found.selectChild(step, t.schema.Schema())
		}
	}
	if found.element != nil {
		found.simple, found.constant = found.element.Type.Simple, found.element.Default
	}
	if _, err := t.Schema(); err != nil {
		found.fault = "" // the part that did not compile may declare it
	}
	return found
}

// PathFault says why a path selects nothing in any type that has its root. It is
// empty if the path may select something, or if no schema has that root.
func (c *Catalog) PathFault(text string) (fault string) {
	path, err := ParsePath(text)
	if err != nil || path[0].Local == "" {
		return ""
	}
	for _, t := range c.types {
		if path[0].Matches(t.Root.Space(), t.Root.Local()) {
			if fault = resolve(t, path).fault; fault == "" {
				break
			}
		}
	}
	return fault
}

func (d *declaration) selectChild(step Step, schema *xsd.Schema) {
	parent, open := d.element, false
	d.element = nil
	var names []xmlscan.Name
	for _, leaf := range leaves(parent.Type.Content) {
		switch e := leaf.particle.Element; {
		case e == nil:
			open = open || step.AnySpace || leaf.particle.Wildcard.Allows(step.Space)
		case step.Matches(e.Name.Space(), e.Name.Local()):
			if d.element = e; leaf.max != 1 && step.Position == 0 && d.repeats == "" {
				d.repeats = e.Name.Local()
			}
			return
		default:
			names = append(names, e.Name)
		}
	}
	if global := schema.Element(xmlscan.NewName(step.Space, step.Local)); global != nil && global.Source.Attr("substitutionGroup") != "" {
		d.element = global
	} else if !open {
		d.fault = lacks(parent, "element", step, names)
	}
}

func (d *declaration) selectAttribute(step Step) {
	parent := d.element
	d.element = nil
	var names []xmlscan.Name
	for _, a := range parent.Type.Attributes {
		if step.Matches(a.Name.Space(), a.Name.Local()) {
			d.simple, d.constant = a.Type, a.Default
			return
		}
		names = append(names, a.Name)
	}
	if parent.Type.AnyAttribute == nil {
		d.fault = lacks(parent, "attribute", step, names)
	}
}

func lacks(parent *xsd.Element, kind string, step Step, names []xmlscan.Name) string {
	fault := fmt.Sprintf("%s has no %s %s", parent.Name.Local(), kind, step.name())
	switch near, found := wording.Nearest(step.Local, names, xmlscan.Name.Local); {
	case !found:
		return fault
	case near.Local() == step.Local:
		return fmt.Sprintf("%s in %s; it is in %s", fault, describeSpace(step.Space), describeSpace(near.Space()))
	default:
		return fmt.Sprintf("%s; did you mean %s?", fault, near.Local())
	}
}

func describeSpace(space string) string {
	if space == "" {
		return "no namespace"
	}
	return "the namespace " + space
}

// leaf is an element or wildcard of a content model, with how often it can
// occur once the groups around it are counted.
type leaf struct {
	particle *xsd.Particle
	min, max int
}

// leaves lists each element and wildcard once, in order.
func leaves(content *xsd.Particle) []leaf {
	var all []leaf
	seen := map[*xsd.Particle]bool{} // named groups can nest to an exponential size
	var walk func(p *xsd.Particle, least, most int)
	walk = func(p *xsd.Particle, least, most int) {
		if p == nil || p.Max == 0 || seen[p] {
			return
		}
		seen[p] = true
		least, most = xsd.Times(least, p.Min), xsd.Times(most, p.Max)
		if p.Element != nil || p.Wildcard != nil {
			all = append(all, leaf{p, least, most})
		}
		if p.Kind == xsd.Choice && len(p.Children) > 1 {
			least = 0
		}
		for _, child := range p.Children {
			walk(child, least, most)
		}
	}
	walk(content, 1, 1)
	return all
}

// noteBodyContent keeps what the schema declares under an envelope's body.
func (t *Type) noteBodyContent(container *xsd.Type) {
	t.container = container
	for _, leaf := range leaves(container.Content) {
		if e := leaf.particle.Element; e != nil {
			t.declared = append(t.declared, e)
		} else {
			t.Wildcards = append(t.Wildcards, Wildcard{Wildcard: leaf.particle.Wildcard, Min: leaf.min, Max: leaf.max})
		}
	}
}
