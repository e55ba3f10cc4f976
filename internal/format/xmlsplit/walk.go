package xmlsplit

import (
	"fmt"
	"slices"

	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
	"github.com/postroom-io/postroom/internal/xsd"
)

// walk goes through one envelope or document, from its start tag to its end
// tag, matching paths and feeding validators. An envelope's walk pauses at
// each child of its container, which gets a walk of its own.
type walk struct {
	*kind
	pass    *pass
	scanner *xmlscan.Scanner
	level   int
	matcher xmldoc.PathMatcher
	failure *message.Failure // the first

	values xmldoc.Values
	// text gathers the text below the promoted elements that are open.
	text      []byte
	capturing int

	validators     []*xsd.Validator
	validatorStore [2]xsd.Validator
	// imported is what the envelope's schema, importedBy, demands of this element.
	imported   *xsd.Element
	importedBy *xsd.Schema

	// The rest is for envelopes.
	containers   int
	hadContent   bool
	nearMiss     string
	lastName     xmlscan.Name // of the container's latest child
	lastKind     *kind
	lastAdmitted bool
}

func (w *walk) reset(k *kind) {
	w.kind, w.scanner, w.failure = k, w.pass.scanner, nil
	w.values.Reset(len(k.promotions))
	w.text, w.capturing = w.text[:0], 0
	w.validators, w.imported = w.validators[:0], nil
	w.containers, w.hadContent, w.nearMiss, w.lastName = 0, false, "", xmlscan.Name{}
}

// fail notes a fault of this envelope or document at the current element.
func (w *walk) fail(code message.Code, format string, args ...any) {
	if w.failure == nil {
		w.failure = xmldoc.FailureAt(w.scanner.Where(), code, format, args...)
	}
}

// whole goes through the envelope or document whose start tag is the current token.
func (w *walk) whole() bool {
	if w.shallow {
		w.promoteAttributes(w.rootAttributes)
		return w.skip()
	}
	return w.element(w.matcher.Root(w.paths, w.scanner.Name()))
}

// element goes from a start tag to its end tag. steps are what it matches.
func (w *walk) element(steps []*xmldoc.Node) bool {
	s := w.scanner
	for _, v := range w.validators {
		v.Start(s)
	}
	var descend, container, capture bool
	for _, matched := range steps {
		descend = descend || len(matched.Elements) > 0
		if len(matched.Attributes) > 0 {
			w.promoteAttributes(matched.Attributes)
		}
		for _, path := range matched.Ends {
			if path == len(w.promotions) {
				container = true
			} else if w.values.Unseen(path) {
				capture = true
			}
		}
	}
	if capture && xmldoc.IsNil(s) {
		for _, matched := range steps {
			w.values.LeaveOut(matched.Ends)
		}
		capture = false
	}
	textStart := len(w.text)
	if capture {
		w.capturing++
	}
	if container {
		w.containers++
	}
	if !descend && !container && w.capturing == 0 && len(w.validators) == 0 {
		return s.Skip() != xmlscan.Done
	}

	// Where only children of certain names matter, the scanner can find them.
	byName := w.body == nil && w.capturing == 0 && len(w.validators) == 0 && len(steps) == 1 && len(steps[0].ElementNames) == len(steps[0].Elements)
	for {
		var token xmlscan.Kind
		if byName {
			token = s.SkipTo(steps[0].ElementNames)
		} else {
			token = s.Next()
		}
		if token == xmlscan.Done || w.body != nil && !w.checkEnvelope(token, container) {
			return false
		}
		if token == xmlscan.End {
			break
		}
		if w.capturing > 0 && !container {
			if w.text = append(w.text, s.Text()...); int64(len(w.text)) > int64(w.pass.options.Limits.DocumentSize) {
				return w.pass.refuseSize()
			}
		}
		var ok bool
		if container {
			ok = w.pass.contained(w)
		} else if below := w.matcher.Child(steps, s.Name()); len(below) > 0 || w.capturing > 0 {
			ok = w.element(below)
		} else {
			w.noteNearMiss(steps)
			ok = w.skip()
		}
		if !ok {
			return false
		}
		if w.values.Wanted == 0 && w.body == nil && w.capturing == 0 {
			switch len(w.validators) {
			case 0:
				return s.SkipSiblings() != xmlscan.Done
			case 1:
				return w.validators[0].FeedRest(s)
			}
		}
	}

	if w.capturing > 0 {
		w.endCapture(steps, capture, textStart)
	}
	for _, v := range w.validators {
		v.End(s)
	}
	return true
}

// endCapture takes in the text before an end tag and, if own is set, promotes
// the element's text, which starts at textStart.
func (w *walk) endCapture(steps []*xmldoc.Node, own bool, textStart int) {
	text := w.scanner.Text()
	if !own || w.capturing > 1 || len(w.text) > textStart {
		w.text = append(w.text, text...)
		text = w.text[textStart:]
	}
	if !own {
		return
	}
	for _, matched := range steps {
		for _, path := range matched.Ends {
			w.promote(path, text)
		}
	}
	if w.capturing--; w.capturing == 0 {
		w.text = w.text[:0]
	}
}

// skip goes through an element that no path leads into.
func (w *walk) skip() bool {
	s := w.scanner
	switch len(w.validators) {
	case 0:
		return s.Skip() != xmlscan.Done
	case 1:
		return w.validators[0].Feed(s)
	}
	return w.element(nil)
}

// checkEnvelope looks at the text before each of an envelope's own tags.
func (w *walk) checkEnvelope(token xmlscan.Kind, inContainer bool) bool {
	s := w.scanner
	blank := s.TextIsSpace()
	w.hadContent = w.hadContent || token == xmlscan.Start || !blank
	if inContainer && !blank {
		return w.pass.stop(xmldoc.FailureAt(s.WhereText(), message.TextInBody,
			"the envelope's body holds the text %s, which splitting would lose; documents must be elements, not escaped text",
			wording.Quote(datatype.Trim(s.Text()))))
	}
	return true
}

// noteNearMiss remembers an element that would be on the Body XPath but for
// its namespace, which is the usual reason why no body is found.
func (w *walk) noteNearMiss(parent []*xmldoc.Node) {
	if w.body == nil || w.containers > 0 || w.nearMiss != "" {
		return
	}
	name := w.scanner.Name()
	for _, p := range parent {
		for _, wanted := range p.Elements {
			if wanted.Local == name.Local() && wanted.Space != name.Space() && !wanted.AnySpace && slices.Contains(w.body, wanted.Step) {
				w.nearMiss = fmt.Sprintf(": <%s> is in the namespace %q, and the path asks for %q", name.Local(), name.Space(), wanted.Space)
			}
		}
	}
}
