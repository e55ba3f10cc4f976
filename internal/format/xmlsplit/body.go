package xmlsplit

import (
	"bytes"
	"io"

	"github.com/postroom-io/postroom/internal/message"
)

// excerptSize is the size from which a stored input's bodies are read from it
// again, and not spooled. A smaller one's stay in memory anyway.
const excerptSize = 256 << 10

// Past freeInheritance bytes, the namespace declarations that documents inherit
// may be maxInheritance times the input, so that a small one cannot fill a disk.
const (
	freeInheritance = 16 << 20
	maxInheritance  = 1000
)

// beginDocument starts the body at the current start tag, adding the namespaces
// that it inherits. It returns how many lines the body has before that tag.
func (p *pass) beginDocument() (linesBefore int) {
	s := p.scanner
	p.spool.Begin()
	if p.failuresOnly {
		s.HoldFrom(s.TagStart(), io.Discard) // for the size limit
		return 0
	}
	p.instructions = s.AppendInstructions(p.instructions[:0])
	attrsEnd := s.TagEnd() - 1
	if s.SelfClosed() {
		attrsEnd--
	}
	declarations := s.Inherited()
	p.inherited += int64(len(declarations))
	for _, piece := range [...][]byte{p.instructions, s.Source(s.TagStart(), attrsEnd), declarations} {
		_, _ = p.spool.Write(piece) // the spool gives any error again at the document's end
	}
	p.rest = p.spool
	if offset, verbatim := s.InputOffset(attrsEnd); verbatim && p.excerpts && !s.SelfClosed() {
		p.rest = p.spool.Excerpt(offset)
	}
	s.HoldFrom(attrsEnd, p.rest)
	return bytes.Count(p.instructions, []byte{'\n'})
}

func (p *pass) endDocument(w *walk) bool {
	s := p.scanner
	from := s.Release()
	if p.failuresOnly {
		return p.spooled(p.spool.End(&w.Kind, nil, w.failure))
	}
	if p.inherited > freeInheritance && p.inherited/maxInheritance > int64(s.TagEnd()-p.rootStart) {
		return p.refuse(message.LimitExceeded, "copying the envelope's namespace declarations into each document makes the input over %d times larger; "+
			"remove those that are not used", maxInheritance)
	}
	if _, err := p.rest.Write(s.Source(from, s.TagEnd())); err != nil {
		return p.stop(err)
	}
	p.values = w.appendTo(p.values[:0])
	return p.spooled(p.spool.End(&w.Kind, p.values, w.failure))
}
