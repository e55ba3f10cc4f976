package biztalk

import (
	"path/filepath"
	"strings"

	"github.com/postroom-io/postroom/internal/btproj"
)

// readProject notes the schemas and pipelines that a project compiles. Bindings
// and pipelines know them only by their .NET names.
func (s *source) readProject(projectPath string) error {
	project, err := btproj.Read(projectPath, ".xsd", ".btp")
	if err != nil {
		return err
	}
	for _, a := range project.Artifacts {
		var found bool
		if a.Path, found = s.files[strings.ToLower(a.Path)]; found {
			s.artifacts = append(s.artifacts, a)
		} else {
			s.leaveOut("file", a.Listed, filepath.Base(projectPath)+" lists it, but it is not in the folders given")
		}
	}
	return nil
}

// resolve returns the file of a type, or why there is not exactly one.
func (s *source) resolve(t btproj.Type, extension string) (file, problem string) {
	switch found := t.Files(s.artifacts, extension); len(found) {
	case 1:
		return found[0], ""
	case 0:
		return "", "is in none of the projects given; import again with its project's folder"
	default:
		return "", "is in several projects; import again with only the one that is deployed"
	}
}
