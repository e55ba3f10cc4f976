package console

import (
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/google/go-cmp/cmp"

	"github.com/postroom-io/postroom/internal/ops"
)

const saleSchema = `<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" targetNamespace="urn:example:sale">
<xs:element name="Sale"><xs:complexType><xs:sequence>
<xs:element name="Text" type="xs:string"/><xs:element name="Each" type="xs:string"/><xs:element name="Pieces" type="xs:string"/>
<xs:element name="Origin" type="xs:string"/><xs:element name="Remark" type="xs:string" minOccurs="0"/>
</xs:sequence></xs:complexType></xs:element></xs:schema>`

// saleMap has markup in every text of its author's. Its script fails on a quantity of 0.
var saleMap = regexp.MustCompile(`/(Order|Sale|Item|Quantity|Text|Each|Pieces|Origin)\b`).ReplaceAllString(`<mapsource>
<SrcTree RootNode_Name="Order"><Reference Location="..\schemas\Order.xsd"/></SrcTree>
<TrgTree RootNode_Name="Sale"><Reference Location="..\schemas\Sale.xsd"/></TrgTree>
<TreeValues><ConstantValues><Value Query="/Sale/Origin" value="&lt;img src=c&gt;"/></ConstantValues></TreeValues>
<Pages>
<Page Name="Texts &lt;img src=p&gt;"><Links>
  <Link LinkID="1" LinkFrom="/Order/Item" LinkTo="1" Label="&lt;img src=l&gt;"/><Link LinkID="2" LinkFrom="1" LinkTo="/Sale/Text"/>
</Links><Functoids>
  <Functoid FunctoidID="1" Functoid-FID="107" Label="&lt;img src=f&gt;"><Input-Parameters>
    <Parameter Type="link" Value="1"/><Parameter Type="constant" Value=" &lt;img src=k&gt;"/></Input-Parameters></Functoid>
</Functoids></Page>
<Page Name="Figures"><Links>
  <Link LinkID="3" LinkFrom="/Order/Quantity" LinkTo="2"/><Link LinkID="4" LinkFrom="2" LinkTo="/Sale/Each"/>
  <Link LinkID="5" LinkFrom="/Order/Quantity" LinkTo="/Sale/Pieces" Compiler-Copy-Directive="CopyMixed"/>
</Links><Functoids>
  <Functoid FunctoidID="2" Functoid-FID="260"><Input-Parameters><Parameter Type="link" Value="3"/></Input-Parameters>
    <ScripterCode><Script Language="CSharp"><![CDATA[public int Share(string quantity) { // <img src=s>
  return 120 / int.Parse(quantity);
}]]></Script></ScripterCode></Functoid>
</Functoids></Page>
</Pages></mapsource>`, `/*[local-name()='$1']`)

const (
	labelMap = `<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
<xsl:output method="text" encoding="iso-8859-1"/><xsl:include href="checks.xsl"/>
<xsl:template match="/*"><xsl:call-template name="check"/>Stück: <xsl:value-of select="Pieces"/>
<xsl:if test="Pieces = 13"><xsl:message terminate="yes">unlucky</xsl:message></xsl:if>
</xsl:template></xsl:stylesheet>`
	labelChecks = `<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
<xsl:template name="check">
<xsl:if test="Pieces > 99"><xsl:message terminate="yes">too many</xsl:message></xsl:if>
</xsl:template></xsl:stylesheet>`
)

// newMapSite maps orders to sales as they arrive, and sales to labels as they leave.
func newMapSite(t *testing.T) *site {
	s := newApplication(t)
	s.write("schemas/Sale.xsd", saleSchema)
	s.write("maps/ToSale.btm", saleMap)
	s.write("maps/label.xslt", labelMap)
	s.write("maps/checks.xsl", labelChecks)
	s.write("postroom.yaml", `schemas: [./schemas]
receive:
  partners:
    maps: [maps/ToSale.btm]
    locations:
      drop: {file: {folder: ./in/drop, patience: 100ms}, pipeline: {recoverable: true}}
send:
  eu:
    filter: Region == "EU"
    maps: [{file: maps/label.xslt, from: Sale}]
    file: {folder: ./out/eu}
  us:
    filter: Region == "US"
    file: {folder: ./out/us}
`)
	s.start(TokenVariable+"="+operatorToken, ReadTokenVariable+"="+readerToken)
	return s
}

// mappedBatch passes both maps, fails the first, fails the second in each of its files, and meets only the first.
var mappedBatch = batch(order("A-1", "EU", "12"), order("A-2", "EU", "0"), order("A-3", "EU", "13"), order("A-4", "EU", "120"), order("A-5", "US", "5"))

func (r reply) lacks(texts ...string) reply {
	r.Helper()
	for _, text := range texts {
		if strings.Contains(r.body, text) {
			r.Errorf("%s %s: the answer has %q", r.request.Method, r.request.URL.RequestURI(), text)
		}
	}
	return r
}

func TestMapPages(t *testing.T) {
	t.Parallel()
	s := newMapSite(t)
	b := s.signIn(readerToken)
	const sale = "/map?name=maps/ToSale.btm"
	for path, want := range map[string]struct{ has, lacks []string }{
		"/maps":                     {has: []string{"ToSale.btm", "urn:example:order", "urn:example:sale", "label.xslt", ">partners<", ">eu<"}},
		"/maps?name=partners":       {[]string{"ToSale.btm"}, []string{"label.xslt"}},
		sale:                        {[]string{"2 links, 1 functoid", "/Order/Item", "String Concatenate", "1 constant"}, []string{"Quantity", "Region", "Origin"}},
		sale + "&page=2":            {[]string{"3 links, 1 functoid", "/Sale/Pieces", ">Share<", "int.Parse"}, []string{"Item"}},
		sale + "&unlinked=true":     {has: []string{"2 links, 1 functoid", "/Order/Region", "/Sale/Remark"}},
		sale + "&all=true":          {[]string{"5 links, 2 functoids", "/Sale/Origin"}, []string{"Remark", "1 constant"}},
		sale + "&focus=f2":          {[]string{"/Order/Quantity", "/Sale/Each"}, []string{"Pieces", "Item", "copies"}},
		sale + "&focus=t3":          {has: []string{"copies all its text", `class="unusual"`}},
		sale + "&sheet=1":           {has: []string{"compiles to", "xsl:stylesheet", "StringConcat"}},
		"/map?name=maps/label.xslt": {has: []string{"Stück", "checks.xsl"}},
	} {
		b.get(path).expect(http.StatusOK, want.has...).lacks(want.lacks...).lacks("<img src=c", "ZgotmplZ")
	}
	for _, path := range []string{"/map?name=postroom.yaml", "/map/xslt?name=maps/checks.xsl", sale + "&page=3", sale + "&sheet=2", sale + "&focus=f9"} {
		b.get(path).expect(http.StatusNotFound)
	}
	b.get(sale + "&page=-1").expect(http.StatusBadRequest)
	if got, want := b.get("/map/xslt?name=maps/ToSale.btm").body, s.output("map", "--xslt", "maps/ToSale.btm"); strings.TrimSpace(got) != want {
		t.Errorf("the download is\n%s\nand the command gives\n%s", got, want)
	}
	if !crawl(b)[mapPath("maps/ToSale.btm", "focus", "f2", "page", 2)] {
		t.Error("no link leads to the script")
	}

	s.write("maps/ToSale.btm", strings.Replace(saleMap, `FID="107"`, `FID="524"`, 1))
	s.await("the edit to be refused", func() bool { return strings.Contains(b.get(sale).body, "This page shows what is still in force") })
	b.get(sale).expect(http.StatusOK, "String Concatenate")
}

func TestMapsOnNoPortAreDrawn(t *testing.T) {
	t.Parallel()
	s := newMapSite(t)
	b := s.signIn(readerToken)
	const refused, place = "is refused", "Show it in the map"
	for name, c := range map[string]struct {
		old, new   string
		has, lacks []string
		// there is on the page that the refusal leads to.
		there string
	}{
		"schemas/Spare.btm": {has: []string{"no port", "urn:example:sale", "Compiled XSLT"}, lacks: []string{refused}},
		"maps/Database.btm": {`FID="107"`, `FID="524"`, []string{refused, "Database Lookup", "/Order/Item"}, []string{"Compiled XSLT"}, "<bdi>Database Lookup 1</bdi>"},
		"maps/Password.btm": {" &lt;img src=k&gt;", "PWD='a;secret';Server=db", []string{"PWD=***;Server=db"}, []string{"secret"}, ""},
		"maps/Code.btm":     {"int.Parse", "System.IO.File.Read", []string{refused, "/Order/Item"}, nil, `class="faulty"`},
		"maps/Link.btm":     {"CopyMixed", "Other", []string{refused}, nil, "/Sale/Pieces"},
		"maps/Schemas.btm":  {".xsd", ".gone", []string{refused, "/Order/Item", "/Sale/Text"}, []string{place}, ""},
		"maps/Custom.btm":   {"<Pages>", `<CustomXSLT XsltPath="gone.xsl"/><Pages>`, []string{refused, "gone.xsl"}, []string{"<svg width", place}, ""},
	} {
		s.write(name, strings.ReplaceAll(saleMap, c.old, c.new))
		b.get("/maps").expect(http.StatusOK, "On no port", html.EscapeString(mapPath(name)))
		page := b.get(mapPath(name)).expect(http.StatusOK, c.has...).lacks(c.lacks...)
		if c.there != "" {
			b.get(page.placeInMap()).expect(http.StatusOK, c.there)
		}
	}
	b.get("/map/xslt?name=maps/Database.btm").expect(http.StatusConflict, "Database Lookup")
	s.write("elsewhere/Other.btm", saleMap)
	for _, name := range []string{"elsewhere/Other.btm", "maps/../elsewhere/Other.btm"} {
		b.get(mapPath(name)).expect(http.StatusNotFound)
	}
}

func (r reply) placeInMap() string {
	r.Helper()
	link := regexp.MustCompile(`href="([^"]+)">Show it in the map`).FindStringSubmatch(r.body)
	if link == nil {
		r.Fatalf("%s does not lead into a map", r.request.URL.RequestURI())
	}
	return html.UnescapeString(link[1])
}

func TestMessagesAreShownBeforeAndAfterTheirMaps(t *testing.T) {
	t.Parallel()
	s := newMapSite(t)
	b, messages := s.signIn(readerToken), s.receive("drop", "mapped.xml", mappedBatch)
	sent := s.delivered("eu", 1)[0]
	s.await("the maps to fail", func() bool { return s.status().Suspended == 3 })
	page := func(i int) reply { return b.get(messagePath(messages[i].ID)) }
	page(0).expect(http.StatusOK, `id="unmapped"`, "ToSale.btm", "&lt;Quantity&gt;</span>12", "&lt;Each&gt;</span>10", "label.xslt", "Stück: 12")
	page(4).expect(http.StatusOK, `id="unmapped"`).lacks(`id="outbound"`)

	outbound := func(i int) reply { return b.get(messagePath(messages[i].ID) + "/body?outbound=true") }
	if got := outbound(0).expect(http.StatusOK).body; got != sent || !strings.HasPrefix(got, "St\xFCck") {
		t.Errorf("the download is %q, and the port sent %q", got, sent)
	}
	outbound(2).expect(http.StatusConflict, "unlucky")
	outbound(4).expect(http.StatusNotFound)

	for i, faulty := range map[int]string{1: "120 / int.Parse", 2: "unlucky", 3: "too many"} {
		link := page(i).placeInMap()
		if line := regexp.MustCompile(`class="faulty".*?</div>`).FindString(b.get(link).body); !strings.Contains(line, faulty) {
			t.Errorf("%s marks %q, want %q", link, line, faulty)
		}
	}

	s.write("maps/label.xslt", strings.Replace(labelMap, "= 13", "= 14", 1))
	s.await("the page to show what the mended map makes", func() bool { return strings.Contains(page(2).body, "Stück: 13") })
}

func TestTryRunsTheMaps(t *testing.T) {
	t.Parallel()
	s := newMapSite(t)
	var trial ops.Trial
	s.must(json.Unmarshal([]byte(s.call(readerToken, "POST", "/api/v1/try", mappedBatch).expect(http.StatusOK).body), &trial))
	var got []string
	for _, d := range trial.Documents {
		var steps []string
		if d.Unmapped != nil && strings.Contains(d.Unmapped.Body, "<Order") && strings.Contains(d.Body, "Sale") {
			steps = append(steps, d.Unmapped.Map)
		}
		for _, out := range d.Outbound {
			steps = append(steps, fmt.Sprintf("%s %s %q %v", out.Port, out.Map, out.Body, out.Error != nil))
		}
		got = append(got, strings.Join(steps, ", "))
	}
	const both = "maps/ToSale.btm, eu maps/label.xslt "
	if diff := cmp.Diff([]string{both + `"Stück: 12" false`, "", both + `"" true`, both + `"" true`, "maps/ToSale.btm"}, got); diff != "" {
		t.Error(diff)
	}
	s.signIn(readerToken).upload("/try", "text", mappedBatch).expect(http.StatusOK,
		"would fail on 2 documents", "map-failed at eu", "Stück: 12", "line 2 of functoid 2 (Scripting)", "Show it in the map")
}

func TestBrowserFollowsAFailureIntoItsMap(t *testing.T) {
	s := newMapSite(t)
	messages, b := s.receive("drop", "mapped.xml", mappedBatch), s.openBrowser()
	b.open(messagePath(messages[1].ID))
	b.follow("Show it in the map")
	b.see(".chosen .faulty", "120 / int.Parse")
	b.follow("Show the rest")
	b.see(".toolbar", "3 links")
	b.follow("All pages")
	for _, place := range "plfks" {
		b.see("main", fmt.Sprintf("<img src=%c>", place))
	}
	if n := b.evaluate(`document.querySelectorAll("main img").length`); n != "0" {
		t.Errorf("text has become %s elements", n)
	}
	const overflowing = `[...document.querySelectorAll(".drawing text")].filter((text) => {
		const [inner, outer] = [text, text.parentNode.querySelector("rect")].map((e) => e.getBBox());
		return inner.x + inner.width > outer.x + outer.width;
	}).map((text) => text.textContent)`
	if texts := b.evaluate(overflowing); texts != "" {
		t.Errorf("wider than its box: %s", texts)
	}

	b.do(chromedp.Focus(chromedp.CSS(".drawing")), chromedp.KeyEvent(kb.Tab))
	if lit := b.evaluate(`[...document.querySelectorAll(".drawing a path")].filter((p) => getComputedStyle(p).display !== "none").map((p) => p.parentNode.firstChild.textContent)`); lit != "/Order/Item" {
		t.Errorf("the keyboard lights the links of %q", lit)
	}
	b.load(chromedp.KeyEvent(kb.Enter))
	b.see(".toolbar", "What passes through Item")
	b.lacks("#described", "Scripting")
}
