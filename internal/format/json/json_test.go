package json

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
)

func setupOf(t testing.TB, schemas ...string) stage.Setup {
	t.Helper()
	cat, err := catalog.Load(schemas)
	if err == nil {
		err = cat.Err()
	}
	if err != nil {
		t.Fatal(err)
	}
	return stage.Setup{Catalog: cat}
}

func newReader(t testing.TB, s ReadSettings, options stage.Reading) stage.Disassembler {
	t.Helper()
	options.AllowUnrecognized = true
	d, err := s.NewDisassembler(setupOf(t, "testdata"), options)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

type document struct {
	Body       string
	Properties message.Context
	Failure    *message.Failure
}

func readInput(d stage.Disassembler, in stage.Input) (documents []document, _ error) {
	in.Interchange = new(message.Interchange)
	spool := stage.NewSpool(in)
	defer spool.Close()
	if err := spool.Fill(in.Source, func() error { return d.Disassemble(context.Background(), in, spool) }); err != nil {
		return nil, err
	}
	for m, err := range spool.Messages() {
		if err != nil {
			return nil, err
		}
		documents = append(documents, document{string(m.Body), m.AppendContent(nil), m.Failure})
	}
	return documents, nil
}

// read describes the result, a line for each document. It must not depend on the size of the reads.
func read(t testing.TB, d stage.Disassembler, text string) string {
	t.Helper()
	whole := describe(readInput(d, stage.Input{Source: stage.SourceOf([]byte(text))}))
	bytewise := describe(readInput(d, stage.Input{Source: stage.Source{Stream: iotest.OneByteReader(strings.NewReader(text)), Size: -1}}))
	if diff := cmp.Diff(whole, bytewise); diff != "" {
		t.Errorf("%.200q (-whole +bytewise):\n%s", text, diff)
	}
	return whole
}

func describe(documents []document, err error) string {
	if f, ok := errors.AsType[*message.Failure](err); ok {
		return fmt.Sprintf("%s+%d: %v", f.Code, f.Length, f)
	} else if err != nil {
		return "error: " + err.Error()
	}
	var lines []string
	for _, d := range documents {
		line := strings.Replace(d.Body, ` xmlns="urn:o"`, "", 1)
		for _, p := range d.Properties {
			line += " " + p.Name.Local() + "=" + p.Value
		}
		if f := d.Failure; f != nil {
			line += fmt.Sprintf(" !%s %d:%d in body %d:%d+%d", f.Code, f.Line, f.Column, f.BodyLine, f.BodyColumn, f.Length)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

var (
	order         = ReadSettings{Root: "Order"}
	batchOfOrders = ReadSettings{Root: "Order", Layout: Layout{Envelope: "Batch"}}
	person        = ReadSettings{Root: "Person"}
	plain         = ReadSettings{Root: "R"}
)

func TestReading(t *testing.T) {
	const isNil = nilAttribute + "/>"
	for _, c := range []struct {
		name       string
		settings   ReadSettings
		text, want string
	}{
		{"schema's order", order, `{"tag":["a"],"total":1.50,"id":"7","paid":true}`, `<Order id="7"><total>1.50</total><paid>true</paid><tag>a</tag></Order> Total=1.50`},
		{"attribute with @", order, `{"@id":"a\"<\n"}`, `<Order id="a&quot;&lt;&#10;"></Order>`},
		{"digits", order, `{"total":12345678901234567890.123456789012345678900}`, `<Order><total>12345678901234567890.123456789012345678900</total></Order> Total=12345678901234567890.123456789012345678900`},
		{"exponents", order, `{"total":1.25E-7,"quantity":1.2e3,"weight":1e400}`, `<Order><total>0.000000125</total><quantity>1200</quantity><weight>1e400</weight></Order> Total=0.000000125`},
		{"whole number", order, `[{"quantity":10.00},{"quantity":10.50},{"quantity":1e999999}]`, "<Order><quantity>10</quantity></Order>\n<Order><quantity>10.50</quantity></Order>\n<Order><quantity>1e999999</quantity></Order>"},
		{"nulls", order, `{"id":null,"total":null,"note":null,"tag":null}`, `<Order><note` + isNil + `</Order>`},
		{"text and attribute", order, `{"price":{"#text":2,"currency":"EUR"}}`, `<Order><price currency="EUR">2</price></Order>`},
		{"array for a list", order, `{"lines":[{"sku":"a"}]}`, `<Order><lines><line><sku xmlns="">a</sku></line></lines></Order>`},
		{"repeated sequence", order, `{"value":["1","2"],"key":["a","b"]}`, `<Order><key>a</key><value>1</value><key>b</key><value>2</value></Order>`},
		{"undeclared member", order, `{"x":{"y":1},"paid":false}`, `<Order><paid>false</paid><x xmlns=""><y>1</y></x></Order>`},
		{"no schema", ReadSettings{Root: "urn:r#R"}, `{"a":[1,[2,3]],"e":[],"n":null,"@b":1.10,"#text":"t"}`, `<ns0:R xmlns:ns0="urn:r" b="1.10"><a>1</a><a><a>2</a><a>3</a></a><n/>t</ns0:R>`},
		{"names", plain, `{"a b":1,"":2,"1:":3,"_x0020_":4,"@xmlns":5,"@o":{}}`, `<R _x0078_mlns="5"><a_x0020_b>1</a_x0020_b><_x_>2</_x_><_x0031__x003A_>3</_x0031__x003A_><_x005F_x0020_>4</_x005F_x0020_><_x0040_o></_x0040_o></R>`},
		{"lines", plain, "{\"a\":1}\r\n\r\n{\"a\":2}\n\n", "<R><a>1</a></R>\n<R><a>2</a></R>"},
		{"byte order mark", plain, "\uFEFF[1]", "<R>1</R>"},
		{"UTF-16", plain, "\xFF\xFE[\x00\"\x00\xE9\x00\"\x00]\x00", "<R>é</R>"},
		{"empty array", plain, " [ ] ", ""},
		{"header and trailer", batchOfOrders, `{"sender":"s","orders":[{"total":1},{"id":"b"}],"count":2}`, "<Order><total>1</total></Order> Total=1 Sender=s Count=2\n<Order id=\"b\"></Order> Sender=s Count=2"},
		{"items", ReadSettings{Root: "R", Layout: Layout{Items: "/a/b~1c"}}, `{"b/c":[0],"a":{"b/c":[1,2]}}`, "<R>1</R>\n<R>2</R>"},
		{"null items", batchOfOrders, `{"orders":null}`, ""},
	} {
		if got := read(t, newReader(t, c.settings, stage.Reading{}), c.text); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		settings   ReadSettings
		text, want string
	}{
		{order, " \n", "empty-input"},
		{order, "id,total\n", `malformed-json+1: line 1, column 1: the input starts with "id,total"`},
		{order, `[{"id":"é"},`, "truncated-json+1: line 1, column 13"},
		{order, "[{\"id\":\"a}\n]", "line 1, column 11: a string has an unclosed quote"},
		{order, "[{\"id\":\"a\"},\n]", "a comma has nothing after it"},
		{order, "[{\"id\":\"a\",\n}]", "a comma has nothing after it"},
		{order, "[ // c\n]", "JSON has no comments"},
		{order, "// c\n{}", "JSON has no comments"},
		{order, `{"total":NaN}`, "no NaN"},
		{order, "{id:1}", "name must stand in double quotes"},
		{order, "{'id':1}", "straight double quotes"},
		{order, `{"id":"C:\data"}`, "write a backslash as"},
		{order, "{\"id\":\"\xE9t\"}", "bad-encoding+1: line 1, column 8"},
		{order, "[\x00]\x00", "UTF-16 with no byte order mark"},
		{order, "[] []", `line 1, column 4: "[]" follows the end`},
		{order, "{\n}\n{}", "follows the end"},
		{order, "{}\n1", "is not an object"},
		{order, `[{},3]`, `document 2, line 1, column 5: "3" is not an object`},
		{order, `{"orders":[{}]}`, "set items to /orders"},
		{order, `{"Total":1}`, `write "total" for "Total"`},
		{order, `{"total":1,"total":2}`, `+7: line 1, column 12, /total: the object has "total" twice`},
		{order, `{"id":"a","@id":"b"}`, "twice"},
		{order, `{"id":[]}`, `"id" must be a string`},
		{order, `{"note":"\u0000"}`, "U+0000"},
		{order, "{\"note\":\"\uFFFF\"}", "U+FFFF"},
		{order, "{\n \"lines\":{\"line\":[{\"sku\":\"a\"},\n  {\"sku\":\"toolong\"}]}}", "invalid-document+9: line 3, column 10, /lines/line/1/sku"},
		{order, `{"total":1,"unit price":2}`, `/unit price: the schema has no member "unit price" in "Order"; remove it`},
		{order, `{"total":1,"@key":2}`, `the schema has no member "@key" in "Order"`},
		{order, `{"total":1,"Paid":true}`, `the schema has no member "Paid" in "Order"; did you mean "paid"?`},
		{order, `{"lines":[{}]}`, `+2: line 1, column 11, /lines/0: "line" lacks the member "sku"; add it`},
		{order, `{"total":1,"paid":"x is not allowed"}`, `/paid: value "x is not allowed" is not a valid`},
		{order, `{"key":"a"}`, `is incomplete; expected "value"`},
		{person, `{"age":1}`, `+9: line 1, column 1: "Person" lacks the member "name"; add it`},
		{person, `{"age":1,"Name":"a"}`, `"Person" lacks the member "name"; write that for "Name"`},
		{person, `{"name":"a","age":null}`, `/age: "age" is null, which its schema does not allow`},
		{batchOfOrders, `{"order":[]}`, `no-body+1: line 1, column 12: the input has no /orders, so correct it or the pipeline's items; did you mean "order"?`},
		{batchOfOrders, `{"orders":{}}`, "/orders is not an array"},
		{batchOfOrders, `[]`, "leave items and envelope out"},
		{batchOfOrders, `{"orders":[],"orders":[{}]}`, "twice"},
		{batchOfOrders, "{\"orders\":[\n{},\n{}],\"count\":\"x\"}", "invalid-envelope+3: line 3, column 13, /count"},
		{plain, strings.Repeat("[", 600) + strings.Repeat("]", 600), "limit-exceeded+1: document 1, line 1, column 514"},
		{plain, strings.Repeat(`{"a":`, 20_000), "nested more than 512 deep"},
	} {
		if got := read(t, newReader(t, c.settings, stage.Reading{Validate: true}), c.text); !strings.Contains(got, c.want) {
			t.Errorf("%.80q:\n got %.300s\nwant %s", c.text, got, c.want)
		}
	}
}

// endless never ends, so a refusal shows that little of it was read.
type endless string

func (e endless) Read(p []byte) (int, error) {
	return copy(p, strings.Repeat(string(e), len(p)/len(e))), nil
}

func TestEndlessInputIsRefused(t *testing.T) {
	d := newReader(t, plain, stage.Reading{Recoverable: true, Limits: stage.Limits{DocumentSize: 1 << 20}})
	for input, want := range map[endless]string{"[": "nested more than", " ": "limits.document_size"} {
		if got := describe(readInput(d, stage.Input{Source: stage.Source{Stream: input, Size: -1}})); !strings.Contains(got, want) {
			t.Errorf("%q: %s", input, got)
		}
	}
	for start, want := range map[string]string{
		`[{"a":"b\"","c":"`: "line 1, column 17: a string has an unclosed quote",
		`[{"a":"b\"","c":[`: "name that in items",
	} {
		if got := describe(readInput(d, stage.Input{Source: stage.Source{Stream: io.MultiReader(strings.NewReader(start), endless(" ")), Size: -1}})); !strings.Contains(got, want) {
			t.Errorf("%q: %s", start, got)
		}
	}
	swelling := `{"` + strings.Repeat("n", 10_000) + `":[` + strings.Repeat("0,", 100_000) + "0]}"
	if got := describe(readInput(d, stage.Input{Source: stage.SourceOf([]byte(swelling))})); !strings.Contains(got, "as XML") {
		t.Errorf("%.200s", got)
	}
}

func TestRecoverable(t *testing.T) {
	d := newReader(t, order, stage.Reading{Recoverable: true, Validate: true})
	const good = "<Order></Order>"
	for text, want := range map[string]string{
		"[{},\n  {\"id\":\"a\",\n   \"paid\":\"no\"}]": good + "\n{\"id\":\"a\",\n   \"paid\":\"no\"} !invalid-document 3:11 in body 2:11+4",
		`[{}, {"paid":2}]`:       good + "\n" + `{"paid":2} !invalid-document 1:14 in body 1:9+1`,
		"{}\n{\"id\":x}\r\n{}":   good + "\n" + `{"id":x} !malformed-json 2:7 in body 1:7+1` + "\n" + good,
		"{\"id\":\"a\"\n{}\n":    `{"id":"a" !malformed-json 1:10 in body 1:10+1` + "\n" + good,
		"{}\n{\"id\":\n{}\n{}\n": good + "\n" + `{"id": !malformed-json 2:7 in body 1:7+1` + "\n" + good + "\n" + good,
		"{}\n[]\n{}":             good + "\n[] !malformed-json 2:1 in body 1:1+2\n" + good,
		"{}\n{\"id\":\n":         good + "\n" + `{"id": !malformed-json 2:7 in body 1:7+1`,
		// These are not surely lines that have ended.
		"{}\n{\"id\":":             "truncated-json",
		"{\"tag\":[\n{}\nx":        "malformed-json",
		"{\n  \"id\":x\n}\n":       "malformed-json",
		"[{},\n{\"id\":x},\n{}]\n": "malformed-json",
		`{"paid":2}`:               "invalid-document",
	} {
		if got := read(t, d, text); got != want && !strings.HasPrefix(got, want+"+") {
			t.Errorf("%q:\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestPlacesInALargeInput(t *testing.T) {
	d := newReader(t, batchOfOrders, stage.Reading{Validate: true})
	text := `{"orders":[` + strings.Repeat("{\"id\":\"é\"},\n", 20_000) + strings.Repeat(`{"id":"é"},`, 20_000) + `{"paid":2}]}`
	if got := read(t, d, text); !strings.Contains(got, "document 40001, line 20001, column 220009, /paid") {
		t.Error(got)
	}
}

func TestADocumentThatWasSuspendedAloneHasNoEnvelope(t *testing.T) {
	d := newReader(t, batchOfOrders, stage.Reading{Recoverable: true})
	for text, want := range map[string]string{`{"total":1}`: "<Order><total>1</total></Order> Total=1", `{"total":"x"}`: "bad-promotion+3: line 1, column 10", "{}\n{}": "malformed-json"} {
		alone := &message.Message{Interchange: new(message.Interchange)}
		if got := describe(readInput(d, stage.Input{Source: stage.SourceOf([]byte(text)), Alone: alone})); !strings.HasPrefix(got, want) {
			t.Errorf("%s: %s", text, got)
		}
	}
}

func TestNoCutInputIsComplete(t *testing.T) {
	for _, c := range []struct {
		settings ReadSettings
		text     string
		want     stage.Completeness
	}{
		{order, "[{\"id\":\"é\"},\n{}\n]", stage.Complete},
		{order, "{\n\"id\":\"a\"\n}", stage.Complete},
		{batchOfOrders, `{"orders":[{}],"count":1}`, stage.Complete},
		{order, "{}\n{\"id\":\"a\"}\n{}\n", stage.Unknown},
	} {
		d := newReader(t, c.settings, stage.Reading{Recoverable: true})
		for size := 1; size <= len(c.text); size++ {
			source := stage.SourceOf([]byte(c.text[:size]))
			_, err := readInput(d, stage.Input{Source: source})
			failure, _ := errors.AsType[*message.Failure](err)
			want := c.want
			if failure != nil {
				want = stage.EndsEarly
			}
			got, err := d.(stage.Completer).Complete(t.Context(), source, failure)
			if err != nil || got != want || got == stage.Complete && size < len(c.text) {
				t.Errorf("%q: %v, %v", c.text[:size], got, err)
			}
		}
	}
}

func TestSettings(t *testing.T) {
	for settings, want := range map[ReadSettings]string{
		{}:                                   "name the type",
		{Root: "Ordr"}:                       "allow unrecognized",
		{"Order", Layout{Items: "orders"}}:   "write it as /orders",
		{"Order", Layout{Envelope: "Order"}}: "needs a Body XPath",
		{"Order", Layout{"/other", "Batch"}}: "puts them in /orders",
	} {
		if _, err := settings.NewDisassembler(setupOf(t, "testdata"), stage.Reading{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v", settings, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		`{"sender":"s","orders":[{"total":1e2,"id":"a","lines":[{"sku":"\u00e9&"}]}],"count":1}`,
		"{\"key\":[\"a\"],\"value\":[null]}\n{\"@x\":1,\"#text\":\"\",\"a\":[[{}]]\n{}", `[{"price":{"#text":null}},1]`,
	} {
		f.Add(seed)
	}
	var readers []stage.Disassembler
	for _, settings := range []ReadSettings{order, batchOfOrders, plain} {
		readers = append(readers, newReader(f, settings, stage.Reading{Recoverable: true, Validate: true}))
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, d := range readers { // they scan the XML that they make
			documents, err := readInput(d, stage.Input{Source: stage.SourceOf([]byte(text))})
			if got := read(t, d, text); strings.HasPrefix(got, "error") || strings.Contains(got, string(message.Malformed)) && !strings.Contains(text, "xml") {
				t.Fatal(got, documents, err)
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	item := `{"id":"1234567","total":1234.50,"quantity":12,"paid":true,"note":"call before delivery","tag":["a","b"],"lines":{"line":[{"sku":"A-1"},{"sku":"B-2"}]}}`
	source, d := stage.SourceOf(bytes.Repeat([]byte(item+"\n"), 10_000)), newReader(b, order, stage.Reading{})
	b.SetBytes(source.Size)
	for b.Loop() {
		in := stage.Input{Source: source, FailuresOnly: true}
		spool := stage.NewSpool(in)
		if err := errors.Join(d.Disassemble(b.Context(), in, spool), spool.Close()); err != nil {
			b.Fatal(err)
		}
	}
}
