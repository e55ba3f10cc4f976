package engine

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/pipeline"
	"github.com/postroom-io/postroom/internal/spool"
)

// batchRule tells the store which messages make up a batch. The store records
// each batch before it is sent, so a crash repeats it under the same ID.
func (p *port) batchRule(flush bool) *box.BatchRule {
	rule := &box.BatchRule{Count: p.Batch.Count, Bytes: int64(p.Batch.Size), Age: time.Duration(p.Batch.Age)}
	if flush {
		rule.Age = 0
	}
	if p.Batch.ByInterchange || len(p.BatchBy) > 0 {
		rule.Key = p.batchKey
	}
	return rule
}

// batchKey is the same for equal values however they are spelled, such as 1 and 1.0.
func (p *port) batchKey(m *message.Message) string {
	var key []byte
	if p.Batch.ByInterchange {
		key = append(key, m.Interchange.ID[:]...)
	}
	for _, name := range p.BatchBy {
		property, found := m.Lookup(name)
		if !found {
			key = append(key, '-')
		} else if value, valid := property.Type.ParseString(property.Value); valid {
			key = value.AppendKey(append(key, '='))
		} else {
			key = fmt.Appendf(key, "%q", property.Value)
		}
	}
	return string(key)
}

// sendBatch packs the claim's documents into one envelope, and sends that. A
// document that the assembler refuses fails alone.
func (a *attempt) sendBatch() error {
	a.envelope = spool.New(a.tempDir)
	batch := a.Send.NewBatch(a.envelope, a.tempDir)
	defer batch.Discard()
	var first *box.Delivery
	refused := map[message.ID]bool{}
	for d, err := range a.claim.Deliveries(a.abort) {
		a.progress.sent.Add(1)
		if err == nil && a.outdated(d) {
			return nil
		}
		if err == nil {
			err = a.pack(batch, d)
		}
		switch failure, isFailure := errors.AsType[*message.Failure](err); {
		case isFailure:
			if a.giveUp(d, failure); d == nil || a.StopOnFailure || failure.Code == message.Internal {
				return nil
			}
			refused[d.ID()] = true
		case err != nil:
			return fmt.Errorf("packing a batch: %w", err)
		case first == nil:
			first = d
		}
	}
	if first == nil {
		return nil
	}
	if err := batch.Close(); err != nil {
		failure, isFailure := errors.AsType[*message.Failure](err)
		if !isFailure {
			return fmt.Errorf("packing a batch: %w", err)
		}
		for d := range a.packed(refused) {
			a.giveUp(d, failure)
		}
		return nil
	}

	t, packed := a.transportOf(first), batch.Count()
	c := &call{transport: t, outbound: []adapter.Outbound{{
		ID: a.claim.Batch, Size: a.envelope.Size(),
		Properties: &outboundProperties{Message: &first.Message, transport: t, attempts: first.Attempts, charset: batch.Charset()},
		Open:       a.opener(func() io.Reader { return a.envelope.Reader() }),
	}}}
	a.launch(c, func() {
		if result := c.results[0]; result.Status != adapter.Done {
			a.judge(a.packed(refused), t, result)
			return
		}
		a.claim.MarkRest(box.Sent())
		a.count(a.sentBy(t), packed)
		a.count(&a.batches, 1)
	})
	return nil
}

func (a *attempt) pack(batch *pipeline.Batch, d *box.Delivery) (err error) {
	defer contain(&err)
	body, err := a.document(d)
	if err != nil {
		return err
	}
	return batch.Add(d, body)
}

// packed reads the batch's documents again, since it may be too large to keep.
func (a *attempt) packed(refused map[message.ID]bool) iter.Seq[*box.Delivery] {
	return func(yield func(*box.Delivery) bool) {
		for d, err := range a.claim.Deliveries(a.abort) {
			if err != nil {
				a.halt(fmt.Errorf("reading a batch again: %w", err))
				return
			}
			if !refused[d.ID()] && !yield(d) {
				return
			}
		}
	}
}
