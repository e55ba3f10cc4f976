package json

import (
	"bytes"
	"flag"
	"io"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

func newWriter(t testing.TB, s WriteSettings) stage.Assembler {
	t.Helper()
	a, err := s.NewAssembler(setupOf(t, "testdata"), stage.Writing{AllowUnrecognized: true})
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func orderOf(content string) string { return `<Order xmlns="urn:o">` + content + `</Order>` }

func TestWriting(t *testing.T) {
	a := newWriter(t, WriteSettings{})
	for xml, want := range map[string]string{
		`<o:Order xmlns:o="urn:o" id="7"> <o:paid>1</o:paid> <o:tag>1</o:tag> </o:Order>`: `{"id":"7","paid":true,"tag":["1"]}`,
		orderOf(`<total> +007.50 </total><quantity>-0</quantity><weight>.5E3</weight>`):   `{"total":7.50,"quantity":-0,"weight":0.5E3}`,
		orderOf(`<total>123456789012345678901234567890.</total><weight>-INF</weight>`):    `{"total":123456789012345678901234567890,"weight":"-INF"}`,
		orderOf(`<total/><note` + nilAttribute + `/><price>2</price><lines/>`):            `{"total":null,"note":null,"price":{"#text":2},"lines":{}}`,
		orderOf(`<total>1,5</total>`):                    `"total" is "1,5", but its schema makes it a number`,
		orderOf(`<paid>yes</paid>`):                      "makes it true or false",
		`<R b="1"><a>1</a><c_x0020_d/><a> "x" </a>t</R>`: `{"@b":"1","a":["1"," \"x\" "],"c d":"","#text":"t"}`,
	} {
		var out strings.Builder
		if _, err := a.Assemble(&out, message.Context(nil), []byte(xml)); err == nil && out.String() != want+"\n" || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s:\n got %s%v\nwant %s", xml, &out, err, want)
		}
	}
}

func TestBatches(t *testing.T) {
	sender, err := setupOf(t, "testdata").Catalog.FindProperty("Sender")
	if err != nil {
		t.Fatal(err)
	}
	const two = "{\"paid\":true},\n{\"paid\":false}\n"
	for settings, want := range map[WriteSettings][2]string{
		{}:                                  {"[]\n", "[\n" + two + "]\n"},
		{Lines: true}:                       {"", strings.ReplaceAll(two, ",", "")},
		{Layout: Layout{Items: "/a/b"}}:     {"{\"a\":{\"b\":[]}}\n", "{\"a\":{\"b\":[\n" + two + "]}}\n"},
		{Layout: Layout{Envelope: "Batch"}}: {"{\"orders\":[\n],\"count\":0}\n", "{\"sender\":\"s\",\"orders\":[\n" + two + "],\"count\":2}\n"},
	} {
		for i, values := range [][]string{{"bad"}, {"bad", "true", "bad", "false"}} {
			var out strings.Builder
			b := newWriter(t, settings).(stage.Batcher).NewBatch(&out, "")
			for _, value := range values {
				if err := b.Add(message.Context{sender.With("s")}, []byte(orderOf("<paid>"+value+"</paid>"))); (err != nil) != (value == "bad") {
					t.Errorf("%s: %v", value, err)
				}
			}
			if err := b.Close(); err != nil || out.String() != want[i] {
				t.Errorf("%+v:\n got %q, %v\nwant %q", settings, &out, err, want[i])
			}
		}
	}
}

var xmlText = rapid.Map(rapid.String(), func(text string) string {
	return strings.Map(func(r rune) rune {
		if xmlscan.IsChar(r) {
			return r
		}
		return '\n'
	}, text)
})

func drawOrder(t *rapid.T) string {
	text := rapid.Map(xmlText, func(text string) string { return string(xmlscan.AppendText(nil, text)) })
	decimal := rapid.StringMatching(`-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,30})?`)
	some := func(most int, pattern string, values *rapid.Generator[string]) (xml string) {
		for _, value := range rapid.SliceOfN(values, 0, most).Draw(t, pattern) {
			xml += strings.ReplaceAll(pattern, "*", value)
		}
		return xml
	}
	attribute := rapid.Map(xmlText, func(text string) string {
		return string(xmlscan.AppendAttrValue(nil, strings.ReplaceAll(text, "'", "")))
	})
	return `<Order xmlns="urn:o"` + some(1, ` id="*"`, attribute) + ">" + some(1, "<total>*</total>", decimal) +
		some(1, "<weight>*</weight>", rapid.StringMatching(`INF|NaN|[1-9]\.[0-9]{1,20}E-?[0-9]`)) +
		some(1, "<paid>*</paid>", rapid.StringMatching("true|false")) + some(1, "<note*/>", rapid.Just(nilAttribute)) + some(3, "<tag>*</tag>", text) +
		some(1, `<price currency="EUR">*</price>`, decimal) + "<lines>" + some(3, `<line><sku xmlns="">*</sku></line>`, text) + "</lines>" +
		some(3, "<key>*</key><value>*</value>", text) + "</Order>"
}

func seed(t *testing.T) {
	t.Helper()
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
}

func TestReadingUndoesWriting(t *testing.T) {
	seed(t)
	for _, settings := range []WriteSettings{{}, {Lines: true}, {Layout: Layout{Items: "/a/b"}}, {Layout: Layout{Envelope: "Batch"}}} {
		a, d := newWriter(t, settings).(stage.Batcher), newReader(t, ReadSettings{"Order", settings.Layout}, stage.Reading{})
		rapid.Check(t, func(t *rapid.T) {
			var out bytes.Buffer
			orders, b := rapid.SliceOfN(rapid.Custom(drawOrder), 1, 3).Draw(t, "orders"), a.NewBatch(&out, "")
			for _, xml := range orders {
				if err := b.Add(message.Context(nil), []byte(xml)); err != nil {
					t.Fatal(err)
				}
			}
			if err := b.Close(); err != nil {
				t.Fatal(err)
			}
			documents, err := readInput(d, stage.Input{Source: stage.SourceOf(out.Bytes())})
			if err != nil || len(documents) != len(orders) {
				t.Fatalf("%s: %d documents, %v", &out, len(documents), err)
			}
			for i, d := range documents {
				if d.Body != orders[i] {
					t.Fatalf("%s\n got %s\nwant %s", &out, d.Body, orders[i])
				}
			}
		})
	}
}

func TestAnyNameComesBack(t *testing.T) {
	seed(t)
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.OneOf(rapid.String(), rapid.StringMatching(`(_x|_|0020|00| |x|:)*`)).Draw(t, "name")
		if local := XMLName(name); !xmlscan.IsNCName(local) || memberName(local) != name {
			t.Fatalf("%q became %q, and then %q", name, local, memberName(local))
		}
	})
}

func FuzzWrite(f *testing.F) {
	f.Add(orderOf(`<total>+.50</total><price currency="a">1</price>x<lines><line/></lines><y z="1"/>`))
	a := newWriter(f, WriteSettings{})
	f.Fuzz(func(t *testing.T, xml string) {
		var out bytes.Buffer
		if _, err := a.Assemble(&out, message.Context(nil), []byte(xml)); err == nil && !jsontext.Value(out.Bytes()).IsValid() {
			t.Fatal(out.String())
		}
	})
}

func TestBizTalkDecoder(t *testing.T) {
	for _, c := range []struct{ root, text, want string }{
		{"urn:o#Order", `{"id":1,"tag":["a","b"],"none":[],"n":null,"@a":"x"}`, `<ns0:Order xmlns:ns0="urn:o" a="x"><id>1</id><tag>a</tag><tag>b</tag><n/></ns0:Order>`},
		{"R", `[{"a":1},{"a":2,"a":3}]`, `<R><R><a>1</a></R><R><a>2</a><a>3</a></R></R>`},
		{"", `{"?xml":{},"p:R":{"p:a":1,"q:b":2,"@xmlns:p":"urn:p"}}`, `<p:R xmlns:p="urn:p"><p:a>1</p:a><b>2</b></p:R>`},
		{"", `{"a":1,"b":2}`, "line 1, column 1: the JSON is not an object with one member, so nothing names its root; give json a root"},
	} {
		d, err := (&DecoderSettings{c.root}).NewDecoder(stage.Setup{})
		var out strings.Builder
		if err == nil {
			err = d.Decode(t.Context(), stage.Input{Source: stage.SourceOf([]byte(c.text))}, func(string) io.Writer { return &out })
		}
		if err == nil && out.String() != c.want || err != nil && err.Error() != c.want {
			t.Errorf("%s:\n got %s%v\nwant %s", c.text, &out, err, c.want)
		}
	}
}

func TestBizTalkEncoder(t *testing.T) {
	for _, c := range []struct {
		removes   bool
		xml, want string
	}{
		{false, `<Order xmlns="urn:o" id="7"><tag>a</tag><price>2</price></Order>`, `{"Order":{"@id":"7","tag":["a"],"price":2}}`},
		{true, `<p:R xmlns:p="urn:p"><a>1</a><b/><c></c>` + orderOf("<paid>1</paid>") + `</p:R>`, `{"a":"1","b":null,"c":"","Order":{"paid":true}}`},
	} {
		e, err := (&EncoderSettings{c.removes}).NewEncoder(setupOf(t, "testdata"))
		var out strings.Builder
		if err == nil {
			_, err = e.Encode(t.Context(), &out, stage.Output{Source: stage.SourceOf([]byte(c.xml))})
		}
		if err != nil || out.String() != c.want {
			t.Errorf("%s:\n got %s, %v\nwant %s", c.xml, &out, err, c.want)
		}
	}
}
