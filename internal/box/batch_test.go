package box

import (
	"strings"
	"testing"
	"time"

	"github.com/postroom-io/postroom/internal/message"
)

func byRegion(m *message.Message) string {
	p, _ := m.Lookup(region.Name)
	return p.Value
}

// batches delivers every batch that is closed, and returns each one's bodies.
func (f *fixture) batches(rule BatchRule) (all []string) {
	f.Helper()
	for {
		c, deliveries := f.take("out", ClaimOptions{Batch: &rule})
		if c == nil {
			return all
		}
		all = append(all, strings.Join(f.bodiesOf(deliveries), " "))
		f.settle(c, Sent())
	}
}

func TestBatchesCloseByEachRule(t *testing.T) {
	onBoth(t, func(f *fixture) {
		for _, test := range []struct {
			rule          BatchRule
			full, flushed []string
		}{
			{BatchRule{Count: 3}, []string{"a1 a2 a3", "a4 a5 b1"}, []string{"b2"}},
			{BatchRule{Bytes: 9}, []string{"a1 a2 a3 a4"}, []string{"a5 b1 b2"}},
			{BatchRule{Bytes: 1}, []string{"a1", "a2", "a3", "a4", "a5", "b1", "b2"}, nil},
			{BatchRule{Count: 3, Key: byRegion}, []string{"a1 a4 b1", "a2 a5 b2"}, []string{"a3"}},
			{BatchRule{Key: func(m *message.Message) string { return m.Interchange.ID.String() }}, nil, []string{"a1 a2 a3 a4 a5", "b1 b2"}},
		} {
			f.publish(bodies("a", 5), "out")
			test.rule.Age = time.Hour
			full := f.batches(test.rule)
			f.publish(bodies("b", 2), "out")
			f.equal("full batches", append(full, f.batches(test.rule)...), test.full)
			test.rule.Age = 0
			f.equal("flushed batches", f.batches(test.rule), test.flushed)
		}
		f.equal("open batches", f.rowCount("open_batch"), 0)
	})
}

func TestBatchClosesWithAge(t *testing.T) {
	onBoth(t, func(f *fixture) {
		id := f.publish(bodies("m", 2), "out")
		const age = 150 * time.Millisecond
		c, d := f.takeWhenReady(ClaimOptions{Batch: &BatchRule{Count: 10, Age: age}})
		f.equal("batch", f.bodiesOf(d), bodies("m", 2))
		f.settle(c, Sent())
		e := f.get(id.Message(1))
		f.equal("its batch", e.Deliveries[0].Batch, c.Batch)
		if waited := e.Deliveries[0].Changed.Sub(e.Received); waited < age {
			f.Errorf("it closed after %v", waited)
		}
	})
}

func TestBacklogIsNotCutShortByAge(t *testing.T) {
	onBoth(t, func(f *fixture) {
		all := bodies("m", 3*gatherMessages)
		f.publish(all[:1], "out")
		f.sql("UPDATE chunk SET published = 1")
		f.publish(all[1:], "out")
		f.equal("batches", f.batches(BatchRule{}), []string{strings.Join(all, " ")})
	})
}

func TestRepeatedBatchIsTheSame(t *testing.T) {
	onBoth(t, func(f *fixture) {
		options := ClaimOptions{Ordered: true, Batch: &BatchRule{Count: 300, Key: byRegion}}
		f.publish(bodies("m", 1000), "out")
		first, deliveries := f.take("out", options)
		want := f.bodiesOf(deliveries)
		f.equal("size", []int{first.Len(), len(want)}, []int{300, 300})
		c := first
		for _, interrupt := range []func(){
			func() { f.crash(); f.restart() },
			func() { f.settle(c, Retry(refused, time.Millisecond)) },
			func() { f.must(c.Settle(f.ctx)) },
		} {
			interrupt()
			f.publish([]string{"later"}, "out")
			c, deliveries = f.takeWhenReady(options)
			f.equal("ID", c.Batch, first.Batch)
			f.equal("members", f.bodiesOf(deliveries), want)
		}
	})
}

func TestPortCanStartAndStopBatching(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.publish(bodies("m", 5), "out")
		c, _ := f.take("out", ClaimOptions{Max: 1})
		f.settle(c, Retry(refused, 0))
		c, d := f.take("out", ClaimOptions{Batch: &BatchRule{Count: 2, Age: time.Hour}})
		f.equal("first batch", f.bodiesOf(d), bodies("m", 2))
		f.settle(c, Retry(refused, 0))
		f.equal("sent singly", f.delivered("out"), bodies("m", 5))
		f.equal("batches left", f.rowCount("open_batch")+f.rowCount("delivery WHERE batch IS NOT NULL"), 0)
	})
}

func TestSuspendedBatchIsGatheredAfresh(t *testing.T) {
	onBoth(t, func(f *fixture) {
		id := f.publish(bodies("m", 3), "out")
		f.drain("out", ClaimOptions{Batch: &BatchRule{}}, Suspend(refused))
		f.changed(1)(f.Terminate(f.ctx, Query{IDs: []message.ID{id.Message(2)}}, operator))
		f.changed(2)(f.Resume(f.ctx, Query{}, operator))
		f.equal("batches", f.batches(BatchRule{}), []string{"m1 m3"})
	})
}
