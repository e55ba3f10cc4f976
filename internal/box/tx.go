package box

import (
	"cmp"
	"context"
	"database/sql"
	"time"

	"github.com/cespare/xxhash/v2"
)

// tx is a write transaction. On PostgreSQL it must take its locks in this
// order: queues (by name), deliveries, staging, long values, head, counters.
// A purge takes a lock of its own first.
type tx struct {
	runner
	store  *Store
	writer *writer
	// tally is added to the counters just before the commit.
	tally tally
	// woken lists the queues that have new work once it commits.
	woken map[queue]bool
	// clock is the database's time, once something has read it.
	clock instant
	// lastChunk and lastAudit are the highest numbers that it has given out, if any.
	lastChunk, lastAudit int64
}

// time gives one time for the whole transaction.
func (t *tx) time() (now instant, err error) {
	if t.clock == 0 {
		t.clock, err = t.now()
	}
	return t.clock, err
}

// commitError is a failure of the COMMIT itself, which may have taken effect.
type commitError struct{ error }

func (e commitError) Unwrap() error { return e.error }

// write runs work in one synced transaction.
func (s *Store) write(ctx context.Context, work func(*tx) error) error {
	return s.writeOn(ctx, s.writers, work)
}

func (s *Store) writeOn(ctx context.Context, writers chan *writer, work func(*tx) error) error {
	var w *writer
	select {
	case w = <-writers:
		defer func() { writers <- w }()
	case <-ctx.Done():
		return ctx.Err()
	}
	w = latestUsed(w, writers)
	defer func() { w.used = time.Now() }()
	t, err := s.begin(ctx, w)
	if err != nil {
		return err
	}
	return t.end(work(t))
}

func (s *Store) begin(ctx context.Context, w *writer) (*tx, error) {
	if err := w.begin(ctx, s); err != nil {
		return nil, err
	}
	return &tx{runner: runner{ctx, w.statements}, store: s, writer: w, tally: tally{}, woken: map[queue]bool{}}, nil
}

// end commits, unless the work has failed with err.
func (t *tx) end(err error) error {
	if err == nil {
		err = t.commit()
	}
	if err != nil {
		if t.writer.rollBack(t.ctx); t.dialect.diagnose(err) == readOnly {
			t.writer.close() // the address may lead to the primary next time
		}
		return err
	}
	t.store.acknowledged.note(t)
	for q := range t.woken {
		t.store.signals.wake(q)
	}
	return nil
}

func (t *tx) commit() error {
	if err := t.saveTally(); err != nil {
		return err
	}
	if err := t.notify(); err != nil {
		return err
	}
	if err := cmp.Or(t.run("COMMIT"), t.dialect.checkCommit(t.writer.conn)); err != nil {
		return commitError{err}
	}
	return nil
}

// exclude waits for other transactions that named the same thing, and keeps
// them out until this one ends. SQLite has only one at a time anyway.
func (t *tx) exclude(name string) error {
	if !t.dialect.shared {
		return nil
	}
	return t.run("SELECT pg_advisory_xact_lock(?)", int64(xxhash.Sum64String("postroom "+name)>>1))
}

// writer is a write connection, opened when it is first needed.
type writer struct {
	conn       *sql.Conn
	statements *statements
	used       time.Time
}

// latestUsed exchanges w for the idle writer that was used last. A quiet node
// then needs only one or two connections, whose statements are ready.
func latestUsed(w *writer, idle chan *writer) *writer {
	for range len(idle) {
		select {
		case other := <-idle:
			if other.used.After(w.used) {
				w, other = other, w
			}
			idle <- other
		default:
		}
	}
	return w
}

func newWriters(n int) chan *writer {
	writers := make(chan *writer, n)
	for range n {
		writers <- &writer{}
	}
	return writers
}

// hangUp closes each connection when it is next idle.
func hangUp(writers chan *writer) {
	all := make([]*writer, cap(writers))
	for i := range all {
		all[i] = <-writers
		all[i].close()
	}
	for _, w := range all {
		writers <- w
	}
}

// begin replaces a connection that has broken since it was last used.
func (w *writer) begin(ctx context.Context, s *Store) error {
	if w.conn != nil {
		if err := ctx.Err(); err != nil || (runner{ctx, w.statements}).run("{begin}") == nil {
			return err
		}
		w.close()
	}
	conn, err := s.writeDB.Conn(ctx)
	if err != nil {
		return s.dialect.explain(err)
	}
	w.conn, w.statements = conn, &statements{on: conn, dialect: s.dialect}
	if err := (runner{ctx, w.statements}).run("{begin}"); err != nil {
		w.close()
		return err
	}
	return nil
}

func (w *writer) rollBack(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if (runner{ctx, w.statements}).run("ROLLBACK") != nil {
		w.close()
	}
}

// close ignores errors: nothing is pending, and the connection may be broken.
func (w *writer) close() {
	if w.conn == nil {
		return
	}
	for _, statement := range w.statements.prepared.Range {
		_ = statement.(*sql.Stmt).Close()
	}
	_ = w.conn.Close()
	*w = writer{}
}
