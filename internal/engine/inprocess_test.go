package engine_test

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/adapter/discard"
	"github.com/postroom-io/postroom/internal/builtin"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/engine"
	"github.com/postroom-io/postroom/internal/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// ledger is a transport that records which port sent what, and how often each was started.
type ledger struct {
	discard.Config `yaml:"-"`
	Label          string `yaml:"label"`
	// Takes is the most that one call sends. It leaves the rest untried.
	Takes int `yaml:"takes"`
}

var ledgers sync.Map // of an application's folder to its *entries

type entries struct {
	mu            sync.Mutex
	sent, started []string
}

func (e *entries) add(list *[]string, port string, n int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	*list = append(*list, slices.Repeat([]string{port}, n)...)
}

func (e *entries) get(list *[]string) []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(*list)
}

type ledgerSender struct {
	adapter.Sender
	port    string
	takes   int
	entries *entries
}

func (l *ledger) NewSender(env adapter.Env) (adapter.Sender, error) {
	found, _ := ledgers.Load(filepath.Dir(env.StateDir))
	e := found.(*entries)
	e.add(&e.started, env.Name, 1)
	sender, err := l.Config.NewSender(env)
	return ledgerSender{sender, env.Name, l.Takes, e}, err
}

func (s ledgerSender) Send(ctx context.Context, batch []adapter.Outbound, ordered bool) []adapter.Result {
	taken := min(cmp.Or(s.takes, len(batch)), len(batch))
	s.entries.add(&s.entries.sent, s.port, taken)
	untried := slices.Repeat([]adapter.Result{{Status: adapter.Untried}}, len(batch)-taken)
	return append(s.Sender.Send(ctx, batch[:taken], ordered), untried...)
}

// open gives the application an engine within the test's own process, where leaks show.
func (a *app) open() (*engine.Engine, *entries) {
	a.Helper()
	recorded := new(entries)
	ledgers.Store(a.dir, recorded)
	loaded, err := config.Load(a.path("postroom.yaml"), append(slices.Clone(builtin.Parts), config.NewPart("ledger", "", new(ledger))))
	a.check(err)
	e, err := engine.Open(a.Context(), loaded, engine.Options{Node: "test", Log: slog.New(slog.NewTextHandler(a.Output(), nil))})
	a.check(err)
	a.Cleanup(func() { a.check(e.Close()) })
	return e, recorded
}

func (a *app) run(e *engine.Engine) {
	ended := make(chan error)
	go func() { ended <- e.Run(a.Context(), engine.NamedInputs{}) }()
	a.Cleanup(func() { a.check(<-ended) })
	a.eventually("the engine is ready", func() bool { return e.Ready() == nil })
}

func TestTheMoreUrgentPortGoesFirst(t *testing.T) {
	for name, c := range map[string]struct {
		messages int
		urgent   string
	}{
		"a backlog":            {5000, "ledger: {}"},
		"slow stages":          {500, "ledger: {}, pipeline: {assemble: true, encode: [zip, gzip]}"},
		"messages handed back": {500, "ledger: {takes: 20}"},
	} {
		t.Run(name, func(t *testing.T) {
			messages := c.messages
			a := newApp(t, dropFolder+`send:
  later:  {filter: exists Region, priority: 9, ledger: {}}
  urgent: {filter: exists Region, priority: 1, %s}`, c.urgent)
			e, recorded := a.open()
			e.NeverTakeATurn()
			a.run(e)
			a.write("in/a.xml", batch(numbered(messages)...))
			a.eventually("all is sent", func() bool { return len(recorded.get(&recorded.sent)) == 2*messages })
			if first := slices.Index(recorded.get(&recorded.sent), "later"); first != messages {
				t.Errorf("the other port began after %d of the urgent one's messages", first)
			}
		})
	}
}

func TestAReloadRestartsOnlyWhatChanged(t *testing.T) {
	const ports = dropFolder + `send:
  same:      {filter: exists Region, ledger: {}}
  refiltered: {filter: %s, ledger: {}, pipeline: {assemble: %t}}
  moved:     {filter: exists Region, ledger: {label: %s}}`
	a := newApp(t, ports, `Region == "US"`, false, "here")
	e, recorded := a.open()
	a.run(e)
	await := func(list *[]string, want string) {
		a.Helper()
		a.eventually(want, func() bool { return strings.Join(slices.Sorted(slices.Values(recorded.get(list))), " ") == want })
	}
	await(&recorded.started, "moved refiltered same")
	a.configure(ports, `Region == "EU"`, true, "there")
	a.check(e.Reload(a.Context()))
	a.write("in/a.xml", batch("1"))
	await(&recorded.sent, "moved refiltered same")
	await(&recorded.started, "moved moved refiltered same")
}

func TestEveryKindOfWorkEndsWithTheEngine(t *testing.T) {
	partner := newPartner(t, always(http.StatusServiceUnavailable))
	address := testkit.FreeAddress(t)
	a := newApp(t, `receive: {orders: {route_failed: true, locations: {drop: {file: {folder: in}, pipeline: {recoverable: true, validate: true}}, web: {http: {listen: "%s"}}}}}
send:
  files:   {filter: exists Region, file: {folder: out}}
  batches: {filter: exists Region, ledger: {}, pipeline: {envelopes: [Batch], encode: gzip}, batch: {count: 2}}
  web:     {filter: exists Region, ordered: true, http: {url: "%s"}}
  errors:  {filter: exists ErrorReport.ErrorType, ledger: {}}`, address, partner.URL)
	e, recorded := a.open()
	a.run(e)
	a.write("in/a.xml", batch("1", "2:EU:x"))
	a.equal(http.StatusAccepted, post(address, batch("3")))
	http.DefaultClient.CloseIdleConnections()
	a.awaitOrders("out", "1 3")
	a.eventually("the batch and the error are sent", func() bool { return len(recorded.get(&recorded.sent)) == 2 && partner.seen() != "" })
}
