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

// idTerm is a hash of the start of an ID.
type idTerm [4]byte

func hashID(start []byte) (t idTerm) {
	binary.LittleEndian.PutUint32(t[:], uint32(xxhash.Sum64(start)))
	return t
}

// interchangeTerm is the same for an interchange's ID and those of its messages.
func interchangeTerm(id message.ID) idTerm { return hashID(id[:8]) }

// messageTerm is the same for 256 consecutive messages.
func messageTerm(id message.ID) idTerm { return hashID(id[:15]) }

// postings is a column's, which a checksum has vouched for. Its methods read the first.
type postings string

func (p postings) first() int    { return int(p[0]) }
func (p postings) last() int     { return int(p[1]) }
func (p postings) unknown() bool { return p[2] == tooLong }

func (p postings) cut() (value string, rest postings) {
	end := postingHeader
	if !p.unknown() {
		end += int(p[2])
	}
	return string(p[postingHeader:end]), p[end:]
}

// columnWriter gathers one field's postings for one chunk.
type columnWriter struct {
	field field
	data  []byte
	// latest is where the last posting starts.
	latest int
}

// add says that the messages from first to last have a value.
func (c *columnWriter) add(first, last int, value string) {
	if len(value) >= tooLong {
		c.write(first, last, tooLong, "")
	} else {
		c.write(first, last, byte(len(value)), value)
	}
}

func (c *columnWriter) addID(first, last int, t idTerm) {
	c.write(first, last, byte(len(t)), string(t[:]))
}

// write lengthens the last posting where it can.
func (c *columnWriter) write(first, last int, length byte, value string) {
	if before := c.data[c.latest:]; len(before) > 0 && first <= int(before[1])+1 && before[2] == length && string(before[postingHeader:]) == value {
		before[1] = max(before[1], byte(last))
		return
	}
	c.latest = len(c.data)
	c.data = append(append(c.data, byte(first), byte(last), length), value...)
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
	if len(*t) < cap(*t) { // a recycled draft has buffers here
		next.data = (*t)[:len(*t)+1][len(*t)].data[:0]
	}
	*t = append(*t, next)
	return len(*t) - 1
}

// of returns a field's column, which is valid until another is added.
func (t *terms) of(f field) *columnWriter {
	i := t.column(f)
	return &(*t)[i]
}

// absorb adds the terms of count messages that follow the first offset.
func (t *terms) absorb(other terms, offset, count int) {
	for _, from := range other {
		to := t.of(from.field)
		for p := borrow(from.data); p != ""; {
			value, rest := p.cut()
			to.write(offset+p.first(), offset+min(p.last(), count-1), p[2], value)
			p = rest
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

// borrow spares a copy. The values must not be kept.
func borrow(data []byte) postings { return postings(unsafe.String(unsafe.SliceData(data), len(data))) }
