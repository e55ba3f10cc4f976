package sqldb

import (
	"database/sql"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/quantity"
	"github.com/postroom-io/postroom/internal/testkit"
	at "github.com/postroom-io/postroom/internal/testkit/adaptertest"
)

// servers are started when first needed, and shared by all the tests.
var servers = map[string]testkit.DatabaseServer{}

func TestMain(m *testing.M) {
	status := m.Run()
	for _, server := range servers {
		server.Close()
	}
	os.Exit(status)
}

// database is an empty database, with a client that is not the adapter.
type database struct {
	*testing.T
	server testkit.DatabaseServer
	url    string
	client *sql.DB
}

const (
	onPostgres = "PostgreSQL"
	onMariaDB  = "MariaDB"
)

func newDatabase(t *testing.T, product string) database {
	if servers[product] == nil && product == onPostgres {
		servers[product] = testkit.NewPostgres(t)
	} else if servers[product] == nil {
		servers[product] = testkit.NewMariaDB(t)
	}
	url := servers[product].NewDatabase(t)
	client := testkit.OpenDatabase(url)
	client.SetMaxIdleConns(0) // some tests restart the server
	t.Cleanup(func() { client.Close() })
	return database{t, servers[product], url, client}
}

func onEach(t *testing.T, test func(db database)) {
	for _, product := range []string{onPostgres, onMariaDB} {
		t.Run(product, func(t *testing.T) { test(newDatabase(t, product)) })
	}
}

// either picks the text for this database.
func (db database) either(postgres, mariaDB string) string {
	if strings.HasPrefix(db.url, "postgres") {
		return postgres
	}
	return mariaDB
}

func (db database) exec(statements ...string) {
	db.Helper()
	for _, statement := range statements {
		if _, err := db.client.Exec(statement); err != nil {
			db.Fatalf("%s: %v", statement, err)
		}
	}
}

// read joins a result's cells with | and its rows with spaces.
func (db database) read(query string) string {
	db.Helper()
	rows, err := db.client.Query(query)
	if err != nil {
		db.Fatal(err)
	}
	defer rows.Close()
	var lines []string
	for rows.Next() {
		var cells []string
		for _, value := range must(scanValues(rows, len(must(rows.Columns())))) {
			cell := sql.NullString{}
			if err := cell.Scan(value); err != nil || !cell.Valid {
				cell.String = "NULL"
			}
			cells = append(cells, cell.String)
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	if err := rows.Err(); err != nil {
		db.Fatal(err)
	}
	return strings.Join(lines, " ")
}

func (db database) holds(query, want string) {
	db.Helper()
	same(db.T, db.read(query), want)
}

func same(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("(-want +got):\n%s", cmp.Diff(want, got))
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (db database) receiver(config ReceiveConfig) *receiver {
	config.Connection, config.Poll = db.url, quantity.Duration(10*time.Millisecond)
	if config.XMLRoot == "" && config.Name == "" {
		config.Name = "Test"
	}
	at.Prepare(db, &config)
	return must(config.NewReceiver(at.Env(db))).(*receiver)
}

// drain returns the bodies that it stored, joined by line breaks.
func (db database) drain(config ReceiveConfig) string {
	db.Helper()
	store := new(at.Store)
	if err := db.receiver(config).Drain(db.Context(), store.Sink); err != nil {
		db.Fatal(err)
	}
	var bodies []string
	for _, item := range store.Received() {
		bodies = append(bodies, item.Body)
	}
	return strings.Join(bodies, "\n")
}

// polled is the body of a poll with these result sets. In each, a row is written in braces.
func polled(sets ...string) string {
	body := `<TypedPolling xmlns="http://schemas.microsoft.com/Sql/2008/05/TypedPolling/Test">`
	for i, set := range sets {
		name := "TypedPollingResultSet" + string(rune('0'+i))
		body += strings.NewReplacer("{", "<"+name+">", "}", "</"+name+">").Replace("{" + set + "}")
	}
	return body + "</TypedPolling>"
}

// port is a running sender.
type port struct {
	*testing.T
	adapter.Sender
}

func (db database) port(config SendConfig) port {
	if config.Connection == "" {
		config.Connection = db.url
	}
	at.Prepare(db, &config)
	sender := must(config.NewSender(at.Env(db)))
	db.Cleanup(func() { sender.Close() })
	return port{db.T, sender}
}

// wcf spells out V/, which stands for the start of WCF-SQL's namespaces.
func wcf(text string) string { return strings.ReplaceAll(text, `"V/`, `"`+wcfNamespace) }

func (p port) send(ordered bool, bodies ...string) []adapter.Result {
	var batch []adapter.Outbound
	for _, body := range bodies {
		batch = append(batch, at.Message(wcf(body)))
	}
	return p.Send(p.Context(), batch, ordered)
}

// deliver returns the reply, if there is one.
func (p port) deliver(body string) string {
	p.Helper()
	results := p.send(false, body)
	if at.Expect(p, results, adapter.Done); results[0].Reply == nil {
		return ""
	}
	defer results[0].Reply.Body.Close()
	return string(must(io.ReadAll(results[0].Reply.Body.Reader())))
}

func (p port) refuses(body, reason string) {
	p.Helper()
	if result := p.send(false, body)[0]; result.Status != adapter.Permanent || !strings.Contains(result.Err.Error(), reason) {
		p.Errorf("%s\ngives %+v, want a refusal with %q", body, result, reason)
	}
}

func from(pairs ...string) map[string]Parameter {
	parameters := map[string]Parameter{}
	for i := 0; i < len(pairs); i += 2 {
		source, xsdType, _ := strings.Cut(pairs[i+1], " as ")
		parameters[pairs[i]] = Parameter{source, xsdType}
	}
	return parameters
}

func TestSharedSuite(t *testing.T) {
	for _, product := range []string{onPostgres, onMariaDB} {
		open := func(t *testing.T) database {
			db := newDatabase(t, product)
			db.exec("create table notes (id serial, body text, taken boolean default false)")
			return db
		}
		t.Run(product, func(t *testing.T) {
			at.SendSuite(t, func(t *testing.T) at.Destination {
				db := open(t)
				config := &SendConfig{Statement: "insert into notes (body) values (:text)", Parameters: from("text", "/d/text"), Concurrency: 3}
				config.Connection = db.url
				return at.Destination{
					Config: config, Ordered: true, Arrived: func() string { return db.read("select body from notes order by id") },
					Break: func() func() {
						db.server.Stop(t)
						return func() { db.server.Start(t) }
					},
				}
			})
			at.ReceiveSuite(t, func(t *testing.T) at.Source {
				db := open(t)
				config := db.receiver(ReceiveConfig{Query: "select body from notes where not taken; update notes set taken = true where not taken"}).config
				return at.Source{
					Config:  config,
					Offer:   func(document string) { db.exec("insert into notes (body) values ('" + document + "')") },
					Waiting: func() int { return len(strings.Fields(db.read("select id from notes where not taken"))) },
				}
			})
		})
	}
}
