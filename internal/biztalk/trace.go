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
		hasFilter, demands := p.filter != "", p.demands
		for _, g := range im.groups {
			if g.filter == "" || !slices.Contains(g.settings.Members, p.Name) {
				continue
			}
			if p.filter != "" {
				p.note("a message that matches both its filter and its group's is sent once; BizTalk sends it twice")
			}
			if hasFilter = true; g.Status() != Disabled {
				demands = slices.Concat(demands, g.demands)
			}
		}
		im.trace(p.Port, hasFilter, demands)
		// A port that takes only failures is no sign that anything is delivered.
		for _, l := range im.feeding(slices.DeleteFunc(slices.Clone(demands), func(d demand) bool { return d.failed })) {
			taken[l] = taken[l] || p.Status() != Disabled
		}
	}
	for _, g := range im.groups {
		im.trace(g.Port, g.filter != "", g.demands)
	}
	for _, port := range im.receivePorts {
		for _, l := range port.locations {
			if !taken[l] {
				l.await(noTaker, "no enabled send port subscribes to its messages, so they would be suspended")
			}
		}
	}
}

// feeding returns the enabled locations whose messages may meet one of the demands.
func (im *importer) feeding(demands []demand) (found []*location) {
	sendsReportFailures := slices.ContainsFunc(im.sendPorts, func(p *sendPort) bool { return p.settings.RouteFailed && p.Status() != Disabled })
	for _, port := range im.receivePorts {
		for _, l := range port.locations {
			meets := func(d demand) bool {
				return (d.receivePort == "" || strings.EqualFold(d.receivePort, port.name)) &&
					(!d.opened || !l.settings.Pipeline.PassThrough) && (!d.failed || port.routeFailed || sendsReportFailures)
			}
			if l.Status() != Disabled && slices.ContainsFunc(demands, meets) {
				found = append(found, l)
			}
		}
	}
	return found
}

// trace says why a subscriber would stand idle, or miss messages.
func (im *importer) trace(p *Port, hasFilter bool, demands []demand) {
	feeding := im.feeding(demands)
	switch {
	case p.Status() == Disabled && feeding != nil:
		p.note("while it is disabled, messages that other ports take are not kept for it")
	case !hasFilter:
		p.await(noFilter, "it has no filter, so it gets nothing, as in BizTalk")
	case !slices.ContainsFunc(feeding, func(l *location) bool { return l.Status() == Working }):
		p.await(noSource, "no working receive location feeds it")
	}
}
