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

// element is an element of a stylesheet, or text in one.
type element struct {
	xpath.Node
	xsl      string // the local name, if it is in XSLT's namespace
	text     string // if it is text
	parent   *element
	children []*element
	// lenient is XSLT's forwards-compatible mode.
	lenient bool
	// excluded and extensions are the namespaces of exclude-result-prefixes and extension-element-prefixes.
	excluded, extensions []string
}

// newElement leaves out comments, instructions and white space that means nothing.
func newElement(n xpath.Node, parent *element, preserved bool) *element {
	el := &element{Node: n, parent: parent}
	if parent != nil {
		el.lenient, el.excluded, el.extensions = parent.lenient, parent.excluded, parent.extensions
	}
	if n.Name().Space() == xslSpace {
		el.xsl = n.Name().Local()
	}
	if version, given := el.setting("version"); given {
		el.lenient = xpath.ParseNumber(version) != 1
	}
	el.excluded, el.extensions = el.listed("exclude-result-prefixes", el.excluded), el.listed("extension-element-prefixes", el.extensions)
	if space := n.Attribute(xpath.XMLSpace); space.Exists() {
		preserved = space.String() == "preserve"
	}
	var pieces []string
	var first xpath.Node
	endText := func() {
		if text := strings.Join(pieces, ""); text != "" && (preserved || el.xsl == "text" || !xpath.IsSpace(text)) {
			el.children = append(el.children, &element{Node: first, text: text, parent: el})
		}
		pieces = nil
	}
	for child := n.FirstChild(); child.Exists(); child = child.NextSibling() {
		if child.Kind() == xpath.Element {
			endText()
			el.children = append(el.children, newElement(child, el, preserved))
		} else if child.Kind() == xpath.Text {
			if pieces = append(pieces, child.String()); len(pieces) == 1 {
				first = child
			}
		}
	}
	endText()
	return el
}

func (el *element) place() Place { return Place{el.Document().File, el.Line()} }

// check ends the compilation if err is not nil.
func (el *element) check(err error) {
	if _, placed := errors.AsType[*Error](err); err != nil && !placed {
		err = &Error{el.place(), err}
	}
	new(xpath.Env).Fail(err)
}

func (el *element) failf(format string, args ...any) { el.check(fmt.Errorf(format, args...)) }

// what names the element in a message.
func (el *element) what() string {
	if el.text != "" {
		return "the text " + wording.Quote(xpath.TrimSpace(el.text))
	}
	return "<" + el.QualifiedName() + ">"
}

func (el *element) misplaced() {
	el.failf("%s cannot stand here in %s; move or remove it", el.what(), el.parent.what())
}

func (el *element) lookup(local string) (value string, given bool) {
	a := el.Attribute(xmlscan.NewName("", local))
	return a.String(), a.Exists()
}

func (el *element) attr(local string) string {
	value, _ := el.lookup(local)
	return value
}

func (el *element) has(local string) bool {
	_, given := el.lookup(local)
	return given
}

func (el *element) required(local string) string {
	if !el.has(local) {
		el.failf("%s needs the attribute %s", el.what(), local)
	}
	return el.attr(local)
}

func (el *element) isYes(local string) bool {
	value, given := el.lookup(local)
	if value = xpath.TrimSpace(value); given && value != "yes" && value != "no" && !el.lenient {
		el.failf(`%s is %s; write "yes" or "no"`, local, wording.Quote(value))
	}
	return value == "yes"
}

func (el *element) isStylesheet() bool { return el.xsl == "stylesheet" || el.xsl == "transform" }

// setting reads an attribute that has no prefix on xsl:stylesheet, and XSLT's on a literal element.
func (el *element) setting(local string) (value string, given bool) {
	if el.isStylesheet() {
		return el.lookup(local)
	}
	a := el.Attribute(xmlscan.NewName(xslSpace, local))
	return a.String(), a.Exists()
}

// listed adds the namespaces whose prefixes a setting lists.
func (el *element) listed(setting string, inherited []string) []string {
	prefixes, _ := el.setting(setting)
	for _, prefix := range xpath.Fields(prefixes) {
		inherited = append(slices.Clip(inherited), el.namespaceOf(prefix))
	}
	return inherited
}

// namespaceOf resolves a prefix, or #default.
func (el *element) namespaceOf(prefix string) string {
	if prefix == "#default" {
		prefix = ""
	}
	space, bound := el.LookupPrefix(prefix)
	if !bound {
		el.check(undeclared(prefix))
	}
	return space
}

func undeclared(prefix string) error {
	return fmt.Errorf(`the prefix %s is not declared; add xmlns:%[1]s="..."`, prefix)
}

// splitName checks a qualified name, and cuts it in two.
func splitName(text string) (prefix, local string, err error) {
	prefix, local, prefixed := strings.Cut(xpath.TrimSpace(text), ":")
	if !prefixed {
		prefix, local = "", prefix
	}
	if !xmlscan.IsNCName(local) || prefixed && !xmlscan.IsNCName(prefix) {
		return "", "", fmt.Errorf("%s is not a name that XML allows", wording.Quote(text))
	}
	return prefix, local, nil
}

// resolve expands a qualified name. Only the names of elements take the default namespace.
func (el *element) resolve(text string, ofElement bool) (qname, error) {
	prefix, local, err := splitName(text)
	space, bound := el.LookupPrefix(prefix)
	if !bound {
		err = undeclared(prefix)
	} else if prefix == "" && !ofElement {
		space = ""
	}
	return qname{xmlscan.NewName(space, local), prefix}, err
}

func (el *element) name(text string) xmlscan.Name {
	name, err := el.resolve(text, false)
	el.check(err)
	return name.Name
}

// optionalName is the name in an attribute, or zero.
func (el *element) optionalName(local string) (name xmlscan.Name) {
	if el.has(local) {
		name = el.name(el.attr(local))
	}
	return name
}

// leading cuts the children into those of one kind that come first, and the rest.
func (el *element) leading(xsl string) (leading, rest []*element) {
	rest = el.children
	for i, child := range el.children {
		if child.xsl == xsl {
			leading, rest = append(leading, child.checked()), el.children[i+1:]
		} else if !child.isSpace() {
			break
		}
	}
	return leading, rest
}

func (el *element) isSpace() bool { return el.text != "" && xpath.IsSpace(el.text) }

// only returns the children, which must be of those kinds.
func (el *element) only(kinds ...string) (children []*element) {
	for _, child := range el.children {
		if slices.Contains(kinds, child.xsl) {
			children = append(children, child.checked())
		} else if !child.isSpace() && !el.lenient {
			child.misplaced()
		}
	}
	return children
}

// attributesOf lists the attributes of each of XSLT's elements that has any.
var attributesOf = map[string]string{
	"stylesheet":             "id version extension-element-prefixes exclude-result-prefixes",
	"transform":              "id version extension-element-prefixes exclude-result-prefixes",
	"import":                 "href",
	"include":                "href",
	"strip-space":            "elements",
	"preserve-space":         "elements",
	"output":                 "method version encoding omit-xml-declaration standalone doctype-public doctype-system cdata-section-elements indent media-type",
	"key":                    "name match use",
	"decimal-format":         "name decimal-separator grouping-separator infinity minus-sign NaN percent per-mille zero-digit digit pattern-separator",
	"namespace-alias":        "stylesheet-prefix result-prefix",
	"attribute-set":          "name use-attribute-sets",
	"variable":               "name select",
	"param":                  "name select",
	"with-param":             "name select",
	"template":               "match name priority mode",
	"apply-templates":        "select mode",
	"call-template":          "name",
	"for-each":               "select",
	"sort":                   "select lang data-type order case-order",
	"if":                     "test",
	"when":                   "test",
	"value-of":               "select disable-output-escaping",
	"text":                   "disable-output-escaping",
	"element":                "name namespace use-attribute-sets",
	"attribute":              "name namespace",
	"processing-instruction": "name",
	"copy":                   "use-attribute-sets",
	"copy-of":                "select",
	"number":                 "level count from value format lang letter-value grouping-separator grouping-size",
	"message":                "terminate",
}

// checked refuses an attribute that one of XSLT's elements does not have.
func (el *element) checked() *element {
	for a := el.NextAttribute(); a.Exists() && !el.lenient; a = a.NextAttribute() {
		if name := a.Name(); name.Space() == "" && !slices.Contains(strings.Fields(attributesOf[el.xsl]), name.Local()) {
			el.failf("%s has no attribute %s in XSLT 1.0; correct or remove it", el.what(), name.Local())
		}
	}
	return el
}
