package xmlscan

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

// Text returns the character data between the previous tag and this one.
// Comments and instructions are left out, CDATA sections and references are
// decoded, and line ends become LF.
func (s *Scanner) Text() []byte {
	raw := s.slice(s.textFrom, s.textTo)
	if s.textEscaped || s.sawCR {
		return s.escapedText(raw)
	}
	return raw
}

func (s *Scanner) escapedText(raw []byte) []byte {
	if !s.textEscaped && bytes.IndexByte(raw, '\r') < 0 {
		return raw
	}
	return s.decode(raw, false)
}

// HasText reports whether Text would return anything.
func (s *Scanner) HasText() bool {
	return s.textTo > s.textFrom && (!s.textEscaped || len(s.Text()) > 0)
}

// TextIsSpace reports whether Text would return white space at most.
func (s *Scanner) TextIsSpace() bool {
	if s.textFrom == s.textTo || s.offset(s.solid.next(s.index(s.textFrom))) >= s.textTo {
		return true
	}
	return s.textEscaped && len(bytes.TrimLeft(s.Text(), " \t\r\n")) == 0
}

// textStop scans what interrupts plain text at i, other than a "<".
func (s *Scanner) textStop(i int) int {
	switch {
	case s.buf[i] == '&':
		s.textEscaped = true
		return s.reference(i)
	case i+2 >= s.end:
		return short
	case string(s.buf[i:i+3]) == "]]>":
		return s.failf(i, Malformed, `"]]>" is not allowed in text; write ]]&gt;`)
	}
	return i + 1
}

// reference checks the reference that starts with the "&" at i.
func (s *Scanner) reference(i int) int {
	_, entity, size := parseReference(s.buf[i:])
	end := i + size
	switch {
	case end >= s.end:
		return short
	case s.buf[end] != ';' || size == 1:
		return s.failf(i, Malformed, `"&" must start a reference such as &lt; or &#233;; write &amp; for an ampersand`)
	case entity == nil:
		return end + 1
	case entity[0] == '#':
		return s.failf(i, Malformed, "&%s; is not a character that XML allows; remove it", shorten(string(entity)))
	}
	return s.entityReference(i, entity)
}

// parseReference reads from the "&" at b[0] up to where the ";" should be. It
// returns the character meant or, if XML alone does not say, the name.
func parseReference(b []byte) (char rune, name []byte, size int) {
	switch {
	case hasPrefix(b, "&amp;"):
		return '&', nil, 4
	case hasPrefix(b, "&lt;"):
		return '<', nil, 3
	case hasPrefix(b, "&gt;"):
		return '>', nil, 3
	case hasPrefix(b, "&quot;"):
		return '"', nil, 5
	case hasPrefix(b, "&apos;"):
		return '\'', nil, 5
	case !hasPrefix(b, "&#"):
		size = nameEnd(b, 1)
		return 0, b[1:size], size
	}
	base := rune(10)
	if size = 2; size < len(b) && b[size] == 'x' {
		base, size = 16, 3
	}
	for ; size < len(b); size++ {
		digit := rune(b[size]) - '0'
		if letter := rune(b[size]|0x20) - 'a'; base == 16 && 0 <= letter && letter < 6 {
			digit = 10 + letter
		} else if digit < 0 || digit > 9 {
			break
		}
		char = min(char*base+digit, utf8.MaxRune+1)
	}
	if !IsChar(char) {
		return 0, b[1:size], size
	}
	return char, nil, size
}

// hasPrefix compiles to a word comparison where the prefix is constant.
func hasPrefix(b []byte, prefix string) bool {
	return len(b) >= len(prefix) && string(b[:len(prefix)]) == prefix
}

// decode returns the meaning of checked text or of an attribute value. Results
// for one token stay valid together.
func (s *Scanner) decode(raw []byte, isValue bool) []byte {
	if s.decodedFor != s.textTo {
		s.decoded, s.decodedFor = s.decoded[:0], s.textTo
	}
	start := len(s.decoded)
	s.decoded = s.appendDecoded(slices.Grow(s.decoded, len(raw)), raw, isValue)
	return s.decoded[start:len(s.decoded):len(s.decoded)]
}

func (s *Scanner) appendDecoded(dst, raw []byte, isValue bool) []byte {
	for {
		i := 0
		for i < len(raw) && raw[i] != '&' && raw[i] != '<' {
			i++
		}
		dst = appendNormalised(dst, raw[:i], isValue)
		switch raw = raw[i:]; {
		case len(raw) == 0:
			return dst
		case raw[0] == '<':
			var data []byte
			_, data, raw = cutMarkup(raw)
			dst = appendNormalised(dst, data, false)
		default:
			char, entity, size := parseReference(raw)
			if entity != nil {
				dst = s.appendDecoded(dst, s.dtd.entities[string(entity)].source, isValue)
			} else {
				dst = utf8.AppendRune(dst, char)
			}
			raw = raw[size+1:]
		}
	}
}

// appendNormalised turns line ends into LF and, in a value, white space into spaces.
func appendNormalised(dst, text []byte, isValue bool) []byte {
	start := len(dst)
	for {
		line, rest, found := bytes.Cut(text, []byte{'\r'})
		if dst = append(dst, line...); !found {
			break
		}
		dst = append(dst, '\n')
		text = bytes.TrimPrefix(rest, []byte{'\n'})
	}
	for i := start; isValue && i < len(dst); i++ {
		dst[i] = max(dst[i], ' ')
	}
	return dst
}
