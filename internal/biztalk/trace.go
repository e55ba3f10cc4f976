package biztalk

import (
	"slices"
	"strings"
)

// traceSubscriptions follows messages from locations to send ports, to find the
// complete ports that would stand idle and the disabled ones that would miss
// messages. It starts afresh on each call, since ports may have been disabled.
func (im *importer) traceSubscriptions() {
	for _, p := range im.report.Ports {
		p.Awaits = slices.DeleteFunc(p.Awaits, func(r Reason) bool { return r.Cause == noFilter || r.Cause == noSource || r.Cause == noTaker })
	}
	taken := map[*location]bool{}
	for _, p := range im.sendPorts {
		hasFilter, sources := p.filter != "", p.sources
		for _, g := range im.groups {
			if g.filter == "" || !slices.Contains(g.settings.Members, p.Name) {
				continue
			}
			if p.filter != "" {
				p.note("a message that matches both its filter and its group's is sent once; BizTalk sends it twice")
			}
			if hasFilter = true; g.Status() != Disabled {
				sources = slices.Concat(sources, g.sources)
			}
		}
		for _, l := range im.trace(p.Port, hasFilter, sources) {
			taken[l] = taken[l] || p.Status() != Disabled
		}
	}
	for _, g := range im.groups {
		im.trace(g.Port, g.filter != "", g.sources)
	}
	for _, port := range im.receivePorts {
		for _, l := range port.locations {
			if !taken[l] {
				l.await(noTaker, "no enabled send port subscribes to its messages, so they would be suspended")
			}
		}
	}
}

// trace returns the enabled locations whose messages a subscriber may match.
func (im *importer) trace(p *Port, hasFilter bool, sources []string) (feeding []*location) {
	for _, port := range im.receivePorts {
		if !slices.ContainsFunc(sources, func(source string) bool { return source == "" || strings.EqualFold(source, port.name) }) {
			continue
		}
		for _, l := range port.locations {
			if l.Status() != Disabled {
				feeding = append(feeding, l)
			}
		}
	}
	switch {
	case p.Status() == Disabled && feeding != nil:
		p.note("while it is disabled, messages that other ports take are not kept for it")
	case !hasFilter:
		p.await(noFilter, "it has no filter, so it gets nothing, as in BizTalk")
	case !slices.ContainsFunc(feeding, func(l *location) bool { return l.Status() == Working }):
		p.await(noSource, "no working receive location feeds it")
	}
	return feeding
}
