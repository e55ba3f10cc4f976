package box

import (
	"fmt"
	"testing"
	"time"
)

// setClockBack moves every stored time forward by a day, which comes to the same.
func (f *fixture) setClockBack() {
	day := (24 * time.Hour).Milliseconds()
	for _, statement := range []string{
		"UPDATE chunk SET published = published + %[1]d", "UPDATE open_batch SET opened = opened + %[1]d, begun = begun + %[1]d",
		"UPDATE delivery SET changed = changed + %[1]d, due = CASE WHEN due > 0 THEN due + %[1]d ELSE 0 END",
		"UPDATE tally SET changed = changed + %[1]d",
	} {
		f.sql(fmt.Sprintf(statement, day))
	}
	f.restart()
}

func TestAClockSetBackStallsNothing(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.publish([]string{"retried"}, "out")
		f.drain("out", ClaimOptions{}, Retry(refused, 50*time.Millisecond))
		f.publish([]string{"gathered"}, "batch")
		f.take("batch", ClaimOptions{Batch: &BatchRule{Age: time.Hour}})
		f.publish([]string{"queued"}, "batch")
		f.setClockBack()
		f.publish([]string{"new"}, "batch")

		c, retried := f.takeWhenReady(ClaimOptions{})
		f.equal("retried", f.bodiesOf(retried), []string{"retried"})
		f.settle(c, Sent())
		var batched []string
		f.eventually("the batch closes", func() bool {
			batched = append(batched, f.drain("batch", ClaimOptions{Batch: &BatchRule{Age: time.Millisecond}}, Sent())...)
			return len(batched) == 3
		})
		soon := time.Now().Add(time.Hour)
		f.equal("found by time", [][]string{f.found(Query{Until: soon}), f.found(Query{Since: soon})}, [][]string{{"new"}, {"retried", "gathered", "queued"}})
		f.changed(1)(f.count(Query{State: Delivered, Until: soon}))
		f.changed(4)(f.Purge(f.ctx, 0))
	})
}

func TestArrivalTimeOutlastsAResume(t *testing.T) {
	onBoth(t, func(f *fixture) {
		in := intake(2)
		p := f.prepare(in, []string{"good"}, "out")
		bad := order(in, 2, "bad")
		bad.Failure = refused
		f.must(p.Add(bad, nil))
		_, err := p.Commit()
		f.must(err)
		f.sql("UPDATE chunk SET published = published - ?", time.Hour.Milliseconds())
		arrived := f.get(bad.ID()).Received
		other := f.publish([]string{"between"}, "out")

		f.changed(1)(f.Resume(f.ctx, Query{}, operator))
		c, err := f.ClaimResumed(f.ctx, 1)
		f.must(err)
		in.Found, in.Replaces = 1, &f.deliveries(c)[0].Stored
		again := f.Begin(f.ctx, in)
		f.must(again.Add(order(in, 2, "mended"), out))
		f.settle(c, Republish(again))

		f.equal("received", f.get(bad.ID()).Received, arrived)
		then, since := Query{State: Queued, Since: arrived, Until: arrived}, Query{State: Queued, Since: arrived.Add(time.Minute)}
		f.equal("found", [][]string{f.found(then), f.found(since)}, [][]string{{"good", "mended"}, {"between"}})
		f.changed(2)(f.count(then))
		f.changed(1)(f.count(since))
		f.changed(2)(f.count(Query{State: Queued, Until: arrived}))
		f.equal("listed once", f.pages(Query{}, Paging{Limit: 1, OnePerInterchange: true}), []string{f.body(&f.get(other.Message(1)).Stored), "good"})
	})
}
