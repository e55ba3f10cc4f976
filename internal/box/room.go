package box

import (
	"context"
	"errors"
	"fmt"
)

// reserve is the disk space that publications leave to a SQLite store. Even a
// deletion needs room in the log, so a store that had filled its disk could
// neither sweep the staging that did it, nor record deliveries, nor purge.
const reserve = 64 << 20

var errNoRoom = fmt.Errorf("its disk is nearly full, and the last %d MiB are kept for sending what it holds; %s", reserve>>20, freeSpaceAdvice)

// grow is write for a transaction that brings in new bytes.
func (s *Store) grow(ctx context.Context, work func(*tx) error) error {
	return s.write(ctx, func(t *tx) error {
		if err := s.dialect.checkRoom(t); err != nil {
			return err
		}
		return work(t)
	})
}

// checkRoom fails if the store should take no more messages.
func (f *sqliteFolder) checkRoom(t *tx) error {
	if err := f.checkFiles(); err != nil {
		return t.dialect.explain(err)
	}
	free, err := freeSpace(f.path)
	// Some file systems cannot say. A write that does not fit still fails.
	if errors.Is(err, errors.ErrUnsupported) || err == nil && free >= reserve {
		return nil
	} else if err != nil {
		return t.dialect.explain(err)
	}
	var unused uint64
	if err := t.query("SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size").scan(&unused); err != nil {
		return err
	}
	if free+unused < reserve {
		return t.dialect.explain(errNoRoom)
	}
	return nil
}
