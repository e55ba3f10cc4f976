package pipeline_test

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/pipeline"
	"github.com/postroom-io/postroom/internal/testkit"
)

type receiveSettings = pipeline.ReceiveSettings

// receiveCatalog has the envelope Out, which takes one to three documents of
// urn:d and, beside them, a Note and a Head. It imports Order but not Memo. The
// envelope In takes anything, and shares its file with the documents Row and Note.
func receiveCatalog(t *testing.T) *catalog.Catalog {
	t.Helper()
	const number = `<xs:attribute name="n" type="xs:int"/>`
	folder := testkit.Folder(t, map[string]string{
		"Out.xsd": sendSchema("", `<xs:import namespace="urn:d" schemaLocation="Order.xsd"/>`+
			sendRoot("Out", "Out", "A=Out/@a", `<xs:sequence><xs:element name="Note" type="xs:int" minOccurs="0"/><xs:element ref="Head" minOccurs="0"/>
			<xs:any namespace="urn:d" processContents="lax" maxOccurs="3"/></xs:sequence><xs:attribute name="a"/>`)+
			`<xs:element name="Head" type="xs:int"/><xs:element name="Member" substitutionGroup="Head"/>`),
		"In.xsd":    sendSchema("", sendRoot("In", "In", "", `<xs:sequence>`+anyDocuments+`</xs:sequence>`)+`<xs:element name="Row"/><xs:element name="Note"/>`),
		"Order.xsd": sendSchema(`targetNamespace="urn:d"`, sendRoot("Order", "", "", number)),
		"Memo.xsd":  sendSchema(`targetNamespace="urn:d"`, sendRoot("Memo", "", "", number)),
		"Part.xsd": sendSchema(`xmlns:x="urn:x"`, `<xs:import namespace="urn:x" schemaLocation="Other.Assembly.Types"/>
			<xs:element name="Sound" type="xs:int"/><xs:element name="Needy" type="x:Code"/>`),
		"Only.xsd": strings.Replace(sendSchema("", `<xs:element name="Chosen"/><xs:element name="Passed"/>`), `is_envelope="yes"`, `root_reference="Chosen"`, 1),
	})
	cat, err := catalog.Load([]string{folder})
	if err != nil || cat.Err() != nil {
		t.Fatal(err, cat.Err())
	}
	return cat
}

func process(t *testing.T, cat *catalog.Catalog, settings receiveSettings, in pipeline.Input) (*pipeline.Result, error) {
	t.Helper()
	p, err := pipeline.NewReceive(cat, settings)
	if err != nil {
		return nil, err
	}
	in.Interchange = new(message.Interchange)
	result, err := p.Process(t.Context(), in)
	if err == nil {
		t.Cleanup(func() { result.Close() })
	}
	return result, err
}

// received gives each message as its number, local name, value of A and failure; or the refusal.
func received(t *testing.T, cat *catalog.Catalog, settings receiveSettings, in pipeline.Input) string {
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
		recoverable = receiveSettings{Recoverable: true}
		strictly    = receiveSettings{Recoverable: true, ValidateEnvelope: true}
		validated   = receiveSettings{PassThrough: true, Validate: true}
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
		{"both validations", receiveSettings{Recoverable: true, Validate: true, ValidateEnvelope: true}, out(`<Note>x</Note><d:Order/><d:Memo n="x"/>`),
			"1 Note invalid-document, 2 Order, 3 Memo invalid-document."},
		{"a missing import fails only the type that needs it", receiveSettings{Recoverable: true, Validate: true},
			`<In><Sound>1</Sound><Sound>x</Sound><Needy/></In>`, "1 Sound, 2 Sound invalid-document, 3 Needy broken-schema."},
		{"a file lists its envelopes", receiveSettings{Envelopes: []string{"In.xsd"}}, `<In><Row/></In>`, "1 Row."},
		{"a file with none", receiveSettings{Envelopes: []string{"Memo.xsd"}}, "", "error: envelopes: urn:d#Memo is not an envelope"},
		{"body opens a root that is no listed document", receiveSettings{Body: "Row", Documents: []string{"Note"}}, `<Row><Note/></Row>`, "1 Note."},
		{"a negative limit", receiveSettings{Limits: pipeline.Limits{Attributes: -1}}, `<Row a=""/>`, "error: a limit cannot be negative"},
		{"an empty input", receiveSettings{}, "", "refused: empty-input"},
		{"an empty input is unrecognized", receiveSettings{AllowUnrecognized: true}, "", "1 whole."},
		{"what is not XML never is", receiveSettings{AllowUnrecognized: true}, "a,b", "refused: malformed-xml"},

		{"pass-through takes anything", receiveSettings{PassThrough: true}, "a,b", "1 whole."},
		{"pass-through opens no envelope", receiveSettings{PassThrough: true, Body: "Row"}, "", "error: pass_through opens no envelopes"},
		{"pass-through knows no types", receiveSettings{PassThrough: true, Documents: []string{"Row"}}, "", "error: pass_through looks at"},
		{"the Validate stage leaves an envelope whole", validated, out(`<d:Order/><d:Order/>`), "1 whole."},
		{"but checks all of it", validated, out(`<d:Order n="x"/>`), "refused: invalid-document /Out/Order[1]/@n"},
		{"and what follows it", validated, `<Row/><Row/>`, "refused: malformed-xml"},
		{"a cut input is incomplete, not invalid", validated, `<Sound><x/>`, "refused: truncated-xml"},
		{"an unknown type", validated, `<Other/>`, "refused: unknown-type /Other"},
		{"a broken schema", validated, `<Needy/>`, "refused: broken-schema /Needy"},
		{"an unlisted type", receiveSettings{PassThrough: true, Validate: true, Documents: []string{"Note"}}, `<Row/>`, "refused: type-not-allowed /Row"},
		{"an unrecognized type", receiveSettings{PassThrough: true, Validate: true, AllowUnrecognized: true}, `<Other><a/></Other>`, "1 whole."},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := received(t, cat, c.settings, pipeline.Input{Reader: strings.NewReader(c.input)}); !strings.HasPrefix(got, c.want) {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestRootReferenceIsNamedAsTheCause(t *testing.T) {
	got := received(t, receiveCatalog(t), receiveSettings{}, pipeline.Input{Reader: strings.NewReader(`<Passed/>`)})
	if !strings.Contains(got, "Only.xsd declares Passed, but its root_reference") {
		t.Error(got)
	}
}

func TestInputThatNeedNotBeRead(t *testing.T) {
	cat, unreadable := receiveCatalog(t), iotest.ErrReader(io.ErrClosedPipe)
	for want, c := range map[string]struct {
		settings receiveSettings
		size     int64
	}{
		"1 whole.":                {receiveSettings{PassThrough: true}, 11},
		"refused: limit-exceeded": {receiveSettings{Limits: pipeline.Limits{InterchangeSize: 10}}, 11},
		"error: io: read/write":   {receiveSettings{Limits: pipeline.Limits{InterchangeSize: 10}}, 10},
	} {
		if got := received(t, cat, c.settings, pipeline.Input{Reader: unreadable, Size: c.size}); !strings.HasPrefix(got, want) {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

// A document that is resumed must meet the rules that suspended it, and keeps its place and what it inherited.
func TestADocumentAlone(t *testing.T) {
	cat, settings := receiveCatalog(t), receiveSettings{Recoverable: true, ValidateEnvelope: true}
	input := `<Out xmlns:d="urn:d" a="kept"><Note>x</Note><Member>x</Member><d:Order n="x"/><Row/></Out>`
	result, err := process(t, cat, settings, pipeline.Input{Reader: strings.NewReader(input)})
	if err != nil || result.Failed != 4 {
		t.Fatalf("got %+v, %v", result, err)
	}
	for m, err := range result.Messages() {
		if err != nil {
			t.Fatal(err)
		}
		again := func(body string) string {
			return received(t, cat, settings, pipeline.Input{Reader: strings.NewReader(body), Alone: m})
		}
		if got := again(string(m.Body)); !strings.HasPrefix(got, "refused: "+string(m.Failure.Code)) {
			t.Errorf("%s, unchanged: got %s", m.Body, got)
		}
		expect(t, again(`<Note>1</Note>`), fmt.Sprint(m.Sequence, " Note A=kept."))
	}
}

func TestInheritedNamespacesCannotFillTheDisk(t *testing.T) {
	cat := receiveCatalog(t)
	for namespaceSize, want := range map[int]string{5_000: "1 Row", 50_000: "refused: limit-exceeded"} {
		input := `<In xmlns:long="` + strings.Repeat("u", namespaceSize) + `">` + strings.Repeat("<Row/>", 4000) + `</In>`
		if got := received(t, cat, receiveSettings{}, pipeline.Input{Reader: strings.NewReader(input), TempDir: t.TempDir()}); !strings.HasPrefix(got, want) {
			t.Errorf("a namespace of %d bytes: got %.100s", namespaceSize, got)
		}
	}
}

// Scanners, walks and validators are pooled, and an input can stop them anywhere.
func TestOneInputLeavesNothingToTheNext(t *testing.T) {
	p, err := pipeline.NewReceive(receiveCatalog(t), receiveSettings{Recoverable: true, Validate: true, ValidateEnvelope: true})
	if err != nil {
		t.Fatal(err)
	}
	bodies := func(input string) (all string) {
		result, err := p.Process(t.Context(), pipeline.Input{Reader: strings.NewReader(input), Interchange: new(message.Interchange)})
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
