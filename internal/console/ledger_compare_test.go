package console

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/ops"
	"github.com/postroom-io/postroom/internal/wording"
)

func (l *ledger) same(what string, got, want any) {
	l.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		l.Errorf("%s (-ledger +got):\n%s", what, diff)
	}
}

// compare holds every interface against the ledger.
func (l *ledger) compare() {
	for _, counts := range l.totals {
		counts.Suspended = 0
	}
	for _, p := range l.deliveries("suspended") {
		l.totals[p.at].Suspended++
	}
	var fromCommand ops.Status
	l.must(json.Unmarshal([]byte(l.output("status", "--json")), &fromCommand))
	l.compareStatus("the command", fromCommand)
	l.compareStatus("the API", l.status())
	l.compareMetrics()
	l.compareSearches()
	l.compareAccounts()

	l.mu.Lock()
	defer l.mu.Unlock()
	for port, keys := range l.keys {
		distinct := slices.Compact(slices.Sorted(slices.Values(keys)))
		l.same("requests and keys at "+port, []int{len(keys), len(distinct)}, []int{l.totals[port].Delivered, l.totals[port].Delivered})
	}
}

func (l *ledger) arrivedAt(port string) (interchanges, documents int) {
	for _, in := range l.inputs {
		if in.port == port {
			interchanges, documents = interchanges+1, documents+in.found()
		}
	}
	return interchanges, documents
}

func (in *input) found() int { return in.size * flagValue(in.split) }

func (l *ledger) compareStatus(source string, s ops.Status) {
	var sum ops.Counts
	received := 0
	for port, want := range l.totals {
		sum.Add(*want)
		got := s.SendPorts[port].Counts
		if p, receives := s.ReceivePorts[port]; receives {
			got = ops.Counts{Suspended: p.Suspended, Routed: p.Routed, Terminated: p.Terminated}
			interchanges, documents := l.arrivedAt(port)
			location := s.Locations[port+"/in"]
			l.same(source+" on "+port+"/in", []int{location.Interchanges, location.Documents}, []int{interchanges, documents})
			received += documents
		}
		l.same(source+" on "+port, got, *want)
	}
	sum.Delivered -= l.totals["errors"].Delivered
	l.same(source+"'s totals", ops.Counts{Delivered: s.Delivered, Suspended: s.Suspended, Terminated: s.Terminated, Routed: s.Routed}, sum)
	byCause := 0
	for _, cause := range s.Causes {
		byCause += cause.Count
	}
	l.same(source+"'s received and causes", []int{s.Received, byCause}, []int{received, sum.Suspended})
}

func (l *ledger) compareMetrics() {
	var lines []string
	want := func(name, labels string, n int) {
		lines = append(lines, fmt.Sprintf("\npostroom_%s{%s} %d\n", name, labels, n))
	}
	for port, counts := range l.totals {
		label, side := fmt.Sprintf("port=%q", port), `,side="send"`
		if slices.Contains(ledgerReceivePorts, port) {
			side = `,side="receive"`
			interchanges, documents := l.arrivedAt(port)
			want("received_interchanges_total", `location="in",`+label, interchanges)
			want("received_documents_total", `location="in",`+label, documents)
		} else {
			want("delivered_messages_total", label, counts.Delivered)
			want("terminated_messages_total", label, counts.Terminated)
		}
		want("suspended_messages", label+side, counts.Suspended)
		want("routed_messages_total", label+side, counts.Routed)
	}
	l.call(readerToken, "GET", "/metrics", "").expect(http.StatusOK, lines...)
}

func (l *ledger) compareSearches() {
	for _, state := range []string{"suspended", "routed", "terminated", "delivered"} {
		want, got := map[string]bool{}, map[string]bool{}
		for _, p := range l.deliveries(state) {
			want[fmt.Sprint(p.id, " received at ", p.received)] = true
		}
		for after := ""; ; {
			var page ops.Page
			l.getJSON(apiPrefix+"/messages?limit=1000&state="+state+"&after="+after, &page)
			for _, m := range page.Messages {
				got[fmt.Sprint(m.ID, " received at ", m.Received)] = m.State == state && (m.Error != nil || state == "delivered")
			}
			if after = page.Next; after == "" {
				break
			}
		}
		l.same("the search for "+state, got, want)
	}
}

func (in *input) account() ops.Account {
	a := ops.Account{
		ID: in.id, Received: in.received, ReceivePort: in.port, Location: in.port + "/in",
		Found: in.found(), Refused: !in.split, ErrorMessages: in.errorMessages, SendPorts: map[string]ops.Counts{},
	}
	if in.errorMessages > 0 {
		a.SendPorts["errors"] = ops.Counts{Delivered: in.errorMessages}
	}
	for _, it := range in.items {
		a.Published, a.Removed = a.Published+flagValue(it.published), a.Removed+flagValue(it.removed)
		for port, state := range it.states {
			counts := ops.Counts{
				Delivered: it.sent[port], Suspended: flagValue(state == "suspended"),
				Terminated: flagValue(state == "terminated"), Routed: flagValue(state == "routed"),
			}
			if a.Add(counts); port != in.port {
				counts.Add(a.SendPorts[port])
				a.SendPorts[port] = counts
			}
		}
	}
	return a
}

// compareAccounts pages through the list in small steps, on which each input that has a message left must be once.
func (l *ledger) compareAccounts() {
	listed := map[message.ID][]ops.Account{}
	for after := ""; ; {
		var page ops.Accounts
		l.getJSON(apiPrefix+"/interchanges?limit=20&after="+after, &page)
		for _, a := range page.Interchanges {
			a.Source = ""
			listed[a.ID] = append(listed[a.ID], a)
		}
		if after = page.Next; after == "" {
			break
		}
	}
	var latest *input
	for _, in := range l.inputs {
		if want := in.account(); want.Removed < len(in.items) {
			l.same("the account of "+in.name, listed[in.id], []ops.Account{want})
			latest = in
		}
	}
	if latest != nil {
		want := latest.account()
		text := strings.Join(strings.Fields(l.output("interchange", latest.id.String())), " ")
		l.same("the command's account is in\n"+text, strings.Contains(text, wording.Number(want.Delivered)+" delivered, "+wording.Number(want.Suspended)+" suspended"), true)
	}
}
