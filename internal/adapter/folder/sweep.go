package folder

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// sweepInterval is also how long a working file must stay untouched before
	// it counts as left behind. Comparing two sweeps needs no trust in clocks.
	sweepInterval = 10 * time.Minute
	// ancient files go at first sight, for the sake of engines that never run
	// as long as sweepInterval.
	ancient = 7 * 24 * time.Hour
)

// sweeper remembers the working files that a crash or a lost connection left.
type sweeper struct {
	mu   sync.Mutex
	last time.Time
	seen map[string]fs.FileInfo
	// litter holds the files that this sender failed to remove.
	litter    sync.Map
	hasLitter atomic.Bool
}

// remove deletes a working file, now or before a later batch.
func (s *Sender) remove(name string) {
	if ignoreMissing(s.fs.Remove(name)) != nil {
		s.removeLater(name)
	}
}

func (s *Sender) removeLater(name string) {
	s.sweeper.litter.Store(name, nil)
	s.sweeper.hasLitter.Store(true)
}

// abandon removes a temporary file that will not be renamed. Any note that
// names it goes first, or it would claim that the rename took place.
func (s *Sender) abandon(temp string) {
	if s.keepsNotes() {
		stem := strings.TrimSuffix(temp, tempSuffix)
		name := strings.TrimSuffix(stem, path.Ext(stem)) + noteSuffix
		n, found, err := s.readNote(name)
		if found && n.Temp == temp {
			// If the file has gone, the rename did happen and only its answer was lost.
			if _, err = s.fs.Stat(temp); err == nil {
				err = cmp.Or(s.fs.Remove(name), s.names.wait(s.fs))
			}
		}
		if ignoreMissing(err) != nil {
			s.removeLater(temp)
			return
		}
	}
	s.remove(temp)
}

// Tidy implements adapter.Tidier.
func (s *Sender) Tidy(ctx context.Context) { s.sweep(ctx, true) }

// sweep clears away this port's working files that are no longer in use.
func (s *Sender) sweep(ctx context.Context, idle bool) {
	w := &s.sweeper
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.hasLitter.Swap(false) {
		w.litter.Range(func(name, _ any) bool {
			w.litter.Delete(name)
			s.clear(ctx, name.(string))
			return !w.hasLitter.Load() // the folder is still out of reach
		})
	}
	if !idle && time.Since(w.last) < sweepInterval {
		return
	}
	names, err := s.fs.List()
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
		names = nil // partners' upload folders often cannot be listed
	} else if err != nil {
		return // the batch will meet the same fault, and report it
	}
	atStart := w.last.IsZero() && s.env.Alone
	seen := map[string]fs.FileInfo{}
	for _, name := range names {
		undo := strings.HasPrefix(name, ownPrefix) && strings.HasSuffix(name, undoSuffix) && s.settings.Mode == Append
		if !undo && !strings.HasPrefix(name, s.prefix) {
			continue
		}
		info, err := s.fs.Stat(name)
		if err != nil {
			continue
		}
		stale := w.seen[name] != nil && sameStamp(w.seen[name], info) || time.Since(info.ModTime()) > ancient
		// Notes wait for the repeats that follow a start.
		if idle || stale || atStart && !strings.HasSuffix(name, noteSuffix) {
			s.clear(ctx, name)
		} else {
			seen[name] = info
		}
	}
	w.last, w.seen = time.Now(), seen
}

func (s *Sender) clear(ctx context.Context, name string) {
	switch path.Ext(name) {
	case tempSuffix:
		s.abandon(name)
	case undoSuffix:
		s.recoverAppend(ctx, name)
	default:
		s.remove(name)
	}
}
