// Package engine runs an application: it takes interchanges from its receive
// locations into the MessageBox, and sends what the MessageBox holds for its ports.
package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/crashguard"
	"github.com/postroom-io/postroom/internal/spool"
)

// Options describe the node that an engine is.
type Options struct {
	Node, Version string
	Log           *slog.Logger
}

// Engine is one node. Open it, call Run or RunUntilIdle once, and close it. Its
// other methods are safe to call meanwhile.
type Engine struct {
	store *box.Store
	node  *box.Node
	guard *crashguard.Guard
	log   *slog.Logger
	// stateDir lasts from run to run. tempDir is empty for the system's folder.
	stateDir, tempDir string
	// alone is set on SQLite, where there can be no other node.
	alone bool

	plan atomic.Pointer[plan]
	// planning is held to replace the plan, and guards watched and stamp.
	planning sync.Mutex
	// watched is the application that was last read, well or not, and stamp
	// is what its files were like then.
	watched *config.App
	stamp   uint64
	// changed wakes the supervisor.
	changed chan struct{}
	running atomic.Bool
	// opening holds the listening locations that have neither begun to listen nor failed to.
	opening sync.Map

	troubles   sync.Map // subject to text
	priorities priorities
	// retryAfter holds, by address, the time until which a destination has asked to be left alone.
	retryAfter sync.Map
	inputs     inputLimits
	// tally is set by RunUntilIdle, whose summary stands in for the log.
	tally    *tally
	progress progress
}

// Open opens the application's store, creating it if need be, and joins it as a node.
func Open(ctx context.Context, app *config.App, o Options) (*Engine, error) {
	e := &Engine{
		log: o.Log, alone: !box.IsPostgres(app.Store), watched: app, stamp: app.Stamp(),
		changed: make(chan struct{}, 1), inputs: newInputLimits(),
	}
	var err error
	if e.store, err = box.Open(ctx, app.Store); err != nil {
		return nil, err
	}
	if e.node, err = e.store.Join(ctx, box.NodeOptions{Name: o.Node, Version: o.Version, ConfigHash: app.Fingerprint(), Log: o.Log}); err != nil {
		return nil, errors.Join(err, e.store.Close())
	}
	if e.stateDir = app.Dir; e.alone {
		// The store's disk is sized for the messages; the system's temporary folder may be memory.
		e.stateDir, e.tempDir = app.Store, filepath.Join(app.Store, "spool")
		err = prepareSpoolFolder(e.tempDir)
	}
	if err == nil {
		e.openGuard()
		err = e.adopt(ctx, app)
	}
	if err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return e, nil
}

// prepareSpoolFolder removes only the temporary files that a crash left. A
// folder of that name may also be the user's, and hold input.
func prepareSpoolFolder(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	left, err := fs.Glob(os.DirFS(dir), spool.Pattern)
	for _, name := range left {
		err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
	}
	return err
}

// Close leaves the store, handing this node's work back at once.
func (e *Engine) Close() error { return errors.Join(e.guard.Close(), e.node.Close(), e.store.Close()) }

// App returns the application in force.
func (e *Engine) App() *config.App { return e.plan.Load().app }

// Store returns the MessageBox.
func (e *Engine) Store() *box.Store { return e.store }

// Ready returns nil while the engine runs and reaches its store, or else says why not.
func (e *Engine) Ready() error {
	if !e.running.Load() {
		return errors.New("the engine is starting or stopping")
	}
	for location := range e.opening.Range {
		return fmt.Errorf("%s is not listening yet", location)
	}
	if err := e.node.Err(); err != nil {
		return fmt.Errorf("the store does not answer: %w", err)
	}
	return nil
}

// The kinds of thing that have a state or a trouble, as the store names them.
const (
	KindSend     = "send"
	KindGroup    = "group"
	KindLocation = "location"
	KindConfig   = "config"
	KindStore    = "store"
	KindAlert    = "alert"
)

// subject is a port, a location or another part of the engine.
type subject struct{ kind, name string }

func (s subject) String() string {
	attr := s.attr()
	return fmt.Sprintf("%s %q", attr.Key, attr.Value)
}

func (s subject) attr() slog.Attr {
	if s.kind == KindSend {
		return slog.String("port", s.name)
	}
	return slog.String(s.kind, s.name)
}

// setTrouble records what keeps the subject from working, or with nil that it
// works. Operators see it in the status, and the log gets each change once.
func (e *Engine) setTrouble(s subject, trouble error) {
	e.opening.Delete(s)
	if trouble == nil {
		if e.dropTrouble(s) {
			e.log.Info("the trouble is over", s.attr())
		}
	} else if before, _ := e.troubles.Swap(s, trouble.Error()); before != trouble.Error() {
		e.node.SetTrouble(s.kind, s.name, trouble.Error())
		e.log.Error("cannot work", s.attr(), "error", trouble)
	}
}

// SetAlertTrouble records why an alert cannot be sent, or with nil that it can.
func (e *Engine) SetAlertTrouble(name string, trouble error) {
	e.setTrouble(subject{KindAlert, name}, trouble)
}

func (e *Engine) dropTrouble(s subject) bool {
	e.opening.Delete(s)
	_, had := e.troubles.LoadAndDelete(s)
	if had {
		e.node.SetTrouble(s.kind, s.name, "")
	}
	return had
}

func (e *Engine) env(s subject) adapter.Env {
	return adapter.Env{
		Name: s.name, Log: e.log.With(s.attr()), TempDir: e.tempDir, StoreID: e.node.StoreID(), StateDir: e.stateDir, Alone: e.alone,
		Health: func(trouble error) { e.setTrouble(s, trouble) },
	}
}

// pause waits for d, and reports false if ctx ended first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
