package box

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"
)

func noProgress(int64) {}

func TestCopyCarriesWorkBetweenDatabases(t *testing.T) {
	t.Parallel()
	f := start(t, sqliteAddress(t))
	all := append(bodies("m", 600), string(noise(2*segmentBytes)), "")
	in := intake(len(all))
	in.Receipt = "key"
	_, err := f.prepare(in, all, "queued", "suspended", "batched").Commit()
	f.must(err)
	f.drain("suspended", ClaimOptions{}, Suspend(refused))
	f.take("queued", ClaimOptions{Max: 5})
	f.take("batched", ClaimOptions{Batch: &BatchRule{Age: time.Hour}})
	f.must(f.SetSwitch(f.ctx, Switch{"send", "queued", "stopped", "started"}, operator))
	want := f.status().SendPorts

	for _, address := range []string{postgresAddress(t), sqliteAddress(t)} {
		if _, err := Copy(f.ctx, f.address, address, noProgress); !errors.Is(err, ErrEngineRunning) {
			t.Fatalf("copying under an engine: %v", err)
		}
		f.stop()
		copied, err := Copy(f.ctx, f.address, address, noProgress)
		f.must(err)
		f.equal("copied", []int{copied.Queued, copied.Suspended}, []int{2 * len(all), len(all)})
		if _, err := Copy(f.ctx, f.address, address, noProgress); err == nil {
			t.Fatal("a store in use was overwritten")
		}
		f = start(t, address)
		f.equal("ports", f.status().SendPorts, want)
	}

	again, err := f.prepare(in, []string{"repeat"}, "queued").Commit()
	f.must(err)
	f.equal("the receipt is known", again.Duplicate, true)
	f.publish([]string{"new"}, "queued")
	f.equal("queued", f.delivered("queued"), append(slices.Clone(all), "new"))
	f.equal("batched", f.drain("batched", ClaimOptions{Batch: &BatchRule{}}, Sent()), all)
	f.changed(len(all))(f.Resume(f.ctx, Query{}, operator))
	f.equal("resumed", f.delivered("suspended"), all)
	f.equal("switches and audit entries", []int{f.rowCount("switch"), f.rowCount("audit")}, []int{1, 2})
	f.checkInvariants()
}

func TestCopyKnowsEveryTable(t *testing.T) {
	t.Parallel()
	f := start(t, sqliteAddress(t))
	tables, err := column[string](f.read(f.ctx).query("SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY name"))
	f.must(err)
	f.equal("tables", slices.Sorted(slices.Values(append([]string{"head", "node", "named_lock", "crash"}, copiedTables...))), tables)
}

func TestBackupIsOneMomentOfARunningStore(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.publish(bodies("m", 700), "out")
		folder := sqliteAddress(f)
		_, err := f.Backup(f.ctx, folder, func(int64) {
			f.delivered("out")
			f.publish([]string{"during"}, "out")
			_, err := f.Purge(f.ctx, 0)
			f.must(err)
		})
		f.must(err)
		restored := start(f.TB, folder)
		restored.checkInvariants()
		f.equal("restored", restored.delivered("out"), bodies("m", 700))
	})
}

func TestUnfinishedBackupIsNoStore(t *testing.T) {
	t.Parallel()
	f := start(t, sqliteAddress(t))
	f.publish([]string{"a"}, "out")
	folder := sqliteAddress(t)
	ctx, interrupt := context.WithCancel(f.ctx)
	if _, err := f.Backup(ctx, folder, func(int64) { interrupt() }); err == nil {
		t.Fatal("an interrupted backup succeeded")
	}
	if _, err := Open(f.ctx, folder); err == nil || !strings.Contains(err.Error(), "never finished") {
		t.Fatalf("opening half a backup: %v", err)
	}
	_, err := f.Backup(f.ctx, folder, noProgress)
	f.must(err)
	f.equal("restored", start(t, folder).delivered("out"), []string{"a"})
}
