package amqp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/postroom-io/postroom/internal/adapter"
)

const (
	// dryAfter is the silence that Drain takes for an empty queue. AMQP's own
	// way to ask is of no use here: the client withdraws all credit when it drains.
	dryAfter = 2 * time.Second
	// The wait after a failure doubles from the first of these to the second.
	firstWait, longestWait = 100 * time.Millisecond, 10 * time.Second
	// provenAfter is how long a link to an empty queue must last for its trouble to be over.
	provenAfter = time.Second
	// farewell bounds the wait for the broker to confirm that a link is closed.
	farewell = 2 * time.Second
	// longestBurst bounds the acceptances in one write, so that the broker has credit again soon.
	longestBurst = 256
)

type receiver struct {
	config  *ReceiveConfig
	address string
	env     adapter.Env
	dialer  *dialer
	// troubled is set while the engine has been told of trouble.
	troubled atomic.Bool
	// singly counts the messages that are yet to be taken one at a time. A message
	// that breaks the link would else have those before it redelivered again and again.
	singly int
}

// NewReceiver implements adapter.ReceiveConfig.
func (c *ReceiveConfig) NewReceiver(env adapter.Env) (adapter.Receiver, error) {
	dialer, err := c.newDialer()
	if err != nil {
		return nil, err
	}
	return &receiver{config: c, address: c.Address(), env: env, dialer: dialer}, nil
}

// Receive implements adapter.Receiver.
func (r *receiver) Receive(ctx context.Context, sink adapter.Sink) error {
	for wait := firstWait; ; wait = min(2*wait, longestWait) {
		v := visit{receiver: r, sink: sink}
		err := v.run(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if r.report(err); v.accepted {
			wait = firstWait
		}
		if !pause(ctx, wait) {
			return nil
		}
	}
}

// Drain implements adapter.Drainer.
func (r *receiver) Drain(ctx context.Context, sink adapter.Sink) error {
	v := visit{receiver: r, sink: sink, untilDry: true}
	err := v.run(ctx)
	if r.singly > 0 && ctx.Err() == nil { // take what lies before the message that broke the link
		v = visit{receiver: r, sink: sink, untilDry: true}
		err = v.run(ctx)
	}
	if errors.Is(err, errDry) {
		return nil
	}
	return fmt.Errorf("%s: %w", r.address, err)
}

func (r *receiver) report(trouble error) {
	if wasTroubled := r.troubled.Swap(trouble != nil); r.env.Health == nil || trouble == nil && !wasTroubled {
		return
	}
	if trouble != nil {
		trouble = fmt.Errorf("%s: %w", r.address, trouble)
	}
	r.env.Health(trouble)
}

func pause(ctx context.Context, wait time.Duration) bool {
	select {
	case <-time.After(wait):
		return true
	case <-ctx.Done():
		return false
	}
}

var errDry = errors.New("the queue is empty")

// visit is the work of one connection.
type visit struct {
	*receiver
	sink     adapter.Sink
	untilDry bool
	link     *amqp.Receiver
	socket   *throttledSocket
	// stored holds the messages that are yet to be accepted.
	stored   chan arrival
	accepted bool
}

// arrival is a message in progress.
type arrival struct {
	message *amqp.Message
	item    *adapter.Item
	size    int
}

// run takes messages until something ends it, and says what. The broker takes back all that was not accepted.
func (v *visit) run(ctx context.Context) error {
	connection, err := v.dialer.open(ctx, func(ctx context.Context, session *amqp.Session) (err error) {
		v.link, err = session.NewReceiver(ctx, v.config.Node, &amqp.ReceiverOptions{
			Credit: -1, MaxMessageSize: maxMessageSize, SourceCapabilities: v.config.Capabilities,
			RequestedSenderSettleMode: amqp.SenderSettleModeUnsettled.Ptr(),
		})
		return err
	})
	if err != nil {
		return err
	}
	defer connection.close()
	defer time.AfterFunc(provenAfter, func() { v.report(nil) }).Stop()
	ctx, end := context.WithCancelCause(ctx)
	v.socket, v.stored = connection.socket, make(chan arrival, v.config.Prefetch)
	var working, accepting sync.WaitGroup
	accepting.Go(func() { v.acceptAll(ctx) })
	if v.untilDry {
		working.Go(func() {
			for pause(ctx, dryAfter/20) {
				if v.socket.quietFor() >= dryAfter {
					end(errDry)
				}
			}
		})
	}
	end(v.take(ctx, end, &working))
	working.Wait()
	close(v.stored)
	accepting.Wait()

	// The broker's answer shows that it has read every acceptance. Without one, it may offer some again.
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell)
	defer cancel()
	_ = v.link.Close(closing)
	return context.Cause(ctx)
}

// take stores messages side by side, so that many share a commit. It keeps its
// goroutines, as growing the stack of a new one costs more than reading a small message.
func (v *visit) take(ctx context.Context, end context.CancelCauseFunc, working *sync.WaitGroup) error {
	idle := make(chan arrival)
	defer close(idle)
	work := func(a arrival) {
		for more := true; more; a, more = <-idle {
			if err := v.store(ctx, a.item); err != nil {
				v.socket.release(a.size)
				end(err)
			} else {
				v.stored <- a
			}
		}
	}
	window := v.config.Prefetch
	if v.singly > 0 {
		window = 1
	}
	err := v.link.IssueCredit(uint32(window))
	for err == nil && ctx.Err() == nil {
		var m *amqp.Message
		if m, err = v.link.Receive(ctx, nil); err != nil {
			break
		}
		if v.singly = max(0, v.singly-1); v.singly == 0 && window < v.config.Prefetch {
			err, window = v.link.IssueCredit(uint32(v.config.Prefetch-window)), v.config.Prefetch
		}
		item := v.itemOf(m)
		a := arrival{m, item, int(item.Size)}
		v.socket.hold(a.size)
		select {
		case idle <- a:
		default:
			working.Go(func() { work(a) })
		}
	}
	if !isFaultOfMessage(err) {
		return fmt.Errorf("receiving: %w", brief(err))
	}
	v.singly = v.config.Prefetch
	return fmt.Errorf("the next message cannot be read: %w; move it off the queue", brief(err))
}

// isFaultOfMessage reports whether a link ended over a message that is too large, or that the client cannot decode.
func isFaultOfMessage(err error) bool {
	if reason, given := errors.AsType[*amqp.Error](err); given {
		return reason.Condition == amqp.ErrCondMessageSizeExceeded
	}
	_, closedByClient := errors.AsType[*amqp.LinkError](err)
	return closedByClient
}

// store keeps the message while the store is in trouble. Given back, it would
// count as a failed delivery, and after a few of those a broker drops it.
func (v *visit) store(ctx context.Context, item *adapter.Item) error {
	for wait := firstWait; ; wait = min(2*wait, longestWait) {
		_, err := v.sink(ctx, item)
		if err == nil || v.untilDry || ctx.Err() != nil {
			return err
		}
		if v.report(err); !pause(ctx, wait) {
			return err
		}
	}
}

// acceptAll lets go of stored messages, even while the location stops, and gives their credit again.
// Those that share a commit share a write too. If the link has failed, take finds out why.
func (v *visit) acceptAll(ctx context.Context) {
	for first := range v.stored {
		burst := []arrival{first}
		for len(v.stored) > 0 && len(burst) < longestBurst {
			burst = append(burst, <-v.stored)
		}
		err := v.socket.writeTogether(func() (err error) {
			for _, a := range burst {
				err = cmp.Or(err, v.link.AcceptMessage(context.WithoutCancel(ctx), a.message))
				v.socket.release(a.size)
			}
			return err
		})
		if err != nil {
			continue
		}
		v.accepted = true
		if v.report(nil); ctx.Err() == nil {
			_ = v.link.IssueCredit(uint32(len(burst))) // it fails only during a drain
		}
	}
}
