package durability

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
)

// An entry's route decides which ports take it. These two are bad documents:
// the first fails in the pipeline, and the second once staging may have begun.
const (
	invalid = "not a name"
	nowhere = "nowhere"
)

// port is what the ledger expects of a send port of testdata/postroom.yaml.tmpl.
type port struct {
	name string
	// routes are those that it takes. With none, it takes every good entry.
	routes                 []string
	http, ordered, batched bool
}

var ports = []port{
	{name: "files", routes: []string{"files"}},
	{name: "named", routes: []string{"named"}},
	{name: "journal", routes: []string{"files", "ordered"}, ordered: true},
	{name: "batches", batched: true},
	{name: "posts", routes: []string{"posts"}, http: true},
	{name: "ordered", routes: []string{"ordered"}, http: true, ordered: true},
	{name: "parcels", http: true, ordered: true, batched: true},
}

func portNamed(name string) port {
	return ports[slices.IndexFunc(ports, func(p port) bool { return p.name == name })]
}

func (p port) takes(e *entry) bool {
	return !e.bad() && (p.routes == nil || slices.Contains(p.routes, e.route))
}

// location is the name of a receive location.
type location string

const (
	dropStandard    location = "drop-standard"
	dropRecoverable location = "drop-recoverable"
	postStandard    location = "post-standard"
	postRecoverable location = "post-recoverable"
)

func (l location) recoverable() bool { return strings.HasSuffix(string(l), "recoverable") }

type digest = [sha256.Size]byte

// entry is one document.
type entry struct {
	of         *interchange
	position   int
	key, route string
	digest     digest
	// damaged is set by a test that has spoiled the stored copy.
	damaged bool
}

func (e *entry) bad() bool { return e.route == invalid || e.route == nowhere }

// interchange is one file or request.
type interchange struct {
	name     string
	location location
	entries  []*entry
	digest   digest
	// offered and acknowledged are readings of the ledger's clock. With neither
	// an acknowledgement nor a refusal, the sender does not know the outcome.
	offered, acknowledged int
	refused               bool
}

func (ic *interchange) failsWhole() bool {
	return !ic.location.recoverable() && slices.ContainsFunc(ic.entries, (*entry).bad)
}

// ledger records what senders offered and what they were told.
type ledger struct {
	mu              sync.Mutex
	interchanges    []*interchange
	clock, answered int
}

// plan describes an entry to be made.
type plan struct {
	route string
	size  int
}

// singleRoutes lead to the ports that send one message at a time.
var singleRoutes = []string{"files", "named", "posts", "ordered"}

// eachRoute plans a small entry for every port.
func eachRoute() []plan {
	var plans []plan
	for _, route := range singleRoutes {
		plans = append(plans, plan{route, 200})
	}
	return plans
}

// randomPlans mixes the shapes that the store treats differently: those that
// share a chunk, span chunks, and are staged as segments in several transactions.
func randomPlans(random *rand.Rand) []plan {
	count, size := 1, 400
	switch shape := random.IntN(100); {
	case shape < 2:
		count, size = 3, 2<<20
	case shape < 14:
		count = 257 + random.IntN(600)
	case shape < 60:
		count = 2 + random.IntN(12)
	}
	plans := make([]plan, count)
	for i := range plans {
		plans[i] = plan{"bulk", size/2 + random.IntN(size/2)}
		if random.IntN(count) < 24 { // single sends are slow, so large interchanges have few
			plans[i].route = singleRoutes[random.IntN(len(singleRoutes))]
		}
	}
	if random.IntN(10) == 0 {
		plans[count-1-random.IntN(min(count, 5))].route = []string{invalid, nowhere}[random.IntN(2)]
	}
	return plans
}

// offer records an interchange that is about to be sent, and returns its bytes.
func (l *ledger) offer(at location, plans []plan) (*interchange, []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.clock++
	ic := &interchange{name: fmt.Sprintf("i%d", len(l.interchanges)+1), location: at, offered: l.clock}
	l.interchanges = append(l.interchanges, ic)

	noise := rand.NewChaCha8(sha256.Sum256([]byte(ic.name)))
	body := []byte("<Batch><Entries>")
	for i, p := range plans {
		e := &entry{of: ic, position: i, key: fmt.Sprintf("%s-%d", ic.name, i+1), route: p.route}
		text := make([]byte, p.size*3/4)
		_, _ = noise.Read(text) // it cannot fail
		start := len(body)
		body = fmt.Appendf(body, `<Entry key="%s" route="%s">`, e.key, e.route)
		body = append(base64.StdEncoding.AppendEncode(body, text), "</Entry>"...)
		e.digest = sha256.Sum256(body[start:])
		ic.entries = append(ic.entries, e)
	}
	body = fmt.Appendf(body, "</Entries><Count>%d</Count></Batch>", len(plans))
	ic.digest = sha256.Sum256(body)
	return ic, body
}

func (l *ledger) acknowledge(ic *interchange) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if ic.acknowledged == 0 {
		l.clock++
		l.answered++
		ic.acknowledged = l.clock
	}
}

func (l *ledger) refuse(ic *interchange) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.answered++
	ic.refused = true
}

// answers counts the interchanges whose senders know the outcome.
func (l *ledger) answers() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.answered
}
