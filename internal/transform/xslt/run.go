package xslt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/text/collate"

	"github.com/postroom-io/postroom/internal/transform/xpath"
	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// maxDepth bounds the nesting of instructions, and so the stack. A template
// that calls itself from within xsl:if takes two levels each time, unless that is a tailCall.
const maxDepth = 100_000

// A run that nests deeper than this has a stack of several megabytes.
const smallDepth = 4000

// A run's memory is kept for the next one, unless it was so large that starting afresh costs little beside it.
const (
	maxPooledInput = 1 << 20
	maxPooledSteps = 200_000
)

// Input is a document to transform, and how.
type Input struct {
	// Body is the document, unless Reader is set. Size is then its length, or 0 if that is unknown.
	Body   []byte
	Reader io.Reader
	Size   int
	// File is what document() resolves the document's own references against. The default is the stylesheet.
	File string
	// KeepSpace keeps text that is only white space, unless xsl:strip-space says otherwise.
	KeepSpace bool
	// UTF8 has the output in UTF-8, whatever xsl:output says.
	UTF8 bool
	// Now and Seed are those of xpath.Env.
	Now  time.Time
	Seed [16]byte
	// Scanner bounds the input. A zero in Limits means the default for its size.
	Scanner xmlscan.Limits
	Limits  xpath.Limits
	// Turn is that of xpath.Env. It is held while writing, so set it only for a writer that never waits.
	Turn xpath.Turn
	// OnMessage is given the text of each xsl:message that does not end the run. It may be nil.
	OnMessage func(string)
}

// run is the state of one transformation. Its memory serves many in turn.
type run struct {
	xpath.Env
	sheet     *Stylesheet
	root      xpath.Node
	current   xpath.Node
	rule      *rule
	place     int // of the instruction that is running
	depth     int
	out       *result
	arguments []argument
	tail      tailCall
	invoked   xpath.Mark // where the current template began
	size      int        // of the input
	globals   []globalValue
	indexes   map[indexKey]*index
	documents map[string]*xpath.Document
	onMessage func(string)

	scanner    *xmlscan.Scanner
	limits     xmlscan.Limits // of scanner
	input      xpath.Builder
	output     result
	serializer serializer
	fragments  []*fragmentSink
	building   int // how many of fragments are in use
	textTrees  xpath.Builder
	collators  map[string]*collate.Collator
	sortBuffer collate.Buffer
}

func runOf(e *xpath.Env) *run { return e.Host.(*run) }

// focus is what changes with the current node.
type focus struct {
	node           xpath.Node
	position, size int
	rule           *rule
}

func (r *run) focus() focus { return focus{r.current, r.Position, r.Size, r.rule} }

func (r *run) setFocus(f focus) {
	r.current, r.Position, r.Size, r.rule = f.node, f.position, f.size, f.rule
}

var errTooDeep = fmt.Errorf("instructions are nested more than the limit of %s deep; look for a template that calls itself without end",
	wording.Number(maxDepth))

// enter goes one level deeper, at a cost in steps. The caller lowers depth again.
func (r *run) enter(steps int) {
	if r.depth++; r.depth > smallDepth {
		r.goDeep()
	}
	r.Step(steps + 1)
}

func (r *run) goDeep() {
	if r.depth > maxDepth {
		r.Fail(errTooDeep)
	}
	r.Fail(r.Grow(r.MaxBytes()))
}

// Transform writes the result to w. On failure, a part of it may have been written.
//
// A fault of the stylesheet is an *Error, and one of the input an *xmlscan.Error
// or xpath.ErrTooLarge. The errors of ctx, in.Reader and w are returned as they are.
func (s *Stylesheet) Transform(ctx context.Context, w io.Writer, in *Input) error {
	r, _ := s.runs.Get().(*run)
	if r == nil {
		r = &run{sheet: s, globals: make([]globalValue, len(s.globals))}
		r.Host = r
	}
	doc, size, err := r.read(in)
	if err == nil {
		r.reset(ctx, w, in, size)
		err = r.transform(ctx, doc, in.File)
	}
	if size <= maxPooledInput && r.Steps() <= maxPooledSteps {
		r.serializer.w, r.onMessage = nil, nil
		s.runs.Put(r)
	}
	return err
}

func (r *run) transform(ctx context.Context, doc *xpath.Document, file string) error {
	defer r.EndTurn()
	r.root, doc.File, doc.Order = doc.Root(), file, r.NextOrder()
	err := r.Catch(func() {
		for _, g := range r.sheet.acting {
			r.global(g)
		}
		r.applyEach(r.sheet.start, r.Push(r.root), nil)
		r.serializer.finish()
	})
	switch {
	case err == nil:
		return nil
	case r.serializer.writeErr != nil || errors.Is(err, ctx.Err()):
		return cmp.Or(r.serializer.writeErr, ctx.Err())
	}
	return &Error{r.sheet.places[r.place], err}
}

// read builds the input's tree, and returns the input's size.
func (r *run) read(in *Input) (doc *xpath.Document, size int, err error) {
	options := r.sheet.readOptions()
	options.DropSpace = !in.KeepSpace
	if in.Reader != nil {
		s := xmlscan.New(in.Reader, xmlscan.Options{Limits: in.Scanner})
		defer s.Close()
		doc, err = r.input.Read(s, in.Size, options)
		return doc, cmp.Or(in.Size, r.input.Size()), err
	}
	if r.scanner == nil || r.limits != in.Scanner {
		r.scanner, r.limits = xmlscan.New(nil, xmlscan.Options{Limits: in.Scanner}), in.Scanner
	}
	r.scanner.Restart(in.Body)
	doc, err = r.input.Read(r.scanner, len(in.Body), options)
	return doc, len(in.Body), err
}

func (r *run) reset(ctx context.Context, w io.Writer, in *Input, size int) {
	defaults := xpath.DefaultLimits(size)
	r.Reset(ctx, xpath.Limits{Steps: cmp.Or(in.Limits.Steps, defaults.Steps), Bytes: cmp.Or(in.Limits.Bytes, defaults.Bytes)})
	r.Now, r.Seed, r.Turn, r.onMessage = in.Now, in.Seed, in.Turn, in.OnMessage
	r.place, r.depth, r.building, r.arguments, r.out = 0, 0, 0, r.arguments[:0], &r.output
	r.size, r.tail.template = size, nil
	clear(r.globals)
	clear(r.indexes)
	clear(r.documents)
	r.serializer.reset(&r.Env, w, &r.sheet.output, in.UTF8)
	r.output.reset(&r.Env, &r.serializer)
}
