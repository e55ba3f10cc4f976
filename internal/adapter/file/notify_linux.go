package file

import (
	"encoding/binary"
	"os"

	"golang.org/x/sys/unix"

	"github.com/postroom-io/postroom/internal/adapter/folder"
)

// notifier reads inotify itself, because fsnotify does not tell a file that was
// moved in from another folder from one that has just been created.
type notifier struct {
	*os.File
	path string
}

func newNotifier(path string) (*notifier, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, err
	}
	return &notifier{os.NewFile(uintptr(fd), "inotify"), path}, nil
}

// watch begins to watch whatever folder has the path now.
func (n *notifier) watch() {
	if conn, err := n.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) {
			_, _ = unix.InotifyAddWatch(int(fd), n.path, unix.IN_CREATE|unix.IN_MODIFY|unix.IN_MOVE)
		})
	}
}

// changes yields until the notifier is closed.
func (n *notifier) changes(yield func(folder.Change) bool) {
	buffer := make([]byte, 64<<10)
	// The two halves of a rename share a cookie, and no other rename in the folder comes between them.
	var from string
	var fromCookie uint32
	for {
		length, err := n.Read(buffer)
		if err != nil {
			return
		}
		for events := buffer[:length]; len(events) > 0; {
			var event unix.InotifyEvent
			header, _ := binary.Decode(events, binary.NativeEndian, &event) // a read gives only whole events
			change := folder.Change{Name: unix.ByteSliceToString(events[header:][:event.Len]), Renamed: event.Mask&unix.IN_MOVED_TO != 0}
			events = events[header+int(event.Len):]
			if change.Renamed && event.Cookie == fromCookie {
				change.From = from
			}
			if event.Mask&unix.IN_MOVED_FROM != 0 {
				from, fromCookie = change.Name, event.Cookie
			} else if change.Name != "" && !yield(change) {
				return
			}
		}
	}
}
