package xmlpack_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/format/xmlpack"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/testkit"
)

func newAssembler(t *testing.T, cat *catalog.Catalog, envelopes string, s settings) *xmlpack.Assembler {
	t.Helper()
	s.Envelopes, s.OmitDeclaration, s.AllowUnrecognized = strings.Fields(envelopes), true, true
	a, err := xmlpack.New(cat, s)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

// packAll takes each document as its body and then its properties, joined by "|".
func packAll(t *testing.T, a *xmlpack.Assembler, documents ...string) (output string, refusals []string) {
	t.Helper()
	var out bytes.Buffer
	batch := a.NewBatch(&out, t.TempDir())
	for _, document := range documents {
		parts := strings.Split(document, "|")
		err := batch.Add(values(parts[1:]...), []byte(parts[0]))
		if failure, ok := errors.AsType[*message.Failure](err); ok {
			refusals = append(refusals, failure.Message)
		} else if err != nil {
			t.Fatal(err)
		}
	}
	err := batch.Close()
	return outcome(out.Bytes(), err), refusals
}

func headerCatalog(t *testing.T) *catalog.Catalog {
	t.Helper()
	envelope := func(name, promotions, most, use string) string {
		return testkit.Root(name, "/"+name, promotions, `<xs:sequence><xs:any processContents="skip" maxOccurs="`+most+`"/></xs:sequence>`+
			`<xs:attribute name="v" use="`+use+`"/>`)
	}
	cat, _ := sendCatalog(t, testkit.Schema("",
		envelope("May", "A=May/@v", "unbounded", "optional")+envelope("Must", "A=Must/@v", "unbounded", "required")+
			envelope("Dated", "When=Dated/@v", "unbounded", "optional")+envelope("Lines", "LineCount=Lines/@v", "unbounded", "optional")+
			envelope("Counted", "Count=Counted/@v", "unbounded", "optional")+envelope("Single", "B=Single/@v", "1", "optional")+
			envelope("Nowhere", "A=Nowhere/@absent", "unbounded", "optional")+
			strings.Replace(envelope("Marked", "A=Marked/@v", "unbounded", "optional"), `name="p:A"`, `distinguished="true"`, 1)))
	return cat
}

func TestNoDocumentGoesUnderAnothersHeader(t *testing.T) {
	cat := headerCatalog(t)
	port, pack := writing{}, writing{Lossless: true}
	for name, c := range map[string]struct {
		envelopes string
		writing   writing
		documents []string
		refused   int
		want      string
	}{
		"another value":       {"May", port, []string{"<Doc/>|A=1", "<Doc/>|A=2", "<Doc/>", "<Doc/>|A=1"}, 2, `<May v="1"><Doc/><Doc/></May>`},
		"a value after none":  {"May", port, []string{"<Doc/>", "<Doc/>|A=1"}, 1, `<May><Doc/></May>`},
		"another in the body": {"May", port, []string{"<Doc a='1'/>", "<Doc a='2'/>|A=1"}, 1, `<May v="1"><Doc a='1'/></May>`},
		"another spelling": {"Dated", port, []string{"<Doc/>|When=2031-01-01T10:00:00Z", "<Doc/>|When=2031-01-01T11:00:00+01:00"}, 0,
			`<Dated v="2031-01-01T10:00:00Z"><Doc/><Doc/></Dated>`},
		"another spelling, in pack": {"Dated", pack, []string{"<Doc/>|When=2031-01-01T10:00:00Z", "<Doc/>|When=2031-01-01T11:00:00+01:00"}, 1,
			`<Dated v="2031-01-01T10:00:00Z"><Doc/></Dated>`},
		"a value that is set":       {"May", writing{Set: map[string]string{"A": "ours"}}, []string{"<Doc/>|A=1", "<Doc/>|A=2"}, 0, `<May v="ours"><Doc/><Doc/></May>`},
		"a value that has no place": {"Nowhere", port, []string{"<Doc/>|A=1", "<Doc/>|A=2"}, 0, `<Nowhere><Doc/><Doc/></Nowhere>`},
		"a value in both envelopes": {"Must May", port, []string{"<Doc/>|A=1", "<Doc/>|A=2"}, 1, `<Must v="1"><May v="1"><Doc/></May></Must>`},
		"own values, inner envelope": {"Dated May", port, []string{"<Doc a='1'/>", "<Doc a='2'/>"}, 0,
			`<Dated><May v="1"><Doc a='1'/></May><May v="2"><Doc a='2'/></May></Dated>`},

		"pack splits an inner envelope": {"Dated Must", pack, []string{"<Doc a='1'/>", "<Doc a='2'/>"}, 0,
			`<Dated><Must v="1"><Doc a='1'/></Must><Must v="2"><Doc a='2'/></Must></Dated>`},
		"pack leaves out what is disputed":  {"May", pack, []string{"<Doc a='1'/>", "<Doc a='2'/>"}, 0, `<May><Doc a='1'/><Doc a='2'/></May>`},
		"pack refuses it if it is required": {"Must", pack, []string{"<Doc a='1'/>", "<Doc a='2'/>", "<Doc a='1'/>"}, 0, "error: --set /Must/@v=VALUE"},
		"an inherited value ends the dispute": {"Must", pack, []string{"<Doc a='1'/>", "<Doc a='2'/>", "<Doc/>|A=3", "<Doc a='4'/>"}, 0,
			`<Must v="3"><Doc a='1'/><Doc a='2'/><Doc/><Doc a='4'/></Must>`},
		"inner envelopes that agree":  {"Must May", pack, []string{"<Doc/>|A=1", "<Doc/>|A=1"}, 0, `<Must v="1"><May v="1"><Doc/><Doc/></May></Must>`},
		"inner envelopes that do not": {"Must May", pack, []string{"<Doc/>|A=1", "<Doc/>|A=2"}, 0, "error: --set /Must/@v=VALUE"},
		"and the advice for that": {"Must May", writing{Lossless: true, Set: map[string]string{"/Must/@v": "0"}}, []string{"<Doc/>|A=1", "<Doc/>|A=2"}, 0,
			`<Must v="0"><May v="1"><Doc/></May><May v="2"><Doc/></May></Must>`},
	} {
		t.Run(name, func(t *testing.T) {
			got, refusals := packAll(t, newAssembler(t, cat, c.envelopes, settings{Writing: c.writing}), c.documents...)
			if expect(t, got, c.want); len(refusals) != c.refused || strings.Count(fmt.Sprint(refusals), "pack them apart") != c.refused {
				t.Errorf("got the refusals %q, want %d", refusals, c.refused)
			}
		})
	}
}

func TestWhatABatchMustShare(t *testing.T) {
	cat := headerCatalog(t)
	for _, c := range []struct {
		envelopes       string
		settings        settings
		shared, warning string
	}{
		{"May", settings{}, "A", ""},
		{"May", settings{Writing: writing{Set: map[string]string{"/May/@v": "x"}}}, "", ""},
		{"Marked", settings{}, "Marked/@v", ""},
		{"Nowhere", settings{}, "", ""},
		{"Counted", settings{}, "", ""},
		{"Counted", settings{Writing: writing{Count: "none"}}, "Count", ""},
		{"Lines", settings{}, "LineCount", "count: LineCount"},
		{"Must May", settings{}, "A", ""},
		{"May Dated", settings{}, "A", ""},
		{"Single May Dated", settings{}, "B A", ""},
		{"Single May", settings{IgnoreMaxOccurs: true}, "B", ""},
	} {
		batching, err := newAssembler(t, cat, c.envelopes, c.settings).Batching()
		var shared []string
		for _, name := range batching.Shared {
			shared = append(shared, name.Local())
		}
		if warnings := strings.Join(batching.Warnings, ""); err != nil || strings.Join(shared, " ") != c.shared ||
			!strings.Contains(warnings, c.warning) || (warnings == "") != (c.warning == "") {
			t.Errorf("%s: got %v, %v", c.envelopes, batching, err)
		}
	}
	if _, err := newAssembler(t, cat, "", settings{}).Batching(); err == nil {
		t.Error("a batch is allowed with no envelope")
	}
}

func TestMaxOccurs(t *testing.T) {
	holding := func(name, group, content string) string {
		return testkit.Root(name, "/"+name, "", `<xs:sequence maxOccurs="`+group+`">`+content+`</xs:sequence>`)
	}
	anything := func(most string) string { return `<xs:any processContents="skip" maxOccurs="` + most + `"/>` }
	cat, file := sendCatalog(t, testkit.Schema("",
		holding("One", "1", anything("1"))+holding("Two", "1", anything("2"))+holding("Four", "2", anything("2"))+holding("Any", "unbounded", anything("1"))+
			holding("Local", "1", `<xs:element name="Doc"/>`)+
			holding("Uneven", "1", `<xs:element name="Doc" maxOccurs="2"/><xs:element name="Row" minOccurs="0" maxOccurs="unbounded"/>`)+
			holding("Rows", "1", `<xs:element name="Row"/>`)+
			holding("Beside", "1", `<xs:element ref="Two"/><xs:element name="Row" minOccurs="0" maxOccurs="9"/>`)))
	expand := strings.NewReplacer(".", "<Doc/> ", "-", "<Row/> ").Replace
	for envelopes, c := range map[string]struct {
		capacity        int
		documents, want string
	}{
		"One":        {1, ".....", "<One>.</One>"},
		"Two":        {2, ".....", "<Two>..</Two>"},
		"Four":       {4, ".....", "<Four>....</Four>"},
		"Any":        {0, ".....", "<Any>.....</Any>"},
		"Local":      {1, ".....", "<Local>.</Local>"},
		"Rows":       {1, "--", "<Rows>-</Rows>"},
		"Uneven":     {0, "...---", "<Uneven>..---</Uneven>"},
		"Two Two":    {4, ".....", "<Two><Two>..</Two><Two>..</Two></Two>"},
		"Any One":    {0, "..", "<Any><One>.</One><One>.</One></Any>"},
		"One Any":    {0, "...", "<One><Any>...</Any></One>"},
		"Beside Two": {2, "...", "<Beside><Two>..</Two></Beside>"},
	} {
		t.Run(envelopes, func(t *testing.T) {
			documents := strings.Fields(expand(c.documents))
			a := newAssembler(t, cat, envelopes, settings{})
			if batching, _ := a.Batching(); batching.Capacity != c.capacity || batching.Warnings != nil {
				t.Errorf("got %v, want a capacity of %d", batching, c.capacity)
			}
			got, refusals := packAll(t, a, documents...)
			expect(t, got, strings.ReplaceAll(expand(c.want), " ", ""))
			testkit.XMLLint(t, file, []byte(got))
			if strings.Count(fmt.Sprint(refusals), "ignore_max_occurs") != len(documents)-strings.Count(got, "/>") {
				t.Errorf("got the refusals %q", refusals)
			}

			a = newAssembler(t, cat, envelopes, settings{IgnoreMaxOccurs: true})
			batching, _ := a.Batching()
			if got, _ := packAll(t, a, documents...); batching.Capacity != 0 || !strings.Contains(got, strings.Join(documents, "")) {
				t.Errorf("ignoring maxOccurs gives a capacity of %d, and %s", batching.Capacity, got)
			}
		})
	}
}
