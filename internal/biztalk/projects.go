package biztalk

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/btproj"
)

// project is a .btproj file. Bindings and pipelines know what it compiles only by .NET names.
type project struct {
	path, assembly string
	// artifacts are those whose files are there, and missing lists the others.
	artifacts  []btproj.Artifact
	missing    []string
	references []string
	err        error
}

func (s *source) readProject(path string) *project {
	p := &project{path: path}
	read, err := btproj.Read(path, ".xsd", ".btp", ".btm", ".odx")
	if p.err = err; err != nil {
		return p
	}
	for _, a := range read.Artifacts {
		p.assembly = a.Assembly
		if a.Path = s.spelled(a.Path); a.Path != "" {
			p.artifacts = append(p.artifacts, a)
		} else {
			p.missing = append(p.missing, a.Listed)
		}
	}
	for _, reference := range read.References {
		p.references = append(p.references, s.spelled(reference))
	}
	return p
}

// spelled corrects the letter case of a path. It returns "" unless the file is in the folders given.
func (s *source) spelled(path string) string { return s.files[strings.ToLower(filepath.Clean(path))] }

func (p *project) schemas() (paths []string) {
	for _, a := range p.artifacts {
		if hasExtension(a.Path, ".xsd") {
			paths = appendNew(paths, a.Path)
		}
	}
	return paths
}

func hasExtension(path string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}

func artifactsOf(projects []*project) (all []btproj.Artifact) {
	for _, p := range projects {
		all = append(all, p.artifacts...)
	}
	return all
}

// closeness is the most folders that a file shares with one of the others.
func closeness(path string, others []string) (most int) {
	for _, other := range others {
		most = max(most, sharedDepth([][]string{folderNames(path), folderNames(other)}))
	}
	return most
}

// nearest keeps the files that lie closest to the bindings, since a repository
// may hold several copies of a solution, each with its own bindings.
func (s *source) nearest(paths []string) []string {
	best := 0
	for _, path := range paths {
		best = max(best, closeness(path, s.bindings.paths))
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return closeness(path, s.bindings.paths) < best })
}
