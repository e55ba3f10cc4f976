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
	// Port and Location received it. Commit counts it as received there.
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
	// Digest and Failure are kept with the receipt, and come back in Committed.
	// Failure defaults to that of a message that stands for the whole interchange.
	Digest  string
	Failure *message.Failure
	// Unique, if set, can keep the interchange out. A known Receipt comes first.
	Unique *Uniqueness
	// Replaces is the resumed message in whose place this is published. Its time
	// of arrival is kept, and no document is counted as received twice.
	Replaces *Stored
	// ErrorMessages is set where the messages report what a port could not send.
	ErrorMessages bool
	// Answers is set where the one message is the reply to that call. Only an [Outcome] can publish it.
	Answers *Call
}

// keepsPlace reports a resumed document that is published again as itself.
func (in *Intake) keepsPlace() bool {
	return in.Replaces != nil && in.Replaces.Sequence > 0 && in.Replaces.Interchange.ID == in.Interchange.ID
}

// Committed says what a publication did.
type Committed struct {
	Interchange                 message.ID
	Found, Published, Suspended int
	// Routed counts the failures that error messages took the place of. They are not among the published.
	Routed  int
	Digest  string
	Failure *message.Failure
	// Duplicate is set if the receipt was known. The rest then describes the first publication.
	Duplicate bool
}

// Publication is messages that become visible together or not at all. It is
// not safe for concurrent use.
type Publication struct {
	ctx    context.Context
	node   *Node
	intake Intake
	result Committed
	// draft is the chunk being filled.
	draft *draft
	// staging is nil while everything fits in draft.
	staging *staging
	// longValues holds some that each property has had.
	longValues map[message.Name][]longValue
	// err is the first failure, after which it cannot commit.
	err error
	// closed is set once it takes no more messages.
	closed bool
}

var errClosed = errors.New("the publication has ended")

// Begin starts a publication, which lives no longer than ctx. Defer its Discard.
func (n *Node) Begin(ctx context.Context, in Intake) *Publication {
	return &Publication{ctx: ctx, node: n, intake: in, draft: newDraft()}
}

// Add copies a message, and queues it once for each of the send ports. A
// message with a Failure is suspended at the receive port instead.
func (p *Publication) Add(m *message.Message, ports []string) error {
	return p.add(m, m.Body, nil, ports)
}

// AddStream is like Add, but reads a body of any size from body.
func (p *Publication) AddStream(m *message.Message, body io.Reader, ports []string) error {
	if p.err != nil {
		return p.err
	}
	var start []byte
	if start, p.err = io.ReadAll(io.LimitReader(body, inlineLimit+1)); len(start) <= inlineLimit {
		body = nil
	}
	return p.add(m, start, body, ports)
}

// add takes a body that is start and then rest, which may be nil. A large body
// gets a chunk to itself, so that no suspended neighbour keeps it past retention.
func (p *Publication) add(m *message.Message, start []byte, rest io.Reader, ports []string) error {
	large := len(start) > inlineLimit || len(m.Original) > inlineLimit
	if p.makeRoom(m, ports, large) != nil {
		return p.err
	}
	body, original := p.keep(start, rest), extent{}
	if m.Original != nil {
		original = p.keep(m.Original, nil)
	}
	if p.err == nil {
		p.addHead(m, body, original, ports)
		p.draft.closed = large
	}
	return p.err
}

// keep puts a body in the chunk, or else in segments.
func (p *Publication) keep(start []byte, rest io.Reader) extent {
	if len(start) <= inlineLimit {
		p.draft.bodies = append(p.draft.bodies, start...)
		return extent{Size: int64(len(start))}
	}
	var body io.Reader = bytes.NewReader(start)
	if rest != nil {
		body = io.MultiReader(body, rest)
	}
	var place extent
	if p.startStaging() == nil {
		place, p.err = p.staging.addSegments(body)
	}
	return place
}

// makeRoom checks that m can be added, and starts a new chunk if need be.
func (p *Publication) makeRoom(m *message.Message, ports []string, alone bool) error {
	switch {
	case p.err != nil:
	case p.closed:
		p.err = errClosed
	case m.Failure == nil && len(ports) == 0:
		p.err = fmt.Errorf("message %d has neither a subscriber nor a failure", m.Sequence)
	case (p.draft.full() || alone && p.draft.count > 0) && p.startStaging() == nil:
		p.err = p.staging.addChunk(p.draft)
		p.draft = newDraft()
	}
	return p.err
}

func (p *Publication) startStaging() error {
	if p.staging == nil && p.err == nil {
		p.staging, p.err = p.node.newStaging(p.ctx)
	}
	return p.err
}

func (p *Publication) addHead(m *message.Message, body, original extent, ports []string) {
	position := p.draft.count
	if position == 0 {
		p.draft.storeApart = p.storeApart
	}
	p.draft.addMessage(&p.intake, m, body, original)
	if m.Failure != nil {
		p.result.Suspended++
		if m.Sequence == 0 {
			p.result.Failure = m.Failure
		}
		p.draft.send(position, target{port: p.intake.Port, state: Suspended, code: m.Failure.Code})
		return
	}
	if m.Failed == nil {
		p.result.Published++
	} else {
		p.result.Routed++
		p.draft.send(position, target{port: p.intake.Port, state: Routed, code: m.Failed.Failure.Code})
	}
	for _, port := range ports {
		p.draft.send(position, target{port: port, state: Queued, report: m.Failed != nil || p.intake.ErrorMessages})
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
	if p.draft.count == 0 { // leave a trace of the empty interchange
		p.draft.addMessage(&p.intake, &message.Message{}, extent{}, extent{})
	}
	if p.staging != nil {
		p.err = p.staging.finish(p.draft)
		p.draft = nil
	}
	return p.err
}

// Commit makes the messages visible, and returns once that is synced to disk.
// Small publications share a transaction.
//
// If the connection breaks, Commit finds out what happened. It returns
// [ErrOutcomeUnknown] only if the database stays away or its context ends.
// Trying again with the same receipt is safe.
func (p *Publication) Commit() (Committed, error) {
	defer p.Discard()
	if err := p.Finish(); err != nil {
		return Committed{}, err
	}
	return p.node.submit(p)
}

// Discard drops whatever has not been committed.
func (p *Publication) Discard() {
	if p.err == nil {
		p.err = errClosed
	}
	if p.staging != nil {
		p.staging.abandon()
	}
}
