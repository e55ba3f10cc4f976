package console

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/ops"
	"github.com/postroom-io/postroom/internal/testkit"
)

// Both partners subscribe by a value that orders only inherit.
const ledgerConfiguration = `schemas: [./schemas]
store: %[1]q
receive:
  alone: {locations: {in: {file: {folder: in/alone}, pipeline: {validate: true, recoverable: true}}}}
  whole: {locations: {in: {file: {folder: in/whole}, pipeline: {validate: true}}}}
  alone-routed: {route_failed: true, locations: {in: {file: {folder: in/alone-routed}, pipeline: {validate: true, recoverable: true}}}}
  whole-routed: {route_failed: true, locations: {in: {file: {folder: in/whole-routed}, pipeline: {validate: true}}}}
send:
  erp: {filter: Sender == "Northwind", http: {url: "%[2]s/erp"}}
  crm: {filter: Sender == "Northwind", http: {url: "%[2]s/crm"}, route_failed: true}
  errors: {filter: exists ErrorReport.ErrorType, http: {url: "%[2]s/errors"}}
`

var (
	ledgerReceivePorts = []string{"alone", "whole", "alone-routed", "whole-routed"}
	ledgerPartners     = []string{"erp", "crm"}
)

// ledger works an engine at random, and keeps its own account of what must have happened.
type ledger struct {
	*site
	random *rand.Rand
	store  *box.Store
	inputs []*input
	// totals holds what only grows, by port.
	totals map[string]*ops.Counts

	// mu guards what the partners' server shares.
	mu        sync.Mutex
	rejecting map[string]bool
	// keys holds the Idempotency-Key of each request that a port's partner took.
	keys map[string][]string
}

type input struct {
	id            message.ID
	port, name    string
	received      time.Time
	size          int
	split         bool
	errorMessages int
	items         []*item
}

// item is a document, or an input that failed whole.
type item struct {
	*input
	id        message.ID
	whole     bool
	published bool
	removed   bool
	// states and sent are by port, the receive port included while it has failed there.
	states map[string]string
	sent   map[string]int
}

// delivery is one item at one port.
type delivery struct {
	*item
	at string
}

func TestEveryCountAgreesWithALedger(t *testing.T) {
	t.Parallel()
	for seed, database := range []string{"sqlite", "postgres"} {
		t.Run(database, func(t *testing.T) {
			t.Parallel()
			l := newLedger(t, database, uint64(seed))
			steps := map[string]func() bool{
				"receive": l.receiveSome, "fail": l.turnPartner, "resume": l.resumeSome, "correct": l.correctOne,
				"resend": l.resendSome, "terminate": l.terminateSome, "purge": l.purge,
			}
			names := append(slices.Sorted(maps.Keys(steps)), "receive", "receive", "correct", "correct", "resume", "fail")
			taken := map[string]int{}
			for n := 0; n < 60 || len(taken) < len(steps); {
				name := names[l.random.IntN(len(names))]
				if steps[name]() {
					n, taken[name] = n+1, taken[name]+1
					l.await("the engine to be idle", func() bool { return l.status().Queued == 0 })
					if l.compare(); t.Failed() {
						t.Fatalf("after step %d, %s", n, name)
					}
				}
			}
		})
	}
}

func newLedger(t *testing.T, database string, seed uint64) *ledger {
	l := &ledger{
		site: newApplication(t), random: rand.New(rand.NewPCG(seed, 1)),
		totals: map[string]*ops.Counts{}, rejecting: map[string]bool{}, keys: map[string][]string{},
	}
	for _, port := range slices.Concat(ledgerReceivePorts, ledgerPartners, []string{"errors"}) {
		l.totals[port] = new(ops.Counts)
	}
	partners := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		l.mu.Lock()
		defer l.mu.Unlock()
		if port := r.URL.Path[1:]; l.rejecting[port] {
			w.WriteHeader(http.StatusUnprocessableEntity)
		} else {
			l.keys[port] = append(l.keys[port], r.Header.Get("Idempotency-Key"))
		}
	}))
	t.Cleanup(partners.Close)
	address := filepath.Join(l.dir, "data")
	if database == "postgres" {
		address = testkit.StartPostgres(t).NewDatabase(t)
	}
	l.write("postroom.yaml", fmt.Sprintf(ledgerConfiguration, address, partners.URL))
	l.start(TokenVariable+"="+operatorToken, ReadTokenVariable+"="+readerToken)
	var err error
	l.store, err = box.OpenExisting(t.Context(), address)
	l.must(err)
	t.Cleanup(func() { l.must(l.store.Close()) })
	return l
}

func (l *ledger) receiveSome() bool {
	in := &input{
		port: ledgerReceivePorts[l.random.IntN(len(ledgerReceivePorts))], name: fmt.Sprint(len(l.inputs), ".xml"),
		size: []int{1, 2, 3, 4, 5, 270}[l.random.IntN(6)],
	}
	invalid := map[int]bool{1 + l.random.IntN(in.size+1): true, 1 + l.random.IntN(3*in.size): true}
	maps.DeleteFunc(invalid, func(sequence int, _ bool) bool { return sequence > in.size })
	first := l.receive(in.port, in.name, in.text(invalid))[0]
	in.id, in.received, l.inputs = first.Interchange, first.Received, append(l.inputs, in)
	switch {
	case len(invalid) == 0 || strings.HasPrefix(in.port, "alone"):
		l.split(in, invalid)
	default:
		whole := in.add(first.ID)
		whole.whole = true
		l.fail(delivery{whole, in.port})
	}
	return true
}

func (in *input) text(invalid map[int]bool) string {
	var orders []string
	for i := range in.size {
		orders = append(orders, order(fmt.Sprint("O-", i), "EU", map[bool]string{false: "1", true: "many"}[invalid[i+1]]))
	}
	return batch(orders...)
}

func (in *input) add(id message.ID) *item {
	in.items = append(in.items, &item{input: in, id: id, states: map[string]string{}, sent: map[string]int{}})
	return in.items[len(in.items)-1]
}

func (l *ledger) split(in *input, invalid map[int]bool) {
	in.split, in.items = true, nil
	for i := range in.size {
		if document := in.add(in.id.Message(i + 1)); invalid[i+1] {
			l.fail(delivery{document, in.port})
		} else {
			l.publish(document)
		}
	}
}

func (l *ledger) publish(document *item) {
	document.published = true
	delete(document.states, document.port)
	for _, port := range ledgerPartners {
		l.send(delivery{document, port})
	}
}

func (l *ledger) send(p delivery) {
	if l.rejecting[p.at] {
		l.fail(p)
		return
	}
	p.states[p.at] = "delivered"
	p.sent[p.at]++
	l.totals[p.at].Delivered++
}

func (l *ledger) fail(p delivery) {
	if p.states[p.at] = "suspended"; p.at != "crm" && !strings.HasSuffix(p.at, "-routed") {
		return
	}
	p.states[p.at] = "routed"
	l.totals[p.at].Routed++
	l.totals["errors"].Delivered++
	if p.at == p.port {
		p.errorMessages++
	}
}

func (l *ledger) turnPartner() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	port := ledgerPartners[l.random.IntN(len(ledgerPartners))]
	l.rejecting[port] = !l.rejecting[port]
	return true
}

// deliveries returns the deliveries in one of the states that retention has left.
func (l *ledger) deliveries(states ...string) (all []delivery) {
	for _, in := range l.inputs {
		for _, it := range in.items {
			for _, port := range slices.Sorted(maps.Keys(it.states)) {
				if !it.removed && slices.Contains(states, it.states[port]) {
					all = append(all, delivery{it, port})
				}
			}
		}
	}
	return all
}

// act has a command or the API act on one message, or by a search on all of its interchange that are like it.
func (l *ledger) act(verb string, states ...string) []delivery {
	all := l.deliveries(states...)
	if len(all) == 0 {
		return nil
	}
	one := all[l.random.IntN(len(all))]
	chosen, q := []delivery{one}, ops.Query{State: one.states[one.at], Port: one.at, IDs: []string{one.id.String()}}
	if l.random.IntN(2) == 0 {
		q.IDs, q.Interchange = nil, one.input.id.String()
		chosen = slices.DeleteFunc(l.deliveries(q.State), func(p delivery) bool { return p.input != one.input || p.at != one.at })
	}
	var answer string
	if l.random.IntN(2) == 0 {
		answer = l.output(append([]string{verb, "--json"}, strings.Fields(q.String())...)...)
	} else {
		request, _ := json.Marshal(ops.Action{Query: q})
		answer = l.call(operatorToken, "POST", apiPrefix+"/"+verb, string(request)).expect(http.StatusOK).body
	}
	var outcome ops.Outcome
	l.must(json.Unmarshal([]byte(answer), &outcome))
	l.same(verb+" "+q.String(), outcome.Count, len(chosen))
	return chosen
}

func (l *ledger) resumeSome() bool {
	chosen := l.act("resume", "suspended", "routed")
	for _, p := range chosen {
		if p.at == p.port { // it is as invalid as ever, and is not routed a second time
			p.states[p.at] = "suspended"
		} else {
			l.send(p)
		}
	}
	return chosen != nil
}

func (l *ledger) resendSome() bool {
	chosen := l.act("resend", "delivered")
	for _, p := range chosen {
		l.send(p)
	}
	return chosen != nil
}

func (l *ledger) terminateSome() bool {
	chosen := l.act("terminate", "suspended")
	for _, p := range chosen {
		p.states[p.at] = "terminated"
		l.totals[p.at].Terminated++
	}
	return chosen != nil
}

func (l *ledger) correctOne() bool {
	all := l.deliveries("suspended", "routed")
	if onTheirWayIn := slices.DeleteFunc(slices.Clone(all), func(p delivery) bool { return p.at != p.port }); len(onTheirWayIn) > 0 && l.random.IntN(4) > 0 {
		all = onTheirWayIn
	} else if len(all) == 0 {
		return false
	}
	p, body := all[l.random.IntN(len(all))], order("mended", "EU", "2")
	if p.whole {
		body = p.text(nil)
	}
	l.call(operatorToken, "POST", apiPrefix+messagePath(p.id)+"/resubmit?port="+p.at, body).expect(http.StatusOK, `"resubmitted":true`)
	switch {
	case p.whole:
		l.split(p.input, nil)
	case p.at == p.port:
		l.publish(p.item)
	default:
		l.send(p)
	}
	return true
}

// purge learns what has gone from the store, as that depends on which messages share a chunk.
func (l *ledger) purge() bool {
	chunks, err := l.store.Purge(l.Context(), 0)
	l.must(err)
	listed := map[string]bool{}
	for id := range strings.FieldsSeq(l.output("messages", "--ids")) {
		listed[id] = true
	}
	for _, p := range l.deliveries("delivered", "terminated", "routed") {
		p.removed = !listed[p.id.String()] && !slices.Contains(slices.Collect(maps.Values(p.states)), "suspended")
	}
	return chunks > 0
}
