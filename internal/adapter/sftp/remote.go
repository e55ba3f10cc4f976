package sftp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/adapter/folder"
	"github.com/postroom-io/postroom/internal/spool"
)

const (
	// transferBlock is handed to the library at once; it keeps that much in flight.
	transferBlock = 1 << 20
	// A failed connection is remembered for a time that doubles between these,
	// so that a batch or a wrong password does not hammer the server.
	firstRedial = 250 * time.Millisecond
	lastRedial  = 30 * time.Second
)

// remote is the folder.FS on a server. It connects when it is first used, and
// again after a connection is lost.
type remote struct {
	server  *Server
	dir     string
	tempDir string
	auth    []ssh.AuthMethod

	// cut ends the connection, or the attempt to make it, without waiting for mu.
	cut    atomic.Pointer[context.CancelFunc]
	closed atomic.Bool

	mu      sync.Mutex
	current *session
	failure error
	redial  time.Time
	pause   time.Duration
}

func newRemote(server *Server, dir string, auth []ssh.AuthMethod, env adapter.Env) *remote {
	return &remote{server: server, dir: dir, tempDir: env.TempDir, auth: auth}
}

// interrupt fails the operations in progress.
func (r *remote) interrupt() {
	if cut := r.cut.Load(); cut != nil {
		(*cut)()
	}
}

func (r *remote) session() (*session, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current != nil {
		select {
		case <-r.current.ended:
		default:
			return r.current, nil
		}
	}
	if time.Now().Before(r.redial) {
		return nil, r.failure
	}
	life, cut := context.WithCancel(context.Background())
	if r.cut.Store(&cut); r.closed.Load() {
		return nil, net.ErrClosed
	}
	var err error
	if r.current, err = r.server.dial(life, r.auth); err != nil {
		// Not wrapped: a missing known_hosts must not pass for a missing remote file.
		r.failure = fmt.Errorf("cannot connect to %s as %s: %s", r.server.hostPort(), r.server.Username, err.Error())
		r.pause = min(max(2*r.pause, firstRedial), lastRedial)
		r.redial = time.Now().Add(r.pause)
		return nil, r.failure
	}
	r.pause = 0
	return r.current, nil
}

func (r *remote) at(name string) string { return path.Join(r.dir, name) }

func (r *remote) Path(name string) string { return r.server.url(r.at(name)) }

func (r *remote) List() ([]string, error) {
	c, err := r.session()
	if err != nil {
		return nil, err
	}
	entries, err := c.ReadDir(r.dir)
	var names []string
	for _, entry := range entries {
		if !entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func (r *remote) Stat(name string) (fs.FileInfo, error) {
	c, err := r.session()
	if err != nil {
		return nil, err
	}
	return c.Lstat(r.at(name))
}

func (*remote) Writers(string) folder.Writers { return folder.WritersUnknown }

// Read downloads the whole part first, so that a cut transfer reaches no sink.
func (r *remote) Read(name string, offset, length int64) (folder.Content, error) {
	c, err := r.session()
	if err != nil {
		return nil, err
	}
	file, err := c.Open(r.at(name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	body := spool.New(r.tempDir)
	copied, err := io.CopyBuffer(body, io.NewSectionReader(file, offset, length), make([]byte, min(length+1, transferBlock)))
	if err == nil && copied < length {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		body.Close()
		return nil, err
	}
	return body, nil
}

func (r *remote) Create(name string) (folder.File, error) {
	return r.open(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
}

// Append takes no lock, since the protocol has none.
func (r *remote) Append(_ context.Context, name string) (folder.File, error) {
	file, err := r.open(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND)
	if err == nil {
		file.seekEnd = true
	}
	return file, err
}

func (r *remote) open(name string, flag int) (*upload, error) {
	c, err := r.session()
	if err != nil {
		return nil, err
	}
	file, err := c.OpenFile(r.at(name), flag)
	if errors.Is(err, fs.ErrNotExist) {
		if err = c.MkdirAll(r.dir); err == nil {
			file, err = c.OpenFile(r.at(name), flag)
		}
	}
	if err != nil {
		return nil, err
	}
	return &upload{file: file}, nil
}

// upload gathers writes, since each one waits for the server's answer.
type upload struct {
	file    *sftp.File
	pending []byte
	// seekEnd is for servers that ignore the append flag and go by offsets.
	seekEnd bool
}

func (u *upload) Write(p []byte) (int, error) {
	if u.pending = append(u.pending, p...); len(u.pending) < transferBlock {
		return len(p), nil
	}
	return len(p), u.flush()
}

func (u *upload) flush() error {
	block := u.pending
	if u.pending = u.pending[:0]; len(block) == 0 {
		return nil
	}
	step := len(block)
	if u.seekEnd {
		if _, err := u.file.Seek(0, io.SeekEnd); err != nil {
			return err
		}
		// One packet at a time: the library may send several out of order, and a
		// server that honours the flag ignores their offsets.
		step = 32 << 10
	}
	for chunk := range slices.Chunk(block, step) {
		if _, err := u.file.Write(chunk); err != nil {
			return err
		}
	}
	return nil
}

func (u *upload) Sync() error {
	if err := u.flush(); err != nil {
		return err
	}
	return ignoreUnsupported(u.file.Sync())
}

func (u *upload) Close() error { return cmp.Or(u.flush(), u.file.Close()) }

func ignoreUnsupported(err error) error {
	if status, ok := errors.AsType[*sftp.StatusError](err); ok && status.FxCode() == sftp.ErrSSHFxOpUnsupported {
		return nil
	}
	return err
}

func (r *remote) Truncate(name string, size int64) error {
	c, err := r.session()
	if err != nil {
		return err
	}
	return c.Truncate(r.at(name), size)
}

func (r *remote) Rename(from, to string) error {
	c, err := r.session()
	if err != nil {
		return err
	}
	if _, oneStep := c.HasExtension("posix-rename@openssh.com"); oneStep {
		return c.PosixRename(r.at(from), r.at(to))
	}
	// The protocol's own rename never replaces.
	if err := r.RenameNew(from, to); !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := c.Remove(r.at(to)); err != nil {
		return err
	}
	return c.Rename(r.at(from), r.at(to))
}

// RenameNew looks first, because some servers replace the file regardless and
// the others do not say why they refuse.
func (r *remote) RenameNew(from, to string) error {
	c, err := r.session()
	if err != nil {
		return err
	}
	if _, err := c.Lstat(r.at(to)); err == nil {
		return fs.ErrExist
	}
	return c.Rename(r.at(from), r.at(to))
}

func (r *remote) Remove(name string) error {
	c, err := r.session()
	if err != nil {
		return err
	}
	return c.Remove(r.at(name))
}

// Sync works where the server lets a folder be opened like a file, as OpenSSH
// on Unix does. The protocol promises no such thing, so a refusal is no error.
func (r *remote) Sync() error {
	c, err := r.session()
	if err != nil {
		return err
	}
	if _, can := c.HasExtension("fsync@openssh.com"); can {
		if dir, err := c.Open(r.dir); err == nil {
			_ = dir.Sync()
			dir.Close()
		}
	}
	return nil
}

func (*remote) BeginBulk() func() error { return nil }

func (r *remote) Close() error {
	r.closed.Store(true)
	r.interrupt()
	return nil
}
