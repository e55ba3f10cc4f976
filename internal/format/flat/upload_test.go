package flat

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/postroom-io/postroom/internal/testkit"
)

func TestHalfAnUploadThatEndsAtALineBreakIsNotTaken(t *testing.T) {
	server := testkit.StartSSH(t)
	for transport, settings := range map[string]string{
		"file": "",
		"sftp": fmt.Sprintf("host: %s, port: %d, username: %s, key: %q, host_key: %q, ", server.Host, server.Port, server.User, server.Key, server.HostKey()),
	} {
		t.Run(transport, func(t *testing.T) {
			in := filepath.Join(server.Folder, transport)
			location := func(extension, format string) string {
				return fmt.Sprintf("%[1]s: {%[2]s: {%[3]sfolder: %[4]q, mask: '*.%[1]s', poll: 100ms, patience: 1h}, pipeline: {flat: %[5]s}}", extension, transport, settings, in, format)
			}
			app := testkit.Folder(t, map[string]string{"s/R.xsd": table, "s/Foot.xsd": foot, "postroom.yaml": "schemas: [s]\n" +
				"receive: {in: {locations: {" + location("csv", "R") + ", " + location("txt", "{document: R, trailer: Foot}") + "}}}\n" +
				"send: {all: {filter: exists BTS.MessageType, discard: {}}}\n"})
			exists := func(name string) bool {
				_, err := os.Stat(filepath.Join(in, name))
				return err == nil
			}
			testkit.WriteFile(t, in, "half.csv", "1,a,b\r\n")
			testkit.WriteFile(t, in, "half.txt", "1,a,b\r\n")
			engine := testkit.StartEngine(t, testkit.Command(t, app, "run", "--json", "--console", "127.0.0.1:0"))
			for _, name := range []string{"whole.txt", "later.txt"} {
				testkit.WriteFile(t, in, name, "1,a,b\r\nT,1\r\n")
				testkit.Eventually(t, name+" to be taken", func() bool { return !exists(name) })
			}
			engine.Stop()
			if !exists("half.csv") || !exists("half.txt") {
				t.Errorf("half a file was taken:\n%s", engine.Log())
			}
		})
	}
}
