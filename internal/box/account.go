package box

import (
	"context"
	"time"

	"github.com/postroom-io/postroom/internal/message"
)

// Account says what became of an interchange. Apart from Found, it covers what
// retention has not yet removed.
type Account struct {
	Interchange                   *message.Interchange
	Received                      time.Time
	ReceivePort, Location, Source string
	// Found counts its documents, and Published those that reached a send port's queue.
	Found, Published int
	// Counts covers the deliveries of every port, on both sides.
	Counts
	SendPorts map[string]Counts
}

// Account takes the ID of an interchange or of any of its messages. It may
// return [ErrNotFound].
func (s *Store) Account(ctx context.Context, id message.ID) (*Account, error) {
	if id == (message.ID{}) {
		return nil, ErrNotFound
	}
	f, err := s.find(ctx, Query{Interchange: id}, true, false, 0)
	if err != nil {
		return nil, err
	}
	var a *Account
	for {
		h, err := f.next()
		switch {
		case err != nil:
			return nil, err
		case h == nil && a != nil:
			return a, nil
		case h == nil:
			return nil, f.notFound(id)
		}
		for position := range h.members.all() {
			m := &h.chunk.messages[position]
			if a == nil {
				a = &Account{
					Interchange: m.Interchange, Received: m.Received, SendPorts: map[string]Counts{},
					ReceivePort: m.ReceivePort, Location: m.Location, Source: m.Source,
				}
			}
			a.Found = max(a.Found, m.found)
		}
		if err := a.addPublication(f.runner, h); err != nil {
			return nil, err
		}
		f.skipPublication(h.chunk)
	}
}

// addPublication need not decode a staged publication's other chunks, since
// all their messages belong to the interchange.
func (a *Account) addPublication(r runner, h *hit) error {
	ours := h.members
	if h.chunk.parts > 0 {
		ours = everyMember()
	}
	var (
		d         row
		chunk     int64
		published members
	)
	first, last := h.chunk.publication()
	return r.query("SELECT chunk, queue, state, members FROM delivery WHERE chunk BETWEEN ? AND ? ORDER BY chunk", first, last).each(func() {
		if d.chunk != chunk {
			chunk, published = d.chunk, members{}
		}
		some := d.members.and(ours)
		a.add(d.state, some.len())
		if side, port := d.queue.split(); side == SendSide && !some.empty() {
			counts := a.SendPorts[port]
			counts.add(d.state, some.len())
			a.SendPorts[port] = counts
			a.Published += some.without(published).len()
			published = published.or(some)
		}
	}, &d.chunk, &d.queue, &d.state, &d.members)
}
