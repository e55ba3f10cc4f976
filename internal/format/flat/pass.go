package flat

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// pass is the state of one pass over one input.
type pass struct {
	*disassembler
	parser
	renderer renderer
	spool    *stage.Spool
	// isAlone is set for a document that was suspended alone, and so has no header or trailer.
	isAlone bool
	// start is where the current section starts in the window.
	start                  int
	values, envelopeValues stage.Values
	// expected is why the previous document went no further, in case the next does not fit either.
	expected *message.Failure
}

func (p *pass) run() error {
	var isBlank bool
	if err := p.whole(func() { isBlank = p.isAtBlankEnd() }); err != nil {
		return err
	}
	if isBlank {
		return message.Failf(message.EmptyInput, "the input holds only blank lines; have it sent again")
	}
	if p.isAlone || p.envelope == nil {
		return p.documents()
	}
	if err := p.spool.OpenEnvelope(p.envelope); err != nil {
		return err
	}
	if err := p.readHeader(); err != nil {
		return err
	}
	if t := p.disassembler.trailer; t != nil {
		if p.parser.trailer = t.root; t.root.isTagged() {
			p.trailerTags = first(t.root)
		}
	}
	if err := p.documents(); err != nil {
		return err
	}
	if err := p.readTrailer(); err != nil {
		return err
	}
	return p.spool.CloseEnvelope(p.envelopeValues)
}

// whole runs a step of the parser until it has had all the text that it needs.
func (p *pass) whole(step func()) error {
	for {
		p.starved, p.pos, p.items = false, p.start, p.items[:0]
		if step(); !p.starved {
			return nil
		}
		if err := p.readMore(); err != nil {
			return err
		}
	}
}

func (p *pass) readMore() error {
	limit, kept, size := int(p.limits.DocumentSize), len(p.text)-p.start, p.leastSize()
	if kept > limit+trailerReach || size > limit {
		return p.tooLarge()
	}
	if bad, ok := errors.AsType[*xmlscan.Error](p.stopped); ok {
		return p.locate(message.Failf(message.BadEncoding, "%s", bad.Message), p.document.root, len(p.text), len(p.text))
	} else if p.stopped != nil {
		return p.stopped
	}
	// Doubling keeps the work of parsing again in proportion. Near the limit, a little more will tell.
	growth := min(2, 1.1*float64(limit)/float64(max(1, size)))
	p.slide(p.start, max(p.windowSize, int(growth*float64(kept))+1))
	if wanted := int(1.05 * growth * float64(len(p.items))); wanted > cap(p.items) {
		p.items = make([]item, 0, wanted)
	}
	p.start = 0
	return nil
}

func (p *pass) tooLarge() *message.Failure {
	advice := ""
	if !p.document.isOneUnit {
		advice = `, or make each record a document: in the schema, give it maxOccurs="1"`
	}
	failure := message.Failf(message.LimitExceeded, "this document is larger than the limit of %s; raise limits.document_size%s", p.limits.DocumentSize, advice)
	return p.locate(failure, p.document.root, p.start, p.start)
}

// inspect makes XML of the section that has just been rendered, and finds its values.
func (p *pass) inspect(s *section) (failure *message.Failure) {
	p.renderer.expand(s.markups)
	if p.values = p.values[:0]; s.inspector != nil {
		_, p.values, failure = s.inspector.Inspect(p.renderer.xml, p.values)
	}
	if p.renderer.badValue != nil || failure == nil {
		return p.renderer.badValue
	}
	return p.renderer.relocate(failure)
}

func (p *parser) skipBlankLines() {
	for p.pos < p.end && p.text[p.pos] <= '\r' {
		if !p.take(lineBreak) {
			return
		}
	}
}

// skipEmptyRows also skips a table's lines of nothing but separators, which is how a spreadsheet saves an empty row.
func (p *parser) skipEmptyRows() {
	for p.skipBlankLines(); p.cellBreak != "" && p.pos < p.end && p.text[p.pos] == p.cellBreak[0]; p.skipBlankLines() {
		after := p.match(lineBreak, len(p.text)-len(bytes.TrimLeft(p.text[p.pos:], p.cellBreak)))
		if after < 0 {
			return
		}
		p.pos = after
	}
}

func (p *parser) takeSpacesToLineEnd() bool {
	p.pos = len(p.text) - len(bytes.TrimLeft(p.text[p.pos:], " \t"))
	return p.take(lineBreak)
}

func (p *parser) skipHeading() {
	p.skipBlankLines()
	for limit := p.pos + p.fieldSize; p.pos < limit && !p.take(lineBreak) && !p.isAtEnd(p.pos); {
		p.pos++
	}
}

// isAtBlankEnd reports whether nothing but white space is left.
func (p *parser) isAtBlankEnd() bool {
	rest := bytes.TrimLeft(p.text[min(p.pos, p.end):p.end], " \t\r\n")
	return len(rest) == 0 && p.isAtEnd(p.end)
}

// found is what stands at the start of a document.
type found uint8

const (
	foundDocument found = iota
	foundFault
	// foundSpaces is a line that only looks empty.
	foundSpaces
	// foundEnd is the trailer, or the end of the input.
	foundEnd
)

// documents reads up to the trailer or the end.
func (p *pass) documents() error {
	if p.Heading == "skip" && !p.isAlone {
		if err := p.whole(p.skipHeading); err != nil {
			return err
		}
		p.start = p.pos
	}
	for isFirst := !p.isAlone; ; {
		var next found
		if err := p.whole(func() { next = p.next() }); err != nil || next == foundEnd {
			return err
		}
		if next == foundSpaces {
			p.start = p.pos
			continue
		}
		end, failure := p.pos, (*message.Failure)(nil)
		if isFirst && p.row != nil {
			if other := p.checkSeparator(p.row, p.start); other != nil {
				return other
			}
			if cmp.Or(p.Heading, "refuse") == "refuse" {
				failure = p.checkHeading(p.row, p.start)
			}
		}
		isFirst = false
		var err error
		if next == foundDocument {
			err = p.accept(end, failure)
		} else {
			err = p.reject(cmp.Or(failure, p.failure(p.document.root, p.start)))
		}
		if err != nil {
			return err
		}
	}
}

// next parses what stands at start, which it moves past any blank lines.
func (p *pass) next() found {
	d := p.document
	if d.skipsBlankLines {
		p.skipEmptyRows()
		p.start = p.pos
	}
	if p.isAtEnd(p.pos) || p.isAtTrailer(d.root) {
		return foundEnd
	}
	fits := p.parse(d.root, d.separator, p.start)
	if fits && (p.fault.rank < p.pos || d.startTags == nil || p.isAtBoundary()) {
		return foundDocument
	}
	switch p.pos = p.start; {
	case fits || p.starved:
	case p.hasAnyTag(p.trailerTags, p.start): // what is wrong with it is found next
		return foundEnd
	case p.isAtBlankEnd() && !p.starved:
		p.start = max(p.start, p.end)
		return foundEnd
	case d.skipsBlankLines && p.takeSpacesToLineEnd():
		return foundSpaces
	}
	return foundFault
}

// isAtBoundary reports whether a document starts here or none is left. If not,
// the text here is a record of the document before, which does not fit it.
func (p *pass) isAtBoundary() bool {
	end := p.pos
	defer func() { p.pos = end }()
	p.skipBlankLines()
	return p.hasAnyTag(p.document.startTags, p.pos) || p.isAtBlankEnd() || p.hasAnyTag(p.trailerTags, p.pos) || p.isAtTrailer(p.document.root)
}

// accept spools a document that fits its layout, though its values may be at fault.
func (p *pass) accept(end int, failure *message.Failure) error {
	d := p.document
	p.renderer.render()
	isDraft := failure == nil && p.renderer.badValue == nil && len(p.renderer.draft) <= p.largestDraft
	if !isDraft {
		if failure = cmp.Or(failure, p.inspect(d)); len(p.renderer.xml) > int(p.limits.DocumentSize) {
			return p.tooLarge()
		}
	}
	if p.expected = nil; p.fault.rank >= end && d.startTags == nil && !d.isOneUnit {
		p.moveCursor(p.start)
		p.expected = p.failure(d.root, p.start)
	}
	if failure != nil {
		return p.suspend(end, failure)
	}
	if p.start = end; isDraft {
		return p.spool.AddDraft(d.kind, p.renderer.draft)
	}
	return p.spool.Add(d.kind, p.renderer.xml, p.values, nil)
}
