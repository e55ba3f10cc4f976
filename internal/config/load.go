package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // Windows and small containers have no zone database.
	"unicode"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/filter"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/quantity"
	"github.com/postroom-io/postroom/internal/variable"
	"github.com/postroom-io/postroom/internal/winpath"
)

// Load reads a configuration file, which may name those parts, its schemas and its maps. It creates
// nothing and connects to nothing. The error is a failure to read the file, or
// else the Problems that are not warnings. With the latter there is still an
// App, which holds whatever could be made out: its Problems always, and its
// Store unless that is in doubt. Such an App must not be run.
func Load(path string, parts Parts) (*App, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; name the configuration with --config, or start one with `postroom init DIR`", err)
	} else if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	l := &loader{document: decodeFile(path, data, parts), app: &App{Path: path, Dir: dir, parts: parts}, maps: map[string]loadedMap{}}
	l.app.text = l.source.lines
	l.setup = adapter.Setup{
		Dir: dir, Property: l.app.property, Definition: l.app.definition,
		Declared:  func() []message.Definition { return l.app.Scope.Declared() }, // there is no scope yet
		PathFault: func(path string) string { return l.app.Catalog.PathFault(path) },
	}
	l.resolve()
	slices.SortStableFunc(l.problems, func(a, b Problem) int { return a.Line - b.Line })
	l.app.Problems = append(l.app.Problems, slices.Compact(l.problems)...)
	return l.app, l.app.Problems.Err()
}

// Reload reads the application's files again.
func (a *App) Reload() (*App, error) { return Load(a.Path, a.parts) }

// loader turns a document into an App.
type loader struct {
	*document
	app   *App
	setup adapter.Setup
	maps  map[string]loadedMap // by path
}

func (l *loader) resolve() {
	if l.root != nil && (l.settings.Store != "" || !l.garbled(nil)) {
		l.resolveStore()
	}
	l.resolveGeneral()
	l.resolveSchemas()
	l.app.mapOptions = l.mapOptions()
	for _, name := range inOrder(l, key{"receive"}, l.settings.Receive) {
		l.resolveReceivePort(name, l.settings.Receive[name])
	}
	for _, name := range inOrder(l, key{"send"}, l.settings.Send) {
		l.resolveSendPort(name, l.settings.Send[name])
	}
	for _, name := range inOrder(l, key{"groups"}, l.settings.Groups) {
		l.resolveGroup(name, l.settings.Groups[name])
	}
	for _, name := range inOrder(l, key{"alerts"}, l.settings.Alerts) {
		l.resolveAlert(name, l.settings.Alerts[name])
	}
	for _, variable := range l.unset {
		l.resolveUnset(variable)
	}
	if l.problems.Err() == nil {
		l.checkSources()
		l.checkLoops()
		l.checkCallersAreAnswered()
		l.checkOverwriting()
		l.checkFilterTypes()
	}
}

// inOrder checks the names in a section, and returns them in the order of the file.
func inOrder[T any](l *loader, section key, entries map[string]T) []string {
	names := slices.SortedFunc(maps.Keys(entries), func(a, b string) int {
		return cmp.Or(l.line(section.child(a))-l.line(section.child(b)), cmp.Compare(a, b))
	})
	for _, name := range names {
		if name == "" || name != strings.TrimSpace(name) || strings.ContainsFunc(name, unicode.IsControl) {
			l.errorf(section.child(name), "a name must be one line of text, with no space around it")
		}
	}
	return names
}

func (l *loader) resolveStore() {
	store, err := variable.ExpandAddress(cmp.Or(l.settings.Store, "data"))
	switch {
	case err != nil:
		l.errorf(key{"store"}, "%v", err)
	case strings.HasPrefix(store, "postgres://") || strings.HasPrefix(store, "postgresql://"):
		l.app.Store = store
	case strings.Contains(store, "://") || regexp.MustCompile(`(?i)\b(host|server|dbname|database)=`).MatchString(store):
		l.errorf(key{"store"}, "give a folder, or an address of the form postgres://user:${PASSWORD}@host/database")
	default:
		l.app.Store = l.path(key{"store"}, store)
	}
}

func (l *loader) resolveGeneral() {
	l.app.ConsoleHosts = l.settings.ConsoleHosts
	l.app.Retention = time.Duration(*cmp.Or(l.settings.Retention, new(quantity.Duration(7*24*time.Hour))))
	var err error
	if l.app.Zone, err = time.LoadLocation(l.settings.Timezone); err != nil {
		l.app.Zone = time.UTC
		l.errorf(key{"timezone"}, "%q is not a time zone; give a name such as Europe/Berlin, or UTC, or Local", l.settings.Timezone)
	}
	if l.app.Console, err = ConsoleAddress(cmp.Or(l.settings.Console, DefaultConsole)); err != nil {
		l.errorf(key{"console"}, "%v", err)
	}
}

// DefaultConsole is the address of the console where none is configured.
const DefaultConsole = "127.0.0.1:8420"

// ConsoleAddress checks an address for the console, and returns "" for "off".
func ConsoleAddress(text string) (string, error) {
	if slices.Contains([]string{"off", "false", "no"}, strings.ToLower(text)) {
		return "", nil
	}
	_, port, err := net.SplitHostPort(text)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return "", fmt.Errorf("expected a host and port such as 127.0.0.1:8420, or off; found %q", text)
	}
	return text, nil
}

func (l *loader) resolveSchemas() {
	for i, written := range l.settings.Schemas {
		if written == "" {
			continue
		}
		k := key{"schemas", strconv.Itoa(i)}
		path := l.path(k, written)
		if _, err := os.Stat(path); err == nil {
			l.app.schemas = append(l.app.schemas, path)
		} else if path != "" {
			l.add(l.line(k), k[:1], false, fmt.Sprintf("cannot read %s: %v", written, errors.Unwrap(err)))
		}
	}
	var err error
	if l.app.Catalog, err = catalog.Load(l.app.schemas); err != nil {
		l.errorf(key{"schemas"}, "%v", err)
		l.app.Catalog, _ = catalog.Load(nil) // reads no file, so it cannot fail
	}
	l.app.Problems = append(l.app.Problems, l.app.Catalog.Problems()...)
	l.app.Scope = filter.NewScope(slices.Concat(l.app.Catalog.Properties(), l.promotedProperties()), l.app.Zone)
}

// path resolves a path against the file's folder. It returns "" after a fault.
func (l *loader) path(k key, written string) string {
	if runtime.GOOS != "windows" && regexp.MustCompile(`^([A-Za-z]:[/\\]|\\)`).MatchString(written) {
		l.add(l.line(k), k[:1], false, written+" is a Windows path; give a path on this system")
		return ""
	} else if err := winpath.CheckRoot(written); err != nil {
		l.add(l.line(k), k[:1], false, err.Error())
		return ""
	}
	return l.setup.Path(filepath.FromSlash(strings.ReplaceAll(written, `\`, "/")))
}
