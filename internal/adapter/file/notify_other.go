//go:build !linux

package file

import (
	"path/filepath"

	"github.com/fsnotify/fsnotify"

	"github.com/postroom-io/postroom/internal/adapter/folder"
)

type notifier struct {
	*fsnotify.Watcher
	path string
}

func newNotifier(path string) (*notifier, error) {
	watcher, err := fsnotify.NewWatcher()
	return &notifier{watcher, path}, err
}

// watch begins to watch the folder, unless it is watched already.
func (n *notifier) watch() {
	if len(n.WatchList()) == 0 {
		_ = n.Add(n.path)
	}
}

// changes yields until the notifier is closed.
func (n *notifier) changes(yield func(folder.Change) bool) {
	var from string
	for {
		select {
		case <-n.Errors:
		case event, open := <-n.Events:
			if !open {
				return
			}
			change := folder.Change{Name: filepath.Base(event.Name)}
			// The new name of a rename has the old one in a field that is not exported.
			if event != (fsnotify.Event{Name: event.Name, Op: event.Op}) {
				change.Renamed, change.From = true, from
			}
			if event.Has(fsnotify.Rename) {
				from = change.Name
			} else if event.Has(fsnotify.Create|fsnotify.Write) && !yield(change) {
				return
			}
		}
	}
}
