package config

import (
	"slices"

	"github.com/postroom-io/postroom/internal/filter"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/soap"
	"github.com/postroom-io/postroom/internal/wording"
)

// checkFilterTypes warns of a filter that names a type which no message can have.
func (l *loader) checkFilterTypes() {
	types := soap.FaultTypes()
	for _, t := range l.app.Catalog.Types() {
		types = append(types, t.Name)
	}
	for _, use := range l.app.Maps {
		types = append(types, use.Map.TargetType())
	}
	// A map that does not show its target may write any type.
	if slices.Contains(types, "") || slices.ContainsFunc(slices.Concat(l.enabledLocations(), l.app.ReplyLocations()), func(location *Location) bool {
		return location.Pipeline.AllowUnrecognized || len(location.Pipeline.Format) > 0 && len(l.app.Catalog.Types()) == 0
	}) {
		return
	}
	check := func(k key, s *Subscriber, f *filter.Filter) {
		if f == nil {
			return
		}
		for _, wanted := range f.Values(message.MessageType.Name) {
			if slices.ContainsFunc(types, func(name string) bool { return s.textRules().Compare(name, wanted) == 0 }) {
				continue
			}
			advice := "`postroom check` lists the types"
			if near, found := wording.Nearest(wording.LocalName(wanted), types, wording.LocalName); found {
				advice = "did you mean " + filter.Quote(near) + "?"
			}
			l.warnf(k.child("filter"), "no schema declares the message type %s, so no message has it; %s", filter.Quote(wanted), advice)
		}
	}
	for _, port := range l.app.SendPorts {
		check(key{"send", port.Name}, &port.Subscriber, port.Subscription)
	}
	for _, group := range l.app.Groups {
		check(key{"groups", group.Name}, &group.Subscriber, group.Subscription)
	}
}
