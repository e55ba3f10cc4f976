package box

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/postroom-io/postroom/internal/message"
)

const (
	// groupLimit bounds the publications in one transaction.
	groupLimit = 1024
	// groupWait is the longest that a commit waits for more publishers.
	groupWait = 2 * time.Millisecond
	// confirmTime is how long to wait for a database that vanished during a commit.
	confirmTime = 30 * time.Second
)

// submission is a finished publication on its way to the node's committer.
type submission struct {
	intake  Intake
	result  Committed
	draft   *draft
	staging *staging
	done    chan error
	// refusal is set once its key is found to be held.
	refusal       *message.Failure
	refusedByPeer bool
}

func (p *Publication) submission() *submission {
	return &submission{intake: p.intake, result: p.result, draft: p.draft, staging: p.staging}
}

func (n *Node) submit(p *Publication) (Committed, error) {
	if err := p.ctx.Err(); err != nil {
		return Committed{}, err
	}
	s := p.submission()
	s.done = make(chan error, 1)
	select {
	case n.submissions <- s:
	case <-p.ctx.Done():
		return Committed{}, p.ctx.Err()
	case <-n.ctx.Done():
		return Committed{}, errNodeClosed
	}
	select {
	case err := <-s.done:
		if s.draft != nil {
			s.draft.recycle()
		}
		if err != nil {
			return Committed{}, err
		}
		return s.result, nil
	case <-p.ctx.Done():
		return Committed{}, fmt.Errorf("%w: %w", ErrOutcomeUnknown, p.ctx.Err())
	case <-n.ctx.Done():
		return Committed{}, fmt.Errorf("%w: %w", ErrOutcomeUnknown, errNodeClosed)
	}
}

// committer is the one goroutine that commits a node's publications.
type committer struct {
	*Node
	// lastWaiting is how many publishers were waiting when the last commit ended.
	lastWaiting int
}

func (c *committer) run() {
	for c.ctx.Err() == nil {
		var small []*submission
		for _, s := range c.nextGroup() {
			if s.staging == nil {
				small = append(small, s)
			} else { // it can fail for reasons of its own, so it goes alone
				c.commitGroup([]*submission{s})
			}
		}
		c.commitGroup(small)
	}
}

// nextGroup takes whatever has arrived. Publishers that were busy a moment ago
// are likely to be back, so it waits briefly for three quarters of them, and
// the rest keep the other cores busy meanwhile. A lone one never waits.
func (c *committer) nextGroup() (group []*submission) {
	var impatient <-chan time.Time
	for len(group) < max(1, c.lastWaiting-c.lastWaiting/4) || len(c.submissions) > 0 && len(group) < groupLimit {
		if len(group) == 1 && c.lastWaiting > 1 {
			impatient = time.After(groupWait)
		}
		select {
		case s := <-c.submissions:
			group = append(group, s)
		case <-impatient:
			c.lastWaiting = 0
		case <-c.ctx.Done():
			return nil
		}
	}
	return group
}

// commitGroup answers every submission. Repeated receipts and keys are rare, so it
// assumes that there are none, and starts again without those that it meets.
func (c *committer) commitGroup(group []*submission) {
	if len(group) == 0 {
		return
	}
	err := c.store.commit(c.ctx, group)
	c.lastWaiting = len(group) + len(c.submissions)
	if errors.Is(err, heldKeys{}) {
		c.commitWithoutRefused(group)
		return
	}
	repeats, found := errors.AsType[*repeatedReceipts](err)
	if !found {
		for _, s := range group {
			s.done <- err
		}
		return
	}
	c.commitGroup(repeats.fresh)
	for _, s := range repeats.repeated {
		var known bool
		if s.result, known, err = c.store.Receipt(c.ctx, s.intake.Receipt); err == nil && !known {
			err = errors.New("another publication with the same receipt has just failed; try again")
		}
		s.done <- err
	}
}

// commitWithoutRefused judges again those whose key a neighbour took, since
// that neighbour's commit may yet fail.
func (c *committer) commitWithoutRefused(group []*submission) {
	var free, later []*submission
	for _, s := range group {
		switch {
		case s.refusal == nil:
			free = append(free, s)
		case s.refusedByPeer:
			s.refusal, later = nil, append(later, s)
		default:
			s.done <- s.refusal
		}
	}
	c.commitGroup(free)
	c.commitGroup(later)
}

func (s *Store) commit(ctx context.Context, group []*submission) error {
	a := newGroupCommit(group)
	err := s.writeShared(ctx, func(t *tx) error {
		if err := s.dialect.checkRoom(t); err != nil {
			return err
		}
		for _, s := range group {
			t.countReceived(&s.intake)
		}
		return a.publish(t)
	})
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
func (s *Store) confirm(ctx context.Context, a *groupCommit) (happened bool, err error) {
	err = s.write(ctx, func(t *tx) error {
		if err := t.run("SELECT 1 FROM head {for update}"); err != nil {
			return err
		}
		return t.query("SELECT EXISTS (SELECT 1 FROM chunk WHERE id = ? AND owner = ?)", a.first, a.parts[0].owner).scan(&happened)
	})
	return happened, err
}
