package box

import (
	"cmp"
	"database/sql"
)

// groupCommit is publications made ready for one transaction.
type groupCommit struct {
	group []*submission
	parts []commitPart
	// pieces holds the shared chunks, for insertPiece.
	pieces []any
	chunks int64
	// first is the first chunk's number, once it has one.
	first int64
}

// commitPart is a staged publication, or else a chunk that small ones share.
type commitPart struct {
	owner   key
	staging *staging
	rows    []row
	// earliest is the first arrival among resumed messages, or 0 with none.
	earliest instant
	// answers lists the replies to callers that it holds.
	answers []answer
}

func (p *commitPart) include(in *Intake) {
	if in.Answers != nil {
		p.answers = append(p.answers, answer{Call: *in.Answers, interchange: key(in.Interchange.ID)})
	}
	if in.Replaces == nil {
		return
	}
	if arrived := instant(in.Replaces.Received.UnixMilli()); p.earliest == 0 || arrived < p.earliest {
		p.earliest = arrived
	}
}

// lateness gives the chunk table's earliest and horizon, where the chunks before have reached horizon.
func (p *commitPart) lateness(now, horizon instant) (_, _ sql.Null[int64]) {
	late := p.earliest != 0 || horizon > now
	return sql.Null[int64]{V: int64(min(cmp.Or(p.earliest, now), now)), Valid: late},
		sql.Null[int64]{V: int64(max(horizon, p.earliest, now)), Valid: late}
}

// newGroupCommit does the compressing, so that the transaction need not.
func newGroupCommit(group []*submission) *groupCommit {
	g := &groupCommit{group: group}
	shared := draftFrom(&sharedDrafts)
	var part commitPart
	closeChunk := func() {
		if shared.count > 0 {
			part.owner, part.rows = newKey(), shared.rows()
			g.parts, g.pieces = append(g.parts, part), shared.appendPiece(g.pieces, part.owner, 0)
			g.chunks++
			shared.recycle()
			shared, part = draftFrom(&sharedDrafts), commitPart{}
		}
	}
	for _, s := range group {
		if s.staging != nil {
			closeChunk()
			staged := commitPart{owner: s.staging.owner, staging: s.staging}
			staged.include(&s.intake)
			g.parts = append(g.parts, staged)
			g.chunks += int64(s.staging.parts)
			continue
		}
		if shared.count+s.draft.count > chunkMessages || shared.size()+s.draft.size() > chunkBytes {
			closeChunk()
		}
		shared.absorb(s.draft)
		part.include(&s.intake)
	}
	closeChunk()
	shared.recycle()
	return g
}

// publish is the last transaction of each publication. From the update of the
// head to the commit no other node publishes, so what can come earlier does.
func (g *groupCommit) publish(t *tx) error {
	t.gather()
	if err := t.insert(insertPiece, pieceColumns, g.pieces, ""); err != nil {
		return err
	}
	for _, part := range g.parts {
		if part.staging != nil {
			if err := t.unstage(part.staging); err != nil {
				return err
			}
		}
	}
	var format int
	var horizon instant
	err := t.query(`UPDATE head SET last_chunk = last_chunk + ? RETURNING last_chunk, format, {now},
		coalesce((SELECT coalesce(horizon, published) FROM chunk ORDER BY id DESC LIMIT 1), 0)`, g.chunks).scan(&t.lastChunk, &format, &t.clock, &horizon)
	if err := cmp.Or(err, t.checkFormat(format)); err != nil {
		return err
	}
	g.first = t.lastChunk - g.chunks + 1
	if err := t.keepReceipts(g.group); err != nil {
		return err
	}
	if err := t.takeKeys(g.group); err != nil {
		return err
	}
	return g.number(t, horizon)
}

func (g *groupCommit) number(t *tx, reached instant) error {
	var chunks []any
	var rows []row
	next := g.first
	for _, part := range g.parts {
		earliest, horizon := part.lateness(t.clock, reached)
		reached = max(reached, instant(horizon.V))
		for i := range part.answers {
			part.answers[i].chunk = next
		}
		if part.staging != nil {
			if err := t.reveal(part.staging, next, earliest, horizon); err != nil {
				return err
			}
			next += int64(part.staging.parts)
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

// answers lists the replies to callers, once they are published.
func (g *groupCommit) answers() (all []answer) {
	for _, part := range g.parts {
		all = append(all, part.answers...)
	}
	return all
}
