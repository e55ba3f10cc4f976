package config_test

import (
	"fmt"
	"testing"

	"github.com/postroom-io/postroom/internal/testkit"
)

func TestSlipsInATransportsSettings(t *testing.T) {
	schemas := testkit.Folder(t, map[string]string{"order.xsd": `<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema">
  <xs:element name="Order"><xs:complexType><xs:sequence><xs:element name="Total"/></xs:sequence></xs:complexType></xs:element>
</xs:schema>`})
	location := func(settings string) string { return "receive: {in: {locations: {a: {" + settings + "}}}}" }
	port := func(settings string) string {
		return fmt.Sprintf("{schemas: [schemas, %q], send: {out: {filter: exists Region, %s}}}", schemas, settings)
	}
	poll := func(scheme, query string) string {
		return location(fmt.Sprintf("sql: {connection: '%s://127.0.0.1/db?database=db', name: Rows, while_found: true, query: %q}", scheme, query))
	}
	const database = "sql: {connection: 'postgres://127.0.0.1/db', "
	for text, want := range map[string]string{
		port("reply: true, http: {url: 'http://127.0.0.1/'}"):              `1: ...unknown key "reply"; it belongs under http`,
		port("reply: true, file: {folder: out}"):                           `1: ...unknown key "reply"; did you mean`,
		port("http: {url: 'http://127.0.0.1/', reply_maps: [a.btm]}"):      `1: ...unknown key "reply_maps"; it belongs one level further out`,
		port("http: {url: 'http://127.0.0.1/{Region}'}"):                   "1: warning: ...write %Region%",
		port(`http: {url: 'http://127.0.0.1/?q={"a":1}'}`):                 "",
		location("http: {listen: '127.0.0.1:0', path: '/items/:Sku'}"):     "1: warning: ...write {Sku}",
		location("http: {listen: '127.0.0.1:0', path: '/items/%Sku%'}"):    "1: warning: ...write {Sku}",
		location("http: {listen: '127.0.0.1:0', reply: true}"):             "1: warning: ...no send port publishes one",
		port("amqp: {url: 'amqp://127.0.0.1', address: /queues/%Region%}"): "1: warning: ...%Region% is not filled in",
		port("amqp: {url: 'amqp://127.0.0.1', address: /queues/%C3%A9}"):   "",

		port(database + "statement: 'call p(:a)', parameters: {a: /Order/Totl}}"):  "1: warning: ...parameter a would always be NULL: Order has no element Totl; did you mean Total?",
		port(database + "statement: 'call p(:a)', parameters: {a: /Order/Total}}"): "",
		port(database + "statement: 'call p(:a)', parameters: {a: /Other/Totl}}"):  "",
		port(database + `statement: "call p('%Region%')"}`):                        "1: warning: ...%Region% is not filled in",
		port(database + `statement: "delete from t where a like '%Region%'"}`):     "",

		poll("postgres", "begin; delete from t returning *; /* done */ COMMIT"): "1: ...a crash would lose them",
		poll("sqlserver", "begin tran; delete t output deleted.*; commit"):      "",
		poll("postgres", "select * from t where state <> 'delete'"):             "1: warning: ...marks no rows",
		poll("postgres", "select * from take_rows()"):                           "",
	} {
		if want == "" {
			expectProblems(t, text)
		} else {
			expectProblems(t, text, want)
		}
	}
}
