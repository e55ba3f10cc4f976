package console

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/ops"
)

type tryView struct {
	Locations      []string
	Location, Text string
	// Switches replaces the location's own if Override is set.
	Override bool
	Switches ops.Switches

	FileName string
	Mistake  string
	Trial    *ops.Trial
}

func (c *Console) tryView(location string) *tryView {
	view := &tryView{Location: location}
	for _, l := range c.Engine.App().Locations {
		if l.Disabled == "" {
			view.Locations = append(view.Locations, l.ID())
		}
	}
	return view
}

func (c *Console) tryPage(v *visit) error {
	return c.render(v, http.StatusOK, "try", c.tryView(v.URL.Query().Get("location")))
}

func (c *Console) tryForm(v *visit) error {
	return withUpload(v, func(u *upload) (err error) {
		view := c.tryView(u.fields.Get("location"))
		view.Text, view.FileName, view.Override = u.fields.Get("text"), u.fileName, u.fields.Get("override") != ""
		for _, s := range settingsOf(&view.Switches) {
			*s.Value = u.fields.Has(s.Name)
		}
		sample := ops.Sample{Location: view.Location, Name: cmp.Or(u.fileName, "pasted.xml"), Body: u.Reader(), Limit: 50}
		if view.Override {
			sample.Switches = &view.Switches
		}
		if u.fileName == "" {
			// Blank lines before the declaration come from pasting, not from the sender.
			sample.Body = strings.NewReader(ops.DeclareUTF8(strings.TrimSpace(view.Text)))
		}
		if u.fileName == "" && strings.TrimSpace(view.Text) == "" {
			view.Mistake = "paste an envelope, or choose a file"
		} else if view.Trial, err = c.Operator.Try(v.Context(), sample); err != nil {
			if view.Mistake, err = typingError(err); err != nil {
				return err
			}
		}
		if view.Trial != nil {
			for _, d := range view.Trial.Documents {
				slices.SortStableFunc(d.Routing, nearestFirst)
			}
		}
		return c.render(v, http.StatusOK, "try", view)
	})
}
