package scaffold_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/postroom-io/postroom/internal/builtin"
	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/pipeline"
	"github.com/postroom-io/postroom/internal/route"
	"github.com/postroom-io/postroom/internal/scaffold"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/testkit"
)

// infer takes wishes as paths for bodies, and as NAME=PATH for promotions.
func infer(sample string, wishes ...string) (scaffold.App, error) {
	var parsed scaffold.Wishes
	for _, wish := range wishes {
		if strings.Contains(wish, "=") {
			promote, err := scaffold.ParsePromote(wish)
			if err != nil {
				return nil, err
			}
			parsed.Promotes = append(parsed.Promotes, promote)
			continue
		}
		path, err := catalog.ParseBodyPath(wish)
		if err != nil {
			return nil, err
		}
		parsed.Bodies = append(parsed.Bodies, path)
	}
	return scaffold.Infer(strings.NewReader(sample), parsed)
}

// tryOut writes the application inferred from a sample, and holds the sample
// against it, with all validation on. It describes each document.
func tryOut(t *testing.T, sample string, wishes ...string) string {
	t.Helper()
	files, err := infer(sample, wishes...)
	dir := t.TempDir()
	if err == nil {
		err = files.Write(dir)
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, sample)
	}
	app, err := config.Load(filepath.Join(dir, scaffold.ConfigFile), builtin.Parts)
	if err != nil || len(app.Problems)+len(app.Catalog.Audit()) > 0 {
		t.Fatalf("%v %v %v\n%s", err, app.Problems, app.Catalog.Audit(), sample)
	}
	testkit.XMLLint(t, filepath.Join(dir, files[1].Name), []byte(sample))
	settings := config.ReceivePipeline{}
	settings.Validate, settings.ValidateEnvelope = true, true
	receive, err := settings.Build(app.StageSetup())
	if err != nil {
		t.Fatal(err)
	}
	processed, err := receive.Process(t.Context(), stage.Input{Source: stage.SourceOf([]byte(sample)), Interchange: new(message.Interchange)}, pipeline.Start{})
	if err != nil || processed.Failure != nil {
		t.Fatalf("%v %+v\n%s", err, processed, sample)
	}
	defer processed.Close()
	var got []string
	for m, err := range processed.Documents.Messages() {
		if err != nil {
			t.Fatal(err)
		}
		line := strings.Join(route.NewRouter(app, nil).Route(nil, m), ",")
		for _, p := range m.AppendContent(nil) {
			line += fmt.Sprintf(" %s:%s=%s", p.Name.Local(), p.Type, p.Value)
		}
		got = append(got, line)
	}
	return strings.Join(got, "; ")
}

const xsi = ` xmlns:i="http://www.w3.org/2001/XMLSchema-instance" `

func TestInferredApplicationRunsItsSample(t *testing.T) {
	for _, c := range []struct{ sample, wishes, want string }{
		{`<B><H id="7"/><L><O><R>EU</R></O><I n="1"/></L><T>2</T></B>`, "/B/L Id=/B/H/@id R=/O/R R=/I/@n T=B/T",
			"O R:string=EU Id:decimal=7 T:decimal=2; I R:string=1 Id:decimal=7 T:decimal=2"},
		{`<B><L><O><R>EU</R></O></L></B>`, "B/L R=/B/L/O/R", "O R:string=EU"},
		{`<O><R>EU</R></O>`, "R=O/R", "O R:string=EU"},
		{`<B><In k="a"><O/></In><O/><B><O/></B></B>`, "B In K=In/@k", "O K:string=a; O; O"},
		{`<B><O><N>1</N></O><O><N/></O></B>`, "B N=O/N", "O N:decimal=1; O"},
		{`<B><O><N>1</N><N>2</N></O></B>`, "B N=O/N[2]", "O N:decimal=2"},
		{`<B xmlns="urn:it's: #b"><No/><no/><Properties/><订单/><No xmlns="urn:2"/></B>`, "B", "No; no-2; Properties-2; 订单; No-3"},
		{`<s:E xmlns:s="urn:s" xmlns:h="urn:h"><s:H><h:Id>a</h:Id><h:To/></s:H><Body><O xml:lang="en"/></Body></s:E>`, "E/Body Id=E/H/Id", "O Id:string=a"},
		{`<B` + xsi + `><O><D i:nil="true"/></O><O><D><E>1</E></D></O></B>`, "B", "O; O"},
		{`<O xmlns="urn:o" xmlns:t="urn:t" xmlns:xs="http://www.w3.org/2001/XMLSchema"` + xsi + `i:type="Big"><A i:type="t:X" k="1"><C/></A><A i:type="xs:int">1</A></O>`, "", "O"},
	} {
		if got := tryOut(t, c.sample, strings.Fields(c.wishes)...); got != c.want {
			t.Errorf("%s\ngot  %s\nwant %s", c.sample, got, c.want)
		}
	}
}

func TestTypesAreInferredWithCaution(t *testing.T) {
	for texts, want := range map[string]string{
		"12|-3.50|0|0.5": "decimal", "1|0": "decimal", "true|false": "boolean", "2031-03-09": "date", "2031-03-09T14:05:07Z": "dateTime",
		"007": "string", "12|007": "string", "+4420": "string", "4111111111111111": "string", "1e5": "string", "1,5": "string", "NaN": "string",
		"1|true": "string", "2031-02-30": "string", "2031-03-09|2031-03-09T14:05:07": "string", "": "string",
	} {
		files, err := infer("<B><O><V>"+strings.ReplaceAll(texts, "|", "</V></O><O><V>")+"</V></O></B>", "B", "V=O/V")
		if err != nil {
			t.Fatal(err)
		}
		if properties := files[len(files)-1].Content; !bytes.Contains(properties, []byte(`name="V" type="xs:`+want+`"`)) {
			t.Errorf("%s: want %s, got\n%s", texts, want, properties)
		}
	}
}

func TestInferSaysWhatIsWrong(t *testing.T) {
	const sample = `<B><H>text</H><E/><L><O id="1"><R>EU</R></O></L></B>`
	for wishes, want := range map[string]string{
		"/Batch/L":           "no root /Batch; start the path at B",
		"/B/X":               "no /B/X; there it has H or E or L",
		"/B/H":               "<H> holds text",
		"/B/E":               "holds no documents",
		"/B/L /B/E":          "an envelope has only one",
		"/B/L R=/O/Regoin":   "property R: the sample has no /O/Regoin; there it has R",
		"/B/L R=/O":          "holds elements and no value",
		"/B/L R=O/R R=O/@id": "promoted twice",
		"/B/L a:b=/O/R":      "not a name and a path",
	} {
		if _, err := infer(sample, strings.Fields(wishes)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", wishes, err, want)
		}
	}
	var sprawling strings.Builder
	for i := range 30_000 {
		fmt.Fprintf(&sprawling, "<n%d/>", i)
	}
	for sample, want := range map[string]string{"<B><O></B>": "line 1", "<B/><B/>": "line 1", "<B>" + sprawling.String() + "</B>": "differently named"} {
		if _, err := infer(sample); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s: got %v, want %q", sample, err, want)
		}
	}
}

func drawElement(t *rapid.T, depth int) string {
	pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "pick") }
	name := pick("a", "a", "b", "c", "x:a", "y:a", "y:b")
	start := "<" + name + pick("", "", ` k="1"`, ` k=""`, ` x:k="2031-03-09"`, ` y:k="a"`)
	if pick("", "", "", "", "nil") != "" {
		return start + ` i:nil="true"/>`
	}
	content := pick("", "", " ", "1", " 2.5 ", "007", "true", "text")
	for range rapid.IntRange(0, depth).Draw(t, "children") {
		content += drawElement(t, depth-1)
	}
	return start + ">" + content + "</" + name + ">"
}

func TestAnySampleIsValidAgainstItsSchemas(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(draw *rapid.T) {
		children := drawElement(draw, 3) + drawElement(draw, 3) + drawElement(draw, 3)
		tryOut(t, `<x:R xmlns:x="urn:x" xmlns:y="urn:y"`+xsi+`>`+children+`</x:R>`)
	})
}

func TestWriteNeverOverwrites(t *testing.T) {
	app, err := scaffold.Example()
	if err != nil {
		t.Fatal(err)
	}
	dir := testkit.Folder(t, map[string]string{"schemas/Order.xsd": "mine"})
	err = app.Write(dir)
	kept, _ := os.ReadFile(filepath.Join(dir, "schemas", "Order.xsd"))
	if entries, _ := os.ReadDir(dir); err == nil || string(kept) != "mine" || len(entries) != 1 {
		t.Errorf("got %v, with %q and %d entries left", err, kept, len(entries))
	}
}
