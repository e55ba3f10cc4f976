// Package examples runs the applications in examples/ as their READMEs say.
package examples

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/testkit"
	at "github.com/postroom-io/postroom/internal/testkit/adaptertest"
)

func TestPollAndSplit(t *testing.T) {
	database, dir := testkit.StartPostgres(t).NewDatabase(t), t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../../examples/poll-and-split")); err != nil {
		t.Fatal(err)
	}
	t.Setenv("DB", database)
	testkit.RunSQL(t, database, at.Files(t, dir)["setup.sql"])
	postroom := func(dir string, args ...string) string {
		t.Helper()
		output, err := testkit.Command(t, dir, args...).CombinedOutput()
		if err != nil || strings.Contains(string(output), testkit.PostgresPassword) {
			t.Fatalf("%v: %v\n%s", args, err, output)
		}
		return string(output)
	}
	for range 2 { // the second run finds nothing
		postroom(dir, "run", "--until-idle")
	}
	order := func(columns string) string {
		return `<TypedPollingResultSet0 xmlns="http://schemas.microsoft.com/Sql/2008/05/TypedPolling/Pending">` + columns + "</TypedPollingResultSet0>"
	}
	at.FolderHolds(t, filepath.Join(dir, "out"), map[string]string{
		"order-1.xml": order("<id>1</id><customer>Müller &amp; Söhne</customer><region>EU</region><total>58.00</total><placed>2026-03-02T08:30:00Z</placed>"),
		"order-2.xml": order("<id>2</id><customer>Harbor Supply</customer><region>US</region><total>1200.50</total><placed>2026-03-02T15:00:00Z</placed>"),
		"order-3.xml": order("<id>3</id><customer>Walk-in</customer><total>7.25</total><placed>2026-03-02T16:45:00Z</placed>"),
	})
	client := testkit.OpenDatabase(database)
	defer client.Close()
	var ledger string
	if err := client.QueryRow("select string_agg(concat_ws(' ', order_id, total, placed at time zone 'UTC'), ', ') from ledger").Scan(&ledger); ledger != "1 58.00 2026-03-02 08:30:00" {
		t.Errorf("the ledger holds %q: %v", ledger, err)
	}
	if status := postroom(dir, "status", "--json"); !strings.Contains(status, "postgres://127.0.0.1") {
		t.Errorf("the status does not name the database:\n%s", status)
	}

	// This is how docs/sql.md gets a schema without Visual Studio.
	sampler := testkit.Folder(t, map[string]string{"postroom.yaml": `
receive: {rows: {locations: {db: {sql: {connection: "${DB}", name: Pending, query: select * from orders}, pipeline: {pass_through: true}}}}}
send: {sample: {filter: BTS.ReceivePortName == "rows", file: {folder: ./out, name: FILE.xml}}}`})
	postroom(sampler, "run", "--until-idle")
	postroom(sampler, "init", "orders", "--from", "out/FILE.xml", "--body", "/TypedPolling/TypedPollingResultSet0", "--promote", "Region=/TypedPollingResultSet0/region")
	if lines := postroom(sampler, "split", "--schemas", "orders/schemas", "--validate", "--json", "out/FILE.xml"); strings.Count(lines, `#Region"`) != 2 {
		t.Errorf("the inferred schema gives:\n%s", lines)
	}
}
