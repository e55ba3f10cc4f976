package pipeline_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/pipeline"
)

// bodiesOf splits input. If again is not nil, the pipeline may read that the second time.
func bodiesOf(t *testing.T, input string, again []byte) (bodies []string, err error) {
	t.Helper()
	cat, _ := catalog.Load(nil) // reads no file, so it cannot fail
	p, err := pipeline.NewReceive(cat, pipeline.ReceiveSettings{Body: "/r"})
	if err != nil {
		t.Fatal(err)
	}
	in := pipeline.Input{Reader: strings.NewReader(input), Interchange: new(message.Interchange)}
	if again != nil {
		in.Again = bytes.NewReader(again)
	}
	result, err := p.Process(t.Context(), in)
	if err != nil {
		t.Fatal(err)
	}
	defer result.Close()
	for m, err := range result.Messages() {
		if err != nil {
			return bodies, err
		}
		bodies = append(bodies, string(m.Body))
	}
	return bodies, nil
}

func TestReadingAgainGivesTheSameBodies(t *testing.T) {
	documents := `<r xmlns:p="u"><?keep?><a x="1">é</a><b/> <c>` + strings.Repeat("<d>text</d>", 100_000) + `</c><!--x--><p:e></p:e></r>`
	for name, input := range map[string]string{
		"plain":             documents,
		"a byte order mark": "\xEF\xBB\xBF<?xml version='1.0'?>" + documents,
		"transcoded":        "<?xml version='1.0' encoding='latin1'?>" + documents,
		"entities":          "<!DOCTYPE r [<!ENTITY t 'text'>]>" + strings.Replace(documents, "text", "&t;", 1),
	} {
		want, _ := bodiesOf(t, input, nil)
		got, err := bodiesOf(t, input, []byte(input))
		if err != nil || len(got) != 4 || !cmp.Equal(want, got) {
			t.Errorf("%s: %d bodies that differ, or %v", name, len(got), err)
		}
	}
}

func TestAChangeBetweenTheReadsIsNoticed(t *testing.T) {
	const input = "<r><a>1</a><a>2</a></r>"
	for _, changed := range []string{"<r><a>1</a><a>3</a></r>", "<r><a>1</a><a>2<", "<r><a>1</a>"} {
		got, err := bodiesOf(t, input, []byte(changed))
		if len(got) != 1 || err == nil || !strings.Contains(err.Error(), "changed while it was read") {
			t.Errorf("%s gave %q, %v", changed, got, err)
		}
	}
}
