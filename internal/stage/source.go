package stage

import (
	"bytes"
	"io"
)

// Source is the bytes that a stage reads. Exactly one of Stored and Stream is set.
type Source struct {
	// Stored can be read any number of times, and does not change meanwhile.
	Stored io.ReaderAt
	// Stream can be read once.
	Stream io.Reader
	// Size is -1 for a stream whose length is not known.
	Size int64
	// Charset is the character set that the transport named, if any.
	Charset string
	// Entry is the name that the bytes had in an archive, if they came from one.
	Entry string
}

// SourceOf returns the source of bytes that are in memory.
func SourceOf(data []byte) Source {
	return Source{Stored: bytes.NewReader(data), Size: int64(len(data))}
}

// Open returns a reader at the start of the bytes.
func (s Source) Open() io.Reader {
	if s.Stored == nil {
		return s.Stream
	}
	return s.Section()
}

// Section returns a reader of a stored source.
func (s Source) Section() *io.SectionReader { return io.NewSectionReader(s.Stored, 0, s.Size) }

// HasPrefix reports whether a stored source starts with those bytes.
func (s Source) HasPrefix(prefix string) bool {
	head := make([]byte, len(prefix))
	n, _ := s.Stored.ReadAt(head, 0) // the stage that goes on to read it meets any error again
	return string(head[:n]) == prefix
}
