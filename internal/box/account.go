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
	accounts, f, err := s.accounts(ctx, []message.ID{id})
	if err != nil {
		return nil, err
	}
	if accounts[0] == nil {
		return nil, f.notFound(id)
	}
	return accounts[0], nil
}

// Accounts returns an account for each ID, or nil where there is none. It costs
// little more than one [Store.Account].
func (s *Store) Accounts(ctx context.Context, ids []message.ID) ([]*Account, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	accounts, _, err := s.accounts(ctx, ids)
	return accounts, err
}

func (s *Store) accounts(ctx context.Context, ids []message.ID) ([]*Account, *finder, error) {
	f, err := s.find(ctx, Query{interchanges: ids}, true, false, 0)
	if err != nil {
		return nil, nil, err
	}
	accounts := make([]*Account, len(ids))
	for {
		h, err := f.next()
		if h == nil {
			return accounts, f, err
		}
		for i, id := range ids {
			ours := h.chunk.membersOf(id)
			if ours.empty() {
				continue
			}
			m := &h.chunk.messages[ours.lowest()]
			if accounts[i] == nil {
				accounts[i] = &Account{
					Interchange: m.Interchange, Received: m.Received, SendPorts: map[string]Counts{},
					ReceivePort: m.ReceivePort, Location: m.Location, Source: m.Source,
				}
			}
			accounts[i].Found = max(accounts[i].Found, m.found)
			if err := accounts[i].addPublication(f.runner, h, ours); err != nil {
				return nil, nil, err
			}
			f.skipPublication(h.chunk)
		}
	}
}

// membersOf returns the messages of the interchange that id belongs to.
func (c *chunk) membersOf(id message.ID) (ours members) {
	for position := range c.messages {
		if _, inside := id.SequenceIn(c.messages[position].Interchange.ID); inside {
			ours.add(position)
		}
	}
	return ours
}

// addPublication need not decode a staged publication's other chunks, since
// all their messages belong to the interchange.
func (a *Account) addPublication(r runner, h *hit, ours members) error {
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
