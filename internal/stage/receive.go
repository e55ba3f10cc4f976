package stage

import (
	"context"
	"io"
	"iter"
	"time"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/message"
)

// Input is one interchange on its way through a receive pipeline.
type Input struct {
	Source Source
	// Interchange is shared by the messages. Stages may add to its context.
	Interchange *message.Interchange
	// Alone is set where the source is the body of that message, a document that
	// was suspended alone. It inherits as it did, and has no header or trailer.
	Alone *message.Message
	// TempDir is where large results wait; empty means the system's folder.
	TempDir string
	// FailuresOnly asks for every check to be made, but for no bodies or values
	// to be kept. The good documents are merely counted.
	FailuresOnly bool
}

// DecoderSettings is an entry of a pipeline's decode list.
type DecoderSettings interface {
	NewDecoder(setup Setup) (Decoder, error)
}

// Decoder turns bytes into other bytes before they are disassembled.
type Decoder interface {
	// Decode reads a stored source. It calls next for each file that it finds
	// there, with "" if the file has no name, and writes the file to the result.
	// Its errors say what is wrong and what to do. Unless one is Retryable, or
	// reading or writing failed, the pipeline makes it the input's failure.
	Decode(ctx context.Context, in Input, next func(entry string) io.Writer) error
}

// Archive is a Decoder that may find several files in one input.
type Archive interface {
	HoldsSeveralFiles()
}

// Reading holds the settings that apply to every format on the way in.
type Reading struct {
	Recoverable       bool     `yaml:"recoverable,omitempty" doc:"Suspend each bad document alone, and publish the rest."`
	Validate          bool     `yaml:"validate,omitempty" doc:"Check each document against its own schema."`
	AllowUnrecognized bool     `yaml:"allow_unrecognized,omitempty" doc:"Let XML that has no schema pass."`
	Documents         []string `yaml:"documents,omitempty" doc:"The document types allowed; empty allows any."`
	Limits            Limits   `yaml:"limits,omitempty" doc:"Limits for this pipeline alone."`
	// Promotions apply to each document or envelope whose root they name, ahead of its schema's own.
	Promotions []catalog.Promotion `yaml:"-"`
}

// DisassemblerSettings is a format's section of a receive pipeline.
type DisassemblerSettings interface {
	NewDisassembler(setup Setup, reading Reading) (Disassembler, error)
}

// Disassembler cuts an input into documents.
type Disassembler interface {
	// Disassemble reads all of the source, and adds its documents to the spool.
	// After an error, what it has added is dropped.
	Disassemble(ctx context.Context, in Input, into *Spool) error
}

// TextFormat is a Disassembler whose input does not name its own character set.
type TextFormat interface {
	// DefaultCharset is that of an input with no byte order mark and no label from its transport.
	DefaultCharset() string
}

// Completeness says whether a source holds all of its input.
type Completeness int

// The answers. A file that may still grow is taken only if it is Complete.
const (
	// Unknown is the answer for a CSV file that ends at a line break.
	Unknown Completeness = iota
	Complete
	EndsEarly
)

// Completer is a Decoder or Disassembler whose format shows where an input ends.
// Where the first stage is not one, the answer is Unknown.
type Completer interface {
	// Complete is asked about a stored source that the stage has just read.
	// The failure is the one that it gave, or nil.
	Complete(ctx context.Context, source Source, failure *message.Failure) (Completeness, error)
}

// Inspector finds the type and the values of XML that a stage has made, and
// validates it where the pipeline does.
type Inspector interface {
	// Disassemble takes all of an input as one document.
	Disassembler
	// Inspect appends the document's values. The kind is never nil.
	Inspect(document []byte, values Values) (*Kind, Values, *message.Failure)
}

// Documents are those of an input that has been read to its end.
type Documents interface {
	// Messages yields them in order, and can be run again. A message, its Context
	// and its Body are borrowed until the next turn; its strings, Envelope and
	// Failure may be kept. One with a Failure is to be suspended alone.
	Messages() iter.Seq2[*message.Message, error]
	// Envelopes yields the envelopes in the order in which they start.
	Envelopes() iter.Seq2[Envelope, error]
	Counts() Counts
	// Types counts the good documents by type, in order of first appearance.
	// Beyond some thousands of types, those without a schema are left out.
	Types() []TypeCount
}

// Counts says how much an input held.
type Counts struct {
	// Found counts the documents, and Failed those of them to be suspended alone.
	Found, Failed int
	Envelopes     int
}

// TypeCount is how many good documents had one type.
type TypeCount struct {
	Type  string
	Count int
}

// Envelope is what stands around some documents: an XML envelope, or a header and trailer.
type Envelope struct {
	Type string
	// Depth is the number of envelopes around it.
	Depth int
	// Own holds the values that it has itself, and does not inherit.
	Own message.Context
	// Before counts the input's documents ahead of it, and Within its own at any depth.
	Before, Within int
}

// CheckSettings is a check's section of a receive pipeline.
type CheckSettings interface {
	NewCheck(setup Setup) (Check, error)
}

// Check judges an interchange as a whole, before any of it is routed.
type Check interface {
	Check(ctx context.Context, interchange *Disassembled) error
}

// Disassembled is an interchange whose documents are known.
type Disassembled struct {
	// Sources are what the decoders made of the input. They are stored.
	Sources   []Source
	Documents Documents
	// Identity, which a check may set, is committed with the documents.
	Identity Identity
}

// Identity keeps a second interchange with the same key from being published
// within some time. The zero value sets no such rule.
type Identity struct {
	Key string
	For time.Duration
	// Described completes "an interchange with", for the failure of the second.
	Described string
}
