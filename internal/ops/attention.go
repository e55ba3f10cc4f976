package ops

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/engine"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/wording"
)

// The levels of a Notice.
const (
	LevelError   = "error"   // stays so until someone acts
	LevelWarning = "warning" // may pass, or be meant
	LevelNote    = "note"    // needs nobody
)

// lateAfter is how long a message may wait at a working port before that is news.
const lateAfter = 15 * time.Minute

// Notice is something that an operator should look at.
type Notice struct {
	Level string `json:"level"`
	// Kind is suspended, retrying, stopped, backlog, removed, trouble, no-engine, node,
	// config, waiting (files at a location) or window.
	Kind string `json:"kind"`
	// Subject is the port, location or node concerned, if there is one.
	Subject string `json:"subject"`
	Text    string `json:"text"`
	// Command is what to type next.
	Command string `json:"command,omitempty"`
	// Query selects the messages concerned.
	Query *Query `json:"query,omitempty"`
	// Suspended counts them, in a notice of that kind.
	Suspended int `json:"suspended,omitempty"`
}

func attention(s *Status, app *config.App, stored *box.Status) []Notice {
	notices := engineNotices(s, app, stored)
	for _, c := range s.Causes {
		text := fmt.Sprintf("%s suspended at %s port %s (%s)", messagesAre(c.Count), c.Side, c.Port, c.Code)
		command := "postroom messages " + c.Query.String()
		if c.Reason != "" {
			text, command = text+": "+c.Reason, "postroom show "+c.Example.String()
		} else if c.Code == message.Damaged { // it can be counted, but not listed
			text, command = text+": "+c.Advice, "postroom terminate --dry-run "+c.Query.String()
		}
		notices = append(notices, Notice{LevelError, "suspended", c.Port, text, command, &c.Query, c.Count})
	}
	for _, id := range slices.Sorted(maps.Keys(s.Locations)) {
		if trouble := s.Locations[id].Trouble; trouble != "" {
			notices = append(notices, Notice{Level: LevelError, Kind: "trouble", Subject: id, Text: fmt.Sprintf("Location %s is in trouble: %s", id, trouble)})
		}
		if l := s.Locations[id]; l.Waiting > 0 && l.State != string(config.Started) {
			notices = append(notices, waitingNotice(id, l))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.SendPorts)) {
		notices = append(notices, sendPortNotices(s, name, app.SendPort(name))...)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Groups)) {
		if group := s.Groups[name]; group.Queued > 0 && group.State != string(config.Started) {
			notices = append(notices, idleNotice("group", name, group.PortState, group.Queued))
		}
	}
	slices.SortStableFunc(notices, func(a, b Notice) int { return cmp.Compare(a.Level, b.Level) })
	return append([]Notice{}, notices...)
}

func engineNotices(s *Status, app *config.App, stored *box.Status) (notices []Notice) {
	if err := app.Problems.Err(); err != nil {
		first, _, _ := strings.Cut(err.Error(), "\n")
		notices = append(notices, Notice{Level: LevelError, Kind: "config", Command: "postroom check",
			Text: "The configuration has errors, so no engine will load it: " + first})
	}
	if !s.Running && s.Queued > 0 {
		notices = append(notices, Notice{Level: LevelWarning, Kind: "no-engine", Command: "postroom run",
			Text: fmt.Sprintf("No engine is running, and %s waiting.", messagesAre(s.Queued))})
	}
	for i, node := range s.Nodes {
		notice := func(level, kind, format string, args ...any) {
			notices = append(notices, Notice{Level: level, Kind: kind, Subject: node.Name, Text: "Node " + node.Name + fmt.Sprintf(format, args...)})
		}
		if !node.Alive {
			notice(LevelWarning, "node", " did not stop cleanly; it was last seen at %s.", node.Seen.Format(time.DateTime+" MST"))
			continue
		}
		for _, t := range stored.Nodes[i].Troubles {
			switch t.Kind {
			case engine.KindConfig:
				notice(LevelError, "config", " refused a change to its configuration: %s", t.Text)
				node.Differs = false // that says more
			case engine.KindAlert:
				notice(LevelError, "trouble", " cannot send the alert %s: %s", t.Name, t.Text)
			case engine.KindStore:
				notice(LevelError, "trouble", " has trouble with the store (%s): %s", t.Name, t.Text)
			}
		}
		if node.Differs {
			notice(LevelWarning, "config", " runs a configuration or schemas that differ from those here.")
		}
	}
	return notices
}

func sendPortNotices(s *Status, name string, settings *config.SendPort) []Notice {
	port := s.SendPorts[name]
	waiting := Query{State: string(box.Queued), Side: string(box.SendSide), Port: name}
	notice := Notice{Level: LevelWarning, Subject: name, Query: &waiting}
	switch {
	case port.Queued > 0 && port.State == Removed:
		notice.Level, notice.Kind = LevelError, "removed"
		notice.Text = fmt.Sprintf("%s waiting at send port %s, which is no longer in the configuration. Put it back, or terminate what waits.", messagesAre(port.Queued), name)
	case port.Queued > 0 && port.State == string(config.Stopped) && settings.Adapter() == nil:
		notice.Kind = "stopped"
		notice.Text = fmt.Sprintf("%s held at send port %s, until it is given a transport and started.", messagesAre(port.Queued), name)
	case port.Queued > 0 && port.State != string(config.Started):
		return []Notice{idleNotice("send port", name, port.PortState, port.Queued)}
	case port.Retrying > 0:
		notice.Kind, waiting.State = "retrying", string(box.Retrying)
		notice.Text = fmt.Sprintf("%s being retried at send port %s: %s", messagesAre(port.Retrying), name, port.Trouble)
	case port.Trouble != "":
		return []Notice{{Level: LevelError, Kind: "trouble", Subject: name, Text: fmt.Sprintf("Send port %s is in trouble: %s", name, port.Trouble)}}
	case port.Queued > 0 && port.Suspended > 0 && settings.StopOnFailure:
		notice.Level, notice.Kind, waiting.State = LevelError, "backlog", string(box.Suspended)
		notice.Text = fmt.Sprintf("%s held at ordered port %s, behind one that is suspended; resume or terminate that one.", messagesAre(port.Queued), name)
	case port.Queued > 0 && s.Running && isLate(port.Oldest, s.Time, settings):
		notice.Kind = "backlog"
		notice.Text = fmt.Sprintf("%s waiting at send port %s; the oldest came %s.", messagesAre(port.Queued), name, humanize.RelTime(port.Oldest, s.Time, "ago", ""))
	default:
		return nil
	}
	notice.Command = "postroom messages " + waiting.String()
	return []Notice{notice}
}

// isLate allows for the waits that the port's settings ask for.
func isLate(oldest, now time.Time, port *config.SendPort) bool {
	allowed := lateAfter
	if port.Batch != nil {
		allowed += time.Duration(port.Batch.Age)
	}
	return now.Sub(oldest) > allowed && port.Window.Open(now) && port.Window.Open(now.Add(-lateAfter))
}

func idleNotice(kind, name string, state PortState, queued int) Notice {
	notice := Notice{
		Level: LevelWarning, Kind: "stopped", Subject: name,
		Text:  fmt.Sprintf("%s waiting at %s %s, which is %s.", messagesAre(queued), kind, name, state.State),
		Query: &Query{State: string(box.Queued), Side: string(box.SendSide), Port: name},
	}
	if state.State != Disabled {
		notice.Command = "postroom port start " + wording.ShellWord(name)
	}
	return notice
}

func waitingNotice(id string, l Location) Notice {
	notice := Notice{Level: LevelWarning, Kind: "waiting", Subject: id, Text: fmt.Sprintf("%s waiting at location %s, which is %s.", filesAre(l.Waiting), id, l.State)}
	if l.State != Disabled {
		notice.Command = "postroom port enable " + wording.ShellWord(id)
	}
	return notice
}

// notes tells of closed windows, and of the crashes that have been got over.
func notes(s *Status, stored *box.Status) []Notice {
	notices := []Notice{}
	note := func(kind, subject, format string, args ...any) {
		notices = append(notices, Notice{Level: LevelNote, Kind: kind, Subject: subject, Text: fmt.Sprintf(format, args...)})
	}
	for _, id := range slices.Sorted(maps.Keys(s.Locations)) {
		if l := s.Locations[id]; l.WindowClosed && l.Waiting > 0 {
			note("window", id, "Location %s works only from %s, and %s waiting.", id, l.Window, filesAre(l.Waiting))
		} else if l.WindowClosed {
			note("window", id, "Location %s works only from %s.", id, l.Window)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.SendPorts)) {
		if p := s.SendPorts[name]; p.WindowClosed {
			note("window", name, "Send port %s sends only from %s, and %s waiting.", name, p.Window, messagesAre(p.Queued))
		}
	}
	crashes := map[string]int{}
	for _, crash := range stored.Crashes {
		crashes[crash.Name]++
	}
	for _, missing := range unreplaced(stored) {
		delete(crashes, missing.Name)
	}
	for _, crash := range stored.Crashes {
		if n := crashes[crash.Name]; n > 0 {
			note("node", crash.Name, "Node %s had %s in the last day, the latest at about %s; its work was taken over.",
				crash.Name, wording.Count(n, "unclean stop", "unclean stops"), crash.Seen.In(s.Time.Location()).Format(time.DateTime+" MST"))
			delete(crashes, crash.Name)
		}
	}
	return notices
}

func filesAre(n int) string {
	if n == mostWaitingFiles {
		return wording.Number(n) + " or more files are"
	}
	return wording.Count(n, "file is", "files are")
}

func messagesAre(n int) string { return wording.Count(n, "message is", "messages are") }
