package console

import (
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/postroom-io/postroom/internal/ops"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// maxEditable is the largest body that a text box is offered for.
const maxEditable = 512 << 10

const byteOrderMark = "\ufeff"

// draft is a body as text, and what a trip through a browser would lose of it.
type draft struct {
	Text string
	// Uneditable says why the body can only be replaced by a file.
	Uneditable string
	// Charset is the body's own. An edited body is always UTF-8.
	Charset string
	// Mixed is set where the lines do not all end alike, so that editing changes some.
	Mixed bool

	lineEnd string
	marked  bool
}

func (c *Console) draft(v *visit) (*draft, error) {
	ctx, id := v.Context(), v.PathValue("id")
	text, err := c.atPort(v).Text(ctx, id, maxEditable)
	uneditable := func(why string) (*draft, error) { return &draft{Uneditable: why, Charset: "UTF-8", lineEnd: "\n"}, nil }
	switch {
	case errors.Is(err, ops.ErrConflict):
		return uneditable(err.Error())
	case err != nil:
		return nil, err
	case strings.ContainsRune(text, 0):
		return uneditable("the body holds a NUL character, which a browser would change; download it, and resubmit the corrected file")
	}
	excerpt, err := c.atPort(v).Excerpt(ctx, id, ops.ExcerptOptions{Lines: 1, Width: 1})
	if err != nil {
		return nil, err
	}
	body, err := c.atPort(v).Body(ctx, id, false)
	if err != nil {
		return nil, err
	}
	head, err := io.ReadAll(io.LimitReader(body, int64(len(byteOrderMark))))
	text, isDeclaredByMark := strings.CutPrefix(text, byteOrderMark)
	d := &draft{Text: text, Charset: excerpt.Charset, marked: isDeclaredByMark || string(head) == byteOrderMark}
	d.lineEnd, d.Mixed = lineEndOf(text)
	return d, err
}

// lineEndOf returns the commonest line end, and whether there are others.
func lineEndOf(text string) (end string, mixed bool) {
	pairs := strings.Count(text, "\r\n")
	feeds, returns := strings.Count(text, "\n")-pairs, strings.Count(text, "\r")-pairs
	most := max(pairs, feeds, returns)
	switch mixed = most < pairs+feeds+returns; most {
	case feeds:
		return "\n", mixed
	case pairs:
		return "\r\n", mixed
	}
	return "\r", mixed
}

// restore turns what a text box sent back into a body. A browser ends every
// line with CR LF, and sends UTF-8 whatever the declaration says.
func (d *draft) restore(sent string) (string, error) {
	text := strings.NewReplacer("\r\n", d.lineEnd, "\n", d.lineEnd).Replace(strings.TrimPrefix(sent, byteOrderMark))
	if d.marked {
		return byteOrderMark + text, nil
	}
	if declared, name, _ := xmlscan.DetectCharset([]byte(text), ""); declared != nil {
		if read, err := declared.NewDecoder().String(text); err != nil || read != text {
			return "", refusef(http.StatusBadRequest, "the declaration says %s, but what is edited here is UTF-8 and would be misread; declare UTF-8, or upload a file", name)
		}
	}
	return text, nil
}
