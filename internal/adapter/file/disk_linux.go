package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"syscall"
	"time"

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

// Age goes by the time of the last change, which no program can set back as it
// can the time of the last write.
func (d disk) Age(info fs.FileInfo) time.Duration {
	var volume unix.Statfs_t
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok || unix.Statfs(d.path, &volume) != nil || !isLocalType(&volume) {
		return 0
	}
	return max(0, time.Since(time.Unix(stat.Ctim.Unix())))
}

var syncfsReportsErrors = sync.OnceValue(func() bool {
	var system unix.Utsname
	return unix.Uname(&system) == nil && hasSoundSyncfs(unix.ByteSliceToString(system.Release[:]))
})

// hasSoundSyncfs is false before Linux 5.8, whose syncfs succeeds even if the data was not written.
func hasSoundSyncfs(release string) bool {
	var major, minor int
	_, _ = fmt.Sscanf(release, "%d.%d", &major, &minor) // what cannot be read counts as old
	return major > 5 || major == 5 && minor >= 8
}

// isBindMount finds the mounts that are on the same device as their parent.
func isBindMount(path string) bool {
	var stat unix.Statx_t
	return unix.Statx(unix.AT_FDCWD, path, 0, 0, &stat) == nil && stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
}

// BeginBulk opens the folder now, because syncfs reports the write errors that
// happen after its descriptor was opened.
func (d disk) BeginBulk() func() error {
	if !syncfsReportsErrors() {
		return nil
	}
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
	var stat unix.Statfs_t
	return unix.Fstatfs(fd, &stat) == nil && isLocalType(&stat)
}

func isLocalType(stat *unix.Statfs_t) bool {
	const zfsMagic = 0x2fc12fc1
	switch uint32(stat.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
		unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfsMagic:
		return true
	}
	return false
}
