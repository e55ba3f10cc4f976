package console

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"

	"github.com/postroom-io/postroom/internal/ops"
)

// auditLog is a page of operators' actions, newest first.
type auditLog struct {
	Entries []ops.AuditEntry `json:"entries"`
	// Next is the "before" of the following page, if there is one.
	Next int64 `json:"next,omitempty"`
}

func (c *Console) audit(v *visit) (*auditLog, error) {
	before, err := v.count("before")
	if err != nil {
		return nil, err
	}
	limit, err := v.count("limit")
	if err != nil {
		return nil, err
	}
	limit = min(cmp.Or(limit, 50), ops.MaxPage-1)
	entries, err := c.Operator.Audit(v.Context(), int64(before), limit+1)
	if len(entries) > limit {
		return &auditLog{entries[:limit], entries[limit-1].ID}, err
	}
	return &auditLog{Entries: entries}, err
}

// auditRow is an entry, with links to what it was about.
type auditRow struct {
	ops.AuditEntry
	// IDs are the messages that were named, and Rest is the target without them.
	IDs  []string
	Rest string
	// Link leads to the port, or to the messages that meet the conditions.
	Link string
	// Forced marks a correction that was resubmitted though it failed its check.
	Forced bool
}

type auditView struct {
	Rows []auditRow
	Next int64
}

var portTarget = regexp.MustCompile(`^(?:send port|group|location) (.+?)(?:: \w+: (?:true|false))?$`)

func newAuditRow(e ops.AuditEntry) auditRow {
	row := auditRow{AuditEntry: e, Rest: e.Target}
	if port := portTarget.FindStringSubmatch(e.Target); port != nil {
		row.Link = search("/ports", "name", port[1])
	} else if e.Count > 0 {
		q, flags := ops.ParseArguments(e.Target)
		row.IDs, q.IDs, row.Forced = q.IDs, nil, slices.Contains(flags, "--force")
		if row.Rest = q.String(); len(row.IDs) == 0 {
			// The action has changed their state, and their failure with it.
			q.State, q.Code = map[string]string{"terminate": "terminated"}[e.Action], ""
			q.Since, q.Until = ops.FixPeriod(q.Since, cmp.Or(q.Until, "now"), e.Time)
			row.Rest, row.Link = e.Target, link("/messages", q)
		}
	}
	return row
}

func (c *Console) auditPage(v *visit) error {
	log, err := c.audit(v)
	if err != nil {
		return err
	}
	view := auditView{Next: log.Next}
	for _, e := range log.Entries {
		view.Rows = append(view.Rows, newAuditRow(e))
	}
	return c.render(v, http.StatusOK, "audit", view)
}
