package engine

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/spool"
	"github.com/postroom-io/postroom/internal/stage"
)

// packedBatch is a claim's documents in one envelope.
type packedBatch struct {
	envelope *spool.Buffer
	content  stage.Content
	first    *box.Delivery
	// mapped is the first as its map has left it.
	mapped *message.Message
	count  int
	// refused holds the documents that have failed alone.
	refused map[message.ID]bool
}

// sendBatch packs the claim's documents into one envelope, and sends that. The
// store records each batch before it is sent, so a crash repeats it under the same ID.
func (a *attempt) sendBatch() error {
	packed := &packedBatch{envelope: spool.New(a.port.engine.tempDir), refused: map[message.ID]bool{}}
	if ready, err := a.pack(packed); !ready {
		return errors.Join(err, packed.envelope.Close())
	}
	c := &call{transport: a.port.transportOf(packed.first), prepared: packed.envelope}
	a.launch(c, func(c *call) (judge func()) {
		// Its key differs from that of closing the batch, which would clear it of suspicion.
		if err := a.guarded(keyOfMessage(a.port.name, a.claim.Batch)+1, func() error { return a.prepareBatch(c, packed) }); err != nil {
			return func() { a.judgePipeline(a.members(packed), c.transport, err) }
		}
		return func() {
			if result := c.results[0]; result.Status != adapter.Done {
				a.judge(a.members(packed), c.transport, result)
				return
			}
			a.claim.MarkRest(box.SentTo(c.results[0].Where))
			a.count(a.sentBy(c.transport), packed.count)
			a.count(&a.outcomes.batches, 1)
		}
	})
	return nil
}

// pack reports whether there is an envelope to send. A document that the assembler refuses fails alone.
func (a *attempt) pack(packed *packedBatch) (ready bool, _ error) {
	ctx, send := a.port.life.abort, a.settings.Send
	batch := send.Assembler.(stage.Batcher).NewBatch(packed.envelope, a.port.engine.tempDir)
	defer batch.Discard()
	for d, err := range a.claim.Deliveries(ctx) {
		a.port.engine.progress.sent.Add(1)
		if err == nil && a.outdated(d) {
			return false, nil
		}
		var mapped *message.Message
		if err == nil {
			err = a.guarded(keyOfDelivery(a.port.name, d), func() (err error) {
				mapped, err = send.Add(ctx, batch, &d.Message, sourceOf(ctx, d))
				return err
			})
		}
		switch failure, isFailure := errors.AsType[*message.Failure](err); {
		case isFailure:
			if a.giveUp(d, failure); d == nil || a.settings.StopOnFailure || failure.Code == message.Internal {
				return false, nil
			}
			packed.refused[d.ID()] = true
		case err != nil:
			return false, fmt.Errorf("packing a batch: %w", err)
		case packed.first == nil:
			packed.first, packed.mapped = d, mapped
		}
	}
	if packed.first == nil {
		return false, nil
	}
	if err := a.guarded(keyOfMessage(a.port.name, a.claim.Batch), batch.Close); err != nil {
		a.judgePipeline(a.members(packed), a.port.primary, fmt.Errorf("packing a batch: %w", err))
		return false, nil
	}
	packed.content, packed.count = batch.Content(), batch.Count()
	return true, nil
}

// prepareBatch runs the encoders on the envelope, and makes the result the call's one message.
func (a *attempt) prepareBatch(c *call, packed *packedBatch) (err error) {
	first, send, tempDir := packed.mapped, a.settings.Send, a.port.engine.tempDir
	if len(send.Encoders) > 0 {
		defer packed.envelope.Close()
		c.prepared = spool.New(tempDir)
		packed.content, err = send.Encode(a.port.life.abort, c.prepared, stage.Output{
			ID: a.claim.Batch, Properties: first, Context: first.Properties, Source: stage.Source{Stored: packed.envelope, Size: packed.envelope.Size()},
		}, tempDir)
		if err != nil {
			return err
		}
	}
	c.outbound = []adapter.Outbound{{
		ID: a.claim.Batch, Resends: packed.first.Resends, Size: c.prepared.Size(), MediaType: packed.content.MediaType,
		Properties: &outboundProperties{message: first, transport: c.transport, attempts: packed.first.Attempts, charset: packed.content.Charset},
		Varies:     func(name message.Name) bool { return !slices.Contains(a.settings.BatchBy, name) },
		Open:       a.opener(func() io.Reader { return c.prepared.Reader() }),
	}}
	return nil
}

// members reads the batch's documents again, since it may be too large to keep.
func (a *attempt) members(packed *packedBatch) iter.Seq[*box.Delivery] {
	return func(yield func(*box.Delivery) bool) {
		for d, err := range a.claim.Deliveries(a.port.life.abort) {
			if err != nil {
				a.port.halt(fmt.Errorf("reading a batch again: %w", err))
				return
			}
			if !packed.refused[d.ID()] && !yield(d) {
				return
			}
		}
	}
}
