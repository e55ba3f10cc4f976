package catalog

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/xmlscan"
	"github.com/postroom-io/postroom/internal/xsd"
)

// AnnotationNamespace is the namespace of BizTalk's schema annotations.
const AnnotationNamespace = "http://schemas.microsoft.com/BizTalk/2003"

const flatFileStandard = "Flat File"

// reader builds a catalog from the annotations of loaded schemas.
type reader struct {
	*Catalog
	// roots holds the declarations that have become types.
	roots         map[root]bool
	propertyFiles map[*xsd.File]bool
	definitions   map[message.Name]definition
}

// root is a global element under the name that one schema gives it: an included
// file with no namespace takes that of each schema that includes it.
type root struct {
	name   xmlscan.Name
	source *xmlscan.Element
}

func read(set *xsd.Set) *Catalog {
	r := reader{
		Catalog:       &Catalog{byRoot: map[xmlscan.Name][]*Type{}, excluded: map[xmlscan.Name]string{}, incomplete: map[string]bool{}},
		roots:         map[root]bool{},
		propertyFiles: map[*xsd.File]bool{},
		definitions:   map[message.Name]definition{},
	}
	r.files = slices.DeleteFunc(slices.Clone(set.Files()), func(f *xsd.File) bool { return f.Tree == nil })
	var messageSchemas []*xsd.File
	for _, file := range r.files {
		if isPropertySchema(file) {
			r.readProperties(file)
		} else {
			messageSchemas = append(messageSchemas, file)
		}
	}
	// A root belongs to the file that declares it, and only failing that to one
	// that includes it.
	for _, file := range messageSchemas {
		r.readRoots(file, file)
	}
	for _, file := range messageSchemas {
		for _, included := range file.Includes() {
			r.readRoots(file, included)
		}
		r.checkSchemaInfo(file)
	}
	slices.SortStableFunc(r.types, func(a, b *Type) int { return strings.Compare(a.Name, b.Name) })
	for _, p := range set.Problems() {
		r.problems = append(r.problems, fromXSD(p))
		r.incomplete[p.File] = true
	}
	r.problems = tidy(r.problems)
	return r.Catalog
}

// Annotations returns the BizTalk annotations of one kind on a schema or element.
func Annotations(on *xmlscan.Element, kind string) (found []*xmlscan.Element) {
	for _, annotation := range on.ChildrenNamed("annotation") {
		for _, appinfo := range annotation.ChildrenNamed("appinfo") {
			for _, e := range appinfo.ChildrenNamed(kind) {
				if e.Name.Space() == AnnotationNamespace {
					found = append(found, e)
				}
			}
		}
	}
	return found
}

// setting returns an attribute of such an annotation, and the line that it is on.
func setting(on *xmlscan.Element, kind, attribute string) (value string, at *xmlscan.Element) {
	for _, e := range Annotations(on, kind) {
		if value = strings.TrimSpace(e.Attr(attribute)); value != "" {
			return value, e
		}
	}
	return "", nil
}

func isPropertySchema(file *xsd.File) bool {
	kind, _ := setting(file.Tree, "schemaInfo", "schema_type")
	return strings.EqualFold(kind, "property")
}

func isEnvelopeSchema(file *xsd.File) bool {
	answer, _ := setting(file.Tree, "schemaInfo", "is_envelope")
	return strings.EqualFold(answer, "yes") || strings.EqualFold(answer, "true")
}

func globalName(element *xmlscan.Element) string { return strings.TrimSpace(element.Attr("name")) }

// readRoots makes types of the global elements in source, which is schema or a
// file that it includes.
func (r *reader) readRoots(schema, source *xsd.File) {
	only, _ := setting(schema.Tree, "schemaInfo", "root_reference")
	if only == "" {
		only, _ = setting(source.Tree, "schemaInfo", "root_reference")
	}
	elements := source.Tree.ChildrenNamed("element")
	for _, element := range elements {
		local := globalName(element)
		found := root{xmlscan.NewName(schema.TargetNamespace, local), element}
		if only != "" && local != only {
			r.excluded[found.name] = schema.Path
			continue
		}
		if local == "" || r.roots[found] {
			continue
		}
		r.roots[found] = true
		t := &Type{
			Name: found.name.String(), Root: found.name, File: source.Path, Line: element.Line,
			StrongName: filepath.Base(source.Path), schema: schema,
		}
		if only == "" && len(elements) > 1 {
			t.StrongName += "+" + local
		}
		r.readBody(t, source, element)
		r.readPromotions(t, source, element)
		r.add(t)
	}
}

func (r *reader) add(t *Type) {
	if others := r.byRoot[t.Root]; len(others) > 0 {
		r.report(Warning, t.File, t.Line, "the type %s is also declared at %s:%d, so its messages fail unless the pipeline lists one of the two; remove the other",
			t.Name, others[0].File, others[0].Line)
	}
	r.types, r.byRoot[t.Root] = append(r.types, t), append(r.byRoot[t.Root], t)
}

func (r *reader) readBody(t *Type, source *xsd.File, element *xmlscan.Element) {
	text, at := setting(element, "recordInfo", "body_xpath")
	switch {
	case text == "":
		return
	case !isEnvelopeSchema(source) && !isEnvelopeSchema(t.schema):
		r.report(Warning, t.File, at.Line, `%s has a Body XPath but is not split; add <b:schemaInfo is_envelope="yes"/> to the schema to make it an envelope`, t.Root.Local())
		return
	}
	path, err := parseBodyPath(text, at.LookupPrefix)
	if err != nil {
		r.report(Error, t.File, at.Line, "the Body XPath of %s is refused: %v", t.Root.Local(), err)
		return
	}
	t.Body = path
	body := resolve(t, path)
	switch {
	case body.fault != "":
		r.report(Warning, t.File, at.Line, "the Body XPath %s names nothing in its schema: %s", path, body.fault)
	case body.element == nil:
	case body.element.Type.Simple != nil:
		r.report(Warning, t.File, at.Line, "the Body XPath %s names an element that holds text, not documents; name its parent", path)
	default:
		t.noteBodyContent(body.element.Type)
	}
}

// checkSchemaInfo warns of settings that do not do what their author may expect.
func (r *reader) checkSchemaInfo(file *xsd.File) {
	if standard, at := setting(file.Tree, "schemaInfo", "standard"); standard != "" && !strings.EqualFold(standard, "XML") && standard != flatFileStandard {
		r.report(Warning, file.Path, at.Line, "this is a schema of the %q standard; Postroom reads only the XML form of its messages", standard)
	}
	hasBody, hasRoot := false, false
	only, onlyAt := setting(file.Tree, "schemaInfo", "root_reference")
	_, envelopeAt := setting(file.Tree, "schemaInfo", "is_envelope")
	if only == "" && envelopeAt == nil {
		return
	}
	for _, source := range file.Includes() {
		for _, element := range source.Tree.ChildrenNamed("element") {
			if only == "" || only == globalName(element) {
				body, _ := setting(element, "recordInfo", "body_xpath")
				hasRoot, hasBody = true, hasBody || body != ""
			}
		}
	}
	switch {
	case only != "" && !hasRoot:
		r.report(Warning, file.Path, onlyAt.Line, "root_reference names %s, which is no global element, so this schema has no message type; correct it or remove it", only)
	case isEnvelopeSchema(file) && !hasBody:
		r.report(Warning, file.Path, envelopeAt.Line, `the schema says is_envelope="yes" but no root has a Body XPath, so nothing is split; add <b:recordInfo body_xpath="..."/> to the root`)
	}
}

func (r *reader) report(severity Severity, file string, line int, format string, args ...any) {
	r.problems = append(r.problems, Problem{Severity: severity, File: file, Line: line, Message: fmt.Sprintf(format, args...)})
}
