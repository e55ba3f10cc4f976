package service

import (
	"strings"

	"golang.org/x/sys/windows/svc/eventlog"

	"github.com/postroom-io/postroom/internal/wording"
)

const (
	// eventID is one of those, 1 to 1000, whose text the registered message file shows as it is.
	eventID = 1
	// longestEvent is in characters. An event has room for 31,839 UTF-16 units.
	longestEvent = 15_000
)

// eventWriter makes an event of each line of the engine's log.
type eventWriter struct{ events *eventlog.Log }

// Write leaves out the line's time and level, since an event has its own.
func (w eventWriter) Write(line []byte) (int, error) {
	report, text := w.events.Info, strings.TrimSpace(string(line))
	if _, rest, found := strings.Cut(text, " level="); found && strings.HasPrefix(text, "time=") {
		var level string
		switch level, text, _ = strings.Cut(rest, " "); level {
		case "WARN":
			report = w.events.Warning
		case "ERROR":
			report = w.events.Error
		}
	}
	return len(line), report(eventID, wording.Start(text, longestEvent))
}

func (w eventWriter) fail(err error) {
	_ = w.events.Error(eventID, wording.Start(err.Error(), longestEvent)) // there is nowhere else to say it
}
