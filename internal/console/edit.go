package console

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/ops"
)

type editView struct {
	atOnePort
	Draft *draft
	// Target is the port that is to get the new body, or empty for all at which it has failed.
	Target string
	// Sent is set where the text is one that was typed, and not the stored one.
	Sent bool
	// Base is the revision of the body that the text was made from.
	Base int
	// Conflict is set if the message has been corrected since that.
	Conflict *conflict
	// Trial is the verdict on what was sent, and Refused says that it was not resubmitted for that.
	Trial   *ops.Trial
	Refused bool
	Notes   []string
	// Mistake is why there is no verdict.
	Mistake string
	// FileName is that of the upload which Trial is about.
	FileName string
}

// conflict is a correction that someone else made while this one was being typed.
type conflict struct {
	ops.Event
	// Text is their body, unless it is too large to show.
	Text string
	// Overruled is set once the operator has chosen to replace it.
	Overruled bool
}

// rival is the latest correction since Base that this one would replace, or nil.
func (e *editView) rival() *ops.Event {
	corrections := slices.DeleteFunc(slices.Clone(e.History), func(event ops.Event) bool { return event.Kind != "corrected" })
	since := corrections[min(max(e.Base, 0), len(corrections)):]
	return lastEvent(slices.DeleteFunc(since, func(event ops.Event) bool {
		return e.Target != "" && event.Port != e.Target && slices.Contains(e.Ports, event.Port)
	}), "corrected")
}

// Failures are those of the documents in the trial.
func (e *editView) Failures() (failures []*message.Failure) {
	for _, d := range e.Trial.Documents {
		if d.Error != nil {
			failures = append(failures, d.Error)
		}
	}
	return failures
}

// Fault is the place in the text box of the latest failure.
func (e *editView) Fault() place {
	f := e.Error
	if e.Trial != nil {
		f = cmp.Or(append([]*message.Failure{e.Trial.Error}, e.Failures()...)...)
	}
	switch {
	case f == nil || e.FileName != "" || e.Mistake != "":
		return place{}
	case e.Trial != nil: // it counts from the start of what was sent
		return place{f.Line, f.Column, f.Length}
	}
	return placeFault(f, e.Draft.Text)
}

func (c *Console) editView(v *visit) (*editView, error) {
	m, err := c.message(v)
	if err != nil {
		return nil, err
	}
	view := &editView{atOnePort: atOnePort{m}, Base: m.Revision}
	view.Target = view.At()
	view.Draft, err = c.draft(v)
	return view, err
}

// showEditor also serves a message that cannot be corrected any more, for the sake of what was typed.
func (c *Console) showEditor(v *visit, view *editView) error {
	if !view.Correctable() || view.Conflict != nil && !view.Conflict.Overruled {
		return c.render(v, http.StatusConflict, "edit", view)
	}
	return c.render(v, http.StatusOK, "edit", view)
}

func (c *Console) editPage(v *visit) error {
	view, err := c.editView(v)
	if err != nil {
		return err
	}
	return c.showEditor(v, view)
}

func (c *Console) editForm(v *visit) error {
	return withUpload(v, func(u *upload) error {
		if !u.fields.Has("base") {
			return c.correct(v, u)
		}
		digest := sha256.New()
		if _, err := io.Copy(digest, u.Reader()); err != nil {
			return err
		}
		form := maps.Clone(u.fields)
		form.Set("file", hex.EncodeToString(digest.Sum(nil)))
		return c.once(v, form, func() error { return c.correct(v, u) })
	})
}

// filledEditor is the editor with what was sent in it.
func (c *Console) filledEditor(v *visit, u *upload) (*editView, error) {
	view, err := c.editView(v)
	if err != nil {
		return nil, err
	}
	if view.FileName = u.fileName; u.fields.Has("port") {
		view.Target = u.fields.Get("port")
	}
	if base, err := strconv.Atoi(u.fields.Get("base")); err == nil {
		view.Base = base
	}
	if theirs := view.rival(); theirs != nil {
		text, _ := c.Operator.Viewing(ops.View{Port: theirs.Port}).Text(v.Context(), view.ID.String(), maxEditable) // or it is offered for download
		view.Conflict = &conflict{*theirs, text, u.fields.Get("replace") == strconv.Itoa(view.Revision)}
	}
	if u.fields.Has("text") { // even if their body is not one that can be edited
		view.Draft.Text, view.Draft.Uneditable, view.Sent = u.fields.Get("text"), "", true
	}
	return view, nil
}

func (c *Console) correct(v *visit, u *upload) error {
	status, err := c.Operator.Status(v.Context())
	if err != nil {
		return err
	}
	view, err := c.filledEditor(v, u)
	if err != nil {
		return err
	}
	if !view.Correctable() {
		return c.showEditor(v, view)
	}
	intent := u.fields.Get("do")
	correction := ops.Correction{ID: view.ID.String(), Port: view.Target, Revision: &view.Revision, Force: strings.HasPrefix(intent, "force"), Actor: v.actor()}
	correction.DryRun = intent != "resubmit" && !correction.Force || view.Conflict != nil && !view.Conflict.Overruled
	var result *ops.Corrected
	if correction.Body, err = newBody(u, view.Draft); err == nil {
		result, err = c.Operator.Correct(v.Context(), correction)
	}
	if err != nil {
		// Someone else may have got in first, which the page then shows.
		if later, _ := c.filledEditor(v, u); later != nil {
			view = later
		}
		view.Mistake = err.Error()
		return c.render(v, c.statusOf(v, err), "edit", view)
	}
	if result.Resubmitted {
		f := flash{Text: "Resubmitted with the corrected body. The original is kept.", Notes: result.Notes}
		f.follow(ops.Query{IDs: []string{correction.ID}}, status.Time)
		return c.done(v, view.Back(), f)
	}
	view.Trial, view.Notes, view.Refused = result.Trial, result.Notes, !correction.DryRun
	return c.showEditor(v, view)
}

// newBody is the chosen file, or else the text.
func newBody(u *upload, d *draft) (io.Reader, error) {
	switch {
	case u.fileName != "":
		return u.Reader(), nil
	case !u.fields.Has("text") || u.fields.Get("do") == "force-file": // without script, each page forgets the file
		return nil, refusef(http.StatusBadRequest, "choose the corrected file first")
	}
	text, err := d.restore(d.Text)
	return strings.NewReader(text), err
}
