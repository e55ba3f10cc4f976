package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"
)

// latency times single orders through an engine that has nothing else to do.
func (b *bench) latency() {
	w := b.generate(reference.withCount(300))
	defer w.remove()
	heading(fmt.Sprint("From receipt to delivery when idle, over ", w.count, " orders"), "Path", "Median ms", "p99 ms", "Slowest ms")
	for _, s := range stores {
		b.httpLatency(s, w)
		b.fileLatency(s, w)
	}
}

func (b *bench) httpLatency(s store, w workload) {
	arrivals := make(chan time.Time, w.count)
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { arrivals <- time.Now() }))
	defer receiver.Close()
	a := b.newApplication(s, w, fmt.Sprintf(toURL, receiver.URL))
	a.trickle("HTTP to HTTP on "+string(s), w, arrivals, func(e *engine, document []byte) time.Time {
		start := time.Now()
		check(accepted((&standardClient{url: e.web}).post(document)))
		return start
	})
}

func (b *bench) fileLatency(s store, w workload) {
	a := b.newApplication(s, w, toFolder)
	watcher := must(fsnotify.NewWatcher())
	defer watcher.Close()
	check(watcher.Add(a.path("out")))
	arrivals := make(chan time.Time, w.count)
	go func() {
		for event := range watcher.Events {
			if event.Has(fsnotify.Create) && filepath.Ext(event.Name) == ".xml" {
				arrivals <- time.Now()
			}
		}
	}()
	a.trickle("File to file on "+string(s), w, arrivals, func(_ *engine, document []byte) time.Time {
		check(os.WriteFile(a.path("order.xml"), document, 0o666))
		start := time.Now()
		check(os.Rename(a.path("order.xml"), a.path("in/order.xml")))
		return start
	})
}

// trickle submits each document once the one before has arrived, and prints a row.
func (a *application) trickle(name string, w workload, arrivals <-chan time.Time, submit func(*engine, []byte) time.Time) {
	defer a.removeStore()
	var delays []time.Duration
	func() {
		e := a.start()
		defer e.stop()
		for _, document := range w.documents() {
			time.Sleep(10 * time.Millisecond) // for the engine to fall idle
			start := submit(e, document)
			select {
			case end := <-arrivals:
				delays = append(delays, end.Sub(start))
			case <-time.After(time.Minute):
				panic(name + ": nothing was delivered")
			}
		}
	}()
	a.expect(counts{Delivered: w.count})
	slices.Sort(delays)
	row(name, millis(delays[len(delays)/2]), millis(delays[len(delays)*99/100]), millis(slices.Max(delays)))
}
