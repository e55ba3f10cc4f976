package xslt

import (
	"cmp"
	"slices"

	"github.com/postroom-io/postroom/internal/transform/xpath"
)

// attributeSet holds the definitions of one name, from the lowest precedence.
type attributeSet struct {
	definitions []*template
	// uses lists the sets that they use.
	uses []*attributeSet
}

func (c *compiler) declareAttributeSet(el *element) func() {
	name := el.name(el.required("name"))
	set := cmp.Or(c.attributeSets[name], new(attributeSet))
	c.attributeSets[name] = set
	return func() {
		used := c.useAttributeSets(el, el.attr("use-attribute-sets"))
		if set.uses = append(set.uses, used...); set.reaches(set, map[*attributeSet]bool{}) {
			el.failf("the attribute set %s uses itself", name.Local())
		}
		first := statement{func(r *run, n xpath.Node) { r.useAttributeSets(used, n) }, c.placeOf(el)}
		t := &template{body: append(body{first}, c.body(el.only("attribute"))...)}
		t.frameSize, set.definitions = c.frameSize, append(set.definitions, t)
	}
}

func (s *attributeSet) reaches(target *attributeSet, seen map[*attributeSet]bool) bool {
	seen[s] = true
	return slices.ContainsFunc(s.uses, func(used *attributeSet) bool { return used == target || !seen[used] && used.reaches(target, seen) })
}

func (c *compiler) useAttributeSets(el *element, names string) (sets []*attributeSet) {
	for _, name := range xpath.Fields(names) {
		set := c.attributeSets[el.name(name)]
		if set == nil {
			el.failf("there is no attribute set named %s", name)
		}
		sets = append(sets, set)
	}
	return sets
}

func (r *run) useAttributeSets(sets []*attributeSet, n xpath.Node) {
	for _, set := range sets {
		for _, t := range set.definitions {
			r.invoke(t, n, nil)
		}
	}
}
