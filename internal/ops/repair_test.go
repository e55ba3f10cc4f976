package ops_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/ops"
)

func TestRoutingFailureIsExplainedAndResumed(t *testing.T) {
	for location, sentAtFirst := range map[string][]string{"alone": {euOrder}, "whole": nil} {
		t.Run(location, func(t *testing.T) {
			s := newSite(t)
			s.receive(location, "a.xml", batch(euOrder, usOrder))
			s.equal("sent", s.sent("eu"), sentAtFirst)
			id := s.suspended()
			s.says(s.run("status"), "1 message is suspended at receive port orders (no-subscriber)", "postroom show "+id)
			s.says(s.run("show", id), `eu no Region == "EU" fails: Region is "US"`, `large no Total > 1000 fails: Total is "30"`, "postroom resume "+id)

			s.says(s.run("resume", id), "Resumed 1 message", "No engine is running")
			s.says(s.run("status"), "No engine is running, and 1 message is waiting")
			s.drain()
			s.equal("suspended again, as nothing was mended", s.suspended(), id)

			s.configure(`Region == "EU"`, `exists Region`)
			s.says(s.run("show", id), "eu yes", "would take it now")
			s.run("resume", "--code", "no-subscriber")
			s.drain()
			s.equal("sent", s.sent("eu"), []string{euOrder, usOrder})
			account := one[ops.Interchange](s, "interchange", id)
			s.equal("account", []any{account.Found, account.Published, account.Counts}, []any{2, 2, ops.Counts{Delivered: 2}})
			s.says(s.run("status"), "Nothing needs attention")
		})
	}
}

func TestRunningEngineResumesWithTheFilterJustSaved(t *testing.T) {
	s := newSite(t)
	s.receive("alone", "a.xml", batch(usOrder))
	s.startEngine()
	s.configure(`Region == "EU"`, `Region == "US"`)
	s.equal("notes", one[ops.Outcome](s, "resume", "--all").Notes, []string{})
	s.await("the delivery", func() bool { return s.status().Delivered == 1 })
	s.equal("sent", s.sent("eu"), []string{usOrder})
	status := s.status()
	s.equal("nodes", []any{len(status.Nodes), status.Nodes[0].Alive}, []any{1, true})

	s.configure("Total >", "Totl >")
	s.await("the bad configuration to be reported", func() bool { return strings.Contains(s.run("status"), "not reloaded") })
	s.equal("differs", s.status().Nodes[0].Differs, true)
}

func TestCorrectedBodyKeepsOriginalAndInheritedContext(t *testing.T) {
	s := newSite(t)
	s.receive("alone", "a.xml", batch(badOrder, euOrder))
	id := s.suspended()
	s.says(s.run("show", id), "invalid-document", "> 2 | <Quantity>a dozen</Quantity>", "Sender promoted, inherited acme")

	for body, complaint := range map[string]string{
		strings.Replace(badOrder, "a dozen", "twelve", 1): "twelve",
		"<Order>": "truncated-xml",
		usOrder:   "no-subscriber",
	} {
		s.write("fixed.xml", body)
		output, _ := s.exits(1, "resume", id, "--body", "fixed.xml")
		s.says(output, complaint, "Nothing was changed")
	}
	fixed := strings.Replace(badOrder, "a dozen", "12", 1)
	s.write("fixed.xml", fixed)
	s.says(s.run("resume", id, "--body", "fixed.xml", "--dry-run"), "passes: 1 document for eu", "Nothing was changed")
	s.equal("body after refusals and a dry run", s.run("show", id, "--body"), badOrder)
	s.equal("audit", len(all[ops.AuditEntry](s, "audit")), 0)

	s.says(s.run("resume", id, "--body", "fixed.xml"), "Resubmitted")
	s.drain()
	// The port's filter needs Sender, which only the envelope had.
	s.equal("sent", s.sent("eu"), []string{euOrder, fixed})
	s.equal("body", s.run("show", id, "--body"), fixed)
	s.equal("original", s.run("show", id, "--original"), badOrder)
	m := one[ops.Message](s, "show", id)
	s.equal("message", []any{m.State, m.Sequence, m.Corrected, m.Promoted["urn:p#Sender"]}, []any{"delivered", 1, true, "acme"})
	s.says(s.run("interchange", id), "Batch Sender=acme Order document 1 "+id+" delivered")
	s.says(s.run("audit"), "correct 1 "+id)
	s.refuses("is delivered; only a suspended message", "resume", id, "--body", "fixed.xml")
}

func TestForceResubmitsABodyThatFails(t *testing.T) {
	s := newSite(t)
	s.receive("alone", "a.xml", batch(badOrder))
	id := s.suspended()
	s.write("fixed.xml", usOrder)
	output, _ := s.exits(1, "resume", id, "--body", "fixed.xml", "--force")
	s.says(output, "Resubmitted")
	s.drain()
	s.equal("code", one[ops.Message](s, "show", id).Error.Code, message.NoSubscriber)
	s.configure(`Region == "EU"`, `Region == "US"`)
	s.run("resume", id)
	s.drain()
	s.equal("sent", s.sent("eu"), []string{usOrder})
}

// failAtLarge has the port "large" fail, by putting a file where its folder belongs.
func (s site) failAtLarge() (id string) {
	s.write("out/large", "")
	s.receive("alone", "a.xml", batch(largeOrder))
	s.equal("sent", s.sent("eu"), []string{largeOrder})
	// With its first copy gone, a second from the port "eu" would show.
	s.check(os.RemoveAll(filepath.Join(s.dir, "out")))
	return s.suspended()
}

func TestResumeNeverRepeatsADeliveryThatSucceeded(t *testing.T) {
	s := newSite(t)
	id := s.failAtLarge()
	s.says(s.run("show", id), "Suspended at send port large (send-failed)", "send port eu delivered")
	s.run("port", "stop", "large")
	s.says(s.run("resume", id), "postroom port start large")
	s.run("port", "start", "large")
	s.drain()
	s.equal("sent", [][]string{s.sent("eu"), s.sent("large")}, [][]string{nil, {largeOrder}})

	output, _ := s.exits(1, "resume", id)
	s.says(output, "it is delivered, not suspended")
	s.drain()
	s.equal("delivered", s.status().Delivered, 2)
}

func TestCorrectionAtASendPortGoesOnlyThere(t *testing.T) {
	s := newSite(t)
	id := s.failAtLarge()
	for body, complaint := range map[string]string{badOrder: "invalid-document", "<Memo/>": "routed as Order", batch(euOrder): "envelope"} {
		s.write("fixed.xml", body)
		output, _ := s.exits(1, "resume", id, "--body", "fixed.xml")
		s.says(output, complaint)
	}
	const rewritten = "stored as a receive pipeline would publish it"
	s.write("fixed.xml", euOrder)
	s.equal("a body that is kept as it is gets that note", strings.Contains(s.run("resume", id, "--body", "fixed.xml", "--dry-run"), rewritten), false)
	s.write("fixed.xml", s.inUTF16(euOrder))
	s.refuses("not suspended at port eu", "resume", id, "--body", "fixed.xml", "--port", "eu")
	s.says(s.run("resume", id, "--body", "fixed.xml"), rewritten)
	s.drain()
	s.equal("sent", [][]string{s.sent("eu"), s.sent("large")}, [][]string{nil, {euOrder}})
	s.equal("original", s.run("show", id, "--original"), largeOrder)
}

// inUTF16 is text as Windows PowerShell saves it.
func (s site) inUTF16(text string) string {
	saved, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	s.check(err)
	return saved
}

func TestSuspendedInterchangeIsKeptByteForByte(t *testing.T) {
	s := newSite(t)
	orders := strings.Repeat(euOrder+"\r\n", 40_000) // several segments of the store
	text := "<?xml version=\"1.0\" encoding=\"UTF-16\"?>\r\n<Batch sender=\"acme\">\r\n" + orders + "<Order id=\"Ü & Co\"/>\r\n</Batch>"
	saved := s.inUTF16(text)
	s.receive("alone", "a.xml", saved)
	id := s.suspended()
	if s.run("show", id, "--body") != saved {
		t.Error("the body is not what was received")
	}
	s.run("show", id, "--save", "saved.xml")
	if s.read("saved.xml") != saved {
		t.Error("the saved file is not what was received")
	}
	s.refuses("saved.xml exists", "show", id, "--save", "saved.xml")
	s.says(s.run("show", id), "malformed-xml", "UTF-16", `> 40003 | <Order id="Ü & Co"/>`)

	editable, err := s.operator().Text(t.Context(), id, len(saved))
	s.check(err)
	if editable != strings.Replace(text, "UTF-16", "utf-8", 1) {
		t.Errorf("the text for editing starts %q", editable[:80])
	}

	s.write("fixed.xml", batch(euOrder, largeOrder))
	s.says(s.run("resume", id, "--body", "fixed.xml"), "2 documents for eu, 1 document for large")
	s.drain()
	s.says(s.run("interchange", id), "2 found, 2 published", "3 delivered, 0 suspended")
	if s.run("show", id, "--original") != saved {
		t.Error("the original is not what was received")
	}
}

func TestBulkActionsTouchOnlyWhatIsAskedFor(t *testing.T) {
	s := newSite(t)
	s.write("out/large", "")
	s.receive("alone", "a.xml", batch(largeOrder, usOrder, badOrder))
	s.receive("alone", "b.xml", batch(usOrder))
	for _, verb := range []string{"resume", "terminate"} {
		s.refuses("say which messages", verb)
		s.refuses("say which messages", verb, "--state", "suspended", "--side", "receive")
		s.refuses("--port is empty", verb, "--port", "", "--since", "1h")
		s.refuses("not a message ID", verb, "")
		s.refuses(`no port "lage"; the choices are eu, large, orders`, verb, "--port", "lage")
		s.refuses("that is delivered", verb, "--state", "delivered", "--all")
		s.says(s.run(verb, "--all", "--dry-run"), "Would "+verb+" 4 messages",
			"2 suspended at receive port orders no-subscriber", "1 suspended at send port large send-failed")
		s.equal("at the receive port", one[ops.Outcome](s, verb, "--port", "orders", "--dry-run").Count, 3)
		s.says(s.run(verb, "OrderId=99"), "Nothing to "+verb)
	}
	s.equal("suspended", s.status().Suspended, 4)
	s.equal("audit", len(all[ops.AuditEntry](s, "audit")), 0)

	s.says(s.run("terminate", "--source", "a.xml", "Region=US"), "Terminated 1 message", "no-subscriber", "will not be delivered")
	s.equal("suspended", s.orderIDs("--state", "suspended"), "2 4 3")
	gone := one[ops.Summary](s, "messages", "--state", "terminated").ID.String()
	s.equal("body", s.run("show", gone, "--body"), usOrder)
	output, _ := s.exits(1, "resume", gone)
	s.says(output, "it is terminated, not suspended")
	entry := one[ops.AuditEntry](s, "audit")
	s.equal("audit", []any{entry.Action, entry.Target, entry.Count}, []any{"terminate", "--source a.xml --where Region=US", 1})
}

func TestWorkForARemovedPortIsShownAndCanBeTerminated(t *testing.T) {
	s := newSite(t)
	s.run("port", "stop", "large")
	s.receive("alone", "a.xml", batch(largeOrder))
	s.configure("large:", "huge:")
	s.says(s.run("status"), "large removed 1", "no longer in the configuration")
	s.says(s.run("terminate", "--port", "large"), "Nothing to terminate")
	s.says(s.run("terminate", "--port", "large", "--state", "queued"), "1 queued at send port large")
	s.says(s.run("status"), "Nothing needs attention")
}

func TestEachFurtherFailureIsExplainedOnItsOwnValues(t *testing.T) {
	s := newSite(t)
	s.receive("whole", "a.xml", batch(usOrder, `<Order id="5" region="JP"/>`))
	id := s.suspended()
	s.configure(`Region == "EU"`, `Region == "US"`)
	s.run("resume", id)
	s.drain()
	s.says(s.run("show", id), "document 2", `Region == "US" fails: Region is "JP"`)
	s.write("fixed.xml", batch(`<Order id="5" region="BR"/>`))
	output, _ := s.exits(1, "resume", id, "--body", "fixed.xml")
	s.says(output, `Region is "BR"`)
}

func TestDocumentIsRepairedInSteps(t *testing.T) {
	s := newSite(t)
	schema := s.read("schemas/order.xsd")
	s.check(os.Remove(filepath.Join(s.dir, "schemas", "order.xsd")))
	s.receive("alone", "a.xml", "<Batch>")
	s.write("fixed.xml", batch(usOrder))
	s.exits(1, "resume", s.suspended(), "--body", "fixed.xml", "--force")
	s.drain()
	id := s.suspended()
	s.says(s.run("show", id), "at orders/alone", "(unknown-type)")

	s.write("schemas/order.xsd", schema)
	s.run("resume", id)
	s.drain()
	s.says(s.run("show", id), "(no-subscriber)", `Region is "US"`)

	s.configure(`Region == "EU"`, `Region == "US"`)
	s.run("resume", id)
	s.drain()
	s.equal("sent", s.sent("eu"), []string{usOrder})
	s.says(s.run("interchange", id), "1 found, 1 published", "1 delivered, 0 suspended")
}

func TestAResumeOfManyLeavesDuplicatesAlone(t *testing.T) {
	s := newSite(t)
	s.configure("validate: true}", "validate: true, unique: {for: 1d}}")
	for _, name := range []string{"first.xml", "second.xml", "third.xml"} {
		s.receive("alone", name, batch(euOrder, usOrder))
	}
	duplicates := strings.Fields(s.run("messages", "--ids", "--code", "duplicate"))
	for _, many := range [][]string{{"--all"}, {"--port", "orders"}, {"--since", "1h"}} {
		s.says(s.run(append([]string{"resume"}, many...)...), "Resumed 1 message", "2 duplicates are left alone")
		s.drain()
	}
	output, _ := s.exits(1, append([]string{"resume"}, duplicates...)...)
	s.says(output, "alone: it is a duplicate")
	s.drain()
	s.equal("sent", len(s.sent("eu")), 1)

	for i, onPurpose := range [][]string{duplicates[:1], {"--code", "duplicate"}} {
		s.says(s.run(append([]string{"resume"}, onPurpose...)...), "1 duplicate is to be published")
		s.drain()
		s.equal("sent", len(s.sent("eu")), 2+i)
	}
}

func TestOverwriteSparesASiblingFromAnEarlierRun(t *testing.T) {
	for name, between := range map[string]int{"in one chunk": 0, "in a large interchange": 600} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.configure(`./out/eu, name: "%MessageID%.xml"`, `./out/eu, name: "%OrderId%.xml", mode: overwrite`)
			s.configure("send:", "send:\n  rest: {filter: Region == \"US\", discard: {}}")
			twin := `<Order id="1" region="EU" total="20"/>`
			s.receive("alone", "a.xml", batch(strings.Repeat(usOrder, between), euOrder, twin))
			s.run("resume", s.suspended())
			s.drain()
			s.says(s.run("show", s.suspended()), "another document of the same interchange")
			s.equal("the file", s.read("out/eu/1.xml"), euOrder)

			newer := `<Order id="1" region="EU" total="30"/>`
			s.receive("alone", "b.xml", batch(newer, usOrder))
			s.equal("the file after another interchange", s.read("out/eu/1.xml"), newer)
		})
	}
}
