package box

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/postroom-io/postroom/internal/message"
)

// An interchange lies in several chunks if it is large, or has had a message
// resumed. Retention may remove some of them long before the rest, so their
// counts are kept until the last has gone.

// removedTotals returns the totals for each interchange, which are mostly zero.
func (r runner) removedTotals(ids []message.ID) ([]Totals, error) {
	keys := make([]any, len(ids))
	for i, id := range ids {
		keys[i] = key(id)
	}
	stored := map[key]Totals{}
	err := inBatches(keys, 1, func(rows int, args []any) error {
		var k key
		var text []byte
		return r.query("SELECT interchange, totals FROM removed WHERE interchange IN "+placeholders(rows), args...).each(func() {
			var totals Totals
			_ = json.Unmarshal(text, &totals) // damage here must not hide the messages that remain
			stored[k] = totals
		}, &k, &text)
	})
	all := make([]Totals, len(ids))
	for i, id := range ids {
		all[i] = stored[key(id)]
	}
	return all, err
}

// keepTotals adds chunks that are about to be removed, given their rows, to their interchanges' totals.
func (t *tx) keepTotals(chunks []int64, rows []row) error {
	rowsOf := map[int64][]row{}
	for ofChunk := range byChunk(rows) {
		rowsOf[ofChunk[0].chunk] = ofChunk
	}
	added := map[message.ID]*Totals{}
	var ids []message.ID
	for some := range slices.Chunk(chunks, loadChunks) {
		loaded, err := t.store.load(t.runner, some, headsOnly)
		if err != nil {
			return err
		}
		for _, c := range loaded {
			h := hit{rows: rowsOf[c.chunk]}
			replaced := h.republished()
			for left := everyMember().first(len(c.messages)); !left.empty(); {
				m := &c.messages[left.lowest()]
				id, ours := m.Interchange.ID, c.membersOf(m.Interchange.ID)
				if left = left.without(ours); added[id] == nil {
					added[id], ids = new(Totals), append(ids, id)
				}
				added[id].merge(&Totals{Found: m.found, Removed: ours.and(unionOf(h.rows)).without(replaced).len()})
				added[id].addRows(h.rows, ours)
			}
		}
	}
	before, err := t.removedTotals(ids)
	if err != nil {
		return err
	}
	var values []any
	for i, id := range ids {
		added[id].merge(&before[i])
		text, _ := json.Marshal(added[id]) // plain data cannot fail
		values = append(values, key(id), string(text), 0)
	}
	return t.insert("INSERT INTO removed (interchange, totals, checked)", 3, values,
		"ON CONFLICT (interchange) DO UPDATE SET totals = excluded.totals, checked = 0")
}

// forgetTotals drops the totals of interchanges that have no chunk left.
func (s *Store) forgetTotals(ctx context.Context) error {
	type unchecked struct {
		interchange key
		totals      string
	}
	for {
		var u unchecked
		all, err := collect(s.read(ctx).query("SELECT interchange, totals FROM removed WHERE checked = 0 LIMIT 1024"), &u, &u.interchange, &u.totals)
		if err != nil || len(all) == 0 {
			return err
		}
		ids := make([]message.ID, len(all))
		for i := range all {
			ids[i] = message.ID(all[i].interchange)
		}
		remaining, err := s.withChunks(ctx, ids)
		if err != nil {
			return err
		}
		err = s.write(ctx, func(t *tx) error {
			if err := t.exclude("purge"); err != nil {
				return err
			}
			for _, u := range all {
				change := "DELETE FROM removed"
				if remaining[u.interchange] {
					change = "UPDATE removed SET checked = 1"
				}
				// Totals that another node has added to since need another look.
				if err := t.run(change+" WHERE interchange = ? AND totals = ?", u.interchange, u.totals); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
}

// withChunks returns the keys of the interchanges that still have a chunk.
func (s *Store) withChunks(ctx context.Context, ids []message.ID) (map[key]bool, error) {
	f, err := s.find(ctx, Query{interchanges: ids}, true, false, 0)
	if err != nil {
		return nil, err
	}
	remaining := map[key]bool{}
	for {
		h, err := f.next()
		if h == nil {
			return remaining, err
		}
		for i := range h.chunk.messages {
			remaining[key(h.chunk.messages[i].Interchange.ID)] = true
		}
		f.skipPublication(h.chunk)
	}
}
