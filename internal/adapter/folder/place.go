package folder

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/message"
)

// ErrCollected is an FS's report that a file was taken away before it could be
// renamed. Another attempt would only hand over another copy.
var ErrCollected = errors.New("the upload was taken away before it had its name")

// errSibling is the refusal to overwrite a document of the same interchange.
var errSibling = errors.New("it holds another document of the same interchange; put %BTS.InterchangeSequenceNumber% or %MessageID% in the port's name")

// placeAll gives the staged files their names, in order.
func (s *Sender) placeAll(deliveries []*delivery, ordered bool) {
	stopped := false
	for _, d := range deliveries {
		if d.ready() && !stopped {
			s.underName(d, s.place)
		}
		if d.temp != "" {
			s.abandon(d.temp)
		}
		stopped = ordered && d.result.Status != adapter.Done
	}
}

// underName has put give the delivery its name, while no other can take that.
// It sees to it that a file is overwritten only on purpose, and never in silence.
func (s *Sender) underName(d *delivery, put func(*delivery) error) {
	// Letter case does not keep two names apart on every file system.
	lock := &s.placing[xxhash.Sum64String(strings.ToLower(d.name))%uint64(len(s.placing))]
	lock.Lock()
	defer lock.Unlock()

	taken := false
	if d.replaces {
		_, err := s.fs.Stat(d.name)
		taken = err == nil
		if key, guarded := s.placement(d); guarded && !errors.Is(err, fs.ErrNotExist) && s.placed.byAnother(key, d.ID) {
			s.failToPlace(d, errSibling)
			return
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

// placement stands for a delivery's name within its interchange. It is guarded
// if another document could overwrite it.
func (s *Sender) placement(d *delivery) (key uint64, guarded bool) {
	if !d.replaces || s.settings.template.Identifies() {
		return 0, false
	}
	interchange, known := d.Properties.Lookup(message.InterchangeID.Name)
	return xxhash.Sum64String(interchange.Value + "/" + strings.ToLower(d.name)), known
}

// placementsKept is how many of the latest placements are surely remembered.
const placementsKept = 250_000

// placements remembers which message last took a name within an interchange.
type placements struct {
	mu            sync.Mutex
	recent, older map[uint64]message.ID
}

func (p *placements) add(key uint64, id message.ID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.recent == nil || len(p.recent) >= placementsKept {
		p.recent, p.older = map[uint64]message.ID{}, p.recent
	}
	p.recent[key] = id
}

func (p *placements) byAnother(key uint64, id message.ID) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return cmp.Or(p.recent[key], p.older[key], id) != id
}
