// Package winpath finds the files that paths written on Windows mean.
package winpath

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Join returns a path that was written in a file of folder, where either slash may part the names.
func Join(folder, written string) string {
	name := filepath.FromSlash(strings.ReplaceAll(written, `\`, "/"))
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(folder, name)
}

// Listings remembers the folders that it has read. It is not safe for concurrent use.
type Listings map[string][]fs.DirEntry

// entries lists a folder, or nothing if it cannot be read.
func (l Listings) entries(folder string) []fs.DirEntry {
	entries, listed := l[folder]
	if !listed {
		entries, _ = os.ReadDir(folder) // one that cannot be listed may still be entered
		l[folder] = entries
	}
	return entries
}

// File corrects the letter case of a path, and reports whether a regular file is there.
func (l Listings) File(name string) (spelled string, found bool) {
	spelled = l.spell(name)
	info, err := os.Stat(spelled)
	return spelled, err == nil && info.Mode().IsRegular()
}

func (l Listings) spell(name string) string {
	folder, base := filepath.Dir(name), filepath.Base(name)
	if folder == name || base == ".." {
		return name
	}
	folder = l.spell(folder)
	spelled := base
	for _, entry := range l.entries(folder) {
		if entry.Name() == base {
			return filepath.Join(folder, base)
		}
		if strings.EqualFold(entry.Name(), base) {
			spelled = entry.Name()
		}
	}
	return filepath.Join(folder, spelled)
}
