package replies

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/postroom-io/postroom/internal/testkit"
)

// Each caller asks either node, and repeats with its key until it has a reply. It
// then asks once more. The destination numbers its answers, so no two are alike.
func TestAmongManyCallersOnTwoNodesEachGetsItsOwnFirstReply(t *testing.T) {
	const callers = 200
	database := testkit.StartPostgres(t).NewDatabase(t)
	proxy := testkit.StartProxy(t, database)
	var serial, answered, inHand atomic.Int64
	var pause sync.RWMutex
	s := newSite(t, fmt.Sprintf("store: %q", proxy.URL)+relay("", "concurrency: 32", "retry: {count: 100, interval: 10ms}"), func(w http.ResponseWriter, r *http.Request, body string) {
		inHand.Add(1)
		defer inHand.Add(-1)
		pause.RLock()
		defer pause.RUnlock()
		echo(w, r, strings.Replace(body, "</", fmt.Sprintf(":%d</", serial.Add(1)), 1))
	})
	var nodes [2]atomic.Pointer[node]
	for i := range nodes {
		nodes[i].Store(new(s.start()))
	}
	running, stop := context.WithCancel(t.Context())
	var all sync.WaitGroup
	defer all.Wait()
	defer stop()
	for caller := range uint64(callers) {
		random := rand.New(rand.NewPCG(1, caller))
		ask := func(key string) string {
			for began := time.Now(); !t.Failed() && time.Since(began) < 3*time.Minute; time.Sleep(100 * time.Millisecond) {
				got := nodes[random.IntN(2)].Load().ask(key, "Idempotency-Key: "+key)
				if got.status != 0 && got.status != 503 && got.status != 504 {
					return got.is(t, 200, "<Answer>"+key+":").body
				}
			}
			t.Errorf("%s has no reply", key)
			return ""
		}
		all.Go(func() {
			for i := 0; running.Err() == nil && !t.Failed(); i++ {
				key := fmt.Sprint(caller, "-", i)
				if first, again := ask(key), ask(key); first != again {
					t.Errorf("%s got %s, and then %s", key, first, again)
				}
				answered.Add(1)
			}
		})
	}
	awaitReplies := func() {
		enough := answered.Load() + callers
		testkit.Eventually(t, "callers are answered", func() bool { return answered.Load() >= enough || t.Failed() })
	}
	for _, statement := range []string{"INSERT INTO receipt", "INSERT INTO reply", "LIKE 'send/caller:%' AND state || ''"} {
		for _, way := range []testkit.Cut{testkit.LoseCommit, testkit.LoseAnswer, testkit.DelayCommit} {
			proxy.Arm(way, statement)
			testkit.Eventually(t, "a transaction with "+statement+" is cut", proxy.Fired)
		}
	}
	awaitReplies()
	testkit.RunSQL(t, database, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND datname = current_database()")
	for i := range nodes {
		awaitReplies()
		func() {
			pause.Lock()
			defer pause.Unlock()
			testkit.Eventually(t, "both nodes wait for the destination", func() bool { return inHand.Load() > 32 || t.Failed() })
			nodes[i].Load().Kill()
		}()
		nodes[i].Store(new(s.start()))
	}
	awaitReplies()
	stop()
	all.Wait()

	// A node that is killed may not have recorded the replies that it gave. Those are suspended; none is lost, or published twice.
	testkit.Eventually(t, "nothing is queued", func() bool { return s.status().Queued == 0 })
	status, requests := s.status(), int(answered.Load())
	replies := status.Locations["quotes/api"].Replies
	t.Logf("%d requests, %d calls of the destination, replies %+v", requests, serial.Load(), replies)
	if status.SendPorts["pricing"].Delivered != requests || replies.Delivered+replies.Suspended != requests || status.Suspended != replies.Suspended || int(serial.Load()) <= requests {
		t.Errorf("after %d requests: %+v", requests, status)
	}
}
