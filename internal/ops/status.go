package ops

import (
	"cmp"
	"context"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/engine"
	"github.com/postroom-io/postroom/internal/message"
)

// exampleCauses is how many causes, the largest, get an example looked up.
const exampleCauses = 20

// Status is the state of a whole application.
type Status struct {
	// Suspended, Queued and Delivered count deliveries, and Received documents.
	// The last two are totals that outlive retention.
	Suspended int `json:"suspended"`
	Queued    int `json:"queued"`
	Delivered int `json:"delivered"`
	Received  int `json:"received"`
	// Running says whether any engine is alive.
	Running bool `json:"running"`
	// Store is the store's address, without its password.
	Store        string                 `json:"store"`
	Time         time.Time              `json:"time"`
	SendPorts    map[string]SendPort    `json:"send_ports"`
	Groups       map[string]Group       `json:"groups"`
	ReceivePorts map[string]ReceivePort `json:"receive_ports"`
	// Locations has keys of the form port/name.
	Locations map[string]Location `json:"locations"`
	// Causes groups what is suspended, largest first.
	Causes []Cause `json:"causes"`
	Nodes  []Node  `json:"nodes"`
	// Attention lists what an operator should look at, errors first.
	Attention []Notice `json:"attention"`
}

// Counts counts deliveries by their state.
type Counts = box.Counts

// SendPort is the state of a send port.
type SendPort struct {
	PortState
	Counts
	Transport string `json:"transport"`
	Address   string `json:"address"`
	Filter    string `json:"filter"`
	// Trouble is why the port cannot start, or the latest error of a retry.
	Trouble string `json:"trouble,omitempty"`
	// Oldest is when the oldest waiting message was published.
	Oldest        time.Time `json:"oldest,omitzero"`
	LastDelivered time.Time `json:"last_delivered,omitzero"`
}

// Group is the state of a send port group. It queues only while it is stopped.
type Group struct {
	PortState
	Queued  int      `json:"queued"`
	Filter  string   `json:"filter"`
	Members []string `json:"members"`
}

// ReceivePort counts what failed before it was published.
type ReceivePort struct {
	Suspended int `json:"suspended"`
	// Queued counts what has been resumed and waits for an engine.
	Queued int `json:"queued"`
}

// Location is the state of a receive location.
type Location struct {
	PortState
	Port      string `json:"port"`
	Name      string `json:"name"`
	Transport string `json:"transport"`
	Address   string `json:"address"`
	// Trouble is what keeps a running engine from receiving here.
	Trouble      string    `json:"trouble,omitempty"`
	Interchanges int       `json:"interchanges"`
	Documents    int       `json:"documents"`
	LastReceived time.Time `json:"last_received,omitzero"`
	Pipeline     Switches  `json:"pipeline"`
}

// Cause is what is suspended at one port with one failure code.
type Cause struct {
	Share
	Latest time.Time `json:"latest"`
	// Example is the newest of them, and Reason its failure. Only the largest
	// causes have one.
	Example message.ID `json:"example,omitzero"`
	Reason  string     `json:"reason"`
	Advice  string     `json:"advice"`
}

// Node is an engine that uses the store.
type Node struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	// Config is the fingerprint of its configuration and schemas.
	Config  string    `json:"config"`
	Started time.Time `json:"started"`
	Seen    time.Time `json:"seen"`
	Alive   bool      `json:"alive"`
	// Differs is set on a live node whose configuration is not the one here.
	Differs bool `json:"config_differs"`
}

// Status reports on the application. Its cost does not follow the number of messages.
func (o *Operator) Status(ctx context.Context) (*Status, error) {
	stored, err := o.storeStatus(ctx)
	if err != nil {
		return nil, err
	}
	app := o.app()
	states, err := o.states(ctx, app)
	if err != nil {
		return nil, err
	}
	s := &Status{
		Suspended: stored.Suspended, Store: box.Redact(app.Store), Time: o.local(stored.Now),
		SendPorts: map[string]SendPort{}, Groups: map[string]Group{}, ReceivePorts: map[string]ReceivePort{},
		Locations: map[string]Location{}, Causes: []Cause{}, Nodes: o.nodes(app, stored), Running: running(stored),
	}
	o.describeSendSide(s, app, states, stored)
	o.describeReceiveSide(s, app, states, stored)
	if err := o.describeFailures(ctx, s, stored); err != nil {
		return nil, err
	}
	s.Attention = attention(s, app, stored)
	return s, nil
}

func (o *Operator) storeStatus(ctx context.Context) (*box.Status, error) {
	if o.store == nil {
		return &box.Status{Now: time.Now()}, nil
	}
	return o.store.Status(ctx)
}

func running(stored *box.Status) bool {
	for _, node := range stored.Nodes {
		if node.Alive {
			return true
		}
	}
	return false
}

func (o *Operator) nodes(app *config.App, stored *box.Status) []Node {
	nodes := []Node{}
	var here string
	if running(stored) {
		here = app.Fingerprint()
	}
	for _, n := range stored.Nodes {
		nodes = append(nodes, Node{n.Name, n.Version, n.ConfigHash, o.local(n.Started), o.local(n.Seen), n.Alive, n.Alive && n.ConfigHash != here})
	}
	return nodes
}

// trouble returns what a live node reports about a port or location.
func trouble(stored *box.Status, kind, name string) string {
	for _, node := range stored.Nodes {
		for _, t := range node.Troubles {
			if node.Alive && t.Kind == kind && t.Name == name {
				return t.Text
			}
		}
	}
	return ""
}

func describeTransport(a adapter.Config) (transport, address string) {
	if a == nil {
		return "", ""
	}
	return a.Transport(), a.Address()
}

func (o *Operator) describeSendSide(s *Status, app *config.App, states portStates, stored *box.Status) {
	describe := func(name string, state PortState) SendPort {
		p := stored.SendPorts[name]
		return SendPort{
			PortState: state, Counts: p.Counts, Trouble: trouble(stored, engine.KindSend, name),
			Oldest: o.local(p.Oldest), LastDelivered: o.local(p.LastDelivered),
		}
	}
	for _, p := range app.SendPorts {
		port := describe(p.Name, states[target{engine.KindSend, p.Name}])
		port.Filter = p.Filter
		if p.Disabled == "" {
			port.Transport, port.Address = describeTransport(p.Adapter())
		}
		s.SendPorts[p.Name] = port
	}
	for _, g := range app.Groups {
		s.Groups[g.Name] = Group{states[target{engine.KindGroup, g.Name}], stored.SendPorts[g.Name].Queued, g.Filter, append([]string{}, g.Members...)}
	}
	for name, p := range stored.SendPorts {
		s.Queued += p.Queued
		s.Delivered += p.Delivered
		if p.Queued+p.Suspended > 0 && app.SendPort(name) == nil && app.Group(name) == nil {
			s.SendPorts[name] = describe(name, PortState{State: Removed})
		}
	}
}

func (o *Operator) describeReceiveSide(s *Status, app *config.App, states portStates, stored *box.Status) {
	for _, l := range app.Locations {
		received := stored.Locations[l.ID()]
		location := Location{
			PortState: states[target{engine.KindLocation, l.ID()}], Port: l.Port, Name: l.Name, Trouble: trouble(stored, engine.KindLocation, l.ID()),
			Interchanges: received.Interchanges, Documents: received.Documents, LastReceived: o.local(received.Last),
			Pipeline: switchesOf(l.Pipeline),
		}
		if l.Disabled == "" {
			location.Transport, location.Address = describeTransport(l.Adapter())
		}
		s.Locations[l.ID()], s.ReceivePorts[l.Port] = location, ReceivePort{}
	}
	for _, received := range stored.Locations {
		s.Received += received.Documents
	}
	for name, p := range stored.ReceivePorts {
		if s.Queued += p.Queued; p.Queued+p.Suspended > 0 {
			s.ReceivePorts[name] = ReceivePort{p.Suspended, p.Queued}
		}
	}
}

// describeFailures puts words to the counts of suspended and retrying messages.
func (o *Operator) describeFailures(ctx context.Context, s *Status, stored *box.Status) error {
	example := func(selection box.Query) (message.ID, string, error) {
		page, err := o.search(ctx, selection, Paging{Limit: 1})
		for _, entry := range page.Entries {
			if f := holdup(entry, selection); f != nil {
				return entry.ID(), f.Error(), nil
			}
		}
		return message.ID{}, "", err
	}
	var err error
	for i, c := range stored.Causes {
		cause := Cause{Share: share(c, box.Suspended), Latest: o.local(c.Changed), Advice: advice(c.Code)}
		if i < exampleCauses {
			if cause.Example, cause.Reason, err = example(c.Query()); err != nil {
				return err
			}
		}
		s.Causes = append(s.Causes, cause)
	}
	for name, port := range s.SendPorts {
		if port.Retrying > 0 && port.Trouble == "" {
			if _, port.Trouble, err = example(box.Query{State: box.Retrying, SendPort: name}); err != nil {
				return err
			}
			s.SendPorts[name] = port
		}
	}
	return nil
}

// History is the data for charts of throughput and backlog.
type History struct {
	StepSeconds int     `json:"step_seconds"`
	Points      []Point `json:"points"`
}

// Point is one step of a History.
type Point struct {
	Time time.Time `json:"time"`
	// Received and Delivered count what happened during the step.
	Received  int `json:"received"`
	Delivered int `json:"delivered"`
	// Queued and Suspended are the levels at its end.
	Queued    int `json:"queued"`
	Suspended int `json:"suspended"`
}

// History covers the span of time that ends now, an hour if it is 0, in at
// most about 120 steps.
func (o *Operator) History(ctx context.Context, span time.Duration) (*History, error) {
	const finest, longest, steps = 10 * time.Second, 7 * 24 * time.Hour, 120
	if span = cmp.Or(span, time.Hour); span < 0 || span > longest {
		return nil, refuse(ErrInvalid, "history is kept for 7 days; ask for a span up to that")
	}
	step := (span/steps + finest - 1).Truncate(finest)
	history := &History{StepSeconds: int(step.Seconds()), Points: []Point{}}
	if o.store == nil {
		return history, nil
	}
	samples, err := o.store.Samples(ctx, span, max(step, finest))
	for _, s := range samples {
		history.Points = append(history.Points, Point{o.local(s.Time), s.Received, s.Delivered, s.Queued, s.Suspended})
	}
	return history, err
}
