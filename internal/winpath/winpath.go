// Package winpath finds the files that paths written on Windows mean.
package winpath

import (
	"fmt"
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

// CheckRoot refuses \in and D:in on Windows, where they depend on the current
// drive or folder, and would quietly be taken as relative.
func CheckRoot(path string) error {
	if !filepath.IsAbs(path) && (filepath.VolumeName(path) != "" || path != "" && os.IsPathSeparator(path[0])) {
		return fmt.Errorf(`%s is neither a full path nor a relative one; start it as in D:\folder or \\server\share`, path)
	}
	return nil
}

// Listings remembers the folders that it has read. It is not safe for concurrent use.
type Listings struct {
	files    fs.FS
	byFolder map[string][]fs.DirEntry
}

// NewListings starts with none.
func NewListings(files fs.FS) Listings { return Listings{files, map[string][]fs.DirEntry{}} }

// Disk is this machine's files. Unlike other file systems, it takes any path that the os package does.
var Disk fs.FS = disk{}

type disk struct{}

func (disk) Open(name string) (fs.File, error)          { return os.Open(name) }
func (disk) Stat(name string) (fs.FileInfo, error)      { return os.Stat(name) }
func (disk) ReadDir(name string) ([]fs.DirEntry, error) { return os.ReadDir(name) }

// Within gives a file system that takes paths as Join and package filepath write them.
func Within(files fs.FS) fs.FS { return within{files} }

type within struct{ files fs.FS }

func (w within) Open(name string) (fs.File, error) {
	return w.files.Open(filepath.ToSlash(filepath.Clean(name)))
}

// entries lists a folder, or nothing if it cannot be read.
func (l Listings) entries(folder string) []fs.DirEntry {
	entries, listed := l.byFolder[folder]
	if !listed {
		entries, _ = fs.ReadDir(l.files, folder) // one that cannot be listed may still be entered
		l.byFolder[folder] = entries
	}
	return entries
}

// File corrects the letter case of a path, and reports whether a regular file is there.
func (l Listings) File(name string) (spelled string, found bool) {
	spelled = l.spell(name)
	info, err := fs.Stat(l.files, spelled)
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
