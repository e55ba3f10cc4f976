package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/engine"
	"github.com/postroom-io/postroom/internal/route"
)

// The states of a port beside those that config.State names.
const (
	Disabled = "disabled" // in the configuration, which alone can undo that
	Removed  = "removed"  // from the configuration, though the store holds work for it
)

// PortState is the state of a send port, a group or a location.
type PortState struct {
	// State is started, stopped, unenlisted, disabled or removed.
	State string `json:"state"`
	// Configured is the state in the file, where an operator has set another.
	Configured string `json:"configured,omitempty"`
	// Reason says why it is disabled.
	Reason string `json:"reason,omitempty"`
}

type target struct{ kind, name string }

func (t target) String() string {
	return strings.Replace(t.kind, engine.KindSend, "send port", 1) + " " + t.name
}

type portStates map[target]PortState

// states gives the state in force of everything that is configured.
func (o *Operator) states(ctx context.Context, app *config.App) (portStates, error) {
	inForce, err := o.statesInForce(ctx, app)
	states := portStates{}
	describe := func(t target, state, configured config.State, disabled string) {
		switch {
		case disabled != "":
			states[t] = PortState{State: Disabled, Reason: disabled}
		case state != configured:
			states[t] = PortState{State: string(state), Configured: string(configured)}
		default:
			states[t] = PortState{State: string(state)}
		}
	}
	for _, p := range app.SendPorts {
		describe(target{engine.KindSend, p.Name}, inForce.Subscribers[p.Name], p.State, p.Disabled)
	}
	for _, g := range app.Groups {
		describe(target{engine.KindGroup, g.Name}, inForce.Subscribers[g.Name], g.State, g.Disabled)
	}
	for _, l := range app.Locations {
		describe(target{engine.KindLocation, l.ID()}, inForce.Locations[l.ID()], l.State, l.Disabled)
	}
	return states, err
}

func (o *Operator) statesInForce(ctx context.Context, app *config.App) (engine.States, error) {
	if o.store == nil {
		return engine.StatesOf(app, nil), nil
	}
	switches, err := o.store.Switches(ctx)
	return engine.StatesOf(app, switches), err
}

// router routes as an engine with this configuration would now.
func (o *Operator) router(ctx context.Context, app *config.App) (*route.Router, error) {
	states, err := o.statesInForce(ctx, app)
	return route.NewRouter(app, states.Subscribers), err
}

// Switched is the result of Switch.
type Switched struct {
	Changes []Change `json:"changes"`
	// Running says whether there is an engine, which follows within a second.
	Running bool     `json:"running"`
	Notes   []string `json:"notes"`
}

// Change is one thing's state before and after. The two may be the same.
type Change struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	From string `json:"from"`
	To   string `json:"to"`
}

// Switch starts, stops or unenlists a send port or group, or enables or
// disables a location. The state holds until the one in the file is edited.
// Kind may be empty where the name says which is meant, and the name of a
// receive port stands for all its locations.
func (o *Operator) Switch(ctx context.Context, kind, name, verb, actor string) (*Switched, error) {
	wanted, known := map[string]config.State{
		"start": config.Started, "enable": config.Started, "stop": config.Stopped, "disable": config.Stopped, "unenlist": config.Unenlisted,
	}[verb]
	if !known {
		return nil, refuse(ErrInvalid, "%q is not something to do to a port; give start, stop, unenlist, enable or disable", verb)
	}
	app := o.app()
	states, err := o.states(ctx, app)
	if err != nil {
		return nil, err
	}
	targets, err := findTargets(app, kind, name, verb)
	if err != nil {
		return nil, err
	}
	usable := slices.DeleteFunc(slices.Clone(targets), func(t target) bool { return states[t].State == Disabled })
	if len(usable) == 0 {
		return nil, refuse(ErrConflict, "%s is disabled in %s (%s); remove its disabled line first", targets[0], app.Path, states[targets[0]].Reason)
	}
	if port := app.SendPort(name); port != nil && targets[0].kind == engine.KindSend && wanted == config.Started && port.Adapter() == nil {
		return nil, refuse(ErrConflict, "%s has no transport, and only holds its messages; give it one in %s first", targets[0], app.Path)
	}
	result := &Switched{Notes: []string{}}
	for _, t := range usable {
		before := states[t]
		result.Changes = append(result.Changes, Change{t.kind, t.name, before.State, string(wanted)})
		if before.State == string(wanted) {
			continue
		}
		configured := cmp.Or(before.Configured, before.State)
		err := o.store.SetSwitch(ctx, box.Switch{Kind: t.kind, Name: t.name, State: string(wanted), Configured: configured},
			box.Audit{Actor: actor, Action: verb, Target: t.String()})
		if err != nil {
			return nil, err
		}
	}
	stored, err := o.storeStatus(ctx)
	if err != nil {
		return nil, err
	}
	if targets[0].kind != engine.KindLocation {
		result.Notes = append(result.Notes, queueNotes(wanted, stored.SendPorts[name].Counts)...)
	}
	if result.Running = running(stored); !result.Running {
		result.Notes = append(result.Notes, "No engine is running; this takes effect when `postroom run` starts one.")
	}
	return result, nil
}

func queueNotes(state config.State, c box.Counts) (notes []string) {
	switch state {
	case config.Stopped:
		notes = append(notes, "It still subscribes; its messages wait until it is started.")
	case config.Unenlisted:
		notes = append(notes, "It no longer subscribes; a message that no other port takes will be suspended.")
	}
	if c.Queued > 0 {
		notes = append(notes, fmt.Sprintf("%s in its queue.", messagesAre(c.Queued)))
	}
	if c.Suspended > 0 && state == config.Started {
		notes = append(notes, fmt.Sprintf("%s suspended there, and will not be sent until resumed.", messagesAre(c.Suspended)))
	}
	return notes
}

// findTargets lets the verb choose where a send port and a location share a name.
func findTargets(app *config.App, kind, name, verb string) ([]target, error) {
	var senders, locations []target
	var names []string
	for _, p := range app.SendPorts {
		names, senders = append(names, p.Name), append(senders, target{engine.KindSend, p.Name})
	}
	for _, g := range app.Groups {
		names, senders = append(names, g.Name), append(senders, target{engine.KindGroup, g.Name})
	}
	senders = slices.DeleteFunc(senders, func(t target) bool { return t.name != name || kind != "" && kind != t.kind })
	var ambiguous error
	if kind == "" || kind == engine.KindLocation {
		for _, l := range app.Locations {
			if names = append(names, l.ID()); l.Port == name {
				locations = append(locations, target{engine.KindLocation, l.ID()})
			}
		}
		if locations == nil && slices.ContainsFunc(app.Locations, func(l *config.Location) bool { return l.ID() == name || l.Name == name }) {
			var l *config.Location
			if l, ambiguous = app.Location(name); ambiguous == nil {
				locations = []target{{engine.KindLocation, l.ID()}}
			}
		}
	}
	forLocations := verb == "enable" || verb == "disable"
	switch {
	case len(senders) > 0 && !forLocations:
		return senders, nil
	case ambiguous != nil:
		return nil, refuse(ErrInvalid, "%v", ambiguous)
	case len(locations) > 0 && verb == "unenlist":
		return nil, refuse(ErrInvalid, "%s subscribes to nothing, so it cannot be unenlisted; disable it", locations[0])
	case len(locations) > 0:
		return locations, nil
	case len(senders) > 0:
		return nil, refuse(ErrInvalid, "only a location can be %sd; start, stop or unenlist %s", verb, senders[0])
	}
	return nil, refuse(ErrNotFound, "%s has no port, group or location %q%s", app.Path, name, choices(names))
}

// Switches are the settings of a receive pipeline that are either on or off.
type Switches struct {
	PassThrough       bool `json:"pass_through"`
	Recoverable       bool `json:"recoverable"`
	Validate          bool `json:"validate"`
	ValidateEnvelope  bool `json:"validate_envelope"`
	AllowUnrecognized bool `json:"allow_unrecognized"`
}

func switchesOf(s config.ReceivePipeline) Switches {
	return Switches{s.PassThrough, s.Recoverable, s.Validate, s.ValidateEnvelope, s.AllowUnrecognized}
}

// applyTo returns a location with these switches in place of its own.
func (s Switches) applyTo(app *config.App, l *config.Location) (*config.Location, error) {
	settings := l.Pipeline
	settings.PassThrough, settings.Recoverable, settings.AllowUnrecognized = s.PassThrough, s.Recoverable, s.AllowUnrecognized
	settings.Validate, settings.ValidateEnvelope = s.Validate, s.ValidateEnvelope
	changed, err := app.WithPipeline(l, settings)
	if err != nil {
		return nil, refuse(ErrInvalid, "%v", err)
	}
	return changed, nil
}

// SetPipeline writes those of a location's switches that change to the
// configuration file. They take effect when the engine reloads it.
func (o *Operator) SetPipeline(ctx context.Context, location string, wanted Switches, actor string) error {
	app := o.app()
	l, err := app.Location(location)
	if err != nil {
		return refuse(ErrNotFound, "%v", err)
	}
	if _, err := wanted.applyTo(app, l); err != nil {
		return err
	}
	now := switchesOf(l.Pipeline)
	for _, s := range []struct {
		name     string
		from, to bool
	}{
		{"pass_through", now.PassThrough, wanted.PassThrough},
		{"recoverable", now.Recoverable, wanted.Recoverable},
		{"validate", now.Validate, wanted.Validate},
		{"validate_envelope", now.ValidateEnvelope, wanted.ValidateEnvelope},
		{"allow_unrecognized", now.AllowUnrecognized, wanted.AllowUnrecognized},
	} {
		if s.from == s.to {
			continue
		}
		if err := app.SetPipelineSwitch(l.Port, l.Name, s.name, s.to); err != nil {
			return refuse(ErrConflict, "%v", err)
		}
		err := o.store.Record(ctx, box.Audit{Actor: actor, Action: "set", Target: fmt.Sprintf("location %s: %s: %t", l.ID(), s.name, s.to)})
		if err != nil {
			return err
		}
	}
	return nil
}
