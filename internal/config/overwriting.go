package config

import (
	"slices"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/pipeline"
	"github.com/postroom-io/postroom/internal/stage"
)

// checkOverwriting finds ports at which the documents of one envelope or archive would take each other's place.
func (l *loader) checkOverwriting() {
	hasEnvelopes := slices.ContainsFunc(l.app.Catalog.Types(), func(t *catalog.Type) bool { return t.Body != nil })
	splits := func(location *Location) bool {
		p := &location.Pipeline
		return !p.PassThrough && (hasEnvelopes || p.Body != "" || len(p.Format) > 0)
	}
	sources := slices.DeleteFunc(append(l.enabledLocations(), l.app.ReplyLocations()...), func(location *Location) bool {
		return !splits(location) && !opensArchives(location)
	})
	for _, port := range l.app.SendPorts {
		if port.Disabled != "" || port.Batch != nil {
			continue
		}
		for at, t := range port.transports() {
			name, transport := t.Transports.One()
			overwriter, overwrites := transport.(adapter.Overwriter)
			if !overwrites {
				continue
			}
			feeding := slices.DeleteFunc(slices.Clone(sources), func(location *Location) bool { return l.chance(location, port) == never })
			differs := func(name message.Name) bool {
				return l.differs(name) || name == message.EntryName.Name && !slices.ContainsFunc(feeding, splits)
			}
			if len(feeding) > 0 {
				l.addAll(key{"send", port.Name}.child(at...).child(name), overwriter.SplitProblems(differs))
			}
		}
	}
}

func opensArchives(location *Location) bool {
	return location.Receive != nil && slices.ContainsFunc(location.Receive.Decoders, func(d pipeline.Decoder) bool {
		_, isArchive := d.Decoder.(stage.Archive)
		return isArchive
	})
}

// differs reports whether a property can have different values in the documents of one interchange.
func (l *loader) differs(name message.Name) bool {
	promotes := func(promotions []catalog.Promotion) bool {
		return slices.ContainsFunc(promotions, func(p catalog.Promotion) bool { return p.Name == name })
	}
	return name == message.ErrorFailureMessageID.Name ||
		slices.ContainsFunc(l.app.Catalog.Types(), func(t *catalog.Type) bool { return t.Body == nil && promotes(t.Promotions) }) ||
		slices.ContainsFunc(slices.Concat(l.app.Locations, l.app.ReplyLocations()), func(location *Location) bool {
			return promotes(location.Pipeline.Promotions)
		})
}
