package raw

import (
	"bytes"
	"io"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
)

// Assembler implements stage.Assembler. It validates each message, and sends it as it is.
type Assembler struct{ validator *xmldoc.Validator }

// NewAssembler checks the settings against the catalog.
func NewAssembler(cat *catalog.Catalog, writing stage.Writing) (*Assembler, error) {
	validator, err := xmldoc.NewValidator(cat, writing.Documents, writing.AllowUnrecognized, writing.Limits.Scanner())
	return &Assembler{validator}, err
}

// Assemble implements stage.Assembler.
func (a *Assembler) Assemble(w io.Writer, _ message.Properties, body []byte) (stage.Content, error) {
	err := a.validator.Check(bytes.NewReader(body), "")
	if err == nil {
		_, err = w.Write(body)
	}
	return stage.Content{}, err
}
