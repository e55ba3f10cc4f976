package xslt

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/postroom-io/postroom/internal/transform/xpath"
	"github.com/postroom-io/postroom/internal/winpath"
	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// files reads what a stylesheet refers to, and only below one folder.
type files struct {
	root string
	// main is the stylesheet itself, which may be anywhere, or nowhere.
	main   string
	source []byte
}

// resolve returns the file that href names in the file base.
func resolve(base, href string) (string, error) {
	path, _, _ := strings.Cut(strings.ReplaceAll(xpath.TrimSpace(href), `\`, "/"), "#")
	path = strings.TrimPrefix(path, "file:")
	if unescaped, err := url.PathUnescape(path); err == nil {
		path = unescaped
	}
	switch {
	case path == "":
		return base, nil
	case strings.Contains(path, ":") || strings.HasPrefix(path, "/"):
		return "", fmt.Errorf("%s is not a relative path; put the file near the map, and name it from there", wording.Quote(href))
	}
	return filepath.Join(filepath.Dir(base), path), nil
}

// spelled corrects the letter case of a path that was written on Windows.
func spelled(file string) string {
	file, _ = winpath.NewListings(winpath.Disk).File(file)
	return file
}

func (f *files) open(file string) (io.ReadCloser, error) {
	if file == f.main {
		return io.NopCloser(bytes.NewReader(f.source)), nil
	}
	root, rootErr := filepath.Abs(f.root)
	absolute, fileErr := filepath.Abs(spelled(file))
	relative, err := filepath.Rel(root, absolute)
	if errors.Join(rootErr, fileErr, err) != nil || !filepath.IsLocal(relative) {
		return nil, fmt.Errorf("%s is outside %s, the only folder that this map may read; move it there", file, root)
	}
	opened, err := os.OpenInRoot(root, relative) // which also refuses a link that leads out
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot read %s: %w", file, pathErr.Err)
	}
	return opened, err
}

// parse reads a file as a document. Bad XML gives an *Error.
func (f *files) parse(file string, options xpath.ReadOptions) (*xpath.Document, error) {
	r, err := f.open(file)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	s := xmlscan.New(r, xmlscan.Options{})
	defer s.Close()
	doc, err := new(xpath.Builder).Read(s, 0, options)
	if bad, ok := errors.AsType[*xmlscan.Error](err); ok {
		return nil, &Error{Place{file, bad.Line}, errors.New(bad.OfOwnFile())}
	} else if err != nil {
		return nil, err
	}
	doc.File = file
	return doc, nil
}
