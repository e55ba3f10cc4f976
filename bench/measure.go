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

// best runs the commands in turn, so that drift in the machine's speed touches
// all alike, and returns each one's lowest times.
func (b *bench) best(commands ...command) []usage {
	lowest := make([]usage, len(commands))
	for run := range b.runs {
		for i, c := range commands {
			u := c.run()
			if run > 0 {
				u = usage{min(u.wall, lowest[i].wall), min(u.cpu, lowest[i].cpu)}
			}
			lowest[i] = u
		}
	}
	return lowest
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

func heading(title string, columns ...string) {
	fmt.Printf("\n### %s\n\n| %s |\n|---%s|\n", title, strings.Join(columns, " | "), strings.Repeat("|--:", len(columns)-1))
}

func row(cells ...string) { fmt.Printf("| %s |\n", strings.Join(cells, " | ")) }

func seconds(d time.Duration) string { return fmt.Sprintf("%.3f", d.Seconds()) }
func millis(d time.Duration) string  { return fmt.Sprintf("%.1f", d.Seconds()*1000) }
func whole(n float64) string         { return fmt.Sprintf("%.0f", n) }

// times says how many times faster ours is.
func times(ours, peer time.Duration) string {
	return fmt.Sprintf("%.1f", peer.Seconds()/ours.Seconds())
}
