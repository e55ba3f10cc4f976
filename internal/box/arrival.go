package box

import "cmp"

// arrival is publications made ready for one transaction.
type arrival struct {
	group []*submission
	parts []arrivalPart
	// pieces holds the shared chunks, for insertPiece.
	pieces []any
	chunks int64
	// first is the first chunk's number, once it has one.
	first int64
}

// arrivalPart is a staged publication, or else a chunk that small ones share.
type arrivalPart struct {
	owner key
	stage *stage
	rows  []row
}

// newArrival does the compressing, so that the transaction need not.
func newArrival(group []*submission) *arrival {
	a := &arrival{group: group}
	shared := newRun()
	closeChunk := func() {
		if shared.count > 0 {
			part := arrivalPart{owner: newKey(), rows: shared.rows()}
			a.parts, a.pieces = append(a.parts, part), shared.appendPiece(a.pieces, part.owner, 0)
			a.chunks++
			shared.recycle()
			shared = newRun()
		}
	}
	for _, s := range group {
		if s.stage != nil {
			closeChunk()
			a.parts = append(a.parts, arrivalPart{owner: s.stage.owner, stage: s.stage})
			a.chunks += int64(s.stage.parts)
			continue
		}
		if shared.count+s.run.count > chunkMessages || shared.size()+s.run.size() > chunkBytes {
			closeChunk()
		}
		shared.absorb(s.run)
	}
	closeChunk()
	shared.recycle()
	return a
}

// publish is the last transaction of each publication. From the update of the
// head to the commit no other node publishes, so what can come earlier does.
func (a *arrival) publish(t *tx) error {
	if err := t.insert(insertPiece, pieceColumns, a.pieces, ""); err != nil {
		return err
	}
	for _, part := range a.parts {
		if part.stage != nil {
			if err := t.unstage(part.stage); err != nil {
				return err
			}
		}
	}
	var last int64
	var format int
	err := t.query("UPDATE head SET last_chunk = last_chunk + ? RETURNING last_chunk, format, {now}", a.chunks).scan(&last, &format, &t.clock)
	if err := cmp.Or(err, t.checkFormat(format)); err != nil {
		return err
	}
	a.first = last - a.chunks + 1
	if err := t.keepReceipts(a.group); err != nil {
		return err
	}
	if err := t.takeKeys(a.group); err != nil {
		return err
	}
	return a.number(t)
}

func (a *arrival) number(t *tx) error {
	var chunks []any
	var rows []row
	next := a.first
	for _, part := range a.parts {
		if part.stage != nil {
			if err := t.reveal(part.stage, next); err != nil {
				return err
			}
			next += int64(part.stage.parts)
			continue
		}
		chunks = append(chunks, next, part.owner, 0, 0, int64(t.clock))
		for _, r := range part.rows {
			r.chunk, r.changed = next, t.clock
			rows = append(rows, r)
			if r.state == Queued {
				t.woken[r.queue] = true
			}
		}
		next++
	}
	if err := t.insert("INSERT INTO chunk (id, owner, part, parts, published)", 5, chunks, ""); err != nil {
		return err
	}
	return t.replace(nil, rows)
}
