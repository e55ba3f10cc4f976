package testkit

import (
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Command returns a postroom command that runs in dir.
func Command(t testing.TB, dir string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(Binary(t), args...)
	cmd.Dir = dir
	return cmd
}

// Eventually polls until something is so, and fails the test after a minute.
func Eventually(t testing.TB, what string, so func() bool) {
	t.Helper()
	for began := time.Now(); !so(); time.Sleep(min(2*time.Millisecond+time.Since(began)/10, 50*time.Millisecond)) {
		if time.Since(began) > time.Minute {
			t.Fatalf("gave up waiting: %s", what)
		}
	}
}

// Engine is a running `postroom run`.
type Engine struct {
	t   testing.TB
	cmd *exec.Cmd
	log Log
	// ended is closed once the process has gone and exit is set.
	ended chan struct{}
	exit  error
}

// StartEngine starts cmd. When the test ends it is killed, and if the test
// failed its log is shown.
func StartEngine(t testing.TB, cmd *exec.Cmd) *Engine {
	t.Helper()
	e := &Engine{t: t, cmd: cmd, ended: make(chan struct{})}
	cmd.Stderr = &e.log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		e.exit = cmd.Wait()
		close(e.ended)
	}()
	t.Cleanup(func() {
		// A killed process cannot report a race by its status.
		if e.Kill(); strings.Contains(e.Log(), "WARNING: DATA RACE") {
			t.Error("the engine has a data race")
		}
		if t.Failed() {
			t.Logf("the engine's log:\n%s", e.Log())
		}
	})
	return e
}

// Log returns what the engine has logged so far.
func (e *Engine) Log() string { return e.log.String() }

// AwaitLog waits until the log holds text that many times.
func (e *Engine) AwaitLog(text string, times int) {
	e.t.Helper()
	e.await(text, func(log string) bool { return strings.Count(log, text) >= times })
}

// AwaitMatch waits until the log matches a regular expression, and returns its first group.
func (e *Engine) AwaitMatch(expression string) string {
	e.t.Helper()
	pattern := regexp.MustCompile(expression)
	e.await(expression, pattern.MatchString)
	return pattern.FindStringSubmatch(e.Log())[1]
}

func (e *Engine) await(what string, logged func(log string) bool) {
	e.t.Helper()
	Eventually(e.t, "the log says "+what, func() bool {
		select {
		case <-e.ended:
			if !logged(e.Log()) {
				e.t.Fatalf("the engine ended (%v) before its log said %s", e.exit, what)
			}
		default:
		}
		return logged(e.Log())
	})
}

// Signal sends the engine a signal.
func (e *Engine) Signal(signal os.Signal) {
	e.t.Helper()
	if err := e.cmd.Process.Signal(signal); err != nil {
		e.t.Fatal(err)
	}
}

// Wait waits for the engine to end, and returns nil if its status was 0.
func (e *Engine) Wait() error {
	<-e.ended
	return e.exit
}

// Stop sends SIGTERM, and expects a clean exit.
func (e *Engine) Stop() {
	e.t.Helper()
	e.Signal(syscall.SIGTERM)
	if err := e.Wait(); err != nil {
		e.t.Fatal(err)
	}
}

// Kill ends the engine as a crash would.
func (e *Engine) Kill() {
	_ = e.cmd.Process.Kill() // it may have ended already
	<-e.ended
}

// Log gathers what one goroutine writes while another reads it.
type Log struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// FreeAddress returns an address on loopback at which nothing listens, for a server that must be told one.
func FreeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}
