package stage

import (
	"cmp"
	"encoding/binary"
	"io"
	"slices"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/spool"
)

// WorthKeeping reports whether one more type that has no schema should be
// remembered beside those kept. Senders choose their number and their length.
func WorthKeeping(kept int, messageType string) bool {
	const mostKept, longest = 4096, 4096
	return kept < mostKept && len(messageType) <= longest
}

// Kind is what the documents or envelopes of one type share. It must not
// change once a spool has seen it.
type Kind struct {
	Type string
	// Properties are those that a document's Values refer to. Where one is listed
	// twice, the first that has a value counts.
	Properties []message.Definition
	// Context holds further properties that every document of the kind has.
	Context message.Context
	// Expand appends the body of a document that AddDraft added.
	Expand func(body, draft []byte) []byte
}

// Spool keeps what a disassembler finds, in memory while that is little, and
// hands it on once all of the input is accepted. It is for one goroutine.
//
// A disassembler calls Add for each document, between OpenEnvelope and
// CloseEnvelope where it has any. Every method that writes returns the first
// error of the temporary file.
type Spool struct {
	in     Input
	counts Counts
	parts  []part
	// kinds are numbered from 1. good counts the documents of each that did not fail.
	kinds   []*Kind
	good    []int
	numbers map[*Kind]int
	// latest spares most documents the look-up in numbers.
	latest       *Kind
	latestNumber int
	open         []openEnvelope

	records *spool.Buffer
	// record is the part of the current one that is not yet in records, where it starts at recordStart.
	record      []byte
	recordStart int64
	excerpt     excerpt
	// drafts counts those in record. draftsErr is why earlier ones could not be written.
	drafts    int64
	draftKind *Kind
	draftsErr error
}

// gatheredSize is about the most of a record that is put together before it is passed on.
const gatheredSize = 32 << 10

// part is the records of one source.
type part struct {
	source   Source
	from, to int64
	// context is added to that of each document.
	context message.Context
}

type openEnvelope struct {
	start  int64 // of its record
	before int
}

// NewSpool returns an empty spool for an input. Close it.
func NewSpool(in Input) *Spool { return &Spool{in: in, records: spool.New(in.TempDir)} }

// Close discards the documents.
func (s *Spool) Close() error { return s.records.Close() }

// Fill adds what read finds in one source. If read fails, none of it is kept.
func (s *Spool) Fill(source Source, read func() error) error {
	counts, good := s.counts, slices.Clone(s.good)
	s.parts = append(s.parts, part{source: source, from: s.records.Size()})
	if source.Entry != "" {
		s.Note(message.EntryName.With(source.Entry))
	}
	err := read()
	s.endDrafts()
	if err = cmp.Or(err, s.draftsErr); err != nil {
		clear(s.good)
		copy(s.good, good)
		s.counts, s.parts, s.open = counts, s.parts[:len(s.parts)-1], nil
		return err
	}
	s.parts[len(s.parts)-1].to = s.records.Size()
	return nil
}

// Note gives a property to all documents of the current source.
func (s *Spool) Note(p message.Property) {
	if current := &s.parts[len(s.parts)-1]; current.source.Entry != "" {
		current.context = current.context.Set(p)
	} else if s.in.Alone == nil { // it keeps the interchange that it had
		s.in.Interchange.Context = s.in.Interchange.Context.Set(p)
	}
}

// Counts implements Documents.
func (s *Spool) Counts() Counts { return s.counts }

// Types implements Documents.
func (s *Spool) Types() (counts []TypeCount) {
	index := map[string]int{}
	for i, kind := range s.kinds {
		if s.good[i] == 0 || kind.Type == "" {
			continue
		}
		if _, listed := index[kind.Type]; !listed {
			index[kind.Type], counts = len(counts), append(counts, TypeCount{Type: kind.Type})
		}
		counts[index[kind.Type]].Count += s.good[i]
	}
	return counts
}

// OpenEnvelope starts an envelope, whose values the documents within inherit.
func (s *Spool) OpenEnvelope(kind *Kind) error {
	s.counts.Envelopes++
	s.beginRecord(envelopeStartRecord)
	s.open = append(s.open, openEnvelope{start: s.recordStart, before: s.counts.Found})
	s.appendKind(kind)
	return s.endRecord(0)
}

// CloseEnvelope ends the innermost envelope. Only now are its values known, as
// some may come from a trailer.
func (s *Spool) CloseEnvelope(values Values) error {
	closed := s.open[len(s.open)-1]
	s.open = s.open[:len(s.open)-1]
	s.beginRecord(envelopeEndRecord)
	s.record = append(append(s.record, values...), endOfValues)
	if err := s.endRecord(int64(s.counts.Found - closed.before)); err != nil {
		return err
	}
	return s.patch(closed.start+wordOffset, s.recordStart)
}

// Add adds a document. With a failure it is to be suspended alone, and its body
// is the text that arrived.
func (s *Spool) Add(kind *Kind, body []byte, values Values, failure *message.Failure) error {
	s.Begin()
	if _, err := s.Write(body); err != nil {
		return err
	}
	return s.End(kind, values, failure)
}

// AddDraft adds a good document that has no values, in a form that is smaller
// than its body. The kind's Expand makes the body only when it is read back.
func (s *Spool) AddDraft(kind *Kind, draft []byte) error {
	s.countGood(kind)
	if s.in.FailuresOnly {
		return nil
	}
	if s.drafts == 0 || kind != s.draftKind || len(s.record) >= gatheredSize {
		s.beginRecord(draftsRecord)
		s.appendKind(kind)
		s.draftKind = kind
	}
	s.record, s.drafts = appendText(s.record, draft), s.drafts+1
	return s.draftsErr
}

// endDrafts ends the current record if it holds drafts, to which more might have been added.
func (s *Spool) endDrafts() {
	if s.drafts > 0 {
		s.draftsErr, s.drafts = cmp.Or(s.draftsErr, s.endRecord(s.drafts)), 0
	}
}

// AddSource adds the current source as one document, which is read only when it is wanted.
func (s *Spool) AddSource(failure *message.Failure) error {
	s.beginRecord(sourceRecord)
	return s.End(untyped, nil, failure)
}

var untyped = new(Kind)

// Begin starts a document whose body comes in pieces, through Write. End ends it.
func (s *Spool) Begin() { s.beginRecord(documentRecord) }

// Write adds to the body, passing on to the file what is too large to gather.
func (s *Spool) Write(data []byte) (int, error) {
	if s.in.FailuresOnly {
		return len(data), nil
	}
	if len(s.record)+len(data) < gatheredSize {
		s.record = append(s.record, data...)
		return len(data), nil
	}
	if _, err := s.records.Write(s.record); err != nil {
		return 0, err
	}
	s.record = s.record[:0]
	return s.records.Write(data)
}

// Excerpt says that the rest of the body stands in the stored source from that
// offset on, and is to be read from there again. That costs less than spooling
// a large input. Give the rest to the writer returned, which keeps a checksum.
func (s *Spool) Excerpt(offset int64) io.Writer {
	s.excerpt = excerpt{offset: offset, inUse: true}
	return &s.excerpt
}

// End completes the document that Begin started. It numbers the failure, if there is one.
func (s *Spool) End(kind *Kind, values Values, failure *message.Failure) error {
	if failure == nil {
		s.countGood(kind)
	} else {
		s.counts.Found, s.counts.Failed = s.counts.Found+1, s.counts.Failed+1
		failure.Sequence = s.counts.Found
	}
	if failure == nil && s.in.FailuresOnly {
		return nil
	}
	bodySize := s.recordSize() - headerSize
	s.record = s.excerpt.appendTo(s.record)
	s.appendKind(kind)
	s.record = append(append(s.record, values...), endOfValues)
	if failure != nil {
		s.record = appendFailure(s.record, failure)
	}
	return s.endRecord(bodySize)
}

func (s *Spool) countGood(kind *Kind) {
	s.counts.Found++
	if number := s.number(kind); number > 0 {
		s.good[number-1]++
	}
}

// number lists a kind, or returns 0 if there are too many.
func (s *Spool) number(kind *Kind) int {
	if kind == s.latest {
		return s.latestNumber
	}
	number, listed := s.numbers[kind]
	if !listed && len(s.kinds) > 0 && s.numbers == nil { // most inputs have one kind, and need no map
		s.numbers = map[*Kind]int{s.kinds[0]: 1}
	}
	if !listed && (WorthKeeping(len(s.kinds), kind.Type) || kind.Properties != nil || kind.Context != nil || kind.Expand != nil) {
		s.kinds, s.good = append(s.kinds, kind), append(s.good, 0)
		if number = len(s.kinds); s.numbers != nil {
			s.numbers[kind] = number
		}
	}
	s.latest, s.latestNumber = kind, number
	return number
}

func (s *Spool) appendKind(kind *Kind) {
	number := s.number(kind)
	if s.record = binary.AppendUvarint(s.record, uint64(number)); number == 0 {
		s.record = appendText(s.record, kind.Type)
	}
}
