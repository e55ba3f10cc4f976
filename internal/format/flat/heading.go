package flat

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/wording"
)

// This file looks at a file's first record for signs that it was saved in another way than the schema expects.

// rowOf returns the record that stands for each row of a table, if the layout starts with one.
func rowOf(l *layout) *node {
	starts := first(l.root)
	if len(starts) == 0 {
		return nil
	}
	row := starts[0]
	if row.kind == fieldNode {
		row = row.parent
	}
	if row.tag != "" || !l.isOneUnit() && !l.root.repeats(row) {
		return nil
	}
	return row
}

// tableSeparator returns what parts the cells of a layout that is nothing but lines of one record, or "".
func tableSeparator(l *layout) string {
	row := rowOf(l)
	if row == nil || !l.separator().isLineBreak() || !slices.ContainsFunc(usualSeparators, row.delimiter.same) ||
		len(row.fields()) < max(2, len(l.root.fields())) {
		return ""
	}
	return row.delimiter.text
}

// checkSeparator refuses a first row that has all gone into one field, as optional fields allow.
func (p *parser) checkSeparator(row *node, start int) *message.Failure {
	line := p.restOfLine(start)
	other := otherSeparator(line, row)
	if other == nil || len(row.members()) < 2 || bytes.Contains(line, []byte(row.delimiter.text)) || bytes.Count(line, []byte(other.text)) >= len(row.members()) {
		return nil
	}
	return p.locate(message.Failf(message.MalformedFlat, "%s", explainSeparator(row, other)), row, start, start+len(line))
}

// checkHeading refuses a first row that names the columns.
func (p *parser) checkHeading(row *node, start int) *message.Failure {
	line := p.restOfLine(start)
	if !isHeading(row, string(line)) {
		return nil
	}
	return p.locate(message.Failf(message.MalformedFlat,
		"this is a heading row, which the schema lacks; remove it, name a header schema, or set heading to skip (or to keep, if it is a record)"), row, start, start+len(line))
}

// checkTitle explains a header that does not fit, if its row of names stands a few lines further down.
func (p *parser) checkTitle(row *node, start int) *message.Failure {
	const mostLines = 10
	for at, number := start, 0; row != nil && at < p.end && number < mostLines; number++ {
		line := p.restOfLine(at)
		switch {
		case !isHeading(row, string(line)):
			at = len(p.text) - len(bytes.TrimLeft(p.text[at+len(line):], "\r\n"))
		case at == start:
			return nil
		default:
			return p.locate(message.Failf(message.MalformedFlat, "a title or other text stands above the heading row, which is line %d; remove it", p.placeOf(at).line), row, start, at)
		}
	}
	return nil
}

// explainColumns rewords the failure of a header that fixes the names of the columns, if the file has others.
func (p *parser) explainColumns(failure *message.Failure, row *node, start int) *message.Failure {
	if row == nil || row.delimiter == nil || row.positional || failure.Code != message.InvalidEnvelope && failure.Code != message.MalformedFlat {
		return failure
	}
	line := p.restOfLine(start)
	var names []string
	for _, n := range row.fields() {
		if !n.isFixed {
			return failure
		}
		names = append(names, string(n.constant))
	}
	wanted := strings.Join(names, row.delimiter.text)
	if string(line) != wanted && otherSeparator(line, row) == nil && failure.Line == p.placeOf(start).line {
		const longest = 300
		failure.Message, failure.More = fmt.Sprintf("the heading row should be %s, but is %s; give the file those columns in that order, or change the schemas",
			strconv.Quote(wording.Start(wanted, longest)), strconv.Quote(wording.Start(string(line), longest))), nil
	}
	return failure
}

// isHeading looks for the names of half the fields, or for words alone where numbers or dates belong.
func isHeading(row *node, line string) bool {
	fields := row.fields()
	var values []string
	switch {
	case row.positional:
		values = strings.Fields(line)
	case row.delimiter != nil:
		values = strings.Split(line, row.delimiter.text)
	default:
		values = []string{line}
	}
	for i, value := range values {
		values[i] = lettersAndDigits(value)
	}
	named, hasFigures := 0, false
	for _, n := range fields {
		if name := lettersAndDigits(n.name.Local()); len(name) > 1 && slices.Contains(values, name) {
			named++
		}
		hasFigures = hasFigures || n.isNumeric() || n.isDate()
	}
	allWords := len(values) == len(fields) && !slices.Contains(values, "") && !strings.ContainsAny(line, "0123456789")
	return named >= min(2, len(fields)) && named > 0 && 2*named >= len(fields) || hasFigures && allWords && len(fields) > 1
}

func lettersAndDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}
