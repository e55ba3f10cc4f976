package box

import (
	"context"
	"math"
	"time"
)

// Audit is an entry of the log of operators' actions. The caller gives the
// actor, the action and its target.
type Audit struct {
	ID     int64     `json:"id"`
	Time   time.Time `json:"time"`
	Actor  string    `json:"actor"`
	Action string    `json:"action"`
	Target string    `json:"target"`
	// Count is the number of deliveries changed.
	Count int `json:"count"`
}

// Record logs an action that changed nothing else in the store.
func (s *Store) Record(ctx context.Context, a Audit) error {
	a.ID = 0
	return s.write(ctx, func(t *tx) error { return t.record(&a) })
}

// record adds the entry and sets its ID, or updates the count of one that has an ID.
func (t *tx) record(a *Audit) error {
	if a.ID != 0 {
		return t.run("UPDATE audit SET n = ? WHERE id = ?", a.Count, a.ID)
	}
	if err := t.query("UPDATE head SET last_audit = last_audit + 1 RETURNING last_audit").scan(&a.ID); err != nil {
		return err
	}
	t.lastAudit = a.ID
	return t.run("INSERT INTO audit (id, recorded, actor, action, target, n) VALUES (?, {now}, ?, ?, ?, ?)",
		a.ID, plainText(a.Actor), plainText(a.Action), plainText(a.Target), a.Count)
}

// AuditLog returns up to limit entries, newest first, with IDs below before. A
// before of 0 starts at the newest.
func (s *Store) AuditLog(ctx context.Context, before int64, limit int) (log []Audit, err error) {
	if before <= 0 {
		before = math.MaxInt64
	}
	var a Audit
	var recorded instant
	err = s.read(ctx).query("SELECT id, recorded, actor, action, target, n FROM audit WHERE id < ? ORDER BY id DESC LIMIT ?", before, max(limit, 0)).
		each(func() {
			a.Time = recorded.time()
			log = append(log, a)
		}, &a.ID, &recorded, &a.Actor, &a.Action, &a.Target, &a.Count)
	return log, err
}
