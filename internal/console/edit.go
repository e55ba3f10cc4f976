package console

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/ops"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// maxEditable is the largest body that a text box is offered for.
const maxEditable = 512 << 10

const byteOrderMark = "\ufeff"

// draft is a body as text, and what a trip through a browser would lose of it.
type draft struct {
	Text string
	// Uneditable says why the body can only be replaced by a file.
	Uneditable string
	// Charset is the body's own. An edited body is always UTF-8.
	Charset string
	// Mixed is set where the lines do not all end alike, so that editing changes some.
	Mixed bool

	lineEnd string
	marked  bool
}

func (c *Console) draft(v *visit) (*draft, error) {
	ctx, id := v.Context(), v.PathValue("id")
	text, err := c.Operator.Text(ctx, id, maxEditable)
	switch {
	case errors.Is(err, ops.ErrConflict):
		return &draft{Uneditable: err.Error()}, nil
	case err != nil:
		return nil, err
	case strings.ContainsRune(text, 0):
		return &draft{Uneditable: "the body holds a NUL character, which a browser would change; download it, and resubmit the corrected file"}, nil
	}
	excerpt, err := c.Operator.Excerpt(ctx, id, ops.ExcerptOptions{Lines: 1, Width: 1})
	if err != nil {
		return nil, err
	}
	body, err := c.Operator.Body(ctx, id, false)
	if err != nil {
		return nil, err
	}
	head, err := io.ReadAll(io.LimitReader(body, int64(len(byteOrderMark))))
	d := &draft{Text: text, Charset: excerpt.Charset, marked: string(head) == byteOrderMark}
	d.lineEnd, d.Mixed = lineEndOf(text)
	return d, err
}

// lineEndOf returns the commonest line end, and whether there are others.
func lineEndOf(text string) (end string, mixed bool) {
	pairs := strings.Count(text, "\r\n")
	feeds, returns := strings.Count(text, "\n")-pairs, strings.Count(text, "\r")-pairs
	most := max(pairs, feeds, returns)
	switch mixed = most < pairs+feeds+returns; most {
	case feeds:
		return "\n", mixed
	case pairs:
		return "\r\n", mixed
	}
	return "\r", mixed
}

// restore turns what a text box sent back into a body. A browser ends every
// line with CR LF, and sends UTF-8 whatever the declaration says.
func (d *draft) restore(sent string) (string, error) {
	text := strings.NewReplacer("\r\n", d.lineEnd, "\n", d.lineEnd).Replace(strings.TrimPrefix(sent, byteOrderMark))
	if d.marked {
		return byteOrderMark + text, nil
	}
	if declared, name, _ := xmlscan.DetectCharset([]byte(text), ""); declared != nil {
		if read, err := declared.NewDecoder().String(text); err != nil || read != text {
			return "", refusef(http.StatusBadRequest, "the declaration says %s, but what is edited here is UTF-8 and would be misread; declare UTF-8, or upload a file", name)
		}
	}
	return text, nil
}

type editView struct {
	*ops.Message
	Draft *draft
	// Ports lists the send ports at which it is suspended.
	Ports []string
	Port  string
	// Trial is the verdict on what was sent, and Refused says that it was not resubmitted for that.
	Trial   *ops.Trial
	Refused bool
	Notes   []string
	// Mistake is why there is no verdict.
	Mistake string
	// FileName is that of the upload which Trial is about.
	FileName string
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
		return place{f.Line, f.Column}
	}
	return placeFault(f, e.Draft.Text)
}

func (c *Console) editView(v *visit) (*editView, error) {
	m, err := c.message(v)
	if err != nil {
		return nil, err
	}
	if m.State != "suspended" {
		return nil, refusef(http.StatusConflict, "this message is %s; only a suspended one can be corrected", m.State)
	}
	view := &editView{Message: m}
	for _, d := range m.Deliveries {
		if d.State == "suspended" && d.Side == "send" {
			view.Ports = append(view.Ports, d.Port)
		}
	}
	view.Draft, err = c.draft(v)
	return view, err
}

func (c *Console) editPage(v *visit) error {
	view, err := c.editView(v)
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "edit", view)
}

func (c *Console) editForm(v *visit) error {
	return withUpload(v, func(u *upload) error {
		view, err := c.editView(v)
		if err != nil {
			return err
		}
		intent := u.fields.Get("do")
		correction := ops.Correction{
			ID: view.ID.String(), Port: u.fields.Get("port"), Body: u.Reader(),
			DryRun: intent != "resubmit" && intent != "force", Force: intent == "force", Actor: v.actor(),
		}
		view.Port, view.FileName = correction.Port, u.fileName
		mistake := func(err error) error { // the page keeps what was typed
			view.Mistake = err.Error()
			return c.render(v, c.statusOf(v, err), "edit", view)
		}
		if u.fileName == "" {
			if view.Draft.Uneditable != "" || !u.fields.Has("text") {
				return refusef(http.StatusBadRequest, "choose the corrected file first")
			}
			view.Draft.Text = u.fields.Get("text")
			text, err := view.Draft.restore(view.Draft.Text)
			if err != nil {
				return mistake(err)
			}
			correction.Body = strings.NewReader(text)
		}
		result, err := c.Operator.Correct(v.Context(), correction)
		if err != nil {
			return mistake(err)
		}
		if result.Resubmitted {
			return c.done(v, messagePath(view.ID), "Resubmitted with the corrected body. The original is kept.", result.Notes...)
		}
		view.Trial, view.Notes, view.Refused = result.Trial, result.Notes, !correction.DryRun
		return c.render(v, http.StatusOK, "edit", view)
	})
}
