package postroom

import (
	"errors"

	"github.com/postroom-io/postroom/internal/format/flat"
	"github.com/postroom-io/postroom/internal/format/json"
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

// JSON says how documents stand in JSON. By default they are an array's items, lines, or one object.
type JSON struct {
	// Root is the type that a Splitter makes of each document. A Packer writes each by its own.
	Root string
	// Items, such as "/orders", is the path of an array within an object.
	Items string
	// Envelope is the envelope type of that object, whose Body XPath gives Items.
	Envelope string
	// Lines has a Packer write JSON lines in place of an array.
	Lines bool
}

var errTwoFormats = errors.New("Flat and JSON are both set; leave one out")

// newDisassembler returns that of the format which the options name.
func (o *SplitOptions) newDisassembler(setup stage.Setup, reading stage.Reading) (stage.Disassembler, error) {
	var format stage.DisassemblerSettings
	if f := o.Flat; f != nil {
		format = &flat.ReadSettings{Document: f.Document, Header: f.Header, Trailer: f.Trailer, Heading: f.Heading}
	}
	if j := o.JSON; j != nil {
		format = &json.ReadSettings{Root: j.Root, Layout: json.Layout{Items: j.Items, Envelope: j.Envelope}}
	}
	switch {
	case o.Flat != nil && o.JSON != nil:
		return nil, errTwoFormats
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
	if j := o.JSON; j != nil {
		format = &json.WriteSettings{Lines: j.Lines, Layout: json.Layout{Items: j.Items, Envelope: j.Envelope}}
	}
	xml := xmlpack.Settings{Writing: writing, Envelopes: o.Envelopes, IgnoreMaxOccurs: o.IgnoreMaxOccurs, OmitDeclaration: o.OmitDeclaration}
	switch {
	case o.Flat != nil && o.JSON != nil:
		return nil, errTwoFormats
	case format == nil:
		return xmlpack.New(setup.Catalog, xml)
	case xml.AreForXMLAlone():
		return nil, errors.New("only XML has envelopes and a declaration; leave out Envelopes, IgnoreMaxOccurs and OmitDeclaration")
	}
	return format.NewAssembler(setup, writing)
}
