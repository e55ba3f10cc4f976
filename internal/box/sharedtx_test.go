package box

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
)

func TestWaitingWritersShareACommit(t *testing.T) {
	errRefused := errors.New("refused")
	for _, c := range []struct {
		name string
		// failing and cancelled each name one of five callers, from 1.
		failing, cancelled int
		transactions       int
		kept               []string
	}{
		{name: "all succeed", transactions: 1, kept: []string{"1", "2", "3", "4", "5"}},
		{name: "the first fails", failing: 1, transactions: 2, kept: []string{"2", "3", "4", "5"}},
		{name: "one fails, and those before it go again alone", failing: 3, transactions: 5, kept: []string{"1", "2", "4", "5"}},
		{name: "the first is cancelled at work", cancelled: 1, transactions: 1, kept: []string{"1", "2", "3", "4", "5"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := &fixture{TB: t, ctx: t.Context()}
				s, err := Open(f.ctx, sqliteAddress(t))
				f.must(err)
				defer s.Close()
				busy, transactions := <-s.writers, map[*tx]bool{}
				var callers sync.WaitGroup
				for caller := 1; caller <= 5; caller++ {
					callers.Go(func() {
						ctx, cancel := context.WithCancel(f.ctx)
						defer cancel()
						var want error
						if caller == c.failing {
							want = errRefused
						}
						err := s.writeShared(ctx, func(t *tx) error {
							if transactions[t] = true; caller == c.cancelled {
								cancel()
							}
							return errors.Join(t.run("INSERT INTO ended_session (id, expires) VALUES (?, 0)", fmt.Sprint(caller)), want)
						})
						if !errors.Is(err, want) {
							t.Errorf("caller %d got %v, want %v", caller, err, want)
						}
					})
					synctest.Wait()
				}
				s.writers <- busy
				callers.Wait()
				kept, err := column[string](s.read(f.ctx).query("SELECT id FROM ended_session ORDER BY id"))
				f.must(err)
				f.equal("rows", kept, c.kept)
				f.equal("transactions", len(transactions), c.transactions)
			})
		})
	}
}
