package biztalk

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// Report says what became of everything in an application.
type Report struct {
	Dir string `json:"dir"`
	// Schemas counts those that are in use.
	Schemas  int        `json:"schemas"`
	Ports    []*Port    `json:"ports,omitempty"`
	LeftOut  []Omission `json:"left_out,omitempty"`
	Warnings []string   `json:"warnings,omitempty"`
}

// Omission is something other than a port that was not carried over.
type Omission struct {
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// Port is the outcome for a receive location, a send port or a group.
type Port struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Was is the adapter and address in BizTalk, and Now the address here.
	Was string `json:"was,omitempty"`
	Now string `json:"now,omitempty"`
	// Lacks is why the port is disabled.
	Lacks []Reason `json:"lacks,omitempty"`
	// Awaits is what must happen before a complete port carries messages.
	Awaits []Reason `json:"awaits,omitempty"`
	// Notes are differences that need no action.
	Notes []string `json:"notes,omitempty"`

	description string
}

// Reason is one thing that keeps a port from working.
type Reason struct {
	Cause Cause  `json:"cause"`
	Text  string `json:"text"`
}

// Cause is a kind of Reason, by which a report ranks them.
type Cause string

// What a port may lack.
const (
	orchestration   Cause = "orchestration"
	transform       Cause = "map"
	otherAdapter    Cause = "other adapter"
	adapterFeature  Cause = "adapter feature"
	twoWay          Cause = "two-way port"
	dynamic         Cause = "dynamic port"
	flatFile        Cause = "flat file"
	otherComponent  Cause = "other pipeline component"
	missingPipeline Cause = "pipeline not supplied"
	missingSchema   Cause = "schema not supplied"
	unknownProperty Cause = "filter property"
	failureCode     Cause = "failure code"
	schedule        Cause = "schedule"
	security        Cause = "authentication or encryption"
	placeholder     Cause = "deployment placeholder"
	badSetting      Cause = "unusable setting"
)

// What a port may await.
const (
	remoteAddress Cause = "remote address"
	secret        Cause = "secret to supply"
	switchedOff   Cause = "off in BizTalk"
	sharedAddress Cause = "shared address"
	noSchemas     Cause = "no schemas supplied"
	noFilter      Cause = "no filter"
	noTaker       Cause = "no subscriber"
	noSource      Cause = "nothing working feeds it"
)

// Status sums up a port's outcome.
type Status string

// The statuses.
const (
	// Working ports carry messages as soon as the application runs.
	Working Status = "working"
	// Waiting ports were carried over whole, but carry nothing yet.
	Waiting Status = "waiting"
	// Disabled ports need something that Postroom lacks.
	Disabled Status = "disabled"
)

// Status sums up the port's reasons.
func (p *Port) Status() Status {
	switch {
	case len(p.Lacks) > 0:
		return Disabled
	case len(p.Awaits) > 0:
		return Waiting
	default:
		return Working
	}
}

// MarshalJSON adds the status.
func (p *Port) MarshalJSON() ([]byte, error) {
	type fields Port
	return json.Marshal(struct {
		Status Status `json:"status"`
		*fields
	}{p.Status(), (*fields)(p)})
}

func (p *Port) lack(cause Cause, format string, args ...any) {
	p.Lacks = appendNew(p.Lacks, Reason{cause, fmt.Sprintf(format, args...)})
}

func (p *Port) await(cause Cause, format string, args ...any) {
	p.Awaits = appendNew(p.Awaits, Reason{cause, fmt.Sprintf(format, args...)})
}

func (p *Port) note(format string, args ...any) {
	p.Notes = appendNew(p.Notes, fmt.Sprintf(format, args...))
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func (p *Port) awaitsAny(causes ...Cause) bool {
	return slices.ContainsFunc(p.Awaits, func(r Reason) bool { return slices.Contains(causes, r.Cause) })
}

// reasons returns those that decide the status.
func (p *Port) reasons() []Reason {
	if p.Status() == Disabled {
		return p.Lacks
	}
	return p.Awaits
}

func (r *Report) leaveOut(kind, name, reason string) {
	r.LeftOut = append(r.LeftOut, Omission{kind, name, reason})
}

func (r *Report) with(status Status) []*Port {
	return slices.DeleteFunc(slices.Clone(r.Ports), func(p *Port) bool { return p.Status() != status })
}

// Complete reports whether no port is disabled and nothing was left out.
func (r *Report) Complete() bool { return len(r.with(Disabled)) == 0 && len(r.LeftOut) == 0 }

// String is the report for people to read.
func (r *Report) String() string {
	var out strings.Builder
	line := func(format string, args ...any) { out.WriteString(oneLine(fmt.Sprintf(format, args...)) + "\n") }
	heading := func(entries int, title string) {
		if entries > 0 {
			out.WriteString(title + "\n")
		}
	}
	for _, section := range []struct {
		status Status
		title  string
	}{
		{Working, "WORKING"},
		{Waiting, "WAITING: carried over whole, but idle for now"},
		{Disabled, "DISABLED: these neither receive nor subscribe"},
	} {
		ports := r.with(section.status)
		heading(len(ports), section.title)
		for _, p := range ports {
			line("  %s %s", p.Kind, p.Name)
			if p.Was != "" {
				line("      was %s", p.Was)
			}
			if p.Now != "" && section.status != Disabled {
				line("      now %s", p.Now)
			}
			for _, reason := range p.reasons() {
				line("      - %s", reason.Text)
			}
			for _, note := range p.Notes {
				line("      note: %s", note)
			}
		}
		heading(len(ports), "")
	}
	heading(len(r.LeftOut), "LEFT OUT")
	for _, o := range r.LeftOut {
		line("  %s %s: %s", o.Kind, o.Name, o.Reason)
	}
	heading(len(r.LeftOut), "")
	heading(len(r.Warnings), "WARNINGS")
	for _, warning := range r.Warnings {
		line("  %s", warning)
	}
	heading(len(r.Warnings), "")
	line("Ports: %d working, %s, %s.", len(r.with(Working)), r.tally(Waiting), r.tally(Disabled))
	line("Schemas: %d. Left out: %d.", r.Schemas, len(r.LeftOut))
	return out.String()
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

// oneLine keeps text from the bindings inside a line of the report or a YAML comment.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, text)
}
