package engine

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestPriorities(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p priorities
		urgent, peer, lesser := p.join("urgent", 3), p.join("peer", 3), p.join("lesser", 4)
		peer.foundNothing()
		// waited has something happen to the urgent port after a second, and says how long another port stood back.
		waited := func(c *contender, after func()) time.Duration {
			began, done := time.Now(), make(chan struct{})
			time.AfterFunc(time.Second, func() { after(); close(done) })
			c.giveWay(t.Context())
			defer func() { <-done }()
			return time.Since(began)
		}
		expect := func(what string, got, want time.Duration) {
			t.Helper()
			if got != want {
				t.Errorf("%s: the port waited %v, want %v", what, got, want)
			}
		}
		nothing := func() {}
		expect("beside an equal", waited(peer, nothing), 0)
		expect("beside a less urgent port", waited(urgent, nothing), 0)
		expect("behind an endless backlog", waited(lesser, nothing), longestWait)
		expect("behind a backlog that ends", waited(lesser, urgent.foundNothing), time.Second)
		expect("behind an idle port", waited(lesser, nothing), 0)

		lesser.askMoreUrgent()
		peer.beginClaim()
		peer.foundNothing()
		<-urgent.look
		expect("until an idle port has looked", waited(lesser, func() { urgent.beginClaim(); urgent.foundNothing() }), time.Second)

		urgent.beginClaim()
		urgent.elsewhere(func() {
			expect("behind a port that waits for a server", waited(lesser, nothing), 0)
			expect("behind its pipeline, however slow", waited(lesser, urgent.beginCall()), time.Second)
		})
		expect("behind a port that stops", waited(lesser, func() { p.leave("urgent") }), time.Second)
	})
}
