package sqldb

import (
	"fmt"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/adapter"
	at "github.com/postroom-io/postroom/internal/testkit/adaptertest"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

func TestAddressesAndTheirFaultsHoldNoSecret(t *testing.T) {
	t.Setenv("SQL_TEST_PASSWORD", "hush@/?#")
	t.Setenv("SQL_TEST_ADDRESS", "postgres://u:12/hush@db.invalid/orders")
	for _, c := range []struct{ connection, address, problem string }{
		{"postgres://u:${SQL_TEST_PASSWORD}@db.invalid:5433/orders?sslmode=require", "postgres://db.invalid:5433/orders", ""},
		{"mysql://u:${SQL_TEST_PASSWORD}@db.invalid/orders", "mysql://db.invalid/orders", ""},
		{"sqlserver://db.invalid/one?Database=orders&password=hush", "sqlserver://db.invalid/one?database=orders", "spelled out"},
		{"mysql://u:hush@db.invalid/orders", "mysql://db.invalid/orders", "spelled out"},
		{"${SQL_TEST_UNSET}", "${SQL_TEST_UNSET}", "is not set"},
		{"${SQL_TEST_ADDRESS}", "", "a variable of its own"},
		{"postgres://u:hush%zz@db.invalid/orders", "", "a variable of its own"},
		{"postgres://u:${SQL_TEST_PASSWORD}@db.invalid/orders?sslmode=x&sslpassword=hush2", "postgres://db.invalid/orders", "sslmode"},
		{"sqlserver://u:hush@db.invalid/orders", "sqlserver://db.invalid/orders", "name the database"},
		{"Server=db;Password=hush", "", "give an address such as"},
		{"", "", "give an address such as"},
	} {
		config := &SendConfig{Database: Database{Connection: c.connection}}
		problems := fmt.Sprint(config.Prepare(at.Setup(t.TempDir())))
		if config.Address() != c.address || !strings.Contains(problems, c.problem) || c.problem == "" && problems != "[]" || strings.Contains(problems, "hush") {
			t.Errorf("%s gives %q and %s", c.connection, config.Address(), problems)
		}
	}
}

func TestFaultsInTheSettings(t *testing.T) {
	db := Database{Connection: "postgres://db.invalid/orders"}
	snapshot, prefixed := db, db
	snapshot.Isolation, prefixed.XMLRoot = "snapshot", "a:b"
	for _, c := range []struct {
		config adapter.Config
		keys   string
	}{
		{&ReceiveConfig{Database: snapshot}, "isolation query name"},
		{&ReceiveConfig{Database: prefixed, Query: "select 1"}, "xml_root"},
		{&SendConfig{Database: db, Parameters: from("a", "/a"), Concurrency: -1, PerTransaction: -1}, "per_transaction concurrency statement"},
		{&SendConfig{Database: db, Statement: "select 1", IdentityInsert: true}, "statement"},
		{&SendConfig{Database: db, Statement: "-- nothing"}, "statement"},
		{&SendConfig{Database: db, Statement: "select :a, :b, :c, ':d'", Parameters: from("a", "//a", "b", "Regoin", "d", "/d")}, "parameters.a parameters.b statement parameters.d"},
	} {
		var keys []string
		for _, problem := range c.config.Prepare(at.Setup(t.TempDir())) {
			keys = append(keys, problem.Key)
		}
		same(t, strings.Join(keys, " "), c.keys)
	}
}

func TestStatementsAreCutAndMarked(t *testing.T) {
	for _, c := range []struct{ scheme, script, want string }{
		{"postgres", `select :a::int, ':x;''', ":x;", v[i:j], v[:2], x := :é; ; call p(:a) -- :x;`, `[{select $1::int, ':x;''', ":x;", v[i:j], v[:2], x := $2 [a é]} {call p($1) -- :x; [a]}]`},
		{"postgres", `do $$ :x; $$; select $f$ $$; $f$, E'\';', '\', /* /* */ ; */ :a; /* end */`, `[{do $$ :x; $$ []} {select $f$ $$; $f$, E'\';', '\', /* /* */ ; */ $1 [a]}]`},
		{"mysql", "select '\\';', \"\\\";\", `:x;`, 1--:a, /* /* */ @v := :b # ;\n;do 0", "[{select '\\';', \"\\\";\", `:x;`, 1--?, /* /* */ @v := ? # ; [a b]} {do 0 []}]"},
		{"sqlserver", "declare @x int = :a; again: select [:x]];], geography::Parse(:b), N':x' from #t", "[{declare @x int = @p1; again: select [:x]];], geography::Parse(@p2), N':x' from #t [a b]}]"},
		{"postgres", "select ':a", "[{select ':a []}]"},
	} {
		same(t, fmt.Sprint(dialectOf(c.scheme).splitNamed(c.script)), c.want)
	}
}

func TestAnyNameSurvivesEncoding(t *testing.T) {
	for _, name := range []string{"a b", "1", "_x0020_", "_x0020 ", "_X0041_", "a:b", "😀", "_x", "é-.", "__x005F_"} {
		if encoded := encodeName(name); !xmlscan.IsNCName(encoded) || decodeName(encoded) != name {
			t.Errorf("%q is encoded as %q, which reads as %q", name, encoded, decodeName(encoded))
		}
	}
}

func TestBytesThatAreNotUTF8AreKept(t *testing.T) {
	if got, fits := appendEscaped(nil, "a\xe9<"); string(got) != "a\xe9&lt;" || fits {
		t.Errorf("got %q and %t", got, fits)
	}
}
