package console

import (
	"cmp"
	"errors"
	"math"
	"net/http"
	"slices"

	"github.com/postroom-io/postroom/internal/ops"
	"github.com/postroom-io/postroom/internal/route"
)

// largestPreview is the largest body that a page runs a send port's map on. A download has no such limit.
const largestPreview = 1 << 20

// atOnePort is a message, of which a page shows one delivery.
type atOnePort struct{ *ops.Message }

// Places are the deliveries that there is something to show of.
func (m atOnePort) Places() []ops.Delivery {
	return slices.DeleteFunc(slices.Clone(m.Deliveries), func(d ops.Delivery) bool { return d.State == "republished" })
}

// Shown is the delivery whose state, failure and body the message has.
func (m atOnePort) Shown() ops.Delivery {
	for _, d := range m.Deliveries {
		if d.Port == m.Port && d.State == m.State {
			return d
		}
	}
	return ops.Delivery{}
}

// At is the port that links and actions are confined to, if there is more than one.
func (m atOnePort) At() string {
	if len(m.Places()) > 1 {
		return m.Port
	}
	return ""
}

// Alike lists the send ports at which it is in the state shown. An error message is like no other.
func (m atOnePort) Alike() (ports []string) {
	shown := m.Shown()
	for _, d := range m.Deliveries {
		if d.State == m.State && d.Side == "send" && shown.Side == "send" && (d.Port == shown.Port || !d.ErrorMessage && !shown.ErrorMessage) {
			ports = append(ports, d.Port)
		}
	}
	return ports
}

// Correctable says whether it can be given a new body, and resumed.
func (m atOnePort) Correctable() bool { return m.State == "suspended" || m.State == "routed" }

// Back addresses the page that shows what an action leads to. From its receive port, a message moves on.
func (m atOnePort) Back() string {
	if m.Shown().Side != "send" {
		return messagePath(m.ID)
	}
	return search(messagePath(m.ID), "port", m.At())
}

type messageView struct {
	atOnePort
	// Original is set when the body shown is the one from before a correction.
	Original bool
	Body     *shownBody
	// Before is the body from before its receive port's map, and After is what the map of the port shown makes of it.
	Before, After *shownBody
}

// Waiting says that the page is about to change by itself.
func (m messageView) Waiting() bool {
	return slices.ContainsFunc(m.Deliveries, func(d ops.Delivery) bool {
		return slices.Contains([]string{"queued", "active", "retrying", "batching"}, d.State)
	})
}

// lastEvent returns the latest of those kinds, or nil.
func lastEvent(history []ops.Event, kinds ...string) *ops.Event {
	for _, event := range slices.Backward(history) {
		if slices.Contains(kinds, event.Kind) {
			return &event
		}
	}
	return nil
}

func (c *Console) messagePage(v *visit) error {
	query := v.URL.Query()
	if _, err := c.status(v); err != nil { // its time must not be later than what the page shows
		return err
	}
	m, err := c.message(v)
	if errors.Is(err, ops.ErrNotFound) { // a reply that was split is known by its interchange's ID
		if split, err := c.Operator.Interchange(v.Context(), v.PathValue("id"), ops.Paging{Limit: 1}); err == nil && split.ID.String() == v.PathValue("id") {
			http.Redirect(v.w, v.Request, "/interchanges/"+split.ID.String(), http.StatusSeeOther)
			return nil
		}
	}
	if err != nil {
		return err
	}
	view := messageView{atOnePort: atOnePort{m}, Original: m.Corrected && query.Has("original")}
	view.Body, err = c.showBody(v, m, ops.View{}, view.Original)
	if err == nil && m.Mapped {
		view.Before, err = c.showBody(v, m, ops.View{Unmapped: true}, false)
	}
	if err == nil && m.OutboundMap != "" && m.Size <= largestPreview {
		view.After, err = c.showBody(v, m, ops.View{Outbound: true}, false)
	}
	if err != nil {
		return err
	}
	slices.SortStableFunc(m.Routing, nearestFirst)
	return c.render(v, http.StatusOK, "message", view)
}

// nearestFirst puts the ports that take a message first, and then those that nearly do.
func nearestFirst(a, b route.Verdict) int {
	distance := func(v route.Verdict) (failed int) {
		if v.Takes {
			return -1
		}
		if v.Filter == nil {
			return math.MaxInt
		}
		for _, clause := range v.Filter.Clauses {
			failed += flagValue(!clause.Matched)
		}
		return failed
	}
	return cmp.Compare(distance(a), distance(b))
}

func (c *Console) message(v *visit) (*ops.Message, error) {
	return c.atPort(v).Message(v.Context(), v.PathValue("id"))
}

// atPort sees a message as the port in the address has it. Each may have its own body and failure.
func (c *Console) atPort(v *visit) *ops.Operator {
	return c.Operator.Viewing(ops.View{Port: v.URL.Query().Get("port")})
}
