package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"time"
)

// replies times requests through an engine that has nothing else to do, each beside the same request made directly.
func (b *bench) replies() {
	w := b.generate(reference.withCount(1000))
	defer w.remove()
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { must(w.Write(must(io.ReadAll(r.Body)))) }))
	defer echo.Close()
	heading(fmt.Sprint("What an idle engine adds to a request and its reply, over ", w.count, " orders"), "Store", "Median ms", "p99 ms", "Slowest ms")
	for _, s := range stores {
		added := b.timeReplies(s, w, echo.URL)
		slices.Sort(added)
		row(string(s), millis(added[len(added)/2]), millis(added[len(added)*99/100]), millis(slices.Max(added)))
	}
}

func (b *bench) timeReplies(s store, w workload, destination string) (added []time.Duration) {
	a := b.newApplication(s, w, fmt.Sprintf("out: {filter: exists BTS.ReceivePortName, http: {url: %q, reply: true}}", destination))
	defer a.removeStore()
	a.edit("{listen:", "{reply: true, listen:")
	func() {
		e := a.start()
		defer e.stop()
		for _, document := range w.documents() {
			time.Sleep(10 * time.Millisecond) // for the engine to fall idle
			added = append(added, roundTrip(e.web, document)-roundTrip(destination, document))
		}
	}()
	a.expect(counts{Delivered: 2 * w.count})
	return added
}

func roundTrip(url string, document []byte) time.Duration {
	start := time.Now()
	response, err := http.Post(url, "text/xml", bytes.NewReader(document))
	check(err)
	defer response.Body.Close()
	reply := must(io.ReadAll(response.Body))
	took := time.Since(start)
	if response.StatusCode != http.StatusOK || !bytes.Equal(bytes.TrimSpace(reply), bytes.TrimSpace(document)) {
		panic(fmt.Sprintf("%s answered %s: %s", url, response.Status, reply))
	}
	return took
}
