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
