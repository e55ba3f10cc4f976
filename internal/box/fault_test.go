package box

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/testkit"
)

func TestFullDiskRefusesAndRecovers(t *testing.T) {
	t.Parallel()
	f := start(t, sqliteAddress(t))
	f.publish([]string{"before"}, "out")
	for _, size := range []int{inlineLimit, 6 * segmentBytes} {
		in := intake(1)
		in.Receipt = strconv.Itoa(size)
		publish := func() error {
			p := f.Begin(f.ctx, in)
			_ = p.AddStream(order(in, 1, ""), bytes.NewReader(noise(size)), out) // Commit reports it
			_, err := p.Commit()
			return err
		}
		f.sql("PRAGMA max_page_count = 1") // it cannot go below the present size
		if err := publish(); err == nil || !strings.Contains(err.Error(), "free some disk space") {
			t.Fatalf("publishing %d bytes: %v", size, err)
		}
		f.sql("PRAGMA max_page_count = 1000000")
		f.must(publish())
	}
	f.equal("delivered", len(f.delivered("out")), 3)
	f.checkInvariants()
}

func TestFailedSettleChangesNothingAndCanBeRepeated(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.publish([]string{"a"}, "out")
		c, _ := f.take("out", ClaimOptions{})
		c.MarkRest(RouteFailure(refused, f.prepare(intake(1), []string{"report"}, "errors")))
		f.sql("ALTER TABLE head RENAME TO elsewhere")
		if c.Settle(f.ctx) == nil {
			f.Fatal("it settled without publishing")
		}
		f.sql("ALTER TABLE elsewhere RENAME TO head")
		f.equal("counts", f.status().SendPorts["out"].Counts, Counts{Queued: 1})
		f.must(c.Settle(f.ctx))
		f.equal("reports", f.delivered("errors"), []string{"report"})
	})
}

func TestCommitFindsOutWhatHappened(t *testing.T) {
	t.Parallel()
	const publication = "UPDATE head"
	proxy := testkit.StartProxy(t, postgresAddress(t))
	f := start(t, proxy.URL)
	for _, all := range [][]string{{"small"}, bodies("staged", 600)} {
		proxy.Arm(testkit.LoseAnswer, publication)
		f.publish(all, "out")
		f.equal("cut", proxy.Fired(), true)
		f.equal("with the answer lost", f.delivered("out"), all)

		proxy.Arm(testkit.LoseCommit, publication)
		if _, err := f.prepare(intake(1), all, "out").Commit(); err == nil || errors.Is(err, ErrOutcomeUnknown) {
			t.Errorf("with the commit lost: %v", err)
		}
		f.equal("with the commit lost", f.delivered("out"), []string{})
	}
	f.checkInvariants()
}

func TestWorkGoesOnAfterPostgresRestarts(t *testing.T) {
	t.Parallel()
	server := testkit.StartPostgres(t)
	f := start(t, server.NewDatabase(t))
	f.publish([]string{"before"}, "out")
	c, _ := f.take("out", ClaimOptions{})
	server.Stop(t)
	if _, err := f.prepare(intake(1), []string{"during"}, "out").Commit(); err == nil || strings.Contains(err.Error(), testkit.PostgresPassword) {
		t.Errorf("publishing to a stopped server: %v", err)
	}
	f.eventually("the node knows", func() bool { return f.Err() != nil })
	server.Start(t)
	f.eventually("it is back", func() bool { return f.Err() == nil })
	f.settle(c, Sent())
	f.publish([]string{"after"}, "out")
	f.equal("delivered", f.delivered("out"), []string{"after"})

	// A wake-up for a queue with nothing in it can only come by LISTEN.
	f.eventually("it listens again", func() bool {
		f.sql("SELECT pg_notify('postroom', ?)", "another node\n"+string(sendQueue("quiet")))
		return len(f.Ready("quiet")) > 0
	})
}
