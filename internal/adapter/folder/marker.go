package folder

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
)

// markerOf names the file by which a sender says that another is finished.
func (s *ReceiveSettings) markerOf(name string) string {
	ending, replacesExtension := strings.CutPrefix(s.Marker, "*")
	if replacesExtension {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return name + ending
}

func (s *ReceiveSettings) isMarker(name string) bool {
	return s.Marker != "" && strings.HasSuffix(strings.ToLower(name), strings.ToLower(strings.TrimPrefix(s.Marker, "*")))
}

// checkMarker fails while a file has no marker. One that is older than the file
// may be left from an earlier file of that name, so it does not cut the wait short.
func (w *watch) checkMarker(c *candidate) error {
	name := w.Settings.markerOf(c.name)
	marker, err := w.FS.Stat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("its marker %s has not arrived", name)
	} else if err != nil {
		return fmt.Errorf("cannot examine its marker: %w", err)
	}
	c.finished = c.finished || !marker.ModTime().Before(c.seen.ModTime())
	return nil
}

// removeMarker deletes the marker of a file that has left its name, unless a
// new file has that name by now.
func (w *watch) removeMarker(original string) error {
	if w.Settings.Marker == "" {
		return nil
	}
	_, err := w.FS.Stat(original)
	if errors.Is(err, fs.ErrNotExist) {
		err = ignoreMissing(w.FS.Remove(w.Settings.markerOf(original)))
	}
	if err != nil {
		return fmt.Errorf("cannot delete its marker: %w", err)
	}
	return nil
}
