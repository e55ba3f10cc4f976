package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
)

// wentByReading tells a file that its server deleted when it was downloaded
// from one that another engine claimed at that moment.
func (w *watch) wentByReading(original string) bool {
	names, _ := w.FS.List() // in doubt, the file is kept
	claimed := slices.ContainsFunc(names, func(name string) bool { return name != original && parseClaim(name).original == original })
	return !claimed && !w.outlivesReading.Load()
}

// storeLastCopy offers a file that cannot be read again until the sink has it.
// If it has to give up, it saves the bytes on this machine.
func (w *watch) storeLastCopy(ctx context.Context, c *candidate, item *adapter.Item) (adapter.Answer, error) {
	for attempt := 1; ; attempt++ {
		answer, err := w.sink(ctx, item)
		if err == nil && answer.Stored() {
			if err := w.removeMarker(parseClaim(c.name).original); err != nil {
				w.Env.Log.Warn("a file was received, and its marker stays", "file", item.Source, "error", err)
			}
			return answer, nil
		}
		if err == nil || ctx.Err() != nil || w.left != nil && attempt >= drainAttempts {
			return answer, w.rescue(item, cmp.Or(err, errors.New("it was refused")))
		}
		if attempt == 1 {
			w.Env.Log.Warn("the server has deleted a file that cannot be stored yet; will keep trying", "file", item.Source, "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(retryPause(attempt)):
		}
	}
}

// errNotStored marks the failure to store a file that has left its folder.
var errNotStored = errors.New("its server deleted it when it was read, and it could not be stored")

func (w *watch) rescue(item *adapter.Item, cause error) error {
	file, err := os.CreateTemp(w.Env.StateDir, "rescued-*")
	if err == nil {
		_, err = adapter.Copy(file, item.Reader())
		err = cmp.Or(err, file.Sync(), file.Close())
	}
	if err != nil {
		return fmt.Errorf("%s: %w (%w) or saved (%w); have it sent again", item.Source, errNotStored, cause, err)
	}
	return fmt.Errorf("%s: %w (%w); it is saved as %s, so put that in the folder under its old name", item.Source, errNotStored, cause, file.Name())
}
