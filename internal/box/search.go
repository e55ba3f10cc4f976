package box

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/postroom-io/postroom/internal/message"
)

// Paging says which of a query's messages to return.
type Paging struct {
	// Limit is 100 by default.
	Limit int
	// After is the Next of the page before.
	After       string
	OldestFirst bool
	// OnePerInterchange leaves out the further messages of each interchange.
	OnePerInterchange bool
	// Patience, if set, ends a page that is still not full after that long.
	Patience time.Duration
}

// Page is some of a query's messages.
type Page struct {
	Entries []*Entry
	// Next is empty on the last page.
	Next string
	// Unfinished is set if patience ran out. The search goes on from Next.
	Unfinished bool
	// Damaged lists the chunks that might have matched, but could not be read.
	Damaged []*message.Failure
}

// Search returns messages, newest first by default. What has been republished
// is left out, since its successor is there, unless the query asks for that state
// or its error message is still on its way.
func (s *Store) Search(ctx context.Context, q Query, paging Paging) (Page, error) {
	var startChunk, startPosition int64
	if paging.After != "" {
		if _, err := fmt.Sscanf(paging.After, "%d.%d", &startChunk, &startPosition); err != nil {
			return Page{}, fmt.Errorf("%q: %w", paging.After, ErrBadPage)
		}
	}
	f, err := s.find(ctx, q, true, !paging.OldestFirst, startChunk)
	if err != nil {
		return Page{}, err
	}
	if paging.Patience > 0 {
		f.deadline = time.Now().Add(paging.Patience)
	}
	var page Page
	limit, seen := cmp.Or(max(paging.Limit, 0), 100), map[message.ID]bool{}
	// A resumed interchange is listed in its place of arrival, and on no other page.
	listedAt := map[message.ID]int64{}
	for page.Next == "" {
		h, err := f.next()
		if err != nil {
			return Page{}, err
		}
		if h == nil {
			page.Next, page.Unfinished = f.left.cursor(), !f.left.empty()
			break
		}
		listedEarlier := func(interchange message.ID) bool {
			at, known := listedAt[interchange]
			return known && at < h.id-int64(h.chunk.part)
		}
		for _, position := range h.positions(f) {
			interchange := h.chunk.messages[position].Interchange.ID
			if h.id == startChunk && f.left.before(int64(position), startPosition) || paging.OnePerInterchange && seen[interchange] {
				continue
			}
			if paging.OnePerInterchange && h.chunk.messages[position].replacement {
				if _, known := listedAt[interchange]; !known {
					if listedAt[interchange], err = s.firstMatch(ctx, q, interchange, h.id); err != nil {
						return Page{}, err
					}
				}
				if listedEarlier(interchange) {
					continue
				}
			}
			if len(page.Entries) == limit {
				page.Next = cursor(h.id, position)
				break
			}
			page.Entries, seen[interchange] = append(page.Entries, h.entry(position)), true
		}
		if first := h.chunk.messages[0].Interchange.ID; paging.OnePerInterchange && (seen[first] || listedEarlier(first)) {
			f.skipPublication(h.chunk)
		}
	}
	page.Damaged = f.damage
	return page, nil
}

// firstMatch returns the first chunk that has a match of the interchange, given one that has.
func (s *Store) firstMatch(ctx context.Context, q Query, interchange message.ID, known int64) (int64, error) {
	q.Interchange = interchange
	f, err := s.find(ctx, q, true, false, 0)
	if err != nil {
		return 0, err
	}
	for f.left.high = min(f.left.high, known-1); ; {
		h, err := f.next()
		if h == nil {
			return known, err
		} else if len(h.positions(f)) > 0 {
			return h.id, nil
		}
	}
}

func cursor(chunk int64, position int) string { return fmt.Sprintf("%d.%d", chunk, position) }

// cursor marks the start of the span, and is empty if the span is.
func (s span) cursor() string {
	switch {
	case s.empty():
		return ""
	case s.descending:
		return cursor(s.high, chunkMessages-1)
	}
	return cursor(s.low, 0)
}

// positions returns those to show, in the finder's direction.
func (h *hit) positions(f *finder) []int {
	shown := h.members
	if !f.query.byDelivery() { // otherwise it is wanted for a delivery that still stands
		shown = shown.without(h.republished().without(h.membersWhere(func(r *row) bool { return !r.state.finished() })))
	}
	positions := slices.Collect(shown.all())
	if f.left.descending {
		slices.Reverse(positions)
	}
	return positions
}

// Get returns one message, or [ErrNotFound]. If it was resumed and republished,
// its deliveries include those from before.
func (s *Store) Get(ctx context.Context, id message.ID) (*Entry, error) {
	f, err := s.find(ctx, Query{IDs: []message.ID{id}}, true, false, 0)
	if err != nil {
		return nil, err
	}
	var found *Entry
	for {
		h, err := f.next()
		switch {
		case err != nil:
			return nil, err
		case h == nil && found != nil:
			return found, nil
		case h == nil:
			return nil, f.notFound(id)
		}
		for position := range h.members.all() {
			later := h.entry(position)
			if err := later.addDestinations(f.runner, position); err != nil {
				return nil, err
			}
			if found != nil {
				later.follow(found)
			}
			found = later
		}
	}
}

func (f *finder) notFound(id message.ID) error {
	if len(f.damage) > 0 {
		return fmt.Errorf("%s: %w", id, f.damage[0])
	}
	return fmt.Errorf("%s: %w", id, ErrNotFound)
}
