package console

import (
	"html"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/postroom-io/postroom/internal/ops"
)

var ourSpans = regexp.MustCompile(`<span class="x(\w)">|</span>`)

// sketch writes each span as class«text».
func sketch(highlighted string) string {
	return html.UnescapeString(ourSpans.ReplaceAllStringFunc(highlighted, func(tag string) string {
		if tag == "</span>" {
			return "»"
		}
		return ourSpans.FindStringSubmatch(tag)[1] + "«"
	}))
}

func TestHighlight(t *testing.T) {
	for text, want := range map[string]string{
		`<a b="1>2">x &amp; y</a>`: `t«<a»a« b=»v«"1>2"»t«>»x &amp; yt«</a>»`,
		"<!-- <a>\n-->b":           "c«<!-- <a>»\nc«-->»b",
		"<![CDATA[<a>]]><b/>":      "d«<![CDATA[<a>]]>»t«<b»t«/>»",
		"<a\nb='1\n2'>":            "t«<a»\na«b=»v«'1»\nv«2'»t«>»",
		"<a <b>":                   "t«<a»a« »t«<b>»",
		"1\x012\u202e3":            "1u«U+0001»2u«U+202E»3",
	} {
		var lines []ops.Line
		for line := range strings.SplitSeq(text, "\n") {
			lines = append(lines, ops.Line{Text: line})
		}
		var got []string
		for _, line := range highlightLines(lines, false, 0) {
			got = append(got, sketch(string(line.HTML)))
		}
		if strings.Join(got, "\n") != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestIndent(t *testing.T) {
	got := html.UnescapeString(ourSpans.ReplaceAllString(string(highlightText(`<?x?><a><b c="1">text</b><d/><e></e><f><g/></f></a>`)), ""))
	if want := "<?x?>\n<a>\n  <b c=\"1\">text</b>\n  <d/>\n  <e></e>\n  <f>\n    <g/>\n  </f>\n</a>"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

// FuzzHighlight checks that text is only ever wrapped in our spans: none is lost, and none becomes markup.
func FuzzHighlight(f *testing.F) {
	for _, seed := range []string{`<script>alert("x")</script>`, `<a b='<span class="xt">'`, "<![CDATA[</span>", "</", "<", "<!-->", "<a/ /", "&lt;é"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		bare := ourSpans.ReplaceAllString(string(highlightLines([]ops.Line{{Text: text}}, false, 0)[0].HTML), "")
		if strings.ContainsAny(bare, `<>"'`) {
			t.Fatalf("%q is left as markup: %q", text, bare)
		}
		if utf8.ValidString(text) && !strings.ContainsFunc(text, isUnseen) && html.UnescapeString(bare) != text {
			t.Fatalf("%q became %q", text, html.UnescapeString(bare))
		}
	})
}

func TestChartDrawsEachStepToScale(t *testing.T) {
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	at := func(minutesAgo, queued int) ops.Point {
		return ops.Point{Time: now.Add(-time.Duration(minutesAgo) * time.Minute), Queued: queued}
	}
	history := &ops.History{StepSeconds: 60, Points: []ops.Point{at(3, 0), at(2, 35), at(1, 20)}}
	throughput, backlog := charts(history, &ops.Status{Time: now}, 10*time.Minute)
	if got, want := backlog.Series[0].Line, "M700 1000V1000H800V125H900V500H1000"; got != want || backlog.Scale[0] != "40" {
		t.Errorf("the line is %s up to %s, want %s up to 40", got, backlog.Scale[0], want)
	}
	if !throughput.Empty || backlog.Empty {
		t.Error("only the throughput should be empty")
	}
}

func TestSentence(t *testing.T) {
	for text, want := range map[string]string{"no port": "No port.", "did you mean Region?": "Did you mean Region?", "cut sh…": "Cut sh…", "a.xml is empty.": "a.xml is empty."} {
		if got := sentence(text); got != want {
			t.Errorf("sentence(%q) = %q, want %q", text, got, want)
		}
	}
}
