package xmlpack

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/spool"
	"github.com/postroom-io/postroom/internal/stage"
)

// Batch writes documents into one outermost envelope as they come, in memory
// that follows the largest of them. It is for one goroutine. Its output is
// whole only once Close has succeeded.
type Batch struct {
	assembler *Assembler
	tempDir   string
	charset   charset
	sink      io.Writer
	// notation is nil where the output is XML.
	notation Notation
	// encoded is nil until the output has begun.
	encoded  io.WriteCloser
	document document
	// open holds the envelopes being written, outermost first.
	open  []*filling
	count int
	// err is the first fault after which the output cannot be completed.
	err error
}

// filling is one envelope being written. Documents wait in a spool while the
// markup before them may still change.
type filling struct {
	form   *form
	values []fieldValue
	count  int // of the documents at any depth
	occupancy
	// out is the envelope around it, or the batch's output.
	out     io.Writer
	waiting *spool.Buffer
	// separator goes before each document or envelope within.
	separator []byte
}

// NewBatch implements stage.Batcher. The result is a *Batch.
func (a *Assembler) NewBatch(w io.Writer, tempDir string) stage.Batch { return a.newBatch(w, tempDir) }

// Notation spells a batch in another language than XML, in UTF-8.
type Notation interface {
	// Document returns what stands for one, with all that parts it from the one before.
	Document(xml []byte) ([]byte, error)
	// Envelope takes one that is empty, and returns what stands before and after its documents.
	Envelope(xml []byte) (head, tail []byte, err error)
}

// NewBatchIn is NewBatch in a notation, which needs no envelope for several documents.
func (a *Assembler) NewBatchIn(notation Notation, w io.Writer, tempDir string) *Batch {
	b := a.newBatch(w, tempDir)
	b.notation = notation
	return b
}

func (a *Assembler) newBatch(w io.Writer, tempDir string) *Batch {
	return &Batch{assembler: a, tempDir: tempDir, charset: a.charset, sink: w, document: document{Assembler: a}}
}

// Content implements stage.Batch.
func (b *Batch) Content() stage.Content {
	return stage.Content{MediaType: "application/xml", Charset: b.charset.name}
}

// Count is the number of documents written.
func (b *Batch) Count() int { return b.count }

// Add writes one document. A *message.Failure refuses that document alone:
// nothing of it is written, and others may follow.
func (b *Batch) Add(properties message.Properties, body []byte) error {
	if b.err != nil {
		return b.err
	}
	if b.count > 0 && !b.assembler.HasEnvelope() && b.notation == nil {
		return message.Failf(message.AssemblyFailed, "several documents need an envelope to go in; name one")
	}
	text, err := b.prepare(properties, body)
	if err != nil {
		return err
	}
	kept, err := b.agreeing()
	if err != nil {
		return err
	}
	if kept, err = b.withRoom(kept); err != nil {
		return err
	}
	if b.count == 0 || kept < len(b.open) {
		fresh, err := b.newFillings(kept, 1)
		if err != nil {
			return err
		}
		if b.err = b.reopen(kept, fresh); b.err != nil {
			return b.err
		}
	}
	b.err = b.write(text)
	return b.err
}

func (b *Batch) prepare(properties message.Properties, body []byte) ([]byte, error) {
	if err := b.document.read(properties, body); err != nil {
		return nil, err
	}
	if validator := b.assembler.validator; validator != nil {
		if b.document.demoted { // otherwise errors give the lines that the user has
			body = b.document.text
		}
		if err := validator.Check(bytes.NewReader(body), ""); err != nil {
			return nil, err
		}
	}
	if b.notation != nil {
		return b.notation.Document(b.document.text)
	}
	return b.charset.fit(b.document.text)
}

// newFillings readies the envelopes from a level inwards, and makes sure that
// they could be written with that many documents.
func (b *Batch) newFillings(level, count int) (fresh []*filling, _ error) {
	for _, form := range b.assembler.forms[level:] {
		f := &filling{form: form, values: make([]fieldValue, len(form.fields))}
		if b.notation == nil {
			f.separator = appendNewLine(nil, form.inside.depth)
		}
		for i, field := range form.fields {
			f.values[i] = b.firstValue(field)
		}
		if _, _, err := b.markup(f, count); err != nil {
			return nil, err
		}
		fresh = append(fresh, f)
	}
	return fresh, nil
}

func (b *Batch) markup(f *filling, count int) (head, tail []byte, err error) {
	values := slices.Clone(f.values)
	for i := range values {
		if values[i].counts {
			values[i].text = strconv.Itoa(count)
		}
	}
	if head, tail, err = f.form.render(values); err != nil {
		return nil, nil, err
	}
	if b.notation != nil {
		return b.notation.Envelope(slices.Concat(head, tail))
	}
	if head, err = b.charset.fit(head); err != nil {
		return nil, nil, err
	}
	tail, err = b.charset.fit(tail)
	return head, tail, err
}

func (b *Batch) write(text []byte) error {
	b.count++
	for _, f := range b.open {
		if f.count++; f.waiting != nil && b.settle(f) {
			if err := b.release(f); err != nil {
				return err
			}
		}
	}
	out, err := b.next()
	if err == nil {
		_, err = out.Write(text)
	}
	return err
}

// reopen closes all but the outermost kept envelopes, and opens the fresh ones.
func (b *Batch) reopen(kept int, fresh []*filling) (err error) {
	if b.encoded == nil {
		err = b.begin()
	}
	for err == nil && len(b.open) > kept {
		err = b.closeInnermost()
	}
	for _, f := range fresh {
		if err == nil {
			f.out, err = b.next()
			f.waiting, b.open = spool.New(b.tempDir), append(b.open, f)
		}
	}
	return err
}

// next starts a new line in the innermost envelope, and returns where to write it.
func (b *Batch) next() (io.Writer, error) {
	if len(b.open) == 0 {
		return b.encoded, nil
	}
	f := b.open[len(b.open)-1]
	f.occupy(b.childAt(len(b.open) - 1))
	_, err := f.Write(f.separator)
	return f, err
}

func (f *filling) Write(p []byte) (int, error) {
	if f.waiting != nil {
		return f.waiting.Write(p)
	}
	return f.out.Write(p)
}

// release writes the markup before an envelope's documents, and those that waited for it.
func (b *Batch) release(f *filling) error {
	waiting := f.waiting
	defer waiting.Close()
	f.waiting = nil
	head, _, err := b.markup(f, f.count)
	if err == nil {
		_, err = f.out.Write(head)
	}
	if err == nil && waiting.Size() > 0 {
		_, err = io.Copy(f.out, waiting.Reader())
	}
	return err
}

func (b *Batch) closeInnermost() error {
	f := b.open[len(b.open)-1]
	if f.waiting != nil {
		if err := b.release(f); err != nil {
			return err
		}
	}
	_, tail, err := b.markup(f, f.count)
	if err == nil {
		b.open = b.open[:len(b.open)-1]
		_, err = f.out.Write(tail)
	}
	return err
}

func (b *Batch) begin() error {
	options := &b.assembler.options
	var prolog []byte
	if b.charset.needsMark || options.ByteOrderMark && b.charset.isUnicode {
		prolog = append(prolog, "\uFEFF"...)
	}
	if !options.OmitDeclaration {
		prolog = append(prolog, `<?xml version="1.0" encoding="`+b.charset.name+`"?>`+"\n"...)
	}
	if options.Instructions != "" {
		prolog = append(prolog, options.Instructions+"\n"...)
	}
	prolog, err := b.charset.fit(prolog)
	if err == nil {
		b.encoded = b.charset.writer(b.sink)
		_, err = b.encoded.Write(prolog)
	}
	return err
}

// Close writes the trailers. With no document it writes empty envelopes.
func (b *Batch) Close() error {
	if b.err == nil {
		b.err = b.finish()
	}
	err := b.err
	b.Discard()
	return err
}

func (b *Batch) finish() error {
	if b.count == 0 {
		if !b.assembler.HasEnvelope() {
			return message.Failf(message.EmptyInput, "there is no document, and no envelope to write without one")
		}
		b.document.properties, b.document.own = message.Context(nil), nil
		fresh, err := b.newFillings(0, 0)
		if err == nil {
			err = b.reopen(0, fresh)
		}
		if err != nil {
			return err
		}
	}
	if err := b.reopen(0, nil); err != nil {
		return err
	}
	if _, err := io.WriteString(b.encoded, "\n"); err != nil {
		return err
	}
	return b.encoded.Close()
}

// Discard frees what an unfinished batch holds. After Close it does nothing.
func (b *Batch) Discard() {
	for _, f := range b.open {
		if f.waiting != nil {
			_ = f.waiting.Close() // its contents are of no more use
		}
	}
	b.document.close()
	b.open, b.err = nil, errors.New("the batch has ended")
}
