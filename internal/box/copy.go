package box

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// copiedTables leaves out the head, which goes last, and the nodes with their
// locks and crashes. The first engine on the copy then frees every claim and staging.
var copiedTables = []string{
	"piece", "chunk", "block", "delivery", "staging", "staged_delivery", "open_batch", "receipt", "tally", "sample", "switch",
	"ended_session", "audit", "unique_key", "sent", "discarded", "removed", "long_value", "long_value_use", "reply",
}

// Copied is what a copy holds.
type Copied struct {
	// Queued and Suspended count deliveries.
	Queued    int `json:"queued"`
	Suspended int `json:"suspended"`
	// Bytes is the size of the stored messages and indexes.
	Bytes int64 `json:"bytes"`
}

// Copy copies a store on which no engine is running into a new one. Either may
// be SQLite or PostgreSQL. It calls progress with the bytes of each step.
func Copy(ctx context.Context, from, to string, progress func(bytes int64)) (Copied, error) {
	source, err := OpenExisting(ctx, from)
	if err != nil {
		return Copied{}, err
	}
	defer source.Close()
	release, err := source.excludeEngines(ctx)
	if err != nil {
		return Copied{}, err
	}
	copied, err := source.copyTo(ctx, to, progress)
	return copied, errors.Join(err, release())
}

// Backup copies the store, as it is at one moment, into a new folder. Engines
// may be running. The folder is itself a SQLite store.
func (s *Store) Backup(ctx context.Context, folder string, progress func(bytes int64)) (Copied, error) {
	if looksLikeConnectionString(folder) {
		return Copied{}, errors.New("a backup goes in a folder; use `postroom store copy` to fill a database")
	}
	return s.copyTo(ctx, folder, progress)
}

// excludeEngines fails if an engine is running. On SQLite none can start until release.
func (s *Store) excludeEngines(ctx context.Context) (release func() error, err error) {
	running := s.dialect.explain(fmt.Errorf("%w, or another copy is; stop that first", ErrEngineRunning))
	if release, err = s.dialect.admit(); errors.Is(err, ErrEngineRunning) {
		return nil, running
	}
	if err != nil || !s.dialect.shared {
		return release, err
	}
	status, err := s.Status(ctx)
	if err == nil && slices.ContainsFunc(status.Nodes, func(n NodeStatus) bool { return n.Alive }) {
		err = running
	}
	return release, err
}

// copyTo writes in short transactions. Until the last, the target's format is
// negative, so that half a copy can never pass for a store.
func (s *Store) copyTo(ctx context.Context, address string, progress func(int64)) (_ Copied, err error) {
	target, err := open(ctx, address, toCopyInto)
	if err != nil {
		return Copied{}, err
	}
	defer func() { err = errors.Join(err, target.Close()) }()
	if err := target.checkUnused(ctx); err != nil {
		return Copied{}, err
	}
	release, err := target.excludeEngines(ctx) // and a second copy into the same folder
	if err != nil {
		return Copied{}, err
	}
	defer func() { err = errors.Join(err, release()) }()
	err = target.write(ctx, func(t *tx) error {
		return t.script("UPDATE head SET format = -abs(format); DELETE FROM " + strings.Join(copiedTables, "; DELETE FROM "))
	})
	if err != nil {
		return Copied{}, err
	}
	snapshot, err := s.readDB.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return Copied{}, s.dialect.explain(err)
	}
	defer snapshot.Rollback() //nolint:errcheck // it has only read
	c := copier{source: runner{ctx, &statements{on: snapshot, dialect: s.dialect}}, target: target, progress: progress}
	for _, table := range copiedTables {
		if err := c.copyTable(table); err != nil {
			return Copied{}, err
		}
	}
	return c.finish()
}

func (s *Store) checkUnused(ctx context.Context) error {
	var used bool
	if err := s.read(ctx).query("SELECT format > 0 AND last_chunk + last_audit > 0 FROM head").scan(&used); err != nil {
		return err
	}
	if used {
		return s.dialect.explain(errors.New("it is in use already; name a new folder or an empty database"))
	}
	return nil
}

type copier struct {
	source   runner
	target   *Store
	progress func(int64)
	bytes    int64
}

func (c *copier) copyTable(table string) error {
	found := c.source.query("SELECT * FROM " + table)
	if found.err != nil {
		return found.err
	}
	defer found.rows.Close()
	columns, err := found.rows.Columns()
	if err != nil {
		return err
	}
	into := "INSERT INTO " + table + " (" + strings.Join(columns, ", ") + ")"
	for {
		values, size, err := readLoad(found.rows, len(columns))
		if err != nil || len(values) == 0 {
			return c.source.dialect.explain(err)
		}
		if err := c.target.grow(c.source.ctx, func(t *tx) error { return t.insert(into, len(columns), values, "") }); err != nil {
			return err
		}
		c.bytes += size
		c.progress(size)
	}
}

// readLoad reads the values of enough rows for one transaction.
func readLoad(rows *sql.Rows, width int) (values []any, size int64, err error) {
	row, fields := make([]any, width), make([]any, width)
	for i := range row {
		fields[i] = &row[i]
	}
	for size < stageBytes && len(values) < 1<<16 && rows.Next() {
		if err := rows.Scan(fields...); err != nil {
			return nil, 0, err
		}
		for _, value := range row {
			blob, _ := value.([]byte)
			size += int64(len(blob))
		}
		values = append(values, row...)
	}
	return values, size, rows.Err()
}

func (c *copier) finish() (Copied, error) {
	totals, err := c.source.takeReading()
	if err != nil {
		return Copied{}, err
	}
	var lastChunk, lastAudit int64
	var identity key
	if err := c.source.query("SELECT last_chunk, last_audit, identity FROM head").scan(&lastChunk, &lastAudit, &identity); err != nil {
		return Copied{}, err
	}
	return Copied{totals.queued, totals.suspended, c.bytes}, c.target.write(c.source.ctx, func(t *tx) error {
		return t.run("UPDATE head SET format = abs(format), last_chunk = ?, last_audit = ?, identity = ?", lastChunk, lastAudit, identity)
	})
}
