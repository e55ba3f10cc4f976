package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/postroom-io/postroom/internal/ops"
	"github.com/postroom-io/postroom/internal/wording"
)

func newInterchangeCommand() *cobra.Command {
	var o operation
	var limit int
	cmd := o.command(&cobra.Command{
		Use:   "interchange ID",
		Short: "Account for one input: its envelopes, its documents and where they went",
		Long:  "Account for one input. The ID is the interchange's, or that of any message in it.",
		Args:  oneID,
	}, func(args []string) error { return o.showInterchange(args[0], limit) })
	cmd.Flags().IntVarP(&limit, "limit", "n", 50, "list at most this `number` of documents, or all if it is 0")
	return cmd
}

func (o *operation) showInterchange(id string, limit int) error {
	var all *ops.Interchange
	more, err := eachPage(limit, func(paging ops.Paging) (int, string, error) {
		page, err := o.Interchange(o.cmd.Context(), id, paging)
		if err != nil {
			return 0, "", err
		}
		if all == nil {
			all = page
		} else {
			all.Append(page)
		}
		return paging.Limit, page.Next, nil
	})
	if err != nil {
		return err
	}
	if o.asJSON {
		if err := writeJSON(o.out, all); err != nil {
			return err
		}
		return o.damaged(all.Damaged)
	}

	facts := table{}
	facts.add("Interchange", all.ID)
	facts.add("Received", strings.TrimSuffix(when(all.Received)+" at "+all.Location, " at "))
	if all.Source != "" {
		facts.add("Source", all.Source)
	}
	facts.add("Documents", documentsText(&all.Account))
	facts.add("Deliveries", countsText(all.Counts))
	if all.Removed > 0 {
		facts.add("Retention", wording.Count(all.Removed, "finished message is", "finished messages are")+" no longer listed, but still counted")
	}
	facts.write(o.out)

	ports := table{headings: []any{"SEND PORT", "QUEUED", "DELIVERED", "SUSPENDED", "TERMINATED", "ROUTED"}}
	for _, name := range slices.Sorted(maps.Keys(all.SendPorts)) {
		c := all.SendPorts[name]
		ports.add(name, c.Queued, c.Delivered, c.Suspended, c.Terminated, c.Routed)
	}
	o.section("", &ports)
	tree := table{headings: []any{"CONTENTS", "ID", "STATE", "PORTS", "DETAIL"}}
	addBranches(&tree, all.Tree, "")
	o.section("", &tree)
	if more {
		o.say("... and more; --limit 0 lists all.")
	}
	if all.Suspended > 0 {
		o.say("")
		o.say("List what is suspended with: %s", o.hint("postroom messages --state suspended --interchange "+all.ID.String()))
	}
	return o.damaged(all.Damaged)
}

func documentsText(a *ops.Account) string {
	text := wording.Count(a.Found, "found", "found") + ", " + wording.Count(a.Published, "published", "published")
	if a.Refused {
		text = "none published: the input failed as a whole, and was not split"
	}
	if a.ErrorMessages > 0 {
		text += "; " + wording.Count(a.ErrorMessages, "error message", "error messages")
	}
	return text
}

func countsText(c ops.Counts) string {
	parts := []string{wording.Count(c.Queued, "queued", "queued"), wording.Count(c.Delivered, "delivered", "delivered"), wording.Count(c.Suspended, "suspended", "suspended")}
	if c.Terminated > 0 {
		parts = append(parts, wording.Count(c.Terminated, "terminated", "terminated"))
	}
	if c.Routed > 0 {
		parts = append(parts, wording.Count(c.Routed, "routed as an error message", "routed as error messages"))
	}
	return strings.Join(parts, ", ")
}

func addBranches(tree *table, branches []*ops.Branch, indent string) {
	for _, b := range branches {
		if m := b.Message; m != nil {
			label := kindOf(m)
			if m.Scope == ops.ScopeDocument {
				label = strings.TrimSpace(fmt.Sprintf("%s document %d", label, m.Sequence))
			}
			// What it inherits stands on its envelope's line.
			m.Promotions = slices.DeleteFunc(m.Promotions, func(p ops.Property) bool { return p.Inherited })
			tree.add(indent+label, m.ID, m.State, strings.Join(m.Ports, ","), detail(m))
			continue
		}
		tree.add(indent+wording.LocalName(b.Envelope.Type), "", "", "", propertiesBrief(b.Envelope.Context))
		addBranches(tree, b.Children, indent+"  ")
	}
}
