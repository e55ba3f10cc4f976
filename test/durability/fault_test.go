//go:build linux

package durability

import (
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// fault is something that goes wrong with a disk for a while.
type fault struct {
	name string
	// prepare returns the site, and the way to start the fault on its node.
	prepare func(t *testing.T) (*site, startFault)
	// says is what the log must give as the cause.
	says string
}

type startFault func(n *node) (end func())

func injecting(rule string, paths ...string) startFault {
	return func(n *node) func() {
		end := n.inject([]string{rule}, paths...)
		return func() { end() }
	}
}

// limitFileSize makes every write to a file fail, and needs no privilege.
func limitFileSize(n *node) (end func()) {
	var before unix.Rlimit
	n.site.must(unix.Prlimit(n.cmd.Process.Pid, unix.RLIMIT_FSIZE, nil, &before))
	n.site.must(unix.Prlimit(n.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 100, Max: before.Max}, nil))
	return func() { n.site.must(unix.Prlimit(n.cmd.Process.Pid, unix.RLIMIT_FSIZE, &before, nil)) }
}

var storeFaults = []fault{
	{"full disk", func(t *testing.T) (*site, startFault) {
		v := smallVolume(t)
		return newSite(t, settings{Store: filepath.Join(v.path, "data")}), func(*node) func() { return v.fill() }
	}, "free some disk space"},
	{"failed write", func(t *testing.T) (*site, startFault) {
		return newSite(t, settings{}), limitFileSize
	}, "check the disk"},
	{"failed sync", func(t *testing.T) (*site, startFault) {
		s := newSite(t, settings{})
		return s, injecting(syncCalls+":error=EIO", filepath.Join(s.Store, "postroom.db-wal"))
	}, "check the disk"},
}

func TestAFaultOfTheStoreAcknowledgesNothing(t *testing.T) {
	t.Parallel()
	for _, f := range storeFaults {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			s, begin := f.prepare(t)
			n := s.start()
			_, release := s.holdOrdered()
			end := begin(n)
			release() // a delivery succeeds, and cannot be recorded

			var again []func()
			for _, plans := range [][]plan{eachRoute(), slices.Repeat([]plan{{"bulk", 200}}, 600), {{"files", 5 << 20}}} {
				posted, body := s.offer(postStandard, plans)
				if status := s.post(t.Context(), posted, body, posted.name); status != http.StatusServiceUnavailable {
					t.Fatalf("a post of %d bytes got status %d", len(body), status)
				}
				dropped, file := s.offer(dropStandard, plans)
				s.drop(dropped, file)
				n.awaitLog("stays in its folder", dropped.name+".xml")
				if s.taken(dropped) {
					t.Fatalf("a file of %d bytes has left its folder", len(file))
				}
				again = append(again, func() {
					s.postUntilAnswered(posted, body)
					s.await(dropped.name+" is taken", func() bool { return s.taken(dropped) })
				})
			}
			n.awaitLog("cannot store a request", s.Store, f.says)
			n.awaitLog("stays in its folder", s.Store, f.says)

			end()
			for _, send := range again {
				send()
			}
			s.finish()
		})
	}
}

func TestRecoveryOnAFullDiskFailsWithoutHarm(t *testing.T) {
	t.Parallel()
	v := smallVolume(t)
	s := newSite(t, settings{Store: filepath.Join(v.path, "data")})
	n := s.start()
	s.holdOrdered()
	n.kill()
	free := v.fill()

	output, err := exec.CommandContext(t.Context(), s.binary, "run", "--until-idle", "--config", s.config).CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 2 || !strings.Contains(string(output), "free some disk space") {
		t.Errorf("starting on a full disk: %v\n%s", err, output)
	}
	free()
	s.start()
	s.finish()
}

// If its staging could fill the disk, there would be no room to sweep it away.
func TestAFileTooLargeForTheDiskHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	v := smallVolume(t)
	s := newSite(t, settings{Store: filepath.Join(v.path, "data")})
	v.resize("112m")
	n := s.start()
	// It fails at its first document, and so goes into the store as it is.
	huge, body := s.offer(dropStandard, append([]plan{{invalid, 200}}, slices.Repeat([]plan{{"bulk", 8 << 20}}, 14)...))
	s.drop(huge, body)
	n.awaitLog("stays in its folder", huge.name+".xml", "space")
	for range 3 {
		s.postUntilAnswered(s.offer(postStandard, eachRoute()))
		s.dropAndWait(s.offer(dropStandard, eachRoute()))
	}
	s.await("the others are delivered", func() bool { return s.status().Queued == 0 })
	if s.taken(huge) {
		t.Fatal("the file has left its folder")
	}
	v.resize("256m")
	s.finish()
}

var destinationFaults = []fault{
	{"full disk", func(t *testing.T) (*site, startFault) {
		v := smallVolume(t)
		return newSite(t, settings{Out: v.path}), func(*node) func() { return v.fill() }
	}, "no space left on device"},
	{"failed sync", func(t *testing.T) (*site, startFault) {
		s := newSite(t, settings{})
		return s, injecting(syncCalls+":error=EIO", s.Out+"/files", s.Out+"/named", s.Out+"/batches", s.Out+"/journal/journal.txt")
	}, "input/output error"},
}

func TestAFaultOfADestinationDelaysItsMessages(t *testing.T) {
	t.Parallel()
	for _, f := range destinationFaults {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			s, begin := f.prepare(t)
			n := s.start()
			s.postUntilAnswered(s.offer(postStandard, eachRoute()))
			s.drain()
			end := begin(n)
			s.postUntilAnswered(s.offer(postStandard, slices.Repeat(eachRoute(), 40)))
			for _, p := range ports {
				if !p.http {
					n.awaitLog("sending failed", `"port":"`+p.name+`"`, f.says)
				}
			}
			s.glance()
			end()
			s.finish()
		})
	}
}

var faultRounds = flag.Int("fault-rounds", 2, "how many engines TestPassingFaultsUnderLoad uses up")

// Faults here come and go within one piece of work, and each engine is killed among them.
func TestPassingFaultsUnderLoad(t *testing.T) {
	t.Parallel()
	s := newSite(t, settings{})
	stopLoad := s.load(10 * time.Millisecond)
	injected := 0
	for range *faultRounds {
		n := s.start()
		end := n.inject([]string{
			syncCalls + ":error=EIO:when=" + s.every(8),
			"pwrite64:error=ENOSPC:when=" + s.every(2000),
			"renameat,renameat2,unlinkat:error=EIO:when=" + s.every(20),
		})
		s.awaitAnswers(12)
		n.kill()
		injected += end()
		s.glance()
	}
	if injected == 0 {
		t.Error("no call was made to fail")
	}
	s.start()
	stopLoad()
	s.finish()
	t.Logf("%d system calls failed", injected)
}

// every tells strace to take about each nth call of each thread, from a random one on.
func (s *site) every(n int) string {
	return fmt.Sprintf("%d+%d", 1+s.random.IntN(n), n+s.random.IntN(n))
}
