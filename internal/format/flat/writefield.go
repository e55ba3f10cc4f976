package flat

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/wording"
)

// valueOf returns a field's text as it is to be written, but for padding, quotes and escapes.
func (w *writer) valueOf(n *node, index int) []byte {
	if e := &w.elements[index]; e.firstChild != 0 || e.firstAttribute != 0 {
		w.fail(n, "%s holds elements or attributes, and takes only text; remove them", n.label())
	}
	value := w.textOf(index)
	for i := range w.fills {
		if f := &w.fills[i]; f.field == n && !f.isUsed {
			if f.isUsed = true; f.overrides || len(value) == 0 && (w.invents || index != 0) {
				value = []byte(xmldoc.InNodeType(f.text, n.simple))
			}
		}
	}
	if len(value) == 0 {
		value = n.constant
	}
	if n.dateFormat != "" && len(bytes.TrimSpace(value)) > 0 {
		date, err := formatDate(n, value)
		if err != nil {
			w.fail(n, "%s is %s, which cannot be written as %s: %v; correct it", n.label(), wording.Quote(value), n.dateFormat, err)
		}
		value = []byte(date)
	}
	if n.changeCase != nil {
		value = n.changeCase(value)
	}
	if w.sizer.encoding != nil {
		for _, r := range string(value) {
			if r >= utf8.RuneSelf && w.sizer.size(r) == 0 {
				w.fail(n, "%s holds %q (%U), which %s lacks; remove it, or choose a character set that has it", n.label(), r, r, w.sizer.name)
			}
		}
	}
	return value
}

// stopAt returns the delimiter that a reader would find at the start of the rest of a value, or nil.
func stopAt(n *node, rest []byte) *delimiter {
	if n.classes[rest[0]]&startsStop == 0 {
		return nil
	}
	for _, d := range n.stops {
		pattern := strings.ReplaceAll(d.pattern, "\n", "")
		switch {
		case d.pattern[0] == '\n' && (rest[0] == '\n' || rest[0] == '\r'):
			return d
		case d.pattern[0] == '\n':
		case hasPrefix(rest, d.pattern), hasPrefix(rest, d.text):
			return d
		case len(rest) < len(pattern) && strings.HasPrefix(string(rest)+d.pattern, d.pattern): // with the delimiter that follows
			return d
		}
	}
	return nil
}

func (w *writer) delimitedField(n *node, value []byte) {
	escape, escaped := n.parent.escape, w.escaped[:0]
	for i, c := range value {
		rest := value[i:]
		switch {
		case n.wrap != "" && c == n.wrap[0] && hasPrefix(rest, n.wrap):
			escaped = append(escaped, cmp.Or(escape, n.wrap)...)
		case n.classes[c]&(startsStop|startsEscape) == 0:
		case escape != "" && hasPrefix(rest, escape):
			escaped = append(escaped, escape...)
		case n.wrap != "" || stopAt(n, rest) == nil:
		case escape != "":
			escaped = append(escaped, escape...)
		default:
			w.fail(n, "%s is %s, which holds the delimiter, %s; remove that, or give the field a wrap_char or its record an escape_char",
				n.label(), wording.Quote(value), stopAt(n, rest))
			return
		}
		escaped = append(escaped, c)
	}
	w.escaped, w.out = escaped, append(w.out, n.wrap...)
	padding := 0
	if n.minLength > 0 && n.pad != "" {
		padding = n.minLength - utf8.RuneCount(value)
	}
	w.writePadded(n, escaped, padding)
	w.out = append(w.out, n.wrap...)
}

func (w *writer) writePadded(n *node, value []byte, padding int) {
	if !n.rightJustified {
		w.out = append(w.out, value...)
	}
	for pad := cmp.Or(n.pad, " "); padding > 0; padding-- {
		w.out = append(w.out, pad...)
	}
	if n.rightJustified {
		w.out = append(w.out, value...)
	}
}

func (w *writer) positionalField(n *node, value []byte) {
	positions := w.sizer.positionsIn(value, n.schemaOptions)
	if positions > n.length { // what would have been padding is no loss
		value = n.trim(value)
		positions = w.sizer.positionsIn(value, n.schemaOptions)
	}
	pad, _ := utf8.DecodeRuneInString(cmp.Or(n.pad, " "))
	padSize := w.sizer.positions(pad, n.schemaOptions)
	if positions > n.length || (n.length-positions)%padSize != 0 {
		w.fail(n, "%s takes %s, and %s has %d; shorten it, or raise its pos_length", n.label(), positionCount(n, n.length), wording.Quote(value), positions)
		return
	}
	for i := range value {
		if d := stopAt(n, value[i:]); d != nil {
			w.fail(n, "%s is %s, which holds the delimiter, %s; remove that", n.label(), wording.Quote(value), d)
			return
		}
	}
	for range n.offset / w.sizer.positions(' ', n.schemaOptions) {
		w.out = append(w.out, ' ')
	}
	w.writePadded(n, value, (n.length-positions)/padSize)
}

// placeTag writes a positional record's tag over the padding at its offset, unless a field holds it already.
func (w *writer) placeTag(r *node, start int) {
	at := start
	for skipped := 0; skipped < r.tagOffset; {
		if at == len(w.out) {
			w.out = append(w.out, ' ')
		}
		c, size := utf8.DecodeRune(w.out[at:])
		at, skipped = at+size, skipped+w.sizer.positions(c, r.schemaOptions)
	}
	if hasPrefix(w.out[at:], r.tag) {
		return
	}
	end := at
	for wanted := w.sizer.positionsIn([]byte(r.tag), r.schemaOptions); wanted > 0 && end < len(w.out); {
		c, size := utf8.DecodeRune(w.out[end:])
		if c != ' ' && !slices.ContainsFunc(r.fields(), func(n *node) bool { return n.pad == string(c) }) {
			w.fail(r, "%s has a value where its tag %q belongs, at offset %d; leave that field empty, or give it the tag", r.label(), r.tag, r.tagOffset)
			return
		}
		end, wanted = end+size, wanted-w.sizer.positions(c, r.schemaOptions)
	}
	w.out = slices.Replace(w.out, at, end, []byte(r.tag)...)
}
