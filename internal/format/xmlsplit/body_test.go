package xmlsplit_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/stage"
)

// bodiesOf splits a source. Between that and reading the documents back it calls meanwhile.
func bodiesOf(t *testing.T, source stage.Source, meanwhile func()) (bodies []string, err error) {
	t.Helper()
	cat, _ := catalog.Load(nil) // reads no file, so it cannot fail
	result, err := process(t, cat, receiveSettings{Body: "/r"}, stage.Input{Source: source})
	if err != nil {
		t.Fatal(err)
	}
	meanwhile()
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
		want, _ := bodiesOf(t, stage.Source{Stream: strings.NewReader(input), Size: -1}, func() {})
		got, err := bodiesOf(t, text(input), func() {})
		if err != nil || len(got) != 4 || !cmp.Equal(want, got) {
			t.Errorf("%s: %d bodies that differ, or %v", name, len(got), err)
		}
	}
}

func TestAChangeBetweenTheReadsIsNoticed(t *testing.T) {
	start := "<r>" + strings.Repeat(" ", 1<<20) + "<a>1</a>"
	for _, changed := range []string{"<a>3</a></r>", "<a>2<", ""} {
		input := strings.NewReader(start + "<a>2</a></r>")
		got, err := bodiesOf(t, stage.Source{Stored: input, Size: input.Size()}, func() { input.Reset(start + changed) })
		if len(got) != 1 || !errors.Is(err, stage.ErrChanged) {
			t.Errorf("%q gave %q, %v", changed, got, err)
		}
	}
}
