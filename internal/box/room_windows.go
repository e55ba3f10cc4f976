package box

import (
	"os"

	"golang.org/x/sys/windows"
)

// freeSpace is the number of bytes that this user may still write below folder.
func freeSpace(folder string) (free uint64, err error) {
	path, err := windows.UTF16PtrFromString(folder)
	if err != nil {
		return 0, err
	}
	err = windows.GetDiskFreeSpaceEx(path, &free, nil, nil)
	return free, os.NewSyscallError("GetDiskFreeSpaceEx", err)
}
