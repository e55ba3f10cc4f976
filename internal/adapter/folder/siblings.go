package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/postroom-io/postroom/internal/message"
)

// errSibling is the refusal to overwrite a document of the same interchange.
var errSibling = errors.New("it holds another document of the same interchange; put %BTS.InterchangeSequenceNumber% or %MessageID% in the port's name")

// guardedInterchange returns a delivery's interchange, if another of its documents could take the same name.
func (s *Sender) guardedInterchange(d *delivery) (id message.ID, guarded bool) {
	if !d.replaces || s.settings.template.Identifies() {
		return id, false
	}
	interchange, _ := d.Properties.Lookup(message.InterchangeID.Name)
	id, err := message.ParseID(interchange.Value)
	return id, err == nil
}

// spareSibling fails if the file that d would overwrite was written for another document of its interchange.
func (s *Sender) spareSibling(ctx context.Context, d *delivery) error {
	interchange, guarded := s.guardedInterchange(d)
	if !guarded || isOnlyDocument(d) {
		return nil
	}
	if err := s.recall(ctx, interchange); err != nil {
		return fmt.Errorf("cannot tell whether it holds another document of the same interchange: %w", err)
	}
	if s.placed.byAnother(interchange, s.fs.Path(d.name), d.ID) {
		return errSibling
	}
	return nil
}

func isOnlyDocument(d *delivery) bool {
	sequence, _ := d.Properties.Lookup(message.InterchangeSequenceNumber.Name)
	last, _ := d.Properties.Lookup(message.LastInterchangeMessage.Name)
	return sequence.Value == "1" && last.Value == "true"
}

// recall learns from the store what earlier runs and other nodes have placed. An
// answer serves for ten times as long as it took, so that asking never takes much
// of the port's time, however large the interchange.
func (s *Sender) recall(ctx context.Context, interchange message.ID) error {
	p := &s.placed
	p.recalling.Lock()
	defer p.recalling.Unlock()
	began := time.Now()
	maps.DeleteFunc(p.recalledUntil, func(_ message.ID, until time.Time) bool { return until.Before(began) })
	if _, fresh := p.recalledUntil[interchange]; fresh || s.env.Destinations == nil {
		return nil
	}
	// What is recorded is not sent under that name again, so any ID but a document's will do.
	if err := s.env.Destinations(ctx, interchange, func(path string) { p.add(interchange, path, interchange) }); err != nil {
		return err
	}
	if p.recalledUntil == nil {
		p.recalledUntil = map[message.ID]time.Time{}
	}
	p.recalledUntil[interchange] = time.Now().Add(10 * time.Since(began))
	return nil
}

// placementsKept is how many of the latest placements are surely remembered.
const placementsKept = 250_000

// placements remembers which message last took a path within an interchange.
type placements struct {
	mu            sync.Mutex
	recent, older map[uint64]message.ID

	recalling     sync.Mutex
	recalledUntil map[message.ID]time.Time
}

func placementKey(interchange message.ID, path string) uint64 {
	return xxhash.Sum64String(string(interchange[:]) + strings.ToLower(path))
}

func (p *placements) add(interchange message.ID, path string, id message.ID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.recent == nil || len(p.recent) >= placementsKept {
		p.recent, p.older = map[uint64]message.ID{}, p.recent
	}
	p.recent[placementKey(interchange, path)] = id
}

func (p *placements) byAnother(interchange message.ID, path string, id message.ID) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := placementKey(interchange, path)
	return cmp.Or(p.recent[key], p.older[key], id) != id
}
