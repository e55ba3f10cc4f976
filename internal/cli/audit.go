package cli

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/postroom-io/postroom/internal/ops"
)

func newAuditCommand() *cobra.Command {
	var o operation
	var limit int
	cmd := o.command(&cobra.Command{
		Use:   "audit",
		Short: "List what operators have done, newest first",
		Args:  noArguments,
	}, func([]string) error {
		if o.asJSON && !o.cmd.Flags().Changed("limit") {
			limit = 0
		}
		var before int64
		rows := table{headings: []any{"TIME", "WHO", "ACTION", "MESSAGES", "TARGET"}}
		_, err := eachPage(limit, func(paging ops.Paging) (int, string, error) {
			entries, err := o.Audit(o.cmd.Context(), before, paging.Limit)
			if err != nil || len(entries) == 0 {
				return 0, "", err
			}
			for _, e := range entries {
				switch before = e.ID; {
				case o.asJSON:
					err = writeJSON(o.out, e)
				case e.Count > 0:
					rows.add(when(e.Time), e.Actor, e.Action, e.Count, e.Target)
				default:
					rows.add(when(e.Time), e.Actor, e.Action, "", e.Target)
				}
			}
			return len(entries), strconv.FormatInt(before, 10), err
		})
		if rows.write(o.out); err == nil && before == 0 {
			say(o.cmd.ErrOrStderr(), "No operator has changed anything yet.")
		}
		return err
	})
	cmd.Flags().IntVarP(&limit, "limit", "n", 50, "list at most this `number`, or all if it is 0; --json lists all unless it is given")
	return cmd
}
