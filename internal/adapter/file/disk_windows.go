package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/postroom-io/postroom/internal/adapter/folder"
)

const plainFile = 0

// patiently outlasts the programs that hold a file for a moment, as virus
// scanners and other nodes do. A file that is held while it is being deleted or
// replaced gives "access is denied", which is likelier to last.
func patiently(action func() error) error {
	for pause := time.Millisecond; ; pause *= 2 {
		err := action()
		held := errors.Is(err, windows.ERROR_SHARING_VIOLATION) && pause < time.Second ||
			errors.Is(err, windows.ERROR_ACCESS_DENIED) && pause < 50*time.Millisecond
		if !held {
			return err
		}
		time.Sleep(pause)
	}
}

// fullName spells an absolute path so that it is taken as it is, even if it is
// longer than 260 characters, or is a name such as "a." or "con.xml" that another system made.
// The prefix is \\?\ for Win32 calls, and \??\ for the kernel's.
func fullName(prefix, path string) string {
	switch {
	case strings.HasPrefix(path, `\\?\`), strings.HasPrefix(path, `\\.\`):
		return prefix + path[4:]
	case strings.HasPrefix(path, `\\`):
		return prefix + "UNC" + path[1:]
	}
	return prefix + path
}

func exactly(path string) string { return fullName(`\\?\`, path) }

// openSharing is there because os.OpenFile has no say in what others may do meanwhile.
func openSharing(path string, access, others, flags uint32) (windows.Handle, error) {
	name, err := windows.UTF16PtrFromString(exactly(path))
	if err != nil {
		return windows.InvalidHandle, err
	}
	return windows.CreateFile(name, access, others, nil, windows.OPEN_EXISTING, flags, 0)
}

// openToRead lets others rename or delete the file while it is open.
func openToRead(path string) (*os.File, error) {
	var handle windows.Handle
	err := patiently(func() (err error) {
		const anything = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
		handle, err = openSharing(path, windows.GENERIC_READ, anything, 0)
		return err
	})
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}

func (d disk) Stat(name string) (info fs.FileInfo, err error) {
	if err = patiently(func() error { info, err = os.Lstat(exactly(d.Path(name))); return err }); err == nil {
		// Go looks a file's identity up when it is first compared, and another may have its name by then.
		os.SameFile(info, info)
	}
	return info, err
}

func (d disk) Remove(name string) error {
	return patiently(func() error { return os.Remove(exactly(d.Path(name))) })
}

func (d disk) Rename(from, to string) error { return d.move(from, to, true) }

func (d disk) RenameNew(from, to string) error { return d.move(from, to, false) }

// move does the steps of MoveFileEx itself. A rename opens the file and then
// renames what it has opened, so two nodes could both succeed, the second taking
// the file from its new name. Here nobody else can open it for that meanwhile.
func (d disk) move(from, to string, replace bool) error {
	from, to = d.Path(from), d.Path(to)
	err := patiently(func() error {
		// Writing through makes NTFS flush the rename.
		handle, err := openSharing(from, windows.DELETE|windows.SYNCHRONIZE, windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE,
			windows.FILE_FLAG_WRITE_THROUGH|windows.FILE_FLAG_OPEN_REPARSE_POINT)
		if err != nil {
			return err
		}
		defer windows.CloseHandle(handle) //nolint:errcheck // nothing was written
		return setName(handle, to, replace)
	})
	if errors.Is(err, windows.ERROR_ACCESS_DENIED) {
		err = fmt.Errorf("%w (Windows also says so of a file that is read-only, or open in another program)", err)
	}
	if err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}

// renameInformation is the kernel's FILE_RENAME_INFORMATION, whose name runs on past its end.
type renameInformation struct {
	replace   bool
	root      windows.Handle
	nameBytes uint32
	name      [1]uint16
}

func setName(handle windows.Handle, path string, replace bool) error {
	name, err := windows.UTF16FromString(fullName(`\??\`, path))
	if err != nil {
		return err
	}
	buffer := make([]byte, int(unsafe.Sizeof(renameInformation{}))+2*len(name))
	info := (*renameInformation)(unsafe.Pointer(&buffer[0]))
	info.replace, info.nameBytes = replace, uint32(2*(len(name)-1))
	copy(unsafe.Slice(&info.name[0], len(name)), name)
	err = windows.NtSetInformationFile(handle, new(windows.IO_STATUS_BLOCK), &buffer[0], uint32(len(buffer)), windows.FileRenameInformation)
	if status, failed := errors.AsType[windows.NTStatus](err); failed {
		return status.Errno()
	}
	return err
}

func (disk) BeginBulk() func() error { return nil }

func (disk) Age(fs.FileInfo) time.Duration { return 0 }

// showsMountPoints is false, since a share that is away has no path at all here.
const showsMountPoints = false

func isMountPoint(string) bool { return false }

// Writers opens the file without sharing it for writing, which fails if a
// writer has it, on a share too.
func (d disk) Writers(name string) folder.Writers {
	handle, err := openSharing(d.Path(name), windows.GENERIC_READ, windows.FILE_SHARE_READ|windows.FILE_SHARE_DELETE, 0)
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
