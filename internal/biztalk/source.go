package biztalk

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/btproj"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// source is what was found in the files and folders to import. Paths are absolute.
type source struct {
	bindings *bindings
	schemas  []string
	// designs are the maps and pipelines.
	designs   []string
	artifacts []btproj.Artifact
	leftOut   []Omission

	// files finds a path by its lower-case form, since projects are written on Windows.
	files                       map[string]string
	projects                    []string
	namedExports, exportsInside []string
}

func readSources(paths []string) (*source, error) {
	s := &source{files: map[string]string{}}
	for _, path := range paths {
		if err := s.add(path); err != nil {
			return nil, err
		}
	}
	// A folder may hold an export for each environment; naming one settles which.
	exports := s.namedExports
	if exports == nil {
		exports = s.exportsInside
	}
	if exports == nil {
		if s.schemas == nil {
			return nil, fmt.Errorf("found no binding file and no schema in %s; %s", strings.Join(paths, " or "), howToExport)
		}
		s.leaveOut("bindings", strings.Join(paths, ", "), "no binding file was found, so there are no ports; "+howToExport)
	}
	for _, path := range s.projects {
		if err := s.readProject(path); err != nil {
			s.leaveOut("project", path, err.Error())
		}
	}
	var err error
	s.bindings, err = readBindings(exports)
	return s, err
}

const howToExport = "export one with BTSTask ExportBindings, or from the Administration Console"

func (s *source) leaveOut(kind, name, reason string) {
	s.leftOut = append(s.leftOut, Omission{kind, name, reason})
}

func (s *source) add(given string) error {
	path, err := filepath.Abs(given)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	switch extension := strings.ToLower(filepath.Ext(path)); {
	case err != nil:
		return err
	case info.IsDir():
		return s.walk(path)
	case slices.Contains([]string{".sln", ".btproj", ".btp", ".xsd"}, extension):
		return fmt.Errorf("%s is part of a project; give the folder that holds it", given)
	case slices.Contains([]string{".msi", ".zip", ".dll"}, extension):
		return fmt.Errorf("%s is a package; give the application's source folder and a binding file (%s)", given, howToExport)
	default:
		s.namedExports = append(s.namedExports, path)
		return nil
	}
}

func (s *source) walk(root string) error {
	// The final separator makes the walk enter a root that is a symbolic link.
	start := root + string(filepath.Separator)
	return filepath.WalkDir(start, func(path string, entry fs.DirEntry, err error) error {
		switch name := strings.ToLower(filepath.Base(path)); {
		case err != nil || path == start:
			return err
		case entry.IsDir():
			// Build output and earlier imports hold second copies of everything.
			_, notAnImport := os.Stat(filepath.Join(path, ReportFile))
			if name == "bin" || name == "obj" || name == "__macosx" || name[0] == '.' || notAnImport == nil {
				return fs.SkipDir
			}
		case name[0] == '.' || s.files[strings.ToLower(path)] == path:
		case entry.Type().IsRegular():
			s.addFile(path)
		default:
			s.leaveOut("file", path, "it is a link or a device, and import reads only what lies inside the folders that it is given")
		}
		return nil
	})
}

func (s *source) addFile(path string) {
	s.files[strings.ToLower(path)] = path
	switch strings.ToLower(filepath.Ext(path)) {
	case ".xsd":
		s.schemas = append(s.schemas, path)
	case ".btproj":
		s.projects = append(s.projects, path)
	case ".btm", ".btp":
		s.designs = append(s.designs, path)
	case ".odx":
		s.leaveOut("orchestration file", filepath.Base(path), "Postroom runs no orchestrations")
	case ".xml":
		root, err := rootName(path)
		if root == "BindingInfo" {
			s.exportsInside = append(s.exportsInside, path)
		} else if err != nil && strings.Contains(strings.ToLower(filepath.Base(path)), "binding") {
			s.leaveOut("file", path, err.Error())
		}
	}
}

// rootName reads only the first tag, since a sample message may be huge.
func rootName(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	scanner := xmlscan.New(file, xmlscan.Options{})
	defer scanner.Close()
	if scanner.Next() != xmlscan.Start {
		return "", scanner.Err()
	}
	return scanner.Name().Local(), nil
}

func readTree(path string) (*xmlscan.Element, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return xmlscan.ReadTree(file)
}

// find follows a path of child names. It returns every element at its end.
func find(e *xmlscan.Element, path ...string) (found []*xmlscan.Element) {
	if e == nil {
		return nil
	}
	if len(path) == 0 {
		return []*xmlscan.Element{e}
	}
	for _, child := range e.ChildrenNamed(path[0]) {
		found = append(found, find(child, path[1:]...)...)
	}
	return found
}

// text returns the trimmed text of a child, or "" if there is none.
func text(e *xmlscan.Element, child string) string {
	if c := e.Child(child); c != nil {
		return strings.TrimSpace(c.Text)
	}
	return ""
}
