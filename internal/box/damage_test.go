package box

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/message"
)

func isDamage(err error) bool {
	failure, ok := errors.AsType[*message.Failure](err)
	return ok && failure.Code == message.Damaged
}

// flip changes one bit of a column of a chunk's piece. A second call mends it.
func (f *fixture) flip(column string, chunk, number int) {
	f.Helper()
	const where = " WHERE (owner, part) = (SELECT owner, part FROM chunk WHERE id = ?) AND number = ?"
	var data []byte
	f.must(f.read(f.ctx).query("SELECT "+column+" FROM piece"+where, chunk, number).scan(&data))
	data[len(data)-1] ^= 1
	f.sql("UPDATE piece SET "+column+" = ?"+where, data, chunk, number)
}

// sendPastDamage settles one claim, and returns what it sent and how many faults it met.
func (f *fixture) sendPastDamage(o ClaimOptions) (sent []string, faults int) {
	f.Helper()
	c, err := f.Claim(f.ctx, "out", o)
	f.must(err)
	for d, err := range c.Deliveries(f.ctx) {
		if isDamage(err) {
			faults++
			continue
		}
		f.must(err)
		sent = append(sent, f.body(&d.Stored))
	}
	f.settle(c, Sent())
	return sent, faults
}

func TestDamagedChunkIsSuspendedAlone(t *testing.T) {
	onBoth(t, func(f *fixture) {
		for _, body := range bodies("m", 4) {
			f.publish([]string{body}, "out")
		}
		f.flip("heads", 2, 0)
		f.flip("bodies", 3, 0)
		sent, faults := f.sendPastDamage(ClaimOptions{})
		f.equal("sent and faults", []any{sent, faults}, []any{[]string{"m1", "m4"}, 2})
		f.changed(2)(f.count(Query{Code: message.Damaged}))
		page, err := f.Search(f.ctx, Query{State: Suspended}, Paging{})
		f.must(err)
		f.equal("entries and damage", []int{len(page.Entries), len(page.Damaged)}, []int{1, 1})
		if _, err := page.Entries[0].Bytes(f.ctx); !isDamage(err) {
			f.Errorf("reading a damaged body: %v", err)
		}
		f.changed(2)(f.Purge(f.ctx, 0))

		f.flip("heads", 2, 0)
		f.flip("bodies", 3, 0)
		f.changed(2)(f.Resume(f.ctx, Query{Code: message.Damaged}, operator))
		f.equal("once mended", f.delivered("out"), []string{"m2", "m3"})
	})
}

func TestDamagedChunkDoesNotStopBatching(t *testing.T) {
	onBoth(t, func(f *fixture) {
		for _, body := range bodies("m", 3) {
			f.publish([]string{body}, "out")
		}
		f.flip("heads", 3, 0)
		f.equal("batches", f.batches(BatchRule{}), []string{"m1 m2"})
		f.changed(1)(f.count(Query{Code: message.Damaged}))
	})
}

func TestDamagedSegmentFailsTheRead(t *testing.T) {
	onBoth(t, func(f *fixture) {
		e := f.get(f.publish([]string{string(noise(3 * segmentBytes))}, "out").Message(1))
		f.flip("bodies", 1, 2)
		for range 2 {
			if n, err := io.Copy(io.Discard, e.Open(f.ctx)); !isDamage(err) || n != segmentBytes {
				f.Errorf("read %d bytes, then: %v", n, err)
			}
			f.sql("DELETE FROM piece WHERE number = 2")
		}
	})
}

func TestDamagedDatabasePageCostsOneChunk(t *testing.T) {
	t.Parallel()
	f := start(t, sqliteAddress(t))
	const pageSize = 8192
	body := noise(10 * pageSize)
	f.publish([]string{"before"}, "out")
	p := f.Begin(f.ctx, intake(1))
	f.must(p.Add(&message.Message{Sequence: 1, Body: body}, out))
	_, err := p.Commit()
	f.must(err)
	f.publish([]string{"after"}, "out")
	f.stop()

	path := filepath.Join(f.address, databaseFile)
	file, err := os.ReadFile(path)
	f.must(err)
	page := bytes.Index(file, body[5*pageSize:][:16]) / pageSize * pageSize
	copy(file[page:], strings.Repeat("\xff", pageSize))
	f.must(os.WriteFile(path, file, 0o600))

	f.restart()
	sent, faults := f.sendPastDamage(ClaimOptions{})
	f.equal("sent and faults", []any{sent, faults}, []any{[]string{"before", "after"}, 1})
}

func FuzzDecodeHeads(f *testing.F) {
	in := intake(1)
	m := order(in, 1, "a")
	m.Envelope, m.Failure = &message.Envelope{Number: 2, Parent: &message.Envelope{Number: 1}}, refused
	r := newDraft()
	r.addMessage(&in, m, extent{Segment: 1, Size: 1}, extent{})
	for cut := range len(r.heads) + 1 {
		f.Add(r.heads[:cut])
	}
	f.Fuzz(func(t *testing.T, heads []byte) {
		messages, _ := decodeHeads(heads, &chunk{})
		for _, m := range messages {
			if m.Size < 0 || m.Interchange == nil {
				t.Errorf("decoded %+v", m)
			}
		}
	})
}
