package xsd

import (
	"cmp"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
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
	peers := f.nearest(f.set.byNamespace[namespace])
	candidates := peers
	if included && namespace != "" {
		candidates = slices.Concat(peers, f.nearest(f.set.byNamespace[""]))
	}
	for _, candidate := range candidates {
		if candidate.answersTo(location) {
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
	name := filepath.FromSlash(location)
	if !filepath.IsAbs(name) {
		name = filepath.Join(filepath.Dir(f.Path), name)
	}
	if known := s.byPath[name]; known != nil {
		return known
	}
	spelled := s.spell(name)
	if info, err := os.Stat(spelled); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	found, isNew := s.add(spelled)
	s.byPath[name] = found
	if isNew {
		if err := found.read(); err != nil {
			found.problems = append(found.problems, Problem{File: found.Path, Line: 1, Message: err.Error()})
		}
	}
	return found
}

// spell corrects the letter case of a path, as far as it exists.
func (s *Set) spell(name string) string {
	folder, base := filepath.Dir(name), filepath.Base(name)
	if folder == name || base == ".." {
		return name
	}
	folder = s.spell(folder)
	entries, listed := s.listings[folder]
	if !listed {
		entries, _ = os.ReadDir(folder) // one that cannot be listed may still be entered
		s.listings[folder] = entries
	}
	spelled := base
	for _, entry := range entries {
		if entry.Name() == base {
			return filepath.Join(folder, base)
		}
		if strings.EqualFold(entry.Name(), base) {
			spelled = entry.Name()
		}
	}
	return filepath.Join(folder, spelled)
}

// answersTo reports whether a location ends in f's file name, or in the .NET
// type name that Visual Studio gives to such a file.
func (f *File) answersTo(location string) bool {
	name := filepath.Base(f.Path)
	if strings.EqualFold(path.Base(location), name) {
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
