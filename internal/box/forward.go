package box

import (
	"context"
	"slices"
)

// Forward moves what is queued under one name to each of the send ports, as
// when a stopped group starts. Messages keep their places in the order, and a
// port gets none that it already has. With no ports, nothing moves.
// It returns the number of messages moved.
func (n *Node) Forward(ctx context.Context, from string, ports []string) (moved int, err error) {
	var targets []queue
	for _, port := range ports {
		if q := sendQueue(port); port != from && !slices.Contains(targets, q) {
			targets = append(targets, q)
		}
	}
	for len(targets) > 0 {
		var more int
		err := n.store.write(ctx, func(t *tx) (err error) {
			more, err = t.forward(sendQueue(from), targets)
			return err
		})
		if err != nil || more == 0 {
			return moved, err
		}
		moved += more
	}
	return moved, nil
}

func (t *tx) forward(from queue, targets []queue) (moved int, err error) {
	if err := t.excludeQueues(append(slices.Clone(targets), from)...); err != nil {
		return 0, err
	}
	rows, err := t.rows("state = 'queued' AND queue = ? ORDER BY chunk, lowest LIMIT 1024 {for update}", string(from))
	if err != nil || len(rows) == 0 {
		return 0, err
	}
	now, err := t.time()
	if err != nil {
		return 0, err
	}
	_, group := from.split()
	var copies []row
	for _, target := range targets {
		existing, err := t.rows("chunk {in list} AND queue = ?", t.dialect.list(chunksOf(rows)), string(target))
		if err != nil {
			return 0, err
		}
		held := map[int64]members{}
		for _, r := range existing {
			held[r.chunk] = held[r.chunk].or(r.members)
		}
		for _, r := range rows {
			r.queue, r.members = target, r.members.without(held[r.chunk])
			r.move(Queued, now, event{Event: Event{Kind: "forwarded", By: group}})
			copies = append(copies, r)
		}
		t.woken[target] = true
	}
	for _, r := range rows {
		moved += r.members.len()
		if err := t.run("DELETE FROM delivery WHERE chunk = ? AND queue = ? AND lowest = ?", r.chunk, string(from), r.members.lowest()); err != nil {
			return 0, err
		}
	}
	return moved, t.replace(rows, copies)
}
