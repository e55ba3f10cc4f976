package json

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/wording"
)

// This file tells a failure that was found in a document's XML in terms of its JSON.

// spot is a value, and the member that it stands for.
type spot struct {
	*member
	span
}

// relocate moves a failure that was found in the XML to the value that it came from.
func (w *xmlWriter) relocate(failure *message.Failure, root *member, l located) *message.Failure {
	at := spot{root, span{0, len(l.text)}}
	parent := at
	for _, step := range strings.Split(failure.Path, "/")[min(2, strings.Count(failure.Path, "/")+1):] {
		local, position, _ := strings.Cut(strings.TrimSuffix(step, "]"), "[")
		number, _ := strconv.Atoi(position) // 0 where it is the first
		child, childAt := w.child(at.member, at.span, local, max(1, number))
		if child == nil {
			break
		}
		parent, at = at, spot{child, childAt}
	}
	for i := range failure.More {
		failure.More[i] = *w.relocate(&failure.More[i], root, l)
	}
	if failure.Code == message.InvalidDocument {
		failure.Message, at = w.reword(failure.Message, parent, at)
	}
	return l.locate(failure, at.span)
}

// reword speaks of members where the validator speaks of elements, whose order and namespaces JSON does not have.
func (w *xmlWriter) reword(complaint string, parent, at spot) (string, spot) {
	isOutOfPlace := !strings.HasPrefix(complaint, "value ") && strings.Contains(complaint, " is not allowed")
	object := at
	switch {
	case isOutOfPlace && at.isUndeclared && !parent.content.isOpen:
		return fmt.Sprintf("the schema has no member %s in %s; %s", wording.Quote(at.name), wording.Quote(parent.name), adviceFor(at.name, parent.content)), at
	case isOutOfPlace:
		object = parent
	case w.text[at.from] == 'n' && !at.nillable:
		return fmt.Sprintf("%s is null, which its schema does not allow; give it a value, or make it nillable", wording.Quote(at.name)), at
	case !strings.HasPrefix(complaint, "element ") || !strings.Contains(complaint, " is incomplete"):
		return complaint, at
	}
	if object.content == nil || w.text[object.from] != '{' {
		return complaint, at
	}
	var others []string
	present := map[*member]bool{}
	for name := range w.text.children(object.from) {
		if m := object.content.byName[string(w.text.unquote(name))]; m != nil {
			present[m] = true
		} else {
			others = append(others, string(w.text.unquote(name)))
		}
	}
	for _, m := range object.content.members {
		if m.isAttribute() || m.optional || present[m] {
			continue
		}
		advice := "add it, or make it optional in the schema"
		if slip, found := wording.Nearest(m.name, others, func(name string) string { return name }); found {
			advice = fmt.Sprintf("write that for %s", wording.Quote(slip))
		}
		return fmt.Sprintf("%s lacks the member %s; %s", wording.Quote(object.name), wording.Quote(m.name), advice), object
	}
	return complaint, at
}

func adviceFor(undeclared string, c *content) string {
	if meant, found := wording.Nearest(undeclared, c.members, func(m *member) string { return m.name }); found {
		return fmt.Sprintf("did you mean %s?", meant.quoted)
	}
	return "remove it, or add it to the schema"
}

// child finds the value that became the child with that name and number. The member is nil if there is none.
func (w *xmlWriter) child(parent *member, at span, local string, number int) (*member, span) {
	t := w.text
	item := func(m *member, array span) (*member, span) {
		for found := range t.children(array.from) {
			if number--; number == 0 {
				return m, found
			}
		}
		return nil, span{}
	}
	if parent.content == nil {
		return nil, span{}
	} else if t[at.from] == '[' {
		return item(w.itemOf(parent), at)
	}
	for name, value := range t.children(at.from) {
		switch m := w.find(parent.content, t.unquote(name), t.isScalar(value.from)); {
		case m.local != local:
		case t[value.from] == '[' && m.content != nil && !m.isList():
			return item(m, value)
		default:
			return m, value
		}
	}
	return nil, span{}
}
