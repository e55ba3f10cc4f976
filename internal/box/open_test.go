package box

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
)

func TestRacingOpensCreateOneStore(t *testing.T) {
	t.Parallel()
	for _, database := range databases {
		t.Run(database.name, func(t *testing.T) {
			address := database.address(t)
			if _, err := OpenExisting(t.Context(), address); !errors.Is(err, ErrNoStore) {
				t.Errorf("before it is made: %v", err)
			}
			var nodes errgroup.Group
			for range 6 {
				nodes.Go(func() error {
					s, err := Open(t.Context(), address)
					if err != nil {
						return err
					}
					return s.Close()
				})
			}
			err := nodes.Wait()
			f := start(t, address)
			f.must(err)
			f.equal("heads", f.rowCount("head"), 1)
		})
	}
}

func TestNewerFormatIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	for _, database := range databases {
		t.Run(database.name, func(t *testing.T) {
			f := start(t, database.address(t))
			f.sql("UPDATE head SET format = format + 1")
			if _, err := f.prepare(intake(1), []string{"a"}, "out").Commit(); !errors.Is(err, ErrNewerFormat) {
				t.Errorf("a node that was already running published: %v", err)
			}
			f.eventually("its heartbeats stop", func() bool { return errors.Is(f.Err(), ErrNewerFormat) })
			f.stop()
			before, _ := os.ReadFile(filepath.Join(f.address, databaseFile))
			if _, err := Open(f.ctx, f.address); !errors.Is(err, ErrNewerFormat) {
				t.Errorf("got %v", err)
			}
			if after, _ := os.ReadFile(filepath.Join(f.address, databaseFile)); !bytes.Equal(before, after) {
				t.Error("the file changed")
			}
		})
	}
}

func TestEveryWriterSyncs(t *testing.T) {
	onBoth(t, func(f *fixture) {
		query, want := "SELECT synchronous || journal_mode FROM pragma_synchronous, pragma_journal_mode", "2wal"
		if f.dialect.shared {
			query, want = "SHOW synchronous_commit", "on"
			f.sql("DO 'BEGIN EXECUTE format(''ALTER DATABASE %I SET synchronous_commit = off'', current_database()); END'")
			f.restart()
		}
		for range cap(f.writers) {
			var got string
			f.must(f.write(f.ctx, func(t *tx) error { return t.query(query).scan(&got) }))
			f.equal("setting", got, want)
		}
	})
}

func TestSQLiteAdmitsOneEngine(t *testing.T) {
	t.Parallel()
	f := start(t, sqliteAddress(t))
	second, err := Open(f.ctx, f.address)
	f.must(err)
	defer second.Close()
	if _, err := second.Join(f.ctx, NodeOptions{}); !errors.Is(err, ErrEngineRunning) {
		t.Fatalf("a second engine: %v", err)
	}
	f.stop()
	node, err := second.Join(f.ctx, NodeOptions{})
	f.must(err)
	f.must(node.Close())
}

func TestSQLiteFilesArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits")
	}
	t.Parallel()
	f := start(t, sqliteAddress(t))
	f.publish([]string{"a"}, "out")
	f.must(filepath.Walk(f.address, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
}

func TestPasswordsStayOutOfErrors(t *testing.T) {
	t.Parallel()
	_, server, _ := strings.Cut(postgresAddress(t), "@")
	host, _, _ := strings.Cut(server, "/")
	for _, address := range []string{
		"postgres://postroom:hunter2@" + server,
		"postgres://postroom@" + server + "&password=hunter2",
		"postgres://postroom@" + server + "&password=x@hunter2",
		"postgres://postroom:hunter2@" + host + "/db?sslmode=nonsense",
		"postgres://postroom:1/hunter2@" + server,
		"postgres://postroom:x@hunter2@" + server,
		"postgres://postroom:#hunter2@" + server,
		"postgres://postroom:%hunter2@" + server,
		"postgress://postroom:hunter2@" + server,
		"user=postroom password=hunter2",
	} {
		if _, err := Open(t.Context(), address); err == nil || strings.Contains(err.Error()+Redact(address), "hunter2") {
			t.Errorf("%s is shown as %s, and gave: %v", address, Redact(address), err)
		}
	}
}
