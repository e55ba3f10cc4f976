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

// renderer turns a parser's items into a draft of their XML.
type renderer struct {
	*parser
	// isAlone is set for a document that was suspended alone.
	isAlone    bool
	draft, xml []byte
	// open holds the records that have started, outermost first.
	open []openRecord
	// badValue is the first value that XML cannot hold. Such a value is left out.
	badValue                            *message.Failure
	unescaped, date, escaped, attribute []byte
}

// openRecord has the offsets in the draft of a record's start, of the end of its attributes, and of its content if it has none of those.
type openRecord struct{ start, tagEnd, content int }

func (r *renderer) render() {
	draft, items := r.draft[:0], r.items
	if len(items) > manyItems {
		draft = slices.Grow(draft, headSize*len(items)+int(items[len(items)-1].to-items[0].from))
	}
	r.open, r.badValue = r.open[:0], nil
	for i := 0; i < len(items); i++ {
		if items[i].node.isCopied {
			var count int
			draft, count = copyFields(draft, r.text, items[i:])
			i += count // the end of a record is always left
		}
		if it := &items[i]; it.node.kind == recordNode {
			draft = r.renderRecord(draft, it)
		} else {
			draft = r.renderField(draft, it)
		}
	}
	r.draft = draft
}

// With manyItems, a buffer that grew step by step would take several times the memory.
const manyItems = 1 << 14

// expand makes the XML of the draft.
func (r *renderer) expand(ms markups) {
	if r.xml = r.xml[:0]; len(r.items) > manyItems {
		r.xml = slices.Grow(r.xml, r.leastSize()*17/16)
	}
	r.xml = ms.expand(r.xml, r.draft)
}

func (r *renderer) renderField(draft []byte, it *item) []byte {
	n, value := it.node, r.valueOf(it)
	switch {
	case len(value) == 0 && n.suppressesEmpty:
		return draft
	case n.attribute:
		return r.renderAttribute(draft, n, value)
	case len(value) == 0:
		return appendHead(draft, n.markup+emptyField, 0)
	case it.traits&notPlain != 0:
		r.escaped = xmlscan.AppendText(r.escaped[:0], string(value))
		value = r.escaped
	}
	return appendPiece(draft, n.markup+wholeField, value)
}

// valueOf returns a field's value, and notes one that is bad.
func (r *renderer) valueOf(it *item) []byte {
	value := r.text[it.from:it.to]
	if it.traits&hasEscapes != 0 {
		value = r.unescape(it)
	}
	if value = it.node.trim(value); it.traits&notPlain != 0 || it.node.dateFormat != "" {
		return r.convert(it, value)
	}
	return value
}

func (r *renderer) renderRecord(draft []byte, it *item) []byte {
	n, start := it.node, len(draft)
	switch {
	case it.traits == endsRecord:
	case n.hasAttributes:
		r.open = append(r.open, openRecord{start, start + headSize, start + 2*headSize})
		return appendHead(appendHead(draft, n.markup+beforeAttributes, 0), n.markup+afterAttributes, 0)
	default:
		r.open = append(r.open, openRecord{start: start, content: start + headSize})
		return appendHead(draft, n.markup+recordStartTag, 0)
	}
	record := r.open[len(r.open)-1]
	if r.open = r.open[:len(r.open)-1]; n.suppressesEmpty && n.parent != nil && len(draft) == record.content {
		return draft[:record.start]
	}
	return appendHead(draft, n.markup+recordEndTag, 0)
}

func (r *renderer) renderAttribute(draft []byte, n *node, value []byte) []byte {
	r.escaped = xmlscan.AppendAttrValue(r.escaped[:0], string(value))
	r.attribute = appendPiece(r.attribute[:0], n.markup+wholeField, r.escaped)
	record := &r.open[len(r.open)-1]
	draft = slices.Insert(draft, record.tagEnd, r.attribute...)
	record.tagEnd += len(r.attribute)
	return draft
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
		case c == utf8.RuneError && size == 1 && r.isAlone:
			return r.refuse(it, message.BadEncoding, "%s holds the byte 0x%02X, which is not UTF-8; save it as UTF-8, which a document by itself is whatever the schema's codepage", n.label(), rest[0])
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
