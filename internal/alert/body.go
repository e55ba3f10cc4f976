package alert

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/ops"
	"github.com/postroom-io/postroom/internal/wording"
)

// mostListed bounds each list in an alert's text, which chat services cut.
const mostListed = 20

// webhookBody is what a program is sent. Chat services show its text.
type webhookBody struct {
	Text        string       `json:"text"`
	Application string       `json:"application"`
	Node        string       `json:"node"`
	Time        time.Time    `json:"time"`
	Open        []ops.Notice `json:"open"`
	Ended       []ops.Notice `json:"ended"`
}

func (n *news) outbound(application, node string, forPeople bool) adapter.Outbound {
	subject := "Postroom " + application + ": all is well again"
	if len(n.Open) > 0 {
		subject = "Postroom " + application + ": " + wording.Count(len(n.Open), "thing needs", "things need") + " attention"
	}
	text := subject + "\n" + list("", n.Open, true) + list("No longer so:\n", n.Ended, false)
	body, mediaType := []byte(text), "text/plain"
	if !forPeople {
		// A message's own text can be in a reason, and must not become a link or call a whole channel.
		text = strings.NewReplacer("<", "‹", ">", "›", "@", "@\u200b", "](", "] (").Replace(text)
		body, _ = json.Marshal(webhookBody{text, application, node, time.Now().UTC(), n.Open, n.Ended}) // plain data cannot fail
		mediaType = "application/json"
	}
	return adapter.Outbound{
		ID: message.NewID(), MediaType: mediaType, Size: int64(len(body)),
		Properties: message.Context{message.Subject.With(subject), message.TargetCharset.With("UTF-8")},
		Open:       func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil },
	}
}

func list(heading string, notices []ops.Notice, withCommands bool) string {
	if len(notices) == 0 {
		return ""
	}
	var text strings.Builder
	text.WriteString("\n" + heading)
	for _, n := range notices[:min(len(notices), mostListed)] {
		if fmt.Fprintf(&text, "- %s\n", n.Text); withCommands && n.Command != "" {
			fmt.Fprintf(&text, "  %s\n", n.Command)
		}
	}
	if more := len(notices) - mostListed; more > 0 {
		fmt.Fprintf(&text, "- and %s more\n", wording.Number(more))
	}
	return text.String()
}
