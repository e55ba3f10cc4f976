package box

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

// lease is a random token on a claim's rows, a staging or a lock. It is good
// while its node is alive and still has it in hand.
type lease int64

// leases is those that a node has in hand. A lease is taken before it is
// written, so one that is stored but not here has been abandoned.
type leases struct{ inHand sync.Map }

func (l *leases) take() lease {
	token := lease(rand.Int64() | 1) // it needs to be unique, not secret
	l.inHand.Store(token, true)
	return token
}

func (l *leases) drop(token lease) { l.inHand.Delete(token) }

func (l *leases) has(token lease) bool {
	_, found := l.inHand.Load(token)
	return found
}

func (n *Node) takeOver(ctx context.Context) error {
	if err := n.buryDead(ctx); err != nil {
		return err
	}
	return n.freeAbandoned(ctx)
}

// buryDead removes the nodes that have fallen silent. On SQLite every other
// node is dead, since this one holds the engine lock.
func (n *Node) buryDead(ctx context.Context) error {
	r := n.store.read(ctx)
	var now, upSince instant
	if err := r.query("SELECT {now}, CAST({up since} AS BIGINT)").scan(&now, &upSince); err != nil {
		return err
	}
	cutoff := int64(math.MaxInt64)
	if r.dialect.shared {
		if !n.mayJudge(now.sub(upSince)) {
			return nil
		}
		cutoff = int64(now.add(-n.timing.dead))
	}
	dead, err := column[string](r.query("SELECT id FROM node WHERE id <> ? AND seen < ?", n.store.id, cutoff))
	for _, id := range dead {
		err = errors.Join(err, n.bury(ctx, id, cutoff))
	}
	return err
}

// mayJudge is false during and just after an outage, when every node looks
// silent and the others need time to come back too.
func (n *Node) mayJudge(databaseUptime time.Duration) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	// The uptime is negative once the clock has been set back.
	return n.session.live() && min(databaseUptime.Abs(), time.Since(n.lastMissed)) > 2*n.timing.beat
}

func (n *Node) bury(ctx context.Context, id string, cutoff int64) error {
	if n.store.dialect.shared {
		// A frozen node may hold locks. This fails if it connects as another
		// user, and then its idle transactions time out instead.
		_ = n.store.read(ctx).run("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = ?", applicationName(id))
	}
	var name *string
	err := n.store.write(ctx, func(t *tx) error {
		var version string
		var started, seen int64
		err := t.query("DELETE FROM node WHERE id = ? AND seen < ? RETURNING name, version, started, seen", id, cutoff).scan(&name, &version, &started, &seen)
		if err != nil || name == nil {
			return err
		}
		if err := t.run("DELETE FROM crash WHERE id = ? OR seen < {now} - ?", id, crashLifetime.Milliseconds()); err != nil {
			return err
		}
		return t.run("INSERT INTO crash (id, name, version, started, seen) VALUES (?, ?, ?, ?, ?)", id, *name, version, started, seen)
	})
	if err == nil && name != nil {
		n.log.Warn("taking over from an engine that did not stop cleanly", "node", *name)
	}
	return err
}

// freeAbandoned ends the leases of nodes that are gone, and those that this
// node has dropped.
func (n *Node) freeAbandoned(ctx context.Context) error {
	type holder struct {
		node  string
		lease lease
	}
	var h holder
	r := n.store.read(ctx)
	holders, err := collect(r.query(`SELECT node, lease FROM delivery WHERE state = 'active'
		UNION SELECT node, lease FROM staging WHERE lease <> 0
		UNION SELECT node, lease FROM named_lock`), &h, &h.node, &h.lease)
	if err != nil || len(holders) == 0 {
		return err
	}
	// Nodes are read second, so a node that has just joined is among them.
	nodes, err := column[string](r.query("SELECT id FROM node"))
	if err != nil {
		return err
	}
	var abandoned []int64
	for _, h := range holders {
		if !slices.Contains(nodes, h.node) || h.node == n.store.id && !n.leases.has(h.lease) {
			abandoned = append(abandoned, int64(h.lease))
		}
	}
	if len(abandoned) == 0 {
		return nil
	}
	return n.store.write(ctx, func(t *tx) error { return t.free(abandoned) })
}

func (t *tx) free(leases []int64) error {
	list := t.dialect.list(leases)
	var q queue
	err := t.query(`UPDATE delivery SET state = CASE WHEN batch IS NULL THEN 'queued' ELSE 'sealed' END, node = '', lease = 0
		WHERE state = 'active' AND lease {in list} RETURNING queue`, list).each(func() { t.woken[q] = true }, &q)
	if err != nil {
		return err
	}
	if err := t.run("UPDATE staging SET lease = 0 WHERE lease {in list}", list); err != nil {
		return err
	}
	return t.run("DELETE FROM named_lock WHERE lease {in list}", list)
}
