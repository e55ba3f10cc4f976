package box

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/postroom-io/postroom/internal/message"
)

// found returns the bodies of all that a query finds, oldest first.
func (f *fixture) found(q Query) []string {
	f.Helper()
	return f.pages(q, Paging{OldestFirst: true})
}

func (f *fixture) pages(q Query, paging Paging) (all []string) {
	f.Helper()
	for {
		page, err := f.Search(f.ctx, q, paging)
		f.must(err)
		for _, e := range page.Entries {
			all = append(all, f.body(&e.Stored))
		}
		if paging.After = page.Next; page.Next == "" {
			return all
		}
	}
}

// having asks for a property, with the hint that operators' queries give.
func having(p message.Property) Query {
	want, _ := p.Type.ParseString(p.Value)
	return meeting(message.Condition{Name: p.Name, Only: p.Value, Accepts: func(text string) bool {
		value, _ := p.Type.ParseString(text)
		return value.Equal(want)
	}})
}

func meeting(choices ...message.Condition) Query {
	return Query{AnyOf: [][]message.Condition{choices}, Match: func(m *message.Message) bool {
		return slices.ContainsFunc(choices, func(c message.Condition) bool {
			own, found := m.Lookup(c.Name)
			return found && c.Accepts(own.Value)
		})
	}}
}

func either(a, b message.Property) Query {
	return meeting(having(a).AnyOf[0][0], having(b).AnyOf[0][0])
}

func TestSearchByEachField(t *testing.T) {
	onBoth(t, func(f *fixture) {
		first := f.publish(bodies("a", 3), "erp", "crm")
		time.Sleep(5 * time.Millisecond) // so that the two have different times
		in := intake(3)
		in.Port, in.Source = "web", `C:\in\b[1].xml`
		envelope := &message.Envelope{Number: 1, Context: message.Context{total.With("+0010.50")}}
		p := f.Begin(f.ctx, in)
		for i, body := range bodies("b", 3) {
			m := order(in, i+1, body)
			if m.Envelope = envelope; i == 1 {
				m.Type, m.Failure = "urn:o#Memo", message.Failf(message.NoSubscriber, "nobody")
			}
			f.must(p.Add(m, []string{"erp"}))
		}
		_, err := p.Commit()
		f.must(err)
		second := in.Interchange.ID
		c, d := f.take("crm", ClaimOptions{})
		c.Mark(d[0], Suspend(refused))
		c.Mark(d[1], Retry(refused, time.Hour))
		f.settle(c, Sent())
		f.take("erp", ClaimOptions{Max: 1})

		european := having(region.With("EU"))
		european.State = Delivered
		for _, test := range []struct {
			query Query
			want  string
		}{
			{Query{}, "[a1 a2 a3 b1 b2 b3]"},
			{Query{IDs: []message.ID{second.Message(3), first.Message(1), first.Message(9)}}, "[a1 b3]"},
			{Query{Interchange: second}, "[b1 b2 b3]"},
			{Query{Interchange: first.Message(2)}, "[a1 a2 a3]"},
			{Query{ReceivePort: "web"}, "[b1 b2 b3]"},
			{Query{State: Suspended}, "[a1 b2]"},
			{Query{State: Suspended, ReceivePort: "in"}, "[a1]"},
			{Query{State: Suspended, ReceivePort: "in", Side: ReceiveSide}, "[]"},
			{Query{State: Suspended, SendPort: "erp"}, "[]"},
			{Query{Side: ReceiveSide}, "[b2]"},
			{Query{Code: message.SendFailed}, "[a1]"},
			{Query{State: Queued}, "[a1 a2 a3 b1 b3]"},
			{Query{State: Queued, SendPort: "crm"}, "[a2]"},
			{Query{State: Active}, "[a1]"},
			{Query{SendPort: "crm"}, "[a1 a2 a3]"},
			{Query{Since: f.get(second.Message(1)).Received}, "[b1 b2 b3]"},
			{Query{Until: f.get(first.Message(1)).Received}, "[a1 a2 a3]"},
			{Query{Source: "b[1].xml"}, "[b1 b2 b3]"},
			{Query{Source: "/drop/a.xml"}, "[a1 a2 a3]"},
			{Query{Source: "a*"}, "[a1 a2 a3]"},
			{having(orderID.With("a2")), "[a2]"},
			{having(orderID.With("A2")), "[]"},
			{having(total.With("10.5")), "[b1 b2 b3]"},
			{having(message.MessageType.With("urn:o#Memo")), "[b2]"},
			{having(message.MessageID.With(first.Message(3).Braced())), "[a3]"},
			{having(message.InterchangeSequenceNumber.With("2")), "[a2 b2]"},
			{either(orderID.With("a2"), orderID.With("b3")), "[a2 b3]"},
			{either(orderID.With("a2"), message.InterchangeSequenceNumber.With("1")), "[a1 a2 b1]"},
			{european, "[a3]"},
		} {
			if got := fmt.Sprint(f.found(test.query)); got != test.want {
				f.Errorf("%+v found %s, want %s", test.query, got, test.want)
			}
		}
		if _, err := f.Get(f.ctx, first.Message(4)); !errors.Is(err, ErrNotFound) {
			f.Errorf("getting a message that never was: %v", err)
		}
	})
}

func TestPagesCoverEverythingOnce(t *testing.T) {
	onBoth(t, func(f *fixture) {
		all := bodies("m", 610)
		for _, some := range [][]string{all[:3], all[3:600], all[600:601], all[601:]} {
			f.publish(some, "out")
		}
		backwards := slices.Clone(all)
		slices.Reverse(backwards)
		for _, q := range []Query{{}, {State: Queued, Source: "a.xml"}} {
			f.equal("oldest first", f.pages(q, Paging{Limit: 37, OldestFirst: true}), all)
			f.equal("newest first", f.pages(q, Paging{Limit: 61}), backwards)
			for _, limit := range []int{1, 10} {
				f.equal("firsts", f.pages(q, Paging{Limit: limit, OnePerInterchange: true, OldestFirst: true}), []string{"m1", "m4", "m601", "m602"})
				f.equal("lasts", f.pages(q, Paging{Limit: limit, OnePerInterchange: true}), []string{"m610", "m601", "m600", "m3"})
			}
		}
	})
}

func TestImpatientSearchGoesOnWhereItStopped(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.publish(bodies("m", 10*chunkMessages), "out")
		rare := Query{Match: func(m *message.Message) bool { return m.Sequence%(4*chunkMessages) < 2 }}
		page, err := f.Search(f.ctx, rare, Paging{Patience: time.Nanosecond})
		f.must(err)
		f.equal("unfinished", page.Unfinished, true)
		want := []string{"m1", "m1024", "m1025", "m2048", "m2049"}
		f.equal("oldest first", f.pages(rare, Paging{Patience: time.Nanosecond, OldestFirst: true}), want)
		slices.Reverse(want)
		f.equal("newest first", f.pages(rare, Paging{Patience: time.Nanosecond}), want)
	})
}

func TestSearchUsesBlocksAndTheUnindexedTail(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.sql("UPDATE head SET last_chunk = ?", blockChunks-10)
		all := bodies("m", blockChunks+20)
		for _, body := range all {
			f.publish([]string{body}, "out")
		}
		f.eventually("the full blocks are indexed", func() bool { return f.rowCount("block WHERE field = -1") == 2 })
		for _, i := range []int{0, 8, 9, 100, blockChunks + 8, blockChunks + 9, len(all) - 1} {
			f.equal("found", f.pages(having(orderID.With(all[i])), Paging{}), all[i:i+1])
		}
		absent := having(orderID.With("absent"))
		absent.Match = func(*message.Message) bool { f.Error("a context was read for an absent value"); return false }
		f.found(absent)

		f.sql("UPDATE block SET terms = ?", make([]byte, 100))
		f.sql("UPDATE piece SET terms = ?", make([]byte, 100))
		f.equal("found with a damaged index", f.found(having(orderID.With("m7"))), []string{"m7"})
	})
}

// Random publications, some sharing chunks, are searched with the index and without.
func TestIndexChangesNoResultAndReadsOnlyChunksThatMatch(t *testing.T) {
	onBoth(t, func(f *fixture) {
		random := rand.New(rand.NewPCG(1, 2))
		values := []string{"", "1", "2", "30", strings.Repeat("4", tooLong-1), strings.Repeat("5", tooLong), strings.Repeat("6", 2*tooLong)}
		some := func(d message.Definition) message.Context {
			return message.Context{d.With(values[random.IntN(len(values))])}[:random.IntN(2)]
		}
		f.sql("UPDATE head SET last_chunk = ?", blockChunks-8)
		for range 12 {
			var group []*submission
			for range 1 + random.IntN(4) {
				in := intake(1)
				in.Interchange.Context = some(region)
				p, envelope := f.Begin(f.ctx, in), &message.Envelope{}
				for i := range []int{1, 3, 70, 300}[random.IntN(4)] {
					if i%50 == 0 {
						envelope = &message.Envelope{Number: envelope.Number + 1, Context: some(region)}
					}
					m := order(in, i+1, fmt.Sprint(random.Int()))
					if m.Envelope, m.Context = envelope, append(some(region), orderID.With("good")); random.IntN(5) == 0 {
						m.Failure, m.Context = message.Failf(message.NoSubscriber, "nobody"), m.Context.Set(orderID.With("bad"))
					}
					f.must(p.Add(m, []string{"out"}))
				}
				f.must(p.Finish())
				group = append(group, p.submission())
			}
			f.must(f.commit(f.ctx, group))
		}
		f.must(f.index(f.ctx))
		for _, value := range values {
			for _, paging := range []Paging{{Limit: 400}, {Limit: 400, OldestFirst: true}} {
				q := having(region.With(value))
				if paging.OldestFirst {
					q.State = Suspended
				}
				indexed := f.pages(q, paging)
				q.AnyOf = nil
				f.equal("found", indexed, f.pages(q, paging))
			}
		}
		neverQueued := having(orderID.With("bad"))
		neverQueued.State = Queued
		seek, err := f.read(f.ctx).candidates(&neverQueued, period{})
		f.must(err)
		first, err := seek(span{low: blockChunks - 7, high: blockChunks + 7})
		f.must(err)
		f.equal("a chunk to read for a value and a state that never meet", first.chunk, int64(0))
	})
}

func TestSearchOfBlocksLargeEnoughToShareAmongCores(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.sql("UPDATE head SET last_chunk = ?", blockChunks-41)
		f.publish(bodies("m", 60*chunkMessages), "out")
		f.must(f.index(f.ctx))
		f.equal("a large row", f.rowCount(fmt.Sprint("block WHERE length(terms) >= ", sharedFrame)) > 0, true)
		f.equal("found", f.found(either(orderID.With("m9000"), orderID.With("m15000"))), []string{"m9000", "m15000"})
	})
}

func TestAccountFollowsAnInterchange(t *testing.T) {
	onBoth(t, func(f *fixture) {
		for _, size := range []int{5, 700} {
			erp, crm := fmt.Sprint("erp", size), fmt.Sprint("crm", size)
			in := intake(size)
			p := f.prepare(in, bodies("m", size-1), erp, crm)
			bad := order(in, size, "bad")
			bad.Failure = message.Failf(message.UnknownType, "unknown")
			f.must(p.Add(bad, nil))
			neighbour := f.prepare(intake(1), []string{"other"}, "other")
			f.must(errors.Join(p.Finish(), neighbour.Finish()))
			f.must(f.commit(f.ctx, []*submission{neighbour.submission(), p.submission()}))
			f.delivered(erp)

			accounts, err := f.Accounts(f.ctx, []message.ID{bad.ID(), message.NewID(), neighbour.result.Interchange})
			f.must(err)
			f.equal("the others", []any{accounts[1] == nil, accounts[2].Counts}, []any{true, Counts{Queued: 1}})
			f.equal("account", accounts[0], &Account{
				Interchange: in.Interchange, Received: f.get(bad.ID()).Received, ReceivePort: "in", Location: "in/drop", Source: "/drop/a.xml",
				Totals: Totals{Found: size, Published: size - 1, Counts: Counts{Queued: size - 1, Delivered: size - 1, Suspended: 1},
					SendPorts: map[string]Counts{erp: {Delivered: size - 1}, crm: {Queued: size - 1}}},
			})
		}
	})
}
