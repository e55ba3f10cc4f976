package sqldb

import (
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/quantity"
	"github.com/postroom-io/postroom/internal/testkit"
	at "github.com/postroom-io/postroom/internal/testkit/adaptertest"
)

const (
	done, untried        = adapter.Done, adapter.Untried
	retryLater, rejected = adapter.Retry, adapter.Permanent
)

func TestParameters(t *testing.T) {
	onEach(t, func(db database) {
		db.exec("create table t (id int, note text, region text, seen " + db.either("timestamp", "datetime") + ", photo " + db.either("bytea", "blob") + ", ok boolean)")
		// PostgreSQL says what it expects, where MySQL must be told.
		p := db.port(SendConfig{
			Statement: "delete from t where id = :id; insert into t values (:id, :note, :region, :seen, :photo, :ok) -- :none",
			Parameters: from("id", "/o/@id", "note", "/o/in/note", "region", "Region", "seen", "/o/seen"+db.either("", " as dateTime"),
				"photo", "/o/photo"+db.either("", " as base64Binary"), "ok", "/o/ok"+db.either("", " as boolean")),
		})
		const hostile = `'); drop table t; -- \' :id ? $1`
		full := at.Message(`<o xmlns="urn:x" id="1"><skip><note/></skip><in><note>`+hostile+`<!-- -->&amp;<![CDATA[<]]></note></in>
			<seen> 2024-01-01T01:00:00+05:30 </seen><photo>aG
			k=</photo><ok>true</ok></o>`, at.Region.With("EU"))
		at.Expect(db, p.Send(db.Context(), []adapter.Outbound{full, full}, false), done, done)
		p.deliver(`<o id="2"><in><note/></in><seen` + nilAttribute + `/></o>`)
		p.deliver(`<o id="3"/>`)
		db.holds("select id, note, region, concat(seen, ''), photo, ok from t where id = 1", "1|"+hostile+"&<|EU|2023-12-31 19:30:00|hi|"+db.either("true", "1"))
		db.holds("select * from t where id > 1 order by id", "2||NULL|NULL|NULL|NULL 3|NULL|NULL|NULL|NULL|NULL")
		for body, reason := range map[string]string{
			`<other id="4"/>`:                   "no parameter's path starts at this message's root",
			`<o id="4"><ok>1</ok><ok/></o>`:     "parameter ok: /o/ok selects several nodes",
			`<o id="4"><ok><x/></ok></o>`:       "parameter ok: /o/ok holds elements",
			`<o id="4"><ok/></o>`:               "parameter ok: an empty value",
			`<o id="4"><seen>Monday</seen></o>`: `"Monday" is not a valid dateTime`,
			`<o id="four"/>`:                    "four",
			`<o id="4"></o><o>`:                 "",
			`<o id="4"><in><note>cut`:           "",
		} {
			p.refuses(body, reason)
		}
		db.holds("select count(*) from t", "3")
	})
}

func TestTheWholeBodyAsAParameter(t *testing.T) {
	onEach(t, func(db database) {
		db.exec("create table t (id serial, body text)")
		p := db.port(SendConfig{Statement: "insert into t (body) values (:body)", Parameters: from("body", "/")})
		p.deliver(`{"a":"é"}`)
		p.deliver(must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(`<?xml version="1.0" encoding="utf-16"?><a>é</a>`)))
		p.deliver("<?xml version='1.0' encoding='iso-8859-1'?><b>\xe9</b>")
		p.refuses("caf\xe9", "cannot be read as text in UTF-8")
		db.holds("select body from t order by id", `{"a":"é"} <a>é</a> <b>é</b>`)
	})
}

func TestAStatementsReply(t *testing.T) {
	onEach(t, func(db database) {
		config := SendConfig{Statement: "select concat('<a>', :s, '</a>') as s", Parameters: from("s", "/o"), Reply: true}
		config.Statement = strings.Replace(config.Statement, ":s", db.either(":s::text", ":s"), 1)
		same(db.T, db.port(config).deliver("<o>x</o>"),
			`<Response xmlns="urn:postroom:sql"><ResultSet0><ResultSet0><s>&lt;a&gt;x&lt;/a&gt;</s></ResultSet0></ResultSet0></Response>`)
		config.XMLRoot = "All"
		same(db.T, db.port(config).deliver("<o>x</o>"), `<All xmlns=""><a>x</a></All>`)
	})
}

func numbered(ids string) (bodies []string) {
	for id := range strings.FieldsSeq(ids) {
		bodies = append(bodies, "<o>"+id+"</o>")
	}
	return bodies
}

func insertID() SendConfig {
	return SendConfig{Statement: "insert into t (id) values (:id)", Parameters: from("id", "/o")}
}

func TestABadMessageFailsAlone(t *testing.T) {
	onEach(t, func(db database) {
		db.exec("create table t (id smallint primary key check (id <> 13))")
		p := db.port(insertID())
		at.Expect(db, p.send(false, numbered("13 1 2 1 x 99999 3 < 4 13")...), rejected, done, done, rejected, rejected, rejected, done, rejected, done, rejected)
		at.Expect(db, p.send(true, numbered("5 6 13 7")...), done, done, rejected, untried)
		db.holds("select id from t order by id", "1 2 3 4 5 6")
	})
}

func TestMessagesShareATransaction(t *testing.T) {
	db := newDatabase(t, onPostgres)
	db.exec("create table t (id int, tx bigint default txid_current())")
	config := insertID()
	config.PerTransaction = 1
	db.port(config).send(false, numbered("1 2 3")...)
	db.holds("select count(*), count(distinct tx) from t", "3|3")
	db.exec("delete from t")
	db.port(insertID()).send(false, numbered(strings.Repeat("1 ", 200))...)
	db.holds("select count(*), count(distinct tx) < 50 from t", "200|true")
}

func TestOnlyTheMessageAtFaultIsRefused(t *testing.T) {
	db := newDatabase(t, onPostgres)
	db.exec("create table t (id int unique deferrable initially deferred)")
	at.Expect(t, db.port(insertID()).send(false, numbered("1 2 1 3")...), done, done, rejected, done)
	// The second in a transaction fails only because of the first.
	config := insertID()
	config.Statement = "create temporary table scratch (id int) on commit drop; " + config.Statement
	at.Expect(t, db.port(config).send(false, numbered("4 5 6")...), done, done, done)
	db.holds("select id from t order by id", "1 2 3 4 5 6")
}

func TestALockIsAnOutage(t *testing.T) {
	onEach(t, func(db database) {
		db.exec("create table t (id int primary key)")
		holder := must(db.client.Begin())
		defer holder.Rollback() //nolint:errcheck // the test is over
		must(holder.Exec("insert into t values (1)"))
		config := insertID()
		config.Timeout = quantity.Duration(time.Millisecond)
		results := db.port(config).send(false, numbered("1 2")...)
		if at.Expect(db, results[:1], retryLater); !strings.Contains(results[0].Err.Error(), "raise timeout") {
			db.Error(results[0].Err)
		}
	})
}

func TestDeadlocksAreTriedAgain(t *testing.T) {
	onEach(t, func(db database) {
		db.exec("create table t (id int primary key, n int)", "insert into t values (1, 0), (2, 0)")
		pause := db.either("select pg_sleep(0.1)", "do sleep(0.1)")
		p := db.port(SendConfig{
			Statement:  "update t set n = n + 1 where id = :id; " + pause + "; update t set n = n + 1 where id <> :id",
			Parameters: from("id", "/o"), Concurrency: 2,
		})
		var calls sync.WaitGroup
		for _, body := range numbered("1 2") {
			calls.Go(func() {
				if result := p.send(false, body)[0]; result.Status != done {
					db.Errorf("got %+v", result)
				}
			})
		}
		calls.Wait()
		db.holds("select n from t", "2 2")
	})
}

func TestACommitWithNoAnswerIsRetried(t *testing.T) {
	onEach(t, func(db database) {
		db.exec("create table t (id int)")
		proxy := testkit.StartProxy(db, db.url)
		config := insertID()
		config.Connection = proxy.URL
		for _, c := range []struct {
			cut  testkit.Cut
			rows string
		}{{testkit.LoseCommit, "0"}, {testkit.LoseAnswer, "2"}} {
			proxy.Arm(c.cut, "insert")
			results := db.port(config).send(false, numbered("1 2")...)
			if at.Expect(db, results[:1], retryLater); results[1].Status == done || !strings.Contains(results[0].Err.Error(), "may repeat") {
				db.Errorf("got %+v", results)
			}
			testkit.Eventually(db, c.rows+" rows", func() bool { return db.read("select count(*) from t") == c.rows })
		}
	})
}

func TestPasswords(t *testing.T) {
	onEach(t, func(db database) {
		const password = "p@ss/w:rd?#%41 +é"
		user := fmt.Sprint("user", time.Now().UnixNano())
		db.exec("create table t (id int)", db.either("create user "+user+" password '", "create user "+user+" identified by '")+password+"'",
			"grant select on t to "+user)
		address := must(url.Parse(db.url))
		db.Setenv("SQL_TEST_PASSWORD", password)
		inAddress, apart, wrong := insertID(), insertID(), insertID()
		inAddress.Connection = strings.Replace(db.url, address.User.String(), user+":${SQL_TEST_PASSWORD}", 1)
		apart.Connection, apart.Password = strings.Replace(db.url, address.User.String(), user, 1), adapter.NewSecret("${SQL_TEST_PASSWORD}")
		wrong.Connection = strings.Replace(db.url, address.User.Username(), user, 1)
		// Neither a wrong password nor a missing right is the message's fault.
		for _, config := range []SendConfig{wrong, apart} {
			results := db.port(config).send(false, "<o>1</o>")
			if at.Expect(db, results, retryLater); strings.Contains(results[0].Err.Error(), testkit.PostgresPassword) {
				db.Errorf("the password is in %v", results[0].Err)
			}
		}
		db.exec("grant insert on t to " + user)
		db.port(inAddress).deliver("<o>1</o>")
		db.port(apart).deliver("<o>2</o>")
	})
}
