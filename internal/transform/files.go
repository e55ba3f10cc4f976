package transform

import (
	"path/filepath"
	"slices"
)

// distinct joins lists of files, in order of name and without repeats.
func distinct(lists ...[]string) []string {
	files := slices.Concat(lists...)
	for i, file := range files {
		files[i] = filepath.Clean(file)
	}
	slices.Sort(files)
	return slices.Compact(files)
}
