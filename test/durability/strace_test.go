//go:build linux

package durability

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/postroom-io/postroom/internal/testkit"
)

const syncCalls = "fsync,fdatasync,syncfs"

// inject has strace change the results of the node's system calls, until end is
// called. Each rule is CALLS:EFFECT, as strace takes it. With paths, only calls
// on those are changed. end returns how many were.
func (n *node) inject(rules []string, paths ...string) (end func() int) {
	s := n.site
	s.Helper()
	if _, err := exec.LookPath("strace"); err != nil {
		testkit.Missing(s, "strace")
	}
	trace := filepath.Join(s.TempDir(), "trace")
	args := []string{"-f", "-p", strconv.Itoa(n.cmd.Process.Pid), "-o", trace, "-e", "signal=none"}
	var calls []string
	for _, rule := range rules {
		names, _, _ := strings.Cut(rule, ":")
		args, calls = append(args, "-e", "inject="+rule), append(calls, names)
	}
	for _, path := range paths {
		args = append(args, "-P", path)
	}
	strace := exec.Command("strace", append(args, "-e", "trace="+strings.Join(calls, ","))...)
	stderr, err := strace.StderrPipe()
	s.must(err)
	s.must(strace.Start())
	first, _ := bufio.NewReader(stderr).ReadString('\n')
	go io.Copy(io.Discard, stderr) //nolint:errcheck // the rest only names threads
	end = sync.OnceValue(func() int {
		_ = strace.Process.Signal(os.Interrupt) // it ends by itself with the node
		_ = strace.Wait()                       // and reports the interrupt as its status
		text, _ := os.ReadFile(trace)
		return strings.Count(string(text), "(INJECTED)")
	})
	s.Cleanup(func() { end() })
	if !strings.Contains(first, "attached") {
		s.Log(first)
		testkit.Missing(s, "the right to trace a process")
	}
	return end
}
