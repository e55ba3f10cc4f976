// Package apptest runs an application's own tests: inputs that go through its
// pipelines, filters and maps, with no store or transport, and are compared with
// what is expected of each send port.
package apptest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-yaml"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/wording"
)

// Names within an application's folder, and within a test's.
const (
	Folder        = "tests"
	settingsFile  = "test.yaml"
	expectedDir   = "expected"
	suspendedFile = "suspended.txt"
)

// settings is a test's test.yaml, which it need not have.
type settings struct {
	// Location receives the inputs. The default is the first.
	Location string `yaml:"location"`
	// Now is the time at which they are received.
	Now moment `yaml:"now"`
	// Ignore lists the paths of elements and attributes whose values are not compared.
	Ignore []string `yaml:"ignore"`
	// Exact has XML and JSON compared byte for byte.
	Exact bool `yaml:"exact"`
}

// moment refuses what is not a time, which the YAML library would take for none.
type moment struct{ time.Time }

// UnmarshalText takes a time with no zone to be UTC.
func (m *moment) UnmarshalText(text []byte) (err error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if m.Time, err = time.Parse(layout, strings.Replace(string(text), " ", "T", 1)); err == nil {
			return nil
		}
	}
	return fmt.Errorf("now: %q is not a time", text)
}

var defaultNow = time.Date(2030, time.January, 1, 12, 0, 0, 0, time.UTC)

// Test is one folder of inputs.
type Test struct {
	Name string
	dir  string
}

// Find returns an application's tests, or those that are named.
func Find(app *config.App, names []string) (tests []Test, _ error) {
	root := filepath.Join(filepath.Dir(app.Path), Folder)
	entries, err := os.ReadDir(root)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var all []string
	for _, entry := range entries {
		if entry.IsDir() && !isHidden(entry.Name()) {
			all = append(all, entry.Name())
		}
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("there is no test in %s; put a sample in %s, and run `postroom test --update`", root, filepath.Join(root, "NAME", "input.xml"))
	}
	if len(names) == 0 {
		names = all
	}
	for _, name := range names {
		if name = filepath.Base(name); !slices.Contains(all, name) {
			return nil, fmt.Errorf("%s has no test %q; %s", root, name, wording.Suggest(name, all))
		}
		tests = append(tests, Test{name, filepath.Join(root, name)})
	}
	return tests, nil
}

// isHidden reports what editors and file managers leave in a folder.
func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.EqualFold(name, "Thumbs.db") || strings.EqualFold(name, "desktop.ini")
}

// Run returns how the test's outcome differs from what is expected. With update
// it then makes the outcome what is expected. An error means that it could not be run.
func (t Test) Run(ctx context.Context, app *config.App, update bool) (differences []string, _ error) {
	s, err := t.readSettings()
	if err != nil {
		return nil, err
	}
	form, err := newForm(s)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", filepath.Join(t.dir, settingsFile), err)
	}
	got, err := t.simulate(ctx, app, s)
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(t.dir, expectedDir)
	want, err := readExpected(dir)
	if errors.Is(err, fs.ErrNotExist) {
		differences = append(differences, fmt.Sprintf("nothing is expected yet; run `postroom test --update`, and look at %s", dir))
	} else if err != nil {
		return nil, err
	}
	comparison := compare(want, got, form)
	if differences == nil {
		differences = comparison.differences
	}
	if update && differences != nil {
		return differences, comparison.apply(dir, got)
	}
	return differences, nil
}

func (t Test) readSettings() (s settings, _ error) {
	path := filepath.Join(t.dir, settingsFile)
	text, err := readText(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return s, err
	}
	for _, slip := range []string{"test.yml", settingsFile + ".txt"} {
		if _, err := os.Stat(filepath.Join(t.dir, slip)); err == nil {
			return s, fmt.Errorf("%s would not be read; name it %s", filepath.Join(t.dir, slip), settingsFile)
		}
	}
	if err := yaml.UnmarshalWithOptions([]byte(text), &s, yaml.Strict()); err != nil {
		problem := yaml.FormatError(err, false, false)
		if wrong, isType := errors.AsType[*yaml.TypeError](err); isType { // whose text names Go's types
			problem = fmt.Sprintf("line %d has a value of the wrong kind", wrong.Token.Position.Line)
		}
		return s, fmt.Errorf("%s: %s; write its keys as in location: PORT/NAME, now: 2031-03-09T10:30:00+01:00, ignore: [/Order/Created] and exact: true", path, problem)
	}
	if s.Now.IsZero() {
		s.Now.Time = defaultNow
	}
	return s, nil
}

// readText reads a file that people edit.
func readText(path string) (string, error) {
	data, err := os.ReadFile(path)
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(data)) // which replaces what it cannot read
	return text, err
}

// inputs lists the files whose name starts with input, in order.
func (t Test) inputs() (paths []string, _ error) {
	entries, err := os.ReadDir(t.dir)
	for _, entry := range entries {
		if strings.HasPrefix(strings.ToLower(entry.Name()), "input") && !entry.IsDir() {
			paths = append(paths, filepath.Join(t.dir, entry.Name()))
		}
	}
	if err == nil && paths == nil {
		err = fmt.Errorf("%s has no input; name the sample input.xml, or input with another ending", t.dir)
	}
	return paths, err
}
