package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/format/raw"
	"github.com/postroom-io/postroom/internal/format/xmlpack"
	"github.com/postroom-io/postroom/internal/format/xmlsplit"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/pipeline"
	"github.com/postroom-io/postroom/internal/stage"
)

// ReceivePipeline is a location's pipeline section. The zero value is BizTalk's XMLReceive.
type ReceivePipeline struct {
	Decode            []Choice[stage.DecoderSettings]    `yaml:"decode,omitempty" doc:"What turns the bytes that arrive into those to disassemble, in order."`
	PassThrough       bool                               `yaml:"pass_through,omitempty" doc:"Publish the bytes as they came, as BizTalk's PassThruReceive does."`
	Format            Choice[stage.DisassemblerSettings] `yaml:",inline,omitempty"`
	xmlsplit.Settings `yaml:",inline"`
	Promote           map[string]Promotion        `yaml:"promote,omitempty" doc:"Properties to set, with no property schema: a constant, or {path: /Order/@id}."`
	Checks            Choice[stage.CheckSettings] `yaml:",inline,omitempty"`

	// Maps are those of the port, or nil.
	Maps stage.Transformers `yaml:"-"`
	// constants are those of Promote. The loader puts its paths in Promotions.
	constants message.Context
}

// Promotion gives a property its value.
type Promotion struct {
	Value string `yaml:"value,omitempty" alone:"true" doc:"The same text for every message."`
	Path  string `yaml:"path,omitempty" doc:"The element or attribute that holds the value, from the root of a document or an envelope."`
}

// Build makes the stages that the settings name. An error starts with the key at fault.
func (s *ReceivePipeline) Build(setup stage.Setup) (p *pipeline.Receive, err error) {
	if err := s.Limits.Check(); err != nil {
		return nil, err
	}
	p = &pipeline.Receive{Context: s.constants, Recoverable: s.Recoverable, Limits: s.Limits}
	for _, choice := range s.Decode {
		name, decoder, err := build(choice, stage.DecoderSettings.NewDecoder, setup)
		if err != nil {
			return nil, fmt.Errorf("decode: %w", err)
		}
		p.Decoders = append(p.Decoders, pipeline.Decoder{Name: name, Decoder: decoder})
	}
	if err := s.buildFormat(setup, p); err != nil {
		return nil, err
	}
	if p.Mapping, err = newMapping(setup, s.Maps, s.Reading); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(s.Checks)) {
		check, err := s.Checks[name].NewCheck(setup)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		p.Checks = append(p.Checks, check)
	}
	return p, nil
}

func (s *ReceivePipeline) buildFormat(setup stage.Setup, p *pipeline.Receive) (err error) {
	name, _ := s.Format.One()
	switch {
	case s.PassThrough && name != "":
		return fmt.Errorf("pass_through leaves the bytes as they came, and %s disassembles them; remove one", name)
	case !s.PassThrough && name == "":
		p.Disassembler, err = xmlsplit.New(setup.Catalog, s.Settings)
	case s.ValidateEnvelope || len(s.Envelopes) > 0 || s.Body != "":
		return fmt.Errorf("%[1]s opens no envelopes, so validate_envelope, envelopes and body have no effect; remove them, or %[1]s", cmp.Or(name, "pass_through"))
	case s.PassThrough:
		p.Disassembler, err = raw.NewDisassembler(setup.Catalog, s.Reading)
	default:
		_, p.Disassembler, err = build(s.Format, func(format stage.DisassemblerSettings, setup stage.Setup) (stage.Disassembler, error) {
			return format.NewDisassembler(setup, s.Reading)
		}, setup)
		if err == nil {
			p.Rereader, err = xmlsplit.NewInspector(setup.Catalog, s.Reading)
		}
	}
	return err
}

func newMapping(setup stage.Setup, maps stage.Transformers, reading stage.Reading) (*pipeline.Mapping, error) {
	if maps == nil {
		return nil, nil
	}
	inspector, err := xmlsplit.NewOutputInspector(setup.Catalog, reading)
	return &pipeline.Mapping{Maps: maps, Inspector: inspector}, err
}

// SendPipeline is a send port's pipeline section. With nothing set, messages
// pass through untouched. Any setting that concerns the output runs the XML
// Assembler, unless another format is named.
type SendPipeline struct {
	Format           Choice[stage.AssemblerSettings] `yaml:",inline,omitempty"`
	xmlpack.Settings `yaml:",inline"`
	Encode           []Choice[stage.EncoderSettings] `yaml:"encode,omitempty" doc:"What turns the assembled bytes into those to send, in order."`

	// Maps are those of the port, or nil.
	Maps stage.Transformers `yaml:"-"`
}

// readsXML reports whether the pipeline has an assembler.
func (s *SendPipeline) readsXML() bool { return len(s.Format) > 0 || s.Assembles() || s.Validate }

// Build makes the stages that the settings name. An error starts with the key at fault.
func (s *SendPipeline) Build(setup stage.Setup) (p *pipeline.Send, err error) {
	if err := s.Limits.Check(); err != nil {
		return nil, err
	}
	p = &pipeline.Send{Limits: s.Limits}
	switch name, _ := s.Format.One(); {
	case name != "" && s.AreForXMLAlone():
		err = fmt.Errorf("%s writes no XML, so assemble, envelopes and the settings for declarations and instructions have no effect; remove them", name)
	case name != "":
		_, p.Assembler, err = build(s.Format, func(format stage.AssemblerSettings, setup stage.Setup) (stage.Assembler, error) {
			return format.NewAssembler(setup, s.Writing)
		}, setup)
	case s.Assembles():
		p.Assembler, err = xmlpack.New(setup.Catalog, s.Settings)
	case s.Validate:
		p.Assembler, err = raw.NewAssembler(setup.Catalog, s.Writing)
	}
	if err != nil {
		return nil, err
	}
	if p.Mapping, err = newMapping(setup, s.Maps, stage.Reading{Limits: s.Limits}); err != nil {
		return nil, err
	}
	for _, choice := range s.Encode {
		_, encoder, err := build(choice, stage.EncoderSettings.NewEncoder, setup)
		if err != nil {
			return nil, fmt.Errorf("encode: %w", err)
		}
		p.Encoders = append(p.Encoders, encoder)
	}
	return p, nil
}

// build makes the stage of a choice that must name exactly one.
func build[Settings, Stage any](choice Choice[Settings], create func(Settings, stage.Setup) (Stage, error), setup stage.Setup) (name string, made Stage, err error) {
	switch name, settings := choice.One(); {
	case len(choice) == 0:
		return "", made, errors.New("an entry names nothing; remove it")
	case len(choice) > 1:
		return "", made, fmt.Errorf("%s stand together, where only one can", strings.Join(slices.Sorted(maps.Keys(choice)), " and "))
	default:
		if made, err = create(settings, setup); err != nil {
			err = fmt.Errorf("%s: %w", name, err)
		}
		return name, made, err
	}
}
