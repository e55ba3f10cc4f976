package postroom

import (
	"errors"

	"github.com/postroom-io/postroom/internal/format/flat"
	"github.com/postroom-io/postroom/internal/format/xmlpack"
	"github.com/postroom-io/postroom/internal/format/xmlsplit"
	"github.com/postroom-io/postroom/internal/stage"
)

// Flat names the schemas of a flat file, each by its type.
type Flat struct {
	// Document is read once for each document. A Packer may leave it empty, and writes each by its own type.
	Document string
	// Header and Trailer are optional. Documents inherit their properties.
	Header, Trailer string
	// Heading tells a Splitter with no Header to "refuse" a first row that names the
	// columns (the default), to "keep" it, or to "skip" the first line of every file.
	Heading string
}

// newDisassembler returns that of the format which the options name.
func (o *SplitOptions) newDisassembler(setup stage.Setup, reading stage.Reading) (stage.Disassembler, error) {
	var format stage.DisassemblerSettings
	if f := o.Flat; f != nil {
		format = &flat.ReadSettings{Document: f.Document, Header: f.Header, Trailer: f.Trailer, Heading: f.Heading}
	}
	switch {
	case format == nil:
		return xmlsplit.New(setup.Catalog, xmlsplit.Settings{Reading: reading, ValidateEnvelope: o.ValidateEnvelope, Envelopes: o.Envelopes, Body: o.Body})
	case o.ValidateEnvelope || len(o.Envelopes) > 0 || o.Body != "":
		return nil, errors.New("only XML has envelopes; leave out ValidateEnvelope, Envelopes and Body")
	}
	return format.NewDisassembler(setup, reading)
}

// newAssembler returns that of the format which the options name.
func (o *PackOptions) newAssembler(setup stage.Setup, writing stage.Writing) (stage.Assembler, error) {
	var format stage.AssemblerSettings
	if f := o.Flat; f != nil {
		format = &flat.WriteSettings{Document: f.Document, Header: f.Header, Trailer: f.Trailer}
	}
	xml := xmlpack.Settings{Writing: writing, Envelopes: o.Envelopes, IgnoreMaxOccurs: o.IgnoreMaxOccurs, OmitDeclaration: o.OmitDeclaration}
	switch {
	case format == nil:
		return xmlpack.New(setup.Catalog, xml)
	case xml.AreForXMLAlone():
		return nil, errors.New("only XML has envelopes and a declaration; leave out Envelopes, IgnoreMaxOccurs and OmitDeclaration")
	}
	return format.NewAssembler(setup, writing)
}
