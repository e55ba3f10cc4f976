// Package durable makes folders and the names in them survive a power cut.
package durable

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
)

// MakeFolder is os.MkdirAll with each new name synced, since a synced file is
// still lost if its folder is.
func MakeFolder(path string, permissions fs.FileMode) error {
	parent := filepath.Dir(path)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || parent == path {
		return err
	}
	if err := MakeFolder(parent, permissions); err != nil {
		return err
	}
	if err := os.MkdirAll(path, permissions); err != nil {
		return err
	}
	return SyncFolder(parent)
}

// SyncFolder syncs a folder's list of names, wherever that can be done.
func SyncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil // it has no such call; a move there is written through instead
	}
	folder, err := os.Open(path)
	if errors.Is(err, os.ErrPermission) {
		return nil // a drop box that we may write to but not read
	} else if err != nil {
		return err
	}
	defer folder.Close()
	// Some shares cannot sync a folder; their servers commit each rename.
	if err := folder.Sync(); !Unsupported(err) {
		return err
	}
	return nil
}

// Unsupported reports whether a file system refused a call that it does not have.
func Unsupported(err error) bool {
	return errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported)
}

// WriteFile is os.WriteFile with the file and its name synced.
func WriteFile(path string, content []byte) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Sync(), file.Close(), SyncFolder(filepath.Dir(path)))
}
