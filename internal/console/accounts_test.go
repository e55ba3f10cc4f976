package console

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestAccountsOutliveTheirRows(t *testing.T) {
	t.Parallel()
	s := newSite(t, "schemas:", "retention: 1s\nschemas:")
	orders := append([]string{order("A-0", "Mars", "1")}, slices.Repeat([]string{order("A-1", "EU", "1")}, 599)...)
	m := s.receive("drop", "many.xml", batch(orders...))[0]
	b, path := s.signIn(operatorToken), "/interchanges/"+m.Interchange.String()
	s.delivered("eu", 599)
	s.await("rows to be removed", func() bool { return strings.Contains(b.get(path).body, "removed when the retention period ended") })
	b.get(path).expect(http.StatusOK, "<dd>600</dd>", ">599</a>", messagePath(m.ID))
}

func TestARefusedEnvelopeHasNoCount(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	m, b := s.receive("strict", "whole.xml", mixedBatch)[0], s.signIn(operatorToken)
	b.post("/terminate", "id="+m.ID.String())
	if page := b.get("/interchanges/"+m.ID.String()).expect(http.StatusOK, "failed as a whole"); strings.Contains(page.body, "<dt>found") {
		t.Error("it has a count of documents")
	}
	b.get("/interchanges?thorough=true").expect(http.StatusOK, ">refused<", `state=terminated">1<`)
	b.get("/").expect(http.StatusOK, "Nothing needs attention", `state=terminated">1<`)
}

func TestOverviewTellsOfWhatWaits(t *testing.T) {
	t.Parallel()
	later := func(by time.Duration) string { return time.Now().UTC().Add(by).Format("15:04") }
	s := newSite(t, "  eu:\n", fmt.Sprintf("  eu:\n    window: {from: %q, to: %q}\n", later(2*time.Hour), later(3*time.Hour)))
	s.receive("drop", "one.xml", batch(order("A-1", "EU", "1")))
	b := s.signIn(operatorToken)
	b.post("/ports/state", "kind=location&name=partners/strict&verb=disable")
	s.write("in/strict/waits.xml", mixedBatch)
	b.get("/").expect(http.StatusOK, "1 file is waiting at location partners/strict", "Send port eu sends only from", "window closed")
	b.get("/ports").expect(http.StatusOK, "1 file waiting in its folder", "is closed now")
}
