//go:build unix

package box

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// freeSpace is the number of bytes that an ordinary user may still write below folder.
func freeSpace(folder string) (uint64, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(folder, &stat); err != nil {
		return 0, os.NewSyscallError("statfs", err)
	}
	if stat.Blocks == 0 {
		return 0, errors.ErrUnsupported
	}
	return stat.Bavail * uint64(stat.Bsize), nil
}
