package pipeline

import (
	"bytes"
	"context"
	"errors"
	"sync"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
)

// Mapping is the stage that runs a port's maps.
type Mapping struct {
	Maps stage.Transformers
	// Inspector types, promotes and validates what they write.
	Inspector stage.Inspector
}

// A worker takes documents in groups of about this size.
const (
	groupBytes     = 128 << 10
	groupDocuments = 256
	// groupOutput is how much a group's maps may write before that must be spooled.
	groupOutput = 16 * groupBytes
)

// group is documents that one goroutine maps.
type group struct {
	documents []message.Message
	// bodies, outputs and values hold those of the documents, one after another.
	bodies  []byte
	outputs bytes.Buffer
	values  stage.Values
	// results are for the documents from first on.
	results []mapResult
	first   int
	// done is closed once run is over. It may have left documents for another run.
	done chan struct{}
	err  error
}

// mapResult is what became of one document. With no kind it is unchanged.
type mapResult struct {
	kind             *stage.Kind
	failure          *message.Failure
	from, to, values int // in outputs, and where its values end
}

var groups = sync.Pool{New: func() any { return new(group) }}

func newGroup() *group {
	g := groups.Get().(*group)
	g.documents, g.bodies = g.documents[:0], g.bodies[:0]
	g.startAt(0)
	return g
}

// startAt drops the results, and readies a run from that document on.
func (g *group) startAt(first int) {
	g.outputs.Reset()
	g.first, g.values, g.results, g.done, g.err = first, g.values[:0], g.results[:0], make(chan struct{}), nil
}

// add copies what a map needs of a borrowed message.
func (g *group) add(m *message.Message) {
	g.bodies = append(g.bodies, m.Body...)
	g.documents = append(g.documents, message.Message{
		Interchange: m.Interchange, Sequence: m.Sequence, Type: m.Type, Failure: m.Failure, Body: g.bodies[len(g.bodies)-len(m.Body):],
	})
}

func (g *group) isFull() bool {
	return len(g.bodies) >= groupBytes || len(g.documents) >= groupDocuments
}

// run stops at a failure that is not of one document alone, and once it has written groupOutput.
func (g *group) run(ctx context.Context, mapping *Mapping, failsAlone bool) {
	defer close(g.done)
	for i := g.first; i < len(g.documents) && g.outputs.Len() < groupOutput; i++ {
		var result mapResult
		if m := &g.documents[i]; m.Failure == nil {
			err := g.mapOne(ctx, mapping, m, &result)
			if failure, failed := errors.AsType[*message.Failure](err); failed {
				failure.Stage, result = message.MapStage, mapResult{failure: failure}
			} else if g.err = err; err != nil {
				return
			}
		}
		result.values = len(g.values)
		if g.results = append(g.results, result); result.failure != nil && !failsAlone {
			return
		}
	}
}

func (g *group) mapOne(ctx context.Context, mapping *Mapping, m *message.Message, result *mapResult) (err error) {
	defer contain(&err)
	transformer := mapping.Maps.For(m.Type)
	if transformer == nil {
		return nil
	}
	start := g.outputs.Len()
	if _, err := transformer.Transform(ctx, &g.outputs, m, false); err != nil {
		g.dropOutput(start)
		return err
	}
	document := withoutDeclaration(g.outputs.Bytes()[start:])
	kind, values, failure := mapping.Inspector.Inspect(document, g.values)
	if failure != nil {
		g.dropOutput(start)
		return inOutput(transformer.String(), failure)
	}
	g.values, result.kind, result.from, result.to = values, kind, g.outputs.Len()-len(document), g.outputs.Len()
	return nil
}

// dropOutput takes back what a failed map has written, and the memory too if it ran away.
func (g *group) dropOutput(start int) {
	if g.outputs.Truncate(start); g.outputs.Cap() > 2*groupOutput {
		g.outputs = *bytes.NewBuffer(bytes.Clone(g.outputs.Bytes()))
	}
}

// withoutDeclaration gives XML as a disassembler would publish it.
func withoutDeclaration(document []byte) []byte {
	if bytes.HasPrefix(document, []byte("<?xml ")) {
		_, document, _ = bytes.Cut(document, []byte("?>"))
	}
	return bytes.TrimLeft(document, " \t\r\n")
}

// inOutput words a fault of a map's output. Its line would be taken for one of the input, which is what is suspended.
func inOutput(name string, f *message.Failure) *message.Failure {
	switch f.Code {
	case message.EmptyInput:
		return emptyOutput(name)
	case message.Malformed, message.Truncated:
		return message.Failf(message.MapFailed, "the map %s does not write one XML document: %s", name, f.Message)
	}
	moved := message.Failf(f.Code, "in the output of the map %s, at %s: %s", name, f.Path, f.Message)
	for i := range f.More {
		moved.More = append(moved.More, *inOutput(name, &f.More[i]))
	}
	return moved
}

func emptyOutput(name string) *message.Failure {
	return message.Failf(message.MapFailed, "the map %s writes nothing for this document; correct the map, or the document", name)
}
