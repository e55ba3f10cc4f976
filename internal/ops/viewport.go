package ops

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"
	"unicode/utf8"
)

// viewport is a number of lines of a given width, placed to show a fault.
type viewport struct {
	lines, width                        int
	faultLine, faultColumn, faultLength int
}

func (v viewport) read(text *bufio.Reader) (*Excerpt, error) {
	first := 1
	if v.faultLine > v.lines*3/4 {
		first = v.faultLine - v.lines/2
	}
	excerpt := &Excerpt{Lines: []Line{}, Whole: first == 1}
	if _, err := skipLines(text, first-1, math.MaxInt); err != nil {
		return excerpt, err
	}
	for number := first; ; number++ {
		if _, err := text.Peek(1); errors.Is(err, io.EOF) {
			return excerpt, nil
		} else if err != nil {
			return excerpt, err
		}
		if len(excerpt.Lines) == v.lines {
			excerpt.Whole = false
			return excerpt, nil
		}
		line, more, err := v.readLine(text, number)
		excerpt.Lines = append(excerpt.Lines, line)
		excerpt.Whole = excerpt.Whole && !line.CutStart && !line.CutEnd
		if !more || err != nil {
			return excerpt, err
		}
	}
}

// readLine reads one line. More is false where it gave up on finding the
// line's end, which it does once the fault is behind it.
func (v viewport) readLine(text *bufio.Reader, number int) (line Line, more bool, err error) {
	line = Line{Number: number, Faulty: number == v.faultLine}
	if line.Faulty && v.faultLength > 0 {
		line.MarkStart, line.MarkLength = v.faultColumn-1, v.faultLength
	}
	if before := v.faultColumn - 1 - v.width/2; line.Faulty && before > 0 && v.faultColumn > v.width*3/4 {
		line.CutStart, line.MarkStart = true, max(0, line.MarkStart-before)
		if err := skipCharacters(text, before); err != nil {
			return line, false, err
		}
	}
	var shown []rune
	for {
		r, _, err := text.ReadRune()
		if err != nil || r == '\n' || r == '\r' {
			if line.Text = string(shown); r == '\r' {
				skipLineFeed(text)
			}
			return line, true, ignoreEOF(err)
		}
		if len(shown) == v.width {
			break
		}
		shown = append(shown, r)
	}
	line.Text, line.CutEnd = string(shown), true
	patience := 1 << 20
	if number < v.faultLine {
		patience = math.MaxInt
	}
	more, err = skipLines(text, 1, patience)
	return line, more, err
}

// skipLines reads past n line ends, which as in XML are LF, CR LF or CR. It
// reports false if it has not found them in about patience bytes.
func skipLines(text *bufio.Reader, n, patience int) (bool, error) {
	for n > 0 && patience > 0 {
		chunk, err := buffered(text)
		if err != nil {
			return true, ignoreEOF(err)
		}
		taken := len(chunk)
		if ends := bytes.Count(chunk, []byte("\n")); ends < n && bytes.IndexByte(chunk, '\r') < 0 {
			n -= ends
		} else {
			for taken = 0; taken < len(chunk) && n > 0; taken++ {
				if c := chunk[taken]; c == '\r' || c == '\n' && (taken == 0 || chunk[taken-1] != '\r') {
					n--
				}
			}
		}
		endsInReturn := chunk[taken-1] == '\r'
		_, _ = text.Discard(taken) // it has been peeked at
		if patience -= taken; endsInReturn {
			skipLineFeed(text)
		}
	}
	return n == 0, nil
}

func skipLineFeed(text *bufio.Reader) {
	if next, _ := text.Peek(1); string(next) == "\n" {
		_, _ = text.Discard(1) // it has been peeked at
	}
}

// skipCharacters stops before the first byte of the character after the nth.
func skipCharacters(text *bufio.Reader, n int) error {
	for {
		chunk, err := buffered(text)
		if err != nil {
			return ignoreEOF(err)
		}
		for i, c := range chunk {
			if utf8.RuneStart(c) {
				if n--; n < 0 {
					_, err := text.Discard(i)
					return err
				}
			}
		}
		_, _ = text.Discard(len(chunk)) // it has been peeked at
	}
}

// buffered returns at least one of the next bytes, without taking them.
func buffered(text *bufio.Reader) ([]byte, error) {
	if _, err := text.Peek(1); err != nil {
		return nil, err
	}
	return text.Peek(text.Buffered())
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
