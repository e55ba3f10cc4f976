package flat

import (
	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/xmlscan"
	"github.com/postroom-io/postroom/internal/xsd"
)

// tree holds one XML document for the writer, whose order may differ from the XML's. It is reused.
type tree struct {
	scanner *xmlscan.Scanner
	// elements[1] is the root. Index 0 stands for none.
	elements []element
	texts    []byte
}

// element is also an attribute.
type element struct {
	name xmlscan.Name
	// from and to bound its text in texts, if it has no children.
	from, to int
	// firstAttribute and firstChild start lists, which go on through next.
	firstAttribute, firstChild, next int
	// hasStrayText is set if text stands between its children. isWritten is for the writer to set.
	hasStrayText, isWritten bool
}

const rootElement = 1

func (t *tree) read(body []byte, limits stage.Limits) error {
	if limit := int64(limits.DocumentSize); int64(len(body)) > limit {
		return message.Failf(message.LimitExceeded, "%s", xmlscan.TooLarge(limit))
	}
	if t.scanner == nil {
		t.scanner = xmlscan.New(nil, xmlscan.Options{Limits: limits.Scanner()})
	}
	t.elements, t.texts = append(t.elements[:0], element{}), t.texts[:0]
	for t.scanner.Restart(body); t.scanner.Next() == xmlscan.Start; {
		t.readElement()
	}
	return xmldoc.ScanError(t.scanner.Err())
}

func (t *tree) readElement() (index int) {
	s := t.scanner
	index = len(t.elements)
	t.elements = append(t.elements, element{})
	e, attrs := element{name: s.Name()}, s.Attrs()
	for i := range attrs {
		if attrs[i].Name.Space() != xsd.InstanceNamespace {
			attribute := element{name: attrs[i].Name, next: e.firstAttribute}
			attribute.from, attribute.to = t.keep(s.Value(&attrs[i]))
			e.firstAttribute, t.elements = len(t.elements), append(t.elements, attribute)
		}
	}
	last := 0
	for s.Next() == xmlscan.Start {
		e.hasStrayText = e.hasStrayText || !s.TextIsSpace()
		if child := t.readElement(); last == 0 {
			e.firstChild, last = child, child
		} else {
			t.elements[last].next, last = child, child
		}
	}
	switch {
	case s.Err() != nil:
	case last == 0:
		e.from, e.to = t.keep(s.Text())
	default:
		e.hasStrayText = e.hasStrayText || !s.TextIsSpace()
	}
	t.elements[index] = e
	return index
}

func (t *tree) keep(text []byte) (from, to int) {
	t.texts = append(t.texts, text...)
	return len(t.texts) - len(text), len(t.texts)
}

func (t *tree) textOf(index int) []byte {
	e := &t.elements[index]
	return t.texts[e.from:e.to:e.to]
}

// attribute returns the index of an element's attribute, or 0.
func (t *tree) attribute(of int, name xmlscan.Name) (index int) {
	for index = t.elements[of].firstAttribute; index != 0 && t.elements[index].name != name; {
		index = t.elements[index].next
	}
	return index
}

// clear leaves a document with no root, from which a writer makes up all that it needs.
func (t *tree) clear() { t.elements = append(t.elements[:0], element{}, element{}) }

func (t *tree) close() {
	if t.scanner != nil {
		t.scanner.Close()
		t.scanner = nil
	}
}
