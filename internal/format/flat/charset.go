package flat

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

// charset is a character set. Its encoding is nil for UTF-8.
type charset struct {
	name     string
	encoding encoding.Encoding
}

var utf8Charset = charset{name: "UTF-8"}

// codePageNames holds the Windows code pages whose names do not follow from their numbers.
var codePageNames = map[int]string{
	0: "UTF-8", 65001: "UTF-8", 1200: "UTF-16LE", 1201: "UTF-16BE", 12000: "UTF-32LE", 12001: "UTF-32BE", 20127: "US-ASCII",
	932: "Shift_JIS", 936: "GBK", 949: "EUC-KR", 950: "Big5", 20932: "EUC-JP", 51932: "EUC-JP", 51949: "EUC-KR", 54936: "GB18030",
	858: "IBM00858", 874: "windows-874", 1140: "IBM01140", 10000: "macintosh", 20866: "KOI8-R", 21866: "KOI8-U",
}

func codePage(number int) (charset, error) {
	name, listed := codePageNames[number]
	switch {
	case listed:
	case number >= 1250 && number <= 1258:
		name = fmt.Sprintf("windows-%d", number)
	case number > 28590 && number <= 28606:
		name = fmt.Sprintf("ISO-8859-%d", number-28590)
	default:
		name = fmt.Sprintf("IBM%03d", number)
	}
	found, err := findCharset(name)
	if err != nil {
		return found, fmt.Errorf("the code page %d is not supported; use one such as 65001, 1252, 932 or 37, and convert the text with a command stage", number)
	}
	return found, nil
}

// findCharset reads UTF-16 and UTF-32 as .NET does: little-endian, unless the name says otherwise.
func findCharset(label string) (charset, error) {
	switch name := strings.ToUpper(label); name {
	case "UTF-8", "UTF8":
		return utf8Charset, nil
	case "UTF-16", "UTF-16LE", "UNICODE":
		return charset{"UTF-16LE", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)}, nil
	case "UTF-32", "UTF-32LE":
		return charset{"UTF-32LE", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)}, nil
	case "UTF-32BE":
		return charset{name, utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)}, nil
	case "ASCII": // which WHATWG takes for windows-1252
		label = "US-ASCII"
	}
	found, known := xmlscan.LookupCharset(label)
	if !known || found == encoding.Replacement {
		return charset{}, fmt.Errorf("the character set %q is unknown; use a name such as UTF-8, windows-1252, Shift_JIS or IBM037", label)
	}
	return charset{label, found}, nil
}

func (c charset) isUnicode() bool { return strings.HasPrefix(strings.ToUpper(c.name), "UTF-") }

func (c charset) isEBCDIC() bool {
	if c.encoding == nil {
		return false
	}
	letter, err := c.encoding.NewEncoder().String("A")
	return err == nil && letter == "\xC1"
}

// sizer counts the bytes of characters in a character set. It is for one goroutine.
type sizer struct {
	charset
	known map[rune]int
}

// size is 0 for a character that the set lacks.
func (s *sizer) size(r rune) int {
	if s.encoding == nil {
		return utf8.RuneLen(r)
	}
	size, known := s.known[r]
	if !known {
		if encoded, err := s.encoding.NewEncoder().String(string(r)); err == nil {
			size = len(encoded)
		}
		if s.known == nil {
			s.known = map[rune]int{}
		}
		s.known[r] = size
	}
	return size
}

// positions is how many a character takes in a positional record.
func (s *sizer) positions(r rune, options *schemaOptions) int {
	if !options.countsBytes {
		return 1
	}
	return max(1, s.size(r))
}

func (s *sizer) positionsIn(text []byte, options *schemaOptions) (count int) {
	for _, r := range string(text) {
		count += s.positions(r, options)
	}
	return count
}
