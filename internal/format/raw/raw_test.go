package raw_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/format/raw"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/testkit"
)

func testCatalog(t *testing.T) *catalog.Catalog {
	t.Helper()
	cat, err := catalog.Load([]string{testkit.Folder(t, map[string]string{
		"All.xsd": testkit.Schema(`xmlns:x="urn:x"`, `<xs:import namespace="urn:x" schemaLocation="Other.Assembly.Types"/>
			<xs:element name="Sound" type="xs:int"/><xs:element name="Needy" type="x:Code"/><xs:element name="Row"/>`+
			testkit.Root("Out", "Out", "", `<xs:sequence><xs:element ref="Sound" maxOccurs="9"/></xs:sequence>`)),
	})})
	if err != nil || cat.Err() != nil {
		t.Fatal(err, cat.Err())
	}
	return cat
}

// passed is "whole" if the input is its one message, byte for byte.
func passed(t *testing.T, reading stage.Reading, input string) string {
	t.Helper()
	d, err := raw.NewDisassembler(testCatalog(t), reading)
	if err != nil {
		return "error: " + err.Error()
	}
	in := stage.Input{Source: stage.SourceOf([]byte(input)), Interchange: new(message.Interchange)}
	spool := stage.NewSpool(in)
	defer spool.Close()
	err = spool.Fill(in.Source, func() error { return d.Disassemble(t.Context(), in, spool) })
	if failure, ok := errors.AsType[*message.Failure](err); ok {
		return fmt.Sprint(failure.Code, " ", failure.Path)
	}
	m, err := spool.Replay().Next()
	if err != nil {
		t.Fatal(err)
	}
	if body, err := io.ReadAll(m.Stream); err != nil || string(body) != input || m.Type != "" || !m.Last {
		t.Fatalf("got %+v with %q, %v", m, body, err)
	}
	return "whole"
}

func TestDisassemble(t *testing.T) {
	plain, validated := stage.Reading{}, stage.Reading{Validate: true}
	for _, c := range []struct {
		name        string
		reading     stage.Reading
		input, want string // the start of what is wanted
	}{
		{"text", plain, "a,b", "whole"},
		{"binary", plain, "\x00\xff<", "whole"},
		{"HTML", plain, "<p>a<br>b</p>", "whole"},
		{"XML of any type", plain, "<Other/>", "whole"},
		{"XML that ends early", plain, "<Other><a>1</a>", "truncated-xml"},
		{"types are only for validation", stage.Reading{Documents: []string{"Row"}}, "", "error: pass_through looks at"},
		{"no value is promoted", stage.Reading{Promotions: make([]catalog.Promotion, 1)}, "", "error: pass_through reads no values"},
		{"validation leaves an envelope whole", validated, `<Out><Sound>1</Sound><Sound>2</Sound></Out>`, "whole"},
		{"but checks all of it", validated, `<Out><Sound>x</Sound></Out>`, "invalid-document /Out/Sound[1]"},
		{"and what follows it", validated, `<Row/><Row/>`, "malformed-xml"},
		{"a cut input is incomplete, not invalid", validated, `<Sound><x/>`, "truncated-xml"},
		{"an unknown type", validated, `<Other/>`, "unknown-type /Other"},
		{"a broken schema", validated, `<Needy/>`, "broken-schema /Needy"},
		{"an unlisted type", stage.Reading{Validate: true, Documents: []string{"Sound"}}, `<Row/>`, "type-not-allowed /Row"},
		{"an unrecognized type", stage.Reading{Validate: true, AllowUnrecognized: true}, `<Other><a/></Other>`, "whole"},
	} {
		if got := passed(t, c.reading, c.input); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestTheAssemblerValidatesAndChangesNothing(t *testing.T) {
	a, err := raw.NewAssembler(testCatalog(t), stage.Writing{Validate: true})
	if err != nil {
		t.Fatal(err)
	}
	for body, want := range map[string]string{"<Sound>1</Sound><!--kept-->": "<Sound>1</Sound><!--kept-->", "<Sound>x</Sound>": ""} {
		var out strings.Builder
		if _, err := a.Assemble(&out, nil, []byte(body)); out.String() != want || (err == nil) != (want != "") {
			t.Errorf("%s: wrote %q, %v", body, &out, err)
		}
	}
}
