package xslt

import (
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

// escapes says how each byte is written: 0 as it is, or else as the entry of references that it picks.
type escapes [256]uint8

// forbidden marks the control characters that XML does not allow.
const forbidden = 1

var references = [...]string{2: "&amp;", "&lt;", "&gt;", "&quot;", "&#x9;", "&#xA;", "&#xD;"}

func newEscapes(special string) (table escapes) {
	for c := range byte(' ') {
		if !xmlscan.IsChar(rune(c)) {
			table[c] = forbidden
		}
	}
	for _, c := range []byte(special) {
		table[c] = uint8(2 + strings.IndexByte("&<>\"\t\n\r", c))
	}
	return table
}

// As in .NET, a carriage return in text is written as the line break that it is meant for.
var inText, inValue = newEscapes("&<>"), newEscapes("&<>\"\t\n\r")

func (s *serializer) checkChar(r rune) {
	if !xmlscan.IsChar(r) {
		s.env.Fail(errors.New("the output has the character " + strconv.QuoteRuneToASCII(r) + ", which XML does not allow; remove it from the value"))
	}
}

func (s *serializer) addEscaped(text string, escapes *escapes) {
	if s.probe != nil {
		for at := strings.IndexFunc(text, s.lacks); at >= 0; at = strings.IndexFunc(text, s.lacks) {
			r, size := utf8.DecodeRuneInString(text[at:])
			s.addEncodable(text[:at], escapes)
			s.addReference(r)
			text = text[at+size:]
		}
	}
	s.addEncodable(text, escapes)
}

func (s *serializer) addEncodable(text string, escapes *escapes) {
	done := 0
	for i := range len(text) {
		if escape := escapes[text[i]]; escape != 0 {
			s.checkChar(rune(text[i]))
			s.buf = append(append(s.buf, text[done:i]...), references[escape]...)
			done = i + 1
			s.flushIfFull()
		}
	}
	s.add(text[done:])
}

// lacks reports whether the output's encoding has no such character.
func (s *serializer) lacks(r rune) bool {
	if r < utf8.RuneSelf || s.probe == nil {
		return false
	}
	_, err := s.probe.String(string(r))
	return err != nil
}

func (s *serializer) addReference(r rune) {
	s.add("&#x" + strings.ToUpper(strconv.FormatInt(int64(r), 16)) + ";")
}

// addCDATA leaves the section open, so that adjacent text shares it.
func (s *serializer) addCDATA(text string) {
	for _, r := range text {
		if s.checkChar(r); s.lacks(r) {
			s.endCDATA()
			s.addReference(r)
			continue
		}
		if r == '>' && s.brackets >= 2 {
			s.endCDATA()
		}
		if !s.inCDATA {
			s.inCDATA, s.brackets = true, 0
			s.add("<![CDATA[")
		}
		if s.brackets++; r != ']' {
			s.brackets = 0
		}
		s.buf = utf8.AppendRune(s.buf, r)
	}
}

func (s *serializer) endCDATA() {
	if s.inCDATA {
		s.inCDATA = false
		s.add("]]>")
	}
}
