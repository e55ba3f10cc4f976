// Package postroom cuts XML envelopes into documents, and packs documents into
// envelopes, as BizTalk Server's XML Disassembler and Assembler do and from
// the same schemas.
//
// Load the schemas once, make a [Splitter], and range over [Splitter.Split].
// Memory follows the largest document, not the input.
package postroom

import (
	"github.com/postroom-io/postroom/internal/message"
)

// Document is one document of an interchange. It belongs to the caller, unless [SplitOptions] has ReuseBody.
type Document struct {
	// Sequence is its position in the interchange, from 1.
	Sequence int
	// Type is namespace#root, or the bare root name where there is no namespace.
	Type string
	// Body is UTF-8 XML that stands alone, with no declaration.
	Body []byte
	// Properties are its own values, and then those that it inherits.
	Properties []Property
}

// Property is a promoted property or a distinguished field.
type Property struct {
	Namespace string
	// Name is the property's name or, for a distinguished field, its XPath.
	Name          string
	Value         string
	Distinguished bool
	// Inherited is set where the value comes from an envelope.
	Inherited bool
}

// Property returns the value of the first property of that name, which is
// either a short name or namespace#name.
func (d Document) Property(name string) (value string, found bool) { return lookUp(d.Properties, name) }

// Envelope is an XML envelope, or the header and trailer of a flat file.
type Envelope struct {
	Type string
	// Depth is the number of envelopes around it.
	Depth int
	// Documents counts those within it, at any depth. First is the Sequence that the first of them has.
	Documents, First int
	// Properties are its own values, whatever its documents have.
	Properties []Property
}

// Property is like [Document.Property].
func (e Envelope) Property(name string) (value string, found bool) { return lookUp(e.Properties, name) }

func lookUp(properties []Property, name string) (value string, found bool) {
	for _, p := range properties {
		if p.Name == name || message.Qualify(p.Namespace, p.Name) == name {
			return p.Value, true
		}
	}
	return "", false
}
