package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/transform"
)

// MapSettings is one entry of a port's maps.
type MapSettings struct {
	File string `yaml:"file" alone:"true" doc:"A .btm file, or an XSLT 1.0 stylesheet."`
	From string `yaml:"from,omitempty" doc:"The message type that it takes, where the map does not say."`
}

// PortMap is a map as one port uses it.
type PortMap struct {
	Map *transform.Map
	// File is as the configuration names it.
	File string
	// From is the message type that it takes.
	From string
	// Port is the name of a send port, if Outbound is set, or else of a receive port.
	Port     string
	Outbound bool
	// ForReplies is set on one of reply_maps.
	ForReplies bool
}

// loadedMap is the outcome of loading one file, which several ports may share.
type loadedMap struct {
	loaded *transform.Map
	err    error
}

// resolveMaps loads the maps at k. It returns nil if there are none, or one has a fault.
func (l *loader) resolveMaps(k key, settings []MapSettings, xmlOnly bool, limits stage.Limits) stage.Transformers {
	set, sound := &transform.Set{Zone: l.app.Zone, Limits: limits.Scanner(), XMLOnly: xmlOnly}, len(settings) > 0
	for i, entry := range settings {
		if err := l.addMap(set, k, entry); err != nil {
			if sound = false; !l.garbled(k) {
				l.add(l.line(k.child(strconv.Itoa(i))), k, false, err.Error())
			}
		}
	}
	if !sound {
		return nil
	}
	return set
}

func (l *loader) addMap(set *transform.Set, k key, entry MapSettings) error {
	if entry.File == "" {
		return errors.New("name the map's file")
	}
	loaded, err := l.loadMap(l.setup.Path(strings.ReplaceAll(entry.File, `\`, "/")))
	if err != nil {
		return err
	}
	from := loaded.SourceType()
	switch found, err := l.app.Catalog.Find(entry.From); {
	case entry.From == "" && from == "":
		return fmt.Errorf("%s does not show which type it takes; write {file: %[1]s, from: TYPE}", entry.File)
	case entry.From == "":
	case err == nil && len(found) == 1:
		from = found[0].Name
	case err == nil:
		return fmt.Errorf("from: %s has several roots; name one", entry.From)
	case strings.Contains(entry.From, "#") || len(l.app.Catalog.Types()) == 0: // a type that has no schema
		from = entry.From
	default:
		return fmt.Errorf("from: %w", err)
	}
	// The locations of a port each load its reply_maps.
	use := PortMap{Map: loaded, File: entry.File, From: from, Port: k[1], Outbound: k[0] == "send", ForReplies: k[2] == "reply_maps"}
	if !slices.Contains(l.app.Maps, use) {
		l.app.Maps = append(l.app.Maps, use)
	}
	return set.Add(loaded, from)
}

func (l *loader) loadMap(path string) (*transform.Map, error) {
	if known, loaded := l.maps[path]; loaded {
		return known.loaded, known.err
	}
	loaded, read, err := transform.Load(path, l.app.mapOptions)
	if loaded != nil {
		loaded.Name = l.app.mapName(path)
	}
	l.app.mapFiles, l.maps[path] = append(l.app.mapFiles, read...), loadedMap{loaded, err}
	return loaded, err
}

func (l *loader) mapOptions() transform.Options {
	functions := maps.Clone(l.settings.Functions)
	for name, f := range functions {
		f.Table = l.setup.Path(strings.ReplaceAll(f.Table, `\`, "/"))
		functions[name] = f
	}
	return transform.Options{Root: l.app.Dir, Schemas: l.app.schemas, Functions: functions, Culture: l.settings.Culture}
}

func (a *App) mapName(path string) string {
	if relative, err := filepath.Rel(a.Dir, path); err == nil {
		return filepath.ToSlash(relative)
	}
	return path
}

// UnusedMaps finds the .btm files that no port runs, among the schemas and
// in the folder "maps". It returns their paths by their names.
func (a *App) UnusedMaps() map[string]string {
	found := map[string]string{}
	for _, root := range append([]string{filepath.Join(a.Dir, "maps")}, a.schemas...) {
		// What cannot be read holds no map to show.
		_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
			if path := filepath.Join(root, name); err == nil && entry.Type().IsRegular() && transform.IsGrid(name) {
				found[a.mapName(path)] = path
			}
			return nil
		})
	}
	for _, use := range a.Maps {
		delete(found, use.Map.Name)
	}
	return found
}

// LoadMap compiles a map as a port would.
func (a *App) LoadMap(path string) (*transform.Map, error) {
	loaded, _, err := transform.Load(path, a.mapOptions)
	return loaded, err
}
