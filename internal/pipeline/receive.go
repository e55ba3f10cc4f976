// Package pipeline runs the stages between a transport and the MessageBox. It
// knows them only by the contracts of package stage.
package pipeline

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/wording"
)

// Receive is a receive pipeline. It is safe for concurrent use.
type Receive struct {
	Decoders     []Decoder
	Disassembler stage.Disassembler
	// Rereader takes the Disassembler's place for a document that has already
	// passed it, and so is XML. It is nil where the Disassembler can read that too.
	Rereader stage.Disassembler
	// Mapping is nil if the port has no maps.
	Mapping *Mapping
	Checks  []stage.Check
	// Context is given to every interchange.
	Context message.Context
	// Recoverable has a bad entry of an archive, or a document that its map fails, suspended alone.
	Recoverable bool
	Limits      stage.Limits
}

// Start says how much of a pipeline an input has behind it. The zero value is none.
type Start struct {
	// DecodedBy names the decoders that it has passed. Those that the pipeline
	// has since been given in their place are run.
	DecodedBy []string
	// Stage is where a document that was suspended alone had failed. Such a
	// document has passed every decoder.
	Stage message.Stage
	// Unmapped is set if it got as far as routing and no map has changed it, so that one added since may.
	Unmapped bool
}

// Processed is an input that a pipeline has read. Close it.
type Processed struct {
	stage.Disassembled
	// Failure is set if the interchange fails as a whole. It then has no Documents.
	Failure *message.Failure
	// Suspendable is what to keep if it fails, here or later: the input of the
	// last stage that had it in one piece. DecodedBy names the decoders before that.
	Suspendable stage.Source
	DecodedBy   []string

	// firstFailure is Failure if it came from the first stage.
	firstFailure *message.Failure
	spools       []io.Closer
}

// Close discards the documents, and all that was decoded.
func (p *Processed) Close() (err error) {
	for _, spool := range p.spools {
		err = errors.Join(err, spool.Close())
	}
	p.spools = nil
	return err
}

// Process reads all that it needs of the input before it returns. Only a
// pipeline that does nothing but disassemble takes a stream. An error is never
// the input's fault, and is worth a retry.
func (p *Receive) Process(ctx context.Context, in stage.Input, start Start) (*Processed, error) {
	for _, property := range p.Context {
		in.Interchange.Context = in.Interchange.Context.Set(property)
	}
	r := reading{pipeline: p, in: in, out: &Processed{Suspendable: in.Source, DecodedBy: start.DecodedBy}}
	err := r.run(ctx, start)
	if failure, failed := errors.AsType[*message.Failure](err); failed {
		failure.Stage = r.stage
		if r.out.Failure, r.out.Documents = failure, nil; r.passed == 0 {
			r.out.firstFailure = failure
		}
	} else if err != nil {
		return nil, errors.Join(err, r.out.Close())
	}
	return r.out, nil
}

// reading is one input's way through a pipeline.
type reading struct {
	pipeline *Receive
	in       stage.Input
	out      *Processed
	// stage is the one at work, and passed counts those before it.
	stage  message.Stage
	passed int
}

func (r *reading) run(ctx context.Context, start Start) (err error) {
	defer contain(&err)
	p, limits := r.pipeline, r.pipeline.Limits.OrDefaults()
	decoders, disassembler, mapping := p.decodersAfter(start.DecodedBy), p.Disassembler, p.Mapping
	if r.stage = message.DisassembleStage; r.in.Alone != nil {
		decoders = nil
		if start.Stage == message.MapStage || start.Stage == message.RouteStage {
			r.stage, disassembler = start.Stage, cmp.Or(p.Rereader, disassembler)
		}
		if start.Stage == message.RouteStage && mapping != nil && !start.Unmapped {
			disassembler, mapping = mapping.Inspector, nil
		}
	}
	disassembling := r.stage
	if r.in.Source.Size > int64(limits.InterchangeSize) {
		return tooLarge(limits)
	}
	r.out.Sources = []stage.Source{r.in.Source}
	for _, decoder := range decoders {
		if r.stage = message.DecodeStage; r.in.Source.Size == 0 {
			return emptyInput()
		}
		if err := r.decode(ctx, decoder, limits); err != nil {
			return err
		}
		r.passed++
	}
	r.stage = disassembling
	if err := r.disassemble(ctx, disassembler, limits); err != nil {
		return err
	}
	r.passed++
	if r.stage = message.MapStage; mapping != nil {
		if err := r.mapAll(ctx, mapping); err != nil {
			return err
		}
	}
	r.stage = message.CheckStage
	for _, check := range p.Checks {
		if err := check.Check(ctx, &r.out.Disassembled); err != nil {
			return err
		}
	}
	return nil
}

func (r *reading) disassemble(ctx context.Context, disassembler stage.Disassembler, limits stage.Limits) error {
	in := r.in
	in.FailuresOnly = in.FailuresOnly && len(r.pipeline.Checks) == 0 && r.pipeline.Mapping == nil
	spool := stage.NewSpool(in)
	r.out.Documents, r.out.spools = spool, append(r.out.spools, spool)
	for _, source := range r.out.Sources {
		in.Source, _ = guard(ctx, source, limits)
		err := spool.Fill(source, func() error {
			if source.Size == 0 { // even a pass-through pipeline would only spread what a crashed writer left
				return emptyInput()
			}
			return disassembler.Disassemble(ctx, in, spool)
		})
		if failure, failed := errors.AsType[*message.Failure](err); failed && len(r.out.Sources) > 1 {
			err = r.failEntry(spool, source, failure)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *reading) mapAll(ctx context.Context, mapping *Mapping) error {
	results := stage.NewSpool(stage.Input{Interchange: r.in.Interchange, TempDir: r.in.TempDir})
	documents := &mapped{before: r.out.Documents, results: results, failsAlone: r.pipeline.Recoverable || r.in.Alone != nil, unchanged: map[string]*stage.Kind{}}
	r.out.Documents, r.out.spools = documents, append(r.out.spools, results)
	return results.Fill(stage.Source{}, func() error { return documents.run(ctx, mapping) })
}

// failEntry deals with one bad file among those of an archive.
func (r *reading) failEntry(spool *stage.Spool, source stage.Source, failure *message.Failure) error {
	if !r.pipeline.Recoverable {
		return inEntry(source, failure)
	}
	return spool.Fill(source, func() error {
		// This marks it as an input of its own, and not a document cut from one.
		spool.Note(message.DecodedBy.With(strings.Join(namesOf(r.pipeline.Decoders), ",")))
		if source.Charset != "" {
			spool.Note(message.SourceCharset.With(source.Charset))
		}
		return spool.AddSource(failure)
	})
}

// inEntry makes a failure in one of an archive's files that of the archive,
// in which its line and column would mean nothing.
func inEntry(source stage.Source, failure *message.Failure) *message.Failure {
	return message.Failf(failure.Code, "in the entry %s: %v", wording.Quote(source.Entry), failure)
}

func (p *Receive) firstStage() any {
	if len(p.Decoders) > 0 {
		return p.Decoders[0].Decoder
	}
	return p.Disassembler
}

// ShowsEnd reports whether Complete can answer anything but Unknown.
func (p *Receive) ShowsEnd() bool {
	_, knows := p.firstStage().(stage.Completer)
	return knows
}

// Complete says whether a stored source, which Process has just read from its
// start, holds all of its input.
func (p *Receive) Complete(ctx context.Context, source stage.Source, processed *Processed) (_ stage.Completeness, err error) {
	defer func() {
		if _, crashed := errors.AsType[*message.Failure](err); crashed {
			err = nil
		}
	}()
	defer contain(&err)
	completer, knows := p.firstStage().(stage.Completer)
	if limits := p.Limits.OrDefaults(); knows && source.Size > 0 && source.Size <= int64(limits.InterchangeSize) {
		source, _ = guard(ctx, source, limits)
		return completer.Complete(ctx, source, processed.firstFailure)
	}
	return stage.Unknown, nil
}

func emptyInput() error {
	return message.Failf(message.EmptyInput, "the input is empty; have it sent again")
}
