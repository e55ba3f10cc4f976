package main

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/postroom-io/postroom/internal/testkit"
)

// sqlServer is a kind of database that the sql transport is timed on. The store is SQLite throughout.
type sqlServer struct {
	name  string
	start func() testkit.DatabaseServer
	// numbers is a table of the numbers n, from 1 to %d.
	numbers string
	// markers stand for five values.
	markers string
}

var sqlServers = []sqlServer{
	{"PostgreSQL", func() testkit.DatabaseServer { return testkit.NewPostgres(outsideTests{}) }, "generate_series(1, %d) n", "$1, $2, $3, $4, $5"},
	{"MariaDB", func() testkit.DatabaseServer { return testkit.NewMariaDB(outsideTests{}) }, "(select seq n from seq_1_to_%d) s", "?, ?, ?, ?, ?"},
}

const (
	orderColumns = "(id int primary key, customer varchar(40), region varchar(2), total decimal(12,2), placed timestamp)"
	readOrders   = "select * from orders"
	takeOrders   = "delete from orders returning id, customer, region, total, placed"

	pollAndInsert = `schemas: [%q]
receive:
  in: {locations: {db: {sql: {connection: %q, name: Pending, query: %q}}}}
send:
  out:
    filter: BTS.ReceivePortName == "in"
    sql:
      connection: %[2]q
      statement: insert into copies values (:id, :customer, :region, :total, :placed)
      parameters:
        id: /*/id
        customer: /*/customer
        region: /*/region
        total: /*/total
        placed: {from: /*/placed, type: dateTime}
`
)

// shop is a database with a table to poll and one to insert into.
type shop struct {
	*bench
	sqlServer
	url   string
	db    *sql.DB
	count int
}

func (b *bench) onEachSQLServer(count int, run func(shop)) {
	for _, kind := range sqlServers {
		if b.inputs.MatchString(kind.name) {
			func() {
				server := kind.start()
				defer server.Close()
				o := shop{bench: b, sqlServer: kind, url: server.NewDatabase(outsideTests{}), count: b.scaled(count)}
				o.db = testkit.OpenDatabase(o.url)
				defer o.db.Close()
				run(o)
			}()
		}
	}
}

func (o shop) empty() {
	for _, table := range []string{"orders", "copies"} {
		must(o.db.Exec("drop table if exists " + table))
		must(o.db.Exec("create table " + table + orderColumns))
	}
}

func (o shop) reset() {
	o.empty()
	must(o.db.Exec("insert into orders select n, concat('Customer number ', n), 'EU', n / 100.0, '2026-03-02 09:30:00' from " + fmt.Sprintf(o.numbers, o.count)))
	var rows int // reading them once spares whoever is timed the cost of being the first
	check(o.db.QueryRow("select count(*) from orders").Scan(&rows))
	expect("rows made", rows, o.count)
}

// application has an empty store, and its send port is stopped.
func (o shop) application(query string) *application {
	a := &application{bench: o.bench, folder: must(os.MkdirTemp(o.scratch, "application-"))}
	schemas := must(filepath.Abs("../examples/poll-and-split/schemas"))
	check(os.WriteFile(a.path("postroom.yaml"), fmt.Appendf(nil, pollAndInsert, schemas, o.url, query), 0o666))
	o.empty()
	a.onePass().run() // creates the store
	a.command("port", "stop", "out").run()
	o.reset()
	return a
}

// scan is the bare client of a poll, which commits but stores nothing.
func (o shop) scan(query string, each func(row []any)) {
	tx := must(o.db.Begin())
	rows := must(tx.Query(query))
	var id, customer, region, total, placed any
	count := 0
	for ; rows.Next(); count++ {
		if check(rows.Scan(&id, &customer, &region, &total, &placed)); each != nil {
			each([]any{id, customer, region, total, placed})
		}
	}
	check(rows.Err())
	check(tx.Commit())
	expect("rows read", count, o.count)
}

func (b *bench) sqlPoll() {
	heading("One poll, split into rows and committed, against a client that stores nothing",
		"Database", "Query", "Bare client rows/s", "Postroom rows/s", "Share", "Postroom CPU s", "Peak MB")
	b.onEachSQLServer(1_000_000, func(o shop) {
		for _, query := range []string{takeOrders, readOrders} {
			var peak float64
			u := b.best(steps(func() usage {
				a := o.application(query)
				defer a.removeStore()
				u, megabytes := b.peakMB(a.onePass())
				a.expect(counts{Queued: o.count})
				peak = max(peak, megabytes)
				return u
			}), steps(func() usage {
				o.reset()
				return timed(func() { o.scan(query, nil) })
			}))
			row(o.name, strings.Fields(query)[0], rate(o.count, u[1]), rate(o.count, u[0]), share(u[0], u[1]), seconds(u[0].cpu), whole(peak))
		}
	})
}

func (b *bench) sqlSend() {
	heading("Inserting queued messages, against a loop that commits each row",
		"Database", "Loop rows/s", "Postroom rows/s", "Times the loop's rate", "Postroom CPU s")
	b.onEachSQLServer(50_000, func(o shop) {
		u := b.best(steps(func() usage {
			a := o.application(takeOrders)
			defer a.removeStore()
			a.onePass().run()
			a.command("port", "start", "out").run()
			u := a.onePass().run()
			a.expect(counts{Delivered: o.count})
			var copies int
			check(o.db.QueryRow("select count(*) from copies").Scan(&copies))
			expect("rows inserted", copies, o.count)
			return u
		}), steps(func() usage {
			o.reset()
			var rows [][]any
			o.scan(readOrders, func(row []any) { rows = append(rows, row) })
			insert := must(o.db.Prepare("insert into copies values (" + o.markers + ")"))
			defer insert.Close()
			return timed(func() {
				for _, row := range rows {
					must(insert.Exec(row...))
				}
			})
		}))
		row(o.name, rate(o.count, u[1]), rate(o.count, u[0]), times(u[0].wall, u[1].wall), seconds(u[0].cpu))
	})
}
