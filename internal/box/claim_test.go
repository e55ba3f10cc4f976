package box

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/postroom-io/postroom/internal/message"
)

var ordered = ClaimOptions{Ordered: true, StopOnFailure: true}

func TestClaimsSpanAndSplitChunks(t *testing.T) {
	onBoth(t, func(f *fixture) {
		all := bodies("m", 640)
		for _, body := range all[:40] {
			f.publish([]string{body}, "a", "b")
		}
		f.publish(all[40:], "a", "b")
		next := 0
		for _, size := range []int{1, 30, 20, 300, 1, 288} {
			_, deliveries := f.take("a", ClaimOptions{Max: size})
			f.equal("claimed", f.bodiesOf(deliveries), all[next:next+size])
			next += size
		}
		f.equal("the rest", f.delivered("a"), []string{})
		f.equal("the other port", f.delivered("b"), all)
	})
}

func TestAClaimOfScatteredMessagesEndsWithItsStretch(t *testing.T) {
	onBoth(t, func(f *fixture) {
		const chunks = 40
		in := intake(chunks * chunkMessages)
		p := f.Begin(f.ctx, in)
		var scattered []string
		for i, body := range bodies("m", in.Found) {
			ports := []string{"most"}
			if (i+1)%chunkMessages == 0 {
				ports, scattered = []string{"few", "late"}, append(scattered, body)
			}
			f.must(p.Add(order(in, i+1, body), ports))
		}
		_, err := p.Commit()
		f.must(err)
		_, first := f.take("few", ClaimOptions{})
		f.equal("chunks in the first stretch", len(first), stretchChunks-1) // they are numbered from 1
		cached := f.store.cache.get(1).messages[chunkMessages-1]
		if m := first[0]; &m.Body[0] == &cached.Body[0] || &m.Context[0] == &cached.Context[0] || m.Interchange == cached.Interchange {
			f.Error("a scattered message keeps its chunk alive")
		}
		f.equal("what was copied", first[0].Message, cached.Message)
		_, second := f.take("few", ClaimOptions{})
		_, late := f.take("late", ClaimOptions{})
		f.equal("a port that is behind catches up", f.bodiesOf(late), scattered[:2*stretchChunks-1])
		f.equal("all, in order", append(f.bodiesOf(append(first, second...)), f.delivered("few")...), scattered)
	})
}

func TestClaimsShareOneBudgetOfMemory(t *testing.T) {
	onBoth(t, func(f *fixture) {
		ports, all := bodies("port", 100), bodies(strings.Repeat("x", 16<<10), 150)
		f.publish(all, ports...)
		var claims []*Claim
		held := 0
		for _, port := range ports {
			c, err := f.Claim(f.ctx, port, ClaimOptions{})
			if f.must(err); c == nil {
				f.Fatalf("%s has to wait for the other ports", port)
			}
			claims, held = append(claims, c), held+c.Len()*len(all[0])
		}
		if most := claimBudget + len(ports)*smallestClaimBytes; held > most {
			f.Errorf("the claims hold %d bytes, and the budget is %d", held, most)
		}
		for _, c := range claims {
			f.must(c.Settle(f.ctx))
		}
		c, deliveries := f.take(ports[len(ports)-1], ClaimOptions{})
		f.equal("a claim once the others are over", f.bodiesOf(deliveries), all)
		c.Close()
		f.equal("bytes reserved", f.claimedBytes.Load(), int64(0))
	})
}

func kinds(history []Event) (all []string) {
	for _, e := range history {
		all = append(all, e.Kind)
	}
	return all
}

func TestEachOutcomeIsRecorded(t *testing.T) {
	onBoth(t, func(f *fixture) {
		id := f.publish(bodies("m", 6), "out")
		c, d := f.take("out", ClaimOptions{})
		c.Mark(d[0], Suspend(refused))
		c.Mark(d[0], Sent())
		c.Mark(d[1], Retry(refused, time.Hour))
		c.Mark(d[2], Suspend(refused))
		c.Mark(d[3], RouteFailure(refused, f.prepare(intake(1), []string{"report"}, "errors")))
		c.Mark(d[4], RetryOnBackup(refused))
		f.equal("reports before settling", f.delivered("errors"), []string{})
		f.must(c.Settle(f.ctx))

		f.equal("counts", f.status().SendPorts["out"].Counts, Counts{Queued: 3, Retrying: 2, Delivered: 1, Suspended: 1, Routed: 1})
		for i, want := range []State{Delivered, Retrying, Suspended, Routed, Retrying, Queued} {
			f.equal("state", f.get(id.Message(i+1)).State(), want)
		}
		f.equal("report", f.body(&f.get(f.get(id.Message(4)).Deliveries[0].History[0].Link.Message(1)).Stored), "report")
		f.equal("reports", f.delivered("errors"), []string{"report"})
		f.equal("still to send", f.delivered("out"), []string{"m5", "m6"})
		f.equal("history", kinds(f.get(id.Message(5)).Deliveries[0].History), []string{"backup", "delivered"})
		if c.Settle(f.ctx) == nil {
			f.Error("it settled twice")
		}
	})
}

func TestRetriesCountAttemptsAndFallDue(t *testing.T) {
	onBoth(t, func(f *fixture) {
		id := f.publish([]string{"a"}, "out")
		for attempt := range 2 * keptRetries {
			c, d := f.takeWhenReady(ClaimOptions{})
			f.equal("attempts", d[0].Attempts, attempt)
			f.settle(c, Retry(refused, 2*time.Millisecond))
		}
		c, d := f.takeWhenReady(ClaimOptions{})
		f.equal("failure", d[0].Failure, refused)
		f.settle(c, RetryOnBackup(refused))
		_, d = f.takeWhenReady(ClaimOptions{})
		f.equal("on the backup", []any{d[0].Backup, d[0].Attempts}, []any{true, 0})
		f.equal("events kept", len(f.get(id.Message(1)).Deliveries[0].History), keptRetries+1)
	})
}

func TestSignalsNeedNoPolling(t *testing.T) {
	t.Parallel()
	for _, database := range databases {
		t.Run(database.name, func(t *testing.T) {
			never := testTiming
			never.watch = time.Hour
			f := startAt(t, database.address(t), never)
			f.publish([]string{"a"}, "out")
			f.await("a publication's signal", f.Ready("out"))
			c, _ := f.take("out", ClaimOptions{})
			f.settle(c, Retry(refused, 100*time.Millisecond))
			f.takeWhenReady(ClaimOptions{})
		})
	}
}

func TestUnsettledClaimsGoBack(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.publish(bodies("m", 3), "out")
		closed, _ := f.take("out", ordered)
		closed.Close()
		_, d := f.takeWhenReady(ordered)
		f.equal("after closing", f.bodiesOf(d), bodies("m", 3))
		closed.MarkRest(Sent())
		if err := closed.Settle(f.ctx); !errors.Is(err, ErrLeaseLost) {
			f.Errorf("a stale holder settled: %v", err)
		}
		f.crash()
		f.restart()
		f.equal("after a crash", f.drain("out", ordered, Sent()), bodies("m", 3))
	})
}

func TestOrderedPortIsHeldUp(t *testing.T) {
	onBoth(t, func(f *fixture) {
		slow := f.prepare(intake(600), bodies("late", 600), "out") // staged first, committed last
		id := f.publish(bodies("m", 4), "out")
		_, err := slow.Commit()
		f.must(err)
		blocked := func(by string) {
			f.Helper()
			f.equal("sent past "+by, f.drain("out", ordered, Sent()), []string{})
		}

		c, d := f.take("out", ordered)
		blocked("a claim")
		c.Mark(d[0], Sent())
		c.Mark(d[1], Retry(refused, time.Hour))
		f.must(c.Settle(f.ctx))
		blocked("a retry")

		f.sql("UPDATE delivery SET due = 1 WHERE state = 'retrying'")
		f.equal("retried", f.drain("out", ordered, Suspend(refused)), []string{"m2"})
		blocked("a suspension")

		f.changed(1)(f.Correct(f.ctx, f.get(id.Message(2)), strings.NewReader("mended"), operator))
		f.equal("the rest", f.drain("out", ordered, Sent()), slices.Concat([]string{"mended", "m3", "m4"}, bodies("late", 600)))
	})
}

func TestOrderedPortPassesASuspensionUnlessToldToStop(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.publish(bodies("m", 3), "out")
		f.equal("tried", f.drain("out", ClaimOptions{Ordered: true, Max: 1}, Suspend(refused)), bodies("m", 3))
	})
}

func TestOrderHoldsWhenRowsInterleave(t *testing.T) {
	onBoth(t, func(f *fixture) {
		all := bodies("m", 300)
		f.publish(all, "out")
		c, deliveries := f.take("out", ClaimOptions{Max: 300})
		for i, d := range deliveries {
			c.Mark(d, Suspend(message.Failf(message.SendFailed, "reason %d", i%7)))
		}
		f.must(c.Settle(f.ctx))
		f.changed(300)(f.Resume(f.ctx, Query{}, operator))
		f.equal("delivered", f.drain("out", ClaimOptions{Ordered: true, Max: 17}, Sent()), all)
	})
}

func TestForwardMergesInOrder(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.publish([]string{"m1"}, "group")
		f.publish([]string{"m2"}, "a")
		f.publish([]string{"m3"}, "group", "a")
		moved, err := f.Forward(f.ctx, "group", []string{"a", "b", "b"})
		f.must(err)
		f.equal("moved", moved, 2)
		f.equal("a", f.delivered("a"), []string{"m1", "m2", "m3"})
		f.equal("b", f.delivered("b"), []string{"m1", "m3"})
		f.equal("group", f.delivered("group"), []string{})
	})
}
