package xmlpack

import (
	"bytes"
	"slices"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xsd"
)

// comesFromDocuments reports whether the envelope takes the field's value from what it holds.
func (f *field) comesFromDocuments() bool { return f.placed && f.override == nil }

// shared lists the properties in which a batch's documents must agree: those of
// the outermost envelope, and of each inner one that cannot be repeated without
// limit. Any other envelope is closed and opened again where its values change.
func (a *Assembler) shared() (names []message.Name) {
	for level, form := range a.forms {
		for _, f := range form.fields {
			if f.comesFromDocuments() && !slices.Contains(names, f.property) {
				names = append(names, f.property)
			}
		}
		if a.roomAt(level) == xsd.Unbounded {
			break
		}
	}
	return names
}

// offer returns the current document's value for a field.
func (b *Batch) offer(f *field) fieldValue {
	p, isOwn := b.document.own.Lookup(f.property)
	found := isOwn
	if !isOwn {
		p, found = b.document.properties.Lookup(f.property)
	}
	lossless := b.assembler.options.Lossless
	return fieldValue{
		text: p.Value, found: found, provisional: lossless && (isOwn || !f.decisive),
		// What an inner envelope has too would, from here, reach documents that lack it.
		spare: lossless && !f.decisive,
	}
}

func (b *Batch) firstValue(f *field) fieldValue {
	if f.override != nil {
		return fieldValue{text: f.override.Expand(b.document.properties), found: true, counts: f.override.IsCount}
	}
	if !f.placed {
		return fieldValue{}
	}
	value := b.offer(f)
	if !value.found && f.countsIfEmpty {
		return fieldValue{found: true, spare: true, counts: true}
	}
	return value
}

// same compares values as a port groups them, so 1 is 1.0. A lossless assembler
// must keep the spelling too.
func (b *Batch) same(f *field, held, offered string) bool {
	if held == offered || b.assembler.options.Lossless {
		return held == offered
	}
	typed := message.Definition{Type: f.valueType}
	return bytes.Equal(typed.With(held).AppendKey(nil), typed.With(offered).AppendKey(nil))
}

// agreeing counts the open envelopes whose values are the current document's
// too. It must agree with the outermost.
func (b *Batch) agreeing() (int, error) {
	for level, open := range b.open {
		for i, f := range open.form.fields {
			if !f.comesFromDocuments() {
				continue
			}
			switch held, offered := &open.values[i], b.offer(f); {
			case b.same(f, held.text, offered.text):
			case held.provisional != offered.provisional: // the inherited value is the envelope's, and the other overrides it
			case level > 0:
				return level, nil
			case held.provisional: // a later document may yet bring the envelope's value; see settle
			default:
				return 0, message.Failf(message.AssemblyFailed,
					"the document has %s for %s, but earlier ones gave the envelope %s; pack them apart, or give the envelope its own value with set or count",
					wording.Quote(offered.text), f.path, wording.Quote(held.text))
			}
		}
	}
	return len(b.open), nil
}

// settle lets the current document fix the values that it will inherit, and
// reports whether the markup before the documents is now final.
func (b *Batch) settle(f *filling) (final bool) {
	final = true
	for i, field := range f.form.fields {
		held := &f.values[i]
		if held.provisional {
			if offered := b.offer(field); !offered.provisional {
				*held = offered
			} else if offered.text != held.text {
				held.disputed, held.spare = true, true
			}
		}
		final = final && !held.provisional && (!held.counts || !field.ahead)
	}
	return final
}
