package xmlsplit

import (
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/spool"
)

// Result is an accepted interchange.
type Result struct {
	// Found counts the documents, and Failed those of them to be suspended alone.
	Found, Failed int
	Envelopes     int

	interchange *message.Interchange
	alone       *message.Message
	input       io.ReaderAt // nil unless it may be read again
	kinds       []*kind
	records     *spool.Buffer
}

// TypeCount is how many good documents had one type.
type TypeCount struct {
	Type  string
	Count int
}

// Types counts the good documents by type, in order of first appearance.
// Beyond some thousands of types, those without a schema are left out.
func (r *Result) Types() (counts []TypeCount) {
	for _, k := range r.kinds {
		if k.good > 0 {
			counts = append(counts, TypeCount{k.name, k.good})
		}
	}
	return counts
}

func (r *Result) addKind(p *plan) *kind {
	k := &kind{plan: p, number: len(r.kinds) + 1}
	r.kinds = append(r.kinds, k)
	return k
}

// Close discards the documents.
func (r *Result) Close() error { return r.records.Close() }

// Messages yields the documents in order, and can be run again. A message, its
// Context and its Body are borrowed until the next turn; its strings, Envelope
// and Failure may be kept.
func (r *Result) Messages() iter.Seq2[*message.Message, error] {
	return func(yield func(*message.Message, error) bool) {
		p := replay{Result: r, inherited: message.Message{Interchange: r.interchange}}
		if r.alone != nil {
			p.inherited.Envelope = r.alone.Envelope
			if r.alone.Envelope != nil {
				p.envelopes = r.alone.Envelope.Number // so that no envelope shares a number with one around it
			}
		}
		var inMemory bool
		if p.window, inMemory = r.records.Bytes(); !inMemory {
			p.window = nil
		}
		for p.offset < r.records.Size() {
			m, err := p.next()
			if err != nil {
				yield(nil, fmt.Errorf("reading the documents back: %w", err))
				return
			}
			if m != nil && !yield(m, nil) {
				return
			}
		}
	}
}

// replay reads a result's records back.
type replay struct {
	*Result
	offset int64 // of the next record
	// window holds the records from windowStart on.
	window      []byte
	windowStart int64
	rereader    *rereader

	inherited message.Message // what the next document is given
	current   message.Message
	envelopes int
}

// next returns nil for a record that is not a document.
func (p *replay) next() (*message.Message, error) {
	record, err := p.recordAt(p.offset, p.slide)
	if err != nil {
		return nil, err
	}
	p.offset += int64(wordSize + len(record))
	word, rest := int64(binary.LittleEndian.Uint64(record[1:])), record[1+wordSize:]
	switch record[0] {
	case envelopeStartRecord:
		return nil, p.openEnvelope(word, recordReader{rest})
	case envelopeEndRecord:
		p.inherited.Envelope = p.inherited.Envelope.Parent
		return nil, nil
	case excerptRecord:
		r := recordReader{rest[word:]}
		if p.rereader == nil {
			p.rereader = newRereader(p.input)
		}
		body, err := p.rereader.join(rest[:word], r.excerpt())
		return p.document(body, r), err
	}
	return p.document(rest[:word:word], recordReader{rest[word:]}), nil
}

func (p *replay) document(body []byte, r recordReader) *message.Message {
	k, m := p.kind(&r), &p.current
	*m = message.Message{
		Interchange: p.interchange, Envelope: p.inherited.Envelope, Type: k.name, Sequence: m.Sequence + 1,
		Context: decodeValues(m.Context[:0], &r, k.promotions, &p.inherited),
	}
	if k.deployed != nil && k.deployed.StrongName != "" {
		m.Context = append(m.Context, message.SchemaStrongName.With(k.deployed.StrongName))
	}
	if len(r.rest) > 0 {
		m.Failure = new(r.failure())
		for len(r.rest) > 0 {
			m.Failure.More = append(m.Failure.More, r.failure())
		}
		m.Sequence = m.Failure.Sequence // the good documents before it may not have been kept
	}
	m.Body, m.Last = body, m.Sequence == p.Found
	if p.alone != nil && p.Envelopes == 0 {
		m.Sequence, m.Last = p.alone.Sequence, p.alone.Last
	}
	return m
}

func (p *replay) openEnvelope(endOffset int64, r recordReader) error {
	k := p.kind(&r)
	end, err := p.recordAt(endOffset, p.peek)
	if err != nil {
		return err
	}
	p.envelopes++
	e := &message.Envelope{Number: p.envelopes, Type: k.name, Parent: p.inherited.Envelope}
	e.Context = decodeValues(nil, &recordReader{end[1+wordSize:]}, k.promotions, &p.inherited)
	for i := range e.Context {
		e.Context[i].Inherited = true
	}
	if e.Parent != nil {
		e.Context = e.Context.Fill(e.Parent.Context)
	}
	p.inherited.Envelope = e
	return nil
}

func (p *replay) kind(r *recordReader) *kind {
	if number := r.number(); number > 0 {
		return p.kinds[number-1]
	}
	return &kind{plan: &plan{name: string(r.bytes())}}
}

// recordAt returns a record from the window or, where it is not there, through fetch.
func (p *replay) recordAt(offset int64, fetch func(offset int64, size int) ([]byte, error)) ([]byte, error) {
	read := func(offset int64, size int) ([]byte, error) {
		if from := offset - p.windowStart; from+int64(size) <= int64(len(p.window)) {
			return p.window[from:][:size:size], nil
		}
		return fetch(offset, size)
	}
	length, err := read(offset, wordSize)
	if err != nil {
		return nil, err
	}
	return read(offset+wordSize, int(binary.LittleEndian.Uint64(length)))
}

// slide moves the window to offset.
func (p *replay) slide(offset int64, size int) ([]byte, error) {
	const windowSize = 256 << 10
	wanted := int(min(int64(max(size, windowSize)), p.records.Size()-offset))
	if wanted < size {
		return nil, io.ErrUnexpectedEOF
	}
	p.window, p.windowStart = slices.Grow(p.window[:0], wanted)[:wanted], offset
	_, err := p.records.ReadAt(p.window, offset)
	return p.window[:size:size], err
}

// peek reads ahead and leaves the window where it is.
func (p *replay) peek(offset int64, size int) ([]byte, error) {
	data := make([]byte, size)
	_, err := p.records.ReadAt(data, offset)
	return data, err
}
