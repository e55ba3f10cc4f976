package biztalk

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/btproj"
	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/filter"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// copySchemas copies the schemas byte for byte, in their own layout so that
// references between them hold, and sets aside those that would fail `check`.
func (im *importer) copySchemas() error {
	im.copies = map[string]string{}
	if err := im.out.Mkdir(schemasFolder, 0o777); err != nil {
		return err
	}
	var folders [][]string
	for _, path := range im.source.schemas {
		folders = append(folders, strings.Split(filepath.Dir(path), string(filepath.Separator)))
	}
	shared := sharedDepth(folders)
	for i, path := range im.source.schemas {
		// A colon can only be that of a drive, where sources lie on several.
		folder := filepath.Join(schemasFolder, strings.ReplaceAll(filepath.Join(folders[i][shared:]...), ":", ""))
		im.copies[path] = filepath.Join(folder, filepath.Base(path))
		content, err := os.ReadFile(path)
		if err == nil {
			err = im.out.MkdirAll(folder, 0o777)
		}
		if err == nil {
			err = im.out.WriteFile(im.copies[path], content, 0o666)
		}
		if err != nil {
			return err
		}
	}
	if err := im.loadSoundSchemas(); err != nil {
		return err
	}
	im.scope = filter.NewScope(im.catalog.Properties(), nil)
	im.report.Schemas = len(im.copies)
	im.warnOfSchemas()
	absent := slices.DeleteFunc(slices.Clone(im.source.bindings.schemas), func(name string) bool {
		return slices.ContainsFunc(im.source.artifacts, func(a btproj.Artifact) bool { return a.FullName() == name })
	})
	if len(absent) > 0 {
		im.report.Warnings = append(im.report.Warnings, "the bindings list schemas that are in none of the projects given: "+strings.Join(absent, ", "))
	}
	im.schemasComplete = len(im.copies) > 0 && len(im.copies) == len(im.source.schemas) && len(absent) == 0
	return nil
}

// sharedDepth counts the leading names that all paths have in common.
func sharedDepth(paths [][]string) (depth int) {
	for len(paths) > 0 && !slices.ContainsFunc(paths, func(p []string) bool { return depth == len(p) || p[depth] != paths[0][depth] }) {
		depth++
	}
	return depth
}

// loadSoundSchemas goes round again after setting a schema aside, since others may depend on it.
func (im *importer) loadSoundSchemas() (err error) {
	for before := -1; before != len(im.copies); {
		before = len(im.copies)
		if im.catalog, err = catalog.Load([]string{filepath.Join(im.dir, schemasFolder)}); err != nil {
			return err
		}
		for _, problem := range im.catalog.Audit() {
			if problem.Severity != catalog.Error {
				continue
			}
			if err := im.setAside(problem); err != nil {
				return err
			}
		}
	}
	return nil
}

func (im *importer) setAside(problem catalog.Problem) error {
	for original, copied := range im.copies {
		if filepath.Join(im.dir, copied) != problem.File {
			continue
		}
		aside := leftOutFolder + strings.TrimPrefix(copied, schemasFolder)
		im.report.leaveOut("schema", filepath.ToSlash(aside), fmt.Sprintf("line %d: %s", problem.Line, im.relative(problem.Message)))
		delete(im.copies, original)
		if err := im.out.MkdirAll(filepath.Dir(aside), 0o777); err != nil {
			return err
		}
		return im.out.Rename(copied, aside)
	}
	return nil
}

// relative shortens the paths in a message to what they are below the new folder.
func (im *importer) relative(text string) string {
	return strings.ReplaceAll(text, im.dir+string(filepath.Separator), "")
}

func (im *importer) warnOfSchemas() {
	for _, problem := range im.catalog.Problems() {
		im.report.Warnings = append(im.report.Warnings, im.relative(problem.String()))
	}
	for _, path := range im.source.schemas {
		listed := slices.ContainsFunc(im.source.artifacts, func(a btproj.Artifact) bool { return a.Path == path })
		if copied, inUse := im.copies[path]; inUse && !listed && len(im.source.projects) > 0 {
			im.report.Warnings = append(im.report.Warnings, copied+": no project compiles it; delete it unless it is deployed or another schema needs it")
		}
	}
}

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
		file, problem := im.source.resolve(reference, ".xsd")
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
	for _, t := range im.catalog.Types() {
		if t.File == filepath.Join(im.dir, im.copies[file]) && (root == "" || slices.Contains(elementsCalled(file, root), t.Root)) {
			types = append(types, t)
		}
	}
	return types
}

// elementsCalled finds a schema's global elements by their .NET name, which is
// their own unless rootTypeName gives another.
func elementsCalled(file, dotNetName string) (names []xmlscan.Name) {
	schema, _ := readTree(file) // the catalog has read the same bytes
	for _, element := range schema.ChildrenNamed("element") {
		annotations := slices.Concat(find(element, "annotation", "appinfo", "fieldInfo"), find(element, "annotation", "appinfo", "recordInfo"))
		if element.Attr("name") == dotNetName || slices.ContainsFunc(annotations, hasAttr("rootTypeName", dotNetName)) {
			names = append(names, xmlscan.NewName(schema.Attr("targetNamespace"), element.Attr("name")))
		}
	}
	return names
}

// userProperties finds the properties that a .NET name may mean. That name is
// the .NET namespace of the property's schema, a dot, and the element's name.
func (im *importer) userProperties(dotNetName string) (names []message.Name) {
	for _, a := range im.source.artifacts {
		local, inNamespace := strings.CutPrefix(dotNetName, a.Namespace+".")
		if _, inUse := im.copies[a.Path]; !inUse || !inNamespace {
			continue
		}
		for _, element := range elementsCalled(a.Path, local) {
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
	return slices.ContainsFunc(im.catalog.Types(), func(t *catalog.Type) bool {
		return slices.ContainsFunc(t.Promotions, func(p catalog.Promotion) bool { return p.Name == name })
	})
}
