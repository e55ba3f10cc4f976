package ops

import (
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
	// Received counts documents, and the others deliveries. All but Suspended and
	// Queued are totals that outlive retention. Delivered leaves out error
	// messages, which count as Routed and only at their own ports as delivered.
	Suspended  int `json:"suspended"`
	Queued     int `json:"queued"`
	Delivered  int `json:"delivered"`
	Received   int `json:"received"`
	Routed     int `json:"routed"`
	Terminated int `json:"terminated"`
	// ConfigRefused says why a running engine refused the last edit of its configuration.
	ConfigRefused string `json:"config_refused,omitempty"`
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
	// Notes lists what is worth knowing, but needs nobody.
	Notes []Notice `json:"notes"`
}

// Counts counts deliveries by their state.
type Counts = box.Counts

// SendPort is the state of a send port.
type SendPort struct {
	PortState
	ServiceWindow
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

// ServiceWindow is the part of the day in which a port or location works, if it has one.
type ServiceWindow struct {
	Window       string `json:"window,omitempty"`
	WindowClosed bool   `json:"window_closed,omitempty"`
}

func describeWindow(w *config.Window, now time.Time) ServiceWindow {
	if w == nil {
		return ServiceWindow{}
	}
	return ServiceWindow{w.String(), !w.Open(now)}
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
	// Routed and Terminated are totals.
	Routed     int `json:"routed"`
	Terminated int `json:"terminated"`
}

// Location is the state of a receive location.
type Location struct {
	PortState
	ServiceWindow
	// Waiting counts the files in its folder while it is not taking them, up to 1,000.
	Waiting   int    `json:"waiting_files"`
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
	// Replies counts those for its callers, if they wait for any. They are found at the port caller:PORT/NAME.
	Replies *Counts `json:"replies,omitempty"`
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
		ConfigRefused: trouble(stored, engine.KindConfig, ""),
		Suspended:     stored.Suspended, Delivered: -stored.ErrorMessages, Store: box.Redact(app.Store), Time: o.local(stored.Now),
		SendPorts: map[string]SendPort{}, Groups: map[string]Group{}, ReceivePorts: map[string]ReceivePort{},
		Locations: map[string]Location{}, Causes: []Cause{}, Nodes: o.nodes(app, stored), Running: running(stored),
	}
	o.describeSendSide(s, app, states, stored)
	o.describeReceiveSide(s, app, states, stored)
	if err := o.describeFailures(ctx, s, stored); err != nil {
		return nil, err
	}
	s.Attention, s.Notes = attention(s, app, stored), notes(s, stored)
	return s, nil
}

func (o *Operator) storeStatus(ctx context.Context) (*box.Status, error) {
	if o.store == nil {
		return &box.Status{Now: time.Now()}, nil
	}
	return o.store.Status(ctx)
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
		port.Filter, port.ServiceWindow = p.Filter, describeWindow(p.Window, s.Time)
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
		s.Routed += p.Routed
		s.Terminated += p.Terminated
		if _, forCallers := box.CallerLocation(name); !forCallers && p.Queued+p.Suspended > 0 && app.SendPort(name) == nil && app.Group(name) == nil {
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
			Pipeline: switchesOf(l.Pipeline), ServiceWindow: describeWindow(l.Window, s.Time),
		}
		if location.State != string(config.Started) || location.WindowClosed {
			location.Waiting = waitingFiles(l)
		}
		if replies, hasHad := stored.SendPorts[box.CallerPort(l.ID())]; hasHad || l.Traits.Replies {
			location.Replies = &replies.Counts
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
		s.Queued += p.Queued
		s.Routed += p.Routed
		s.Terminated += p.Terminated
		if _, configured := s.ReceivePorts[name]; configured || p.Queued+p.Suspended > 0 {
			s.ReceivePorts[name] = ReceivePort{p.Suspended, p.Queued, p.Routed, p.Terminated}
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
