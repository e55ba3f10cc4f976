package box

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/testkit"
)

// server is shared by the tests that do not stop it.
var server struct {
	sync.Mutex
	*testkit.Postgres
}

func TestMain(m *testing.M) {
	status := m.Run()
	if server.Postgres != nil {
		server.Close()
	}
	os.Exit(status)
}

func postgresAddress(t testing.TB) string {
	server.Lock()
	defer server.Unlock()
	if server.Postgres == nil {
		server.Postgres = testkit.NewPostgres(t)
	}
	return server.NewDatabase(t)
}

func sqliteAddress(t testing.TB) string { return filepath.Join(t.TempDir(), "data ?#%") }

var databases = []struct {
	name    string
	address func(testing.TB) string
}{{"sqlite", sqliteAddress}, {"postgres", postgresAddress}}

// onBoth runs a test on each database, and then checks the store's invariants.
func onBoth(t *testing.T, test func(*fixture)) {
	t.Parallel()
	for _, database := range databases {
		t.Run(database.name, func(t *testing.T) {
			t.Parallel()
			f := start(t, database.address(t))
			test(f)
			f.checkInvariants()
		})
	}
}

// fixture is an engine on a store.
type fixture struct {
	testing.TB
	*Node
	*Store
	address string
	ctx     context.Context
	stop    func()
}

// testTiming looks often, but is as slow as ever to give a node up.
var testTiming = timing{beat: 200 * time.Millisecond, watch: 50 * time.Millisecond, trust: time.Minute, dead: 2 * time.Minute}

func start(t testing.TB, address string) *fixture { return startAt(t, address, testTiming) }

func startAt(t testing.TB, address string, pace timing) *fixture {
	t.Helper()
	f := &fixture{TB: t, address: address, ctx: t.Context()}
	var err error
	f.Store, err = Open(f.ctx, address)
	f.must(err)
	f.Node, err = f.join(f.ctx, NodeOptions{Name: "node", ConfigHash: "hash"}, pace)
	f.must(err)
	f.stop = sync.OnceFunc(func() {
		if err := f.Node.Close(); err != nil {
			t.Errorf("closing the node: %v", err)
		}
		if err := f.Store.Close(); err != nil {
			t.Errorf("closing the store: %v", err)
		}
	})
	t.Cleanup(func() { f.stop() })
	return f
}

// crash stops the node without a word to the store.
func (f *fixture) crash() {
	f.freeze()
	f.must(f.release())
	f.must(f.Store.Close())
}

// freeze stops the node's background work, heartbeats included.
func (f *fixture) freeze() {
	f.Node.stop()
	f.workers.Wait()
	f.stop = func() { f.Store.Close() }
}

// restart replaces the node. On PostgreSQL it does not wait to be sure that a crashed one is dead.
func (f *fixture) restart() {
	f.stop()
	*f = *start(f.TB, f.address)
	f.sql("UPDATE node SET seen = 1 WHERE id <> ?", f.id)
	f.eventually("it is the only node", func() bool { return f.rowCount("node") == 1 })
	f.must(f.takeOver(f.ctx))
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) equal(what string, got, want any) {
	f.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.EquateComparable(message.Name{})); diff != "" {
		f.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func (f *fixture) eventually(what string, done func() bool) {
	f.Helper()
	testkit.Eventually(f, what, done)
}

func (f *fixture) await(what string, event <-chan struct{}) {
	f.Helper()
	select {
	case <-event:
	case <-time.After(time.Minute):
		f.Fatalf("gave up waiting for %s", what)
	}
}

func (f *fixture) sql(query string, args ...any) {
	f.Helper()
	f.must(f.write(f.ctx, func(t *tx) error { return t.run(query, args...) }))
}

func (f *fixture) rowCount(table string) (n int) {
	f.Helper()
	f.must(f.read(f.ctx).query("SELECT count(*) FROM " + table).scan(&n))
	return n
}

var (
	orderID = message.Definition{Name: message.NewName("urn:p", "OrderId"), Promoted: true}
	region  = message.Definition{Name: message.NewName("urn:p", "Region"), Promoted: true}
	total   = message.Definition{Name: message.NewName("urn:p", "Total"), Type: datatype.Decimal, Promoted: true}

	refused  = message.Failf(message.SendFailed, "the receiver refused it")
	operator = Audit{Actor: "ann", Action: "test", Target: "some"}
)

func intake(found int) Intake {
	return Intake{Interchange: &message.Interchange{ID: message.NewID()}, Port: "in", Location: "in/drop", Source: "/drop/a.xml", Found: found}
}

// order is a message whose body is also its OrderId.
func order(in Intake, sequence int, body string) *message.Message {
	return &message.Message{
		Interchange: in.Interchange, Sequence: sequence, Type: "urn:o#Order", Body: []byte(body),
		Context: message.Context{orderID.With(body[:min(len(body), 50)]), region.With([]string{"EU", "US", "Asia"}[sequence%3])},
	}
}

// bodies returns prefix1 to prefixN.
func bodies(prefix string, n int) (all []string) {
	for i := range n {
		all = append(all, fmt.Sprint(prefix, i+1))
	}
	return all
}

// prepare adds an order for each body, and does not commit.
func (f *fixture) prepare(in Intake, bodies []string, ports ...string) *Publication {
	f.Helper()
	p := f.Begin(f.ctx, in)
	for i, body := range bodies {
		f.must(p.Add(order(in, i+1, body), ports))
	}
	return p
}

func (f *fixture) publish(bodies []string, ports ...string) message.ID {
	f.Helper()
	result, err := f.prepare(intake(len(bodies)), bodies, ports...).Commit()
	f.must(err)
	return result.Interchange
}

// take claims and reads. The claim is nil if there was nothing.
func (f *fixture) take(port string, o ClaimOptions) (*Claim, []*Delivery) {
	f.Helper()
	c, err := f.Claim(f.ctx, port, o)
	f.must(err)
	return c, f.deliveries(c)
}

func (f *fixture) deliveries(c *Claim) (all []*Delivery) {
	f.Helper()
	if c == nil {
		return nil
	}
	for d, err := range c.Deliveries(f.ctx) {
		f.must(err)
		all = append(all, d)
	}
	return all
}

// takeWhenReady waits on the port's signal, as an engine does.
func (f *fixture) takeWhenReady(o ClaimOptions) (*Claim, []*Delivery) {
	f.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); f.await("work", f.Ready("out")) {
		if c, all := f.take("out", o); c != nil {
			return c, all
		}
	}
	f.Fatal("no work came")
	return nil, nil
}

func (f *fixture) body(m *Stored) string {
	f.Helper()
	body, err := io.ReadAll(m.Open(f.ctx))
	f.must(err)
	return string(body)
}

func (f *fixture) bodiesOf(deliveries []*Delivery) (all []string) {
	f.Helper()
	for _, d := range deliveries {
		all = append(all, f.body(&d.Stored))
	}
	return all
}

func (f *fixture) settle(c *Claim, rest Outcome) {
	f.Helper()
	c.MarkRest(rest)
	f.must(c.Settle(f.ctx))
}

// drain gives every delivery that can be claimed now the same outcome, and returns their bodies.
func (f *fixture) drain(port string, o ClaimOptions, outcome Outcome) (all []string) {
	f.Helper()
	for {
		c, deliveries := f.take(port, o)
		if c == nil {
			return all
		}
		all = append(all, f.bodiesOf(deliveries)...)
		f.settle(c, outcome)
	}
}

func (f *fixture) delivered(port string) []string {
	f.Helper()
	return f.drain(port, ClaimOptions{}, Sent())
}

func (f *fixture) status() *Status {
	f.Helper()
	status, err := f.Status(f.ctx)
	f.must(err)
	return status
}

func (f *fixture) get(id message.ID) *Entry {
	f.Helper()
	e, err := f.Get(f.ctx, id)
	f.must(err)
	return e
}

// count is the sum of a tally.
func (f *fixture) count(q Query) (n int, err error) {
	groups, err := f.Tally(f.ctx, q)
	for _, group := range groups {
		n += group.Count
	}
	return n, err
}

// changed checks the count that an action returns.
func (f *fixture) changed(want int) func(int, error) {
	return func(got int, err error) {
		f.Helper()
		f.must(err)
		f.equal("count", got, want)
	}
}

// checkInvariants holds the counters against the rows, and looks for a message with two deliveries in one queue.
func (f *fixture) checkInvariants() {
	f.Helper()
	r := f.read(f.ctx)
	rows, err := r.rows("chunk > 0")
	f.must(err)
	type place struct {
		chunk int64
		queue queue
	}
	actual, seen := tally{}, map[place]members{}
	for i, row := range rows {
		if row.state.waiting() || row.state == Suspended {
			actual.add(&rows[i], +1)
		}
		here := place{row.chunk, row.queue}
		if row.members.empty() || !seen[here].and(row.members).empty() {
			f.Errorf("a row of %v is empty or overlaps another", here)
		}
		seen[here] = seen[here].or(row.members)
	}
	counts, err := r.counts()
	f.must(err)
	stored := tally{}
	for _, c := range counts {
		if c.state.waiting() || c.state == Suspended {
			stored[c.counter] = c.n
		}
	}
	f.equal("counters", fmt.Sprint(stored), fmt.Sprint(actual))
	f.equal("negative counters", f.rowCount("tally WHERE n < 0"), 0)
	f.equal("deliveries with no chunk", f.rowCount("delivery WHERE chunk NOT IN (SELECT id FROM chunk)"), 0)
	f.equal("pieces that nothing will remove", f.rowCount(`piece WHERE owner NOT IN (SELECT owner FROM staging)
		AND (owner, part) NOT IN (SELECT owner, part FROM discarded)
		AND (owner, part) NOT IN (SELECT owner, part FROM chunk)`), 0)
	if !f.dialect.shared {
		f.equal("integrity faults", f.rowCount("pragma_integrity_check WHERE integrity_check <> 'ok'"), 0)
	}
}
