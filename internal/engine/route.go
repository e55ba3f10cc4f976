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
	// single is set where the input is one resumed document, whose failure is the input's.
	single bool
	// unrouted is the document whose lack of a subscriber failed the input.
	unrouted *message.Message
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
			failed := *m
			failed.Failure = config.NoSubscriber(m)
			if m = &failed; !r.location.Pipeline.Recoverable || result.Whole || r.single {
				m.Context, m.Body = slices.Clone(m.Context), slices.Clone(m.Body)
				r.unrouted = m
				return m.Failure
			}
		}
		if r.single {
			return m.Failure
		}
		if err := visit(r.reportOr(m)); err != nil {
			return err
		}
	}
	return nil
}

// failedWhole returns the message that stands for an interchange that failed.
func (r *route) failedWhole(interchange *message.Interchange, failure *message.Failure, charset string) *message.Message {
	whole := &message.Message{Interchange: interchange, Failure: failure}
	if r.unrouted != nil {
		// With that document's values, an operator can see which clause failed.
		whole.Context = slices.DeleteFunc(r.unrouted.Properties(), func(p message.Property) bool {
			_, shared := interchange.Context.Lookup(p.Name)
			return shared || p.Name == message.MessageID.Name
		})
	}
	if charset != "" {
		// A resume must read the bytes as the transport said to.
		whole.Context = whole.Context.Set(message.SourceCharset.With(charset))
	}
	return whole
}

// reportOr returns the error message that takes a failed message's place, and
// its ports. Without failed message routing, or a subscriber, it returns m.
func (r *route) reportOr(m *message.Message) (*message.Message, []string) {
	if !r.location.RouteFailed {
		return m, nil
	}
	report := receiveErrorReport(m, r.location)
	if ports := r.router.Route(nil, report); len(ports) > 0 {
		return report, ports
	}
	return m, nil
}
