package btm

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/btproj"
	"github.com/postroom-io/postroom/internal/winpath"
	"github.com/postroom-io/postroom/internal/xsd"
)

// library finds the files that a map names.
type library struct {
	mapPath  string
	given    []string
	listings winpath.Listings
	// read lists the files that the result depends on.
	read []string

	indexed      bool
	near, others []btproj.Artifact // of the projects around the map, and of those among the given schemas
	schemas      []string          // the given schemas
	indexErr     error             // matters only if a schema is then not found
}

func newLibrary(mapPath string, options Options) *library {
	return &library{mapPath: mapPath, given: options.Schemas, listings: winpath.NewListings(winpath.Disk), read: []string{mapPath}}
}

func (l *library) note(path string) {
	if !slices.Contains(l.read, path) {
		l.read = append(l.read, path)
	}
}

// beside finds a file by its path from the map. A path from a drive was right on
// its author's machine, so failing that the longest end of it that is there counts.
func (l *library) beside(written string) (path string, found bool) {
	for fromDrive := strings.HasPrefix(written[min(1, len(written)):], `:\`); ; {
		path, found = l.listings.File(winpath.Join(filepath.Dir(l.mapPath), written))
		_, rest, more := strings.Cut(written, `\`)
		if found || !fromDrive || !more {
			return path, found
		}
		written = rest
	}
}

func hasExtension(path, extension string) bool {
	return strings.EqualFold(filepath.Ext(path), extension)
}

// index reads the projects and lists the given schemas, the first time that a path is not enough.
func (l *library) index() {
	if l.indexed {
		return
	}
	l.indexed = true
	l.near = l.readProjects(btproj.Above(filepath.Dir(l.mapPath)))
	var projects []string
	for _, given := range l.given {
		if info, err := os.Stat(given); err == nil && info.IsDir() {
			given += string(filepath.Separator) // so that the walk enters a symbolic link
		}
		l.indexErr = cmp.Or(l.indexErr, filepath.WalkDir(given, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return fmt.Errorf("reading schemas: %w", err)
			case path != given && entry.IsDir() && strings.HasPrefix(entry.Name(), "."):
				return fs.SkipDir
			case hasExtension(path, ".xsd"):
				l.schemas = append(l.schemas, path)
			case hasExtension(path, ".btproj"):
				projects = append(projects, path)
			}
			return nil
		}))
	}
	l.others = l.readProjects(projects)
}

// readProjects returns the schemas of some projects, and of those that they refer to.
func (l *library) readProjects(paths []string) (schemas []btproj.Artifact) {
	seen := map[string]bool{}
	for i := 0; i < len(paths); i++ {
		path, found := l.listings.File(paths[i])
		absolute, _ := filepath.Abs(path)
		if !found || seen[absolute] {
			continue
		}
		seen[absolute] = true
		project, err := btproj.Read(path, ".xsd")
		if err != nil {
			l.indexErr = cmp.Or(l.indexErr, fmt.Errorf("%s: %w", path, err))
			continue
		}
		l.note(path)
		paths = append(paths, project.References...)
		for _, a := range project.Artifacts {
			if a.Path, found = l.listings.File(a.Path); found {
				schemas = append(schemas, a)
			}
		}
	}
	return schemas
}

// byType returns the files that projects give a .NET name to.
func (l *library) byType(location string) []string {
	name := btproj.ParseType(location)
	if files := name.Files(l.near, ".xsd"); files != nil {
		return files
	}
	return name.Files(l.others, ".xsd")
}

// byName returns the given schemas that are called as a path ends, or as a type is.
func (l *library) byName(location string) []string {
	return slices.DeleteFunc(slices.Clone(l.schemas), func(path string) bool {
		if hasExtension(location, ".xsd") {
			return !xsd.AnswersTo(path, location)
		}
		hasOtherType := slices.ContainsFunc(l.others, func(a btproj.Artifact) bool { return a.Path == filepath.Clean(path) })
		return hasOtherType || !xsd.AnswersTo(path, btproj.ParseType(location).Name)
	})
}

// locate finds the schema that the map names: by path, by .NET type, or by its
// name among the given schemas.
func (l *library) locate(location string) (string, error) {
	if path, found := l.beside(location); found {
		return path, nil
	}
	l.index()
	files := l.byType(location)
	if files == nil {
		files = l.byName(location)
	}
	switch files = withoutCopies(files); {
	case len(files) > 1:
		return "", fmt.Errorf("%q may be %s; give only the one that is deployed", location, strings.Join(files, " or "))
	case len(files) == 1:
		return files[0], nil
	case l.indexErr != nil:
		return "", fmt.Errorf("%q was not found: %w", location, l.indexErr)
	case hasExtension(location, ".xsd"):
		return "", fmt.Errorf("%q was not found; put it at that path from the map, or among the schemas (--schemas)", location)
	default:
		return "", fmt.Errorf("the type %q is in no project around the map; add the folder of its project, or its .xsd file, to the schemas (--schemas)", location)
	}
}

// withoutCopies keeps one of the files that have the same bytes.
func withoutCopies(paths []string) []string {
	var kept [][]byte
	return slices.DeleteFunc(paths, func(path string) bool {
		content, err := os.ReadFile(path)
		isCopy := err == nil && slices.ContainsFunc(kept, func(other []byte) bool { return bytes.Equal(other, content) })
		kept = append(kept, content)
		return isCopy
	})
}

// load reads the schema at a location, with all that it imports.
func (l *library) load(location string) ([]*xsd.File, error) {
	path, err := l.locate(location)
	if err != nil {
		return nil, err
	}
	set, err := xsd.LoadWith([]string{path}, func(_, imported string) string {
		found, _ := l.locate(imported) // the schema says what it lacks, if the map needs that
		return found
	})
	if err != nil {
		return nil, err
	}
	files := set.Reached()
	for _, f := range files {
		l.note(f.Path)
	}
	if files[0].Tree == nil {
		return nil, files[0].Schema().Err()
	}
	return slices.DeleteFunc(files, func(f *xsd.File) bool { return f.Tree == nil }), nil
}
