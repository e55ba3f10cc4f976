// Package xmlscan turns bytes into checked, namespace-resolved XML tokens. It
// enforces the well-formedness rules of XML 1.0 and of Namespaces in XML.
//
// Every token is a tag, and carries the character data between the previous
// tag and itself. Two things make it fast. Each read is first classified in
// bulk, which checks the characters and marks the delimiters in bitmaps
// (classify.go). And the scanner remembers which name came next the last time
// (nodes.go), so most tags are recognised by one masked comparison.
package xmlscan

import (
	"bytes"
	"cmp"
	"io"
	"sync"
)

// Kind says what a token is.
type Kind uint8

// The kinds of token. An empty-element tag gives a Start and then an End.
const (
	Done Kind = iota // the input has ended or failed; see Err
	Start
	End
	unread // nothing has been scanned yet
	atRoot // nor need a prolog be, as the input starts with a tag
)

// Default limits.
const (
	DefaultDepth        = 512
	DefaultAttributes   = 10_000
	DefaultDocumentSize = 256 << 20
)

// Limits bounds what a scanner accepts. Zero means the default.
type Limits struct {
	Depth      int // elements open at once
	Attributes int // attributes on one element, and namespace declarations on all that are open
	// DocumentSize bounds the bytes kept in memory: a held range, or one token.
	DocumentSize int64
}

// Options configures a scanner.
type Options struct {
	// Charset is the transport's label. It beats the XML declaration, and a
	// byte order mark beats both.
	Charset string
	Limits  Limits

	readSize int // a multiple of blockSize; tests shrink it
}

// Scanner reads one XML document. Slices that it returns are borrowed: they
// are valid until the next call of Next or Skip.
type Scanner struct {
	window
	names
	progress
	limits Limits

	wanted     []Name // during SkipTo
	attrs      []Attr
	attrSerial uint64 // counts attribute lists, to find a repeated name in O(1)
	decoded    []byte // backs what Text and Value return when they must decode
}

// progress is the part of a scanner that starts afresh with each document.
type progress struct {
	kind       Kind
	err        error
	cur        *node // the element of the current token
	pos        int   // index in buf of the first byte after the current token
	selfClosed bool  // the current start tag ended in "/>"

	// The text before the current tag is the source from textFrom to textTo.
	textFrom, textTo Offset
	textEscaped      bool // it holds references, CDATA, comments or instructions

	// The source is kept from held. What lay from heldSince to there went to overflow.
	held, heldSince Offset
	overflow        io.Writer

	attrRoles  attrRole // of all in attrs
	dtd        *doctype
	decodedFor Offset
}

var scanners = sync.Pool{New: func() any { return new(Scanner) }}

// New returns a scanner for r. Close it, so that the next one can reuse its
// buffers and the names that it has learnt.
func New(r io.Reader, options Options) *Scanner {
	s, _ := scanners.Get().(*Scanner)
	limits := Limits{
		Depth:        cmp.Or(options.Limits.Depth, DefaultDepth),
		Attributes:   cmp.Or(options.Limits.Attributes, DefaultAttributes),
		DocumentSize: cmp.Or(options.Limits.DocumentSize, DefaultDocumentSize),
	}
	if s.limits != limits {
		s.names = newNames() // depth is checked when a name is learnt
	}
	s.limits = limits
	s.start(r, options)
	return s
}

func (s *Scanner) start(r io.Reader, options Options) {
	s.reset(r, options)
	s.top.offset = s.base
	s.progress = progress{kind: unread, cur: s.top, pos: blockSize, held: notHeld, heldSince: notHeld}
	s.attrs = s.attrs[:0]
}

// Restart turns to another document, under the same limits. For small ones
// that come by the million, it is much cheaper than Close and New.
func (s *Scanner) Restart(document []byte) {
	s.unbindAll()
	if !StartsWithTag(document) {
		s.start(bytes.NewReader(document), Options{readSize: s.readSize})
		return
	}
	s.start(endedReader{}, Options{Charset: "UTF-8", readSize: s.readSize})
	s.kind, s.unread = atRoot, document
	s.fill(s.readSize)
}

// StartsWithTag reports whether nothing stands before a document's root, which makes it UTF-8.
func StartsWithTag(document []byte) bool {
	return len(document) > 1 && document[0] == '<' && document[1] > '?'
}

func (s *Scanner) unbindAll() {
	for n := s.cur; n != nil; n = n.parent {
		s.unbind(n)
	}
}

// Close releases the scanner. It does not close the reader.
func (s *Scanner) Close() {
	s.unbindAll()
	s.source, s.unread, s.dtd, s.overflow = nil, nil, nil, nil
	if len(s.buf) <= 8*defaultReadSize {
		scanners.Put(s)
	}
}

// Next moves to the next tag.
func (s *Scanner) Next() Kind { return s.advance(nil) }

// Skip moves from a Start to its End, checking all that lies between. Text is
// empty afterwards.
func (s *Scanner) Skip() Kind { return s.advance(s.cur) }

// SkipSiblings moves from an End, other than the root's, to the End of the parent.
func (s *Scanner) SkipSiblings() Kind { return s.advance(s.cur.parent) }

// SkipTo moves to the Start of the next child that has one of these names, or
// else to the End of the open element. That is the current one on a Start, and its
// parent on an End, which must not be the root's. Text is empty afterwards.
func (s *Scanner) SkipTo(names []Name) Kind {
	open := s.cur
	if s.kind == End {
		open = open.parent
	}
	s.wanted = names
	kind := s.advance(open)
	s.wanted = nil
	return kind
}

// Err is nil after a well-formed document, an *Error after a bad one, and
// otherwise the reader's error.
func (s *Scanner) Err() error { return s.err }

// Name is the current element's name.
func (s *Scanner) Name() Name { return s.cur.name }

// Prefix is the current element's prefix, or "".
func (s *Scanner) Prefix() string { return s.cur.prefix.text }

// QualifiedName is the current element's name as it is spelled in the source.
func (s *Scanner) QualifiedName() string { return s.cur.text }

// Depth is 1 on the root's Start and End, 2 on those of its children, and so on.
func (s *Scanner) Depth() int { return s.cur.depth }

// SelfClosed reports whether the current Start is an empty-element tag.
func (s *Scanner) SelfClosed() bool { return s.selfClosed }

// Charset names the character set that the declaration or the transport gave,
// or else UTF-8. It is "" where a byte order mark decided.
func (s *Scanner) Charset() string { return s.charset }
