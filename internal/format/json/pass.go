package json

import (
	"fmt"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/wording"
)

// pass is the state of one pass over one input.
type pass struct {
	*disassembler
	cutter cutter
	writer xmlWriter
	spool  *stage.Spool
	values stage.Values
}

func (p *pass) addDocument(d cut, failure *message.Failure) error {
	text := p.cutter.slice(d.from, d.to)
	if p.values = p.values[:0]; failure == nil {
		if failure = p.readDocument(located{text: text, start: firstPlace}); failure == nil {
			return p.spool.Add(p.document.kind, p.writer.out, p.values, nil)
		}
	}
	isAlone := p.recoverable && !d.isOnly && failure.Code != message.LimitExceeded
	if placeInInput(failure, p.cutter.placeOf(d.from), isAlone); isAlone {
		return p.spool.Add(p.document.kind, text, p.values, failure)
	}
	if !d.isOnly {
		failure.Sequence = p.spool.Counts().Found + 1
	}
	return failure
}

// readDocument leaves the XML in the writer, and finds its values.
func (p *pass) readDocument(l located) (failure *message.Failure) {
	r, w := p.document, &p.writer
	xml := w.convert(r.root, l.text, 0)
	if w.fault != nil {
		return l.locate(w.fault, w.faultAt)
	}
	if misfit := p.misfit(l.text); misfit != "" {
		return l.place(message.Failf(message.InvalidDocument, "%s", misfit), span{0, len(l.text)})
	}
	if r.inspector != nil {
		if _, p.values, failure = r.inspector.Inspect(xml, p.values); failure != nil {
			return w.relocate(failure, r.root, l)
		}
	}
	return nil
}

// misfit says why a value is surely something other than a document, even where nothing is validated.
func (p *pass) misfit(t validText) string {
	root := p.document.root
	c := root.content
	if !c.isTyped || t[0] == '[' && c.listed() != nil || t.isScalar(0) && c.holdsText {
		return ""
	} else if t[0] != '{' {
		return fmt.Sprintf("%s is not an object, as each %s must be; correct or remove it", wording.Quote(firstLine(t)), root.local)
	}
	first := t.next(1)
	if c.isOpen || c.holdsText || len(c.members) == 0 || t.closes(first) || hasPrefix(t[first:], c.members[0].quoted) {
		return ""
	}
	advice := "correct its names, or the pipeline's root"
	for quoted, value := range t.children(0) {
		name := t.unquote(quoted)
		if c.byName[string(name)] != nil {
			return ""
		}
		if i := slices.IndexFunc(c.members, func(m *member) bool { return strings.EqualFold(m.name, string(name)) }); i >= 0 {
			advice = fmt.Sprintf("letter case counts, so write %s for %s", c.members[i].quoted, wording.Quote(name))
		} else if t[value.from] == '[' && p.items == nil && !strings.HasPrefix(advice, "letter") {
			advice = "if the documents are in its array, set items to " + wording.Start(pointerTo([]string{string(name)}), longestPath)
		}
	}
	return fmt.Sprintf("the object has none of the members of %s; %s", root.local, advice)
}

func (p *pass) closeEnvelope(l located) (err error) {
	r, w := p.envelope, &p.writer
	xml := w.convert(r.root, l.text, 0)
	var failure *message.Failure
	if p.values = p.values[:0]; w.fault != nil {
		failure = l.locate(w.fault, w.faultAt)
	} else if r.inspector != nil {
		if _, p.values, failure = r.inspector.Inspect(xml, p.values); failure != nil {
			failure = p.apartFromItems(w.relocate(failure, r.root, l))
		}
	}
	if failure == nil {
		return p.spool.CloseEnvelope(p.values)
	}
	if failure.Code == message.InvalidDocument {
		failure.Code = message.InvalidEnvelope
	}
	return failure
}

// apartFromItems drops the complaint that the body is empty, since the documents have been cut from it.
func (p *pass) apartFromItems(failure *message.Failure) *message.Failure {
	all := slices.DeleteFunc(append([]message.Failure{*failure}, failure.More...), func(f message.Failure) bool {
		return f.Code == message.InvalidDocument && f.Path == pointerTo(p.items)
	})
	if len(all) == 0 {
		return nil
	}
	all[0].More = all[1:]
	return &all[0]
}
