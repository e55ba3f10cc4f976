package httpx

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/postroom-io/postroom/internal/testkit"
)

func TestKeysOutlastARestartAndDifferByPortAndBackup(t *testing.T) {
	var mu sync.Mutex
	var keys []string
	address := serve(t, func(w http.ResponseWriter, r *http.Request, _ string) {
		mu.Lock()
		defer mu.Unlock()
		keys = append(keys, r.Header.Get("Idempotency-Key"))
		w.WriteHeader(http.StatusInternalServerError)
	})
	dir := testkit.Folder(t, map[string]string{"a.xml": "<a/>", "postroom.yaml": fmt.Sprintf(`
receive: {in: {locations: {drop: {file: {folder: in}, pipeline: {allow_unrecognized: true}}}}}
send:
  first:
    filter: exists BTS.ReceivePortName
    retry: {count: 0}
    http: {url: "%[1]s"}
    backup: {retry: {count: 0}, http: {url: "%[1]s/backup"}}
  second:
    filter: exists BTS.ReceivePortName
    retry: {count: 0}
    http: {url: "%[1]s"}
`, address)})
	keysAfter := func(commands ...[]string) []string {
		for _, args := range commands {
			output, err := testkit.Command(t, dir, args...).CombinedOutput()
			t.Logf("%v: %v\n%s", args, err, output) // a run that suspends messages fails
		}
		mu.Lock()
		defer mu.Unlock()
		sent := slices.Sorted(slices.Values(keys))
		keys = nil
		return sent
	}
	before := keysAfter([]string{"run", "--until-idle", "a.xml"})
	after := keysAfter([]string{"resume", "--all"}, []string{"run", "--until-idle"})
	if !slices.Equal(before, after) || len(after) != 3 || len(slices.Compact(after)) != 3 {
		t.Errorf("the keys were %q, and after a resume %q", before, after)
	}
}
