package flat

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

const longestMark = 4

// markOf returns the character set that a byte order mark gives, and the mark's size, which is 0 if there is none.
func markOf(head []byte) (marked charset, size int) {
	found, name, size := xmlscan.DetectCharset(head, "UTF-8")
	if found == unicode.UTF8 {
		return utf8Charset, size
	}
	return charset{name, found}, size
}

// namedCharset is the transport's, or else the schema's.
func (d *disassembler) namedCharset(label string) (charset, error) {
	if label == "" {
		return d.document.charset, nil
	}
	found, err := findCharset(label)
	if err != nil {
		return found, message.Failf(message.BadEncoding, "%v", err)
	}
	return found, nil
}

// charsetOf returns the character set of a stored source.
func (d *disassembler) charsetOf(source stage.Source) (charset, error) {
	head, err := peek(bufio.NewReaderSize(source.Open(), longestMark))
	if marked, size := markOf(head); size > 0 || err != nil {
		return marked, err
	}
	return d.namedCharset(source.Charset)
}

func peek(r *bufio.Reader) ([]byte, error) {
	head, err := r.Peek(longestMark)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return head, err
}

// open readies the window. Positions are counted in the bytes of the character
// set that was named, even if the text has since been saved in another, as a
// document that was suspended alone has been.
func (p *pass) open(in stage.Input) (err error) {
	label := in.Source.Charset
	if label != "" {
		p.spool.Note(message.SourceCharset.With(label))
	} else if p.isAlone {
		original, _ := in.Alone.Lookup(message.SourceCharset.Name)
		label = original.Value
	}
	if p.sizer.charset, err = p.namedCharset(label); err != nil {
		return err
	}
	raw := bufio.NewReaderSize(in.Source.Open(), longestMark)
	head, err := peek(raw)
	if err != nil {
		return err
	}
	from, markSize := markOf(head)
	if _, _ = raw.Discard(markSize); markSize == 0 && !p.isAlone { // the mark has been peeked at
		from = p.sizer.charset
	}
	growth := int64(1)
	if p.source = raw; from.encoding != nil {
		growth = 3 // the most bytes of UTF-8 that one byte can become
		p.source = transform.NewReader(bufio.NewReaderSize(raw, 32<<10), xmlscan.NewStrictDecoder(from.encoding, from.name))
	}
	room := p.windowSize
	if in.Source.Size >= 0 {
		room = int(min(int64(room), in.Source.Size*growth+utf8.UTFMax))
	}
	p.cursor, p.fieldSize, p.cellBreak = place{line: 1, column: 1}, int(p.limits.FieldSize), p.tableSeparator
	p.slide(0, room)
	p.endsInReturns = p.document.hasLines && !p.document.hasReturns && EndsLinesInReturns(p.text)
	return p.checkNextLines()
}

// nextLine is what EBCDIC's NL becomes.
const nextLine = "\u0085"

// checkNextLines refuses a mainframe's lines where the schema expects others, as one last field could take them all.
func (p *pass) checkNextLines() error {
	d := p.document
	if !d.hasLines || d.hasNextLines || !p.sizer.isEBCDIC() || bytes.ContainsAny(p.text, "\r\n") {
		return nil
	}
	at := bytes.Index(p.text, []byte(nextLine))
	if at < 0 {
		return nil
	}
	return p.locate(message.Failf(message.MalformedFlat,
		`the lines end in EBCDIC's NL (0x15), but the schema has CR or LF; give it child_delimiter="0x85", which is NL in Unicode`), d.root, at, at+len(nextLine))
}

// EndsLinesInReturns reports whether the start of a text has lines that end in
// CR alone. Excel's format for the Macintosh still has LF within a quoted cell.
func EndsLinesInReturns(text []byte) (found bool) {
	isQuoted := false
	for i, c := range text {
		switch {
		case c == '"':
			isQuoted = !isQuoted
		case c == '\n' && (!isQuoted || !found):
			return false
		case c == '\r' && !isQuoted && i+1 < len(text):
			found = true
		}
	}
	return found
}
