package main

import (
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
)

// optionalField is one of the many that a schema allows and few documents use.
type optionalField struct {
	name, xsdType string
	value         func(*rand.Rand) string
}

func digits(limit int) func(*rand.Rand) string {
	return func(random *rand.Rand) string { return fmt.Sprint(random.IntN(limit)) }
}

// optionalFields has 160 names of 6 to 28 letters, many of which start or end alike.
var optionalFields = func() (all []optionalField) {
	kinds := []optionalField{
		{"Code", "xs:string", digits(1e4)}, {"Name", "xs:string", goods}, {"Date", "xs:date", date}, {"Amount", "Money", money},
		{"Reference", "xs:string", digits(1e9)}, {"Status", "Status", status}, {"Quantity", "xs:int", digits(500)},
		{"Description", "xs:string", goods}, {"Key", "xs:long", digits(1e7)}, {"Rate", "xs:decimal", money},
	}
	for subject := range strings.FieldsSeq("Account Bank Billing Buyer Carrier Contract CostCentre Customs Delivery Discount " +
		"Insurance Payment PurchaseOrderLine Supplier Tax Warehouse") {
		for _, kind := range kinds {
			all = append(all, optionalField{subject + kind.name, kind.xsdType, kind.value})
		}
	}
	return all
}()

// someFields picks that many of the optional fields, and keeps their order.
func someFields(random *rand.Rand, count int) (picked []optionalField) {
	for _, i := range slices.Sorted(slices.Values(random.Perm(len(optionalFields))[:count])) {
		picked = append(picked, optionalFields[i])
	}
	return picked
}

func declareOptionalFields(format string) string {
	var out strings.Builder
	for _, f := range optionalFields {
		fmt.Fprintf(&out, format, f.name, f.xsdType)
	}
	return out.String()
}

var invoices = documentType{
	root: "Invoice", id: "Id", status: "Status",
	content: sequence(fields("xs:string", "Id"), fields("Status", "Status"), declareOptionalFields(`<xs:element name="%s" type="%s" minOccurs="0"/>`)),
	write: func(w io.Writer, random *rand.Rand, number int) {
		fmt.Fprintf(w, "<o:Invoice><o:Id>INV%08d</o:Id><o:Status>%s</o:Status>", number, status(random))
		for _, f := range someFields(random, 30) {
			fmt.Fprintf(w, "<o:%s>%s</o:%[1]s>", f.name, f.value(random))
		}
		fmt.Fprint(w, "</o:Invoice>\n")
	},
}

var postings = documentType{
	root: "Posting", id: "@id", status: "@status",
	content: attributes("xs:int", "id") + attributes("Status", "status") + declareOptionalFields(`<xs:attribute name="%s" type="%s"/>`),
	write: func(w io.Writer, random *rand.Rand, number int) {
		fmt.Fprintf(w, `<o:Posting id="%d" status="%s"`, number, status(random))
		for _, f := range someFields(random, 30) {
			fmt.Fprintf(w, ` %s="%s"`, f.name, f.value(random))
		}
		fmt.Fprint(w, "/>\n")
	},
}

// contacts are an xs:all, in a new order each time.
var contacts = func() documentType {
	members := someFields(rand.New(rand.NewPCG(1, 1)), 10)
	content := []string{fields("xs:string", "Id"), fields("Status", "Status")}
	for _, f := range members {
		content = append(content, fields(f.xsdType, f.name))
	}
	members = append(members, optionalField{name: "Status", value: status}, optionalField{name: "Id", value: digits(1e9)})
	return documentType{
		root: "Contact", id: "Id", status: "Status", content: "<xs:all>" + strings.Join(content, "") + "</xs:all>",
		write: func(w io.Writer, random *rand.Rand, _ int) {
			fmt.Fprint(w, "<o:Contact>")
			for _, i := range random.Perm(len(members)) {
				fmt.Fprintf(w, "<o:%s>%s</o:%[1]s>", members[i].name, members[i].value(random))
			}
			fmt.Fprint(w, "</o:Contact>\n")
		},
	}
}()

// serialized is as .NET writes objects: indented, with every member present.
var serialized = func() documentType {
	members := someFields(rand.New(rand.NewPCG(1, 2)), 14)
	content := []string{fields("xs:string", "Id"), fields("Status", "Status")}
	for _, f := range members {
		content = append(content, fmt.Sprintf(`<xs:element name="OriginalConsignment%s" type="%s" nillable="true"/>`, f.name, f.xsdType))
	}
	return documentType{
		root: "Consignment", id: "Id", status: "Status", content: sequence(append(content, fields("xs:anyType", "Tag"))...),
		write: func(w io.Writer, random *rand.Rand, number int) {
			fmt.Fprintf(w, `  <Consignment xmlns="urn:bench:doc" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xmlns:xsd="http://www.w3.org/2001/XMLSchema">`+
				"\r\n    <Id>%d</Id>\r\n    <Status>%s</Status>\r\n", number, status(random))
			for _, f := range members {
				if random.IntN(4) == 0 {
					fmt.Fprintf(w, "    <OriginalConsignment%s xsi:nil=\"true\" />\r\n", f.name)
				} else {
					fmt.Fprintf(w, "    <OriginalConsignment%s>%s</OriginalConsignment%[1]s>\r\n", f.name, f.value(random))
				}
			}
			fmt.Fprintf(w, "    <Tag xsi:type=\"xsd:int\">%d</Tag>\r\n  </Consignment>\r\n", random.IntN(1e4))
		},
	}
}()

var articles = documentType{
	root: "Article", id: "Id", status: "Status",
	content: sequence(fields("xs:string", "Id"), fields("Status", "Status"), fields("xs:string", "Summary", "Text")),
	write: func(w io.Writer, random *rand.Rand, number int) {
		page := func() (html string) {
			for range 5 + random.IntN(20) {
				html += fmt.Sprintf("<li><b>%s</b> from %s</li>", pick(random, "Brass hinge", "Gasket", "Oak dowel 6 mm"), date(random))
			}
			return html
		}
		fmt.Fprintf(w, "<o:Article><!-- exported %s --><o:Id>%d</o:Id><o:Status>%s</o:Status><o:Summary>%s</o:Summary><o:Text><![CDATA[%s]]></o:Text></o:Article>\n",
			date(random), number, status(random), escape.Replace(page()), page())
	},
}

var escape = strings.NewReplacer("<", "&lt;", ">", "&gt;")

var attachments = documentType{
	root: "Attachment", id: "Id", status: "Status",
	content: sequence(fields("xs:string", "Id"), fields("Status", "Status"), fields("xs:base64Binary", "Content")),
	write: func(w io.Writer, random *rand.Rand, number int) {
		content := make([]byte, 5000+random.IntN(30_000))
		for i := range content {
			content[i] = byte(random.Uint32())
		}
		fmt.Fprintf(w, "<o:Attachment><o:Id>%d</o:Id><o:Status>%s</o:Status><o:Content>%s</o:Content></o:Attachment>\n",
			number, status(random), base64.StdEncoding.EncodeToString(content))
	},
}

// replacing writes the same documents with one spelling for another.
func replacing(t documentType, old, replacement string) documentType {
	write := t.write
	t.write = func(w io.Writer, random *rand.Rand, number int) {
		var document strings.Builder
		write(&document, random, number)
		fmt.Fprint(w, strings.ReplaceAll(document.String(), old, replacement))
	}
	return t
}
