package console

import (
	"cmp"
	"net/http"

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

func (c *Console) auditPage(v *visit) error {
	log, err := c.audit(v)
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "audit", log)
}
