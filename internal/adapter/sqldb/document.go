package sqldb

import (
	"cmp"
	"database/sql"
	"fmt"
	"strconv"
	"strings"

	"github.com/postroom-io/postroom/internal/spool"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// document is XML that is being written from what the database returns. Rows
// pass through it one at a time. Writing text to a nil document does nothing.
type document struct {
	body    *spool.Buffer
	pending []byte
	err     error
	rows    int
	// unfit says where the first value is that XML cannot hold.
	unfit string
}

func newDocument(tempDir string) *document { return &document{body: spool.New(tempDir)} }

func (d *document) write(texts ...string) {
	if d == nil {
		return
	}
	for _, text := range texts {
		d.pending = append(d.pending, text...)
	}
	if len(d.pending) >= 64<<10 {
		d.flush()
	}
}

func (d *document) flush() {
	if d.err == nil {
		_, d.err = d.body.Write(d.pending)
	}
	d.pending = d.pending[:0]
}

// finish reports whether the body is whole.
func (d *document) finish() error {
	d.flush()
	d.pending = nil
	return d.err
}

// cell is a column of a result set. As an sql.Scanner it is lent the driver's own value, with no copy.
type cell struct {
	into       *document
	name       string
	start, end string
	kind       kind
}

func (d *document) newCell(name string, k kind) *cell {
	return &cell{into: d, name: name, start: "<" + name + ">", end: endTag(name), kind: k}
}

// Scan leaves out a NULL.
func (c *cell) Scan(value any) error {
	if value == nil {
		return nil
	}
	d := c.into
	spelled, fits, err := c.kind.spell(append(d.pending, c.start...), value)
	d.pending = spelled
	if d.write(c.end); !fits && d.unfit == "" {
		d.unfit = fmt.Sprintf("column %s of row %d", c.name, d.rows+1)
	}
	return err
}

// frame is the text around a result set and around each of its rows.
type frame struct{ before, rowStart, rowEnd, after string }

// layout frames the nth result set, from 0. Where there is none, the rows are pieces of XML.
type layout func(n int, cells []*cell) frame

// typedSets is the layout of TypedPolling and of typed procedures, where a set and its rows have one name.
func typedSets(prefix, rowNamespace string) layout {
	return func(n int, _ []*cell) frame {
		name := prefix + strconv.Itoa(n)
		f := frame{"<" + name + ">", "<" + name + ">", endTag(name), endTag(name)}
		if rowNamespace != "" {
			f.rowStart = startTag(name, rowNamespace)
		}
		return f
	}
}

// dataSets is the layout of a .NET DataSet, which starts with its own schema.
func dataSets(_ int, cells []*cell) frame {
	var before strings.Builder
	before.WriteString(startTag("DataSet", dataSetNamespace) +
		`<xs:schema id="NewDataSet" xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:msdata="urn:schemas-microsoft-com:xml-msdata">` +
		`<xs:element msdata:IsDataSet="true" name="NewDataSet"><xs:complexType><xs:sequence>` +
		`<xs:element minOccurs="0" maxOccurs="unbounded" name="NewTable"><xs:complexType><xs:sequence>`)
	for _, c := range cells {
		fmt.Fprintf(&before, `<xs:element minOccurs="0" name="%s" type="xs:%s"/>`, c.name, c.kind.xsd())
	}
	before.WriteString(strings.Repeat(`</xs:sequence></xs:complexType></xs:element>`, 2) + `</xs:schema>` +
		`<diffgr:diffgram xmlns:diffgr="urn:schemas-microsoft-com:xml-diffgram-v1"><NewDataSet xmlns="">`)
	return frame{before.String(), "<NewTable>", "</NewTable>", "</NewDataSet></diffgr:diffgram></DataSet>"}
}

// results writes the result sets of one or more statements.
type results struct {
	*document
	dialect *dialect
	layout  layout
	sets    int
}

// newResults writes the start of the root that the settings ask for, or else of the one given, and returns its end.
func (d *Database) newResults(into *document, dialect *dialect, root, namespace string, sets layout) (_ *results, end string) {
	switch {
	case d.XMLRoot == "":
		into.write(startTag(root, namespace))
		return &results{document: into, dialect: dialect, layout: sets}, endTag(root)
	case d.XMLNamespace == "":
		root = d.XMLRoot
		into.write(startTag(root, ""))
	default: // a prefix leaves the XML within it in no namespace
		root = "ns0:" + d.XMLRoot
		into.write("<", root, string(xmlscan.AppendDeclaration(nil, xmlscan.Binding{Prefix: "ns0", URI: d.XMLNamespace})), ">")
	}
	return &results{document: into, dialect: dialect}, endTag(root)
}

// forXMLColumn is the name that SQL Server gives to the result of FOR XML.
const forXMLColumn = "XML_F52E2B61-18A1-11d1-B105-00805F49916B"

// add writes the current result set.
func (r *results) add(rows *sql.Rows, columns []*sql.ColumnType) error {
	switch {
	case r.dialect.kindOf(columns[0].DatabaseTypeName()) == kindVoid:
		return nil
	case r.layout == nil:
		return r.addXML(rows, len(columns))
	case columns[0].Name() == forXMLColumn:
		return refusef("the result is XML in pieces; set xml_root to the element that is to hold it")
	}
	cells, targets, taken := make([]*cell, len(columns)), make([]any, len(columns)), map[string]bool{}
	for i, c := range columns {
		name := encodeName(cmp.Or(strings.TrimPrefix(c.Name(), "?column?"), "UnNamedColumn"+strconv.Itoa(i)))
		if taken[name] {
			name += "_" + strconv.Itoa(i)
		}
		cells[i], taken[name] = r.newCell(name, r.dialect.kindOf(c.DatabaseTypeName())), true
		targets[i] = cells[i]
	}
	f := r.layout(r.sets, cells)
	r.sets++
	for r.write(f.before); r.err == nil && rows.Next(); r.rows++ {
		r.write(f.rowStart)
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		r.write(f.rowEnd)
	}
	r.write(f.after)
	return r.err
}

// addXML joins the rows, as FOR XML cuts one text into many.
func (r *results) addXML(rows *sql.Rows, columns int) error {
	if columns > 1 {
		return refusef("with xml_root a result must have one column, the XML, and this has %d", columns)
	}
	for r.err == nil && rows.Next() {
		var piece sql.NullString
		if err := rows.Scan(&piece); err != nil {
			return err
		}
		if piece.String != "" {
			r.write(withoutDeclaration(piece.String))
			r.rows++
		}
	}
	return r.err
}

func withoutDeclaration(xml string) string {
	if xml = strings.TrimPrefix(xml, "\uFEFF"); strings.HasPrefix(xml, "<?xml ") {
		if _, rest, found := strings.Cut(xml, "?>"); found {
			return rest
		}
	}
	return xml
}
