package console

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/ops"
)

// diagram shows locations on one side of the MessageBox and send ports on the other.
type diagram struct{ In, Out side }

// side is a column of boxes of one height, each with a wire to the middle.
type side struct {
	Stations []station
	// More counts those left out. They share a last box.
	More int
	// Height is that of the whole column, in the pixels that the wires are drawn in.
	Height int
	Inward bool
}

type station struct {
	Name, Kind, State                string
	Total, Queued, Suspended, Routed int
	// Waiting counts the files that a location is not taking.
	Waiting                int
	Troubled, WindowClosed bool
	last                   time.Time

	// Shared is set where Suspended and Routed also cover the other locations of a receive port.
	Shared bool

	// Wire is an SVG path, and Busy says that something has just gone along it.
	Wire string
	Busy bool
}

// urgency puts first what an operator must not miss.
func (s station) urgency() int {
	return 4*flagValue(s.Troubled) + 2*flagValue(s.Suspended > 0) + flagValue(s.Queued+s.Waiting > 0 && s.State != "started") - flagValue(s.State == ops.Disabled)
}

func newDiagram(status *ops.Status) diagram {
	var in, out []station
	// Suspensions are counted by receive port, and shown on its busiest location.
	locations, busiest := map[string]int{}, map[string]string{}
	for _, id := range slices.Sorted(maps.Keys(status.Locations)) {
		l := status.Locations[id]
		if locations[l.Port]++; locations[l.Port] == 1 || l.Interchanges > status.Locations[busiest[l.Port]].Interchanges {
			busiest[l.Port] = id
		}
	}
	for id, l := range status.Locations {
		in = append(in, station{
			Name: id, Kind: l.Transport, State: l.State, Total: l.Documents, Troubled: l.Trouble != "", last: l.LastReceived,
			Suspended: status.ReceivePorts[l.Port].Suspended * flagValue(id == busiest[l.Port]), Shared: locations[l.Port] > 1,
			Routed: status.ReceivePorts[l.Port].Routed * flagValue(id == busiest[l.Port]), Waiting: l.Waiting, WindowClosed: l.WindowClosed,
		})
	}
	for name, p := range status.SendPorts {
		out = append(out, station{
			Name: name, Kind: p.Transport, State: p.State, Routed: p.Routed, WindowClosed: p.WindowClosed,
			Total: p.Delivered, Queued: p.Queued, Suspended: p.Suspended, Troubled: p.Trouble != "", last: p.LastDelivered,
		})
	}
	for name, g := range status.Groups {
		if g.Queued > 0 {
			out = append(out, station{Name: name, Kind: "group", State: g.State, Queued: g.Queued})
		}
	}
	return diagram{newSide(in, status.Time, true), newSide(out, status.Time, false)}
}

func newSide(stations []station, now time.Time, inward bool) side {
	const mostRows, busyFor = 7, 10 * time.Second
	const rowHeight = 60 // as in the style sheet
	s := side{Stations: stations, Height: rowHeight * min(max(len(stations), 1), mostRows), Inward: inward}
	byName := func(a, b station) int { return strings.Compare(a.Name, b.Name) }
	if len(stations) > mostRows {
		slices.SortFunc(stations, func(a, b station) int { return cmp.Or(b.urgency()-a.urgency(), b.Total-a.Total, byName(a, b)) })
		s.Stations, s.More = stations[:mostRows-1], len(stations)-(mostRows-1)
	}
	slices.SortFunc(s.Stations, byName)
	for i := range s.Stations {
		from, to := s.Height/2, i*rowHeight+rowHeight/2
		if inward {
			from, to = to, from
		}
		s.Stations[i].Wire = fmt.Sprintf("M0 %dC.5 %[1]d .5 %d 1 %[2]d", from, to)
		s.Stations[i].Busy = now.Sub(s.Stations[i].last) < busyFor
	}
	return s
}
