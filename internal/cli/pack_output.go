package cli

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/postroom-io/postroom/internal/spool"
)

// wholeOutput holds back what is written to it, so that a reader of the file
// or of standard output gets all of it or none.
type wholeOutput struct {
	io.Writer
	// held and stdout are set for standard output, and the rest for a file.
	held      *spool.Buffer
	stdout    io.Writer
	path      string
	temporary *os.File
	buffered  *bufio.Writer
}

func newWholeOutput(path string, stdout io.Writer) (*wholeOutput, error) {
	if path == "" {
		held := spool.New("")
		return &wholeOutput{Writer: held, held: held, stdout: stdout}, nil
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a plain file; name a file, or leave --out off for standard output", path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	// Unlike os.CreateTemp, this leaves the file's permissions to the umask.
	temporary, err := os.OpenFile(filepath.Join(filepath.Dir(path), ".postroom-"+rand.Text()+".tmp"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, fmt.Errorf("writing %s: %w", path, err)
	}
	buffered := bufio.NewWriterSize(temporary, 256<<10)
	return &wholeOutput{Writer: buffered, path: path, temporary: temporary, buffered: buffered}, nil
}

func (o *wholeOutput) publish(overwrite bool) error {
	if o.held != nil {
		_, err := io.CopyBuffer(struct{ io.Writer }{o.stdout}, o.held.Reader(), make([]byte, 256<<10))
		return err
	}
	if err := errors.Join(o.buffered.Flush(), o.temporary.Sync(), o.temporary.Close()); err != nil {
		return fmt.Errorf("writing %s: %w", o.path, err)
	}
	if _, err := os.Lstat(o.path); err == nil && !overwrite {
		return fmt.Errorf("%s appeared meanwhile, and is left as it is", o.path)
	}
	return os.Rename(o.temporary.Name(), o.path)
}

// discard removes whatever has not been published.
func (o *wholeOutput) discard() {
	if o.held != nil {
		_ = o.held.Close()
		return
	}
	_, _ = o.temporary.Close(), os.Remove(o.temporary.Name())
}
