package examples

import (
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/postroom-io/postroom/internal/testkit"
	at "github.com/postroom-io/postroom/internal/testkit/adaptertest"
)

func TestRESTOverSQL(t *testing.T) {
	database, dir := testkit.StartPostgres(t).NewDatabase(t), t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../../examples/rest-over-sql")); err != nil {
		t.Fatal(err)
	}
	t.Setenv("DB", database)
	t.Setenv("LISTEN", "127.0.0.1:0")
	testkit.RunSQL(t, database, at.Files(t, dir)["setup.sql"])
	server := testkit.StartEngine(t, testkit.Command(t, dir, "run", "--console", "off")).AwaitMatch(`msg=listening .*url="?(http://[0-9.:]+)`)
	var callers sync.WaitGroup
	for range 10 { // enough for requests to share transactions
		for sku, want := range map[string]string{
			"A-100":          `{"ResultSet0":{"ResultSet0":[{"place":"Malmö","count":5},{"place":"Porto","count":2}]}}`,
			"B-200":          `{"ResultSet0":{"ResultSet0":[{"place":"Leeds","count":40}]}}`,
			"' or true -- ü": `{"ResultSet0":{}}`,
		} {
			callers.Go(func() {
				response, err := http.Get(server + "/stock/" + url.PathEscape(sku))
				if err != nil {
					t.Error(err)
					return
				}
				defer response.Body.Close()
				if got, _ := io.ReadAll(response.Body); strings.TrimSpace(string(got)) != want {
					t.Errorf("%s: %s: %s", sku, response.Status, got)
				}
			})
		}
	}
	callers.Wait()
}
