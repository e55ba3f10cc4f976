package adapter_test

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/testkit"
	at "github.com/postroom-io/postroom/internal/testkit/adaptertest"
)

const token = "t0ken-for-tests"

func postroom(t *testing.T, dir string, args ...string) *exec.Cmd {
	cmd := testkit.Command(t, dir, args...)
	cmd.Env = append(os.Environ(), "PARTNER_TOKEN="+token)
	return cmd
}

func runUntilIdle(t *testing.T, dir string) {
	t.Helper()
	if output, err := postroom(t, dir, "run", "--until-idle").CombinedOutput(); err != nil || strings.Contains(string(output), token) {
		t.Fatalf("%v\n%s", err, output)
	}
}

// serve runs an engine until the test ends, and returns the URL that it listens at.
func serve(t *testing.T, dir string) string {
	t.Helper()
	return testkit.StartEngine(t, postroom(t, dir, "run", "--console", "off")).AwaitMatch(`(http://127.0.0.1:[1-9]\d*/orders)`)
}

// One engine fetches files by SFTP and posts them to another, which uploads them again.
func TestEveryTransportInOneChain(t *testing.T) {
	ssh := testkit.StartSSH(t)
	account := fmt.Sprintf("host: %s, port: %d, username: %q, key: %q, host_key: %q", ssh.Host, ssh.Port, ssh.User, ssh.Key, ssh.HostKey())
	uploads := filepath.Join(ssh.Folder, "uploads")
	url := serve(t, testkit.Folder(t, map[string]string{"postroom.yaml": fmt.Sprintf(`
receive:
  partner:
    locations:
      web:
        http: {listen: "127.0.0.1:0", path: /orders, auth: {token: "${PARTNER_TOKEN}"}}
        pipeline: {allow_unrecognized: true}
send:
  upload:
    filter: BTS.InboundTransportType == "HTTP"
    sftp: {%s, folder: %q}
`, account, uploads)}))
	fetcher := testkit.Folder(t, map[string]string{"postroom.yaml": fmt.Sprintf(`
receive:
  partner:
    locations:
      fetch:
        sftp: {%s, folder: %q}
        pipeline: {allow_unrecognized: true}
send:
  post:
    filter: BTS.InboundTransportType == "SFTP"
    http: {url: %q, auth: {token: "${PARTNER_TOKEN}"}}
  archive:
    filter: BTS.InboundTransportType == "SFTP"
    file: {folder: archive, name: "%%SourceFileName%%"}
`, account, ssh.Folder, url)})

	files := map[string]string{"small.xml": "<a>é</a>", "large file.xml": "<a>" + strings.Repeat("<b>x</b>", 300_000) + "</a>"}
	for name, body := range files {
		at.Write(t, ssh.Folder, name, body)
	}
	ssh.CutAfter(1 << 20)
	runUntilIdle(t, fetcher)
	at.FolderHolds(t, filepath.Join(fetcher, "archive"), files)

	for _, c := range []struct {
		token, key, body string
		status           int
	}{
		{"wrong", "1", "<c/>", 401},
		{token, "1", "<c>", 422},
		{token, "1", "<c/>", 202},
		{token, "1", "<c/>", 202},
		{token, "1", "<d/>", 422},
	} {
		request, _ := http.NewRequest(http.MethodPost, url, strings.NewReader(c.body))
		request.Header = http.Header{"Authorization": {"Bearer " + c.token}, "Idempotency-Key": {c.key}}
		response, err := http.DefaultClient.Do(request)
		if err != nil || response.StatusCode != c.status {
			t.Fatalf("%+v gives %v, %v", c, response, err)
		}
		response.Body.Close()
	}
	want := slices.Sorted(slices.Values(append(slices.Collect(maps.Values(files)), "<c/>")))
	testkit.Eventually(t, "three uploads", func() bool {
		finished, _ := filepath.Glob(filepath.Join(uploads, "*.xml"))
		return len(finished) >= 3 && slices.Equal(slices.Sorted(maps.Values(at.Files(t, uploads))), want)
	})
	if ssh.Cuts.Load() != 1 {
		t.Error("the download was never cut")
	}
}
