package box

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/postroom-io/postroom/internal/message"
)

// Status is the state of the whole store.
type Status struct {
	Now       time.Time
	Suspended int
	// ErrorMessages counts those among the send ports' delivered messages.
	ErrorMessages int
	// SendPorts and ReceivePorts hold the ports that have had a delivery. Their
	// counts of finished deliveries are totals, which retention leaves alone.
	SendPorts, ReceivePorts map[string]PortStatus
	Locations               map[string]LocationStatus
	// Causes groups what is suspended, largest first.
	Causes []Cause
	Nodes  []NodeStatus
	// Crashes lists the nodes that were taken over from, having fallen silent within the last day. The latest is first.
	Crashes []NodeStatus
}

// Counts counts deliveries by state. Queued includes Retrying.
type Counts struct {
	Queued     int `json:"queued"`
	Retrying   int `json:"retrying"`
	Delivered  int `json:"delivered"`
	Suspended  int `json:"suspended"`
	Terminated int `json:"terminated"`
	Routed     int `json:"routed"`
}

func (c *Counts) add(state State, n int) {
	if state.waiting() {
		c.Queued += n
	}
	switch state { // the rest are waiting, or not counted
	case Retrying:
		c.Retrying += n
	case Delivered:
		c.Delivered += n
	case Suspended:
		c.Suspended += n
	case Terminated:
		c.Terminated += n
	case Routed:
		c.Routed += n
	}
}

// Add adds other's counts.
func (c *Counts) Add(other Counts) {
	c.Queued += other.Queued
	c.Retrying += other.Retrying
	c.Delivered += other.Delivered
	c.Suspended += other.Suspended
	c.Terminated += other.Terminated
	c.Routed += other.Routed
}

// PortStatus is the state of one port's deliveries.
type PortStatus struct {
	Counts
	// Oldest is when the oldest waiting message was published.
	Oldest        time.Time
	LastDelivered time.Time
}

// LocationStatus is what a receive location has received, and when it last did.
type LocationStatus struct {
	Interchanges, Documents int
	Last                    time.Time
}

// Cause is the deliveries suspended at one port for one reason.
type Cause struct {
	Side  Side
	Port  string
	Code  message.Code
	Count int
	// Changed is when the last of them was suspended.
	Changed time.Time
}

func largestFirst(a, b Cause) int {
	return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Port, b.Port), cmp.Compare(a.Side, b.Side), cmp.Compare(a.Code, b.Code))
}

// Query selects the cause's deliveries.
func (c Cause) Query() Query {
	if c.Side == ReceiveSide {
		return Query{State: Suspended, Side: c.Side, Code: c.Code, ReceivePort: c.Port}
	}
	return Query{State: Suspended, Side: c.Side, Code: c.Code, SendPort: c.Port}
}

// NodeStatus describes an engine. One that is not alive will soon be taken over.
type NodeStatus struct {
	ID, Name, Version, ConfigHash string
	Started, Seen                 time.Time
	Alive                         bool
	Troubles                      []Trouble
}

// Status reads counters, so its cost does not follow the number of messages.
func (s *Store) Status(ctx context.Context) (*Status, error) {
	r := s.read(ctx)
	now, err := r.now()
	if err != nil {
		return nil, err
	}
	counts, err := r.counts()
	if err != nil {
		return nil, err
	}
	status := &Status{
		Now: now.time(), SendPorts: map[string]PortStatus{}, ReceivePorts: map[string]PortStatus{}, Locations: map[string]LocationStatus{},
	}
	for _, c := range counts {
		if err := status.add(r, c); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(status.Causes, largestFirst)
	if status.Nodes, err = r.nodes(now); err == nil {
		status.Crashes, err = r.crashes(now)
	}
	return status, err
}

func (status *Status) add(r runner, c count) (err error) {
	side, name := c.queue.split()
	if side == locationSide {
		location := status.Locations[name]
		if c.state == interchangesReceived {
			location.Interchanges, location.Last = c.n, c.changed.time()
		} else {
			location.Documents = c.n
		}
		status.Locations[name] = location
		return nil
	}
	ports := status.SendPorts
	if side == ReceiveSide {
		ports = status.ReceivePorts
	}
	port := ports[name]
	port.add(c.state, c.n)
	switch {
	case c.state == Suspended:
		status.Suspended += c.n
		status.Causes = append(status.Causes, Cause{side, name, c.code, c.n, c.changed.time()})
	case c.state == Delivered:
		if last := c.changed.time(); last.After(port.LastDelivered) {
			port.LastDelivered = last
		}
		if c.code == errorMessages {
			status.ErrorMessages += c.n
		}
	case c.state.waiting() && port.Oldest.IsZero():
		port.Oldest, err = r.oldestWaiting(c.queue)
	}
	ports[name] = port
	return err
}

func (r runner) oldestWaiting(q queue) (time.Time, error) {
	var oldest instant
	err := r.query(`WITH waiting (state) AS (VALUES ('queued'), ('active'), ('retrying'), ('batching'), ('sealed'))
		SELECT published FROM chunk WHERE id = (SELECT min(
			(SELECT chunk FROM delivery d WHERE d.state = waiting.state AND d.queue = ? ORDER BY chunk LIMIT 1)) FROM waiting)`,
		string(q)).scan(&oldest)
	return oldest.time(), err
}

func (r runner) nodes(now instant) (nodes []NodeStatus, err error) {
	var n NodeStatus
	var started, seen instant
	var troubles []byte
	err = r.query("SELECT id, name, version, config, troubles, started, seen FROM node ORDER BY name, id").each(func() {
		n.Started, n.Seen, n.Alive = started.time(), seen.time(), now.sub(seen).Abs() <= defaultTiming.dead
		n.Troubles = nil
		_ = json.Unmarshal(troubles, &n.Troubles) // the next heartbeat mends them
		nodes = append(nodes, n)
	}, &n.ID, &n.Name, &n.Version, &n.ConfigHash, &troubles, &started, &seen)
	return nodes, err
}

const crashLifetime = 24 * time.Hour

func (r runner) crashes(now instant) (crashes []NodeStatus, err error) {
	var n NodeStatus
	var started, seen instant
	err = r.query("SELECT id, name, version, started, seen FROM crash WHERE seen > ? ORDER BY seen DESC, id", int64(now.add(-crashLifetime))).each(func() {
		n.Started, n.Seen = started.time(), seen.time()
		crashes = append(crashes, n)
	}, &n.ID, &n.Name, &n.Version, &started, &seen)
	return crashes, err
}
