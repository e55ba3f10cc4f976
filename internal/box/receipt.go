package box

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
)

// Receipt returns the result of the publication that was committed with that receipt.
func (s *Store) Receipt(ctx context.Context, receipt string) (r Committed, found bool, err error) {
	var content, failure []byte
	err = s.read(ctx).query("SELECT interchange, found, published, suspended, routed, content, failure FROM receipt WHERE digest = ?", digestOf(receipt)).
		each(func() { r.Duplicate, r.Digest = true, string(content) }, (*key)(&r.Interchange), &r.Found, &r.Published, &r.Suspended, &r.Routed, &content, &failure)
	if err == nil && failure != nil {
		err = json.Unmarshal(failure, &r.Failure)
	}
	if err == nil && r.Duplicate && s.dialect.shared {
		err = s.awaitStandby(ctx, digestOf(receipt))
	}
	return r, r.Duplicate && err == nil, err
}

// awaitStandby returns once a receipt is as safe as a new commit would be. A
// commit whose wait for the synchronous standby was cut short can be read all
// the same. Only a later write waits for it again.
func (s *Store) awaitStandby(ctx context.Context, digest key) error {
	return s.write(ctx, func(t *tx) error {
		n, err := t.exec("UPDATE receipt SET found = found WHERE digest = ?", digest)
		if err == nil && n == 0 {
			err = errors.New("the receipt has just been removed; try again")
		}
		return err
	})
}

// Unpin says that a receipt's source is gone, so that retention may remove the
// receipt in time. It is written in the background.
func (n *Node) Unpin(receipt string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.unpinned = append(n.unpinned, digestOf(receipt))
}

func (n *Node) saveUnpinned(ctx context.Context) error {
	n.mu.Lock()
	digests := n.unpinned
	n.mu.Unlock()
	if len(digests) == 0 {
		return nil
	}
	err := n.store.write(ctx, func(t *tx) error {
		return inBatches(digests, 1, func(rows int, args []any) error {
			return t.run("UPDATE receipt SET kept = {now} WHERE digest IN "+placeholders(rows), args...)
		})
	})
	if err == nil {
		n.mu.Lock()
		n.unpinned = n.unpinned[len(digests):]
		n.mu.Unlock()
	}
	return err
}

// repeatedReceipts ends a transaction in which some receipts were not new.
type repeatedReceipts struct{ fresh, repeated []*submission }

func (*repeatedReceipts) Error() string { return "the receipt has been used before" }

func (t *tx) keepReceipts(group []*submission) error {
	type entry struct {
		digest key
		*submission
	}
	var entries []entry
	for _, s := range group {
		if s.intake.Receipt != "" {
			entries = append(entries, entry{digestOf(s.intake.Receipt), s})
		}
	}
	if len(entries) == 0 {
		return nil
	}
	// In the order of the table, each of its pages is visited once.
	slices.SortStableFunc(entries, func(a, b entry) int { return bytes.Compare(a.digest[:], b.digest[:]) })
	rows := make([]receiptRow, len(entries))
	for i, s := range entries {
		rows[i] = receiptRow{digest: s.digest, Committed: &s.result}
		if !s.intake.Pinned {
			rows[i].kept = (*int64)(&t.clock)
		}
		if s.result.Failure != nil {
			rows[i].failure, _ = json.Marshal(s.result.Failure) // plain data cannot fail
		}
	}
	added := make(map[key]bool, len(entries))
	var digest key
	err := t.insertReceipts(rows, func(source string, args []any) error {
		return t.query("INSERT INTO receipt (digest, interchange, found, published, suspended, routed, content, failure, kept)"+
			source+"ON CONFLICT DO NOTHING RETURNING digest", args...).each(func() { added[digest] = true }, &digest)
	})
	if err != nil || len(added) == len(entries) {
		return err
	}
	repeats := new(repeatedReceipts)
	for _, s := range group {
		if digest := digestOf(s.intake.Receipt); s.intake.Receipt == "" || added[digest] {
			repeats.fresh = append(repeats.fresh, s)
			delete(added, digest)
		} else {
			repeats.repeated = append(repeats.repeated, s)
		}
	}
	return repeats
}

type receiptRow struct {
	digest key
	*Committed
	failure []byte
	kept    *int64
}

// insertReceipts gives insert the rows as SQL and its arguments. PostgreSQL gets
// one array for each column, and so takes a whole group in one round trip.
func (t *tx) insertReceipts(rows []receiptRow, insert func(source string, args []any) error) error {
	if !t.dialect.shared {
		const width = 9
		values := make([]any, 0, width*len(rows))
		for _, r := range rows {
			values = append(values, r.digest, key(r.Interchange), r.Found, r.Published, r.Suspended, r.Routed, []byte(r.Digest), r.failure, r.kept)
		}
		return inBatches(values, width, func(rows int, args []any) error { return insert(valuesClause(rows, width), args) })
	}
	var digests, interchanges, contents, failures [][]byte
	var found, published, suspended, routed []int
	var kept []*int64
	for i, r := range rows {
		digests, interchanges = append(digests, rows[i].digest[:]), append(interchanges, r.Interchange[:])
		found, published, suspended, routed = append(found, r.Found), append(published, r.Published), append(suspended, r.Suspended), append(routed, r.Routed)
		contents, failures, kept = append(contents, []byte(r.Digest)), append(failures, r.failure), append(kept, r.kept)
	}
	return insert(" SELECT * FROM unnest(?::bytea[], ?::bytea[], ?::bigint[], ?::bigint[], ?::bigint[], ?::bigint[], ?::bytea[], ?::bytea[], ?::bigint[]) ",
		[]any{digests, interchanges, found, published, suspended, routed, contents, failures, kept})
}
