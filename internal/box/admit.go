package box

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"time"

	"github.com/gofrs/flock"
)

func (f *sqliteFolder) lockFile(name string) *flock.Flock {
	return flock.New(f.file(name), flock.SetPermissions(0o600))
}

// lockEngines keeps other engines out until release. A lock file can be deleted
// from under its holder, so the folder itself is locked too. Windows has no
// such lock, and needs none: it does not delete an open file.
func (f *sqliteFolder) lockEngines() (release func() error, err error) {
	var held []*flock.Flock
	release = func() (err error) {
		for _, lock := range held {
			err = errors.Join(err, lock.Close())
		}
		return err
	}
	locks := []*flock.Flock{flock.New(f.path, flock.SetFlag(os.O_RDONLY)), f.lockFile("engine.lock")}
	if runtime.GOOS == "windows" {
		locks = locks[1:]
	}
	for _, lock := range locks {
		locked, err := lock.TryLock()
		if err == nil && !locked {
			err = fmt.Errorf("%w; stop that one first, as only a postgres:// store can be shared", ErrEngineRunning)
		}
		if err != nil {
			return nil, errors.Join(f.store.dialect.explain(err), release())
		}
		held = append(held, lock)
	}
	return release, nil
}

// admit also notes which files the engine is writing to.
func (f *sqliteFolder) admit() (release func() error, err error) {
	if release, err = f.lockEngines(); err != nil {
		return nil, err
	}
	inUse := map[string]fs.FileInfo{}
	for _, path := range []string{f.database, f.database + logSuffix} {
		if inUse[path], err = os.Stat(path); err != nil {
			return nil, errors.Join(f.store.dialect.explain(err), release())
		}
	}
	f.inUse.Store(&inUse)
	return release, nil
}

// filesCheckInterval spares most commits the check, which would cost a lone post 2%.
const filesCheckInterval = 20 * time.Millisecond

// checkFiles fails once the database or its log has been deleted or replaced.
// SQLite would go on committing to a file that nobody can open again.
func (f *sqliteFolder) checkFiles() error {
	inUse := f.inUse.Load()
	if inUse == nil || time.Since(f.foundInPlace) < filesCheckInterval {
		return nil
	}
	for path, opened := range *inUse {
		now, err := os.Stat(path)
		if errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(opened, now) {
			return fmt.Errorf("%s was deleted or replaced while in use, so no more messages are taken; stop the engine cleanly, and start it again", path)
		} else if err != nil {
			return err
		}
	}
	f.foundInPlace = time.Now()
	return nil
}
