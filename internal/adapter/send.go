package adapter

import (
	"context"
	"io"
	"time"

	"github.com/postroom-io/postroom/internal/message"
)

// Sender is a running send transport. It is safe for concurrent use.
type Sender interface {
	// Send returns one result for each message. If ordered is set it sends in
	// order and stops at the first failure, leaving the rest Untried.
	Send(ctx context.Context, batch []Outbound, ordered bool) []Result
	// Settled says that a batch's results are committed, so the sender can
	// drop what it kept in order to recognise a repeat. It opens no body.
	Settled(ctx context.Context, batch []Outbound, results []Result)
	// Capacity says how to keep the sender busy.
	Capacity() Capacity
	Close() error
}

// Tidier is a Sender that keeps working files at its destination.
type Tidier interface {
	// Tidy removes all that a crash left. The engine calls it only when no
	// message of the port is queued, or being sent by any node.
	Tidy(ctx context.Context)
}

// Capacity is the load at which a sender works best.
type Capacity struct {
	// Batch is the most messages worth passing to one Send.
	Batch int
	// Calls is the number of Sends worth running at once on an unordered port.
	Calls int
}

// Outbound is one message, as the send pipeline left it.
type Outbound struct {
	// ID is the same on every attempt.
	ID message.ID
	// Resends counts the times that an operator has had it sent again after it
	// was delivered. A retry or a resume does not add to it.
	Resends    int
	Properties message.Properties
	// Varies is set for a batch, whose Properties are its first document's. It reports whether the others may differ in one.
	Varies func(message.Name) bool
	// MediaType is that of the body, such as application/json, if the pipeline has said.
	MediaType string
	// Size is the length of the body, or -1 if it is not known.
	Size int64
	// Open starts a new reading of the body. It may be called more than once,
	// and for several messages at a time.
	Open func() (io.ReadCloser, error)
}

// Status is how an attempt to send ended.
type Status int

// The statuses.
const (
	// Untried messages were not attempted, and use up no retry.
	Untried Status = iota
	// Done messages are durably delivered.
	Done
	// Retry marks a failure that may pass.
	Retry
	// Permanent marks a failure that would recur on this transport.
	Permanent
)

// Result is the outcome for one message.
type Result struct {
	Status Status
	// Err explains Retry and Permanent. It wraps any error from the body.
	Err error
	// After is the least wait that the destination asked for, or 0.
	After time.Duration
	// Where is the file or URL that took a message that is Done.
	Where string
	// Reply comes with every message that is Done, if the transport's Traits say that it replies.
	Reply *Reply
}
