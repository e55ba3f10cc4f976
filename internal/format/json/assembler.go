package json

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/format/xmlpack"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// WriteSettings is the json section of a send pipeline.
type WriteSettings struct {
	Layout `yaml:",inline"`
	Lines  bool `yaml:"lines,omitempty" doc:"Write a batch as JSON lines, and not as an array."`
}

var (
	jsonContent  = stage.Content{MediaType: "application/json", Charset: "UTF-8"}
	linesContent = stage.Content{MediaType: "application/x-ndjson", Charset: "UTF-8"}
)

// roots compiles each type when it is first written. It is safe for concurrent use.
type roots struct {
	catalog   *catalog.Catalog
	preferred xmldoc.TypeList
	known     sync.Map // of xmlscan.Name to *member
}

func (r *roots) find(name xmlscan.Name) (*member, *message.Failure) {
	cached, _ := r.known.Load(name)
	if m, ok := cached.(*member); ok {
		return m, nil
	}
	t, failure := xmldoc.ResolveType(r.catalog, name, r.preferred)
	if failure != nil && failure.Code == message.UnknownType {
		return newRoot(name, nil), nil // senders choose such names, so keeping them would be a leak
	}
	if failure == nil {
		_, failure = xmldoc.SchemaOf(t)
	}
	if failure != nil {
		return nil, failure
	}
	m := newRoot(name, t.Declaration())
	r.known.Store(name, m)
	return m, nil
}

// assembler implements stage.Assembler and stage.Batcher. The XML assembler does
// all but the notation: it demotes, validates, and fills in the envelope.
type assembler struct {
	xml     *xmlpack.Assembler
	roots   roots
	limits  xmlscan.Limits
	items   []string
	isLines bool
}

// NewAssembler implements stage.AssemblerSettings.
func (s *WriteSettings) NewAssembler(setup stage.Setup, writing stage.Writing) (stage.Assembler, error) {
	envelope, items, err := s.resolve(setup.Catalog)
	switch {
	case err != nil:
		return nil, err
	case s.Lines && items != nil:
		return nil, errors.New("JSON lines have nothing around them; remove lines, or items and envelope")
	case writing.Charset != "" && !slices.Contains([]string{"UTF-8", "UTF8"}, strings.ToUpper(writing.Charset)):
		return nil, errors.New("JSON is always written in UTF-8; remove charset")
	}
	a := &assembler{roots: roots{catalog: setup.Catalog}, limits: writing.Limits.Scanner(), items: items, isLines: s.Lines}
	settings := xmlpack.Settings{Writing: writing, OmitDeclaration: true}
	settings.AllowUnrecognized = writing.AllowUnrecognized || len(setup.Catalog.Types()) == 0 && !writing.Validate
	if settings.Lossless = writing.Lossless && envelope != nil; envelope != nil { // it would otherwise pick an envelope
		settings.Envelopes, a.roots.preferred = []string{xmldoc.ExactName(envelope)}, xmldoc.TypeList{envelope}
	}
	if a.xml, err = xmlpack.New(setup.Catalog, settings); err != nil {
		return nil, err
	}
	documents, err := xmldoc.NewTypeList(setup.Catalog, writing.Documents)
	a.roots.preferred = append(a.roots.preferred, documents...)
	return a, err
}

// Assemble implements stage.Assembler. Unless there are items, the document is all of the output.
func (a *assembler) Assemble(w io.Writer, properties message.Properties, body []byte) (stage.Content, error) {
	b := a.newBatch(w, "", a.items != nil)
	defer b.Discard()
	if err := b.Add(properties, body); err != nil {
		return stage.Content{}, err
	}
	return b.Content(), b.Close()
}

// Batching implements stage.Batcher.
func (a *assembler) Batching() (stage.Batching, error) {
	if a.xml.HasEnvelope() {
		return a.xml.Batching()
	}
	return stage.Batching{}, nil
}

// NewBatch implements stage.Batcher.
func (a *assembler) NewBatch(w io.Writer, tempDir string) stage.Batch {
	return a.newBatch(w, tempDir, !a.isLines)
}

// batch implements stage.Batch and xmlpack.Notation. It puts each document on a line of its own.
type batch struct {
	*xmlpack.Batch
	assembler *assembler
	sink      io.Writer
	writer    jsonWriter
	text      []byte
	// head and tail stand around the documents where no envelope does.
	head, tail           string
	beforeFirst, between string
	isEnded              bool
}

func (a *assembler) newBatch(w io.Writer, tempDir string, isArray bool) *batch {
	b := &batch{assembler: a, sink: w, writer: jsonWriter{roots: &a.roots, limits: a.limits}, between: "\n"}
	if b.Batch = a.xml.NewBatchIn(b, w, tempDir); !isArray {
		return b
	}
	if b.beforeFirst, b.between = "\n", ",\n"; !a.xml.HasEnvelope() {
		for _, name := range a.items {
			b.head += "{" + quoteName(name) + ":"
		}
		b.head, b.tail = b.head+"[", "]"+strings.Repeat("}", len(a.items))+"\n"
	}
	return b
}

// Document implements xmlpack.Notation.
func (b *batch) Document(xml []byte) (_ []byte, err error) {
	if b.text = append(b.text[:0], b.between...); b.Count() == 0 {
		b.text = append(b.text[:0], b.head+b.beforeFirst...)
	}
	b.text, _, err = b.writer.convert(b.text, xml, nil)
	return b.text, err
}

// Envelope implements xmlpack.Notation.
func (b *batch) Envelope(xml []byte) (head, tail []byte, err error) {
	text, _, err := b.writer.convert(nil, xml, b.assembler.items)
	head, tail, _ = bytes.Cut(text, []byte(itemsMark))
	return slices.Concat(head, []byte("[")), slices.Concat([]byte("\n]"), tail), err
}

// Content implements stage.Batch.
func (b *batch) Content() stage.Content {
	if b.assembler.isLines {
		return linesContent
	}
	return jsonContent
}

// Close implements stage.Batch. With no document it writes an empty array, or no lines.
func (b *batch) Close() error {
	defer b.Discard()
	last := b.head + b.tail
	if b.Count() > 0 || b.assembler.xml.HasEnvelope() || b.isEnded {
		if err := b.Batch.Close(); err != nil {
			return err
		}
		last = b.tail
	}
	_, err := io.WriteString(b.sink, last)
	return err
}

// Discard implements stage.Batch.
func (b *batch) Discard() {
	b.Batch.Discard()
	b.writer.close()
	b.isEnded = true
}
