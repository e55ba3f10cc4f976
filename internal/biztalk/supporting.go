package biztalk

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/postroom-io/postroom/internal/btproj"
	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/transform"
	"github.com/postroom-io/postroom/internal/xsd"
)

// supportingFiles lists the maps, and what they and the schemas read besides the deployed schemas.
func (d *deployment) supportingFiles() (files []string) {
	var read, projectFolders []string
	for _, p := range d.projects {
		projectFolders = appendNew(projectFolders, filepath.Dir(p.path))
	}
	for _, path := range d.designs {
		if !hasExtension(path, ".btp") {
			_, its, _ := transform.Load(path, transform.Options{Root: d.source.folderOf(path), Schemas: projectFolders}) // its copy is judged
			read = append(read, its...)
		}
	}
	set, err := xsd.LoadWith(d.schemas, func(_, location string) string {
		file, _ := d.resolve(btproj.ParseType(location), ".xsd")
		return file
	})
	if err == nil { // or else copying them fails in the same way
		for _, f := range set.Files() {
			for _, imports := range catalog.Annotations(f.Tree, "imports") {
				for _, e := range imports.Children {
					f.Locate(e.Attr("location"), e.Attr("uri"))
				}
			}
		}
		for _, f := range set.Reached() {
			read = append(read, f.Path)
		}
	}
	for _, path := range read {
		if path = d.source.spelled(path); path != "" && !slices.Contains(d.schemas, path) {
			files = appendNew(files, path)
		}
	}
	return files
}

// unusedDesigns names the maps and pipelines of the deployed projects that no port uses.
func (d *deployment) unusedDesigns() (names []string) {
	for _, a := range d.artifacts() {
		if hasExtension(a.Path, ".btp", ".btm", ".odx") && !slices.Contains(d.designs, a.Path) {
			names = appendNew(names, filepath.Base(a.Path))
		}
	}
	return names
}

// schemasLeftBehind names the files that no project compiles, and the projects of the others.
func (d *deployment) schemasLeftBehind(copies map[string]string) (stray, projects []string) {
	compiledBy := map[string]string{}
	for _, p := range d.source.projects {
		for _, path := range p.schemas() {
			compiledBy[path] = cmp.Or(compiledBy[path], p.path)
		}
	}
	for _, path := range d.source.byExtension[".xsd"] {
		switch {
		case copies[path] != "" || slices.Contains(d.schemas, path):
		case compiledBy[path] == "":
			stray = append(stray, d.source.shown(path))
		default:
			projects = appendNew(projects, d.source.shown(compiledBy[path]))
		}
	}
	return stray, projects
}
