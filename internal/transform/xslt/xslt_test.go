package xslt

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/transform/xpath"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

const order = `<order id="7" xmlns:p="urn:p"><line sku="b" qty="10">Bolt</line><line sku="a" qty="9">axle</line>` +
	`<line sku="b" qty="x">bolt</line><p:note p:by="me">a &lt; b<!--c--><?d e?></p:note></order>`

// sheet wraps top-level elements. Text that is none goes in a template for the root.
func sheet(content string) string {
	if !strings.Contains(content, "<xsl:template") {
		content = `<xsl:template match="/">` + content + `</xsl:template>`
	}
	return `<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:m="urn:schemas-microsoft-com:xslt" ` +
		`xmlns:e="http://exslt.org/common" exclude-result-prefixes="m e"><xsl:output omit-xml-declaration="yes"/>` + content + `</xsl:stylesheet>`
}

func compile(t *testing.T, content string) *Stylesheet {
	t.Helper()
	s, _, err := Compile("map.xslt", Options{Source: []byte(sheet(content))})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func apply(t *testing.T, s *Stylesheet, in Input) (string, error) {
	var out strings.Builder
	err := s.Transform(t.Context(), &out, &in)
	return out.String(), err
}

var transformations = []struct{ name, content, want string }{
	{"built-in rules", `<xsl:template match="none"/>`, "Boltaxlebolta &lt; b"},
	{"identity", `<xsl:template match="@*|node()"><xsl:copy><xsl:apply-templates select="@*|node()"/></xsl:copy></xsl:template>`, order},
	{"copy-of", `<xsl:copy-of select="/"/>`, order},
	{"a copy takes its namespaces", `<xsl:copy-of select="//line[2]"/>`, `<line sku="a" qty="9" xmlns:p="urn:p">axle</line>`},
	{"priority, then the last", `<xsl:template match="line">1</xsl:template><xsl:template match="line">2</xsl:template>
		<xsl:template match="line[2]">3</xsl:template><xsl:template match="*/*" priority="-1">4</xsl:template>`, "2324"},
	{"modes and parameters", `<xsl:template match="/"><xsl:apply-templates select="//line" mode="m"><xsl:with-param name="a" select="'+'"/></xsl:apply-templates></xsl:template>
		<xsl:template match="line" mode="m"><xsl:param name="a"/><xsl:param name="b" select="concat($a, last())"/><xsl:value-of select="concat(position(), $b)"/></xsl:template>`, "1+32+33+3"},
	{"recursion", `<xsl:template match="/" name="f"><xsl:param name="n" select="5"/><xsl:choose><xsl:when test="$n = 1">1</xsl:when><xsl:otherwise>
		<xsl:variable name="rest"><xsl:call-template name="f"><xsl:with-param name="n" select="$n - 1"/></xsl:call-template></xsl:variable>
		<xsl:value-of select="$n * $rest"/></xsl:otherwise></xsl:choose></xsl:template>`, "120"},
	{"globals in any order", `<xsl:variable name="a" select="$b[2]"/><xsl:param name="b" select="order/line"/>
		<xsl:template match="line"><xsl:value-of select="concat($a, position())"/></xsl:template><xsl:template match="text()"/>`, "axle1axle2axle3"},
	{"a variable outlasts other selections", `<xsl:variable name="v" select="//@sku"/><xsl:for-each select="//line"><xsl:value-of select="count(//@*)"/>
		<xsl:value-of select="$v[. = current()/@sku][last()]/../@qty"/></xsl:for-each>`, "8x898x"},
	{"an empty fragment is true", `<xsl:variable name="v"><xsl:if test="0"/></xsl:variable><xsl:variable name="w"/><xsl:value-of select="concat(boolean($v), boolean($w))"/>`, "truefalse"},
	{"node-set", `<xsl:variable name="v"><a>1</a><a>2</a></xsl:variable><xsl:variable name="t">x</xsl:variable>
		<xsl:value-of select="concat(sum(m:node-set($v)/a), count(e:node-set($v) | m:node-set($v)), m:node-set($t)/text())"/>`, "31x"},
	{"grouping", `<xsl:key name="k" match="line" use="@sku"/><xsl:template match="/"><xsl:for-each select="//line[generate-id() = generate-id(key('k', @sku)[1])]">
		<xsl:value-of select="concat(@sku, count(key('k', @sku)))"/></xsl:for-each><xsl:value-of select="count(key('k', //@sku))"/></xsl:template>`, "b2a13"},
	{"sort text", `<xsl:for-each select="//line"><xsl:sort/><xsl:value-of select="."/></xsl:for-each>`, "axleboltBolt"},
	{"sort hyphens and marks as Windows does", `<xsl:variable name="v"><i>A-2</i><i>co-op</i><i>A_1</i><i>A1</i><i>A.1</i><i>con</i><i>A3</i><i>coop</i></xsl:variable>` +
		`<xsl:for-each select="m:node-set($v)/i" xmlns:m="urn:schemas-microsoft-com:xslt"><xsl:sort/><xsl:value-of select="concat(., ';')"/></xsl:for-each>`, "A.1;A_1;A1;A-2;A3;con;coop;co-op;"},
	{"sort upper first", `<xsl:for-each select="//line"><xsl:sort case-order="upper-first"/><xsl:value-of select="."/></xsl:for-each>`, "axleBoltbolt"},
	{"sort by two keys", `<xsl:apply-templates select="//line"><xsl:sort select="@sku" order="descending"/><xsl:sort select="@qty" data-type="{'number'}"/></xsl:apply-templates>`, "boltBoltaxle"},
	{"value templates", `<a b="{{{order/@id}}} {'}'}" c='"&#10;&lt;'/>`, `<a b="{7} }" c="&quot;&#xA;&lt;" />`},
	{"an empty value keeps the end tag", `<a><xsl:value-of select="none"/></a>`, "<a></a>"},
	{"attribute sets", `<xsl:attribute-set name="s" use-attribute-sets="t"><xsl:attribute name="a">s</xsl:attribute></xsl:attribute-set>
		<xsl:attribute-set name="t"><xsl:attribute name="a">t</xsl:attribute><xsl:attribute name="b">t</xsl:attribute></xsl:attribute-set>
		<xsl:template match="/"><x xsl:use-attribute-sets="s" b="own"/></xsl:template>`, `<x a="s" b="own" />`},
	{"computed names", `<xsl:element name="q:{name(*)}" namespace="urn:q"><xsl:attribute name="q:a" namespace="urn:other">1</xsl:attribute>
		<xsl:attribute name="b" namespace="urn:q">2</xsl:attribute></xsl:element>`, `<q:order xp_0:a="1" q:b="2" xmlns:q="urn:q" xmlns:xp_0="urn:other" />`},
	{"the default namespace is undeclared", `<a xmlns="urn:a" xmlns:k="urn:k"><b/><xsl:element name="c" namespace=""><d/></xsl:element></a>`,
		`<a xmlns="urn:a" xmlns:k="urn:k"><b /><c xmlns=""><d xmlns="urn:a" /></c></a>`},
	{"alias", `<xsl:namespace-alias xmlns:a="urn:a" stylesheet-prefix="a" result-prefix="xsl"/><xsl:template match="/"><a:if xmlns:a="urn:a"/></xsl:template>`,
		`<xsl:if xmlns:xsl="http://www.w3.org/1999/XSL/Transform" />`},
	{"comments and instructions stay well formed", `<xsl:comment>a---</xsl:comment><xsl:processing-instruction name="p">?></xsl:processing-instruction>`, "<!--a- - - --><?p ? >?>"},
	{"white space in the stylesheet", `<a> <xsl:text> </xsl:text> <b xml:space="preserve"> </b> x<!--c--> </a>`, `<a> <b xml:space="preserve"> </b> x </a>`},
	{"unescaped text survives a variable", `<xsl:variable name="v"><xsl:text disable-output-escaping="yes">&lt;a/></xsl:text></xsl:variable>
		<xsl:copy-of select="$v"/><xsl:value-of select="$v"/>`, "<a/>&lt;a/&gt;"},
	{"number", `<xsl:for-each select="//line"><xsl:number level="multiple" count="*" format="(A.i)"/><xsl:number level="any" count="*[@sku='b']" format="01"/></xsl:for-each>`,
		"(A.i)01(A.ii)01(A.iii)02"},
	{"number backwards", `<xsl:for-each select="order/*"><xsl:sort select="-position()" data-type="number"/><xsl:number/></xsl:for-each>`, "1321"},
	{"number a value", `<xsl:number value="1999" format="I "/><xsl:number value="27.5" format="a "/><xsl:number value="12345" grouping-separator="." grouping-size="3"/><xsl:number value="-1"/>`,
		"MCMXCIX ab 12.345-1"},
	{"named decimal format", `<xsl:decimal-format name="de" decimal-separator="," grouping-separator="." NaN="?"/>
		<xsl:template match="/"><xsl:value-of select="concat(format-number(1234.5, '#.##0,00', 'de'), format-number('x', '0', concat('d', 'e')))"/></xsl:template>`, "1.234,50?"},
	{"what is not available may be guarded", `<xsl:choose><xsl:when test="function-available('e:none')"><xsl:value-of select="e:none()"/></xsl:when>
		<xsl:when test="function-available('e:node-set') and element-available('xsl:if')">ok</xsl:when></xsl:choose>`, "ok"},
	{"fallback", `<a xsl:version="9"><xsl:new><xsl:fallback>old</xsl:fallback></xsl:new></a>`, "<a>old</a>"},
	{"the stylesheet as a document", `<m:codes><c k="a">Axle</c></m:codes><xsl:template match="/"><xsl:value-of select="document('')/*/m:codes/c[@k = current()//@sku]"/></xsl:template>`, "Axle"},

	{"text output", `<xsl:output method="text"/><xsl:template match="/"><a b="c">&lt;<xsl:comment>d</xsl:comment>&amp;&#13;&#10;</a></xsl:template>`, "<&\r\n"},
	{"declaration, DOCTYPE and indentation", `<xsl:output omit-xml-declaration="no" standalone="yes" indent="yes" doctype-public="P" doctype-system="s.dtd"/>
		<xsl:template match="/"><xsl:comment>c</xsl:comment><a><b>t<c/></b><d><e/></d></a></xsl:template>`,
		"<?xml version=\"1.0\" encoding=\"utf-8\" standalone=\"yes\"?>\n<!--c-->\n<!DOCTYPE a PUBLIC \"P\" \"s.dtd\">\n<a>\n  <b>t<c /></b>\n  <d>\n    <e />\n  </d>\n</a>"},
	{"CDATA and a small encoding", `<xsl:output cdata-section-elements="c" encoding="ISO-8859-1"/><xsl:template match="/"><c a="é€">]]<xsl:text>>€</xsl:text></c></xsl:template>`,
		"<c a=\"\xe9&#x20AC;\"><![CDATA[]]]]><![CDATA[>]]>&#x20AC;</c>"},
	{"UTF-16", `<xsl:output encoding="UTF-16"/><xsl:template match="/">é</xsl:template>`, "\xff\xfe\xe9\x00"},
	{"HTML", `<HTML><head><script>a&lt;b</script></head><p><br/><input checked="checked" value="&lt;&amp;{{&amp;"/><a href="é"/></p></HTML>`,
		"<HTML>\n  <head>\n    <META http-equiv=\"Content-Type\" content=\"text/html; charset=utf-8\"><script>a<b</script></head>\n" +
			"  <p><br><input checked value=\"<&{&amp;\"><a href=\"%C3%A9\"></a></p>\n</HTML>"},
}

func TestTransformations(t *testing.T) {
	for _, c := range transformations {
		t.Run(c.name, func(t *testing.T) {
			s := compile(t, c.content)
			for range 2 { // the second run has the first one's memory
				if got, err := apply(t, s, Input{Body: []byte(order)}); err != nil || got != c.want {
					t.Errorf("got %q, %v\nwant %q", got, err, c.want)
				}
			}
		})
	}
}

func TestFormatNumber(t *testing.T) {
	for _, c := range [][3]string{
		{"1.005", "0.00", "1.01"}, {"2.5", "0", "3"}, {"999.999", "#,##0.00", "1,000.00"}, {"-1234.5", "#,###.0#", "-1,234.5"},
		{"0.5", "#.##", ".5"}, {"0", "#", ""}, {"-0.001", "0.00", "0.00"}, {"0.000004", "0.00000", "0.00000"}, {"7", "000.", "007"},
		{"0.045", "0.0%", "4.5%"}, {"0.0456", "0‰", "46‰"}, {"-3", "0.0;(0.00)", "(3.00)"}, {"-3", "$0 kr", "-$3 kr"},
		{"5551234", "000-0000", "555-1234"}, {"12", "'#'0", "#12"}, {"1234567", "#,##,##0", "1,234,567"},
		{"123456789012345678", "0", "123456789012346000"}, {"-1 div 0", "0", "-Infinity"}, {"0 div 0", "0", "NaN"},
	} {
		s := compile(t, `<xsl:value-of select="format-number(`+c[0]+`, &quot;`+c[1]+`&quot;)"/>`)
		if got, err := apply(t, s, Input{Body: []byte("<a/>")}); err != nil || got != c[2] {
			t.Errorf("%s as %s: got %q, %v; want %q", c[0], c[1], got, err, c[2])
		}
	}
}

func TestInputSpace(t *testing.T) {
	s := compile(t, `<xsl:preserve-space elements="b"/><xsl:strip-space elements="*"/><xsl:template match="/"><xsl:copy-of select="."/></xsl:template>`)
	for keep, want := range map[bool]string{false: "<a><b /></a>", true: "<a><b> </b></a>"} {
		if got, err := apply(t, s, Input{Body: []byte("<a> <b> </b> </a>"), KeepSpace: keep}); err != nil || got != want {
			t.Errorf("KeepSpace %v: got %q, %v; want %q", keep, got, err, want)
		}
	}
}

func TestUnparsedEntity(t *testing.T) {
	const input = `<!DOCTYPE a [<!ENTITY logo PUBLIC "p" 'logo.gif' NDATA gif>]><a/>`
	if got, err := apply(t, compile(t, `<xsl:value-of select="unparsed-entity-uri('logo')"/>`), Input{Body: []byte(input)}); err != nil || got != "logo.gif" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestTypes(t *testing.T) {
	const root = `<xsl:template match="/"><xsl:apply-templates select="/m:In"/></xsl:template>`
	for content, want := range map[string]string{
		root + `<xsl:template match="/m:In"><xsl:variable name="v"/><Out/></xsl:template><xsl:template match="x"/>`: "In Out",
		root + `<xsl:template match="/m:In"><Out/><Other/></xsl:template>`:                                          "In ?",
		`<xsl:template match="/m:In"><Out/></xsl:template>`:                                                         "In Out",
		`<xsl:template match="/m:In"><Out/></xsl:template><xsl:template match="m:Other"><Out/></xsl:template>`:      "? ?",
		`<Out/>`: "? Out",
	} {
		s := compile(t, content)
		if got := localOf(s.Source) + " " + localOf(s.Target); got != want {
			t.Errorf("%s: got %s, want %s", content, got, want)
		}
	}
}

func localOf(name xmlscan.Name) string {
	if name == (xmlscan.Name{}) {
		return "?"
	}
	return name.Local()
}

// No stylesheet may crash the engine, and what it writes as XML must be well formed.
func FuzzStylesheet(f *testing.F) {
	for _, c := range transformations {
		f.Add(c.content, order)
	}
	for _, c := range faults {
		f.Add(c.content, order)
	}
	root := f.TempDir()
	f.Fuzz(func(t *testing.T, content, input string) {
		s, _, err := Compile(filepath.Join(root, "map.xslt"), Options{Source: []byte(sheet(content))})
		if err != nil {
			return
		}
		out, err := apply(t, s, Input{Body: []byte(input), UTF8: true, Limits: xpath.Limits{Steps: 500, Bytes: 1 << 16}})
		if lower := strings.ToLower(content + input); err != nil || strings.Contains(lower, "output") || strings.Contains(lower, "html") {
			return
		}
		if _, err := xmlscan.ReadTree(strings.NewReader("<all>" + out + "</all>")); err != nil {
			t.Errorf("%q: %v", out, err)
		}
	})
}
