package xmlpack

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// charset is a character set for output. It is not safe for concurrent use.
type charset struct {
	// name goes in the XML declaration.
	name string
	// encoding is nil for UTF-8.
	encoding encoding.Encoding
	// isUnicode is set where every character, the byte order mark too, can be written.
	isUnicode bool
	needsMark bool
	// known caches has.
	known map[rune]bool
}

const gb2312 = "GB2312"

func findCharset(label string) (charset, error) {
	switch name := strings.ToUpper(label); name {
	case "", "UTF-8", "UTF8":
		return charset{name: "UTF-8", isUnicode: true}, nil
	case "UTF-16", "UTF-16LE", "UNICODE":
		// XML requires the mark unless the name gives the byte order.
		if name != "UTF-16LE" {
			name = "UTF-16"
		}
		little := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
		return charset{name: name, encoding: little, isUnicode: true, needsMark: name == "UTF-16"}, nil
	case "UTF-16BE":
		return charset{name: name, encoding: unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), isUnicode: true}, nil
	case "ASCII": // which WHATWG takes for windows-1252
		label = "US-ASCII"
	}
	found, ok := xmlscan.LookupCharset(label)
	if !ok || found == encoding.Replacement || found == charmap.XUserDefined {
		return charset{}, fmt.Errorf("the character set %q is unknown; use a name such as UTF-8, UTF-16, ISO-8859-1 or GBK", label)
	}
	if strings.EqualFold(label, gb2312) {
		return charset{name: gb2312, encoding: found}, nil
	}
	// Declare what is really written, which for a loose label is a superset.
	name, err := ianaindex.MIME.Name(found)
	if strings.HasPrefix(name, "UTF-") {
		return findCharset(name)
	}
	return charset{name: name, encoding: found}, err
}

// writer encodes the UTF-8 that is written to it. Close flushes it.
func (c *charset) writer(w io.Writer) io.WriteCloser {
	if c.encoding == nil {
		return unencoded{w}
	}
	return transform.NewWriter(w, c.encoding.NewEncoder())
}

type unencoded struct{ io.Writer }

func (unencoded) Close() error { return nil }

// has reports whether a character reads back as itself.
func (c *charset) has(r rune) bool {
	has, known := c.known[r]
	if known {
		return has
	}
	encoded, err := c.encoding.NewEncoder().String(string(r))
	if err == nil {
		decoded, _ := c.encoding.NewDecoder().String(encoded)
		has = decoded == string(r) && (c.name != gb2312 || inGB2312(encoded))
	}
	if c.known == nil {
		c.known = map[rune]bool{}
	}
	c.known[r] = has
	return has
}

// inGB2312 tells the older standard's codes from those that GBK adds: x/text
// has one encoder for both.
func inGB2312(code string) bool {
	if len(code) != 2 || code[0] < 0xA1 || code[1] < 0xA1 {
		return false
	}
	// Rows A1 to A9 are symbols, where the standards differ in many places;
	// only the punctuation rows are trusted.
	return code[0] >= 0xB0 && code[0] <= 0xF7 || code[0] == 0xA3 || code[0] == 0xA1 && code[1] != 0xA4 && code[1] != 0xAA
}

// firstLacking returns the index of the first character that cannot be written, or -1.
func (c *charset) firstLacking(text []byte) int {
	if c.isUnicode {
		return -1
	}
	for i := 0; i < len(text); i++ {
		if text[i] >= utf8.RuneSelf {
			r, width := utf8.DecodeRune(text[i:])
			if !c.has(r) {
				return i
			}
			i += width - 1
		}
	}
	return -1
}

// fit rewrites well-formed XML so that the character set can spell it. A
// character that it lacks becomes a character reference, which a parser reads
// as the same character. Where XML allows no reference, fit fails.
func (c *charset) fit(xml []byte) ([]byte, error) {
	if c.firstLacking(xml) < 0 {
		return xml, nil
	}
	out := make([]byte, 0, len(xml)+len(xml)/8)
	var pieces splitter
	for len(xml) > 0 {
		size, kind := pieces.next(xml)
		piece := xml[:size]
		for i := c.firstLacking(piece); i >= 0; i = c.firstLacking(piece) {
			r, width := utf8.DecodeRune(piece[i:])
			switch kind {
			case inText:
				out = fmt.Appendf(append(out, piece[:i]...), "&#x%X;", r)
			case inCDATA:
				out = fmt.Appendf(append(out, piece[:i]...), "]]>&#x%X;<![CDATA[", r)
			default:
				return nil, message.Failf(message.AssemblyFailed,
					"%s lacks the character %q (%U), and in %s it cannot be written as a reference; choose a character set that has it, such as UTF-8",
					c.name, r, r, kind)
			}
			piece = piece[i+width:]
		}
		out, xml = append(out, piece...), xml[size:]
	}
	return out, nil
}

// pieceKind says how a piece of XML may spell its characters.
type pieceKind string

const (
	inText        pieceKind = "text" // or an attribute's value
	inCDATA       pieceKind = "a CDATA section"
	inComment     pieceKind = "a comment"
	inInstruction pieceKind = "a processing instruction"
	inName        pieceKind = "a name"
)

var delimitedPieces = []struct {
	open, close string
	kind        pieceKind
}{{"<![CDATA[", "]]>", inCDATA}, {"<!--", "-->", inComment}, {"<?", "?>", inInstruction}}

// splitter cuts XML that has already been checked, and has no DOCTYPE, into pieces.
type splitter struct{ inTag bool }

func (s *splitter) next(xml []byte) (size int, kind pieceKind) {
	if s.inTag {
		if xml[0] == '"' || xml[0] == '\'' {
			return bytes.IndexByte(xml[1:], xml[0]) + 2, inText
		}
		size = bytes.IndexAny(xml, `"'>`)
		if xml[size] == '>' {
			s.inTag = false
			size++
		}
		return size, inName
	}
	if xml[0] != '<' {
		text, _, _ := bytes.Cut(xml, []byte("<"))
		return len(text), inText
	}
	for _, d := range delimitedPieces {
		if rest, found := bytes.CutPrefix(xml, []byte(d.open)); found {
			return len(d.open) + bytes.Index(rest, []byte(d.close)) + len(d.close), d.kind
		}
	}
	s.inTag = true
	return 1, inName
}
