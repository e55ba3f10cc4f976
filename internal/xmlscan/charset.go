package xmlscan

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

// signatures are the first bytes that settle the encoding, from appendix F of
// XML 1.0: a byte order mark, or a declaration in 16-bit units.
var signatures = []struct {
	bytes, name string
	isMark      bool
	encoding    encoding.Encoding
}{
	{"\xEF\xBB\xBF", "UTF-8", true, unicode.UTF8},
	{"\xFF\xFE\x00\x00", "UTF-32", true, utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)},
	{"\x00\x00\xFE\xFF", "UTF-32", true, utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)},
	{"\xFF\xFE", "UTF-16", true, utf16Little},
	{"\xFE\xFF", "UTF-16", true, utf16Big},
	{"<\x00?\x00", "UTF-16", false, utf16Little},
	{"\x00<\x00?", "UTF-16", false, utf16Big},
}

// LookupCharset finds a character set by its IANA name or its WHATWG label.
// IANA comes first because WHATWG reads ISO-8859-1 and US-ASCII as windows-1252.
func LookupCharset(label string) (encoding.Encoding, bool) {
	if strings.EqualFold(label, "utf-8") {
		return unicode.UTF8, true
	}
	if found, _ := ianaindex.IANA.Encoding(label); found != nil {
		return found, true
	}
	found, err := htmlindex.Get(label)
	return found, err == nil
}

// DetectCharset decides the character set from the input's first bytes and the
// transport's label. The encoding is nil if the name is unknown, and markSize
// is the length of the byte order mark.
func DetectCharset(head []byte, transport string) (found encoding.Encoding, name string, markSize int) {
	for _, sig := range signatures {
		if bytes.HasPrefix(head, []byte(sig.bytes)) {
			if sig.isMark {
				markSize = len(sig.bytes)
			}
			return sig.encoding, sig.name, markSize
		}
	}
	// .NET sends this label for little-endian text, with no mark; the standard reads it as big-endian.
	if strings.EqualFold(transport, "utf-16") && len(head) > 1 && head[1] == 0 {
		transport = "UTF-16LE"
	}
	if name = transport; name == "" {
		c := cursor{text: head}
		name = c.declaration()
		// What could be read as single bytes is not UTF-16, whatever it says;
		// .NET's StringWriter writes such declarations.
		if name == "" || len(name) >= 6 && strings.EqualFold(name[:6], "utf-16") || strings.EqualFold(name, "unicode") {
			name = "UTF-8"
		}
	}
	found, _ = LookupCharset(name)
	return found, name, 0
}

// openSource puts a decoder before the source.
func (w *window) openSource() {
	n, err := readFull(w.source, w.head[:])
	if errors.Is(err, io.EOF) {
		w.source = endedReader{}
	} else if err != nil {
		w.source = stoppedReader{err}
	}
	if w.charset == "" && StartsWithTag(w.head[:n]) {
		w.unread, w.charset = w.head[:n], "UTF-8"
		return
	}
	for _, sig := range signatures {
		if n > 0 && n < len(sig.bytes) && errors.Is(err, io.EOF) && sig.bytes[:n] == string(w.head[:n]) {
			w.stop = errCutCharacter()
			return
		}
	}
	from, name, markSize := DetectCharset(w.head[:n], w.charset)
	if w.unread, w.charset = w.head[markSize:n], name; markSize > 0 {
		w.charset = ""
	}
	switch from {
	case unicode.UTF8:
		w.origin -= Offset(markSize)
	case nil:
		w.stop = &Error{Fault: BadEncoding, Message: fmt.Sprintf("the character set %q is unknown; use a name such as UTF-8, windows-1252 or GBK", name)}
	case utf16Little, utf16Big:
		w.source = &utf16Reader{source: io.MultiReader(bytes.NewReader(w.unread), w.source), from: from, name: name}
		w.unread, w.transcoded = nil, true
	default:
		raw := io.MultiReader(bytes.NewReader(w.unread), bufio.NewReaderSize(w.source, 32<<10))
		w.unread, w.transcoded = nil, true
		w.source = transform.NewReader(raw, NewStrictDecoder(from, name))
	}
}

// endedReader is a stoppedReader for io.EOF that needs no allocation.
type endedReader struct{}

func (endedReader) Read([]byte) (int, error) { return 0, io.EOF }

type stoppedReader struct{ err error }

func (r stoppedReader) Read([]byte) (int, error) { return 0, r.err }

const replacement = "\uFFFD"

// strictDecoder fails where an x/text decoder would put U+FFFD for bad bytes.
type strictDecoder struct {
	transform.Transformer
	name  string
	meant []byte // U+FFFD in this encoding, if it can spell that
}

// NewStrictDecoder returns a decoder that stops with an *Error at bytes that the character set lacks.
func NewStrictDecoder(from encoding.Encoding, name string) transform.Transformer {
	// Encoded twice over, so that a byte order mark before it can be left out.
	once, _ := from.NewEncoder().String(replacement)
	twice, _ := from.NewEncoder().String(replacement + replacement)
	return &strictDecoder{from.NewDecoder(), name, []byte(twice[len(once):])}
}

func (d *strictDecoder) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	nDst, nSrc, err = d.Transformer.Transform(dst, src, false)
	for done, used := 0, 0; ; done, used = done+len(replacement), used+len(d.meant) {
		i := bytes.Index(dst[done:nDst], []byte(replacement))
		if i < 0 {
			break
		}
		// The sender may have meant U+FFFD. Decoding up to it again finds its
		// source bytes; the encodings that can spell it keep no state.
		_, before, _ := d.Transformer.Transform(make([]byte, i), src[used:], false)
		if done, used = done+i, used+before; len(d.meant) == 0 || !bytes.HasPrefix(src[used:], d.meant) {
			return done, used, errBadBytes(d.name)
		}
	}
	if atEOF && errors.Is(err, transform.ErrShortSrc) {
		return nDst, nSrc, errCutCharacter()
	}
	return nDst, nSrc, err
}

func errBadBytes(charset string) *Error {
	return &Error{Fault: BadEncoding, Message: fmt.Sprintf(
		"the bytes here are not valid %s; correct the character set that is named, or save the file as UTF-8", charset)}
}
