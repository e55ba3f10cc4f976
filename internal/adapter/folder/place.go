package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/postroom-io/postroom/internal/adapter"
)

// ErrCollected is an FS's report that a file was taken away before it could be
// renamed. Another attempt would only hand over another copy.
var ErrCollected = errors.New("the upload was taken away before it had its name")

// placeAll gives the staged files their names, in order.
func (s *Sender) placeAll(ctx context.Context, deliveries []*delivery, ordered bool) {
	stopped := false
	for _, d := range deliveries {
		if d.ready() && !stopped {
			s.underName(ctx, d, s.place)
		}
		if d.temp != "" {
			s.abandon(d.temp)
		}
		stopped = ordered && d.result.Status != adapter.Done
	}
}

// underName has put give the delivery its name, while no other can take that.
// It sees to it that a file is overwritten only on purpose, and never in silence.
func (s *Sender) underName(ctx context.Context, d *delivery, put func(*delivery) error) {
	// Letter case does not keep two names apart on every file system.
	lock := &s.placing[xxhash.Sum64String(strings.ToLower(d.name))%uint64(len(s.placing))]
	lock.Lock()
	defer lock.Unlock()

	taken := false
	if d.replaces {
		_, err := s.fs.Stat(d.name)
		taken = err == nil
		if !errors.Is(err, fs.ErrNotExist) {
			if err := s.spareSibling(ctx, d); err != nil {
				s.failToPlace(d, err)
				return
			}
		}
	}
	if err := put(d); err != nil {
		s.failToPlace(d, err)
		return
	}
	if taken {
		s.env.Log.Info("overwrote a file", "file", s.fs.Path(d.name), "message", d.ID)
	}
	s.done(d, d.name)
}

func (s *Sender) failToPlace(d *delivery, err error) {
	path := s.fs.Path(d.name)
	switch {
	case errors.Is(err, fs.ErrExist) && s.settings.Mode == Overwrite:
		d.fail(fmt.Errorf("%s already exists, and a name that has a time in it or lacks a value overwrites nothing; put %%MessageID%% in the port's name", path))
	case errors.Is(err, fs.ErrExist):
		d.fail(fmt.Errorf("%s already exists and is not this message; move it away, or put %%MessageID%% in the port's name, or set its mode", path))
	default:
		d.fail(fmt.Errorf("cannot write %s: %w", path, err))
	}
	if errors.Is(err, ErrCollected) {
		d.result.Status = adapter.Permanent
	}
}

// place renames the staged file.
func (s *Sender) place(d *delivery) error {
	rename := s.fs.RenameNew
	if d.replaces {
		rename = s.fs.Rename
	}
	err := rename(d.temp, d.name)
	if err != nil && s.settings.template.Identifies() {
		switch same, readErr := s.holds(d, note{Name: d.name}); {
		case same:
			return nil
		case errors.Is(readErr, fs.ErrPermission): // nothing can be compared, but the name is this message's alone
			err = s.fs.Rename(d.temp, d.name)
		case errors.Is(err, fs.ErrExist):
			err = cmp.Or(readErr, err)
		}
	}
	if err == nil {
		d.temp = ""
	}
	return err
}
