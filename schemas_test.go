package postroom_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/postroom-io/postroom"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/testkit"
)

// embedded has the envelope Batch, whose schema includes another by a path as Windows writes it.
func embedded(t *testing.T) *postroom.Schemas {
	t.Helper()
	schemas, err := postroom.LoadSchemasFS(fstest.MapFS{
		"xsd/main/Batch.xsd": {Data: []byte(testkit.Schema("", `<xs:include schemaLocation="..\COMMON\order.XSD"/>`+
			testkit.Root("Batch", "/Batch", "From=/Batch/@from", `<xs:choice minOccurs="0" maxOccurs="9"><xs:element ref="Batch"/><xs:element ref="Order"/></xs:choice><xs:attribute name="from"/>`)))},
		"xsd/common/Order.xsd": {Data: []byte(testkit.Schema("", testkit.Root("Order", "", "From=/Order/@from", `<xs:attribute name="from"/><xs:attribute name="n" type="xs:int"/>`)))},
	}, "./xsd/main/")
	if err != nil {
		t.Fatal(err)
	}
	return schemas
}

func TestValidate(t *testing.T) {
	schemas := embedded(t)
	for document, want := range map[string]postroom.Code{
		`<Batch><Order n="1"/></Batch>`: "",
		`<Batch><Order n="x"/></Batch>`: postroom.CodeInvalidDocument,
		`<Other/>`:                      postroom.CodeUnknownType,
		`<Batch>`:                       postroom.CodeTruncatedXML,
	} {
		err := schemas.Validate(t.Context(), strings.NewReader(document))
		if failure, _ := errors.AsType[*postroom.Failure](err); (err == nil) != (want == "") || err != nil && (failure == nil || failure.Code != want || failure.Line != 1) {
			t.Errorf("%s: got %#v, want %s", document, err, want)
		}
	}
	stopped, stop := context.WithCancel(t.Context())
	stop()
	if err := schemas.Validate(stopped, strings.NewReader("<Batch/>")); !errors.Is(err, context.Canceled) {
		t.Errorf("with a context that has ended: %v", err)
	}
}

func TestAnEnvelopesOwnValues(t *testing.T) {
	splitter, err := postroom.NewSplitter(embedded(t), postroom.SplitOptions{AllowUnrecognized: true})
	if err != nil {
		t.Fatal(err)
	}
	interchange, err := splitter.Open(t.Context(), strings.NewReader(`<Batch from="a"><Order from="own"/><Batch from="b"/><Batch><Order/><Order/></Batch></Batch>`))
	if err != nil {
		t.Fatal(err)
	}
	defer interchange.Close()
	var got []string
	for e, err := range interchange.Envelopes() {
		from, _ := e.Property("From")
		got = append(got, fmt.Sprint(e.Type, " ", e.Depth, " ", e.First, "+", e.Documents, " ", from, " ", err))
	}
	if diff := cmp.Diff([]string{"Batch 0 1+3 a <nil>", "Batch 1 2+0 b <nil>", "Batch 1 2+2  <nil>"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestEveryCodeThatTheLibraryCanGiveHasAConstant(t *testing.T) {
	source, err := os.ReadFile("failure.go")
	if err != nil {
		t.Fatal(err)
	}
	var constants []string
	for _, match := range regexp.MustCompile(`Code = "(.*)"`).FindAllStringSubmatch(string(source), -1) {
		constants = append(constants, match[1])
	}
	for _, code := range message.Codes {
		// The codes of reading come first, and those of decoding and the engine after them.
		if code == message.DecodeFailed {
			break
		} else if !slices.Contains(constants, string(code)) {
			t.Errorf("%s has no constant", code)
		}
	}
	for _, constant := range constants {
		if !slices.Contains(message.Codes, message.Code(constant)) {
			t.Errorf("nothing gives %s", constant)
		}
	}
}
