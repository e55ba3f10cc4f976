package route

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/pipeline"
	"github.com/postroom-io/postroom/internal/stage"
)

// dispatch hands the documents of one processed input to an outlet.
type dispatch struct {
	receiver  *Receiver
	location  *config.Location
	processed *pipeline.Processed
	outlet    Outlet
	intake    box.Intake
	outcome   Outcome
}

// publish gives the outlet every document, unless it sets the outcome's Failure.
func (d *dispatch) publish(ctx context.Context, beginOnce bool) error {
	d.outcome = Outcome{Completeness: stage.Complete, Failure: d.processed.Failure}
	if d.outcome.Failure != nil {
		return nil
	}
	d.outcome.Types = d.processed.Documents.Types()
	intake := d.intake
	intake.Found, intake.Answers = d.processed.Documents.Counts().Found, d.exchange().answers
	if d.outcome.Failure = d.exchange().checkCount(intake.Found); d.outcome.Failure != nil {
		return nil
	}
	var err error
	if intake.Unique, err = d.checkUnique(ctx); err != nil || d.outcome.Failure != nil {
		return err
	}
	if beginOnce {
		if err := d.each(func(*message.Message, []string) error { return nil }); err != nil || d.outcome.Failure != nil {
			return err
		}
	}
	d.outlet.Begin(intake)
	err = d.each(d.add)
	if d.outcome.Given = d.outcome.Failure == nil; !d.outcome.Given {
		d.outcome.Published, d.outcome.Routed, d.outcome.Suspended = 0, 0, 0
	}
	return err
}

// each gives visit every document with the queues that take it, or else with
// its Failure set. It stops at one whose failure is the whole input's.
func (d *dispatch) each(visit func(m *message.Message, queues []string) error) error {
	var queues []string
	isOnlyOne, exchange := d.processed.Documents.Counts().Found == 1, d.exchange()
	failsAlone := d.location.Pipeline.Recoverable && !exchange.needsOneDocument()
	for m, err := range d.processed.Documents.Messages() {
		if err != nil {
			return err
		}
		if m.Failure == nil {
			var failure *message.Failure
			if queues, failure = exchange.route(d.receiver.Router, queues[:0], m); failure == nil {
				if err := visit(m, queues); err != nil {
					return err
				}
				continue
			}
			if m = unrouted(m, failure); !failsAlone || m.Stream != nil && isOnlyOne {
				d.outcome.Failure, d.outcome.Unrouted = m.Failure, kept(m)
				return nil
			}
		} else if exchange.needsOneDocument() {
			d.outcome.Failure = new(*m.Failure)
			d.outcome.Failure.BodyLine = 0 // it is the whole input that is kept
			return nil
		}
		if err := visit(d.errorMessageOr(m)); err != nil {
			return err
		}
	}
	return nil
}

func unrouted(m *message.Message, why *message.Failure) *message.Message {
	failed := *m
	failed.Failure = why
	return &failed
}

// kept copies a borrowed message, all but a body that is a stream.
func kept(m *message.Message) *message.Message {
	copied := *m
	copied.Context, copied.Body, copied.Original, copied.Stream = slices.Clone(m.Context), slices.Clone(m.Body), slices.Clone(m.Original), nil
	return &copied
}

func (d *dispatch) add(m *message.Message, queues []string) error {
	switch {
	case m.Failure != nil:
		d.outcome.Suspended++
	case m.Failed != nil:
		d.outcome.Routed++
	default:
		d.outcome.Published++
	}
	return d.outlet.Add(m, queues)
}

// errorMessageOr returns the error message that takes a failed message's place,
// and its queues. Without failed message routing, or a subscriber, it returns m.
func (d *dispatch) errorMessageOr(m *message.Message) (*message.Message, []string) {
	if d.location.RouteFailed {
		report := errorMessageOnReceipt(m, d.location)
		if queues := d.receiver.Router.Route(nil, report); len(queues) > 0 {
			return report, queues
		}
	}
	return m, nil
}

// keepWhole gives the outlet one message that stands for an interchange that failed.
func (d *dispatch) keepWhole(mayBeRouted bool) error {
	source := d.processed.Suspendable
	whole := &message.Message{Interchange: d.intake.Interchange, Failure: d.outcome.Failure, Stream: source.Section()}
	// A resume reads these to go on from here, and to take the bytes as the transport said to.
	ofSource := message.Context{
		message.DecodedBy.With(strings.Join(d.processed.DecodedBy, ",")), message.EntryName.With(source.Entry), message.SourceCharset.With(source.Charset),
	}
	if d.outcome.Unrouted != nil {
		// With that document's values, an operator can see which clause failed.
		whole.Context = slices.DeleteFunc(d.outcome.Unrouted.Properties(), func(p message.Property) bool {
			_, shared := whole.Interchange.Context.Lookup(p.Name)
			_, replaced := ofSource.Lookup(p.Name)
			return shared || replaced || p.Name == message.MessageID.Name
		})
	}
	whole.Context = append(whole.Context, slices.DeleteFunc(ofSource, func(p message.Property) bool { return p.Value == "" })...)
	intake := d.intake
	intake.Failure, d.outcome.Given = whole.Failure, true
	d.outlet.Begin(intake)
	if !mayBeRouted {
		return d.add(whole, nil)
	}
	return d.add(d.errorMessageOr(whole))
}

// checkUnique returns the rule for the store to enforce as it commits, if the
// pipeline set one. It fails the interchange at once if its twin is there already.
func (d *dispatch) checkUnique(ctx context.Context) (*box.Uniqueness, error) {
	identity, resumed := d.processed.Identity, d.intake.Replaces
	if identity.Key == "" || d.receiver.Store == nil || resumed != nil && resumed.Sequence > 0 {
		return nil, nil
	}
	unique := &box.Uniqueness{
		Key: d.intake.Port + "\x00" + identity.Key, For: identity.For,
		Override: resumed != nil && resumed.Failure != nil && resumed.Failure.Code == message.Duplicate,
		Refusal: func(first box.KeyHolder) *message.Failure {
			failure := message.Failf(message.Duplicate, "an interchange with %s was published at %s, as %s; resume this one only if it is to be published all the same",
				identity.Described, first.Published.In(d.receiver.App.Zone).Format(time.RFC3339), first.Interchange)
			failure.Stage = message.CheckStage
			return failure
		},
	}
	first, held, err := d.receiver.Store.KeyHolder(ctx, unique.Key)
	if held && !unique.Override {
		d.outcome.Failure = unique.Refusal(first)
	}
	return unique, err
}
