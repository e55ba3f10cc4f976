package xsd

import (
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// constraint is an xs:unique, an xs:key or an xs:keyref.
type constraint struct {
	source
	selector xpath
	fields   []xpath
	refer    *constraint // of a keyref
}

func (k *constraint) String() string { return "xs:" + k.tag() + " " + wording.Quote(k.Attr("name")) }

// xpath is an expression in the small part of XPath that constraints use.
type xpath struct {
	text       string
	paths      []steps // joined by "|"
	attributes bool    // some path ends in an attribute
}

type steps struct {
	anyDepth  bool // it starts with ".//"
	elements  []nameTest
	attribute *nameTest
}

// nameTest is a name, "prefix:*" or "*".
type nameTest struct {
	name              xmlscan.Name
	anyLocal, anyName bool
}

func (t *nameTest) matches(name xmlscan.Name) bool {
	return t.name == name || t.anyName || t.anyLocal && t.name.Space() == name.Space()
}

// leadTo reports whether the element steps select the last of the elements
// that are open below the one where they start.
func (p *steps) leadTo(below []frame) bool {
	extra := len(below) - len(p.elements)
	if extra < 0 || extra > 0 && !p.anyDepth {
		return false
	}
	for i := range p.elements {
		if !p.elements[i].matches(below[extra+i].name) {
			return false
		}
	}
	return true
}

// selects reports whether x selects the last of those elements or, if a name is
// given, that attribute of it.
func (x *xpath) selects(below []frame, attribute *xmlscan.Name) bool {
	for i := range x.paths {
		p := &x.paths[i]
		if (p.attribute == nil) == (attribute == nil) && (attribute == nil || p.attribute.matches(*attribute)) && p.leadTo(below) {
			return true
		}
	}
	return false
}

func (c *compiler) constraint(at source) *constraint {
	k := &constraint{source: at}
	at.doc.constrains = true
	for child := range at.children() {
		if child.tag() == "selector" {
			k.selector = compileXPath(child)
		} else {
			k.fields = append(k.fields, compileXPath(child))
		}
	}
	name := xmlscan.NewName(at.doc.namespace, at.declaredName())
	if i := slices.IndexFunc(c.constraints[name], func(other *constraint) bool { return other.doc == at.doc }); i >= 0 {
		at.errorf("the name %q is already used by the xs:%s at %s", name.Local(), c.constraints[name][i].tag(), c.constraints[name][i].place())
	}
	c.constraints[name] = append(c.constraints[name], k)
	if at.tag() == "keyref" {
		c.checks = append(c.checks, func() { c.resolveKeyref(k) })
	}
	return k
}

func (c *compiler) resolveKeyref(k *constraint) {
	refer, _ := k.token("refer")
	name, ok := k.resolveName(refer)
	if !ok {
		return
	}
	for _, key := range c.constraints[name] {
		if key.tag() != "keyref" && c.scope(k.doc).has(key.doc) && (k.refer == nil || key.doc == k.doc) {
			k.refer = key
		}
	}
	switch {
	case k.refer == nil:
		k.errorf("%s refers to %s, which is not the name of an xs:key or xs:unique", k, describeName(name))
	case len(k.refer.fields) != len(k.fields):
		k.errorf("%s has %s, but %s has %d", k, wording.Count(len(k.fields), "field", "fields"), k.refer, len(k.refer.fields))
	}
}

func compileXPath(at source) xpath {
	var x xpath
	x.text, _ = at.token("xpath")
	for text := range strings.SplitSeq(x.text, "|") {
		p, ok := compileSteps(at, text)
		if !ok {
			at.errorf(`xpath=%q is not allowed; XSD allows only child steps such as "a/b" or ".//a", joined by "|", and in a field a last "@c"`, x.text)
			break
		}
		x.paths, x.attributes = append(x.paths, p), x.attributes || p.attribute != nil
	}
	return x
}

func compileSteps(at source, text string) (p steps, ok bool) {
	if first, rest, found := strings.Cut(text, "//"); found && datatype.Trim(first) == "." {
		p.anyDepth, text = true, rest
	}
	for step := range strings.SplitSeq(text, "/") {
		step = datatype.Trim(step)
		axis := "child"
		if rest, found := strings.CutPrefix(step, "@"); found {
			axis, step = "attribute", datatype.Trim(rest)
		} else if before, rest, found := strings.Cut(step, "::"); found {
			axis, step = datatype.Trim(before), datatype.Trim(rest)
		}
		test, isName := compileNameTest(at, step)
		switch {
		case p.attribute != nil:
			return p, false
		case axis == "child" && step == ".":
		case axis == "child" && isName:
			p.elements = append(p.elements, test)
		case axis == "attribute" && isName && at.tag() == "field":
			p.attribute = &test
		default:
			return p, false
		}
	}
	return p, true
}

func compileNameTest(at source, text string) (test nameTest, ok bool) {
	prefix, local := cutPrefix(text)
	if local != "*" && !datatype.QName.ValidString(text) {
		return test, false
	}
	var namespace string
	if prefix != "" { // the default namespace does not apply in XPath
		namespace, _ = at.namespaceOf(prefix)
	}
	return nameTest{name: xmlscan.NewName(namespace, local), anyLocal: local == "*", anyName: text == "*"}, true
}
