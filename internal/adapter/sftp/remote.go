package sftp

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/adapter/folder"
)

const (
	// A failed connection is remembered for a time that doubles between these,
	// so that a batch or a wrong password does not hammer the server.
	firstRedial = 250 * time.Millisecond
	lastRedial  = 30 * time.Second
)

// remote is the folder.FS on a server. It connects when it is first used, and
// again after a connection is lost.
type remote struct {
	server *Server
	dir    string
	// workDir holds a sender's working files.
	workDir string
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
	return &remote{server: server, dir: dir, workDir: dir, tempDir: env.TempDir, auth: auth}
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
	if r.current.alive() {
		return r.current, nil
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

// connected reports whether the server can be reached without signing in again.
func (r *remote) connected() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.current.alive()
}

func (r *remote) at(name string) string {
	if folder.IsWorkingFile(name) {
		return path.Join(r.workDir, name)
	}
	return path.Join(r.dir, name)
}

// Reach leaves a missing folder to the first upload, since an account may not be allowed to look.
func (*remote) Reach() error { return nil }

func (*remote) Age(fs.FileInfo) time.Duration { return 0 }

func (r *remote) Path(name string) string { return r.server.url(r.at(name)) }

// List gives the names that its user works on: for a sender, the working files.
func (r *remote) List() ([]string, error) {
	c, err := r.session()
	if err != nil {
		return nil, err
	}
	entries, err := c.ReadDir(r.workDir)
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
		return r.move(c, c.PosixRename, from, to)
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
	return r.move(c, c.Rename, from, to)
}

// move makes the folder if a working file from elsewhere needs it.
func (r *remote) move(c *session, rename func(from, to string) error, from, to string) error {
	err := rename(r.at(from), r.at(to))
	if err == nil || !folder.IsWorkingFile(from) {
		return err
	}
	if _, missing := c.Lstat(r.dir); errors.Is(missing, fs.ErrNotExist) && r.workDir != r.dir && c.MkdirAll(r.dir) == nil {
		err = rename(r.at(from), r.at(to))
	}
	if _, gone := c.Lstat(r.at(from)); errors.Is(err, fs.ErrNotExist) && gone != nil {
		return fmt.Errorf("%w, so the partner may have it already; if the server collects each upload at once, set direct: true or a temp_folder", folder.ErrCollected)
	}
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("cannot rename the upload: %w; if the account may not rename, set direct: true", err)
	}
	return err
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
		for _, name := range slices.Compact([]string{r.dir, r.workDir}) {
			if dir, err := c.Open(name); err == nil {
				_ = dir.Sync()
				dir.Close()
			}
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
