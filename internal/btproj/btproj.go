// Package btproj reads BizTalk's project files, which give schemas, pipelines
// and maps the .NET type names by which other files know them.
package btproj

import (
	"cmp"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/winpath"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// Project is what a .btproj file lists. Its paths are in the letter case that
// the file has, and may lead nowhere.
type Project struct {
	Artifacts []Artifact
	// References are the other BizTalk projects that it uses.
	References []string
}

// Artifact is a schema, pipeline or map that a project compiles to a .NET type.
type Artifact struct {
	Path string
	// Listed is the path as the project has it, from its own folder.
	Listed                        string
	Namespace, TypeName, Assembly string
}

// FullName is the name of the .NET type.
func (a Artifact) FullName() string { return a.Namespace + "." + a.TypeName }

// Read reads both formats: MSBuild, where an item is <Schema Include="..."> with
// children, and that of BizTalk 2004 and 2006, where it is <File RelPath="...">
// with attributes. It lists the artifacts that have one of the extensions.
func Read(projectPath string, extensions ...string) (*Project, error) {
	file, err := os.Open(projectPath)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	root, err := xmlscan.ReadTree(file)
	if err != nil {
		return nil, err
	}
	rootNamespace := cmp.Or(firstValue(root, "RootNamespace"), firstValue(root, "DefaultNamespace"))
	assembly := firstValue(root, "AssemblyName")
	project := new(Project)
	for _, item := range root.Descendants() {
		listed := strings.ReplaceAll(cmp.Or(item.Attr("Include"), item.Attr("RelPath")), `\`, "/")
		if unescaped, err := url.PathUnescape(listed); err == nil {
			listed = unescaped // MSBuild writes ( as %28
		}
		extension := strings.ToLower(path.Ext(listed))
		switch {
		case slices.Contains([]string{"None", "Content"}, cmp.Or(item.Attr("BuildAction"), item.Name.Local())):
		case extension == ".btproj":
			project.References = append(project.References, winpath.Join(filepath.Dir(projectPath), listed))
		case slices.Contains(extensions, extension):
			project.Artifacts = append(project.Artifacts, Artifact{
				Path:      winpath.Join(filepath.Dir(projectPath), listed),
				Listed:    listed,
				Namespace: cmp.Or(value(item, "Namespace"), rootNamespace),
				TypeName:  cmp.Or(value(item, "TypeName"), item.Attr("Type"), strings.TrimSuffix(path.Base(listed), path.Ext(listed))),
				Assembly:  assembly,
			})
		}
	}
	return project, nil
}

// value returns the text of a child or, failing that, an attribute.
func value(e *xmlscan.Element, name string) string {
	if child := e.Child(name); child != nil && strings.TrimSpace(child.Text) != "" {
		return strings.TrimSpace(child.Text)
	}
	return e.Attr(name)
}

// firstValue finds the first value of that name at or below e.
func firstValue(e *xmlscan.Element, name string) string {
	found := value(e, name)
	for i := 0; found == "" && i < len(e.Children); i++ {
		found = firstValue(e.Children[i], name)
	}
	return found
}

// Above lists the project files in and above a folder, the nearest first.
func Above(folder string) (projects []string) {
	for previous := ""; ; folder = filepath.Join(folder, "..") {
		absolute, err := filepath.Abs(folder)
		if err != nil || absolute == previous {
			return projects
		}
		previous = absolute
		entries, _ := os.ReadDir(folder) // one that cannot be listed has no project for us
		for _, entry := range entries {
			if strings.EqualFold(filepath.Ext(entry.Name()), ".btproj") {
				projects = append(projects, filepath.Join(folder, entry.Name()))
			}
		}
	}
}

// Folder returns that of the nearest project in or above a folder, or else that folder.
func Folder(folder string) string {
	if projects := Above(folder); projects != nil {
		return filepath.Dir(projects[0])
	}
	return folder
}

// Type is a .NET type's name, as in "Acme.Schemas.All+Order, Acme, Version=1.0.0.0".
type Type struct{ Name, Root, Assembly string }

// ParseType splits such a name.
func ParseType(written string) (t Type) {
	name, rest, _ := strings.Cut(written, ",")
	assembly, _, _ := strings.Cut(rest, ",")
	t.Name, t.Root, _ = strings.Cut(strings.TrimSpace(name), "+")
	t.Assembly = strings.TrimSpace(assembly)
	return t
}

// Files returns the files with that extension that the type may mean. Its
// assembly decides among several, where it can.
func (t Type) Files(artifacts []Artifact, extension string) []string {
	var found, inAssembly []string
	for _, a := range artifacts {
		if a.FullName() != t.Name || !strings.EqualFold(filepath.Ext(a.Path), extension) || slices.Contains(found, a.Path) {
			continue
		}
		if found = append(found, a.Path); strings.EqualFold(a.Assembly, t.Assembly) {
			inAssembly = append(inAssembly, a.Path)
		}
	}
	if len(inAssembly) == 1 {
		return inAssembly
	}
	return found
}
