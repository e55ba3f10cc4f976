package ops

import (
	"context"
	"errors"
	"io"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/pipeline"
	"github.com/postroom-io/postroom/internal/spool"
)

// Correction is a new body for a suspended message.
type Correction struct {
	ID string
	// Port picks one of the send ports at which it is suspended; else all get the new body.
	Port string
	Body io.Reader
	// DryRun only checks the body. Force resubmits it though the check fails.
	DryRun, Force bool
	Actor         string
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
	var places []Share
	for _, d := range e.Deliveries {
		if d.State == box.Suspended && (c.Port == "" || c.Port == d.Port) {
			places = append(places, Share{Side: string(d.Side), Port: d.Port})
		}
	}
	switch {
	case len(places) == 0 && e.State() == box.Suspended:
		return nil, refuse(ErrConflict, "%s is not suspended at port %s", e.ID(), c.Port)
	case len(places) == 0:
		return nil, refuse(ErrConflict, "%s is %s; only a suspended message can be corrected", e.ID(), e.State())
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
	sendPort := ""
	if places[0].Side == string(box.SendSide) {
		sendPort = c.Port
		result.Trial, err = checkForSending(ctx, app, e, body, places)
		result.Notes = append(result.Notes, "It is past routing, so it keeps its properties and goes only where it is suspended.")
	} else {
		result.Trial, err = o.rehearse(ctx, app, &e.Stored, body, trialDocuments)
	}
	if err != nil || c.DryRun || !result.Trial.Clean() && !c.Force {
		return result, err
	}

	target := Query{IDs: []string{e.ID().String()}, Port: c.Port}
	_, err = o.store.Correct(ctx, e.ID(), sendPort, body.Reader(), box.Audit{Actor: c.Actor, Action: "correct", Target: target.String()})
	if errors.Is(err, box.ErrNotSuspended) {
		return nil, refuse(ErrConflict, "%s has just been resumed or terminated by someone else", e.ID())
	} else if err != nil {
		return nil, err
	}
	notes, err := o.waitNotes(ctx, places)
	result.Resubmitted, result.Notes = true, append(result.Notes, notes...)
	return result, err
}

// checkForSending holds the new body of a published message to what its
// location demanded of the old one, and runs each port's send pipeline on it.
func checkForSending(ctx context.Context, app *config.App, e *box.Entry, body *spool.Buffer, places []Share) (*Trial, error) {
	trial := newTrial(e.Location)
	settings := pipeline.ReceiveSettings{PassThrough: true, AllowUnrecognized: true}
	if l, err := app.Location(e.Location); err == nil && l.ID() == e.Location {
		settings.Validate, settings.Limits = l.Pipeline.Validate, l.Pipeline.Limits
	}
	receive, err := pipeline.NewReceive(app.Catalog, settings)
	if err != nil {
		return nil, err
	}
	if e.Type != "" {
		if err := receive.WellFormed(ctx, body.Reader(), ""); err != nil {
			return trial.conclude(err)
		}
	}
	result, err := receive.Process(ctx, pipeline.Input{Reader: body.Reader(), Size: body.Size(), Interchange: e.Interchange})
	if err != nil {
		return trial.conclude(err)
	}
	defer result.Close()
	for _, place := range places {
		if port := app.SendPort(place.Port); port != nil && port.Send != nil && !port.Send.PassThrough() {
			document, err := io.ReadAll(body.Reader())
			if err == nil {
				_, err = port.Send.Process(io.Discard, &e.Message, document)
			}
			if err != nil {
				return trial.conclude(err)
			}
		}
		trial.SendPorts[place.Port] = 1
	}
	trial.Found, trial.Published = 1, 1
	return trial, nil
}
