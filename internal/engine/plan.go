package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/route"
)

// States holds the state of everything that has one.
type States struct {
	// Subscribers holds send ports and groups, by name.
	Subscribers map[string]config.State
	// Locations holds locations, by ID.
	Locations map[string]config.State
	// outdated are the switches whose configured state has since been edited.
	outdated []box.Switch
}

// StatesOf lays what operators have switched over what the file says. A switch
// holds until that state is next edited in the file.
func StatesOf(app *config.App, switches []box.Switch) States {
	s := States{Subscribers: map[string]config.State{}, Locations: map[string]config.State{}}
	for _, p := range app.SendPorts {
		s.Subscribers[p.Name] = p.State
	}
	for _, g := range app.Groups {
		s.Subscribers[g.Name] = g.State
	}
	for _, l := range app.Locations {
		s.Locations[l.ID()] = l.State
	}
	for _, sw := range switches {
		states := s.Subscribers
		if sw.Kind == KindLocation {
			states = s.Locations
		}
		switch configured, exists := states[sw.Name]; {
		case configured == config.State(sw.Configured):
			states[sw.Name] = config.State(sw.State)
		case exists:
			s.outdated = append(s.outdated, sw)
		}
	}
	return s
}

// plan is what the engine goes by at one moment. It never changes, so that one
// interchange is routed by one plan from its first document to its last.
type plan struct {
	app       *config.App
	states    States
	receiver  *route.Receiver
	locations map[string]*config.Location
	ports     map[string]*config.SendPort
}

// adopt puts app in force, with the states that the store holds now.
func (e *Engine) adopt(ctx context.Context, app *config.App) error {
	switches, err := e.store.Switches(ctx)
	if err != nil {
		return err
	}
	states := StatesOf(app, switches)
	for _, sw := range states.outdated {
		if err := e.store.ClearSwitch(ctx, sw); err != nil {
			return err
		}
	}
	if old := e.plan.Load(); old != nil && old.app == app &&
		maps.Equal(old.states.Subscribers, states.Subscribers) && maps.Equal(old.states.Locations, states.Locations) {
		return nil
	}
	p := &plan{
		app: app, states: states,
		receiver:  &route.Receiver{App: app, Router: route.NewRouter(app, states.Subscribers), Store: e.store, TempDir: e.tempDir},
		locations: map[string]*config.Location{}, ports: map[string]*config.SendPort{},
	}
	for _, port := range app.SendPorts {
		p.ports[port.Name] = port
	}
	for _, l := range app.Locations {
		p.locations[l.ID()] = l
	}
	e.plan.Store(p)
	select {
	case e.changed <- struct{}{}:
	default:
	}
	return nil
}

// Refresh takes up the states that operators have switched. The engine does so
// by itself within a second; a caller in the same process need not wait for that.
func (e *Engine) Refresh(ctx context.Context) error {
	e.planning.Lock()
	defer e.planning.Unlock()
	return e.adopt(ctx, e.App())
}

// Reload reads the configuration and the schemas again. If they have an error,
// it is returned and the old ones stay in force.
func (e *Engine) Reload(ctx context.Context) error {
	e.planning.Lock()
	defer e.planning.Unlock()
	old := e.App()
	stamp := e.watched.Stamp() // taken first, so that a save during the load is noticed
	app, err := old.Reload()
	e.watched = cmp.Or(app, e.watched)
	if err == nil && app.Store != old.Store {
		err = errors.New("the store cannot be changed while the engine runs; restart it")
	}
	if err != nil {
		e.stamp = stamp
		err = fmt.Errorf("not reloaded, so the previous configuration stays in force: %w", err)
		e.setTrouble(subject{KindConfig, old.Path}, err)
		return err
	}
	if err := e.adopt(ctx, app); err != nil {
		return fmt.Errorf("not reloaded yet: %w", err)
	}
	e.stamp = stamp
	e.setTrouble(subject{KindConfig, old.Path}, nil)
	e.node.SetConfigHash(app.Fingerprint())
	e.log.Info("configuration reloaded", "file", app.Path)
	if app.Console != old.Console {
		e.log.Warn("the console keeps its address until the engine is restarted")
	}
	e.logWarnings(app)
	return nil
}

func (e *Engine) logWarnings(app *config.App) {
	for _, p := range app.Problems {
		e.log.Warn(p.Message, "file", p.File, "line", p.Line)
	}
}

// catchUp takes up changes at once. People mend the configuration and resume a
// message in the same second, and it must not fail again on what they mended.
func (e *Engine) catchUp(ctx context.Context) error {
	if _, changed := e.filesChanged(); changed {
		_ = e.Reload(ctx) // Reload reports a bad file, and the old one stays
	}
	return e.Refresh(ctx)
}

func (e *Engine) filesChanged() (stamp uint64, changed bool) {
	e.planning.Lock()
	defer e.planning.Unlock()
	stamp = e.watched.Stamp()
	return stamp, stamp != e.stamp
}

// watchFiles reloads when the files have changed and then been still for a
// second, so that one caught half written is not taken for the whole.
func (e *Engine) watchFiles(ctx context.Context) {
	var previous uint64
	for pause(ctx, tick) {
		stamp, changed := e.filesChanged()
		if changed && stamp == previous {
			_ = e.Reload(ctx) // Reload reports a bad file, and one that met a store outage is tried again
		}
		previous = stamp
	}
}
