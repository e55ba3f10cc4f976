package stage

import (
	"context"
	"io"

	"github.com/postroom-io/postroom/internal/message"
)

// Writing holds the settings that apply to every format on the way out.
type Writing struct {
	Documents         []string          `yaml:"documents,omitempty" doc:"The document types allowed; empty allows any deployed type."`
	AllowUnrecognized bool              `yaml:"allow_unrecognized,omitempty" doc:"Let XML that has no schema pass."`
	Validate          bool              `yaml:"validate,omitempty" doc:"Check each document against its schema before it is sent."`
	Count             string            `yaml:"count,omitempty" doc:"The property or path in the envelope that receives the number of documents, or none. By default, a property named Count, DocumentCount, MessageCount or RecordCount."`
	Set               map[string]string `yaml:"set,omitempty" doc:"Fixed values, by property or by path in the envelope."`
	Charset           string            `yaml:"charset,omitempty" doc:"The character set of the output, such as UTF-16 or ISO-8859-1."`
	ByteOrderMark     bool              `yaml:"byte_order_mark,omitempty" doc:"Start Unicode output with a byte order mark."`
	Limits            Limits            `yaml:"limits,omitempty" doc:"Limits for this pipeline alone."`
	// Lossless is for pack, which is the inverse of split: splitting the output
	// gives back each document and its properties. A value that an envelope
	// carries is then not also demoted into documents, and a document that
	// disagrees with the outermost envelope is refused.
	Lossless bool `yaml:"-"`
}

// Content describes the bytes that a stage has written.
type Content struct {
	// MediaType is such as application/xml. Either field is empty where it is not known.
	MediaType, Charset string
}

// AssemblerSettings is a format's section of a send pipeline.
type AssemblerSettings interface {
	NewAssembler(setup Setup, writing Writing) (Assembler, error)
}

// Assembler writes documents in a format.
type Assembler interface {
	// Assemble writes one document. After an error, discard the output.
	Assemble(w io.Writer, properties message.Properties, body []byte) (Content, error)
}

// Batcher is an Assembler that can put many documents in one output.
type Batcher interface {
	// Batching says how documents can share an output, or else why they cannot.
	Batching() (Batching, error)
	// NewBatch starts an output. Its writes are small, so buffer w. What has to
	// wait does so in tempDir, or in the system's folder if that is empty.
	NewBatch(w io.Writer, tempDir string) Batch
}

// Batching is what a format demands of a batch.
type Batching struct {
	// Capacity is the most documents that one can hold, or 0 for any number.
	Capacity int
	// Shared lists the properties that stand once for all documents, as in a header.
	Shared   []message.Name
	Warnings []string
}

// Batch is one output being written, by one goroutine. Close or Discard must end it.
type Batch interface {
	// Add writes one document. A *message.Failure refuses that document alone:
	// nothing of it is written, and others may follow.
	Add(properties message.Properties, body []byte) error
	// Count is the number of documents written.
	Count() int
	Content() Content
	// Close completes the output.
	Close() error
	// Discard frees what an unfinished batch holds. After Close it does nothing.
	Discard()
}

// CountChecker is a Batch that may copy a count from its documents.
type CountChecker interface {
	// Miscounts names the properties that look like counts of the documents, but
	// hold another number. Call it before Close.
	Miscounts() []string
}

// EncoderSettings is an entry of a pipeline's encode list.
type EncoderSettings interface {
	NewEncoder(setup Setup) (Encoder, error)
}

// Encoder turns what has been assembled into other bytes.
type Encoder interface {
	// Encode writes the same bytes each time for one output, if it can, so that a
	// destination can tell a repeat. Its errors are treated as a Decoder's are.
	Encode(ctx context.Context, w io.Writer, out Output) (Content, error)
}

// Output is a message or a batch on its way through the encoders.
type Output struct {
	// ID is the same on every attempt to send it.
	ID         message.ID
	Properties message.Properties
	// Context lists the properties, which takes longer than looking one up.
	Context func() message.Context
	Source  Source
}
