package ops_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/builtin"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/ops"
	"github.com/postroom-io/postroom/internal/testkit"
)

const (
	euOrder    = `<Order id="1" region="EU" total="10"/>`
	largeOrder = `<Order id="2" region="EU" total="5000.0"/>`
	usOrder    = `<Order id="3" region="US" total="30"/>`
	badOrder   = "<Order id=\"4\" region=\"EU\">\n<Quantity>a dozen</Quantity>\n</Order>"
)

func batch(documents ...string) string {
	return "<Batch sender=\"acme\">\n" + strings.Join(documents, "\n") + "\n</Batch>"
}

// site is a copy of the application in testdata, worked with the real binary.
type site struct {
	testing.TB
	dir string
}

func newSite(t testing.TB) site {
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	s := site{t, t.TempDir()}
	s.check(os.CopyFS(s.dir, os.DirFS("testdata")))
	return s
}

func (s site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s site) equal(what string, got, want any) {
	s.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		s.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// says compares with runs of white space counted as one, so that it does not mind a column's width.
func (s site) says(output string, phrases ...string) {
	s.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(strings.Join(strings.Fields(output), " "), phrase) {
			s.Errorf("%q is missing from:\n%s", phrase, output)
		}
	}
}

func (s site) write(name, text string) { s.Helper(); testkit.WriteFile(s, s.dir, name, text) }

func (s site) read(name string) string {
	s.Helper()
	data, err := os.ReadFile(filepath.Join(s.dir, name))
	s.check(err)
	return string(data)
}

func (s site) configure(old, replacement string) {
	s.Helper()
	text := s.read("postroom.yaml")
	if !strings.Contains(text, old) {
		s.Fatalf("the configuration has no %q", old)
	}
	s.write("postroom.yaml", strings.Replace(text, old, replacement, 1))
}

func (s site) command(args ...string) *exec.Cmd { return testkit.Command(s, s.dir, args...) }

// exits runs a command that must end with that status.
func (s site) exits(status int, args ...string) (stdout, stderr string) {
	s.Helper()
	var out, log bytes.Buffer
	cmd := s.command(args...)
	cmd.Stdout, cmd.Stderr = &out, &log
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		s.Fatalf("postroom %q: %v, want status %d\n%s%s", args, err, status, &out, &log)
	}
	return out.String(), log.String()
}

func (s site) run(args ...string) string {
	s.Helper()
	stdout, _ := s.exits(0, args...)
	return stdout
}

func (s site) refuses(phrase string, args ...string) {
	s.Helper()
	_, stderr := s.exits(2, args...)
	s.says(stderr, phrase)
}

// all runs a command with --json and decodes each line.
func all[T any](s site, args ...string) (values []T) {
	s.Helper()
	for decoder := json.NewDecoder(strings.NewReader(s.run(append(args, "--json")...))); ; {
		var value T
		err := decoder.Decode(&value)
		if errors.Is(err, io.EOF) {
			return values
		}
		s.check(err)
		values = append(values, value)
	}
}

func one[T any](s site, args ...string) T {
	s.Helper()
	values := all[T](s, args...)
	if len(values) != 1 {
		s.Fatalf("postroom %q gave %d results, want one", args, len(values))
	}
	return values[0]
}

func (s site) receive(location, name, text string) {
	s.Helper()
	s.write(name, text)
	s.run("run", "--until-idle", "--location", location, name)
}

func (s site) drain() { s.Helper(); s.run("run", "--until-idle") }

func (s site) status() ops.Status { s.Helper(); return one[ops.Status](s, "status") }

func (s site) suspended() string {
	s.Helper()
	return one[ops.Summary](s, "messages", "--state", "suspended").ID.String()
}

// orderIDs lists the OrderId of what a search finds, oldest first.
func (s site) orderIDs(args ...string) string {
	s.Helper()
	var ids []string
	for _, m := range all[ops.Summary](s, append([]string{"messages", "--oldest-first"}, args...)...) {
		ids = append(ids, m.Promoted["urn:p#OrderId"])
	}
	return strings.Join(ids, " ")
}

// sent returns the bodies in a port's folder, sorted.
func (s site) sent(port string) (bodies []string) {
	s.Helper()
	files, _ := filepath.Glob(filepath.Join(s.dir, "out", port, "*.xml"))
	for _, file := range files {
		bodies = append(bodies, s.read(filepath.Join("out", port, filepath.Base(file))))
	}
	slices.Sort(bodies)
	return bodies
}

// startEngine runs one until the test ends.
func (s site) startEngine(args ...string) {
	s.Helper()
	testkit.StartEngine(s, s.command(append([]string{"run"}, args...)...))
	s.await("the engine", func() bool { return s.status().Running })
}

func (s site) await(what string, happened func() bool) {
	s.Helper()
	testkit.Eventually(s, what, happened)
}

// operator opens the application in this process, as the console does.
func (s site) operator() *ops.Operator {
	s.Helper()
	app, err := config.Load(filepath.Join(s.dir, "postroom.yaml"), builtin.Parts)
	s.check(err)
	store, err := box.Open(s.Context(), app.Store)
	s.check(err)
	s.Cleanup(func() { s.check(store.Close()) })
	return ops.New(store, func() *config.App { return app })
}
