package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/postroom-io/postroom/internal/ops"
	"github.com/postroom-io/postroom/internal/wording"
)

func newStatusCommand() *cobra.Command {
	var o operation
	var check bool
	cmd := o.command(&cobra.Command{
		Use:   "status",
		Short: "Show ports, queues and nodes, and what needs attention",
		Args:  noArguments,
	}, func([]string) error {
		status, err := o.Status(o.cmd.Context())
		if err != nil {
			return err
		}
		if o.asJSON {
			err = writeJSON(o.out, status)
		} else {
			o.printStatus(status)
		}
		if err == nil && check && (!status.Running || len(status.Attention) > 0) {
			return errReported
		}
		return err
	})
	cmd.Flags().BoolVar(&check, "check", false, "exit with status 1 if anything needs attention or no engine is running")
	return cmd
}

func (o *operation) printStatus(s *ops.Status) {
	engine := "running"
	if !s.Running {
		engine = "not running"
	}
	summary := table{}
	summary.add("Engine", engine)
	summary.add("Store", s.Store)
	summary.add("Messages", wording.Count(s.Received, "received", "received")+", "+countsText(ops.Counts{
		Queued: s.Queued, Delivered: s.Delivered, Suspended: s.Suspended, Terminated: s.Terminated, Routed: s.Routed,
	}))
	summary.write(o.out)

	locations := table{headings: []any{"LOCATION", "STATE", "DOCUMENTS", "LAST RECEIVED", "ADDRESS"}}
	for _, id := range slices.Sorted(maps.Keys(s.Locations)) {
		l := s.Locations[id]
		locations.add(id, stateText(l.PortState)+windowText(l.ServiceWindow), l.Documents, when(l.LastReceived), l.Address+shortened(l.Reason, 80))
	}
	o.section("", &locations)

	ports := table{headings: []any{"SEND PORT", "STATE", "QUEUED", "DELIVERED", "SUSPENDED", "ADDRESS"}}
	for _, name := range slices.Sorted(maps.Keys(s.SendPorts)) {
		p := s.SendPorts[name]
		ports.add(name, stateText(p.PortState)+windowText(p.ServiceWindow), p.Queued, p.Delivered, p.Suspended, p.Address+shortened(p.Reason, 80))
	}
	o.section("", &ports)

	groups := table{headings: []any{"GROUP", "STATE", "QUEUED", "MEMBERS"}}
	for _, name := range slices.Sorted(maps.Keys(s.Groups)) {
		g := s.Groups[name]
		groups.add(name, stateText(g.PortState), g.Queued, strings.Join(g.Members, ", "))
	}
	o.section("", &groups)

	nodes := table{headings: []any{"NODE", "STATE", "STARTED", "VERSION", "CONFIGURATION"}}
	for _, n := range s.Nodes {
		state := "running"
		if !n.Alive {
			state = "lost"
		}
		if n.Differs {
			n.Config += " (differs)"
		}
		nodes.add(n.Name, state, when(n.Started), n.Version, n.Config)
	}
	o.section("", &nodes)

	notes := table{}
	for _, note := range s.Notes {
		notes.add(note.Text)
	}
	o.section("Notes", &notes)
	o.printAttention(s.Attention)
}

func (o *operation) printAttention(notices []ops.Notice) {
	const most = 20
	if o.say(""); len(notices) == 0 {
		o.say("Nothing needs attention.")
		return
	}
	o.say("Needs attention")
	for i, notice := range notices {
		if i == most {
			o.say("  and %d more; --json lists them all", len(notices)-most)
			return
		}
		// A reason follows the first colon, and reads better on a line of its own.
		what, reason, found := strings.Cut(notice.Text, ": ")
		if o.say("  %s", what); found {
			o.say("      %s", shortened(reason, 400))
		}
		if notice.Command != "" {
			o.say("      %s", o.hint(notice.Command))
		}
	}
}

func stateText(s ops.PortState) string {
	if s.Configured != "" {
		return s.State + " by an operator"
	}
	return s.State
}

func windowText(w ops.ServiceWindow) string {
	if w.WindowClosed {
		return ", window closed"
	}
	return ""
}
