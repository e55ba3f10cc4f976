package flat

import (
	"cmp"
	"errors"

	"github.com/postroom-io/postroom/internal/message"
)

func (p *pass) readHeader() error {
	if p.header == nil {
		return nil
	}
	if err := p.whole(p.skipBlankLines); err != nil {
		return err
	}
	p.start = p.pos
	if err := p.readEnvelopePart(p.header, "header"); err != nil {
		if failure, ok := errors.AsType[*message.Failure](err); ok {
			row := rowOf(p.header.layout)
			return cmp.Or(p.checkTitle(row, p.start), p.explainColumns(failure, row, p.start))
		}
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
	if fits {
		p.renderer.render()
		failure = p.inspect(s)
	} else {
		failure = p.failure(s.root, p.start)
	}
	if failure == nil {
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
