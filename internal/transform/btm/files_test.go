package btm_test

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"github.com/postroom-io/postroom/internal/transform"
	"github.com/postroom-io/postroom/internal/transform/btm"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

var simple = sketch{links: "X <- A"}

func project(items string) string {
	return `<Project><PropertyGroup><RootNamespace>Acme</RootNamespace></PropertyGroup><ItemGroup>` + items + `</ItemGroup></Project>`
}

func TestFindingSchemas(t *testing.T) {
	in, other := simple.files()["In.xsd"], schemaOf("urn:other", "In(A)")
	const listed = `<Schema Include="XSD\in.xsd"><TypeName>Order</TypeName></Schema>`
	for _, c := range []struct {
		name, location string
		files          map[string]string
		wantError      string
	}{
		{"by path in any case", `..\schemas\IN.XSD`, map[string]string{"Schemas/In.xsd": in}, ""},
		{"by a path from a drive", `C:\work\maps\xsd\In.xsd`, map[string]string{"maps/xsd/In.xsd": in}, ""},
		{"by type, in a project above", "Acme.Order", map[string]string{"all.btproj": project(listed), "xsd/In.xsd": in}, ""},
		{"in a project that it refers to", "Acme.Order", map[string]string{
			"maps/m.btproj": project(`<ProjectReference Include="..\S\s.btproj"/><ProjectReference Include="m.btproj"/>`), "s/s.btproj": project(listed), "s/xsd/In.xsd": in}, ""},
		{"in a given project", "Acme.Order", map[string]string{"given/s.btproj": project(listed), "given/xsd/In.xsd": in, "given/Order.xsd": other}, ""},
		{"by name among the given, despite copies", "Acme.My_In", map[string]string{"given/My.In.xsd": in, "given/bin/My.In.xsd": in}, ""},
		{"by a path's end among the given", `..\gone\In.xsd`, map[string]string{"given/a/in.xsd": in}, ""},
		{"not if it has another type", "Other.In", map[string]string{"given/s.btproj": project(listed), "given/xsd/In.xsd": in}, `the type "Other.In" is in no project`},
		{"not among rivals", "Acme.In", map[string]string{"given/a/In.xsd": in, "given/b/In.xsd": other}, "give only the one that is deployed"},
		{"a broken project is named", "Acme.Order", map[string]string{"all.btproj": "<<<<<<< HEAD"}, "all.btproj: line 1"},
		{"an import by type", "Acme.In", map[string]string{
			"all.btproj":  project(`<Schema Include="In.xsd"/><Schema Include="x\Parts.xsd"><TypeName>Types</TypeName></Schema>`),
			"In.xsd":      schemaAround("urn:in", `<xs:import namespace="urn:t" schemaLocation="Acme.Types"/><xs:element xmlns:t="urn:t" name="In" type="t:T"/>`),
			"x/Parts.xsd": schemaAround("urn:t", `<xs:complexType name="T"><xs:sequence><xs:element name="A"/></xs:sequence></xs:complexType>`)}, ""},
		{"not with an import missing", `..\In.xsd`, map[string]string{
			"In.xsd": schemaAround("urn:in", `<xs:import namespace="urn:t" schemaLocation="t.xsd"/><xs:element xmlns:t="urn:t" name="In" type="t:T"/>`)}, "is not declared"},
	} {
		t.Run(c.name, func(t *testing.T) {
			asSaved, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.Replace(simple.btm(), `.\In.xsd`, c.location, 1))
			files := map[string]string{"maps/map.btm": asSaved, "maps/Out.xsd": simple.files()["Out.xsd"], "given/empty.txt": ""}
			maps.Copy(files, c.files)
			folder := save(t, files)
			got, err := run(filepath.Join(folder, "maps/map.btm"), "<A>a</>", transform.Options{Schemas: []string{filepath.Join(folder, "given")}})
			if c.wantError != "" {
				wantError(t, err, "the source schema: ", c.wantError)
			} else if got != "<X>a</>" || err != nil {
				t.Errorf("got %s, %v", got, err)
			}
		})
	}
}

func TestTypesAndFiles(t *testing.T) {
	path := simple.save(t)
	folder := filepath.Dir(path)
	want := []string{path, filepath.Join(folder, "In.xsd"), filepath.Join(folder, "Out.xsd")}
	m, err := btm.Compile(path, btm.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if m.Source != xmlscan.NewName("urn:in", "In") || m.Target != xmlscan.NewName("urn:out", "Out") || !slices.Equal(m.Files, want) {
		t.Errorf("got %v, %v, %v", m.Source, m.Target, m.Files)
	}
	if err := os.WriteFile(want[2], []byte("<"), 0o666); err != nil {
		t.Fatal(err)
	}
	_, err = btm.Compile(path, btm.Options{})
	if refusal, ok := errors.AsType[*btm.Error](err); !ok || !slices.Equal(refusal.Files, want) {
		t.Errorf("a refusal must list the files to watch: %#v", err)
	}
}

func TestMultiPart(t *testing.T) {
	s := sketch{
		links:   "X <- /Root/InputMessagePart_0/In/A ; Y <- s()",
		scripts: map[string]string{"s": `Xslt:<Y><xsl:value-of select="/s2:Root/InputMessagePart_1/s0:Rate/R"/></Y>`},
	}
	files := s.files()
	part := func(n, root string) string {
		return `<xs:element name="InputMessagePart_` + n + `"><xs:complexType><xs:sequence><xs:element ref="` + root + `"/></xs:sequence></xs:complexType></xs:element>`
	}
	const wrapper = "http://schemas.microsoft.com/BizTalk/2003/aggschema"
	files["Rate.xsd"] = schemaOf("urn:rate", "Rate(R)")
	files["map.btm"] = strings.Replace(files["map.btm"], `<Reference Location=".\In.xsd"/>`, schemaAround(wrapper,
		`<xs:import schemaLocation=".\In.xsd"/><xs:import schemaLocation="Rate.xsd"/><xs:element xmlns:a="urn:in" xmlns:b="urn:rate" name="Root"><xs:complexType><xs:sequence>`+
			part("0", "a:In")+part("1", "b:Rate")+`</xs:sequence></xs:complexType></xs:element>`), 1)
	got, err := runWhole(filepath.Join(save(t, files), "map.btm"), `<w:Root xmlns:w="`+wrapper+`" xmlns:a="urn:in" xmlns:b="urn:rate">
		<InputMessagePart_0><a:In><A>a</A></a:In></InputMessagePart_0><InputMessagePart_1><b:Rate><R>2</R></b:Rate></InputMessagePart_1></w:Root>`, transform.Options{})
	if got != "<ns0:Out><X>a</X><Y>2</Y></ns0:Out>" || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestDerivedAndRecursiveTypes(t *testing.T) {
	types := func(root string) string {
		return `<xs:element name="` + root + `"><xs:complexType><xs:sequence><xs:element name="Pet" type="Pet"/></xs:sequence></xs:complexType></xs:element>
			<xs:complexType name="Pet"><xs:sequence><xs:element name="Legs" type="xs:int" fixed="4"/><xs:element name="Young" type="Pet" minOccurs="0"/></xs:sequence></xs:complexType>
			<xs:complexType name="Dog"><xs:complexContent><xs:extension base="Pet"><xs:sequence><xs:element name="Bark"/></xs:sequence></xs:extension></xs:complexContent></xs:complexType>`
	}
	files := sketch{links: "Pet/<Equivalent>/<Dog>/Bark <- Pet/<Equivalent>/<Dog>/Bark"}.files()
	files["In.xsd"], files["Out.xsd"] = schemaAround("urn:in", types("In")), schemaAround("urn:out", types("Out"))
	got, err := run(filepath.Join(save(t, files), "map.btm"), "<Pet><Bark>b</></>", transform.Options{})
	if want := `<Pet xsi:type="ns0:Dog"><Legs>4</><Bark>b</></>`; got != want || err != nil {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestExternalMethods(t *testing.T) {
	grid := script("ExternalAssembly:", "X <- s(A)").files()
	grid["t.csv"] = "key,value\na,found\n"
	custom := maps.Clone(grid)
	delete(custom, "Out.xsd") // a stylesheet needs no schema
	custom["map.btm"] = strings.Replace(simple.btm(), "<Pages>", `<CustomXSLT XsltPath=".\OWN.xsl" ExtObjXmlPath="ext.xml"/><Pages>`, 1)
	custom["ext.xml"] = `<ExtensionObjects><ExtensionObject Namespace="urn:x" ClassName="Acme.Config"/></ExtensionObjects>`
	custom["own.xsl"] = `<X xsl:version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:x="urn:x"><xsl:value-of select="x:Read(*/A)"/></X>`
	for _, files := range []map[string]string{grid, custom} {
		folder := save(t, files)
		path := filepath.Join(folder, "map.btm")
		_, err := run(path, "", transform.Options{})
		wantError(t, err, "Acme.Config.Read")
		got, err := run(path, "<A>a</>", transform.Options{Functions: map[string]transform.Function{"Acme.Config.Read": {Table: filepath.Join(folder, "t.csv")}}})
		if !strings.HasSuffix(got, "<X>found</>") || err != nil {
			t.Errorf("got %s, %v", got, err)
		}
	}
}

func TestDesign(t *testing.T) {
	s := sketch{source: "In(Head(Id) Line*(@sku Qty?))", target: "Out(X Y Z)", links: "X <- 107(Line/sku '2') ; Z = 'z' ; $unused <- 110(Gone)"}
	m, err := btm.Compile(s.save(t), btm.Options{})
	if err != nil {
		t.Fatal(err)
	}
	want := &btm.Design{
		Source: []btm.Node{
			{Path: "/In", Name: "In", Parent: -1},
			{Path: "/In/Head", Name: "Head"},
			{Path: "/In/Line", Name: "Line", Repeats: true},
			{Path: "/In/Line/@sku", Name: "@sku", Parent: 2, Optional: true},
			{Path: "/In/Line/Qty", Name: "Qty", Parent: 2, Optional: true},
			{Path: "/In/Gone", Name: "Gone"},
		},
		Target: []btm.Node{
			{Path: "/Out", Name: "Out", Parent: -1},
			{Path: "/Out/X", Name: "X"},
			{Path: "/Out/Y", Name: "Y"},
			{Path: "/Out/Z", Name: "Z", Constant: new("z")},
		},
		Pages: []btm.Page{{
			Name: "Main",
			Links: []*btm.Link{
				{ID: "1", From: btm.End{Path: "/In/Line/sku", Node: 3}, To: btm.End{Functoid: "1"}},
				{ID: "2", From: btm.End{Functoid: "1"}, To: btm.End{Path: "/Out/X", Node: 1}},
				{ID: "3", From: btm.End{Path: "/In/Gone", Node: 5}, To: btm.End{Functoid: "2"}},
			},
			Functoids: []*btm.Functoid{
				{ID: "1", Kind: 107, Name: "String Concatenate", Parameters: []btm.Parameter{{Link: "1"}, {Constant: "2"}}},
				{ID: "2", Kind: 110, Name: "Uppercase", Parameters: []btm.Parameter{{Link: "3"}}},
			},
		}},
	}
	if diff := cmp.Diff(want, m.Design, cmpopts.IgnoreUnexported(btm.Link{}, btm.End{}, btm.Functoid{})); diff != "" {
		t.Error(diff)
	}
}

// FuzzCompile checks that no file makes the reader or the compiler panic, or write XSLT that is not well formed.
func FuzzCompile(f *testing.F) {
	s := sketch{source: "In(Id~ Order*(@n Line*(Qty?)) {A B})", target: "Out(X~ R*(@p Y=y Z*) {U V})", grid: "gated 3 4, 4 -", scripts: map[string]string{
		"c": counter, "x": `Xslt:<X a="{s0:A}"/>`, "t": `XsltCallTemplate:<xsl:template name="T"><xsl:param name="a"/></xsl:template>`, "e": "ExternalAssembly:",
	}}
	for i, links := range []string{
		"X <- Id ; R/Y <- 374(315(Order/@n '1') 323(Order/Line/Qty 474(Order))) ; R/@p = 'p' ; U <- A ; V <- B",
		"R <- 424(Order Order/Line) ; R <- 701(Id) ; R/Z <- 324(375(c() Order/Line/Qty) '1') ; X <- 376(706(Id))",
		"$t <- 703(Order '2' Id 322(Order)) ; R <- $t ; R/Y <- 704($t '2') ; X <- x() ; U <- t(e(A%CopyName)) ; V <- 802(B)",
	} {
		s.links, s.options = links, []string{`PreserveSequenceOrder="Yes"`, `OptimizeValueMapping="Yes"`, `CopyPIs="Yes"`}[i]
		f.Add(s.btm())
	}
	path := s.save(f)
	f.Fuzz(func(t *testing.T, content string) {
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
		m, err := btm.Compile(path, btm.Options{})
		if err != nil || m.File != "" {
			return
		}
		// A prefix that inline XSLT leaves undeclared is refused when the stylesheet loads.
		if _, err := xmlscan.ReadTree(strings.NewReader(string(m.XSLT))); err != nil && !strings.Contains(err.Error(), "prefix") {
			t.Errorf("%v in\n%s", err, m.XSLT)
		}
	})
}
