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
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/pipeline"
)

const (
	// heavySize is the size from which an input waits its turn to be opened.
	heavySize = 256 << 10
	// takeover is long enough for a dead node's locks to pass to this one.
	takeover = 15 * time.Second
)

// receiveAll runs a location. A folder is read by one node at a time.
func (e *Engine) receiveAll(s shift, l *config.Location) error {
	if l.Unready != nil {
		return l.Unready
	}
	env := e.env(subject{KindLocation, l.ID()})
	receiver, err := l.Adapter().NewReceiver(env)
	if err != nil {
		return err
	}
	id := l.ID()
	sink := func(_ context.Context, item *adapter.Item) (adapter.Answer, error) {
		p := e.plan.Load()
		if current := p.locations[id]; current != nil && current.Disabled == "" {
			// Whatever has arrived whole is stored, even if its sender has gone.
			return e.receive(s.abort, p, current, item)
		}
		return adapter.Answer{}, adapter.ErrOverloaded // it has just been removed, and is about to stop
	}
	drainer, isFolder := receiver.(adapter.Drainer)
	if !isFolder {
		return receiver.Receive(s.stop, sink)
	}
	if s.finish == nil {
		return e.node.Hold(s.stop, "location "+id, func(ctx context.Context) error { return receiver.Receive(ctx, sink) })
	}
	ctx, giveUp := context.WithCancel(s.stop)
	defer giveUp()
	waiting := time.AfterFunc(takeover, giveUp)
	if e.alone { // only a busy store can keep it waiting
		waiting.Stop()
	}
	err = e.node.Hold(ctx, "location "+id, func(ctx context.Context) error {
		waiting.Stop()
		return drainer.Drain(ctx, sink)
	})
	if ctx.Err() != nil && s.stop.Err() == nil {
		env.Log.Warn("another node watches this folder, so it is left to that node")
		return nil
	}
	return err
}

// arrival is one input on its way into the store.
type arrival struct {
	*Engine
	route
	item   *adapter.Item
	intake box.Intake
}

// receive is the sink of every location.
func (e *Engine) receive(ctx context.Context, p *plan, l *config.Location, item *adapter.Item) (adapter.Answer, error) {
	if item.Size >= heavySize {
		select {
		case e.heavy <- struct{}{}:
			defer func() { <-e.heavy }()
		case <-ctx.Done():
			return adapter.Answer{}, ctx.Err()
		}
	}
	// The spare room is for what the pipeline adds.
	properties := append(append(make(message.Context, 0, len(item.Context)+len(l.Context)+2), l.Context...), item.Context...)
	a := arrival{Engine: e, route: route{router: p.router, location: l}, item: item, intake: box.Intake{
		Interchange: &message.Interchange{ID: message.NewID(), Context: properties},
		Port:        l.Port, Location: l.ID(), Source: item.Source,
		Receipt: item.Receipt, Digest: item.Digest, Pinned: item.Pin,
	}}
	answer, err := a.publish(ctx)
	if failure, refused := errors.AsType[*message.Failure](err); refused {
		answer, err = a.refuse(ctx, failure)
	}
	if item.Pin {
		receipt := item.Receipt
		answer.Unpin = func() { e.node.Unpin(receipt) }
	}
	if err == nil && answer.Verdict != adapter.Incomplete && !answer.Repeat {
		a.record(ctx, answer)
	}
	return answer, err
}

// publish returns a *message.Failure if the interchange fails as a whole.
func (a *arrival) publish(ctx context.Context) (_ adapter.Answer, err error) {
	defer contain(&err)
	if a.item.Size == 0 {
		// Even a pass-through pipeline would only spread what a crashed writer left.
		return adapter.Answer{}, message.Failf(message.EmptyInput, "the input is empty; have it sent again")
	}
	in := pipeline.Input{
		Reader: a.progress.reading(a.item.Reader()), Size: a.item.Size, Charset: a.item.Charset,
		Interchange: a.intake.Interchange, TempDir: a.tempDir,
	}
	if a.item.Size >= heavySize { // a small one stays in memory anyway
		in.Again = a.item.Body
	}
	result, err := a.location.Receive.Process(ctx, in)
	if err != nil {
		return adapter.Answer{}, err
	}
	defer result.Close()
	if result.Whole {
		if answer, err := a.incomplete(ctx); answer.Verdict == adapter.Incomplete || err != nil {
			return answer, err
		}
	}
	intake := a.intake
	intake.Found = result.Found
	publication := a.node.Begin(ctx, intake)
	defer publication.Discard()
	err = a.each(result, func(m *message.Message, ports []string) error {
		if result.Whole {
			return publication.AddStream(m, a.item.Reader(), ports)
		}
		return publication.Add(m, ports)
	})
	if err != nil {
		return adapter.Answer{}, err
	}
	return a.commit(publication)
}

// refuse keeps the bytes of a failed interchange, unless its sender can be told.
func (a *arrival) refuse(ctx context.Context, failure *message.Failure) (adapter.Answer, error) {
	if answer, err := a.incomplete(ctx); answer.Verdict == adapter.Incomplete || err != nil {
		return answer, err
	}
	if !a.item.SuspendFailed {
		if a.item.Receipt != "" {
			if first, found, err := a.store.Receipt(ctx, a.item.Receipt); found || err != nil {
				first.Duplicate = true
				return answerOf(first), err
			}
		}
		return adapter.Answer{Verdict: adapter.Refused, Failure: failure}, nil
	}
	intake := a.intake
	intake.Failure = failure
	m, ports := a.reportOr(a.failedWhole(intake.Interchange, failure, a.item.Charset))
	if m.Failure == nil {
		intake.Found = 1
	}
	publication := a.node.Begin(ctx, intake)
	defer publication.Discard()
	if err := publication.AddStream(m, a.item.Reader(), ports); err != nil {
		return adapter.Answer{}, err
	}
	return a.commit(publication)
}

// incomplete answers Incomplete if the input may still be being written.
func (a *arrival) incomplete(ctx context.Context) (adapter.Answer, error) {
	if !a.item.MayGrow {
		return adapter.Answer{}, nil
	}
	err := func() (err error) {
		defer contain(&err)
		return a.location.Receive.WellFormed(ctx, a.item.Reader(), a.item.Charset)
	}()
	if fault, ok := errors.AsType[*message.Failure](err); ok {
		return adapter.Answer{Verdict: adapter.Incomplete, EndsEarly: fault.Code == message.Truncated}, nil
	}
	return adapter.Answer{}, err
}

func (a *arrival) commit(publication *box.Publication) (adapter.Answer, error) {
	if a.item.Confirm != nil {
		if err := a.item.Confirm(); err != nil {
			return adapter.Answer{}, err
		}
	}
	result, err := publication.Commit()
	if err != nil {
		return adapter.Answer{}, fmt.Errorf("storing %s: %w", a.item.Source, err)
	}
	return answerOf(result), nil
}

func answerOf(r box.Result) adapter.Answer {
	answer := adapter.Answer{
		Verdict: adapter.Accepted, Interchange: r.Interchange, Found: r.Found, Published: r.Published, Suspended: r.Suspended,
		Failure: r.Failure, Repeat: r.Duplicate, Digest: r.Digest,
	}
	if r.Failure != nil {
		answer.Verdict = adapter.Refused
	}
	return answer
}

// record tells the tally or the log. Posts that go well are too many to log one by one.
func (a *arrival) record(ctx context.Context, answer adapter.Answer) {
	if a.tally != nil {
		a.tally.received(answer)
		return
	}
	level, text := slog.LevelInfo, "received"
	switch {
	case answer.Verdict == adapter.Accepted && answer.Suspended > 0:
		level, text = slog.LevelWarn, "received, with documents suspended"
	case answer.Verdict == adapter.Accepted && a.location.HTTP != nil:
		level = slog.LevelDebug
	case answer.Verdict == adapter.Accepted:
	case answer.Published > 0:
		level, text = slog.LevelWarn, "failed, and published as an error message"
	case answer.Stored():
		level, text = slog.LevelWarn, "suspended"
	default:
		level, text = slog.LevelWarn, "refused"
	}
	if !a.log.Enabled(ctx, level) {
		return
	}
	fields := []any{"location", a.intake.Location, "source", a.item.Source}
	if answer.Stored() {
		fields = append(fields, "interchange", answer.Interchange, "found", answer.Found, "published", answer.Published, "suspended", answer.Suspended)
	}
	if answer.Failure != nil {
		fields = append(fields, "code", answer.Failure.Code, "error", answer.Failure)
	}
	a.log.Log(ctx, level, text, fields...)
}
