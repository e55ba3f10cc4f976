package json

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/postroom-io/postroom/internal/testkit"
)

func TestHalfAnUploadOverSFTPIsNotTaken(t *testing.T) {
	server := testkit.StartSSH(t)
	app := testkit.Folder(t, map[string]string{"postroom.yaml": fmt.Sprintf(`receive:
  in:
    locations:
      drop:
        sftp: {host: %s, port: %d, username: %s, key: %q, host_key: %q, folder: %q, mask: "*", poll: 100ms, patience: 1h}
        pipeline: {json: R, recoverable: true}
send: {all: {filter: exists BTS.MessageType, discard: {}}}
`, server.Host, server.Port, server.User, server.Key, server.HostKey(), server.Folder)})
	exists := func(name string) bool {
		_, err := os.Stat(filepath.Join(server.Folder, name))
		return err == nil
	}
	halves := map[string]string{
		"one-line":    `{"a":1}` + "\n",
		"two-lines":   `{"a":1}` + "\n" + `{"a":2}` + "\n",
		"within-line": `{"a":1}` + "\n" + `{"a"`,
		"bad-first":   `{"a"` + "\n" + `{"a":2}` + "\n",
		"array":       "[\n" + `{"a":1}` + "\n",
		"object":      "{\n" + `"a":{}` + "\n",
	}
	for name, text := range halves {
		testkit.WriteFile(t, server.Folder, name, text)
	}
	engine := testkit.StartEngine(t, testkit.Command(t, app, "run", "--json", "--console", "127.0.0.1:0"))
	for name, text := range map[string]string{"whole-array": `[{"a":1}]`, "whole-object": "{\n" + `"a":1}`} {
		testkit.WriteFile(t, server.Folder, name, text)
		testkit.Eventually(t, name+" to be taken", func() bool { return !exists(name) })
	}
	engine.Stop()
	for name := range halves {
		if !exists(name) {
			t.Errorf("%s was taken:\n%s", name, engine.Log())
		}
	}
}
