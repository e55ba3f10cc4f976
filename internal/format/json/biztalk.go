package json

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sync"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// DecoderSettings is json in a decode list: BizTalk's JSON Decoder, which reads
// no schema and leaves the rest to the XML disassembler.
type DecoderSettings struct {
	Root string `yaml:"root,omitempty" alone:"true" doc:"The root element, as namespace#Name. By default, the object's only member."`
}

// decoder implements stage.Decoder and stage.Completer. Its root may be nil.
type decoder struct{ root *member }

// NewDecoder implements stage.DecoderSettings.
func (s *DecoderSettings) NewDecoder(stage.Setup) (stage.Decoder, error) {
	if s.Root == "" {
		return decoder{}, nil
	}
	name, err := parseType(s.Root)
	if err != nil {
		return nil, fmt.Errorf("root: %w", err)
	}
	return decoder{newRoot(name, nil)}, nil
}

var prefixDeclaration = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"@xmlns:([^"\\]+)"`) })

// Decode implements stage.Decoder.
func (d decoder) Decode(_ context.Context, in stage.Input, next func(string) io.Writer) error {
	var source input
	if err := source.open(in.Source, withDefaults(stage.Limits{})); err != nil {
		return err
	}
	only, err := source.only()
	if err != nil {
		return err
	}
	l := located{text: source.slice(only.from, only.to), start: source.placeOf(only.from)}
	w := xmlWriter{limits: source.limits, undeclaredMembers: undeclaredMembers{asBizTalk: true, prefixes: map[string]bool{}}}
	for _, found := range prefixDeclaration().FindAllSubmatch(l.text, -1) {
		w.prefixes[string(found[1])] = true
	}
	root, at := d.root, 0
	if root == nil {
		if root, at = w.soleMember(l.text); root == nil {
			return l.place(message.Failf(message.DecodeFailed, "the JSON is not an object with one member, so nothing names its root; give json a root"), span{0, 1})
		}
	}
	xml := w.convert(root, l.text, at)
	if w.fault != nil {
		return l.locate(w.fault, w.faultAt)
	}
	if in.Source.Charset != "" { // the mark overrules the transport's label, which was that of the JSON
		xml = slices.Insert(xml, 0, []byte("\uFEFF")...)
	}
	_, err = next("").Write(xml)
	return err
}

// soleMember returns nil unless the text is an object with one member beside any XML declaration.
func (w *xmlWriter) soleMember(t validText) (sole *member, at int) {
	for name, value := range t.children(0) {
		switch {
		case t[0] != '{' || sole != nil:
			return nil, 0
		case string(t.unquote(name)) != "?xml":
			sole, at = w.undeclared(untyped, t.unquote(name), false), value.from
		}
	}
	return sole, at
}

// Complete implements stage.Completer.
func (decoder) Complete(_ context.Context, _ stage.Source, failure *message.Failure) (stage.Completeness, error) {
	if failure != nil {
		return completenessAfter(failure), nil
	}
	return stage.Complete, nil
}

// EncoderSettings is json in an encode list: BizTalk's JSON Encoder, which follows the XML assembler.
type EncoderSettings struct {
	RemoveOuterEnvelope bool `yaml:"remove_outer_envelope,omitempty" doc:"Write the root's own object, and not one that holds it under its name."`
}

type encoder struct {
	EncoderSettings
	roots roots
}

// NewEncoder implements stage.EncoderSettings.
func (s *EncoderSettings) NewEncoder(setup stage.Setup) (stage.Encoder, error) {
	return &encoder{*s, roots{catalog: setup.Catalog}}, nil
}

// Encode implements stage.Encoder.
func (e *encoder) Encode(_ context.Context, to io.Writer, out stage.Output) (stage.Content, error) {
	xml, err := io.ReadAll(io.LimitReader(out.Source.Open(), xmlscan.DefaultDocumentSize+1))
	if err != nil {
		return stage.Content{}, err
	} else if len(xml) > xmlscan.DefaultDocumentSize {
		return stage.Content{}, message.Failf(message.LimitExceeded, "BizTalk's JSON encoder takes at most 256 MiB; send smaller batches, or use the json assembler, which streams")
	}
	w := jsonWriter{roots: &e.roots, asBizTalk: true}
	defer w.close()
	text, root, err := w.convert(nil, xml, nil)
	if err != nil {
		return stage.Content{}, err
	}
	if !e.RemoveOuterEnvelope {
		text = slices.Concat([]byte("{"+root.quoted+":"), text, []byte("}"))
	}
	_, err = to.Write(text)
	return jsonContent, err
}
