package stage

import (
	"cmp"
	"errors"

	"github.com/postroom-io/postroom/internal/quantity"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// Limits bounds the input. Zero means the default.
type Limits struct {
	Depth           int           `yaml:"depth,omitempty" doc:"Elements open at once. Default 512."`
	Attributes      int           `yaml:"attributes,omitempty" doc:"Attributes on one element. Default 10000."`
	DocumentSize    quantity.Size `yaml:"document_size,omitempty" doc:"The size of one XML document. Default 256MiB."`
	FieldSize       quantity.Size `yaml:"field_size,omitempty" doc:"The size of one field of a flat file. Default 4MiB."`
	InterchangeSize quantity.Size `yaml:"interchange_size,omitempty" doc:"The size of one input, before and after it is decoded. Default 16GiB."`
	Expansion       int           `yaml:"expansion,omitempty" doc:"How many times larger than their input the decoders or encoders may make it, beyond 64MiB. Default 500."`
}

// Or fills the limits that are not set from others.
func (l Limits) Or(others Limits) Limits {
	return Limits{
		Depth:           cmp.Or(l.Depth, others.Depth),
		Attributes:      cmp.Or(l.Attributes, others.Attributes),
		DocumentSize:    cmp.Or(l.DocumentSize, others.DocumentSize),
		FieldSize:       cmp.Or(l.FieldSize, others.FieldSize),
		InterchangeSize: cmp.Or(l.InterchangeSize, others.InterchangeSize),
		Expansion:       cmp.Or(l.Expansion, others.Expansion),
	}
}

// OrDefaults fills in the sizes that are not set. The scanner knows the other defaults.
func (l Limits) OrDefaults() Limits {
	return l.Or(Limits{DocumentSize: xmlscan.DefaultDocumentSize, FieldSize: 4 << 20, InterchangeSize: 16 << 30, Expansion: 500})
}

// Check refuses a limit that is negative.
func (l Limits) Check() error {
	if min(l.Depth, l.Attributes, l.Expansion) < 0 || min(l.DocumentSize, l.FieldSize, l.InterchangeSize) < 0 {
		return errors.New("a limit cannot be negative; give a larger number, or leave it out for the default")
	}
	return nil
}

// Scanner returns the limits that the XML scanner enforces.
func (l Limits) Scanner() xmlscan.Limits {
	return xmlscan.Limits{Depth: l.Depth, Attributes: l.Attributes, DocumentSize: int64(l.DocumentSize)}
}
