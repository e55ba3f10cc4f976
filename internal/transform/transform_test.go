package transform

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/message"
)

// stylesheet has the script from line 3, and then a line that writes the expression.
func stylesheet(script, expression string) string {
	return `<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:msxsl="urn:schemas-microsoft-com:xslt" xmlns:cs="urn:cs" xmlns:x="urn:x">
<xsl:output method="text"/><msxsl:script language="C#"
implements-prefix="cs"><![CDATA[` + script + `]]></msxsl:script>
<xsl:template match="/"><xsl:value-of select="` + expression + `"/></xsl:template></xsl:stylesheet>`
}

// inFolder moves to a new folder that holds those files.
func inFolder(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, content := range files {
		if err := os.WriteFile(name, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

func run(t *testing.T, m *Map, d Document) (string, error) {
	var out strings.Builder
	err := m.Run(t.Context(), &out, &d)
	return out.String(), err
}

// outcome loads map.xslt and runs it twice. It gives the result, or the error with its kind.
func outcome(t *testing.T, options Options, input string) (result string) {
	m, _, err := Load("map.xslt", options)
	if refusal, ok := errors.AsType[*Error](err); ok {
		return "refused: " + refusal.Error()
	} else if err != nil {
		t.Fatal(err)
	}
	result, err = run(t, m, Document{Body: []byte(input)})
	if again, _ := run(t, m, Document{Body: []byte(input)}); again != result {
		t.Errorf("the first run gave %q, and the second %q", result, again)
	}
	if failure, ok := errors.AsType[*message.Failure](err); ok {
		return string(failure.Code) + ": " + failure.Error()
	} else if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestScripts(t *testing.T) {
	for _, c := range []struct{ script, expression, want string }{
		{"int n; public int Next() { return ++n; }", "concat(cs:Next(), cs:Next())", "12"},
		{"public string F(bool b, double d, string s) { return b + s + d; }", "cs:F('false', a, 1 div 4)", "True0.257"},
		{"public void F() {}", "count(cs:F())", "0"},
		{"public int F(int a) { return a; }", "concat(function-available('cs:F'), function-available('cs:G'), function-available('x:F'))", "truefalsefalse"},
		{"public int F() { return 1; }", "cs:F(1)", "refused: map.xslt:4: "},
		{"public string F() {\n\n return System.IO.File.ReadAllText(\"a\"); }", "cs:F()", "refused: map.xslt:5: "},
		{"public string F(string s) {\n return s.Substring(9); }", "cs:F(a)", "map-failed: the map map.xslt failed at line 4: "},
		{"public int F() { while (true) { try { } catch { } } }", "cs:F()", "map-failed: the map map.xslt failed at line 3: "},
	} {
		inFolder(t, map[string]string{"map.xslt": stylesheet(c.script, c.expression)})
		if got := outcome(t, Options{}, "<a>7</a>"); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.script, got, c.want)
		}
	}
}

// The results are those of Mono's XslCompiledTransform, which is built from .NET Framework's source.
func TestOrderOfCalls(t *testing.T) {
	const script = `int n, other; ArrayList seen = new ArrayList();
public int Next() { return ++n; } public int Get() { return n; } public int Set(int to) { return n = to; } public int Other() { return ++other; }
public bool Seen(string s) { return seen.Contains(s); } public string See(string s) { Keep(s); return s; } void Keep(string s) { seen.Add(s); }`
	const uncertain = "refused: map.xslt:6: a predicate of its select and what it then runs share the C# field "
	for _, c := range []struct{ name, declarations, body, want string }{
		{"an unused global", `<xsl:variable name="start" select="cs:Set(100)"/>`, `{cs:Next()}`, "101"},
		{"globals in their order", `<xsl:variable name="a" select="cs:Next()"/><xsl:variable name="b" select="cs:Next()"/>`, `{$b}{$a}`, "21"},
		{"variables before parameters", `<xsl:param name="p" select="cs:Set(5)"/><xsl:variable name="v" select="cs:Set(7)"/>`, `{cs:Get()}`, "5"},
		{"a global through a template", `<xsl:variable name="v"><xsl:call-template name="t"/></xsl:variable><xsl:template name="t">{cs:Next()}</xsl:template>`, `{cs:Get()}`, "1"},
		{"a global that stops the map", `<xsl:variable name="v"><xsl:message terminate="yes">no</xsl:message></xsl:variable>`, ``, "map-failed"},
		{"arguments", `<xsl:template name="t"><xsl:param name="a"/><xsl:param name="b"/>{$a}{$b}{cs:Get()}</xsl:template>`, `<xsl:call-template name="t">` +
			`<xsl:with-param name="b" select="cs:Next()"/><xsl:with-param name="z" select="cs:Next()"/><xsl:with-param name="a" select="cs:Next()"/></xsl:call-template>`, "122"},
		{"a predicate that the body affects", ``, `<xsl:for-each select="a/b[not(cs:Seen(.))]">{cs:See(.)}</xsl:for-each>`, uncertain + "seen"},
		{"one that a template affects", `<xsl:template match="b">{cs:See(.)}</xsl:template>`, `<xsl:apply-templates select="a/b[not(cs:Seen(.))]"/>`, uncertain + "seen"},
		{"one that affects the body", ``, `<xsl:variable name="v" select="a/b[cs:Next() > 0]"/><xsl:for-each select="$v">{cs:Get()}</xsl:for-each>`, uncertain + "n"},
		{"the advice", ``, `<xsl:for-each select="a/b"><xsl:if test="not(cs:Seen(.))">{cs:See(.)}</xsl:if></xsl:for-each>`, "12"},
		{"another field", ``, `{cs:Set(1)}<xsl:for-each select="a/b[. = cs:Get()]">{cs:Other()}{cs:Get()}</xsl:for-each>`, "11121"},
		{"a value that is read first", ``, `<xsl:variable name="v" select="cs:Next()"/><xsl:for-each select="a/b[. = $v]">{cs:Next()}</xsl:for-each>`, "23"},
		{"a loop that sorts", ``, `<xsl:for-each select="a/b[cs:Next() > 0]"><xsl:sort/>{cs:Get()}</xsl:for-each>`, "333"},
		{"another msxsl function", ``, `{msxsl:format-date(a)}`, `refused: map.xslt:6: in "msxsl:format-date(a)": of the msxsl functions`},
	} {
		templates := strings.NewReplacer("{", `<xsl:value-of select="`, "}", `"/>`).Replace(c.declarations + `<xsl:template match="/">` + c.body)
		inFolder(t, map[string]string{"map.xslt": strings.Replace(stylesheet(script, ""), `<xsl:template match="/"><xsl:value-of select=""/>`, templates, 1)})
		if got := outcome(t, Options{}, "<a><b>1</b><b>2</b><b>1</b></a>"); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestScriptsCannotSpoilTheXML(t *testing.T) {
	inFolder(t, map[string]string{"map.xslt": strings.Replace(stylesheet(`public string F() { return "\u0001"; }`, "cs:F()"), `"text"`, `"xml"`, 1)})
	if got := outcome(t, Options{}, "<a/>"); !strings.Contains(got, "which XML does not allow") {
		t.Errorf("got %q", got)
	}
}

func TestGUIDsFollowTheMessageID(t *testing.T) {
	inFolder(t, map[string]string{"map.xslt": stylesheet("public string G() { return Guid.NewGuid().ToString(); }", "concat(cs:G(), ' ', cs:G())")})
	m, _, err := Load("map.xslt", Options{})
	if err != nil {
		t.Fatal(err)
	}
	var guids []string
	for _, id := range []message.ID{{1}, {2}, {1}} {
		result, _ := run(t, m, Document{Body: []byte("<a/>"), ID: id})
		guids = append(guids, strings.Fields(result)...)
	}
	if len(guids) != 6 || !slices.Equal(guids[:2], guids[4:]) || len(slices.Compact(slices.Sorted(slices.Values(guids)))) != 4 {
		t.Errorf("got %v", guids)
	}
}

func TestTables(t *testing.T) {
	for _, c := range []struct {
		table    string
		fallback *string
		want     string
	}{
		{"code,land,name\n7,,wrong\n7,é,right\n", nil, "right"},
		{"\ufeff7,é,\"a, \"\"b\"\"\"\r\n,,\r\n\r\n", nil, `a, "b"`},
		{"8,é,wrong\r7,é,right\r", nil, "right"},
		{"\xff\xfe7\x00,\x00\xe9\x00,\x00r\x00", nil, "r"},
		{"7é,,wrong\n", new("other"), "other"},
		{"8,é,wrong\n", nil, `has no row for urn:x#F("7", "é")`},
		{"7,\xe9,right\n", nil, "not text in UTF-8"},
		{"7;é;right\n", nil, "t.csv:1: the row has 1 column, and needs 3"},
		{"7,é,one\n7,é,two\n", nil, "t.csv:2: an earlier row"},
		{"7,é,one\n8,é\n", nil, "t.csv:2: the row has 2 columns"},
		{"", nil, "has no rows"},
		{"8,é,one\n7, é, two\n", new("other"), `t.csv:2: " é" starts with a space`},
		{"8,\"a\r\nb\",\" c\"\n7,é,\" right\"", nil, " right"},
	} {
		inFolder(t, map[string]string{"map.xslt": stylesheet("", "x:F(a, 'é')"), "t.csv": c.table})
		got := outcome(t, Options{Functions: map[string]Function{"urn:x#F": {Table: "t.csv", Default: c.fallback}}}, "<a>7</a>")
		if got != c.want && (!strings.Contains(got, "map.xslt") || !strings.Contains(got, c.want)) {
			t.Errorf("%q: got %q, want %q", c.table, got, c.want)
		}
	}
}

func TestAMapThatIsCutShort(t *testing.T) {
	for text, want := range map[string]string{"": "the file is empty", "<a>": "the file ends before <a> from line 1 is closed; complete it, or restore it"} {
		for _, file := range []string{"map.xslt", "map.btm"} {
			inFolder(t, map[string]string{file: text})
			if _, _, err := Load(file, Options{}); err == nil || !strings.HasSuffix(err.Error(), ": "+want) {
				t.Errorf("%s with %q: got %v, want %q", file, text, err, want)
			}
		}
	}
}

func TestARefusedMapStillNamesItsFiles(t *testing.T) {
	inFolder(t, map[string]string{"map.xslt": stylesheet("", "concat(document('codes.xml'), x:F())")})
	_, read, err := Load("map.xslt", Options{Functions: map[string]Function{"urn:x#F": {Table: filepath.Join(".", "none.csv")}}})
	if err == nil || !slices.Equal(read, []string{"codes.xml", "map.xslt", "none.csv"}) {
		t.Errorf("got %v, %v", read, err)
	}
}

const grid = `<mapsource OmitXmlDeclaration="Yes">
<SrcTree><Reference Location="in.xsd"/></SrcTree><TrgTree><Reference Location="out.xsd"/></TrgTree>
<Pages><Page Name="Page 1"><Links>
<Link LinkID="1" LinkFrom="/*[local-name()='&lt;Schema&gt;']/*[local-name()='In']/*[local-name()='Value']" LinkTo="1"/>
<Link LinkID="2" LinkFrom="1" LinkTo="/*[local-name()='&lt;Schema&gt;']/*[local-name()='Out']/*[local-name()='Value']"/>
</Links><Functoids><Functoid FunctoidID="1" Functoid-FID="260"><Input-Parameters><Parameter Type="link" Value="1"/></Input-Parameters>
<ScripterCode><Script Language="ExternalAssembly" Assembly="Acme" Class="Acme.Config" Function="Read"/></ScripterCode>
</Functoid></Functoids></Page></Pages></mapsource>`

func schema(root string) string {
	return `<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema"><xs:element name="` + root + `"><xs:complexType><xs:sequence>
<xs:element name="Value" type="xs:string"/></xs:sequence></xs:complexType></xs:element></xs:schema>`
}

func TestAGridNamesItsTypesAndFunctoids(t *testing.T) {
	inFolder(t, map[string]string{"map.btm": grid, "in.xsd": schema("In"), "out.xsd": schema("Out"), "t.csv": "a,b"})
	for want, functions := range map[string]map[string]Function{
		"Acme.Config.Read is not in the map":      nil,
		"the table for Acme.Config.Read: t.csv:1": {"Acme.Config.Read": {Table: "t.csv", Separator: ";"}},
	} {
		_, _, err := Load("map.btm", Options{Functions: functions})
		if err == nil || !strings.HasPrefix(err.Error(), `map.btm: functoid 1 (Scripting) on page "Page 1": `+want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	m, read, err := Load("map.btm", Options{Functions: map[string]Function{"Acme.Config.Read": {Table: "t.csv"}}})
	if err != nil {
		t.Fatal(err)
	}
	if m.Source.Local() != "In" || m.Target.Local() != "Out" || len(read) != 4 {
		t.Errorf("it maps %v to %v, and read %v", m.Source, m.Target, read)
	}
	if got, err := run(t, m, Document{Body: []byte("<In><Value>a</Value></In>")}); err != nil || got != "<Out><Value>b</Value></Out>" {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := run(t, m, Document{Body: []byte("<In><Value>z</Value></In>")}); err == nil || !strings.HasPrefix(err.Error(), "the map map.btm failed at functoid 1") {
		t.Errorf("with no row: %v", err)
	}
}
