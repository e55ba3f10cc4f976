// Package xmlsplit is the XML disassembler: it cuts documents out of envelopes.
package xmlsplit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// Settings are those of BizTalk's XML Disassembler, and ours. The zero value is its XMLReceive pipeline.
type Settings struct {
	stage.Reading    `yaml:",inline"`
	ValidateEnvelope bool     `yaml:"validate_envelope,omitempty" doc:"Check each envelope against its schema, and enforce its xs:any rules."`
	Envelopes        []string `yaml:"envelopes,omitempty" doc:"The envelope types allowed, outermost first; empty allows any."`
	Body             string   `yaml:"body,omitempty" doc:"The path of the element that holds the documents, for an envelope with no schema."`
}

// Disassembler implements stage.Disassembler and stage.Completer.
type Disassembler struct {
	options              Settings
	catalog              *catalog.Catalog
	envelopes, documents xmldoc.TypeList
	body                 catalog.Path
	// opensNothing is set where even an envelope is taken for a document.
	opensNothing bool
	plans        sync.Map // of planKey to *plan, made on first use
	passes       sync.Pool
}

// New checks the settings against the catalog. An error starts with the key at fault.
func New(cat *catalog.Catalog, options Settings) (d *Disassembler, err error) {
	if err := options.Limits.Check(); err != nil {
		return nil, err
	}
	options.Limits = options.Limits.OrDefaults()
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
	d.passes.New = func() any { return &pass{Disassembler: d, kinds: map[xmlscan.Name]*kind{}} }
	return d, nil
}

// unresolvedParty is what BizTalk's XMLReceive writes for an anonymous sender.
const unresolvedParty = "s-1-5-7"

// Disassemble implements stage.Disassembler.
func (d *Disassembler) Disassemble(_ context.Context, in stage.Input, into *stage.Spool) error {
	p := d.passes.Get().(*pass)
	defer d.passes.Put(p)
	err := p.disassemble(in, into)
	if failure, ok := errors.AsType[*message.Failure](err); ok && failure.Code == message.EmptyInput && d.options.AllowUnrecognized {
		return into.AddSource(nil)
	} else if err == nil {
		in.Interchange.Context = in.Interchange.Context.Set(message.SourcePartyID.With(unresolvedParty))
	}
	return err
}

// Complete implements stage.Completer.
func (d *Disassembler) Complete(_ context.Context, source stage.Source, failure *message.Failure) (stage.Completeness, error) {
	if failure == nil {
		var head [64]byte
		// Unless it was blank and passed as unrecognized, it has just been read to its end.
		if n, _ := source.Stored.ReadAt(head[:], 0); bytes.IndexByte(head[:n], '<') >= 0 {
			return stage.Complete, nil
		}
	}
	return xmldoc.Completeness(source, d.options.Limits.Scanner())
}
