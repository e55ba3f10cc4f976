package box

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/postroom-io/postroom/internal/message"
)

// Intake describes what a publication's messages were cut from.
type Intake struct {
	// Interchange must have its final ID and context before the first Add.
	Interchange *message.Interchange
	// Port and Location received it. Commit counts it as received there; Settle does not.
	Port, Location string
	// Source is the file name or URL path.
	Source string
	// Found is the number of documents in the interchange.
	Found int
	// Receipt, if set, is committed with the messages. Another publication with
	// the same receipt publishes nothing.
	Receipt string
	// Pinned keeps the receipt until [Node.Unpin]. Only then does it begin to age.
	Pinned bool
	// Digest and Failure are kept with the receipt, and come back in the Result.
	// Failure defaults to that of a message that stands for the whole interchange.
	Digest  string
	Failure *message.Failure
}

// Result says what a publication did.
type Result struct {
	Interchange                 message.ID
	Found, Published, Suspended int
	Digest                      string
	Failure                     *message.Failure
	// Duplicate is set if the receipt was known. The rest then describes the first publication.
	Duplicate bool
}

// Publication is messages that become visible together or not at all. It is
// not safe for concurrent use.
type Publication struct {
	ctx    context.Context
	node   *Node
	intake Intake
	result Result
	// run is the chunk being filled.
	run *run
	// stage is nil while everything fits in run.
	stage *stage
	// err is the first failure, after which it cannot commit.
	err error
	// closed is set once it takes no more messages.
	closed bool
}

var errClosed = errors.New("the publication has ended")

// Begin starts a publication, which lives no longer than ctx. Defer its Discard.
func (n *Node) Begin(ctx context.Context, in Intake) *Publication {
	return &Publication{ctx: ctx, node: n, intake: in, run: newRun()}
}

// Add copies a message, and queues it once for each of the send ports. A
// message with a Failure is suspended at the receive port instead.
func (p *Publication) Add(m *message.Message, ports []string) error {
	if len(m.Body) > inlineLimit {
		return p.AddStream(m, bytes.NewReader(m.Body), ports)
	}
	if p.makeRoom(m, ports) == nil {
		p.addSmall(m, m.Body, ports)
	}
	return p.err
}

// AddStream is like Add, but reads a body of any size from body.
func (p *Publication) AddStream(m *message.Message, body io.Reader, ports []string) error {
	if p.makeRoom(m, ports) != nil {
		return p.err
	}
	var start []byte
	if start, p.err = io.ReadAll(io.LimitReader(body, inlineLimit+1)); p.err != nil {
		return p.err
	}
	if len(start) <= inlineLimit {
		p.addSmall(m, start, ports)
		return nil
	}
	if p.startStaging() != nil {
		return p.err
	}
	place := extent{Segment: p.stage.segments + 1}
	if place.Size, p.err = cutSegments(io.MultiReader(bytes.NewReader(start), body), p.stage.addSegment); p.err == nil {
		p.addHead(m, place, ports)
	}
	return p.err
}

// makeRoom checks that m can be added, and starts a new chunk if need be.
func (p *Publication) makeRoom(m *message.Message, ports []string) error {
	switch {
	case p.err != nil:
	case p.closed:
		p.err = errClosed
	case m.Failure == nil && len(ports) == 0:
		p.err = fmt.Errorf("message %d has neither a subscriber nor a failure", m.Sequence)
	case p.run.full() && p.startStaging() == nil:
		p.err = p.stage.addChunk(p.run)
		p.run = newRun()
	}
	return p.err
}

func (p *Publication) startStaging() error {
	if p.stage == nil {
		p.stage, p.err = p.node.newStage(p.ctx)
	}
	return p.err
}

func (p *Publication) addSmall(m *message.Message, body []byte, ports []string) {
	p.run.bodies = append(p.run.bodies, body...)
	p.addHead(m, extent{Size: int64(len(body))}, ports)
}

func (p *Publication) addHead(m *message.Message, body extent, ports []string) {
	position := p.run.count
	p.run.addMessage(&p.intake, m, body)
	if m.Failure != nil {
		p.result.Suspended++
		if m.Sequence == 0 {
			p.result.Failure = m.Failure
		}
		p.run.send(position, route{port: p.intake.Port, suspended: true, code: m.Failure.Code})
		return
	}
	p.result.Published++
	for _, port := range ports {
		p.run.send(position, route{port: port})
	}
}

// Finish writes whatever precedes the last transaction. Call it before a
// publication becomes an [Outcome]: one that fails here can never be committed.
func (p *Publication) Finish() error {
	if p.err != nil || p.closed {
		return p.err
	}
	p.closed = true
	p.result.Interchange, p.result.Found = p.intake.Interchange.ID, p.intake.Found
	p.result.Digest, p.result.Failure = p.intake.Digest, cmp.Or(p.intake.Failure, p.result.Failure)
	if p.run.count == 0 { // leave a trace of the empty interchange
		p.run.addMessage(&p.intake, &message.Message{}, extent{})
	}
	if p.stage != nil {
		p.err = p.stage.finish(p.run)
		p.run = nil
	}
	return p.err
}

// Commit makes the messages visible, and returns once that is synced to disk.
// Small publications share a transaction.
//
// If the connection breaks, Commit finds out what happened. It returns
// [ErrOutcomeUnknown] only if the database stays away or its context ends.
// Trying again with the same receipt is safe.
func (p *Publication) Commit() (Result, error) {
	defer p.Discard()
	if err := p.Finish(); err != nil {
		return Result{}, err
	}
	return p.node.submit(p)
}

// Discard drops whatever has not been committed.
func (p *Publication) Discard() {
	if p.err == nil {
		p.err = errClosed
	}
	if p.stage != nil {
		p.stage.abandon()
	}
}
