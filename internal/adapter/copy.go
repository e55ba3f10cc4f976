package adapter

import (
	"io"
	"sync"
)

// Copy is io.Copy with a reused buffer, which matters when most bodies are small.
func Copy(to io.Writer, from io.Reader) (int64, error) {
	buffer := copyBuffers.Get().(*[64 << 10]byte)
	defer copyBuffers.Put(buffer)
	// The wrapper hides ReadFrom, with which a file would allocate its own buffer.
	return io.CopyBuffer(struct{ io.Writer }{to}, from, buffer[:])
}

var copyBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}
