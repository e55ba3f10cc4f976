package postroom_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/postroom-io/postroom"
	"github.com/postroom-io/postroom/internal/testkit"
)

func TestFlatFilesThroughTheLibrary(t *testing.T) {
	lines := func(root, settings, names string) string {
		return testkit.FlatSchema("", testkit.FlatRecord(root, testkit.FlatLines+" "+settings, testkit.FlatRecord("L", "child_delimiter=;", testkit.FlatFields(names, ""))))
	}
	schemas, err := postroom.LoadSchemas(testkit.Folder(t, map[string]string{
		"Row.xsd": lines("Row", "", "Sku Qty"), "Head.xsd": lines("Head", "promote=Sender:/Head/L/Sender", "Sender"),
	}))
	if err != nil {
		t.Fatal(err)
	}
	flat := &postroom.Flat{Document: "Row", Header: "Head"}
	splitter, splitErr := postroom.NewSplitter(schemas, postroom.SplitOptions{Flat: flat, Recoverable: true})
	packer, packErr := postroom.NewPacker(schemas, postroom.PackOptions{Flat: flat})
	if err := errors.Join(splitErr, packErr); err != nil {
		t.Fatal(err)
	}

	const input = "Acme\r\na;1\r\nb;2\r\n"
	var out strings.Builder
	if err := packer.Pack(t.Context(), &out, splitter.Split(t.Context(), strings.NewReader(input))); err != nil || out.String() != input {
		t.Errorf("got %q, %v", &out, err)
	}

	var bad []string
	for document, err := range splitter.Split(t.Context(), strings.NewReader(input+"c\r\n")) {
		if sender, _ := document.Property("Sender"); err != nil {
			bad = append(bad, sender+" "+string(document.Body))
		}
	}
	if len(bad) != 1 || bad[0] != "Acme c\r\n" {
		t.Errorf("what fails alone is %q", bad)
	}
}

func TestABodyIsTheCallersUnlessItIsReused(t *testing.T) {
	schemas, err := postroom.LoadSchemas(testkit.Folder(t, map[string]string{
		"Row.xsd": testkit.FlatSchema("", testkit.FlatRecord("Row", testkit.FlatLines, testkit.FlatFields("A", ""))),
	}))
	if err != nil {
		t.Fatal(err)
	}
	// Short rows and long ones take different ways through the spool.
	values := []string{"a", strings.Repeat("b", 1022), strings.Repeat("c", 1023), "d"}
	for _, reuses := range []bool{false, true} {
		splitter, err := postroom.NewSplitter(schemas, postroom.SplitOptions{Flat: &postroom.Flat{Document: "Row"}, ReuseBody: reuses})
		if err != nil {
			t.Fatal(err)
		}
		var bodies [][]byte
		for document, err := range splitter.Split(t.Context(), strings.NewReader(strings.Join(values, "\n"))) {
			if want := "<Row><A>" + values[len(bodies)] + "</A></Row>"; err != nil || string(document.Body) != want {
				t.Fatalf("got %q, %v; want %q", document.Body, err, want)
			}
			bodies = append(bodies, document.Body)
		}
		if len(bodies) != len(values) || !reuses && string(bodies[0]) != "<Row><A>a</A></Row>" {
			t.Errorf("with ReuseBody %v, the bodies are %q", reuses, bodies)
		}
	}
}
