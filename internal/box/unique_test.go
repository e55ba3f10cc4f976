package box

import (
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/postroom-io/postroom/internal/message"
)

func uniqueIntake() Intake {
	in := intake(1)
	in.Unique = &Uniqueness{Key: "key", For: time.Hour, Refusal: func(first KeyHolder) *message.Failure {
		return message.Failf("duplicate", "%s", first.Interchange)
	}}
	return in
}

// refusedFor returns the interchange that kept in out, or "".
func (f *fixture) refusedFor(in Intake, bodies []string) string {
	_, err := f.prepare(in, bodies, "out").Commit()
	if refusal, refused := errors.AsType[*message.Failure](err); refused {
		return refusal.Message
	} else if err != nil {
		f.Error(err)
	}
	return ""
}

func TestOneOfManyRacersTakesAKey(t *testing.T) {
	onBoth(t, func(f *fixture) {
		nodes := []*fixture{f, f}
		if f.dialect.shared {
			nodes[1] = start(f.TB, f.address)
		}
		var racers sync.WaitGroup
		var published atomic.Int32
		for i := range 40 {
			racers.Go(func() {
				if nodes[i%2].refusedFor(uniqueIntake(), []string{"a"}) == "" {
					published.Add(1)
				}
			})
		}
		racers.Wait()
		f.equal("published", []any{published.Load(), f.delivered("out")}, []any{int32(1), []string{"a"}})
	})
}

func TestAKeyHoldsForItsTime(t *testing.T) {
	onBoth(t, func(f *fixture) {
		first := uniqueIntake()
		first.Receipt = "receipt"
		f.equal("first", f.refusedFor(first, []string{"a"}), "")
		f.delivered("out")
		f.changed(1)(f.Purge(f.ctx, 0))
		f.equal("a staged repeat", f.refusedFor(uniqueIntake(), bodies("m", 600)), first.Interchange.ID.String())

		retry := uniqueIntake()
		retry.Receipt = "receipt"
		f.equal("a sender's retry is no duplicate", f.refusedFor(retry, []string{"a"}), "")

		backup := filepath.Join(f.TempDir(), "backup")
		_, err := f.Backup(f.ctx, backup, func(int64) {})
		f.must(err)
		holder, held, err := start(f.TB, backup).KeyHolder(f.ctx, "key")
		f.must(err)
		f.equal("in a backup", []any{held, holder.Interchange}, []any{true, first.Interchange.ID})

		forced := uniqueIntake()
		forced.Unique.Override = true
		f.equal("overridden", f.refusedFor(forced, []string{"b"}), "")
		f.equal("its new holder", f.refusedFor(uniqueIntake(), []string{"c"}), forced.Interchange.ID.String())

		f.sql("UPDATE unique_key SET expires = 1")
		f.equal("after its time", f.refusedFor(uniqueIntake(), []string{"d"}), "")
		f.equal("delivered", f.delivered("out"), []string{"b", "d"})
		f.sql("UPDATE unique_key SET expires = 1")
		f.changed(2)(f.Purge(f.ctx, 0))
		f.equal("keys", f.rowCount("unique_key"), 0)
	})
}

func TestAResumedRepeatIsSuspendedAlone(t *testing.T) {
	onBoth(t, func(f *fixture) {
		for _, body := range []string{"a", "b"} {
			in := intake(0)
			p := f.Begin(f.ctx, in)
			f.must(p.Add(&message.Message{Interchange: in.Interchange, Body: []byte(body), Failure: &message.Failure{Code: message.UnknownType, Stage: "map"}}, nil))
			_, err := p.Commit()
			f.must(err)
		}
		f.changed(2)(f.Resume(f.ctx, Query{}, operator))
		c, err := f.ClaimResumed(f.ctx, 10)
		f.must(err)
		for _, d := range f.deliveries(c) {
			f.equal("stage", string(d.Failure.Stage), "map")
			c.Mark(d, Republish(f.prepare(uniqueIntake(), []string{f.body(&d.Stored)}, "out")))
		}
		f.must(c.Settle(f.ctx))
		f.equal("fates", [][]string{f.delivered("out"), f.found(Query{Code: "duplicate"})}, [][]string{{"a"}, {"b"}})
	})
}

func TestTheBodyFromBeforeAMapIsKept(t *testing.T) {
	onBoth(t, func(f *fixture) {
		large := strings.Repeat("large", inlineLimit)
		pairs := [][2]string{{"a", "A"}, {"b", large}, {large, "C"}, {large + "d", large + "D"}, {"e", ""}}
		in := intake(len(pairs) + 1)
		p := f.prepare(in, []string{"plain"}, "out")
		for i, pair := range pairs {
			m := order(in, i+2, pair[0])
			m.Original = []byte(pair[1])
			f.must(p.Add(m, []string{"out"}))
		}
		_, err := p.Commit()
		f.must(err)
		f.equal("with no map", f.get(in.Interchange.ID.Message(1)).Unmapped() == nil, true)
		for i, pair := range pairs {
			e := f.get(in.Interchange.ID.Message(i + 2))
			f.equal("bodies", [2]string{f.body(&e.Stored), f.body(e.Unmapped())} == pair, true)
		}
	})
}
