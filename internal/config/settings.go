// Package config reads postroom.yaml into one resolved application, which every
// command and the engine share.
package config

import (
	"cmp"
	"math"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/filter"
	"github.com/postroom-io/postroom/internal/quantity"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/transform"
)

// File is postroom.yaml as it is written. A zero value stands for the default.
type File struct {
	Store        string                        `yaml:"store,omitempty" variables:"late" doc:"A folder for SQLite, or a postgres:// address. Default ./data."`
	Schemas      []string                      `yaml:"schemas,omitempty" doc:"XSD files, and folders to search for them."`
	Timezone     string                        `yaml:"timezone,omitempty" doc:"The zone of service windows and of times that name none, such as Europe/Berlin or Local. Default UTC."`
	Retention    *quantity.Duration            `yaml:"retention,omitempty" doc:"How long finished messages stay searchable. Default 7d."`
	Console      string                        `yaml:"console,omitempty" doc:"The host:port of the console, or off. Default 127.0.0.1:8420."`
	ConsoleHosts []string                      `yaml:"console_hosts,omitempty" doc:"Further host names under which the console is reached, as through a proxy."`
	Limits       stage.Limits                  `yaml:"limits,omitempty" doc:"Limits on input, for every location that sets none of its own."`
	Culture      string                        `yaml:"culture,omitempty" doc:"The culture of the C# in maps, and of their sorting. Default en-US."`
	Functions    map[string]transform.Function `yaml:"functions,omitempty" doc:"Lookup tables that stand in for the methods of external assemblies, by Class.Method."`

	Receive map[string]*ReceivePortSettings `yaml:"receive,omitempty" doc:"Receive ports, by name."`
	Send    map[string]*SendPortSettings    `yaml:"send,omitempty" doc:"Send ports, by name."`
	Groups  map[string]*GroupSettings       `yaml:"groups,omitempty" doc:"Send port groups, by name."`
	Alerts  map[string]*AlertSettings       `yaml:"alerts,omitempty" doc:"Who is told of what needs attention, by name."`
}

// State is the state of a send port, a group or a location.
type State string

// The states. A location is never unenlisted.
const (
	Started    State = "started"
	Stopped    State = "stopped"    // a port or group queues; a location takes nothing
	Unenlisted State = "unenlisted" // subscribes to nothing
)

// ReceivePortSettings is one entry of the receive section.
type ReceivePortSettings struct {
	Disabled    string                       `yaml:"disabled,omitempty" variables:"prose" doc:"A reason why none of the port's locations is checked or run."`
	RouteFailed bool                         `yaml:"route_failed,omitempty" doc:"Publish what fails as an error message with the ErrorReport properties, in place of suspending it."`
	Maps        []MapSettings                `yaml:"maps,omitempty" doc:"The maps that change what the locations receive, before it is routed. Each takes one type."`
	ReplyMaps   []MapSettings                `yaml:"reply_maps,omitempty" doc:"The maps that change replies on their way to the callers of the locations."`
	Locations   map[string]*LocationSettings `yaml:"locations,omitempty" doc:"Where the port's messages come from, by name."`
}

// LocationSettings is one receive location.
type LocationSettings struct {
	Disabled      string                        `yaml:"disabled,omitempty" variables:"prose" doc:"A reason why the location is neither checked nor run."`
	State         State                         `yaml:"state,omitempty" enum:"started,stopped" doc:"A stopped location takes nothing."`
	Window        *Window                       `yaml:"window,omitempty" doc:"The part of each day in which the location takes messages."`
	Transports    Choice[adapter.ReceiveConfig] `yaml:",inline,omitempty"`
	Pipeline      ReceivePipeline               `yaml:"pipeline,omitempty" doc:"The receive pipeline. The default is BizTalk's XMLReceive."`
	ReplyPipeline SendPipeline                  `yaml:"reply_pipeline,omitempty" doc:"The send pipeline for replies to callers. By default they are sent as they are."`
}

// Adapter returns the location's transport. Only a disabled location may have none.
func (s *LocationSettings) Adapter() adapter.ReceiveConfig {
	_, transport := s.Transports.One()
	return transport
}

// Subscriber holds the settings that send ports and groups share.
type Subscriber struct {
	Disabled             string `yaml:"disabled,omitempty" variables:"prose" doc:"A reason why this is not checked, and subscribes to nothing."`
	Filter               string `yaml:"filter,omitempty" variables:"filter" doc:"Which messages to take, such as Region == \"EU\" and Total > 1000."`
	IgnoreCase           bool   `yaml:"ignore_case,omitempty" doc:"Compare text in the filter without regard to letter case."`
	IgnoreTrailingSpaces bool   `yaml:"ignore_trailing_spaces,omitempty" doc:"Compare text in the filter without regard to spaces at its end, as SQL Server does."`
	State                State  `yaml:"state,omitempty" enum:"started,stopped,unenlisted" doc:"Stopped queues its messages; unenlisted does not subscribe."`
}

func (s *Subscriber) textRules() filter.TextRules {
	return filter.TextRules{IgnoreCase: s.IgnoreCase, IgnoreTrailingSpaces: s.IgnoreTrailingSpaces}
}

// SendPortSettings is one entry of the send section.
type SendPortSettings struct {
	Subscriber    `yaml:",inline"`
	Transport     `yaml:",inline"`
	Backup        *Transport      `yaml:"backup,omitempty" doc:"A second transport, used once the first has run out of retries."`
	Priority      int             `yaml:"priority,omitempty" doc:"From 1, the most urgent, to 10. Default 5."`
	Ordered       bool            `yaml:"ordered,omitempty" doc:"Send one message at a time, in the order of publication."`
	StopOnFailure bool            `yaml:"stop_on_failure,omitempty" doc:"On an ordered port, hold everything behind a suspended message."`
	RouteFailed   bool            `yaml:"route_failed,omitempty" doc:"Publish what fails as an error message with the ErrorReport properties, in place of suspending it."`
	Window        *Window         `yaml:"window,omitempty" doc:"The part of each day in which the port sends."`
	Maps          []MapSettings   `yaml:"maps,omitempty" doc:"The maps that change messages before the pipeline. Each takes one type."`
	Pipeline      SendPipeline    `yaml:"pipeline,omitempty" doc:"The send pipeline. By default messages are sent as they are."`
	Batch         *Batch          `yaml:"batch,omitempty" doc:"Gather documents into one envelope."`
	ReplyPipeline ReceivePipeline `yaml:"reply_pipeline,omitempty" doc:"The receive pipeline for the destination's replies. The default is BizTalk's XMLReceive."`
	ReplyMaps     []MapSettings   `yaml:"reply_maps,omitempty" doc:"The maps that change the destination's replies, before they are routed."`
}

// Transport is where a port sends, and how hard it tries.
type Transport struct {
	Transports Choice[adapter.SendConfig] `yaml:",inline,omitempty"`
	Retry      Retry                      `yaml:"retry,omitempty" doc:"What to do when sending fails."`
}

// Adapter returns the chosen transport. A port that is disabled, or only holds its messages, has none.
func (t *Transport) Adapter() adapter.SendConfig {
	_, transport := t.Transports.One()
	return transport
}

// Retry says how often a transport tries again. Its defaults are BizTalk's.
type Retry struct {
	Count       *int               `yaml:"count,omitempty" doc:"Attempts after the first. Default 3."`
	Interval    *quantity.Duration `yaml:"interval,omitempty" doc:"The wait before the first retry. Default 5m."`
	Backoff     float64            `yaml:"backoff,omitempty" doc:"Each wait is this many times the one before. Default 1."`
	MaxInterval quantity.Duration  `yaml:"max_interval,omitempty" doc:"The longest wait that backoff leads to. Default 1h."`
}

// Wait returns the pause that follows a message's nth failure, counted from 1.
// It reports false if the retries are used up.
func (r Retry) Wait(failures int) (time.Duration, bool) {
	first := *cmp.Or(r.Interval, new(quantity.Duration(5*time.Minute)))
	longest := max(first, cmp.Or(r.MaxInterval, quantity.Duration(time.Hour)))
	growth := min(math.Pow(max(r.Backoff, 1), float64(failures-1)), math.MaxInt64)
	return time.Duration(min(float64(first)*growth, float64(longest))), failures <= *cmp.Or(r.Count, new(3))
}

// Batch says which documents a port gathers into one envelope, and when it closes one.
type Batch struct {
	Count         int               `yaml:"count,omitempty" doc:"Close a batch at this many documents."`
	Size          quantity.Size     `yaml:"size,omitempty" doc:"Close a batch when its documents reach this size, such as 10MB."`
	Age           quantity.Duration `yaml:"age,omitempty" doc:"Close a batch when its first document has waited this long. Default 1m; none with by_interchange."`
	By            []string          `yaml:"by,omitempty" doc:"Properties whose values all documents of a batch share."`
	ByInterchange bool              `yaml:"by_interchange,omitempty" doc:"Never mix documents that arrived in different interchanges."`
}

// GroupSettings is one entry of the groups section.
type GroupSettings struct {
	Subscriber `yaml:",inline"`
	Members    []string `yaml:"members,omitempty" doc:"The send ports that get what the group's filter matches."`
}
