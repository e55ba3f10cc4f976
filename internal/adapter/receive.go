package adapter

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/postroom-io/postroom/internal/message"
)

// Receiver is a running receive location.
type Receiver interface {
	// Receive hands items to sink, several at once, until ctx ends. It then
	// waits for the calls in progress and returns nil. It returns an error only
	// if it cannot start, as when its port is taken.
	Receive(ctx context.Context, sink Sink) error
}

// Drainer is a Receiver whose input can run out: a folder, but not a listener.
type Drainer interface {
	// Drain takes what is there, waits for unfinished files, and returns. The
	// error names whatever it had to leave behind.
	Drain(ctx context.Context, sink Sink) error
}

// Sink is the engine's side of a receive location. It is safe for concurrent
// use, and does not keep the item after it returns. After an error the source
// keeps its copy and offers it again; the commit may or may not have happened.
type Sink func(ctx context.Context, item *Item) (Answer, error)

// ErrOverloaded is a Sink's way to ask the sender to come back later.
var ErrOverloaded = errors.New("the engine is overloaded")

// ErrChanged is Confirm's report that the source no longer holds what was read.
var ErrChanged = errors.New("the source changed while it was read")

// Item is one inbound interchange.
type Item struct {
	// Source names the input for people: a file's full path, or a URL.
	Source string
	// Body holds Size bytes, and can be read any number of times.
	Body io.ReaderAt
	Size int64
	// Charset is the character set that the transport declared, if any.
	Charset string
	// Context holds the transport's own properties; the sink may append to it.
	Context message.Context
	// MayGrow is set while more bytes may yet arrive. The sink then answers
	// Incomplete, unless the body itself shows that it is whole, as XML that
	// is well formed to its end does.
	MayGrow bool
	// Bodiless is set on a request that is all in its Context, and so skips the pipeline.
	Bodiless bool
	// Deadline, if set, is until when the sender waits for a reply.
	Deadline time.Time
	// Failure, if set, is a fault that the transport has found. The item fails with it, and meets no pipeline.
	Failure *message.Failure
	// SuspendFailed asks for a refused item to be stored as suspended.
	SuspendFailed bool
	// Receipt, unless empty, is a key that the sink commits together with the
	// publication or suspension. If the key is already there the sink stores
	// nothing and gives the first answer again, marked Repeat. Keys are unique
	// across locations.
	Receipt string
	// Pin asks for the receipt to be kept until the answer's Unpin is called.
	Pin bool
	// Digest is stored with the receipt, and comes back in a repeated answer.
	Digest string
	// Confirm, if set, must be called once, after the last read of Body and
	// before anything is committed. If it fails, the sink commits nothing and
	// returns that error. It may wait for the disk or the network, so it does
	// not belong inside a transaction.
	Confirm func() error
}

// Reader returns a new reader at the start of the body.
func (it *Item) Reader() *io.SectionReader { return io.NewSectionReader(it.Body, 0, it.Size) }

// Verdict is what became of an item.
type Verdict int

// The verdicts.
const (
	// Accepted items are committed and synced.
	Accepted Verdict = iota + 1
	// Refused items published nothing.
	Refused
	// Incomplete items may still be growing. Nothing was stored.
	Incomplete
)

// Answer is the sink's reply to an item.
type Answer struct {
	Verdict Verdict
	// Interchange is the ID under which the item is stored. It is zero if the
	// item was refused without being suspended.
	Interchange message.ID
	// Found, Published and Suspended count documents.
	Found, Published, Suspended int
	// Routed counts the failures that error messages took the place of.
	Routed int
	// Failure says why the item was refused.
	Failure *message.Failure
	// EndsEarly is set on an Incomplete item that is known to lack its end. It
	// is not set where the body does not show whether it is whole.
	EndsEarly bool
	// Repeat is set if the receipt had been committed before, and Digest is
	// then the one that came with it.
	Repeat bool
	Digest string
	// Await is set on an accepted item that has a Deadline.
	Await Awaiter
	// Unpin, if set, is called once the source of a pinned receipt is gone.
	Unpin func()
}

// Stored reports whether the store holds the item, so that the source can go.
func (a Answer) Stored() bool { return a.Interchange != message.ID{} }
