package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

// jsonOrder has the members of flatColumns.
type jsonOrder struct {
	ID                                 json.Number `json:"Id"`
	Date, Customer, City, Country, Sku string
	Quantity, Price                    json.Number
	Currency, Note                     string
}

var textEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func appendElement(xml []byte, name, text string) []byte {
	xml = append(append(append(xml, '<'), name...), '>')
	xml = append(xml, textEscaper.Replace(text)...)
	return append(append(append(xml, "</"...), name...), '>')
}

func openJSONArray(input *os.File) *json.Decoder {
	decoder := json.NewDecoder(bufio.NewReaderSize(input, 64<<10))
	decoder.UseNumber()
	must(decoder.Token())
	return decoder
}

// loopOverJSONStructs is what one would write by hand for this one kind of document.
func loopOverJSONStructs(input *os.File, _ string, out *bufio.Writer) {
	var o jsonOrder
	for decoder := openJSONArray(input); decoder.More(); o = (jsonOrder{}) {
		check(decoder.Decode(&o))
		xml := append(out.AvailableBuffer(), "<Order>"...)
		for i, value := range [...]string{string(o.ID), o.Date, o.Customer, o.City, o.Country, o.Sku, string(o.Quantity), string(o.Price), o.Currency, o.Note} {
			xml = appendElement(xml, flatColumns[i], value)
		}
		_, _ = out.Write(append(xml, "</Order>"...)) // errors stick, so Flush reports them
	}
}

// loopOverJSONTokens takes any members that hold strings or numbers.
func loopOverJSONTokens(input *os.File, _ string, out *bufio.Writer) {
	for decoder := openJSONArray(input); decoder.More(); must(decoder.Token()) {
		xml := append(out.AvailableBuffer(), "<Order>"...)
		for must(decoder.Token()); decoder.More(); {
			name := must(decoder.Token()).(string)
			switch value := must(decoder.Token()).(type) {
			case string:
				xml = appendElement(xml, name, value)
			case json.Number:
				xml = appendElement(xml, name, string(value))
			}
		}
		_, _ = out.Write(append(xml, "</Order>"...)) // errors stick, so Flush reports them
	}
}

// writeJSONWorkload writes a schema, and an array of that many orders.
func writeJSONWorkload(path string, count int) {
	var columns []string
	for _, name := range flatColumns {
		kind := "string"
		if name == "Id" || name == "Quantity" || name == "Price" {
			kind = "decimal"
		}
		columns = append(columns, fields("xs:"+kind, name))
	}
	schema := `<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema">` + record("Order", "", sequence(columns...)) + "</xs:schema>"
	check(os.WriteFile(filepath.Join(filepath.Dir(path), "Order.xsd"), []byte(schema), 0o666))
	file, random, separator := must(os.Create(path)), rand.New(rand.NewPCG(1, 1)), "["
	out := bufio.NewWriter(file)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	for id := range count {
		v := randomOrder(random, id)
		fmt.Fprint(out, separator)
		check(encoder.Encode(jsonOrder{json.Number(v[0]), v[1], v[2], v[3], v[4], v[5], json.Number(v[6]), json.Number(v[7]), v[8], v[9]}))
		separator = ","
	}
	fmt.Fprint(out, "]")
	check(errors.Join(out.Flush(), file.Close()))
}

func (b *bench) jsonFiles() {
	folder, count := must(os.MkdirTemp(b.scratch, "json-")), b.scaled(1_000_000)
	defer os.RemoveAll(folder)
	input := filepath.Join(folder, "orders.json")
	writeJSONWorkload(input, count)
	library, structs, tokens := programCommand("library-json", input), programCommand("loop-json-structs", input), programCommand("loop-json-tokens", input)
	expectSameXML(library, structs, tokens)
	b.timeEach(fmt.Sprintf("A JSON array of %d orders, to XML", count), []namedCommand{
		{"the library", library},
		{"the same, with `ReuseBody`", programCommand("library-json-reuse", input)},
		{"a loop over `encoding/json`, into a struct", structs},
		{"a loop over `encoding/json`, by token", tokens},
		{"`split --json`", command{args: []string{b.postroom, "split", "--schemas", folder, "--from-json", "Order", "--json", input}}},
	})
}
