package console

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/postroom-io/postroom/internal/ops"
)

// span is a choice of how far back the charts go.
type span struct {
	Key, Label string
	length     time.Duration
}

var spans = []span{{"15m", "15 minutes", 15 * time.Minute}, {"1h", "Hour", time.Hour}, {"24h", "Day", 24 * time.Hour}, {"7d", "Week", 7 * 24 * time.Hour}}

type overviewView struct {
	// Notices are the first of those that need attention, and Later the rest.
	Notices, Later      []ops.Notice
	Diagram             diagram
	Spans               []span
	Span                string
	Throughput, Backlog chart
}

func (c *Console) overviewPage(v *visit) error {
	const shownNotices = 4
	status, err := c.status(v)
	if err != nil {
		return err
	}
	key := cmp.Or(v.URL.Query().Get("span"), "1h")
	chosen := spans[max(0, slices.IndexFunc(spans, func(s span) bool { return s.Key == key }))]
	history, err := c.Operator.History(v.Context(), chosen.length)
	if err != nil {
		return err
	}
	cut := min(len(status.Attention), shownNotices)
	view := overviewView{Notices: status.Attention[:cut], Later: status.Attention[cut:], Diagram: newDiagram(status), Spans: spans, Span: chosen.Key}
	view.Throughput, view.Backlog = charts(history, status, chosen.length)
	return c.render(v, http.StatusOK, "overview", view)
}

// suspendedPage and nodesPage show parts of the status, which every frame has.
func (c *Console) suspendedPage(v *visit) error { return c.statusPage(v, "suspended") }
func (c *Console) nodesPage(v *visit) error     { return c.statusPage(v, "nodes") }

func (c *Console) statusPage(v *visit, name string) error {
	if _, err := c.status(v); err != nil {
		return err
	}
	return c.render(v, http.StatusOK, name, nil)
}
