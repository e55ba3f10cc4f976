package box

import (
	"slices"
	"time"

	"github.com/postroom-io/postroom/internal/message"
)

// BatchRule says how a send port gathers messages. A batch's ID and members are
// committed before it is first claimed, so a repeat is the same batch.
type BatchRule struct {
	// Count and Bytes close a batch that is full. Zero is no limit.
	Count int
	Bytes int64
	// Age closes a batch that long after its first message was published, but
	// not before it has had its share of the backlog that there was when it began.
	Age time.Duration
	// Key gives a message's group from its context; the body may not be loaded.
	// With nil there is one group. It must not use the store.
	Key func(*message.Message) string
}

// One transaction gathers about gatherMessages. It stops sooner at gatherRows,
// each of which may mean a whole chunk's contexts in memory.
const (
	gatherMessages = 2048
	gatherRows     = 64
)

// pickBatch claims a closed batch, or else works towards one.
func (p *picker) pickBatch(retryDue bool) error {
	var front []row
	var err error
	if retryDue {
		front, err = p.dueRetries(1)
	} else {
		front, err = p.rows("state = 'sealed' AND queue = ? ORDER BY chunk, lowest LIMIT 1", string(p.claim.queue))
	}
	switch {
	case err != nil:
		return err
	case len(front) == 0:
		return p.gather()
	case front[0].batch == key{}:
		return p.requeueRetries()
	}
	rows, err := p.rows("batch = ? AND state <> 'active' ORDER BY chunk, lowest {for update}", front[0].batch)
	if err != nil {
		return err
	}
	return p.take(rows, slices.Clone(rows), nil)
}

// requeueRetries lets what failed before the port began to batch be gathered.
func (p *picker) requeueRetries() error {
	p.again = true
	before, err := p.dueRetries(chunkMessages)
	if err != nil {
		return err
	}
	before = slices.DeleteFunc(before, func(r row) bool { return r.batch != key{} })
	after := slices.Clone(before)
	for i := range after {
		after[i].state, after[i].due = Queued, 0
	}
	return p.replace(before, after)
}

// dissolveBatches puts the messages back in the queue of a port that no longer batches.
func (p *picker) dissolveBatches() error {
	p.again = true
	if err := p.excludeQueues(p.claim.queue); err != nil {
		return err
	}
	q := string(p.claim.queue)
	if err := p.run("UPDATE delivery SET state = 'queued', batch = NULL WHERE state IN ('batching', 'sealed') AND queue = ?", q); err != nil {
		return err
	}
	return p.run("DELETE FROM open_batch WHERE queue = ?", q)
}

// openBatch is a row of that table.
type openBatch struct {
	digest, id    key
	messages      int
	bytes         int64
	opened, begun instant
}

// gatherer moves the front of a queue into batches.
type gatherer struct {
	*picker
	open   map[string]*openBatch
	closed []*openBatch
}

func (p *picker) gather() error {
	var rows []row
	var err error
	if p.queued {
		if rows, err = p.readQueued(allowance{node: p.claim.node, messages: gatherMessages, bytes: largestClaimBytes}, gatherRows); err != nil {
			return err
		}
	}
	// Everything published before the horizon has been gathered.
	horizon := p.clock + 1
	if len(rows) > 0 {
		p.again = true
		g := gatherer{picker: p, open: map[string]*openBatch{}}
		if horizon, err = g.gather(rows); err != nil {
			return err
		}
	}
	return p.closeAged(horizon)
}

// gather returns when the last of the rows was published.
func (g *gatherer) gather(rows []row) (last instant, err error) {
	chunks, err := g.store.load(g.runner, chunksOf(rows), headsOnly)
	if err != nil {
		return 0, err
	}
	var after []row
	for ofChunk := range byChunk(rows) {
		from := chunks[ofChunk[0].chunk]
		if damage := from.check(unionOf(ofChunk)); damage != nil {
			for _, r := range ofChunk {
				after = append(after, Suspend(damage).apply(r, g.claim.node.name, g.clock))
			}
			continue
		}
		last = min(from.published, g.clock) // the clock may have been set back
		if after, err = g.divide(after, from, ofChunk); err != nil {
			return 0, err
		}
	}
	if err := g.replace(rows, after); err != nil {
		return 0, err
	}
	return last, g.save()
}

// divide appends a row for each batch that the members of each row join.
func (g *gatherer) divide(after []row, from *chunk, rows []row) ([]row, error) {
	type portion struct {
		row   int
		batch key
	}
	places := map[portion]int{}
	for position, i := range inOrder(rows) {
		batch, err := g.join(&from.messages[position], min(from.published, g.clock))
		if err != nil {
			return nil, err
		}
		place, found := places[portion{i, batch}]
		if !found {
			place, places[portion{i, batch}] = len(after), len(after)
			part := rows[i].only(members{})
			part.state, part.batch = Batching, batch
			after = append(after, part)
		}
		after[place].members.add(position)
	}
	return after, nil
}

// join adds m to its group's open batch, and returns that batch's ID.
func (g *gatherer) join(m *Stored, published instant) (key, error) {
	rule, group := g.Batch, ""
	if rule.Key != nil {
		group = rule.Key(&m.Message)
	}
	b := g.open[group]
	if b == nil {
		b = &openBatch{digest: digestOf(group)}
		g.open[group] = b
		err := g.query("SELECT id, messages, bytes, opened, begun FROM open_batch WHERE queue = ? AND digest = ?", string(g.claim.queue), b.digest).
			scan(&b.id, &b.messages, &b.bytes, &b.opened, &b.begun)
		if err != nil {
			return key{}, err
		}
	}
	if b.messages > 0 && !rule.Admits(b.messages, b.bytes, m.Size) {
		g.closed = append(g.closed, b)
		b = &openBatch{digest: b.digest}
		g.open[group] = b
	}
	if b.messages == 0 {
		b.id, b.opened, b.begun = newKey(), published, g.clock
	}
	b.messages++
	b.bytes += m.Size
	return b.id, nil
}

// Admits reports whether a batch of so many messages and bytes has room for one more of that size.
func (rule *BatchRule) Admits(messages int, bytes, size int64) bool {
	return (rule.Count == 0 || messages < rule.Count) && (rule.Bytes == 0 || bytes+max(size, 1) <= rule.Bytes)
}

func (rule *BatchRule) full(b *openBatch) bool { return !rule.Admits(b.messages, b.bytes, 1) }

func (g *gatherer) save() error {
	var values []any
	for _, b := range g.open {
		if g.Batch.full(b) {
			g.closed = append(g.closed, b)
		} else {
			values = append(values, string(g.claim.queue), b.digest, b.id, b.messages, b.bytes, int64(b.opened), int64(b.begun))
		}
	}
	for _, b := range g.closed {
		if err := g.seal(b); err != nil {
			return err
		}
	}
	return g.insert("INSERT INTO open_batch (queue, digest, id, messages, bytes, opened, begun)", 7, values,
		"ON CONFLICT (queue, digest) DO UPDATE SET messages = excluded.messages, bytes = excluded.bytes")
}

func (p *picker) seal(b *openBatch) error {
	p.again = true
	p.woken[p.claim.queue] = true
	if err := p.run("UPDATE delivery SET state = 'sealed' WHERE batch = ?", b.id); err != nil {
		return err
	}
	return p.run("DELETE FROM open_batch WHERE queue = ? AND digest = ?", string(p.claim.queue), b.digest)
}

// closeAged closes the batches whose time ran out before the horizon.
func (p *picker) closeAged(horizon instant) error {
	var b openBatch
	oldest, err := collect(p.query("SELECT digest, id, opened, begun FROM open_batch WHERE queue = ? ORDER BY opened, digest LIMIT 64",
		string(p.claim.queue)), &b, &b.digest, &b.id, &b.opened, &b.begun)
	if err != nil {
		return err
	}
	for _, b := range oldest {
		if due := max(b.opened.add(p.Batch.Age), b.begun); due >= horizon {
			p.waitUntil(due)
			break
		}
		if err := p.seal(&b); err != nil {
			return err
		}
	}
	return nil
}
