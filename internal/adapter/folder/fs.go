package folder

import (
	"context"
	"io"
	"io/fs"
	"runtime"
	"sync"
	"time"
)

// FS is one folder, here or on a server. Names have no path in them. Errors
// match fs.ErrNotExist and fs.ErrExist where those apply.
type FS interface {
	// Path spells a file's full name for people.
	Path(name string) string
	// Reach fails if the folder is not the one that is meant, as when its share
	// is not mounted. It may create a folder that is missing.
	Reach() error
	// List returns the names in the folder, in any order.
	List() ([]string, error)
	// Stat does not follow a symbolic link.
	Stat(name string) (fs.FileInfo, error)
	// Writers reports whether a program has the file open for writing.
	Writers(name string) Writers
	// Age is how long a file has surely been as it is. It is 0 where the
	// file's times may come from another clock than ours.
	Age(info fs.FileInfo) time.Duration
	// Read gives access to a part of a file, whose first byte is at offset 0.
	Read(name string, offset, length int64) (Content, error)
	// Create makes a new file.
	Create(name string) (File, error)
	// Append opens or creates a file, to write at its end. Where files can be
	// locked, it holds the lock until Close.
	Append(ctx context.Context, name string) (File, error)
	Truncate(name string, size int64) error
	// Rename moves a file in one step, replacing any file of the new name.
	Rename(from, to string) error
	// RenameNew is like Rename, but fails if the new name is taken.
	RenameNew(from, to string) error
	Remove(name string) error
	// Sync makes the changes of name so far durable.
	Sync() error
	// BeginBulk returns a function, to be called once, that makes all files
	// written since then durable. It is nil if each must be synced by itself.
	BeginBulk() (finish func() error)
	Close() error
}

// Linker is an FS that can give a file a second name.
type Linker interface {
	Link(existing, name string) error
}

// Content is what FS.Read returns.
type Content interface {
	io.ReaderAt
	io.Closer
}

// LastCopy is Content whose file went away as the reading ended, as it does on
// a server that deletes what has been downloaded.
type LastCopy struct{ Content }

// File is a file that is open for writing.
type File interface {
	io.WriteCloser
	Sync() error
}

// Writers is what can be seen of the programs that write a file.
type Writers int

// The answers of FS.Writers.
const (
	WritersUnknown Writers = iota
	NoWriter
	OpenForWriting
)

// sharedSync lets callers that arrive together share one FS.Sync.
type sharedSync struct {
	running sync.Mutex
	mu      sync.Mutex
	// next is the sync that has not begun yet, which newcomers join.
	next func() error
}

// wait returns the result of a sync that began after the call.
func (s *sharedSync) wait(folder FS) error {
	s.mu.Lock()
	if s.next == nil {
		s.next = sync.OnceValue(func() error {
			s.running.Lock()
			defer s.running.Unlock()
			// A system call holds up the goroutines behind it, so let them join first.
			runtime.Gosched()
			s.mu.Lock()
			s.next = nil
			s.mu.Unlock()
			return folder.Sync()
		})
	}
	shared := s.next
	s.mu.Unlock()
	return shared()
}

// readPart returns length bytes of a file, or fails.
func readPart(folder FS, name string, offset, length int64) ([]byte, error) {
	content, err := folder.Read(name, offset, length)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return readStart(content, length)
}

func readStart(content io.ReaderAt, length int64) ([]byte, error) {
	part := make([]byte, length)
	_, err := io.ReadFull(io.NewSectionReader(content, 0, length), part)
	return part, err
}
