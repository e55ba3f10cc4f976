package console

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/postroom-io/postroom/internal/ops"
)

type tryView struct {
	Locations      []tryLocation
	Location, Text string
	// Switches replaces the location's own if Override is set.
	Override bool
	Switches ops.Switches

	FileName string
	Mistake  string
	Trial    *ops.Trial
	// From is the number of the first document listed.
	From int
}

const trialPage = 50

// Previous and Next are the From of the pages on either side, or 0.
func (t *tryView) Previous() int { return max(t.From-trialPage, 1) * flagValue(t.From > 1) }
func (t *tryView) Next() int {
	return (t.From + trialPage) * flagValue(t.From+trialPage <= t.Trial.Found)
}

// tryLocation is a location, and the names of the settings that are on there.
type tryLocation struct {
	ID string
	On []string
}

// tryView starts with the settings of the location, or else of the first.
func (c *Console) tryView(v *visit, location string) (*tryView, error) {
	status, err := c.status(v)
	if err != nil {
		return nil, err
	}
	view := &tryView{Location: location, From: 1}
	for _, l := range c.Engine.App().Locations {
		if l.Disabled != "" {
			continue
		}
		offered, switches := tryLocation{ID: l.ID()}, status.Locations[l.ID()].Pipeline
		for _, s := range settingsOf(&switches) {
			if s.On() {
				offered.On = append(offered.On, s.Name)
			}
		}
		if l.ID() == location || view.Locations == nil {
			view.Switches = switches
		}
		view.Locations = append(view.Locations, offered)
	}
	return view, nil
}

func (c *Console) tryPage(v *visit) error {
	view, err := c.tryView(v, v.URL.Query().Get("location"))
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "try", view)
}

func (c *Console) tryForm(v *visit) error {
	return withUpload(v, func(u *upload) error {
		view, err := c.tryView(v, u.fields.Get("location"))
		if err != nil {
			return err
		}
		view.Text, view.FileName, view.Override = u.fields.Get("text"), u.fileName, u.fields.Get("override") != ""
		if from, _ := strconv.Atoi(cmp.Or(u.fields.Get("page"), u.fields.Get("from"))); from > 0 {
			view.From = from
		}
		sample := ops.Sample{Location: view.Location, Name: cmp.Or(u.fileName, "pasted.xml"), Body: u.Reader(), Limit: trialPage, From: view.From}
		if view.Override {
			for _, s := range settingsOf(&view.Switches) {
				*s.Value = u.fields.Has(s.Name)
			}
			sample.Switches = &view.Switches
		}
		if u.fileName == "" {
			text := view.Text
			if ops.StartsLikeXML(text) { // blank lines before the declaration come from pasting, not from the sender
				text = strings.TrimSpace(text)
			}
			sample.Body = strings.NewReader(ops.DeclareUTF8(text))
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
