package engine_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/builtin"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/engine"
	"github.com/postroom-io/postroom/internal/testkit"
)

// app is an application in a folder of its own, with the schemas in testdata.
type app struct {
	*testing.T
	dir string
	// head is the start of postroom.yaml.
	head string
}

const (
	dropFolder  = "receive: {orders: {locations: {drop: {file: {folder: in}}}}}\n"
	recoverable = "receive: {orders: {locations: {drop: {file: {folder: in}, pipeline: {recoverable: true, validate: true}}}}}\n"
)

func newApp(t *testing.T, settings string, args ...any) *app {
	t.Helper()
	t.Parallel()
	a := &app{T: t, dir: t.TempDir(), head: "console: off\ntimezone: UTC\nschemas: [schemas]\n"}
	a.check(os.CopyFS(a.path("schemas"), os.DirFS("testdata")))
	a.configure(settings, args...)
	return a
}

func (a *app) check(err error) {
	a.Helper()
	if err != nil {
		a.Fatal(err)
	}
}

func (a *app) equal(want, got any) {
	a.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		a.Fatalf("(-want +got):\n%s", diff)
	}
}

func (a *app) contains(text, want string) {
	a.Helper()
	if !strings.Contains(text, want) {
		a.Fatalf("%q is not in:\n%s", want, text)
	}
}

func (a *app) path(name string) string { return filepath.Join(a.dir, name) }

// write puts a file in place in one step.
func (a *app) write(name, text string) { a.Helper(); testkit.WriteFile(a, a.dir, name, text) }

func (a *app) configure(settings string, args ...any) {
	a.Helper()
	if len(args) > 0 {
		settings = fmt.Sprintf(settings, args...)
	}
	a.write("postroom.yaml", a.head+settings)
}

// files returns the contents of a folder's finished files, by name.
func (a *app) files(folder string) map[string]string {
	contents := map[string]string{}
	paths, _ := filepath.Glob(a.path(folder + "/[^.]*.xml"))
	for _, path := range paths {
		if data, err := os.ReadFile(path); err == nil {
			contents[filepath.Base(path)] = string(data)
		}
	}
	return contents
}

// orders returns the IDs of the orders in a folder, sorted.
func (a *app) orders(folder string) string {
	var ids []string
	for _, body := range a.files(folder) {
		ids = append(ids, orderIDs(body)...)
	}
	slices.Sort(ids)
	return strings.Join(ids, " ")
}

func (a *app) command(args ...string) *exec.Cmd { return testkit.Command(a, a.dir, args...) }

// postroom runs a command that must succeed, and returns its standard output.
func (a *app) postroom(args ...string) string {
	a.Helper()
	var stderr strings.Builder
	cmd := a.command(args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		a.Fatalf("postroom %v: %v\n%s%s", args, err, stdout, &stderr)
	}
	return string(stdout)
}

// pass drops the inputs, and runs the engine until it is idle.
func (a *app) pass(inputs ...string) (summary engine.Summary) {
	a.Helper()
	for i, input := range inputs {
		a.write(fmt.Sprintf("in/%d.xml", i), input)
	}
	a.check(json.Unmarshal([]byte(a.postroom("run", "--until-idle", "--json")), &summary))
	return summary
}

// status reads the store as another process.
func (a *app) status() *box.Status {
	a.Helper()
	loaded, _ := config.Load(a.path("postroom.yaml"), builtin.Parts)
	store, err := box.OpenExisting(a.Context(), loaded.Store)
	a.check(err)
	defer store.Close()
	status, err := store.Status(a.Context())
	a.check(err)
	return status
}

func (a *app) eventually(what string, done func() bool) {
	a.Helper()
	testkit.Eventually(a, what, done)
}

func (a *app) awaitOrders(folder, want string) {
	a.Helper()
	a.eventually(folder+" holds "+want, func() bool { return a.orders(folder) == want })
}

func (a *app) start(args ...string) *testkit.Engine {
	a.Helper()
	if runtime.GOOS == "windows" {
		a.Skip("the engine is steered by signals here")
	}
	n := testkit.StartEngine(a, a.command(append([]string{"run"}, args...)...))
	n.AwaitLog("engine started", 1)
	return n
}

// partner is an HTTP destination.
type partner struct {
	URL      string
	mu       sync.Mutex
	requests []request
}

type request struct {
	order  string
	header http.Header
	at     time.Time
}

// newPartner answers with the status that answer gives for an order's nth attempt.
func newPartner(t *testing.T, answer func(r *http.Request, order string, attempt int) int) *partner {
	p, attempts := &partner{}, map[string]int{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		order := strings.Join(orderIDs(string(body)), "+")
		p.mu.Lock()
		p.requests = append(p.requests, request{order, r.Header, time.Now()})
		attempts[order]++
		attempt := attempts[order]
		p.mu.Unlock()
		w.WriteHeader(answer(r, order, attempt))
	}))
	t.Cleanup(server.Close)
	p.URL = server.URL
	return p
}

func always(status int) func(*http.Request, string, int) int {
	return func(*http.Request, string, int) int { return status }
}

func (p *partner) all() []request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

// seen lists the orders of all requests, as they came.
func (p *partner) seen() string {
	var orders []string
	for _, r := range p.all() {
		orders = append(orders, r.order)
	}
	return strings.Join(orders, " ")
}

// listensAt waits for an HTTP location, and returns where it listens.
func listensAt(n *testkit.Engine) string {
	return n.AwaitMatch(`msg=listening .*url=http://([0-9.:]+)`)
}

// post returns the status, or 0 if nothing listens.
func post(address, body string) int {
	response, err := http.Post("http://"+address+"/", "text/xml", strings.NewReader(body))
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

// order reads "7" as order 7 from the EU, "7:US" as from the US, and "7:EU:x" as with that total.
func order(spec string) string {
	parts := strings.Split(spec, ":")
	parts = append(parts, []string{"", "EU", "1"}[len(parts):]...)
	return fmt.Sprintf("<Order><Id>%s</Id><Region>%s</Region><Total>%s</Total></Order>", parts[0], parts[1], parts[2])
}

// batch is an envelope from Northwind, whose trailer says Final.
func batch(specs ...string) string {
	var body strings.Builder
	for _, spec := range specs {
		body.WriteString(order(spec) + "\n")
	}
	return "<Batch><Sender>Northwind</Sender><Body>\n" + body.String() + "</Body><Trailer>Final</Trailer></Batch>"
}

func numbered(n int) []string {
	specs := make([]string, n)
	for i := range specs {
		specs[i] = fmt.Sprintf("%05d", i+1)
	}
	return specs
}

var idPattern = regexp.MustCompile(`<Id>(.*?)</Id>`)

func orderIDs(body string) (ids []string) {
	for _, match := range idPattern.FindAllStringSubmatch(body, -1) {
		ids = append(ids, match[1])
	}
	return ids
}
