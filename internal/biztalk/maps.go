package biztalk

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/btproj"
	"github.com/postroom-io/postroom/internal/transform"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// loadedMap is a map's copy, as the engine will load it.
type loadedMap struct {
	// file is below the application's folder.
	file           string
	source, target string
	err            error
}

// portMap is an entry of a port's maps.
type portMap struct {
	*loadedMap
	// from is set where the map does not show which type it takes.
	from string
	// refusedTypes are those that a refused map may take.
	refusedTypes []string
	// wasComponent is set if a pipeline ran it, on every message and whatever its type.
	wasComponent bool
}

func (m portMap) takes(messageType string) bool { return cmp.Or(m.from, m.source) == messageType }

func mapEntries(maps []portMap) (entries []any) {
	for _, m := range maps {
		if file := "./" + filepath.ToSlash(m.file); m.from == "" {
			entries = append(entries, file)
		} else {
			entries = append(entries, sectionOf("file", file, "from", m.from))
		}
	}
	return entries
}

func mapType(e *xmlscan.Element) btproj.Type { return typeOf(e, "FullName", "AssemblyQualifiedName") }

func (im *importer) loadMap(file string) *loadedMap {
	if im.maps[file] == nil {
		m := &loadedMap{file: file}
		loaded, _, err := transform.Load(filepath.Join(im.dir, file), transform.Options{Root: im.dir, Schemas: im.schemaPaths()})
		if m.err = err; err == nil {
			m.source, m.target = loaded.SourceType(), loaded.TargetType()
		}
		im.maps[file] = m
	}
	return im.maps[file]
}

// useMap keeps p from running unless the map loads.
func (im *importer) useMap(p *Port, name, file string) portMap {
	m := im.loadMap(file)
	if m.err != nil {
		p.lack(transformation, "its map %s is refused: %s", name, im.relative(m.err.Error()))
	}
	return portMap{loadedMap: m}
}

// portMaps returns the maps in one of a port's lists.
func (im *importer) portMaps(p *Port, port *xmlscan.Element, list string) (maps []portMap) {
	for _, e := range find(port, list, "Transform") {
		t := mapType(e)
		file, problem := im.deployed.resolve(t, ".btm")
		if problem != "" {
			p.lack(transformation, "its map %s %s", t.Name, problem)
			continue
		}
		m := im.useMap(p, t.Name, im.copies[file])
		if m.err != nil {
			m.refusedTypes = im.sourceTypes(file)
		}
		rival := slices.IndexFunc(maps, func(other portMap) bool { return other.source == m.source })
		switch maps = append(maps, m); {
		case m.err != nil:
		case m.source == "":
			p.lack(transformation, "its map %s names a source schema that is in none of the projects given; import again with that project's folder", t.Name)
		case rival >= 0:
			p.lack(transformation, "two of its maps take %s; keep one", m.source)
		}
	}
	return maps
}

// sourceTypes lists the roots of a map's source schema, without compiling the map.
func (im *importer) sourceTypes(file string) (names []string) {
	root, _ := readTree(file) // one that cannot be read has none
	for _, t := range im.typesIn(im.deployed.schemaOfMap(file, root.Child("SrcTree")), root.Child("SrcTree").Attr("RootNode_Name")) {
		names = append(names, t.Name)
	}
	return names
}

// suspendUnmapped lets a receive port run without its refused maps, by allowing
// only the other types. It does so only where a refused message is sure to be kept.
func (im *importer) suspendUnmapped(port *receivePort, listed int) {
	var refused, files []string
	var sound []portMap
	sources := map[string]bool{"": true}
	for _, m := range port.maps {
		if m.refusedTypes != nil {
			refused, files = append(refused, m.refusedTypes...), append(files, "./"+filepath.ToSlash(m.file))
		} else {
			sound, sources[m.source] = append(sound, m), true
		}
	}
	// Each other map must have been found, and have a source of its own.
	if refused == nil || port.routeFailed || len(port.maps) != listed || len(sources) != 1+len(sound) {
		return
	}
	allowed := make([][]string, len(port.locations))
	for i, l := range port.locations {
		p := &l.pipeline
		for _, t := range im.catalog.Types() {
			if t.Body == nil && len(im.catalog.Lookup(t.Root)) == 1 && !slices.Contains(refused, t.Name) && (p.documents == nil || slices.Contains(p.documents, t.Name)) {
				allowed[i] = append(allowed[i], t.Name)
			}
		}
		if allowed[i] == nil || l.isTwoWay || p.passThrough || p.allowUnrecognized || p.flat != nil || p.stylesheets != nil {
			return
		}
	}
	port.maps = sound
	for i, l := range port.locations {
		l.suspendsUnmapped, l.pipeline.documents = true, allowed[i]
		l.note("it suspends %s, which documents leaves out, and routes the rest; when a map loads, add it to the port's maps and its type to documents, and resume: %s", firstFew(refused), strings.Join(files, ", "))
	}
}
