package sqldb

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/quantity"
	"github.com/postroom-io/postroom/internal/testkit"
	at "github.com/postroom-io/postroom/internal/testkit/adaptertest"
)

// Each value is polled, inserted into a second table as it was spelled, found there by an
// update that compares it, and then compared with the first by the database itself.
func TestValuesSurviveAPollAndAnInsert(t *testing.T) {
	type value struct{ sqlType, literal, spelled string }
	both := []value{
		{"text", "''", ""},
		{"text", "' Zoë 東京 😀 '", " Zoë 東京 😀 "},
		{"text", "'a\r\n\tb <&> '' ]]>'", "a&#13;\n\tb &lt;&amp;&gt; ' ]]&gt;"},
		{"bigint", "-9223372036854775808", "-9223372036854775808"},
		{"decimal(38,10)", "1234567890123456789012345678.0123456780", "1234567890123456789012345678.0123456780"},
		{"decimal(9,2)", "-0.50", "-0.50"},
		{"float4", "'0.1'", "0.1"},
		{"float4", "'1234.5677'", "1234.5677"},
		{"double precision", "'1.2345678901234567e20'", "1.2345678901234567E+20"},
		{"date", "'1983-12-31'", "1983-12-31T00:00:00Z"},
		{"time(6)", "'13:05:02.25'", "PT13H5M2.25S"},
		{"time(6)", "'00:00:00'", "PT0S"},
		{"timestamp(6)", "'2024-03-31 02:30:00.120'", "2024-03-31T02:30:00.12Z"},
	}
	for product, own := range map[string][]value{
		onPostgres: {
			{"boolean", "false", "false"},
			{"timestamptz", "'2024-01-01 01:00:00+05:30'", "2023-12-31T19:30:00Z"},
			{"timestamptz", "'infinity'", "infinity"},
			{"timetz", "'01:00:00+05:30'", "01:00:00+05:30"},
			{"bytea", `'\x00ff10'`, "AP8Q"},
			{"bytea", "''", ""},
			{"float8", "'-Infinity'", "-INF"},
			{"uuid", "'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
			{"jsonb", "'[1, 2]'", "[1, 2]"},
		},
		onMariaDB: {
			{"boolean", "false", "0"},
			{"bit(12)", "258", "258"},
			{"bigint unsigned", "18446744073709551615", "18446744073709551615"},
			{"datetime", "'2020-10-10 10:10:10'", "2020-10-10T10:10:10Z"},
			{"datetime", "'0000-00-00'", "0000-00-00T00:00:00Z"},
			{"time", "'-49:00:30'", "-P2DT1H30S"},
			{"blob", "x'00ff10'", "AP8Q"},
			{"blob", "''", ""},
		},
	} {
		t.Run(product, func(t *testing.T) {
			db := newDatabase(t, product)
			for _, v := range append(own, both...) {
				db.exec("drop table if exists a", "drop table if exists b",
					"create table a (id int, v "+v.sqlType+" null)", "create table b (id int, v "+v.sqlType+" null)",
					"insert into a values (1, "+v.literal+"), (2, null)")
				element := "<v>" + v.spelled + "</v>"
				same(t, db.drain(ReceiveConfig{Query: "select * from a order by id"}), polled("{<id>1</id>"+element+"}{<id>2</id>}"))
				p := db.port(SendConfig{})
				p.deliver(tableOp("Insert", "b", "<b><id>9</id>"+element+"</b><b><id>2</id><v "+nilAttribute+"/></b>"))
				p.deliver(tableOp("Update", "b", "<RowPair><After><id>1</id></After><Before>"+element+"</Before></RowPair>"))
				p.Close()
				if got := db.read("select count(*) from a join b on a.id = b.id and a.v " + db.either("is not distinct from", "<=>") + " b.v"); got != "2" {
					t.Errorf("%v came back as %s", v, db.read("select * from b"))
				}
			}
		})
	}
}

func TestPolling(t *testing.T) {
	onEach(t, func(db database) {
		db.exec("create table t (id int primary key)", "insert into t values (1), (2), (3)")
		takeTwo := db.either("delete from t where id in (select id from t order by id limit 2) returning id", "delete from t order by id limit 2 returning id")
		for _, c := range []struct {
			config ReceiveConfig
			want   string
		}{
			{ReceiveConfig{Query: "select id from t where id > 5"}, ""},
			{
				ReceiveConfig{Query: "select id from t where id < 2; update t set id = id; -- ;\n select id from t where id > 5; select ';' as s;"},
				polled("{<id>1</id>}", "", "{<s>;</s>}"),
			},
			{
				ReceiveConfig{Query: db.either(`select 1 as "Order Date", 2 as "1_x0020_", 3 as a, 4 as a`, "select 1 as `Order Date`, 2 as `1_x0020_`, 3 as a, 4 as a")},
				polled("{<Order_x0020_Date>1</Order_x0020_Date><_x0031__x005F_x0020_>2</_x0031__x005F_x0020_><a>3</a><a_3>4</a_3>}"),
			},
			{
				ReceiveConfig{Query: `select concat('<?xml version="1.0"?><r>', id, '</r>') from t order by id`, Database: Database{XMLRoot: "All", XMLNamespace: "urn:a&b"}},
				`<ns0:All xmlns:ns0="urn:a&amp;b"><r>1</r><r>2</r><r>3</r></ns0:All>`,
			},
			{ReceiveConfig{Query: "select null", Database: Database{XMLRoot: "All"}}, ""},
			{ReceiveConfig{Query: takeTwo, Available: "select count(*), 1 from t where id > 5"}, ""},
			{ReceiveConfig{Query: takeTwo, Available: "select id from t where id > 5"}, ""},
			{ReceiveConfig{Query: takeTwo, Available: "select max(id) from t where id > 5"}, ""},
			{
				ReceiveConfig{Query: takeTwo, Available: "select exists (select 1 from t)", WhileFound: true},
				polled("{<id>1</id>}{<id>2</id>}") + "\n" + polled("{<id>3</id>}"),
			},
		} {
			same(db.T, db.drain(c.config), c.want)
		}
	})
}

func TestAProcedureReturnsSeveralResultSets(t *testing.T) {
	db := newDatabase(t, onMariaDB)
	db.exec("create table t (id int)", "insert into t values (1)",
		"create procedure take() begin select id from t; select 'x' as s; delete from t; end")
	same(t, db.drain(ReceiveConfig{Query: "call take()"}), polled("{<id>1</id>}", "{<s>x</s>}"))
	db.holds("select * from t", "")
}

func TestAPollThatFailsTakesNothing(t *testing.T) {
	onEach(t, func(db database) {
		db.exec("create table t (id int primary key)", "insert into t values (1), (2)")
		const take = "delete from t returning id; "
		failing := map[string]ReceiveConfig{
			"missing":             {Query: take + "select * from missing"},
			"must have one":       {Query: "delete from t returning id, id", Database: Database{XMLRoot: "All"}},
			"must return a count": {Query: take, Available: "select 'many'"},
			"raise timeout":       {Query: take + db.either("select pg_sleep(1)", "select sleep(1)"), Database: Database{Timeout: quantity.Duration(100 * time.Millisecond)}},
		}
		if db.either("p", "") != "" {
			db.exec("create table child (id int references t deferrable initially deferred)", "insert into child values (1)")
			failing["cannot be committed"] = ReceiveConfig{Query: take}
		} else {
			db.exec("create procedure take() begin select id from t; delete from t; signal sqlstate '45000' set message_text = 'after the rows'; end")
			failing["after the rows"] = ReceiveConfig{Query: "call take()"}
		}
		for reason, config := range failing {
			store := new(at.Store)
			if err := db.receiver(config).Drain(db.Context(), store.Sink); err == nil || !strings.Contains(err.Error(), reason) {
				db.Errorf("got %v, want %q", err, reason)
			}
			store.Holds(db)
			db.holds("select id from t order by id", "1 2")
		}
	})
}

// A row that arrives between a SELECT and the UPDATE after it must wait for the next poll.
func TestARowThatArrivesDuringAPollIsNotMarked(t *testing.T) {
	onEach(t, func(db database) {
		db.exec("create table t (id int primary key, taken boolean default false)", "insert into t (id) values (1)")
		gate := must(db.client.Conn(db.Context()))
		defer gate.Close()
		lock := db.either("select pg_advisory_lock(7)", "do get_lock('gate', 60)")
		unlock := db.either("select pg_advisory_unlock(7)", "do release_lock('gate')")
		must(gate.ExecContext(db.Context(), lock))
		store := new(at.Store)
		at.Run(db, db.receiver(ReceiveConfig{Query: "select id from t where not taken; " +
			db.either("do $$ begin perform pg_advisory_xact_lock(7); end $$", lock) + "; update t set taken = true where not taken"}), store.Sink)
		running := func(text string) bool {
			return db.read(db.either("select 1 from pg_stat_activity where state = 'active' and query", "select 1 from information_schema.processlist where info")+" like '"+text+"%'") != ""
		}
		testkit.Eventually(db, "the poll is past its SELECT", func() bool { return running("do ") })
		var inserted atomic.Bool
		go func() {
			must(db.client.Exec("insert into t (id) values (2)"))
			inserted.Store(true)
		}()
		testkit.Eventually(db, "the insert is done, or waits", func() bool { return inserted.Load() || running("insert") })
		must(gate.ExecContext(db.Context(), unlock))
		testkit.Eventually(db, "both rows are taken", func() bool { return db.read("select count(*) from t where taken") == "2" })
		store.Holds(db, polled("{<id>1</id>}"), polled("{<id>2</id>}"))
	})
}

func TestTextThatXMLCannotHoldSuspendsItsPoll(t *testing.T) {
	onEach(t, func(db database) {
		db.exec("create table t (s text)", "insert into t values ('a\x01b\uFFFEc\uFFFD')")
		store := new(at.Store)
		if err := db.receiver(ReceiveConfig{Query: "delete from t returning s"}).Drain(db.Context(), store.Sink); err != nil {
			db.Fatal(err)
		}
		if store.Holds(db, polled("{<s>a&#x1;b&#xFFFE;c\uFFFD</s>}")); !store.Received()[0].Suspended {
			db.Error("it was published")
		}
		db.holds("select * from t", "")
	})
}

func TestAStopDoesNotUndoAPollThatIsStored(t *testing.T) {
	onEach(t, func(db database) {
		db.exec("create table t (id int)", "insert into t values (1)")
		ctx, stop := context.WithCancel(db.Context())
		defer stop()
		store := &at.Store{AfterCommit: func(*adapter.Item) error { stop(); return nil }}
		if err := db.receiver(ReceiveConfig{Query: "delete from t returning id"}).Receive(ctx, store.Sink); err != nil {
			db.Fatal(err)
		}
		store.Holds(db, polled("{<id>1</id>}"))
		db.holds("select * from t", "")
	})
}

func TestTroubleIsReportedUntilItEnds(t *testing.T) {
	db := newDatabase(t, onPostgres)
	r := db.receiver(ReceiveConfig{Query: "delete from t returning id"})
	reports := make(chan error, 9)
	r.env.Health = func(trouble error) { reports <- trouble }
	at.Run(t, r, new(at.Store).Sink)
	first := <-reports
	db.exec("create table t (id int)")
	if second := <-reports; first == nil || second != nil {
		t.Errorf("got %v and then %v", first, second)
	}
}
