package box

import (
	"context"
	"errors"
	"time"
)

// sharingTime is how long a shared transaction takes in more work.
const sharingTime = 20 * time.Millisecond

// sharedTx is an open transaction that goes from one caller to the next.
type sharedTx struct {
	*tx
	began time.Time
	// callers counts those that have worked in it.
	callers int
	// ended is closed once err is set.
	ended chan struct{}
	err   error
}

var errUndone = errors.New("another's work has failed in the same transaction")

// writeShared is write for short work that may be run twice. SQLite has one
// writer, and each commit waits for the disk. So where others are waiting, the
// open transaction is passed to them, and the last one commits for all.
// PostgreSQL shares syncs among its connections by itself.
func (s *Store) writeShared(ctx context.Context, work func(*tx) error) error {
	if s.dialect.shared {
		return s.write(ctx, work)
	}
	t, err := s.joinOrBegin(ctx)
	if err != nil {
		return err
	}
	t.callers++
	if err := work(t.tx); err != nil || !t.passOn() {
		t.finish(err)
	}
	if <-t.ended; errors.Is(t.err, errUndone) {
		return s.write(ctx, work)
	}
	return t.err
}

// joinOrBegin returns a transaction that no one caller's context can cancel.
func (s *Store) joinOrBegin(ctx context.Context) (*sharedTx, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case t := <-s.openTx:
		return t, nil
	case w := <-s.writers:
		t, err := s.begin(context.WithoutCancel(ctx), w)
		if err != nil {
			s.writers <- w
			return nil, err
		}
		return &sharedTx{tx: t, began: time.Now(), ended: make(chan struct{})}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// passOn reports whether a waiting caller has taken the transaction over.
func (t *sharedTx) passOn() bool {
	if time.Since(t.began) > sharingTime {
		return false
	}
	select {
	case t.store.openTx <- t:
		return true
	default:
		return false
	}
}

// finish commits, unless the last work has failed with err. That may have come
// of what the others had written, so then every caller tries again alone.
func (t *sharedTx) finish(err error) {
	if err != nil && t.callers > 1 {
		err = errUndone
	}
	t.err = t.end(err)
	t.store.writers <- t.writer
	close(t.ended)
}
