package box

import (
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/testkit"
)

func (f *fixture) unpack(name string) []byte {
	packed, err := os.Open(filepath.Join("testdata", name))
	f.must(err)
	defer packed.Close()
	unpacking, err := gzip.NewReader(packed)
	f.must(err)
	data, err := io.ReadAll(unpacking)
	f.must(err)
	return data
}

func (f *fixture) sqliteFixture(name string) (folder string) {
	folder = f.TempDir()
	f.must(os.WriteFile(filepath.Join(folder, databaseFile), f.unpack(name), 0o600))
	return folder
}

// format1 returns a store that the last binary of format 1 wrote. It took an
// envelope of six orders, and then one of 301 whose first is large. Of the six:
//
//	1 was delivered
//	2 was invalid, corrected and delivered
//	3 is invalid and suspended
//	4 was refused by port failing, and waits there with a corrected body
//	5 was refused and terminated
//	6 was refused and is suspended
func format1(t *testing.T, database string) (address string) {
	f := &fixture{TB: t}
	if database == "sqlite" {
		return f.sqliteFixture("format1-engine.db.gz")
	}
	address = postgresAddress(t)
	testkit.RunSQL(t, address, string(f.unpack("format1-engine.sql.gz")))
	return address
}

func TestFormat1OpensWhole(t *testing.T) {
	t.Parallel()
	for _, database := range databases {
		t.Run(database.name, func(t *testing.T) {
			t.Parallel()
			f := start(t, format1(t, database.name))
			counts := map[string]Counts{}
			for name, port := range f.status().SendPorts {
				counts[name] = port.Counts
			}
			f.equal("counts", counts, map[string]Counts{
				"done": {Delivered: 303}, "queued": {Queued: 306}, "batched": {Queued: 303}, "failing": {Queued: 1, Suspended: 1, Terminated: 1},
			})
			page, err := f.Search(f.ctx, Query{Code: message.InvalidDocument}, Paging{})
			f.must(err)
			first := page.Entries[0].Interchange.ID
			account, err := f.Account(f.ctx, first)
			f.must(err)
			f.equal("account", []any{account.Found, account.Published, account.Counts}, []any{6, 5, Counts{Queued: 8, Delivered: 2, Suspended: 2, Terminated: 1}})
			has := func(m *Stored, text string) bool { return strings.Contains(f.body(m), text) }
			mended := f.get(first.Message(2))
			f.equal("corrected on its way in", []bool{has(&mended.Stored, "mended"), has(mended.Uncorrected(), "many")}, []bool{true, true})
			switches, err := f.Switches(f.ctx)
			f.must(err)
			f.equal("switches, audit entries and receipts", []int{len(switches), f.rowCount("audit"), f.rowCount("receipt")}, []int{1, 4, 1})

			f.changed(2)(f.Resume(f.ctx, Query{}, operator))
			failing := f.delivered("failing")
			f.equal("corrected and resumed", []bool{strings.Contains(failing[0], "mended"), strings.Contains(failing[1], `id="6"`)}, []bool{true, true})
			c, err := f.ClaimResumed(f.ctx, 10)
			f.must(err)
			f.equal("resumed on its way in", has(&f.deliveries(c)[0].Stored, "few"), true)
			f.settle(c, Suspend(refused))
			queued := f.delivered("queued")
			f.equal("queued", []int{len(queued), strings.Count(strings.Join(queued, ""), "large")}, []int{306, 250000})
			var batch key
			f.must(f.read(f.ctx).query("SELECT id FROM open_batch").scan(&batch))
			c, batched := f.take("batched", ClaimOptions{Batch: &BatchRule{}})
			f.equal("the open batch", []any{c.Batch, len(batched)}, []any{message.ID(batch), 303})
			f.settle(c, Sent())
			f.changed(303)(f.Resend(f.ctx, Query{SendPort: "done"}, operator))
			f.equal("finished, and sent again", len(f.delivered("done")), 303)
			f.publish([]string{"new"}, "done")
			f.equal("new", f.delivered("done"), []string{"new"})
			f.changed(4)(f.Purge(f.ctx, 0))
			f.checkInvariants()
		})
	}
}

func TestNoMigrationUnderAnOlderEngine(t *testing.T) {
	t.Parallel()
	f := &fixture{TB: t}
	folder, url := format1(t, "sqlite"), format1(t, "postgres")
	lock := flock.New(filepath.Join(folder, "engine.lock"))
	f.must(lock.Lock())
	defer lock.Close()
	testkit.RunSQL(t, url, "INSERT INTO postroom.node VALUES ('id', 'old', '', '', '', 0, extract(epoch FROM now() + '5s') * 1000)")
	for _, address := range []string{url, folder} {
		if _, err := OpenExisting(t.Context(), address); !errors.Is(err, errOlderEngine) {
			t.Errorf("got %v", err)
		}
	}
}

// The file was left by an engine of format 1 that crashed with work in flight.
// Never make it again: users' stores will not be.
func TestStoreOfFormat1StillWorks(t *testing.T) {
	t.Parallel()
	f := &fixture{TB: t}
	f = start(t, f.sqliteFixture("format1.db.gz"))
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
