package flat

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/quantity"
	"github.com/postroom-io/postroom/internal/wording"
)

type faultKind uint8

const (
	noRecordFits faultKind = iota
	wrongTag
	missingChild
	displaced
	extraChild
	unterminated
	shortRecord
	longRecord
	unclosedWrap
	textAfterWrap
	undeclaredQuotes
	fieldTooLong
)

// fault is why a node did not fit. Most are never reported, so it holds no words.
type fault struct {
	kind faultKind
	node *node
	// rank is how far the parser had got. Of several faults the furthest is the likely cause.
	rank int
	// from and to bound the text at fault.
	from, to, recordStart int
	// alsoTried holds some other records whose tags were looked for at the same place.
	alsoTried [5]*node
}

// The methods that note a fault return false.

func (p *parser) fail(f fault) bool {
	if f.rank >= p.fault.rank {
		p.fault = f
	}
	return false
}

// failForGood notes a fault that no other fit can excuse.
func (p *parser) failForGood(f fault) bool {
	f.rank = len(p.text) + 1
	return p.fail(f)
}

func (p *parser) failTag(r *node) bool {
	f := fault{kind: wrongTag, node: r, rank: p.pos, from: p.pos, to: p.pos + r.tagOffset + len(r.tag)}
	if p.fault.kind == wrongTag && p.fault.rank == f.rank {
		f.alsoTried[0] = p.fault.node
		copy(f.alsoTried[1:], p.fault.alsoTried[:])
	}
	return p.fail(f)
}

func (p *parser) failMissing(n *node, f *frame) bool {
	if p.fault.rank == p.pos && p.fault.kind != wrongTag {
		return false // what went wrong within the record before says more
	}
	return p.fail(fault{kind: missingChild, node: n, rank: p.pos, from: p.pos, to: p.pos, recordStart: f.start})
}

// failure words the parser's fault, for a pass over root that started at an offset.
func (p *parser) failure(root *node, start int) *message.Failure {
	f := p.fault
	if f.rank < start {
		f = fault{node: root, from: start, to: len(p.text)}
	}
	code := message.MalformedFlat
	if f.kind == fieldTooLong {
		code = message.LimitExceeded
	}
	if f.kind == missingChild && f.node.kind == fieldNode && !f.node.parent.delimiter.isLineBreak() {
		f.from = f.recordStart // there is no field to mark
	}
	failure := message.Failf(code, "%s", p.explain(f))
	if line := p.restOfLine(start); bytes.Count(line, []byte{0}) > len(line)/3 {
		failure = message.Failf(message.BadEncoding, "the text is full of NUL bytes, as UTF-16 with no byte order mark is; save it as UTF-8, or give the schema codepage 1200")
	}
	return p.locate(failure, f.node, f.from, f.to)
}

// locate gives a failure the place of some text. Its mark stops at the end of the line.
func (p *parser) locate(failure *message.Failure, n *node, from, to int) *message.Failure {
	at, line := p.placeOf(from), p.restOfLine(from)
	failure.Line, failure.Column, failure.Length = at.line, at.column, max(1, utf8.RuneCount(line[:min(len(line), to-from)]))
	if failure.Path == "" {
		failure.Path = n.path
	}
	return failure
}

func (p *parser) explain(f fault) string {
	n, found := f.node, wording.Quote(p.restOfLine(f.from))
	switch f.kind {
	case wrongTag:
		return p.explainTag(f)
	case missingChild:
		return p.explainMissing(f)
	case displaced:
		return fmt.Sprintf("%s is missing before %s; add it", n.label(), found)
	case extraChild:
		return fmt.Sprintf("%s has more than its %s, as %s follows; remove that, or quote the value that holds %s",
			n.label(), wording.Count(len(n.members()), "field", "fields"), found, n.delimiter)
	case unterminated:
		return fmt.Sprintf("%s must end with %s; add it, or correct the schema's child_order", n.label(), n.parent.delimiter)
	case shortRecord:
		return fmt.Sprintf("%s takes %s, but the record ends after %s; pad it, or set allow_early_termination if lines come trimmed%s",
			n.label(), positionCount(n, n.length), positionCount(n, p.sizer.positionsIn(p.text[f.from:f.to], n.schemaOptions)), p.blankLineHint(f))
	case longRecord:
		return fmt.Sprintf("%s takes %s, and is followed by %s; remove that, or correct the schema's lengths",
			n.label(), positionCount(n, p.sizer.positionsIn(p.text[f.recordStart:f.from], n.schemaOptions)), found)
	case unclosedWrap:
		within := ""
		if len(p.text)-f.from > p.fieldSize {
			within = fmt.Sprintf(" within %s (limits.field_size)", quantity.Size(p.fieldSize))
		}
		return fmt.Sprintf("%s has an unclosed quote: no %s ends it%s; close it, and double any that is part of the value", n.label(), n.wrap, within)
	case textAfterWrap:
		return p.explainTextAfterWrap(f)
	case undeclaredQuotes:
		return fmt.Sprintf(`%s is in quotes and holds a delimiter, but the schema does not let it be quoted; give it wrap_char_type="char" and wrap_char="&quot;"`, n.label())
	case fieldTooLong:
		missing := "a delimiter"
		if len(n.stops) > 0 {
			missing = "the delimiter, " + n.stops[len(n.stops)-1].String() + ","
		}
		return fmt.Sprintf("%s runs on for more than %s, so %s is missing; correct the file or the schema, or raise limits.field_size",
			n.label(), quantity.Size(p.fieldSize), missing)
	}
	return fmt.Sprintf("no record of %s fits %s; correct the text or the schema", n.name.Local(), found)
}

func positionCount(n *node, count int) string {
	if n.countsBytes {
		return wording.Count(count, "byte", "bytes")
	}
	return wording.Count(count, "character", "characters")
}

func (p *parser) blankLineHint(f fault) string {
	if f.rank == f.recordStart && f.rank < p.end {
		return " (this line is empty, so remove it)"
	}
	return ""
}

func (p *parser) explainTag(f fault) string {
	var wanted []string
	for _, r := range append([]*node{f.node}, f.alsoTried[:]...) {
		if r == nil {
			break
		}
		text := fmt.Sprintf("%q for %s", r.tag, r.name.Local())
		if r.tagOffset > 0 {
			text += " at offset " + strconv.Itoa(r.tagOffset)
		}
		if !slices.Contains(wanted, text) {
			wanted = slices.Insert(wanted, 0, text)
		}
	}
	if f.from >= p.end {
		return fmt.Sprintf("the input ends where the tag %s should follow; add the record, or have the file sent again", strings.Join(wanted, " or "))
	}
	return fmt.Sprintf("expected the tag %s, but found %s; correct the tag, or add the record that is missing", strings.Join(wanted, " or "), wording.Quote(p.restOfLine(f.from)))
}

func (p *parser) explainMissing(f fault) string {
	n, r := f.node, f.node.parent
	d := r.before(n.max > 1 && r.delimiter == nil)
	switch text := p.text[f.recordStart:f.rank]; {
	case f.rank >= p.end && (d.isLineBreak() || len(text) == 0):
		return fmt.Sprintf("the input ends before %s; add it, or have the file sent again", n.label())
	case len(text) == 0:
		return fmt.Sprintf("the line is empty, where %s should stand; remove it", r.label())
	case !p.isAtStop(r.enclosing, f.rank):
		return fmt.Sprintf("expected %s before %s, but found %s; correct the text or the schema", d, n.label(), wording.Quote(p.restOfLine(f.rank)))
	case otherSeparator(text, r) != nil:
		return explainSeparator(r, otherSeparator(text, r))
	}
	members := r.members()
	return fmt.Sprintf("%s ends before %s, which is number %d of its %d fields; add what is missing, with %s before each field",
		r.label(), n.name.Local(), slices.Index(members, n)+1, len(members), d)
}

func (p *parser) explainTextAfterWrap(f fault) string {
	n, next := f.node, p.restOfLine(f.to)
	for _, other := range usualSeparators {
		if bytes.HasPrefix(next, []byte(other.text)) && !bytes.ContainsAny(p.text[f.from:f.to], "\r\n") {
			return explainSeparator(n.parent, other)
		}
	}
	if bytes.ContainsAny(p.text[f.from:f.to], "\r\n") {
		return fmt.Sprintf("%s has an unclosed quote: the next %s is on line %d, and no delimiter follows that; close it", n.label(), n.wrap, p.placeOf(f.to).line)
	}
	return fmt.Sprintf("%s has an unclosed quote, or text after its closing one: %s; close it, and double any %s that is part of the value", n.label(), wording.Quote(next), n.wrap)
}

var usualSeparators = delimiters{newDelimiter(","), newDelimiter(";"), newDelimiter("\t"), newDelimiter("|")}

// otherSeparator returns the one that a record's text seems to use in place of the schema's, or nil.
func otherSeparator(text []byte, r *node) *delimiter {
	if r.delimiter == nil || r.delimiter.isLineBreak() {
		return nil
	}
	own, wanted := bytes.Count(text, []byte(r.delimiter.text)), len(r.members())-1
	for _, other := range usualSeparators {
		if count := bytes.Count(text, []byte(other.text)); count > own && count >= wanted {
			return other
		}
	}
	return nil
}

func explainSeparator(r *node, found *delimiter) string {
	if r.delimiter == nil {
		return fmt.Sprintf("%s follows the only field of %s; remove what follows, or add the fields to the schema", found, r.label())
	}
	return fmt.Sprintf("the separator here is %s, but %s has %s; save the file with that separator, or change the schema's child_delimiter", found, r.label(), r.delimiter)
}
