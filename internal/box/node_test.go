package box

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

// hold takes a lock in the background. The channels close when it is gained and lost.
func (f *fixture) hold(name string) (gained, lost chan struct{}) {
	gained, lost = make(chan struct{}), make(chan struct{})
	go f.Hold(f.ctx, name, func(ctx context.Context) error { //nolint:errcheck // the channels tell
		close(gained)
		<-ctx.Done()
		close(lost)
		return nil
	})
	return gained, lost
}

func TestPausedNodeIsTakenOverAndCannotSettle(t *testing.T) {
	t.Parallel()
	address := postgresAddress(t)
	rarely := testTiming
	rarely.beat = time.Hour
	paused, other := startAt(t, address, rarely), start(t, address)
	paused.publish(bodies("m", 3), "out")
	c, _ := paused.take("out", ordered)
	staged := paused.prepare(intake(0), bodies(strings.Repeat("x", 2000), 3000), "out")
	gained, lost := paused.hold("drop")
	paused.await("the lock", gained)
	other.eventually("pieces are staged", func() bool { return other.rowCount("piece") > 1 })
	inherited, _ := other.hold("drop")

	other.must(other.takeOver(other.ctx))
	other.equal("taken from a live node", []any{other.drain("out", ordered, Sent()), other.rowCount("staging WHERE lease = 0")}, []any{[]string(nil), 0})
	other.equal("the lock's holder", other.rowCount("named_lock WHERE node = '"+paused.id+"'"), 1)

	other.sql("UPDATE node SET seen = 1 WHERE id = ?", paused.id)
	taken, d := other.takeWhenReady(ordered)
	other.equal("taken over", other.bodiesOf(d), bodies("m", 3))
	other.await("the lock", inherited)
	other.eventually("the staging is swept", func() bool { return other.rowCount("piece") == 1 })

	c.MarkRest(Suspend(refused))
	if err := c.Settle(paused.ctx); !errors.Is(err, ErrLeaseLost) {
		t.Errorf("a stale holder settling: %v", err)
	}
	if _, err := staged.Commit(); !errors.Is(err, ErrLeaseLost) {
		t.Errorf("committing a swept staging: %v", err)
	}
	other.settle(taken, Sent())

	paused.must(paused.beat(paused.ctx))
	paused.await("the loss of the lock", lost)
	paused.equal("held", c.Held(), false)
	paused.publish([]string{"back"}, "out")
	paused.equal("once it is back", paused.delivered("out"), []string{"back"})
	other.checkInvariants()
}

func TestNodeStopsTrustingItsLeasesWithoutHeartbeats(t *testing.T) {
	t.Parallel()
	f := startAt(t, postgresAddress(t), timing{beat: time.Hour, watch: time.Hour, trust: time.Minute, dead: time.Hour})
	f.publish([]string{"a"}, "out")
	c, _ := f.take("out", ClaimOptions{})
	f.equal("held at first", c.Held(), true)
	f.mu.Lock()
	f.session.until = time.Now()
	f.mu.Unlock()
	f.equal("held later", c.Held(), false)
}

func TestLockPassesOnWhenWorkEnds(t *testing.T) {
	onBoth(t, func(f *fixture) {
		var holders errgroup.Group
		var inside sync.Mutex
		for range 4 {
			holders.Go(func() error {
				return f.Hold(f.ctx, "drop", func(context.Context) error {
					if !inside.TryLock() {
						return errors.New("two hold the lock")
					}
					defer inside.Unlock()
					return f.Record(f.ctx, operator)
				})
			})
		}
		f.must(holders.Wait())
		f.equal("turns", f.rowCount("audit"), 4)
	})
}

// ledger is what the receivers of three ports got.
type ledger struct {
	sync.Mutex
	got map[string][]string
}

// work sends until the port has had want messages. Each one whose body ends in 7 fails once.
func (l *ledger) work(f *fixture, port string, o ClaimOptions, want int) error {
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		c, err := f.Claim(f.ctx, port, o)
		if c != nil {
			err = l.send(f, port, c)
		}
		l.Lock()
		done := len(l.got[port]) >= want
		l.Unlock()
		if done || err != nil {
			return err
		}
	}
	return errors.New(port + " never finished")
}

func (l *ledger) send(f *fixture, port string, c *Claim) error {
	defer c.Close()
	for d, err := range c.Deliveries(f.ctx) {
		if err != nil {
			return err
		}
		if port != "batched" && d.Attempts == 0 && strings.HasSuffix(string(d.Body), "7") {
			c.Mark(d, Retry(refused, time.Millisecond))
			break
		}
		l.Lock()
		l.got[port] = append(l.got[port], string(d.Body))
		l.Unlock()
		c.Mark(d, Sent())
	}
	return c.Settle(f.ctx)
}

func TestCompetingSendersDeliverEachOnceAndKeepOrder(t *testing.T) {
	onBoth(t, func(f *fixture) {
		nodes := []*fixture{f, f, f}
		if f.dialect.shared {
			nodes = []*fixture{f, start(f.TB, f.address), start(f.TB, f.address)}
		}
		all := bodies("m", 600)
		l := ledger{got: map[string][]string{}}
		var senders errgroup.Group
		for _, node := range nodes {
			senders.Go(func() error { return l.work(node, "any", ClaimOptions{Max: 20}, len(all)) })
			senders.Go(func() error { return l.work(node, "ordered", ClaimOptions{Max: 20, Ordered: true}, len(all)) })
			senders.Go(func() error {
				return l.work(node, "batched", ClaimOptions{Ordered: true, Batch: &BatchRule{Count: 25}}, len(all))
			})
		}
		for i, some := range slices.Collect(slices.Chunk(all, 12)) {
			nodes[i%3].publish(some, "any", "ordered", "batched")
		}
		f.must(senders.Wait())
		f.equal("ordered", l.got["ordered"], all)
		f.equal("batched", l.got["batched"], all)
		f.equal("unordered", slices.Sorted(slices.Values(l.got["any"])), slices.Sorted(slices.Values(all)))
	})
}
