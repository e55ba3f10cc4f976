// Package adaptertest plays the engine's part in the tests of a transport.
package adaptertest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// Region is the one user property that Setup knows.
var Region = message.Definition{Name: message.NewName("urn:test", "Region")}

// Setup resolves paths against dir.
func Setup(dir string) adapter.Setup {
	return adapter.Setup{Dir: dir, Property: func(name string) (message.Name, error) {
		if name != "Region" {
			return message.Name{}, fmt.Errorf("there is no property %s", name)
		}
		return Region.Name, nil
	}, Declared: func() []message.Definition { return []message.Definition{Region} }}
}

// Prepare fails the test if the settings have an error.
func Prepare(t testing.TB, config adapter.Config) {
	t.Helper()
	for _, problem := range config.Prepare(Setup(t.TempDir())) {
		if !problem.Warning {
			t.Fatalf("%s: %s", problem.Key, problem.Message)
		}
	}
}

// Env logs to the test's output.
func Env(t testing.TB) adapter.Env {
	return adapter.Env{Name: "test", Log: slog.New(slog.NewTextHandler(t.Output(), nil)), TempDir: t.TempDir(), Alone: true}
}

// Received is an item that a Store committed.
type Received struct {
	Source, Body, Charset string
	Context               message.Context
	Suspended             bool
}

// Store keeps the contract of adapter.Sink in memory. It accepts well-formed
// XML, or anything if PassThrough is set.
type Store struct {
	PassThrough bool
	// BeforeConfirm, BeforeCommit and AfterCommit, if set, can disturb or fail an item.
	BeforeConfirm, BeforeCommit, AfterCommit func(*adapter.Item) error

	mu       sync.Mutex
	received []Received
	receipts map[string]adapter.Answer
	offers   int
}

// Sink is an adapter.Sink.
func (s *Store) Sink(_ context.Context, item *adapter.Item) (adapter.Answer, error) {
	body, err := io.ReadAll(item.Reader())
	if err != nil {
		return adapter.Answer{}, err
	}
	fault := scan(string(body))
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.offers++
	}()
	if item.MayGrow && fault != nil {
		return adapter.Answer{Verdict: adapter.Incomplete, EndsEarly: fault.Code == message.Truncated}, nil
	}
	answer := adapter.Answer{Verdict: adapter.Accepted, Found: 1, Published: 1}
	if fault != nil && !s.PassThrough {
		if answer = (adapter.Answer{Verdict: adapter.Refused, Failure: fault}); !item.SuspendFailed {
			return answer, nil
		}
	}
	confirm := func(item *adapter.Item) error {
		if item.Confirm == nil {
			return nil
		}
		return item.Confirm()
	}
	commit := func(item *adapter.Item) error {
		answer = s.commit(item, string(body), answer)
		return nil
	}
	for _, step := range []func(*adapter.Item) error{s.BeforeConfirm, confirm, s.BeforeCommit, commit, s.AfterCommit} {
		if step != nil {
			if err := step(item); err != nil {
				return adapter.Answer{}, err
			}
		}
	}
	return answer, nil
}

func (s *Store) commit(item *adapter.Item, body string, answer adapter.Answer) adapter.Answer {
	s.mu.Lock()
	defer s.mu.Unlock()
	if first, found := s.receipts[item.Receipt]; found && item.Receipt != "" {
		first.Repeat = true
		return first
	}
	if s.receipts == nil {
		s.receipts = map[string]adapter.Answer{}
	}
	answer.Interchange, answer.Digest = message.NewID(), item.Digest
	s.receipts[item.Receipt] = answer
	s.received = append(s.received, Received{item.Source, body, item.Charset, item.Context, answer.Failure != nil})
	return answer
}

func scan(body string) *message.Failure {
	scanner := xmlscan.New(strings.NewReader(body), xmlscan.Options{})
	defer scanner.Close()
	for kind := scanner.Next(); kind != xmlscan.Done; {
		kind = scanner.Next()
	}
	failure, _ := errors.AsType[*message.Failure](xmldoc.ScanError(scanner.Err()))
	return failure
}

// Received lists what has been committed, in order.
func (s *Store) Received() []Received {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.received)
}

// Offers counts the items that have been answered.
func (s *Store) Offers() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.offers
}

// Holds fails the test unless exactly these bodies have been committed.
func (s *Store) Holds(t testing.TB, want ...string) {
	t.Helper()
	var got []string
	for _, r := range s.Received() {
		got = append(got, r.Body)
	}
	if diff := cmp.Diff(want, got, cmpopts.SortSlices(strings.Compare), cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("the store differs (-want +got):\n%.2000s", diff)
	}
}

// Run runs a receiver until the test ends, or until stop is called.
func Run(t testing.TB, receiver adapter.Receiver, sink adapter.Sink) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := receiver.Receive(ctx, sink); err != nil {
			t.Error(err)
		}
	})
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

// Message returns a new outbound message.
func Message(body string, properties ...message.Property) adapter.Outbound {
	return adapter.Outbound{
		ID: message.NewID(), Properties: message.Context(properties), Size: int64(len(body)),
		Open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(body)), nil },
	}
}

// Expect fails the test unless the results have these statuses.
func Expect(t testing.TB, results []adapter.Result, want ...adapter.Status) {
	t.Helper()
	if !slices.EqualFunc(results, want, func(r adapter.Result, s adapter.Status) bool { return r.Status == s }) {
		t.Fatalf("results are %+v, want statuses %v", results, want)
	}
}

// Files maps each file in a folder, hidden ones too, to its content.
func Files(t testing.TB, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if !errors.Is(err, os.ErrNotExist) {
			files[entry.Name()] = string(content)
		}
	}
	return files
}

// FolderHolds fails the test unless a folder has exactly these files.
func FolderHolds(t testing.TB, dir string, want map[string]string) {
	t.Helper()
	if diff := cmp.Diff(want, Files(t, dir), cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("the folder differs (-want +got):\n%.2000s", diff)
	}
}

// Write creates or replaces a file.
func Write(t testing.TB, dir, name, content string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}
