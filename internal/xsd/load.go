package xsd

import (
	"errors"
	"fmt"
	"io/fs"
	"math/big"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/winpath"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// Problem is a fault of a schema.
type Problem struct {
	File    string
	Line    int
	Message string
	// Warning marks a problem that does not stop the schema being used.
	Warning bool

	// missing marks an undeclared name, which spoils only the definitions that need it.
	missing bool
}

func (p Problem) Error() string { return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message) }

// Set holds schema files, each read once. It is safe for concurrent use.
type Set struct {
	listed      []*File
	byNamespace map[string][]*File // of the listed files
	problems    []Problem
	shared      func() *compiler
	find        Finder
	source      fs.FS

	mu       sync.Mutex // guards the rest, which Locate adds to
	files    []*File
	byPath   map[string]*File // by real path, and by each path that has led there
	listings winpath.Listings
	linked   int // how many of files have had their references followed
}

// File is one schema document.
type File struct {
	// Path is as it was given to Load, or as it was reached from such a path.
	Path string
	// Tree is the xs:schema element. It is nil if the file holds none.
	Tree            *xmlscan.Element
	TargetNamespace string

	set        *Set
	number     int // in set.files
	references []reference
	includes   func() []*File
	problems   []Problem
	schema     func() *Schema
}

// reference is an xs:include, xs:redefine or xs:import, and where it leads.
type reference struct {
	source *xmlscan.Element
	files  []*File
}

func (r reference) imports() bool { return r.source.Name.Local() == "import" }

// Load reads the given files, every .xsd file in or below the given folders, and
// the files that they include and import. Nothing is ever fetched. The error
// is for a given path that cannot be read; Problems has the faults of the files.
func Load(paths []string) (*Set, error) { return loadFrom(winpath.Disk, paths, nil) }

// LoadFS is Load within a file system.
func LoadFS(source fs.FS, paths []string) (*Set, error) {
	return loadFrom(winpath.Within(source), paths, nil)
}

// A Finder returns the path of the schema that a location in the file at from
// means, or "". It is asked only about locations that are no file's path.
type Finder func(from, location string) string

// LoadWith is Load for a caller that knows more of what locations mean.
func LoadWith(paths []string, find Finder) (*Set, error) { return loadFrom(winpath.Disk, paths, find) }

func loadFrom(source fs.FS, paths []string, find Finder) (*Set, error) {
	s := &Set{byNamespace: map[string][]*File{}, byPath: map[string]*File{}, listings: winpath.NewListings(source), find: find, source: source}
	visited := map[string]bool{}
	for _, path := range paths {
		if err := s.list(path, visited); err != nil {
			return nil, fmt.Errorf("reading schemas: %w", err)
		}
	}
	s.listed = slices.Clone(s.files)
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for _, f := range s.listed {
		readers.Go(f.read)
	}
	if err := readers.Wait(); err != nil {
		return nil, fmt.Errorf("reading schemas: %w", err)
	}
	for _, f := range s.listed {
		if f.Tree != nil {
			s.byNamespace[f.TargetNamespace] = append(s.byNamespace[f.TargetNamespace], f)
		}
	}
	s.followReferences()
	for _, f := range s.files {
		s.problems = append(s.problems, f.problems...)
	}
	s.shared = sync.OnceValue(func() *compiler { return newCompiler(s.listed, true) })
	return s, nil
}

// Files returns the files that were given to Load, or found in its folders.
func (s *Set) Files() []*File { return s.listed }

// Reached returns Files, and then those that their references have led to.
func (s *Set) Reached() []*File {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.files)
}

// Problems returns what Load found wrong: files that are not schemas and, as
// warnings, references that lead nowhere. Schema.Problems has the deeper faults.
func (s *Set) Problems() []Problem { return s.problems }

// list adds a file, or the schemas in a folder. It follows links, and passes
// over hidden names, which are other programs' copies and bookkeeping.
func (s *Set) list(path string, visited map[string]bool) error {
	info, err := fs.Stat(s.source, path)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		s.add(path)
		return nil
	}
	folder := s.realPath(path)
	if visited[folder] {
		return nil
	}
	visited[folder] = true
	entries, err := fs.ReadDir(s.source, path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		child := filepath.Join(path, entry.Name())
		isSchema := strings.EqualFold(filepath.Ext(child), ".xsd")
		if strings.HasPrefix(entry.Name(), ".") || !isSchema && !s.isFolder(child) {
			continue
		}
		if err := s.list(child, visited); err != nil {
			return err
		}
	}
	return nil
}

func (s *Set) isFolder(path string) bool {
	info, err := fs.Stat(s.source, path)
	return err == nil && info.IsDir()
}

// realPath gives one name to a file that can be reached by several.
func (s *Set) realPath(path string) string {
	if s.source != winpath.Disk {
		return filepath.Clean(path)
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// add returns the File for a path, and whether it is new and so still unread.
func (s *Set) add(path string) (f *File, isNew bool) {
	resolved := s.realPath(path)
	if f = s.byPath[resolved]; f == nil {
		f, isNew = &File{Path: path, set: s, number: len(s.files)}, true
		f.schema, f.includes = sync.OnceValue(f.compile), sync.OnceValue(f.findIncludes)
		s.files = append(s.files, f)
	}
	s.byPath[resolved], s.byPath[path] = f, f
	return f, isNew
}

// read parses the file. It returns an I/O error, and records any other fault.
func (f *File) read() error {
	input, err := f.set.source.Open(f.Path)
	if err != nil {
		return err
	}
	defer input.Close()
	tree, err := xmlscan.ReadTree(input)
	if bad, ok := errors.AsType[*xmlscan.Error](err); ok {
		f.problems = append(f.problems, Problem{File: f.Path, Line: max(1, bad.Line), Message: bad.Message})
		return nil
	}
	if err != nil {
		return err
	}
	if tree.Name.Space() != Namespace || tree.Name.Local() != "schema" {
		f.problems = append(f.problems, Problem{File: f.Path, Line: tree.Line, Message: fmt.Sprintf(
			"this is not an XML schema: its root is %s; expected \"schema\" in %s", describeName(tree.Name), describeNamespace(Namespace))})
		return nil
	}
	dropOtherVersions(tree)
	f.Tree = tree
	f.TargetNamespace, _ = token(tree, "targetNamespace")
	return nil
}

// followReferences resolves the references of the files that are new, which may add more.
func (s *Set) followReferences() {
	for ; s.linked < len(s.files); s.linked++ {
		f := s.files[s.linked]
		if f.Tree == nil {
			continue
		}
		for _, child := range f.Tree.Children {
			if kind := child.Name.Local(); child.Name.Space() == Namespace && (kind == "import" || kind == "include" || kind == "redefine") {
				f.follow(reference{source: child})
			}
		}
	}
}

func (f *File) follow(r reference) {
	location, _ := token(r.source, "schemaLocation")
	namespace := f.TargetNamespace
	if r.imports() {
		namespace, _ = token(r.source, "namespace")
	}
	var named bool
	r.files, named = f.locate(location, namespace, !r.imports())
	f.references = append(f.references, r)
	// Schemas often share a namespace, so for an include that is weak evidence.
	guessed := !named && !r.imports() && strings.EqualFold(filepath.Ext(location), ".xsd")
	if len(r.files) > 0 && !guessed || namespace == xmlscan.XMLNamespace || namespace == Namespace || namespace == InstanceNamespace {
		return
	}
	missing := "no schema was found for " + describeNamespace(namespace)
	if len(r.files) > 0 {
		missing = fmt.Sprintf("%q was not found, so the other schemas for %s stand in for it", location, describeNamespace(namespace))
	} else if location != "" {
		missing = fmt.Sprintf("%q was not found, nor another schema for %s", location, describeNamespace(namespace))
	}
	if isRemote(location) {
		missing += "; nothing is ever fetched, so save a copy among the schemas"
	}
	f.problems = append(f.problems, Problem{File: f.Path, Line: r.source.Line, Warning: true,
		Message: fmt.Sprintf("xs:%s: %s", r.source.Name.Local(), missing)})
}

// Includes returns f and the files that it includes or redefines, directly or not.
func (f *File) Includes() []*File { return f.includes() }

func (f *File) findIncludes() []*File {
	files, seen := []*File{f}, new(big.Int).Lsh(big.NewInt(1), uint(f.number))
	for i := 0; i < len(files); i++ {
		for _, r := range files[i].references {
			if r.imports() {
				continue
			}
			for _, included := range r.files {
				if included.Tree != nil && seen.Bit(included.number) == 0 {
					files, seen = append(files, included), seen.SetBit(seen, included.number, 1)
				}
			}
		}
	}
	return files
}

// token returns an attribute's value without the white space around it.
func token(e *xmlscan.Element, name string) (value string, given bool) {
	value, given = e.LookupAttr(name)
	return datatype.Trim(value), given
}
