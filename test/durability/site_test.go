//go:build linux

package durability

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"text/template"
	"time"

	"github.com/postroom-io/postroom/internal/testkit"
)

var seed = flag.Uint64("seed", 1, "the seed of the load and of the faults")

// patience bounds every wait. It is long because only a failing test meets it.
const patience = 90 * time.Second

// settings fill in testdata/postroom.yaml.tmpl. Folders left empty are temporary ones.
type settings struct {
	Store, In, Out string
	// Transport serves the folders, and Server holds its further keys.
	Transport, Server string
	Stopped           bool

	Schemas, Partner string
	// Secret is in each URL's path, so that no other test takes a post that was
	// meant for a dead node's port.
	Secret string
}

// site is an application with its nodes, its senders and its destinations.
type site struct {
	*testing.T
	settings
	ledger
	binary, config string
	random         *mathrand.Rand
	client         *http.Client

	// onOrdered, if set, runs before the partner answers a request from the ordered port.
	onOrdered atomic.Pointer[func(node string)]
	// drops is held by senders while they touch the drop folders.
	drops sync.RWMutex

	mu     sync.Mutex
	nodes  []*node
	posted map[string][]arrival
	// files holds each output file as it was first seen, by port and name.
	files map[string]map[string][]arrival
}

func newSite(t *testing.T, given settings) *site {
	home := t.TempDir()
	s := &site{
		T: t, settings: given, binary: testkit.Binary(t), config: filepath.Join(home, "postroom.yaml"),
		random: mathrand.New(mathrand.NewPCG(*seed, 0)), client: &http.Client{Transport: &http.Transport{}},
		posted: map[string][]arrival{}, files: map[string]map[string][]arrival{},
	}
	s.Store, s.In, s.Out = cmp.Or(s.Store, home+"/data"), cmp.Or(s.In, home+"/in"), cmp.Or(s.Out, home+"/out")
	s.Transport, s.Secret = cmp.Or(s.Transport, "file"), rand.Text()
	var err error
	s.Schemas, err = filepath.Abs("testdata/schemas")
	s.must(err)
	for _, at := range []location{dropStandard, dropRecoverable} {
		s.must(os.MkdirAll(s.folder(at), 0o777))
		s.must(errors.Join(os.Chmod(s.folder(at), 0o777), syncFolder(s.In))) // an SFTP server may be another user
	}
	partner := httptest.NewServer(http.HandlerFunc(s.receive))
	t.Cleanup(partner.Close)
	t.Cleanup(s.showLogs)
	s.Partner = partner.URL
	s.configure()
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) configure() {
	var text bytes.Buffer
	s.must(template.Must(template.ParseFiles("testdata/postroom.yaml.tmpl")).Execute(&text, s.settings))
	s.must(os.WriteFile(s.config, text.Bytes(), 0o666))
}

func (s *site) folder(at location) string { return filepath.Join(s.In, string(at)) }

// receive is the partner to whom the HTTP ports send.
func (s *site) receive(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil { // HTTP itself has told the partner that this is not whole
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	p := portNamed(strings.TrimPrefix(r.URL.Path, "/"))
	arrivals := p.read(r.Header.Get("Postroom-Message-Id"), body)
	s.mu.Lock()
	s.posted[p.name] = append(s.posted[p.name], arrivals...)
	s.mu.Unlock()
	if hook := s.onOrdered.Load(); hook != nil && p.name == "ordered" {
		(*hook)(r.Header.Get("Node"))
	}
}

// await polls until something is so.
func (s *site) await(what string, so func() bool) {
	s.Helper()
	for began := time.Now(); !so(); time.Sleep(min(time.Millisecond+time.Since(began)/20, 250*time.Millisecond)) {
		if s.Failed() {
			s.FailNow()
		}
		if time.Since(began) > patience {
			s.Fatalf("gave up waiting until %s:\n%s", what, s.command("status"))
		}
	}
}

// awaitAnswers waits until senders have learned the outcome of n more interchanges.
func (s *site) awaitAnswers(n int) {
	s.Helper()
	n += s.answers()
	s.await("senders get answers", func() bool { return s.answers() >= n })
}

// command runs an operator's command. Status 1 only says that something is suspended.
func (s *site) command(args ...string) []byte {
	s.Helper()
	output, err := exec.Command(s.binary, append(args, "--config", s.config)...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return output
	} else if ok {
		err = fmt.Errorf("postroom %s: %w: %s", strings.Join(args, " "), err, exit.Stderr)
	}
	s.must(err)
	return output
}

type status struct {
	Queued int
	Causes []cause
}

type cause struct{ Port, Code, Reason string }

func (s *site) status() (status status) {
	s.must(json.Unmarshal(s.command("status", "--json"), &status))
	return status
}

func (s *site) drain() {
	s.Helper()
	s.await("the drop folders are empty", func() bool { return s.count(s.In, "drop-*/*") == 0 })
	s.await("the queues are empty", func() bool { return s.status().Queued == 0 })
}

func (s *site) count(folder, pattern string) int {
	found, err := filepath.Glob(filepath.Join(folder, pattern))
	s.must(err)
	return len(found)
}

// holdOrdered has the partner keep the ordered port's next request waiting. It
// returns the name of the node that made it, which thus has a claim in hand.
func (s *site) holdOrdered() (sender string, release func()) {
	s.Helper()
	var caught atomic.Pointer[string]
	held, release := context.WithCancel(s.Context())
	hook := func(node string) {
		if caught.CompareAndSwap(nil, &node) {
			<-held.Done()
		}
	}
	s.onOrdered.Store(&hook)
	s.postUntilAnswered(s.offer(postStandard, slices.Repeat(eachRoute(), 3)))
	s.await("the ordered port sends", func() bool { return caught.Load() != nil })
	return *caught.Load(), release
}
