package box

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/postroom-io/postroom/internal/message"
)

func TestMessagesComeBackAsPublished(t *testing.T) {
	onBoth(t, func(f *fixture) {
		in := intake(600)
		in.Source = "caf\xe9\x00.xml"
		in.Interchange.Context = message.Context{message.FileReceivedFileName.With(in.Source)}
		inherited := total.With("1.50")
		inherited.Inherited = true
		outer := &message.Envelope{Number: 1, Type: "urn:b#Batch", Context: message.Context{inherited}}
		inner := &message.Envelope{Number: 2, Type: "urn:b#Group", Parent: outer, Context: message.Context{region.With(""), inherited}}
		var want []message.Message
		p := f.Begin(f.ctx, in)
		for i := range 600 {
			m := order(in, i+1, strings.Repeat("x", i%7))
			m.Envelope, m.Last, m.Type = []*message.Envelope{nil, inner, outer}[i%3], i == 599, []string{"", "a", "a", "b"}[i%4]
			m.Context = m.Context[:i%3]
			want = append(want, *m)
			f.must(p.Add(m, []string{"out", "out"}))
		}
		result, err := p.Commit()
		f.must(err)
		f.equal("result", result, Committed{Interchange: in.Interchange.ID, Found: 600, Published: 600})

		_, deliveries := f.take("out", ClaimOptions{Max: 1000})
		var got []message.Message
		for _, d := range deliveries {
			got = append(got, d.Message)
			f.equal("origin", []string{d.ReceivePort, d.Location, d.Source}, []string{"in", "in/drop", in.Source})
		}
		f.equal("messages", got, want)
	})
}

func TestStagedPublicationIsInvisibleUntilCommitted(t *testing.T) {
	onBoth(t, func(f *fixture) {
		all := bodies(strings.Repeat("x", 2000), 3000)
		p := f.prepare(intake(len(all)), all, "out")
		f.eventually("pieces are staged", func() bool { return f.rowCount("piece") > 0 })
		f.publish([]string{"small"}, "out")
		f.equal("found", f.found(Query{}), []string{"small"})
		f.equal("delivered", f.delivered("out"), []string{"small"})
		_, err := p.Commit()
		f.must(err)
		f.equal("delivered", f.delivered("out"), all)
		f.equal("left over", f.rowCount("staging")+f.rowCount("staged_delivery"), 0)
	})
}

func TestAbandonedStagingIsSwept(t *testing.T) {
	onBoth(t, func(f *fixture) {
		for _, abandon := range []func(*Publication){
			(*Publication).Discard,
			func(p *Publication) { f.must(p.staging.writers.Wait()); f.crash(); f.restart() },
		} {
			p := f.prepare(intake(0), bodies(strings.Repeat("x", 2000), 3000), "out")
			f.eventually("pieces are staged", func() bool { return f.rowCount("piece") > 0 })
			abandon(p)
			f.eventually("they are swept", func() bool { return f.rowCount("piece")+f.rowCount("staging")+f.rowCount("staged_delivery") == 0 })
			if _, err := p.Commit(); err == nil {
				f.Error("an abandoned publication committed")
			}
			f.equal("delivered", f.delivered("out"), []string{})
		}
	})
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return data
}

func TestBodiesOfEverySize(t *testing.T) {
	onBoth(t, func(f *fixture) {
		sizes := []int{0, 1, inlineLimit, inlineLimit + 1, segmentBytes, 7, segmentBytes + 1, inlineLimit, inlineLimit, inlineLimit, 5*segmentBytes - 1}
		in := intake(len(sizes))
		p := f.Begin(f.ctx, in)
		for i, size := range sizes {
			f.must(p.AddStream(order(in, i+1, ""), iotest.HalfReader(bytes.NewReader(noise(size))), []string{"out"}))
		}
		_, err := p.Commit()
		f.must(err)
		delivered := f.delivered("out")
		for i, size := range sizes {
			stored, err := f.get(in.Interchange.ID.Message(i + 1)).Bytes(f.ctx)
			f.must(err)
			if want := noise(size); delivered[i] != string(want) || !bytes.Equal(stored, want) {
				f.Errorf("a body of %d bytes came back changed", size)
			}
		}
	})
}

func TestBrokenStreamPublishesNothing(t *testing.T) {
	onBoth(t, func(f *fixture) {
		for _, size := range []int{10, 2 * segmentBytes} {
			in := intake(1)
			p := f.Begin(f.ctx, in)
			cut := io.MultiReader(bytes.NewReader(noise(size)), iotest.ErrReader(io.ErrUnexpectedEOF))
			_ = p.AddStream(order(in, 1, ""), cut, []string{"out"})
			if _, err := p.Commit(); !errors.Is(err, io.ErrUnexpectedEOF) {
				f.Errorf("commit after a cut at %d: %v", size, err)
			}
		}
		f.equal("chunks", f.rowCount("chunk"), 0)
	})
}

func TestMessageWithNowhereToGoIsRefused(t *testing.T) {
	onBoth(t, func(f *fixture) {
		in := intake(1)
		if err := f.Begin(f.ctx, in).Add(order(in, 1, "a"), nil); err == nil {
			f.Error("it was accepted, and would have been lost")
		}
	})
}

func TestConcurrentPublishersShareCommitsAndReceipts(t *testing.T) {
	onBoth(t, func(f *fixture) {
		const receipts, repeats = 200, 3
		results := make([]Committed, receipts*repeats)
		var clients sync.WaitGroup
		for i := range results {
			in := intake(1)
			in.Receipt, in.Digest = fmt.Sprint("key\xff", i/repeats), fmt.Sprint("digest\x00", i)
			p := f.prepare(in, []string{fmt.Sprint("m", i/repeats+1)}, "out")
			clients.Go(func() {
				var err error
				if results[i], err = p.Commit(); err != nil {
					f.Error(err)
				}
			})
		}
		clients.Wait()
		for same := range slices.Chunk(results, repeats) {
			first := same[slices.IndexFunc(same, func(r Committed) bool { return !r.Duplicate })]
			first.Duplicate = true
			f.equal("repeats", len(slices.DeleteFunc(same, func(r Committed) bool { return r != first })), repeats-1)
		}
		f.equal("delivered", slices.Sorted(slices.Values(f.delivered("out"))), slices.Sorted(slices.Values(bodies("m", receipts))))
		f.equal("received", f.status().Locations["in/drop"].Interchanges, receipts)
		if chunks := f.rowCount("chunk"); chunks >= receipts {
			f.Errorf("%d publications took %d chunks", receipts, chunks)
		}
	})
}

func TestRepeatedReceiptGetsTheFirstAnswer(t *testing.T) {
	onBoth(t, func(f *fixture) {
		in := intake(0)
		in.Receipt = "a.xml"
		malformed := message.Failf(message.Malformed, "no root")
		p := f.Begin(f.ctx, in)
		f.must(p.Add(&message.Message{Body: []byte("junk"), Failure: malformed}, nil))
		first, err := p.Commit()
		f.must(err)
		f.equal("first", first, Committed{Interchange: in.Interchange.ID, Suspended: 1, Failure: malformed})

		f.restart()
		in.Interchange = intake(0).Interchange
		again, err := f.prepare(in, bodies("staged", 600), "out").Commit()
		f.must(err)
		first.Duplicate = true
		f.equal("second", again, first)
		f.equal("delivered", f.delivered("out"), []string{})
		f.eventually("the repeat is swept", func() bool { return f.rowCount("piece") == 1 })
	})
}

func TestEmptyInterchangeLeavesATrace(t *testing.T) {
	onBoth(t, func(f *fixture) {
		id := f.publish(nil)
		f.equal("state", f.get(id).State(), Empty)
		account, err := f.Account(f.ctx, id)
		f.must(err)
		f.equal("account", []any{account.Source, account.Found, account.Counts}, []any{"/drop/a.xml", 0, Counts{}})
	})
}
