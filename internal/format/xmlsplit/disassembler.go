// Package xmlsplit is the XML disassembler: it cuts documents out of envelopes.
package xmlsplit

import (
	"cmp"
	"fmt"
	"io"
	"sync"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// DisassemblerOptions are the settings of BizTalk's XML Disassembler, and ours.
type DisassemblerOptions struct {
	Recoverable       bool
	Validate          bool
	ValidateEnvelope  bool
	AllowUnrecognized bool
	// Envelopes and Documents list the types allowed; empty allows any.
	Envelopes, Documents []string
	// Body makes every root an envelope with this Body XPath.
	Body   string
	Limits xmlscan.Limits
}

// Disassembler cuts interchanges into documents. It is safe for concurrent use.
type Disassembler struct {
	options              DisassemblerOptions
	catalog              *catalog.Catalog
	envelopes, documents xmldoc.TypeList
	body                 catalog.Path
	plans                sync.Map // of planKey to *plan, made on first use
	runs                 sync.Pool
}

// NewDisassembler checks the options against the catalog.
func NewDisassembler(cat *catalog.Catalog, options DisassemblerOptions) (d *Disassembler, err error) {
	options.Limits.DocumentSize = cmp.Or(options.Limits.DocumentSize, xmlscan.DefaultDocumentSize)
	d = &Disassembler{options: options, catalog: cat}
	if d.envelopes, err = xmldoc.NewEnvelopeList(cat, options.Envelopes); err != nil {
		return nil, fmt.Errorf("envelopes: %w", err)
	}
	if d.documents, err = xmldoc.NewTypeList(cat, options.Documents); err != nil {
		return nil, fmt.Errorf("documents: %w", err)
	}
	if options.Body != "" {
		if d.body, err = catalog.ParseBodyPath(options.Body); err != nil {
			return nil, fmt.Errorf("body: %w", err)
		}
		if len(cat.Types()) == 0 {
			d.options.AllowUnrecognized = true
		}
	}
	return d, nil
}

// Input is one interchange to disassemble.
type Input struct {
	Reader io.Reader
	// Again, if set, gives the same bytes until the result is closed, so that
	// the bodies need no temporary file.
	Again io.ReaderAt
	// Charset is the character set that the transport named, if any.
	Charset string
	// Interchange is shared by the messages. Its context gains the source's character set.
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

// Disassemble reads all of the input. If the interchange is refused, the error
// is a *message.Failure. Close the result.
func (d *Disassembler) Disassemble(in Input) (*Result, error) {
	r, ok := d.runs.Get().(*run)
	if !ok {
		r = &run{Disassembler: d, kinds: map[xmlscan.Name]*kind{}}
	}
	defer d.runs.Put(r)
	return r.disassemble(in)
}
