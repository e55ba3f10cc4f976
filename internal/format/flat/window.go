package flat

import (
	"bytes"
	"io"
	"unicode/utf8"
)

// window holds the input from the start of the current document, as UTF-8.
type window struct {
	source io.Reader
	text   []byte
	// end is where the empty lines at the end of text start, which are no field's data.
	end int
	// cellBreak is the separator of a table, in which a line of nothing else is empty too. Otherwise it is "".
	cellBreak string
	// stopped is io.EOF once text reaches the end of the input, or else why no more can be read.
	stopped error
	// endsInReturns is set for a file whose lines end in CR alone.
	endsInReturns bool
	// cursor is the latest place that was asked for.
	cursor place
}

// place is an offset in a window's text, with its line and column in the input.
type place struct{ offset, line, column int }

// slide drops the text before an offset, and fills a window of at least that room, which must exceed what is kept.
func (w *window) slide(from, room int) {
	w.moveCursor(from)
	w.cursor.offset = 0
	kept := w.text[from:]
	if room > cap(w.text) {
		w.text = make([]byte, 0, room)
	}
	w.text = append(w.text[:0], kept...)
	for len(w.text) < cap(w.text) && w.stopped == nil {
		var n int
		n, w.stopped = w.source.Read(w.text[len(w.text):cap(w.text)])
		w.text = w.text[:len(w.text)+n]
	}
	const endOfFileMark = "\x1A" // which programs from the days of DOS still write
	w.end = len(bytes.TrimRight(w.text, "\r\n"+endOfFileMark))
	for w.cellBreak != "" && w.end > 0 {
		before := bytes.TrimRight(w.text[:w.end], w.cellBreak)
		trimmed := bytes.TrimRight(before, "\r\n")
		if len(trimmed) == len(before) && len(before) > 0 {
			return
		}
		w.end = len(trimmed)
	}
}

func (w *window) isWhole() bool { return w.stopped == io.EOF } //nolint:errorlint // a reader gives it bare

// moveCursor goes forward to an offset, so that later places cost only the text after it.
func (w *window) moveCursor(offset int) place {
	w.cursor = w.placeOf(offset)
	return w.cursor
}

// placeOf locates an offset that is not before the cursor.
func (w *window) placeOf(offset int) place {
	lineEnd := byte('\n')
	if w.endsInReturns {
		lineEnd = '\r'
	}
	at, between := w.cursor, w.text[w.cursor.offset:offset]
	if last := bytes.LastIndexByte(between, lineEnd); last >= 0 {
		at.line, at.column, between = at.line+bytes.Count(between, []byte{lineEnd}), 1, between[last+1:]
	}
	return place{offset, at.line, at.column + utf8.RuneCount(between)}
}

// restOfLine returns the text from an offset up to a line break, or to a bound.
func (w *window) restOfLine(from int) []byte {
	const longest = 64 << 10
	rest := w.text[from:min(from+longest, len(w.text))]
	if i := bytes.IndexAny(rest, "\r\n"); i >= 0 {
		return rest[:i]
	}
	return rest
}
