package scaffold

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/format/flat"
	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// table is what a sample of delimited text shows.
type table struct {
	codePage  int
	separator rune
	lineBreak string
	columns   []*column
}

type column struct {
	heading, name string
	values        values
}

// tableHeadSize is how much of a sample decides its character set and its separator.
const tableHeadSize = 1 << 20

// surveyTable reads a sample with a heading row.
func surveyTable(sample io.Reader) (*table, error) {
	head, err := io.ReadAll(io.LimitReader(sample, tableHeadSize))
	if err != nil {
		return nil, err
	}
	t, decoder := new(table), encoding.Nop.NewDecoder()
	_, name, markSize := xmlscan.DetectCharset(head, "UTF-8")
	wholeLines := head
	if len(head) == tableHeadSize { // it may end within a character
		wholeLines = head[:bytes.LastIndexAny(head, "\r\n")+1]
	}
	switch {
	case name == "UTF-16":
		t.codePage = 1200
	case markSize == 0 && !utf8.Valid(wholeLines): // as Excel saves it in the West
		t.codePage, decoder = 1252, charmap.Windows1252.NewDecoder()
	default:
		t.codePage = 65001
	}
	text := transform.NewReader(io.MultiReader(bytes.NewReader(head), sample), xunicode.BOMOverride(decoder))
	if head, err = io.ReadAll(io.LimitReader(text, tableHeadSize)); err != nil {
		return nil, err
	}
	if bytes.IndexByte(head, 0) >= 0 {
		return nil, errors.New("it is neither XML nor text; give a sample of either, and save text as UTF-8")
	}
	if t.codePage == 1252 && !isWestern(wholeLines) {
		return nil, errors.New(`it is neither UTF-8 nor Western European text; save the sample as "CSV UTF-8", and then, for files like this one, put their codepage in the schemas`)
	}
	if t.lineBreak = "0x0D 0x0A"; flat.EndsLinesInReturns(head) || !bytes.Contains(head, []byte("\n")) {
		head = bytes.ReplaceAll(head, []byte("\r"), []byte("\n"))
		text = transform.NewReader(strings.NewReader(""), decoder) // the head must do for lines that end in CR
	} else if !bytes.Contains(head, []byte("\r\n")) {
		t.lineBreak = "0x0A"
	}
	t.separator = likeliestSeparator(head)
	if err := t.readRows(newRowReader(io.MultiReader(bytes.NewReader(head), text), t.separator)); err != nil {
		return nil, err
	}
	for _, c := range t.columns { // encoding/csv has made LF of a CRLF within quotes
		if sent := strings.ReplaceAll(c.heading, "\n", "\r\n"); bytes.Contains(head, []byte(`"`+sent)) {
			c.heading = sent
		}
	}
	return t, nil
}

// isWestern reports whether most bytes beyond ASCII stand alone or in pairs, as
// accented letters do. In other scripts they make up whole words.
func isWestern(text []byte) bool {
	balance, run := 0, 0
	for _, c := range append(slices.Clip(text), 0) {
		switch {
		case c >= utf8.RuneSelf:
			run++
		case run > 2:
			balance, run = balance-run, 0
		default:
			balance, run = balance+run, 0
		}
	}
	return balance >= 0
}

func newRowReader(text io.Reader, separator rune) *csv.Reader {
	rows := csv.NewReader(text)
	rows.Comma, rows.LazyQuotes, rows.FieldsPerRecord = separator, true, -1
	return rows
}

// likeliestSeparator is the one that gives the most of the first rows as many columns as the heading has.
func likeliestSeparator(head []byte) rune {
	best, bestAgreeing, bestColumns := ',', -1, 0
	for _, separator := range ",;\t|~^" {
		rows, agreeing := newRowReader(bytes.NewReader(head), separator), 0
		heading, _ := rows.Read() // what cannot be read has no columns
		for range 100 {
			if row, _ := rows.Read(); len(row) == len(heading) {
				agreeing++
			}
		}
		if len(heading) > 1 && cmp.Or(agreeing-bestAgreeing, len(heading)-bestColumns) > 0 {
			best, bestAgreeing, bestColumns = separator, agreeing, len(heading)
		}
	}
	return best
}

func (t *table) readRows(rows *csv.Reader) error {
	heading, err := rows.Read()
	if errors.Is(err, io.EOF) {
		return errors.New("it is empty; give a sample with a heading row")
	} else if err != nil {
		return err
	}
	if err := t.nameColumns(heading); err != nil {
		return err
	}
	// Any later row that does not fit is for the application to suspend.
	for isFirst := true; ; isFirst = false {
		row, err := rows.Read()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case len(row) == len(t.columns):
			for i, value := range row {
				t.columns[i].values.add([]byte(value))
			}
		case isFirst:
			return fmt.Errorf("its first row has %s, and the next has %d; start the file with a heading row, with no title above it, that names every column",
				wording.Count(len(heading), "column", "columns"), len(row))
		}
	}
}

func (t *table) nameColumns(heading []string) error {
	if !slices.ContainsFunc(heading[min(1, len(heading)-1):], func(text string) bool { return strings.TrimSpace(text) != "" }) {
		return errors.New("its first row names no columns, or is a title; start the file with the heading row")
	}
	if len(heading) == 1 && strings.Contains(strings.TrimSpace(heading[0]), "  ") {
		return errors.New("its columns seem to have fixed widths, which a sample does not show for sure; write a positional schema by hand, with a pos_length for each")
	}
	taken := map[string]bool{}
	for i, text := range heading {
		if kind := typeOf([]byte(strings.TrimSpace(text))); kind != datatype.String && kind != datatype.Boolean {
			return fmt.Errorf("its first row holds %s, so it seems to be data; add a heading row that names each column", wording.Quote(text))
		}
		if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !xmlscan.IsChar(r) }) {
			return fmt.Errorf("the heading %s is not text; save the file as UTF-8", wording.Quote(text))
		}
		base := cmp.Or(elementName(text), "Column"+strconv.Itoa(i+1))
		name := base
		for n := 2; taken[name]; n++ {
			name = base + "_" + strconv.Itoa(n)
		}
		taken[name] = true
		t.columns = append(t.columns, &column{heading: strings.TrimRight(text, " "), name: name})
	}
	return nil
}

// elementName makes "Unit price (EUR)" UnitPriceEUR, and leaves a heading that is a name already.
func elementName(heading string) string {
	var name []rune
	startsWord := false
	for _, r := range heading {
		// XML allows signs such as € in a name only since its fifth edition, which .NET does not follow.
		if r != '_' && !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) || !xmlscan.IsNCName("a"+string(r)) {
			startsWord = len(name) > 0
			continue
		}
		if startsWord {
			r, startsWord = unicode.ToUpper(r), false
		}
		name = append(name, r)
	}
	if len(name) > 0 && !xmlscan.IsNCName(string(name)) {
		return "_" + string(name)
	}
	return string(name)
}

// column finds one by its heading or its name.
func (t *table) column(name string) (*column, error) {
	var names []string
	for _, c := range t.columns {
		if c.name == name || c.heading == name {
			return c, nil
		}
		names = append(names, c.name)
	}
	return nil, fmt.Errorf("the sample has no column %s; it has %s", name, wording.Start(strings.Join(names, ", "), 300))
}
