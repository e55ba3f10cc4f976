package console

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/engine"
	"github.com/postroom-io/postroom/internal/ops"
)

// setting is one switch of a receive pipeline that the console can change.
type setting struct {
	// Name is the key in postroom.yaml.
	Name, Label, Help string
	Value             *bool
}

// On is for templates, to which any pointer is true.
func (s setting) On() bool { return *s.Value }

func settingsOf(s *ops.Switches) []setting {
	return []setting{
		{"recoverable", "Recoverable interchange", "A bad document is suspended alone, and the rest go on.", &s.Recoverable},
		{"validate", "Validate documents", "Each is checked against its own schema.", &s.Validate},
		{"validate_envelope", "Validate envelopes", "Header, trailer and the xs:any rules are checked.", &s.ValidateEnvelope},
		{"allow_unrecognized", "Allow unrecognized messages", "A document with no schema is published as it is.", &s.AllowUnrecognized},
	}
}

type portsView struct {
	narrowing
	Locations         []locationView
	SendPorts, Groups []string
	File              string
}

type locationView struct {
	ID string
	ops.Location
	Settings []setting
	// Shared is set where its receive port, by which suspensions are counted, has other locations.
	Shared bool
}

func (c *Console) portsPage(v *visit) error {
	status, err := c.status(v)
	if err != nil {
		return err
	}
	view := portsView{narrowing: narrowingOf(v), File: baseName(c.Engine.App().Path)}
	view.Match = config.OwnerOfReplies(view.Match)
	shown := func(names iter.Seq[string]) []string {
		return narrow(&view.narrowing, slices.Sorted(names), func(name string) string { return name })
	}
	perPort := map[string]int{}
	for _, l := range status.Locations {
		perPort[l.Port]++
	}
	for _, id := range shown(maps.Keys(status.Locations)) {
		l := status.Locations[id]
		view.Locations = append(view.Locations, locationView{id, l, settingsOf(&l.Pipeline), perPort[l.Port] > 1})
	}
	view.SendPorts, view.Groups = shown(maps.Keys(status.SendPorts)), shown(maps.Keys(status.Groups))
	return c.render(v, http.StatusOK, "ports", view)
}

// narrowing cuts a page's lists down to the names that contain Match.
type narrowing struct {
	Match string
	// Hidden counts those that match but are left out, to keep the page quick.
	Hidden int
}

func narrowingOf(v *visit) narrowing {
	return narrowing{Match: strings.TrimSpace(v.URL.Query().Get("name"))}
}

func narrow[T any](n *narrowing, list []T, name func(T) string) []T {
	const most = 100
	list = slices.DeleteFunc(list, func(item T) bool { return !strings.Contains(strings.ToLower(name(item)), strings.ToLower(n.Match)) })
	// A whole name comes first, so it is shown however many others contain it.
	slices.SortStableFunc(list, func(a, b T) int { return flagValue(name(b) == n.Match) - flagValue(name(a) == n.Match) })
	n.Hidden += max(len(list)-most, 0)
	return list[:min(len(list), most)]
}

type stateRequest struct {
	// Kind is send, group or location. It is needed only where two share a name.
	Kind string `json:"kind,omitempty"`
	Name string `json:"name"`
	Verb string `json:"verb"`
}

// switchPort returns once this engine has taken up the state. Others do within a second.
func (c *Console) switchPort(v *visit, r stateRequest) (*ops.Switched, error) {
	result, err := c.Operator.Switch(v.Context(), r.Kind, r.Name, r.Verb, v.actor())
	if err != nil {
		return nil, err
	}
	return result, c.Engine.Refresh(v.Context())
}

func (c *Console) stateForm(v *visit) error {
	form, err := readForm(v)
	if err != nil {
		return err
	}
	result, err := c.switchPort(v, stateRequest{form.Get("kind"), form.Get("name"), form.Get("verb")})
	if err != nil {
		return err
	}
	state := result.Changes[0].To
	if result.Changes[0].Kind == engine.KindLocation {
		state = map[string]string{"started": "enabled", "stopped": "disabled"}[state]
	}
	return c.done(v, form.Get("back"), flash{Text: fmt.Sprintf("%s is %s.", form.Get("name"), state), Notes: result.Notes})
}

func (c *Console) pipelineForm(v *visit) error {
	form, err := readForm(v)
	if err != nil {
		return err
	}
	result, err := c.setPipeline(v, form.Get("location"), func(switches *ops.Switches) {
		// Only what this operator changed is written, lest an old page undo someone else's change.
		for _, s := range settingsOf(switches) {
			if on := form.Has(s.Name); on != slices.Contains(form["was"], s.Name) {
				*s.Value = on
			}
		}
	})
	if err != nil {
		return err
	}
	text := fmt.Sprintf("Saved in %s, and now in force at %s.", baseName(c.Engine.App().Path), result.Location)
	return c.done(v, form.Get("back"), flash{Text: text, Notes: result.Notes})
}

// pipelineState is a location's switches as they are in force after a change.
type pipelineState struct {
	Location string       `json:"location"`
	Pipeline ops.Switches `json:"pipeline"`
	Notes    []string     `json:"notes"`
}

// setPipeline returns only once the engine runs with the changes.
func (c *Console) setPipeline(v *visit, name string, change func(*ops.Switches)) (*pipelineState, error) {
	c.configuring.Lock()
	defer c.configuring.Unlock()
	ctx := context.WithoutCancel(v.Context()) // a browser that leaves must not stop us between the file and the engine

	// The file is the truth, and may have been edited since the engine last looked.
	if err := c.Engine.Reload(ctx); err != nil {
		return nil, refusef(http.StatusConflict, "nothing was changed, because the configuration on disk cannot be loaded: %v", err)
	}
	location, err := c.Engine.App().Location(name)
	if err != nil || name == "" {
		return nil, refusef(http.StatusNotFound, "there is no location %q; give it as port/name", name)
	}
	status, err := c.Operator.Status(ctx)
	if err != nil {
		return nil, err
	}
	result := &pipelineState{Location: location.ID(), Pipeline: status.Locations[location.ID()].Pipeline, Notes: []string{}}
	change(&result.Pipeline)
	if err := c.Operator.SetPipeline(ctx, location.ID(), result.Pipeline, v.actor()); err != nil {
		return nil, err
	}
	if err := c.Engine.Reload(ctx); err != nil {
		return nil, refusef(http.StatusConflict, "the change is saved, but is not in force, because the configuration no longer loads: %v", err)
	}
	if n := status.ReceivePorts[location.Port].Suspended; n > 0 {
		result.Notes = append(result.Notes, fmt.Sprintf("Receive port %s has %s. Resume them to run them with these settings.", location.Port, counted(n, "suspended message")))
	}
	if len(status.Nodes) > 1 {
		result.Notes = append(result.Notes, "Nodes that have their own copy of the file need the same change.")
	}
	return result, nil
}
