package box

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/postroom-io/postroom/internal/message"
)

func TestResumeRepeatsNothingThatSucceeded(t *testing.T) {
	onBoth(t, func(f *fixture) {
		id := f.publish(bodies("m", 6), "erp", "crm")
		f.delivered("crm")
		f.drain("erp", ClaimOptions{}, Suspend(refused))
		european := having(region.With("EU"))
		f.changed(2)(f.count(european))
		f.changed(2)(f.Resume(f.ctx, european, operator))
		f.changed(0)(f.Resume(f.ctx, european, operator))
		f.changed(1)(f.Terminate(f.ctx, Query{IDs: []message.ID{id.Message(1), id.Message(3)}}, operator))
		cause := f.status().Causes[0]
		f.equal("cause", cause, Cause{SendSide, "erp", message.SendFailed, 3, cause.Changed})
		f.changed(3)(f.count(cause.Query()))
		f.equal("crm", f.delivered("crm"), []string{})
		f.equal("erp", f.delivered("erp"), []string{"m3", "m6"})
		f.equal("history", kinds(f.get(id.Message(3)).Deliveries[1].History), []string{"suspended", "resumed", "delivered"})

		log, err := f.AuditLog(f.ctx, 0, 10)
		f.must(err)
		f.equal("audit log", log, []Audit{{2, log[0].Time, "ann", "test", "some", 1}, {1, log[1].Time, "ann", "test", "some", 2}})
		if _, err := f.Resume(f.ctx, Query{State: Delivered}, operator); err == nil {
			f.Error("delivered messages were resumed")
		}
	})
}

func TestDryRunAgreesWithTheActionOverTime(t *testing.T) {
	onBoth(t, func(f *fixture) {
		for i := range 6 {
			f.publish(bodies("m", i+1), "out")
		}
		f.drain("out", ClaimOptions{}, Suspend(refused))
		f.sql("UPDATE chunk SET published = id * 1000")
		for until, want := range map[int64]int{999: 0, 1000: 1, 2500: 3, 4999: 10, 5000: 15, 9000: 21} {
			f.changed(want)(f.count(Query{Until: time.UnixMilli(until)}))
		}
		f.changed(9)(f.count(Query{Since: time.UnixMilli(2000), Until: time.UnixMilli(4000)}))
		f.changed(15)(f.Terminate(f.ctx, Query{Until: time.UnixMilli(5000)}, operator))
	})
}

func TestBulkActionHasOneAuditEntry(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.publishOneByOne(1000)
		f.take("out", ClaimOptions{Max: 10})
		f.changed(890)(f.Terminate(f.ctx, Query{State: Queued}, operator))
		f.equal("counts", f.status().SendPorts["out"].Counts, Counts{Queued: 10, Terminated: 890})
		log, err := f.AuditLog(f.ctx, 0, 10)
		f.must(err)
		f.equal("audit log", []int{len(log), log[0].Count}, []int{1, 890})
	})
}

func TestCorrectedDocumentKeepsItsOriginalAndContext(t *testing.T) {
	onBoth(t, func(f *fixture) {
		in := intake(2)
		p := f.prepare(in, []string{"good"}, "out")
		bad := order(in, 2, "bad")
		bad.Envelope = &message.Envelope{Number: 1, Context: message.Context{total.With("7")}}
		bad.Failure = message.Failf(message.InvalidDocument, "first fault")
		f.must(p.Add(bad, nil))
		_, err := p.Commit()
		f.must(err)
		f.equal("original before any correction", f.get(bad.ID()).Uncorrected() == nil, true)

		// An operator's command has a store of its own.
		command, err := OpenExisting(f.ctx, f.address)
		f.must(err)
		defer command.Close()
		correct := func(body string) (*Claim, *Delivery) {
			f.changed(1)(command.Correct(f.ctx, f.get(bad.ID()), strings.NewReader(body), operator))
			f.await("the resumed document", f.ResumedReady())
			c, err := f.ClaimResumed(f.ctx, 10)
			f.must(err)
			d := f.deliveries(c)[0]
			f.equal("resumed", []any{f.body(&d.Stored), d.Corrected, d.Envelope}, []any{body, true, bad.Envelope})
			return c, d
		}
		c, _ := correct("")
		f.settle(c, Suspend(message.Failf(message.EmptyInput, "second fault")))
		mended := string(noise(segmentBytes + 5))
		c, d := correct(mended)
		f.equal("latest failure", d.Failure.Code, message.EmptyInput)

		in.Found, in.Replaces = 1, &d.Stored
		again := f.Begin(f.ctx, in)
		d.Failure = nil
		f.must(again.AddStream(&d.Message, d.Open(f.ctx), []string{"out"}))
		f.settle(c, Republish(again))
		f.equal("delivered", f.delivered("out"), []string{"good", mended})
		f.equal("found", f.found(Query{}), []string{"good", mended})

		e := f.get(bad.ID())
		f.equal("entry", []any{e.State(), f.body(e.Uncorrected())}, []any{Delivered, "bad"})
		f.equal("history", kinds(e.Deliveries[0].History), []string{"suspended", "corrected", "suspended", "corrected", "republished"})
		account, err := f.Account(f.ctx, bad.ID())
		f.must(err)
		f.equal("account", []any{account.Found, account.Published, account.Counts}, []any{2, 2, Counts{Delivered: 2}})
		f.equal("received", f.status().Locations["in/drop"].Documents, 2)

		if _, err := f.Correct(f.ctx, e, strings.NewReader("x"), operator); !errors.Is(err, ErrNotSuspended) {
			f.Errorf("got %v", err)
		}
	})
}

func TestCorrectionAtOnePortLeavesTheOthers(t *testing.T) {
	onBoth(t, func(f *fixture) {
		id := f.publish([]string{"a"}, "erp", "crm").Message(1)
		f.drain("erp", ClaimOptions{}, Suspend(refused))
		f.drain("crm", ClaimOptions{}, Suspend(refused))
		f.changed(1)(f.Correct(f.ctx, f.get(id).Narrowed(Query{SendPort: "erp"}), strings.NewReader("b"), operator))
		f.equal("the body that a resume would send", f.body(&f.get(id).Stored), "a")
		f.equal("the corrected port's", f.body(&f.get(id).Narrowed(Query{SendPort: "erp"}).Stored), "b")
		f.changed(1)(f.Resume(f.ctx, Query{}, operator))
		f.equal("delivered", [][]string{f.delivered("erp"), f.delivered("crm")}, [][]string{{"b"}, {"a"}})
	})
}

func TestSwitchIsClearedOnlyIfUnchanged(t *testing.T) {
	onBoth(t, func(f *fixture) {
		stale, current := Switch{"send", "erp", "stopped", "started"}, Switch{"send", "erp", "unenlisted", "stopped"}
		f.must(f.SetSwitch(f.ctx, stale, operator))
		f.must(f.SetSwitch(f.ctx, current, Audit{Actor: "\xff\x00"}))
		for clearing, want := range [][]Switch{{current}, nil} {
			f.must(f.ClearSwitch(f.ctx, []Switch{stale, current}[clearing]))
			all, err := f.Switches(f.ctx)
			f.must(err)
			f.equal("switches", all, want)
		}
		f.equal("audit entries", f.rowCount("audit"), 2)
	})
}

func TestStatusAndSamples(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.publish(bodies("m", 2), "out")
		f.delivered("out")
		waiting := f.get(f.publish(bodies("m", 3), "out").Message(1))
		f.SetConfigHash("edited")
		f.SetTrouble("send", "out", "it is down")
		f.eventually("a heartbeat has told", func() bool { return len(f.status().Nodes[0].Troubles) == 1 })
		status := f.status()
		f.equal("oldest", status.SendPorts["out"].Oldest, waiting.Received)
		f.equal("location", status.Locations["in/drop"], LocationStatus{2, 5, waiting.Received})
		f.equal("node", []any{status.Nodes[0].ConfigHash, status.Nodes[0].Alive}, []any{"edited", true})

		const day = 24 * time.Hour
		today := instant(status.Now.Truncate(day).UnixMilli())
		f.sql("DELETE FROM sample")
		f.sql("INSERT INTO sample VALUES (?, 1, 0, 1, 0), (?, 2, 1, 1, 0)", int64(today.add(-5*day)), int64(today.add(-2*day)))
		samples, err := f.Samples(f.ctx, 3*day, day)
		f.must(err)
		f.equal("samples", samples, []Sample{
			{today.add(-2 * day).time(), 1, 1, 1, 0}, {today.add(-day).time(), 0, 0, 1, 0}, {today.time(), 3, 1, 3, 0},
		})
	})
}

func TestAStaleCorrectionIsRefused(t *testing.T) {
	onBoth(t, func(f *fixture) {
		id := f.publish([]string{"a"}, "out").Message(1)
		f.drain("out", ClaimOptions{}, Suspend(refused))
		stale := f.get(id)
		f.changed(1)(f.Correct(f.ctx, f.get(id), strings.NewReader("ann's"), operator))
		f.drain("out", ClaimOptions{}, Suspend(refused))
		if _, err := f.Correct(f.ctx, stale, strings.NewReader("bob's"), operator); !errors.Is(err, ErrStale) {
			f.Errorf("got %v", err)
		}
		f.equal("kept", []any{f.body(&f.get(id).Stored), f.get(id).Revision()}, []any{"ann's", 1})
	})
}

func TestResendGoesAgainAndRecordsEachDestination(t *testing.T) {
	onBoth(t, func(f *fixture) {
		id := f.publish([]string{"a", "b", "c"}, "out", "other")
		f.delivered("other")
		send := func() (names []string) {
			c, all := f.take("out", ClaimOptions{})
			for _, d := range all {
				names = append(names, fmt.Sprintf("/out/%s-%d.xml", f.body(&d.Stored), d.Resends))
				c.Mark(d, SentTo(names[len(names)-1]))
			}
			f.must(c.Settle(f.ctx))
			return names
		}
		send()
		f.equal("rows", f.rowCount("delivery"), 2)
		f.changed(1)(f.Resend(f.ctx, Query{SentAs: "b-0.xml", SendPort: "out"}, operator))
		f.changed(0)(f.Purge(f.ctx, 0))
		f.equal("sent again", send(), []string{"/out/b-1.xml"})
		f.equal("found", [][]string{f.found(Query{SentAs: "b-1.xml"}), f.found(Query{SentAs: "*-0.xml"}), f.found(Query{SentAs: "d-0.xml"})},
			[][]string{{"b"}, {"a", "b", "c"}, nil})
		var destinations []string
		for _, e := range f.get(id.Message(2)).Narrowed(Query{SendPort: "out"}).Deliveries[0].History {
			destinations = append(destinations, e.Destination)
		}
		f.equal("history", destinations, []string{"/out/b-0.xml", "", "/out/b-1.xml"})
		account, err := f.Account(f.ctx, id)
		f.must(err)
		f.equal("delivered", []int{account.SendPorts["out"].Delivered, f.status().SendPorts["out"].Delivered}, []int{4, 4})
		f.changed(1)(f.Purge(f.ctx, 0))
		f.equal("destinations left", f.rowCount("sent"), 0)
	})
}

func TestDocumentsThatAreResumedTogetherShareARow(t *testing.T) {
	onBoth(t, func(f *fixture) {
		all := bodies("m", 20)
		in := intake(len(all))
		p := f.Begin(f.ctx, in)
		for i, body := range all {
			bad := order(in, i+1, body)
			bad.Failure = refused
			f.must(p.Add(bad, nil))
		}
		_, err := p.Commit()
		f.must(err)
		f.changed(len(all))(f.Resume(f.ctx, Query{}, operator))
		c, err := f.ClaimResumed(f.ctx, len(all))
		f.must(err)
		for i, d := range f.deliveries(c) {
			in.Found, in.Replaces = 1, &d.Stored
			again := f.Begin(f.ctx, in)
			f.must(again.Add(order(in, i+1, all[i]), out))
			c.Mark(d, Republish(again))
		}
		f.must(c.Settle(f.ctx))
		f.equal("rows, republished and queued", f.rowCount("delivery"), 2)
		f.equal("delivered", f.delivered("out"), all)
	})
}
