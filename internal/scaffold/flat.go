package scaffold

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// The roots of the schemas for a table.
const (
	rowRoot     = "Row"
	headingRoot = "Heading"
	fieldsName  = "Fields"
)

const flatConfiguration = upToTransport + `        file: {folder: ./in, mask: %s}
        pipeline:
          flat: {document: Row, header: Heading}
          recoverable: true  # suspend a bad row alone, and publish the rest
          validate: true     # refuse a file whose heading row differs from the sample's

# A document goes to every port whose filter it matches.
%ssend:
  rows:
    filter: BTS.MessageType == "Row"
    # To write text again, add pipeline: {flat: {header: Heading}} and batch: {count: 1000, age: 1m}.
    file: {folder: ./out/rows, name: "%%MessageID%%.xml"}
`

// InferFlat reads delimited text that has a heading row, and returns an
// application in which each further row is a document. It takes files with that
// extension. A promotion is COLUMN, NAME=COLUMN or NAME=PATH.
func InferFlat(sample io.Reader, extension string, promotions []string) (App, error) {
	t, err := surveyTable(sample)
	if err != nil {
		return nil, err
	}
	var d design
	var promotes []Promote
	var names []string
	for _, text := range promotions {
		promote, from, err := t.promote(text)
		if err == nil && slices.Contains(names, promote.Name) {
			err = errors.New("it is promoted twice; give each column its own name")
		}
		if err != nil {
			return nil, fmt.Errorf("property %s: %w", text, err)
		}
		promotes, names = append(promotes, promote), append(names, promote.Name)
		d.properties = append(d.properties, &property{promote.Name, from.values})
	}
	hint := when(len(names) > 0, "# Filters can also test "+strings.Join(names, ", ")+".\n")
	app := App{
		{ConfigFile, fmt.Appendf(nil, flatConfiguration, quoted("*"+extension), hint)},
		{"schemas/" + rowRoot + ".xsd", t.schema(rowRoot, promotes)},
		{"schemas/" + headingRoot + ".xsd", t.schema(headingRoot, nil)},
	}
	if len(promotes) > 0 {
		app = append(app, File{"schemas/" + propertiesStem + ".xsd", d.propertySchema()})
	}
	return app, nil
}

func (t *table) promote(text string) (Promote, *column, error) {
	name, from, isNamed := strings.Cut(text, "=")
	if !isNamed {
		from = name
	} else if strings.HasPrefix(from, "/") {
		from = from[strings.LastIndexByte(from, '/')+1:]
	}
	c, err := t.column(from)
	if err != nil {
		return Promote{}, nil, err
	}
	if !isNamed {
		name = c.name
	}
	if !xmlscan.IsNCName(name) {
		return Promote{}, nil, fmt.Errorf("%q is no name for a property; write it as in Region=%s", name, c.name)
	}
	return Promote{name, catalog.Path{{Local: rowRoot}, {Local: fieldsName}, {Local: c.name}}}, c, nil
}

// schema describes one line. The heading's fields are fixed, so that it can be checked and written.
func (t *table) schema(root string, promotes []Promote) []byte {
	w := newSchemaWriter("")
	w.appinfo(func() {
		w.empty("b:schemaInfo", "standard", "Flat File", "root_reference", root, "codepage", strconv.Itoa(t.codePage), "extra_delimiters", "refuse")
		w.empty("e:schemaInfo", "xmlns:e", "http://schemas.microsoft.com/BizTalk/2003/SchemaEditorExtensions", "namespaceAlias", "b",
			"extensionClass", "Microsoft.BizTalk.FlatFileExtension.FlatFileExtension", "standardName", "Flat File")
		if len(promotes) > 0 {
			w.importProperties()
		}
	})
	w.record(root, t.lineBreak, "postfix", promotes, func() {
		w.record(fieldsName, fmt.Sprintf("0x%02X", t.separator), "infix", nil, func() {
			for _, c := range t.columns {
				w.start("xs:element", "name", c.name, "type", typeName(datatype.String), "fixed", when(root == headingRoot, c.heading))
				w.appinfo(func() { w.empty("b:fieldInfo", "wrap_char_type", "char", "wrap_char", `"`) })
				w.end()
			}
		})
	})
	return w.finish()
}

func (w *schemaWriter) record(name, delimiter, order string, promotes []Promote, children func()) {
	w.start("xs:element", "name", name)
	w.appinfo(func() {
		w.empty("b:recordInfo", "structure", "delimited", "child_delimiter_type", "hex", "child_delimiter", delimiter, "child_order", order)
		w.rootAnnotations(&messageType{promotes: promotes})
	})
	w.start("xs:complexType")
	w.start("xs:sequence")
	children()
	w.end()
	w.end()
	w.end()
}
