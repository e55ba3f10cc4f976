package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/postroom-io/postroom/internal/testkit"
)

// withQueue runs work on a new queue, and gives it the settings by which Postroom reaches that.
func withQueue(work func(q *testkit.Queue, settings string) usage) usage {
	broker := testkit.SharedRabbitMQ(outsideTests{})
	q := broker.NewQueue(nil)
	defer q.Close()
	check(os.Setenv("BROKER", broker.URL(broker.Address)))
	return work(q, fmt.Sprintf(`amqp: {url: "${BROKER}", address: %s}`, q.Address))
}

// numbered gives each document a message ID.
func numbered(documents [][]byte) (messages []*amqp.Message) {
	for n, document := range documents {
		messages = append(messages, &amqp.Message{Data: [][]byte{document}, Properties: &amqp.MessageProperties{MessageID: strconv.Itoa(n)}})
	}
	return messages
}

func (b *bench) amqpReceive() {
	defer testkit.CloseRabbitMQ()
	w := b.generate(reference.withCount(100_000))
	defer w.remove()
	messages := numbered(w.documents())
	ours := func(s store) usage {
		return withQueue(func(q *testkit.Queue, settings string) usage {
			a := b.newApplication(s, w, toNowhere)
			defer a.removeStore()
			a.onePass().run() // creates the store
			text := strings.Replace(string(must(os.ReadFile(a.path("postroom.yaml")))), "      drop:", "      bus: {"+settings+"}\n      drop:", 1)
			check(os.WriteFile(a.path("postroom.yaml"), []byte(text), 0o666))
			q.Put(messages...)
			// One pass would wait for silence at its end. Stopping commits the last few, and is timed.
			u := timed(func() {
				e := a.start()
				for q.Ready() > 0 {
					time.Sleep(20 * time.Millisecond)
				}
				e.stop()
			})
			a.onePass().run() // takes any that had arrived and were not begun
			a.expect(counts{Queued: w.count})
			return u
		})
	}
	b.compare(fmt.Sprint(w.count, " single orders from a RabbitMQ queue"), "A go-amqp client that accepts each and stores nothing", w.count, ours, steps(func() usage {
		return withQueue(func(q *testkit.Queue, _ string) usage {
			q.Put(messages...)
			return timed(func() { expect("messages taken", len(q.Take()), w.count) })
		})
	}))
}

func (b *bench) amqpSend() {
	defer testkit.CloseRabbitMQ()
	w := b.generate(reference.withCount(100_000))
	defer w.remove()
	messages := numbered(w.documents())
	ours := func(s store) usage {
		return withQueue(func(q *testkit.Queue, settings string) usage {
			a := b.newApplication(s, w, "out: {filter: exists Id, "+settings+"}")
			defer a.removeStore()
			a.queue(w)
			u := a.onePass().run()
			a.expect(counts{Delivered: w.count})
			expect("messages in the queue", q.Ready(), w.count)
			return u
		})
	}
	b.compare(fmt.Sprint(w.count, " queued orders into a RabbitMQ queue"), "A go-amqp client that sends all and then awaits the outcomes", w.count, ours, steps(func() usage {
		return withQueue(func(q *testkit.Queue, _ string) usage { return timed(func() { q.Put(messages...) }) })
	}))
}
