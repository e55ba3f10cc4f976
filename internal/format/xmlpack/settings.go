package xmlpack

import "github.com/postroom-io/postroom/internal/stage"

// Settings are those of BizTalk's XML Assembler, and ours. Count names the
// property, or the path in an envelope, that receives the number of documents;
// see inferCount for the default. A lossless assembler with no Envelopes builds
// the only one in the catalog.
type Settings struct {
	Assemble         bool     `yaml:"assemble,omitempty" doc:"Run the XML Assembler with its defaults, as BizTalk's XMLTransmit does."`
	Envelopes        []string `yaml:"envelopes,omitempty" doc:"The envelopes to build, outermost first."`
	stage.Writing    `yaml:",inline"`
	IgnoreMaxOccurs  bool   `yaml:"ignore_max_occurs,omitempty" doc:"Put more documents in an envelope than its schema's maxOccurs allows, as BizTalk does."`
	OmitDeclaration  bool   `yaml:"omit_declaration,omitempty" doc:"Leave the XML declaration out."`
	Instructions     string `yaml:"instructions,omitempty" doc:"Processing instructions to put before the outermost element."`
	DropInstructions bool   `yaml:"drop_instructions,omitempty" doc:"Remove the processing instructions that stand before each document."`
}

// AreForXMLAlone reports whether any setting is given that means nothing in another format.
func (s *Settings) AreForXMLAlone() bool {
	return s.Assemble || len(s.Envelopes) > 0 || s.IgnoreMaxOccurs || s.OmitDeclaration || s.Instructions != "" || s.DropInstructions
}

// Assembles reports whether the settings ask for more than validation.
func (s *Settings) Assembles() bool {
	return s.AreForXMLAlone() || s.Lossless || s.Count != "" || len(s.Set) > 0 || s.Charset != "" || s.ByteOrderMark ||
		!s.Validate && (len(s.Documents) > 0 || s.AllowUnrecognized)
}
