package xpath

import (
	"slices"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

// Builder makes documents, one after another, in the same memory.
type Builder struct {
	doc  Document
	open int32 // the element whose content is being added

	// Labels outlast a document. follower[l] came after label l the last time,
	// and is tried before the map.
	labelIndex map[label]int32
	follower   []int32
	previous   int32
}

// The labels that every builder starts with.
const (
	rootLabel = iota
	textLabel
	rawTextLabel
	commentLabel
)

const (
	maxKeptLabels = 4096
	// recordSize is the size of a record in bytes.
	recordSize = 24
)

// Reset starts a document, and ends the life of the previous one's nodes.
// Strings taken from it stay good. size is that of the XML to come, or 0.
func (b *Builder) Reset(size int) {
	d := &b.doc
	if d.labels == nil || len(d.labels) > maxKeptLabels {
		d.labels = []label{{name: noName, kind: Root}, {name: noName, kind: Text}, {name: noName, kind: Text, raw: true}, {name: noName, kind: Comment}}
		b.labelIndex, b.follower = map[label]int32{}, make([]int32, len(d.labels))
	}
	// Room that is never used costs address space only, whereas growth would copy.
	if cap(d.records) < size/10 {
		d.records = make([]record, 0, size/10)
	}
	*d = Document{
		records:  append(d.records[:0], record{parent: -1}),
		labels:   d.labels,
		text:     freshRoom(d.text, size),
		values:   freshRoom(d.values, size/4),
		bindings: append(d.bindings[:0], binding{xmlscan.Binding{Prefix: "xml", URI: xmlscan.XMLNamespace}, -1}),
	}
	b.open, b.previous = 0, rootLabel
}

// freshRoom returns an empty slice with room for size bytes that overwrites none of used.
func freshRoom(used []byte, size int) []byte {
	if cap(used)-len(used) < size {
		return make([]byte, 0, max(size, chunkSize))
	}
	return used[len(used):]
}

// Size is the memory that the document takes so far.
func (b *Builder) Size() int {
	return len(b.doc.records)*recordSize + len(b.doc.text) + len(b.doc.values) + len(b.doc.bindings)*2*recordSize
}

func (b *Builder) intern(name xmlscan.Name, prefix string, kind NodeKind) int32 {
	at := b.follower[b.previous]
	if l := &b.doc.labels[at]; l.name != name || l.kind != kind || l.prefix != prefix {
		key := label{name: name, prefix: prefix, kind: kind}
		var known bool
		if at, known = b.labelIndex[key]; !known {
			at = int32(len(b.doc.labels))
			b.doc.labels, b.follower, b.labelIndex[key] = append(b.doc.labels, key), append(b.follower, 0), at
		}
		b.follower[b.previous] = at
	}
	b.previous = at
	return at
}

func (b *Builder) add(label, scope int32, from, to int) {
	d := &b.doc
	d.records = append(d.records, record{})
	r := &d.records[len(d.records)-1]
	r.label, r.parent, r.end, r.scope, r.from, r.to = label, b.open, int32(len(d.records)), scope, uint32(from), uint32(to)
}

// Start opens an element. Its declarations and attributes come next.
func (b *Builder) Start(name xmlscan.Name, prefix string) {
	b.add(b.intern(name, prefix, Element), b.doc.records[b.open].scope, len(b.doc.text), 0)
	b.open = int32(len(b.doc.records) - 1)
}

// Declare adds a namespace declaration to the open element.
func (b *Builder) Declare(declaration xmlscan.Binding) {
	element := &b.doc.records[b.open]
	b.doc.bindings = append(b.doc.bindings, binding{declaration, element.scope})
	element.scope = int32(len(b.doc.bindings) - 1)
}

// Attribute adds an attribute to the open element.
func (b *Builder) Attribute(name xmlscan.Name, prefix, value string) {
	b.addValue(b.intern(name, prefix, Attribute), value)
}

// Comment adds a comment.
func (b *Builder) Comment(text string) { b.addValue(commentLabel, text) }

// Instruction adds a processing instruction.
func (b *Builder) Instruction(target, data string) {
	b.addValue(b.intern(xmlscan.NewName("", target), "", Instruction), data)
}

func (b *Builder) addValue(label int32, value string) {
	from := len(b.doc.values)
	b.doc.values = append(b.doc.values, value...)
	b.add(label, 0, from, len(b.doc.values))
}

// Text adds text, joining it to any just before. See Node.IsRaw for raw.
func (b *Builder) Text(text string, raw bool) {
	if text == "" {
		return
	}
	d, label := &b.doc, int32(textLabel)
	if raw {
		label = rawTextLabel
	}
	from := len(d.text)
	d.text = append(d.text, text...)
	if last := &d.records[len(d.records)-1]; last.label == label && last.parent == b.open {
		last.to = uint32(len(d.text))
	} else {
		b.add(label, 0, from, len(d.text))
	}
}

// End closes the open element.
func (b *Builder) End() {
	element := &b.doc.records[b.open]
	element.end, element.to = int32(len(b.doc.records)), uint32(len(b.doc.text))
	b.open = element.parent
}

// Finish returns the document, which is good until the next Reset.
func (b *Builder) Finish() *Document {
	b.End()
	b.open = 0
	return &b.doc
}

// Fragment returns the document as a result tree fragment that outlasts Reset.
// One that is plain text takes no tree.
func (b *Builder) Fragment(e *Env) Value {
	d := b.Finish()
	e.Step(b.Size() / bytesPerStep)
	e.Hold(b.Size())
	if len(d.records) == 1 || len(d.records) == 2 && d.records[1].label == textLabel {
		return TextFragment(view(d.text))
	}
	return b.Tree(e)
}

// Tree is Fragment that always makes a tree.
func (b *Builder) Tree(e *Env) Value {
	d := b.Finish()
	kept := *d
	kept.records, kept.bindings, kept.Order = slices.Clone(d.records), slices.Clone(d.bindings), e.NextOrder()
	return Value{kind: Fragment, text: view(d.text), nodes: []Node{kept.Root()}}
}
