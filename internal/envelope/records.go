package envelope

import (
	"encoding/binary"
	"encoding/json"
)

// What a run finds is spooled as records, and handed on only once the whole
// input is accepted. Each record is a 64-bit length and then one of:
//
//	envelopeStart  offset of its envelopeEnd (64 bits), kind
//	envelopeEnd    values
//	document       kind, values, failure as JSON, body
//
// The offset lets a reader fetch an envelope's values, trailers included,
// before the documents that inherit them.
const (
	envelopeStartRecord byte = iota
	envelopeEndRecord
	documentRecord

	lengthSize = 8
)

func (r *run) beginRecord(tag byte) {
	r.record = append(append(r.record[:0], make([]byte, lengthSize)...), tag)
}

// endRecord writes r.record, and a tail that is too large to copy there first.
func (r *run) endRecord(tail []byte) bool {
	binary.LittleEndian.PutUint64(r.record, uint64(len(r.record)-lengthSize+len(tail)))
	_, err := r.result.records.Write(r.record)
	if err == nil {
		_, err = r.result.records.Write(tail)
	}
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
	slot = r.result.records.Size() + int64(len(r.record))
	r.record = binary.LittleEndian.AppendUint64(r.record, 0)
	r.appendKind(k)
	return slot, r.endRecord(nil)
}

func (r *run) writeEnvelopeEnd(w *walk, slot int64) bool {
	r.record = binary.LittleEndian.AppendUint64(r.record[:0], uint64(r.result.records.Size()))
	if err := r.result.records.Patch(r.record, slot); err != nil {
		return r.stop(err)
	}
	r.beginRecord(envelopeEndRecord)
	return r.endRecord(w.encoded)
}

func (r *run) writeDocument(w *walk, head, rest []byte) bool {
	var failure []byte
	if w.failure != nil {
		var err error
		if failure, err = json.Marshal(w.failure); err != nil {
			return r.stop(err)
		}
	}
	r.beginRecord(documentRecord)
	r.appendKind(w.kind)
	r.record = append(appendBytes(appendBytes(r.record, w.encoded), failure), head...)
	return r.endRecord(rest)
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
