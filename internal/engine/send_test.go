package engine_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/postroom-io/postroom/internal/message"
)

func TestRetriesBackOffAndThenTheBackupTakesOver(t *testing.T) {
	down := newPartner(t, always(http.StatusBadGateway))
	a := newApp(t, dropFolder+`send:
  erp:
    filter: exists Region
    http: {url: %s, headers: {X-Id: "%%MessageID%%", X-Retry: "%%BTS.RetryCount%%"}}
    retry: {count: 3, interval: 100ms, backoff: 2}
    backup: {file: {folder: backup}}`, down.URL)
	a.write("in/a.xml", order("1"))
	a.start()
	a.awaitOrders("backup", "1")
	requests := down.all()
	a.equal(4, len(requests))
	for i, r := range requests {
		a.equal(fmt.Sprint(i), r.header.Get("X-Retry"))
		a.equal(order("1"), a.files("backup")[r.header.Get("X-Id")+".xml"])
		// The store keeps times to the millisecond.
		if least := 50*time.Millisecond<<i - time.Millisecond; i > 0 && r.at.Sub(requests[i-1].at) < least {
			t.Errorf("retry %d came after %v, sooner than %v", i, r.at.Sub(requests[i-1].at), least)
		}
	}
}

func TestResumeRepeatsOnlyTheFailedDelivery(t *testing.T) {
	good := newPartner(t, always(http.StatusOK))
	flaky := newPartner(t, func(_ *http.Request, _ string, attempt int) int {
		return map[bool]int{true: http.StatusOK, false: http.StatusInternalServerError}[attempt > 3]
	})
	a := newApp(t, dropFolder+`send:
  good:  {filter: exists Region, http: {url: %s}}
  flaky: {filter: exists Region, http: {url: %s}, retry: {count: 1, interval: 0}}`, good.URL, flaky.URL)
	failure := a.pass(order("1")).Failures[0]
	a.equal([]any{"flaky", message.SendFailed, "1 1"}, []any{failure.SendPort, failure.Error.Code, flaky.seen()})
	a.postroom("resume", "--all")
	a.equal(1, a.pass().SendPorts["flaky"].Delivered)
	a.equal([]string{"1", "1 1 1 1"}, []string{good.seen(), flaky.seen()})
}

func TestOnePassDoesNotWaitForARetry(t *testing.T) {
	a := newApp(t, dropFolder+"send: {erp: {filter: exists Region, http: {url: %s}}}", newPartner(t, always(http.StatusBadGateway)).URL)
	port := a.pass(order("1")).SendPorts["erp"]
	a.equal(1, port.Queued)
	a.contains(port.Waiting, "502")
}

func TestOrderSurvivesRetries(t *testing.T) {
	partner := newPartner(t, func(_ *http.Request, order string, attempt int) int {
		switch {
		case order == "2" && attempt < 3:
			return http.StatusBadGateway
		case order == "4":
			return http.StatusBadRequest
		}
		return http.StatusOK
	})
	a := newApp(t, dropFolder+"send: {erp: {filter: exists Region, ordered: true, http: {url: %s}, retry: {interval: 50ms}}}", partner.URL)
	a.write("a.xml", batch("1", "2", "3"))
	a.write("b.xml", batch("4", "5"))
	a.start("a.xml", "b.xml")
	a.eventually("all are settled", func() bool { return a.status().SendPorts["erp"].Delivered == 4 })
	a.equal("1 2 2 2 3 4 5", partner.seen())
}

func TestStopOnFailureHoldsTheRest(t *testing.T) {
	partner := newPartner(t, func(_ *http.Request, order string, attempt int) int {
		return map[bool]int{true: http.StatusBadRequest, false: http.StatusOK}[order == "2" && attempt == 1 || order == "4"]
	})
	a := newApp(t, dropFolder+"send: {erp: {filter: exists Region, ordered: true, stop_on_failure: true, http: {url: %s}}}", partner.URL)
	a.contains(a.pass(batch("1", "2", "3", "4", "5")).SendPorts["erp"].Waiting, "behind a suspended message")
	a.equal("1 2", partner.seen())
	a.postroom("resume", "--all")
	a.pass()
	a.equal("1 2 2 3 4", partner.seen())
	a.postroom("terminate", "--all")
	a.pass()
	a.equal("1 2 2 3 4 5", partner.seen())
}

func TestAHungPortHoldsUpNoOther(t *testing.T) {
	hung := newPartner(t, func(r *http.Request, _ string, _ int) int {
		<-r.Context().Done()
		return http.StatusOK
	})
	a := newApp(t, dropFolder+`send:
  hung:  {filter: exists Region, priority: 1, http: {url: %s, timeout: 1h, concurrency: 3}}
  other: {filter: exists Region, priority: 10, file: {folder: out}}`, hung.URL)
	a.write("in/a.xml", batch(numbered(300)...))
	a.start()
	a.awaitOrders("out", strings.Join(numbered(300), " "))
	a.eventually("the hung port is full", func() bool { return len(hung.all()) >= 3 })
	a.equal(3, len(hung.all()))
}

// Both ports append to one file, which so shows the order of their work.
func TestStatesAndWindows(t *testing.T) {
	clock := func(hours int) string { return time.Now().UTC().Add(time.Duration(hours) * time.Hour).Format("15:04") }
	const settings = dropFolder + `send:
  stopped:    {filter: exists Region, state: %s, file: {folder: stopped}}
  unenlisted: {filter: exists Region, state: unenlisted, file: {folder: unenlisted}}
  night:      {filter: exists Region, window: {from: "%s", to: "%s"}, file: {folder: night}}`
	a := newApp(t, settings, "stopped", clock(2), clock(-2))
	ports := a.pass(order("1")).SendPorts
	a.equal([]int{1, 0, 1}, []int{ports["stopped"].Queued, ports["unenlisted"].Queued, ports["night"].Queued})
	a.contains(ports["night"].Waiting, "outside its service window")

	a.configure(settings, "stopped", clock(-2), clock(2))
	a.postroom("port", "start", "stopped")
	a.postroom("port", "start", "unenlisted")
	a.pass(order("2"))
	a.equal([]string{"1 2", "2", "1 2"}, []string{a.orders("stopped"), a.orders("unenlisted"), a.orders("night")})

	// An edit ends the operator's switch for good, even once it is undone.
	for _, state := range []string{"unenlisted", "stopped"} {
		a.configure(settings, state, clock(-2), clock(2))
		ports = a.pass(order("3")).SendPorts
	}
	a.equal([]any{1, "1 2"}, []any{ports["stopped"].Queued, a.orders("stopped")})
}

func TestMessagesOutliveTheirPort(t *testing.T) {
	a := newApp(t, dropFolder+"retention: 0\nsend: {old: {filter: exists Region, state: stopped, file: {folder: out}}}")
	a.pass(order("1"))
	a.configure(dropFolder + "retention: 0\nsend: {new: {filter: exists Region, file: {folder: out}}}")
	a.contains(a.pass().SendPorts["old"].Waiting, "no longer in the configuration")
	a.configure(dropFolder + "send: {old: {filter: exists Region, file: {folder: out}}}")
	a.pass()
	a.equal("1", a.orders("out"))
}

func TestGroups(t *testing.T) {
	a := newApp(t, dropFolder+euPort+`  archive: {file: {folder: archive}}
groups: {all: {filter: exists Region, state: stopped, members: [eu, archive]}}`)
	a.equal(2, a.pass(batch("1", "2:US")).SendPorts["all"].Queued)
	a.equal([]string{"1", ""}, []string{a.orders("eu"), a.orders("archive")})
	a.postroom("port", "start", "all")
	ports := a.pass(order("3")).SendPorts
	a.equal([]any{"1 2 3", "1 2 3", 2}, []any{a.orders("eu"), a.orders("archive"), ports["eu"].Delivered})
}

func TestFailuresOnTheWayOutAreRoutedOnce(t *testing.T) {
	refusing := newPartner(t, always(http.StatusBadRequest))
	a := newApp(t, dropFolder+`send:
  erp:    {filter: Id == "1", route_failed: true, http: {url: %[1]s}}
  strict: {filter: Id == "2", route_failed: true, pipeline: {validate: true}, file: {folder: strict}}
  alarm:  {filter: exists ErrorReport.ErrorType, route_failed: true, http: {url: %[1]s}}
  rejects:
    filter: exists ErrorReport.SendPortName
    file: {folder: rejects, name: "%%ErrorReport.SendPortName%% %%ErrorReport.FailureCode%% %%ErrorReport.MessageType%% %%Sender%%.xml"}`, refusing.URL)
	ports := a.pass(batch("1", "2:EU:lots")).SendPorts
	a.equal(map[string]string{
		"erp 0xc0c0167a Order Northwind.xml":    order("1"),
		"strict 0xc0c01658 Order Northwind.xml": order("2:EU:lots"),
	}, a.files("rejects"))
	a.equal([]int{1, 1, 0, 2}, []int{ports["erp"].Routed, ports["strict"].Routed, ports["alarm"].Routed, ports["alarm"].Suspended})
}

// envelopes lists the orders in each file of a folder.
func (a *app) envelopes(folder string) (envelopes []string) {
	for body := range maps.Values(a.files(folder)) {
		envelopes = append(envelopes, strings.Join(orderIDs(body), "+"))
	}
	slices.Sort(envelopes)
	return envelopes
}

func TestBatches(t *testing.T) {
	size := len(order("1"))
	for rule, want := range map[string][]string{
		"count: 4":                       {"1+2+3+4", "5+6"},
		fmt.Sprintf("size: %d", 2*size):  {"1+2", "3+4", "5+6"},
		"by: [Region]":                   {"1+3+4+6", "2+5"},
		"by_interchange: true":           {"1+2+3", "4+5+6"},
		"by_interchange: true, count: 2": {"1+2", "3", "4+5", "6"},
	} {
		t.Run(rule, func(t *testing.T) {
			a := newApp(t, dropFolder+"send: {p: {filter: exists Region, pipeline: {envelopes: [Batch]}, batch: {%s}, file: {folder: out}}}", rule)
			a.write("a.xml", batch("1", "2:US", "3"))
			a.write("b.xml", batch("4", "5:US", "6"))
			a.postroom("run", "--until-idle", "a.xml", "b.xml")
			a.equal(want, a.envelopes("out"))
		})
	}
}

func TestABatchClosesByAgeAndLeavesOutABadDocument(t *testing.T) {
	a := newApp(t, dropFolder+"send: {p: {filter: exists Region, pipeline: {envelopes: [Batch], validate: true}, batch: {count: 9, age: 200ms}, file: {folder: out}}}")
	a.write("in/a.xml", batch("1", "2:EU:lots", "3"))
	a.start()
	a.eventually("the batch is settled", func() bool { return a.status().SendPorts["p"].Delivered == 2 })
	a.equal([]any{[]string{"1+3"}, 1}, []any{a.envelopes("out"), a.status().Suspended})
}

func TestABatchKeepsItsIDThroughARetryAndAKill(t *testing.T) {
	var hanging atomic.Bool
	partner := newPartner(t, func(r *http.Request, order string, attempt int) int {
		if order == "3" {
			return http.StatusOK
		}
		if attempt == 2 {
			hanging.Store(true)
			<-r.Context().Done()
		}
		return map[bool]int{true: http.StatusBadGateway, false: http.StatusOK}[attempt == 1]
	})
	a := newApp(t, dropFolder+`send:
  p:
    filter: exists Region
    pipeline: {envelopes: [Batch]}
    batch: {count: 2, age: 1h}
    retry: {interval: 0}
    http: {url: %s, concurrency: 1, headers: {X-Id: "%%MessageID%%"}}`, partner.URL)
	a.write("in/a.xml", batch("1", "2", "3"))
	n := a.start()
	a.eventually("the second attempt hangs", hanging.Load)
	n.Kill()
	a.equal(3, a.pass().SendPorts["p"].Delivered)
	ids := map[string]int{}
	for _, r := range partner.all() {
		ids[r.order+r.header.Get("X-Id")]++
	}
	a.equal([]int{1, 3}, slices.Sorted(maps.Values(ids)))
}

func TestAFailedBatchIsRoutedDocumentByDocument(t *testing.T) {
	a := newApp(t, dropFolder+`send:
  p: {filter: exists Region, route_failed: true, pipeline: {envelopes: [Batch]}, batch: {count: 3}, http: {url: %s}}
  rejects: {filter: exists ErrorReport.ErrorType, file: {folder: rejects}}`, newPartner(t, always(http.StatusBadRequest)).URL)
	a.pass(batch("1", "2", "3"))
	a.equal([]string{"1", "2", "3"}, a.envelopes("rejects"))
}

// One publication streams; one for each document would be held in memory until the batch is settled.
func TestTheErrorMessagesOfABatchShareAnInterchange(t *testing.T) {
	a := newApp(t, dropFolder+`send:
  p: {filter: exists Region, route_failed: true, pipeline: {envelopes: [Batch], validate: true}, batch: {by_interchange: true}, http: {url: %s}}
  rejects: {filter: ErrorReport.FailureCode == "0xc0c0167a", state: stopped, file: {folder: rejects}}`, newPartner(t, always(http.StatusBadRequest)).URL)
	ports := a.pass(batch(append(numbered(600), "unwanted:EU:lots")...)).SendPorts
	a.equal([]int{600, 1, 600}, []int{ports["p"].Routed, ports["p"].Suspended, ports["rejects"].Queued})
	var one struct{ ID string }
	a.check(json.Unmarshal([]byte(a.postroom("messages", "--port", "rejects", "--limit", "1", "--json")), &one))
	a.contains(a.postroom("interchange", one.ID), "600 found, 600 published")
}

func TestRetryAfterRestsTheWholePort(t *testing.T) {
	var requests atomic.Int32
	busy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	t.Cleanup(busy.Close)
	a := newApp(t, dropFolder+"send: {erp: {filter: exists Region, http: {url: %s, concurrency: 1}, retry: {interval: 0}}}", busy.URL)
	a.equal(500, a.pass(batch(numbered(500)...)).SendPorts["erp"].Queued)
	if n := requests.Load(); n > 4 {
		t.Errorf("a server that asked for a rest got %d requests", n)
	}
}

func TestAMessageThatHangsTakesOnlyItsOwnSlot(t *testing.T) {
	partner := newPartner(t, func(r *http.Request, order string, _ int) int {
		if order == "00001" || order == "00020" || order == "00040" {
			<-r.Context().Done()
		}
		return http.StatusOK
	})
	a := newApp(t, dropFolder+"send: {erp: {filter: exists Region, http: {url: %s, timeout: 1h, concurrency: 4}}}", partner.URL)
	a.write("in/a.xml", batch(numbered(300)...))
	a.start()
	a.eventually("the last is posted", func() bool { return strings.Contains(partner.seen(), "00300") })
}

func TestAResumeUsesTheAddressJustSaved(t *testing.T) {
	const settings = dropFolder + "send: {erp: {filter: exists Region, http: {url: %s}}}"
	wrong, right := newPartner(t, always(http.StatusBadRequest)), newPartner(t, always(http.StatusOK))
	a := newApp(t, settings, wrong.URL)
	a.write("in/a.xml", order("1"))
	a.start().AwaitLog("suspended=1", 1)
	a.configure(settings, right.URL)
	a.postroom("resume", "--all")
	a.eventually("it is delivered", func() bool { return right.seen() == "1" })
	a.equal("1", wrong.seen())
}
