package box

import (
	"context"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/postroom-io/postroom/internal/message"
)

// destination is the file or URL that one message of a chunk went to. They are
// kept apart from the deliveries, which could otherwise never share a row.
type destination struct {
	position int
	name     string
}

// saveDestinations writes, in one frame for each row, a position and a name
// with its length for each message that was delivered.
func (c *Claim) saveDestinations(t *tx) error {
	var values []any
	for i, all := range c.destinations {
		var delivered members
		for _, m := range c.marks[i] {
			if m.state == Delivered {
				delivered = delivered.or(m.members)
			}
		}
		var data []byte
		for _, d := range all {
			if delivered.has(d.position) {
				data = append(binary.AppendUvarint(append(data, byte(d.position)), uint64(len(d.name))), d.name...)
			}
		}
		if r := &c.rows[i]; data != nil {
			values = append(values, r.chunk, string(r.queue), r.resends, delivered.lowest(), compressedFrame(data))
		}
	}
	return t.insert("INSERT INTO sent (chunk, queue, resends, lowest, destinations)", 5, values, "ON CONFLICT DO NOTHING")
}

// sending is a row of the sent table.
type sending struct {
	chunk   int64
	queue   queue
	resends int
	frame   []byte
}

func (r runner) sendings(where string, args ...any) ([]sending, error) {
	var s sending
	return collect(r.query("SELECT chunk, queue, resends, destinations FROM sent WHERE "+where, args...), &s, &s.chunk, &s.queue, &s.resends, &s.frame)
}

// destinations yields none from a damaged frame.
func (s *sending) destinations() iter.Seq[destination] {
	data, _ := openFrame(s.frame)
	return func(yield func(destination) bool) {
		for d := (decoder{rest: string(data)}); d.rest != ""; {
			if next := (destination{int(d.byte()), d.text()}); d.failed || !yield(next) {
				return
			}
		}
	}
}

// Destinations visits each file or URL that a port has delivered the messages of an interchange to.
func (s *Store) Destinations(ctx context.Context, port string, interchange message.ID, visit func(string)) error {
	f, err := s.find(ctx, Query{Interchange: interchange}, true, false, 0)
	if err != nil {
		return err
	}
	for {
		h, err := f.next()
		if h == nil {
			return err
		}
		first, last := h.chunk.publication()
		all, err := f.sendings("chunk BETWEEN ? AND ? AND queue = ?", first, last, string(sendQueue(port)))
		if err != nil {
			return err
		}
		for _, sent := range all {
			for d := range sent.destinations() {
				if h.chunk.parts > 0 || h.members.has(d.position) { // a staged publication shares no chunk
					visit(d.name)
				}
			}
		}
		f.skipPublication(h.chunk)
	}
}

// matching returns the messages that went where the query says.
func (s *sending) matching(q *Query) (some members) {
	if q.acceptsQueue(s.queue) {
		for d := range s.destinations() {
			if namedBy(q.SentAs, d.name) {
				some.add(d.position)
			}
		}
	}
	return some
}

// byDestination reads every name, a page at a time. It offers the last chunk of
// each page, match or not, so that the finder can stop when its time is up.
func (r runner) byDestination(q *Query) seeker {
	return buffered(func(s span) (found []candidate, err error) {
		page, err := r.sendings("chunk BETWEEN ? AND ? ORDER BY chunk"+s.order()+" LIMIT 1024", s.low, s.high)
		for i := range page {
			if i == len(page)-1 || !page[i].matching(q).empty() {
				found = append(found, candidate{page[i].chunk, everyMember()})
			}
		}
		return found, err
	})
}

func (f *finder) matchDestinations(hits []hit) ([]hit, error) {
	for i := range hits {
		all, err := f.sendings("chunk = ?", hits[i].id)
		if err != nil {
			return nil, err
		}
		var some members
		for _, s := range all {
			some = some.or(s.matching(&f.query))
		}
		hits[i].members = hits[i].members.and(some)
	}
	return slices.DeleteFunc(hits, func(h hit) bool { return h.members.empty() }), nil
}

// addDestinations completes the history of the message at that position.
func (e *Entry) addDestinations(r runner, position int) error {
	all, err := r.sendings("chunk = ?", e.home.chunk)
	for _, s := range all {
		for d := range s.destinations() {
			if d.position == position {
				e.setDestination(s.queue, s.resends, d.name)
			}
		}
	}
	return err
}

// setDestination names the delivery that followed so many resends.
func (e *Entry) setDestination(q queue, resends int, name string) {
	for _, d := range e.Deliveries {
		if sendQueue(d.Port) != q || d.Side != SendSide {
			continue
		}
		for i := range d.History {
			if d.History[i].Kind == "resent" {
				resends--
			} else if d.History[i].Kind == "delivered" && resends == 0 {
				d.History[i].Destination = name
			}
		}
	}
}
