package box

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/postroom-io/postroom/internal/message"
)

// NodeOptions describes an engine to the others and to operators.
type NodeOptions struct {
	Name, Version, ConfigHash string
	// Log receives the faults of background work, and takeovers. It may be nil.
	Log *slog.Logger
}

// Node is an engine's membership of the store. In the background it sends the
// heartbeats that extend all its leases, takes over from dead nodes, and keeps
// the search index and the samples. It is safe for concurrent use.
type Node struct {
	store       *Store
	name        string
	version     string
	log         *slog.Logger
	storeID     key
	timing      timing
	submissions chan *submission
	leases      leases
	callers     callers
	// claimedBytes is the memory that its open claims have reserved.
	claimedBytes atomic.Int64
	// latestStretch is where the last claim of scattered messages ended.
	latestStretch atomic.Int64

	ctx     context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup
	release func() error

	mu         sync.Mutex
	configHash string
	troubles   []Trouble
	session    *session
	beatErr    error
	// lastMissed is when a heartbeat last failed.
	lastMissed time.Time
	unpinned   []any
}

var errNodeClosed = errors.New("the engine is stopping")

// Join registers an engine, one to a Store. A SQLite store admits one engine,
// and returns [ErrEngineRunning] to a second.
func (s *Store) Join(ctx context.Context, o NodeOptions) (*Node, error) {
	return s.join(ctx, o, defaultTiming)
}

func (s *Store) join(ctx context.Context, o NodeOptions, pace timing) (*Node, error) {
	release, err := s.dialect.admit()
	if err != nil {
		return nil, err
	}
	n := &Node{
		store: s, name: plainText(o.Name), version: o.Version, configHash: o.ConfigHash, timing: pace,
		log:         cmp.Or(o.Log, slog.New(slog.DiscardHandler)),
		submissions: make(chan *submission, groupLimit), release: release,
		callers: callers{waiting: map[chan answer]message.ID{}, due: make(chan struct{}, 1)},
	}
	clock := &clockWatch{Node: n}
	n.ctx, n.stop = context.WithCancel(context.WithoutCancel(ctx))
	for _, step := range []func(context.Context) error{s.beginAcknowledging, n.identify, clock.check, n.beat, n.takeOver, s.takeSample} {
		if err := step(ctx); err != nil {
			n.stop()
			return nil, errors.Join(err, release())
		}
	}
	n.workers.Go((&committer{Node: n}).run)
	n.every(pace.beat, "sending a heartbeat", n.beat)
	n.every(pace.watch, "taking over abandoned work", n.takeOver)
	n.every(pace.watch, "looking for work", s.wakeWaiting)
	n.every(pace.watch, "sweeping abandoned publications", s.sweep)
	n.every(pace.watch, "releasing receipts", n.saveUnpinned)
	n.every(pace.watch, "looking for replies", n.watchForReplies)
	n.every(pace.watch, "recording replies", n.recordRepliesWhenDue)
	n.every(pace.watch, "suspending replies", func(ctx context.Context) error { return n.SuspendUntakenReplies(ctx, pace.dead/2) })
	n.every(pace.watch, "indexing for search", s.index)
	n.every(pace.watch, "watching the clock", clock.check)
	n.every(pace.beat, "recording what was acknowledged", s.acknowledged.sync)
	n.every(sampleInterval, "sampling the counters", s.takeSample)
	if s.dialect.shared {
		n.every(pace.watch, "listening to the other nodes", s.listen)
	}
	return n, nil
}

func (n *Node) identify(ctx context.Context) error {
	return n.store.write(ctx, func(t *tx) error {
		return t.query("UPDATE head SET identity = coalesce(identity, ?) RETURNING identity", newKey()).scan(&n.storeID)
	})
}

// StoreID is the same on all nodes of a store, and of its copies.
func (n *Node) StoreID() string { return message.ID(n.storeID).String() }

// every repeats a chore until the node closes. It logs once for each run of failures.
func (n *Node) every(interval time.Duration, doing string, chore func(context.Context) error) {
	n.workers.Go(func() {
		for failing := false; ; {
			err := chore(n.ctx)
			if err != nil && !failing && n.ctx.Err() == nil {
				n.log.Warn("the store failed while "+doing+"; trying again", "error", err)
			}
			failing = err != nil
			if !sleep(n.ctx, interval) {
				return
			}
		}
	})
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// SetConfigHash changes what the next heartbeat reports.
func (n *Node) SetConfigHash(hash string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.configHash = hash
}

// Trouble is something that keeps part of an engine from working.
type Trouble struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	Text string `json:"text"`
}

// SetTrouble has heartbeats report a trouble to [Store.Status]. An empty text clears it.
func (n *Node) SetTrouble(kind, name, text string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.troubles = slices.DeleteFunc(n.troubles, func(t Trouble) bool { return t.Kind == kind && t.Name == name })
	if text != "" {
		n.troubles = append(n.troubles, Trouble{kind, name, text})
	}
}

// Err returns why the last heartbeat failed, or nil.
func (n *Node) Err() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.beatErr
}

// Close leaves the store, and frees the node's claims and locks for others.
// If it fails, they are freed as a dead node's are.
func (n *Node) Close() error {
	n.stop()
	n.workers.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	err := n.store.write(ctx, func(t *tx) error { return t.run("DELETE FROM node WHERE id = ?", n.store.id) })
	if err == nil {
		err = errors.Join(n.freeAbandoned(ctx), n.saveUnpinned(ctx), n.recordReplies(ctx))
	}
	return errors.Join(err, n.release())
}
