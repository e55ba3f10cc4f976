package box

import (
	"encoding/json"
	"errors"
	"strings"
	"sync"

	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/message"
)

var errBadRecord = errors.New("its records are not valid")

// decoder reads the records that encode.go describes. Its texts share one string.
type decoder struct {
	rest   string
	failed bool
	// intake holds the fields that the coming messages have in common.
	intake     Stored
	slots      []decodedSlot
	references []reference
	envelopes  map[int]*message.Envelope
	properties []message.Property
	// offset is where the next small body starts.
	offset int64
}

type decodedSlot struct {
	message.Property
	apart bool
}

// decodeHeads returns a chunk's messages without their bodies.
func decodeHeads(heads []byte, c *chunk) ([]Stored, error) {
	d := decoder{rest: string(heads)}
	messages := make([]Stored, 0, min(chunkMessages, len(heads)/64+1))
	for d.rest != "" && !d.failed {
		switch kind := d.byte(); {
		case kind == intakeRecord:
			d.readIntake(c)
		case kind == laterIntakeRecord:
			d.readIntake(c)
			d.intake.Received, d.intake.replacement = instant(d.number()).time(), true
		case kind == envelopeRecord && d.intake.Interchange != nil:
			d.readEnvelope()
		case kind == messageRecord && d.intake.Interchange != nil && len(messages) < chunkMessages:
			messages = append(messages, d.intake)
			m := &messages[len(messages)-1]
			d.readMessage(m)
		default:
			d.failed = true
		}
	}
	if d.failed {
		return nil, errBadRecord
	}
	c.references = d.references
	return messages, nil
}

func (d *decoder) take(n int64) string {
	if n > int64(len(d.rest)) {
		d.failed, n = true, int64(len(d.rest))
	}
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *decoder) byte() byte {
	if taken := d.take(1); taken != "" {
		return taken[0]
	}
	return 0
}

func (d *decoder) number() (n int64) {
	for shift := 0; shift < 63; shift += 7 {
		b := d.byte()
		n |= int64(b&0x7f) << shift
		if b < 0x80 {
			return n
		}
	}
	d.failed = true
	return 0
}

func (d *decoder) text() string { return d.take(d.number()) }

func (d *decoder) readIntake(c *chunk) {
	interchange := new(message.Interchange)
	copy(interchange.ID[:], d.take(int64(len(interchange.ID))))
	d.slots, d.envelopes = d.slots[:0], nil
	d.intake = Stored{Received: c.published.time(), published: c.published, home: c.home}
	d.intake.Interchange = interchange
	d.intake.ReceivePort = d.text()
	d.intake.Location = d.text()
	d.intake.Source = d.text()
	d.intake.found = int(d.number())
	interchange.Context = d.context()
}

func (d *decoder) readEnvelope() {
	e := &message.Envelope{Number: int(d.number())}
	e.Parent = d.envelopes[int(d.number())]
	e.Type = d.text()
	e.Context = d.context()
	if d.envelopes == nil {
		d.envelopes = map[int]*message.Envelope{}
	}
	d.envelopes[e.Number] = e
}

func (d *decoder) readMessage(m *Stored) {
	flags := d.byte()
	m.Last = flags&flagLast != 0
	m.Sequence = int(d.number())
	m.Envelope = d.envelopes[int(d.number())]
	m.Size = d.number()
	if flags&flagSegments != 0 {
		m.segment = d.number()
	}
	if flags&flagNewType != 0 {
		m.Type = d.text()
		d.intake.Type = m.Type
	}
	if flags&flagFailure != 0 {
		m.Failure = d.failure()
	}
	m.Context = d.context()
	m.offset = d.skipBody(extent{m.segment, m.Size})
	if flags&flagOriginal != 0 {
		m.unmapped = &placement{extent: extent{Size: d.number(), Segment: d.number()}}
		m.unmapped.offset = d.skipBody(m.unmapped.extent)
	}
	if flags&flagFailed != 0 {
		m.Failed = &message.Message{
			Interchange: m.Interchange, Envelope: m.Envelope,
			Last: d.byte()&flagLast != 0, Sequence: int(d.number()), Type: d.text(), Failure: d.failure(), Context: d.context(),
		}
	}
}

func (d *decoder) failure() *message.Failure {
	f := new(message.Failure)
	if json.Unmarshal([]byte(d.text()), f) != nil {
		d.failed = true
	}
	return f
}

// skipBody returns a small body's offset.
func (d *decoder) skipBody(e extent) (offset int64) {
	if e.Segment == 0 {
		offset, d.offset = d.offset, d.offset+e.Size
	}
	return offset
}

// context carves from a shared array, with no room for an append to run over.
func (d *decoder) context() message.Context {
	n := int(min(d.number(), int64(len(d.rest))))
	if n == 0 {
		return nil
	}
	if len(d.properties) < n {
		d.properties = make([]message.Property, max(n, min(256, len(d.rest)/32)))
	}
	c := d.properties[:n:n]
	d.properties = d.properties[n:]
	for i := range c {
		slot := d.slot()
		if c[i] = slot.Property; slot.apart {
			ref := reference{property: &c[i]}
			copy(ref.digest[:], d.take(int64(len(ref.digest))))
			d.references = append(d.references, ref)
		} else {
			c[i].Value = d.text()
		}
	}
	return c
}

func (d *decoder) slot() decodedSlot {
	index := d.number()
	if index < int64(len(d.slots)) {
		return d.slots[index]
	}
	start := d.rest
	namespace, local := d.text(), d.text()
	p := message.Property{Name: internName(start[:len(start)-len(d.rest)], namespace, local), Type: datatype.Type(d.byte())}
	flags := d.byte()
	p.Promoted, p.Inherited = flags&flagPromoted != 0, flags&flagInherited != 0
	d.failed = d.failed || p.Type >= datatype.Count
	d.slots = append(d.slots, decodedSlot{p, flags&flagApart != 0})
	return d.slots[len(d.slots)-1]
}

// names saves interning again for each of a chunk's interchanges. It holds no
// more than the deployed schemas have declared.
var names sync.Map

func internName(encoded, namespace, local string) message.Name {
	if name, found := names.Load(encoded); found {
		return name.(message.Name)
	}
	name := message.NewName(strings.Clone(namespace), strings.Clone(local))
	names.Store(strings.Clone(encoded), name)
	return name
}
