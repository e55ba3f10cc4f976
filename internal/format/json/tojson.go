package json

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
	"github.com/postroom-io/postroom/internal/xsd"
)

// jsonWriter turns one XML document after another into JSON. Close it.
type jsonWriter struct {
	roots     *roots
	limits    xmlscan.Limits
	asBizTalk bool
	scanner   *xmlscan.Scanner
	out       []byte
	fault     *message.Failure
	// entries holds the values that have been written for each element that is open.
	entries []entry
	names   nameIndex
	scratch []byte
	// undeclared holds the elements, and then the attributes, that no schema describes.
	undeclared [2]map[xmlscan.Name]*member
}

// entry is one value of a member. Only the end of its object shows which members are arrays.
type entry struct {
	member *member
	span
	isArray bool
	// group numbers the members in the order in which they first come.
	group int
}

// itemsMark stands for the documents in an envelope. JSON never holds it unescaped.
const itemsMark = "\x00"

// convert appends a document's root, as an object, and returns its member. If
// items is not nil, those names lead to the element that stands for an array of documents.
func (w *jsonWriter) convert(dst, document []byte, items []string) (_ []byte, root *member, _ error) {
	if w.scanner == nil {
		w.scanner = xmlscan.New(nil, xmlscan.Options{Limits: w.limits})
	}
	w.out, w.fault, w.entries = dst, nil, w.entries[:0]
	for w.scanner.Restart(document); w.fault == nil && w.scanner.Next() == xmlscan.Start; {
		if root, w.fault = w.roots.find(w.scanner.Name()); w.fault == nil {
			w.element(root, items)
		}
	}
	if err := xmldoc.ScanError(w.scanner.Err()); err != nil || w.fault == nil {
		return w.out, root, err
	}
	return w.out, nil, w.fault
}

func (w *jsonWriter) close() {
	if w.scanner != nil {
		w.scanner.Close()
		w.scanner = nil
	}
}

func (w *jsonWriter) fail(format string, args ...any) {
	if w.fault == nil {
		w.fault = xmldoc.FailureAt(w.scanner.Where(), message.AssemblyFailed, format, args...)
	}
}

// element writes the value of the current element.
func (w *jsonWriter) element(m *member, items []string) {
	s, c, first, start := w.scanner, m.content, len(w.entries), len(w.out)
	isNil, isEmptyTag := xmldoc.IsNil(s), s.SelfClosed()
	w.attributes(c)
	var text []byte
	hasChildren := false
	for ; s.Next() == xmlscan.Start; hasChildren = true {
		if !s.TextIsSpace() || len(text) > 0 {
			text = append(text, s.Text()...)
		}
		w.child(c, items)
	}
	switch {
	case s.Err() != nil:
		return
	case len(text) > 0:
		text = append(text, s.Text()...)
	case !hasChildren && c.holdsText || !s.TextIsSpace():
		text = s.Text()
	}
	isObject := len(w.entries) > first || len(c.elements) > 0 || !c.holdsText || !w.asBizTalk && (len(c.attributes) > 0 || s.Depth() == 1)
	switch {
	case items != nil && len(items) == 0:
		if w.out = append(w.out, itemsMark...); len(w.entries) > first {
			w.fail("the envelope's body stands for an array, and so can hold nothing but the documents; move the rest of it up in the schema")
		}
	case isNil && len(w.entries) == first && s.Depth() > 1, w.asBizTalk && isEmptyTag && !c.isTyped && !isObject:
		w.out = append(w.out, "null"...)
	case !isObject:
		w.scalar(m, text)
	default:
		if from := len(w.out); isNil {
			w.out = append(w.out, "null"...)
			w.add(c.text, from, false)
		} else if len(text) > 0 {
			w.scalar(c.text, text)
			w.add(c.text, from, false)
		}
		w.object(w.entries[first:], start)
	}
	w.entries = w.entries[:first]
}

func (w *jsonWriter) add(m *member, from int, isArray bool) {
	w.entries = append(w.entries, entry{member: m, span: span{from, len(w.out)}, isArray: isArray})
}

func (w *jsonWriter) attributes(c *content) {
	attrs := w.scanner.Attrs()
	for i := range attrs {
		name, from := attrs[i].Name, len(w.out)
		if name.Space() == xsd.InstanceNamespace && name.Local() != "type" {
			continue
		}
		declared := c.attributes[name]
		m := declared
		if m == nil || w.asBizTalk {
			m = w.findUndeclared(name, true)
		}
		w.scalar(cmp.Or(declared, m), w.scanner.Value(&attrs[i]))
		w.add(m, from, false)
	}
}

func (w *jsonWriter) child(c *content, items []string) {
	name, from := w.scanner.Name(), len(w.out)
	m := c.elements[name]
	if m == nil {
		m = w.findUndeclared(name, false)
	}
	if len(items) > 0 && items[0] == m.name {
		w.element(m, items[1:])
		w.add(m, from, false)
		return
	}
	w.element(m, nil)
	w.add(m, from, m.repeats)
}

func (w *jsonWriter) findUndeclared(name xmlscan.Name, isAttribute bool) *member {
	known, prefix := &w.undeclared[0], ""
	if isAttribute {
		known, prefix = &w.undeclared[1], "@"
	}
	if m := (*known)[name]; m != nil {
		return m
	}
	m := newMember(prefix+memberName(name.Local()), name.Local())
	if m.content = untyped; w.asBizTalk && !isAttribute { // the documents in an envelope have schemas of their own
		if root, failure := w.roots.find(name); failure == nil {
			m = root
		}
	}
	if *known == nil {
		*known = map[xmlscan.Name]*member{}
	}
	if stage.WorthKeeping(len(*known), m.name) {
		(*known)[name] = m
	}
	return m
}

func (w *jsonWriter) scalar(m *member, text []byte) {
	trimmed := datatype.Trim(text)
	switch {
	case m.kind == stringKind:
		w.out, _ = jsontext.AppendQuote(w.out, text) // the scanner gives only UTF-8
	case len(trimmed) == 0:
		w.out = append(w.out, "null"...)
	case m.kind != booleanKind:
		var ok bool
		if w.out, ok = appendJSONNumber(w.out, trimmed); !ok && m.kind == floatKind && datatype.Double.Valid(trimmed) {
			w.out = append(append(append(w.out, '"'), trimmed...), '"') // JSON has no INF or NaN
		} else if !ok {
			w.fail("%s is %s, but its schema makes it a number; correct the value, or the schema", m.quoted, wording.Quote(text))
		}
	case string(trimmed) == "true" || string(trimmed) == "1":
		w.out = append(w.out, "true"...)
	case string(trimmed) == "false" || string(trimmed) == "0":
		w.out = append(w.out, "false"...)
	default:
		w.fail("%s is %s, but its schema makes it true or false; correct the value, or the schema", m.quoted, wording.Quote(text))
	}
}

// object replaces the values that end the output, from start on, with the object that holds them.
func (w *jsonWriter) object(entries []entry, start int) {
	w.names.reset()
	isGrouped := true
	for i := range entries {
		entries[i].group, _ = w.names.add(entries[i].member.name)
		isGrouped = isGrouped && (i == 0 || entries[i-1].group <= entries[i].group)
	}
	if !isGrouped {
		slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.group, b.group) })
	}
	w.scratch = append(w.scratch[:0], w.out[start:]...)
	out := w.out[:start]
	out = append(out, '{')
	for i, e := range entries {
		isFirst, isLast := i == 0 || entries[i-1].group != e.group, i == len(entries)-1 || entries[i+1].group != e.group
		isArray := e.isArray || !isFirst || !isLast
		if i > 0 {
			out = append(out, ',')
		}
		if isFirst {
			if out = append(append(out, e.member.quoted...), ':'); isArray {
				out = append(out, '[')
			}
		}
		if out = append(out, w.scratch[e.from-start:e.to-start]...); isLast && isArray {
			out = append(out, ']')
		}
	}
	out = append(out, '}')
	w.out = out
}
