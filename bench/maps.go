package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
)

// A sheet is the inside of a stylesheet for the reference workload.
type sheet struct {
	name, body string
	// scripted is set where xsltproc cannot run it.
	scripted bool
}

const eachOrder = `<xsl:template match="/e:Batch"><r><xsl:apply-templates select="e:Body/o:Order"/></r></xsl:template>`

// restate writes an order again as an order, so that the workload's schemas serve for what comes out too.
var restate = sheet{name: "Links and a few functions", body: `<xsl:template match="o:Order"><o:Order id="{@id}">
<o:Date><xsl:value-of select="translate(o:Date, '-', '')"/></o:Date><o:Status><xsl:value-of select="o:Status"/></o:Status>
<o:Customer code="{o:Customer/@code}"><o:Name><xsl:value-of select="concat(o:Customer/o:Name, ', ', o:Customer/o:City)"/></o:Name></o:Customer>
<o:Lines><xsl:for-each select="o:Lines/o:Line"><o:Line no="{position()}"><o:Sku><xsl:value-of select="substring-after(o:Sku, '-')"/></o:Sku>
<o:Price><xsl:value-of select="format-number(o:Qty * o:Price, '0.00')"/></o:Price></o:Line></xsl:for-each></o:Lines>
<o:Total><xsl:value-of select="sum(o:Lines/o:Line/o:Qty)"/></o:Total></o:Order></xsl:template>`}

var sheets = []sheet{
	{name: restate.name, body: eachOrder + restate.body},
	{name: "Grouping by key", body: `<xsl:key name="sku" match="o:Line" use="o:Sku"/><xsl:template match="/"><r>
<xsl:for-each select="//o:Line[generate-id() = generate-id(key('sku', o:Sku)[1])]">
<g sku="{o:Sku}" pieces="{sum(key('sku', o:Sku)/o:Qty)}"/></xsl:for-each></r></xsl:template>`},
	{name: "Sorting by text and number", body: `<xsl:template match="/"><r><xsl:for-each select="//o:Line"><xsl:sort select="o:Sku"/>
<xsl:sort select="o:Price" data-type="number" order="descending"/><l price="{o:Price}"/></xsl:for-each></r></xsl:template>`},
	{name: "Recursion, a level for each character of a note", body: eachOrder + `
<xsl:template match="o:Order"><n><xsl:call-template name="reverse"><xsl:with-param name="text" select="string(o:Note)"/></xsl:call-template></n></xsl:template>
<xsl:template name="reverse"><xsl:param name="text"/><xsl:if test="$text">
<xsl:call-template name="reverse"><xsl:with-param name="text" select="substring($text, 2)"/></xsl:call-template>
<xsl:value-of select="substring($text, 1, 1)"/></xsl:if></xsl:template>`},
	{name: "C# for each field", scripted: true, body: eachOrder + `<msxsl:script language="C#" implements-prefix="cs">int count;
public string Due(string day) { return DateTime.ParseExact(day, "yyyy-MM-dd", null).AddDays(30).ToString("dd MMM yyyy"); }
public string Amount(string pieces, string price) { return (Convert.ToDecimal(pieces) * Convert.ToDecimal(price)).ToString("N2"); }
public string Code(string sku) { return sku.Replace("-", "").ToLower().PadLeft(12, '0') + ++count; }</msxsl:script>
<xsl:template match="o:Order"><s due="{cs:Due(o:Date)}"><xsl:for-each select="o:Lines/o:Line">
<l code="{cs:Code(o:Sku)}" amount="{cs:Amount(o:Qty, o:Price)}"/></xsl:for-each></s></xsl:template>`},
}

func (s sheet) write(folder string) (path string) {
	path = filepath.Join(folder, "map.xslt")
	check(os.WriteFile(path, []byte(`<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:o="urn:bench:doc"
xmlns:e="urn:bench:batch" xmlns:msxsl="urn:schemas-microsoft-com:xslt" xmlns:cs="urn:bench:script" exclude-result-prefixes="e msxsl cs">
<xsl:output encoding="UTF-8" omit-xml-declaration="yes"/>`+s.body+`</xsl:stylesheet>`), 0o666))
	return path
}

// maps runs each kind of stylesheet on one large document, and checks that xsltproc writes the same bytes.
func (b *bench) maps() {
	w := b.generate(reference.withCount(20_000))
	defer w.remove()
	heading(fmt.Sprintf("`map` on %d orders as one document (%.0f MB), against xsltproc", w.count, w.megabytes),
		"Map", "CPU s", "Peak MB", "xsltproc CPU s", "Peak MB", "Times faster")
	for _, s := range sheets {
		measure := func(program ...string) (cost usage, peakMB float64, output []byte) {
			c := command{args: append(program, s.write(w.folder), w.input), stdout: filepath.Join(w.folder, "mapped.xml")}
			cost = b.best(steps(func() (u usage) {
				u, peakMB = b.peakMB(c)
				return u
			}))[0]
			return cost, peakMB, bytes.TrimSpace(must(os.ReadFile(c.stdout)))
		}
		ours, peak, output := measure(b.postroom, "map")
		if s.scripted {
			expect("orders mapped", bytes.Count(output, []byte("<s ")), w.count)
			row(s.name, seconds(ours.cpu), whole(peak), "", "", "")
			continue
		}
		peer, peerPeak, peerOutput := measure("xsltproc")
		if !bytes.Equal(bytes.ReplaceAll(output, []byte(" />"), []byte("/>")), peerOutput) {
			panic(s.name + ": xsltproc writes something else")
		}
		row(s.name, seconds(ours.cpu), whole(peak), seconds(peer.cpu), whole(peerPeak), times(ours.cpu, peer.cpu))
	}
}

// mapPorts passes a million orders through a map on the receive port, and out in batches.
func (b *bench) mapPorts() {
	w := b.generate(reference.withCount(1_000_000))
	defer w.remove()
	heading(fmt.Sprint(w.count, " orders through `run`: split, mapped, stored, and sent in order"), "Store", "Wall s", "Documents/s", "Cores busy", "Peak MB")
	for _, s := range stores {
		a := b.newApplication(s, w, `out: {filter: exists Id, ordered: true, file: {folder: ./out}, pipeline: {envelopes: [Batch]}, batch: {count: 1000, age: 1s}}`)
		restate.write(a.folder)
		a.edit("  partners:\n", "  partners:\n    maps: [{file: map.xslt, from: Order}]\n")
		u, peak := b.peakMB(a.onePass(w.input))
		a.expect(counts{Delivered: w.count})
		expect("mapped orders that left in order", mappedInOrder(listed(a.path("out"))), w.count)
		row(string(s), seconds(u.wall), rate(w.count, u), fmt.Sprintf("%.1f", u.cpu.Seconds()/u.wall.Seconds()), whole(peak))
		a.removeStore()
	}
}

// mappedInOrder counts orders that restate has written, up to the first that is out of place. Batches are taken as they were written.
func mappedInOrder(batches []string) (count int) {
	slices.SortStableFunc(batches, func(a, b string) int { return must(os.Stat(a)).ModTime().Compare(must(os.Stat(b)).ModTime()) })
	mapped := regexp.MustCompile(`id="ORD(\d+)"[^>]*><o:Date>\d{8}<`)
	for _, path := range batches {
		for _, order := range mapped.FindAllSubmatch(must(os.ReadFile(path)), -1) {
			if must(strconv.Atoi(string(order[1]))) != count {
				return count
			}
			count++
		}
	}
	return count
}
