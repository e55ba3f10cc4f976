package console

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/postroom-io/postroom/internal/ops"
)

// flash tells, on the next page, what a form did.
type flash struct {
	Text  string
	Notes []string
	// Tone is "good" if it is empty.
	Tone string
	// Follow is the query of the aftermath page, if the work goes on in the engine.
	Follow string
}

// ending is where a form that changed something leads, and what is said there.
type ending struct {
	target string
	flash
}

// follow has the flash keep watch on what was set going. It is not green, as that may yet fail.
func (f *flash) follow(q ops.Query, since time.Time) {
	if len(q.IDs) > 10 { // with the other headers, a proxy allows the cookie about 3 KB
		q.IDs = nil
	}
	values := q.Values()
	values.Set("as_of", since.Format(time.RFC3339Nano))
	if f.Tone = "busy"; len(values.Encode()) < 1000 {
		f.Follow = values.Encode()
	}
}

// done ends a form that changed something, so that reloading does not repeat it.
func (c *Console) done(v *visit, target string, f flash) error {
	v.ending = &ending{target, f}
	f.Text, f.Notes = clip(f.Text, 200), nil
	for _, note := range v.ending.Notes[:min(len(v.ending.Notes), 3)] {
		f.Notes = append(f.Notes, clip(note, 200))
	}
	flashCookie.set(v, c.Tokens.Operator, f)
	return v.redirect(target)
}

// takeFlash leaves the flash alone when the script asks, for the sake of the tab that earned it.
func (c *Console) takeFlash(v *visit) *flash {
	var f flash
	if v.Header.Get("X-Requested-With") != "" || !flashCookie.get(v, c.Tokens.Operator, &f) {
		return nil
	}
	flashCookie.clear(v)
	return &f
}

// submission is a form that is being acted on, or lately was.
type submission struct {
	sync.Mutex
	ending *ending
}

// once answers the second click of a double click as it did the first, which
// the browser has abandoned. The form must name the state that it was made
// from, so that to send the same one again cannot be a new wish.
func (c *Console) once(v *visit, form url.Values, act func() error) error {
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", v.user.Session, v.URL.RequestURI(), form.Encode()))
	value, repeated := c.submissions.LoadOrStore(key, &submission{})
	if !repeated {
		defer time.AfterFunc(time.Minute, func() { c.submissions.Delete(key) })
	}
	s := value.(*submission)
	s.Lock()
	defer s.Unlock()
	if s.ending != nil {
		return c.done(v, s.ending.target, s.ending.flash)
	}
	v.Request = v.WithContext(context.WithoutCancel(v.Context()))
	err := act()
	s.ending = v.ending
	return err
}

type aftermathView struct {
	*ops.Aftermath
	// Address is where to ask again.
	Address string
}

func (c *Console) aftermath(v *visit, query string) (*aftermathView, error) {
	values, err := url.ParseQuery(query)
	if err != nil {
		return nil, unreadable(err)
	}
	since, err := time.Parse(time.RFC3339Nano, values.Get("as_of"))
	if err != nil {
		return nil, unreadable(err)
	}
	aftermath, err := c.Operator.Aftermath(v.Context(), ops.QueryFrom(values), since)
	return &aftermathView{aftermath, withValues("/aftermath", values)}, err
}

// aftermathPage is what the script refreshes a flash from.
func (c *Console) aftermathPage(v *visit) error {
	view, err := c.aftermath(v, v.URL.RawQuery)
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "aftermath", view)
}
