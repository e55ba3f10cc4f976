package box

import (
	"iter"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/message"
)

// State is where a delivery stands.
type State string

// The states. In a [Query] and in [Counts], Queued covers the first four.
const (
	Queued   State = "queued"
	Active   State = "active"   // a node has claimed it
	Retrying State = "retrying" // it failed, and waits to be tried again
	Batching State = "batching" // it is in a batch that is still gathering

	Suspended State = "suspended"

	Delivered   State = "delivered"
	Terminated  State = "terminated"
	Routed      State = "routed"      // it failed, and an error message was published instead
	Republished State = "republished" // it was resumed, and went through receiving again

	// Empty is the state of an entry for an interchange that held no documents.
	Empty State = "empty"

	// sealed is Queued as part of a closed batch.
	sealed State = "sealed"
)

// unfinished lists, for SQL, the states that retention must wait for.
const unfinished = "('queued', 'active', 'retrying', 'batching', 'sealed', 'suspended')"

// counted is the state whose counter holds s. Claiming then changes no counter.
func (s State) counted() State {
	if s == Active || s == Batching || s == sealed {
		return Queued
	}
	return s
}

func (s State) finished() bool { return s != Suspended && !s.waiting() }

func (s State) waiting() bool { return s.counted() == Queued || s == Retrying }

// Side tells a receive port from a send port.
type Side string

// The sides. A message has a delivery on the receive side only if it failed there.
const (
	ReceiveSide Side = "receive"
	SendSide    Side = "send"

	// locationSide holds the counters of receive locations.
	locationSide Side = "location"
)

// queue is "side/port".
type queue string

func sendQueue(port string) queue     { return queue(SendSide) + "/" + queue(port) }
func receiveQueue(port string) queue  { return queue(ReceiveSide) + "/" + queue(port) }
func locationQueue(name string) queue { return queue(locationSide) + "/" + queue(name) }

func (q queue) split() (Side, string) {
	side, port, _ := strings.Cut(string(q), "/")
	return Side(side), port
}

// row is a row of the delivery table. The rows of one chunk and queue never
// share a member, so the lowest member tells them apart.
type row struct {
	chunk   int64
	queue   queue
	members members
	state   State
	// code is the cause while it is suspended or routed.
	code message.Code
	// weight is the memory that a message of this chunk takes, on average.
	weight  int
	changed instant
	// attempts counts the failures on the transport, which is 1 for the backup.
	attempts, transport int
	due                 instant
	node                string
	lease               lease
	batch               key
	history             history
	// report is 1 for error messages, and resends counts operators' resends.
	report, resends int
}

const rowColumns = "chunk, queue, members, state, code, weight, changed, attempts, transport, due, node, lease, batch, history, report, resends"

// rows reads the rows that a WHERE clause selects.
func (r runner) rows(where string, args ...any) ([]row, error) {
	var d row
	return collect(r.query("SELECT "+rowColumns+" FROM delivery WHERE "+where, args...), &d,
		&d.chunk, &d.queue, &d.members, &d.state, &d.code, &d.weight, &d.changed,
		&d.attempts, &d.transport, &d.due, &d.node, &d.lease, &d.batch, &d.history, &d.report, &d.resends)
}

// only returns a copy of r for some of its members.
func (r *row) only(some members) row {
	part := *r
	part.members = some
	return part
}

// replace writes after in place of before, whose members it must divide among
// its rows. One of them then has each old row's key, so nothing needs deleting.
// Rows with no members are skipped.
func (t *tx) replace(before, after []row) error {
	t.gather()
	for i := range before {
		t.tally.add(&before[i], -1)
	}
	const width = 17
	values := make([]any, 0, width*len(after))
	for i := range after {
		r := &after[i]
		if r.members.empty() {
			continue
		}
		t.tally.add(r, +1)
		values = append(values, r.members.lowest(), r.chunk, string(r.queue), r.members.bytes(), string(r.state), string(r.code),
			r.weight, int64(r.changed), r.attempts, r.transport, int64(r.due), r.node, int64(r.lease), r.batch, string(r.history), r.report, r.resends)
	}
	return t.insert("INSERT INTO delivery (lowest, "+rowColumns+")", width, values,
		`ON CONFLICT (chunk, queue, lowest) DO UPDATE SET members = excluded.members, state = excluded.state,
			code = excluded.code, changed = excluded.changed, attempts = excluded.attempts, transport = excluded.transport,
			due = excluded.due, node = excluded.node, lease = excluded.lease, batch = excluded.batch, history = excluded.history,
			resends = excluded.resends`)
}

// excludeQueues keeps ordered and batching claims out while rows are split.
func (t *tx) excludeQueues(queues ...queue) error {
	for _, q := range slices.Compact(slices.Sorted(slices.Values(queues))) {
		if err := t.exclude(string(q)); err != nil {
			return err
		}
	}
	return nil
}

func chunksOf(rows []row) []int64 {
	ids := make([]int64, len(rows))
	for i := range rows {
		ids[i] = rows[i].chunk
	}
	return slices.Compact(ids)
}

// byChunk yields each run of rows that belong to one chunk.
func byChunk(rows []row) iter.Seq[[]row] {
	return func(yield func([]row) bool) {
		for start, end := 0, 0; start < len(rows); start = end {
			for end < len(rows) && rows[end].chunk == rows[start].chunk {
				end++
			}
			if !yield(rows[start:end]) {
				return
			}
		}
	}
}

func unionOf(rows []row) (all members) {
	for i := range rows {
		all = all.or(rows[i].members)
	}
	return all
}

// inOrder yields the positions that one chunk's rows hold, each with its row's index.
func inOrder(rows []row) iter.Seq2[int, int] {
	return func(yield func(position, index int) bool) {
		var holder [chunkMessages]int
		for i := range rows {
			for position := range rows[i].members.all() {
				holder[position] = i
			}
		}
		for position := range unionOf(rows).all() {
			if !yield(position, holder[position]) {
				return
			}
		}
	}
}
