package box

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"
)

// crashedCopy returns a folder with the files that a crash would leave now.
func (f *fixture) crashedCopy() string {
	f.freeze()
	folder := filepath.Join(f.TempDir(), "crashed")
	f.must(os.CopyFS(folder, os.DirFS(f.address)))
	return folder
}

func TestLostCommitsAreRefusedUntilAccepted(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(log string, data []byte) error{
		"flipped": func(log string, data []byte) error {
			data[len(data)/2] ^= 1
			return os.WriteFile(log, data, 0o600)
		},
		"cut short": func(log string, data []byte) error { return os.Truncate(log, int64(len(data)/2)) },
		"deleted":   func(log string, _ []byte) error { return os.Remove(log) },
		"deleted with the database": func(log string, _ []byte) error {
			return errors.Join(os.Remove(log), os.Remove(filepath.Join(filepath.Dir(log), databaseFile)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := start(t, sqliteAddress(t))
			for _, body := range bodies("m", 40) {
				f.publish([]string{body}, "out")
			}
			folder := f.crashedCopy()
			log := filepath.Join(folder, databaseFile+logSuffix)
			data, err := os.ReadFile(log)
			f.must(err)
			f.must(damage(log, data))
			damaged, _ := os.ReadFile(log)
			for range 2 {
				if _, err := OpenExisting(f.ctx, folder); !errors.Is(err, ErrCommitsLost) {
					t.Fatalf("got %v", err)
				}
			}
			if after, _ := os.ReadFile(log); !bytes.Equal(after, damaged) {
				t.Error("refusing the store changed its log")
			}
			loss, err := Recover(f.ctx, folder, "ann")
			f.must(err)
			kept, _ := os.ReadFile(loss.Log)
			f.equal("the log is kept", bytes.Equal(kept, damaged), true)
			f = start(t, folder)
			f.equal("lost and left", loss.Locations["in/drop"].Documents+len(f.delivered("out")), 40)
			audit, err := f.AuditLog(f.ctx, 0, 1)
			f.must(err)
			f.equal("audit", audit[0].Action, "recover")
		})
	}
}

func TestLostDeliveriesAndActionsAreToldToo(t *testing.T) {
	t.Parallel()
	f := start(t, sqliteAddress(t))
	f.publish([]string{"a", "b"}, "out")
	f.restart() // which empties the log
	f.delivered("out")
	f.must(f.Record(f.ctx, operator))
	folder := f.crashedCopy()
	if loss, err := Recover(f.ctx, folder, "ann"); loss != nil || err != nil {
		t.Fatalf("a mere crash gave %v, %v", loss, err)
	}
	f.must(os.Remove(filepath.Join(folder, databaseFile+logSuffix)))
	loss, err := Recover(f.ctx, folder, "ann")
	f.must(err)
	f.equal("loss", loss, &Loss{Deliveries: 2, Actions: 1})
}

func TestDeletingFilesAdmitsNoSecondEngineAndLosesNothing(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not delete open files")
	}
	t.Parallel()
	f := start(t, sqliteAddress(t))
	f.publish([]string{"kept"}, "out")
	linked := t.TempDir()
	f.must(os.Symlink(filepath.Join(f.address, databaseFile), filepath.Join(linked, databaseFile)))
	for _, name := range []string{"engine.lock", "setup.lock"} {
		f.must(os.Remove(filepath.Join(f.address, name)))
	}
	for _, folder := range []string{f.address, linked} {
		second, err := Open(f.ctx, folder)
		f.must(err)
		if _, err := second.Join(f.ctx, NodeOptions{}); !errors.Is(err, ErrEngineRunning) {
			t.Errorf("a second engine on %s: %v", folder, err)
		}
		f.must(second.Close())
	}
	f.must(os.Remove(filepath.Join(f.address, databaseFile+logSuffix)))
	time.Sleep(filesCheckInterval)
	if _, err := f.prepare(intake(1), []string{"a"}, "out").Commit(); err == nil {
		t.Error("a message was acknowledged into a deleted log")
	}
	f.restart()
	f.equal("after a clean stop", f.delivered("out"), []string{"kept"})

	f = start(t, sqliteAddress(t))
	f.must(os.RemoveAll(filepath.Join(f.address, acknowledgedFile)))
	f.must(os.Remove(filepath.Join(f.address, databaseFile)))
	if _, err := Open(f.ctx, f.address); !errors.Is(err, ErrEngineRunning) {
		t.Errorf("a new store was made under a running engine: %v", err)
	}
	f.crash() // a clean stop would need the database
}
