package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/wording"
)

// failuresShown keeps one systematic fault from burying the summary.
const failuresShown = 20

// splitSummary reports for people. Write errors surface when out is flushed.
type splitSummary struct {
	out    io.Writer
	folder string

	// These count for the current input.
	suspended, routed int
	failures          []*message.Failure
	ports             map[string]int
	unrouted          map[string]int // by type
}

func (s *splitSummary) refused(source string, failure *message.Failure, ports []string) error {
	if len(ports) == 0 {
		say(s.out, "%s: suspended whole; nothing is published", source)
	} else {
		say(s.out, "%s: fails whole, and goes as an error message to %s", source, strings.Join(ports, ", "))
	}
	s.sayFailure(failure)
	return nil
}

func (s *splitSummary) document(_ string, m *message.Message, ports []string, _ string) error {
	if s.ports == nil {
		s.ports, s.unrouted = map[string]int{}, map[string]int{}
	}
	for _, port := range ports {
		s.ports[port]++
	}
	if m.Failure == nil {
		return nil
	}
	if len(ports) > 0 {
		s.routed++
	} else {
		s.suspended++
	}
	if len(s.failures) < failuresShown {
		s.failures = append(s.failures, m.Failure)
	}
	if m.Failure.Code == message.NoSubscriber {
		s.unrouted[m.Type]++
	}
	return nil
}

func (s *splitSummary) accepted(source string, found int, types []stage.TypeCount) error {
	outcome := "dry run"
	if s.folder != "" {
		outcome = "written to " + s.folder
	}
	headline := wording.Count(found-s.suspended-s.routed, "document", "documents")
	if s.suspended+s.routed > 0 {
		headline += " published"
	}
	if s.routed > 0 {
		headline += fmt.Sprintf(" and %s routed as failed", wording.Number(s.routed))
	}
	if s.suspended > 0 {
		headline += fmt.Sprintf(" and %s suspended", wording.Number(s.suspended))
	}
	say(s.out, "%s: %s (%s)", source, headline, outcome)
	for _, t := range types {
		if count := t.Count - s.unrouted[t.Type]; count > 0 {
			say(s.out, "%11s  %s", wording.Number(count), t.Type)
		}
	}
	for _, port := range slices.Sorted(maps.Keys(s.ports)) {
		say(s.out, "%11s  to %s", wording.Number(s.ports[port]), port)
	}
	for _, failure := range s.failures {
		s.sayFailure(failure)
	}
	if more := s.suspended + s.routed - len(s.failures); more > 0 {
		say(s.out, "  and %s more; --json lists them all", wording.Number(more))
	}
	*s = splitSummary{out: s.out, folder: s.folder}
	return nil
}

func (s *splitSummary) sayFailure(failure *message.Failure) {
	say(s.out, "  %s: %s", string(failure.Code), failure.Error())
	for _, more := range failure.More {
		say(s.out, "    also %s", more.Error())
	}
}
