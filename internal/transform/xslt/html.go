package xslt

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

// htmlTraits says what is special about an element or attribute of HTML 4.
type htmlTraits uint8

const (
	htmlVoid    htmlTraits = 1 << iota // it has no end tag
	htmlRaw                            // its text is not escaped
	htmlBlock                          // white space around it does not show
	htmlFlag                           // an attribute that is written as its name alone
	htmlAddress                        // an attribute that holds a URI
)

var htmlNames = func() map[string]htmlTraits {
	names := map[string]htmlTraits{}
	for traits, list := range map[htmlTraits]string{
		htmlVoid: "area base basefont br col frame hr img input isindex link meta param",
		htmlRaw:  "script style",
		htmlBlock: "address base blockquote body caption center col colgroup dd dir div dl dt fieldset form frame frameset h1 h2 h3 h4 h5 h6 head hr html " +
			"legend li link menu meta noframes noscript ol optgroup option p pre style table tbody td tfoot th thead title tr ul",
		htmlFlag:    "checked compact declare defer disabled ismap multiple nohref noresize noshade nowrap readonly selected",
		htmlAddress: "action archive background cite classid codebase data href longdesc profile src usemap",
	} {
		for name := range strings.FieldsSeq(list) {
			names[name] |= traits
		}
	}
	return names
}()

func traitsOf(name qname) htmlTraits {
	if name.Space() != "" {
		return 0
	}
	return htmlNames[strings.ToLower(name.Local())]
}

var inHTMLValue = newEscapes(`&"`)

// startHTML writes the start tag of an element that is in no namespace.
func (s *serializer) startHTML(name qname, declarations []xmlscan.Binding, attributes []attribute, empty bool) {
	traits := traitsOf(name)
	s.beforeMarkup(traits&htmlBlock == 0)
	s.add("<" + name.Local())
	for _, a := range attributes {
		s.addHTMLAttribute(a)
	}
	s.addDeclarations(declarations)
	s.add(">")
	s.push(contentState{raw: traits&htmlRaw != 0, mixed: strings.EqualFold(name.Local(), "pre")})
	if strings.EqualFold(name.Local(), "head") {
		s.beforeMarkup(false)
		s.add(`<META http-equiv="Content-Type" content="`)
		s.addEscaped(cmp.Or(s.options.mediaType, "text/html")+"; charset="+s.charset, &inHTMLValue)
		s.add(`">`)
	}
	if empty {
		s.end(name)
	}
	s.flushIfFull()
}

func (s *serializer) addHTMLAttribute(a attribute) {
	traits := traitsOf(a.qname)
	s.add(" ")
	if s.addName(a.qname); traits&htmlFlag != 0 && strings.EqualFold(a.value, a.Local()) {
		return
	}
	value := a.value
	if traits&htmlAddress != 0 {
		var escaped []byte
		for _, c := range []byte(value) {
			if c < utf8.RuneSelf {
				escaped = append(escaped, c)
			} else {
				escaped = fmt.Appendf(escaped, "%%%02X", c)
			}
		}
		value = string(escaped)
	}
	s.add(`="`)
	for i, part := range strings.Split(value, "&{") { // which starts a script, and is not escaped
		if i > 0 {
			s.add("&{")
		}
		s.addEscaped(part, &inHTMLValue)
	}
	s.add(`"`)
}
