package console

import (
	"bytes"
	"embed"
	"errors"
	"html/template"
	"net/http"
	"net/url"
	"path/filepath"
	"time"

	"github.com/postroom-io/postroom/internal/ops"
)

var (
	//go:embed templates
	templateFiles embed.FS
	//go:embed static
	staticFiles embed.FS
)

func serveAsset(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "max-age=300")
	http.ServeFileFS(w, r, staticFiles, "static/"+r.PathValue("name"))
}

// servePage checks the user's role, and shows any error as a page.
func (c *Console) servePage(p page) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v := &visit{Request: r, w: w}
		var err error
		switch v.user, err = c.browserUser(v); {
		case err != nil: // without the store, nobody can tell whether they have signed out
		case v.user.role >= p.needs:
			err = p.serve(v)
		case v.user.role == nobody:
			err = c.askToSignIn(v)
		default:
			err = errReadOnly
		}
		if err == nil {
			return
		}
		status := c.statusOf(v, err)
		view := errorView{Title: http.StatusText(status), Reason: err.Error(), Kept: v.typed()}
		if c.render(v, status, "error", view) != nil {
			http.Error(w, err.Error(), status)
		}
	}
}

var errReadOnly = &refusal{http.StatusForbidden, "the read-only token cannot change anything; use the operator's token"}

type errorView struct {
	Title, Reason string
	// Kept is the form that failed, if it held a text that someone typed.
	Kept url.Values
}

func (c *Console) askToSignIn(v *visit) error {
	v.w.Header().Set("WWW-Authenticate", "Bearer")
	var view signInView
	if v.Method == http.MethodGet {
		view.Next = v.URL.RequestURI()
	} else if v.typed() != nil {
		return refusef(http.StatusUnauthorized, "you have been signed out, so nothing was done")
	}
	return c.render(v, http.StatusUnauthorized, "sign-in", view)
}

// frame is what every template receives: its own view, and what the layout shows around it.
type frame struct {
	View  any
	User  user
	Flash *flash
	// Aftermath is set if the flash has something to follow.
	Aftermath *aftermathView
	// Status is nil before signing in, and if the store does not answer.
	Status      *ops.Status
	Application string
	Version     string
	// Section is the first step of the path, and Here the whole address.
	Section, Here string
	Now           time.Time
}

// render shows the template of that name. Nothing is sent unless all of it can be.
func (c *Console) render(v *visit, status int, name string, view any) error {
	f := frame{View: view, User: v.user, Version: c.Version, Section: firstStep(v.URL.Path), Here: v.URL.RequestURI(), Now: time.Now()}
	if v.user.SignedIn() {
		f.Status, _ = c.status(v) // an error page must show without it
		path, _ := filepath.Abs(c.Engine.App().Path)
		f.Application = filepath.Base(filepath.Dir(path))
		if f.Flash = c.takeFlash(v); f.Flash != nil && f.Flash.Follow != "" {
			// The count may have to read many messages, so the script fetches it.
			f.Aftermath = &aftermathView{&ops.Aftermath{Waiting: true}, "/aftermath?" + f.Flash.Follow}
		}
	}
	t, err := c.template(name)
	if err != nil {
		return err
	}
	var html bytes.Buffer
	if err := t.Execute(&html, f); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = html.WriteTo(v.w) // the browser has gone
	return nil
}

// status is read once for a visit, so that a page agrees with its frame.
func (c *Console) status(v *visit) (_ *ops.Status, err error) {
	if v.status == nil {
		v.status, err = c.Operator.Status(v.Context())
	}
	return v.status, err
}

// template parses a page when it is first wanted.
func (c *Console) template(name string) (*template.Template, error) {
	if t, ok := c.templates.Load(name); ok {
		return t.(*template.Template), nil
	}
	t, err := template.New("layout.html").Funcs(c.functions()).
		ParseFS(templateFiles, "templates/layout.html", "templates/parts.html", "templates/"+name+".html")
	if err == nil {
		c.templates.Store(name, t)
	}
	return t, err
}

func (v *visit) redirect(target string) error {
	http.Redirect(v.w, v.Request, localPath(target), http.StatusSeeOther)
	return nil
}

// typingError separates a mistake in a form, which is shown beside it, from any other error.
func typingError(err error) (string, error) {
	if errors.Is(err, ops.ErrInvalid) {
		return err.Error(), nil
	}
	return "", err
}
