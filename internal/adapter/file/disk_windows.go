package file

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/windows"

	"github.com/postroom-io/postroom/internal/adapter/folder"
)

const plainFile = 0

func (d disk) Rename(from, to string) error {
	return d.move(from, to, windows.MOVEFILE_REPLACE_EXISTING)
}

func (d disk) RenameNew(from, to string) error { return d.move(from, to, 0) }

func (d disk) move(from, to string, flags uint32) error {
	source, err := windows.UTF16PtrFromString(d.Path(from))
	if err != nil {
		return err
	}
	target, err := windows.UTF16PtrFromString(d.Path(to))
	if err != nil {
		return err
	}
	return windows.MoveFileEx(source, target, flags|windows.MOVEFILE_WRITE_THROUGH)
}

func (disk) BeginBulk() func() error { return nil }

func (disk) Age(fs.FileInfo) time.Duration { return 0 }

// showsMountPoints is false, since a share that is away has no path at all here.
const showsMountPoints = false

func isMountPoint(string) bool { return false }

// Writers opens the file without sharing it for writing, which fails if a
// writer has it, on a share too.
func (d disk) Writers(name string) folder.Writers {
	path, err := windows.UTF16PtrFromString(d.Path(name))
	if err != nil {
		return folder.WritersUnknown
	}
	handle, err := windows.CreateFile(path, windows.GENERIC_READ, windows.FILE_SHARE_READ|windows.FILE_SHARE_DELETE,
		nil, windows.OPEN_EXISTING, windows.FILE_ATTRIBUTE_NORMAL, 0)
	if errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
		return folder.OpenForWriting
	} else if err != nil {
		return folder.WritersUnknown
	}
	_ = windows.CloseHandle(handle)
	return folder.NoWriter
}

// tryLock locks a byte far past the end, since a lock here also bars reading.
func tryLock(file *os.File) (bool, error) {
	err := windows.LockFileEx(windows.Handle(file.Fd()), windows.LOCKFILE_EXCLUSIVE_LOCK|windows.LOCKFILE_FAIL_IMMEDIATELY,
		0, 1, 0, &windows.Overlapped{OffsetHigh: 1 << 30})
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return false, nil
	}
	return err == nil, err
}
