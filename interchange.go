package postroom

import (
	"bytes"
	"context"
	"iter"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/pipeline"
)

// Interchange is an input that has been read and accepted. It is for one goroutine. Close it.
type Interchange struct {
	processed  *pipeline.Processed
	reusesBody bool
}

// Close frees its temporary file.
func (i *Interchange) Close() error { return i.processed.Close() }

// Documents yields what [Splitter.Split] does. It can be ranged over again.
func (i *Interchange) Documents(ctx context.Context) iter.Seq2[Document, error] {
	return func(yield func(Document, error) bool) {
		var found message.Context
		var bodies copier
		for m, err := range i.processed.Documents.Messages() {
			if err == nil {
				err = ctx.Err()
			}
			if err != nil {
				yield(Document{}, err)
				return
			}
			if m.Failure != nil {
				err = published(m.Failure)
			}
			found = m.AppendContent(found[:0])
			body := m.Body
			if !i.reusesBody {
				body = bodies.clone(body)
			}
			if !yield(Document{Sequence: m.Sequence, Type: m.Type, Body: body, Properties: newProperties(found)}, err) {
				return
			}
		}
	}
}

// copier copies small bodies into blocks, since allocating each costs a tenth
// of a split. A body that is kept holds on to no more than one block.
type copier struct{ block []byte }

func (c *copier) clone(body []byte) []byte {
	const blockSize = 4 << 10
	if len(body) == 0 || len(body) > blockSize/4 {
		return bytes.Clone(body)
	}
	if len(body) > len(c.block) {
		c.block = make([]byte, blockSize)
	}
	size := copy(c.block, body)
	body, c.block = c.block[:size:size], c.block[size:]
	return body
}

// Envelopes yields the envelopes in the order in which they start, empty ones too. An error is the last thing yielded.
func (i *Interchange) Envelopes() iter.Seq2[Envelope, error] {
	return func(yield func(Envelope, error) bool) {
		for e, err := range i.processed.Documents.Envelopes() {
			properties := newProperties(e.Own)
			for i := range properties {
				properties[i].Inherited = false
			}
			if !yield(Envelope{Type: e.Type, Depth: e.Depth, Documents: e.Within, First: e.Before + 1, Properties: properties}, err) {
				return
			}
		}
	}
}

func newProperties(found message.Context) []Property {
	properties := make([]Property, len(found))
	for i, p := range found {
		properties[i] = Property{p.Name.Namespace(), p.Name.Local(), p.Value, !p.Promoted, p.Inherited}
	}
	return properties
}
