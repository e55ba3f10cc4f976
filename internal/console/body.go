package console

import (
	"bufio"
	"errors"
	"io"
	"mime"
	"net/http"
	"slices"
	"strconv"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/ops"
)

// A body up to smallBody has its lines shown whole. A larger one's are cut to shownWidth.
const (
	smallBody  = 128 << 10
	shownWidth = 1000
)

// shownBody is the part of a body that a page shows.
type shownBody struct {
	Excerpt *ops.Excerpt
	Code    []codeLine
	// OneLine is set for a body without line breaks, which is Indented unless the reader declines.
	OneLine, Indented bool
	// Failure is why there is no Excerpt: the store is damaged, or the map that was to write it fails.
	Failure *message.Failure
}

func newShownBody(excerpt *ops.Excerpt, fault *message.Failure, flat bool) shownBody {
	b, lines := shownBody{Excerpt: excerpt}, excerpt.Lines
	b.OneLine = len(lines) <= 2 && slices.ContainsFunc(lines, func(l ops.Line) bool { return len(l.Text) > 100 })
	b.Indented = b.OneLine && !flat
	b.Code = highlightLines(lines, b.Indented, excerptColumn(fault, lines))
	return b
}

// showBody reads one of the bodies of the message in the address.
func (c *Console) showBody(v *visit, m *ops.Message, view ops.View, original bool) (*shownBody, error) {
	options := ops.ExcerptOptions{Original: original, Lines: 200, Width: shownWidth}
	if m.Size <= smallBody && !original {
		options.Lines, options.Width = 2000, smallBody
	}
	view.Port = v.URL.Query().Get("port")
	excerpt, err := c.Operator.Viewing(view).Excerpt(v.Context(), v.PathValue("id"), options)
	if failure, ok := errors.AsType[*message.Failure](err); ok {
		return &shownBody{Failure: failure}, nil
	} else if err != nil {
		return nil, err
	}
	return new(newShownBody(excerpt, m.Error, v.URL.Query().Has("flat"))), nil
}

// download sends a body's exact bytes.
func (c *Console) download(v *visit) error {
	id, err := message.ParseID(v.PathValue("id"))
	if err != nil {
		return refusef(http.StatusBadRequest, "%v", err)
	}
	var original bool
	name, view := id.String(), ops.View{Port: v.URL.Query().Get("port")}
	for _, option := range []struct {
		name string
		set  *bool
	}{{"original", &original}, {"unmapped", &view.Unmapped}, {"outbound", &view.Outbound}} {
		if *option.set, err = v.flag(option.name); err != nil {
			return err
		} else if *option.set {
			name += "-" + option.name
		}
	}
	body, err := c.Operator.Viewing(view).Body(v.Context(), id.String(), original)
	if err != nil {
		return err
	}
	return c.attach(v, name+".xml", body)
}

// attach sends a file in a way that no browser will run.
func (c *Console) attach(v *visit, name string, body *ops.Body) error {
	source := bufio.NewReader(body)
	if _, err := source.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return err // while it can still be told
	}
	h := v.w.Header()
	h.Set("Content-Type", "application/octet-stream")
	h.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	h.Set("Content-Security-Policy", "default-src 'none'; sandbox")
	h.Set("Content-Length", strconv.FormatInt(body.Size, 10))
	if _, err := io.Copy(v.w, source); err != nil && v.Context().Err() == nil {
		// The client knows from the length that what it has is not the whole.
		c.Log.Warn("a download was cut short", "file", name, "error", err)
	}
	return nil
}
