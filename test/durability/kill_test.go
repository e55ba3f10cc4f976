//go:build linux

package durability

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

var kills = flag.Int("kills", 20, "how often TestKills kills the engine")

func TestKills(t *testing.T) {
	t.Parallel()
	s := newSite(t, settings{})
	stopLoad := s.load(10 * time.Millisecond)

	// The first life ends while the store is being made.
	n := s.launch("engine")
	s.await("the store appears", func() bool {
		_, err := os.Stat(filepath.Join(s.Store, "postroom.db"))
		return err == nil
	})
	n.kill()

	var startUp time.Duration
	var early, claimed, writing int
	for range *kills - 1 {
		born := time.Now()
		n = s.launch("engine")
		if startUp > 0 && s.random.IntN(4) == 0 {
			early++
			time.Sleep(time.Duration(s.random.Float64() * float64(startUp)))
		} else {
			n.awaitListening()
			startUp = time.Since(born)
			s.awaitAnswers(1 + s.random.IntN(16))
			time.Sleep(time.Duration(s.random.IntN(10_000)) * time.Microsecond)
		}
		n.kill()

		claimed += min(1, s.count(s.In, "*/*.postroom-wip"))
		writing += min(1, s.count(s.Out, "*/.*.tmp")+s.count(s.Out, "*/.*.undo"))
		s.glance()
		// Reading the store recovers its log, which is usually left to the next engine.
		if s.random.IntN(3) == 0 {
			s.checkVisibleSince(born)
		}
	}
	s.start()
	stopLoad()
	s.finish()
	t.Logf("%d kills: %d during start-up; %d left a claimed input, and %d an output in progress", *kills, 1+early, claimed, writing)
}

// checkVisibleSince looks for a part of an interchange in what a dead engine
// left, before another can complete or remove it.
func (s *site) checkVisibleSince(born time.Time) {
	visible := map[string]int{}
	for key, records := range s.listStore("--since", born.Truncate(time.Millisecond).Format(time.RFC3339Nano)) {
		if name, _, isEntry := strings.Cut(key, "-"); isEntry {
			visible[name] += len(records)
		}
	}
	s.ledger.mu.Lock()
	defer s.ledger.mu.Unlock()
	for _, ic := range s.interchanges {
		if n := visible[ic.name]; n > 0 && (n != len(ic.entries) || ic.failsWhole()) {
			s.Errorf("after a kill, the store shows %d of the %d documents of %s", n, len(ic.entries), ic.name)
		}
	}
}
