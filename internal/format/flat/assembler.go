package flat

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// WriteSettings is the flat section of a send pipeline.
type WriteSettings struct {
	Document string `yaml:"document,omitempty" alone:"true" doc:"The type of the flat-file schema. By default, each document's own."`
	Header   string `yaml:"header,omitempty" doc:"The type of the text before the first document, which properties and the schema's defaults fill."`
	Trailer  string `yaml:"trailer,omitempty" doc:"The type of the text after the last document, filled likewise."`
}

// assembler implements stage.Assembler and stage.Batcher.
type assembler struct {
	stage.Writing
	catalog   *catalog.Catalog
	documents xmldoc.TypeList
	// charset has no name unless the pipeline gives one.
	charset charset
	// validator is nil unless documents are validated.
	validator *xmldoc.Validator
	// fixed holds the values that Set gives by property.
	fixed message.Context
	// header and trailer may be nil.
	header, trailer *layout
	slots           []slot
	plans           sync.Map // of xmlscan.Name to *plan, made on first use
}

// slot is a field of the header or trailer that has a value from outside.
type slot struct {
	field *node
	// override is nil where the value is the documents' property.
	override *xmldoc.Override
	property message.Name
	// countsIfEmpty is set where a lossless assembler counts for want of a value.
	countsIfEmpty bool
}

// plan is how to write the documents of one type.
type plan struct {
	*layout
	// demotions lists the fields that a property fills if they are empty.
	demotions []slot
}

// NewAssembler implements stage.AssemblerSettings.
func (s *WriteSettings) NewAssembler(setup stage.Setup, writing stage.Writing) (_ stage.Assembler, err error) {
	if writing.AllowUnrecognized {
		return nil, errors.New("a flat file is written from its schema, so allow_unrecognized has no effect; remove it")
	}
	if err := writing.Limits.Check(); err != nil {
		return nil, err
	}
	writing.Limits = writing.Limits.OrDefaults()
	a := &assembler{Writing: writing, catalog: setup.Catalog}
	if writing.Charset != "" {
		if a.charset, err = findCharset(writing.Charset); err != nil {
			return nil, fmt.Errorf("charset: %w", err)
		}
	}
	if err := a.findDocuments(s.Document); err != nil {
		return nil, err
	}
	if a.header, err = a.findPart(s.Header); err != nil {
		return nil, fmt.Errorf("header: %w", err)
	}
	if a.trailer, err = a.findPart(s.Trailer); err != nil {
		return nil, fmt.Errorf("trailer: %w", err)
	}
	if err := a.findSlots(); err != nil {
		return nil, err
	}
	for _, t := range a.documents {
		if _, err := a.planFor(t.Root); err != nil {
			return nil, fmt.Errorf("document: %w", err)
		}
	}
	return a, nil
}

func (a *assembler) findDocuments(document string) (err error) {
	if document != "" && len(a.Documents) > 0 {
		return errors.New("document names the only type allowed, so documents has no effect; remove one")
	}
	if document != "" {
		t, err := xmldoc.FindType(a.catalog, document)
		if err != nil {
			return fmt.Errorf("document: %w", err)
		}
		a.Documents = []string{xmldoc.ExactName(t)}
	}
	if a.documents, err = xmldoc.NewTypeList(a.catalog, a.Documents); err != nil {
		return fmt.Errorf("documents: %w", err)
	}
	if a.Validate {
		a.validator, err = xmldoc.NewValidator(a.catalog, a.Documents, false, a.Limits.Scanner())
	}
	return err
}

func (a *assembler) findPart(name string) (*layout, error) {
	if name == "" {
		return nil, nil
	}
	t, err := xmldoc.FindType(a.catalog, name)
	if err != nil {
		return nil, err
	}
	return compile(t, delimiters{lineBreak})
}

func (a *assembler) parts() []*layout {
	return slices.DeleteFunc([]*layout{a.header, a.trailer}, func(l *layout) bool { return l == nil })
}

func (a *assembler) findSlots() error {
	overrides, fixed, err := xmldoc.Overrides(a.catalog, a.Writing)
	if err != nil {
		return err
	}
	a.fixed = fixed
	isPart := func(t *catalog.Type) bool {
		return slices.ContainsFunc(a.parts(), func(l *layout) bool { return l.Type == t })
	}
	for _, l := range a.parts() {
		for _, o := range overrides {
			if o.Path != nil {
				a.addSlot(slot{field: l.root.at(o.Path), override: o})
			}
		}
		for _, p := range l.Promotions {
			s := slot{field: l.root.at(p.Path), property: p.Name}
			if i := slices.IndexFunc(overrides, func(o *xmldoc.Override) bool { return o.Property == p.Name }); i >= 0 {
				s.override = overrides[i]
			} else if a.Count == "" && xmldoc.CountsDocuments(a.catalog, p.Name, isPart) {
				if s.countsIfEmpty = a.Lossless; !a.Lossless {
					s.override = &xmldoc.Override{IsCount: true}
				}
			}
			a.addSlot(s)
		}
	}
	for _, o := range overrides {
		if o.NeedsPlace() {
			return fmt.Errorf("%s: no header or trailer has a field for %s; name one of their properties, or a path from the root", o.Setting(), o.Key)
		}
	}
	return nil
}

// addSlot lets an override take a field from the properties.
func (a *assembler) addSlot(s slot) {
	if s.field == nil || slices.ContainsFunc(a.slots, func(other slot) bool { return other.field == s.field && other.override != nil }) {
		return
	}
	if s.override != nil {
		s.override.Placed = true
		a.slots = slices.DeleteFunc(a.slots, func(other slot) bool { return other.field == s.field })
	}
	a.slots = append(a.slots, s)
}

func (a *assembler) planFor(root xmlscan.Name) (*plan, error) {
	cached, _ := a.plans.Load(root)
	if p, ok := cached.(*plan); ok {
		return p, nil
	}
	t, failure := xmldoc.ResolveType(a.catalog, root, a.documents)
	if failure != nil {
		return nil, failure
	}
	if !a.documents.Allows(t) {
		return nil, message.Failf(message.TypeNotAllowed, "the flat file takes %s, and this is %s; map it first, or send it elsewhere", a.documents, t.Name)
	}
	l, err := compile(t, nil)
	if err != nil {
		return nil, message.Failf(message.AssemblyFailed, "%v", err)
	}
	p := &plan{layout: l}
	for _, promotion := range t.Promotions {
		field := l.root.at(promotion.Path)
		isCarried := slices.ContainsFunc(a.slots, func(s slot) bool { return s.property == promotion.Name })
		if field != nil && field.constant == nil && (!isCarried || !a.Lossless) {
			p.demotions = append(p.demotions, slot{field: field, property: promotion.Name})
		}
	}
	a.plans.Store(root, p)
	return p, nil
}

// Assemble implements stage.Assembler.
func (a *assembler) Assemble(w io.Writer, properties message.Properties, body []byte) (stage.Content, error) {
	b := &batch{assembler: a, sink: w, isSingle: true}
	defer b.Discard()
	if err := b.Add(properties, body); err != nil {
		return stage.Content{}, err
	}
	return b.Content(), b.Close()
}

// Batching implements stage.Batcher.
func (a *assembler) Batching() (batching stage.Batching, _ error) {
	if a.header != nil {
		batching.Shared = append(batching.Shared, message.FlatFileHeaderDocument.Name)
	}
	for _, s := range a.slots {
		if s.override != nil || slices.Contains(batching.Shared, s.property) {
			continue
		}
		if batching.Shared = append(batching.Shared, s.property); a.Count == "" && xmldoc.LooksLikeCount(s.property) {
			batching.Warnings = append(batching.Warnings, fmt.Sprintf(
				"%s is copied from the documents' %[2]s; if it should count them, give the pipeline count: %[2]s", s.field.path, s.property.Label()))
		}
	}
	return batching, nil
}

// NewBatch implements stage.Batcher.
func (a *assembler) NewBatch(w io.Writer, tempDir string) stage.Batch {
	return &batch{assembler: a, sink: w, tempDir: tempDir}
}

// charsetFor follows BizTalk: the message's target, the setting, the schema's code page, and then the message's source.
func (a *assembler) charsetFor(l *layout, properties message.Properties) (found charset, err error) {
	p, _ := properties.Lookup(message.TargetCharset.Name)
	switch {
	case p.Value != "":
	case a.charset.name != "":
		return a.charset, nil
	case l.namesCharset:
		return l.charset, nil
	default:
		p, _ = properties.Lookup(message.SourceCharset.Name)
	}
	if found, err = findCharset(cmp.Or(p.Value, utf8Charset.name)); err != nil {
		return found, message.Failf(message.AssemblyFailed, "%v", err)
	}
	return found, nil
}
