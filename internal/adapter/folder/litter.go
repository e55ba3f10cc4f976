package folder

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"
	"sync"
	"time"
)

// ancient working files go at first sight, for the sake of engines that never
// run long enough to tidy twice.
const ancient = 7 * 24 * time.Hour

// litter is what a sender knows of working files that may be left over.
type litter struct {
	// unremoved holds the names of the files that this sender failed to remove.
	unremoved sync.Map

	tidying sync.Mutex
	// seen holds the files that the last Tidy left. It is nil before the first.
	seen map[string]fs.FileInfo
}

// remove deletes a working file, now or before a later batch.
func (s *Sender) remove(name string) error {
	err := ignoreMissing(s.fs.Remove(name))
	s.removeLater(name, err)
	return err
}

func (s *Sender) removeLater(name string, cause error) {
	if cause != nil && !errors.Is(cause, fs.ErrPermission) {
		s.litter.unremoved.Store(name, nil)
	}
}

// retryRemovals keeps uploads that are cut again and again from filling the disk.
func (s *Sender) retryRemovals(ctx context.Context) {
	s.litter.unremoved.Range(func(name, _ any) bool {
		s.litter.unremoved.Delete(name)
		_ = s.clear(ctx, name.(string))
		_, failed := s.litter.unremoved.Load(name)
		return !failed // the folder is still out of reach
	})
}

// abandon removes a temporary file that will not be renamed. Any note that
// names it goes first, or it would claim that the rename took place.
func (s *Sender) abandon(temp string) {
	if s.keepsNotes() {
		stem := strings.TrimSuffix(temp, tempSuffix)
		name := strings.TrimSuffix(stem, path.Ext(stem)) + noteSuffix
		n, found, err := s.readNote(name)
		if errors.Is(err, fs.ErrPermission) { // a note that cannot be read claims nothing
			err = nil
		}
		if found && n.Temp == temp {
			// If the file has gone, the rename did happen and only its answer was lost.
			if _, err = s.fs.Stat(temp); err == nil {
				err = cmp.Or(s.fs.Remove(name), s.names.wait(s.fs))
			}
		}
		if ignoreMissing(err) != nil {
			s.removeLater(temp, err)
			return
		}
	}
	_ = s.remove(temp)
}

// Tidy implements adapter.Tidier. Since the engine saw the queue empty, another
// engine may have begun to send. So a file goes only if the last Tidy saw it as
// it is, which needs no trust in clocks, or if a lone engine finds it at its start.
func (s *Sender) Tidy(ctx context.Context) {
	s.litter.tidying.Lock()
	defer s.litter.tidying.Unlock()
	if s.fs.Reach() != nil {
		return
	}
	s.retryRemovals(ctx)
	names, err := s.fs.List()
	if err != nil {
		return // partners' upload folders often cannot be listed
	}
	earlier, seen := s.litter.seen, map[string]fs.FileInfo{}
	for _, name := range names {
		undo := IsWorkingFile(name) && strings.HasSuffix(name, undoSuffix) && s.settings.Mode == Append
		if !undo && !strings.HasPrefix(name, s.prefix) {
			continue
		}
		info, err := s.fs.Stat(name)
		if err != nil {
			continue
		}
		stale := earlier[name] != nil && sameStamp(earlier[name], info) || time.Since(info.ModTime()) > ancient
		if stale || earlier == nil && s.env.Alone {
			if err := s.clear(ctx, name); stale && errors.Is(err, errCutShort) {
				_ = s.remove(name)
			}
		}
		seen[name] = info
	}
	s.litter.seen = seen
}

// clear removes a working file of any kind. After a failure it stays for the next Tidy.
func (s *Sender) clear(ctx context.Context, name string) error {
	switch path.Ext(name) {
	case tempSuffix:
		s.abandon(name)
		return nil
	case undoSuffix:
		s.appending.Lock()
		defer s.appending.Unlock()
		return s.repair(ctx, name)
	}
	return s.remove(name)
}
