package box

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/postroom-io/postroom/internal/message"
)

// Account says what became of an interchange. It lasts as long as any of the
// interchange's messages, and its totals cover those that retention has removed.
type Account struct {
	Interchange                   *message.Interchange
	Received                      time.Time
	ReceivePort, Location, Source string
	Totals
}

// Totals counts what became of an interchange's documents.
type Totals struct {
	// Found counts its documents. It is 0 while the interchange has not been split.
	Found int `json:"found"`
	// Published counts those that reached a send port's queue, and ErrorMessages
	// the error messages that did in the place of others.
	Published     int `json:"published"`
	ErrorMessages int `json:"error_messages"`
	// Removed counts the messages that retention has removed.
	Removed int `json:"removed"`
	// Counts covers the deliveries of every port, on both sides. Delivered counts
	// each resend too, and leaves out error messages, which SendPorts includes.
	Counts
	SendPorts map[string]Counts `json:"send_ports"`
}

// addRows counts some members of one chunk, given all its rows.
func (t *Totals) addRows(rows []row, ours members) {
	var published, reported members
	for i := range rows {
		r := &rows[i]
		some := r.members.and(ours)
		counts := Counts{Delivered: r.resends * some.len()}
		counts.add(r.state, some.len())
		if side, port := r.queue.split(); side == SendSide && !some.empty() {
			t.addPort(port, counts)
			if r.report == 0 {
				published = published.or(some)
			} else {
				reported, counts.Delivered = reported.or(some), 0
			}
		}
		t.Add(counts)
	}
	t.Published += published.len()
	t.ErrorMessages += reported.len()
}

func (t *Totals) addPort(port string, counts Counts) {
	if t.SendPorts == nil {
		t.SendPorts = map[string]Counts{}
	}
	counts.Add(t.SendPorts[port])
	t.SendPorts[port] = counts
}

func (t *Totals) merge(other *Totals) {
	t.Found = max(t.Found, other.Found)
	t.Published += other.Published
	t.ErrorMessages += other.ErrorMessages
	t.Removed += other.Removed
	t.Add(other.Counts)
	for port, counts := range other.SendPorts {
		t.addPort(port, counts)
	}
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

// accounts reads again until no purge has moved a chunk to the removed totals meanwhile.
func (s *Store) accounts(ctx context.Context, ids []message.ID) ([]*Account, *finder, error) {
	before := make([]Totals, len(ids))
	for {
		accounts, f, err := s.remainingAccounts(ctx, ids)
		if err != nil {
			return nil, nil, err
		}
		interchanges := slices.Clone(ids)
		for i, account := range accounts {
			if account != nil {
				interchanges[i] = account.Interchange.ID
			}
		}
		removed, err := f.removedTotals(interchanges)
		if err != nil {
			return nil, nil, err
		}
		if !reflect.DeepEqual(before, removed) {
			before = removed
			continue
		}
		for i, account := range accounts {
			if account != nil {
				account.merge(&removed[i])
			}
		}
		return accounts, f, nil
	}
}

// remainingAccounts covers what retention has not removed.
func (s *Store) remainingAccounts(ctx context.Context, ids []message.ID) ([]*Account, *finder, error) {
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
					Interchange: m.Interchange, Received: m.Received, Totals: Totals{SendPorts: map[string]Counts{}},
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
	first, last := h.chunk.publication()
	var d row
	var ofChunk []row
	err := r.query("SELECT chunk, queue, state, members, report, resends FROM delivery WHERE chunk BETWEEN ? AND ? ORDER BY chunk", first, last).each(func() {
		if len(ofChunk) > 0 && ofChunk[0].chunk != d.chunk {
			a.addRows(ofChunk, ours)
			ofChunk = ofChunk[:0]
		}
		ofChunk = append(ofChunk, d)
	}, &d.chunk, &d.queue, &d.state, &d.members, &d.report, &d.resends)
	a.addRows(ofChunk, ours)
	return err
}
