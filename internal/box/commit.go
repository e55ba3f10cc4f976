package box

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// groupLimit bounds the publications in one transaction.
	groupLimit = 1024
	// confirmTime is how long to wait for a database that vanished during a commit.
	confirmTime = 30 * time.Second
)

// submission is a finished publication on its way to the node's committer.
type submission struct {
	intake Intake
	result Result
	run    *run
	stage  *stage
	done   chan error
}

func (p *Publication) submission() *submission {
	return &submission{intake: p.intake, result: p.result, run: p.run, stage: p.stage}
}

func (n *Node) submit(p *Publication) (Result, error) {
	if err := p.ctx.Err(); err != nil {
		return Result{}, err
	}
	s := p.submission()
	s.done = make(chan error, 1)
	select {
	case n.submissions <- s:
	case <-p.ctx.Done():
		return Result{}, p.ctx.Err()
	case <-n.ctx.Done():
		return Result{}, errNodeClosed
	}
	select {
	case err := <-s.done:
		if s.run != nil {
			s.run.recycle()
		}
		if err != nil {
			return Result{}, err
		}
		return s.result, nil
	case <-p.ctx.Done():
		return Result{}, fmt.Errorf("%w: %w", ErrOutcomeUnknown, p.ctx.Err())
	case <-n.ctx.Done():
		return Result{}, fmt.Errorf("%w: %w", ErrOutcomeUnknown, errNodeClosed)
	}
}

// commitLoop commits whatever arrived during the last commit, so sharing a
// transaction never means waiting for company.
func (n *Node) commitLoop() {
	for {
		var group []*submission
		select {
		case s := <-n.submissions:
			group = append(group, s)
		case <-n.ctx.Done():
			return
		}
		for len(n.submissions) > 0 && len(group) < groupLimit {
			group = append(group, <-n.submissions)
		}
		// A staged publication can fail for reasons of its own, so it goes alone.
		small := group[:0]
		for _, s := range group {
			if s.stage != nil {
				n.commitGroup([]*submission{s})
			} else {
				small = append(small, s)
			}
		}
		n.commitGroup(small)
	}
}

// commitGroup answers every submission. Repeated receipts are rare, so it
// assumes that there are none, and starts again without those that it meets.
func (n *Node) commitGroup(group []*submission) {
	if len(group) == 0 {
		return
	}
	err := n.store.commit(n.ctx, group)
	repeats, found := errors.AsType[*repeatedReceipts](err)
	if !found {
		for _, s := range group {
			s.done <- err
		}
		return
	}
	n.commitGroup(repeats.fresh)
	for _, s := range repeats.repeated {
		var known bool
		if s.result, known, err = n.store.Receipt(n.ctx, s.intake.Receipt); err == nil && !known {
			err = errors.New("another publication with the same receipt has just failed; try again")
		}
		s.done <- err
	}
}

func (s *Store) commit(ctx context.Context, group []*submission) error {
	a := newArrival(group)
	err := s.write(ctx, a.publish)
	if _, doubtful := errors.AsType[commitError](err); !doubtful || !s.dialect.shared {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, confirmTime)
	defer cancel()
	for {
		if happened, unreachable := s.confirm(ctx, a); unreachable == nil {
			if happened {
				return nil
			}
			return err
		}
		if !sleep(ctx, 100*time.Millisecond) {
			return fmt.Errorf("%w: %w", ErrOutcomeUnknown, err)
		}
	}
}

// confirm finds out whether a commit whose answer was lost took effect. That
// transaction held the head, so it is over by the time that this one has it.
func (s *Store) confirm(ctx context.Context, a *arrival) (happened bool, err error) {
	err = s.write(ctx, func(t *tx) error {
		if err := t.run("SELECT 1 FROM head {for update}"); err != nil {
			return err
		}
		return t.query("SELECT EXISTS (SELECT 1 FROM chunk WHERE id = ? AND owner = ?)", a.first, a.parts[0].owner).scan(&happened)
	})
	return happened, err
}

// arrival is publications made ready for one transaction.
type arrival struct {
	group []*submission
	parts []arrivalPart
	// pieces holds the shared chunks, for insertPiece.
	pieces []any
	chunks int64
	// first is the first chunk's number, once it has one.
	first int64
}

// arrivalPart is a staged publication, or else a chunk that small ones share.
type arrivalPart struct {
	owner key
	stage *stage
	rows  []row
}

// newArrival does the compressing, so that the transaction need not.
func newArrival(group []*submission) *arrival {
	a := &arrival{group: group}
	shared := newRun()
	closeChunk := func() {
		if shared.count > 0 {
			part := arrivalPart{owner: newKey(), rows: shared.rows()}
			a.parts, a.pieces = append(a.parts, part), shared.appendPiece(a.pieces, part.owner, 0)
			a.chunks++
			shared.recycle()
			shared = newRun()
		}
	}
	for _, s := range group {
		if s.stage != nil {
			closeChunk()
			a.parts = append(a.parts, arrivalPart{owner: s.stage.owner, stage: s.stage})
			a.chunks += int64(s.stage.parts)
			continue
		}
		if shared.count+s.run.count > chunkMessages || shared.size()+s.run.size() > chunkBytes {
			closeChunk()
		}
		shared.absorb(s.run)
	}
	closeChunk()
	shared.recycle()
	return a
}

// publish is the last transaction of each publication. From the update of the
// head to the commit no other node publishes, so what can come earlier does.
func (a *arrival) publish(t *tx) error {
	if err := t.insert(insertPiece, pieceColumns, a.pieces, ""); err != nil {
		return err
	}
	for _, part := range a.parts {
		if part.stage != nil {
			if err := t.unstage(part.stage); err != nil {
				return err
			}
		}
	}
	var last int64
	if err := t.query("UPDATE head SET last_chunk = last_chunk + ? RETURNING last_chunk, {now}", a.chunks).scan(&last, &t.clock); err != nil {
		return err
	}
	a.first = last - a.chunks + 1
	if err := t.keepReceipts(a.group); err != nil {
		return err
	}
	for _, s := range a.group {
		if s.intake.Location != "" {
			location := locationQueue(s.intake.Location)
			t.tally[counter{queue: location, state: interchangesReceived}]++
			t.tally[counter{queue: location, state: documentsReceived}] += s.intake.Found
		}
	}
	return a.number(t)
}

func (a *arrival) number(t *tx) error {
	var chunks []any
	var rows []row
	next := a.first
	for _, part := range a.parts {
		if part.stage != nil {
			if err := t.reveal(part.stage, next); err != nil {
				return err
			}
			next += int64(part.stage.parts)
			continue
		}
		chunks = append(chunks, next, part.owner, 0, 0, int64(t.clock))
		for _, r := range part.rows {
			r.chunk, r.changed = next, t.clock
			rows = append(rows, r)
			if r.state == Queued {
				t.woken[r.queue] = true
			}
		}
		next++
	}
	if err := t.insert("INSERT INTO chunk (id, owner, part, parts, published)", 5, chunks, ""); err != nil {
		return err
	}
	return t.replace(nil, rows)
}
