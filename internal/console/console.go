// Package console serves operators over HTTP: pages for people, JSON under
// /api/v1 for scripts, metrics and health checks. All of them act through
// package ops.
package console

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/ops"
)

// Engine is the running engine that the console belongs to.
type Engine interface {
	// App returns the configuration in force.
	App() *config.App
	// Reload puts the configuration file into force, or keeps the old one.
	Reload(ctx context.Context) error
	// Refresh puts into force the states that operators have switched.
	Refresh(ctx context.Context) error
	// Ready returns nil while the engine can take work.
	Ready() error
}

// Sessions remembers who has signed out, for all nodes and across restarts.
type Sessions interface {
	EndSession(ctx context.Context, id string, lifetime time.Duration) error
	SessionEnded(ctx context.Context, id string) (bool, error)
}

// Console is the web side of one engine. Set its fields, then call Serve.
type Console struct {
	Engine   Engine
	Operator *ops.Operator
	Sessions Sessions
	Tokens   Tokens
	// Address is what it listens on, as configured. A name there is one that it answers to.
	Address string
	Version string
	Log     *slog.Logger

	templates sync.Map // by page name
	// submissions lets once know a form that it has seen.
	submissions sync.Map
	// configuring makes each change of the file and its reload one step.
	configuring sync.Mutex
}

// Serve answers requests until ctx ends, and then gives those under way a
// moment to finish.
func (c *Console) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler:           c.handler(),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       15 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    256 << 10,
		ErrorLog:          slog.NewLogLogger(c.Log.Handler(), slog.LevelWarn),
	}
	defer server.Close()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return fmt.Errorf("serving the console: %w", err)
	case <-ctx.Done():
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = server.Shutdown(grace) // Close cuts off whatever is left
		return nil
	}
}

// page is a route for browsers.
type page struct {
	pattern string
	needs   role
	serve   func(*visit) error
}

func (c *Console) pages() []page {
	pages := []page{
		{"GET /sign-in", nobody, c.signInPage},
		{"POST /sign-in", nobody, c.signInForm},
		{"POST /sign-out", nobody, c.signOut},
		{"POST /name", operator, c.nameForm},
		{"GET /{$}", reader, c.overviewPage},
		{"GET /suspended", reader, c.suspendedPage},
		{"GET /find", reader, c.findPage},
		{"GET /messages", reader, c.messagesPage},
		{"GET /messages/{id}", reader, c.messagePage},
		{"GET /messages/{id}/body", reader, c.download},
		{"GET /messages/{id}/edit", operator, c.editPage},
		{"POST /messages/{id}/edit", operator, c.editForm},
		{"GET /interchanges", reader, c.interchangesPage},
		{"GET /interchanges/{id}", reader, c.interchangePage},
		{"GET /aftermath", reader, c.aftermathPage},
		{"GET /ports", reader, c.portsPage},
		{"POST /ports/state", operator, c.stateForm},
		{"POST /ports/pipeline", operator, c.pipelineForm},
		{"GET /schemas", reader, c.schemasPage},
		{"GET /maps", reader, c.mapsPage},
		{"GET /map", reader, c.mapPage},
		{"GET /map/xslt", reader, c.downloadSheet},
		{"GET /try", reader, c.tryPage},
		{"POST /try", reader, c.tryForm},
		{"GET /nodes", reader, c.nodesPage},
		{"GET /audit", reader, c.auditPage},
		{"/", reader, func(*visit) error { return refusef(http.StatusNotFound, "there is no page at this address") }},
	}
	for _, action := range c.bulkActions() {
		pages = append(pages, page{"GET " + action.Path(), operator, action.confirm}, page{"POST " + action.Path(), operator, action.perform})
	}
	return pages
}

func (c *Console) handler() http.Handler {
	site := http.NewServeMux()
	for _, p := range c.pages() {
		site.Handle(p.pattern, c.servePage(p))
	}
	site.Handle("/api/", c.apiHandler())
	site.Handle("GET /metrics", c.serveAPI(reader, c.metrics))
	site.HandleFunc("GET /static/{name}", serveAsset)

	// Probes use whatever name the platform likes, and learn nothing but up or down.
	root := http.NewServeMux()
	root.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	root.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if c.Engine.Ready() != nil {
			http.Error(w, "not ready", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	root.Handle("/", c.guard(site))
	return withSafeHeaders(root)
}

// visit is one request, and who made it.
type visit struct {
	*http.Request
	w      http.ResponseWriter
	user   user
	status *ops.Status
	// fields are those of a multipart form, as far as it has been read.
	fields url.Values
	// ending is set once a form has changed something.
	ending *ending
}

// refusal is an error that is the request's fault.
type refusal struct {
	status int
	reason string
}

func (r *refusal) Error() string { return r.reason }

func refusef(status int, format string, args ...any) error {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

// statusOf gives the HTTP status for an error, and logs one that is ours.
func (c *Console) statusOf(v *visit, err error) int {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.status
	}
	switch {
	case errors.Is(err, ops.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, ops.ErrInvalid):
		return http.StatusBadRequest
	case errors.Is(err, ops.ErrConflict):
		return http.StatusConflict
	}
	if v.Context().Err() == nil {
		c.Log.Error("a console request failed", "route", v.Pattern, "error", err)
	}
	return http.StatusInternalServerError
}
