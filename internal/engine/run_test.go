package engine_test

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/postroom-io/postroom/internal/builtin"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/engine"
	"github.com/postroom-io/postroom/internal/testkit"
)

func TestSIGTERMLetsASendFinish(t *testing.T) {
	release := make(chan struct{})
	partner := newPartner(t, func(r *http.Request, _ string, _ int) int {
		select {
		case <-release:
		case <-r.Context().Done():
		}
		return http.StatusOK
	})
	a := newApp(t, dropFolder+"send: {erp: {filter: exists Region, http: {url: %s, concurrency: 1}}}", partner.URL)
	a.write("in/a.xml", batch("1", "2"))
	n := a.start()
	a.eventually("the send has begun", func() bool { return partner.seen() != "" })
	first := partner.all()[0].order // either, as the port is not ordered
	n.Signal(syscall.SIGTERM)
	n.AwaitLog("stopping", 1)
	close(release)
	a.check(n.Wait())
	a.equal(first, partner.seen())
	a.pass()
	a.equal([]string{"1", "2"}, slices.Sorted(strings.FieldsSeq(partner.seen())))
}

func TestASecondEngineIsRefused(t *testing.T) {
	a := newApp(t, dropFolder+euPort)
	a.start()
	second := a.command("run", "--until-idle")
	output, _ := second.CombinedOutput()
	a.equal(2, second.ProcessState.ExitCode())
	a.contains(string(output), "already running")
}

func TestReload(t *testing.T) {
	const settings = "receive: {orders: {locations: {web: {http: {listen: '127.0.0.1:0', concurrency: %d}}}}}\nsend: {all: {filter: exists Region, file: {folder: %s}}}"
	a := newApp(t, settings, 10, "first")
	n := a.start()
	address := listensAt(n)
	a.equal(http.StatusAccepted, post(address, order("1")))
	a.awaitOrders("first", "1")

	a.configure(settings+"\nretrys: 1", 10, "broken")
	n.Signal(syscall.SIGHUP)
	n.AwaitLog("previous configuration stays in force", 1)
	a.equal(http.StatusAccepted, post(address, order("2")))
	a.awaitOrders("first", "1 2")

	// With no signal this time. The listener's own settings change, and it never closes.
	a.configure(settings, 20, "second")
	var reloaded time.Time
	a.eventually("the old listener is gone", func() bool {
		a.equal(http.StatusUnprocessableEntity, post(address, "<Memo/>"))
		if reloaded.IsZero() && strings.Contains(n.Log(), "configuration reloaded") {
			reloaded = time.Now()
		}
		return !reloaded.IsZero() && time.Since(reloaded) > time.Second/2
	})
	a.equal(http.StatusAccepted, post(address, order("3")))
	a.awaitOrders("second", "3")

	a.write("schemas/Memo.xsd", `<schema xmlns="http://www.w3.org/2001/XMLSchema"><element name="Memo"/></schema>`)
	n.AwaitLog("configuration reloaded", 2)
	post(address, "<Memo/>")
	n.AwaitLog("no-subscriber", 1)
	n.Stop()
}

func TestSwitchesReachARunningEngine(t *testing.T) {
	a := newApp(t, `receive: {orders: {locations: {drop: {state: stopped, file: {folder: in}}}}}
send: {erp: {filter: exists Region, state: stopped, file: {folder: out}}}`)
	a.write("in/a.xml", order("1"))
	a.equal(0, a.pass().Interchanges)
	a.start()
	a.postroom("port", "start", "orders/drop")
	a.eventually("it is queued", func() bool { return a.status().SendPorts["erp"].Queued == 1 })
	a.postroom("port", "start", "erp")
	a.awaitOrders("out", "1")
}

func TestTroubleStopsOnlyItsOwnPort(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	partner := newPartner(t, always(http.StatusOK))
	a := newApp(t, "receive: {orders: {locations: {drop: {file: {folder: in}}, web: {http: {listen: '%s'}}}}}\n"+
		euPort+"  erp: {filter: exists Region, http: {url: %s, auth: {token: 'file:token'}}}", taken.Addr(), partner.URL)
	a.write("in/a.xml", order("1"))
	n := a.start()
	a.awaitOrders("eu", "1")
	a.eventually("the status shows both", func() bool { return len(a.status().Nodes[0].Troubles) == 2 })

	a.write("token", "hunter2")
	a.check(taken.Close())
	a.eventually("a post is accepted", func() bool { return post(taken.Addr().String(), order("2")) == http.StatusAccepted })
	a.eventually("both are sent", func() bool { return len(partner.all()) == 2 })
	a.eventually("the status is clear", func() bool { return len(a.status().Nodes[0].Troubles) == 0 })
	a.equal([]int{2, 0}, []int{strings.Count(n.Log(), "cannot work"), strings.Count(n.Log(), "hunter2")})
}

func TestRetentionRemovesOnlyWhatIsFinished(t *testing.T) {
	a := newApp(t, dropFolder+"retention: 1ms\n"+euPort+`  us: {filter: Region == "US", state: stopped, file: {folder: us}}`)
	a.start()
	for i, spec := range []string{"1", "2:US", "3:XX"} {
		a.write(fmt.Sprintf("in/%d.xml", i), order(spec))
		a.eventually("it is taken", func() bool { return len(a.files("in")) == 0 })
	}
	a.eventually("the delivered one is gone", func() bool {
		return !strings.Contains(a.postroom("messages", "--json"), `"state":"delivered"`) && a.orders("eu") == "1"
	})
	status := a.status()
	a.equal([]int{1, 1}, []int{status.Suspended, status.SendPorts["us"].Queued})
	a.postroom("port", "start", "us")
	a.awaitOrders("us", "2")
}

func TestNodesShareASlowPortAndRideOutAnOutage(t *testing.T) {
	postgres := testkit.StartPostgres(t)
	// No request is answered until three are in progress, which takes all three nodes.
	var arrived atomic.Int32
	three := make(chan struct{})
	slow := newPartner(t, func(r *http.Request, _ string, _ int) int {
		if arrived.Add(1) == 3 {
			close(three)
		}
		select {
		case <-three:
		case <-r.Context().Done():
		}
		return http.StatusOK
	})
	ordered := newPartner(t, always(http.StatusOK))
	a := newApp(t, `store: %s
receive: {orders: {locations: {drop: {file: {folder: in}}, web: {http: {listen: "127.0.0.1:0"}}}}}
send:
  slow:    {filter: exists Region, http: {url: %s, concurrency: 1}}
  ordered: {filter: exists Region, ordered: true, http: {url: %s}}`, postgres.NewDatabase(t), slow.URL, ordered.URL)
	nodes := []*testkit.Engine{a.start("--node", "a"), a.start("--node", "b"), a.start("--node", "c")}
	delivered := func(n int) func() bool {
		return func() bool {
			ports := a.status().SendPorts
			return ports["slow"].Delivered == n && ports["ordered"].Delivered == n
		}
	}
	want := numbered(60)
	a.write("in/a.xml", batch(want[:50]...))
	a.eventually("all are delivered", delivered(50))

	postgres.Stop(t)
	a.write("in/b.xml", batch(want[50:]...))
	nodes[0].AwaitLog("cannot work", 1)
	a.equal(http.StatusServiceUnavailable, post(listensAt(nodes[0]), order("refused")))
	postgres.Start(t)
	a.eventually("the rest are delivered", delivered(60))
	a.equal(strings.Join(want, " "), ordered.seen())
	a.equal(want, slices.Sorted(strings.FieldsSeq(slow.seen())))
	for _, n := range nodes {
		n.Stop()
	}
	if _, err := os.Stat(a.path("in/b.xml")); err == nil {
		t.Error("the file was not taken")
	}
}

func TestReadyMeansListening(t *testing.T) {
	a := newApp(t, "receive: {orders: {locations: {web: {http: {listen: '127.0.0.1:0'}}}}}")
	loaded, err := config.Load(a.path("postroom.yaml"), builtin.Parts)
	a.check(err)
	log := new(testkit.Log)
	e, err := engine.Open(t.Context(), loaded, engine.Options{Node: "test", Log: slog.New(slog.NewTextHandler(log, nil))})
	a.check(err)
	defer e.Close()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ended := make(chan error, 1)
	go func() { ended <- e.Run(ctx, engine.NamedInputs{}) }()
	a.eventually("it is ready", func() bool { return e.Ready() == nil })
	a.contains(log.String(), "msg=listening")
	stop()
	a.check(<-ended)
	a.contains(fmt.Sprint(e.Ready()), "stopping")
}

func TestSIGHUPReadsSecretsAgain(t *testing.T) {
	a := newApp(t, "receive: {orders: {locations: {web: {http: {listen: '127.0.0.1:0', auth: {token: 'file:token'}}}}}}\n"+euPort)
	a.write("token", "old")
	n := a.start()
	postWith := func(token string) int {
		request, err := http.NewRequest(http.MethodPost, "http://"+listensAt(n), strings.NewReader(order("1")))
		a.check(err)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		a.check(err)
		defer response.Body.Close()
		return response.StatusCode
	}
	a.equal(http.StatusAccepted, postWith("old"))
	a.write("token", "new")
	n.Signal(syscall.SIGHUP)
	a.eventually("the new token is taken", func() bool { return postWith("new") == http.StatusAccepted })
	a.equal(http.StatusUnauthorized, postWith("old"))
}

func TestAWindowOpensWhileTheEngineRuns(t *testing.T) {
	a := newApp(t, dropFolder)
	opens := time.Now().UTC().Add(2 * time.Second).Truncate(time.Second)
	a.configure("receive: {orders: {locations: {drop: {file: {folder: in}, window: {from: '%s', to: '%s'}}}}}\n"+euPort,
		opens.Format(time.TimeOnly), opens.Add(time.Hour).Format(time.TimeOnly))
	a.write("in/a.xml", order("1"))
	a.start()
	a.awaitOrders("eu", "1")
	if early := time.Until(opens); early > 0 {
		t.Errorf("the file was taken %v before the window opened", early)
	}
}
