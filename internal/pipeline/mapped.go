package pipeline

import (
	"cmp"
	"context"
	"iter"
	"runtime"
	"sync"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
)

// mapped is documents after their maps. The spool holds one result for each of
// those before, which still supply what the new documents keep.
type mapped struct {
	before  stage.Documents
	results *stage.Spool
	// failsAlone is set where a document that its map fails does not fail the interchange.
	failsAlone bool
	unchanged  map[string]*stage.Kind
}

// run maps the documents on every core, and spools the results in order.
func (d *mapped) run(ctx context.Context, mapping *Mapping) error {
	ctx, cancel := context.WithCancel(ctx)
	var workers sync.WaitGroup
	defer workers.Wait()
	defer cancel()
	var running []*group
	next := newGroup()
	for m, err := range d.before.Messages() {
		if err != nil {
			return err
		}
		if next.add(m); !next.isFull() {
			continue
		}
		full := next
		workers.Go(func() { full.run(ctx, mapping, d.failsAlone) })
		// Large documents are held only one to a core.
		ahead := runtime.GOMAXPROCS(0)
		if len(full.bodies) < 8*groupBytes {
			ahead *= 2
		}
		for running = append(running, full); len(running) >= ahead; running = running[1:] {
			if err := d.finish(ctx, mapping, running[0]); err != nil {
				return err
			}
		}
		next = newGroup()
	}
	next.run(ctx, mapping, d.failsAlone) // a small input needs no other goroutine
	for _, g := range append(running, next) {
		if err := d.finish(ctx, mapping, g); err != nil {
			return err
		}
	}
	return nil
}

// finish spools a group's results, and maps what its worker has left.
func (d *mapped) finish(ctx context.Context, mapping *Mapping, g *group) error {
	for {
		if err := d.spool(g); err != nil {
			return err
		}
		rest := g.first + len(g.results)
		if rest == len(g.documents) {
			break
		}
		g.startAt(rest)
		g.run(ctx, mapping, d.failsAlone)
	}
	if clear(g.documents); cap(g.bodies)+g.outputs.Cap() < 32*groupBytes {
		groups.Put(g)
	}
	return nil
}

func (d *mapped) spool(g *group) error {
	if <-g.done; g.err != nil {
		return g.err
	}
	documents, valuesFrom := g.documents[g.first:], 0
	for i, result := range g.results {
		if result.failure != nil && !d.failsAlone {
			if d.before.Counts().Found > 1 {
				result.failure.Sequence = documents[i].Sequence
			}
			return result.failure
		}
		if result.kind == nil {
			result.kind = d.unchangedKind(&documents[i])
		}
		if err := d.results.Add(result.kind, g.outputs.Bytes()[result.from:result.to], g.values[valuesFrom:result.values], result.failure); err != nil {
			return err
		}
		valuesFrom = result.values
	}
	return nil
}

// unchangedKind has the spool count a good document that no map takes under its own type.
func (d *mapped) unchangedKind(m *message.Message) *stage.Kind {
	messageType := m.Type
	if m.Failure != nil || !stage.WorthKeeping(len(d.unchanged), messageType) && d.unchanged[messageType] == nil {
		messageType = ""
	}
	if d.unchanged[messageType] == nil {
		d.unchanged[messageType] = &stage.Kind{Type: messageType}
	}
	return d.unchanged[messageType]
}

func (d *mapped) Envelopes() iter.Seq2[stage.Envelope, error] { return d.before.Envelopes() }

func (d *mapped) Types() []stage.TypeCount { return d.results.Types() }

func (d *mapped) Counts() stage.Counts {
	counts := d.before.Counts()
	counts.Failed += d.results.Counts().Failed
	return counts
}

func (d *mapped) Messages() iter.Seq2[*message.Message, error] {
	return func(yield func(*message.Message, error) bool) {
		results := d.results.Replay()
		var after message.Message
		for m, err := range d.before.Messages() {
			var result *message.Message
			if err == nil {
				result, err = results.Next()
			}
			if err != nil {
				yield(nil, err)
				return
			}
			properties := after.Context[:0]
			after = *m
			after.Context, after.Failure = properties, cmp.Or(m.Failure, result.Failure)
			if len(result.Body) > 0 {
				after.Type, after.Body, after.Context = result.Type, result.Body, contextAfterMap(properties, m, result.Context)
				after.Original, after.OriginalContext = m.Body, m.Context
			} else {
				after.Context = append(after.Context, m.Context...)
			}
			if !yield(&after, nil) {
				return
			}
		}
	}
}

// contextAfterMap appends the values of a map's output, and then the earlier ones that those do not replace.
func contextAfterMap(context message.Context, before *message.Message, found message.Context) message.Context {
	for _, p := range found {
		if p.Value == "" { // it gives way, as it does to a value that is inherited
			if _, had := before.Lookup(p.Name); had {
				continue
			}
		}
		context = append(context, p)
	}
	for _, p := range before.Context {
		if _, replaced := context.Lookup(p.Name); !replaced && p.Name != message.SchemaStrongName.Name {
			context = append(context, p)
		}
	}
	return context
}
