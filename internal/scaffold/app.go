// Package scaffold writes new applications: the built-in example, or one whose
// schemas are inferred from a sample.
package scaffold

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Names within an application's folder.
const (
	ConfigFile = "postroom.yaml"
	DropFolder = "in"
	// ExampleInput is the envelope that comes with the example.
	ExampleInput = "batch.xml"
)

// App is the files of an application that has yet to be written.
type App []File

// File is one file, with a slash-separated name below the application's folder.
type File struct {
	Name    string
	Content []byte
}

//go:embed example
var example embed.FS

// Example returns the built-in application.
func Example() (App, error) {
	var app App
	err := fs.WalkDir(example, "example", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := example.ReadFile(path)
		app = append(app, File{Name: strings.TrimPrefix(path, "example/"), Content: content})
		return err
	})
	return app, err
}

// ForGit returns the files that tell Git how to keep an application, but for those that dir has already.
// The private folders are those that hold messages or secrets.
func ForGit(dir string, private ...string) App {
	return slices.DeleteFunc(App{
		{".gitignore", []byte("# Messages and secrets do not belong under version control.\n/" + strings.Join(private, "/\n/") + "/\n*.env\n")},
		{".gitattributes", []byte("# A test's line ends are part of what it compares.\ntests/** -text\n")},
	}, func(f File) bool {
		_, err := os.Lstat(filepath.Join(dir, f.Name))
		return err == nil
	})
}

// Write puts the files below dir. A file that is already there with the same
// content is left alone; if one differs, nothing is written.
func (a App) Write(dir string) error {
	var missing App
	for _, file := range a {
		path := filepath.Join(dir, file.Name)
		switch existing, err := os.ReadFile(path); {
		case errors.Is(err, fs.ErrNotExist):
			missing = append(missing, file)
		case err != nil:
			return err
		case !bytes.Equal(existing, file.Content):
			return fmt.Errorf("%s already exists, so nothing was written; choose another folder", path)
		}
	}
	for _, file := range missing {
		if err := create(filepath.Join(dir, file.Name), file.Content); err != nil {
			return err
		}
	}
	return nil
}

func create(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
