package biztalk

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/btproj"
	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// rootsWanted says which roots of a schema file a pipeline's list means.
type rootsWanted uint8

const (
	allRoots rootsWanted = iota
	envelopeRoots
	oneEnvelope
)

// typeNames turns a pipeline's list of .NET schema names into message types.
func (im *importer) typeNames(p *Port, list string, wanted rootsWanted) (names []string) {
	for written := range strings.SplitSeq(list, "|") {
		reference := btproj.ParseType(written)
		if reference.Name == "" {
			continue
		}
		file, problem := im.deployed.resolve(reference, ".xsd")
		types := im.typesIn(file, reference.Root)
		if problem == "" && len(types) == 0 {
			problem = "was left out, or does not have that root"
		}
		if wanted != allRoots && problem == "" {
			switch types = slices.DeleteFunc(types, func(t *catalog.Type) bool { return t.Body == nil }); {
			case len(types) == 0:
				problem = "is not an envelope"
			case len(types) > 1 && wanted == oneEnvelope:
				problem = "has several envelopes; keep the one to build"
			}
		}
		if problem != "" {
			p.lack(missingSchema, "its pipeline lists the schema %s, which %s", reference.Name, problem)
		}
		if len(types) == 0 {
			names = append(names, reference.Name) // so that the list never comes to allow everything
		}
		for _, t := range types {
			name := t.Name
			if len(im.catalog.Lookup(t.Root)) > 1 {
				name = filepath.ToSlash(im.copies[file]) + "+" + t.Root.Local()
			}
			names = append(names, name)
		}
	}
	return names
}

// typesIn lists the types of a source file, or the one whose root has that .NET name.
func (im *importer) typesIn(file, root string) (types []*catalog.Type) {
	copied, roots := filepath.Join(im.dir, im.copies[file]), im.deployed.elementsCalled(file, root)
	for _, t := range im.catalog.Types() {
		if t.File == copied && (root == "" || slices.Contains(roots, t.Root)) {
			types = append(types, t)
		}
	}
	return types
}

// globalElement has a root's name, and the one by which .NET knows it if rootTypeName gives another.
type globalElement struct {
	name       xmlscan.Name
	typeName   string
	isEnvelope bool
}

func (d *deployment) elementsOf(file string) []globalElement {
	elements, read := d.elements[file]
	if !read && hasExtension(file, ".xsd") {
		schema, _ := readTree(file) // the catalog reports one that cannot be read
		for _, e := range schema.ChildrenNamed("element") {
			element := globalElement{name: xmlscan.NewName(schema.Attr("targetNamespace"), e.Attr("name"))}
			for _, info := range slices.Concat(find(e, "annotation", "appinfo", "fieldInfo"), find(e, "annotation", "appinfo", "recordInfo")) {
				element.typeName, element.isEnvelope = info.Attr("rootTypeName"), info.Attr("body_xpath") != ""
			}
			elements = append(elements, element)
		}
		d.elements[file] = elements
	}
	return elements
}

// elementsCalled finds a schema's global elements by their .NET name.
func (d *deployment) elementsCalled(file, dotNetName string) (names []xmlscan.Name) {
	for _, e := range d.elementsOf(file) {
		if e.name.Local() == dotNetName || e.typeName == dotNetName {
			names = append(names, e.name)
		}
	}
	return names
}

// userProperties finds the properties that a .NET name may mean. That name is
// the .NET namespace of the property's schema, a dot, and the element's name.
func (im *importer) userProperties(dotNetName string) (names []message.Name) {
	for _, a := range im.deployed.artifacts() {
		local, inNamespace := strings.CutPrefix(dotNetName, a.Namespace+".")
		if _, inUse := im.copies[a.Path]; !inUse || !inNamespace {
			continue
		}
		for _, element := range im.deployed.elementsCalled(a.Path, local) {
			name := message.NewName(element.Space(), element.Local())
			if slices.ContainsFunc(im.catalog.Properties(), func(d message.Definition) bool { return d.Name == name }) {
				names = appendNew(names, name)
			}
		}
	}
	return names
}

// isPromoted reports whether any schema promotes the property.
func (im *importer) isPromoted(name message.Name) bool {
	return slices.ContainsFunc(im.catalog.Types(), func(t *catalog.Type) bool { return promotes(t, name) })
}

func promotes(t *catalog.Type, name message.Name) bool {
	return slices.ContainsFunc(t.Promotions, func(p catalog.Promotion) bool { return p.Name == name })
}
