package main

import (
	"archive/zip"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// reprice writes a valid order, since a pipeline that validates also validates what its map writes.
var reprice = sheet{body: eachOrder + `<xsl:template match="o:Order"><o:Order id="{@id}"><xsl:copy-of select="o:Date | o:Status | o:Customer"/>
<o:Lines><xsl:for-each select="o:Lines/o:Line"><o:Line no="{position()}"><xsl:copy-of select="o:Sku | o:Desc | o:Qty"/>
<o:Price><xsl:value-of select="format-number(o:Qty * o:Price, '0.00')"/></o:Price></o:Line></xsl:for-each></o:Lines>
<o:Total><xsl:value-of select="sum(o:Lines/o:Line/o:Qty)"/></o:Total><o:Note><xsl:value-of select="substring-after(o:Note, 'ref ')"/></o:Note>
</o:Order></xsl:template>`}

// journey passes a zipped envelope through every stage, and beside it through the tools that a script would chain.
func (b *bench) journey() {
	w := b.generate(reference.withCount(100_000))
	defer w.remove()
	archive := zipped(w.input)
	ours := func(s store) usage {
		a := b.newApplication(s, w, `out: {filter: exists Id, file: {folder: ./out}, pipeline: {envelopes: [Batch]}, batch: {count: 1000, age: 1s}}`)
		defer a.removeStore()
		reprice.write(a.folder)
		a.edit("  partners:\n", "  partners:\n    maps: [{file: map.xslt, from: Order}]\n")
		a.edit("./in}, pipeline: {", "./in}, pipeline: {decode: [zip], validate: true, ")
		u := a.onePass("--location", "drop", archive).run()
		a.expect(counts{Delivered: w.count})
		return u
	}
	script := command{
		args: []string{"sh", "-ec", `unzip -p "$1" >"$2"; xmllint --sax --noout --schema "$3" "$2"; xsltproc "$4" "$2"`,
			"sh", archive, filepath.Join(w.folder, "unzipped.xml"), w.envelopeSchema(), reprice.write(w.folder)},
		stdout: filepath.Join(w.folder, "mapped.xml"),
	}
	b.compare(fmt.Sprint("A zipped envelope of ", w.count, " orders: unzipped, split, validated, mapped, stored, and delivered in envelopes of 1,000"),
		"unzip, xmllint and xsltproc, which split and store nothing", w.count, ours, script)
}

func zipped(path string) (archive string) {
	file, out := must(os.Open(path)), must(os.Create(path+".zip"))
	defer file.Close()
	entries := zip.NewWriter(out)
	must(io.Copy(must(entries.Create(filepath.Base(path))), file))
	check(entries.Close())
	check(out.Close())
	return out.Name()
}
