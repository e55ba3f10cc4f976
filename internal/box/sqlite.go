package box

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/postroom-io/postroom/internal/durable"
)

const (
	databaseFile = "postroom.db"
	logSuffix    = "-wal"
)

// sqliteFolder is a store in a folder: the database, its log, the record of
// what was acknowledged, and lock files.
type sqliteFolder struct {
	store          *Store
	path, database string
	// inUse is the files that an engine has open.
	inUse atomic.Pointer[map[string]fs.FileInfo]
	// foundInPlace is when they were last checked. Only the one writer uses it.
	foundInPlace time.Time
}

func (s *Store) openSQLite(ctx context.Context, folder string, why purpose) error {
	f, err := s.findFolder(folder, why)
	if err != nil {
		return err
	}
	if why != toRecover {
		if err := f.refuseLoss(ctx); err != nil {
			return err
		}
	}
	// As in every distribution's SQLite, a commit then does not wait for the
	// file's timestamp. It fails only where the system has no such call.
	_, _ = sqlite.Fdatasync(true)
	// fullfsync is for macOS, whose plain fsync leaves data in the drive's cache.
	const both = "mode=rw&_busy_timeout=15000&_synchronous=FULL&_pragma=fullfsync(1)&_pragma=temp_store(MEMORY)"
	if s.readDB, err = f.pool(both); err != nil {
		return err
	}
	if s.writeDB, err = f.pool(both + "&_pragma=cache_size(-16384)&_pragma=wal_autocheckpoint(2000)&_pragma=journal_size_limit(67108864)"); err != nil {
		return err
	}
	s.writers = newWriters(1)
	s.heartbeats = s.writers
	return nil
}

func (f *sqliteFolder) dialect(name string) *dialect {
	return &dialect{
		name: name,
		words: strings.NewReplacer(
			"{begin}", "BEGIN IMMEDIATE",
			"{now}", "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
			"{up since}", "0",
			"{limit}", "LIMIT ? + 0", // a bare parameter has SQLite compile the statement again each time
			"{in list}", "IN (SELECT value FROM json_each(?))",
			"{for update}", "", "{for share}", "", "{skip locked}", "",
			"{has tables}", "EXISTS (SELECT 1 FROM sqlite_schema WHERE name = 'head')",
			"{int}", "INTEGER", "{bytes}", "BLOB", "{clustered}", "WITHOUT ROWID",
		),
		list: func(ids []int64) any {
			text, _ := json.Marshal(ids) // numbers cannot fail
			return string(text)
		},
		diagnose:    diagnoseSQLite,
		setUp:       f.setUp,
		admit:       f.admit,
		checkRoom:   f.checkRoom,
		shrink:      f.shrink,
		checkCommit: func(*sql.Conn) error { return nil },
	}
}

func (f *sqliteFolder) file(name string) string { return filepath.Join(f.path, name) }

// findFolder follows links, so that every way to one database leads to the same locks.
func (s *Store) findFolder(folder string, why purpose) (_ *sqliteFolder, err error) {
	f := &sqliteFolder{store: s}
	s.dialect = f.dialect(folder)
	if f.path, err = filepath.Abs(folder); err == nil {
		err = f.findDatabase(why)
	}
	if err == nil {
		f.database, err = filepath.EvalSymlinks(f.file(databaseFile))
	}
	f.path = filepath.Dir(f.database)
	s.acknowledged = &acknowledgements{path: f.file(acknowledgedFile)}
	return f, s.dialect.explain(err)
}

// findDatabase makes the file itself, because SQLite would let others read it.
// It never opens an existing file: closing that would drop this process's locks.
func (f *sqliteFolder) findDatabase(why purpose) error {
	path := f.file(databaseFile)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	switch _, err := os.Stat(f.file(acknowledgedFile)); {
	case err != nil && (why == toInspect || why == toRecover):
		return ErrNoStore
	case err == nil && why == toCopyInto: // the old database was moved aside to restore a backup
		if err := os.Remove(f.file(acknowledgedFile)); err != nil {
			return err
		}
	}
	if err := durable.MakeFolder(f.path, 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}

func (f *sqliteFolder) pool(parameters string) (*sql.DB, error) {
	path := filepath.ToSlash(f.database)
	if !strings.HasPrefix(path, "/") {
		path = "/" + path // a Windows drive
	}
	return sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: parameters}).String())
}

// setUp takes a file lock, since SQLite does not wait to change the journal mode.
func (f *sqliteFolder) setUp(ctx context.Context, migrate func(*tx) error) error {
	lock := f.lockFile("setup.lock")
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return f.store.dialect.explain(err)
	}
	defer lock.Close()
	_, err := f.store.writeDB.ExecContext(ctx, "PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
	if err != nil {
		return f.store.dialect.explain(err)
	}
	return f.store.write(ctx, func(t *tx) error {
		format, err := readFormat(t.runner)
		if err != nil || format == len(migrations) {
			return err
		}
		release, err := f.lockEngines()
		if errors.Is(err, ErrEngineRunning) && format != 0 {
			return t.dialect.explain(errOlderEngine)
		} else if err != nil {
			return err
		}
		return errors.Join(migrate(t), release())
	})
}

// shrink truncates the file a few megabytes at a time, so that others can write.
func (f *sqliteFolder) shrink(ctx context.Context) error {
	for before, free := math.MaxInt, math.MaxInt-1; 0 < free && free < before; {
		before = free
		err := f.store.write(ctx, func(t *tx) error {
			if _, err := t.exec("PRAGMA incremental_vacuum(512)"); err != nil {
				return err
			}
			return t.query("SELECT freelist_count FROM pragma_freelist_count").scan(&free)
		})
		if err != nil {
			return err
		}
	}
	// Where a backup is reading the log, give up at once rather than hold up writers.
	_, err := f.store.writeDB.ExecContext(ctx, "PRAGMA busy_timeout = 100; PRAGMA wal_checkpoint(TRUNCATE)")
	return f.store.dialect.explain(err)
}

func diagnoseSQLite(err error) fault {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		switch e.Code() & 0xff {
		case sqlite3.SQLITE_FULL:
			return diskFull
		case sqlite3.SQLITE_IOERR:
			return diskFailed
		case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
			return corrupt
		}
	}
	return otherFault
}
