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
	if err := p.whole(func() { p.isAtEnd(0) }); err != nil {
		return err
	}
	if p.isWhole() && len(bytes.TrimSpace(p.text[:p.end])) == 0 && !p.document.root.positional {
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
	if limit := int(p.limits.DocumentSize); len(p.text)-p.start > limit+trailerReach || p.leastSize() > limit {
		return p.tooLarge()
	}
	if bad, ok := errors.AsType[*xmlscan.Error](p.stopped); ok {
		return p.locate(message.Failf(message.BadEncoding, "%s", bad.Message), p.document.root, len(p.text), len(p.text))
	} else if p.stopped != nil {
		return p.stopped
	}
	p.slide(p.start, windowSize)
	p.start = 0
	return nil
}

func (p *pass) tooLarge() *message.Failure {
	advice := ""
	if !p.document.isOneUnit {
		advice = `; to make each record a document, give it maxOccurs="1" in the schema`
	}
	return p.locate(message.Failf(message.LimitExceeded, "%s%s", xmlscan.TooLarge(int64(p.limits.DocumentSize)), advice), p.document.root, p.start, p.start)
}

// inspect makes XML of the section that has just been parsed, and finds its values.
func (p *pass) inspect(s *section) (failure *message.Failure) {
	p.renderer.render()
	if p.values = p.values[:0]; s.inspector != nil {
		_, p.values, failure = s.inspector.Inspect(p.renderer.xml, p.values)
	}
	if p.renderer.badValue != nil || failure == nil {
		return p.renderer.badValue
	}
	return p.renderer.relocate(failure)
}

func (p *pass) readHeader() error {
	if p.header == nil {
		return nil
	}
	if err := p.whole(p.skipBlankLines); err != nil {
		return err
	}
	p.start = p.pos
	if err := p.readEnvelopePart(p.header, "header"); err != nil {
		return err
	}
	firstIndex := 0
	if p.PreserveHeader {
		p.envelopeValues, firstIndex = p.envelopeValues.Append(0, p.renderer.xml), 1
	}
	p.keepValues(firstIndex)
	return nil
}

func (p *pass) readTrailer() error {
	t := p.disassembler.trailer
	if t == nil {
		return nil
	}
	if p.isAtEnd(p.start) {
		return p.locate(message.Failf(message.TruncatedFlat, "the input ends without its trailer, %s; have it sent again", t.Root.Local()), t.root, p.start, p.start)
	}
	p.parser.trailer = nil
	if err := p.readEnvelopePart(t, "trailer"); err != nil {
		return err
	}
	p.keepValues(len(p.envelope.Properties) - len(t.kind.Properties))
	var atEnd bool
	if err := p.whole(func() { p.skipBlankLines(); atEnd = p.isAtBlankEnd() }); err != nil || atEnd {
		return err
	}
	return p.locate(message.Failf(message.MalformedFlat, "text follows the trailer; remove it, or send it as a file of its own"), t.root, p.pos, len(p.text))
}

func (p *pass) readEnvelopePart(s *section, role string) error {
	var fits bool
	if err := p.whole(func() { fits = p.parse(s.root, s.separator, p.start) }); err != nil {
		return err
	}
	var failure *message.Failure
	if !fits {
		failure = p.failure(s.root, p.start)
	} else if failure = p.inspect(s); failure == nil {
		p.start = p.pos
		return nil
	}
	if failure.Message = "in the " + role + ", " + failure.Message; failure.Code == message.InvalidDocument {
		failure.Code = message.InvalidEnvelope
	}
	return failure
}

func (p *pass) keepValues(firstIndex int) {
	for index, text := range p.values.All() {
		p.envelopeValues = p.envelopeValues.Append(firstIndex+index, text)
	}
}

func (p *parser) skipBlankLines() {
	for p.pos < p.end && p.text[p.pos] <= '\r' && p.take(lineBreak) {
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
	// foundEnd is the trailer, or the end of the input.
	foundEnd
)

// documents reads up to the trailer or the end.
func (p *pass) documents() error {
	for isFirst := !p.isAlone; ; isFirst = false {
		var next found
		if err := p.whole(func() { next = p.next() }); err != nil || next == foundEnd {
			return err
		}
		end, failure := p.pos, (*message.Failure)(nil)
		if isFirst && p.row != nil {
			if failure = p.checkHeading(p.row, p.start); failure != nil && p.Heading == "skip" {
				p.start += len(p.restOfLine(p.start))
				if err := p.whole(p.skipBlankLines); err != nil {
					return err
				}
				p.start = p.pos
				continue
			}
			if other := p.checkSeparator(p.row, p.start); other != nil {
				return other
			}
		}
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
		p.skipBlankLines()
		p.start = p.pos
	}
	if p.isAtEnd(p.pos) || p.isAtTrailer(d.root) {
		return foundEnd
	}
	fits := p.parse(d.root, d.separator, p.start)
	if fits && (p.fault.rank < p.pos || d.startTags == nil || p.isAtBoundary()) {
		return foundDocument
	}
	if p.pos = p.start; !fits && (p.hasAnyTag(p.trailerTags, p.start) || p.isAtBlankEnd()) {
		if p.trailerTags == nil || !p.hasAnyTag(p.trailerTags, p.start) {
			p.start = max(p.start, p.end)
		}
		return foundEnd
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
	if failure = cmp.Or(failure, p.inspect(d)); len(p.renderer.xml) > int(p.limits.DocumentSize) {
		return p.tooLarge()
	}
	if p.expected = nil; p.fault.rank >= end && d.startTags == nil && !d.isOneUnit {
		p.expected = p.failure(d.root, p.start)
	}
	if failure != nil {
		return p.suspend(end, failure)
	}
	p.start = end
	return p.spool.Add(d.kind, p.renderer.xml, p.values, nil)
}

// reject deals with text that does not fit. It can be suspended alone only if something shows where it ends.
func (p *pass) reject(failure *message.Failure) error {
	d := p.document
	if e := p.expected; e != nil && (e.Line > failure.Line || e.Line == failure.Line && e.Column >= failure.Column) {
		failure = e
	}
	if d.separator == nil || !d.isOneUnit && d.startTags == nil {
		return failure
	}
	if !p.recoverable || p.isAlone || failure.Code == message.LimitExceeded {
		return p.stopAt(failure)
	}
	skipped := 0
	if d.isOneUnit {
		skipped = max(0, p.fault.rank-p.start) // a quoted line break before the fault is no end
		if p.fault.kind == undeclaredQuotes {
			skipped++
		}
	}
	var hasEnd bool
	if err := p.whole(func() { hasEnd = p.skipDocument(p.start + skipped) }); err != nil {
		return err
	}
	if !hasEnd {
		return p.stopAt(failure)
	}
	p.values = p.values[:0]
	return p.suspend(p.pos, failure)
}

// skipDocument goes to the start of the next. It gives up on a line that is longer than a field may be.
func (p *pass) skipDocument(from int) bool {
	d := p.document
	lineStart := from
	for p.pos = from; !p.isAtEnd(p.pos); {
		if !p.take(d.separator) {
			if p.pos++; p.pos-lineStart > p.fieldSize {
				return false
			}
		} else if lineStart = p.pos; d.isOneUnit || p.isAtBoundary() {
			return true
		}
	}
	p.take(d.separator)
	return true
}

func (p *pass) stopAt(failure *message.Failure) error {
	if !p.isAlone {
		failure.Sequence = p.spool.Counts().Found + 1
	}
	return failure
}

// suspend spools the text of a document that fails alone.
func (p *pass) suspend(end int, failure *message.Failure) error {
	if !p.recoverable || p.isAlone {
		return p.stopAt(failure)
	}
	text := p.text[p.start:end]
	placeInBody(failure, p.moveCursor(p.start))
	p.start = end
	return p.spool.Add(p.document.kind, text, p.values, failure)
}

func placeInBody(failure *message.Failure, start place) {
	if failure.BodyLine, failure.BodyColumn = failure.Line-start.line+1, failure.Column; failure.BodyLine == 1 {
		failure.BodyColumn -= start.column - 1
	}
	for i := range failure.More {
		placeInBody(&failure.More[i], start)
	}
}
