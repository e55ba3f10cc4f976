package stage

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/postroom-io/postroom/internal/message"
)

// Messages implements Documents.
func (s *Spool) Messages() iter.Seq2[*message.Message, error] {
	return func(yield func(*message.Message, error) bool) {
		r := s.Replay()
		for {
			if m, err := r.Next(); m == nil && err == nil || !yield(m, err) || err != nil {
				return
			}
		}
	}
}

// Envelopes implements Documents.
func (s *Spool) Envelopes() iter.Seq2[Envelope, error] {
	return func(yield func(Envelope, error) bool) {
		r := s.Replay()
		for left := s.counts.Envelopes; left > 0; {
			tag, word, rest, err := r.nextRecord()
			var opened Envelope
			switch {
			case err != nil:
			case tag == envelopeStartRecord:
				opened, err = r.openEnvelope(word, rest)
			case tag == envelopeEndRecord:
				r.closeEnvelope()
				continue
			case tag == draftsRecord:
				r.current.Sequence += int(word)
				continue
			default:
				r.current.Sequence++
				continue
			}
			if left--; !yield(opened, explainReplay(err)) || err != nil {
				return
			}
		}
	}
}

// Replay reads a spool's documents back.
type Replay struct {
	spool *Spool
	// parts are those that remain, and offset is that of the next record in the first.
	parts  []part
	offset int64
	// window holds the records from windowStart on.
	window      []byte
	windowStart int64
	excerpts    excerptReader
	// drafts are those that remain of a record in the window.
	drafts    recordReader
	draftKind *Kind
	expanded  []byte

	inherited        message.Message // what the next document is given
	current          message.Message
	envelopes, depth int
}

// Replay starts at the first document.
func (s *Spool) Replay() *Replay {
	r := &Replay{spool: s, parts: s.parts, inherited: message.Message{Interchange: s.in.Interchange}}
	if alone := s.in.Alone; alone != nil && alone.Envelope != nil {
		// No envelope may share a number with one around it.
		r.inherited.Envelope, r.envelopes = alone.Envelope, alone.Envelope.Number
	}
	if records, inMemory := s.records.Bytes(); inMemory {
		r.window = records
	}
	return r
}

// Next returns the next document as Messages would yield it, or nil after the last.
func (r *Replay) Next() (m *message.Message, err error) {
	for m == nil && err == nil {
		if len(r.drafts.rest) > 0 {
			r.expanded = r.draftKind.Expand(r.expanded[:0], r.drafts.bytes())
			return r.message(r.draftKind, slices.Clip(r.expanded), r.current.Context[:0]), nil
		}
		tag, word, rest, readErr := r.nextRecord()
		switch {
		case readErr == io.EOF: //nolint:errorlint // only nextRecord's own report of the end counts
			return nil, nil
		case readErr != nil:
			err = readErr
		case tag == envelopeStartRecord:
			_, err = r.openEnvelope(word, rest)
		case tag == envelopeEndRecord:
			r.closeEnvelope()
		case tag == draftsRecord:
			r.drafts.rest = rest
			r.draftKind = r.kind(&r.drafts)
		default:
			m, err = r.document(tag, rest[:word:word], recordReader{rest[word:]})
		}
	}
	return m, explainReplay(err)
}

func explainReplay(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("reading the documents back: %w", err)
}

func (r *Replay) nextRecord() (tag byte, word int64, rest []byte, err error) {
	for len(r.parts) > 0 && max(r.offset, r.parts[0].from) >= r.parts[0].to {
		r.parts, r.excerpts.source = r.parts[1:], nil
	}
	if len(r.parts) == 0 {
		return 0, 0, nil, io.EOF
	}
	r.offset = max(r.offset, r.parts[0].from)
	tag, word, rest, err = r.recordAt(r.offset, r.slide)
	r.offset += int64(headerSize + len(rest))
	return tag, word, rest, err
}

func (r *Replay) document(tag byte, body []byte, record recordReader) (m *message.Message, err error) {
	part := &r.parts[0]
	if excerpt := record.excerpt(); excerpt.inUse {
		if body, err = r.excerpts.join(body, part.source.Stored, excerpt); err != nil {
			return nil, err
		}
	}
	kind := r.kind(&record)
	m = r.message(kind, body, record.values(r.current.Context[:0], kind, &r.inherited))
	if tag == sourceRecord && part.source.Stored != nil {
		m.Body, m.Stream = nil, part.source.Section()
	}
	if len(record.rest) > 0 {
		m.Failure = new(record.failure())
		m.Failure.Stage = cmp.Or(m.Failure.Stage, message.DisassembleStage)
		m.Sequence = m.Failure.Sequence // the good documents before it may not have been kept
		m.Last = m.Sequence == r.spool.counts.Found
	}
	return m, nil
}

func (r *Replay) message(kind *Kind, body []byte, values message.Context) *message.Message {
	m, sequence := &r.current, r.current.Sequence+1
	*m = message.Message{}
	m.Interchange, m.Envelope, m.Type, m.Body = r.inherited.Interchange, r.inherited.Envelope, kind.Type, body
	m.Sequence, m.Last = sequence, sequence == r.spool.counts.Found
	m.Context = append(append(values, kind.Context...), r.parts[0].context...)
	return m
}

func (r *Replay) openEnvelope(endOffset int64, start []byte) (Envelope, error) {
	kind := r.kind(&recordReader{start})
	_, within, end, err := r.recordAt(endOffset, r.peek)
	if err != nil {
		return Envelope{}, err
	}
	own := (&recordReader{end}).values(nil, kind, &r.inherited)
	for i := range own {
		own[i].Inherited = true
	}
	r.envelopes++
	e := &message.Envelope{Number: r.envelopes, Type: kind.Type, Parent: r.inherited.Envelope, Context: own}
	if e.Parent != nil {
		e.Context = e.Context.Fill(e.Parent.Context)
	}
	r.inherited.Envelope = e
	r.depth++
	return Envelope{Type: kind.Type, Depth: r.depth - 1, Own: own, Before: r.current.Sequence, Within: int(within)}, nil
}

func (r *Replay) closeEnvelope() {
	r.inherited.Envelope = r.inherited.Envelope.Parent
	r.depth--
}

func (r *Replay) kind(record *recordReader) *Kind {
	if number := record.number(); number > 0 {
		return r.spool.kinds[number-1]
	}
	return &Kind{Type: string(record.bytes())}
}

// recordAt returns a record from the window or, where it is not there, through fetch.
func (r *Replay) recordAt(offset int64, fetch func(offset int64, size int) ([]byte, error)) (tag byte, word int64, rest []byte, err error) {
	read := func(offset int64, size int) ([]byte, error) {
		if from := offset - r.windowStart; from+int64(size) <= int64(len(r.window)) {
			return r.window[from:][:size:size], nil
		}
		return fetch(offset, size)
	}
	record, err := read(offset, wordSize)
	if err == nil {
		record, err = read(offset+wordSize, int(binary.LittleEndian.Uint64(record)))
	}
	if err != nil {
		return 0, 0, nil, fmt.Errorf("at byte %d: %w", offset, err)
	}
	return record[0], int64(binary.LittleEndian.Uint64(record[1:])), record[1+wordSize:], nil
}

// slide moves the window to offset.
func (r *Replay) slide(offset int64, size int) ([]byte, error) {
	const windowSize = 256 << 10
	wanted := int(min(int64(max(size, windowSize)), r.spool.records.Size()-offset))
	if wanted < size {
		return nil, io.ErrUnexpectedEOF
	}
	r.window, r.windowStart = slices.Grow(r.window[:0], wanted)[:wanted], offset
	_, err := r.spool.records.ReadAt(r.window, offset)
	return r.window[:size:size], err
}

// peek reads ahead and leaves the window where it is.
func (r *Replay) peek(offset int64, size int) ([]byte, error) {
	data := make([]byte, size)
	_, err := r.spool.records.ReadAt(data, offset)
	return data, err
}
