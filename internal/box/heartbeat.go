package box

import (
	"cmp"
	"context"
	"encoding/json"
	"time"
)

// timing is the pace of a node. Tests quicken it.
type timing struct {
	beat, watch time.Duration
	// A node trusts its leases for trust after a heartbeat began. The others
	// wait for longer than that, until dead.
	trust, dead time.Duration
}

var defaultTiming = timing{beat: 2 * time.Second, watch: 500 * time.Millisecond, trust: 8 * time.Second, dead: 10 * time.Second}

// session is an unbroken run of heartbeats. What a node claims or locks is
// surely its own only while that session lasts.
type session struct {
	ctx context.Context
	end context.CancelFunc
	// until and expiry are set only where there are other nodes to take over.
	until  time.Time
	expiry *time.Timer
}

// holds reads the clock itself, because a process that was paused may run
// before its timers do.
func (n *Node) holds(s *session) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return s.live()
}

func (s *session) live() bool {
	return s != nil && s.ctx.Err() == nil && (s.until.IsZero() || time.Now().Before(s.until))
}

// currentSession fails while the node is out of touch.
func (n *Node) currentSession() (*session, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case n.session.live():
		return n.session, nil
	case n.ctx.Err() != nil:
		return nil, errNodeClosed
	case n.beatErr != nil:
		return nil, n.beatErr
	}
	return nil, ErrLeaseLost
}

func (n *Node) beat(ctx context.Context) error {
	began := time.Now()
	known, err := n.sendBeat(ctx)
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.beatErr = err; err != nil {
		n.lastMissed = time.Now()
		return err
	}
	if !known || !n.session.live() {
		if n.session != nil {
			n.session.end()
			n.lastMissed = time.Now()
		}
		n.session = new(session)
		n.session.ctx, n.session.end = context.WithCancel(n.ctx)
	}
	if s := n.session; n.store.dialect.shared {
		if s.expiry != nil {
			s.expiry.Stop()
		}
		s.until = began.Add(n.timing.trust)
		s.expiry = time.AfterFunc(time.Until(s.until), s.end)
	}
	return nil
}

// sendBeat reports false if the node is new, or had been given up for dead.
func (n *Node) sendBeat(ctx context.Context) (known bool, err error) {
	if n.store.dialect.shared {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, n.timing.trust/2)
		defer cancel()
	}
	n.mu.Lock()
	config := n.configHash
	troubles, _ := json.Marshal(n.troubles) // plain data cannot fail
	n.mu.Unlock()
	err = n.store.writeOn(ctx, n.store.heartbeats, func(t *tx) error {
		var format int
		err := t.query("UPDATE node SET seen = {now}, config = ?, troubles = ? WHERE id = ? RETURNING (SELECT format FROM head)",
			config, string(troubles), n.store.id).each(func() { known = true }, &format)
		if known || err != nil {
			return cmp.Or(err, t.checkFormat(format))
		}
		if err := t.run("DELETE FROM crash WHERE id = ?", n.store.id); err != nil { // it was only out of touch
			return err
		}
		return t.run("INSERT INTO node (id, name, version, config, troubles, started, seen) VALUES (?, ?, ?, ?, ?, {now}, {now})",
			n.store.id, n.name, n.version, config, string(troubles))
	})
	return known, err
}
