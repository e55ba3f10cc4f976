package cli

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"github.com/postroom-io/postroom/internal/wording"
)

// printable spells out whatever in users' text could steer a terminal or
// disguise the text around it: line breaks, escape sequences, bytes that are
// not UTF-8, and the marks that reverse the direction of writing.
func printable(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text
	}
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 || unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			quoted := strconv.QuoteToASCII(text[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

// say writes one line, made printable.
func say(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, printable(fmt.Sprintf(format, args...)))
}

// shortened cuts text to at most that many characters.
func shortened(text string, most int) string {
	if utf8.RuneCountInString(text) <= most {
		return text
	}
	return wording.Start(text, most-3) + "..."
}

// table aligns columns by their width on the screen, which text/tabwriter
// gets wrong for Chinese and the like. A column that holds an int is aligned
// to the right, and one that is empty below its heading is left out.
type table struct {
	indent   string
	headings []any
	rows     [][]any
}

func (t *table) add(cells ...any) { t.rows = append(t.rows, cells) }

// write prints the table, or nothing if it has no rows.
func (t *table) write(w io.Writer) {
	if len(t.rows) == 0 {
		return
	}
	rows := t.rows
	if t.headings != nil {
		rows = append([][]any{t.headings}, rows...)
	}
	lines := make([]string, len(rows))
	for column := range rows[0] {
		cells := make([]string, len(rows))
		width, numeric, used := 0, false, false
		for i, row := range rows {
			if n, ok := row[column].(int); ok {
				cells[i], numeric = wording.Number(n), true
			} else {
				cells[i] = printable(fmt.Sprint(row[column]))
			}
			width = max(width, uniseg.StringWidth(cells[i]))
			used = used || cells[i] != "" && (i > 0 || t.headings == nil)
		}
		if !used {
			continue
		}
		for i, cell := range cells {
			padding := strings.Repeat(" ", width-uniseg.StringWidth(cell))
			if numeric {
				lines[i] += padding + cell + "  "
			} else {
				lines[i] += cell + padding + "  "
			}
		}
	}
	for _, line := range lines {
		fmt.Fprintln(w, strings.TrimRight(t.indent+line, " "))
	}
}
