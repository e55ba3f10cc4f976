package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// usage is what a command cost.
type usage struct {
	wall, cpu time.Duration
}

// command is a program to time. Its output is discarded unless stdout names a file.
type command struct {
	args          []string
	stdin, stdout string
	status        int    // the exit status that it must give
	before        func() // runs before each run, untimed
}

// trial is something that can be timed again and again.
type trial interface{ run() usage }

// steps is a trial that prepares, times and checks itself.
type steps func() usage

func (s steps) run() usage { return s() }

// timed gives the wall time of work that is done in this process.
func timed(work func()) usage {
	start := time.Now()
	work()
	return usage{wall: time.Since(start)}
}

// best runs the trials in turn, so that drift in the machine's speed touches
// all alike, and returns each one's lowest times.
func (b *bench) best(trials ...trial) []usage {
	lowest := make([]usage, len(trials))
	for run := range b.runs {
		for i, t := range trials {
			u := t.run()
			if run > 0 {
				u = usage{min(u.wall, lowest[i].wall), min(u.cpu, lowest[i].cpu)}
			}
			lowest[i] = u
		}
	}
	return lowest
}

// withRuns is for trials that are too long to repeat, or too short to run only a few times.
func (b *bench) withRuns(runs int) *bench {
	other := *b
	other.runs = runs
	return &other
}

func (c command) output() []byte {
	process := exec.Command(c.args[0], c.args[1:]...)
	var stderr bytes.Buffer
	process.Stderr = &stderr
	output, err := process.Output()
	if err != nil {
		panic(fmt.Sprintf("%.200v: %v\n%.2000s", c.args, err, &stderr))
	}
	return output
}

func (c command) run() usage {
	if c.before != nil {
		c.before()
	}
	process := exec.Command(c.args[0], c.args[1:]...)
	var stderr bytes.Buffer
	process.Stderr = &stderr
	if c.stdin != "" {
		file := must(os.Open(c.stdin))
		defer file.Close()
		process.Stdin = struct{ *os.File }{file} // hidden, so that the program gets a pipe
	}
	if c.stdout != "" {
		file := must(os.Create(c.stdout))
		defer file.Close()
		process.Stdout = file
	}
	start := time.Now()
	err := process.Run()
	wall := time.Since(start)
	if process.ProcessState.ExitCode() != c.status {
		panic(fmt.Sprintf("%.200v: %v, want status %d\n%.2000s", c.args, err, c.status, &stderr))
	}
	return usage{wall, process.ProcessState.UserTime() + process.ProcessState.SystemTime()}
}

// peakMB runs a command under GNU time, since the figure that Linux gives a Go
// parent for its child includes the parent's own memory.
func (b *bench) peakMB(c command) (usage, float64) {
	report := filepath.Join(b.scratch, "time.txt")
	c.args = append([]string{"time", "-q", "-f", "%M", "-o", report}, c.args...)
	u := c.run()
	return u, must(strconv.ParseFloat(strings.TrimSpace(string(must(os.ReadFile(report)))), 64)) * 1024 / 1e6
}

// compare prints each store's rate beside a peer's.
func (b *bench) compare(title, peerName string, count int, ours func(store) usage, peer trial) {
	heading(title, "Program", "Documents/s", "Times the peer's rate")
	u := b.best(append(onEachStore(ours), peer)...)
	theirs := u[len(stores)]
	row(peerName, rate(count, theirs), "")
	for i, s := range stores {
		row("Postroom on "+string(s), rate(count, u[i]), fmt.Sprintf("%.2f", theirs.wall.Seconds()/u[i].wall.Seconds()))
	}
}

func heading(title string, columns ...string) {
	fmt.Printf("\n### %s\n\n| %s |\n|---%s|\n", title, strings.Join(columns, " | "), strings.Repeat("|--:", len(columns)-1))
}

func row(cells ...string) { fmt.Printf("| %s |\n", strings.Join(cells, " | ")) }

func seconds(d time.Duration) string { return fmt.Sprintf("%.3f", d.Seconds()) }
func millis(d time.Duration) string  { return fmt.Sprintf("%.1f", d.Seconds()*1000) }
func whole(n float64) string         { return fmt.Sprintf("%.0f", n) }

func rate(count int, u usage) string { return whole(float64(count) / u.wall.Seconds()) }

// share gives our rate as a percentage of the peer's.
func share(ours, peer usage) string { return whole(100*peer.wall.Seconds()/ours.wall.Seconds()) + "%" }

// times says how many times faster ours is.
func times(ours, peer time.Duration) string {
	return fmt.Sprintf("%.1f", peer.Seconds()/ours.Seconds())
}
