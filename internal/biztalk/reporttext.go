package biztalk

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// mostListed keeps a list in the report short enough to be read.
const mostListed = 10

func firstFew(items []string) string {
	if more := len(items) - mostListed; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:mostListed], ", "), more)
	}
	return strings.Join(items, ", ")
}

type reportText struct{ strings.Builder }

func (t *reportText) line(format string, args ...any) {
	t.WriteString(oneLine(fmt.Sprintf(format, args...)) + "\n")
}

func (t *reportText) heading(entries int, title string) {
	if entries > 0 {
		t.WriteString("\n" + title + "\n")
	}
}

// detail writes a line for each value that is not empty.
func (t *reportText) detail(label string, values ...string) {
	for _, value := range values {
		if value != "" {
			t.line("      %s %s", label, value)
		}
	}
}

// String is the report for people to read: the summary, and then what most needs attention.
func (r *Report) String() string {
	var t reportText
	t.line("Ports: %d working, %s, %s, %s.", len(r.with(Working)), r.tally(Waiting), r.tally(Holding), r.tally(Disabled))
	t.line("Orchestrations to replace: %d. Schemas: %d. Maps: %d. Left out: %d.", len(r.Orchestrations), r.Schemas, r.Maps, len(r.LeftOut))
	if r.Variables != nil {
		t.line("Variables to set: %d, listed in %s/.", len(r.Variables), environmentsFolder)
	}
	t.ports(r.with(Disabled), "DISABLED: these neither receive nor subscribe")
	t.ports(r.with(Holding), "HOLDING: these lack something, and keep the messages that need it")
	t.ports(r.with(Waiting), "WAITING: carried over whole, but idle for now")
	t.ports(r.with(Working), "WORKING")
	t.heading(len(r.Orchestrations), "ORCHESTRATIONS: Postroom runs none, so a service must take the place of each")
	for _, o := range r.Orchestrations {
		t.line("  %s", o.Name)
		t.detail("is in", o.File)
		t.detail("receives", o.Receives...)
		t.detail("maps with", firstFew(o.Maps))
		t.detail("calls", firstFew(o.Calls))
		t.detail("sends", o.Sends...)
		t.detail("its messages are held at the send port", o.HeldAt)
		t.detail("what it would send is taken by", firstFew(o.FedFrom))
		t.detail("note:", o.Notes...)
	}
	t.heading(len(r.LeftOut), "LEFT OUT")
	for _, o := range r.LeftOut {
		t.line("  %s %s: %s", o.Kind, o.Name, o.Reason)
	}
	t.heading(len(r.Warnings), "WARNINGS")
	for _, warning := range r.Warnings {
		t.line("  %s", warning)
	}
	return t.String()
}

func (t *reportText) ports(ports []*Port, title string) {
	t.heading(len(ports), title)
	for _, p := range ports {
		t.line("  %s %s", p.Kind, p.Name)
		if t.detail("was", p.Was); len(p.Lacks) == 0 {
			t.detail("now", p.Now)
		}
		for _, reason := range p.explanations() {
			t.detail("-", reason.Text)
		}
		t.detail("note:", p.Notes...)
	}
}

// tally counts the ports of a status and ranks their causes. A port may have several.
func (r *Report) tally(status Status) string {
	ports, counts := r.with(status), map[Cause]int{}
	for _, p := range ports {
		var causes []Cause
		for _, reason := range p.reasons() {
			causes = appendNew(causes, reason.Cause)
		}
		for _, cause := range causes {
			counts[cause]++
		}
	}
	var ranked []string
	for _, cause := range slices.SortedFunc(maps.Keys(counts), func(a, b Cause) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }) {
		ranked = append(ranked, fmt.Sprintf("%s %d", cause, counts[cause]))
	}
	return strings.TrimSuffix(fmt.Sprintf("%d %s (%s)", len(ports), status, strings.Join(ranked, ", ")), " ()")
}
