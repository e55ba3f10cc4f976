package xmlsplit_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/format/xmlsplit"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/testkit"
)

type (
	receiveSettings = xmlsplit.Settings
	reading         = stage.Reading
)

// receiveCatalog has the envelope Out, which takes one to three documents of
// urn:d and, beside them, a Note and a Head. It imports Order but not Memo. The
// envelope In takes anything, and shares its file with the documents Row and Note.
func receiveCatalog(t *testing.T) *catalog.Catalog {
	t.Helper()
	const number = `<xs:attribute name="n" type="xs:int"/>`
	folder := testkit.Folder(t, map[string]string{
		"Out.xsd": testkit.Schema("", `<xs:import namespace="urn:d" schemaLocation="Order.xsd"/>`+
			testkit.Root("Out", "Out", "A=Out/@a", `<xs:sequence><xs:element name="Note" type="xs:int" minOccurs="0"/><xs:element ref="Head" minOccurs="0"/>
			<xs:any namespace="urn:d" processContents="lax" maxOccurs="3"/></xs:sequence><xs:attribute name="a"/>`)+
			`<xs:element name="Head" type="xs:int"/><xs:element name="Member" substitutionGroup="Head"/>`),
		"In.xsd":    testkit.Schema("", testkit.Root("In", "In", "", `<xs:sequence>`+testkit.AnyDocuments+`</xs:sequence>`)+`<xs:element name="Row"/><xs:element name="Note"/>`),
		"Order.xsd": testkit.Schema(`targetNamespace="urn:d"`, testkit.Root("Order", "", "", number)),
		"Memo.xsd":  testkit.Schema(`targetNamespace="urn:d"`, testkit.Root("Memo", "", "", number)),
		"Part.xsd": testkit.Schema(`xmlns:x="urn:x"`, `<xs:import namespace="urn:x" schemaLocation="Other.Assembly.Types"/>
			<xs:element name="Sound" type="xs:int"/><xs:element name="Needy" type="x:Code"/>`),
		"Only.xsd": strings.Replace(testkit.Schema("", `<xs:element name="Chosen"/><xs:element name="Passed"/>`), `is_envelope="yes"`, `root_reference="Chosen"`, 1),
	})
	cat, err := catalog.Load([]string{folder})
	if err != nil || cat.Err() != nil {
		t.Fatal(err, cat.Err())
	}
	return cat
}

func disassemble(t *testing.T, d *xmlsplit.Disassembler, in stage.Input) (*stage.Spool, error) {
	t.Helper()
	in.Interchange = new(message.Interchange)
	spool := stage.NewSpool(in)
	t.Cleanup(func() { spool.Close() })
	return spool, spool.Fill(in.Source, func() error { return d.Disassemble(t.Context(), in, spool) })
}

func process(t *testing.T, cat *catalog.Catalog, settings receiveSettings, in stage.Input) (*stage.Spool, error) {
	t.Helper()
	d, err := xmlsplit.New(cat, settings)
	if err != nil {
		return nil, err
	}
	return disassemble(t, d, in)
}

func text(input string) stage.Source { return stage.SourceOf([]byte(input)) }

// received gives each message as its number, local name, value of A and failure; or the refusal.
func received(t *testing.T, cat *catalog.Catalog, settings receiveSettings, in stage.Input) string {
	t.Helper()
	result, err := process(t, cat, settings, in)
	if failure, ok := errors.AsType[*message.Failure](err); ok {
		return fmt.Sprintf("refused: %s %s: %s", failure.Code, failure.Path, failure.Message)
	} else if err != nil {
		return "error: " + err.Error()
	}
	var lines []string
	for m, err := range result.Messages() {
		if err != nil {
			t.Fatal(err)
		}
		line := fmt.Sprint(m.Sequence, " ", cmp.Or(strings.TrimPrefix(m.Type, "urn:d#"), "whole"))
		if a, found := m.Lookup(message.NewName("urn:p", "A")); found {
			line += " A=" + a.Value
		}
		if m.Failure != nil {
			line += " " + string(m.Failure.Code)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, ", ") + "."
}

func out(documents string) string { return `<Out xmlns:d="urn:d">` + documents + `</Out>` }

func TestReceive(t *testing.T) {
	var (
		recoverable = receiveSettings{Reading: reading{Recoverable: true}}
		strictly    = receiveSettings{ValidateEnvelope: true, Reading: reading{Recoverable: true}}
	)
	cat := receiveCatalog(t)
	for _, c := range []struct {
		name        string
		settings    receiveSettings
		input, want string // the start of what is wanted
	}{
		{"a document outside the wildcard", recoverable, out(`<Row/><d:Memo/>`), "1 Row wrong-namespace, 2 Memo."},
		{"an envelope outside the wildcard", recoverable, out(`<d:Memo/><In><Row/></In>`), "refused: wrong-namespace /Out/In[1]"},
		{"declared elements and their substitutes are exempt", recoverable, out(`<Note/><Member/>`), "1 Note, 2 Member."},
		{"one outside the wildcard counts towards minOccurs", strictly, out(`<Row/>`), "1 Row wrong-namespace."},
		{"and towards maxOccurs", strictly, out(`<d:Memo/><Row/><d:Memo/><d:Memo/>`), "refused: invalid-envelope /Out/Memo[3]"},
		{"and can itself be the breach", strictly, out(`<d:Memo/><d:Memo/><d:Memo/><Row/>`), "refused: invalid-envelope /Out/Row[1]"},
		{"declared elements do not count", strictly, out(`<Note>1</Note>`), "refused: invalid-envelope /Out"},
		{"each fails by its own rule", strictly, out(`<Note>x</Note><Member>x</Member><d:Order n="x"/><d:Memo n="x"/><d:Other/>`),
			"1 Note invalid-document, 2 Member invalid-document, 3 Order invalid-document, 4 Memo, 5 Other unknown-type."},
		{"both validations", receiveSettings{ValidateEnvelope: true, Reading: reading{Recoverable: true, Validate: true}}, out(`<Note>x</Note><d:Order/><d:Memo n="x"/>`),
			"1 Note invalid-document, 2 Order, 3 Memo invalid-document."},
		{"a missing import fails only the type that needs it", receiveSettings{Reading: reading{Recoverable: true, Validate: true}},
			`<In><Sound>1</Sound><Sound>x</Sound><Needy/></In>`, "1 Sound, 2 Sound invalid-document, 3 Needy broken-schema."},
		{"a file lists its envelopes", receiveSettings{Envelopes: []string{"In.xsd"}}, `<In><Row/></In>`, "1 Row."},
		{"a file with none", receiveSettings{Envelopes: []string{"Memo.xsd"}}, "", "error: envelopes: urn:d#Memo is not an envelope"},
		{"body opens a root that is no listed document", receiveSettings{Body: "Row", Reading: reading{Documents: []string{"Note"}}}, `<Row><Note/></Row>`, "1 Note."},
		{"a negative limit", receiveSettings{Reading: reading{Limits: stage.Limits{Attributes: -1}}}, `<Row a=""/>`, "error: a limit cannot be negative"},
		{"an empty input", receiveSettings{}, "", "refused: empty-input"},
		{"a blank input is unrecognized", receiveSettings{Reading: reading{AllowUnrecognized: true}}, " ", "1 whole."},
		{"what is not XML never is", receiveSettings{Reading: reading{AllowUnrecognized: true}}, "a,b", "refused: malformed-xml"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := received(t, cat, c.settings, stage.Input{Source: text(c.input)}); !strings.HasPrefix(got, c.want) {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestRootReferenceIsNamedAsTheCause(t *testing.T) {
	got := received(t, receiveCatalog(t), receiveSettings{}, stage.Input{Source: text(`<Passed/>`)})
	if !strings.Contains(got, "Only.xsd declares Passed, but its root_reference") {
		t.Error(got)
	}
}

// A document that is resumed must meet the rules that suspended it, and keeps what it inherited.
func TestADocumentAlone(t *testing.T) {
	cat, settings := receiveCatalog(t), receiveSettings{ValidateEnvelope: true, Reading: reading{Recoverable: true}}
	input := `<Out xmlns:d="urn:d" a="kept"><Note>x</Note><Member>x</Member><d:Order n="x"/><Row/></Out>`
	result, err := process(t, cat, settings, stage.Input{Source: text(input)})
	if err != nil || result.Counts().Failed != 4 {
		t.Fatalf("got %+v, %v", result, err)
	}
	for m, err := range result.Messages() {
		if err != nil {
			t.Fatal(err)
		}
		again := func(body string) string {
			return received(t, cat, settings, stage.Input{Source: text(body), Alone: m})
		}
		if got := again(string(m.Body)); !strings.HasPrefix(got, "refused: "+string(m.Failure.Code)) {
			t.Errorf("%s, unchanged: got %s", m.Body, got)
		}
		if got := again(`<Note>1</Note>`); got != "1 Note A=kept." {
			t.Errorf("corrected: got %s", got)
		}
	}
}

func TestInheritedNamespacesCannotFillTheDisk(t *testing.T) {
	cat := receiveCatalog(t)
	for declarations, want := range map[int]string{5: "1 Row", 50: "refused: limit-exceeded /In/Row"} {
		input := "<In"
		for i := range declarations {
			input += fmt.Sprintf(` xmlns:p%d="%s"`, i, strings.Repeat("u", 1000))
		}
		input += ">" + strings.Repeat("<Row/>", 4000) + "</In>"
		if got := received(t, cat, receiveSettings{}, stage.Input{Source: text(input), TempDir: t.TempDir()}); !strings.HasPrefix(got, want) {
			t.Errorf("%d declarations: got %.100s", declarations, got)
		}
	}
}

func TestLongTypeNamesAreNotKept(t *testing.T) {
	long := strings.Repeat("n", 5000)
	result, err := process(t, receiveCatalog(t), receiveSettings{Reading: reading{AllowUnrecognized: true}},
		stage.Input{Source: text("<In><Odd/><" + long + "/><Row/></In>")})
	if err != nil {
		t.Fatal(err)
	}
	var types []string
	for m, err := range result.Messages() {
		if err != nil {
			t.Fatal(err)
		}
		types = append(types, m.Type)
	}
	if got := fmt.Sprint(result.Types()); got != "[{Odd 1} {Row 1}]" || strings.Join(types, " ") != "Odd "+long+" Row" {
		t.Errorf("counted %.100s, and gave %.20q", got, types)
	}
}

// Scanners, walks and validators are pooled, and an input can stop them anywhere.
func TestOneInputLeavesNothingToTheNext(t *testing.T) {
	p, err := xmlsplit.New(receiveCatalog(t), receiveSettings{ValidateEnvelope: true, Reading: reading{Recoverable: true, Validate: true}})
	if err != nil {
		t.Fatal(err)
	}
	bodies := func(input string) (all string) {
		result, err := disassemble(t, p, stage.Input{Source: text(input)})
		if err != nil {
			return err.Error()
		}
		defer result.Close()
		for m, err := range result.Messages() {
			all += fmt.Sprintf("%s %v %v %v\n", m.Body, m.AppendContent(nil), m.Failure, err)
		}
		return all
	}
	const before = `<!DOCTYPE Out [<!ENTITY e "1">]><Out xmlns:d="urn:d" xmlns:z="urn:z" a="old">` + "\r\n" + `<Note>&e;</Note><d:Order n="x" xmlns="urn:y"><a/></d:Order></Out>`
	for _, next := range []string{out("<Note>1</Note>\n<d:Order/><d:Order n='x'/>"), `<Out><z:Order/></Out>`, out(`<Note>&e;</Note>`)} {
		want := bodies(next)
		for size := range len(before) + 1 {
			bodies(before[:size])
			if got := bodies(next); got != want {
				t.Fatalf("after %q:\n got %s\nwant %s", before[:size], got, want)
			}
		}
	}
}

func TestPromotionsApplyToTheRootThatTheyName(t *testing.T) {
	promotion := func(path string) catalog.Promotion {
		parsed, err := catalog.ParsePath(path)
		if err != nil {
			t.Fatal(err)
		}
		return catalog.Promotion{Definition: message.Definition{Name: message.NewName("urn:p", "A"), Type: datatype.String, Promoted: true}, Path: parsed}
	}
	settings := receiveSettings{Reading: reading{Promotions: []catalog.Promotion{promotion("/Row/Code"), promotion("/In/@from")}}}
	got := received(t, receiveCatalog(t), settings, stage.Input{Source: text(`<In from="outer"><Row><Code>own</Code></Row><Note><Code>x</Code></Note></In>`)})
	if got != "1 Row A=own, 2 Note A=outer." {
		t.Error(got)
	}
}

func TestInspect(t *testing.T) {
	inspector, err := xmlsplit.NewInspector(receiveCatalog(t), reading{Validate: true})
	if err != nil {
		t.Fatal(err)
	}
	for range 2 { // the second round reuses what the first left
		for document, want := range map[string]string{
			`<Sound>1</Sound>`:                           "Sound",
			`<Out a="v" xmlns:d="urn:d"><d:Memo/></Out>`: "Out, 1 value",
			`<Sound>x</Sound>`:                           "Sound invalid-document",
			`<Other/>`:                                   "Other unknown-type",
			`<Sound>1`:                                   " truncated-xml",
			`<Row/><Row/>`:                               " malformed-xml",
			``:                                           " empty-input",
		} {
			kind, values, failure := inspector.Inspect([]byte(document), nil)
			got := kind.Type
			if bytes.Equal(values, stage.Values(nil).Append(0, []byte("v"))) {
				got += ", 1 value"
			}
			if failure != nil {
				got += " " + string(failure.Code)
			}
			if got != want {
				t.Errorf("%s: got %q, want %q", document, got, want)
			}
		}
	}
}

func TestComplete(t *testing.T) {
	d, err := xmlsplit.New(receiveCatalog(t), receiveSettings{Reading: reading{AllowUnrecognized: true}})
	if err != nil {
		t.Fatal(err)
	}
	for input, want := range map[string]stage.Completeness{
		"<In><Row/></In>":                   stage.Complete,
		"<In>text</In>":                     stage.Complete,
		"<In><Row/>":                        stage.EndsEarly,
		"<In>text<Row/>":                    stage.EndsEarly,
		"<In><Row></Wrong></In>\r\n":        stage.Complete,
		"<In><Row></Wrong><Row/>":           stage.Unknown,
		"<In><Row/>\x00\x00\x00<Row/></In>": stage.Unknown,
		"\n":                                stage.Unknown,
		"a,b\n":                             stage.Unknown,
	} {
		_, err := disassemble(t, d, stage.Input{Source: text(input)})
		failure, _ := errors.AsType[*message.Failure](err)
		if got, err := d.Complete(t.Context(), text(input), failure); got != want || err != nil {
			t.Errorf("%q: got %v, %v; want %v", input, got, err, want)
		}
	}
}
