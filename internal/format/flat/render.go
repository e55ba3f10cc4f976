package flat

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// renderer turns a parser's items into XML.
type renderer struct {
	*parser
	xml []byte
	// open holds the records that have started, outermost first.
	open []openRecord
	// badValue is the first value that XML cannot hold. Such a value is left out.
	badValue                   *message.Failure
	unescaped, date, attribute []byte
}

type openRecord struct {
	// start and tagEnd are the offsets of its start tag's < and >.
	start, tagEnd int
}

func (r *renderer) render(xml []byte) []byte {
	const manyItems = 1 << 14
	if len(r.items) > manyItems { // growing step by step would take several times the memory
		xml = slices.Grow(xml, r.leastSize()*17/16)
	}
	r.open, r.badValue = r.open[:0], nil
	for i := range r.items {
		it := &r.items[i]
		n := it.node
		if n.kind == recordNode {
			xml = r.renderRecord(xml, it)
			continue
		}
		value := r.text[it.from:it.to]
		if n.isCopied && it.traits&notPlain == 0 {
			xml = n.appendCopy(xml, value)
			continue
		}
		switch value = r.valueOf(it); {
		case len(value) == 0 && n.suppressesEmpty:
		case n.attribute:
			xml = r.renderAttribute(xml, n, value)
		case len(value) == 0:
			xml = append(xml, n.empty...)
		case it.traits&notPlain != 0:
			xml = append(xmlscan.AppendText(append(xml, n.open...), string(value)), n.close...)
		default:
			xml = append(append(append(xml, n.open...), value...), n.close...)
		}
	}
	return xml
}

// valueOf returns a field's value, and notes one that is bad.
func (r *renderer) valueOf(it *item) []byte {
	value := r.text[it.from:it.to]
	if it.traits&hasEscapes != 0 {
		value = r.unescape(it)
	}
	if value = it.node.trim(value); it.canBeBad() {
		return r.convert(it, value)
	}
	return value
}

func (it *item) canBeBad() bool { return it.traits&notPlain != 0 || it.node.dateFormat != "" }

func (r *renderer) renderRecord(xml []byte, it *item) []byte {
	n := it.node
	if it.traits != endsRecord {
		r.open = append(r.open, openRecord{len(xml), len(xml) + len(n.open) - 1})
		return append(xml, n.open...)
	}
	start := r.open[len(r.open)-1].start
	if r.open = r.open[:len(r.open)-1]; n.suppressesEmpty && n.parent != nil && len(xml) == start+len(n.open) {
		return xml[:start]
	}
	return append(xml, n.close...)
}

func (r *renderer) renderAttribute(xml []byte, n *node, value []byte) []byte {
	r.attribute = append(xmlscan.AppendAttrValue(append(r.attribute[:0], n.open...), string(value)), n.close...)
	record := &r.open[len(r.open)-1]
	xml = slices.Insert(xml, record.tagEnd, r.attribute...)
	record.tagEnd += len(r.attribute)
	return xml
}

func (r *renderer) unescape(it *item) []byte {
	n, text := it.node, r.text[it.from:it.to]
	r.unescaped = r.unescaped[:0]
	for len(text) > 0 {
		if it.traits&wrapped != 0 && hasPrefix(text, n.wrap) {
			text = text[len(n.wrap):]
		} else if escape := n.parent.escape; len(text) > len(escape) && hasPrefix(text, escape) {
			text = text[len(escape):]
		}
		_, size := utf8.DecodeRune(text)
		r.unescaped, text = append(r.unescaped, text[:size]...), text[size:]
	}
	return r.unescaped
}

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

// trim removes a field's padding. A number that is all zeros keeps one, and a date keeps its own.
func (n *node) trim(value []byte) []byte {
	if len(n.pad) == 1 && !n.rightJustified && n.pad != "0" {
		end := len(value)
		for end > 0 && value[end-1] == n.pad[0] {
			end--
		}
		return value[:end]
	}
	trimmed := bytes.TrimRight(value, n.pad)
	if n.rightJustified {
		trimmed = bytes.TrimLeft(value, n.pad)
	}
	switch {
	case n.pad != "0":
	case len(trimmed) == 0 && n.isNumeric():
		return value[:min(1, len(value))]
	case len(trimmed) > 0 && n.dateFormat != "":
		return value
	}
	return trimmed
}

// convert checks a value's characters, and turns a date into XSD's form.
func (r *renderer) convert(it *item, value []byte) []byte {
	n := it.node
	for rest := value; len(rest) > 0; {
		if rest[0] >= ' ' && rest[0] < utf8.RuneSelf {
			rest = rest[1:]
			continue
		}
		c, size := utf8.DecodeRune(rest)
		switch {
		case c == utf8.RuneError && size == 1:
			return r.refuse(it, message.BadEncoding, "%s holds the byte 0x%02X, which is not UTF-8; save the file as UTF-8, or give the schema its codepage, such as 1252", n.label(), rest[0])
		case c == 0:
			return r.refuse(it, message.BadEncoding, "%s holds a NUL, which XML cannot; remove it or, if the file is UTF-16, give the schema codepage 1200", n.label())
		case !xmlscan.IsChar(c):
			return r.refuse(it, message.MalformedFlat, "%s holds the character %U, which XML cannot; remove it", n.label(), c)
		}
		rest = rest[size:]
	}
	if n.dateFormat == "" || len(bytes.TrimSpace(value)) == 0 {
		return value
	}
	var err error
	if r.date, err = appendISODate(r.date[:0], n, value); err != nil {
		return r.refuse(it, message.MalformedFlat, "%s is %s, which is no date in the form %s; correct it, or the schema's datetime_format", n.label(), wording.Quote(value), n.dateFormat)
	}
	return r.date
}

func (r *renderer) refuse(it *item, code message.Code, format string, args ...any) (nothing []byte) {
	if r.badValue == nil {
		r.badValue = r.locate(message.Failf(code, format, args...), it.node, int(it.from), int(it.to))
	}
	return nil
}

// leastSize is about how large the items would be as XML.
func (p *parser) leastSize() (size int) {
	for _, it := range p.items {
		if value := it.node.trim(p.text[it.from:it.to]); len(value) > 0 {
			size += len(it.node.open) + len(value) + len(it.node.close)
		} else if !it.node.suppressesEmpty {
			size += len(it.node.open)
		}
	}
	return size
}

// relocate moves a failure that was found in the XML to the text that it came from.
func (r *renderer) relocate(failure *message.Failure) *message.Failure {
	at := 0
	for _, step := range strings.Split(failure.Path, "/")[min(2, strings.Count(failure.Path, "/")+1):] {
		name, position, _ := strings.Cut(strings.TrimSuffix(step, "]"), "[")
		count, _ := strconv.Atoi(position) // 0 where it is the first
		child := r.child(at, name, max(1, count))
		if child < 0 {
			break
		}
		at = child
	}
	it := r.items[at]
	if it.node.kind == recordNode {
		it.to = int32(r.pos)
	}
	for i := range failure.More {
		failure.More[i] = *r.relocate(&failure.More[i])
	}
	return r.locate(failure, it.node, int(it.from), int(it.to))
}

// child finds the item of the record at an index that a step of a path names, or returns -1.
func (r *renderer) child(record int, name string, position int) int {
	parent := r.items[record].node
	local, isAttribute := strings.CutPrefix(name, "@")
	for i := record + 1; parent.kind == recordNode && r.items[i].node != parent; i++ {
		it := r.items[i]
		n := it.node
		isLeftOut := n.suppressesEmpty && n.kind == fieldNode && len(n.trim(r.text[it.from:it.to])) == 0
		if n.parent == parent && it.traits != endsRecord && n.name.Local() == local && n.attribute == isAttribute && !isLeftOut {
			if position--; position == 0 {
				return i
			}
		}
	}
	return -1
}
