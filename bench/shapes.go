package main

import (
	"fmt"
	"io"
	"math/rand/v2"

	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
)

// reference is the workload that the headline figures use.
var reference = shape{name: "1 KB orders", count: 200_000, documentType: orders}

var shapes = []shape{
	reference,
	{name: "60-byte attribute-only rows", count: 2_000_000, documentType: rows},
	{name: "200-byte documents", count: 500_000, documentType: events},
	{name: "attribute-heavy documents", count: 200_000, documentType: readings},
	{name: "attributes in single quotes", count: 200_000, documentType: replacing(readings, `"`, "'")},
	{name: "30 of 160 optional fields", count: 80_000, documentType: invoices},
	{name: "30 of 160 optional attributes", count: 80_000, documentType: postings},
	{name: "12 fields in any order", count: 200_000, documentType: contacts},
	{name: "long names with xsi:nil and xsi:type", count: 60_000, documentType: serialized},
	{name: "attributes on lines of their own", count: 200_000, documentType: replacing(readings, `" `, "\"\r\n        ")},
	{name: "escaped markup and CDATA", count: 60_000, documentType: articles},
	{name: "Base64 attachments", count: 4000, documentType: attachments},
	{name: "Chinese names and text", count: 100_000, documentType: notices},
	{name: "indented 100 KB documents", count: 1000, documentType: catalogue(370)},
	{name: "50 MB documents", count: 3, documentType: catalogue(185_000)},
	{name: "orders with a trailer", count: 100_000, documentType: orders, trailer: true},
	{name: "orders in nested envelopes", count: 100_000, documentType: orders, trailer: true, perEnvelope: 5},
	{name: "orders, 10% bad", count: 100_000, documentType: orders, badEvery: 10},
	{name: "orders in UTF-16", count: 50_000, documentType: orders, charset: "UTF-16", encoding: unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)},
	{name: "Chinese in GBK", count: 100_000, documentType: notices, charset: "GBK", encoding: simplifiedchinese.GBK},
}

const simpleTypes = `
<xs:simpleType name="Sku"><xs:restriction base="xs:string"><xs:pattern value="[A-Z]{3}-[0-9]{5}"/></xs:restriction></xs:simpleType>
<xs:simpleType name="Money"><xs:restriction base="xs:decimal"><xs:fractionDigits value="2"/><xs:minInclusive value="0"/></xs:restriction></xs:simpleType>
<xs:simpleType name="Status"><xs:restriction base="xs:string"><xs:enumeration value="New"/><xs:enumeration value="Confirmed"/>
<xs:enumeration value="Shipped"/><xs:enumeration value="Cancelled"/></xs:restriction></xs:simpleType>
`

const repeated = `maxOccurs="unbounded"`

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

func status(random *rand.Rand) string {
	return pick(random, "New", "Confirmed", "Shipped", "Cancelled")
}

func date(random *rand.Rand) string {
	return fmt.Sprintf("2026-%02d-%02d", 1+random.IntN(12), 1+random.IntN(28))
}

func money(random *rand.Rand) string {
	return fmt.Sprintf("%d.%02d", random.IntN(1000), random.IntN(100))
}

func goods(random *rand.Rand) string {
	return pick(random, "Rope &lt;10 m&gt;", "Brass hinge", "Crème fraîche", "Salt &amp; pepper", "Oak dowel 6 mm", "Gasket")
}

var orders = documentType{
	root: "Order", id: "@id", status: "Status", promoted: []string{"Total"},
	content: sequence(fields("xs:date", "Date"), fields("Status", "Status"),
		record("Customer", "", sequence(fields("xs:string", "Name", "Street", "City"))+attributes("xs:string", "code")),
		record("Lines", "", sequence(record("Line", repeated,
			sequence(fields("Sku", "Sku"), fields("xs:string", "Desc"), fields("xs:positiveInteger", "Qty"), fields("Money", "Price"))+attributes("xs:int", "no")))),
		fields("Money", "Total"), fields("xs:string", "Note")) + attributes("xs:string", "id"),
	write: func(w io.Writer, random *rand.Rand, number int) {
		fmt.Fprintf(w, "<o:Order id=\"ORD%08d\">\n<o:Date>%s</o:Date><o:Status>%s</o:Status>\n", number, date(random), status(random))
		fmt.Fprintf(w, "<o:Customer code=\"C%06d\"><o:Name>%s</o:Name><o:Street>%d Quay Road</o:Street><o:City>%s</o:City></o:Customer>\n<o:Lines>\n",
			random.IntN(1e6), pick(random, "Käse &amp; Brot GmbH", "Ferry Supplies Ltd", "上海五金有限公司", "Épicerie du Port"),
			1+random.IntN(999), pick(random, "Malmö", "Leeds", "Łódź", "Porto", "Montréal"))
		for line := range 1 + random.IntN(8) {
			fmt.Fprintf(w, "<o:Line no=\"%d\"><o:Sku>QRS-%05d</o:Sku><o:Desc>%s</o:Desc><o:Qty>%d</o:Qty><o:Price>%s</o:Price></o:Line>\n",
				line+1, random.IntN(1e5), goods(random), 1+random.IntN(99), money(random))
		}
		fmt.Fprintf(w, "</o:Lines>\n<o:Total>%s</o:Total>\n<o:Note>Leave the pallets under cover at gate %d, and have the driver sign "+
			"the delivery note at the office before leaving, ref %d</o:Note>\n</o:Order>\n", money(random), random.IntN(20), random.IntN(1e6))
	},
}

var rows = documentType{
	root: "Row", id: "@id", status: "@status",
	content: attributes("xs:int", "id") + attributes("Status", "status") + attributes("Money", "amount"),
	write: func(w io.Writer, random *rand.Rand, number int) {
		fmt.Fprintf(w, "<o:Row id=\"%d\" status=\"%s\" amount=\"%s\"/>\n", number, status(random), money(random))
	},
}

var events = documentType{
	root: "Event", id: "Id", status: "Status",
	content: sequence(fields("xs:string", "Id"), fields("Status", "Status"), fields("xs:dateTime", "At"), fields("xs:string", "Item"), fields("Money", "Amount")),
	write: func(w io.Writer, random *rand.Rand, number int) {
		fmt.Fprintf(w, `<Event xmlns="urn:bench:doc" xmlns:x="urn:bench:extra"><Id>E%09d</Id><Status>%s</Status><At>%sT10:%02d:00Z</At><Item>%s</Item><Amount>%s</Amount></Event>`,
			number, status(random), date(random), random.IntN(60), goods(random), money(random))
	},
}

var readings = documentType{
	root: "Meter", id: "@serial", status: "@status",
	content: sequence(record("Reading", repeated, attributes("xs:date", "day")+attributes("Money", "low", "high", "mean")+
		attributes("xs:boolean", "estimated")+attributes("xs:string", "unit", "remark"))) + attributes("xs:long", "serial") + attributes("Status", "status"),
	write: func(w io.Writer, random *rand.Rand, number int) {
		fmt.Fprintf(w, `<o:Meter serial="%d" status="%s">`, 7e9+number, status(random))
		for range 2 + random.IntN(6) {
			fmt.Fprintf(w, `<o:Reading day="%s" low="%s" high="%s"%s mean="%s" unit="kWh"%s/>`, date(random), money(random), money(random),
				pick(random, "", ` estimated="true"`), money(random), pick(random, "", "", ` remark="door locked &amp; no key"`))
		}
		fmt.Fprint(w, "</o:Meter>\n")
	},
}

var notices = documentType{
	root: "通知", id: "编号", status: "状态",
	content: sequence(fields("xs:string", "编号", "状态", "收货单位名称"), `<xs:element name="段落" type="xs:string" maxOccurs="unbounded"/>`),
	write: func(w io.Writer, random *rand.Rand, number int) {
		fmt.Fprintf(w, "<o:通知><o:编号>%d</o:编号><o:状态>%s</o:状态><o:收货单位名称>%s</o:收货单位名称>\n",
			number, pick(random, "已发货", "待确认"), pick(random, "上海五金有限公司", "成都食品批发中心"))
		for range 2 + random.IntN(4) {
			fmt.Fprint(w, "<o:段落>")
			for range 3 + random.IntN(6) {
				fmt.Fprint(w, pick(random, "货物将于明天上午送达，", "请提前安排人员卸货。", "如有破损请在三日内通知我们；", "发票随货同行，", "共计12箱。"))
			}
			fmt.Fprint(w, "</o:段落>\n")
		}
		fmt.Fprint(w, "</o:通知>\n")
	},
}

// catalogue is indented, with Windows line ends, at about 270 bytes an item.
func catalogue(items int) documentType {
	return documentType{
		root: "Catalogue", id: "@id", status: "Status",
		content: sequence(record("Item", repeated, sequence(fields("Sku", "Sku"), fields("xs:string", "Description"),
			record("Pricing", "", sequence(fields("Money", "Net"), fields("xs:date", "ValidFrom"))))), fields("Status", "Status")) + attributes("xs:int", "id"),
		write: func(w io.Writer, random *rand.Rand, number int) {
			fmt.Fprintf(w, "    <Catalogue xmlns=\"urn:bench:doc\" id=\"%d\">\r\n", number)
			for range items {
				fmt.Fprintf(w, "        <Item>\r\n            <Sku>QRS-%05d</Sku>\r\n            <Description>%s</Description>\r\n            <Pricing>\r\n"+
					"                <Net>%s</Net>\r\n                <ValidFrom>%s</ValidFrom>\r\n            </Pricing>\r\n        </Item>\r\n",
					random.IntN(1e5), goods(random), money(random), date(random))
			}
			fmt.Fprintf(w, "        <Status>%s</Status>\r\n    </Catalogue>\r\n", status(random))
		},
	}
}
