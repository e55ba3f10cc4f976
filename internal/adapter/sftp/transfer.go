package sftp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/pkg/sftp"

	"github.com/postroom-io/postroom/internal/adapter/folder"
	"github.com/postroom-io/postroom/internal/spool"
)

// transferBlock is handed to the library at once; it keeps that much in flight.
const transferBlock = 1 << 20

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
	body := spool.New(r.tempDir)
	download := func(upTo int64) error {
		rest := io.NewSectionReader(file, offset+body.Size(), upTo-body.Size())
		_, err := io.CopyBuffer(body, rest, make([]byte, min(rest.Size()+1, transferBlock)))
		if err == nil && body.Size() < upTo {
			return io.ErrUnexpectedEOF
		}
		return err
	}
	missing := func() bool {
		_, err := c.Lstat(r.at(name))
		return errors.Is(err, fs.ErrNotExist)
	}
	// Some servers delete a file once it has been downloaded. One that goes
	// earlier in a long download was taken or renamed by someone else.
	wentEarlier := false
	if length > transferBlock {
		err = download(length - 1)
		wentEarlier = missing()
	}
	if err == nil {
		err = download(length)
	}
	if file.Close(); err != nil {
		body.Close()
		return nil, err
	}
	if !wentEarlier && missing() {
		return folder.LastCopy{Content: body}, nil
	}
	return body, nil
}

// Create trusts that a working file's name is new, since not every server knows the flag that would make sure.
func (r *remote) Create(name string) (folder.File, error) { return r.replace(name) }

func (r *remote) replace(name string) (folder.File, error) {
	return r.open(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
}

// createNew looks first, and needs the server's help only where it may not look.
func (r *remote) createNew(name string) (folder.File, error) {
	switch _, err := r.Stat(name); {
	case err == nil:
		return nil, fs.ErrExist
	case errors.Is(err, fs.ErrNotExist):
		return r.replace(name)
	}
	file, err := r.open(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if _, refused := errors.AsType[*sftp.StatusError](err); refused {
		return nil, fmt.Errorf("%w; the name may be taken", err)
	}
	return file, err
}

// Append takes no lock, since the protocol has none.
func (r *remote) Append(_ context.Context, name string) (folder.File, error) {
	return r.open(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND)
}

func (r *remote) open(name string, flag int) (folder.File, error) {
	c, err := r.session()
	if err != nil {
		return nil, err
	}
	file, err := c.OpenFile(r.at(name), flag)
	if errors.Is(err, fs.ErrNotExist) {
		if err = c.MkdirAll(path.Dir(r.at(name))); err == nil {
			file, err = c.OpenFile(r.at(name), flag)
		}
	}
	if err != nil {
		return nil, err
	}
	return &upload{file: file, seekEnd: flag&os.O_APPEND != 0}, nil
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
