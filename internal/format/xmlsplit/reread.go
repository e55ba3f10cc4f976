package xmlsplit

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"slices"
)

var errChanged = errors.New("the input changed while it was read; try again once it is complete")

// excerpt is a part of the input that is read a second time, which costs less
// than spooling it. The checksum shows that it is still what was scanned.
type excerpt struct {
	offset, size int64
	checksum     uint32
}

func (e *excerpt) Write(data []byte) (int, error) {
	e.size += int64(len(data))
	e.checksum = crc32.Update(e.checksum, crc32.MakeTable(crc32.Castagnoli), data)
	return len(data), nil
}

func (e *excerpt) appendTo(dst []byte) []byte {
	for _, number := range [...]uint64{uint64(e.offset), uint64(e.size), uint64(e.checksum)} {
		dst = binary.AppendUvarint(dst, number)
	}
	return dst
}

func (r *recordReader) excerpt() excerpt {
	return excerpt{int64(r.number()), int64(r.number()), uint32(r.number())}
}

// rereader reads excerpts in the order of their offsets.
type rereader struct {
	input  *bufio.Reader
	offset int64
	body   []byte
}

func newRereader(input io.ReaderAt) *rereader {
	return &rereader{input: bufio.NewReaderSize(io.NewSectionReader(input, 0, math.MaxInt64), 128<<10)}
}

// join returns head followed by the excerpt, in a buffer that it reuses.
func (r *rereader) join(head []byte, want excerpt) ([]byte, error) {
	size := len(head) + int(want.size)
	r.body = append(slices.Grow(r.body[:0], size), head...)[:size]
	_, err := r.input.Discard(int(want.offset - r.offset))
	if err == nil {
		_, err = io.ReadFull(r.input, r.body[len(head):])
	}
	r.offset = want.offset + want.size
	got := excerpt{offset: want.offset}
	_, _ = got.Write(r.body[len(head):]) // it cannot fail
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || err == nil && got != want {
		return nil, errChanged
	}
	return r.body, err
}
