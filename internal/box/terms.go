package box

import (
	"encoding/binary"
	"iter"
	"unsafe"

	"github.com/cespare/xxhash/v2"

	"github.com/postroom-io/postroom/internal/message"
)

// A chunk's terms repeat what a search can ask for, a field at a time, so that
// a condition is tried on one field's values without decoding any context.
// They only narrow a search: claiming too many messages costs time alone.
//
//	column:  field (4 bytes), chunk's place in its block (1), size (4), postings
//	posting: first position (1), last position (1), length (1), value
const (
	columnHeader  = 9
	postingHeader = 3
	// A value of tooLong bytes or more is left out, and may meet any condition.
	tooLong      = 255
	lastPosition = chunkMessages - 1
)

// field stands for the name under which values are listed.
type field uint32

// The fields that are not properties.
const (
	// everyField lists the messages of which nothing is known.
	everyField field = iota
	interchangeField
	messageField
	sourceField
	receivePortField
)

func propertyField(name message.Name) field { return field(xxhash.Sum64String(name.Local())) | 1<<31 }

func shortHash(data []byte) string {
	var hash [4]byte
	binary.LittleEndian.PutUint32(hash[:], uint32(xxhash.Sum64(data)))
	return string(hash[:])
}

// interchangeTerm is the same for an interchange's ID and those of its messages.
func interchangeTerm(id message.ID) string { return shortHash(id[:8]) }

// messageTerm is the same for 256 consecutive messages.
func messageTerm(id message.ID) string { return shortHash(id[:15]) }

// posting says that the messages from first to last have a value.
type posting struct {
	first, last int
	value       string
	unknown     bool
}

// postings yields those of one column, which a checksum has vouched for.
func postings(data string) iter.Seq[posting] {
	return func(yield func(posting) bool) {
		for len(data) >= postingHeader {
			p := posting{first: int(data[0]), last: int(data[1]), unknown: data[2] == tooLong}
			end := min(postingHeader+int(data[2])%tooLong, len(data))
			if p.value, data = data[postingHeader:end], data[end:]; !yield(p) {
				return
			}
		}
	}
}

// columnWriter gathers one field's postings for one chunk.
type columnWriter struct {
	field field
	data  []byte
	// latest is where the last posting starts.
	latest int
}

// add lengthens the last posting where it can.
func (c *columnWriter) add(p posting) {
	length := byte(len(p.value))
	if p.unknown || len(p.value) >= tooLong {
		length, p.value = tooLong, ""
	}
	if before := c.data[c.latest:]; len(before) > 0 && p.first <= int(before[1])+1 && before[2] == length && string(before[postingHeader:]) == p.value {
		before[1] = max(before[1], byte(p.last))
		return
	}
	c.latest = len(c.data)
	c.data = append(append(c.data, byte(p.first), byte(p.last), length), p.value...)
}

// terms gathers a chunk's columns. Positions must be added in order.
type terms []columnWriter

// column returns the index of a field's column, adding one if need be.
func (t *terms) column(f field) int {
	for i := range *t {
		if (*t)[i].field == f {
			return i
		}
	}
	next := columnWriter{field: f}
	if len(*t) < cap(*t) { // a recycled run has buffers here
		next.data = (*t)[:len(*t)+1][len(*t)].data[:0]
	}
	*t = append(*t, next)
	return len(*t) - 1
}

func (t *terms) add(f field, p posting) {
	i := t.column(f)
	(*t)[i].add(p)
}

// absorb adds the terms of count messages that follow the first offset.
func (t *terms) absorb(other terms, offset, count int) {
	for _, from := range other {
		to := t.column(from.field)
		for p := range postings(borrow(from.data)) {
			p.first, p.last = offset+p.first, offset+min(p.last, count-1)
			(*t)[to].add(p)
		}
	}
}

func (t terms) frame() []byte {
	size := 0
	for _, c := range t {
		size += columnHeader + len(c.data)
	}
	data := make([]byte, 0, size)
	for _, c := range t {
		data = termColumn{field: c.field, postings: c.data}.appendTo(data)
	}
	return compressedFrame(data)
}

// termColumn is one field's postings in one chunk.
type termColumn struct {
	field field
	// place is set only in a block.
	place    int
	postings []byte
}

func (c termColumn) appendTo(data []byte) []byte {
	data = append(binary.LittleEndian.AppendUint32(data, uint32(c.field)), byte(c.place))
	return append(binary.LittleEndian.AppendUint32(data, uint32(len(c.postings))), c.postings...)
}

// termColumns reads a frame that covers some chunks. If it is damaged, it says
// that they may hold anything.
func termColumns(frame []byte, chunks int) iter.Seq[termColumn] {
	data, damage := openFrame(frame)
	if damage != nil {
		data = nil
		for place := range chunks {
			data = termColumn{everyField, place, []byte{0, lastPosition, tooLong}}.appendTo(data)
		}
	}
	return func(yield func(termColumn) bool) {
		for len(data) >= columnHeader {
			c := termColumn{field: field(binary.LittleEndian.Uint32(data)), place: int(data[4])}
			end := min(columnHeader+int(binary.LittleEndian.Uint32(data[5:])), len(data))
			if c.postings, data = data[columnHeader:end], data[end:]; !yield(c) {
				return
			}
		}
	}
}

// borrow views data as a string, which must not be kept.
func borrow(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }
