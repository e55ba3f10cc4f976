package cli

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/engine"
	"github.com/postroom-io/postroom/internal/wording"
)

// writeRunSummary says what went where, what is left, and what was suspended and why.
func writeRunSummary(w io.Writer, s *engine.Summary) {
	if s.Interchanges == 0 {
		say(w, "Received nothing.")
	} else {
		say(w, "Received %s: %s found, %s published.", wording.Count(s.Interchanges, "interchange", "interchanges"),
			wording.Count(s.Documents, "document", "documents"), wording.Number(s.Published))
		if s.Routed > 0 {
			say(w, "%s published as error messages; `postroom messages --state routed` lists them.", wording.Count(s.Routed, "failure was", "failures were"))
		}
	}
	if s.Resumed > 0 {
		say(w, "Resumed and published %s.", wording.Count(s.Resumed, "message", "messages"))
	}
	writePortSummaries(w, s.SendPorts)
	if s.Suspended > 0 {
		fmt.Fprintf(w, "\nSuspended %s:\n", wording.Count(s.Suspended, "message", "messages"))
		for _, f := range s.Failures {
			where := nearby(f.Source)
			if f.Scope == "interchange" {
				where += ", whole"
			}
			if f.SendPort != "" {
				where += ", at send port " + f.SendPort
			}
			say(w, "  %s  %s  %s", f.ID, f.Error.Code, where)
			say(w, "    %v", f.Error)
		}
		if more := s.Suspended - len(s.Failures); more > 0 {
			say(w, "  and %s more; `postroom messages --state suspended` lists them", wording.Number(more))
		}
		say(w, "`postroom show ID` explains one, and `postroom resume ID` tries it again.")
	}
	if s.SuspendedBefore > 0 {
		fmt.Fprintf(w, "\nStill suspended from earlier runs: %s. See `postroom status`.\n", wording.Count(s.SuspendedBefore, "message", "messages"))
	}
}

func writePortSummaries(w io.Writer, ports map[string]engine.PortSummary) {
	rows := table{headings: []any{"SEND PORT", "DELIVERED", "QUEUED", "SUSPENDED", "TO"}}
	var notes []string
	for _, name := range slices.Sorted(maps.Keys(ports)) {
		p := ports[name]
		if p.Delivered+p.Queued+p.Suspended+p.Routed == 0 {
			continue
		}
		rows.add(name, p.Delivered, p.Queued, p.Suspended, nearby(p.Address))
		note := func(n int, format string, args ...any) {
			if n > 0 {
				notes = append(notes, name+": "+fmt.Sprintf(format, args...))
			}
		}
		note(p.Batches, "sent in %s", wording.Count(p.Batches, "batch", "batches"))
		note(p.Backup, "%s went by the backup transport", wording.Number(p.Backup))
		note(p.Routed, "%s published as error messages", wording.Count(p.Routed, "failure was", "failures were"))
		note(p.Queued, "%s waiting, %s", wording.Number(p.Queued), p.Waiting)
	}
	if len(rows.rows) > 0 {
		fmt.Fprintln(w)
		rows.write(w)
	}
	if len(notes) > 0 {
		fmt.Fprintln(w)
	}
	for _, note := range notes {
		say(w, "%s", note)
	}
}

// nearby shortens a path that lies below the working folder.
func nearby(path string) string {
	if here, err := os.Getwd(); err == nil {
		return strings.TrimPrefix(path, here+string(filepath.Separator))
	}
	return path
}
