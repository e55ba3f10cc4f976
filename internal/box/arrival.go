package box

import (
	"cmp"
	"database/sql"
)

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
	// earliest is the first arrival among resumed messages, or 0 with none.
	earliest instant
}

func (p *arrivalPart) include(in *Intake) {
	if in.Replaces == nil {
		return
	}
	if arrived := instant(in.Replaces.Received.UnixMilli()); p.earliest == 0 || arrived < p.earliest {
		p.earliest = arrived
	}
}

// lateness gives the chunk table's earliest and horizon, where the chunks before have reached horizon.
func (p *arrivalPart) lateness(now, horizon instant) (_, _ sql.Null[int64]) {
	late := p.earliest != 0 || horizon > now
	return sql.Null[int64]{V: int64(min(cmp.Or(p.earliest, now), now)), Valid: late},
		sql.Null[int64]{V: int64(max(horizon, p.earliest, now)), Valid: late}
}

// newArrival does the compressing, so that the transaction need not.
func newArrival(group []*submission) *arrival {
	a := &arrival{group: group}
	shared := newRun()
	var part arrivalPart
	closeChunk := func() {
		if shared.count > 0 {
			part.owner, part.rows = newKey(), shared.rows()
			a.parts, a.pieces = append(a.parts, part), shared.appendPiece(a.pieces, part.owner, 0)
			a.chunks++
			shared.recycle()
			shared, part = newRun(), arrivalPart{}
		}
	}
	for _, s := range group {
		if s.stage != nil {
			closeChunk()
			staged := arrivalPart{owner: s.stage.owner, stage: s.stage}
			staged.include(&s.intake)
			a.parts = append(a.parts, staged)
			a.chunks += int64(s.stage.parts)
			continue
		}
		if shared.count+s.run.count > chunkMessages || shared.size()+s.run.size() > chunkBytes {
			closeChunk()
		}
		shared.absorb(s.run)
		part.include(&s.intake)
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
	var format int
	var horizon instant
	err := t.query(`UPDATE head SET last_chunk = last_chunk + ? RETURNING last_chunk, format, {now},
		coalesce((SELECT coalesce(horizon, published) FROM chunk ORDER BY id DESC LIMIT 1), 0)`, a.chunks).scan(&t.lastChunk, &format, &t.clock, &horizon)
	if err := cmp.Or(err, t.checkFormat(format)); err != nil {
		return err
	}
	a.first = t.lastChunk - a.chunks + 1
	if err := t.keepReceipts(a.group); err != nil {
		return err
	}
	if err := t.takeKeys(a.group); err != nil {
		return err
	}
	return a.number(t, horizon)
}

func (a *arrival) number(t *tx, reached instant) error {
	var chunks []any
	var rows []row
	next := a.first
	for _, part := range a.parts {
		earliest, horizon := part.lateness(t.clock, reached)
		reached = max(reached, instant(horizon.V))
		if part.stage != nil {
			if err := t.reveal(part.stage, next, earliest, horizon); err != nil {
				return err
			}
			next += int64(part.stage.parts)
			continue
		}
		chunks = append(chunks, next, part.owner, 0, 0, int64(t.clock), earliest, horizon)
		for _, r := range part.rows {
			r.chunk, r.changed = next, t.clock
			rows = append(rows, r)
			if r.state == Queued {
				t.woken[r.queue] = true
			}
		}
		next++
	}
	if err := t.insert("INSERT INTO chunk (id, owner, part, parts, published, earliest, horizon)", 7, chunks, ""); err != nil {
		return err
	}
	return t.replace(nil, rows)
}
