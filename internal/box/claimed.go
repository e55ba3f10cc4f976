package box

import (
	"context"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"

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
	rows     []row
	reserved atomic.Int64

	mu sync.Mutex
	// marks holds the outcomes of each row's members.
	marks [][]mark
	// destinations holds, for each row, where members were sent.
	destinations [][]destination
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
	// Resends counts the times that an operator has had it sent again.
	Resends int
	// Changed is when it was last queued or resumed, or last failed. A crash does not move it.
	Changed time.Time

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
func (c *Claim) Close() {
	c.node.leases.drop(c.lease)
	c.reserve(0)
}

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
		first := 0
		for group := range slices.Chunk(slices.Collect(byChunk(c.rows)), loadChunks) {
			shares, err := c.node.store.readShares(ctx, group)
			if err != nil {
				yield(nil, err)
				return
			}
			for i, rows := range group {
				if !c.yieldShare(shares[i], rows, first, yield) {
					return
				}
				first += len(rows)
			}
		}
	}
}

// yieldShare yields the deliveries of rows, which start at index first of the claim's.
func (c *Claim) yieldShare(s share, rows []row, first int, yield func(*Delivery, error) bool) bool {
	if s.damage != nil {
		for i := range rows {
			c.mark(first+i, rows[i].members, Suspend(s.damage))
		}
		return yield(nil, s.damage)
	}
	for i := range s.deliveries {
		if s.deliveries[i].row += first; !yield(&s.deliveries[i], nil) {
			return false
		}
	}
	return true
}

// share is what one claim has of one chunk.
type share struct {
	deliveries []Delivery
	damage     *message.Failure
}

// readShares takes its turn to read chunks, and keeps only what the rows name.
// Hundreds of ports may each want a few messages of the same chunks: those that
// wait find them in the cache, and hold none meanwhile.
func (s *Store) readShares(ctx context.Context, group [][]row) ([]share, error) {
	select {
	case s.reading <- struct{}{}:
		defer func() { <-s.reading }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	ids := make([]int64, len(group))
	for i, rows := range group {
		ids[i] = rows[0].chunk
	}
	chunks, err := s.load(s.read(ctx), ids, withBodies)
	if err != nil {
		return nil, err
	}
	shares := make([]share, len(group))
	for i, rows := range group {
		c := chunks[ids[i]]
		if shares[i] = c.share(rows); c.damage == nil {
			s.cache.put(c, c.hasMostForOthers(unionOf(rows)))
		}
	}
	return shares, nil
}

func (c *chunk) hasMostForOthers(wanted members) bool { return wanted.len() < len(c.messages)/4 }

func (c *chunk) share(rows []row) share {
	wanted := unionOf(rows)
	if damage := c.check(wanted); damage != nil {
		return share{damage: damage}
	}
	failures, corrections := make([]*message.Failure, len(rows)), make([]*event, len(rows))
	for i := range rows {
		failures[i], corrections[i] = latest(rows[i].history.events())
	}
	deliveries := make([]Delivery, 0, wanted.len())
	for position, i := range inOrder(rows) {
		d := Delivery{
			Stored: c.messages[position], Attempts: rows[i].attempts, Backup: rows[i].transport != 0,
			Corrected: corrections[i] != nil, Resends: rows[i].resends, Changed: rows[i].changed.time(),
			row: i, position: position,
		}
		if c.hasMostForOthers(wanted) {
			d.detach()
		}
		if d.Failed != nil && rows[i].report == 0 { // a routed failure that has been resumed
			d.Stored = *d.AsFailed()
		}
		if failures[i] != nil {
			d.Failure = failures[i]
		}
		if d.Corrected {
			d.replaceBody(corrections[i].Body)
		}
		deliveries = append(deliveries, d)
	}
	return share{deliveries: deliveries}
}
