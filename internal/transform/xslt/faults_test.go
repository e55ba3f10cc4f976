package xslt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/postroom-io/postroom/internal/transform/xpath"
)

// twice calls itself two times at each of 64 levels, and runs what it is given each time.
func twice(content string) string {
	const call = `<xsl:call-template name="t"><xsl:with-param name="n" select="$n + 1"/></xsl:call-template>`
	return `<xsl:template match="/" name="t"><xsl:param name="n" select="0"/><xsl:if test="$n &lt; 64">` + content + call + call + "</xsl:if></xsl:template>"
}

// doubling passes itself a value that is made from $v.
func doubling(value string) string {
	return `<xsl:template match="/" name="t"><xsl:param name="v"><a>x</a></xsl:param><xsl:call-template name="t"><xsl:with-param name="v"` + value + `</xsl:call-template></xsl:template>`
}

var faults = []struct {
	content string
	atLoad  bool
	want    string
}{
	{"\n<a>", true, "map.xslt:2: "},
	{"\n\n" + `<xsl:value-of select="a["/>`, true, `map.xslt:3: in "a[": a value must follow`},
	{`<xsl:value-of selct="a"/>`, true, "has no attribute selct"},
	{`<xsl:if/>`, true, "needs the attribute test"},
	{`<xsl:when test="1"/>`, true, "cannot stand here"},
	{`<a xsl:version="2.0"><xsl:for-each-group/></a>`, true, "is not an instruction of XSLT 1.0"},
	{`<a><xsl:variable name="v"/></a><xsl:value-of select="$v"/>`, true, "$v is not declared"},
	{`<xsl:variable name="v"/><a><xsl:variable name="v"/></a>`, true, "already declared"},
	{`<xsl:if test="false()"><xsl:value-of select="e:none()"/></xsl:if>`, true, "no function none()"},
	{`<xsl:value-of select="upper-case(.)"/>`, true, "no function upper-case() in XSLT 1.0"},
	{`<xsl:call-template name="t"/>`, true, "no template named t"},
	{`<xsl:value-of select="key('k', 1)"/>`, true, "no xsl:key named k"},
	{`<xsl:value-of select="format-number(1, '0.#0')"/>`, true, "a zero after an optional digit"},
	{`<a b="{c"/>`, true, "a brace has no partner"},
	{`<xsl:template match="../a"/>`, true, "only the child and attribute axes"},
	{`<xsl:attribute-set name="s" use-attribute-sets="s"/><xsl:template match="/"/>`, true, "uses itself"},

	{"<a>\n<b/>\n" + `<xsl:attribute name="c"/></a>`, false, "map.xslt:3: the attribute c is added after the content of <a>"},
	{`<a><xsl:attribute name="b"><c/></xsl:attribute></a>`, false, "can hold only text"},
	{`<xsl:element name="{//@qty}"/>`, false, `"10" is not a name`},
	{`<xsl:variable name="v"><a/></xsl:variable><xsl:value-of select="$v/a"/>`, false, "convert it with msxsl:node-set()"},
	{`<xsl:message terminate="yes">no <xsl:value-of select="*/@id"/></xsl:message>`, false, "the map stopped itself: no 7"},
	{`<xsl:variable name="v" select="$v"/><xsl:template match="/"><xsl:value-of select="$v"/></xsl:template>`, false, "$v depends on itself"},
	{`<xsl:key name="k" match="*" use="key('k', 1)"/><xsl:template match="*[key('k', 1)]"/>`, false, "xsl:key depends on itself"},
	{`<xsl:output encoding="us-ascii"/><xsl:template match="/"><é/></xsl:template>`, false, "a character that us-ascii lacks"},

	{`<xsl:apply-templates select="."/>`, false, "nested more than the limit"},
	{`<xsl:variable name="v"><xsl:apply-templates select="."/></xsl:variable>`, false, "values take more than the limit"},
	{`<xsl:template match="/" name="t"><xsl:call-template name="t"/></xsl:template>`, false, "times in a row"},
	{twice(""), false, "steps"},
	{twice(strings.Repeat("text", 100)), false, "the output is larger than the limit"},
	{twice("<xsl:message>again</xsl:message>"), false, "the output is larger than the limit"},
	{doubling(` select="concat($v, $v)"/>`), false, "values take more than the limit"},
	{doubling(`><xsl:copy-of select="$v"/><xsl:copy-of select="$v"/></xsl:with-param>`), false, "values take more than the limit"},
}

func TestFaults(t *testing.T) {
	for _, c := range faults {
		s, _, err := Compile("map.xslt", Options{Source: []byte(sheet(c.content))})
		if !c.atLoad && err == nil {
			_, err = apply(t, s, Input{Body: []byte(order), Limits: xpath.Limits{Steps: 5_000_000, Bytes: 1 << 20}})
		}
		if !errors.As(err, new(*Error)) || !strings.Contains(err.Error(), c.want) || c.atLoad != (s == nil) {
			t.Errorf("%.200s\ngot %v; want %q, at load %v", c.content, err, c.want, c.atLoad)
		}
	}
}

type failingWriter struct{}

func (failingWriter) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestOutsideErrorsAreNotTheStylesheets(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	in := &Input{Body: []byte(order), OnMessage: func(string) { cancel() }}
	for want, err := range map[error]error{
		context.Canceled: compile(t, twice("<xsl:message/>")).Transform(ctx, io.Discard, in),
		io.ErrClosedPipe: compile(t, "<a/>").Transform(t.Context(), failingWriter{}, in),
	} {
		if !errors.Is(err, want) || errors.As(err, new(*Error)) {
			t.Errorf("got %v, want %v alone", err, want)
		}
	}
}

// Runs share a stylesheet, and take over the memory of those that failed halfway.
func TestConcurrentRuns(t *testing.T) {
	s := compile(t, `<xsl:key name="k" match="n" use="."/><xsl:variable name="g" select="/n"/><xsl:template match="n"><o><xsl:variable name="v"><a>
		<xsl:if test=". mod 3 = 0"><xsl:message terminate="yes"/></xsl:if><xsl:value-of select="key('k', $g)"/></a></xsl:variable><xsl:copy-of select="$v"/></o></xsl:template>`)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for i := range 300 {
				input := fmt.Sprintf("<n>%d</n>", i)
				if i%5 == 0 {
					input = `<x xmlns="urn:x"><cut>`
				}
				got, err := apply(t, s, Input{Body: []byte(input)})
				if fails := i%3 == 0 || i%5 == 0; fails != (err != nil) || !fails && got != fmt.Sprintf("<o><a>%d</a></o>", i) {
					t.Errorf("%s gave %q, %v", input, got, err)
				}
			}
		})
	}
	group.Wait()
}

// A quadratic run would need thousands of steps for each of these items.
func TestCommonIdiomsAreLinear(t *testing.T) {
	const items = 10_000
	var input strings.Builder
	for i := range items {
		fmt.Fprintf(&input, `<i few="%d" many="%d"/>`, i%3, i/2)
	}
	for _, each := range []string{
		`<xsl:if test="generate-id() = generate-id(key('few', @few)[1])"><xsl:value-of select="count(key('few', @few))"/></xsl:if>`,
		`<xsl:if test="count(. | key('many', @many)[1]) = 1"><xsl:value-of select="sum(key('many', @many)/@few)"/></xsl:if>`,
		`<xsl:value-of select="concat(preceding-sibling::i[1]/@few, following::i[@few = 0][1]/@few, boolean(preceding::i), /all/i/@few)"/>`,
		`<xsl:variable name="at" select="position()"/><xsl:value-of select="concat($all[$at]/@few, $all[last()]/@few, count($all))"/>`,
		`<xsl:number/><xsl:number level="any" count="i"/>`,
		`<xsl:apply-templates select="."/>`,
		`<xsl:if test="position() = 1"><xsl:value-of select="$all/@many = $all/@none or $all/@few > $all/@many"/></xsl:if>`,
	} {
		s := compile(t, `<xsl:key name="few" match="i" use="@few"/><xsl:key name="many" match="i" use="@many"/><xsl:variable name="all" select="//i"/>
			<xsl:template match="i[position() mod 2 = 0]"/><xsl:template match="/"><xsl:for-each select="$all">`+each+`</xsl:for-each></xsl:template>`)
		if _, err := apply(t, s, Input{Body: []byte("<all>" + input.String() + "</all>"), Limits: xpath.Limits{Steps: 60 * items}}); err != nil {
			t.Errorf("%s: %v", each, err)
		}
	}
}

// Each of these would hold many megabytes if every turn kept its own values.
func TestRecursiveLoopsTakeLittleMemory(t *testing.T) {
	input := []byte("<all>" + strings.Repeat("<i>1</i>", 2000) + "</all>")
	for _, c := range []struct{ rest, after string }{
		{"$list[position() > 1]", ""},
		{"$list[1]/following-sibling::i", ""},
		{"$list[position() > 1]", "<xsl:text/>"},
	} {
		grown := "concat($text, $list, 'xx')"
		if c.after != "" {
			grown = "substring($text, 1, 0)"
		}
		s := compile(t, `<xsl:template match="/" name="t"><xsl:param name="list" select="//i"/><xsl:param name="text"/><xsl:param name="sum" select="0"/>
			<xsl:variable name="other" select="/*"/><xsl:choose><xsl:when test="$list"><xsl:call-template name="t"><xsl:with-param name="list" select="`+c.rest+`"/>
			<xsl:with-param name="text" select="`+grown+`"/><xsl:with-param name="sum" select="$sum + $list"/></xsl:call-template>`+c.after+`</xsl:when>
			<xsl:otherwise><xsl:value-of select="$sum"/></xsl:otherwise></xsl:choose></xsl:template>`)
		if got, err := apply(t, s, Input{Body: input, Limits: xpath.Limits{Bytes: 1 << 20}}); err != nil || got != "2000" {
			t.Errorf("%v: got %q, %v", c, got, err)
		}
	}
}

func TestFiles(t *testing.T) {
	outside := t.TempDir()
	root := filepath.Join(outside, "app")
	for name, content := range map[string]string{
		"secret.xml":         "<a>secret</a>",
		"app/Lib/Base.xslt":  sheet(`<xsl:template match="line">[<xsl:value-of select="document('codes.xml')"/>]</xsl:template>`),
		"app/Lib/part.xslt":  sheet(`<xsl:template match="*[2]" priority="-9">(<xsl:apply-imports/>)</xsl:template><xsl:template match="text()"/>`),
		"app/Lib/codes.xml":  "<a>code</a>",
		"app/Lib/loop.xslt":  sheet(`<xsl:include href="loop.xslt"/><xsl:template name="t"/>`),
		"app/Lib/wrong.xslt": sheet("\n\n<xsl:if/>"),
		"app/b.xml":          "<a>bee</a>",
	} {
		file := filepath.Join(outside, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o777), os.WriteFile(file, []byte(content), 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	including := func(href string) string { return `<xsl:include href="` + href + `"/><xsl:template name="u"/>` }
	reading := func(href string) string { return `<xsl:value-of select="document(` + href + `)"/>` }
	cases := []struct{ content, want, read string }{
		{`<xsl:import href="lib\base.xslt"/>` + including("Lib/part.xslt"), "[code]([code])[code]", "Base.xslt part.xslt codes.xml"},
		{reading("concat(//@sku, '.xml')"), "bee", ""},
		{reading("'none.xml'"), "cannot read", "none.xml"},
		{reading("'../secret.xml'"), "is outside", "secret.xml"},
		{reading("'%2e%2e/secret.xml'"), "is outside", "secret.xml"},
		{reading("'" + filepath.Join(outside, "secret.xml") + "'"), "is not a relative path", ""},
		{including("http://localhost/a.xslt"), "is not a relative path", ""},
		{including("Lib/loop.xslt"), "includes or imports itself", "loop.xslt"},
		{including("Lib/wrong.xslt"), "wrong.xslt:3: ", "wrong.xslt"},
	}
	if os.Symlink(filepath.Join(outside, "secret.xml"), filepath.Join(root, "link.xml")) == nil {
		cases = append(cases, struct{ content, want, read string }{reading("'link.xml'"), "escapes", "link.xml"})
	}
	for _, c := range cases {
		source := strings.Replace(sheet(c.content), `<xsl:output omit-xml-declaration="yes"/>`, "", 1)
		s, read, err := Compile(filepath.Join(root, "map.xslt"), Options{Source: []byte(source)})
		got := ""
		if err == nil {
			got, err = apply(t, s, Input{Body: []byte(order)})
		}
		if err != nil {
			got = err.Error()
		}
		for i := range read {
			read[i] = filepath.Base(read[i])
		}
		if !strings.Contains(got, c.want) || !slices.Equal(read, strings.Fields(c.read)) {
			t.Errorf("%s\ngot %q, reading %v; want %q, reading %s", c.content, got, read, c.want, c.read)
		}
	}
}
