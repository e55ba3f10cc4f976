package box

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/message"
)

// The file was left by an engine of format 1 that crashed with work in flight.
// Never make it again: users' stores will not be.
func TestStoreOfFormat1StillWorks(t *testing.T) {
	t.Parallel()
	f := &fixture{TB: t}
	packed, err := os.Open("testdata/format1.db.gz")
	f.must(err)
	defer packed.Close()
	unpacking, err := gzip.NewReader(packed)
	f.must(err)
	database, err := io.ReadAll(unpacking)
	f.must(err)
	folder := t.TempDir()
	f.must(os.WriteFile(filepath.Join(folder, databaseFile), database, 0o600))

	f = start(t, folder)
	first, _, err := f.Receipt(f.ctx, "key")
	f.must(err)
	f.equal("receipt", []any{first.Published, first.Digest}, []any{2, "digest"})
	inherited := having(total.With("7.5"))
	inherited.Source, inherited.ReceivePort, inherited.Interchange = "a.xml", "in", first.Interchange
	f.equal("found through the index", f.found(inherited), []string{"bad"})
	f.equal("failure", f.get(first.Interchange.Message(3)).Failure.Code, message.UnknownType)
	all := []string{"small", strings.Repeat("large", 256<<10)}
	f.equal("queued", f.delivered("queued"), all)
	f.equal("batched", f.drain("batched", ClaimOptions{Batch: &BatchRule{}}, Sent()), all)
	f.equal("corrected", f.delivered("corrected"), []string{"mended"})
	f.checkInvariants()
}
