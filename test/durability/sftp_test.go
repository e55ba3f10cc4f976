//go:build linux

package durability

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/postroom-io/postroom/internal/testkit"
)

// The adapter's own tests cut each direction at every point. This one has the
// engine and the store behind it.
func TestSFTPTransfersThatAreCut(t *testing.T) {
	t.Parallel()
	server := testkit.StartSSH(t)
	s := newSite(t, settings{
		In: filepath.Join(server.Folder, "in"), Out: filepath.Join(server.Folder, "out"), Transport: "sftp",
		Server: fmt.Sprintf("host: %s, port: %d, username: %s, key: %q, host_key: %q,", server.Host, server.Port, server.User, server.Key, server.HostKey()),
	})
	s.must(os.Chmod(s.In, 0o777))
	n := s.start()
	cutAfter := func(bytes int64, then func()) {
		cuts := server.Cuts.Load()
		server.CutAfter(bytes)
		then()
		s.await("a connection is cut", func() bool { return server.Cuts.Load() > cuts })
		s.glance()
	}

	// With nothing else going on, these can only be the middle of a download and of an upload.
	large := []plan{{"files", 2 << 20}}
	cutAfter(1<<20, func() { s.dropAndWait(s.offer(dropStandard, large)) })
	s.drain()
	cutAfter(1<<20, func() { s.postUntilAnswered(s.offer(postStandard, large)) })
	n.awaitLog("sending failed")

	stopLoad := s.load(200 * time.Millisecond)
	for range 8 {
		cutAfter(1+s.random.Int64N(200<<10), func() {})
	}
	stopLoad()
	s.finish()
}
