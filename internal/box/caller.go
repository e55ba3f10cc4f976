package box

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/postroom-io/postroom/internal/message"
)

// A reply is not claimed, as other deliveries are. Its caller may have asked
// again on another node, and then both are to get it. So each node looks up the
// replies that its own callers wait for, and records afterwards that they went
// out. One that no node has handed over in time is suspended.

// recordEvery lets the replies of many callers share a commit.
const recordEvery = 50 * time.Millisecond

// ErrReplyRemoved reports a reply that retention has removed since it was first given.
var ErrReplyRemoved = errors.New("the request was answered, but its reply is no longer kept")

// callers is those who wait at one node.
type callers struct {
	mu      sync.Mutex
	waiting map[chan answer]message.ID
	// handed holds the outcomes that are yet to be recorded, and due says that there are some.
	handed []handedReply
	due    chan struct{}
}

type handedReply struct {
	*Reply
	outcome Outcome
}

// Reply is a message in a caller's queue.
type Reply struct {
	Delivery
	queue queue
	chunk int64
}

// AwaitReply returns the first reply to a call, on whichever node that is
// published, or nil if the destination had nothing to say. A *message.Failure
// says why there is none so far. Pass the reply's outcome to [Node.Replied].
func (n *Node) AwaitReply(ctx context.Context, call Call) (*Reply, error) {
	found := make(chan answer, 1)
	n.callers.mu.Lock()
	n.callers.waiting[found] = call.Request
	n.callers.mu.Unlock()
	defer func() {
		n.callers.mu.Lock()
		defer n.callers.mu.Unlock()
		delete(n.callers.waiting, found)
	}()
	n.store.signals.wake(call.queue()) // it may be there already
	select {
	case a := <-found:
		if a.Call = call; a.failure != nil {
			return nil, a.failure
		} else if a.chunk == 0 {
			return nil, nil // having nothing to say is not an error
		}
		return n.store.readReply(ctx, a)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *Store) readReply(ctx context.Context, a answer) (*Reply, error) {
	rows, err := s.read(ctx).rows("chunk = ? AND queue = ? ORDER BY lowest", a.chunk, string(a.queue()))
	if err != nil {
		return nil, err
	} else if len(rows) == 0 {
		return nil, ErrReplyRemoved
	}
	shares, err := s.readShares(ctx, [][]row{rows})
	if err != nil {
		return nil, err
	} else if damage := shares[0].damage; damage != nil {
		return nil, damage
	}
	for _, d := range shares[0].deliveries {
		if d.Interchange.ID == message.ID(a.interchange) {
			return &Reply{d, a.queue(), a.chunk}, nil
		}
	}
	return nil, ErrReplyRemoved
}

// watchForReplies serves all of a node's callers with one query for each wake-up.
func (n *Node) watchForReplies(ctx context.Context) error {
	for ready := n.store.signals.of(Call{}.queue()).ready; ; {
		if err := n.findReplies(ctx); err != nil {
			return err
		}
		select {
		case <-ready:
		case <-time.After(n.timing.watch): // a notification may have been missed
		case <-ctx.Done():
			return nil
		}
	}
}

func (n *Node) findReplies(ctx context.Context) error {
	var requests []any
	n.callers.mu.Lock()
	for _, request := range n.callers.waiting {
		requests = append(requests, key(request))
	}
	n.callers.mu.Unlock()
	found := map[message.ID]answer{}
	err := inBatches(requests, 1, func(rows int, args []any) error {
		var a answer
		var failure []byte
		return n.store.read(ctx).query("SELECT request, interchange, chunk, failure FROM reply WHERE request IN "+placeholders(rows), args...).each(func() {
			if a.failure = nil; failure != nil && json.Unmarshal(failure, &a.failure) != nil {
				a.failure = message.Failf(message.Damaged, "the request failed, and the store cannot read why")
			}
			found[a.Request] = a
		}, (*key)(&a.Request), &a.interchange, &a.chunk, &failure)
	})
	n.callers.mu.Lock()
	defer n.callers.mu.Unlock()
	for caller, request := range n.callers.waiting {
		if a, answered := found[request]; answered {
			caller <- a
			delete(n.callers.waiting, caller)
		}
	}
	return err
}

// Replied records in the background how handing a reply over ended. A reply that is finished stays as it is.
func (n *Node) Replied(r *Reply, o Outcome) {
	n.callers.mu.Lock()
	defer n.callers.mu.Unlock()
	n.callers.handed = append(n.callers.handed, handedReply{r, o})
	select {
	case n.callers.due <- struct{}{}:
	default:
	}
}

func (n *Node) recordRepliesWhenDue(ctx context.Context) error {
	for {
		if err := n.recordReplies(ctx); err != nil {
			return err
		}
		select {
		case <-n.callers.due:
		case <-ctx.Done():
		}
		if !sleep(ctx, recordEvery) {
			return nil
		}
	}
}

func (n *Node) recordReplies(ctx context.Context) error {
	n.callers.mu.Lock()
	handed := n.callers.handed
	n.callers.mu.Unlock()
	if len(handed) == 0 {
		return nil
	}
	err := n.store.write(ctx, func(t *tx) error { return t.markReplies(handed, n.name) })
	if err == nil {
		n.callers.mu.Lock()
		defer n.callers.mu.Unlock()
		n.callers.handed = slices.Clone(n.callers.handed[len(handed):])
	}
	return err
}

func (t *tx) markReplies(handed []handedReply, node string) error {
	var queues []queue
	var chunks []int64
	ofChunk := map[int64][]handedReply{}
	for _, h := range handed {
		queues, chunks, ofChunk[h.chunk] = append(queues, h.queue), append(chunks, h.chunk), append(ofChunk[h.chunk], h)
	}
	if err := t.excludeQueues(queues...); err != nil {
		return err
	}
	before, err := t.rows("chunk {in list} AND queue || '' LIKE 'send/"+callerPrefix+"%' AND state || '' IN ('queued', 'suspended') ORDER BY chunk, queue, lowest {for update}",
		t.dialect.list(chunks))
	if err != nil {
		return err
	}
	now, err := t.time()
	if err != nil {
		return err
	}
	var after []row
	before = slices.DeleteFunc(before, func(r row) bool { return !slices.Contains(queues, r.queue) })
	for _, r := range before {
		// A claim knows how to divide a row by its members' outcomes.
		c := Claim{rows: []row{r}, marks: make([][]mark, 1)}
		for _, h := range ofChunk[r.chunk] {
			// Of two callers who share a reply, one who got it counts.
			if unmarked := c.unmarked(0); h.queue == r.queue && r.members.has(h.position) && (unmarked.has(h.position) || h.outcome.state == Delivered) {
				c.Mark(&Delivery{position: h.position}, h.outcome)
			}
		}
		for _, m := range c.marks[0] {
			after = append(after, m.apply(r.only(m.members), node, now))
		}
		after = append(after, r.only(c.unmarked(0)))
	}
	return t.replace(before, after)
}

// CallerGone is the failure of a reply that reached nobody.
func CallerGone() *message.Failure {
	return message.Failf(message.CallerGone, "its caller had gone or timed out; a caller who repeats the request with its key still gets this reply")
}

// untaken takes the patience, and is followed by the queue.
const untaken = "state = 'queued' AND changed <= {now} - ? AND queue = "

// SuspendUntakenReplies suspends the replies that have waited that long. A running node does so by itself.
func (n *Node) SuspendUntakenReplies(ctx context.Context, patience time.Duration) error {
	for {
		queues, err := column[queue](n.store.read(ctx).query("SELECT queue FROM tally WHERE queue LIKE 'send/"+callerPrefix+
			"%' AND state = 'queued' AND n > 0 AND EXISTS (SELECT 1 FROM delivery WHERE "+untaken+"tally.queue)", patience.Milliseconds()))
		i := slices.IndexFunc(queues, queue.isForCallers) // SQLite's LIKE ignores letter case
		if err != nil || i < 0 {
			return err
		}
		if err := n.store.write(ctx, func(t *tx) error { return t.suspendUntaken(queues[i], patience, n.name) }); err != nil {
			return err
		}
	}
}

func (t *tx) suspendUntaken(q queue, patience time.Duration, node string) error {
	if err := t.excludeQueues(q); err != nil {
		return err
	}
	before, err := t.rows(untaken+"? ORDER BY chunk, lowest LIMIT 1024 {for update}", patience.Milliseconds(), string(q))
	if err != nil {
		return err
	}
	now, err := t.time()
	if err != nil {
		return err
	}
	after := make([]row, len(before))
	for i, r := range before {
		after[i] = Suspend(CallerGone()).apply(r, node, now)
	}
	return t.replace(before, after)
}
