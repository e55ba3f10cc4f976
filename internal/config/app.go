package config

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/filter"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/pipeline"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/transform"
	"github.com/postroom-io/postroom/internal/wording"
)

// App is a loaded application, with defaults filled in and paths made
// absolute. It never changes: a reload gives a new one.
type App struct {
	// Path is the configuration file, as it was named.
	Path string
	// Dir is the absolute path of its folder.
	Dir string
	// Store is a folder or a postgres:// address, which may hold a password.
	Store string
	// Console is the console's address, or "" if it is off.
	Console string
	// ConsoleHosts are further host names to which the console answers.
	ConsoleHosts []string
	Zone         *time.Location
	Retention    time.Duration

	Catalog *catalog.Catalog
	Scope   *filter.Scope

	// Locations, SendPorts, Groups and Alerts are in the order of the file.
	Locations []*Location
	SendPorts []*SendPort
	Groups    []*Group
	Alerts    []*Alert
	// Maps lists each use of a map by a port.
	Maps []PortMap

	// Problems includes warnings, and the problems of the schemas.
	Problems Problems

	parts   Parts
	text    []string
	schemas []string
	// mapFiles are those that the maps were made from, or that they looked for.
	mapFiles   []string
	mapOptions transform.Options
}

// StageSetup is what the application's pipelines are built against.
func (a *App) StageSetup() stage.Setup {
	return stage.Setup{Dir: a.Dir, Catalog: a.Catalog, Property: a.property}
}

func (a *App) property(name string) (message.Name, error) {
	definition, err := a.definition(name)
	return definition.Name, err
}

func (a *App) definition(name string) (message.Definition, error) {
	definition, _, err := a.Scope.Resolve(name)
	return definition, err
}

// Location is a receive location. If its port is disabled, so is it.
type Location struct {
	LocationSettings
	Port, Name  string
	RouteFailed bool
	// Receive is nil if the location is disabled.
	Receive *pipeline.Receive
	// Answer is the pipeline for replies, where callers wait for them.
	Answer *pipeline.Send
	// Context holds the properties that every interchange gets from the location.
	Context message.Context
	// Traits are those of its transport.
	Traits adapter.Traits
	// Signature changes when the transport has to be started afresh: when its
	// settings change, or a secret or certificate that they name.
	Signature uint64
	// Unready names a variable that the transport needs and that is not set. It must not be started.
	Unready error
}

// ID is port/name, which no other location has.
func (l *Location) ID() string { return l.Port + "/" + l.Name }

// WithPipeline returns a copy of the location that has those settings in place of its own.
func (a *App) WithPipeline(l *Location, settings ReceivePipeline) (_ *Location, err error) {
	changed := *l
	changed.Pipeline = settings
	changed.Receive, err = settings.Build(a.StageSetup())
	return &changed, err
}

func (l *Location) key() key { return key{"receive", l.Port, "locations", l.Name} }

// SendPort is a send port.
type SendPort struct {
	SendPortSettings
	Name string
	// Subscription is nil if the port has no filter, or is disabled.
	Subscription *filter.Filter
	// Send is nil if the port is disabled.
	Send *pipeline.Send
	// Replies is the location through which its destination's replies come in, or nil.
	Replies *Location
	// BatchBy holds the properties that Batch.By names.
	BatchBy []message.Name
	// Signature changes when the port has to be started afresh: when a transport
	// changes as a location's does, or the port's order or priority.
	Signature uint64
	// Unready says what the port lacks, if it must not be started: a variable that is not set, or a transport.
	Unready error
}

// Address says where the port sends, or is empty if it has no transport.
func (p *SendPort) Address() string {
	if transport := p.Adapter(); transport != nil {
		return transport.Address()
	}
	return ""
}

// Group is a send port group.
type Group struct {
	GroupSettings
	Name string
	// Subscription is nil if the group has no filter, or is disabled.
	Subscription *filter.Filter
	Ports        []*SendPort
}

// Location finds a location by port/name, by a name that only one has, or by
// the name of a port that has only one. Given "" it returns the first that is
// not disabled.
func (a *App) Location(name string) (*Location, error) {
	for _, l := range a.ReplyLocations() {
		if l.Port == name || l.ID() == name {
			return l, nil
		}
	}
	for _, matches := range []func(*Location) bool{
		func(l *Location) bool { return l.ID() == name },
		func(l *Location) bool { return l.Name == name },
		func(l *Location) bool { return l.Port == name },
		func(l *Location) bool { return name == "" && l.Disabled == "" },
	} {
		found := slices.DeleteFunc(slices.Clone(a.Locations), func(l *Location) bool { return !matches(l) })
		if len(found) > 1 && name != "" {
			return nil, fmt.Errorf("%q could be any of the locations %s; name one in full", name, strings.Join(ids(found), ", "))
		}
		if len(found) > 0 {
			return found[0], nil
		}
	}
	if name == "" {
		return nil, fmt.Errorf("%s has no receive location that can be used; add one under receive", a.Path)
	}
	return nil, fmt.Errorf("%s has no location %q; %s", a.Path, name, wording.Suggest(name, ids(a.Locations)))
}

func ids(locations []*Location) []string {
	names := make([]string, len(locations))
	for i, l := range locations {
		names[i] = l.ID()
	}
	return names
}

// SendPort returns the send port of that name, or nil.
func (a *App) SendPort(name string) *SendPort {
	if i := slices.IndexFunc(a.SendPorts, func(p *SendPort) bool { return p.Name == name }); i >= 0 {
		return a.SendPorts[i]
	}
	return nil
}

// Group returns the group of that name, or nil.
func (a *App) Group(name string) *Group {
	if i := slices.IndexFunc(a.Groups, func(g *Group) bool { return g.Name == name }); i >= 0 {
		return a.Groups[i]
	}
	return nil
}
