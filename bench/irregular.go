package main

import (
	"bytes"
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

// optionalFields has 160 names of 6 to 28 letters, many of which start or end alike.
var optionalFields = func() (all []optionalField) {
	digits := func(limit int) func(*rand.Rand) string {
		return func(random *rand.Rand) string { return fmt.Sprint(random.IntN(limit)) }
	}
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

// singleQuoted writes the same documents with ' for ".
func singleQuoted(t documentType) documentType {
	write := t.write
	t.write = func(w io.Writer, random *rand.Rand, number int) {
		var document bytes.Buffer
		write(&document, random, number)
		must(w.Write(bytes.ReplaceAll(document.Bytes(), []byte(`"`), []byte("'"))))
	}
	return t
}
