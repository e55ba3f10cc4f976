package xsd

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

func TestContent(t *testing.T) {
	runValidationCases(t, []validationCase{
		{"sequence", root(`<xs:sequence><xs:element name="a"/><xs:element name="b" minOccurs="0"/><xs:element name="c" minOccurs="2" maxOccurs="3"/></xs:sequence>`), verdicts{
			"<r> <a/> <c/><c/> </r>":            "",
			"<r><b/><c/><c/></r>":               `/r/b[1]: element "b" is not allowed here; expected "a"`,
			"<r><a/><x/><c/><c/></r>":           `element "x" is not allowed here; expected "b" or "c"`,
			"<r><a/><a/><c/><c/></r>":           `/r/a[2]: element "a" is one too many (maxOccurs is 1); expected "b" or "c"`,
			"<r><a/><c/><c/><c/><c/><c/></r>":   `/r/c[4]: element "c" is one too many (maxOccurs is 3); expected the end of "r"`,
			"<r><a/><c/></r>":                   `/r: element "r" is incomplete; expected "c" (minOccurs is 2)`,
			"<r/>":                              `element "r" is incomplete; expected "a"`,
			"<r><a/> oops <c/><c/></r>":         `text "oops" is not allowed; expected only elements in "r"`,
			"<r>oops</r>":                       `text "oops" is not allowed`,
			`<r><a xmlns="urn:x"/><c/><c/></r>`: `element "a" is in namespace "urn:x"; expected it in no namespace`,
			`<r xmlns="urn:x"/>`:                `element "r" in namespace "urn:x" is not declared; there is one in no namespace`,
			`<other/>`:                          `element "other" is not declared; expected "r"`,
		}},
		{"all", root(`<xs:all minOccurs="0"><xs:element name="a"/><xs:element name="b" minOccurs="0"/><xs:element name="c"/></xs:all>`), verdicts{
			"<r/>":                "",
			"<r><c/><a/></r>":     "",
			"<r><b/><a/></r>":     `is incomplete; expected "c"`,
			"<r><c/><a/><c/></r>": `element "c" is one too many (maxOccurs is 1); expected "b" or the end of "r"`,
		}},
		{"empty", root(`<xs:sequence/>`), verdicts{
			"<r><!-- --></r>": "",
			"<r> </r>":        `text " " is not allowed; expected "r" to be empty`,
			"<r><a/><b/></r>": `element "a" is not allowed; expected "r" to be empty`,
		}},
		{"text", `<xs:element name="r" type="xs:int"/>`, verdicts{"<r><a/></r>": `element "a" is not allowed; expected only text in "r"`}},
		{"mixed", `<xs:element name="r"><xs:complexType mixed="true"><xs:choice><xs:element name="a"/><xs:element name="b"/></xs:choice></xs:complexType></xs:element>`, verdicts{
			"<r>x<a/>y</r>": "",
			"<r>x</r>":      `expected "a" or "b"`,
		}},
		{"nil", root(`<xs:choice><xs:element name="a" type="xs:int" nillable="true"/><xs:element name="b" type="xs:int"/></xs:choice>`), verdicts{
			`<r><a xsi:nil="1"/></r>`:         "",
			`<r><a xsi:nil="false">1</a></r>`: "",
			`<r><a xsi:nil="true">1</a></r>`:  `expected "a" to be empty, since it has xsi:nil`,
			`<r><a xsi:nil="yes">1</a></r>`:   "expected true or false",
			`<r><b xsi:nil="true"/></r>`:      `/r/b[1]/@xsi:nil: element "b" is not nillable`,
			`<r><b xsi:nil="true"></b></r>`:   `is not nillable`,
		}},
		{"wildcards", `<xs:element name="n" type="xs:int"/>` + root(`<xs:choice>
			<xs:element name="strict"><xs:complexType><xs:sequence><xs:any/></xs:sequence></xs:complexType></xs:element>
			<xs:element name="lax"><xs:complexType><xs:sequence><xs:any processContents="lax"/></xs:sequence></xs:complexType></xs:element>
			<xs:element name="skip"><xs:complexType><xs:sequence><xs:any processContents="skip" namespace="##local urn:a" maxOccurs="unbounded"/></xs:sequence></xs:complexType></xs:element>
			</xs:choice>`), verdicts{
			"<r><strict><n>1</n></strict></r>":                   "",
			`<r><strict><x xsi:type="xs:int">1</x></strict></r>`: "",
			"<r><strict><x><y/></x></strict></r>":                `element "x" is not declared, and the xs:any that admits it is strict`,
			`<r><lax><x y="1">z</x></lax></r>`:                   "",
			"<r><lax><x><n>z</n></x></lax></r>":                  "not a valid xs:int",
			"<r><skip><n>z<n/></n></skip></r>":                   "",
			`<r><skip><n/><n xmlns="urn:b"/></skip></r>`:         `element "n" in namespace "urn:b" is not allowed here; expected an element in no namespace or namespace "urn:a"`,
		}},
		{"attributes", `<xs:attribute name="g" type="xs:int"/>
			<xs:attributeGroup name="G"><xs:attribute name="id" type="xs:int" use="required"/></xs:attributeGroup>` +
			root(`<xs:attribute name="v" type="xs:decimal" fixed="1"/><xs:attributeGroup ref="G"/><xs:attribute ref="g"/><xs:attribute ref="xml:lang"/>`), verdicts{
			`<r g="1" xml:lang="de" id=" 2 " v="1.0" xsi:schemaLocation="a b"/>`: "",
			`<r/>`:                          `/r: element "r" lacks the required attribute "id"`,
			`<r id="x"/>`:                   `/r/@id: value "x" is not a valid xs:int`,
			`<r id="1" v="2"/>`:             `expected the fixed value "1"`,
			`<r id="1" G="1"/>`:             `attribute "G" is not allowed; expected "v", "g" or "lang"`,
			`<r xmlns:p="urn:p" p:id="1"/>`: `attribute "id" is in namespace "urn:p"; expected it in no namespace`,
		}},
		{"attribute wildcards intersect in groups and unite in extensions", `
			<xs:attribute name="n" type="xs:int"/>
			<xs:attributeGroup name="G"><xs:anyAttribute namespace="urn:a urn:b"/></xs:attributeGroup>
			<xs:complexType name="B"><xs:attributeGroup ref="G"/><xs:anyAttribute namespace="urn:b urn:c"/></xs:complexType>` +
			root(`<xs:complexContent><xs:extension base="B"><xs:anyAttribute namespace="##local" processContents="lax"/></xs:extension></xs:complexContent>`), verdicts{
			`<r x="1" xmlns:p="urn:b" p:x="1"/>`: "",
			`<r n="x"/>`:                         "not a valid xs:int",
			`<r xmlns:p="urn:a" p:x="1"/>`:       "is not allowed",
			`<r xmlns:p="urn:c" p:x="1"/>`:       "is not allowed",
		}},
	})
}

func TestDerivation(t *testing.T) {
	const types = `
		<xs:complexType name="Party" abstract="true"><xs:sequence><xs:element name="name" minOccurs="0"/></xs:sequence><xs:attribute name="code"/></xs:complexType>
		<xs:complexType name="Firm"><xs:complexContent><xs:extension base="Party"><xs:sequence><xs:element name="vat"/></xs:sequence></xs:extension></xs:complexContent></xs:complexType>
		<xs:complexType name="Nobody"><xs:complexContent><xs:restriction base="Party"><xs:attribute name="code" use="prohibited"/></xs:restriction></xs:complexContent></xs:complexType>`
	runValidationCases(t, []validationCase{
		{"xsi:type", types + `<xs:element name="r" type="Party"/><xs:element name="s" type="Party" block="extension"/>`, verdicts{
			`<r xsi:type="Firm" code="1"><name/><vat/></r>`: "",
			`<r xsi:type="Firm"><vat/><name/></r>`:          `element "name" is not allowed here`,
			`<r xsi:type="Nobody" code="1"/>`:               `attribute "code" is not allowed`,
			`<r><vat/></r>`:                                 `type "Party" is abstract; expected an xsi:type`,
			`<r xsi:type="Party"/>`:                         "is abstract",
			`<r xsi:type="firm"><vat/></r>`:                 `type "firm" is not declared; did you mean "Firm"?`,
			`<r xsi:type="p:Firm"/>`:                        "prefix that is not declared",
			`<r xsi:type="xs:int"/>`:                        "type xs:int is not derived",
			`<s xsi:type="Nobody"/>`:                        "",
			`<s xsi:type="Firm"><vat/></s>`:                 `the schema blocks type "Firm"`,
		}},
		{"substitution", types + `
			<xs:element name="party" type="Party" abstract="true"/><xs:element name="firm" type="Firm" substitutionGroup="party"/>
			<xs:element name="bank" substitutionGroup="firm"/>
			<xs:element name="closed" type="Party" block="substitution"/><xs:element name="heir" type="Nobody" substitutionGroup="closed"/>` +
			root(`<xs:choice maxOccurs="2"><xs:element ref="party"/><xs:element ref="closed"/></xs:choice>`), verdicts{
			"<r><firm><vat/></firm><bank><vat/></bank></r>": "",
			"<r><bank/></r>":  `expected "vat"`,
			"<r><party/></r>": `element "party" is abstract`,
			"<r><heir/></r>":  `expected a substitute for "party" or "closed"`,
		}},
		{"simple content", `<xs:complexType name="Money"><xs:simpleContent><xs:extension base="xs:decimal"><xs:attribute name="in" use="required"/></xs:extension></xs:simpleContent></xs:complexType>` +
			root(`<xs:simpleContent><xs:restriction base="Money"><xs:maxInclusive value="9"/></xs:restriction></xs:simpleContent>`), verdicts{
			`<r in="EUR">9</r>`:  "",
			`<r in="EUR">10</r>`: "at most 9",
			`<r>1</r>`:           "lacks the required attribute",
		}},
		{"recursion", `<xs:group name="G"><xs:sequence><xs:element name="n" minOccurs="0"><xs:complexType><xs:group ref="G"/></xs:complexType></xs:element></xs:sequence></xs:group>` +
			root(`<xs:group ref="G"/>`), verdicts{
			"<r><n><n><n/></n></n></r>": "",
			"<r><n><n><r/></n></n></r>": `/r/n/n/r[1]: element "r" is not allowed here`,
		}},
		{"parts marked for XSD 1.1 are left out", root(`<xs:attribute name="a" type="xs:dateTimeStamp" xmlns:vc="` + versioningNamespace + `" vc:typeAvailable="xs:dateTimeStamp"/>
			<xs:attribute name="a" type="xs:int" xmlns:vc="` + versioningNamespace + `" vc:maxVersion="1.1"/>
			<xs:assert test="@a" xmlns:vc="` + versioningNamespace + `" vc:minVersion="1.1"/>`), verdicts{`<r/>`: "", `<r a="x"/>`: "xs:int"}},
	})
}

const lines = `<xs:sequence><xs:element name="head" type="xs:int"/><xs:element name="line" type="xs:int" maxOccurs="unbounded"/></xs:sequence>`

func TestErrorsGoOnWithoutEchoes(t *testing.T) {
	schema := sound(t, compileText(t, root(lines)))
	got := violations(t, new(Validator), schema, "<r>\n <line>1</line>\n <line>x</line>\n <head>1</head><stray><line>y</line></stray>\n</r>")
	want := []Violation{
		{xmlscan.Location{Line: 2, Column: 2, Path: "/r/line[1]"}, `element "line" is not allowed here; expected "head"`},
		{xmlscan.Location{Line: 3, Column: 2, Path: "/r/line[2]"}, `value "x" is not a valid xs:int; expected ` + builtinType(xmlscan.NewName(Namespace, "int")).Simple.Builtin.Form()},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestErrorsStopAtTen(t *testing.T) {
	schema := sound(t, compileText(t, root(lines)))
	var v Validator
	got := violations(t, &v, schema, "<r><head>1</head>"+strings.Repeat("<line>x</line>", 25)+"</r>")
	if len(got) != MaxViolations || got[9].Path != "/r/line[10]" {
		t.Errorf("got %v", got)
	}
	if got := violations(t, &v, schema, "<r><head>1</head></r>"); len(got) != 1 {
		t.Errorf("the next document gave %v", got)
	}
}

func TestChildAdvancesWithoutDescending(t *testing.T) {
	schema := sound(t, compileText(t, root(`<xs:sequence><xs:element name="head" type="xs:int"/><xs:any namespace="urn:a" processContents="lax" maxOccurs="2"/></xs:sequence>`)))
	s := xmlscan.New(strings.NewReader(`<r xmlns:a="urn:a"><head>x</head><a:one><b/></a:one><a:two/><a:three/></r>`), xmlscan.Options{})
	defer s.Close()
	var v Validator
	v.Reset(schema, nil)
	s.Next()
	v.Start(s)
	var got []string
	for s.Next() == xmlscan.Start {
		decl, wildcard := v.Child(s)
		got = append(got, fmt.Sprint(decl != nil, wildcard != nil, len(v.Errors())))
		s.Skip()
	}
	v.End(s)
	if diff := cmp.Diff([]string{"true false 0", "false true 0", "false true 0", "false true 1"}, got); diff != "" || len(v.Errors()) != 1 {
		t.Error(diff, v.Errors())
	}
}

var orderDeclarations = `<xs:element name="note" type="xs:string"/><xs:element name="memo" substitutionGroup="note"/>` + root(`<xs:sequence maxOccurs="unbounded">
	<xs:element name="order"><xs:complexType><xs:sequence maxOccurs="99999">
		<xs:element name="date" type="xs:date"/>
		<xs:element name="sku" maxOccurs="99999"><xs:simpleType><xs:restriction base="xs:token"><xs:pattern value="[A-Z]{3}-\d+"/></xs:restriction></xs:simpleType></xs:element>
		<xs:element name="price"><xs:simpleType><xs:restriction base="xs:decimal"><xs:minInclusive value="0"/></xs:restriction></xs:simpleType></xs:element>
		<xs:element ref="note"/>
		<xs:any namespace="##other" processContents="lax"/>
	</xs:sequence><xs:attribute name="no" type="xs:int" use="required"/></xs:complexType></xs:element></xs:sequence>`)

func orders(count int) string {
	const order = `<order no="1"><date>2024-01-02</date><sku>ABC-1</sku><sku> ABC-2</sku><price>12.50</price><memo xsi:type="xs:token">x</memo><o:x/></order>` + "\n"
	return fmt.Sprintf(`<r xmlns:o="urn:o" xmlns:xsi=%q xmlns:xs=%q>%s</r>`, InstanceNamespace, Namespace, strings.Repeat(order, count))
}

func validateAll(t testing.TB, v *Validator, schema *Schema, input io.Reader) {
	s := xmlscan.New(input, xmlscan.Options{})
	defer s.Close()
	s.Next()
	if found := v.Validate(s, schema); len(found) > 0 || s.Err() != nil {
		t.Fatal(found, s.Err())
	}
}

func TestNoAllocationPerToken(t *testing.T) {
	schema, document := sound(t, compileText(t, orderDeclarations)), orders(2000)
	var v Validator
	if got := testing.AllocsPerRun(3, func() { validateAll(t, &v, schema, strings.NewReader(document)) }); got > 200 {
		t.Errorf("%v allocations for 14,000 elements", got)
	}
}

func BenchmarkValidate(b *testing.B) {
	schema, document := sound(b, compileText(b, orderDeclarations)), orders(10_000)
	var v Validator
	b.SetBytes(int64(len(document)))
	for b.Loop() {
		validateAll(b, &v, schema, strings.NewReader(document))
	}
}
