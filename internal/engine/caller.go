package engine

import (
	"cmp"
	"context"
	"errors"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/spool"
	"github.com/postroom-io/postroom/internal/stage"
)

// awaiter lets the sender of an accepted request wait for its reply, until abort at the latest.
func (e *Engine) awaiter(abort context.Context, l *config.Location, request adapter.Answer) adapter.Awaiter {
	call := box.Call{Location: l.ID(), Request: request.Interchange.Message(1)}
	return func(ctx context.Context, respond func(*adapter.Response) error) error {
		if request.Repeat {
			if err := e.checkNotTerminated(abort, call.Request); err != nil {
				return err
			}
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(abort, cancel)()
		reply, err := e.node.AwaitReply(ctx, call)
		switch {
		case err != nil && abort.Err() != nil:
			return adapter.ErrOverloaded
		case errors.Is(err, box.ErrReplyRemoved):
			return message.Failf(message.ReplyRemoved, "%v", err)
		case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
			return cmp.Or(e.checkNotTerminated(abort, call.Request), err)
		case err != nil:
			return err
		case reply == nil:
			return respond(&adapter.Response{})
		}
		// The time limit was for the wait. A reply that has come is given in full.
		err = e.respond(abort, l, &reply.Delivery, respond)
		if retryable, ok := errors.AsType[stage.Retryable](err); ok {
			err = retryable.Failure
		}
		failure, failed := errors.AsType[*message.Failure](err)
		switch {
		case err == nil:
			e.node.Replied(reply, box.Sent())
		case failed:
			e.node.Replied(reply, box.Suspend(failure))
			e.log.Warn("a reply is suspended", "location", l.ID(), "message", reply.ID(), "code", failure.Code, "error", failure)
			return forCaller(failure, "the reply to request %s could not be prepared, and is suspended", call.Request)
		default:
			e.node.Replied(reply, box.Suspend(box.CallerGone()))
		}
		return err
	}
}

// checkNotTerminated fails if an operator has given up the delivery that was to bring a request's first reply.
func (e *Engine) checkNotTerminated(ctx context.Context, request message.ID) error {
	ctx, cancel := context.WithTimeout(ctx, tick)
	defer cancel()
	entry, _ := e.store.Get(ctx, request) // the wait for the reply reports a store that is away
	if entry == nil {
		return nil
	}
	for _, d := range entry.Deliveries {
		if port := e.plan.Load().ports[d.Port]; d.Side == box.SendSide && d.State == box.Terminated && d.Resends == 0 && port != nil && port.Replies != nil {
			return message.Failf(message.SendFailed, "an operator has terminated request %s at send port %q, so no reply will come", request, d.Port)
		}
	}
	return nil
}

// respond runs the location's reply pipeline, which a fault skips.
func (e *Engine) respond(ctx context.Context, l *config.Location, d *box.Delivery, to func(*adapter.Response) error) error {
	fault, isFault := d.Lookup(message.FaultReason.Name)
	response := &adapter.Response{Properties: &d.Message, Fault: fault.Value}
	if isFault || l.Answer.Leaves(&d.Message) {
		response.Body, response.Size, response.Charset = d.Open(ctx), d.Size, storedCharset(ctx, d)
		if d.Type != "" {
			response.MediaType = "application/xml"
		}
		return to(response)
	}
	body := spool.New(e.tempDir)
	defer body.Close()
	err := e.guarded(ctx, keyOfDelivery(box.CallerPort(l.ID()), d), func() error {
		prepared, err := l.Answer.Process(ctx, body, &d.Message, sourceOf(ctx, d), e.tempDir)
		response.Properties, response.MediaType, response.Charset = prepared.Message, prepared.Content.MediaType, prepared.Content.Charset
		return err
	})
	if err != nil {
		return err
	}
	if response.Body, response.Size = body.Reader(), body.Size(); response.Charset == "" && len(l.Answer.Encoders) == 0 {
		response.Charset = storedCharset(ctx, d)
	}
	return to(response)
}
