package main

import (
	"bufio"
	"cmp"
	_ "embed"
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
	loop, library, reusing := programCommand("loop-csv", delimited), programCommand("library-csv", delimited), programCommand("library-csv-reuse", delimited)
	libraryPositional, univocity := programCommand("library-positional", positional), compileUnivocity(folder)
	expectSameXML(library, reusing, loop, univocity("Delimited", delimited))
	expectSameXML(libraryPositional, univocity("Positional", positional))
	b.timeEach(fmt.Sprintf("A delimited file of %d orders, to XML", count), []namedCommand{
		{"the library", library},
		{"the same, with `ReuseBody`", reusing},
		{"a loop over `encoding/csv`", loop},
		{"univocity", univocity("Delimited", delimited)},
	})
	b.timeEach("The same orders in a positional file", []namedCommand{
		{"the library", libraryPositional},
		{"the same, with `ReuseBody`", programCommand("library-positional-reuse", positional)},
		{"univocity", univocity("Positional", positional)},
	})
	b.timeEach("The same files, on the command line", []namedCommand{
		{"`split --json`, delimited", split("Delimited", delimited)},
		{"`split --json`, positional", split("Positional", positional)},
		{"Python's `csv`, which only parses", command{args: []string{"python3", "-c", parseWithPython, delimited}}},
	})
}

const parseWithPython = `import csv, sys
for row in csv.reader(open(sys.argv[1], newline="", encoding="utf-8")): pass`

//go:embed Univocity.java
var univocitySource []byte

// univocityJar is where Debian's libunivocity-parsers-java puts it. CLASSPATH may name another.
const univocityJar = "/usr/share/java/univocity-parsers.jar"

// compileUnivocity returns what makes the command for a document type and its file.
func compileUnivocity(folder string) func(document, input string) command {
	source := filepath.Join(folder, "Univocity.java")
	check(os.WriteFile(source, univocitySource, 0o666))
	classes := folder + string(os.PathListSeparator) + cmp.Or(os.Getenv("CLASSPATH"), univocityJar)
	command{args: []string{"javac", "-cp", classes, source}}.run()
	return func(document, input string) command {
		return command{args: []string{"java", "-cp", classes, "Univocity", document, input, strings.Join(flatColumns, " "), strings.Trim(fmt.Sprint(flatWidths), "[]")}}
	}
}
