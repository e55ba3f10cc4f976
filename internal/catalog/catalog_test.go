package catalog_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/testkit"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

type files = map[string]string

// schema puts the schema's annotations on line 2, and its content from line 3.
func schema(namespace, info, content string) string {
	if namespace != "" {
		namespace = fmt.Sprintf(` targetNamespace="%[1]s" xmlns="%[1]s"`, namespace)
	}
	return `<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:b="http://schemas.microsoft.com/BizTalk/2003"` + namespace + ">\n" +
		"<xs:annotation><xs:appinfo>" + info + "</xs:appinfo></xs:annotation>\n" + content + "</xs:schema>"
}

func root(name, info, content string) string {
	return `<xs:element name="` + name + `"><xs:annotation><xs:appinfo>` + info + `</xs:appinfo></xs:annotation><xs:complexType>` + content + `</xs:complexType></xs:element>`
}

func promote(name, path string) string {
	return `<b:properties><b:property name="` + name + `" xpath="` + path + `"/></b:properties>`
}

func body(path string) string { return `<b:recordInfo body_xpath="` + path + `"/>` }

const (
	isEnvelope = `<b:schemaInfo is_envelope="yes"/>`
	imports    = `<b:imports><b:namespace prefix="p" uri="urn:p" location="..\PROPS.xsd"/></b:imports>`
	order      = `<xs:sequence><xs:element name="Region" type="xs:string" default="EU"/>` +
		`<xs:element name="Line" maxOccurs="9"><xs:complexType><xs:attribute name="no" fixed="1"/></xs:complexType></xs:element>` +
		`<xs:element name="Extra"><xs:complexType><xs:sequence><xs:any/></xs:sequence></xs:complexType></xs:element></xs:sequence>`
)

var properties = schema("urn:p", `<b:schemaInfo schema_type="property"/>`,
	`<xs:element name="Region" type="xs:string"/><xs:element name="Total"><xs:simpleType><xs:restriction base="xs:long"/></xs:simpleType></xs:element>`)

func load(t *testing.T, all files, below ...string) *catalog.Catalog {
	t.Helper()
	t.Chdir(testkit.Folder(t, all))
	cat, err := catalog.Load([]string{filepath.Join(append([]string{"."}, below...)...)})
	if err != nil {
		t.Fatal(err)
	}
	return cat
}

func summary(cat *catalog.Catalog) (lines []string) {
	for _, t := range cat.Types() {
		line := strings.TrimSpace(t.Name + " " + t.Body.String())
		for _, p := range t.Promotions {
			line += fmt.Sprintf(" %s:%s", p.Name.Label(), p.Type)
			if p.Default != nil {
				line += "=" + *p.Default
			}
			if !p.Promoted {
				line += "(written)"
			}
		}
		lines = append(lines, line)
	}
	return lines
}

func TestTypes(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(schema("urn:o", "", root("订单", "", "")))
	for name, c := range map[string]struct {
		files files
		want  []string
	}{
		"every global element is a root": {files{"a.xsd": schema("", "", root("B", "", "")+root("A", "", ""))}, []string{"A", "B"}},
		"root_reference leaves one": {
			files{"a.xsd": schema("urn:o", `<b:schemaInfo root_reference="B"/>`, root("A", "", "")+root("B", "", ""))}, []string{"urn:o#B"},
		},
		"UTF-16, deep in the folder": {files{"x/y/A.XSD": utf16}, []string{"urn:o#订单"}},
		"being an envelope is a fact about the root": {
			files{"a.xsd": schema("", isEnvelope, root("A", body("A"), "")+root("B", "", ""))}, []string{"A /A", "B"},
		},
		"annotations are matched by namespace": {
			files{"a.xsd": schema("", `<schemaInfo xmlns="http://schemas.microsoft.com/BizTalk/2003" is_envelope="yes"/>`,
				root("A", body("/A"), "")+root("B", `<recordInfo body_xpath="/B"/>`, ""))}, []string{"A /A", "B"},
		},
		"an included root is one type": {
			files{"a.xsd": schema("urn:o", "", `<xs:include schemaLocation="b.xsd"/>`), "b.xsd": schema("urn:o", "", root("B", "", ""))}, []string{"urn:o#B"},
		},
		"a root with no namespace takes that of its includer too": {
			files{"a.xsd": schema("urn:o", "", `<xs:include schemaLocation="b.xsd"/>`), "b.xsd": schema("", "", root("B", "", ""))}, []string{"B", "urn:o#B"},
		},
		"types come from the property schema, and defaults from the node": {
			files{"p.xsd": properties, "a.xsd": schema("", imports, root("A", promote("p:Region", "A/Region")+promote("p:Total", "A/Line[2]/@no"), order))},
			[]string{"A Region:string=EU Total:long=1"},
		},
		"b:imports beats a stale xmlns": {
			files{"p.xsd": properties, "a.xsd": schema("", imports, root("A", `<b:properties xmlns:p="urn:old"><b:property name="p:Total" xpath="A/Extra/N"/></b:properties>`, order))},
			[]string{"A Total:long"},
		},
		"system properties are built in": {
			files{"a.xsd": schema("", `<b:imports><b:namespace prefix="s" uri="http://schemas.microsoft.com/BizTalk/2003/system-properties" location="BTS.bts_system_properties"/></b:imports>`,
				root("A", promote("s:RetryCount", "A/Extra/N")+promote("s:Operation", "A/Extra/O"), order))},
			[]string{"A BTS.RetryCount:int BTS.Operation:string"},
		},
		"a distinguished field is written": {
			files{"a.xsd": schema("", "", root("A", `<b:properties><b:property distinguished="true" xpath="/A/Region"/></b:properties>`, order))},
			[]string{"A /A/Region:string=EU(written)"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			cat := load(t, c.files)
			if diff := cmp.Diff(c.want, summary(cat)); diff != "" || len(cat.Audit()) > 0 {
				t.Errorf("problems %v; types (-want +got):\n%s", cat.Audit(), diff)
			}
		})
	}
}

func TestPropertySchemaOutsideTheFolderIsFoundByItsLocation(t *testing.T) {
	cat := load(t, files{"Props.xsd": properties, "app/a.xsd": schema("", imports, root("A", promote("p:Total", "A/Extra/N"), order))}, "app")
	if diff := cmp.Diff([]string{"A Total:long"}, summary(cat)); diff != "" {
		t.Error(diff)
	}
}

func TestProblems(t *testing.T) {
	promoting := func(name, path string) string { return schema("urn:o", imports, root("A", promote(name, path), order)) }
	for want, text := range map[string]string{
		"warning a.xsd:3: the path /A/Regoin in the promotion of p:Region names nothing in its schema: A has no element Regoin; did you mean Region?": promoting("p:Region", "/A/Regoin"),

		"warning|A has no element Region in the namespace urn:o; it is in no namespace": promoting("p:Region", "/A/*[local-name()='Region' and namespace-uri()='urn:o']"),

		"warning|A has no attribute id":                         promoting("p:Region", "/A/@id"),
		"warning|the root is A in the namespace urn:o":          promoting("p:Region", "/B/Region"),
		"warning|goes through Line, which may repeat":           promoting("p:Region", "/A/Line/@no"),
		"warning|cannot hold text":                              promoting("p:Region", "/A/Extra"),
		"warning|no property schema declares urn:p#Zone":        promoting("p:Zone", "/A/Region"),
		"error a.xsd:3: the property q:Region has no namespace": promoting("q:Region", "/A/Region"),
		"error a.xsd:3|(//) is not supported":                   promoting("p:Region", "//Region"),
		"warning|promoted from two nodes":                       schema("", imports, root("A", promote("p:Region", "A/Region")+promote("p:Region", "A/Extra/R"), order)),
		"warning|leads into the body":                           schema("", isEnvelope+imports, root("A", body("A/Extra")+promote("p:Region", "A/Extra/B/R"), order)),
		"warning|the Body XPath /A/Body names nothing":          schema("", isEnvelope, root("A", body("/A/Body"), order)),
		"warning|holds text, not documents":                     schema("", isEnvelope, root("A", body("/A/Region"), order)),
		"error a.xsd:3|selects an attribute":                    schema("", isEnvelope, root("A", body("/A/@b"), order)),
		"warning a.xsd:2|no root has a Body XPath":              schema("", isEnvelope, root("A", "", "")),
		"warning|has a Body XPath but is not split":             schema("", "", root("A", body("/A"), "")),
		"warning|root_reference names B":                        schema("", `<b:schemaInfo root_reference="B"/>`, root("A", "", "")),
		`warning|"EDI" standard`:                                schema("", `<b:schemaInfo standard="EDI"/>`, root("A", "", "")),
		"warning|is xs:long here, but a.xsd makes it xs:date":   schema("urn:p", `<b:schemaInfo schema_type="property"/>`, `<xs:element name="Total" type="xs:date"/>`),
		"error a.xsd:3|Missing":                                 schema("", "", `<xs:element name="A" type="Missing"/>`),
		"error a.xsd:1":                                         "<xs:schema",
	} {
		t.Run(want, func(t *testing.T) {
			problems := load(t, files{"a.xsd": text, "p.xsd": properties}).Audit()
			if len(problems) != 1 {
				t.Fatalf("got %q, want one problem", problems)
			}
			for part := range strings.SplitSeq(want, "|") {
				if got := fmt.Sprintf("%s %s:%d: %s", problems[0].Severity, problems[0].File, problems[0].Line, problems[0].Message); !strings.Contains(got, part) {
					t.Errorf("%s\nlacks %q", got, part)
				}
			}
		})
	}
}

func TestMissingImportStopsOnlyValidation(t *testing.T) {
	cat := load(t, files{"a.xsd": schema("", isEnvelope, `<xs:import namespace="urn:x" schemaLocation="http://example.invalid/x.xsd"/>`+
		root("A", body("/A/Body"), `<xs:sequence><xs:element xmlns:x="urn:x" ref="x:Body"/></xs:sequence>`))})
	for _, p := range cat.Audit() {
		if p.Severity != catalog.Warning || strings.Contains(p.Message, "Body XPath") {
			t.Errorf("unexpected %s: %s", p.Severity, p)
		}
	}
	if _, err := cat.Types()[0].Schema(); err == nil || cat.Err() != nil {
		t.Errorf("the schema's error is %v and the catalog's %v; want only the first", err, cat.Err())
	}
}

func TestFind(t *testing.T) {
	cat := load(t, files{
		"v1/Order.xsd": schema("urn:o", "", root("Order", "", "")),
		"v2/Order.xsd": schema("urn:o", "", root("Order", "", "")),
		"Both.xsd":     schema("urn:b", "", root("Invoice", "", "")+root("Credit", "", "")),
	})
	if problems := cat.Problems(); len(problems) != 1 || cat.Err() != nil || len(cat.Lookup(xmlscan.NewName("urn:o", "Order"))) != 2 {
		t.Errorf("two schemas for one type gave %q", problems)
	}
	for name, want := range map[string]string{
		"urn:b#Credit":     "Both.xsd+Credit",
		"Invoice":          "Both.xsd+Invoice",
		"both.xsd":         "Both.xsd+Credit Both.xsd+Invoice",
		"Both.xsd+Invoice": "Both.xsd+Invoice",
		`.\v2\Order.xsd`:   "Order.xsd",
		"Order":            `"Order" names types in several schemas; write v1/Order.xsd+Order or v2/Order.xsd+Order`,
		"oth.xsd":          "no schema declares the type \"oth.xsd\"; `postroom check` lists the types",
		"Invoce":           `no schema declares the type "Invoce"; did you mean urn:b#Invoice?`,
	} {
		found, err := cat.Find(name)
		var got []string
		for _, t := range found {
			got = append(got, t.StrongName)
		}
		if err != nil {
			got = []string{err.Error()}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("Find(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestAdmits(t *testing.T) {
	cat := load(t, files{"a.xsd": schema("urn:e", isEnvelope, root("A", body("/A"),
		`<xs:sequence minOccurs="2" maxOccurs="3"><xs:element name="Note"/><xs:any namespace="##other" maxOccurs="5"/></xs:sequence>`))})
	for name, want := range map[xmlscan.Name]bool{
		xmlscan.NewName("urn:o", "Order"): true, xmlscan.NewName("", "Note"): true,
		xmlscan.NewName("urn:e", "Order"): false, xmlscan.NewName("", "Order"): false,
	} {
		if got := cat.Types()[0].Admits(name); got != want {
			t.Errorf("Admits(%s) = %v", name, got)
		}
	}
}
