package box

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/postroom-io/postroom/internal/message"
)

// ClaimOptions says how a send port takes its work.
type ClaimOptions struct {
	// Max bounds the messages in a claim; the default is 256. A claim also
	// stops once it has its share of the node's memory.
	Max int
	// Ordered allows one claim at a time over all nodes, in the order of commit
	// and then of position. A pending retry holds up the rest.
	Ordered bool
	// StopOnFailure makes a suspended delivery hold up an ordered port too.
	StopOnFailure bool
	// Batch makes each claim one whole batch, whatever Max is.
	Batch *BatchRule
}

// lockedWait is the pause before looking again at rows that another node had locked.
const lockedWait = 5 * time.Millisecond

// Claim takes deliveries that a send port can make now. It returns nil if there
// are none. Defer the claim's Close.
func (n *Node) Claim(ctx context.Context, port string, o ClaimOptions) (*Claim, error) {
	return n.claim(ctx, sendQueue(port), o)
}

// ClaimResumed takes up to limit documents or interchanges that were suspended
// at one receive port and have been resumed. It returns nil if there are none.
func (n *Node) ClaimResumed(ctx context.Context, limit int) (*Claim, error) {
	queues, err := column[queue](n.store.read(ctx).query(
		"SELECT DISTINCT queue FROM tally WHERE queue LIKE 'receive/%' AND state IN ('queued', 'retrying') AND n > 0"))
	if err != nil {
		return nil, err
	}
	for _, i := range rand.Perm(len(queues)) { // so that no port starves another
		if c, err := n.claim(ctx, queues[i], ClaimOptions{Max: limit}); c != nil || err != nil {
			return c, err
		}
	}
	return nil, nil // having no work is not an error
}

func (n *Node) claim(ctx context.Context, q queue, o ClaimOptions) (*Claim, error) {
	current, err := n.currentSession()
	if err != nil {
		return nil, err
	}
	o.Max = cmp.Or(max(o.Max, 0), chunkMessages)
	c := &Claim{node: n, session: current, queue: q, lease: n.leases.take(), ordered: o.Ordered}
	var p picker
	for p.again = true; p.again && err == nil; {
		err = n.store.writeShared(ctx, func(t *tx) error {
			p, c.rows = picker{tx: t, ClaimOptions: o, claim: c}, nil
			return p.pick()
		})
	}
	if err == nil && len(c.rows) > 0 {
		c.Batch = message.ID(c.rows[0].batch)
		c.marks, c.destinations = make([][]mark, len(c.rows)), make([][]destination, len(c.rows))
		return c, nil
	}
	c.Close()
	if p.wait > 0 {
		n.store.signals.of(q).fireAfter(p.wait)
	}
	return nil, err
}

// picker is one transaction's attempt to fill a claim.
type picker struct {
	*tx
	ClaimOptions
	claim *Claim

	// These say what the queue holds. Retry is when the first retry is due.
	active, suspended, queued, batched bool
	retry                              instant

	// With nothing claimed, again asks for another attempt at once, and wait for one later.
	again bool
	wait  time.Duration
}

func (p *picker) pick() error {
	if p.Ordered || p.Batch != nil {
		if err := p.excludeQueues(p.claim.queue); err != nil {
			return err
		}
	}
	if err := p.survey(); err != nil {
		return err
	}
	retryDue := p.retry != 0 && p.retry <= p.clock
	if p.retry > p.clock {
		p.waitUntil(p.retry)
	}
	switch {
	case p.Ordered && (p.active || p.retry > p.clock || p.StopOnFailure && p.suspended):
		return nil
	case p.Batch != nil:
		return p.pickBatch(retryDue)
	case p.batched:
		return p.dissolveBatches()
	case retryDue:
		return p.pickRetries()
	case p.queued:
		return p.pickQueued()
	}
	return nil
}

func (p *picker) survey() error {
	const has = "EXISTS (SELECT 1 FROM delivery WHERE queue = ? AND state "
	q := string(p.claim.queue)
	return p.query(`SELECT {now}, `+has+`= 'active'), `+has+`= 'suspended'), `+has+`= 'queued'), `+has+`IN ('batching', 'sealed')),
		coalesce((SELECT due FROM delivery WHERE queue = ? AND state = 'retrying' ORDER BY due LIMIT 1), 0)`, q, q, q, q, q).
		scan(&p.clock, &p.active, &p.suspended, &p.queued, &p.batched, &p.retry)
}

func (p *picker) waitUntil(then instant) {
	if wait := max(then.sub(p.clock), time.Millisecond); p.wait == 0 || wait < p.wait {
		p.wait = wait
	}
}

// locking lets nodes pass each other, except where order matters.
func (p *picker) locking() string {
	if p.Ordered || p.Batch != nil {
		return "{for update}"
	}
	return "{skip locked}"
}

func (p *picker) dueRetries(limit int) ([]row, error) {
	return p.rows("state = 'retrying' AND queue = ? AND due <= ? ORDER BY due, chunk, lowest {limit} "+p.locking(),
		string(p.claim.queue), int64(p.clock), limit)
}

func (p *picker) pickRetries() error {
	rows, err := p.dueRetries(p.Max)
	if err != nil {
		return err
	}
	slices.SortFunc(rows, func(a, b row) int {
		return cmp.Or(cmp.Compare(a.chunk, b.chunk), cmp.Compare(a.members.lowest(), b.members.lowest()))
	})
	return p.takeFirst(rows)
}

// pickQueued locks few rows more than it needs, whether they hold one message
// each or 256.
func (p *picker) pickQueued() error {
	rows, err := p.readQueued(p.claim.node.allowance(p.Max), p.Max+chunkMessages)
	if err != nil {
		return err
	}
	return p.takeFirst(rows)
}

// readQueued locks rows from the front of the queue until they hold more than
// fits in room, or number most. It returns whole chunks, because the members of
// one chunk's rows may interleave.
func (p *picker) readQueued(room allowance, most int) ([]row, error) {
	var rows []row
	var lastChunk, lastLowest int64
	wanted, whole := room.messages, 0 // whole counts the rows of the chunks before the last
	for limit := 2; ; {
		page, err := p.rows("state = 'queued' AND queue = ? AND (chunk, lowest) > (?, ?) AND chunk <= ? ORDER BY chunk, lowest {limit} "+p.locking(),
			string(p.claim.queue), lastChunk, lastLowest, cmp.Or(room.lastChunk, math.MaxInt64), limit)
		if rows = append(rows, page...); err != nil || len(page) < limit {
			return rows, err
		}
		last := &rows[len(rows)-1]
		lastChunk, lastLowest = last.chunk, int64(last.members.lowest())
		for ofChunk := range byChunk(rows[whole:]) {
			if ofChunk[0].chunk != lastChunk {
				room.take(ofChunk)
				whole += len(ofChunk)
			}
		}
		if room.messages == 0 || whole > 0 && len(rows) > most {
			return rows[:whole], nil
		}
		found := wanted - room.messages
		limit = min(max(2, min(room.messages*len(rows)/max(found, len(rows)), most+1-len(rows))), 8*len(rows))
	}
}

// takeFirst claims the first messages of rows, which are in chunk order.
func (p *picker) takeFirst(rows []row) error {
	if len(rows) == 0 {
		p.wait = lockedWait
		return nil
	}
	var before, taken, left []row
	room := p.claim.node.allowance(p.Max)
	for ofChunk := range byChunk(rows) {
		wanted := room.take(ofChunk)
		if wanted.empty() {
			break
		}
		for _, r := range ofChunk {
			if some := r.members.and(wanted); !some.empty() {
				part := r.only(some)
				part.batch = key{} // the port no longer batches
				before, taken, left = append(before, r), append(taken, part), append(left, r.only(r.members.without(some)))
			}
		}
	}
	p.claim.reserve(room.used)
	return p.take(before, taken, left)
}

// take divides before into the claim's rows and those left in the queue.
func (p *picker) take(before, taken, left []row) error {
	for i := range taken {
		r := &taken[i]
		r.state, r.due, r.node, r.lease = Active, 0, p.store.id, p.claim.lease
	}
	p.claim.rows = taken
	return p.replace(before, slices.Concat(taken, left))
}
