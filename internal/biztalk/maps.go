package biztalk

import (
	"cmp"
	"fmt"
	"html"
	"path/filepath"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/btproj"
	"github.com/postroom-io/postroom/internal/transform"
	"github.com/postroom-io/postroom/internal/transform/btm"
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

// stylesheets returns the maps of a component that does nothing but run them, or nil if it is no such component.
func (im *importer) stylesheets(c component) (maps []portMap) {
	if !strings.Contains(strings.ToLower(c.name), "xsl") {
		return nil
	}
	var named []string
	for name, e := range c.values {
		switch list := splitList(strings.TrimSpace(textOf(e))); {
		case !inUse(e) || name == "Parameters":
		case named == nil && (name == "MapName" || len(list) == 1 && hasExtension(list[0], ".xsl", ".xslt")):
			named = list
		default:
			return nil
		}
	}
	parameters := splitList(c.text("Parameters"))
	for _, written := range named {
		name := btproj.ParseType(written).Name
		file, problem := im.deployed.resolveMap(written)
		if problem != "" {
			c.port.lack(transformation, "its pipeline runs %s, which %s", name, problem)
			return []portMap{}
		}
		m := im.useMap(c.port, name, im.copies[file])
		if parameters != nil && m.err == nil {
			m = im.withParameters(c.port, name, m, parameters)
		}
		m.wasComponent = true
		maps = append(maps, m)
		c.port.note("its component %s has become a map", c.shortName())
	}
	return maps
}

func textOf(e *xmlscan.Element) string {
	if e == nil {
		return ""
	}
	return e.Text
}

// withParameters writes a stylesheet that imports a map's own, and gives its parameters a port's values.
func (im *importer) withParameters(p *Port, name string, m portMap, parameters []string) portMap {
	imported := filepath.Join(im.dir, m.file)
	if transform.IsGrid(imported) {
		grid, err := btm.Compile(imported, btm.Options{Schemas: im.schemaPaths()})
		if err != nil || grid.File == "" {
			p.lack(transformation, "its pipeline gives parameters to %s, which has no stylesheet of its own", name)
			return m
		}
		imported = grid.File
	}
	text := `<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">` + "\n"
	text += fmt.Sprintf("  <xsl:import href=\"%s\"/>\n", html.EscapeString(filepath.Base(imported)))
	for _, parameter := range parameters {
		key, value, found := strings.Cut(parameter, "=")
		if !found || !xmlscan.IsNCName(key) || strings.ContainsAny(value, "#{[?'") {
			p.lack(transformation, "its pipeline gives %s a parameter that is not a plain name=value", name)
			return m
		}
		text += fmt.Sprintf("  <xsl:param name=\"%s\" select=\"'%s'\"/>\n", key, html.EscapeString(value))
	}
	file := im.relative(fmt.Sprintf("%s.%d.xslt", strings.TrimSuffix(imported, filepath.Ext(imported)), len(im.maps)))
	if err := im.out.WriteFile(file, []byte(text+"</xsl:stylesheet>\n"), 0o666); err != nil {
		p.lack(transformation, "the parameters of %s could not be written: %v", name, err)
		return m
	}
	wrapper := im.useMap(p, name, file)
	wrapper.from, wrapper.target = m.source, m.target
	return wrapper
}

// joinMaps adds to a port's own maps those that were components. One that
// does not show its source is listed for each type that may reach it.
func (im *importer) joinMaps(p *Port, own, components []portMap, types []string) []portMap {
	if len(own) > 0 && len(components) > 0 {
		p.lack(transformation, "its pipeline runs a stylesheet as well as the port's maps, and here maps do not follow each other; make them one")
	}
	if types == nil {
		for _, t := range im.catalog.Types() {
			if t.Body == nil {
				types = appendNew(types, t.Name)
			}
		}
	}
	for _, m := range components {
		switch {
		case cmp.Or(m.from, m.source) != "" || m.err != nil:
			own = append(own, m)
		case len(components) > 1 || types == nil:
			p.lack(transformation, "%s does not show which type it takes; list it under maps, with from", filepath.Base(m.file))
		default:
			for _, m.from = range types {
				own = append(own, m)
			}
		}
	}
	return own
}

// needsType reports whether a message with no type would pass unmapped, where BizTalk would have mapped it.
func (p *sendPort) needsType() bool {
	return slices.ContainsFunc(p.maps, func(m portMap) bool { return m.wasComponent })
}

func (im *importer) refuseUntyped(s *subscriber, o *outlet) {
	ports := []string{s.Name}
	if i := slices.IndexFunc(im.groups, func(g *group) bool { return &g.subscriber == s }); i >= 0 {
		ports = im.groups[i].members
	}
	for _, name := range ports {
		if p := im.findSendPort(name); p.needsType() {
			p.lack(transformation, "its stylesheet ran on every message, but a map needs a type, which those from %s may lack; have that disassemble them, or use pipeline.encode with the command: postroom map FILE -", o.port.Name)
		}
	}
}
