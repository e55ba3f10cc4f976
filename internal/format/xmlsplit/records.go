package xmlsplit

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/postroom-io/postroom/internal/message"
)

// What a run finds is spooled as records, and handed on only once the whole
// input is accepted. Each record is its length and then one of:
//
//	envelopeStart  offset of its envelopeEnd, kind
//	envelopeEnd    zero, values
//	document       length of the body, body, kind, values, failures
//	excerpt        the same, but the body is only its start, and an excerpt follows it
//
// The offset lets a reader fetch an envelope's values, trailers included,
// before the documents that inherit them. Lengths and offsets take one word,
// and are filled in afterwards.
const (
	envelopeStartRecord byte = iota
	envelopeEndRecord
	documentRecord
	excerptRecord

	wordSize   = 8
	headerSize = wordSize + 1 + wordSize
)

// Past freeInheritance bytes, the namespace declarations that documents inherit
// may be maxInheritance times the input, so that a small one cannot fill a disk.
const (
	freeInheritance = 16 << 20
	maxInheritance  = 1000
)

// beginRecord leaves room for the length, and for the word after the tag.
func (r *run) beginRecord(tag byte) {
	r.recordStart = r.result.records.Size()
	r.record = append(r.record[:0], make([]byte, headerSize)...)
	r.record[wordSize] = tag
}

// Write adds to the record, passing on to the spool what is too large to gather.
func (r *run) Write(data []byte) (int, error) {
	if len(data) < 16<<10 {
		r.record = append(r.record, data...)
		return len(data), nil
	}
	if _, err := r.result.records.Write(r.record); err != nil {
		return 0, err
	}
	r.record = r.record[:0]
	return r.result.records.Write(data)
}

func (r *run) recordSize() int64 {
	return r.result.records.Size() - r.recordStart + int64(len(r.record))
}

// endRecord fills in the record's length and the word after its tag.
func (r *run) endRecord(word int64) bool {
	size := r.recordSize()
	if _, err := r.result.records.Write(r.record); err != nil {
		return r.stop(err)
	}
	return r.patch(r.recordStart, size-wordSize) && r.patch(r.recordStart+wordSize+1, word)
}

func (r *run) patch(offset, word int64) bool {
	r.record = binary.LittleEndian.AppendUint64(r.record[:0], uint64(word))
	err := r.result.records.Patch(r.record, offset)
	return err == nil || r.stop(err)
}

func (r *run) appendKind(k *kind) {
	r.record = binary.AppendUvarint(r.record, uint64(k.number))
	if k.number == 0 {
		r.record = appendBytes(r.record, []byte(k.name))
	}
}

// writeEnvelopeStart returns where the offset is to be filled in.
func (r *run) writeEnvelopeStart(k *kind) (slot int64, ok bool) {
	r.beginRecord(envelopeStartRecord)
	r.appendKind(k)
	return r.recordStart + wordSize + 1, r.endRecord(0)
}

func (r *run) writeEnvelopeEnd(w *walk, slot int64) bool {
	r.beginRecord(envelopeEndRecord)
	r.record = w.appendTo(r.record)
	return r.endRecord(0) && r.patch(slot, r.recordStart)
}

// beginDocument starts the body at the current start tag, adding the namespaces
// that it inherits. It returns how many lines the body has before that tag.
func (r *run) beginDocument() (linesBefore int) {
	s := r.scanner
	if r.failuresOnly {
		s.HoldFrom(s.TagStart(), io.Discard) // for the size limit
		return 0
	}
	r.beginRecord(documentRecord)
	if r.record = s.AppendInstructions(r.record); len(r.record) > headerSize {
		linesBefore = bytes.Count(r.record[headerSize:], []byte{'\n'})
	}
	attrsEnd := s.TagEnd() - 1
	if s.SelfClosed() {
		attrsEnd--
	}
	declarations := s.Inherited()
	r.inherited += int64(len(declarations))
	r.record = append(append(r.record, s.Source(s.TagStart(), attrsEnd)...), declarations...)
	r.rest = r
	if offset, verbatim := s.InputOffset(attrsEnd); verbatim && r.result.input != nil && !s.SelfClosed() {
		r.record[wordSize], r.excerpt, r.rest = excerptRecord, excerpt{offset: offset}, &r.excerpt
	}
	s.HoldFrom(attrsEnd, r.rest)
	return linesBefore
}

func (r *run) endDocument(w *walk) bool {
	s := r.scanner
	switch from := s.Release(); {
	case !r.failuresOnly:
		if r.inherited > freeInheritance && r.inherited/maxInheritance > int64(s.TagEnd()-r.rootStart) {
			return r.refuse(message.LimitExceeded, "copying the envelope's namespace declarations into each document makes the input over %d times larger; "+
				"remove those that are not used", maxInheritance)
		}
		if _, err := r.rest.Write(s.Source(from, s.TagEnd())); err != nil {
			return r.stop(err)
		}
	case w.failure == nil:
		return true
	default:
		r.beginRecord(documentRecord)
	}
	bodySize := r.recordSize() - headerSize
	if r.rest == &r.excerpt {
		r.record = r.excerpt.appendTo(r.record)
	}
	r.appendKind(w.kind)
	r.record = w.appendTo(r.record)
	if w.failure != nil {
		r.record = appendFailure(r.record, w.failure)
		for i := range w.failure.More {
			r.record = appendFailure(r.record, &w.failure.More[i])
		}
	}
	return r.endRecord(bodySize)
}

func appendFailure(dst []byte, f *message.Failure) []byte {
	for _, text := range [...]string{string(f.Code), f.Message, f.Path} {
		dst = appendBytes(dst, []byte(text))
	}
	for _, number := range [...]int{f.Sequence, f.Line, f.Column, f.BodyLine} {
		dst = binary.AppendUvarint(dst, uint64(number))
	}
	return dst
}

func (r *recordReader) failure() message.Failure {
	return message.Failure{
		Code: message.Code(r.bytes()), Message: string(r.bytes()), Path: string(r.bytes()),
		Sequence: r.number(), Line: r.number(), Column: r.number(), BodyLine: r.number(),
	}
}

func appendBytes(dst, data []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(data))), data...)
}

// recordReader takes apart a record that this process wrote.
type recordReader struct{ rest []byte }

func (r *recordReader) number() int {
	n, size := binary.Uvarint(r.rest)
	r.rest = r.rest[size:]
	return int(n)
}

func (r *recordReader) bytes() (data []byte) {
	size := r.number()
	data, r.rest = r.rest[:size], r.rest[size:]
	return data
}
