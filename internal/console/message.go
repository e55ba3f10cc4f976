package console

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"math"
	"mime"
	"net/http"
	"slices"
	"strconv"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/ops"
	"github.com/postroom-io/postroom/internal/route"
)

// A body up to smallBody has its lines shown whole. A larger one's are cut to shownWidth.
const (
	smallBody  = 128 << 10
	shownWidth = 1000
)

type messageView struct {
	*ops.Message
	// Original is set when the body shown is the one from before a correction.
	Original bool
	Excerpt  *ops.Excerpt
	Code     []codeLine
	// OneLine is set for a body without line breaks, which is Indented unless the reader declines.
	OneLine, Indented bool
	// Unreadable is why there is no Excerpt.
	Unreadable string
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
	if err != nil {
		return err
	}
	view := messageView{Message: m, Original: m.Corrected && query.Has("original")}
	options := ops.ExcerptOptions{Original: view.Original, Lines: 200, Width: shownWidth}
	if m.Size <= smallBody && !view.Original {
		options.Lines, options.Width = 2000, smallBody
	}
	view.Excerpt, err = c.Operator.Excerpt(v.Context(), v.PathValue("id"), options)
	if damage, ok := errors.AsType[*message.Failure](err); ok {
		view.Excerpt, view.Unreadable = nil, damage.Message
	} else if err != nil {
		return err
	} else {
		lines := view.Excerpt.Lines
		view.OneLine = len(lines) <= 2 && slices.ContainsFunc(lines, func(l ops.Line) bool { return len(l.Text) > 100 })
		view.Indented = view.OneLine && !query.Has("flat")
		view.Code = highlightLines(lines, view.Indented, excerptColumn(m.Error, lines))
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
	return c.Operator.Message(v.Context(), v.PathValue("id"))
}

// download sends a body's exact bytes, in a way that no browser will run.
func (c *Console) download(v *visit) error {
	original, err := v.flag("original")
	if err != nil {
		return err
	}
	id, err := message.ParseID(v.PathValue("id"))
	if err != nil {
		return refusef(http.StatusBadRequest, "%v", err)
	}
	body, err := c.Operator.Body(v.Context(), id.String(), original)
	if err != nil {
		return err
	}
	source := bufio.NewReader(body)
	if _, err := source.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return err // while it can still be told
	}
	name := id.String() + ".xml"
	if original {
		name = id.String() + "-original.xml"
	}
	h := v.w.Header()
	h.Set("Content-Type", "application/octet-stream")
	h.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	h.Set("Content-Security-Policy", "default-src 'none'; sandbox")
	h.Set("Content-Length", strconv.FormatInt(body.Size, 10))
	if _, err := io.Copy(v.w, source); err != nil && v.Context().Err() == nil {
		// The client knows from the length that what it has is not the whole.
		c.Log.Warn("a download was cut short", "message", id, "error", err)
	}
	return nil
}
