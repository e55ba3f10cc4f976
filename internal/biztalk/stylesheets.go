package biztalk

import (
	"cmp"
	"fmt"
	"html"
	"path/filepath"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/btproj"
	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/transform"
	"github.com/postroom-io/postroom/internal/transform/btm"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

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
	text := []byte(`<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">` + "\n")
	text = fmt.Appendf(text, "  <xsl:import href=\"%s\"/>\n", html.EscapeString(filepath.Base(imported)))
	for _, parameter := range parameters {
		key, value, found := strings.Cut(parameter, "=")
		if !found || !xmlscan.IsNCName(key) || strings.ContainsAny(value, "#{[?'") {
			p.lack(transformation, "its pipeline gives %s a parameter that is not a plain name=value", name)
			return m
		}
		text = fmt.Appendf(text, "  <xsl:param name=\"%s\" select=\"'%s'\"/>\n", key, html.EscapeString(value))
	}
	file := im.relative(fmt.Sprintf("%s.%d.xslt", strings.TrimSuffix(imported, filepath.Ext(imported)), len(im.maps)))
	if err := im.out.WriteFile(file, append(text, "</xsl:stylesheet>\n"...), 0o666); err != nil {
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

// giveTypesToMaps has a pass-through location disassemble, where its messages would
// otherwise miss a map that they were meant for, and would go to the same ports.
func (im *importer) giveTypesToMaps() {
	if slices.ContainsFunc(im.catalog.Types(), func(t *catalog.Type) bool { return t.Body != nil }) {
		return // it could open an envelope
	}
	takersOf := func(l *location) []*subscriber {
		own := slices.DeleteFunc(im.outlets(), func(o *outlet) bool { return o.location != l })
		return slices.DeleteFunc(im.subscribers(), func(s *subscriber) bool { return im.feeding(s, own) == nil })
	}
	portIs := func(test func(*sendPort) bool, result bool) func(*subscriber) bool {
		return func(s *subscriber) bool {
			p := im.findSendPort(s.Name)
			return (p != nil && test(p)) == result
		}
	}
	for _, port := range im.receivePorts {
		for _, l := range port.locations {
			if !l.pipeline.passThrough {
				continue
			}
			takers := takersOf(l)
			feedsOnlyStylesheets := len(takers) > 0 && port.maps == nil && !slices.ContainsFunc(takers, portIs((*sendPort).needsType, false))
			// A validator reads the message's type, as a disassembler does.
			validatesForMaps := l.pipeline.validate && (port.maps != nil || slices.ContainsFunc(takers, portIs(func(p *sendPort) bool { return p.maps != nil }, true)))
			if !feedsOnlyStylesheets && !validatesForMaps {
				continue
			}
			if l.pipeline.passThrough = false; slices.Equal(takers, takersOf(l)) {
				l.note("it reads XML and does not pass it through, since maps need a message's type; what has no schema is suspended")
			} else {
				l.pipeline.passThrough = true
			}
		}
	}
}

// checkTypesForMaps finds the messages that would reach a port with maps, and have no type to choose one by,
// and the maps that no message can reach.
func checkTypesForMaps(p *sendPort, feeds []feed) {
	for _, f := range feeds {
		if p.needsType() && f.mayLackSchema {
			p.lack(transformation, "its stylesheet ran on every message, but a map needs a type, which those from %s may lack; have that disassemble them, or use pipeline.encode with the command: postroom map FILE -", f.port.Name)
		} else if p.maps != nil && !f.isFailures && f.pipeline.passThrough {
			p.note("its maps do not apply to messages from %s, which passes them through and so gives them no type", f.port.Name)
		}
	}
	for _, m := range p.maps {
		mayBring := func(f feed) bool {
			return f.mayLackSchema || f.pipeline.documentTypes() == nil || slices.ContainsFunc(f.kinds, func(k kind) bool { return m.takes(k.name) })
		}
		if feeds != nil && m.err == nil && !slices.ContainsFunc(feeds, mayBring) {
			p.note("its map %s never runs: it takes %s, which the pipeline of %s does not allow; if such messages come, add that type to documents", filepath.Base(m.file), cmp.Or(m.from, m.source), feeds[0].port.Name)
		}
	}
}
