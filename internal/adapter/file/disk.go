package file

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/adapter/folder"
	"github.com/postroom-io/postroom/internal/durable"
)

// lockWait is how long an append waits for another program's lock.
const lockWait = 10 * time.Second

// disk is the folder.FS at an absolute path on this machine.
type disk struct {
	path string
	*mountGuard
}

func newDisk(path, application string, env adapter.Env) disk {
	return disk{path, newMountGuard(path, application, env)}
}

func (d disk) Path(name string) string { return filepath.Join(d.path, name) }

func (d disk) List() ([]string, error) {
	dir, err := d.open("", os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(0)
}

func (d disk) open(name string, flag int) (file *os.File, err error) {
	err = patiently(func() error { file, err = os.OpenFile(d.Path(name), flag, 0o666); return err })
	return file, err
}

func (d disk) Sync() error { return durable.SyncFolder(d.path) }

func (d disk) Read(name string, offset, length int64) (folder.Content, error) {
	file, err := openToRead(d.Path(name))
	if err != nil {
		return nil, err
	}
	return struct {
		io.ReaderAt
		io.Closer
	}{io.NewSectionReader(file, offset, length), file}, nil
}

func (d disk) Create(name string) (folder.File, error) {
	return d.open(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL|plainFile)
}

func (d disk) Append(ctx context.Context, name string) (folder.File, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, lockWait, errors.New("another program keeps it locked"))
	defer cancel()
	for {
		// Opening anew each time follows the name, should the holder move the file away.
		file, err := d.open(name, os.O_RDWR|os.O_CREATE|os.O_APPEND|plainFile)
		if err != nil {
			return nil, err
		}
		locked, err := tryLock(file)
		if locked {
			return file, nil
		}
		if file.Close(); err != nil {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

func (d disk) Truncate(name string, size int64) error {
	return patiently(func() error { return os.Truncate(d.Path(name), size) })
}

func (d disk) Link(existing, name string) error { return os.Link(d.Path(existing), d.Path(name)) }

func (disk) Close() error { return nil }
