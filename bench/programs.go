package main

import (
	"bufio"
	"context"
	"os"
	"path/filepath"

	"github.com/postroom-io/postroom"
)

// programVariable makes this program one of programs, so that its CPU time can be taken alone.
const programVariable = "BENCH_PROGRAM"

// program writes the XML of a file's orders. The schemas are in the file's folder.
type program func(input *os.File, schemas string, out *bufio.Writer)

var programs = map[string]program{
	"library-csv":        splitFlat("Delimited"),
	"library-csv-reuse":  splitWithLibrary(postroom.SplitOptions{Flat: &postroom.Flat{Document: "Delimited"}, ReuseBody: true}),
	"library-positional": splitFlat("Positional"),
	"loop-csv":           loopOverCSV,
	"library-json":       splitWithLibrary(postroom.SplitOptions{JSON: &postroom.JSON{Root: "Order"}}),
	"loop-json-structs":  loopOverJSONStructs,
	"loop-json-tokens":   loopOverJSONTokens,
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

func expectSameXML(input string, names ...string) {
	sums := map[string]bool{}
	for _, name := range names {
		sums[string(command{args: append([]string{"sh", "-c", `"$@" | cksum`, "sh"}, programCommand(name, input).args...)}.output())] = true
	}
	expect("kinds of XML that the programs write", len(sums), 1)
}

type namedCommand struct {
	name string
	command
}

func (b *bench) timeEach(title string, trials []namedCommand) {
	heading(title, "Program", "Wall s", "CPU s", "Peak MB")
	for _, trial := range trials {
		u := b.best(trial.command)[0]
		_, peak := b.peakMB(trial.command)
		row(trial.name, seconds(u.wall), seconds(u.cpu), whole(peak))
	}
}
