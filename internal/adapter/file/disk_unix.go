//go:build unix

package file

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// plainFile keeps an open from following a link or waiting on a pipe.
const plainFile = unix.O_NOFOLLOW | unix.O_NONBLOCK

func (d disk) Rename(from, to string) error { return os.Rename(d.Path(from), d.Path(to)) }

func (d disk) RenameNew(from, to string) error {
	from, to = d.Path(from), d.Path(to)
	err := renameExclusive(from, to)
	if !unsupported(err) {
		return err
	}
	// NFS cannot rename exclusively, but it can link; some others do neither.
	if err = os.Link(from, to); err == nil {
		return os.Remove(from)
	} else if !unsupported(err) && !errors.Is(err, unix.EPERM) {
		return err
	}
	if _, err := os.Lstat(to); err == nil {
		return os.ErrExist
	}
	return os.Rename(from, to)
}

func (d disk) Sync() error {
	dir, err := os.Open(string(d))
	if errors.Is(err, os.ErrPermission) {
		return nil // a drop box that we may write to but not read
	} else if err != nil {
		return err
	}
	defer dir.Close()
	// Some shares cannot sync a folder; their servers commit each rename.
	if err := dir.Sync(); !unsupported(err) {
		return err
	}
	return nil
}

func unsupported(err error) bool {
	return errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported)
}

func tryLock(file *os.File) (bool, error) {
	err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}
