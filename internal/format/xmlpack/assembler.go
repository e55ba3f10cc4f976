// Package xmlpack is the XML assembler: it packs documents into envelopes.
package xmlpack

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// Assembler puts documents into envelopes, and properties into both. It
// implements stage.Assembler and stage.Batcher.
type Assembler struct {
	options   Settings
	catalog   *catalog.Catalog
	documents xmldoc.TypeList
	charset   charset
	// validator is nil unless documents are validated.
	validator *xmldoc.Validator
	// fixed holds the values that Set gives by property.
	fixed message.Context
	// forms has one entry for each envelope, outermost first.
	forms []*form
	// carried holds the properties that have a place in some envelope.
	carried   map[message.Name]bool
	demotions sync.Map // of xmlscan.Name to *demotion, made on first use
}

// New checks the settings against the catalog. An error starts with the key at fault.
func New(cat *catalog.Catalog, options Settings) (a *Assembler, err error) {
	if err := options.Limits.Check(); err != nil {
		return nil, err
	}
	options.Limits = options.Limits.OrDefaults()
	a = &Assembler{options: options, catalog: cat, carried: map[message.Name]bool{}}
	if a.documents, err = xmldoc.NewTypeList(cat, options.Documents); err != nil {
		return nil, fmt.Errorf("documents: %w", err)
	}
	if options.Validate {
		if a.validator, err = xmldoc.NewValidator(cat, options.Documents, options.AllowUnrecognized, options.Limits.Scanner()); err != nil {
			return nil, err
		}
	}
	if a.charset, err = findCharset(options.Charset); err != nil {
		return nil, fmt.Errorf("charset: %w", err)
	}
	if a.options.Instructions, err = readInstructions(options.Instructions); err != nil {
		return nil, fmt.Errorf("instructions: %w", err)
	}
	if options.Lossless && len(options.Envelopes) == 0 {
		if options.Envelopes, err = onlyEnvelope(cat); err != nil {
			return nil, err
		}
	}
	for _, name := range options.Envelopes {
		t, err := findEnvelope(cat, name)
		if err != nil {
			return nil, fmt.Errorf("envelopes: %w", err)
		}
		a.forms = append(a.forms, newForm(t))
	}
	overrides, fixed, err := xmldoc.Overrides(cat, options.Writing)
	if err != nil {
		return nil, err
	}
	a.fixed = fixed
	if err := a.layOut(overrides); err != nil {
		return nil, fmt.Errorf("envelopes: %w", err)
	}
	for _, o := range overrides {
		if o.NeedsPlace() {
			return nil, fmt.Errorf("%s: no envelope that is built has a place for %s%s", o.Setting(), o.Key, a.places())
		}
	}
	if err := a.unfillable(); err != nil {
		return nil, fmt.Errorf("envelopes: %w", err)
	}
	return a, nil
}

// Assemble implements stage.Assembler.
func (a *Assembler) Assemble(w io.Writer, properties message.Properties, body []byte) (stage.Content, error) {
	batch := a.newBatch(w, "")
	defer batch.Discard()
	if label := a.charsetOf(properties); label != "" {
		var err error
		if batch.charset, err = findCharset(label); err != nil {
			return stage.Content{}, message.Failf(message.AssemblyFailed, "%v", err)
		}
	}
	if err := batch.Add(properties, body); err != nil {
		return stage.Content{}, err
	}
	return batch.Content(), batch.Close()
}

// charsetOf follows BizTalk: the message's target comes before the setting,
// and its source after. Without a declaration to name it, the source's
// character set would be misread.
func (a *Assembler) charsetOf(properties message.Properties) string {
	p, found := properties.Lookup(message.TargetCharset.Name)
	if !found && a.options.Charset == "" && !a.options.OmitDeclaration {
		p, _ = properties.Lookup(message.SourceCharset.Name)
	}
	return p.Value
}

// Batching implements stage.Batcher.
func (a *Assembler) Batching() (stage.Batching, error) {
	if !a.HasEnvelope() {
		return stage.Batching{}, errors.New("a batch needs an envelope to go in; add pipeline: {envelopes: [NAME]}")
	}
	batching := stage.Batching{Capacity: a.capacity(), Shared: a.shared()}
	for _, f := range a.forms[0].fields {
		if f.decisive && a.options.Count == "" && xmldoc.LooksLikeCount(f.property) {
			batching.Warnings = append(batching.Warnings, fmt.Sprintf(
				"the envelope's %[1]s is copied from its documents; if it should count them, give the pipeline count: %[1]s", f.property.Label()))
		}
	}
	return batching, nil
}

// HasEnvelope reports whether a batch can hold more than one document.
func (a *Assembler) HasEnvelope() bool { return len(a.forms) > 0 }

// onlyEnvelope is the envelope to build where none is named.
func onlyEnvelope(cat *catalog.Catalog) ([]string, error) {
	envelopes := xmldoc.EnvelopesAmong(cat.Types())
	switch len(envelopes) {
	case 0:
		return nil, errors.New(`no schema declares an envelope; one needs is_envelope="yes" and a Body XPath`)
	case 1:
		return []string{envelopes[0].Name}, nil
	default:
		return nil, fmt.Errorf("the schemas declare several envelopes; name the one to build, from %s", envelopes)
	}
}

func findEnvelope(cat *catalog.Catalog, name string) (*catalog.Type, error) {
	found, err := cat.Find(name)
	if err != nil {
		return nil, err
	}
	envelopes := xmldoc.EnvelopesAmong(found)
	switch len(envelopes) {
	case 0:
		return nil, fmt.Errorf("%s is not an envelope, as %s gives it no Body XPath", name, found[0].File)
	case 1:
		return envelopes[0], nil
	default:
		return nil, fmt.Errorf("%s has several envelopes; name one of %s", name, envelopes)
	}
}

// readInstructions makes sure that text is processing instructions alone.
func readInstructions(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	// The comment keeps an XML declaration from passing for an instruction.
	s := xmlscan.New(strings.NewReader("<!---->"+text+"<a/>"), xmlscan.Options{})
	defer s.Close()
	if s.Next() == xmlscan.Start {
		if found := string(s.AppendInstructions(nil)); found != "" && s.Skip() == xmlscan.End && s.Next() == xmlscan.Done && s.Err() == nil {
			return found, nil
		}
	}
	return "", fmt.Errorf(`%q is not a processing instruction, such as <?xml-stylesheet href="a.xsl"?>`, text)
}

// layOut builds each envelope's form. An inner envelope's value beats an outer
// one's, so a property's innermost place decides what documents inherit.
func (a *Assembler) layOut(overrides []*xmldoc.Override) error {
	var outer *form
	for _, f := range a.forms {
		if outer != nil && !outer.envelope.Admits(f.envelope.Root) {
			return fmt.Errorf("%s cannot go in %s, which takes only elements in %s", f.envelope.Name, outer.envelope.Name, outer.envelope.Admitted())
		}
		if err := f.layOut(a.catalog, overrides, outer); err != nil {
			return err
		}
		if a.options.IgnoreMaxOccurs {
			f.room = unlimitedRoom
		}
		outer = f
	}
	for _, f := range slices.Backward(a.forms) {
		for _, field := range f.fields {
			if field.placed && field.property != (message.Name{}) {
				a.inferCount(field)
				field.decisive = field.override == nil && !a.carried[field.property]
				a.carried[field.property] = true
			}
		}
	}
	return nil
}

// places says what an override could have named.
func (a *Assembler) places() string {
	var labels []string
	for _, f := range a.forms {
		for _, field := range f.fields {
			if field.placed {
				labels = append(labels, field.path.String())
			}
		}
	}
	if len(labels) == 0 {
		return "; name a node that its schema declares, from the root and outside the body"
	}
	return "; there is " + strings.Join(slices.Compact(labels), ", ")
}
