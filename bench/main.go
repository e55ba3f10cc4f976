// Command bench times Postroom and its peers on the same bytes in one run, and
// prints the results as Markdown tables. It is a module of its own, so that
// the peers stay out of the product's dependencies.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"time"

	"github.com/postroom-io/postroom/internal/testkit"
)

// bench is one run's settings.
type bench struct {
	postroom string // the binary
	scratch  string
	scale    float64
	runs     int
	inputs   *regexp.Regexp
	postgres *testkit.Postgres // nil until a group needs it
}

type group struct {
	name string
	run  func(*bench)
}

var groups = []group{
	{"split", (*bench).split},
	{"validate", (*bench).validate},
	{"interfaces", (*bench).interfaces},
	{"memory", (*bench).memory},
	{"flat", (*bench).flatFiles},
	{"json", (*bench).jsonFiles},
	{"maps", (*bench).maps},
	{"map-ports", (*bench).mapPorts},
	{"schemas", (*bench).schemas},
	{"publish", (*bench).publish},
	{"growth", (*bench).growth},
	{"subscriptions", (*bench).subscriptions},
	{"ports", (*bench).manyPorts},
	{"journey", (*bench).journey},
	{"file-receive", (*bench).fileReceive},
	{"file-send", (*bench).fileSend},
	{"batching", (*bench).batching},
	{"http-receive", (*bench).httpReceive},
	{"http-send", (*bench).httpSend},
	{"slow-syncs", (*bench).slowSyncs},
	{"amqp-receive", (*bench).amqpReceive},
	{"amqp-send", (*bench).amqpSend},
	{"sql-poll", (*bench).sqlPoll},
	{"sql-send", (*bench).sqlSend},
	{"latency", (*bench).latency},
	{"replies", (*bench).replies},
	{"nodes", (*bench).nodes},
	{"search", (*bench).search},
}

func main() {
	log.SetFlags(0)
	if delay := os.Getenv(bareVariable); delay != "" {
		serveBare(must(time.ParseDuration(delay)))
		return
	}
	if name := os.Getenv(programVariable); name != "" {
		runProgram(name)
		return
	}
	b := new(bench)
	flag.StringVar(&b.postroom, "postroom", "../bin/postroom", "the binary to time")
	flag.Float64Var(&b.scale, "scale", 1, "multiplies the size of every workload")
	flag.IntVar(&b.runs, "runs", 3, "how often to run each command; the best counts")
	inputs := flag.String("inputs", "", "a regular expression that picks inputs by name")
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, "usage: bench [flags] [GROUP...]\ngroups:")
		for _, g := range groups {
			fmt.Fprint(os.Stderr, " ", g.name)
		}
		fmt.Fprintln(os.Stderr)
		flag.PrintDefaults()
	}
	flag.Parse()
	for _, name := range flag.Args() {
		if !slices.ContainsFunc(groups, func(g group) bool { return g.name == name }) {
			flag.Usage()
			os.Exit(2)
		}
	}
	b.inputs = must(regexp.Compile(*inputs))
	b.postroom = must(filepath.Abs(b.postroom))
	b.scratch = must(os.MkdirTemp("", "postroom-bench-"))
	defer os.RemoveAll(b.scratch)
	defer b.stopPostgres()

	fmt.Printf("%s/%s, %d cores, %s, best of %d\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), b.runs)
	for _, g := range groups {
		if flag.NArg() == 0 || slices.Contains(flag.Args(), g.name) {
			start := time.Now()
			g.run(b)
			log.Printf("%s took %.0f s", g.name, time.Since(start).Seconds())
		}
	}
}

// scaled applies -scale to a count.
func (b *bench) scaled(count int) int { return max(1, int(float64(count)*b.scale)) }

// A benchmark that cannot run has no result, so errors end it. Panicking lets
// the deferred clean-ups run.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

// expect checks that the work was really done.
func expect(what string, got, want int) {
	if got != want {
		panic(fmt.Sprintf("%s: %d, want %d", what, got, want))
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
