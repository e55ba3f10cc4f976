package adapter

import (
	"bytes"
	"errors"
	"io"
	"os"
	"sync"
)

// spoolMemory is the most that a Spool holds before it moves to a file.
const spoolMemory = 256 << 10

// ErrSpool marks a failure of a Spool's own file, as opposed to its input.
var ErrSpool = errors.New("cannot write a temporary file")

// Spool makes a stream rereadable. It holds what is written to it in memory,
// or in a temporary file once that is large.
type Spool struct {
	// Dir is where the file goes.
	Dir string

	memory []byte
	file   *os.File
	size   int64
}

func (s *Spool) Write(p []byte) (int, error) {
	if s.file == nil && len(s.memory)+len(p) <= spoolMemory {
		s.memory = append(s.memory, p...)
	} else if err := s.writeFile(p); err != nil {
		return 0, errors.Join(ErrSpool, err)
	}
	s.size += int64(len(p))
	return len(p), nil
}

func (s *Spool) writeFile(p []byte) (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.Dir, "postroom-spool-*"); err != nil {
			return err
		}
		// With no name it cannot outlive a crash. Windows refuses, until Close.
		_ = os.Remove(s.file.Name())
		p, s.memory = append(s.memory, p...), nil
	}
	_, err = s.file.Write(p)
	return err
}

// ReadAt implements io.ReaderAt.
func (s *Spool) ReadAt(p []byte, offset int64) (int, error) {
	if s.file != nil {
		return s.file.ReadAt(p, offset)
	}
	return bytes.NewReader(s.memory).ReadAt(p, offset)
}

// Size is the number of bytes written.
func (s *Spool) Size() int64 { return s.size }

// Close discards the contents.
func (s *Spool) Close() error {
	if s.file == nil {
		return nil
	}
	defer os.Remove(s.file.Name())
	return s.file.Close()
}

// Copy is io.Copy with a reused buffer, which matters when most bodies are small.
func Copy(to io.Writer, from io.Reader) (int64, error) {
	buffer := copyBuffers.Get().(*[64 << 10]byte)
	defer copyBuffers.Put(buffer)
	// The wrapper hides ReadFrom, with which a file would allocate its own buffer.
	return io.CopyBuffer(struct{ io.Writer }{to}, from, buffer[:])
}

var copyBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}
