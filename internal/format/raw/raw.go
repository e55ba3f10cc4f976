// Package raw is the pass-through format: the bytes of an input are its one message.
package raw

import (
	"context"
	"errors"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// Disassembler implements stage.Disassembler and stage.Completer, for stored sources.
type Disassembler struct {
	limits xmlscan.Limits
	// validator is nil unless the pipeline validates.
	validator *xmldoc.Validator
}

// NewDisassembler checks the settings against the catalog.
func NewDisassembler(cat *catalog.Catalog, reading stage.Reading) (d *Disassembler, err error) {
	d = &Disassembler{limits: reading.Limits.Scanner()}
	switch {
	case len(reading.Promotions) > 0:
		err = errors.New("pass_through reads no values from its input, so promote can only set constants; remove the path, or pass_through")
	case reading.Validate:
		d.validator, err = xmldoc.NewValidator(cat, reading.Documents, reading.AllowUnrecognized, d.limits)
	case len(reading.Documents) > 0:
		err = errors.New("pass_through looks at a document's type only to validate it; add validate, or remove documents")
	}
	return d, err
}

// Disassemble takes anything but XML that ends early, which is what an upload that was cut leaves.
func (d *Disassembler) Disassemble(_ context.Context, in stage.Input, into *stage.Spool) (err error) {
	if d.validator != nil {
		err = d.validator.Check(in.Source.Open(), in.Source.Charset)
	} else if err = xmldoc.Scan(in.Source, d.limits); err != nil {
		if fault, ok := errors.AsType[*message.Failure](err); ok && fault.Code != message.Truncated {
			err = nil
		}
	}
	if err != nil {
		return err
	}
	if in.Source.Charset != "" {
		into.Note(message.SourceCharset.With(in.Source.Charset))
	}
	return into.AddSource(nil)
}

// Complete implements stage.Completer.
func (d *Disassembler) Complete(_ context.Context, source stage.Source, _ *message.Failure) (stage.Completeness, error) {
	return xmldoc.Completeness(source, d.limits)
}
