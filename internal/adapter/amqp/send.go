package amqp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/postroom-io/postroom/internal/adapter"
)

type sender struct {
	config        *SendConfig
	port, address string
	dialer        *dialer

	mu sync.Mutex
	// current is nil until a call needs it.
	current *sendLink
}

type sendLink struct {
	*connection
	*amqp.Sender
}

// NewSender implements adapter.SendConfig.
func (c *SendConfig) NewSender(env adapter.Env) (adapter.Sender, error) {
	dialer, err := c.newDialer()
	if err != nil {
		return nil, err
	}
	return &sender{config: c, port: env.Name, address: c.Address(), dialer: dialer}, nil
}

// Capacity implements adapter.Sender. One call sends while the others wait for the broker's disk or for ours.
func (s *sender) Capacity() adapter.Capacity { return adapter.Capacity{Batch: 256, Calls: 3} }

// Settled implements adapter.Sender.
func (s *sender) Settled(context.Context, []adapter.Outbound, []adapter.Result) {}

// Close implements adapter.Sender.
func (s *sender) Close() error {
	if s.current != nil {
		s.drop(s.current)
	}
	return nil
}

// link returns the link that all calls share, and whether it was made for this one.
func (s *sender) link(ctx context.Context) (link *sendLink, isNew bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil {
		return s.current, false, nil
	}
	link = new(sendLink)
	link.connection, err = s.dialer.open(ctx, func(ctx context.Context, session *amqp.Session) (err error) {
		link.Sender, err = session.NewSender(ctx, s.config.Node, &amqp.SenderOptions{TargetCapabilities: s.config.Capabilities})
		return err
	})
	if err == nil {
		s.current = link
	}
	return link, true, err
}

func (s *sender) drop(link *sendLink) {
	link.close()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == link {
		s.current = nil
	}
}

// Send implements adapter.Sender.
func (s *sender) Send(ctx context.Context, batch []adapter.Outbound, ordered bool) []adapter.Result {
	results := make([]adapter.Result, len(batch))
	isNew, err := s.sendUntried(ctx, batch, results, ordered)
	if err != nil && !isNew && !errors.Is(err, errNoAnswer) && ctx.Err() == nil {
		// Brokers close links that lie idle, which should not cost a retry.
		_, err = s.sendUntried(ctx, batch, results, ordered)
	}
	for i := range results {
		if err != nil && results[i].Status == adapter.Untried {
			if results[i] = s.failed(err); ordered {
				break
			}
		}
	}
	return results
}

// sendUntried fills in results. If the link fails it returns why, and leaves those whose fate is unknown Untried.
func (s *sender) sendUntried(ctx context.Context, batch []adapter.Outbound, results []adapter.Result, ordered bool) (isNew bool, err error) {
	link, isNew, err := s.link(ctx)
	if err != nil {
		return isNew, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	c := call{sender: s, link: link, results: results, silence: time.AfterFunc(s.dialer.timeout, func() { cancel(errNoAnswer) })}
	defer c.silence.Stop()
	for i := 0; i < len(batch) && err == nil; i++ {
		if results[i].Status == adapter.Untried {
			err = c.transfer(ctx, i, &batch[i])
		}
		// A broker may refuse one message and take the next, so the next must wait.
		if ordered && err == nil {
			if err = c.awaitOutcomes(ctx); results[i].Status != adapter.Done {
				break
			}
		}
	}
	if err == nil {
		err = c.awaitOutcomes(ctx)
	}
	if err == nil {
		return isNew, nil
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	s.drop(link)
	return isNew, fmt.Errorf("sending: %w", brief(err))
}

func (s *sender) failed(err error) adapter.Result {
	result := adapter.Result{Status: adapter.Retry, Err: fmt.Errorf("%s: %w", s.address, err)}
	if _, recurs := errors.AsType[refusal](err); recurs {
		result.Status = adapter.Permanent
	}
	return result
}

// call is one pass over a batch. Its methods return an error only if the link has failed.
type call struct {
	*sender
	link    *sendLink
	results []adapter.Result
	// silence ends the call when the broker has taken nothing, and said nothing, for too long.
	silence *time.Timer
	body    bytes.Buffer
	sent    []transferred
}

type transferred struct {
	index   int
	receipt amqp.SendReceipt
}

func (c *call) transfer(ctx context.Context, index int, m *adapter.Outbound) error {
	limit := uint64(maxMessageSize)
	if brokers := c.link.MaxMessageSize(); brokers > 0 {
		limit = min(limit, brokers)
	}
	out, err := c.messageOf(m, &c.body, int64(limit))
	if err != nil {
		c.results[index] = c.failed(err)
		return nil
	}
	c.silence.Reset(c.dialer.timeout)
	receipt, err := c.link.SendWithReceipt(ctx, out, nil)
	if err == nil {
		c.sent = append(c.sent, transferred{index, receipt})
		return nil
	}
	// The client's errors do not all say whether the message or the link is at fault.
	encoded, unfit := out.MarshalBinary()
	if unfit == nil && uint64(len(encoded)) > limit {
		unfit = tooLarge(int64(limit))
	}
	if unfit == nil {
		return err
	}
	c.results[index] = c.failed(refusal{unfit})
	return nil
}

// recurring lists the reasons for a rejection that lie in the message itself.
var recurring = []amqp.ErrCond{
	amqp.ErrCondMessageSizeExceeded, amqp.ErrCondDecodeError, amqp.ErrCondInvalidField,
	"com.microsoft:argument-error", "com.microsoft:argument-out-of-range",
}

func (c *call) awaitOutcomes(ctx context.Context) error {
	for _, t := range c.sent {
		c.silence.Reset(c.dialer.timeout)
		state, err := t.receipt.Wait(ctx)
		if err != nil {
			return err
		}
		switch state := state.(type) {
		case *amqp.StateAccepted:
			c.results[t.index] = adapter.Result{Status: adapter.Done, Where: c.address}
		case *amqp.StateRejected:
			c.results[t.index] = c.failed(rejection(state.Error))
		default:
			c.results[t.index] = c.failed(errors.New("the broker gave the message back; check that a queue is bound to this address"))
		}
	}
	c.sent = c.sent[:0]
	return nil
}

func rejection(reason *amqp.Error) error {
	if reason == nil {
		return errors.New("the broker rejected the message; its queue may be full or unavailable")
	}
	err := fmt.Errorf("the broker rejected the message: %w", brief(reason))
	if slices.Contains(recurring, reason.Condition) {
		return refusal{err}
	}
	return err
}
