package postroom_test

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"flag"
	"fmt"
	"io"
	"iter"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/postroom-io/postroom"
	"github.com/postroom-io/postroom/internal/testkit"
)

// packSchemas has Out, which holds In, which holds Doc. Each promotes Shared.
func packSchemas(t testing.TB) (schemas *postroom.Schemas, envelopeFile string) {
	t.Helper()
	const start = `<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:b="http://schemas.microsoft.com/BizTalk/2003" xmlns:p="urn:p" `
	root := func(name, body, content string) string {
		return fmt.Sprintf(`<xs:element name="%[1]s"><xs:annotation><xs:appinfo><b:recordInfo body_xpath="%[2]s"/><b:properties>
		<b:property name="p:Shared" xpath="/%[1]s/@shared"/><b:property name="p:%[1]s" xpath="/%[1]s/Text"/><b:property distinguished="true" xpath="/%[1]s/Text"/>
		</b:properties></xs:appinfo></xs:annotation><xs:complexType><xs:sequence>%[3]s<xs:element name="Text" type="xs:string" minOccurs="0"/></xs:sequence>
		<xs:attribute name="shared"/></xs:complexType></xs:element>`, name, body, content)
	}
	const body = `<xs:element name="Body"><xs:complexType><xs:sequence><xs:any minOccurs="0" maxOccurs="unbounded"/></xs:sequence></xs:complexType></xs:element>`
	folder := testkit.Folder(t, map[string]string{
		"P.xsd": start + `targetNamespace="urn:p"><xs:annotation><xs:appinfo><b:schemaInfo schema_type="property"/></xs:appinfo></xs:annotation>
			<xs:element name="Shared" type="xs:string"/><xs:element name="Out" type="xs:string"/>
			<xs:element name="In" type="xs:string"/><xs:element name="Doc" type="xs:string"/></xs:schema>`,
		"Doc.xsd": start + ">" + root("Doc", "", "") + "</xs:schema>",
		"Envelopes.xsd": start + `targetNamespace="urn:e" elementFormDefault="qualified"><xs:import schemaLocation="Doc.xsd"/>
			<xs:annotation><xs:appinfo><b:schemaInfo is_envelope="yes"/></xs:appinfo></xs:annotation>` +
			root("Out", "/Out/Body", body) + root("In", "/In/Body", body) + "</xs:schema>",
	})
	schemas, err := postroom.LoadSchemas(folder)
	if err != nil {
		t.Fatal(err)
	}
	return schemas, filepath.Join(folder, "Envelopes.xsd")
}

func each(documents []postroom.Document) iter.Seq2[postroom.Document, error] {
	return func(yield func(postroom.Document, error) bool) {
		for _, d := range documents {
			if !yield(d, nil) {
				return
			}
		}
	}
}

// drawElement draws one of packSchemas' roots, with or without its values.
func drawElement(t *rapid.T, name, content string) string {
	text := func() string {
		var escaped strings.Builder
		_ = xml.EscapeText(&escaped, []byte(rapid.StringOfN(rapid.RuneFrom([]rune("ab <&>\"'\t\r\n]é€中😀\uFFFD")), 1, 3, -1).Draw(t, "text")))
		return escaped.String()
	}
	attributes, prefix := ` xmlns="urn:e"`, ""
	if name == "Doc" {
		attributes, prefix = ` xmlns=""`, rapid.SampledFrom([]string{"", "<![CDATA[<a>]]>", "<!-- a -->"}).Draw(t, "markup")
	}
	if rapid.Bool().Draw(t, "shared") {
		attributes += ` shared="` + text() + `"`
	}
	if rapid.Bool().Draw(t, "own") {
		content += "<Text>" + prefix + text() + "</Text>"
	}
	return "<" + name + attributes + ">" + content + "</" + name + ">"
}

func TestSplitOfWhatPackWroteGivesTheSameDocuments(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	schemas, envelopeFile := packSchemas(t)
	splitter, err := postroom.NewSplitter(schemas, postroom.SplitOptions{Validate: true, ValidateEnvelope: true})
	if err != nil {
		t.Fatal(err)
	}
	var written [][]byte
	rapid.Check(t, func(t *rapid.T) {
		several := func(draw func() string) string {
			var all strings.Builder
			for range rapid.IntRange(0, 4).Draw(t, "count") {
				all.WriteString(draw())
			}
			return "<Body>" + all.String() + "</Body>"
		}
		content := func() string { return drawElement(t, "Doc", "") }
		envelopes := []string{"Out"}
		if document := content; rapid.Bool().Draw(t, "nested") {
			envelopes, content = []string{"Out", "In"}, func() string { return drawElement(t, "In", several(document)) }
		}
		split := func(input []byte) (documents []postroom.Document) {
			for d, err := range splitter.Split(context.Background(), bytes.NewReader(input)) {
				if err != nil {
					t.Fatalf("%v\n%s", err, input)
				}
				slices.SortFunc(d.Properties, func(a, b postroom.Property) int { return strings.Compare(a.Name, b.Name) })
				documents = append(documents, d)
			}
			return documents
		}
		want := split([]byte(drawElement(t, "Out", several(content))))

		charset := rapid.SampledFrom([]string{"UTF-8", "UTF-16", "UTF-16BE", "ISO-8859-1", "US-ASCII", "GB2312", "GB18030", "Shift_JIS", "ISO-2022-JP"}).Draw(t, "charset")
		packer, err := postroom.NewPacker(schemas, postroom.PackOptions{Envelopes: envelopes, Charset: charset})
		if err != nil {
			t.Fatal(err)
		}
		var packed bytes.Buffer
		if err := packer.Pack(context.Background(), &packed, each(want)); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, split(packed.Bytes()), cmp.Transformer("tokens", xmlTokens)); diff != "" {
			t.Fatalf("(-before +after):\n%s\n%s", diff, &packed)
		}
		written = append(written, packed.Bytes())
	})
	for _, envelope := range written {
		testkit.XMLLint(t, envelopeFile, envelope)
	}
}

// xmlTokens is what another parser reads, however the characters are spelled.
func xmlTokens(document []byte) (tokens []string) {
	for decoder := xml.NewDecoder(bytes.NewReader(document)); ; {
		token, err := decoder.Token()
		if err != nil {
			return append(tokens, err.Error())
		}
		tokens = append(tokens, fmt.Sprintf("%T %q", token, token))
	}
}

func TestPackStopsAtABadDocumentAndSaysWhich(t *testing.T) {
	schemas, _ := packSchemas(t)
	if _, err := postroom.NewPacker(schemas, postroom.PackOptions{}); err == nil || !strings.Contains(err.Error(), "urn:e#In, urn:e#Out") {
		t.Errorf("with two envelopes and neither named, got %v", err)
	}
	packer, err := postroom.NewPacker(schemas, postroom.PackOptions{Envelopes: []string{"Out"}, Validate: true})
	if err != nil {
		t.Fatal(err)
	}
	err = packer.Pack(t.Context(), io.Discard, each([]postroom.Document{{Body: []byte("<Doc/>")}, {Body: []byte("<Doc><Odd/></Doc>")}}))
	if failure, ok := errors.AsType[*postroom.Failure](err); !ok || failure.Sequence != 2 || failure.Code != "invalid-document" {
		t.Errorf("got %v", err)
	}
}

func TestPackObeysMaxOccursUnlessToldNotTo(t *testing.T) {
	schemas, err := postroom.LoadSchemas(testkit.Folder(t, map[string]string{
		"One.xsd": testkit.Schema("", testkit.Root("One", "/One", "", `<xs:sequence><xs:any processContents="skip"/></xs:sequence>`)),
	}))
	if err != nil {
		t.Fatal(err)
	}
	for _, ignore := range []bool{false, true} {
		packer, err := postroom.NewPacker(schemas, postroom.PackOptions{IgnoreMaxOccurs: ignore, AllowUnrecognized: true})
		if err != nil {
			t.Fatal(err)
		}
		err = packer.Pack(t.Context(), io.Discard, each([]postroom.Document{{Body: []byte("<a/>")}, {Body: []byte("<a/>")}}))
		if ignore && err != nil || !ignore && !strings.Contains(fmt.Sprint(err), "maxOccurs allows 1") {
			t.Errorf("with IgnoreMaxOccurs %v, got %v", ignore, err)
		}
	}
}

func ExamplePacker_Pack() {
	schemas, err := postroom.LoadSchemas("testdata/orders")
	if err != nil {
		log.Fatal(err)
	}
	packer, err := postroom.NewPacker(schemas, postroom.PackOptions{Set: map[string]string{"Sender": "Harbour"}})
	if err != nil {
		log.Fatal(err)
	}
	orders := func(yield func(postroom.Document, error) bool) {
		for _, total := range []string{"12.50", "8"} {
			if !yield(postroom.Document{Body: []byte("<Order><Total>" + total + "</Total></Order>")}, nil) {
				return
			}
		}
	}
	if err := packer.Pack(context.Background(), os.Stdout, orders); err != nil {
		log.Fatal(err)
	}
	// Output:
	// <?xml version="1.0" encoding="UTF-8"?>
	// <Batch>
	//   <Sender>Harbour</Sender>
	//   <Orders>
	//     <Order><Total>12.50</Total></Order>
	//     <Order><Total>8</Total></Order>
	//   </Orders>
	// </Batch>
}
