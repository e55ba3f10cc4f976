package ops

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/pipeline"
	"github.com/postroom-io/postroom/internal/spool"
	"github.com/postroom-io/postroom/internal/stage"
)

// Correction is a new body for a suspended or routed message.
type Correction struct {
	ID string
	// Port picks one of the send ports at which it is suspended; else all get the new body.
	Port string
	Body io.Reader
	// DryRun only checks the body. Force resubmits it though the check fails.
	DryRun, Force bool
	// Revision, if set, is that of the Message which was edited. ErrStale refuses any but the latest.
	Revision *int
	Actor    string
}

// Corrected is the result of Correct.
type Corrected struct {
	Resubmitted bool `json:"resubmitted"`
	// Trial says what becomes of the new body.
	Trial *Trial   `json:"trial"`
	Notes []string `json:"notes"`
}

// Correct resumes a suspended message with a new body, unless that would only
// fail again. The message keeps its ID, its inherited context and its original body.
func (o *Operator) Correct(ctx context.Context, c Correction) (*Corrected, error) {
	e, err := o.entry(ctx, c.ID)
	if err != nil {
		return nil, err
	}
	if c.Revision != nil && *c.Revision != e.Revision() {
		return nil, staleCorrection(e)
	}
	e, places, err := correctable(e, c.Port)
	if err != nil {
		return nil, err
	}
	app := o.app()
	if err := app.Problems.Err(); err != nil {
		return nil, refuse(ErrConflict, "the new body cannot be checked while the configuration has errors:\n%v", err)
	}
	// What is checked must be what is stored, even if the file changes meanwhile.
	body, err := spooled(c.Body)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	if body.Size() == 0 && !c.Force {
		return nil, refuse(ErrInvalid, "the new body is empty")
	}

	result := &Corrected{Notes: []string{}}
	toStore := io.Reader(body.Reader())
	if places[0].Side == string(box.SendSide) {
		trial := newTrial(e.Location)
		trial.Found, trial.Published = 1, 1
		for _, place := range places {
			trial.SendPorts[place.Port] = 1
		}
		prepared, fault := prepareForSending(ctx, app, e, body, places)
		if failure, refused := errors.AsType[*message.Failure](fault); refused {
			trial.refuse(failure)
			clear(trial.SendPorts)
		} else {
			err = fault
		}
		result.Trial = trial
		result.Notes = append(result.Notes, "It is past routing, so it keeps its properties and goes only where it is suspended.")
		if prepared != nil {
			toStore = bytes.NewReader(prepared)
			result.Notes = append(result.Notes, "It is stored as a receive pipeline would publish it: in UTF-8, with no XML declaration, and no comments or space outside the root element.")
		}
	} else {
		failed := resumable(e)
		if failed.Failure != nil && failed.Failure.Code == message.Duplicate {
			result.Notes = append(result.Notes, "It was held as a duplicate, so the new body is published even if the same has been published before.")
		}
		result.Trial, err = o.tryResume(ctx, app, failed, body)
	}
	if err != nil || c.DryRun || !result.Trial.Clean() && !c.Force {
		return result, err
	}

	target := Query{IDs: []string{e.ID().String()}, Port: c.Port}.String()
	if !result.Trial.Clean() {
		target += " --force"
	}
	_, err = o.store.Correct(ctx, e, toStore, box.Audit{Actor: c.Actor, Action: "correct", Target: target})
	switch {
	case errors.Is(err, box.ErrStale):
		return nil, staleCorrection(e)
	case errors.Is(err, box.ErrNotSuspended):
		return nil, refuse(ErrConflict, "%s has just been resumed or terminated by someone else", e.ID())
	case errors.Is(err, box.ErrNotFound):
		return nil, unknownID(e.ID())
	case err != nil:
		return nil, err
	}
	notes, err := o.waitNotes(ctx, places)
	result.Resubmitted, result.Notes = true, append(result.Notes, notes...)
	return result, err
}

func staleCorrection(e *box.Entry) error {
	return refuse(ErrStale, "someone else has corrected %s since you opened it; look at its body as it is now before you replace it", e.ID())
}

// correctable narrows an entry to the deliveries that are to get a new body:
// the suspended ones, or else the routed ones.
func correctable(whole *box.Entry, port string) (e *box.Entry, places []Share, err error) {
	if e, err = atPort(whole, port); err != nil {
		return nil, nil, refuse(ErrConflict, "%s is not suspended at port %s", whole.ID(), port)
	}
	for _, state := range []box.State{box.Suspended, box.Routed} {
		failed := e.Narrowed(box.Query{State: state})
		if len(failed.Deliveries) == 0 {
			continue
		}
		// An error message may have failed too, and what suits its port would not suit the pipeline.
		failed = failed.Narrowed(box.Query{Side: failed.Foremost().Side})
		for _, d := range failed.Deliveries {
			places = append(places, Share{Side: string(d.Side), Port: d.Port})
		}
		return failed, places, nil
	}
	if whole.State() == box.Suspended {
		return nil, nil, refuse(ErrConflict, "%s is not suspended at port %s", e.ID(), port)
	}
	return nil, nil, refuse(ErrConflict, "%s is %s; only a suspended message or a routed failure can be corrected", e.ID(), e.State())
}

// resumable is the message as the engine will meet it on its way in.
func resumable(e *box.Entry) *box.Stored {
	stored := *e.AsFailed()
	stored.Failure = e.Foremost().Failure
	return &stored
}

// prepareForSending checks the new body of a published message. Where the old
// one was XML, send ports expect what the receive pipeline makes of it, however
// the operator's editor saved it. That is returned if it differs from body.
func prepareForSending(ctx context.Context, app *config.App, e *box.Entry, body *spool.Buffer, places []Share) ([]byte, error) {
	settings := config.ReceivePipeline{PassThrough: e.Type == ""}
	settings.AllowUnrecognized = true
	if l, err := app.Location(e.Location); err == nil && l.ID() == e.Location {
		settings.Validate, settings.Documents, settings.Limits = l.Pipeline.Validate, l.Pipeline.Documents, l.Pipeline.Limits
		if l.Pipeline.Maps != nil { // the list is of what arrives, and not of what the maps make of it
			settings.Documents = nil
		}
		if settings.PassThrough && !l.Pipeline.PassThrough { // an error message, which need not be valid
			settings.Validate, settings.Documents = false, nil
		}
	}
	receive, err := settings.Build(app.StageSetup())
	if err != nil {
		return nil, err
	}
	source := stage.Source{Stored: body, Size: body.Size()}
	processed, err := receive.Process(ctx, stage.Input{Source: source, Interchange: &message.Interchange{ID: e.Interchange.ID}}, pipeline.Start{})
	if err != nil {
		return nil, err
	}
	defer processed.Close()
	if processed.Failure != nil {
		return nil, processed.Failure
	}
	if processed.Documents.Counts().Envelopes > 0 {
		return nil, message.Failf(message.TypeNotAllowed, "this is an envelope; give the one %s alone", e.Type)
	}
	var document []byte
	for m, err := range processed.Documents.Messages() {
		if err != nil {
			return nil, err
		}
		if m.Type != e.Type {
			return nil, message.Failf(message.TypeNotAllowed, "the type is %s, but the message was routed as %s", m.Type, e.Type)
		}
		document = bytes.Clone(m.Body)
	}
	if document != nil {
		source = stage.SourceOf(document)
	}
	corrected := e.Message
	corrected.Body = document
	for _, place := range places {
		if port := app.SendPort(place.Port); port != nil && port.Send != nil && (port.Send.Assembler != nil || port.Send.Mapping != nil) {
			unencoded := *port.Send
			unencoded.Encoders = nil // a command may do more than write its result
			if _, err := unencoded.Process(ctx, io.Discard, &corrected, source, ""); err != nil {
				return nil, err
			}
		}
	}
	if int64(len(document)) == body.Size() {
		if given, err := io.ReadAll(body.Reader()); err != nil || bytes.Equal(document, given) {
			return nil, err
		}
	}
	return document, nil
}
