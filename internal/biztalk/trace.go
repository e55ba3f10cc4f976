package biztalk

import "slices"

// isReady reports whether a port would carry messages if the others did.
func (p *Port) isReady() bool {
	return len(p.Lacks) == 0 && !slices.ContainsFunc(p.Awaits, func(r Reason) bool { return !slices.Contains(idleness, r.Cause) })
}

var idleness = []Cause{orchestration, idleTaker, noReplier, noTaker, noFilter, noSource}

// traceSubscriptions follows messages from where they are published to the send
// ports, to find the ports that would stand idle and those whose messages another
// would miss. It starts afresh on each call, since ports may have been faulted.
func (im *importer) traceSubscriptions() {
	for _, p := range im.report.Ports {
		p.Awaits = slices.DeleteFunc(p.Awaits, func(r Reason) bool {
			return slices.Contains(idleness, r.Cause) || r.Cause == unknownFilter || r.Cause == ambiguousType
		})
	}
	outlets := im.outlets()
	feeders := map[*subscriber][]feed{}
	for _, s := range im.subscribers() {
		feeders[s] = im.feeding(s, outlets)
	}
	takers := map[*outlet][]*sendPort{}
	for _, p := range im.sendPorts {
		own, hasFilter := feeders[&p.subscriber], p.alternatives != nil
		for _, g := range im.groups {
			if g.alternatives == nil || !slices.Contains(g.members, p.Name) {
				continue
			}
			if p.alternatives != nil {
				p.note("a message that matches both its filter and its group's is sent once; BizTalk sends it twice")
			}
			if hasFilter = true; p.Status() == Disabled {
				stopForUnknownFilter(p.Port, feeders[&g.subscriber])
			} else if g.Status() != Disabled {
				own = slices.Concat(own, feeders[&g.subscriber])
			}
		}
		if feeders[&p.subscriber] = own; !hasFilter {
			p.await(noFilter, "it has no filter, so it gets nothing, as in BizTalk")
		}
		checkTypesForMaps(p, own)
		for _, f := range own {
			if takers[f.outlet] = appendNew(takers[f.outlet], p); f.ambiguous != "" {
				f.port.await(ambiguousType, "several schemas declare %s, so such messages would be suspended; remove all but one, or list one under documents", f.ambiguous)
			}
		}
	}
	for _, s := range im.subscribers() {
		if s.Status() == Disabled {
			stopForUnknownFilter(s.Port, feeders[s])
		}
	}
	for _, s := range im.subscribers() {
		judgeSubscriber(s, feeders[s])
	}
	for _, o := range outlets {
		if !o.isFailures {
			judgeOutlet(o, takers[o])
		}
	}
}

// stopForUnknownFilter keeps other ports from consuming what a disabled one may want.
func stopForUnknownFilter(disabled *Port, feeders []feed) {
	for _, o := range feeders {
		if o.port != disabled {
			o.port.await(unknownFilter, "it arrives stopped, since %s may subscribe to its messages and would miss them; start it once that has a filter", disabled.Name)
		}
	}
}

func judgeSubscriber(s *subscriber, feeders []feed) {
	service := slices.IndexFunc(feeders, func(o feed) bool { return o.location != nil && o.location.isStandIn })
	switch {
	case s.awaitsAny(noFilter) || slices.ContainsFunc(feeders, func(o feed) bool { return o.port.isReady() }):
	case service >= 0:
		s.await(orchestration, "an orchestration fed it; a service can, through the location %s", feeders[service].port.Name)
	default:
		s.await(noSource, "no working receive location feeds it")
	}
}

func judgeOutlet(o *outlet, takers []*sendPort) {
	takers = slices.DeleteFunc(takers, func(p *sendPort) bool { return p.Status() == Disabled })
	service := slices.IndexFunc(takers, func(p *sendPort) bool { return p.isStandIn })
	switch isDelivered := slices.ContainsFunc(takers, (*sendPort).isReady); {
	case len(takers) == 0 && o.location == nil:
		o.port.note("no send port subscribes to its replies, so they would be suspended")
	case o.location == nil:
	case len(takers) == 0:
		o.port.await(noTaker, "no send port subscribes to its messages, so they would be suspended")
	case service >= 0 && (!isDelivered || o.location.isTwoWay):
		o.port.await(orchestration, "an orchestration took its messages; they are held at %s for a service", takers[service].Name)
	case o.location.isTwoWay && !slices.ContainsFunc(takers, func(p *sendPort) bool { return p.isTwoWay }):
		o.port.await(noReplier, "its callers wait for a reply, and no two-way send port subscribes to their requests")
	case !isDelivered || o.location.isTwoWay && !slices.ContainsFunc(takers, func(p *sendPort) bool { return p.isTwoWay && p.isReady() }):
		o.port.await(idleTaker, "its messages only queue, until a port such as %s sends them", takers[0].Name)
	}
}
