package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// publishInto times a whole process that takes an envelope into an empty store.
func (b *bench) publishInto(s store, w workload, ports ...string) (u usage, peakMB float64) {
	a := b.newApplication(s, w, ports...)
	defer a.removeStore()
	u, peakMB = b.peakMB(a.onePass(w.input))
	a.expect(counts{Queued: w.count - w.bad, Suspended: w.bad})
	return u, peakMB
}

func (b *bench) publish() {
	heading("From file to synced commit, with one stopped port, against NATS JetStream", "Input", "JetStream documents/s",
		"SQLite documents/s", "Times faster", "Peak MB", "PostgreSQL documents/s", "Times faster", "Peak MB", "Share of SQLite")
	b.startPostgres()
	for _, s := range shapes {
		if !b.inputs.MatchString(s.name) {
			continue
		}
		repeats := b
		if s.name != reference.name {
			repeats = b.withRuns(1)
		}
		w, peaks := b.generate(s), map[store]float64{}
		trials := onEachStore(func(kind store) usage {
			u, peak := b.publishInto(kind, w, toNowhere)
			peaks[kind] = max(peaks[kind], peak)
			return u
		})
		if w.megabytes/float64(w.count) < 1 { // the largest message that NATS takes by default
			documents := w.documents()
			expect("documents cut", len(documents), w.count)
			trials = append(trials, steps(func() usage { return b.jetStream(documents) }))
		}
		u := repeats.best(trials...)
		peerRate, faster := "too large", func(usage) string { return "" }
		if len(u) > len(stores) {
			peer := u[len(stores)]
			peerRate, faster = rate(w.count, peer), func(ours usage) string { return times(ours.wall, peer.wall) }
		}
		row(s.name, peerRate, rate(w.count, u[0]), faster(u[0]), whole(peaks[sqlite]),
			rate(w.count, u[1]), faster(u[1]), whole(peaks[postgres]), share(u[1], u[0]))
		w.remove()
	}
}

// jetStream publishes over loopback to a file store with the default sync,
// which acknowledges before it syncs. Only the publishing is timed.
func (b *bench) jetStream(documents [][]byte) usage {
	folder := must(os.MkdirTemp(b.scratch, "nats-"))
	defer os.RemoveAll(folder)
	broker := must(server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: folder, NoSigs: true}))
	broker.Start()
	defer broker.Shutdown()
	if !broker.ReadyForConnections(time.Minute) {
		panic("NATS did not start")
	}
	connection := must(nats.Connect(broker.ClientURL()))
	defer connection.Close()
	// The server drops what overflows its queue, so the window is bounded in bytes too.
	window := min(4000, 32<<20/len(documents[0]))
	client := must(jetstream.New(connection, jetstream.WithPublishAsyncMaxPending(window)))
	ctx := context.Background()
	stream := must(client.CreateStream(ctx, jetstream.StreamConfig{Name: "documents", Storage: jetstream.FileStorage}))
	u := timed(func() {
		for _, document := range documents {
			must(client.PublishAsync("documents", document, jetstream.WithStallWait(time.Minute)))
		}
		<-client.PublishAsyncComplete()
	})
	expect("messages in JetStream", int(must(stream.Info(ctx)).State.Msgs), len(documents))
	return u
}

// growth shows that the engine's memory is flat and its time linear.
func (b *bench) growth() {
	heading("Growth of `run`", "Store", "Documents", "Input MB", "Wall s", "µs a document", "Peak MB")
	for _, count := range []int{200_000, 1_000_000} {
		w := b.generate(reference.withCount(count))
		for _, s := range stores {
			u, peak := b.publishInto(s, w, toNowhere)
			row(string(s), fmt.Sprint(w.count), whole(w.megabytes), seconds(u.wall), millis(1000*u.wall/time.Duration(w.count)), whole(peak))
		}
		w.remove()
	}
}

func (b *bench) subscriptions() {
	w := b.generate(reference)
	defer w.remove()
	many := []string{toNowhere}
	for i := range 499 {
		filter := []string{`BatchId == "other-%d"`, `Status == "New" and Id == "other-%d"`, `Total >= %d000 and Total < %[1]d500`}[i%3]
		many = append(many, fmt.Sprintf("idle-%d: {filter: '%s', file: {folder: ./out}}", i, fmt.Sprintf(filter, i+1)))
	}
	with := func(ports ...string) []trial {
		return onEachStore(func(s store) usage {
			u, _ := b.publishInto(s, w, ports...)
			return u
		})
	}
	heading("500 subscriptions, of which one matches and the rest are started", "Store", "Documents/s with 1", "With 500", "Share")
	u := b.best(slices.Concat(with(toNowhere), with(many...))...)
	for i, s := range stores {
		row(string(s), rate(w.count, u[i]), rate(w.count, u[len(stores)+i]), share(u[len(stores)+i], u[i]))
	}
}
