package route

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/pipeline"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/wording"
)

// Suspended is a message that was suspended on its way in.
type Suspended struct {
	*box.Stored
	// Source is its body, which must be stored.
	Source stage.Source
	// Corrected is set if the body is an operator's.
	Corrected bool
}

// Resume carries a message on from the stage at which it failed. If it fails
// again and the outcome is not Given, it is to stay suspended as it is. That
// holds even under failed message routing: an operator who resumes a message
// expects to find it delivered, or where it was.
func (r *Receiver) Resume(ctx context.Context, s Suspended, to Outlet) (Outcome, error) {
	d := dispatch{receiver: r, outlet: to, outcome: Outcome{Completeness: stage.Complete}, intake: box.Intake{
		Interchange: s.Interchange, Port: s.ReceivePort, Location: s.Location, Source: s.Stored.Source, Replaces: s.Stored,
	}}
	err := d.resume(ctx, s)
	if retryable, ok := errors.AsType[stage.Retryable](err); ok { // it has no source to wait at
		d.outcome.Failure, err = retryable.Failure, nil
	}
	if failure := d.outcome.Failure; failure != nil && !d.outcome.Given && s.isDocument() {
		failure.Stage = s.stage() // its body is still that stage's input
	}
	return d.outcome, err
}

func (d *dispatch) resume(ctx context.Context, s Suspended) (err error) {
	if s.isDocument() && s.stage() == message.RouteStage && !s.Corrected && !d.receiver.isEnvelope(s.Type) && !d.receiver.hasMoreToGain(s) {
		m := s.Message
		m.Failure, m.Body, m.Stream = nil, nil, s.Source.Section()
		if d.location, _ = d.receiver.locationOf(s); d.location != nil { // routing alone needs none
			m.Context = withConstants(&m, d.location)
		}
		return d.resumeDocument(ctx, s, &m, false)
	}
	if d.location, d.outcome.Failure = d.receiver.locationOf(s); d.location == nil {
		return nil
	}
	in, start := s.input()
	in.TempDir = d.receiver.TempDir
	if d.processed, err = d.location.Receive.Process(ctx, in, start); err != nil {
		return err
	}
	defer d.processed.Close()
	if s.Sequence > 0 {
		return d.resumePart(ctx, s, in.Interchange)
	}
	d.intake.Interchange = in.Interchange
	if err := d.publish(ctx, false); err != nil || d.outcome.Failure == nil {
		return err
	}
	// One that has got further is stored anew. Its values explain the failure, and it is not decoded twice.
	if d.outcome.Unrouted != nil || len(d.processed.DecodedBy) > len(start.DecodedBy) {
		return d.keepWhole(false)
	}
	return nil
}

// resumePart goes on with what was suspended alone, now that it has been processed.
func (d *dispatch) resumePart(ctx context.Context, s Suspended, interchange *message.Interchange) error {
	if d.outcome.Failure = d.processed.Failure; d.outcome.Failure != nil {
		return nil
	}
	documents := d.processed.Documents
	counts := documents.Counts()
	if counts.Found > 1 && counts.Envelopes == 0 && s.Corrected && s.hasSiblings() { // a flat file shows no envelope
		d.outcome.Failure = message.Failf(message.TypeNotAllowed,
			"this holds %s documents, of which some may have been published; give document %d alone, and send any that are new as another input",
			wording.Number(counts.Found), s.Sequence)
		return nil
	}
	if counts.Found == 1 && counts.Envelopes == 0 {
		for m, err := range documents.Messages() {
			if err != nil {
				return err
			}
			if d.outcome.Failure = d.receiver.refuseEnvelope(s, m.Type, false); d.outcome.Failure != nil {
				return nil
			}
			return d.resumeDocument(ctx, s, d.inItsPlace(s, m), true)
		}
	}
	for e, err := range documents.Envelopes() {
		if d.outcome.Failure = d.receiver.refuseEnvelope(s, e.Type, true); d.outcome.Failure != nil || err != nil {
			return err
		}
		break
	}
	interchange.ID = message.NewID() // it is listed as arriving now
	d.intake.Interchange = interchange
	err := d.publish(ctx, false)
	if m := d.outcome.Unrouted; m != nil {
		d.outcome.Failure = message.Failf(message.NoSubscriber, "within this envelope, %v", m.Failure)
	}
	return err
}

// resumeDocument routes one document. If it has been read again and fails at a
// later stage, it is stored anew, with the body and the values that it now has.
func (d *dispatch) resumeDocument(ctx context.Context, s Suspended, m *message.Message, wasRead bool) (err error) {
	var queues []string
	if m.Failure == nil {
		var failure *message.Failure
		if queues, failure = d.exchange().route(d.receiver.Router, nil, m); failure != nil {
			m = unrouted(m, failure)
			d.outcome.Unrouted = kept(m)
		}
	}
	if d.outcome.Failure = m.Failure; m.Failure != nil {
		if m.Failure.Sequence = s.Sequence; !wasRead || m.Failure.Stage == message.DisassembleStage {
			return nil
		}
	}
	if unmapped := s.Unmapped(); unmapped != nil && m.Original == nil && s.stage() == message.RouteStage {
		if m.Original, err = unmapped.Bytes(ctx); err != nil {
			return err
		}
	}
	d.intake.Found, d.outcome.Given = 1, true
	d.outlet.Begin(d.intake)
	return d.add(m, queues)
}

// isDocument tells a document that was cut from an input from a whole input, or an entry of an archive.
func (s Suspended) isDocument() bool {
	_, isEntry := s.Context.Lookup(message.DecodedBy.Name)
	return s.Sequence > 0 && !isEntry
}

func (s Suspended) hasSiblings() bool { return s.isDocument() && (s.Sequence > 1 || !s.Last) }

// stage is where a document failed. A store of format 1 recorded only the code.
func (s Suspended) stage() message.Stage {
	switch {
	case s.Failure != nil && s.Failure.Stage != "":
		return s.Failure.Stage
	case s.Failure != nil && s.Failure.Code == message.NoSubscriber:
		return message.RouteStage
	}
	return message.DisassembleStage
}

func (s Suspended) input() (in stage.Input, start pipeline.Start) {
	own := func(d message.Definition) string {
		p, _ := s.Context.Lookup(d.Name)
		return p.Value
	}
	in = stage.Input{Source: s.Source, Interchange: &message.Interchange{ID: s.Interchange.ID, Context: slices.Clone(s.Interchange.Context)}}
	if s.Sequence > 0 { // its documents are numbered from 1 again, and a map would give them their neighbours' GUIDs
		in.Interchange.ID = message.NewIDAt(s.Interchange.ID)
	}
	in.Source.Entry = own(message.EntryName)
	if s.isDocument() {
		in.Alone, start.Stage, start.Unmapped = &s.Message, s.stage(), s.Unmapped() == nil
		return in, start
	}
	if !s.Corrected { // the transport's label holds only for the bytes that it gave
		in.Source.Charset = own(message.SourceCharset)
	}
	start.DecodedBy = strings.FieldsFunc(own(message.DecodedBy), func(r rune) bool { return r == ',' })
	return in, start
}

// inItsPlace puts a document that has been read again where the suspended one stood.
func (d *dispatch) inItsPlace(s Suspended, m *message.Message) *message.Message {
	placed := *m
	placed.Interchange, placed.Envelope, placed.Sequence, placed.Last = s.Interchange, s.Envelope, s.Sequence, s.Last
	placed.Context = slices.Clone(m.Context)
	if charset, found := s.Context.Lookup(message.SourceCharset.Name); found && s.isDocument() {
		placed.Context = placed.Context.Set(charset) // that of its entry, and not of the UTF-8 that was cut from it
	}
	if s.stage() == message.RouteStage && s.Unmapped() != nil { // what it had before its map cannot be read again
		placed.Context = placed.Context.Fill(slices.DeleteFunc(slices.Clone(s.Context), func(p message.Property) bool {
			return d.receiver.promotes(s.Type, p.Name)
		}))
	}
	placed.Context = withConstants(&placed, d.location)
	return &placed
}

// withConstants returns a document's own context, with the constants that have been added or changed since it arrived.
func withConstants(m *message.Message, location *config.Location) message.Context {
	own := slices.Clip(m.Context)
	withoutShared := *m
	withoutShared.Interchange = &message.Interchange{}
	for _, constant := range location.Receive.Context {
		earlier, _ := m.Interchange.Context.Lookup(constant.Name)
		if _, found := withoutShared.Lookup(constant.Name); !found && earlier.Value != constant.Value {
			own = append(own, constant)
		}
	}
	return own
}

// refuseEnvelope keeps the envelope that a document came in from being given as
// its correction. The documents around it would be published a second time.
func (r *Receiver) refuseEnvelope(s Suspended, given string, wasOpened bool) *message.Failure {
	if !s.Corrected || !s.isDocument() || given == s.Type {
		return nil
	}
	refused := wasOpened && slices.ContainsFunc(r.App.Catalog.Types(), func(t *catalog.Type) bool { return t.Name == s.Type && t.Body == nil })
	for e := s.Envelope; e != nil; e = e.Parent {
		refused = refused || e.Type == given
	}
	if !refused {
		return nil
	}
	return message.Failf(message.TypeNotAllowed, "this is a whole envelope, whose other documents would be published again; give document %d alone", s.Sequence)
}

func (r *Receiver) promotes(messageType string, property message.Name) bool {
	return slices.ContainsFunc(r.App.Catalog.Types(), func(t *catalog.Type) bool {
		return t.Name == messageType && slices.ContainsFunc(t.Promotions, func(p catalog.Promotion) bool { return p.Name == property })
	})
}

// hasMoreToGain reports whether a document is worth reading again: if its port has since
// been given a map for it, or its location promotes from a path what it has no value for.
func (r *Receiver) hasMoreToGain(s Suspended) bool {
	location, _ := r.locationOf(s)
	if location == nil {
		return false
	}
	mapping := location.Receive.Mapping
	return mapping != nil && s.Unmapped() == nil && mapping.Maps.For(s.Type) != nil ||
		slices.ContainsFunc(location.Pipeline.Promotions, func(p catalog.Promotion) bool {
			_, found := s.Lookup(p.Name)
			return !found
		})
}

// isEnvelope finds a message that was suspended as a document of unknown type,
// and has since been given an envelope's schema. It must be opened, not routed.
func (r *Receiver) isEnvelope(name string) bool {
	return slices.ContainsFunc(r.App.Catalog.Types(), func(t *catalog.Type) bool { return t.Name == name && t.Body != nil })
}

// locationOf allows for a location that has been renamed, if its port has no other.
func (r *Receiver) locationOf(s Suspended) (*config.Location, *message.Failure) {
	l, err := r.App.Location(s.Location)
	if err != nil || l.ID() != s.Location {
		if l, err = r.App.Location(s.ReceivePort); err != nil || l.Port != s.ReceivePort {
			return nil, message.Failf(message.NoLocation, "its location %q is no longer in the configuration; put it back, then resume again", s.Location)
		}
	}
	if l.Disabled != "" {
		return nil, message.Failf(message.NoLocation, "its location %q is disabled (%s); enable it, then resume again", l.ID(), l.Disabled)
	}
	return l, nil
}
