package box

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/postroom-io/postroom/internal/message"
)

// model is the plainest MessageBox: a state for each delivery, in commit order.
type model struct {
	*fixture
	random     *rand.Rand
	deliveries []*modelDelivery
	claims     map[*Claim][]*modelDelivery
}

type modelDelivery struct {
	id         message.ID
	body, port string
	state      State
}

var modelPorts = []string{"a", "b"}

func (m *model) port() string { return modelPorts[m.random.IntN(len(modelPorts))] }

func (m *model) in(port string, states ...State) []*modelDelivery {
	return slices.DeleteFunc(slices.Clone(m.deliveries), func(d *modelDelivery) bool {
		return d.port != port || !slices.Contains(states, d.state)
	})
}

func modelBodies(deliveries []*modelDelivery) (all []string) {
	for _, d := range deliveries {
		all = append(all, d.body)
	}
	return all
}

func (m *model) publishSome() {
	in := intake([]int{1, 1, 5, 40, 300}[m.random.IntN(5)])
	p := m.Begin(m.ctx, in)
	for i := range in.Found {
		o := order(in, i+1, fmt.Sprint("m", len(m.deliveries)))
		ports := slices.Compact([]string{m.port(), m.port()})
		m.must(p.Add(o, ports))
		for _, port := range ports {
			m.deliveries = append(m.deliveries, &modelDelivery{o.ID(), string(o.Body), port, Queued})
		}
	}
	_, err := p.Commit()
	m.must(err)
}

func (m *model) claimSome() {
	port, most := m.port(), 1+m.random.IntN(120)
	want := m.in(port, Queued)
	c, got := m.take(port, ClaimOptions{Max: most})
	if len(got) > 0 && len(got) < min(most, len(want)) { // it may end where a stretch does
		next, err := m.Get(m.ctx, want[len(got)].id)
		m.must(err)
		if next.home.chunk/stretchChunks > got[len(got)-1].home.chunk/stretchChunks {
			most = len(got)
		}
	}
	want = want[:min(most, len(want))]
	m.equal("claimed", m.bodiesOf(got), modelBodies(want))
	for _, d := range want {
		d.state, m.claims[c] = Active, want
	}
}

func (m *model) settleAll() {
	outcomes := []Outcome{{state: Queued}, Sent(), Sent(), Retry(refused, time.Hour), Suspend(refused), Suspend(message.Failf(message.AssemblyFailed, "no"))}
	for c, claimed := range m.claims {
		for i, d := range m.fixture.deliveries(c) {
			outcome := outcomes[(d.Sequence*d.Sequence+len(m.deliveries)+i/3)%len(outcomes)]
			if claimed[i].state = outcome.state; outcome.state != Queued {
				c.Mark(d, outcome)
			}
		}
		m.must(c.Settle(m.ctx))
	}
	clear(m.claims)
}

func (m *model) repairSome() {
	q := Query{State: []State{Suspended, Suspended, Retrying, Queued}[m.random.IntN(4)], SendPort: m.port()}
	act, to := m.Terminate, Terminated
	if q.State == Suspended && m.random.IntN(4) > 0 {
		act, to = m.Resume, Queued
	}
	for _, d := range m.in(q.SendPort, q.State) {
		if m.random.IntN(2) == 0 {
			d.state, q.IDs = to, append(q.IDs, d.id)
		}
	}
	if len(q.IDs) > 0 {
		m.changed(len(q.IDs))(m.count(q))
		m.changed(len(q.IDs))(act(m.ctx, q, operator))
	}
}

func (m *model) purgeAndCompare() {
	_, err := m.Purge(m.ctx, 0)
	m.must(err)
	port := m.port()
	for _, state := range []State{Active, Retrying, Suspended} {
		m.equal(string(state), m.found(Query{State: state, SendPort: port}), modelBodies(m.in(port, state)))
	}
	count := func(states ...State) int { return len(m.in(port, states...)) }
	m.equal("counts", m.status().SendPorts[port].Counts, Counts{
		Queued: count(Queued, Active, Retrying), Retrying: count(Retrying),
		Delivered: count(Delivered), Suspended: count(Suspended), Terminated: count(Terminated),
	})
}

func TestRandomWorkAgreesWithAModel(t *testing.T) {
	onBoth(t, func(f *fixture) {
		m := &model{fixture: f, random: rand.New(rand.NewPCG(1, 1)), claims: map[*Claim][]*modelDelivery{}}
		steps := []func(){m.publishSome, m.claimSome, m.claimSome, m.claimSome, m.settleAll, m.repairSome, m.repairSome}
		for i := range 200 {
			if steps[m.random.IntN(len(steps))](); i%50 == 49 {
				m.purgeAndCompare()
			}
		}
	})
}
