package box

import (
	"context"
	"strings"
	"sync"
	"time"
)

// Ready returns the channel that says that a send port may have work. It fires
// at once for a publication on any node and when a retry or a batch falls due,
// and within a second for anything else. Claim until there is nothing, then
// wait on it.
func (n *Node) Ready(port string) <-chan struct{} { return n.store.signals.of(sendQueue(port)).ready }

// ResumedReady is like Ready, for [Node.ClaimResumed].
func (n *Node) ResumedReady() <-chan struct{} { return n.store.signals.of(receiveQueue("")).ready }

// signals holds a signal for each send port's queue, one for all receive queues, and one for all callers.
type signals struct{ byQueue sync.Map }

type signal struct {
	ready chan struct{}
	mu    sync.Mutex
	timer *time.Timer
}

func (s *signals) of(q queue) *signal {
	if side, _ := q.split(); side == ReceiveSide {
		q = receiveQueue("")
	} else if q.isForCallers() {
		q = Call{}.queue()
	}
	known, found := s.byQueue.Load(q)
	if !found {
		known, _ = s.byQueue.LoadOrStore(q, &signal{ready: make(chan struct{}, 1)})
	}
	return known.(*signal)
}

func (s *signals) wake(q queue) { s.of(q).fire() }

func (s *signal) fire() {
	select {
	case s.ready <- struct{}{}:
	default:
	}
}

// fireAfter replaces any earlier call's time.
func (s *signal) fireAfter(wait time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.timer == nil {
		s.timer = time.AfterFunc(wait, s.fire)
	} else {
		s.timer.Reset(wait)
	}
}

// notifyLimit keeps a payload under PostgreSQL's 8,000 bytes.
const notifyLimit = 4000

// notify tells the other nodes, in lines: this node, then the queues.
func (t *tx) notify() error {
	if !t.dialect.shared {
		return nil
	}
	payload, left := t.store.id, len(t.woken)
	for q := range t.woken {
		payload += "\n" + string(q)
		if left--; left == 0 || len(payload) > notifyLimit {
			if err := t.run("SELECT pg_notify('postroom', ?)", payload); err != nil {
				return err
			}
			payload = t.store.id
		}
	}
	return nil
}

// listen runs until its connection breaks.
func (s *Store) listen(ctx context.Context) error {
	return s.dialect.explain(s.dialect.listen(ctx, func(payload string) {
		if sender, queues, _ := strings.Cut(payload, "\n"); sender != s.id {
			for q := range strings.SplitSeq(queues, "\n") {
				s.signals.wake(queue(q))
			}
		}
	}))
}

// wakeWaiting covers what sends no signal: an operator's command on SQLite, and
// notifications missed while reconnecting.
func (s *Store) wakeWaiting(ctx context.Context) error {
	counts, err := s.read(ctx).counts()
	for _, c := range counts {
		if c.state.waiting() {
			s.signals.wake(c.queue)
		}
	}
	return err
}
