package xsd

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

func inNamespace(namespace, declarations string) string {
	return schemaText(fmt.Sprintf(`targetNamespace=%q xmlns=%[1]q xmlns:c="urn:c"`, namespace), declarations)
}

// code defines the type Code as a restriction.
func code(base, facets string) string {
	return `<xs:simpleType name="Code"><xs:restriction base="` + base + `">` + facets + `</xs:restriction></xs:simpleType>`
}

func schemaOf(t *testing.T, set *Set, path string) *Schema {
	t.Helper()
	for _, f := range set.Files() {
		if f.Path == filepath.FromSlash(path) {
			return f.Schema()
		}
	}
	t.Fatalf("%s was not loaded", path)
	return nil
}

func TestLocations(t *testing.T) {
	wanted, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(inNamespace("urn:c", code("xs:int", "")))
	if err != nil {
		t.Fatal(err)
	}
	// The rival is nearer, so only a location that is understood leads past it.
	for location, base := range map[string]string{
		`../Shared/Base Types.xsd`:                "int",
		`..\SHARED\base types.XSD`:                "int",
		`../Shared/Base%20Types.xsd`:              "int",
		`C:\Source\Shared\Base Types.xsd`:         "int",
		`http://example.invalid/Base%20Types.xsd`: "int",
		`Company.Schemas.Base_Types`:              "int",
		`http://example.invalid/Service?xsd=1`:    "date",
		``:                                        "date",
	} {
		t.Run(location, func(t *testing.T) {
			writeFiles(t, map[string]string{
				"app/main.xsd":          schemaText(`xmlns:c="urn:c"`, `<xs:import namespace="urn:c" schemaLocation="`+location+`"/><xs:element name="r" type="c:Code"/>`),
				"app/rival.XSD":         inNamespace("urn:c", code("xs:date", "")),
				"app/._main.xsd":        "not XML",
				"Shared/Base Types.xsd": wanted,
			})
			set := load(t, ".")
			verdicts{"<r>x</r>": "xs:" + base}.check(t, schemaOf(t, set, "app/main.xsd"))
			if len(set.Problems()) > 0 {
				t.Error(set.Problems())
			}
		})
	}
}

func TestMissingImportMattersOnlyIfUsed(t *testing.T) {
	const imports = "\n" + `<xs:import namespace="urn:c" schemaLocation="https://example.invalid/c.xsd"/>` + "\n"
	writeFiles(t, map[string]string{
		"idle.xsd":  inNamespace("urn:a", imports),
		"needy.xsd": inNamespace("urn:b", imports+`<xs:element name="r" type="c:Code"/>`),
	})
	set := load(t, ".")
	if p := set.Problems(); len(p) != 2 || !p[0].Warning || p[0].Line != 2 || !strings.Contains(p[0].Message, "nothing is ever fetched") {
		t.Errorf("got %v", p)
	}
	sound(t, schemaOf(t, set, "idle.xsd"))
	want := `needy.xsd:3: type "Code" in namespace "urn:c" is not declared; add the schema that the xs:import at line 2 asks for, which was not found`
	if err := schemaOf(t, set, "needy.xsd").Err(); err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestFilesSeeOnlyWhatTheyReach(t *testing.T) {
	const useCode = `<xs:element name="r" type="Code"/>`
	include := func(file string) string { return `<xs:include schemaLocation="` + file + `"/>` }
	redefine := func(file, most string) string {
		return `<xs:redefine schemaLocation="` + file + `">` + code("Code", `<xs:maxInclusive value="`+most+`"/>`) + `</xs:redefine>`
	}
	open := `<xs:element name="r"><xs:complexType><xs:choice><xs:element ref="c:head"/><xs:any namespace="urn:b"/></xs:choice></xs:complexType></xs:element>`
	for _, c := range []struct {
		name  string
		files map[string]string
		want  map[string]verdicts
	}{
		{"chameleon", map[string]string{
			"part.xsd": schemaText("", code("xs:int", "")+useCode),
			"a.xsd":    inNamespace("urn:a", include("part.xsd")),
			"b.xsd":    inNamespace("urn:b", include("part.xsd")),
		}, map[string]verdicts{
			"a.xsd":    {`<r xmlns="urn:a">x</r>`: "xs:int", `<r>1</r>`: "not declared"},
			"b.xsd":    {`<r xmlns="urn:b">x</r>`: "xs:int", `<r xmlns="urn:a">1</r>`: "not declared"},
			"part.xsd": {`<r>1</r>`: ""},
		}},
		{"a part that leans on its includers", map[string]string{
			"part.xsd": schemaText("", useCode),
			"a.xsd":    schemaText("", include("part.xsd")+code("xs:int", "")),
			"b.xsd":    schemaText("", include("part.xsd")+code("xs:date", "")),
		}, map[string]verdicts{"a.xsd": {"<r>x</r>": "xs:int"}, "b.xsd": {"<r>x</r>": "xs:date"}, "part.xsd": {"<r>1</r>": ""}}},
		{"files that include each other", map[string]string{
			"a.xsd": schemaText("", include("b.xsd")+code("xs:int", "")),
			"b.xsd": schemaText("", include("a.xsd")+useCode),
		}, map[string]verdicts{"a.xsd": {"<r>x</r>": "xs:int"}, "b.xsd": {"<r>x</r>": "xs:int"}}},
		{"a chain of redefinitions", map[string]string{
			"base.xsd": schemaText("", code("xs:int", `<xs:minInclusive value="0"/>`)+useCode),
			"a.xsd":    schemaText("", redefine("base.xsd", "99")),
			"b.xsd":    schemaText("", redefine("a.xsd", "9")),
		}, map[string]verdicts{"base.xsd": {"<r>100</r>": ""}, "a.xsd": {"<r>100</r>": "at most 99"}, "b.xsd": {"<r>10</r>": "at most 9", "<r>-1</r>": "at least 0"}}},
		{"two copies of a common file", map[string]string{
			"one.xsd": schemaText("", code("xs:int", "")),
			"two.xsd": schemaText("", code("xs:int", "")),
			"a.xsd":   schemaText("", include("one.xsd")+include("two.xsd")+useCode),
		}, map[string]verdicts{"a.xsd": {"<r>x</r>": "xs:int"}}},
		{"wildcards and substitutes", map[string]string{
			"c.xsd":     inNamespace("urn:c", `<xs:element name="head"/>`),
			"b.xsd":     inNamespace("urn:b", `<xs:import namespace="urn:c"/><xs:element name="body"/>`),
			"d.xsd":     inNamespace("urn:d", `<xs:import namespace="urn:c"/><xs:element name="heir" substitutionGroup="c:head"/>`),
			"blind.xsd": schemaText(`xmlns:c="urn:c"`, `<xs:import namespace="urn:c"/>`+open),
			"sees.xsd":  schemaText(`xmlns:c="urn:c"`, `<xs:import namespace="urn:b"/><xs:import namespace="urn:d"/>`+open),
		}, map[string]verdicts{
			"blind.xsd": {`<r><body xmlns="urn:b"/></r>`: "is strict", `<r><heir xmlns="urn:d"/></r>`: "not allowed here"},
			"sees.xsd":  {`<r><body xmlns="urn:b"/></r>`: "", `<r><heir xmlns="urn:d"/></r>`: ""},
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			writeFiles(t, c.files)
			set := load(t, ".")
			for path, want := range c.want {
				want.check(t, schemaOf(t, set, path))
			}
		})
	}
}

func TestNameFromAnUnrelatedFileIsNotBorrowed(t *testing.T) {
	writeFiles(t, map[string]string{"a.xsd": schemaText("", code("xs:int", "")), "b.xsd": schemaText("", `<xs:element name="r" type="Code"/>`)})
	if err := schemaOf(t, load(t, "."), "b.xsd").Err(); err == nil || !strings.Contains(err.Error(), `type "Code" is not declared`) {
		t.Errorf("got %v", err)
	}
}

func TestSchemaFor(t *testing.T) {
	writeFiles(t, map[string]string{
		"open.xsd":   schemaText("", root(`<xs:sequence><xs:any/></xs:sequence>`)),
		"body.xsd":   schemaText("", `<xs:element name="body" type="xs:int"/><xs:element name="twice"/>`),
		"rival.xsd":  schemaText("", `<xs:element name="twice" type="xs:int"/>`),
		"broken.xsd": schemaText("", `<xs:element name="broken" type="Gone"/>`),
	})
	set := load(t, ".")
	schema, err := set.SchemaFor(name("r"))
	if err != nil {
		t.Fatal(err)
	}
	verdicts{"<r><body>1</body></r>": "", "<r><body>x</body></r>": "xs:int", "<r><broken/></r>": "not declared"}.check(t, schema)
	for root, want := range map[string]error{"twice": ErrAmbiguous, "absent": ErrUndeclared, "broken": schemaOf(t, set, "broken.xsd").Err()} {
		if _, err := set.SchemaFor(name(root)); err == nil || !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", root, err, want)
		}
	}
}

// writeRing writes schemas that each import the next and a common one, and include a chameleon.
func writeRing(t testing.TB, count int) {
	files := map[string]string{
		"common.xsd": inNamespace("urn:c", code("xs:int", "")),
		"part.xsd":   schemaText("", `<xs:element name="spare" type="xs:date"/>`),
	}
	for i := range count {
		files[fmt.Sprintf("s%d.xsd", i)] = inNamespace(fmt.Sprint("urn:", i), fmt.Sprintf(`
			<xs:import namespace="urn:c" schemaLocation=".\Common.xsd"/><xs:import namespace="urn:%d"/><xs:include schemaLocation="part.xsd"/>
			<xs:element name="code" type="c:Code"/>`, (i+1)%count))
	}
	files["z.xsd"] = inNamespace("urn:z", `<xs:include schemaLocation="part.xsd"/>`)
	writeFiles(t, files)
}

func TestFilesShareComponentsAcrossGoroutines(t *testing.T) {
	writeRing(t, 20)
	set := load(t, ".")
	shared := schemaOf(t, set, "common.xsd").namedType(xmlscan.NewName("urn:c", "Code"))
	sound(t, schemaOf(t, set, "z.xsd"))
	var group sync.WaitGroup
	for _, f := range set.Files()[2:22] {
		group.Go(func() {
			if f.Schema().Element(xmlscan.NewName(f.TargetNamespace, "code")).Type != shared {
				t.Errorf("%s has a copy of its own", f.Path)
			}
			if got := violations(t, new(Validator), f.Schema(), `<spare xmlns="urn:3">x</spare>`); len(got) != 1 || !strings.Contains(got[0].Message, "xs:date") {
				t.Errorf("%s: got %v", f.Path, got)
			}
		})
	}
	group.Wait()
}

func TestAMissingNameSpoilsOnlyWhatNeedsIt(t *testing.T) {
	schema := compileText(t, `<xs:element name="early"><xs:complexType><xs:group ref="G"/></xs:complexType></xs:element>
		<xs:group name="G"><xs:sequence><xs:element ref="bad" minOccurs="0"/></xs:sequence></xs:group>
		<xs:element name="bad" type="List"/><xs:simpleType name="List"><xs:list itemType="Absent"/></xs:simpleType>
		<xs:element name="late"><xs:complexType><xs:group ref="G"/></xs:complexType></xs:element>
		<xs:element name="orphan" substitutionGroup="absent"/><xs:attribute name="a" type="Absent"/><xs:element name="good" type="xs:int"/>
		<xs:element name="open"/>`)
	for root, usable := range map[string]bool{"good": true, "open": true, "bad": false, "early": false, "late": false, "orphan": false} {
		if err := schema.ErrFor(name(root)); (err == nil) != usable {
			t.Errorf("%s: got %v", root, err)
		}
	}
	for document, want := range map[string]string{
		`<open><good>1</good></open>`: "",
		`<open><good>x</good></open>`: "xs:int",
		`<open><bad>1</bad></open>`:   `element "bad" cannot be validated until its schema is corrected: s.xsd:3: type "Absent" is not declared`,
		`<open xsi:type="List"/>`:     `type "List" cannot be validated`,
		`<open a="1"/>`:               `attribute "a" cannot be validated`,
	} {
		got := violations(t, new(Validator), schema, document)
		if (len(got) == 0) != (want == "") || len(got) > 0 && !strings.Contains(got[0].Message, want) {
			t.Errorf("%s: got %v, want %q", document, got, want)
		}
	}
}

func TestAnotherVersionIsNotTakenForAMissingInclude(t *testing.T) {
	const order = `<xs:element name="r" type="xs:int"/>`
	writeFiles(t, map[string]string{
		"v1.xsd": inNamespace("urn:a", `<xs:element name="r"/>`),
		"v2.xsd": inNamespace("urn:a", `<xs:include schemaLocation="Common.Types"/>`+order),
	})
	set := load(t, ".")
	if p := set.Problems(); len(p) != 1 || !p[0].Warning {
		t.Errorf("got %v, want a warning of the include", p)
	}
	sound(t, schemaOf(t, set, "v2.xsd"))
}

func TestAnIncludeFoundOnlyByNamespaceIsReported(t *testing.T) {
	writeFiles(t, map[string]string{
		"a.xsd": inNamespace("urn:a", `<xs:include schemaLocation="Common.xsd"/>`),
		"b.xsd": inNamespace("urn:a", `<xs:element name="r"/>`),
	})
	set := load(t, ".")
	if p := set.Problems(); len(p) != 1 || !p[0].Warning || !strings.Contains(p[0].Message, `"Common.xsd" was not found, so the other schemas`) {
		t.Errorf("got %v", p)
	}
	verdicts{`<r xmlns="urn:a"/>`: ""}.check(t, schemaOf(t, set, "a.xsd"))
}
