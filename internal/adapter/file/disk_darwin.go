package file

import (
	"io/fs"
	"time"

	"golang.org/x/sys/unix"

	"github.com/postroom-io/postroom/internal/adapter/folder"
)

func renameExclusive(from, to string) error { return unix.RenamexNp(from, to, unix.RENAME_EXCL) }

func (disk) Writers(string) folder.Writers { return folder.WritersUnknown }

func (disk) BeginBulk() func() error { return nil }

func (disk) Age(fs.FileInfo) time.Duration { return 0 }

func isBindMount(string) bool { return false }
