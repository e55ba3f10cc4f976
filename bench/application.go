package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/postroom-io/postroom/internal/testkit"
)

// store is a kind of MessageBox.
type store string

const (
	sqlite   store = "SQLite"
	postgres store = "PostgreSQL"
)

var stores = []store{sqlite, postgres}

// onEachStore makes a trial for each store, in the order of stores.
func onEachStore(run func(store) usage) (trials []trial) {
	for _, s := range stores {
		trials = append(trials, steps(func() usage { return run(s) }))
	}
	return trials
}

// outsideTests lets testkit work where there is no test to fail.
type outsideTests struct{ testing.TB }

func (outsideTests) Helper()                           {}
func (outsideTests) Fatal(args ...any)                 { panic(fmt.Sprint(args...)) }
func (outsideTests) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
func (outsideTests) Skipf(format string, args ...any)  { panic(fmt.Sprintf(format, args...)) }

func (b *bench) startPostgres() {
	if b.postgres == nil {
		b.postgres = testkit.NewPostgres(outsideTests{})
	}
}

func (b *bench) stopPostgres() {
	if b.postgres != nil {
		b.postgres.Close()
	}
}

// application is a postroom.yaml with an empty store of its own.
type application struct {
	*bench
	folder, database string
	// launcher is a command that runs the engine, if any.
	launcher []string
}

const configuration = `store: %q
schemas: [%q]
receive:
  partners:
    locations:
      drop: {file: {folder: ./in}, pipeline: {recoverable: true}}
      web: {http: {listen: "127.0.0.1:0"}, pipeline: {recoverable: true}}
send:
`

// The port named out takes every document. Each of these says where it sends them.
const (
	toNowhere = "out: {filter: exists Id, state: stopped, file: {folder: ./out}}"
	toFolder  = "out: {filter: exists Id, file: {folder: ./out}}"
	toURL     = "out: {filter: exists Id, http: {url: %q}}"
)

// newApplication takes each send port as a line of YAML.
func (b *bench) newApplication(s store, w workload, ports ...string) *application {
	a := &application{bench: b, folder: must(os.MkdirTemp(w.folder, "application-"))}
	address := "./data"
	if s == postgres {
		b.startPostgres()
		a.database = b.postgres.NewDatabase(outsideTests{})
		address = a.database
	}
	text := fmt.Appendf(nil, configuration, address, w.schemas)
	for _, port := range ports {
		text = fmt.Appendf(text, "  %s\n", port)
	}
	check(os.WriteFile(a.path("postroom.yaml"), text, 0o666))
	check(os.Mkdir(a.path("in"), 0o777))
	check(os.Mkdir(a.path("out"), 0o777))
	return a
}

// edit replaces a part of postroom.yaml.
func (a *application) edit(old, replacement string) {
	settings := must(os.ReadFile(a.path("postroom.yaml")))
	check(os.WriteFile(a.path("postroom.yaml"), bytes.Replace(settings, []byte(old), []byte(replacement), 1), 0o666))
}

// removeStore leaves the folders to go with the workload, as creating files is
// slow just after a mass deletion.
func (a *application) removeStore() {
	if a.database != "" {
		a.postgres.DropDatabase(outsideTests{}, a.database)
	}
	check(os.RemoveAll(a.path("data")))
}

func (a *application) path(name string) string { return filepath.Join(a.folder, name) }

func (a *application) command(args ...string) command {
	return command{args: slices.Concat(a.launcher, []string{a.postroom}, args, []string{"--config", a.path("postroom.yaml")})}
}

// onePass receives the files and the drop folder, and sends what it can.
func (a *application) onePass(files ...string) command {
	return a.command(append([]string{"run", "--until-idle"}, files...)...)
}

// queue leaves a workload waiting at the port, for the next run to send.
func (a *application) queue(w workload) {
	a.onePass().run() // creates the store
	a.command("port", "stop", "out").run()
	a.onePass(w.input).run()
	a.expect(counts{Queued: w.count})
	a.command("port", "start", "out").run()
}

// counts is what `status` says of a store.
type counts struct{ Queued, Delivered, Suspended int }

func (a *application) expect(want counts) {
	var got counts
	if check(json.Unmarshal(a.command("status", "--json").output(), &got)); got != want {
		panic(fmt.Sprintf("the store has %+v, want %+v", got, want))
	}
}

const token = "a-token-for-the-benchmark-alone"

// engine is a running `postroom run`.
type engine struct {
	process *exec.Cmd
	// web and console are URLs.
	web, console string
	logEnded     chan struct{}
}

// start returns once the engine is listening.
func (a *application) start() *engine {
	args := a.command("run", "--json", "--console", "127.0.0.1:0").args
	e := &engine{process: exec.Command(args[0], args[1:]...), logEnded: make(chan struct{})}
	e.process.Env = append(os.Environ(), "POSTROOM_TOKEN="+token)
	lines := bufio.NewScanner(must(e.process.StderrPipe()))
	check(e.process.Start())
	for e.web == "" || e.console == "" {
		if !lines.Scan() {
			panic(fmt.Sprint("the engine did not start: ", e.process.Wait()))
		}
		var entry struct{ Level, Msg, URL string }
		switch err := json.Unmarshal(lines.Bytes(), &entry); {
		case err != nil || entry.Level != "INFO":
			log.Print(lines.Text())
		case entry.Msg == "listening":
			e.web = entry.URL
		case entry.Msg == "console listening":
			e.console = entry.URL
		}
	}
	go func() {
		defer close(e.logEnded)
		for lines.Scan() {
		}
	}()
	return e
}

func (e *engine) stop() {
	check(e.process.Process.Signal(syscall.SIGTERM))
	<-e.logEnded
	check(e.process.Wait())
}
