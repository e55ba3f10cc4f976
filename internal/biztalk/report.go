package biztalk

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Report says what became of everything in an application.
type Report struct {
	Dir string `json:"dir"`
	// Schemas and Maps count those that are in use.
	Schemas int `json:"schemas"`
	Maps    int `json:"maps"`
	// Ports are BizTalk's own. Those that stand in for an orchestration are listed with it.
	Ports          []*Port          `json:"ports,omitempty"`
	Orchestrations []*Orchestration `json:"orchestrations,omitempty"`
	// Variables are those that postroom.yaml refers to.
	Variables []string   `json:"variables,omitempty"`
	LeftOut   []Omission `json:"left_out,omitempty"`
	Warnings  []string   `json:"warnings,omitempty"`
}

// Orchestration says what one does, and where a service can take its place.
type Orchestration struct {
	Name string `json:"name"`
	// File is its .odx, without which only its bound ports are known.
	File     string   `json:"file,omitempty"`
	Receives []string `json:"receives,omitempty"`
	Maps     []string `json:"maps,omitempty"`
	Calls    []string `json:"calls,omitempty"`
	Sends    []string `json:"sends,omitempty"`
	// HeldAt is the send port that keeps its messages, and FedFrom are the locations that take what it would send.
	HeldAt  string   `json:"held_at,omitempty"`
	FedFrom []string `json:"fed_from,omitempty"`
	Notes   []string `json:"notes,omitempty"`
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
	// Lacks is why the port is holding or disabled.
	Lacks []Reason `json:"lacks,omitempty"`
	// Awaits is what must happen before a complete port carries messages.
	Awaits []Reason `json:"awaits,omitempty"`
	// Notes are differences that need no action.
	Notes []string `json:"notes,omitempty"`

	description string
	// canHold is set for a send port whose filter is known.
	canHold bool
	// suspendsUnmapped is set for a location that suspends the types whose maps are refused.
	suspendsUnmapped bool
	// isUnreadable is set if its settings are faulted even while it is disabled.
	isUnreadable bool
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
	transformation  Cause = "map"
	otherAdapter    Cause = "other adapter"
	adapterFeature  Cause = "adapter feature"
	dynamic         Cause = "dynamic port"
	otherComponent  Cause = "other pipeline component"
	missingPipeline Cause = "pipeline not supplied"
	missingSchema   Cause = "schema not supplied"
	unknownProperty Cause = "filter property"
	failureCode     Cause = "failure code"
	schedule        Cause = "schedule"
	security        Cause = "authentication or encryption"
	noAddress       Cause = "no address"
	placeholder     Cause = "deployment placeholder"
	badSetting      Cause = "unusable setting"
)

// What a port may await.
const (
	remoteAddress Cause = "remote address"
	secret        Cause = "secret to supply"
	switchedOff   Cause = "off in BizTalk"
	sharedAddress Cause = "shared address"
	unsetVariable Cause = "variable to set"
	noSchemas     Cause = "no schemas supplied"
)

// What a port may await because of other ports.
const (
	orchestration Cause = "orchestration"
	unknownFilter Cause = "another port's unknown filter"
	ambiguousType Cause = "ambiguous type"
	idleTaker     Cause = "no working subscriber"
	noReplier     Cause = "nothing answers it"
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
	// Holding ports need something that Postroom lacks, and keep their messages until then.
	Holding Status = "holding"
	// Disabled ports need something that Postroom lacks, and neither receive nor subscribe.
	Disabled Status = "disabled"
)

// Status sums up the port's reasons.
func (p *Port) Status() Status {
	switch {
	case p.onlyQueues():
		return Holding
	case len(p.Lacks) > 0 && p.suspendsUnmapped && !slices.ContainsFunc(p.Lacks, func(r Reason) bool { return r.Cause != transformation }):
		return Holding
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
	if len(p.Lacks) > 0 {
		return p.Lacks
	}
	return p.Awaits
}

// explanations adds, for a location that runs while it is holding, why it may be idle too.
func (p *Port) explanations() []Reason {
	if p.suspendsUnmapped && p.Status() == Holding {
		return slices.Concat(p.Lacks, p.Awaits)
	}
	return p.reasons()
}

// onlyQueues reports a send port that is written with no transport.
func (p *Port) onlyQueues() bool { return p.canHold && len(p.Lacks) > 0 }

func (r *Report) leaveOut(kind, name, reason string) {
	r.LeftOut = append(r.LeftOut, Omission{kind, name, reason})
}

func (r *Report) with(status Status) []*Port {
	return slices.DeleteFunc(slices.Clone(r.Ports), func(p *Port) bool { return p.Status() != status })
}

func (r *Report) warn(format string, args ...any) {
	r.Warnings = appendNew(r.Warnings, fmt.Sprintf(format, args...))
}

// Complete reports whether everything was carried over.
func (r *Report) Complete() bool {
	return len(r.with(Holding))+len(r.with(Disabled))+len(r.Orchestrations)+len(r.LeftOut) == 0
}

func isUnwritable(r rune) bool { return !unicode.IsGraphic(r) || r == unicode.ReplacementChar }

// oneLine keeps text from the bindings inside a line of the report or a YAML comment.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if isUnwritable(r) {
			return ' '
		}
		return r
	}, text)
}
