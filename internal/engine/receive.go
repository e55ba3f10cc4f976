package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/crashguard"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/route"
	"github.com/postroom-io/postroom/internal/stage"
)

// takeover is long enough for a dead node's locks to pass to this one.
const takeover = 15 * time.Second

// receiveAll runs a location.
func (e *Engine) receiveAll(life lifetime, l *config.Location) error {
	if l.Unready != nil {
		return l.Unready
	}
	id := l.ID()
	env := e.env(subject{KindLocation, id})
	receiver, err := l.Adapter().NewReceiver(env)
	if err != nil {
		return err
	}
	sink := func(_ context.Context, item *adapter.Item) (adapter.Answer, error) {
		p := e.plan.Load()
		if current := p.locations[id]; current != nil && current.Disabled == "" {
			// Whatever has arrived whole is stored, even if its sender has gone.
			return e.receive(life.abort, p, current, item)
		}
		return adapter.Answer{}, adapter.ErrOverloaded // it has just been removed, and is about to stop
	}
	work := receiver.Receive
	if life.finish != nil {
		drainer, canRunDry := receiver.(adapter.Drainer)
		if !canRunDry {
			return nil
		}
		work = drainer.Drain
	}
	if !l.Traits.OneNode {
		return work(life.stop, sink)
	}
	ctx, giveUp := context.WithCancel(life.stop)
	defer giveUp()
	waiting := time.AfterFunc(takeover, giveUp)
	if e.alone || life.finish == nil { // only a busy store can keep a lone engine waiting
		waiting.Stop()
	}
	err = e.node.Hold(ctx, "location "+id, func(ctx context.Context) error {
		waiting.Stop()
		return work(ctx, sink)
	})
	if ctx.Err() != nil && life.stop.Err() == nil {
		env.Log.Warn("another node reads this location, so it is left to that node")
		return nil
	}
	return err
}

// NamedInputs are given to one run of the engine, apart from what its locations receive.
type NamedInputs struct {
	// Location is the one whose pipeline they go through, or nil if there are none.
	Location *config.Location
	Open     func(adapter.Env) adapter.Drainer
}

func (e *Engine) receiveNamed(life lifetime, named NamedInputs) error {
	if named.Location == nil {
		return nil
	}
	p := e.plan.Load()
	return named.Open(e.env(subject{KindLocation, named.Location.ID()})).Drain(life.stop, func(_ context.Context, item *adapter.Item) (adapter.Answer, error) {
		return e.receive(life.abort, p, named.Location, item)
	})
}

// receive is the sink of every location.
func (e *Engine) receive(ctx context.Context, p *plan, l *config.Location, item *adapter.Item) (adapter.Answer, error) {
	release, err := e.inputs.acquire(ctx, l, item.Size)
	if err != nil {
		return adapter.Answer{}, err
	}
	defer release()
	answer, err := e.storeItem(ctx, p, l, item)
	if _, outrun := errors.AsType[*message.Failure](err); outrun {
		// Its twin was committed first, which a second try will see. A source that has confirmed must offer it afresh.
		if err = adapter.ErrOverloaded; item.Confirm == nil {
			answer, err = e.storeItem(ctx, p, l, item)
		}
	}
	if item.Pin {
		receipt := item.Receipt
		answer.Unpin = func() { e.node.Unpin(receipt) }
	}
	if err == nil && answer.Verdict != adapter.Incomplete && !answer.Repeat {
		e.recordReceipt(ctx, l, item.Source, answer)
	}
	if answer.Verdict == adapter.Accepted && !item.Deadline.IsZero() && l.Answer != nil {
		answer.Await = e.awaiter(ctx, l, answer)
	}
	return answer, err
}

// storeItem returns a *message.Failure only if the store refuses the commit as a duplicate.
func (e *Engine) storeItem(ctx context.Context, p *plan, l *config.Location, item *adapter.Item) (adapter.Answer, error) {
	outlet := publisher{ctx: ctx, node: e.node, item: item}
	defer outlet.discard()
	outcome, err := e.routeItem(ctx, p, l, item, &outlet)
	switch {
	case errors.Is(err, stage.ErrChanged):
		return adapter.Answer{}, fmt.Errorf("%s: %w", item.Source, adapter.ErrChanged)
	case err != nil:
		return adapter.Answer{}, err
	case outcome.Completeness != stage.Complete:
		return adapter.Answer{Verdict: adapter.Incomplete, EndsEarly: outcome.Completeness == stage.EndsEarly}, nil
	case !outcome.Given:
		return e.refuse(ctx, item, outcome.Failure)
	}
	if item.Confirm != nil {
		if err := item.Confirm(); err != nil {
			return adapter.Answer{}, err
		}
	}
	committed, err := outlet.publication.Commit()
	if err != nil {
		return adapter.Answer{}, fmt.Errorf("storing %s: %w", item.Source, err)
	}
	return answerOf(committed), nil
}

// routeItem runs the location's pipeline on an item, unless that has killed the engine before.
func (e *Engine) routeItem(ctx context.Context, p *plan, l *config.Location, item *adapter.Item, to route.Outlet) (outcome route.Outcome, err error) {
	arrival := route.Arrival{
		Location: l, Source: stage.Source{Stored: e.progress.reading(item.Body, item.Size), Size: item.Size, Charset: item.Charset},
		Context: item.Context, MayGrow: item.MayGrow, Refuse: !item.SuspendFailed, Bodiless: item.Bodiless,
	}
	if !item.Deadline.IsZero() {
		arrival.Context = append(arrival.Context, route.CallerContext(l, item.Deadline)...)
	}
	if item.Failure != nil {
		return p.receiver.SetAside(arrival, item.Failure, to)
	}
	key := keyOfItem(l, item)
	if item.MayGrow && e.guard.IsConvicted(key) { // only the pipeline could tell that it is whole
		return route.Outcome{Completeness: stage.Unknown}, nil
	}
	err = e.guarded(ctx, key, func() (err error) {
		if outcome, err = p.receiver.Receive(ctx, arrival, to); err == nil && outcome.Completeness != stage.Complete {
			return crashguard.ErrUnfinished
		}
		return err
	})
	if ctx.Err() == nil && errors.Is(err, crashguard.ErrUnfinished) {
		return outcome, nil
	}
	if failure, ok := errors.AsType[*message.Failure](err); ok && failure.Code == message.CrashedEngine {
		return p.receiver.SetAside(arrival, failure, to)
	}
	return outcome, err
}

// refuse tells the sender of a failed interchange, unless an earlier try of the same request was stored.
func (e *Engine) refuse(ctx context.Context, item *adapter.Item, failure *message.Failure) (adapter.Answer, error) {
	if item.Receipt != "" {
		if first, found, err := e.store.Receipt(ctx, item.Receipt); found || err != nil {
			first.Duplicate = true
			return answerOf(first), err
		}
	}
	return adapter.Answer{Verdict: adapter.Refused, Failure: failure}, nil
}

func answerOf(r box.Committed) adapter.Answer {
	answer := adapter.Answer{
		Verdict: adapter.Accepted, Interchange: r.Interchange, Found: r.Found, Published: r.Published, Suspended: r.Suspended, Routed: r.Routed,
		Failure: r.Failure, Repeat: r.Duplicate, Digest: r.Digest,
	}
	if r.Failure != nil {
		answer.Verdict = adapter.Refused
	}
	return answer
}

// recordReceipt tells the tally or the log. Posts and replies that go well are too many to log one by one.
func (e *Engine) recordReceipt(ctx context.Context, l *config.Location, source string, answer adapter.Answer) {
	if e.tally != nil {
		e.tally.received(answer)
		return
	}
	level, text := slog.LevelInfo, "received"
	switch {
	case answer.Verdict == adapter.Accepted && answer.Suspended > 0:
		level, text = slog.LevelWarn, "received, with documents suspended"
	case answer.Verdict == adapter.Accepted && answer.Routed > 0:
		level, text = slog.LevelWarn, "received, with failures published as error messages"
	case answer.Verdict == adapter.Accepted && (l.Traits.Listens || l.Traits.Queue || l.IsForReplies()):
		level = slog.LevelDebug
	case answer.Verdict == adapter.Accepted:
	case answer.Routed > 0:
		level, text = slog.LevelWarn, "failed, and published as an error message"
	case answer.Stored():
		level, text = slog.LevelWarn, "suspended"
	default:
		level, text = slog.LevelWarn, "refused"
	}
	if !e.log.Enabled(ctx, level) {
		return
	}
	fields := []any{"location", l.ID(), "source", source}
	if answer.Stored() {
		fields = append(fields, "interchange", answer.Interchange, "found", answer.Found, "published", answer.Published, "suspended", answer.Suspended)
	}
	if answer.Routed > 0 {
		fields = append(fields, "routed", answer.Routed)
	}
	if answer.Failure != nil {
		fields = append(fields, "code", answer.Failure.Code, "error", answer.Failure)
	}
	e.log.Log(ctx, level, text, fields...)
}
