package engine

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestPrecedence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p precedence
		waited := func(priority int) time.Duration {
			began := time.Now()
			p.yield(t.Context(), priority)
			return time.Since(began)
		}
		p.hurry(3)
		if more, same, less := waited(2), waited(3), waited(4); more != 0 || same != 0 || less != 3*pace {
			t.Errorf("more urgent, equal and less urgent ports waited %v, %v and %v", more, same, less)
		}

		p.hurry(3)
		time.AfterFunc(2*beat-1, func() { p.relax(3) })
		if wait := waited(4); wait != 2*beat {
			t.Errorf("a port waited %v, though the backlog ended after %v", wait, 2*beat)
		}

		p.hurry(1)
		go func() {
			for pause(t.Context(), pace) {
				p.hurry(1)
			}
		}()
		if wait := waited(10); wait < 2*tick || wait > 3*tick {
			t.Errorf("behind an endless backlog a port waited %v for its turn", wait)
		}
	})
}
