//go:build linux

package durability

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/postroom-io/postroom/internal/testkit"
)

// rowsPerPoll is the most that one failure may have received twice.
const rowsPerPoll = 20

// relay is an engine that polls one table and inserts into another, through a
// proxy. The ledger is the rows' numbers, which run from 1 to offered.
type relay struct {
	*testing.T
	db      *sql.DB
	proxy   *testkit.Proxy
	home    string
	offered int
}

func newRelay(t *testing.T, database string) *relay {
	r := &relay{T: t, db: testkit.OpenDatabase(database), proxy: testkit.StartProxy(t, database)}
	t.Cleanup(func() { r.db.Close() })
	r.exec("create table waiting (id int primary key)")
	r.exec("create table arrived (id int, message varchar(40))")
	query := "delete from waiting order by id limit %d returning id"
	if strings.HasPrefix(database, "postgres") {
		query = "delete from waiting where id in (select id from waiting order by id limit %d) returning id"
	}
	schemas, err := filepath.Abs("../../examples/poll-and-split/schemas")
	r.must(err)
	t.Setenv("DB", r.proxy.URL)
	r.home = testkit.Folder(t, map[string]string{"postroom.yaml": fmt.Sprintf(`
schemas: [%q]
receive:
  in: {locations: {db: {sql: {connection: "${DB}", name: Pending, poll: 20ms, while_found: true, query: %q}}}}
send:
  out:
    filter: BTS.ReceivePortName == "in"
    retry: {count: 100, interval: 50ms}
    sql:
      connection: ${DB}
      statement: insert into arrived values (:id, :message)
      parameters: {id: /TypedPollingResultSet0/id, message: BTS.MessageID}
`, schemas, fmt.Sprintf(query, rowsPerPoll))})
	return r
}

func (r *relay) must(err error) {
	if r.Helper(); err != nil {
		r.Fatal(err)
	}
}

func (r *relay) exec(statement string) {
	r.Helper()
	_, err := r.db.Exec(statement)
	r.must(err)
}

func (r *relay) count(query string) (n int) {
	r.Helper()
	r.must(r.db.QueryRow(query).Scan(&n))
	return n
}

func (r *relay) offer(rows int) {
	values := make([]string, rows)
	for i := range values {
		r.offered++
		values[i] = fmt.Sprintf("(%d)", r.offered)
	}
	r.exec("insert into waiting values " + strings.Join(values, ","))
}

func (r *relay) start() *testkit.Engine {
	return testkit.StartEngine(r, testkit.Command(r, r.home, "run"))
}

// settle waits until all is sent, and checks that nothing is lost. It returns how many
// rows were received again, as new messages, and how many messages were written again.
func (r *relay) settle() (received, written int) {
	r.Helper()
	var status struct{ Queued, Delivered, Suspended int }
	testkit.Eventually(r, "all is sent", func() bool {
		if r.count("select count(*) from waiting") > 0 {
			return false
		}
		output, _ := testkit.Command(r, r.home, "status", "--json").Output() // its status is 1 while there is trouble
		r.must(json.Unmarshal(output, &status))
		return status.Queued == 0
	})
	rows := r.count(fmt.Sprint("select count(distinct id) from arrived where id between 1 and ", r.offered))
	messages := r.count("select count(distinct message) from arrived")
	if rows != r.offered || messages != status.Delivered || status.Suspended > 0 {
		r.Fatalf("%d of %d rows arrived, in %d messages; the store has %+v", rows, r.offered, messages, status)
	}
	return messages - rows, r.count("select count(*) from arrived") - messages
}

func TestSQL(t *testing.T) {
	for name, start := range map[string]func(testing.TB) testkit.DatabaseServer{
		"PostgreSQL": func(t testing.TB) testkit.DatabaseServer { return testkit.NewPostgres(t) },
		"MariaDB":    func(t testing.TB) testkit.DatabaseServer { return testkit.NewMariaDB(t) },
	} {
		t.Run(name, func(t *testing.T) {
			server := start(t)
			t.Cleanup(server.Close)
			t.Run("cuts", func(t *testing.T) { newRelay(t, server.NewDatabase(t)).cutCommits() })
			t.Run("kills", func(t *testing.T) { newRelay(t, server.NewDatabase(t)).killEngineAndServer(server) })
		})
	}
}

// cutCommits has each commit fail in each way, and expects exactly the repeats that docs/sql.md describes.
func (r *relay) cutCommits() {
	var received, written int
	for _, c := range []struct {
		statement         string
		cut               testkit.Cut
		received, written int
	}{
		{"delete from waiting", testkit.LoseCommit, 1, 0},
		{"delete from waiting", testkit.LoseAnswer, 0, 0},
		{"delete from waiting", testkit.DelayCommit, 0, 0},
		{"insert into arrived", testkit.LoseCommit, 0, 0},
		{"insert into arrived", testkit.LoseAnswer, 0, 1},
	} {
		r.offer(1) // before the engine starts, or the cut would meet a poll that found nothing
		r.proxy.Arm(c.cut, c.statement)
		engine := r.start()
		testkit.Eventually(r, "the cut", r.proxy.Fired)
		received, written = received+c.received, written+c.written
		if gotReceived, gotWritten := r.settle(); gotReceived != received || gotWritten != written {
			r.Fatalf("after %+v, %d rows in all were received again and %d written again", c, gotReceived, gotWritten)
		}
		engine.Stop()
	}
}

func (r *relay) killEngineAndServer(server testkit.DatabaseServer) {
	r.offer(500)
	engine := r.start()
	if received, written := r.settle(); received+written > 0 {
		r.Fatalf("with no failure, %d rows were received again and %d written again", received, written)
	}
	const failures = 12
	random := rand.New(rand.NewPCG(*seed, 0))
	r.db.SetMaxIdleConns(0)
	for i := range failures {
		before := r.count("select count(*) from arrived")
		r.offer(600)
		testkit.Eventually(r, "rows arrive", func() bool { return r.count("select count(*) from arrived") > before })
		if time.Sleep(time.Duration(random.IntN(20)) * time.Millisecond); i == failures/2 {
			server.Stop(r)
			server.Start(r)
		} else {
			engine.Kill()
			engine = r.start()
		}
	}
	received, written := r.settle()
	if r.Logf("of %d rows, %d were received again and %d written again", r.offered, received, written); received > failures*rowsPerPoll {
		r.Errorf("that is more than one poll for each of %d failures", failures)
	}
}
