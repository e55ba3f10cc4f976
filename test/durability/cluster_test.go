//go:build linux

package durability

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/postroom-io/postroom/internal/testkit"
)

var clusterRounds = flag.Int("cluster-rounds", 1, "how often TestThreeNodes goes through its faults")

// takeoverLimit is the promised time in which a dead node's work moves to another.
const takeoverLimit = 15 * time.Second

type cluster struct {
	*site
	postgres *testkit.Postgres
	proxy    *testkit.Proxy
}

func TestThreeNodes(t *testing.T) {
	t.Parallel()
	postgres := testkit.StartPostgres(t)
	proxy := testkit.StartProxy(t, postgres.NewDatabase(t))
	c := cluster{newSite(t, settings{Store: proxy.URL}), postgres, proxy}
	c.replenish() // they race to make the tables
	stopLoad := c.load(time.Second)
	for range *clusterRounds {
		for _, fault := range []func(){c.cutCommits, c.restartPostgres, c.pauseHolders, c.killHolders} {
			for _, n := range c.living() {
				n.skipLog()
			}
			fault()
		}
	}
	c.killAtRandom(4 * *clusterRounds)
	stopLoad()
	c.finish()
}

// replenish brings the nodes up to three.
func (c cluster) replenish() {
	for len(c.living()) < 3 {
		c.launch(fmt.Sprint("node", len(c.nodes)+1))
	}
	for _, n := range c.living() {
		n.awaitListening()
	}
}

// cutCommits breaks a publication, a staging and the recording of a delivery, each in every way.
func (c cluster) cutCommits() {
	for _, statement := range []string{"INSERT INTO receipt", "INSERT INTO staged_delivery", "DELETE FROM staging WHERE owner = $1 AND lease", "AND chunk BETWEEN"} {
		for _, way := range []testkit.Cut{testkit.LoseCommit, testkit.LoseAnswer, testkit.DelayCommit} {
			c.proxy.Arm(way, statement)
			c.postUntilAnswered(c.offer(postStandard, append(eachRoute(), slices.Repeat([]plan{{"bulk", 40}}, 256)...)))
			c.await("a transaction with "+statement+" is cut", c.proxy.Fired)
		}
	}
	for _, n := range c.living() {
		if n.logged("taking over") {
			c.Errorf("%s took over from a living node", n.name)
		}
	}
}

func (c cluster) restartPostgres() {
	_, release := c.holdOrdered()
	defer release()
	c.postgres.Stop(c)
	release()
	for _, n := range c.living() {
		c.await(n.name+" notices", func() bool { return n.logged("connect") })
	}
	c.postgres.Start(c)
	c.awaitAnswers(6)
}

func (c cluster) pauseHolders() {
	holders := c.takeOverFrom(syscall.SIGSTOP)

	// Whatever a stale holder still has in hand has been sent by now, so if it went on, that would be a repeat.
	before := c.orderedRepeats()
	for _, n := range holders {
		n.signal(syscall.SIGCONT)
	}
	holders[0].awaitLog("lost its lease", `"port":"ordered"`)
	c.awaitAnswers(6)
	if after := c.orderedRepeats(); after > before {
		c.Errorf("after the pause, the ordered port repeated %d messages", after-before)
	}
}

func (c cluster) killHolders() {
	c.takeOverFrom(syscall.SIGKILL)
	c.replenish()
	c.awaitAnswers(6)
}

// killAtRandom does not wait for one takeover before it causes the next.
func (c cluster) killAtRandom(times int) {
	for range times {
		c.awaitAnswers(1 + c.random.IntN(4))
		c.living()[c.random.IntN(3)].kill()
		c.replenish()
	}
}

// takeOverFrom signals the node that is sending for the ordered port and the
// one that watches a folder, and waits until the others do both jobs.
func (c cluster) takeOverFrom(signal syscall.Signal) (holders []*node) {
	probe, body := c.offer(dropStandard, eachRoute())
	c.dropAndWait(probe, body)
	reader := c.find("reads the folder", func(n *node) bool { return n.logged(`"msg":"received"`, "/"+probe.name+".xml") })
	name, release := c.holdOrdered()
	holders = slices.Compact([]*node{c.find("sends", func(n *node) bool { return n.name == name }), reader})
	var resumed atomic.Bool
	hook := func(node string) { resumed.Store(resumed.Load() || node != name) }
	c.onOrdered.Store(&hook)
	began := time.Now()
	for _, n := range holders {
		n.signal(signal)
	}
	c.await("the signal takes effect", func() bool { return !slices.ContainsFunc(holders, (*node).awake) })
	release()

	probe, body = c.offer(dropStandard, eachRoute())
	c.drop(probe, body)
	c.await("another node reads the folder", func() bool { return c.taken(probe) })
	c.await("another node sends", resumed.Load)
	took := time.Since(began).Round(100 * time.Millisecond)
	if c.Logf("%d of three nodes %v: taken over in %v", len(holders), signal, took); took > takeoverLimit {
		c.Errorf("the takeover took more than %v", takeoverLimit)
	}
	c.await("the ordered port catches up", func() bool {
		return slices.ContainsFunc(c.ordered(), func(a arrival) bool { return strings.HasPrefix(a.key, probe.name+"-") })
	})
	return holders
}

func (c cluster) find(what string, is func(*node) bool) (found *node) {
	c.await("a node "+what, func() bool {
		nodes := slices.DeleteFunc(c.living(), func(n *node) bool { return !is(n) })
		if len(nodes) > 0 {
			found = nodes[0]
		}
		return found != nil
	})
	return found
}

func (c cluster) ordered() []arrival {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.posted["ordered"]
}

func (c cluster) orderedRepeats() int { return repeatsIn(c.ordered()) }
