package box

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/postroom-io/postroom/internal/durable"
)

const databaseFile = "postroom.db"

// sqliteFolder is a store in a folder: the database, its log and two lock files.
type sqliteFolder struct {
	store *Store
	path  string
}

func (s *Store) openSQLite(folder string, create bool) error {
	path, err := filepath.Abs(folder)
	if err != nil {
		return err
	}
	f := sqliteFolder{s, path}
	if err := f.findDatabase(create); err != nil {
		return err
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
	s.dialect = &dialect{
		name: folder,
		words: strings.NewReplacer(
			"{begin}", "BEGIN IMMEDIATE",
			"{now}", "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
			"{up since}", "0",
			"{in list}", "IN (SELECT value FROM json_each(?))",
			"{for update}", "", "{for share}", "", "{skip locked}", "",
			"{has tables}", "EXISTS (SELECT 1 FROM sqlite_schema WHERE name = 'head')",
			"{int}", "INTEGER", "{bytes}", "BLOB", "{clustered}", "WITHOUT ROWID",
		),
		list: func(ids []int64) any {
			text, _ := json.Marshal(ids) // numbers cannot fail
			return string(text)
		},
		diagnose:  diagnoseSQLite,
		setUp:     f.setUp,
		admit:     f.admit,
		checkRoom: f.checkRoom,
		shrink:    f.shrink,
	}
	return nil
}

// findDatabase makes the file itself, because SQLite would let others read it.
// It never opens an existing file: closing that would drop this process's locks.
func (f sqliteFolder) findDatabase(create bool) error {
	path := filepath.Join(f.path, databaseFile)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if !create {
		return ErrNoStore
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

func (f sqliteFolder) pool(parameters string) (*sql.DB, error) {
	path := filepath.ToSlash(filepath.Join(f.path, databaseFile))
	if !strings.HasPrefix(path, "/") {
		path = "/" + path // a Windows drive
	}
	return sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: parameters}).String())
}

func (f sqliteFolder) lock(name string) *flock.Flock {
	return flock.New(filepath.Join(f.path, name), flock.SetPermissions(0o600))
}

// setUp takes a file lock, since SQLite does not wait to change the journal mode.
func (f sqliteFolder) setUp(ctx context.Context, migrate func(*tx) error) error {
	lock := f.lock("setup.lock")
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return f.store.dialect.explain(err)
	}
	defer lock.Close()
	_, err := f.store.writeDB.ExecContext(ctx, "PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
	if err != nil {
		return f.store.dialect.explain(err)
	}
	return f.store.write(ctx, migrate)
}

func (f sqliteFolder) admit() (release func() error, err error) {
	lock := f.lock("engine.lock")
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = fmt.Errorf("%w; stop that one first, as only a postgres:// store can be shared", ErrEngineRunning)
	}
	return lock.Close, f.store.dialect.explain(err)
}

// shrink truncates the file a few megabytes at a time, so that others can write.
func (f sqliteFolder) shrink(ctx context.Context) error {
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
