package xmlsplit

import (
	"cmp"
	"context"
	"errors"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// Inspector implements stage.Inspector. It opens no envelope.
type Inspector struct{ disassembler *Disassembler }

// NewInspector checks the settings against the catalog.
func NewInspector(cat *catalog.Catalog, reading stage.Reading) (*Inspector, error) {
	d, err := New(cat, Settings{Reading: reading})
	if err != nil {
		return nil, err
	}
	d.opensNothing = true
	return &Inspector{d}, nil
}

var unreadable = new(stage.Kind)

// Inspect implements stage.Inspector.
func (i *Inspector) Inspect(document []byte, values stage.Values) (*stage.Kind, stage.Values, *message.Failure) {
	p := i.disassembler.passes.Get().(*pass)
	defer i.disassembler.passes.Put(p)
	if p.scanner == nil {
		p.scanner = xmlscan.New(nil, xmlscan.Options{Limits: p.options.Limits.Scanner()})
	}
	p.err = nil
	var w *walk
	if p.scanner.Restart(document); p.scanner.Next() == xmlscan.Start {
		if w = p.begin(0, p.kind(p.scanner.Name())); p.options.Validate {
			w.validateAgainstOwnSchema()
		}
		if w.whole() {
			w.collectViolations(message.InvalidDocument)
			p.scanner.Next()
		}
	}
	// Bytes in memory give no other kind of error.
	if failure, ok := errors.AsType[*message.Failure](cmp.Or(p.err, xmldoc.ScanError(p.scanner.Err()))); ok {
		return unreadable, values, failure
	}
	return &w.Kind, w.appendTo(values), w.failure
}

// Disassemble implements stage.Disassembler, for an input that is one document.
func (i *Inspector) Disassemble(ctx context.Context, in stage.Input, into *stage.Spool) error {
	return i.disassembler.Disassemble(ctx, in, into)
}

// NewOutputInspector is for what maps write. That may be of any type, and needs no schema unless it is to be validated.
func NewOutputInspector(cat *catalog.Catalog, reading stage.Reading) (*Inspector, error) {
	reading.Documents, reading.AllowUnrecognized = nil, reading.AllowUnrecognized || !reading.Validate
	return NewInspector(cat, reading)
}
