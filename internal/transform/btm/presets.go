package btm

import (
	"slices"

	"github.com/postroom-io/postroom/internal/xsd"
)

const presetsOption = "GenerateDefaultFixedNodes"

// constantOf returns the value that the map, or else the schema, gives to a node.
func (s *scope) constantOf(n *node) (text string, found bool) {
	if text, found = s.constants[n]; found || n.preset == nil || s.file.option(presetsOption, "No") {
		return text, found
	}
	if n.optional && s.file.option(presetsOption, "RequiredDefaults") {
		s.fail(refuse(n, `it is optional and has a default, and whether RequiredDefaults writes that is not known; set %s to "Yes" or "No"`, presetsOption))
	}
	return n.preset.Text, true
}

// hasPresets reports whether a node that has no link may have a default or fixed value at or below it.
func (c *compiler) hasPresets(n *node) bool {
	if c.file.option(presetsOption, "No") || n.optional && n.record && c.file.option(presetsOption, "RequiredDefaults") {
		return false
	}
	for above := n.parent; above != nil && n.record; above = above.parent {
		if above.typ == n.typ {
			return false // a recursive type is unfolded once
		}
	}
	if n.preset != nil || n.typ == nil {
		return n.preset != nil
	}
	found, known := c.presetsIn[n.typ]
	if !known {
		found = reachesPreset(n.typ, map[*xsd.Type]bool{})
		c.presetsIn[n.typ] = found
	}
	return found
}

func reachesPreset(t *xsd.Type, seen map[*xsd.Type]bool) (found bool) {
	if seen[t] {
		return false
	}
	seen[t] = true
	found = slices.ContainsFunc(t.Attributes, func(a *xsd.Attribute) bool { return a.Default != nil })
	t.Content.Leaves(func(p *xsd.Particle) {
		found = found || p.Element != nil && (p.Element.Default != nil || reachesPreset(p.Element.Type, seen))
	})
	return found
}
