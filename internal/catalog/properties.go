package catalog

import (
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/xmlscan"
	"github.com/postroom-io/postroom/internal/xsd"
)

// definition is a property and the file that declares it, if one does.
type definition struct {
	message.Definition
	file string
}

func (r *reader) readProperties(file *xsd.File) {
	if r.propertyFiles[file] || file.Tree == nil {
		return
	}
	r.propertyFiles[file] = true
	for _, element := range file.Tree.ChildrenNamed("element") {
		local := globalName(element)
		d := message.Definition{Name: message.NewName(file.TargetNamespace, local), Promoted: true}
		declared := file.Schema().Element(xmlscan.NewName(file.TargetNamespace, local))
		switch {
		case declared == nil:
		case declared.Type.Simple != nil && declared.Type.Simple.Builtin != datatype.AnySimpleType:
			d.Type = declared.Type.Simple.Builtin
		case element.Child("complexType") != nil:
			r.report(Warning, file.Path, element.Line, "the property %s is not of a simple type, so it is taken for a string", local)
		}
		switch earlier, repeated := r.definitions[d.Name]; {
		case !repeated:
			r.define(d, file.Path)
		case earlier.Type != d.Type:
			r.report(Warning, file.Path, element.Line, "the property %s is xs:%s here, but %s makes it xs:%s, which holds; remove one of the two",
				d.Name, d.Type, earlier.file, earlier.Type)
		}
	}
}

func (r *reader) define(d message.Definition, file string) {
	r.definitions[d.Name] = definition{d, file}
	r.properties = append(r.properties, d)
}

func (r *reader) readPromotions(t *Type, source *xsd.File, element *xmlscan.Element) {
	for _, list := range Annotations(element, "properties") {
		for _, property := range list.ChildrenNamed("property") {
			r.readPromotion(t, source, property)
		}
	}
}

// readPromotion reads one b:property, which may be promoted, distinguished or both.
func (r *reader) readPromotion(t *Type, source *xsd.File, property *xmlscan.Element) {
	name, text := strings.TrimSpace(property.Attr("name")), property.Attr("xpath")
	distinguished := strings.EqualFold(property.Attr("distinguished"), "true")
	if name == "" && !distinguished {
		r.report(Error, t.File, property.Line, `a b:property needs a name, such as name="p:Region", or distinguished="true"`)
		return
	}
	subject := "the promotion of " + name
	if name == "" {
		subject = "a distinguished field"
	}
	path, err := parsePath(text, property.LookupPrefix)
	if err != nil {
		r.report(Error, t.File, property.Line, "%s is refused: %v", subject, err)
		return
	}
	promotion, doubt := promotionAt(t, path)
	if doubt != "" {
		r.report(Warning, t.File, property.Line, "the path %s in %s %s", path, subject, doubt)
	}
	if distinguished {
		promotion.Definition = message.Definition{Name: message.NewName(message.DistinguishedNamespace, text)}
		t.Promotions = append(t.Promotions, promotion)
	}
	if name == "" {
		return
	}
	var known bool
	if promotion.Definition, known = r.property(source, property, name); !known {
		return
	}
	if slices.ContainsFunc(t.Promotions, func(p Promotion) bool { return p.Name == promotion.Name }) {
		r.report(Warning, t.File, property.Line, "%s is promoted from two nodes of %s; where a message has both, the one listed first counts", name, t.Root.Local())
	}
	t.Promotions = append(t.Promotions, promotion)
}

// promotionAt adds what the schema says of a path, and any doubt about it.
func promotionAt(t *Type, path Path) (p Promotion, doubt string) {
	found := resolve(t, path)
	p.Path, p.NodeType = path, found.simple
	if found.constant != nil {
		p.Default = &found.constant.Text
	}
	switch {
	case t.Body != nil && path.leadsInto(t.Body):
		doubt = "leads into the body, whose children are documents, so it promotes nothing; promote the value in the document's own schema"
	case found.fault != "":
		doubt = "names nothing in its schema: " + found.fault
	case found.element != nil && found.simple == nil && !found.element.Type.Mixed:
		doubt = "names an element that cannot hold text; name one of its attributes or children"
	case found.repeats != "":
		doubt = "goes through " + found.repeats + ", which may repeat; the first counts"
	}
	return p, doubt
}

// leadsInto reports whether p selects something among the children of body.
func (p Path) leadsInto(body Path) bool {
	return len(p) > len(body) && !p[len(body)].Attribute &&
		slices.EqualFunc(p[:len(body)], body, func(a, b Step) bool {
			return a.Local == b.Local && a.Position == b.Position && (a.AnySpace || b.AnySpace || a.Space == b.Space)
		})
}

// property finds the definition of a name such as ns0:Region.
func (r *reader) property(source *xsd.File, at *xmlscan.Element, qualified string) (message.Definition, bool) {
	prefix, local, prefixed := strings.Cut(qualified, ":")
	if !prefixed {
		prefix, local = "", qualified
	}
	space, location, bound := propertyNamespace(source, at, prefix)
	if !bound {
		r.report(Error, source.Path, at.Line, `the property %s has no namespace; give it a prefix that the schema lists, as in <b:imports><b:namespace prefix="p" uri="..."/></b:imports>`, qualified)
		return message.Definition{}, false
	}
	name := message.NewName(space, local)
	builtIn := message.IsBizTalks(space)
	if _, known := r.definitions[name]; !known && !builtIn {
		for _, file := range source.Locate(location, space) {
			r.readProperties(file)
		}
	}
	if _, known := r.definitions[name]; !known {
		d := message.Definition{Name: name, Type: datatype.String, Promoted: true}
		if i := slices.IndexFunc(message.SystemProperties, func(system message.Definition) bool { return system.Name == name }); i >= 0 {
			d.Type = message.SystemProperties[i].Type
		}
		r.define(d, "")
	}
	d := r.definitions[name]
	if d.file == "" && !builtIn {
		r.report(Warning, source.Path, at.Line, "no property schema declares %s, so it is taken for a string; add the schema, or the property to it", name)
	}
	return d.Definition, true
}

// propertyNamespace trusts b:imports over xmlns, which Visual Studio leaves
// stale when a property schema's namespace is changed.
func propertyNamespace(source *xsd.File, at *xmlscan.Element, prefix string) (space, location string, bound bool) {
	for _, imports := range Annotations(source.Tree, "imports") {
		for _, namespace := range imports.ChildrenNamed("namespace") {
			if namespace.Attr("prefix") == prefix {
				return namespace.Attr("uri"), namespace.Attr("location"), true
			}
		}
	}
	space, bound = at.LookupPrefix(prefix)
	return space, "", bound && prefix != ""
}
