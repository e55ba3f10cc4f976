package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// In payments, every tenth is cancelled, which no port takes. Totals and dates
// are in no order, and payment 5 alone has a huge total and an old date.
var payments = shape{count: 1_000_000, documentType: documentType{
	root: "Payment", id: "Id", status: "Status", promoted: []string{"Total", "Due"},
	content: sequence(fields("xs:string", "Id"), fields("Status", "Status"), fields("Money", "Total"), fields("xs:date", "Due")),
	write: func(w io.Writer, random *rand.Rand, number int) {
		status, total, due := pick(random, "New", "Confirmed", "Shipped"), money(random), date(random)
		if number%10 == 0 {
			status = "Cancelled"
		} else if number == 5 {
			total, due = "100000", "2019-05-05"
		}
		fmt.Fprintf(w, "<o:Payment><o:Id>P%d</o:Id><o:Status>%s</o:Status><o:Total>%s</o:Total><o:Due>%s</o:Due></o:Payment>\n", number, status, total, due)
	},
}}

const toNowhereUnlessCancelled = `out: {filter: Status != "Cancelled", state: stopped, file: {folder: ./out}}`

// searches are arguments of `messages --limit 50`, and how many messages each finds.
var searches = []struct {
	args  string
	found int
}{
	{"Id=P1", 1},
	{"Id=none", 0},
	{"(Id=P1)or(Id=P501)", 2},
	{"Total=100000.0", 1},
	{"BatchId=B-0000", 50},
	{"--state suspended Id=P10", 1},
	{"Total>99999", 1},
	{"Total>500.001 Total<500.009", 0},
	{"Due<2020-01-01", 1},
	{"Due=2019-05-05", 1},
	{"--state queued Status=Cancelled", 0},
	{"--state suspended Status=New", 0},
	{"--source absent*", 0},
}

// In pages, {id} is a suspended payment and {huge} a malformed file of 100 MB.
var pages = []string{
	"/", "/?span=7d", "/suspended", "/resume?all=true", "/resume?all=true&since=7d", "/resume?all=true&interchange={id}",
	"/terminate?all=true&code=no-subscriber&side=receive&port=partners",
	"/messages", "/messages?state=suspended", "/messages?state=delivered", "/messages?state=queued&side=send&port=out",
	"/messages?code=no-subscriber", "/messages?until=1h", "/messages?source=huge.xml", "/messages?source=absent*",
	"/messages?where=Id%3DP123", "/messages?where=Status%3DCancelled&state=queued", "/messages?where=Total>99999",
	"/find?q=P123", "/find?q=123", "/messages/{id}", "/messages/{id}/edit", "/messages/{huge}", "/messages/{huge}/edit",
	"/interchanges", "/interchanges/{id}", "/ports", "/schemas", "/try", "/nodes", "/audit", "/metrics", "/api/v1/status",
}

// search fills each store in two ways, and times commands and pages beside a running engine.
func (b *bench) search() {
	w := b.generate(payments.withCount(0))
	defer w.remove()
	w.count = max(1000, b.scaled(payments.count))
	columns := []string{"Request"}
	var results [][]time.Duration
	for _, s := range stores {
		for _, singly := range []bool{false, true} {
			name := string(s) + map[bool]string{false: ", in batches", true: ", one by one"}[singly]
			if b.inputs.MatchString(name) {
				columns, results = append(columns, name), append(results, b.searchIn(s, w, singly))
			}
		}
	}
	heading(fmt.Sprintf("Milliseconds among %d messages, a tenth of them suspended (slowest of %d)", w.count, b.runs), columns...)
	var names []string
	for _, s := range searches {
		names = append(names, "messages "+s.args)
	}
	for i, name := range append(names, pages...) {
		cells := []string{"`" + name + "`"}
		for _, column := range results {
			cells = append(cells, whole(column[i].Seconds()*1000))
		}
		row(cells...)
	}
}

func (b *bench) searchIn(s store, w workload, singly bool) (slowest []time.Duration) {
	a := b.newApplication(s, w, toNowhereUnlessCancelled)
	defer a.removeStore()
	huge := bytes.Repeat(reference.single(0), b.scaled(80_000)+1)
	check(os.WriteFile(a.path("huge.xml"), huge, 0o666))
	a.onePass(a.path("huge.xml")).run()
	if !singly {
		a.onePass(writeBatches(a.folder, w.count)...).run()
	}
	e := a.start()
	defer e.stop()
	if singly {
		load{newLeanClient, clients, w.count, payments.single}.sendTo(e.web)
	}
	cancelled := (w.count + 9) / 10
	a.expect(counts{Queued: w.count - cancelled, Suspended: cancelled + 1})

	measure := func(work func()) {
		var worst time.Duration
		for range b.runs {
			worst = max(worst, timed(work).wall)
		}
		slowest = append(slowest, worst)
	}
	for _, s := range searches {
		measure(func() { expect(s.args, bytes.Count(a.messages(s.args), []byte("\n")), s.found) })
	}
	ids := strings.NewReplacer("{id}", a.idOf("Id=P500"), "{huge}", a.idOf("--source huge.xml"))
	for _, page := range pages {
		measure(func() { e.get(ids.Replace(page)) })
	}
	return slowest
}

func writeBatches(folder string, count int) (paths []string) {
	const size = 20_000
	for first := 0; first < count; first += size {
		file := must(os.Create(filepath.Join(folder, fmt.Sprint("payments-", first, ".xml"))))
		payments.writeEnvelope(file, first, min(size, count-first))
		check(file.Close())
		paths = append(paths, file.Name())
	}
	return paths
}

func (a *application) messages(args string) []byte {
	return a.command(strings.Fields("messages --json --limit 50 " + args)...).output()
}

func (a *application) idOf(args string) string {
	var found struct{ ID string }
	check(json.Unmarshal(a.messages(args), &found))
	return found.ID
}

func (e *engine) get(page string) {
	request := must(http.NewRequest(http.MethodGet, strings.TrimSuffix(e.console, "/")+page, nil))
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	check(err)
	defer response.Body.Close()
	must(io.Copy(io.Discard, response.Body))
	if response.StatusCode != http.StatusOK || response.Request.URL.Path == "/sign-in" {
		panic(fmt.Sprint(page, " gave ", response.Status, " at ", response.Request.URL))
	}
}
