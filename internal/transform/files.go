package transform

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// projectFolder returns the nearest folder, from this one up, that holds a
// BizTalk project. If there is none, it returns this one.
func projectFolder(folder string) string {
	isProject := func(entry fs.DirEntry) bool { return strings.EqualFold(filepath.Ext(entry.Name()), ".btproj") }
	for at, _ := filepath.Abs(folder); at != filepath.Dir(at); at = filepath.Dir(at) {
		if entries, _ := os.ReadDir(at); slices.ContainsFunc(entries, isProject) {
			return at
		}
	}
	return folder
}

// distinct joins lists of files, in order of name and without repeats.
func distinct(lists ...[]string) []string {
	files := slices.Concat(lists...)
	for i, file := range files {
		files[i] = filepath.Clean(file)
	}
	slices.Sort(files)
	return slices.Compact(files)
}
