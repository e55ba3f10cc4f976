package examples

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/postroom-io/postroom/internal/testkit"
	at "github.com/postroom-io/postroom/internal/testkit/adaptertest"
)

func TestFlatToJSON(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../../examples/flat-to-json")); err != nil {
		t.Fatal(err)
	}
	postroom := func(args ...string) string {
		output, _ := testkit.Command(t, dir, args...).CombinedOutput() // a suspension sets the status
		t.Logf("%v:\n%s", args, output)
		return string(output)
	}
	postroom("run", "--until-idle", "orders.csv")
	orders := map[string]string{
		"order-1001.json": `{"id":1001,"customer":{"name":"Müller, Söhne & Co","region":"EU"},"placed":"2026-03-02","total":58.00,"rush":true}` + "\n",
		"order-1002.json": `{"id":1002,"customer":{"name":"Harbor Supply","region":"US"},"placed":"2026-03-03","total":1200.25,"rush":false}` + "\n",
	}
	at.FolderHolds(t, filepath.Join(dir, "out"), orders)

	id := regexp.MustCompile(`[0-9a-f-]{36}`).FindString(postroom("messages", "--state", "suspended"))
	testkit.WriteFile(t, dir, "line.csv", "1003,Walk-in,EU,03.03.2026,2,7.25,N\n")
	postroom("resume", id, "--body", "line.csv")
	postroom("run", "--until-idle")
	orders["order-1003.json"] = `{"id":1003,"customer":{"name":"Walk-in","region":"EU"},"placed":"2026-03-03","total":14.50,"rush":false}` + "\n"
	at.FolderHolds(t, filepath.Join(dir, "out"), orders)
}
