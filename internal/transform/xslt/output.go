package xslt

import (
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/postroom-io/postroom/internal/transform/xpath"
	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// outputOptions merges the xsl:output elements.
type outputOptions struct {
	method          string
	charset         string
	encoding        encoding.Encoding // nil for UTF-8
	omitDeclaration bool
	standalone      string
	indent          string // "yes", "no", or "" for the method's default
	public, system  string
	mediaType       string
	cdata           map[xmlscan.Name]bool
}

// declare lets a later element override an earlier one.
func (o *outputOptions) declare(el *element) {
	for attribute, field := range map[string]*string{
		"method": &o.method, "standalone": &o.standalone, "indent": &o.indent,
		"doctype-public": &o.public, "doctype-system": &o.system, "media-type": &o.mediaType,
	} {
		if value, given := el.lookup(attribute); given {
			*field = xpath.TrimSpace(value)
		}
	}
	el.isYes("standalone")
	el.isYes("indent")
	if el.has("omit-xml-declaration") {
		o.omitDeclaration = el.isYes("omit-xml-declaration")
	}
	switch {
	case strings.Contains(o.method, ":"): // another processor's own
		o.method = ""
	case o.method != "" && o.method != "xml" && o.method != "html" && o.method != "text":
		el.failf("there is no output method %s; write xml, html or text", wording.Quote(o.method))
	}
	if el.has("encoding") {
		o.setCharset(el)
	}
	for _, text := range xpath.Fields(el.attr("cdata-section-elements")) {
		name, err := el.resolve(text, true)
		if el.check(err); o.cdata == nil {
			o.cdata = map[xmlscan.Name]bool{}
		}
		o.cdata[name.Name] = true
	}
}

func (o *outputOptions) setCharset(el *element) {
	switch o.charset = strings.ToLower(xpath.TrimSpace(el.attr("encoding"))); o.charset {
	case "utf-8":
		o.encoding = nil
	case "utf-16", "unicode":
		o.charset, o.encoding = "utf-16", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	default:
		var known bool
		if o.encoding, known = xmlscan.LookupCharset(o.charset); !known {
			o.charset, o.encoding = "utf-8", nil // as in .NET; the XML declaration tells the truth
		}
	}
}
