package scaffold

import (
	"strings"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/xmlscan"
	"github.com/postroom-io/postroom/internal/xsd"
)

const (
	propertiesStem      = "Properties"
	propertiesNamespace = "urn:postroom:properties"
)

func (d *design) files() App {
	app := App{{Name: ConfigFile, Content: d.configuration()}}
	add := func(stem string, content []byte) {
		app = append(app, File{Name: "schemas/" + stem + ".xsd", Content: content})
	}
	for _, t := range d.types {
		add(t.stem, d.messageSchema(t))
	}
	for _, file := range d.typeFiles {
		add(file.stem, typeSchema(file))
	}
	if len(d.properties) > 0 {
		add(propertiesStem, d.propertySchema())
	}
	return app
}

func (d *design) messageSchema(t *messageType) []byte {
	w := newSchemaWriter(t.root.name.Space())
	annotated := t.body != nil || len(t.promotes) > 0
	if annotated {
		w.appinfo(func() {
			if t.body != nil {
				w.empty("b:schemaInfo", "is_envelope", "yes")
			}
			if len(t.promotes) > 0 {
				w.importProperties()
			}
		})
	}
	for _, file := range d.typeFiles {
		if file.space == w.target {
			w.empty("xs:include", "schemaLocation", file.stem+".xsd")
		} else {
			w.empty("xs:import", "namespace", file.space, "schemaLocation", file.stem+".xsd")
		}
	}
	w.startElement(t.root)
	if annotated {
		w.appinfo(func() { w.rootAnnotations(t) })
	}
	w.endElement(t.root)
	return w.finish()
}

func (d *design) propertySchema() []byte {
	w := newSchemaWriter(propertiesNamespace)
	w.appinfo(func() { w.empty("b:schemaInfo", "schema_type", "property") })
	for _, p := range d.properties {
		w.empty("xs:element", "name", p.name, "type", typeName(p.values.common))
	}
	return w.finish()
}

// typeSchema leaves its types open, because a sample cannot show how they derive.
func typeSchema(file *typeFile) []byte {
	w := newSchemaWriter(file.space)
	for _, name := range file.names {
		w.start("xs:complexType", "name", name, "mixed", "true")
		w.anyElements()
		w.empty("xs:anyAttribute", "processContents", "skip")
		w.end()
	}
	return w.finish()
}

// schemaWriter writes one indented schema file.
type schemaWriter struct {
	target string
	out    []byte
	open   []string
	// childless is set while the innermost start tag still lacks its ">".
	childless bool
}

func newSchemaWriter(target string) *schemaWriter {
	w := &schemaWriter{target: target, out: []byte(`<?xml version="1.0" encoding="UTF-8"?>` + "\n")}
	w.start("xs:schema", "xmlns:xs", xsd.Namespace, "xmlns:b", catalog.AnnotationNamespace,
		"targetNamespace", target, "elementFormDefault", "qualified")
	return w
}

func (w *schemaWriter) finish() []byte {
	w.end()
	return w.out
}

// start opens a tag with attributes given as pairs, leaving out the empty ones.
func (w *schemaWriter) start(tag string, pairs ...string) {
	if w.childless {
		w.out = append(w.out, ">\n"...)
	}
	w.out = append(w.out, strings.Repeat("  ", len(w.open))+"<"+tag...)
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			// Paths are full of apostrophes, which need no escape between double quotes.
			value := strings.ReplaceAll(string(xmlscan.AppendAttrValue(nil, pairs[i+1])), "&apos;", "'")
			w.out = append(w.out, " "+pairs[i]+`="`+value+`"`...)
		}
	}
	w.open, w.childless = append(w.open, tag), true
}

func (w *schemaWriter) end() {
	last := len(w.open) - 1
	if w.childless {
		w.out = append(w.out, "/>\n"...)
	} else {
		w.out = append(w.out, strings.Repeat("  ", last)+"</"+w.open[last]+">\n"...)
	}
	w.open, w.childless = w.open[:last], false
}

func (w *schemaWriter) empty(tag string, pairs ...string) {
	w.start(tag, pairs...)
	w.end()
}

func (w *schemaWriter) appinfo(content func()) {
	w.start("xs:annotation")
	w.start("xs:appinfo")
	content()
	w.end()
	w.end()
}

func (w *schemaWriter) importProperties() {
	w.start("b:imports")
	w.empty("b:namespace", "prefix", "p", "uri", propertiesNamespace, "location", propertiesStem+".xsd")
	w.end()
}

func (w *schemaWriter) rootAnnotations(t *messageType) {
	if t.body != nil {
		w.empty("b:recordInfo", "body_xpath", t.body.XPath())
	}
	if len(t.promotes) == 0 {
		return
	}
	w.start("b:properties")
	for _, p := range t.promotes {
		w.empty("b:property", "name", "p:"+p.Name, "xpath", p.Path.XPath())
	}
	w.end()
}

func (s *shape) holdsElements() bool { return s.container || len(s.slots) > 0 }

func (s *shape) isComplex() bool { return s.holdsElements() || len(s.attributes.list) > 0 }

// startElement gives an element with xsi:type no type, so that any will do.
func (w *schemaWriter) startElement(e *shape, occurs ...string) {
	w.start("xs:element", append([]string{
		"name", e.name.Local(),
		"form", when(e.name.Space() != w.target, "unqualified"),
		"type", when(!e.isComplex() && !e.retyped, typeName(e.text.declared())),
		"nillable", when(e.nillable, "true"),
	}, occurs...)...)
}

func (w *schemaWriter) endElement(e *shape) {
	if e.isComplex() && !e.retyped {
		w.complexType(e)
	}
	w.end()
}

func (w *schemaWriter) complexType(e *shape) {
	w.start("xs:complexType", "mixed", when(e.holdsElements() && e.text.filled, "true"))
	switch {
	case e.container:
		w.anyElements()
		w.attributes(e)
	case e.holdsElements():
		w.content(e)
		w.attributes(e)
	default:
		w.start("xs:simpleContent")
		w.start("xs:extension", "base", typeName(e.text.declared()))
		w.attributes(e)
		w.end()
		w.end()
	}
	w.end()
}

func (w *schemaWriter) anyElements() {
	w.start("xs:sequence")
	w.empty("xs:any", "processContents", "skip", "minOccurs", "0", "maxOccurs", "unbounded")
	w.end()
}

func (w *schemaWriter) content(e *shape) {
	slots, ordered := e.sequence()
	if ordered {
		w.start("xs:sequence")
	} else {
		w.start("xs:choice", "minOccurs", "0", "maxOccurs", "unbounded")
	}
	for _, s := range slots {
		occurs := []string{
			"minOccurs", when(ordered && s.runs < e.count-e.nils, "0"),
			"maxOccurs", when(ordered && s.repeats, "unbounded"),
		}
		if s.element == nil {
			w.empty("xs:any", append([]string{"namespace", s.space, "processContents", "skip"}, occurs...)...)
			continue
		}
		w.startElement(s.element, occurs...)
		w.endElement(s.element)
	}
	w.end()
}

func (w *schemaWriter) attributes(e *shape) {
	foreign := false
	for _, a := range e.attributes.list {
		if space := a.name.Space(); space != "" && space != w.target {
			foreign = true
			continue
		}
		w.empty("xs:attribute", "name", a.name.Local(), "form", when(a.name.Space() != "", "qualified"),
			"type", typeName(a.text.declared()), "use", when(a.count == e.count, "required"))
	}
	if foreign {
		w.empty("xs:anyAttribute", "namespace", "##other", "processContents", "skip")
	}
}

func typeName(t datatype.Type) string { return "xs:" + t.String() }

func when(condition bool, value string) string {
	if condition {
		return value
	}
	return ""
}
