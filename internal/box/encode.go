package box

import (
	"encoding/binary"
	"encoding/json"
	"sync"

	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/message"
)

// A chunk closes at either limit. A body above inlineLimit goes in segments.
const (
	chunkMessages = 256
	chunkBytes    = 1 << 20
	inlineLimit   = 256 << 10
	segmentBytes  = 1 << 20
)

// A chunk's heads are a series of records. Each starts with a kind, and holds
// unsigned varints and texts with a length before them.
//
//	intake:   ID (16 bytes), port, location, source, found, context
//	later:    an intake's fields, and then when it first arrived
//	envelope: number, parent's number or 0, type, context
//	message:  flags, sequence, envelope's number or 0, size, [first segment], [type], [failure as JSON], context,
//	          [original's size and first segment or 0], [what failed: flags, sequence, type, failure, context]
//	context:  count, then for each property its slot, and its value or a long value's digest (16 bytes)
//	slot:     index; the next unused index is followed by namespace, name, XSD type and flags
//
// An intake starts afresh with no slots, envelopes or type, so that the drafts of
// several publications make a chunk by concatenation.
const (
	intakeRecord = iota + 1
	envelopeRecord
	messageRecord
	laterIntakeRecord
)

// The flags of a message.
const (
	flagLast = 1 << iota
	flagSegments
	flagNewType
	flagFailure
	flagOriginal
	flagFailed
)

// The flags of a slot.
const (
	flagPromoted = 1 << iota
	flagInherited
	flagApart
)

// draft is one publication's share of a chunk, before compression.
type draft struct {
	heads, bodies []byte
	terms         terms
	count         int
	targets       map[target]*members
	// closed is set once it must take no more messages.
	closed bool
	// storeApart gives a long value's digest, unless it is to be written here.
	storeApart func(*message.Property) key

	slots     []slot
	nextSlot  int
	envelopes map[int]bool
	lastType  string

	typeColumn, idColumn int

	pool *sync.Pool
}

// target is where messages start: queued for a send port, or failed at a receive port.
type target struct {
	port  string
	state State
	code  message.Code
	// report is set for error messages.
	report bool
}

type slot struct {
	name  message.Name
	typ   datatype.Type
	flags byte
	// column is the index of its terms.
	column int
}

// The drafts of shared chunks are kept apart, or each waiting publisher would come to hold one of that size.
var drafts, sharedDrafts sync.Pool

func newDraft() *draft { return draftFrom(&drafts) }

func draftFrom(pool *sync.Pool) *draft {
	if r, pooled := pool.Get().(*draft); pooled {
		return r
	}
	return &draft{pool: pool, targets: map[target]*members{}, envelopes: map[int]bool{}}
}

func (r *draft) recycle() {
	clear(r.targets)
	clear(r.envelopes)
	*r = draft{
		heads: r.heads[:0], bodies: r.bodies[:0], terms: r.terms[:0], slots: r.slots[:0],
		targets: r.targets, envelopes: r.envelopes, pool: r.pool,
	}
	r.pool.Put(r)
}

func (r *draft) size() int { return len(r.heads) + len(r.bodies) }

func (r *draft) full() bool { return r.closed || r.count == chunkMessages || r.size() >= chunkBytes }

func (r *draft) number(n int64) { r.heads = binary.AppendUvarint(r.heads, uint64(n)) }

func (r *draft) text(s string) {
	r.number(int64(len(s)))
	r.heads = append(r.heads, s...)
}

func (r *draft) addIntake(in *Intake) {
	kind := byte(intakeRecord)
	if in.Replaces != nil {
		kind = laterIntakeRecord
	}
	r.heads = append(append(r.heads, kind), in.Interchange.ID[:]...)
	r.text(in.Port)
	r.text(in.Location)
	r.text(in.Source)
	if in.keepsPlace() {
		r.number(int64(in.Replaces.found))
	} else {
		r.number(int64(in.Found))
	}
	r.context(in.Interchange.Context, lastPosition)
	if in.Replaces != nil {
		r.number(in.Replaces.Received.UnixMilli())
	}
	r.terms.of(interchangeField).addID(0, lastPosition, interchangeTerm(in.Interchange.ID))
	r.terms.of(receivePortField).add(0, lastPosition, in.Port)
	r.terms.of(sourceField).add(0, lastPosition, in.Source)
	r.typeColumn, r.idColumn = r.terms.column(propertyField(message.MessageType.Name)), r.terms.column(messageField)
}

// addEnvelope writes e and its parents unless the draft has them, and returns its number.
func (r *draft) addEnvelope(e *message.Envelope) int64 {
	if e == nil {
		return 0
	}
	if !r.envelopes[e.Number] {
		r.envelopes[e.Number] = true
		parent := r.addEnvelope(e.Parent)
		r.heads = append(r.heads, envelopeRecord)
		r.number(int64(e.Number))
		r.number(parent)
		r.text(e.Type)
		r.context(e.Context, lastPosition)
	}
	return int64(e.Number)
}

// addMessage writes m's head. The caller has put its body in place.
func (r *draft) addMessage(in *Intake, m *message.Message, body, original extent) {
	if r.count == 0 {
		r.addIntake(in)
	}
	envelope := r.addEnvelope(m.Envelope)
	newType := m.Type != r.lastType
	r.heads = append(r.heads, messageRecord,
		flagIf(m.Last, flagLast)|flagIf(body.Segment != 0, flagSegments)|flagIf(newType, flagNewType)|flagIf(m.Failure != nil, flagFailure)|
			flagIf(m.Original != nil, flagOriginal)|flagIf(m.Failed != nil, flagFailed))
	r.number(int64(m.Sequence))
	r.number(envelope)
	r.number(body.Size)
	if body.Segment != 0 {
		r.number(body.Segment)
	}
	if newType {
		r.lastType = m.Type
		r.text(m.Type)
	}
	if m.Failure != nil {
		r.failure(m.Failure)
	}
	r.context(m.Context, r.count)
	if m.Original != nil {
		r.number(original.Size)
		r.number(original.Segment)
	}
	if failed := m.Failed; failed != nil {
		r.heads = append(r.heads, flagIf(failed.Last, flagLast))
		r.number(int64(failed.Sequence))
		r.text(failed.Type)
		r.failure(failed.Failure)
		r.context(failed.Context, r.count)
		r.terms[r.typeColumn].add(r.count, r.count, failed.Type)
	}
	r.terms[r.typeColumn].add(r.count, r.count, m.Type)
	r.terms[r.idColumn].addID(r.count, r.count, messageTerm(in.Interchange.ID.Message(m.Sequence)))
	r.count++
}

func (r *draft) failure(f *message.Failure) {
	text, _ := json.Marshal(f) // plain data cannot fail
	r.text(string(text))
}

func flagIf(set bool, flag byte) byte {
	if set {
		return flag
	}
	return 0
}

// context writes values that messages may have from the next one up to last.
func (r *draft) context(c message.Context, last int) {
	r.number(int64(len(c)))
	for i := range c {
		var digest key
		if len(c[i].Value) >= longValueSize && r.storeApart != nil {
			digest = r.storeApart(&c[i])
		}
		column := r.slot(&c[i], flagIf(digest != key{}, flagApart))
		if digest == (key{}) {
			r.text(c[i].Value)
		} else {
			r.heads = append(r.heads, digest[:]...)
		}
		r.terms[column].add(r.count, last, c[i].Value)
	}
}

// slot writes p's slot. Documents repeat their properties in order, so the
// search starts after the last one found.
func (r *draft) slot(p *message.Property, flags byte) (column int) {
	flags |= flagIf(p.Promoted, flagPromoted) | flagIf(p.Inherited, flagInherited)
	for range r.slots {
		if r.nextSlot >= len(r.slots) {
			r.nextSlot = 0
		}
		s := &r.slots[r.nextSlot]
		r.nextSlot++
		if s.name == p.Name && s.typ == p.Type && s.flags == flags {
			r.number(int64(r.nextSlot - 1))
			return s.column
		}
	}
	r.number(int64(len(r.slots)))
	r.text(p.Name.Namespace())
	r.text(p.Name.Local())
	r.heads = append(r.heads, byte(p.Type), flags)
	column = r.terms.column(propertyField(p.Name))
	r.slots = append(r.slots, slot{p.Name, p.Type, flags, column})
	return column
}

// send puts the message at that position among those of a target.
func (r *draft) send(position int, to target) {
	set := r.targets[to]
	if set == nil {
		set = new(members)
		r.targets[to] = set
	}
	set.add(position)
}

// absorb appends another publication's draft.
func (r *draft) absorb(other *draft) {
	r.heads = append(r.heads, other.heads...)
	r.bodies = append(r.bodies, other.bodies...)
	r.terms.absorb(other.terms, r.count, other.count)
	for to, set := range other.targets {
		for position := range set.all() {
			r.send(r.count+position, to)
		}
	}
	r.count += other.count
}

// rows returns the draft's deliveries, as yet without a chunk.
func (r *draft) rows() []row {
	rows := make([]row, 0, len(r.targets))
	for to, set := range r.targets {
		first := row{queue: sendQueue(to.port), state: to.state, code: to.code, members: *set, weight: r.size() / r.count, report: int(flagIf(to.report, 1))}
		if to.state != Queued {
			first.queue = receiveQueue(to.port)
		}
		rows = append(rows, first)
	}
	return rows
}

const (
	insertPiece  = "INSERT INTO piece (owner, part, number, terms, heads, bodies)"
	pieceColumns = 6
)

// appendPiece compresses the draft into the values for insertPiece.
func (r *draft) appendPiece(values []any, owner key, part int) []any {
	return append(values, owner, part, 0, r.terms.frame(), compressedFrame(r.heads), compressedFrame(r.bodies))
}

func appendSegment(values []any, owner key, part int, number int64, data []byte) []any {
	return append(values, owner, part, number, nil, nil, compressedFrame(data))
}
