package box

import (
	"context"
	"time"
)

// smallestStep is the least step back of the clock that is worth mending.
const smallestStep = time.Second

// clockWatch notices when the database's clock has been set back. Whatever is
// timed from a moment that is now in the future would wait for that to return.
type clockWatch struct {
	*Node
	// latest is the latest time that the store is known to have used.
	latest instant
}

func (w *clockWatch) check(ctx context.Context) error {
	r := w.store.read(ctx)
	if w.latest == 0 {
		err := r.query(`SELECT coalesce(max(latest), 0) FROM (SELECT max(changed) AS latest FROM tally UNION ALL SELECT max(seen) FROM node
			UNION ALL SELECT max(begun) FROM open_batch UNION ALL SELECT max(taken) FROM sample) AS times`).scan(&w.latest)
		if err != nil {
			return err
		}
	}
	now, err := r.now()
	if err != nil {
		return err
	}
	if step := w.latest.sub(now); step >= smallestStep {
		if err := w.mend(ctx); err != nil {
			return err
		}
		w.log.Warn("the clock has been set back, so retries and batches are timed from now", "by", step.Round(time.Second))
	}
	w.latest = now
	return nil
}

// mend brings those moments to the present, and keeps the waits that count from
// them. Times of arrival and histories stay as they were recorded. Each
// statement has its own transaction, and so keeps to the order of locks.
func (w *clockWatch) mend(ctx context.Context) error {
	for _, statement := range []string{
		"UPDATE delivery SET due = CASE WHEN due > changed THEN due - changed + {now} WHEN due > 0 THEN {now} ELSE 0 END, changed = {now} WHERE changed > {now}",
		"UPDATE open_batch SET opened = CASE WHEN opened > {now} THEN {now} ELSE opened END, begun = {now} WHERE begun > {now}",
		"UPDATE unique_key SET expires = expires - published + {now}, published = {now} WHERE published > {now}",
		"UPDATE receipt SET kept = {now} WHERE kept > {now}",
		"UPDATE node SET seen = {now} WHERE seen > {now}",
		"UPDATE crash SET seen = {now} WHERE seen > {now}",
		"DELETE FROM sample WHERE taken > {now}",
		"UPDATE tally SET changed = {now} WHERE changed > {now}",
	} {
		if err := w.store.write(ctx, func(t *tx) error { return t.run(statement) }); err != nil {
			return err
		}
	}
	return nil
}
