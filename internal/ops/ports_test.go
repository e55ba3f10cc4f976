package ops_test

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/ops"
)

func TestPortStateHoldsUntilTheFileIsEdited(t *testing.T) {
	s := newSite(t)
	s.says(s.run("port", "stop", "eu"), "Send port eu is now stopped; it was started", "No engine is running")
	s.says(s.run("port", "stop", "eu"), "already stopped")
	s.receive("alone", "a.xml", batch(euOrder))
	s.equal("state", s.status().SendPorts["eu"].PortState, ops.PortState{State: "stopped", Configured: "started"})
	s.says(s.run("status"), "1 message is waiting at send port eu, which is stopped", "postroom port start eu")

	s.configure("  eu:\n", "  eu:\n    state: unenlisted\n")
	s.equal("state", s.status().SendPorts["eu"].PortState, ops.PortState{State: "unenlisted"})
	s.receive("alone", "a.xml", batch(euOrder))
	s.says(s.run("show", s.suspended()), "its filter matches, but it is unenlisted")
	s.says(s.run("port", "start", "eu"), "1 message is in its queue")
	s.drain()
	s.equal("sent", s.sent("eu"), []string{euOrder})
	s.equal("audit", len(all[ops.AuditEntry](s, "audit")), 2)
}

func TestLocationsAreEnabledAndDisabled(t *testing.T) {
	s := newSite(t)
	s.says(s.run("port", "disable", "orders"), "orders/alone is now stopped", "orders/whole is now stopped")
	s.write("in/alone/a.xml", batch(euOrder))
	s.write("in/whole/b.xml", batch(largeOrder))
	s.run("port", "enable", "whole")
	s.drain()
	s.equal("received", s.orderIDs(), "2")

	s.refuses("cannot be unenlisted", "port", "unenlist", "orders/alone")
	s.refuses("start, stop or unenlist send port eu", "port", "disable", "eu")
	s.refuses("the choices are eu, large, orders/alone, orders/whole", "port", "start", "us")
	s.refuses("unknown command", "port", "pause", "eu")
	s.configure("  large:\n", "  large:\n    disabled: it needs a map\n")
	s.refuses("is disabled in postroom.yaml (it needs a map)", "port", "start", "large")
}

func TestRetriesShowTheirReason(t *testing.T) {
	s := newSite(t)
	s.configure("retry: {count: 0}", "retry: {count: 1, interval: 1h}")
	s.write("out/eu", "")
	s.receive("alone", "a.xml", batch(euOrder))
	s.says(s.run("status"), "1 message is being retried at send port eu", "not a directory")
	s.says(s.run("show", strings.TrimSpace(s.run("messages", "--ids", "--state", "retrying"))), "1 failed attempt, next at")
}

func TestStatusShowsWhatKeepsAnEngineFromWorking(t *testing.T) {
	s := newSite(t)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	s.configure("file: {folder: ./in/whole}", fmt.Sprintf("http: {listen: %q, path: /}", taken.Addr()))
	s.startEngine()
	s.await("the trouble to show", func() bool { return s.status().Locations["orders/whole"].Trouble != "" })
	output, _ := s.exits(1, "status", "--check")
	s.says(output, "Location orders/whole is in trouble")
	s.check(taken.Close())
	s.await("the trouble to end", func() bool { return len(s.status().Attention) == 0 })
	s.run("status", "--check")
}

func TestSetPipeline(t *testing.T) {
	s := newSite(t)
	o := s.operator()
	err := o.SetPipeline(t.Context(), "whole", ops.Switches{PassThrough: true, ValidateEnvelope: true}, "ann")
	s.equal("a pipeline that cannot be built is refused", errors.Is(err, ops.ErrInvalid), true)
	s.check(o.SetPipeline(t.Context(), "whole", ops.Switches{Recoverable: true}, "ann"))
	s.equal("switches", s.status().Locations["orders/whole"].Pipeline, ops.Switches{Recoverable: true})
	s.says(s.read("postroom.yaml"), "# a bad document is suspended alone")
	s.says(s.run("audit"), "ann set location orders/whole: recoverable: true")
}

func TestTryStoresNothing(t *testing.T) {
	s := newSite(t)
	o := s.operator()
	try := func(location string, switches *ops.Switches, body string) *ops.Trial {
		trial, err := o.Try(t.Context(), ops.Sample{Location: location, Switches: switches, Limit: 2, Body: strings.NewReader(body)})
		s.check(err)
		return trial
	}
	body := batch(euOrder, largeOrder, euOrder, usOrder, badOrder)
	figures := func(trial *ops.Trial) []any {
		return []any{trial.Accepted, trial.Found, trial.Published, trial.Suspended, trial.More, trial.SendPorts}
	}

	trial := try("alone", nil, body)
	s.equal("recoverable", figures(trial), []any{true, 5, 3, 2, 1, map[string]int{"eu": 3, "large": 1}})
	large, unrouted := trial.Documents[1], trial.Documents[2]
	s.equal("document", []any{large.Body, large.Envelopes, large.Ports}, []any{largeOrder, []string{"Batch"}, []string{"eu", "large"}})
	s.says(unrouted.Routing[0].Reason, `Region is "US"`)

	trial = try("whole", nil, body)
	s.equal("standard", figures(trial), []any{false, 5, 0, 0, 0, map[string]int{}})
	s.equal("only the document at fault is listed", []int{len(trial.Documents), trial.Documents[0].Sequence}, []int{1, 4})
	s.equal("failure", []any{trial.Error.Code, trial.Error.Sequence}, []any{message.NoSubscriber, 4})
	s.equal("other switches", try("whole", &ops.Switches{Validate: true}, body).Error.Code, message.InvalidDocument)
	s.equal("malformed", try("", nil, "<Batch></Order>").Error.Code, message.Malformed)
	s.equal("stored", s.orderIDs(), "")
}
