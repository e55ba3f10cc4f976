// Package json reads JSON as XML documents, and writes XML documents as JSON.
package json

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/format/xmlsplit"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// ReadSettings is the json section of a receive pipeline.
type ReadSettings struct {
	Root   string `yaml:"root,omitempty" alone:"true" doc:"The type that each document becomes."`
	Layout `yaml:",inline"`
}

// Layout says where the documents stand, if not at the top.
type Layout struct {
	Items    string `yaml:"items,omitempty" doc:"The path of the array that holds the documents, such as /orders."`
	Envelope string `yaml:"envelope,omitempty" doc:"The envelope type of the object around that array. Its Body XPath gives items."`
}

// resolve returns the envelope's type, or nil, and the names on the way to the items.
func (l Layout) resolve(cat *catalog.Catalog) (envelope *catalog.Type, items []string, err error) {
	if items, err = ParseItems(l.Items); err != nil {
		return nil, nil, fmt.Errorf("items: %w", err)
	} else if l.Envelope == "" {
		return nil, items, nil
	}
	if envelope, err = xmldoc.FindType(cat, l.Envelope); err != nil {
		return nil, nil, fmt.Errorf("envelope: %w", err)
	}
	if len(envelope.Body) < 2 || slices.ContainsFunc(envelope.Body[1:], func(s catalog.Step) bool { return s.Local == "" }) {
		return nil, nil, fmt.Errorf("envelope: %s needs a Body XPath that names an element below its root, which stands for the array", envelope.Name)
	}
	var body []string
	for _, step := range envelope.Body[1:] {
		body = append(body, memberName(step.Local))
	}
	if items != nil && !slices.Equal(items, body) {
		return nil, nil, fmt.Errorf("items: the Body XPath of %s puts them in %s; leave items out, or correct the schema", envelope.Name, pointerTo(body))
	}
	return envelope, body, nil
}

// plainEnvelope is the root of an envelope that has no schema, for the paths of promote.
const plainEnvelope = "Envelope"

// disassembler implements stage.Disassembler and stage.Completer.
type disassembler struct {
	recoverable bool
	limits      stage.Limits
	items       []string
	// envelope is nil without items.
	document, envelope *reading
}

// reading is how the values of one type are read.
type reading struct {
	root *member
	kind *stage.Kind
	// inspector is nil where it would find no value and no fault.
	inspector stage.Inspector
}

func withDefaults(limits stage.Limits) stage.Limits {
	limits = limits.OrDefaults()
	limits.Depth = min(cmp.Or(limits.Depth, xmlscan.DefaultDepth), deepest-1)
	return limits
}

// parseType reads namespace#Root, or Root alone.
func parseType(text string) (xmlscan.Name, error) {
	at := strings.LastIndexByte(text, '#')
	space, local := text[:max(at, 0)], text[at+1:]
	if !xmlscan.IsNCName(local) || xmldoc.CheckCharacters("root", space) != nil {
		return xmlscan.Name{}, fmt.Errorf("%q is not a type, such as Order or urn:example#Order", text)
	}
	return xmlscan.NewName(space, local), nil
}

// NewDisassembler implements stage.DisassemblerSettings.
func (s *ReadSettings) NewDisassembler(setup stage.Setup, options stage.Reading) (stage.Disassembler, error) {
	if s.Root == "" {
		return nil, errors.New("name the type that each document becomes, as in json: {root: Order}")
	}
	if err := options.Limits.Check(); err != nil {
		return nil, err
	}
	d := &disassembler{recoverable: options.Recoverable, limits: withDefaults(options.Limits)}
	envelope, items, err := s.resolve(setup.Catalog)
	if err != nil {
		return nil, err
	}
	if d.document, err = s.newDocument(setup.Catalog, options); err != nil {
		return nil, err
	}
	if d.items = items; envelope != nil {
		d.envelope, err = newReading(setup.Catalog, envelope.Root, envelope, options)
	} else if items != nil {
		options.Validate = false
		d.envelope, err = newReading(setup.Catalog, xmlscan.NewName("", plainEnvelope), nil, options)
	}
	return d, err
}

func (s *ReadSettings) newDocument(cat *catalog.Catalog, options stage.Reading) (*reading, error) {
	allowed, err := xmldoc.NewTypeList(cat, options.Documents)
	if err != nil {
		return nil, fmt.Errorf("documents: %w", err)
	}
	t, err := xmldoc.FindType(cat, s.Root)
	if err == nil && !allowed.Allows(t) {
		return nil, allowed.Refuse(t, "documents")
	} else if err == nil {
		return newReading(cat, t.Root, t, options)
	}
	name, nameErr := parseType(s.Root)
	isDeclared := func(t *catalog.Type) bool { return t.Name == s.Root || t.Root.Local() == s.Root }
	switch {
	case len(cat.Types()) == 0 && nameErr != nil:
		return nil, fmt.Errorf("root: %w", nameErr)
	case nameErr != nil || slices.ContainsFunc(cat.Types(), isDeclared):
		return nil, fmt.Errorf("root: %w", err)
	case !options.AllowUnrecognized && (len(cat.Types()) > 0 || options.Validate):
		return nil, fmt.Errorf("root: to read it with no schema, allow unrecognized messages; %w", err)
	}
	return newReading(cat, name, nil, options)
}

// newReading takes a nil type where there is no schema.
func newReading(cat *catalog.Catalog, name xmlscan.Name, t *catalog.Type, options stage.Reading) (*reading, error) {
	r := &reading{root: newRoot(name, nil)}
	if options.Documents, options.AllowUnrecognized = nil, true; t != nil {
		if _, failure := xmldoc.SchemaOf(t); failure != nil {
			return nil, failure
		}
		r.root, options.Documents = newRoot(name, t.Declaration()), []string{xmldoc.ExactName(t)}
	}
	inspector, err := xmlsplit.NewInspector(cat, options)
	if err != nil {
		return nil, err
	}
	if r.kind, _, _ = inspector.Inspect([]byte(r.root.open+"/>"), nil); options.Validate || len(r.kind.Properties) > 0 {
		r.inspector = inspector
	}
	return r, nil
}

// Disassemble implements stage.Disassembler.
func (d *disassembler) Disassemble(_ context.Context, in stage.Input, into *stage.Spool) error {
	p := &pass{disassembler: d, spool: into, writer: xmlWriter{limits: d.limits}}
	p.cutter = cutter{items: d.items, skipsBadLines: d.recoverable, document: p.addDocument, envelope: p.closeEnvelope}
	if err := p.cutter.open(in.Source, d.limits); err != nil {
		return err
	}
	if in.Alone != nil {
		only, err := p.cutter.only()
		if err != nil {
			return err
		}
		return p.addDocument(only, nil)
	}
	if d.envelope != nil {
		if err := into.OpenEnvelope(d.envelope.kind); err != nil {
			return err
		}
	}
	return p.cutter.cutAll()
}

// Complete implements stage.Completer. More lines may yet follow an object on one line.
func (d *disassembler) Complete(_ context.Context, source stage.Source, failure *message.Failure) (stage.Completeness, error) {
	if failure != nil {
		return completenessAfter(failure), nil
	}
	var in input
	if err := in.open(source, d.limits); err != nil {
		return stage.Unknown, err
	}
	if first, _, err := in.start(); err != nil {
		return stage.Unknown, err
	} else if first == '[' || d.items != nil {
		return stage.Complete, nil
	}
	// If it is malformed, it was the first of several lines.
	if object, err := in.value(); err == nil && spansLines(in.slice(object.from, object.to)) && in.expectEnd() == nil {
		return stage.Complete, nil
	}
	return stage.Unknown, nil
}

func completenessAfter(failure *message.Failure) stage.Completeness {
	if failure.Code == message.TruncatedJSON {
		return stage.EndsEarly
	}
	return stage.Unknown
}
