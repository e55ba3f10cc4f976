package engine

import (
	"slices"

	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/pipeline"
)

// route decides the fate of the documents of one input.
type route struct {
	router   *config.Router
	location *config.Location
	// keepFailed turns failed message routing off.
	keepFailed bool
	// unrouted holds the values of the document whose lack of a subscriber
	// failed the interchange, so that an operator can see which clause failed.
	unrouted message.Context
}

// each gives visit every document with the ports that take it, or else with its
// Failure set. It returns a *message.Failure if the interchange fails as a whole.
func (r *route) each(result *pipeline.Result, visit func(m *message.Message, ports []string) error) error {
	var ports []string
	for m, err := range result.Messages() {
		if err != nil {
			return err
		}
		if m.Failure == nil {
			if ports = r.router.Route(ports[:0], m); len(ports) > 0 {
				if err := visit(m, ports); err != nil {
					return err
				}
				continue
			}
			if !r.location.Pipeline.Recoverable || result.Whole {
				r.unrouted = ownValues(m)
				return config.NoSubscriber(m)
			}
			failed := *m
			failed.Failure = config.NoSubscriber(m)
			m = &failed
		}
		if err := visit(r.reportOr(m)); err != nil {
			return err
		}
	}
	return nil
}

// ownValues returns what a document has beyond its interchange and its ID.
func ownValues(m *message.Message) message.Context {
	return slices.DeleteFunc(m.Properties(), func(p message.Property) bool {
		_, shared := m.Interchange.Context.Lookup(p.Name)
		return shared || p.Name == message.MessageID.Name
	})
}

// reportOr returns the error message that takes a failed message's place, and
// its ports. Without failed message routing, or a subscriber, it returns m.
func (r *route) reportOr(m *message.Message) (*message.Message, []string) {
	if !r.location.RouteFailed || r.keepFailed {
		return m, nil
	}
	report := receiveErrorReport(m, r.location)
	if ports := r.router.Route(nil, report); len(ports) > 0 {
		return report, ports
	}
	return m, nil
}
