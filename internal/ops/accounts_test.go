package ops_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/ops"
	"github.com/postroom-io/postroom/internal/testkit"
)

func kinds(notices []ops.Notice) (all []string) {
	for _, n := range notices {
		all = append(all, n.Kind+" "+n.Subject)
	}
	return all
}

// sendByHTTP has both ports post to a partner that answers with the status in the path.
func (s site) sendByHTTP(eu, large int) {
	partner := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(r.URL.Path[1:])
		w.WriteHeader(status)
	}))
	s.Cleanup(partner.Close)
	for port, status := range map[string]int{"eu": eu, "large": large} {
		s.configure(`file: {folder: ./out/`+port+`, name: "%MessageID%.xml"}`, fmt.Sprintf(`http: {url: "%s/%d"}`, partner.URL, status))
	}
}

func (s site) routeFailures() {
	s.configure("    locations:", "    route_failed: true\n    locations:")
	s.configure("send:", "send:\n  errors: {filter: exists ErrorReport.ErrorType, file: {folder: ./out/errors}, retry: {count: 0}}")
}

// purge ends the retention of all that has finished.
func (s site) purge() {
	store, err := box.OpenExisting(s.Context(), filepath.Join(s.dir, "data"))
	s.check(err)
	defer store.Close()
	_, err = store.Purge(s.Context(), 0)
	s.check(err)
}

func (s site) correct(id, body string) {
	s.write("mended.xml", body)
	s.run("resume", id, "--body", "mended.xml")
	s.drain()
}

func TestEachPortHasItsOwnBodyAndCause(t *testing.T) {
	s := newSite(t)
	s.sendByHTTP(http.StatusServiceUnavailable, http.StatusUnprocessableEntity)
	s.receive("alone", "a.xml", batch(largeOrder))
	causes := s.status().Causes
	s.equal("causes", fmt.Sprint(causes[0].Code, " ", causes[1].Code), "send-failed send-rejected")
	s.says(causes[1].Advice, "corrected body")

	id, mended := s.suspended(), `<Order id="mended" region="EU" total="1"/>`
	s.write("mended.xml", mended)
	s.run("resume", id, "--port", "large", "--body", "mended.xml", "--revision", "0")
	s.drain()
	for port, want := range map[string][]string{"eu": {largeOrder, "send-failed"}, "large": {mended, "send-rejected"}} {
		m := one[ops.Message](s, "show", id, "--port", port)
		s.equal(port, []string{s.run("show", id, "--port", port, "--body"), string(m.Error.Code)}, want)
	}
	s.refuses("someone else has corrected", "resume", id, "--port", "large", "--body", "mended.xml", "--revision", "0")
	s.equal("terminated", one[ops.Outcome](s, "terminate", id, "--port", "eu").Count, 1)
	s.equal("what is left", one[ops.Message](s, "show", id).Port, "large")
}

func TestResendWritesAnotherFileThatCanBeFound(t *testing.T) {
	s := newSite(t)
	s.configure(`./out/eu, name: "%MessageID%.xml"`, `./out/eu, name: "order-%OrderId%.xml"`)
	s.receive("alone", "a.xml", batch(euOrder, largeOrder))
	s.refuses("say which messages", "resend")
	s.says(s.run("resend", "--destination", "order-2.xml", "--port", "eu"), "Resending 1 message", "No engine is running")
	s.drain()
	s.equal("files", []any{s.read("out/eu/order-2.resent-1.xml"), len(s.sent("eu")), len(s.sent("large"))}, []any{largeOrder, 3, 1})
	id := one[ops.Summary](s, "messages", "--destination", "order-2.resent-*").ID.String()
	s.says(s.run("show", id), "order-2.xml", "resent eu", "order-2.resent-1.xml")
	s.equal("audit", all[ops.AuditEntry](s, "audit")[0].Action, "resend")
}

func TestARoutedFailureIsFoundAndRepaired(t *testing.T) {
	s := newSite(t)
	s.routeFailures()
	s.receive("alone", "a.xml", batch(euOrder, badOrder, usOrder))
	invalid := one[ops.Summary](s, "messages", "--code", "invalid-document")
	s.equal("found", []string{invalid.State, invalid.Type, s.orderIDs("--state", "delivered"), s.orderIDs("OrderId=3", "--state", "routed")},
		[]string{"routed", "Order", "1", "3"})
	s.says(s.run("status"), "3 received, 0 queued, 1 delivered, 0 suspended, 2 routed")

	s.write("mended.xml", `<Order id="4" region="EU"/>`)
	s.run("resume", invalid.ID.String(), "--body", "mended.xml")
	s.configure(`Region == "EU" and`, "")
	s.says(s.run("resume", one[ops.Summary](s, "messages", "--code", "no-subscriber").ID.String()), "Resumed 1 message")
	s.drain()
	s.equal("sent, by what they inherited", []int{len(s.sent("eu")), len(s.sent("errors"))}, []int{3, 2})
	s.equal("the original", s.run("show", invalid.ID.String(), "--original"), badOrder)
}

func TestARepairedMessageIsNotMistakenForItsErrorMessage(t *testing.T) {
	s := newSite(t)
	s.routeFailures()
	s.run("port", "stop", "large")
	s.receive("alone", "a.xml", batch(largeOrder, badOrder))
	id := one[ops.Summary](s, "messages", "--state", "routed").ID.String()
	s.says(s.run("resend", id, "--dry-run"), "1 delivered at send port errors")
	s.correct(id, euOrder)
	s.says(s.run("resend", id, "--dry-run"), "Would resend 1 message", "1 delivered at send port eu")
	s.says(s.run("resend", id, "--port", "errors", "--dry-run"), "1 delivered at send port errors")

	s.purge() // the order that is held keeps the error message, but not the repaired one
	s.equal("state", one[ops.Message](s, "show", id).State, "republished")
}

func TestTheErrorMessagesOfAnInputAndOfItsFirstDocumentDiffer(t *testing.T) {
	s := newSite(t)
	s.routeFailures()
	s.receive("alone", "a.xml", batch("<Order></Typo>"))
	whole := one[ops.Summary](s, "messages", "--state", "routed").ID.String()
	s.write("mended.xml", batch(badOrder, euOrder))
	s.exits(1, "resume", whole, "--body", "mended.xml", "--force")
	s.drain()
	s.equal("error files, and what is suspended", []int{len(s.sent("errors")), s.status().Suspended}, []int{2, 0})
	first := one[ops.Summary](s, "messages", "--state", "routed").ID.String()
	s.equal("the first document's original", s.run("show", first, "--original"), badOrder)
}

func TestAResumedMessageKeepsItsOriginalForAsLongAsItIsKept(t *testing.T) {
	s := newSite(t)
	s.sendByHTTP(http.StatusOK, http.StatusOK)
	s.run("port", "stop", "large")
	s.receive("alone", "a.xml", batch(append([]string{badOrder}, slices.Repeat([]string{euOrder}, 599)...)...))
	id := s.suspended()
	s.correct(id, largeOrder)
	s.purge()
	s.equal("the original", s.run("show", id, "--original"), badOrder)
	s.says(s.run("show", id), "corrected orders")
	s.equal("the page after the last that is left", one[ops.Interchange](s, "interchange", id, "--limit", "256").Next, "")

	s.run("port", "start", "large")
	s.drain()
	s.purge()
	s.equal("what is left", s.run("messages", "--ids"), "")
}

func TestAnAccountSaysWhatRetentionRemoved(t *testing.T) {
	s := newSite(t)
	s.sendByHTTP(http.StatusOK, http.StatusOK)
	s.receive("alone", "a.xml", batch(append(slices.Repeat([]string{euOrder}, 599), badOrder)...))
	s.purge()
	s.says(s.run("interchange", s.suspended()), "600 found, 599 published", "599 delivered, 1 suspended", "512 finished messages are no longer listed", "Order document 513")

	s.receive("whole", "b.xml", batch(euOrder, "<Unknown/>"))
	s.says(s.run("interchange", one[ops.Summary](s, "messages", "--source", "b.xml").ID.String()), "failed as a whole")
}

func TestWaitingFilesAndClosedWindowsAreTold(t *testing.T) {
	s := newSite(t)
	in := func(from time.Duration) string { return time.Now().UTC().Add(from).Format("15:04") }
	s.configure("  large:", fmt.Sprintf("    window: {from: %q, to: %q}\n  large:", in(2*time.Hour), in(3*time.Hour)))
	s.run("port", "disable", "whole")
	s.write("in/whole/a.xml", euOrder)
	s.write("in/whole/b.tmp", euOrder)
	status := s.status()
	s.equal("notices", [][]string{kinds(status.Attention), kinds(status.Notes)}, [][]string{{"waiting orders/whole"}, {"window eu"}})
	s.says(s.run("status"), "1 file is waiting at location orders/whole", "started, window closed")
	s.check(os.Remove(filepath.Join(s.dir, "in/whole/a.xml")))
	s.says(s.run("status"), "Nothing needs attention")
}

func TestACrashedNodeNeedsAttentionUntilAnotherStarts(t *testing.T) {
	s := newSite(t)
	address := testkit.StartPostgres(t).NewDatabase(t)
	s.configure("receive:", "store: "+address+"\nreceive:")
	s.startEngine("--node", "stays")
	crashing := testkit.StartEngine(s, s.command("run", "--node", "crashes"))
	s.await("both nodes", func() bool { return len(s.status().Nodes) == 2 })
	crashing.Kill()
	s.await("the takeover", func() bool {
		nodes := s.status().Nodes
		return nodes[len(nodes)-1].Name == "crashes" // it comes last once it has been taken over from
	})
	s.equal("attention", kinds(s.status().Attention), []string{"node crashes"})

	s.startEngine("--node", "new")
	s.await("its successor", func() bool { return len(s.status().Attention) == 0 })
	s.equal("notes", kinds(s.status().Notes), []string{"node crashes"})

	s.configure("receive:", "unknown:")
	s.await("the refusal", func() bool { return s.status().ConfigRefused != "" })
}
