package box

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/postroom-io/postroom/internal/message"
)

func TestPurgeKeepsWhatIsUnfinishedOrRecent(t *testing.T) {
	onBoth(t, func(f *fixture) {
		unfinished := []string{"queued", "active", "retrying", "batching", "sealed", "suspended"}
		for _, state := range unfinished {
			f.publish([]string{state}, "done", state)
		}
		f.take("active", ClaimOptions{})
		f.drain("retrying", ClaimOptions{}, Retry(refused, time.Hour))
		f.take("batching", ClaimOptions{Batch: &BatchRule{Age: time.Hour}})
		c, _ := f.take("sealed", ClaimOptions{Batch: &BatchRule{}})
		f.must(c.Settle(f.ctx))
		f.drain("suspended", ClaimOptions{}, Suspend(refused))
		f.publish([]string{"finished"}, "done")
		f.delivered("done")

		f.sql("UPDATE chunk SET published = 1")
		f.changed(0)(f.Purge(f.ctx, time.Hour))
		f.changed(1)(f.Purge(f.ctx, 0))
		f.equal("kept", f.found(Query{}), unfinished)
		f.equal("the total delivered", f.status().SendPorts["done"].Delivered, 7)
	})
}

func TestPurgeGivesSpaceBack(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.sql("UPDATE head SET last_chunk = ?", blockChunks-3)
		f.publish([]string{string(noise(8 * segmentBytes)), string(make([]byte, (removeAtOnce+1)*segmentBytes))}, "out")
		f.publish(bodies("m", 1000), "out")
		f.eventually("a block is indexed", func() bool { return f.rowCount("block WHERE field = -1") == 1 })
		f.publish([]string{"kept"}, "stopped")
		f.changed(1002)(f.Terminate(f.ctx, Query{State: Queued, SendPort: "out"}, operator))
		f.changed(6)(f.Purge(f.ctx, 0))
		f.equal("rows", []int{f.rowCount("piece"), f.rowCount("chunk"), f.rowCount("block")}, []int{1, 1, 0})
		f.equal("found", f.found(having(orderID.With("kept"))), []string{"kept"})
		if !f.dialect.shared {
			f.eventually("the files have shrunk", func() bool {
				f.must(f.dialect.shrink(f.ctx)) // a reader may have been in the way
				return folderSize(f.address) < segmentBytes
			})
		}
	})
}

func folderSize(folder string) (size int64) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if info, err := os.Stat(filepath.Join(folder, entry.Name())); err == nil {
			size += info.Size()
		}
	}
	return size
}

func TestReceiptsOutliveMessages(t *testing.T) {
	onBoth(t, func(f *fixture) {
		for _, receipt := range []string{"key", "file", "deleted file"} {
			in := intake(0)
			in.Receipt, in.Pinned = receipt, receipt != "key"
			_, err := f.Begin(f.ctx, in).Commit()
			f.must(err)
		}
		f.Unpin("deleted file")
		f.restart()
		f.changed(3)(f.Purge(f.ctx, 0))
		f.equal("receipts within a day", f.rowCount("receipt"), 3)
		f.sql("UPDATE receipt SET kept = kept - ?", 2*receiptLifetime.Milliseconds())
		f.changed(0)(f.Purge(f.ctx, 0))
		_, found, err := f.Receipt(f.ctx, "file")
		f.must(err)
		f.equal("only the pinned one stays", []any{found, f.rowCount("receipt")}, []any{true, 1})
	})
}

func TestASuspendedMessagePinsNoLargeNeighbour(t *testing.T) {
	onBoth(t, func(f *fixture) {
		large := string(noise(2 * inlineLimit))
		id := f.publish([]string{large, "small", large}, "out")
		f.changed(2)(f.Terminate(f.ctx, Query{State: Queued, IDs: []message.ID{id.Message(1), id.Message(3)}}, operator))
		f.drain("out", ClaimOptions{}, Suspend(refused))
		f.changed(2)(f.Purge(f.ctx, 0))
		f.equal("left", []any{f.rowCount("piece"), f.found(Query{})}, []any{1, []string{"small"}})
	})
}

func TestTotalsLastAsLongAsAnyMessage(t *testing.T) {
	onBoth(t, func(f *fixture) {
		id := f.publish(bodies("m", 600), "out")
		c, all := f.take("out", ClaimOptions{Max: 1})
		c.Mark(all[0], Suspend(refused))
		f.must(c.Settle(f.ctx))
		f.delivered("out")
		f.changed(2)(f.Purge(f.ctx, 0))
		account, err := f.Account(f.ctx, id.Message(600))
		f.must(err)
		counts := Counts{Delivered: 599, Suspended: 1}
		f.equal("totals", account.Totals, Totals{Found: 600, Published: 600, Removed: 344, Counts: counts, SendPorts: map[string]Counts{"out": counts}})
		f.changed(1)(f.Terminate(f.ctx, Query{}, operator))
		f.changed(1)(f.Purge(f.ctx, 0))
		f.equal("totals left", f.rowCount("removed"), 0)
	})
}

func TestALongEnvelopeValueIsStoredOnce(t *testing.T) {
	onBoth(t, func(f *fixture) {
		note := string(noise(segmentBytes + 7))
		in := intake(600)
		outer := &message.Envelope{Number: 1, Context: message.Context{total.With(note)}}
		p := f.Begin(f.ctx, in)
		for i := range in.Found {
			m := order(in, i+1, "a")
			m.Envelope = &message.Envelope{Number: i + 2, Parent: outer, Context: slices.Clone(outer.Context)}
			f.must(p.Add(m, out))
		}
		_, err := p.Commit()
		f.must(err)
		f.drain("out", ClaimOptions{}, Suspend(refused))
		f.changed(600)(f.Resume(f.ctx, Query{}, operator))
		c, failed := f.take("out", ClaimOptions{})
		for _, d := range failed[:20] { // each error message is a publication of its own
			report := intake(1)
			report.ErrorMessages = true
			p := f.Begin(f.ctx, report)
			f.must(p.Add(&message.Message{Sequence: 1, Context: d.Properties()}, []string{"errors"}))
			c.Mark(d, RouteFailure(refused, p))
		}
		f.must(c.Settle(f.ctx))
		var size int
		f.must(f.read(f.ctx).query("SELECT (SELECT sum(length(heads)) FROM piece) + (SELECT sum(length(frame)) FROM long_value)").scan(&size))
		if size > 3*len(note) {
			f.Errorf("a value of %d bytes takes %d", len(note), size)
		}
		f.changed(599)(f.Terminate(f.ctx, Query{State: Queued, Match: func(m *message.Message) bool { return m.Sequence < 600 }}, operator))
		_, err = f.Purge(f.ctx, 0)
		f.must(err)
		f.restart()
		c, last := f.take("out", ClaimOptions{})
		inherited, _ := last[0].Lookup(total.Name)
		f.equal("inherited after its neighbours have gone", inherited.Value == note, true)
		f.settle(c, Sent())
		f.changed(1)(f.Purge(f.ctx, 0))
		f.equal("pieces left", f.rowCount("piece")+f.rowCount("long_value")+f.rowCount("long_value_use"), 0)
	})
}
