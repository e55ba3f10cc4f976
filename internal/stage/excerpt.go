package stage

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"slices"
)

// ErrChanged is the report that a source no longer holds what was disassembled.
var ErrChanged = errors.New("the input changed while it was read; try again once it is complete")

// excerpt is a part of a source that is read a second time. The checksum shows
// that it is still what was scanned.
type excerpt struct {
	inUse        bool
	offset, size int64
	checksum     uint32
}

func (e *excerpt) Write(data []byte) (int, error) {
	e.size += int64(len(data))
	e.checksum = crc32.Update(e.checksum, crc32.MakeTable(crc32.Castagnoli), data)
	return len(data), nil
}

func (e *excerpt) appendTo(dst []byte) []byte {
	if !e.inUse {
		return append(dst, 0)
	}
	for _, number := range [...]uint64{1, uint64(e.offset), uint64(e.size), uint64(e.checksum)} {
		dst = binary.AppendUvarint(dst, number)
	}
	return dst
}

func (r *recordReader) excerpt() excerpt {
	if r.number() == 0 {
		return excerpt{}
	}
	return excerpt{true, int64(r.number()), int64(r.number()), uint32(r.number())}
}

// excerptReader reads the excerpts of one source in the order of their offsets.
type excerptReader struct {
	// source is nil until the first excerpt.
	source *bufio.Reader
	offset int64
	body   []byte
}

// join returns head followed by the excerpt, in a buffer that it reuses.
func (r *excerptReader) join(head []byte, source io.ReaderAt, want excerpt) ([]byte, error) {
	if r.source == nil {
		r.source, r.offset = bufio.NewReaderSize(io.NewSectionReader(source, 0, math.MaxInt64), 128<<10), 0
	}
	size := len(head) + int(want.size)
	r.body = append(slices.Grow(r.body[:0], size), head...)[:size]
	_, err := r.source.Discard(int(want.offset - r.offset))
	if err == nil {
		_, err = io.ReadFull(r.source, r.body[len(head):])
	}
	r.offset = want.offset + want.size
	got := excerpt{inUse: true, offset: want.offset}
	_, _ = got.Write(r.body[len(head):]) // it cannot fail
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || err == nil && got != want {
		return nil, ErrChanged
	}
	return r.body, err
}
