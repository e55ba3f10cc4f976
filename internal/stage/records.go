package stage

import (
	"encoding/binary"
	"iter"

	"github.com/postroom-io/postroom/internal/message"
)

// A spool is a list of records. Each is its length, a tag, one word, and more:
//
//	tag            word                       more
//	envelopeStart  offset of its envelopeEnd  kind
//	envelopeEnd    number of documents        values
//	document       length of the body         body, excerpt, kind, values, failure
//	source         zero                       the same, where the source is the body
//	drafts         number of documents        kind, and the draft of each
//
// The offset lets a reader fetch an envelope's values, trailers included,
// before the documents that inherit them. The length and the word are filled
// in afterwards.
const (
	envelopeStartRecord byte = iota
	envelopeEndRecord
	documentRecord
	sourceRecord
	draftsRecord

	wordSize   = 8
	wordOffset = wordSize + 1
	headerSize = wordOffset + wordSize

	endOfValues = 0
)

// Values holds the properties of one document or envelope, as a spool keeps them.
type Values []byte

// Append adds the value of the property that has that index in the Kind. Add
// them in the order of their indexes.
func (v Values) Append(property int, text []byte) Values {
	return appendText(binary.AppendUvarint(v, uint64(property+1)), text)
}

// All yields each property's index and value.
func (v Values) All() iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for r := (recordReader{v}); len(r.rest) > 0; {
			if !yield(r.number()-1, r.bytes()) {
				return
			}
		}
	}
}

func (s *Spool) beginRecord(tag byte) {
	s.endDrafts()
	s.recordStart, s.excerpt.inUse = s.records.Size(), false
	s.record = append(s.record[:0], make([]byte, headerSize)...)
	s.record[wordSize] = tag
}

func (s *Spool) recordSize() int64 { return s.records.Size() - s.recordStart + int64(len(s.record)) }

func (s *Spool) endRecord(word int64) error {
	size := s.recordSize() - wordSize
	if s.records.Size() == s.recordStart { // none of it has been passed on
		binary.LittleEndian.PutUint64(s.record, uint64(size))
		binary.LittleEndian.PutUint64(s.record[wordOffset:], uint64(word))
		_, err := s.records.Write(s.record)
		return err
	}
	if _, err := s.records.Write(s.record); err != nil {
		return err
	}
	if err := s.patch(s.recordStart, size); err != nil {
		return err
	}
	return s.patch(s.recordStart+wordOffset, word)
}

func (s *Spool) patch(offset, word int64) error {
	s.record = binary.LittleEndian.AppendUint64(s.record[:0], uint64(word))
	return s.records.Patch(s.record, offset)
}

func appendText[T string | []byte](dst []byte, text T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

func appendFailure(dst []byte, f *message.Failure) []byte {
	for _, text := range [...]string{string(f.Code), f.Message, string(f.Stage), f.Path} {
		dst = appendText(dst, text)
	}
	for _, number := range [...]int{f.Sequence, f.Line, f.Column, f.BodyLine, f.BodyColumn, f.Length, len(f.More)} {
		dst = binary.AppendUvarint(dst, uint64(number))
	}
	for i := range f.More {
		dst = appendFailure(dst, &f.More[i])
	}
	return dst
}

// AppendTo appends the values to a context, as properties of a document of that kind.
func (v Values) AppendTo(context message.Context, kind *Kind, inherited *message.Message) message.Context {
	record := recordReader{append(v, endOfValues)}
	return append(record.values(context, kind, inherited), kind.Context...)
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

func (r *recordReader) failure() message.Failure {
	f := message.Failure{
		Code: message.Code(r.bytes()), Message: string(r.bytes()), Stage: message.Stage(r.bytes()), Path: string(r.bytes()),
		Sequence: r.number(), Line: r.number(), Column: r.number(), BodyLine: r.number(), BodyColumn: r.number(), Length: r.number(),
	}
	for range r.number() {
		f.More = append(f.More, r.failure())
	}
	return f
}

// values appends to a context. An empty value gives way to one that is inherited.
func (r *recordReader) values(into message.Context, kind *Kind, inherited *message.Message) message.Context {
	all := string(r.rest) // one allocation for all the values
	for number := r.number(); number != endOfValues; number = r.number() {
		definition := &kind.Properties[number-1]
		size := len(r.bytes())
		end := len(all) - len(r.rest)
		if size == 0 {
			if _, found := inherited.Lookup(definition.Name); found {
				continue
			}
		}
		if _, repeated := into.Lookup(definition.Name); !repeated {
			into = append(into, definition.With(all[end-size:end]))
		}
	}
	return into
}
