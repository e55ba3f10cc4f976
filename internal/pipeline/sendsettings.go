package pipeline

// SendSettings configures a send pipeline. With none set, messages pass
// through untouched. Any that concerns the output runs the XML Assembler.
type SendSettings struct {
	Assemble          bool              `yaml:"assemble,omitempty" doc:"Run the XML Assembler with its defaults, as BizTalk's XMLTransmit does."`
	Envelopes         []string          `yaml:"envelopes,omitempty" doc:"The envelopes to build, outermost first."`
	Documents         []string          `yaml:"documents,omitempty" doc:"The document types allowed; empty allows any deployed type."`
	AllowUnrecognized bool              `yaml:"allow_unrecognized,omitempty" doc:"Let XML that has no schema pass."`
	Validate          bool              `yaml:"validate,omitempty" doc:"Check each document against its schema before it is sent."`
	Count             string            `yaml:"count,omitempty" doc:"The property or path in the envelope that receives the number of documents, or none. By default, a property named Count, DocumentCount, MessageCount or RecordCount."`
	Set               map[string]string `yaml:"set,omitempty" doc:"Fixed values, by property or by path in the envelope."`
	Charset           string            `yaml:"charset,omitempty" doc:"The character set of the output, such as UTF-16 or ISO-8859-1."`
	ByteOrderMark     bool              `yaml:"byte_order_mark,omitempty" doc:"Start Unicode output with a byte order mark."`
	OmitDeclaration   bool              `yaml:"omit_declaration,omitempty" doc:"Leave the XML declaration out."`
	Instructions      string            `yaml:"instructions,omitempty" doc:"Processing instructions to put before the outermost element."`
	DropInstructions  bool              `yaml:"drop_instructions,omitempty" doc:"Remove the processing instructions that stand before each document."`
	Limits            Limits            `yaml:"limits,omitempty" doc:"Limits for this pipeline alone."`
	// Lossless is for pack, which is the inverse of split; see xmlpack.AssemblerOptions.
	Lossless bool `yaml:"-"`
}

func (s *SendSettings) assembles() bool {
	return s.Assemble || s.Lossless || len(s.Envelopes) > 0 || s.Count != "" || len(s.Set) > 0 ||
		s.Charset != "" || s.ByteOrderMark || s.OmitDeclaration || s.Instructions != "" || s.DropInstructions ||
		!s.Validate && (len(s.Documents) > 0 || s.AllowUnrecognized)
}
