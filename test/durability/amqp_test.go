//go:build linux

package durability

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/Azure/go-amqp"

	"github.com/postroom-io/postroom/internal/testkit"
)

const queueConfiguration = `store: %q
schemas: [%q]
receive:
  in: {locations: {bus: {amqp: {url: "${BUS}", address: %s, prefetch: 32}}}}
send:
  all: {filter: exists Key, retry: {count: 1000, interval: 100ms}, amqp: {url: "${BUS}", address: %s}}
  ordered: {filter: Route == "ordered", ordered: true, retry: {count: 1000, interval: 100ms}, amqp: {url: "${BUS}", address: %s}}
`

func TestQueues(t *testing.T) {
	t.Parallel()
	broker := testkit.SharedRabbitMQ(t)
	t.Cleanup(testkit.CloseRabbitMQ)
	t.Run("one node", func(t *testing.T) { newQueueSite(t, broker, "./data").disturb(1, nil) })
	t.Run("two nodes", func(t *testing.T) {
		proxy := testkit.StartProxy(t, testkit.StartPostgres(t).NewDatabase(t))
		newQueueSite(t, broker, proxy.URL).disturb(2, proxy)
	})
}

// queueSite is an application between three queues.
type queueSite struct {
	*testing.T
	ledger
	folder, url      string
	relay            *testkit.Relay
	in, all, ordered *testkit.Queue
	// nameless holds the interchanges that were sent with no message ID, and calm those that met no fault.
	nameless, calm map[*interchange]bool
	arrived        map[*testkit.Queue][]*amqp.Message
}

func newQueueSite(t *testing.T, broker *testkit.RabbitMQ, store string) *queueSite {
	s := &queueSite{
		T: t, relay: testkit.StartRelay(t, broker.Address),
		nameless: map[*interchange]bool{}, calm: map[*interchange]bool{}, arrived: map[*testkit.Queue][]*amqp.Message{},
	}
	for _, queue := range []**testkit.Queue{&s.in, &s.all, &s.ordered} {
		*queue = broker.NewQueue(nil)
		t.Cleanup((*queue).Close)
	}
	here, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	s.url, s.folder = broker.URL(s.relay.Address), testkit.Folder(t, map[string]string{
		"postroom.yaml": fmt.Sprintf(queueConfiguration, store, here+"/testdata/schemas", s.in.Address, s.all.Address, s.ordered.Address),
	})
	return s
}

func (s *queueSite) start(node int) *testkit.Engine {
	cmd := testkit.Command(s, s.folder, "run", "--console", "127.0.0.1:0", "--node", fmt.Sprint("n", node))
	cmd.Env = append(os.Environ(), "BUS="+s.url)
	return testkit.StartEngine(s, cmd)
}

// put offers envelopes of three entries. One in ten has no message ID.
func (s *queueSite) put(count int, calm bool) {
	var messages []*amqp.Message
	for i := range count {
		ic, body := s.offer("", []plan{{"ordered", 200}, {"bulk", 600}, {"ordered", 200}})
		m := amqp.NewMessage(body)
		if s.calm[ic], s.nameless[ic] = calm, i%10 == 0; !s.nameless[ic] {
			m.Properties = &amqp.MessageProperties{MessageID: ic.name}
		}
		messages = append(messages, m)
	}
	s.in.Put(messages...)
}

func (s *queueSite) disturb(nodes int, proxy *testkit.Proxy) {
	random := rand.New(rand.NewPCG(*seed, 0))
	engines := make([]*testkit.Engine, nodes)
	for i := range engines {
		engines[i] = s.start(i)
		engines[i].AwaitLog("engine started", 1)
	}
	s.put(50, true)
	s.awaitDelivered()
	for round := range 18 {
		node, sent, cuts := random.IntN(nodes), s.all.Ready(), s.relay.Cuts.Load()
		switch {
		case round%3 == 0:
			s.put(100, false)
			goal := sent + 1 + random.IntN(100)
			testkit.Eventually(s, "work is under way", func() bool { return s.all.Ready() >= goal })
			engines[node].Kill()
			engines[node] = s.start(node)
		case round%3 == 1 && proxy != nil:
			proxy.Arm(testkit.LoseCommit+testkit.Cut(round/3%3), "INSERT INTO receipt")
			s.put(100, false)
			testkit.Eventually(s, "a commit is cut", proxy.Fired)
		default:
			s.relay.CutAfter(1 + random.Int64N(300<<10))
			s.put(100, false)
			testkit.Eventually(s, "a connection is cut", func() bool { return s.relay.Cuts.Load() > cuts })
		}
	}
	s.awaitDelivered()
	for _, engine := range engines {
		engine.AwaitLog("engine started", 1)
		engine.Stop()
	}
	last := testkit.Command(s, s.folder, "run", "--until-idle") // takes whatever was still to be repeated
	last.Env = append(os.Environ(), "BUS="+s.url)
	if output, err := last.CombinedOutput(); err != nil || s.in.Ready() != 0 {
		s.Errorf("%d messages are left: %v\n%s", s.in.Ready(), err, output)
	}
	s.check(s.all, port{name: "all"})
	s.check(s.ordered, port{name: "ordered", routes: []string{"ordered"}, ordered: true})
}

// byKey lists the places at which each entry has arrived in a queue.
func (s *queueSite) byKey(queue *testkit.Queue) map[any][]int {
	s.arrived[queue] = append(s.arrived[queue], queue.Take()...)
	places := map[any][]int{}
	for i, m := range s.arrived[queue] {
		places[m.ApplicationProperties["Key"]] = append(places[m.ApplicationProperties["Key"]], i)
	}
	return places
}

func (s *queueSite) awaitDelivered() {
	s.Helper()
	testkit.Eventually(s, "every entry has arrived", func() bool {
		return len(s.byKey(s.all)) >= 3*len(s.interchanges) && len(s.byKey(s.ordered)) >= 2*len(s.interchanges)
	})
}

// check allows a repeat only after a fault, and under the first one's message ID unless the input had none.
func (s *queueSite) check(queue *testkit.Queue, p port) {
	places, entries, republished := s.byKey(queue), 0, 0
	for _, ic := range s.interchanges {
		previous := -1
		for _, e := range ic.entries {
			if !p.takes(e) {
				continue
			}
			entries++
			var ids []string
			for _, place := range places[e.key] {
				m := s.arrived[queue][place]
				if ids = append(ids, fmt.Sprint(m.Properties.MessageID)); sha256.Sum256(m.GetData()) != e.digest {
					s.Errorf("%s has %s with other bytes", p.name, e.key)
				}
			}
			switch distinct := len(slices.Compact(slices.Sorted(slices.Values(ids)))); {
			case len(ids) == 0:
				s.Fatalf("%s lacks %s", p.name, e.key)
			case len(ids) > 1 && s.calm[ic], distinct > 1 && !s.nameless[ic]:
				s.Errorf("%s has %s as %s", p.name, e.key, strings.Join(ids, " and "))
			case p.ordered && places[e.key][0] < previous:
				s.Errorf("%s has %s too early", p.name, e.key)
			default:
				republished += distinct - 1
			}
			previous = places[e.key][0]
		}
	}
	if len(places) != entries {
		s.Errorf("%s has %d entries, and %d were offered", p.name, len(places), entries)
	}
	s.Logf("%s: %d entries, %d repeats under the same ID, and %d of inputs that had none", p.name, entries, len(s.arrived[queue])-entries-republished, republished)
}
