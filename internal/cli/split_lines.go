package cli

import (
	"bufio"
	"encoding/base64"
	"encoding/binary"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
)

// splitLines reports a line of JSON for each document. A published one is put
// together by hand, because encoding/json would take longer than the split.
type splitLines struct {
	out     *bufio.Writer
	routed  bool
	content message.Context
	// start is how the published lines of source begin.
	source string
	start  []byte
}

// failedLine has the document's fields only where it fails alone.
type failedLine struct {
	Status   string            `json:"status"`
	Source   string            `json:"source"`
	Scope    string            `json:"scope"`
	Sequence int               `json:"sequence,omitempty"`
	Error    *message.Failure  `json:"error"`
	Type     string            `json:"type,omitempty"`
	Promoted map[string]string `json:"promoted,omitempty"`
	Body     string            `json:"body,omitempty"`
	// Ports take its error message.
	Ports []string `json:"ports,omitempty"`
}

func failedStatus(ports []string) string {
	if len(ports) > 0 {
		return "routed"
	}
	return "suspended"
}

func (l *splitLines) refused(source string, failure *message.Failure, ports []string) error {
	return writeJSON(l.out, failedLine{Status: failedStatus(ports), Source: source, Scope: "interchange", Sequence: failure.Sequence, Error: failure, Ports: ports})
}

func (l *splitLines) accepted(string, int, []stage.TypeCount) error { return nil }

func (l *splitLines) document(source string, m *message.Message, ports []string, file string) error {
	l.content = m.AppendContent(l.content[:0])
	if m.Failure != nil {
		promoted := map[string]string{}
		for _, p := range l.content {
			if p.Promoted {
				promoted[p.Name.String()] = p.Value
			}
		}
		return writeJSON(l.out, failedLine{failedStatus(ports), source, "document", m.Sequence, m.Failure, m.Type, promoted, string(m.Body), ports})
	}

	if l.start == nil || source != l.source {
		l.source, l.start = source, appendJSONString([]byte(`{"status":"published","source":`), strings.ToValidUTF8(source, "\uFFFD"))
	}
	line := append(l.out.AvailableBuffer(), l.start...)
	line = strconv.AppendInt(append(line, `,"sequence":`...), int64(m.Sequence), 10)
	line = appendJSONString(append(line, `,"type":`...), m.Type)
	line = l.appendProperties(append(line, `,"promoted":{`...), true)
	line = l.appendProperties(append(line, `},"distinguished":{`...), false)
	line = append(line, '}')
	if l.routed {
		line = append(line, `,"ports":[`...)
		for _, port := range ports {
			line = appendJSONString(appendComma(line), port)
		}
		line = append(line, ']')
	}
	if file != "" {
		line = appendJSONString(append(line, `,"file":`...), strings.ToValidUTF8(file, "\uFFFD"))
	}
	if m.Type == "" && !utf8.Valid(m.Body) { // only pass-through can give such a body
		_, _ = l.out.Write(append(line, `,"body_base64":`...)) // errors stick, so the last write reports them
		return l.writeBase64(m.Body)
	}
	line = append(line, `,"body":"`...)
	const pieceSize = 32 << 10 // so that a large body is not copied whole
	body := m.Body
	for ; len(body) > pieceSize; body = body[pieceSize:] {
		_, _ = l.out.Write(appendJSONText(line, body[:pieceSize]))
		line = l.out.AvailableBuffer()
	}
	_, err := l.out.Write(append(appendJSONText(line, body), "\"}\n"...))
	return err
}

func (l *splitLines) writeBase64(body []byte) error {
	_, err := l.out.WriteString(`"` + base64.StdEncoding.EncodeToString(body) + "\"}\n")
	return err
}

func (l *splitLines) appendProperties(line []byte, promoted bool) []byte {
	for i := range l.content {
		if p := &l.content[i]; p.Promoted == promoted {
			name := p.Name.String()
			if !promoted {
				name = p.Name.Local()
			}
			line = appendJSONString(append(appendJSONString(appendComma(line), name), ':'), p.Value)
		}
	}
	return line
}

func appendComma(line []byte) []byte {
	if line[len(line)-1] == '"' {
		return append(line, ',')
	}
	return line
}

func appendJSONString(dst []byte, text string) []byte {
	return append(appendJSONText(append(dst, '"'), []byte(text)), '"')
}

// appendJSONText escapes UTF-8 for a JSON string, eight bytes at a time. That
// is over twice as fast as jsontext.AppendQuote, which also checks the UTF-8.
func appendJSONText(dst, text []byte) []byte {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for len(text) > 0 {
		plain := 0
		for ; plain+8 <= len(text); plain += 8 {
			// Subtracting sets the high bit of the first byte that is too small.
			word := binary.LittleEndian.Uint64(text[plain:])
			special := ((word ^ ones*'"') - ones) | ((word ^ ones*'\\') - ones) | (word - ones*' ')
			if special &= highs &^ word; special != 0 {
				plain += bits.TrailingZeros64(special) / 8
				break
			}
		}
		for plain < len(text) && text[plain] >= ' ' && text[plain] != '"' && text[plain] != '\\' {
			plain++
		}
		if dst = append(dst, text[:plain]...); plain == len(text) {
			break
		}
		switch c := text[plain]; c {
		case '"', '\\':
			dst = append(dst, '\\', c)
		case '\n':
			dst = append(dst, '\\', 'n')
		case '\r':
			dst = append(dst, '\\', 'r')
		case '\b':
			dst = append(dst, '\\', 'b')
		case '\f':
			dst = append(dst, '\\', 'f')
		case '\t':
			dst = append(dst, '\\', 't')
		default:
			dst = append(dst, '\\', 'u', '0', '0', '0'+c>>4, "0123456789abcdef"[c&15])
		}
		text = text[plain+1:]
	}
	return dst
}
