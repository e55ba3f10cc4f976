package ops_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/postroom-io/postroom/internal/ops"
)

func TestSearch(t *testing.T) {
	s := newSite(t)
	s.configure("send:", "timezone: Asia/Tokyo\nsend:")
	s.run("port", "stop", "large")
	s.receive("alone", "monday.xml", batch(euOrder, largeOrder, usOrder))
	between := time.Now().Format(time.RFC3339Nano)
	s.receive("alone", "tuesday.xml", batch(badOrder, `<Order id="five and 6" region="EU"/>`))
	first := one[ops.Summary](s, "messages", "OrderId=1")
	shown := first.Received.Format(time.DateTime) + " JST"
	s.says(s.run("messages", "OrderId=1"), first.ID.String()+" "+shown+" Order delivered eu monday.xml")

	for _, c := range []struct {
		args []string
		want string
	}{
		{[]string{"Sender=acme"}, "1 2 3 4 five and 6"},
		{[]string{"Sender=acme", "--limit", "2"}, "1 2"},
		{[]string{"Sender=ACME"}, ""},
		{[]string{"Total=5000"}, "2"},
		{[]string{"OrderId=4 or Total=5000"}, "2 4"},
		{[]string{"OrderId=five and 6"}, "five and 6"},
		{[]string{"OrderId=five and 6", "Region=EU"}, "five and 6"},
		{[]string{"Region=US or Total > 1000", "--where", "Total < 100"}, "3"},
		{[]string{"--state", "suspended"}, "3 4"},
		{[]string{"--state", "Queued"}, "2"},
		{[]string{"--state", "delivered", "--port", "large"}, ""},
		{[]string{"--port", "eu"}, "1 2 five and 6"},
		{[]string{"--port", "orders"}, "1 2 3 4 five and 6"},
		{[]string{"--code", "invalid-document"}, "4"},
		{[]string{"--source", "tuesday.xml"}, "4 five and 6"},
		{[]string{"--source", "mon*"}, "1 2 3"},
		{[]string{"--since", between}, "4 five and 6"},
		{[]string{"--until", between, "--since", "2h"}, "1 2 3"},
		{[]string{"--since", shown, "--until", shown, "OrderId=1"}, "1"},
		{[]string{"--until", "2d"}, ""},
		{[]string{"--interchange", first.ID.String()}, "1 2 3"},
		{[]string{"--interchange", first.Interchange.Braced()}, "1 2 3"},
		{[]string{first.ID.Braced() + ".xml"}, "1"},
	} {
		s.equal(fmt.Sprint(c.args), s.orderIDs(c.args...), c.want)
	}
	accounts, err := s.operator().Interchanges(t.Context(), ops.Query{Where: "Region=EU"}, ops.Paging{})
	s.check(err)
	var listed []string
	for _, a := range accounts.Interchanges {
		listed = append(listed, fmt.Sprint(filepath.Base(a.Source), " ", a.Found, a.Published, a.Delivered, a.Suspended))
	}
	s.equal("interchanges", listed, []string{"tuesday.xml 2 1 1 1", "monday.xml 3 2 2 1"})

	s.refuses("OrderId", "messages", "OrderID=1")
	for _, args := range [][]string{{"OrderId=1 or 2"}, {"OrderId = 1 OR 2", "Region=EU"}} {
		s.refuses(`write OrderId == "1" or OrderId == "2"`, append([]string{"messages"}, args...)...)
	}
	// A row speaks of the delivery that was asked for. This order also waits at another port.
	for _, condition := range [][]string{{"--port", "eu"}, {"--state", "delivered"}} {
		s.equal(fmt.Sprint(condition), one[ops.Summary](s, append([]string{"messages", "OrderId=2"}, condition...)...).State, "delivered")
	}
	s.refuses("the states are suspended", "messages", "--state", "stuck")
	s.refuses("not a failure code", "messages", "--code", "no_subscriber")
	s.refuses("not a time", "messages", "--since", "01/02/2026")
	s.refuses("swap them", "messages", "--since", "1h", "--until", "2h")
	s.refuses("holds nothing with the ID", "show", "019b7f3a-5c1e-7d42-8a6b-3f90c2d41e07")
}

func TestLongListsAreWhole(t *testing.T) {
	s := newSite(t)
	const each = ops.MaxPage + 100
	s.run("port", "stop", "eu")
	orders := strings.Repeat(euOrder, each)
	s.receive("whole", "a.xml", batch(euOrder, batch(orders), batch(orders)))

	stdout, stderr := s.exits(0, "messages")
	s.equal("lines", strings.Count(stdout, "\n"), 1+50)
	s.says(stderr, "--limit 0")
	ids := map[string]bool{}
	for id := range strings.FieldsSeq(s.run("messages", "--ids")) {
		ids[id] = true
	}
	s.equal("distinct IDs", len(ids), 1+2*each)

	id := all[ops.Summary](s, "messages", "--limit", "1")[0].Interchange.String()
	account := one[ops.Interchange](s, "interchange", id, "--limit", "0")
	s.equal("account", []any{account.Found, account.SendPorts}, []any{1 + 2*each, map[string]ops.Counts{"eu": {Queued: 1 + 2*each}}})
	var shape []int
	for _, branch := range account.Tree[0].Children {
		shape = append(shape, len(branch.Children))
	}
	s.equal("children of the outer envelope's children", shape, []int{0, each, each})
	s.says(s.run("show", id), "2,201 found, 2,201 published", "Batch Sender=acme Order document 1")
}

func TestSendersTextNeverReachesTheTerminalRaw(t *testing.T) {
	s := newSite(t)
	s.receive("alone", "a\u202e.xml", "<Batch sender=\"a&#10;b&#13;\u009b2J\"><Order id=\"\u009b31m\" region=\"x&#10;y\"/></Batch>")
	document := s.suspended()
	s.receive("alone", "b.xml", "<Order>\x1b[2J\xff</Order>")
	whole := one[ops.Summary](s, "messages", "--source", "b.xml").ID.String()
	s.run("terminate", "OrderId=\u009b31m")
	for command, escaped := range map[string]string{
		"show " + document: `a\nb\r\u009b2J`, "show " + whole: `\x1b[2J`, "interchange " + document: `a\u202e.xml`,
		"messages": `a\u202e.xml`, "audit": `\u009b31m`, "status": "suspended",
	} {
		output := s.run(strings.Fields(command)...)
		s.says(output, escaped)
		if strings.ContainsFunc(output, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
			t.Errorf("%s printed a control character: %q", command, output)
		}
	}
}

func TestReadingNeverCreatesAStore(t *testing.T) {
	s := newSite(t)
	for _, args := range [][]string{{"status"}, {"messages"}, {"audit"}, {"resume", "--all"}, {"terminate", "--port", "eu"}} {
		_, stderr := s.exits(0, args...)
		s.says(stderr, "There is no store at")
	}
	s.refuses("holds nothing", "show", "019b7f3a-5c1e-7d42-8a6b-3f90c2d41e07")
	s.refuses("holds nothing", "interchange", "019b7f3a-5c1e-7d42-8a6b-3f90c2d41e07")
	s.exits(1, "status", "--check")
	s.says(s.run("status", "--json"), `{"suspended":0,`, `"eu":{"state":"started","queued":0,`)
	if _, err := os.Stat(filepath.Join(s.dir, "data")); err == nil {
		t.Error("a store was created")
	}
}

func TestOperationsOutliveABrokenSchema(t *testing.T) {
	s := newSite(t)
	s.receive("alone", "a.xml", batch(usOrder))
	s.write("schemas/properties.xsd", "<xs:schema")
	id := s.suspended()
	s.says(s.run("status", "-c", "./postroom.yaml"), "The configuration has errors", "postroom show "+id+" -c ./postroom.yaml")
	s.says(s.run("show", id), "Region promoted US")
	s.says(s.run("resume", id), "not in force")
	s.says(s.run("port", "stop", "eu"), "now stopped")
}
