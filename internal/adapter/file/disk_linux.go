package file

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/postroom-io/postroom/internal/adapter/folder"
)

func renameExclusive(from, to string) error {
	return unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
}

// Writers asks for a read lease, which the kernel refuses while the file is
// open for writing. Only the file's owner, or a holder of CAP_LEASE, may ask.
func (d disk) Writers(name string) folder.Writers {
	fd, err := unix.Open(d.Path(name), unix.O_RDONLY|unix.O_CLOEXEC|plainFile, 0)
	if err != nil {
		return folder.WritersUnknown
	}
	defer unix.Close(fd) // ends the lease
	if !isLocal(fd) {
		return folder.WritersUnknown
	}
	switch _, err := unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK); {
	case err == nil:
		return folder.NoWriter
	case errors.Is(err, unix.EAGAIN):
		return folder.OpenForWriting
	}
	return folder.WritersUnknown
}

// BeginBulk opens the folder now, because syncfs reports the write errors that
// happen after its descriptor was opened.
func (d disk) BeginBulk() func() error {
	dir, err := d.open("", os.O_RDONLY)
	if err != nil {
		return nil
	}
	if !isLocal(int(dir.Fd())) {
		dir.Close()
		return nil
	}
	return func() error {
		defer dir.Close()
		return unix.Syncfs(int(dir.Fd()))
	}
}

// isLocal reports whether this kernel alone writes the file system. On a share,
// neither leases nor syncfs mean what they do here.
func isLocal(fd int) bool {
	const zfsMagic = 0x2fc12fc1
	var stat unix.Statfs_t
	if unix.Fstatfs(fd, &stat) != nil {
		return false
	}
	switch uint32(stat.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
		unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfsMagic:
		return true
	}
	return false
}
