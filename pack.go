package postroom

import (
	"bufio"
	"context"
	"errors"
	"io"
	"iter"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
)

// PackOptions configures a Packer.
type PackOptions struct {
	// Envelopes lists those to build, outermost first. It may be empty if the
	// schemas have only one.
	Envelopes []string
	// Flat, if set, writes a flat file in place of an envelope.
	Flat *Flat
	// JSON, if set, writes JSON.
	JSON *JSON
	// Count names the property, or the path such as "/Batch/Trailer/Count", that
	// receives the number of documents.
	Count string
	// Set gives fixed values, by property or by path.
	Set map[string]string
	// IgnoreMaxOccurs puts more documents in an envelope than its schema allows,
	// as BizTalk does. Otherwise the first that does not fit is an error.
	IgnoreMaxOccurs bool
	// Validate checks each document against its own schema.
	Validate bool
	// AllowUnrecognized lets XML that has no schema pass.
	AllowUnrecognized bool
	// Charset is that of the output. Empty means UTF-8.
	Charset         string
	ByteOrderMark   bool
	OmitDeclaration bool
	// TempDir is where documents wait while the header is not yet known, as
	// when it holds the count. Empty means the system's temporary folder.
	TempDir string
	Limits  Limits
}

// Packer puts documents into envelopes. It is safe for concurrent use.
type Packer struct {
	assembler stage.Batcher
	tempDir   string
	// properties holds each promotion under its short and its full name.
	properties map[[2]string][]message.Definition
}

// NewPacker checks the options against the schemas.
func NewPacker(schemas *Schemas, options PackOptions) (*Packer, error) {
	if schemas == nil {
		return nil, errors.New("an envelope is built from its schema; call LoadSchemas, with no paths for JSON that has none")
	}
	assembler, err := options.newAssembler(stage.Setup{Catalog: schemas.catalog}, stage.Writing{
		Lossless: true, Count: options.Count, Set: options.Set, Validate: options.Validate, AllowUnrecognized: options.AllowUnrecognized,
		Charset: options.Charset, ByteOrderMark: options.ByteOrderMark, Limits: options.Limits.forPipeline(),
	})
	if err != nil {
		return nil, err
	}
	p := &Packer{assembler: assembler.(stage.Batcher), tempDir: options.TempDir, properties: map[[2]string][]message.Definition{}}
	for _, d := range schemas.catalog.Promoted() {
		full, short := [2]string{d.Name.Namespace(), d.Name.Local()}, [2]string{"", d.Name.Local()}
		p.properties[full], p.properties[short] = []message.Definition{d}, append(p.properties[short], d)
	}
	return p, nil
}

// Pack writes one envelope that holds the documents, in order. It takes what
// [Splitter.Split] yields, and splitting its output gives the same documents
// and properties. Of a document it reads Body and Properties; a property with
// no Namespace is matched by its name.
//
// Pack streams, and stops at the first error, whether yielded or its own. What
// it has written by then is not well-formed, and is to be discarded.
func (p *Packer) Pack(ctx context.Context, w io.Writer, documents iter.Seq2[Document, error]) error {
	buffered := bufio.NewWriterSize(w, 64<<10)
	batch := p.assembler.NewBatch(buffered, p.tempDir)
	defer batch.Discard()
	var properties message.Context
	for document, err := range documents {
		if err == nil {
			err = ctx.Err()
		}
		if err != nil {
			return err
		}
		properties = p.appendContext(properties[:0], document)
		if err := batch.Add(&properties, document.Body); err != nil {
			if failure, ok := errors.AsType[*message.Failure](err); ok {
				failure.Sequence = batch.Count() + 1
			}
			return published(err)
		}
	}
	if err := batch.Close(); err != nil {
		return published(err)
	}
	return buffered.Flush()
}

func (p *Packer) appendContext(properties message.Context, document Document) message.Context {
	for _, property := range document.Properties {
		for _, d := range p.properties[[2]string{property.Namespace, property.Name}] {
			properties = append(properties, d.With(property.Value))
		}
	}
	return properties
}
