package xmlscan

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
)

// tokens renders all that a scanner reports, in a form that is easy to compare.
func tokens(r io.Reader, options Options, withPlaces bool) (string, error) {
	s := New(r, options)
	defer s.Close()
	return tokensOf(s, withPlaces)
}

func tokensOf(s *Scanner, withPlaces bool) (string, error) {
	var out strings.Builder
	for kind := s.Next(); kind != Done; kind = s.Next() {
		if s.Depth() > 1 || kind == End {
			text := string(s.Text())
			if s.HasText() != (text != "") || s.TextIsSpace() != (strings.Trim(text, " \t\r\n") == "") {
				return "", fmt.Errorf("HasText or TextIsSpace disagrees with the text %q", text)
			}
			out.WriteString(text)
		}
		if kind == End {
			out.WriteString(")")
			continue
		}
		fmt.Fprintf(&out, "(%s", s.Name())
		for _, a := range s.Attrs() {
			fmt.Fprintf(&out, " %s=%s", a.Name, s.Value(&a))
		}
		if withPlaces {
			fmt.Fprint(&out, s.Where())
		}
		out.WriteString(":")
	}
	return out.String(), s.Err()
}

func skipAll(r io.Reader, options Options) error {
	s := New(r, options)
	defer s.Close()
	for s.Next() == Start {
		s.Skip()
	}
	return s.Err()
}

func encode(e encoding.Encoding, text string) string {
	encoded, err := e.NewEncoder().String(text)
	if err != nil {
		panic(err)
	}
	return encoded
}

var (
	utf16LE = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	utf16BE = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
)

var wellFormed = []struct{ name, input, want string }{
	{"empty element", `<a/>`, `(a:)`},
	{"space in tags", "<a\n b = '1'\t></a\r\n>", `(a b=1:)`},
	{"references", `<a b="&lt;&#65;">&amp;&#x1F600;&quot;&apos;&gt;</a>`, `(a b=<A:&😀"'>)`},
	{"text is joined", `<a>x<!-- c -->y<?p <b> ?><![CDATA[</a>&amp;]]]>z</a>`, `(a:xy</a>&amp;]z)`},
	{"line ends", "<a b='1\r\n2\t3&#10;'>x\r\ny\rz&#13;</a>", "(a b=1 2 3\n:x\ny\nz\r)"},
	{"delimiters in values", `<a b='"/>]]>' c="'"/>`, `(a b="/>]]> c=':)`},
	{"brackets in text", `<a>]] ]>]</a>`, `(a:]] ]>])`},
	{"namespaces", `<a xmlns="u" xmlns:p="v" p:x="1" y="2"><p:b/><c xmlns=""/><c/></a>`, `(u#a v#x=1 y=2:(v#b:)(c:)(u#c:))`},
	{"rebound prefix", `<a><p:b xmlns:p="u" p:x=""/><p:b xmlns:p="v" p:x=""/></a>`, `(a:(u#b u#x=:)(v#b v#x=:))`},
	{"xml prefix", `<a xml:lang="en"/>`, `(a ` + XMLNamespace + `#lang=en:)`},
	{"names that share a start", `<r><a/><ab/><a/><ab/><abcdefghijklmnopq1/><abcdefghijklmnopq2/><abcdefghijklmnopq1/><abcdefghijklmnopq3/></r>`,
		`(r:(a:)(ab:)(a:)(ab:)(abcdefghijklmnopq1:)(abcdefghijklmnopq2:)(abcdefghijklmnopq1:)(abcdefghijklmnopq3:))`},
	{"fields that come again", `<r><d><a>1</a><b>2</b><c>3</c></d><d><a>1</a> <b>&amp;</b><c>3</c><c>4</c></d><d><a></a><c>5</c><b><a>6</a></b><b>7</b></d></r>`,
		`(r:(d:(a:1)(b:2)(c:3))(d:(a:1) (b:&)(c:3)(c:4))(d:(a:)(c:5)(b:(a:6))(b:7)))`},
	{"fields whose prefix is rebound", `<r><d xmlns:p="u"><a>1</a><p:b>2</p:b><a xmlns:p="w">3</a><p:b>4</p:b></d><d xmlns:p="v"><a>1</a><p:b>2</p:b></d></r>`,
		`(r:(d:(a:1)(u#b:2)(a:3)(u#b:4))(d:(a:1)(v#b:2)))`},
	{"attributes that come again", "<r><e a='1' b='2' c='3'/><e a='1'\r\n  c=\"3\" /><e\tc='>' b='2' a='1' ></e></r>", `(r:(e a=1 b=2 c=3:)(e a=1 c=3:)(e c=> b=2 a=1:))`},
	{"Chinese names", `<订单 号="一">北京</订单>`, `(订单 号=一:北京)`},
	{"prolog and epilog", "<?xml version='1.0' standalone='no' ?>\n<!--c--><?xml-stylesheet x?><a/><!--d-->\n", `(a:)`},
	{"external DOCTYPE", `<!DOCTYPE a PUBLIC "-//x" "http://example.invalid/a.dtd"><a/>`, `(a:)`},
	{"internal DOCTYPE", `<!DOCTYPE a [<!ELEMENT a (b?,(c|d)*)><!ELEMENT b (#PCDATA|c)*><!-- ] --><!ATTLIST a i ID #IMPLIED k (x|y) #REQUIRED>` +
		`<!NOTATION n PUBLIC "p"><!ENTITY % p "x"><!ENTITY far SYSTEM "f">]><a i="z"/>`, `(a i=z:)`},
	{"entities", `<!DOCTYPE a [<!ENTITY q '"&#38;#60;'><!ENTITY e "&q;	&amp;">]><a b="&e;">&e;</a>`, "(a b=\"< &:\"<\t&)"},
	{"UTF-8 mark beats the declaration", "\xEF\xBB\xBF<?xml version='1.0' encoding='GBK'?><a>é</a>", `(a:é)`},
	{"UTF-16LE", encode(utf16LE, "<a>😀\uFFFD\uFFFDé</a>"), "(a:😀\uFFFD\uFFFDé)"},
	{"UTF-16BE", encode(utf16BE, "<a>é</a>"), `(a:é)`},
	{"UTF-16 with a declaration and no mark", encode(utf16LE, `<?xml version="1.0" encoding="UTF-16LE"?><a>é</a>`)[2:], `(a:é)`},
	{"UTF-16 declared on single bytes", `<?xml version="1.0" encoding="utf-16"?><a>é</a>`, `(a:é)`},
	{"Latin-1", "<?xml version='1.0' encoding='iso-8859-1'?><a>\xE9\x80</a>", "(a:é\u0080)"},
	{"windows-1252", "<?xml version='1.0' encoding='windows-1252'?><a>\x80</a>", `(a:€)`},
	{"GBK labelled gb2312", encode(simplifiedchinese.GBK, "<?xml version='1.0' encoding='gb2312'?><a>镕</a>"), `(a:镕)`},
	{"GB18030 spells U+FFFD", encode(simplifiedchinese.GB18030, "<?xml version='1.0' encoding='gb18030'?><a>\uFFFD</a>"), "(a:\uFFFD)"},
}

func TestWellFormed(t *testing.T) {
	for _, c := range wellFormed {
		t.Run(c.name, func(t *testing.T) {
			got, err := tokens(strings.NewReader(c.input), Options{}, false)
			if err != nil || got != c.want {
				t.Errorf("got %q, %v; want %q", got, err, c.want)
			}
		})
	}
}

var illFormed = []struct {
	input string
	fault Fault
	want  string
}{
	{"", Empty, "line 1, column 1: the input is empty"},
	{"\xEF\xBB\xBF \n", Empty, "the input is empty"},
	{"id,name\n1,x", Malformed, `line 1, column 1: this is not XML: it has "id,name"`},
	{" <?xml version='1.0'?><a/>", Malformed, "line 1, column 2: an XML declaration may only stand at the very start"},
	{"<?xml version='2.0'?><a/>", Malformed, `expected the version "1.0"`},
	{"<a>\n<b>\n</c></a>", Malformed, "line 3, column 1, /a/b[1]: the end tag </c> does not match <b> on line 2"},
	{"<a>\r\n<b/><b/>\r<b><c/>é北&x</b></a>", Malformed, `line 3, column 10, /a/b[3]: "&" must start a reference`},
	{"<a><b/><b><c/></b><b><c>&nbsp;</c></b></a>", Malformed, "/a/b[3]/c[1]: the entity &nbsp; is not declared"},
	{"<a>&#1;</a>", Malformed, "&#1; is not a character"},
	{"<a>&#x110000;</a>", Malformed, "is not a character"},
	{"<a>\x01</a>", Malformed, "column 4, /a: character U+0001"},
	{"<a>\uFFFF</a>", Malformed, "character U+FFFF"},
	{"<a>]]></a>", Malformed, `"]]>" is not allowed`},
	{"<a>1 < 2</a>", Malformed, "write &lt;"},
	{"<a b='<'/>", Malformed, `"<" is not allowed in an attribute value`},
	{"<a b=“1”/>", Malformed, "a straight quote"},
	{"<a b='1'c='2'/>", Malformed, "expected a space"},
	{"<a b='1' b='2'/>", Malformed, "column 10: the attribute b appears twice"},
	{"<a xmlns:p='u' xmlns:q='u' p:b='1' q:b='2'/>", Malformed, "p:b and q:b are the same attribute"},
	{"<a><b xmlns:p='u'/><p:c/></a>", Malformed, "the prefix of p:c is not declared"},
	{"<r><d xmlns:p='u'><a>1</a><p:b>2</p:b></d><d><a>1</a><p:b>2</p:b></d></r>", Malformed, "the prefix of p:b is not declared"},
	{"<r><a>1</a><b>2</b><a>1</a><b>2</b><a>1</a><b>2</a></r>", Malformed, "/r/b[3]: the end tag </a> does not match <b>"},
	{"<r><e a='1' b='2'/><e a='1'b='2'/></r>", Malformed, "expected a space"},
	{"<a p:b=''/>", Malformed, "the prefix of p:b is not declared"},
	{"<a xmlns:p=''/>", Malformed, "xmlns:p is empty"},
	{"<a xmlns:xml='u'/>", Malformed, "that XML reserves"},
	{"<a:b:c/>", Malformed, "is not a valid name"},
	{"<a><!-- -- --></a>", Malformed, `"--" is not allowed`},
	{"<a/><b/>", Malformed, "follows the end of the root element"},
	{"<![CDATA[x]]><a/>", Malformed, `"<!" must start a comment`},
	{"<a>\xE9</a>", BadEncoding, "column 4, /a: byte 0xE9 is not valid UTF-8"},
	{"<a>\xED\xA0\x80</a>", BadEncoding, "byte 0xED"},
	{"<?xml version='1.0' encoding='klingon'?><a/>", BadEncoding, `"klingon" is unknown`},
	{"<?xml version='1.0' encoding='us-ascii'?><a>\xE9</a>", BadEncoding, "column 45, /a: the bytes here are not valid us-ascii"},
	{"<?xml version='1.0' encoding='gbk'?><a>\x81</a>", BadEncoding, "not valid gbk"},
	{"\xFF\xFE<\x00a\x00>\x00\x00\xD8<\x00/\x00", BadEncoding, "not valid UTF-16"},
	{"<a><b>\x00\x00\x00\x00", Truncated, "only zero bytes follow"},
	{"<!DOCTYPE a [<!ATTLIST a b CDATA 'x'>]><a/>", UnsupportedDTD, "gives the attribute b of <a> a default"},
	{"<!DOCTYPE a [<!ATTLIST a b ID #IMPLIED>]><a b=' x'/>", UnsupportedDTD, "would change its value"},
	{"<!DOCTYPE a [<!ENTITY e SYSTEM 'secret.txt'>]><a>&e;</a>", UnsupportedDTD, "&e; is in another file"},
	{"<!DOCTYPE a [<!ENTITY e '<b/>'>]><a>&e;</a>", UnsupportedDTD, "&e; is not plain text"},
	{"<!DOCTYPE a [%p;]><a/>", UnsupportedDTD, "parameter entity %p;"},
	{"<!DOCTYPE a [<!ENTITY e '&e;'>]><a>&e;</a>", Malformed, "refers to itself"},
	{"<!DOCTYPE a [<!ELEMENT a (b,c|d)>]><a/>", Malformed, `expected ")"`},
	{"<!DOCTYPE a><!DOCTYPE a><a/>", Malformed, "one DOCTYPE"},
	{entityBomb(), OverLimit, "entities add more than the limit"},
}

func entityBomb() string {
	text := "<!DOCTYPE a [<!ENTITY e0 'ha'>"
	var levels strings.Builder
	for i := range 12 {
		fmt.Fprintf(&levels, "<!ENTITY e%d '%s'>", i+1, strings.Repeat(fmt.Sprintf("&e%d;", i), 10))
	}
	return text + levels.String() + "]><a>&e12;</a>"
}

func TestIllFormed(t *testing.T) {
	for _, c := range illFormed {
		_, err := tokens(strings.NewReader(c.input), Options{}, false)
		if fault, ok := errors.AsType[*Error](err); !ok || fault.Fault != c.fault || !strings.Contains(fault.Error(), c.want) {
			t.Errorf("%.60q: got %#v; want fault %d with %q", c.input, err, c.fault, c.want)
		}
	}
}

// A sender may stop anywhere, and the file adapter relies on being told so.
func TestEveryCutIsTruncated(t *testing.T) {
	for _, c := range wellFormed {
		if c.name == "prolog and epilog" {
			continue // it is complete before its last byte
		}
		for size := range len(c.input) {
			err := skipAll(strings.NewReader(c.input[:size]), Options{})
			if fault, ok := errors.AsType[*Error](err); !ok || fault.Fault != Truncated && fault.Fault != Empty {
				t.Errorf("%q: got %v, want it truncated", c.input[:size], err)
			}
		}
	}
}

func TestTransportCharset(t *testing.T) {
	for input, want := range map[string]string{
		"<?xml version='1.0' encoding='utf-8'?><a>\xE9</a>": "(a:é)",
		"\xEF\xBB\xBF<a>é</a>":                              "(a:é)",
	} {
		if got, err := tokens(strings.NewReader(input), Options{Charset: "latin1"}, false); got != want || err != nil {
			t.Errorf("%q: got %q, %v; want %q", input, got, err, want)
		}
	}
}

func TestReadErrorIsNotAFault(t *testing.T) {
	for _, start := range []string{"", "<a>", "<a/>", "<a>" + strings.Repeat("x", 1000), encode(utf16LE, "<a>")[:7]} {
		err := skipAll(io.MultiReader(strings.NewReader(start), iotest.ErrReader(io.ErrUnexpectedEOF)), Options{})
		if !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("after %.10q: got %v, want the reader's error", start, err)
		}
	}
}

func TestBothSidesOfEachLimit(t *testing.T) {
	options := Options{Limits: Limits{Depth: 3, Attributes: 2, DocumentSize: 1000}, readSize: 64}
	for input, want := range map[string]string{
		"<a><b><c/></b></a>":                               "",
		"<a><b><c><d/></c></b></a>":                        "limits.depth",
		"<a b='' c=''/>":                                   "",
		"<a xmlns='u'><b xmlns='v'/><b xmlns='w'/></a>":    "",
		"<a xmlns='u'><b xmlns='v'><c xmlns='w'/></b></a>": "limit of 2 namespaces",
		"<a b='' c='' d=''/>":                              "limits.attributes",
		"<a>" + strings.Repeat("x", 990) + "</a>":          "",
		"<a>" + strings.Repeat("x", 1200) + "</a>":         "limits.document_size",
		"<a b='" + strings.Repeat("x", 1400) + "'/>":       "limits.document_size",
	} {
		_, err := tokens(strings.NewReader(input), options, false)
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.30q: got %v, want %q", input, err, want)
		}
	}
}

func TestHeldSourceStandsAlone(t *testing.T) {
	const input = `<!DOCTYPE e [<!ENTITY q "it's"><!ENTITY none "">]><e xmlns="u" xmlns:p="a&amp;b" xmlns:q="w">` +
		`<?keep 1?><!-- <?drop?> --><d xmlns:q="x" a='&q;'>]]&none;>&q;</d><d xmlns="">&q;</d></e>`
	s := New(strings.NewReader(input), Options{readSize: 64})
	defer s.Close()
	var got []string
	for s.Next(); s.Next() == Start; s.Release() {
		s.Hold()
		from, head := s.TagStart(), string(s.AppendInstructions(nil))+string(s.Inherited())
		s.Skip()
		got = append(got, head, string(s.Source(from, s.TagEnd())))
	}
	want := []string{
		`<?keep 1?> xmlns="u" xmlns:p="a&amp;b"`, `<d xmlns:q="x" a='it&#39;s'>]]&#62;it&#39;s</d>`,
		` xmlns:p="a&amp;b" xmlns:q="w"`, `<d xmlns="">it&#39;s</d>`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestEverNewNamesUseBoundedMemory(t *testing.T) {
	var input, want strings.Builder
	input.WriteString(`<r xmlns:k="kept">`)
	for i := range 2 * maxNodes {
		fmt.Fprintf(&input, `<k:row><p%d:e xmlns:p%[1]d="u" a%[1]d="1"/></k:row>`, i)
		fmt.Fprintf(&want, `(kept#row:(u#e a%d=1:))`, i)
	}
	input.WriteString("<k:row></r>")
	got, err := tokens(strings.NewReader(input.String()), Options{}, false)
	if got != "(r:"+want.String()+"(kept#row:" || !strings.Contains(fmt.Sprint(err), fmt.Sprintf("/r/row[%d]", 2*maxNodes+1)) {
		t.Errorf("wrong tokens, or the wrong path in %v", err)
	}
	s := New(strings.NewReader(input.String()), Options{})
	defer s.Close()
	s.Next()
	if s.Skip(); s.nodes > maxNodes+10 || len(s.prefixes) > maxNodes {
		t.Errorf("%d nodes and %d prefixes are remembered", s.nodes, len(s.prefixes))
	}
}

func TestNoAllocationPerToken(t *testing.T) {
	input := []byte(`<r>` + strings.Repeat(`<p:a xmlns:p="u" b="&amp;" p:c="1">x&lt;<d/></p:a>`, 10_000) + `</r>`)
	allocations := testing.AllocsPerRun(5, func() {
		s := New(bytes.NewReader(input), Options{})
		for kind := s.Next(); kind != Done; kind = s.Next() {
			if s.Text(); kind == Start && len(s.Attrs()) > 0 {
				s.Value(&s.Attrs()[0])
			}
		}
		s.Close()
	})
	if allocations > 100 {
		t.Errorf("%v allocations for 40,000 tokens", allocations)
	}
}

func TestReadTree(t *testing.T) {
	root, err := ReadTree(strings.NewReader("<a xmlns:p='u'>\n <p:b k=''>x<c/>y</p:b>\n <b> </b>\n</a>"))
	if err != nil {
		t.Fatal(err)
	}
	b := root.Child("b")
	uri, _ := b.Child("c").LookupPrefix("p")
	_, hasK := b.LookupAttr("k")
	got := []any{root.Text, b.Name.String(), b.Text, b.Line, b.Column, uri, hasK, root.ChildrenNamed("b")[1].Text, root.Child("z").Attr("k")}
	if diff := cmp.Diff([]any{"", "u#b", "xy", 2, 2, "u", true, " ", ""}, got); diff != "" {
		t.Error(diff)
	}
}

func TestUTF16NamedByTheTransport(t *testing.T) {
	const text = "é\uFFFDx\uFFFD\uFFFD"
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		input := encode(unicode.UTF16(order, unicode.IgnoreBOM), "<a>"+strings.Repeat(text, 2000)+"</a>")
		if got, err := tokens(strings.NewReader(input), Options{Charset: "utf-16"}, false); got != "(a:"+strings.Repeat(text, 2000)+")" || err != nil {
			t.Errorf("little-endian %v: got %.20q, %v", order, got, err)
		}
		const loneSurrogate = "\xD8\xD8"
		err := skipAll(strings.NewReader(input[:16]+loneSurrogate+input[16:]), Options{Charset: "utf-16"})
		if fault, ok := errors.AsType[*Error](err); !ok || fault.Fault != BadEncoding || fault.Column != 9 {
			t.Errorf("little-endian %v: got %v, want bad bytes at column 9", order, err)
		}
	}
}

func TestLimitsCanBeRaisedWithoutBound(t *testing.T) {
	const depth = 2 * maxNodes
	input := strings.Repeat("<a>", depth) + strings.Repeat("</a>", depth)
	limits := Limits{Depth: math.MaxInt, Attributes: math.MaxInt, DocumentSize: math.MaxInt64}
	if err := skipAll(strings.NewReader(input), Options{Limits: limits}); err != nil {
		t.Errorf("%.200v", err)
	}
}
