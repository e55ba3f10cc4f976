package cli

import (
	"bufio"
	"errors"
	"math"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/ops"
	"github.com/postroom-io/postroom/internal/wording"
)

func newMessagesCommand() *cobra.Command {
	var o operation
	var selection queryFlags
	var limit int
	var oldestFirst, onlyIDs bool
	cmd := o.command(&cobra.Command{
		Use:   "messages [CONDITION | ID]...",
		Short: "Search messages by property, state, port, time, source or interchange",
		Example: `  postroom messages OrderId=123
  postroom messages --state suspended --since 2h
  postroom messages --source 'orders-*.xml' 'Total > 1000'`,
	}, func(args []string) error {
		query, err := selection.build(o.cmd, args)
		if err != nil {
			return err
		}
		// A script that reads the list must get all of it, unless it says otherwise.
		if (o.asJSON || onlyIDs) && !o.cmd.Flags().Changed("limit") {
			limit = 0
		}
		var found int
		var damaged []*message.Failure
		rows := table{headings: []any{"ID", "RECEIVED", "TYPE", "STATE", "PORTS", "SOURCE", "DETAIL"}}
		more, err := eachPage(limit, func(paging ops.Paging) (int, string, error) {
			paging.OldestFirst = oldestFirst
			page, err := o.Search(o.cmd.Context(), query, paging)
			if err != nil {
				return 0, "", err
			}
			found, damaged = found+len(page.Messages), append(damaged, page.Damaged...)
			lines := bufio.NewWriter(o.out) // it keeps its first error for Flush
			for _, m := range page.Messages {
				switch {
				case o.asJSON:
					_ = writeJSON(lines, m)
				case onlyIDs:
					say(lines, "%s", m.ID)
				default:
					rows.add(m.ID, when(m.Received), kindOf(&m), m.State, strings.Join(m.Ports, ","), shortened(baseName(m.Source), 40), detail(&m))
				}
			}
			return len(page.Messages), page.Next, lines.Flush()
		})
		if err != nil {
			return err
		}
		rows.write(o.out)
		if found == 0 {
			say(o.cmd.ErrOrStderr(), "No messages match.")
		} else if more {
			say(o.cmd.ErrOrStderr(), "There are more than these %d; narrow the search, or give --limit 0 for all.", found)
		}
		return o.damaged(damaged)
	})
	selection.addTo(cmd, "the `state`: "+strings.Join(ops.States, ", "))
	cmd.Flags().IntVarP(&limit, "limit", "n", 50, "list at most this `number`, or all if it is 0; --json and --ids list all unless it is given")
	cmd.Flags().BoolVar(&oldestFirst, "oldest-first", false, "list in order of arrival")
	cmd.Flags().BoolVar(&onlyIDs, "ids", false, "print only the IDs")
	cmd.MarkFlagsMutuallyExclusive("ids", "json")
	return cmd
}

// eachPage fetches pages until it has limit items, or all if limit is 0. It
// reports whether there are more.
func eachPage(limit int, fetch func(ops.Paging) (items int, next string, err error)) (more bool, err error) {
	if limit < 0 {
		return false, errors.New("--limit cannot be negative; give 0 for no limit")
	} else if limit == 0 {
		limit = math.MaxInt
	}
	for after := ""; ; {
		items, next, err := fetch(ops.Paging{Limit: min(limit, ops.MaxPage), After: after})
		if limit, after = limit-items, next; err != nil || next == "" || limit <= 0 {
			return next != "", err
		}
	}
}

func kindOf(m *ops.Summary) string {
	if m.Scope == ops.ScopeInterchange {
		return "(interchange)"
	}
	return shortened(wording.LocalName(m.Type), 30)
}

// baseName leaves a URL whole, and also takes the paths of a node on another operating system.
func baseName(source string) string {
	if source == "" || strings.HasPrefix(source, "http:") || strings.HasPrefix(source, "https:") {
		return source
	}
	return path.Base(strings.ReplaceAll(source, `\`, "/"))
}

const detailWidth = 100

// detail is what best tells a message from its neighbours: its failure, or else its properties.
func detail(m *ops.Summary) string {
	if m.Error != nil {
		return failureBrief(m.Error)
	}
	return propertiesBrief(m.Promotions)
}

func failureBrief(f *message.Failure) string {
	return shortened(string(f.Code)+": "+f.Message, detailWidth)
}

func propertiesBrief(properties []ops.Property) string {
	values := make([]string, len(properties))
	for i, p := range properties {
		values[i] = p.Label + "=" + shortened(p.Value, 40)
	}
	return shortened(strings.Join(values, " "), detailWidth)
}
