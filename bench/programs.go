package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/postroom-io/postroom"
)

// programVariable makes this program one of programs, so that its CPU time can be taken alone.
const programVariable = "BENCH_PROGRAM"

// program writes the XML of a file's orders. The schemas are in the file's folder.
type program func(input *os.File, schemas string, out *bufio.Writer)

var programs = map[string]program{
	"library-csv":              splitFlat("Delimited"),
	"library-csv-reuse":        splitWithLibrary(postroom.SplitOptions{Flat: &postroom.Flat{Document: "Delimited"}, ReuseBody: true}),
	"library-positional":       splitFlat("Positional"),
	"library-positional-reuse": splitWithLibrary(postroom.SplitOptions{Flat: &postroom.Flat{Document: "Positional"}, ReuseBody: true}),
	"loop-csv":                 loopOverCSV,
	"library-json":             splitWithLibrary(postroom.SplitOptions{JSON: &postroom.JSON{Root: "Order"}}),
	"library-json-reuse":       splitWithLibrary(postroom.SplitOptions{JSON: &postroom.JSON{Root: "Order"}, ReuseBody: true}),
	"loop-json-structs":        loopOverJSONStructs,
	"loop-json-tokens":         loopOverJSONTokens,
}

func runProgram(name string) {
	out := bufio.NewWriterSize(os.Stdout, 64<<10)
	programs[name](must(os.Open(os.Args[1])), filepath.Dir(os.Args[1]), out)
	check(out.Flush())
}

func programCommand(name, input string) command {
	return command{args: []string{"env", programVariable + "=" + name, must(os.Executable()), input}}
}

func splitWithLibrary(options postroom.SplitOptions) program {
	return func(input *os.File, schemas string, out *bufio.Writer) {
		splitter := must(postroom.NewSplitter(must(postroom.LoadSchemas(schemas)), options))
		for d, err := range splitter.Split(context.Background(), input) {
			check(err)
			_, _ = out.Write(d.Body) // errors stick, so Flush reports them
		}
	}
}

func expectSameXML(commands ...command) {
	sums := map[string]bool{}
	for _, c := range commands {
		sums[string(command{args: append([]string{"sh", "-c", `"$@" | cksum`, "sh"}, c.args...)}.output())] = true
	}
	expect("kinds of XML that the programs write", len(sums), 1)
}

type namedCommand struct {
	name string
	command
}

// timeEach also gives each one's CPU time as a multiple of the first's.
func (b *bench) timeEach(title string, commands []namedCommand) {
	heading(title, "Program", "Wall s", "CPU s", "Times the first's", "Peak MB")
	var trials []trial
	for _, c := range commands {
		trials = append(trials, c.command)
	}
	usages := b.best(trials...)
	for i, u := range usages {
		_, peak := b.peakMB(commands[i].command)
		row(commands[i].name, seconds(u.wall), seconds(u.cpu), fmt.Sprintf("%.2f", u.cpu.Seconds()/usages[0].cpu.Seconds()), whole(peak))
	}
}
