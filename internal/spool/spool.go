// Package spool holds bytes of unknown size: in memory while they are few, and
// in a temporary file after that.
package spool

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
)

// memorySize is how much a Buffer holds before it needs a file.
const memorySize = 1 << 20

// Pattern names the temporary files, for those who sweep up after a crash.
const Pattern = "postroom-spool-*"

// Buffer is written from start to end, and then read any number of times.
type Buffer struct {
	dir     string
	file    *os.File
	flushed int64  // bytes in the file
	tail    []byte // the bytes after them
	pooled  *[]byte

	// A full tail becomes spare, and is written while the next one fills.
	spare    []byte
	writing  sync.WaitGroup
	writeErr error
}

var tails = sync.Pool{New: func() any { return new([]byte) }}

// New returns an empty buffer whose file, if it needs one, goes in dir or in
// the system's temporary folder. Close it.
func New(dir string) *Buffer {
	pooled, _ := tails.Get().(*[]byte)
	return &Buffer{dir: dir, tail: (*pooled)[:0], pooled: pooled}
}

// Size is the number of bytes written.
func (b *Buffer) Size() int64 { return b.flushed + int64(len(b.tail)) }

// Write may report its failure only to a later call, of any method that needs those bytes.
func (b *Buffer) Write(p []byte) (int, error) {
	if len(b.tail)+len(p) > memorySize {
		if err := b.flush(b.tail); err != nil {
			return 0, err
		}
		if b.tail, b.spare = b.spare[:0], b.tail; len(p) > memorySize {
			if err := b.flush(p); err != nil {
				return 0, err
			}
			return len(p), b.awaitWrite()
		}
	}
	b.tail = append(b.tail, p...)
	return len(p), nil
}

// flush starts to write p, which must be left alone until awaitWrite returns.
func (b *Buffer) flush(p []byte) error {
	if err := b.needFile(); err != nil {
		return err
	}
	if err := b.awaitWrite(); err != nil {
		return err
	}
	b.flushed += int64(len(p))
	b.writing.Go(func() { _, b.writeErr = b.file.Write(p) })
	return nil
}

func (b *Buffer) needFile() (err error) {
	if b.file != nil {
		return nil
	}
	if b.file, err = os.CreateTemp(b.dir, Pattern); err != nil {
		return explain(err)
	}
	// With no name the file cannot outlive a crash. Windows refuses this, so Close tries again.
	_ = os.Remove(b.file.Name())
	return nil
}

// awaitWrite waits for the write in progress. Once one has failed, it always does.
func (b *Buffer) awaitWrite() error {
	b.writing.Wait()
	return explain(b.writeErr)
}

func explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("holding data in a temporary file: %w; make room there, or choose another temporary folder", err)
}

// Patch overwrites bytes that one call of Write put at that offset.
func (b *Buffer) Patch(p []byte, offset int64) error {
	if offset >= b.flushed {
		copy(b.tail[offset-b.flushed:], p)
		return nil
	}
	if err := b.awaitWrite(); err != nil {
		return err
	}
	_, err := b.file.WriteAt(p, offset)
	return explain(err)
}

// ReadAt implements io.ReaderAt.
func (b *Buffer) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < b.flushed {
		if err := b.awaitWrite(); err != nil {
			return 0, err
		}
		if n, err = b.file.ReadAt(p[:min(int64(len(p)), b.flushed-offset)], offset); err != nil {
			return n, err
		}
	}
	if start := offset + int64(n) - b.flushed; start >= 0 && start < int64(len(b.tail)) {
		n += copy(p[n:], b.tail[start:])
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// Reader returns a new reader of all that has been written.
func (b *Buffer) Reader() *io.SectionReader { return io.NewSectionReader(b, 0, b.Size()) }

// Bytes returns the contents without a copy, if they are all in memory.
func (b *Buffer) Bytes() (contents []byte, inMemory bool) { return b.tail, b.flushed == 0 }

// Close discards the contents.
func (b *Buffer) Close() (err error) {
	if b.pooled != nil {
		*b.pooled = b.tail
		tails.Put(b.pooled)
	}
	if b.file != nil {
		b.writing.Wait()
		err = b.file.Close()
		if failure := os.Remove(b.file.Name()); !errors.Is(failure, os.ErrNotExist) {
			err = errors.Join(err, failure)
		}
	}
	*b = Buffer{}
	return err
}
