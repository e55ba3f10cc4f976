package box

import (
	"bytes"
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/postroom-io/postroom/internal/message"
)

// Claim is deliveries that one node has taken. Its lease lasts while the node's
// heartbeats do. It is safe for concurrent use.
type Claim struct {
	// Batch is the same each time that this batch is claimed, and zero without batching.
	Batch message.ID

	node    *Node
	session *session
	queue   queue
	lease   lease
	ordered bool
	// rows is in chunk order.
	rows []row

	mu sync.Mutex
	// marks holds the outcomes of each row's members.
	marks [][]mark
}

// Delivery is one message of a claim. Its Failure is the latest, if it has had any.
type Delivery struct {
	Stored
	// Attempts counts the failures so far on the current transport.
	Attempts int
	// Backup is set once the primary transport has been given up.
	Backup bool
	// Corrected is set if the body is an operator's.
	Corrected bool

	row, position int
}

// Len is the number of messages claimed.
func (c *Claim) Len() (n int) {
	for i := range c.rows {
		n += c.rows[i].members.len()
	}
	return n
}

// Held reports false once another node may have taken the claim over, as after
// a pause. Check it before each send.
func (c *Claim) Held() bool { return c.node.holds(c.session) }

// Close gives up the claim. Unless it was settled, its messages go back to the
// queue within a second.
func (c *Claim) Close() { c.node.leases.drop(c.lease) }

// loadChunks bounds the chunks that are read at once.
const loadChunks = 16

// Deliveries streams the messages in order. They stay valid, and it may be
// ranged over again.
//
// An error that is a *message.Failure stands for the messages of a damaged
// chunk, which are skipped and which Settle will suspend. Any other error ends
// the sequence.
func (c *Claim) Deliveries(ctx context.Context) iter.Seq2[*Delivery, error] {
	return func(yield func(*Delivery, error) bool) {
		store, first := c.node.store, 0
		for group := range slices.Chunk(slices.Collect(byChunk(c.rows)), loadChunks) {
			ids := make([]int64, len(group))
			for i, rows := range group {
				ids[i] = rows[0].chunk
			}
			chunks, err := store.load(store.read(ctx), ids, withBodies)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, rows := range group {
				if !c.yieldChunk(chunks[rows[0].chunk], rows, first, yield) {
					return
				}
				first += len(rows)
			}
		}
	}
}

// yieldChunk yields the deliveries of rows, which start at index first of the claim's.
func (c *Claim) yieldChunk(from *chunk, rows []row, first int, yield func(*Delivery, error) bool) bool {
	wanted := unionOf(rows)
	if damage := from.check(wanted); damage != nil {
		for i := range rows {
			c.mark(first+i, rows[i].members, Suspend(damage))
		}
		return yield(nil, damage)
	}
	failures, corrections := make([]*message.Failure, len(rows)), make([]*event, len(rows))
	for i := range rows {
		failures[i], corrections[i] = latest(rows[i].history.events())
	}
	deliveries := make([]Delivery, 0, wanted.len())
	sparse := cap(deliveries) < len(from.messages)/4
	for position, i := range inOrder(rows) {
		deliveries = append(deliveries, Delivery{
			Stored: from.messages[position], Attempts: rows[i].attempts, Backup: rows[i].transport != 0,
			Corrected: corrections[i] != nil, row: first + i, position: position,
		})
		d := &deliveries[len(deliveries)-1]
		if failures[i] != nil {
			d.Failure = failures[i]
		}
		if d.Corrected {
			d.replaceBody(corrections[i].Body)
		} else if sparse { // a few bodies should not keep a megabyte alive
			d.Body = bytes.Clone(d.Body)
		}
		if !yield(d, nil) {
			return false
		}
	}
	return true
}
