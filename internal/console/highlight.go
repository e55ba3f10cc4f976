package console

import (
	"cmp"
	"fmt"
	"html"
	"html/template"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/ops"
)

// A highlighter colours XML a line at a time. It is not the scanner, because
// what it shows is often malformed or cut from the middle of a document: it
// takes any text, and never drops a character.
type highlighter struct {
	// indent lays out tags that follow one another with no space between.
	indent bool

	// pieces of the line are finished, and out is the one that began at character start.
	pieces         []piece
	out            strings.Builder
	start, written int
	// open is the construct that is not finished yet, if any.
	open  *construct
	inTag bool
	// What indenting needs to know.
	depth             int
	closing, afterTag bool
	childless         bool
}

// construct is markup that runs to a fixed ending, whatever it holds.
type construct struct{ start, end, class string }

var (
	sections = []construct{{"<!--", "-->", "xc"}, {"<![CDATA[", "]]>", "xd"}, {"<?", "?>", "xc"}, {"<!", ">", "xc"}}
	quotes   = []construct{{`"`, `"`, "xv"}, {"'", "'", "xv"}}
)

// codeLine is a line of a body, or a piece of an indented one, ready to show.
// Pieces after the first have no Number.
type codeLine struct {
	ops.Line
	HTML template.HTML
}

// highlightLines marks, of an indented faulty line, only the piece that holds
// faultColumn. If that is 0 it marks them all.
func highlightLines(lines []ops.Line, indent bool, faultColumn int) (shown []codeLine) {
	h := highlighter{indent: indent}
	for i, line := range lines {
		if line.CutStart || i > 0 && lines[i-1].CutEnd {
			h.open, h.inTag = nil, false // what was left out may have ended anything
		}
		if line.MarkLength > 0 {
			shown = append(shown, codeLine{line, markedText(line)})
			continue
		}
		pieces := h.line(line.Text)
		for j, p := range pieces {
			last := j == len(pieces)-1
			holdsFault := faultColumn == 0 || faultColumn > p.start && (last || faultColumn <= pieces[j+1].start)
			shown = append(shown, codeLine{HTML: p.html, Line: ops.Line{
				Number: line.Number * flagValue(j == 0), Faulty: line.Faulty && holdsFault, CutStart: line.CutStart && j == 0, CutEnd: line.CutEnd && last,
			}})
		}
	}
	return shown
}

// markedText shows a line of a flat file, with its field at fault.
func markedText(line ops.Line) template.HTML {
	var h highlighter
	before, marked, after := line.Parts()
	h.span("", before)
	h.span("xf", cmp.Or(marked, " "))
	h.span("", after)
	return template.HTML(h.out.String()) // span escapes all of the text
}

// plainText colours nothing, but spells out the characters that would not be seen.
func plainText(text string) template.HTML {
	var h highlighter
	h.span("", text)
	return template.HTML(h.out.String()) // span escapes all of the text
}

// highlightFault is highlightText for a document whose failure, if it has one, may mark a field.
func highlightFault(text string, f *message.Failure) template.HTML {
	if f == nil || f.Length == 0 {
		return highlightText(text)
	}
	faultLine, column := f.InBody()
	var lines []string
	for i, text := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		if i+1 == faultLine {
			lines = append(lines, string(markedText(ops.Line{Text: text, MarkStart: column - 1, MarkLength: f.Length})))
		} else {
			lines = append(lines, html.EscapeString(text))
		}
	}
	return template.HTML(strings.Join(lines, "\n"))
}

// highlightText colours a small document.
func highlightText(text string) template.HTML {
	h := highlighter{indent: !strings.Contains(text, "\n")}
	var lines []string
	for _, p := range h.line(text) {
		lines = append(lines, string(p.html))
	}
	return template.HTML(strings.Join(lines, "\n"))
}

// piece is part of a line, which starts after that many of its characters.
type piece struct {
	html  template.HTML
	start int
}

func (h *highlighter) line(text string) []piece {
	h.pieces, h.start, h.written, h.afterTag = nil, 0, 0, false
	for text != "" {
		n := h.step(text)
		h.written, text = h.written+utf8.RuneCountInString(text[:n]), text[n:]
	}
	h.endPiece()
	return h.pieces
}

func (h *highlighter) endPiece() {
	h.pieces = append(h.pieces, piece{template.HTML(h.out.String()), h.start}) // span escapes all of the text
	h.out.Reset()
	h.start = h.written
}

// step writes the start of text, and returns how much of it.
func (h *highlighter) step(text string) int {
	switch {
	case h.open != nil:
		return h.finish(text, 0)
	case h.inTag && text[0] != '<':
		return h.stepInTag(text)
	case text[0] != '<':
		h.afterTag = false
		return h.span("", text[:runUntil(text, "<")])
	}
	if h.begin(sections, text) {
		if h.open.class == "xd" {
			h.afterTag = false
		} else {
			h.breakLine()
			h.afterTag, h.childless = true, false
		}
		return h.finish(text, len(h.open.start))
	}
	h.inTag, h.closing = true, strings.HasPrefix(text, "</")
	if h.closing {
		h.depth = max(h.depth-1, 0)
	}
	if !h.closing || !h.childless {
		h.breakLine()
	}
	name := len("<")
	if h.closing {
		name = len("</")
	}
	end := name + runUntil(text[name:], " \t\r\n<>/")
	if strings.HasPrefix(text[end:], ">") { // one span for the commonest tags keeps the page small
		h.endTag(false)
		end++
	}
	return h.span("xt", text[:end])
}

func (h *highlighter) stepInTag(text string) int {
	switch {
	case h.begin(quotes, text):
		return h.finish(text, 1)
	case text[0] == '>':
		h.endTag(false)
		return h.span("xt", ">")
	case strings.HasPrefix(text, "/>"):
		h.endTag(true)
		return h.span("xt", "/>")
	}
	return h.span("xa", text[:1+runUntil(text[1:], `"'<>/`)])
}

func (h *highlighter) endTag(selfClosed bool) {
	h.inTag, h.afterTag, h.childless = false, true, !h.closing && !selfClosed
	if h.childless {
		h.depth++
	}
}

func (h *highlighter) begin(constructs []construct, text string) bool {
	for i := range constructs {
		if strings.HasPrefix(text, constructs[i].start) {
			h.open = &constructs[i]
			return true
		}
	}
	return false
}

// finish writes the open construct to its ending, or to the end of the text.
func (h *highlighter) finish(text string, from int) int {
	open := h.open
	if i := strings.Index(text[from:], open.end); i >= 0 {
		text, h.open = text[:from+i+len(open.end)], nil
	}
	return h.span(open.class, text)
}

func (h *highlighter) breakLine() {
	const deepest = 20
	if h.indent && h.afterTag {
		h.endPiece()
		h.out.WriteString(strings.Repeat("  ", min(h.depth, deepest)))
	}
}

func (h *highlighter) span(class, text string) int {
	if class != "" {
		h.out.WriteString(`<span class="` + class + `">`)
	}
	start := 0
	for i, r := range text {
		if isUnseen(r) {
			fmt.Fprintf(&h.out, `%s<span class="xu">U+%04X</span>`, html.EscapeString(text[start:i]), r)
			start = i + len(string(r))
		}
	}
	h.out.WriteString(html.EscapeString(text[start:]))
	if class != "" {
		h.out.WriteString("</span>")
	}
	return len(text)
}

// isUnseen is true of characters that show as nothing or reorder their neighbours.
func isUnseen(r rune) bool {
	if r < unicode.MaxASCII {
		return r < ' ' && r != '\t' && r != '\n' && r != '\r'
	}
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == '\u200b' || r == '\ufeff'
}

// runUntil returns the length of text before the first of the characters.
func runUntil(text, characters string) int {
	if i := strings.IndexAny(text, characters); i >= 0 {
		return i
	}
	return len(text)
}
