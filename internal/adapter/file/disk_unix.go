//go:build unix

package file

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/postroom-io/postroom/internal/durable"
)

// plainFile keeps an open from following a link or waiting on a pipe.
const plainFile = unix.O_NOFOLLOW | unix.O_NONBLOCK

// patiently has nothing to wait for, since no program can hold a file against others here.
func patiently(action func() error) error { return action() }

func openToRead(path string) (*os.File, error) { return os.OpenFile(path, os.O_RDONLY|plainFile, 0) }

func (d disk) Stat(name string) (fs.FileInfo, error) { return os.Lstat(d.Path(name)) }

func (d disk) Remove(name string) error { return os.Remove(d.Path(name)) }

func (d disk) Rename(from, to string) error { return os.Rename(d.Path(from), d.Path(to)) }

func (d disk) RenameNew(from, to string) error {
	from, to = d.Path(from), d.Path(to)
	err := renameExclusive(from, to)
	if !durable.Unsupported(err) {
		return err
	}
	// NFS cannot rename exclusively, but it can link; some others do neither.
	if err = os.Link(from, to); err == nil {
		return os.Remove(from)
	} else if !durable.Unsupported(err) && !errors.Is(err, unix.EPERM) {
		return err
	}
	if _, err := os.Lstat(to); err == nil {
		return os.ErrExist
	}
	return os.Rename(from, to)
}

func tryLock(file *os.File) (bool, error) {
	err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

// showsMountPoints is set where a share that is away leaves an empty folder.
const showsMountPoints = true

// isMountPoint looks into the folder, so that an automounter does its work.
func isMountPoint(path string) bool {
	var own, parent unix.Stat_t
	if unix.Stat(path+"/.", &own) != nil || unix.Stat(path+"/..", &parent) != nil {
		return false
	}
	return own.Dev != parent.Dev || isBindMount(path)
}
