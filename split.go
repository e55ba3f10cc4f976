package postroom

import (
	"context"
	"io"
	"iter"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/pipeline"
	"github.com/postroom-io/postroom/internal/quantity"
	"github.com/postroom-io/postroom/internal/stage"
)

// SplitOptions configures a Splitter. The zero value is BizTalk's XMLReceive.
type SplitOptions struct {
	// Recoverable fails each bad document alone, instead of the interchange.
	Recoverable bool
	// Validate checks each document against its own schema.
	Validate bool
	// ValidateEnvelope checks each envelope, and enforces its xs:any rules.
	ValidateEnvelope bool
	// AllowUnrecognized lets XML that has no schema pass.
	AllowUnrecognized bool
	// Envelopes, outermost first, and Documents list the types allowed. Empty allows any.
	Envelopes, Documents []string
	// Body, such as "/Batch/Orders", names the element that holds the
	// documents. With it, no schemas are needed.
	Body string
	// Flat, if set, reads flat files in place of XML. Documents are still XML, but one that fails alone has the text that arrived.
	Flat *Flat
	// JSON, if set, does the same for JSON.
	JSON *JSON
	// Maps are run on the documents, on every core. Each takes those of its Source
	// type, or all others if it has none. What they write is typed, promoted and validated in turn.
	Maps []*Map
	// Charset overrides the XML declaration, as a transport's character set does.
	Charset string
	// TempDir is where a large input's documents wait until all of it is
	// accepted. Empty means the system's temporary folder.
	TempDir string
	// ReuseBody lends each Body only until the next document is yielded, which spares a copy.
	ReuseBody bool
	Limits    Limits
}

// Limits bounds the input. Zero means the default.
type Limits struct {
	Depth           int   // elements open at once; 512
	Attributes      int   // on one element; 10,000
	DocumentSize    int64 // 256 MiB
	FieldSize       int64 // of a flat file; 4 MiB
	InterchangeSize int64 // 16 GiB
}

func (l Limits) forPipeline() stage.Limits {
	return stage.Limits{
		Depth: l.Depth, Attributes: l.Attributes, FieldSize: quantity.Size(l.FieldSize),
		DocumentSize: quantity.Size(l.DocumentSize), InterchangeSize: quantity.Size(l.InterchangeSize),
	}
}

// Splitter cuts interchanges into documents. It is safe for concurrent use.
type Splitter struct {
	pipeline *pipeline.Receive
	options  SplitOptions
}

// NewSplitter checks the options against the schemas, which may be nil.
func NewSplitter(schemas *Schemas, options SplitOptions) (_ *Splitter, err error) {
	if schemas == nil {
		if schemas, err = LoadSchemas(); err != nil {
			return nil, err
		}
	}
	reading := stage.Reading{
		Recoverable: options.Recoverable, Validate: options.Validate, AllowUnrecognized: options.AllowUnrecognized,
		Documents: options.Documents, Limits: options.Limits.forPipeline(),
	}
	disassembler, err := options.newDisassembler(stage.Setup{Catalog: schemas.catalog}, reading)
	if err != nil {
		return nil, err
	}
	mapping, err := newMapping(schemas, options.Maps, reading)
	if err != nil {
		return nil, err
	}
	return &Splitter{&pipeline.Receive{Disassembler: disassembler, Mapping: mapping, Recoverable: options.Recoverable, Limits: reading.Limits}, options}, nil
}

// Split reads r to its end, and only then yields its documents in order. So an
// input that is refused yields one error, a *Failure, and no documents.
//
// In recoverable mode a bad document is yielded together with its *Failure,
// and the others follow. Every other error comes with a zero Document, and is
// the last thing yielded.
func (s *Splitter) Split(ctx context.Context, r io.Reader) iter.Seq2[Document, error] {
	return func(yield func(Document, error) bool) {
		interchange, err := s.Open(ctx, r)
		if err != nil {
			yield(Document{}, err)
			return
		}
		defer interchange.Close()
		interchange.Documents(ctx)(yield)
	}
}

// Open is for callers that want an input's envelopes as well as its documents.
// It reads r to its end. If the input is refused, the error is a *Failure.
func (s *Splitter) Open(ctx context.Context, r io.Reader) (*Interchange, error) {
	processed, err := s.pipeline.Process(ctx, stage.Input{
		Source: stage.Source{Stream: r, Size: -1, Charset: s.options.Charset}, TempDir: s.options.TempDir, Interchange: &message.Interchange{ID: message.NewID()},
	}, pipeline.Start{})
	if err != nil {
		return nil, err
	}
	if processed.Failure != nil {
		_ = processed.Close() // it holds nothing of use
		return nil, published(processed.Failure)
	}
	return &Interchange{processed, s.options.ReuseBody}, nil
}
