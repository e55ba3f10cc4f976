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
	s.configure("    locations:", "    route_failed: true\n    locations:")
	s.configure("send:", "send:\n  errors: {filter: exists ErrorReport.ErrorType, file: {folder: ./out/errors}}")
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

func TestAnAccountSaysWhatRetentionRemoved(t *testing.T) {
	s := newSite(t)
	s.sendByHTTP(http.StatusOK, http.StatusOK)
	s.receive("alone", "a.xml", batch(append(slices.Repeat([]string{euOrder}, 599), badOrder)...))
	store, err := box.OpenExisting(t.Context(), filepath.Join(s.dir, "data"))
	s.check(err)
	defer store.Close()
	_, err = store.Purge(t.Context(), 0)
	s.check(err)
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
