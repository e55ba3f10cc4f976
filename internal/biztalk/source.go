package biztalk

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

// source is what was found in the files and folders to import. Paths are absolute.
type source struct {
	bindings *bindings
	// given holds the arguments, and folders those that are folders.
	given, folders []string
	projects       []*project
	// otherExports are the binding files of other applications.
	otherExports []string
	report       *Report

	// files finds a path by its lower-case form, since projects are written on Windows.
	files                       map[string]string
	byExtension                 map[string][]string
	namedExports, exportsInside []string
}

func readSources(paths []string, report *Report) (*source, error) {
	s := &source{given: paths, report: report, files: map[string]string{}, byExtension: map[string][]string{}}
	for _, path := range paths {
		if err := s.add(path); err != nil {
			return nil, err
		}
	}
	exports, err := s.chooseExports()
	if err != nil {
		return nil, err
	}
	if exports == nil {
		if s.byExtension[".xsd"] == nil {
			return nil, fmt.Errorf("found no binding file and no schema in %s; %s", strings.Join(paths, " or "), howToExport)
		}
		report.leaveOut("bindings", strings.Join(paths, ", "), "no binding file was found, so there are no ports; "+howToExport)
	}
	for _, path := range s.byExtension[".btproj"] {
		s.projects = append(s.projects, s.readProject(path))
	}
	s.bindings, err = mergeExports(exports)
	return s, err
}

const howToExport = "export one with BTSTask ExportBindings, or from the Administration Console"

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
		s.folders = append(s.folders, path)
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
			s.report.leaveOut("file", path, "it is a link or a device, and import reads only what lies inside the folders that it is given")
		}
		return nil
	})
}

func (s *source) addFile(path string) {
	s.files[strings.ToLower(path)] = path
	extension := strings.ToLower(filepath.Ext(path))
	if s.byExtension[extension] = append(s.byExtension[extension], path); extension == ".xml" {
		root, err := rootName(path)
		if root == "BindingInfo" {
			s.exportsInside = append(s.exportsInside, path)
		} else if err != nil && strings.Contains(strings.ToLower(filepath.Base(path)), "binding") {
			s.report.leaveOut("file", path, err.Error())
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

// readTreeOf reads text that is decoded already, whatever its declaration claims.
func readTreeOf(text string) (*xmlscan.Element, error) {
	return xmlscan.ReadTreeWith(strings.NewReader(text), xmlscan.Options{Charset: "utf-8"})
}

// readText reads UTF-8, or what a byte order mark names.
func readText(path string) (string, error) {
	content, err := os.ReadFile(path)
	if err == nil {
		content, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
	}
	return string(content), err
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

// shown is a path as seen from the folder that was given.
func (s *source) shown(path string) string {
	relative, _ := filepath.Rel(s.folderOf(path), path) // both are absolute, on one drive
	return filepath.ToSlash(relative)
}

// folderOf returns the given folder that holds a file, or else its own.
func (s *source) folderOf(path string) string {
	if i := slices.IndexFunc(s.folders, func(folder string) bool { return isBelow(folder, path) }); i >= 0 {
		return s.folders[i]
	}
	return filepath.Dir(path)
}

func isBelow(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}
