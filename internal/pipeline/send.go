package pipeline

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/format/xmlpack"
	"github.com/postroom-io/postroom/internal/message"
)

// Send is a send pipeline. It is safe for concurrent use.
type Send struct {
	settings SendSettings
	// assembler and validator are nil where that stage does not run.
	assembler *xmlpack.Assembler
	validator *xmldoc.Validator
}

// Batch writes many documents into one envelope.
type Batch = xmlpack.Batch

// NewSend checks the settings against the catalog. An error starts with the key at fault.
func NewSend(cat *catalog.Catalog, settings SendSettings) (_ *Send, err error) {
	if err := settings.Limits.Check(); err != nil {
		return nil, err
	}
	s := &Send{settings: settings}
	options := xmlpack.AssemblerOptions{
		Envelopes: settings.Envelopes, Documents: settings.Documents, AllowUnrecognized: settings.AllowUnrecognized,
		Count: settings.Count, Set: settings.Set,
		Charset: settings.Charset, ByteOrderMark: settings.ByteOrderMark, OmitDeclaration: settings.OmitDeclaration,
		Instructions: settings.Instructions, DropInstructions: settings.DropInstructions,
		Lossless: settings.Lossless, Limits: settings.Limits.Scanner(),
	}
	if settings.Validate {
		if s.validator, err = xmldoc.NewValidator(cat, settings.Documents, settings.AllowUnrecognized, settings.Limits.Scanner()); err != nil {
			return nil, err
		}
		options.Check = s.validate
	}
	if settings.assembles() {
		if s.assembler, err = xmlpack.NewAssembler(cat, options); err != nil {
			return nil, err
		}
		if err := s.assembler.Unfillable(); err != nil {
			return nil, fmt.Errorf("envelopes: %w", err)
		}
	}
	return s, nil
}

func (s *Send) validate(document []byte) error {
	return s.validator.Check(bytes.NewReader(document), "")
}

// PassThrough reports whether Process would only copy its input.
func (s *Send) PassThrough() bool { return s.assembler == nil && s.validator == nil }

// HasEnvelope reports whether the pipeline can make batches.
func (s *Send) HasEnvelope() bool { return s.assembler != nil && s.assembler.HasEnvelope() }

// Process writes one message, and names its character set if it chose one. A
// *message.Failure is a fault of the message. After any error, discard the output.
func (s *Send) Process(w io.Writer, properties message.Properties, body []byte) (charset string, err error) {
	if s.assembler == nil {
		if s.validator != nil {
			err = s.validate(body)
		}
		if err == nil {
			_, err = w.Write(body)
		}
		return "", err
	}
	batch := s.assembler.NewBatch(w, "")
	defer batch.Discard()
	if label := s.charsetOf(properties); label != "" {
		if err := batch.SetCharset(label); err != nil {
			return "", err
		}
	}
	if err := batch.Add(properties, body); err != nil {
		return "", err
	}
	return batch.Charset(), batch.Close()
}

// charsetOf follows BizTalk: the message's target comes before the setting,
// and its source after. Without a declaration to name it, the source's
// character set would be misread.
func (s *Send) charsetOf(properties message.Properties) string {
	p, found := properties.Lookup(message.TargetCharset.Name)
	if !found && s.settings.Charset == "" && !s.settings.OmitDeclaration {
		p, _ = properties.Lookup(message.SourceCharset.Name)
	}
	return p.Value
}

// NewBatch starts an envelope in a pipeline that HasEnvelope. Its writes are
// small, so buffer w.
func (s *Send) NewBatch(w io.Writer, tempDir string) *Batch { return s.assembler.NewBatch(w, tempDir) }

// Capacity is the most documents that the schemas allow in one batch, or 0 for any number.
func (s *Send) Capacity() int {
	if !s.HasEnvelope() {
		return 0
	}
	return s.assembler.Capacity()
}

// BatchWarnings says what may be wrong in the envelopes of batches that are
// grouped by those properties, or by interchange.
func (s *Send) BatchWarnings(by []message.Name, byInterchange bool) (warnings []string) {
	if !s.HasEnvelope() {
		return nil
	}
	if warning := s.assembler.RoomWarning(); warning != "" {
		warnings = append(warnings, warning)
	}
	var borrowed []string
	for _, name := range s.assembler.Borrowed() {
		switch {
		case name.Namespace() == message.DistinguishedNamespace:
		case s.settings.Count == "" && xmlpack.LooksLikeCount(name):
			warnings = append(warnings, fmt.Sprintf("the envelope's %[1]s is copied from the first document; to count the batch's documents, give the pipeline count: %[1]s", name.Label()))
		case !byInterchange && !slices.Contains(by, name):
			borrowed = append(borrowed, name.Label())
		}
	}
	if len(borrowed) > 0 {
		warnings = append(warnings, fmt.Sprintf("the envelope takes %s from the first document of each batch, whatever the others have; list them in the batch's by, or in the pipeline's set",
			strings.Join(borrowed, ", ")))
	}
	return warnings
}
