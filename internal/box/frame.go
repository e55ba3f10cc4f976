package box

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
)

// Every stored blob is a frame: a CRC-32C of the rest, a codec, and the data.
const (
	frameHeader = 5
	codecPlain  = 0
	codecS2     = 1
)

var errChecksum = errors.New("its checksum is wrong")

var scratch = sync.Pool{New: func() any { return new([]byte) }}

func compressedFrame(data []byte) []byte {
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	size := frameHeader + s2.MaxEncodedLen(len(data))
	*buffer = slices.Grow((*buffer)[:0], size)[:size]
	size = frameHeader + len(s2.Encode((*buffer)[frameHeader:], data))
	return sealFrame(bytes.Clone((*buffer)[:size]), codecS2)
}

// sealFrame fills in the header, for which frame has room.
func sealFrame(frame []byte, codec byte) []byte {
	frame[4] = codec
	binary.LittleEndian.PutUint32(frame, checksum(frame[4:]))
	return frame
}

// openFrame returns the data, which for a plain frame shares its memory.
func openFrame(frame []byte) ([]byte, error) {
	if len(frame) < frameHeader || binary.LittleEndian.Uint32(frame) != checksum(frame[4:]) {
		return nil, errChecksum
	}
	if frame[4] == codecPlain {
		return frame[frameHeader:], nil
	}
	return s2.Decode(nil, frame[frameHeader:])
}

func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }
