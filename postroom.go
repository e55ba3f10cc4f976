// Package postroom cuts XML envelopes into documents, and packs documents into
// envelopes, as BizTalk Server's XML Disassembler and Assembler do and from
// the same schemas.
//
// Load the schemas once, make a [Splitter], and range over [Splitter.Split].
// Memory follows the largest document, not the input.
package postroom

import (
	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/message"
)

// Schemas is a set of deployed schemas. It is safe for concurrent use.
type Schemas struct{ catalog *catalog.Catalog }

// LoadSchemas reads XSD files, and folders of them at any depth. The error
// gives the file and line of each schema that cannot be used.
func LoadSchemas(paths ...string) (*Schemas, error) {
	cat, err := catalog.Load(paths)
	if err == nil {
		err = cat.Err()
	}
	if err != nil {
		return nil, err
	}
	return &Schemas{cat}, nil
}

// Failure is an error that lies in the data or the schemas, so that trying
// again will not help. Its fields are Code, such as "unknown-type"; Message;
// Sequence, the number of the document at fault; Line, Column and Path; and
// More, any further validation errors.
type Failure = message.Failure

// Document is one document of an interchange. It belongs to the caller.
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
func (d Document) Property(name string) (value string, found bool) {
	for _, p := range d.Properties {
		if p.Name == name || message.Qualify(p.Namespace, p.Name) == name {
			return p.Value, true
		}
	}
	return "", false
}
