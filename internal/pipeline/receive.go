// Package pipeline runs the stages between an adapter and the MessageBox.
package pipeline

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"

	"github.com/dustin/go-humanize"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/format/xmlsplit"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// unresolvedParty is what BizTalk's XMLReceive writes for an anonymous sender.
const unresolvedParty = "s-1-5-7"

// Receive is a receive pipeline. It is safe for concurrent use.
type Receive struct {
	settings     ReceiveSettings
	disassembler *xmlsplit.Disassembler // nil for pass-through
	validation   *xmldoc.Validator      // only for pass-through; the disassembler validates as it goes
}

// NewReceive checks the settings against the catalog.
func NewReceive(cat *catalog.Catalog, s ReceiveSettings) (p *Receive, err error) {
	if err := s.Limits.Check(); err != nil {
		return nil, err
	}
	s.Limits.InterchangeSize = cmp.Or(s.Limits.InterchangeSize, defaultInterchangeSize)
	p = &Receive{settings: s}
	switch {
	case !s.PassThrough:
		p.disassembler, err = xmlsplit.NewDisassembler(cat, xmlsplit.DisassemblerOptions{
			Recoverable: s.Recoverable, Validate: s.Validate, ValidateEnvelope: s.ValidateEnvelope, AllowUnrecognized: s.AllowUnrecognized,
			Envelopes: s.Envelopes, Documents: s.Documents, Body: s.Body, Limits: s.Limits.Scanner(),
		})
	case s.ValidateEnvelope || len(s.Envelopes) > 0 || s.Body != "":
		err = errors.New("pass_through opens no envelopes, so validate_envelope, envelopes and body have no effect; remove them, or pass_through")
	case s.Validate:
		p.validation, err = xmldoc.NewValidator(cat, s.Documents, s.AllowUnrecognized, s.Limits.Scanner())
	case len(s.Documents) > 0:
		err = errors.New("pass_through looks at a document's type only to validate it; add validate, or remove documents")
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

// Input is one interchange for a receive pipeline.
type Input struct {
	Reader io.Reader
	// Size is the input's length where that is known, so that one above the
	// limit is refused unread. A pass-through pipeline relies on it.
	Size int64
	// Again, if set, gives the same bytes until the result is closed, so that
	// the bodies need no temporary file.
	Again io.ReaderAt
	// Charset is the character set that the transport named, if any.
	Charset string
	// Interchange is shared by the messages. The pipeline adds to its context.
	Interchange *message.Interchange
	// Alone is set where the input is the body of that message, a document that
	// was suspended alone. It inherits as it did, and keeps its place.
	Alone *message.Message
	// TempDir is where a large result waits; empty means the system's folder.
	TempDir string
	// FailuresOnly makes every check but keeps no bodies or values, and
	// merely counts the good documents.
	FailuresOnly bool
}

// Result is an accepted interchange. Close it.
type Result struct {
	// Whole says that the input's own bytes are the one message, for which
	// Messages gives no Body.
	Whole bool
	// Found counts the documents, and Failed those of them to be suspended alone.
	Found, Failed int
	Envelopes     int

	interchange *message.Interchange
	documents   *xmlsplit.Result
}

// Process reads all that it needs of the input before it returns. The error is
// a *message.Failure if the interchange is refused; any other is worth a retry.
func (p *Receive) Process(ctx context.Context, in Input) (*Result, error) {
	reader := p.guard(ctx, in.Reader)
	if in.Size > reader.limit {
		return nil, tooLarge(reader.limit)
	}
	whole := func() *Result { return &Result{Whole: true, Found: 1, interchange: in.Interchange} }
	if p.disassembler == nil {
		if p.validation != nil {
			if err := p.validation.Check(reader, in.Charset); err != nil {
				return nil, err
			}
		}
		return whole(), nil
	}
	documents, err := p.disassembler.Disassemble(xmlsplit.Input{
		Reader: reader, Again: in.Again, Charset: in.Charset, Interchange: in.Interchange, Alone: in.Alone, TempDir: in.TempDir, FailuresOnly: in.FailuresOnly,
	})
	if err != nil {
		if failure, ok := errors.AsType[*message.Failure](err); ok && failure.Code == message.EmptyInput && p.settings.AllowUnrecognized {
			return whole(), nil
		}
		return nil, err
	}
	in.Interchange.Context = in.Interchange.Context.Set(message.SourcePartyID.With(unresolvedParty))
	return &Result{Found: documents.Found, Failed: documents.Failed, Envelopes: documents.Envelopes, documents: documents}, nil
}

// WellFormed scans an input with no schemas. The error is a *message.Failure
// if the XML is at fault.
func (p *Receive) WellFormed(ctx context.Context, r io.Reader, charset string) error {
	s := xmlscan.New(p.guard(ctx, r), xmlscan.Options{Charset: charset, Limits: p.settings.Limits.Scanner()})
	defer s.Close()
	for s.Next() == xmlscan.Start {
		s.Skip()
	}
	return xmldoc.ScanError(s.Err())
}

// Messages yields the documents in order, and can be run again. A message, its
// Context and its Body are borrowed until the next turn; its strings, Envelope
// and Failure may be kept. Only recoverable mode yields one with a Failure.
func (r *Result) Messages() iter.Seq2[*message.Message, error] {
	if !r.Whole {
		return r.documents.Messages()
	}
	return func(yield func(*message.Message, error) bool) {
		yield(&message.Message{Interchange: r.interchange, Sequence: 1, Last: true}, nil)
	}
}

// Types counts the good documents by type, in order of first appearance.
func (r *Result) Types() []xmlsplit.TypeCount {
	if r.Whole {
		return nil
	}
	return r.documents.Types()
}

// Close discards the documents.
func (r *Result) Close() error {
	if r.Whole {
		return nil
	}
	return r.documents.Close()
}

// guardedReader stops when its context ends or the input passes the limit.
type guardedReader struct {
	ctx         context.Context
	source      io.Reader
	read, limit int64
}

func (p *Receive) guard(ctx context.Context, source io.Reader) *guardedReader {
	return &guardedReader{ctx: ctx, source: source, limit: int64(p.settings.Limits.InterchangeSize)}
}

func (g *guardedReader) Read(p []byte) (int, error) {
	if err := g.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := g.source.Read(p)
	if g.read += int64(n); g.read > g.limit {
		return n - int(min(int64(n), g.read-g.limit)), tooLarge(g.limit)
	}
	return n, err
}

func tooLarge(limit int64) error {
	return message.Failf(message.LimitExceeded, "the input is larger than the limit of %s; send it in parts, or raise limits.interchange_size",
		humanize.IBytes(uint64(limit)))
}
