package json

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
	"github.com/postroom-io/postroom/internal/xsd"
)

// xmlWriter turns one JSON value after another into XML. Its methods take the
// offset of a value, and return that of its end.
type xmlWriter struct {
	limits stage.Limits
	undeclaredMembers
	text validText
	out  []byte
	// fault is the first, if there is one. faultAt is the text that it is about.
	fault   *message.Failure
	faultAt span
	// pieces holds what has been written for each object that is open.
	pieces  []piece
	names   nameIndex
	scratch []byte
}

// piece is the markup of one member. Members come in any order, so pieces may have to be moved.
type piece struct {
	// member is nil for the ">" of the start tag. nameAt is -1 for all but a member's first piece.
	member         *member
	nameAt         int
	from           int
	rank, turn, to int
}

const nilAttribute = ` xmlns:xsi="` + xsd.InstanceNamespace + `" xsi:nil="true"`

var nilMarker = &member{rank: attributeRank}

// convert returns the XML, which is valid until the next call. See fault first.
func (w *xmlWriter) convert(root *member, text validText, at int) []byte {
	w.text, w.out, w.fault, w.pieces = text, w.out[:0], nil, w.pieces[:0]
	if w.element(root, at, 1); int64(len(w.out)) > int64(w.limits.DocumentSize) {
		w.failLimit(at, 1)
	}
	return w.out
}

func (w *xmlWriter) fail(at span, format string, args ...any) {
	if w.fault == nil {
		w.fault, w.faultAt = message.Failf(message.InvalidDocument, format, args...), at
	}
}

// failLimit takes the place of any other fault, as it fails the whole input.
func (w *xmlWriter) failLimit(at, depth int) {
	if w.fault != nil && w.fault.Code == message.LimitExceeded {
		return
	}
	text := "as XML, " + tooLarge(w.limits.DocumentSize)
	if depth > w.limits.Depth {
		text = tooDeep(w.limits.Depth)
	}
	w.fault, w.faultAt = message.Failf(message.LimitExceeded, "%s", text), span{at, at + 1}
}

func (w *xmlWriter) element(m *member, at, depth int) int {
	if depth > w.limits.Depth || int64(len(w.out)) > int64(w.limits.DocumentSize) {
		w.failLimit(at, depth)
		return w.text.end(at)
	}
	w.out = append(w.out, m.open...)
	switch w.text[at] {
	case '{':
		at = w.object(m, at, depth)
	case '[':
		w.out = append(w.out, '>')
		at = w.array(w.itemOf(m), at, depth+1)
	case 'n':
		if m.nillable {
			w.out = append(w.out, nilAttribute...)
		}
		w.out = append(w.out, "/>"...)
		return at + len("null")
	default:
		w.out = append(w.out, '>')
		at = w.scalar(m, at)
	}
	w.out = append(w.out, m.close...)
	return at
}

// itemOf returns the member for the items of an array that is itself an element.
func (w *xmlWriter) itemOf(m *member) *member {
	if listed := m.content.listed(); listed != nil {
		return listed
	}
	return w.undeclared(m.content, []byte(m.name), false)
}

func (w *xmlWriter) array(m *member, at, depth int) int {
	for at = w.text.next(at + 1); w.text[at] != ']'; {
		at = w.text.next(w.element(m, at, depth))
	}
	return at + 1
}

// object writes all from the attributes to the end tag.
func (w *xmlWriter) object(parent *member, at, depth int) int {
	t, c, first := w.text, parent.content, len(w.pieces)
	isSorted, isDistinct, inTag, expected, lastRank := true, true, true, 0, attributeRank
	for at = t.next(at + 1); t[at] != '}'; at = t.next(at) {
		var m *member
		nameAt := at
		if expected < len(c.members) && hasPrefix(t[at:], c.members[expected].quoted) {
			m = c.members[expected]
			at, expected = t.next(at+len(m.quoted)), expected+1
		} else {
			name := t.spanAt(at)
			at = t.next(name.to)
			m = w.find(c, t.unquote(name), t.isScalar(at))
			if index := m.rank + len(c.attributes); m.isUndeclared || m == c.text || m.isAttribute() || index <= expected {
				isDistinct = false
			} else {
				expected = index
			}
		}
		if m == c.text && t[at] == 'n' && parent.nillable {
			m = nilMarker
		}
		if inTag && !m.isAttribute() {
			w.addPiece(nil, -1, 0)
			w.out, inTag = append(w.out, '>'), false
		}
		rank := m.rank
		if m.isUndeclared && !m.isAttribute() {
			rank = c.openRank
		}
		if m.round != 0 {
			rank, isSorted = m.round, false
		}
		isSorted, lastRank = isSorted && lastRank <= rank, rank
		w.addPiece(m, nameAt, rank)
		if first := t[at]; m.start != "" && (first == '"' || isDigit(first)) && depth < w.limits.Depth { // most members are such
			w.out = append(w.out, m.start...)
			at = w.scalar(m, at)
			w.out = append(w.out, m.close...)
		} else {
			at = w.value(m, at, depth+1)
		}
	}
	if !isDistinct {
		w.checkDistinct(w.pieces[first:])
	}
	if !isSorted {
		w.sort(w.pieces[first:])
	}
	if w.pieces = w.pieces[:first]; inTag {
		w.out = append(w.out, '>')
	}
	return at + 1
}

// addPiece starts one at the end of the output.
func (w *xmlWriter) addPiece(m *member, nameAt, rank int) *piece {
	w.pieces = append(w.pieces, piece{})
	p := &w.pieces[len(w.pieces)-1]
	p.member, p.nameAt, p.from, p.rank = m, nameAt, len(w.out), rank
	return p
}

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

func (w *xmlWriter) find(c *content, name []byte, isScalar bool) *member {
	if m := c.byName[string(name)]; m != nil {
		return m
	}
	if string(name) == TextName {
		return c.text
	}
	return w.undeclared(c, name, isScalar)
}

// value writes what one member stands for.
func (w *xmlWriter) value(m *member, at, depth int) int {
	switch first := w.text[at]; {
	case m.content == nil:
		return w.attributeOrText(m, at)
	case first == 'n' && !m.nillable && (m.optional || m.repeats):
		return at + len("null")
	case first != '[' || m.isList():
		return w.element(m, at, depth)
	case m.round == 0:
		return w.array(m, at, depth)
	}
	turn := 0
	for item := range w.text.children(at) {
		w.addPiece(m, -1, m.round).turn = turn
		w.element(m, item.from, depth)
		turn++
	}
	return w.text.end(at)
}

func (w *xmlWriter) attributeOrText(m *member, at int) int {
	switch {
	case m == nilMarker:
		w.out = append(w.out, nilAttribute...)
	case w.text[at] == 'n':
	case w.text.isScalar(at):
		w.out = append(w.out, m.open...)
		at = w.scalar(m, at)
		w.out = append(w.out, m.close...)
		return at
	default:
		w.fail(w.text.spanAt(at), "%s must be a string, a number or a boolean, as XML has only text there; correct it, or the schema", wording.Quote(m.name))
	}
	return w.text.end(at)
}

// endsPlainText marks the bytes of a string that cannot just be copied. 0xEF starts U+FFFE and U+FFFF.
var endsPlainText = [256]bool{'"': true, '\\': true, '&': true, '<': true, '>': true, 0xEF: true}

func (w *xmlWriter) scalar(m *member, at int) int {
	t, end := w.text, at+1
	switch t[at] {
	case '"':
		for !endsPlainText[t[end]] {
			end++
		}
		if t[end] != '"' {
			return w.escaped(m, t.spanAt(at))
		}
		w.out = append(w.out, t[at+1:end]...)
		return end + 1
	case 't', 'f':
		end = t.end(at)
		w.out = append(w.out, t[at:end]...)
		return end
	}
	for end < len(t) && (isDigit(t[end]) || t[end] == '.') {
		end++
	}
	hasExponent := end < len(t) && (t[end] == 'e' || t[end] == 'E')
	if hasExponent {
		end = t.end(at)
	}
	w.out = appendXMLNumber(w.out, t[at:end], m.kind, hasExponent)
	return end
}

func (w *xmlWriter) escaped(m *member, s span) int {
	w.scratch, _ = jsontext.AppendUnquote(w.scratch[:0], w.text[s.from:s.to]) // it has been checked
	plain := string(w.scratch)
	if i := strings.IndexFunc(plain, func(r rune) bool { return !xmlscan.IsChar(r) }); i >= 0 {
		r, _ := utf8.DecodeRuneInString(plain[i:])
		w.fail(s, "%s holds the character %U, which XML does not allow; remove it", wording.Quote(m.name), r)
	} else if m.isAttribute() {
		w.out = xmlscan.AppendAttrValue(w.out, plain)
	} else {
		w.out = xmlscan.AppendText(w.out, plain)
	}
	return s.to
}

// checkDistinct refuses a name that comes twice, as programs disagree on which value counts.
func (w *xmlWriter) checkDistinct(pieces []piece) {
	w.names.reset()
	for _, p := range pieces {
		if p.nameAt < 0 || w.asBizTalk && p.member.content != nil {
			continue
		}
		if _, isNew := w.names.add(p.member.local); !isNew {
			name := w.text.spanAt(p.nameAt)
			w.fail(name, "the object has %s twice; remove one, or put the values in an array", wording.Quote(w.text.unquote(name)))
			return
		}
	}
}

// sort puts the markup of an object's members, which ends the output, in the schema's order.
func (w *xmlWriter) sort(pieces []piece) {
	start, end := pieces[0].from, len(w.out)
	for i := range slices.Backward(pieces) {
		pieces[i].to, end = end, pieces[i].from
	}
	slices.SortStableFunc(pieces, func(a, b piece) int {
		if order := cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.turn, b.turn)); order != 0 || a.member == nil || b.member == nil {
			return order
		}
		return cmp.Compare(a.member.rank, b.member.rank)
	})
	w.scratch, w.out = append(w.scratch[:0], w.out[start:]...), w.out[:start]
	for _, p := range pieces {
		w.out = append(w.out, w.scratch[p.from-start:p.to-start]...)
	}
}
