package xsd

import (
	"cmp"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/postroom-io/postroom/internal/winpath"
	"github.com/postroom-io/postroom/internal/wording"
)

// Locate finds what f means by a location and a namespace, and reads it if need
// be. The location may have backslashes or the wrong letter case, be a URL or a
// .NET type name, or be empty. If it names no file, the result is the given
// files of that namespace, the nearest first.
func (f *File) Locate(location, namespace string) []*File {
	f.set.mu.Lock()
	defer f.set.mu.Unlock()
	files, _ := f.locate(location, namespace, false)
	f.set.followReferences()
	return files
}

// locate is Locate with the lock held. An included file may have no namespace.
// named is false where only the namespace led to the files.
func (f *File) locate(location, namespace string, included bool) (files []*File, named bool) {
	location = strings.ReplaceAll(location, `\`, "/")
	if found := f.open(location); found != nil {
		return []*File{found}, true
	}
	if unescaped, err := url.PathUnescape(location); err == nil && unescaped != location {
		location = unescaped
		if found := f.open(location); found != nil {
			return []*File{found}, true
		}
	}
	if f.set.find != nil && location != "" {
		if path := f.set.find(f.Path, location); path != "" {
			return []*File{f.set.readOnce(path)}, true
		}
	}
	peers := f.nearest(f.set.byNamespace[namespace])
	candidates := peers
	if included && namespace != "" {
		candidates = slices.Concat(peers, f.nearest(f.set.byNamespace[""]))
	}
	for _, candidate := range candidates {
		if AnswersTo(candidate.Path, location) {
			return []*File{candidate}, true
		}
	}
	if namespace == f.TargetNamespace {
		return slices.DeleteFunc(withoutRivals(append([]*File{f}, peers...)), func(kept *File) bool { return kept == f }), false
	}
	return withoutRivals(peers), false
}

func isRemote(location string) bool {
	return strings.Contains(location, "://") || strings.HasPrefix(location, "//")
}

// open returns the file at a location relative to f, or nil.
func (f *File) open(location string) *File {
	if location == "" || isRemote(location) {
		return nil
	}
	s := f.set
	name := winpath.Join(filepath.Dir(f.Path), location)
	if known := s.byPath[name]; known != nil {
		return known
	}
	spelled, exists := s.listings.File(name)
	if !exists {
		return nil
	}
	found := s.readOnce(spelled)
	s.byPath[name] = found
	return found
}

// readOnce returns the file at a path, and records its faults if it is new.
func (s *Set) readOnce(path string) *File {
	found, isNew := s.add(path)
	if isNew {
		if err := found.read(); err != nil {
			found.problems = append(found.problems, Problem{File: found.Path, Line: 1, Message: err.Error()})
		}
	}
	return found
}

// AnswersTo reports whether a location ends in a file's name, or in the .NET
// type name that Visual Studio gives to such a file.
func AnswersTo(file, location string) bool {
	name := filepath.Base(file)
	if strings.EqualFold(wording.BaseName(location), name) {
		return true
	}
	typeName := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return '_'
	}, strings.TrimSuffix(name, filepath.Ext(name)))
	qualified, _, _ := strings.Cut(location, ",")
	return strings.EqualFold(qualified[strings.LastIndexByte(qualified, '.')+1:], typeName)
}

// nearest returns the files other than f, those fewest folders away from it first.
func (f *File) nearest(files []*File) []*File {
	distances := make(map[*File]int, len(files))
	var others []*File
	for _, other := range files {
		if other == f {
			continue
		}
		others = append(others, other)
		if route, err := filepath.Rel(filepath.Dir(f.Path), other.Path); err == nil {
			distances[other] = strings.Count(route, string(filepath.Separator))
		} else {
			distances[other] = Unbounded
		}
	}
	slices.SortStableFunc(others, func(a, b *File) int { return cmp.Compare(distances[a], distances[b]) })
	return others
}

// withoutRivals drops each file that declares a name which an earlier one has:
// it is another copy or version of the namespace, not another part of it.
func withoutRivals(files []*File) []*File {
	type declaration struct {
		kind kind
		name string
	}
	taken := map[declaration]bool{}
	return slices.DeleteFunc(files, func(f *File) bool {
		var own []declaration
		for _, child := range f.Tree.Children {
			if kind, ok := kindOf(child); ok {
				name, _ := token(child, "name")
				if taken[declaration{kind, name}] {
					return true
				}
				own = append(own, declaration{kind, name})
			}
		}
		for _, d := range own {
			taken[d] = true
		}
		return false
	})
}
