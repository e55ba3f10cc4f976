package message

import (
	"io"
	"slices"
	"strconv"
)

// Interchange is what all messages cut from one input share.
type Interchange struct {
	ID ID
	// Context comes from the adapter, the receive port and the pipeline.
	Context Context
}

// Envelope is one envelope of an interchange. Its documents share the pointer.
type Envelope struct {
	// Number counts the interchange's envelopes from 1, in document order.
	Number int
	Type   string
	Parent *Envelope
	// Context is everything that the envelope's documents inherit, trailers
	// and outer envelopes included.
	Context Context
}

// Message is one document and what is known about it. Its context is kept in
// layers, so that a million documents share one copy of their envelope's values.
type Message struct {
	Interchange *Interchange
	// Envelope is the innermost enclosing envelope, or nil.
	Envelope *Envelope
	// Sequence is the position in the interchange, from 1. It is 0 for a
	// message that stands for a whole suspended interchange.
	Sequence int
	// Last marks the interchange's final document.
	Last bool
	// Type is namespace#root; it is empty after a pass-through pipeline.
	Type string
	// Context holds the message's own values, which beat inherited ones.
	Context Context
	Body    []byte
	// Stream stands in for Body where the message is a whole input, which may be too large for memory.
	Stream *io.SectionReader
	// Original is the body from before a map, or nil.
	Original []byte
	// OriginalContext is the Context from before a receive port's map. It is not stored.
	OriginalContext Context
	// Failure is set on a document that is suspended, not published.
	Failure *Failure
	// Failed is set on an error message that takes the place of what failed on
	// its way in. It has a Failure, and shares this one's body and envelope.
	Failed *Message
}

// ID is the message's stable identifier.
func (m *Message) ID() ID { return m.Interchange.ID.Message(m.Sequence) }

// Lookup finds a property in the nearest layer that has it.
func (m *Message) Lookup(name Name) (Property, bool) {
	if p, found := m.Context.Lookup(name); found {
		return p, true
	}
	if p, found := m.derived(name); found {
		return p, true
	}
	if m.Envelope != nil {
		if p, found := m.Envelope.Context.Lookup(name); found {
			return p, true
		}
	}
	return m.Interchange.Context.Lookup(name)
}

// Properties returns the whole context as one new list.
func (m *Message) Properties() Context {
	all := Context(nil).Fill(m.Context)
	for _, d := range derivedProperties {
		if p, found := m.derived(d.Name); found {
			all = all.Fill(Context{p})
		}
	}
	if m.Envelope != nil {
		all = all.Fill(m.Envelope.Context)
	}
	return all.Fill(m.Interchange.Context)
}

var derivedProperties = []Definition{MessageType, MessageID, InterchangeID, InterchangeSequenceNumber, LastInterchangeMessage}

// IsDerived reports the properties that a message has by its type or its place.
func IsDerived(name Name) bool {
	return slices.ContainsFunc(derivedProperties, func(d Definition) bool { return d.Name == name })
}

// derived supplies the system properties that repeat a field of the message.
func (m *Message) derived(name Name) (Property, bool) {
	switch name {
	case MessageType.Name:
		return MessageType.With(m.Type), m.Type != ""
	case MessageID.Name:
		return MessageID.With(m.ID().Braced()), true
	case InterchangeID.Name:
		return InterchangeID.With(m.Interchange.ID.Braced()), true
	case InterchangeSequenceNumber.Name:
		return InterchangeSequenceNumber.With(strconv.Itoa(m.Sequence)), m.Sequence > 0
	case LastInterchangeMessage.Name:
		return LastInterchangeMessage.With("true"), m.Last
	}
	return Property{}, false
}

// AppendContent appends the properties that schemas took from the XML: the
// message's own and then its envelopes'. Those not promoted are distinguished fields.
func (m *Message) AppendContent(dst Context) Context {
	for _, p := range m.Context {
		if p.Promoted || p.Name.Namespace() == DistinguishedNamespace {
			dst = append(dst, p)
		}
	}
	if m.Envelope != nil {
		dst = dst.Fill(m.Envelope.Context)
	}
	return dst
}
