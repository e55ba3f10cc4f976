package main

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/postroom-io/postroom"
	"github.com/postroom-io/postroom/internal/testkit"
)

var (
	flatColumns = strings.Fields("Id Date Customer City Country Sku Quantity Price Currency Note")
	flatWidths  = []int{10, 10, 24, 16, 2, 12, 5, 10, 3, 28}
)

func splitFlat(document string) program {
	return splitWithLibrary(postroom.SplitOptions{Flat: &postroom.Flat{Document: document}})
}

// loopOverCSV is what one would write by hand for this one format.
func loopOverCSV(input *os.File, _ string, out *bufio.Writer) {
	rows := csv.NewReader(bufio.NewReaderSize(input, 64<<10))
	rows.ReuseRecord = true
	escaper := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	var open, closing, empty []string
	for _, name := range flatColumns {
		open, closing, empty = append(open, "<"+name+">"), append(closing, "</"+name+">"), append(empty, "<"+name+"/>")
	}
	for {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return
		}
		check(err)
		xml := append(out.AvailableBuffer(), "<Delimited><Order>"...)
		for i, value := range row {
			if value == "" {
				xml = append(xml, empty[i]...)
			} else {
				xml = append(append(append(xml, open[i]...), escaper.Replace(value)...), closing[i]...)
			}
		}
		_, _ = out.Write(append(xml, "</Order></Delimited>"...)) // errors stick, so Flush reports them
	}
}

// randomOrder returns a value for each of flatColumns.
func randomOrder(random *rand.Rand, id int) []string {
	oneOf := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	return []string{
		strconv.Itoa(id + 1), fmt.Sprintf("20%02d-%02d-%02d", 10+random.IntN(17), 1+random.IntN(12), 1+random.IntN(28)),
		oneOf("Acme Ltd", "Brown & Sons", "Contoso, Inc", "Fabrikam Trading", "Northwind", "Wide World Importers"),
		oneOf("Leeds", "Uppsala", "Porto", "Mill Valley", "Old Town"), oneOf("GB", "SE", "PT", "US"), fmt.Sprintf("SKU-%07d", random.IntN(1e7)),
		strconv.Itoa(1 + random.IntN(999)), fmt.Sprintf("%.2f", 1+9998*random.Float64()), oneOf("EUR", "USD"),
		oneOf("", "leave at the door", "fragile", "call before delivery", "size <10 only"),
	}
}

// writeFlatWorkload writes the schemas, and that many orders in each format.
func writeFlatWorkload(folder string, count int) {
	var positional []string
	for i, name := range flatColumns {
		positional = append(positional, testkit.FlatFields(name, "pos_length="+strconv.Itoa(flatWidths[i])))
	}
	for root, order := range map[string]string{
		"Delimited":  testkit.FlatRecord("Order", "child_delimiter=,", testkit.FlatFields(strings.Join(flatColumns, " "), `wrap_char="`)),
		"Positional": testkit.FlatRecord("Order", "structure=positional", positional...),
	} {
		check(os.WriteFile(filepath.Join(folder, root+".xsd"), []byte(testkit.FlatSchema("", testkit.FlatRecord(root, testkit.FlatLines, order))), 0o666))
	}
	delimitedFile, positionalFile := must(os.Create(filepath.Join(folder, "orders.csv"))), must(os.Create(filepath.Join(folder, "orders.pos")))
	rows, lines, random := csv.NewWriter(delimitedFile), bufio.NewWriter(positionalFile), rand.New(rand.NewPCG(1, 1))
	rows.UseCRLF = true
	for id := range count {
		row := randomOrder(random, id)
		check(rows.Write(row))
		for i, value := range row {
			fmt.Fprintf(lines, "%-*s", flatWidths[i], value)
		}
		fmt.Fprint(lines, "\r\n")
	}
	rows.Flush()
	check(errors.Join(rows.Error(), lines.Flush(), delimitedFile.Close(), positionalFile.Close()))
}

func (b *bench) flatFiles() {
	folder, count := must(os.MkdirTemp(b.scratch, "flat-")), b.scaled(2_350_000)
	defer os.RemoveAll(folder)
	writeFlatWorkload(folder, count)
	delimited, positional := filepath.Join(folder, "orders.csv"), filepath.Join(folder, "orders.pos")
	split := func(document, input string) command {
		return command{args: []string{b.postroom, "split", "--schemas", folder, "--flat", document, "--json", input}}
	}
	expectSameXML(delimited, "library-csv", "library-csv-reuse", "loop-csv")
	b.timeEach(fmt.Sprintf("Flat files of %d orders, to XML", count), []namedCommand{
		{"a loop over `encoding/csv`", programCommand("loop-csv", delimited)},
		{"the library, delimited", programCommand("library-csv", delimited)},
		{"the same, with `ReuseBody`", programCommand("library-csv-reuse", delimited)},
		{"the library, positional", programCommand("library-positional", positional)},
		{"`split --json`, delimited", split("Delimited", delimited)},
		{"`split --json`, positional", split("Positional", positional)},
	})
}
