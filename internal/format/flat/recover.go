package flat

import "github.com/postroom-io/postroom/internal/message"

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
