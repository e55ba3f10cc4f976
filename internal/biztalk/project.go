package biztalk

import (
	"cmp"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

// artifact is a schema or pipeline that a project compiles to a .NET type.
// Bindings and pipelines know it only by that type's name.
type artifact struct {
	path                          string
	namespace, typeName, assembly string
}

func (a artifact) fullName() string { return a.namespace + "." + a.typeName }

// readProject reads both formats: MSBuild, where an item is
// <Schema Include="..."> with children, and that of BizTalk 2004 and 2006,
// where it is <File RelPath="..."> with attributes.
func (s *source) readProject(projectPath string) error {
	root, err := readTree(projectPath)
	if err != nil {
		return err
	}
	rootNamespace := cmp.Or(projectValue(root, "RootNamespace"), projectValue(root, "DefaultNamespace"))
	assembly := projectValue(root, "AssemblyName")
	for _, item := range descendants(root) {
		written := strings.ReplaceAll(cmp.Or(item.Attr("Include"), item.Attr("RelPath")), `\`, "/")
		if unescaped, err := url.PathUnescape(written); err == nil {
			written = unescaped // MSBuild writes ( as %28
		}
		extension := strings.ToLower(path.Ext(written))
		compiled := !slices.Contains([]string{"None", "Content"}, cmp.Or(item.Attr("BuildAction"), item.Name.Local()))
		if extension != ".xsd" && extension != ".btp" || !compiled {
			continue
		}
		file, found := s.files[strings.ToLower(filepath.Join(filepath.Dir(projectPath), written))]
		if !found {
			s.leaveOut("file", written, filepath.Base(projectPath)+" lists it, but it is not in the folders given")
			continue
		}
		s.artifacts = append(s.artifacts, artifact{
			path:      file,
			namespace: cmp.Or(text(item, "Namespace"), item.Attr("Namespace"), rootNamespace),
			typeName:  cmp.Or(text(item, "TypeName"), item.Attr("Type"), strings.TrimSuffix(path.Base(written), path.Ext(written))),
			assembly:  assembly,
		})
	}
	return nil
}

// projectValue finds the first attribute or element of that name at or below e.
func projectValue(e *xmlscan.Element, name string) string {
	value := cmp.Or(e.Attr(name), text(e, name))
	for i := 0; value == "" && i < len(e.Children); i++ {
		value = projectValue(e.Children[i], name)
	}
	return value
}

// typeReference is a .NET type's name, as in "Acme.Schemas.All+Order, Acme, Version=1.0.0.0".
type typeReference struct{ name, root, assembly string }

func parseTypeReference(written string) (r typeReference) {
	name, rest, _ := strings.Cut(written, ",")
	assembly, _, _ := strings.Cut(rest, ",")
	r.name, r.root, _ = strings.Cut(strings.TrimSpace(name), "+")
	r.assembly = strings.TrimSpace(assembly)
	return r
}

// resolve returns the file of a type, or why there is not exactly one.
func (s *source) resolve(r typeReference, extension string) (file, problem string) {
	var found, inAssembly []string
	for _, a := range s.artifacts {
		if a.fullName() != r.name || !strings.EqualFold(filepath.Ext(a.path), extension) || slices.Contains(found, a.path) {
			continue
		}
		if found = append(found, a.path); strings.EqualFold(a.assembly, r.assembly) {
			inAssembly = append(inAssembly, a.path)
		}
	}
	switch {
	case len(inAssembly) == 1:
		return inAssembly[0], ""
	case len(found) == 1:
		return found[0], ""
	case len(found) == 0:
		return "", "is in none of the projects given; import again with its project's folder"
	default:
		return "", "is in several projects; import again with only the one that is deployed"
	}
}
