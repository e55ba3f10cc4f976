package pipeline

import (
	"cmp"
	"errors"

	"github.com/postroom-io/postroom/internal/quantity"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// defaultInterchangeSize is the largest input that a pipeline takes by default.
const defaultInterchangeSize = 16 << 30

// ReceiveSettings configures a receive pipeline. The zero value is BizTalk's XMLReceive.
type ReceiveSettings struct {
	PassThrough       bool     `yaml:"pass_through,omitempty" doc:"Publish the bytes as they came, as BizTalk's PassThruReceive does."`
	Recoverable       bool     `yaml:"recoverable,omitempty" doc:"Suspend each bad document alone, and publish the rest."`
	Validate          bool     `yaml:"validate,omitempty" doc:"Check each document against its own schema."`
	ValidateEnvelope  bool     `yaml:"validate_envelope,omitempty" doc:"Check each envelope against its schema, and enforce its xs:any rules."`
	AllowUnrecognized bool     `yaml:"allow_unrecognized,omitempty" doc:"Let XML that has no schema pass."`
	Envelopes         []string `yaml:"envelopes,omitempty" doc:"The envelope types allowed, outermost first; empty allows any."`
	Documents         []string `yaml:"documents,omitempty" doc:"The document types allowed; empty allows any."`
	Body              string   `yaml:"body,omitempty" doc:"The path of the element that holds the documents, for an envelope with no schema."`
	Limits            Limits   `yaml:"limits,omitempty" doc:"Limits for this pipeline alone."`
}

// Limits bounds the input. Zero means the default.
type Limits struct {
	Depth           int           `yaml:"depth,omitempty" doc:"Elements open at once. Default 512."`
	Attributes      int           `yaml:"attributes,omitempty" doc:"Attributes on one element. Default 10000."`
	DocumentSize    quantity.Size `yaml:"document_size,omitempty" doc:"The size of one XML document. Default 256MiB."`
	InterchangeSize quantity.Size `yaml:"interchange_size,omitempty" doc:"The size of one input. Default 16GiB."`
}

// Or fills the limits that are not set from others.
func (l Limits) Or(others Limits) Limits {
	return Limits{
		Depth:           cmp.Or(l.Depth, others.Depth),
		Attributes:      cmp.Or(l.Attributes, others.Attributes),
		DocumentSize:    cmp.Or(l.DocumentSize, others.DocumentSize),
		InterchangeSize: cmp.Or(l.InterchangeSize, others.InterchangeSize),
	}
}

// Check refuses a limit that is negative.
func (l Limits) Check() error {
	if min(l.Depth, l.Attributes) < 0 || min(l.DocumentSize, l.InterchangeSize) < 0 {
		return errors.New("a limit cannot be negative; give a larger number, or leave it out for the default")
	}
	return nil
}

// Scanner returns the limits that the XML scanner enforces.
func (l Limits) Scanner() xmlscan.Limits {
	return xmlscan.Limits{Depth: l.Depth, Attributes: l.Attributes, DocumentSize: int64(l.DocumentSize)}
}
