//go:build linux

package durability

import (
	"bufio"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// node is one life of one engine.
type node struct {
	site *site
	name string
	cmd  *exec.Cmd
	// ended is closed once the process has gone and its log has been read.
	ended chan struct{}

	mu  sync.Mutex
	log []logLine
	// read counts the lines that logged no longer looks at.
	read int
	// urls holds the addresses of the HTTP locations.
	urls map[location]string
	// away keeps senders from a node that is paused, or is meant to end.
	away bool
}

type logLine struct {
	Level, Msg, URL string
	Location        string
	text            string
}

// launch starts an engine, without waiting for it.
func (s *site) launch(name string) *node {
	n := &node{site: s, name: name, ended: make(chan struct{}), urls: map[location]string{}}
	n.cmd = exec.Command(s.binary, "run", "--json", "--node", name, "--config", s.config)
	n.cmd.Env = append(os.Environ(), "NODE="+name)
	n.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	log, err := n.cmd.StderrPipe()
	s.must(err)
	s.must(n.cmd.Start())
	go n.watch(bufio.NewScanner(log))
	s.Cleanup(n.kill)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.nodes = append(s.nodes, n)
	return n
}

// start starts a lone engine, and waits until it listens.
func (s *site) start() *node {
	s.Helper()
	n := s.launch("engine")
	n.awaitListening()
	return n
}

func (n *node) awaitListening() {
	n.site.Helper()
	n.site.await(n.name+" listens", func() bool { return n.url(postStandard) != "" && n.url(postRecoverable) != "" })
}

func (n *node) watch(log *bufio.Scanner) {
	defer close(n.ended)
	for log.Scan() {
		line := logLine{text: log.Text()}
		_ = json.Unmarshal(log.Bytes(), &line) // a fatal error or a panic is plain text
		n.mu.Lock()
		if n.log = append(n.log, line); line.Msg == "listening" {
			n.urls[location(strings.TrimPrefix(line.Location, "in/"))] = line.URL
		}
		n.mu.Unlock()
	}
	err := n.cmd.Wait()
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.away {
		n.site.Errorf("%s ended by itself: %v", n.name, err)
	}
}

// url is empty unless the node takes posts at that location.
func (n *node) url(at location) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.away {
		return ""
	}
	return n.urls[at]
}

func (n *node) signal(signal syscall.Signal) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.away = signal != syscall.SIGCONT
	_ = n.cmd.Process.Signal(signal) // it may have ended already
}

func (n *node) kill() {
	n.signal(syscall.SIGKILL)
	<-n.ended
}

func (n *node) running() bool {
	select {
	case <-n.ended:
		return false
	default:
		return true
	}
}

// awake is false once the process has ended or been paused.
func (n *node) awake() bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", n.cmd.Process.Pid))
	return n.running() && !strings.Contains(string(status), "(stopped)")
}

func (n *node) stop() {
	n.site.Helper()
	n.signal(syscall.SIGTERM)
	n.site.await(n.name+" stops", func() bool { return !n.running() })
	if !n.cmd.ProcessState.Success() {
		n.site.Errorf("%s did not stop cleanly: %v", n.name, n.cmd.ProcessState)
	}
}

// logged reports whether one line of the log holds all the words.
func (n *node) logged(words ...string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.ContainsFunc(n.log[n.read:], func(line logLine) bool {
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(line.text, word) })
	})
}

// skipLog makes logged look only at what is written from now on.
func (n *node) skipLog() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.read = len(n.log)
}

func (n *node) awaitLog(words ...string) {
	n.site.Helper()
	n.site.await("the log says "+strings.Join(words, " and "), func() bool { return n.logged(words...) })
}

// living lists the nodes that have not ended.
func (s *site) living() []*node {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.nodes), func(n *node) bool { return !n.running() })
}

// showLogs gives a failed test the last complaint of each kind from the last few nodes.
func (s *site) showLogs() {
	if !s.Failed() {
		return
	}
	s.Logf("the seed was %d", *seed)
	for _, n := range s.nodes[max(0, len(s.nodes)-6):] {
		last := map[string]int{}
		for i, line := range n.log {
			if line.Level == "" {
				last[line.text] = i
			} else if line.Level != "INFO" {
				last[line.Msg] = i
			}
		}
		for _, i := range slices.Sorted(maps.Values(last)) {
			s.Logf("%s: %s", n.name, n.log[i].text)
		}
	}
}
