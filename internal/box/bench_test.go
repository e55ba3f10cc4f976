package box

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/postroom-io/postroom/internal/message"
)

func benchmarkBoth(b *testing.B, run func(*testing.B, *fixture)) {
	for _, database := range databases {
		b.Run(database.name, func(b *testing.B) { run(b, startAt(b, database.address(b), defaultTiming)) })
	}
}

// sampleBodies are orders of about 1 KB, with random numbers in them.
var sampleBodies = sync.OnceValue(func() (all [][]byte) {
	random := rand.New(rand.NewPCG(1, 2))
	goods := []string{"Oak plank, planed", "Brass hinge", "Wood glue, 5 litres", "Sandpaper, fine", "Linseed oil"}
	for range 4096 {
		body := fmt.Appendf(nil, `<o:Order xmlns:o="urn:o"><o:Customer>%d</o:Customer><o:Lines>`, random.Uint32())
		for len(body) < 900 {
			body = fmt.Appendf(body, `<o:Line><o:Sku>%d</o:Sku><o:Text>%s</o:Text><o:Quantity>%d</o:Quantity><o:Price>%.2f</o:Price></o:Line>`,
				random.IntN(100000), goods[random.IntN(len(goods))], random.IntN(100), random.Float64()*1000)
		}
		all = append(all, append(body, "</o:Lines></o:Order>"...))
	}
	return all
})

// fill makes m the order with that number.
func fill(m *message.Message, number int) *message.Message {
	id := strconv.Itoa(number)
	m.Type, m.Body = "urn:o#Order", sampleBodies()[number%4096]
	m.Context = append(m.Context[:0], orderID.With(id), region.With([]string{"EU", "US", "Asia"}[number%3]), total.With(id[len(id)/2:]))
	return m
}

var out = []string{"out"}

func (f *fixture) publishOrders(n int) {
	in := intake(n)
	p := f.Begin(f.ctx, in)
	var m message.Message
	for i := range n {
		m.Sequence = i + 1
		if err := p.Add(fill(&m, i), out); err != nil {
			f.Fatal(err)
		}
	}
	_, err := p.Commit()
	f.must(err)
}

func singleOrder(n *Node, number int, failure *message.Failure) *Publication {
	in := intake(1)
	in.Source = "/drop/" + strconv.Itoa(number) + ".xml"
	in.Interchange.Context = message.Context{
		message.ReceivePortName.With("in"), message.InboundTransportType.With("FILE"), message.FileReceivedFileName.With(in.Source),
	}
	p := n.Begin(n.ctx, in)
	_ = p.Add(fill(&message.Message{Sequence: 1, Failure: failure}, number), out) // Commit reports it
	return p
}

func BenchmarkLargeInterchange(b *testing.B) {
	benchmarkBoth(b, func(b *testing.B, f *fixture) {
		const documents = 200_000
		sampleBodies()
		for b.Loop() {
			f.publishOrders(documents)
		}
		b.ReportMetric(float64(b.N*documents)/b.Elapsed().Seconds(), "documents/s")
	})
}

func BenchmarkSingleDocumentsFrom64Clients(b *testing.B) {
	benchmarkBoth(b, func(b *testing.B, f *fixture) {
		var next atomic.Int64
		var clients sync.WaitGroup
		b.ResetTimer()
		for range 64 {
			clients.Go(func() {
				for i := int(next.Add(1)); i <= b.N; i = int(next.Add(1)) {
					if _, err := singleOrder(f.Node, i, nil).Commit(); err != nil {
						b.Error(err)
					}
				}
			})
		}
		clients.Wait()
		b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "interchanges/s")
	})
}

func BenchmarkPublishClaimSettle(b *testing.B) {
	benchmarkBoth(b, func(b *testing.B, f *fixture) {
		for b.Loop() {
			_, err := singleOrder(f.Node, 1, nil).Commit()
			f.must(err)
			c, _ := f.take("out", ClaimOptions{})
			f.settle(c, Sent())
		}
	})
}

func BenchmarkDrain(b *testing.B) {
	benchmarkBoth(b, func(b *testing.B, f *fixture) {
		f.publishOrders(b.N)
		b.ResetTimer()
		for c, _ := f.take("out", ClaimOptions{}); c != nil; c, _ = f.take("out", ClaimOptions{}) {
			f.settle(c, Sent())
		}
		b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "deliveries/s")
	})
}

// publishOneByOne gives each order a chunk of its own, as a trickle would, but
// commits many at once.
func (f *fixture) publishOneByOne(n int) (first message.ID) {
	for number := 0; number < n; {
		all := new(groupCommit)
		for range 1000 {
			var failure *message.Failure
			if number%10 == 0 {
				failure = refused
			}
			p := singleOrder(f.Node, number, failure)
			f.must(p.Finish())
			one := newGroupCommit([]*submission{p.submission()})
			all.parts, all.pieces, all.chunks = append(all.parts, one.parts...), append(all.pieces, one.pieces...), all.chunks+1
			if number++; number == 1 {
				first = p.result.Interchange
			}
		}
		f.must(f.write(f.ctx, all.publish))
	}
	return first
}

// BenchmarkQueries asks among a million messages, 100,000 of them suspended,
// each in a chunk of its own. Through the binary, that store would take too long to fill.
func BenchmarkQueries(b *testing.B) {
	benchmarkBoth(b, func(b *testing.B, f *fixture) {
		first := f.publishOneByOne(1_000_000)
		f.must(f.index(f.ctx))
		benchmarkQueries(b, f, first)
	})
}

func benchmarkQueries(b *testing.B, f *fixture, first message.ID) {
	search := func(q Query, paging Paging) func() (any, error) {
		return func() (any, error) { return f.Search(f.ctx, q, paging) }
	}
	suspendedInEurope := having(region.With("EU"))
	suspendedInEurope.State = Suspended
	for _, query := range []struct {
		name string
		run  func() (any, error)
	}{
		{"unique", search(having(orderID.With("123456")), Paging{})},
		{"absent", search(having(orderID.With("none")), Paging{})},
		{"common-and-suspended", search(suspendedInEurope, Paging{})},
		{"decimal", search(having(total.With("1000000")), Paging{})},
		{"source", search(Query{Source: "77.xml"}, Paging{})},
		{"interchanges", search(Query{}, Paging{OnePerInterchange: true})},
		{"get", func() (any, error) { return f.Get(f.ctx, first.Message(1)) }},
		{"account", func() (any, error) { return f.Account(f.ctx, first) }},
		{"status", func() (any, error) { return f.Status(f.ctx) }},
	} {
		b.Run(query.name, func(b *testing.B) {
			for b.Loop() {
				if _, err := query.run(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
