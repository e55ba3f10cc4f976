package xpath

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

const shop = `<!DOCTYPE shop [<!ATTLIST item id ID #IMPLIED>]><?first a?>` +
	`<shop xmlns:p="urn:p" xml:lang="en-GB">` +
	`<shelf n="1"><item id="a" price="2.5">nut</item><!--gap--><item id="b" price="10">bolt</item></shelf>` +
	`<shelf n="2" xmlns="urn:d"><p:item p:price="x">café <b xmlns="">filter</b></p:item><?second b c?></shelf>` +
	`<shelf n="3"><item id="c" price="1"/></shelf>` +
	`</shop><!--end-->`

func read(t testing.TB, text string, options ReadOptions) *Document {
	t.Helper()
	s := xmlscan.New(strings.NewReader(text), xmlscan.Options{})
	defer s.Close()
	doc, err := new(Builder).Read(s, len(text), options)
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

// testScope has the prefix p, and the variables $two and $word, whose types are not known beforehand.
type testScope struct{}

func (testScope) LookupPrefix(prefix string) (string, bool) { return "urn:p", prefix == "p" }

func (testScope) Variable(name xmlscan.Name) (*Expr, error) {
	v, found := map[string]Value{"two": NumberValue(2), "word": StringValue("nut")}[name.Local()]
	if !found {
		return nil, errors.New("no such variable")
	}
	return ValueExpr(Any, func(*Env, Node) Value { return v }), nil
}

func (testScope) Function(xmlscan.Name, []*Expr, bool) (*Expr, error) {
	return nil, errors.New("no such function")
}

// describe names each node: an element by its name and first attribute, and others by their values.
func describe(nodes []Node) string {
	var words []string
	for _, n := range nodes {
		switch n.Kind() {
		case Root:
			words = append(words, "/")
		case Element:
			words = append(words, n.QualifiedName()+n.NextAttribute().String())
		default:
			words = append(words, n.QualifiedName()+"="+n.String())
		}
	}
	return strings.Join(words, " ")
}

// evaluate also checks that the shortcuts of an expression agree with its full value.
func evaluate(t *testing.T, doc *Document, source string) (result string, err error) {
	x, err := Compile(source, testScope{})
	if err != nil {
		return "", err
	}
	e, root := newEnv(t, Limits{Steps: 1 << 20}), doc.Root()
	err = e.Catch(func() {
		v := x.Value(e, root)
		if result = v.String(); x.String(e, root) != result || x.Boolean(e, root) != v.Boolean() || FormatNumber(x.Number(e, root)) != FormatNumber(v.Number()) {
			t.Errorf("%s: its conversions disagree with its value %q", source, result)
		}
		if v.Kind() == NodeSet {
			result = describe(v.Nodes())
		}
	})
	return result, err
}

var expressions = [][2]string{
	{"/node()", "first=a shopen-GB =end"},
	{"shop/shelf", "shelf1 shelf3"},
	{"//item[1]", "itema itemc"},
	{"(//item)[1]", "itema"},
	{"(//item)[last()]", "itemc"},
	{"//item[$two]", "itemb"},
	{"//item[$word]", "itema itemb itemc"},
	{"//item[position() = $two]", "itemb"},
	{"//item[position() = last() - 1]", "itema"},
	{"//item[1.5] | //item[0] | //item[0 div 0]", ""},
	{"//item[@price > 2][2]", "itemb"},
	{"//item[2][@price < 3]", ""},
	{"//item[. = $word]/@*", "id=a price=2.5"},
	{"//p:* | //@p:*", "p:itemx p:price=x"},
	{"//item/..", "shelf1 shelf3"},
	{"//*/*[last()]", "itemb p:itemx b shelf3 itemc"},
	{"//b/ancestor::*", "shopen-GB shelf2 p:itemx"},
	{"//b/ancestor::*[2]", "shelf2"},
	{"//b/ancestor-or-self::node()[last()]", "/"},
	{"//b/preceding::*", "shelf1 itema itemb"},
	{"//b/preceding::node()[1]", "=café "},
	{"//b/following::node()", "second=b c shelf3 itemc =end"},
	{"id('a')/@id/following::text()[1]", "=nut"},
	{"id('b')/@price/preceding::*", "itema"},
	{"id('a')/following-sibling::node()", "=gap itemb"},
	{"id('c')/../preceding-sibling::*[1]", "shelf2"},
	{"id('a')/preceding-sibling::node() | //@n/following-sibling::node() | //@n/node()", ""},
	{"shop/*[2]/descendant::node()", "p:itemx =café  b =filter second=b c"},
	{"//@n/descendant-or-self::node()[. = 3]", "n=3"},
	{"//b/namespace::*", "xml=http://www.w3.org/XML/1998/namespace p=urn:p"},
	{"shop/*[2]/namespace::*[. = 'urn:d']/..", "shelf2"},
	{"//processing-instruction('second') | //comment()", "=gap second=b c =end"},
	{"id('c  a nothing')", "itema itemc"},
	{"id(//@id)[2]/self::item", "itemb"},
	{"concat(name(//p:*), ' ', local-name(//p:*), ' ', namespace-uri(//p:*), name(none))", "p:item item urn:p"},
	{"concat(count(//*[lang('EN')]), lang('en'), count(//*[lang('e')]))", "9false0"},
	{"string(/)", "nutboltcafé filter"},

	{"1 + 2 * 3 - 4 div 8", "6.5"},
	{"concat(5 mod -2, -5 mod 2, --1, 1 - -1)", "1-112"},
	{"concat(1 div 0, -1 div 0, 0 div 0, -0)", "Infinity-InfinityNaN0"},
	{"0.1 + 0.2", "0.30000000000000004"},
	{"1000000 * 1000000 * 1000000 * 1000", "1000000000000000000000"},
	{"concat(round(2.5), round(-2.5), round(0.49999999999999994), 1 div round(-0.2), floor(-1.5), ceiling(1.1))", "3-20-Infinity-22"},
	{"concat(number(' -.5 '), ' ', number('1.'), ' ', number('+1'), number('1E2'))", "-0.5 1 NaNNaN"},
	{"concat(1.1 * 1.1, ' ', -100 * 1.15, ' ', 1 div 3)", "1.2100000000000001 -114.99999999999998 0.3333333333333333"},
	{"concat(number(''), number('.'), number('1 2'), number('1e'), number('1e1_0'), number('Infinity'))", "NaNNaNNaNNaNNaNNaN"},
	{"sum(//@price)", "13.5"},
	{"count(div | mod | or) * count(*)", "0"},

	{"//@price = 10 and //@price != 10 and //@price = '2.5' and not(//@price = '10.0')", "true"},
	{"none = none or none != none or none = '' or none != 0", "false"},
	{"none = false() and //item = true() and //item > false()", "true"},
	{"//@n = //@price and not(//@id = //@n) and //@n != //@n and not(id('a') != id('a'))", "true"},
	{"//@n < //@price and //@n > //@price and not(//@n >= id('b')/@price) and 11 > //@price", "true"},
	{"'1' = 1.0 and '1' != '1.0' and 'x' = true() and '2' > true() and not('a' < 'b')", "true"},
	{"3 > 2 > 1", "false"},

	{"concat(substring('12345', 1.5, 2.6), '|', substring('12345', 0, 3), '|', substring('12345', 0 div 0), '|', substring('12345', -1 div 0))", "234|12||12345"},
	{"concat(substring('añadir más café aquí', 12, 4), string-length('añadir más café 😀'))", "café17"},
	{"concat(substring-before('a-b-c', '-'), substring-after('a-b-c', '-'), substring-after('ab', ''), substring-before('ab', 'x'))", "ab-cab"},
	{"concat(starts-with('ab', ''), contains('ab', 'ba'))", "truefalse"},
	{"normalize-space(' a \t\n b\u00a0 ')", "a b\u00a0"},
	{"translate('déjà-vu', 'éàdé-', 'eaÐx')", "Ðejavu"},
	{"concat(translate('nut', $word, 'AB'), translate('nut', $word, 'C'))", "ABC"},
}

func TestExpressions(t *testing.T) {
	doc := read(t, shop, ReadOptions{})
	for _, c := range expressions {
		if got, err := evaluate(t, doc, c[0]); err != nil || got != c[1] {
			t.Errorf("%s = %q, %v; want %q", c[0], got, err, c[1])
		}
	}
}

func TestBadExpressions(t *testing.T) {
	doc := read(t, shop, ReadOptions{})
	for source, want := range map[string]string{
		"":                                  "a value must follow",
		"a[1":                               `"]" must follow`,
		"a b":                               `should stand before "b"`,
		"'open":                             "a value should stand before",
		"q:a":                               "the prefix q is not declared",
		"sideways::a":                       "there is no axis",
		"concat(1)":                         "needs 2 arguments",
		"true(1)":                           "at most 0 arguments",
		"count(1)":                          "a number is used where a node-set is needed",
		"$word/a":                           "a string is used where a node-set is needed",
		strings.Repeat("(", 100_000):        "nested more than",
		strings.Repeat("1+", 100_000) + "1": "nested more than",
		strings.Repeat("a/", 100_000) + "a": "nested more than",
		strings.Repeat("//*[count(", 12) + "." + strings.Repeat(") > 0]", 12): "steps",
	} {
		if _, err := evaluate(t, doc, source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", source, err, want)
		}
	}
}

// A pattern matches the nodes that it selects, as an expression, from some node.
func TestPatterns(t *testing.T) {
	doc := read(t, shop, ReadOptions{})
	for source, priority := range map[string]float64{
		"/": 0.5, "item": 0, "@price": 0, "p:*": -0.25, "*": -0.5, "@*": -0.5, "node()": -0.5, "text()": -0.5, "processing-instruction('first')": 0,
		"/shop": 0.5, "//b": 0.5, "shop//b": 0.5, "shelf/item[2]": 0.5, "*[last()]": 0.5, "item[@price > 2][1]/text()": 0.5, "id('b')/@*": 0.5, "/*//*[$two]": 0.5,
	} {
		patterns, err := CompilePattern(source, testScope{})
		if err != nil {
			t.Fatal(err)
		}
		var matched []Node
		e := newEnv(t, Limits{})
		for n := doc.Root(); n.Exists(); n = n.Next() {
			if patterns[0].Matches(e, n) {
				matched = append(matched, n)
			}
		}
		if !strings.HasPrefix(source, "/") && !strings.HasPrefix(source, "id(") {
			source = "//" + source
		}
		if want, _ := evaluate(t, doc, source); describe(matched) != want || want == "" || patterns[0].Priority() != priority {
			t.Errorf("%s matches %q with priority %v; want %q and %v", source, describe(matched), patterns[0].Priority(), want, priority)
		}
	}
}

func TestWhiteSpace(t *testing.T) {
	const input = "<a> <b> <![CDATA[ ]]> </b><c xml:space='preserve'> <d> </d></c> x\r\n<!--y--> </a>"
	for want, options := range map[string]ReadOptions{
		"[ ][   ][ ][ ][ x\n][ ]": {},
		"[ ][ ][ ][ x\n]":         {DropSpace: true},
		"[ ][ ][ ][ x\n][ ]":      {Strip: func(name xmlscan.Name) bool { return name.Local() != "a" }},
	} {
		got := ""
		for n := read(t, input, options).Root(); n.Exists(); n = n.Next() {
			if n.Kind() == Text {
				got += "[" + n.String() + "]"
			}
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestMarkupAroundTheRootSurvivesAnyRead(t *testing.T) {
	long := strings.Repeat("x", 300_000)
	text := "<!--" + long + "--><a>1<?p " + long + "?>2</a>\n<!--" + long + "-->\r\n<?q r\r\ns?> "
	s := xmlscan.New(iotest.HalfReader(strings.NewReader(text)), xmlscan.Options{})
	defer s.Close()
	doc, err := new(Builder).Read(s, 0, ReadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	got, _ := evaluate(t, doc, "//node()")
	if got = strings.ReplaceAll(got, long, "X"); got != "=X a =1 p=X =2 =X q=r\ns" {
		t.Errorf("got %.200q", got)
	}
}

func TestStringsOutlastTheirDocument(t *testing.T) {
	var b Builder
	var kept []string
	for i := range 10_000 {
		b.Reset(16)
		b.Text(strconv.Itoa(i), false)
		kept = append(kept, b.Finish().Root().String())
	}
	for i, text := range kept {
		if text != strconv.Itoa(i) {
			t.Fatalf("the text of document %d became %q", i, text)
		}
	}
}

func TestParseNumberIsExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`-?[0-9]{1,12}\.[0-9]{0,12}`).Draw(t, "text")
		if want, _ := strconv.ParseFloat(text, 64); math.Float64bits(ParseNumber(text)) != math.Float64bits(want) {
			t.Fatalf("%s gives %v", text, ParseNumber(text))
		}
	})
}

func FuzzExpression(f *testing.F) {
	for _, c := range expressions {
		f.Add(c[0])
	}
	doc := read(f, shop, ReadOptions{})
	f.Fuzz(func(t *testing.T, source string) {
		_, _ = evaluate(t, doc, source)
		if patterns, err := CompilePattern(source, testScope{}); err == nil {
			e := newEnv(t, Limits{Steps: 1 << 20})
			_ = e.Catch(func() {
				for n := doc.Root(); n.Exists(); n = n.Next() {
					patterns[0].Matches(e, n)
				}
			})
		}
	})
}

func newEnv(t *testing.T, limits Limits) *Env {
	e := new(Env)
	e.Reset(t.Context(), limits)
	return e
}
