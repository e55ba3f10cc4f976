package xmlpack_test

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/format/xmlpack"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/testkit"
)

type (
	settings = xmlpack.Settings
	writing  = stage.Writing
)

const (
	bodyElement = `<xs:element name="Body"><xs:complexType><xs:sequence>` + testkit.AnyDocuments + `</xs:sequence></xs:complexType></xs:element>`
)

// sendCatalog has the document Doc, and whatever the envelope schema declares.
func sendCatalog(t *testing.T, envelopeSchema string) (cat *catalog.Catalog, envelopeFile string) {
	t.Helper()
	folder := testkit.Folder(t, map[string]string{
		"Envelope.xsd": envelopeSchema,
		"P.xsd": strings.Replace(testkit.Schema(`targetNamespace="urn:p"`, `<xs:element name="A" type="xs:string"/><xs:element name="B" type="xs:string"/>
			<xs:element name="Count" type="xs:int"/><xs:element name="LineCount" type="xs:int"/><xs:element name="When" type="xs:dateTime"/>`), `is_envelope="yes"`, `schema_type="property"`, 1),
		"Doc.xsd": testkit.Schema("", testkit.Root("Doc", "", "A=Doc/A A=Doc/@a B=Doc/B When=Doc/Day", `<xs:sequence minOccurs="0"><xs:element name="A" minOccurs="0"/>
			<xs:element name="B" type="xs:string" default="b" minOccurs="0"/><xs:element name="Day" type="xs:date" minOccurs="0"/></xs:sequence><xs:attribute name="a"/>`)),
	})
	cat, err := catalog.Load([]string{folder})
	if err != nil || cat.Err() != nil {
		t.Fatal(err, cat.Err())
	}
	return cat, filepath.Join(folder, "Envelope.xsd")
}

// values makes a context of "Name=value" pairs.
func values(pairs ...string) (context message.Context) {
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		context = append(context, message.Property{Name: message.NewName("urn:p", name), Value: value})
	}
	return context
}

// outcome is the output without its indentation, or else the error.
func outcome(output []byte, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	return regexp.MustCompile(`\n *`).ReplaceAllString(string(output), "")
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if part, isError := strings.CutPrefix(want, "error: "); got != want && (!isError || !strings.HasPrefix(got, "error: ") || !strings.Contains(got, part)) {
		t.Errorf("got  %.400q\nwant %.400q", got, want)
	}
}

func sendOne(cat *catalog.Catalog, settings xmlpack.Settings, context message.Context, body string) ([]byte, error) {
	send, err := xmlpack.New(cat, settings)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	_, err = send.Assemble(&out, context, []byte(body))
	return out.Bytes(), err
}

func TestDemotion(t *testing.T) {
	cat, _ := sendCatalog(t, testkit.Schema("", ""))
	context := values(`A=<"x">`, "B=y", "When=2031-03-09T23:05:07+08:00")
	for body, want := range map[string]string{
		`<Doc><A/></Doc>`:                `<Doc><A>&lt;"x"&gt;</A></Doc>`,
		`<Doc><A k='/>' ></A><A/></Doc>`: `<Doc><A k='/>' >&lt;"x"&gt;</A><A/></Doc>`,
		`<Doc a=''/>`:                    `<Doc a='&lt;&quot;x&quot;>'/>`,
		`<Doc><Day /></Doc>`:             `<Doc><Day >2031-03-09+08:00</Day></Doc>`,
		`<Doc xmlns:i="http://www.w3.org/2001/XMLSchema-instance"><A i:nil="true"/></Doc>`: "same",
		`<Doc a="kept"><A>kept</A></Doc>`:                                                  "same",
		`<Doc><A><C/></A></Doc>`:                                                           "same",
		`<Doc><B/></Doc>`:                                                                  "same", // it has a default
		`<Doc/>`:                                                                           "same",
		`<!DOCTYPE Doc [<!ENTITY e "long text">]><Doc><B>&e;</B><A/></Doc>`: `<Doc><B>long text</B><A>&lt;"x"&gt;</A></Doc>`,

		`<Doc><A/>`:    "error: line 1",
		`<Doc/><Doc/>`: "error: line 1",
		`<Memo/>`:      "error: no schema declares the type Memo",
	} {
		if want == "same" {
			want = body
		}
		expect(t, outcome(sendOne(cat, settings{OmitDeclaration: true}, context, body)), want)
	}
	expect(t, outcome(sendOne(cat, settings{Assemble: true}, values("A=\x01"), `<Doc><A/></Doc>`)), "error: a character that XML does not allow")
}

func TestSendSettings(t *testing.T) {
	cat, _ := sendCatalog(t, testkit.Schema("", testkit.Root("Env", "/Env", "", "")))
	declared := func(charset string) string { return `<?xml version="1.0" encoding="` + charset + `"?>` }
	long := strings.Repeat("<C>é</C>\r", 40_000)
	fromLatin1 := message.Context{message.SourceCharset.With("iso-8859-1")}
	for _, c := range []struct {
		settings   settings
		context    message.Context
		body, want string
	}{
		{settings{Assemble: true}, nil, declared("windows-1252") + "<Doc a='\x80'/>", declared("UTF-8") + "<Doc a='€'/>"},
		{settings{OmitDeclaration: true, Writing: writing{ByteOrderMark: true}}, nil, "<Doc/>", "\uFEFF<Doc/>"},
		{settings{OmitDeclaration: true, Writing: writing{Charset: "utf-16"}}, nil, "<Doc/>", "\xFF\xFE<\x00D\x00o\x00c\x00/\x00>\x00\x00"},
		{settings{Writing: writing{Charset: "latin1", ByteOrderMark: true}}, nil, `<Doc a='é>€'>😀<![CDATA[é€]]></Doc>`,
			declared("ISO-8859-1") + "<Doc a='\xE9>&#x20AC;'>&#x1F600;<![CDATA[\xE9]]>&#x20AC;<![CDATA[]]></Doc>"},
		{settings{Writing: writing{Charset: "ascii"}}, nil, "<Doc>é</Doc>", declared("US-ASCII") + "<Doc>&#xE9;</Doc>"},
		{settings{Writing: writing{Charset: "gb2312"}}, nil, "<Doc>中镕</Doc>", declared("GB2312") + "<Doc>\xD6\xD0&#x9555;</Doc>"},
		{settings{Writing: writing{Charset: "latin1"}}, nil, "<Doc><中/></Doc>", "error: lacks the character '中' (U+4E2D), and in a name"},
		{settings{Writing: writing{Charset: "latin1"}}, nil, "<Doc><!-- € --></Doc>", "error: in a comment"},
		{settings{Writing: writing{Charset: "latin1"}}, nil, "<?a €?><Doc/>", "error: in a processing instruction"},
		{settings{Writing: writing{Charset: "klingon"}}, nil, "<Doc/>", `error: charset: the character set "klingon" is unknown`},
		{settings{Assemble: true}, fromLatin1, "<Doc>é</Doc>", declared("ISO-8859-1") + "<Doc>\xE9</Doc>"},
		{settings{Writing: writing{Charset: "UTF-8"}}, fromLatin1, "<Doc>é</Doc>", declared("UTF-8") + "<Doc>é</Doc>"},
		{settings{OmitDeclaration: true}, fromLatin1, "<Doc>é</Doc>", "<Doc>é</Doc>"},
		{settings{Writing: writing{Charset: "UTF-8"}}, message.Context{message.TargetCharset.With("GBK")}, "<Doc/>", declared("GBK") + "<Doc/>"},
		{settings{OmitDeclaration: true, Instructions: "<?new?>"}, nil, "<?old?><Doc/>", "<?new?><?old?><Doc/>"},
		{settings{OmitDeclaration: true, DropInstructions: true}, nil, "<?old?><Doc/>", "<Doc/>"},
		{settings{Instructions: "<b/>"}, nil, "<Doc/>", "error: not a processing instruction"},
		{settings{OmitDeclaration: true, Writing: writing{AllowUnrecognized: true}}, nil, "<Memo/>", "<Memo/>"},
		{settings{OmitDeclaration: true}, values("A=x"), "<Doc>" + long + "<A/>" + long + "</Doc> <!--a-->", "<Doc>" + long + "<A>x</A>" + long + "</Doc>"},
		{settings{OmitDeclaration: true}, values("A=x"), " <Doc>" + long + "<A/>" + long + "</Doc>", "<Doc>" + long + "<A>x</A>" + long + "</Doc>"},
		{settings{Assemble: true, Writing: writing{Limits: stage.Limits{DocumentSize: 1000}}}, nil, "<Doc>" + long + "</Doc>", "error: limits.document_size"},
		{settings{Assemble: true, Writing: writing{Limits: stage.Limits{DocumentSize: 1000}}}, nil, "<Doc>" + long[:1600] + "</Doc>", "error: limits.document_size"},
		{settings{Writing: writing{Documents: []string{"Env"}}}, nil, "<Doc/>", "error: not among the pipeline's documents"},
		{settings{Writing: writing{Validate: true}}, nil, "<Doc><Day/></Doc>", "error: /Doc/Day"},
		{settings{OmitDeclaration: true, Writing: writing{Validate: true}}, values("When=2031-03-09T00:00:00"), "<Doc><Day/></Doc>", "<Doc><Day>2031-03-09</Day></Doc>"},
		{settings{OmitDeclaration: true, Writing: writing{Set: map[string]string{"A": "set"}}}, values("A=x"), "<Doc><A/></Doc>", "<Doc><A>set</A></Doc>"},
		{settings{Writing: writing{Set: map[string]string{"Count": "many"}}}, nil, "<Doc/>", "error: set: Count must be"},
		{settings{Envelopes: []string{"Doc"}}, nil, "<Doc/>", "error: envelopes: Doc is not an envelope"},
		{settings{Envelopes: []string{"Env"}, Writing: writing{Count: "Count"}}, nil, "<Doc/>", "error: count: no envelope that is built has a place for Count"},
		{settings{Envelopes: []string{"Env"}, Writing: writing{Count: "Cuont"}}, nil, "<Doc/>", "error: did you mean Count?"},
	} {
		expect(t, outcome(sendOne(cat, c.settings, c.context, c.body)), c.want)
	}
}

func TestEnvelopeIsBuiltFromItsSchema(t *testing.T) {
	around := func(before, after string) string {
		return "<xs:sequence>" + before + bodyElement + after + "</xs:sequence>"
	}
	for name, c := range map[string]struct {
		attributes, body, promotions, content string
		set                                   map[string]string
		want                                  string
	}{
		"optional parts appear only with a value": {promotions: "A=Env/H/A B=Env/B",
			content: around(`<xs:element name="H" minOccurs="0"><xs:complexType><xs:sequence><xs:element name="Needed" type="xs:string"/>
				<xs:element name="A" type="xs:string" minOccurs="0"/></xs:sequence></xs:complexType></xs:element>`, `<xs:element name="B" type="xs:string" minOccurs="0"/>`),
			want: `<Env><H><Needed/><A>a&amp;</A></H><Body><Doc/></Body></Env>`},
		"constants and nil fill what is required": {
			content: around(`<xs:element name="V" type="xs:int" fixed="2"/><xs:element name="D" type="xs:date" nillable="true"/>`, "") +
				`<xs:attribute name="v" use="required" fixed="1"/><xs:attribute name="w" default="1"/>`,
			want: `<Env v="1"><V>2</V><D xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:nil="true"/><Body><Doc/></Body></Env>`},
		"a choice takes the branch that has a value": {promotions: "A=Env/Y",
			content: around(`<xs:choice><xs:element name="X" type="xs:int"/><xs:element name="Y" type="xs:string"/></xs:choice>`, ""),
			want:    `<Env><Y>a&amp;</Y><Body><Doc/></Body></Env>`},
		"a position needs the elements before it": {promotions: "A=Env/R[2]",
			content: around(`<xs:element name="R" type="xs:string" minOccurs="0" maxOccurs="9"/>`, ""),
			want:    `<Env><R/><R>a&amp;</R><Body><Doc/></Body></Env>`},
		"documents keep having no namespace": {attributes: `targetNamespace="urn:e" elementFormDefault="qualified" attributeFormDefault="qualified"`,
			promotions: "A=Env/@a", content: around("", "") + `<xs:attribute name="a"/>`,
			want: `<Env xmlns="urn:e" xmlns:ns0="urn:e" ns0:a="a&amp;"><Body><Doc xmlns=""/></Body></Env>`},
		"unqualified children": {attributes: `targetNamespace="urn:e"`, content: around("", ""),
			want: `<Env xmlns="urn:e"><Body xmlns=""><Doc/></Body></Env>`},
		"the root is the body":            {body: "/Env", content: `<xs:sequence>` + testkit.AnyDocuments + `</xs:sequence>`, want: `<Env><Doc/></Env>`},
		"the body declares its documents": {body: "/Env", content: `<xs:sequence><xs:element name="Doc"/></xs:sequence>`, want: `<Env><Doc/></Env>`},
		"a path goes through a wildcard": {promotions: "A=Env/H/Id",
			content: around(`<xs:element name="H"><xs:complexType><xs:sequence><xs:any processContents="lax"/></xs:sequence></xs:complexType></xs:element>`, ""),
			want:    `<Env><H><Id>a&amp;</Id></H><Body><Doc/></Body></Env>`},
		"a path can be set, and beats a property": {promotions: "A=Env/A", set: map[string]string{"/Env/D": "2031-03-09", "/Env/A": "set"},
			content: around(`<xs:element name="D" type="xs:date"/>`, `<xs:element name="A" type="xs:string"/>`),
			want:    `<Env><D>2031-03-09</D><Body><Doc/></Body><A>set</A></Env>`},
		"a required value is missing": {content: around("", `<xs:element name="D" type="xs:date"/>`), want: "error: /Env/D is required and has no value"},
		"a value does not fit":        {promotions: "A=Env/D", content: around("", `<xs:element name="D" type="xs:date"/>`), want: "error: /Env/D cannot hold the value"},
		"a path has no place":         {set: map[string]string{"/Env/X": "x"}, content: around("", ""), want: "error: set: no envelope that is built has a place for /Env/X"},
		"the body has no place":       {body: "/Env/Items", content: around("", ""), want: "error: the Body XPath /Env/Items names nothing"},
		"the schema has no end":       {content: around(`<xs:element ref="Env"/>`, ""), want: "error: requires more than"},
		"a wildcard is required":      {content: around(`<xs:any namespace="urn:x"/>`, ""), want: "error: only an xs:any describes"},
		"the namespace rule holds": {body: "/Env", content: `<xs:sequence><xs:any namespace="urn:x"/></xs:sequence>`,
			want: "error: Doc cannot go in Env"},
	} {
		t.Run(name, func(t *testing.T) {
			if c.body == "" {
				c.body = "/Env/Body"
			}
			cat, file := sendCatalog(t, testkit.Schema(c.attributes, testkit.Root("Env", c.body, c.promotions, c.content)))
			output, err := sendOne(cat, settings{Envelopes: []string{"Env"}, OmitDeclaration: true, Writing: writing{Set: c.set}}, values("A=a&"), "<Doc/>")
			if expect(t, outcome(output, err), c.want); err == nil {
				testkit.XMLLint(t, file, output)
			}
		})
	}
}

func batchAssembler(t *testing.T, settings xmlpack.Settings) *xmlpack.Assembler {
	t.Helper()
	cat, _ := sendCatalog(t, testkit.Schema("",
		testkit.Root("Out", "/Out/Body", "A=Out/@a Count=Out/N", `<xs:sequence>`+bodyElement+`<xs:element name="N" type="xs:int" minOccurs="0"/></xs:sequence><xs:attribute name="a"/>`)+
			testkit.Root("In", "/In", "B=In/@b Count=In/@n LineCount=In/@l", `<xs:sequence>`+testkit.AnyDocuments+`</xs:sequence><xs:attribute name="b"/><xs:attribute name="n"/><xs:attribute name="l"/>`)))
	settings.OmitDeclaration = true
	send, err := xmlpack.New(cat, settings)
	if err != nil {
		t.Fatal(err)
	}
	return send
}

func TestBatch(t *testing.T) {
	type document struct {
		body    string
		context message.Context
	}
	outer, both := []string{"Out"}, []string{"Out", "In"}
	for name, c := range map[string]struct {
		settings  xmlpack.Settings
		documents []document
		refused   int
		want      string
	}{
		"the documents fill the envelope": {
			settings{Envelopes: outer}, []document{{"<Doc/>", values("A=1", "Count=9")}, {"<Doc/>", values("A=1")}}, 0,
			`<Out a="1"><Body><Doc/><Doc/></Body><N>2</N></Out>`},
		"counting can be turned off": {
			settings{Envelopes: outer, Writing: writing{Count: "none"}}, []document{{"<Doc/>", values("Count=9")}}, 0, `<Out><Body><Doc/></Body><N>9</N></Out>`},
		"a lossless batch keeps the count that it is given": {
			settings{Envelopes: outer, Writing: writing{Lossless: true}}, []document{{"<Doc/>", values("Count=9")}}, 0, `<Out><Body><Doc/></Body><N>9</N></Out>`},
		"macros come from the first document's ID": {
			settings{Envelopes: both, Writing: writing{Count: "none", Set: map[string]string{"A": "%MessageID%", "/In/@b": "%datetime%"}}},
			[]document{{"<Doc/>", message.Context{message.MessageID.With("{017F22E2-79B0-7CC3-98C4-DC0C0C07398F}")}}}, 0,
			`<Out a="017f22e2-79b0-7cc3-98c4-dc0c0c07398f"><Body><In b="2022-02-22T19:22:22Z"><Doc/></In></Body></Out>`},
		"a bad document is not written or counted": {
			settings{Envelopes: outer, Writing: writing{Count: "Count"}}, []document{{"<Doc>", values("A=1")}, {"<Doc/>", values("A=\x00")}, {"<Doc/>", values("A=2")}, {"<Memo/>", nil}}, 3,
			`<Out a="2"><Body><Doc/></Body><N>1</N></Out>`},
		"an inner envelope ends where its values change": {
			settings{Envelopes: both, Writing: writing{Count: "Count"}}, []document{{"<Doc/>", values("B=1")}, {"<Doc/>", values("B=1")}, {"<Doc/>", nil}}, 0,
			`<Out><Body><In b="1" n="2"><Doc/><Doc/></In><In n="1"><Doc/></In></Body><N>3</N></Out>`},
		"no documents": {settings{Envelopes: both, Writing: writing{Count: "Count"}}, nil, 0, `<Out><Body><In n="0"></In></Body><N>0</N></Out>`},
		"a document's own value fills the envelope": {
			settings{Envelopes: outer, Writing: writing{Lossless: true}}, []document{{"<Doc a='1'/>", nil}, {"<Doc a='1'/>", nil}}, 0,
			`<Out a="1"><Body><Doc a='1'/><Doc a='1'/></Body></Out>`},
		"but gives way to one that is inherited": {
			settings{Envelopes: outer, Writing: writing{Lossless: true}}, []document{{"<Doc a='1'/>", values("A=1")}, {"<Doc a=''/>", values("A=2")}}, 0,
			`<Out a="2"><Body><Doc a='1'/><Doc a=''/></Body></Out>`},
		"a lossless batch refuses a document from another envelope": {
			settings{Envelopes: outer, Writing: writing{Lossless: true}}, []document{{"<Doc/>", values("A=1")}, {"<Doc/>", values("A=2")}, {"<Doc/>", nil}}, 2,
			`<Out a="1"><Body><Doc/></Body></Out>`},
	} {
		t.Run(name, func(t *testing.T) {
			var out bytes.Buffer
			batch := batchAssembler(t, c.settings).NewBatch(&out, t.TempDir())
			for _, d := range c.documents {
				if _, refused := errors.AsType[*message.Failure](batch.Add(d.context, []byte(d.body))); refused {
					c.refused--
				}
			}
			err := batch.Close()
			if expect(t, outcome(out.Bytes(), err), c.want); c.refused != 0 {
				t.Errorf("the number refused is off by %d", c.refused)
			}
		})
	}
}

func TestAnEnvelopeThatNoMessageCouldFillIsRefusedAtOnce(t *testing.T) {
	const date = `<xs:element name="D" type="xs:date"/>`
	for content, refused := range map[string]bool{
		date: true,
		`<xs:choice>` + date + `<xs:element name="P" type="xs:date"/></xs:choice>`: false,
		`<xs:sequence minOccurs="0">` + date + `</xs:sequence>`:                    false,
		`<xs:element name="P" type="xs:date"/>`:                                    false,
	} {
		cat, _ := sendCatalog(t, testkit.Schema("", testkit.Root("Env", "/Env/Body", "When=Env/P", "<xs:sequence>"+content+bodyElement+"</xs:sequence>")))
		if _, err := xmlpack.New(cat, settings{Envelopes: []string{"Env"}}); (err != nil) != refused {
			t.Errorf("%s: got %v", content, err)
		}
	}
}

func TestCountInAHeaderWaitsForALargeBatch(t *testing.T) {
	var out bytes.Buffer
	batch := batchAssembler(t, settings{Envelopes: []string{"In"}, Writing: writing{Count: "/In/@n"}}).NewBatch(&out, t.TempDir())
	document := "<Doc>" + strings.Repeat("x", 1000) + "</Doc>"
	for range 3000 {
		if err := batch.Add(values(), []byte(document)); err != nil {
			t.Fatal(err)
		}
	}
	err := batch.Close()
	if got := outcome(out.Bytes(), err); got != `<In n="3000">`+strings.Repeat(document, 3000)+"</In>" {
		t.Errorf("got %.100s", got)
	}
}

func TestWriteErrorEndsTheBatch(t *testing.T) {
	reader, writer := io.Pipe()
	reader.Close()
	batch := batchAssembler(t, settings{Envelopes: []string{"Out"}}).NewBatch(writer, "")
	for _, err := range []error{batch.Add(values(), []byte("<Doc/>")), batch.Add(values(), []byte("<Doc/>")), batch.Close()} {
		if !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("got %v, want the writer's error", err)
		}
	}
}
