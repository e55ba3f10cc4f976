package xsd

import (
	"fmt"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/testkit"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// schemaText wraps declarations, which start on line 1, in an xs:schema.
func schemaText(attributes, declarations string) string {
	return `<xs:schema xmlns:xs="` + Namespace + `" ` + attributes + `>` + declarations + `</xs:schema>`
}

// root declares the element r with a complex type.
func root(content string) string {
	return `<xs:element name="r"><xs:complexType>` + content + `</xs:complexType></xs:element>`
}

// restricted declares the element r with a restriction of a built-in type.
func restricted(base, facets string) string {
	return `<xs:element name="r"><xs:simpleType><xs:restriction base="xs:` + base + `">` + facets + `</xs:restriction></xs:simpleType></xs:element>`
}

// writeFiles writes files into a new folder, which becomes the working directory.
func writeFiles(t testing.TB, files map[string]string) {
	t.Helper()
	t.Chdir(testkit.Folder(t, files))
}

func load(t testing.TB, paths ...string) *Set {
	t.Helper()
	set, err := Load(paths)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// compileText compiles declarations with no target namespace, broken or not.
func compileText(t testing.TB, declarations string) *Schema {
	t.Helper()
	writeFiles(t, map[string]string{"s.xsd": schemaText("", declarations)})
	return load(t, "s.xsd").Files()[0].Schema()
}

func sound(t testing.TB, schema *Schema) *Schema {
	t.Helper()
	if err := schema.Err(); err != nil {
		t.Fatal(err)
	}
	return schema
}

// violations validates a document, in which xsi and xs need not be declared.
func violations(t testing.TB, v *Validator, schema *Schema, document string) []Violation {
	t.Helper()
	if strings.Contains(document, "xsi:") {
		end := strings.IndexAny(document, " />")
		document = fmt.Sprintf(`%s xmlns:xsi=%q xmlns:xs=%q%s`, document[:end], InstanceNamespace, Namespace, document[end:])
	}
	s := xmlscan.New(strings.NewReader(document), xmlscan.Options{})
	defer s.Close()
	s.Next()
	found := v.Validate(s, schema)
	if s.Next(); s.Err() != nil {
		t.Fatalf("%s: %v", document, s.Err())
	}
	return found
}

// verdicts maps each document to the one error that it must give, as "path:
// message" or a part of that, or to "" if it is valid.
type verdicts map[string]string

// check uses one validator for all the documents, so that leftovers would show.
func (want verdicts) check(t *testing.T, schema *Schema) {
	t.Helper()
	var v Validator
	for document, message := range want {
		var got []string
		for _, violation := range violations(t, &v, sound(t, schema), document) {
			got = append(got, violation.Path+": "+violation.Message)
		}
		if message == "" && len(got) > 0 || message != "" && (len(got) != 1 || !strings.Contains(got[0], message)) {
			t.Errorf("%s\n got: %s\nwant: %s", document, strings.Join(got, "\n      "), message)
		}
	}
}

type validationCase struct {
	name, declarations string
	verdicts
}

func runValidationCases(t *testing.T, cases []validationCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) { c.check(t, compileText(t, c.declarations)) })
	}
}

func name(local string) xmlscan.Name { return xmlscan.NewName("", local) }
