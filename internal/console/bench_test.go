package console

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/postroom-io/postroom/internal/ops"
)

// BenchmarkPages times the pages of the real binary, over a store of a million
// messages of which 100,000 are suspended, and a malformed file of 100 MB.
func BenchmarkPages(b *testing.B) {
	s := newSite(b)
	fillStore(s)
	timePages(b, s)
}

func fillStore(s *site) {
	const files, each = 50, 20_000
	for file := range files {
		documents := make([]string, each)
		for i := range documents {
			region, quantity := "US", "1" // that port is stopped, so no million files are written
			switch i % 20 {
			case 0:
				region = "Mars"
			case 10:
				quantity = "a dozen"
			}
			documents[i] = order(fmt.Sprint("A-", file*each+i), region, quantity)
		}
		s.receive("drop", fmt.Sprintf("orders-%d.xml", file), batch(documents...))
	}
	s.receive("strict", "huge.xml", batch(slices.Repeat([]string{order("A", "US", "1")}, 800_000)...)+"</Extra>")
}

func timePages(b *testing.B, s *site) {
	var huge, invalid ops.Page
	s.getJSON("/api/v1/messages?source=huge.xml", &huge)
	s.getJSON("/api/v1/messages?where=DocumentId%3DA-500010", &invalid)
	ids := strings.NewReplacer("HUGE", huge.Messages[0].ID.String(), "ID", invalid.Messages[0].ID.String())
	for _, path := range []string{
		"/", "/?span=7d", "/suspended", "/resume?all=true", "/terminate?all=true&code=no-subscriber&side=receive&port=partners",
		"/messages", "/messages?state=suspended", "/messages?state=delivered", "/messages?state=queued&side=send&port=us",
		"/messages?code=invalid-document", "/messages?code=send-failed", "/messages?until=1h", "/messages?source=orders-3.xml", "/messages?source=absent*",
		"/messages?where=DocumentId%3DA-123", "/messages?where=Region%3DMars&state=queued", "/messages?where=Total>5",
		"/find?q=A-123", "/find?q=123", "/messages/ID", "/messages/ID/edit", "/messages/HUGE", "/messages/HUGE/edit",
		"/interchanges", "/interchanges/ID", "/resume?all=true&interchange=ID", "/resume?all=true&since=7d", "/resume?all=true&where=Region%3DMars",
		"/ports", "/schemas", "/try", "/nodes", "/audit", "/metrics", "/api/v1/status",
	} {
		b.Run(strings.ReplaceAll(path, "/", "|"), func(b *testing.B) {
			var slowest time.Duration
			for b.Loop() {
				start := time.Now()
				s.call(operatorToken, "GET", ids.Replace(path), "").expect(http.StatusOK)
				slowest = max(slowest, time.Since(start))
			}
			b.ReportMetric(float64(slowest.Microseconds())/1000, "slowest-ms")
		})
	}
}
