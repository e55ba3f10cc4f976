package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/message"
)

const (
	// drainAttempts is how often Drain tries a file before it leaves it behind.
	drainAttempts = 3
	// A file of largeFile bytes costs memory and a core, so only largeAtOnce
	// are read together, while small files flow past them.
	largeFile   = 4 << 20
	largeAtOnce = 2
	// smallBytes bounds the sizes of the other files that are in hand together.
	smallBytes = 16 << 20
)

// Receiver takes the files that arrive in a folder.
type Receiver struct {
	FS       FS
	Settings ReceiveSettings
	Env      adapter.Env
	// LeaveReadOnly is for folders in which a file that nobody may write is
	// one that is meant to stay.
	LeaveReadOnly bool
	// AskingBarsWriters is set where FS.Writers makes the open of a writer fail,
	// if the two coincide. It is then not asked about a file that looks unfinished.
	AskingBarsWriters bool
	// Describe returns the transport's properties for a file.
	Describe func(path string, info fs.FileInfo) message.Context
}

// Change is a notification that a file was made or written.
type Change struct {
	Name string
	// Renamed is set if the file came by a rename. From is then its old name,
	// if that was in this folder.
	Renamed bool
	From    string
}

// Receive is adapter.Receiver's method, with a channel, which may be nil, that
// names files as they change. Whatever it misses, the next listing finds.
func (r *Receiver) Receive(ctx context.Context, sink adapter.Sink, changes <-chan Change) {
	w := r.newWatch(sink)
	defer w.stop()
	listing := time.NewTimer(0)
	defer listing.Stop()
	for ctx.Err() == nil {
		w.dispatch(ctx)
		select {
		case <-ctx.Done():
		case change := <-changes:
			// A claim that is made or given back says nothing of the file's writer.
			w.notice(change.Name, change.Renamed && !isClaimed(change.From) && !isClaimed(change.Name))
		case c := <-w.due:
			w.enqueue(c)
		case c := <-w.visited:
			w.reschedule(c)
		case <-listing.C:
			start := time.Now()
			// Listing again while a backlog is worked off would take quadratic time.
			if len(w.queue) == 0 {
				w.report(w.list())
			}
			listing.Reset(max(time.Duration(r.Settings.Poll), 10*min(time.Since(start), time.Second)))
		}
	}
}

// Drain implements adapter.Drainer.
func (r *Receiver) Drain(ctx context.Context, sink adapter.Sink) error {
	w := r.newWatch(sink)
	w.left = map[string]error{}
	defer w.stop()
	for ctx.Err() == nil {
		if len(w.candidates) == 0 {
			if err := w.list(); err != nil {
				return err
			}
			if len(w.candidates) == 0 {
				return w.leftBehind()
			}
		}
		w.dispatch(ctx)
		select {
		case <-ctx.Done():
		case c := <-w.due:
			w.enqueue(c)
		case c := <-w.visited:
			w.reschedule(c)
		}
	}
	return ctx.Err()
}

// watch decides when each file is looked at. One goroutine runs it, and lends
// each candidate to another for the length of a visit.
type watch struct {
	*Receiver
	sink adapter.Sink
	mask mask
	// owner marks the claims of this store.
	owner string

	candidates map[string]*candidate
	queue      []*candidate
	visiting   int
	// left is set in Drain, and holds the files that it has given up on.
	left     map[string]error
	reported string

	due, visited chan *candidate
	stopped      chan struct{}

	// claiming holds the receipts of the visits in progress, whose claimed
	// files must not be taken for the remains of a crash.
	claiming sync.Map
	large    chan struct{}
	small    *semaphore.Weighted
	names    sharedSync
	// outlivesReading is set once a file has been claimed after it was read.
	outlivesReading atomic.Bool
}

func (r *Receiver) newWatch(sink adapter.Sink) *watch {
	return &watch{
		Receiver: r, sink: sink, mask: newMask(r.Settings.Mask), owner: shortHash(r.Env.StoreID),
		candidates: map[string]*candidate{},
		due:        make(chan *candidate),
		visited:    make(chan *candidate, r.Settings.Concurrency),
		stopped:    make(chan struct{}),
		large:      make(chan struct{}, largeAtOnce),
		small:      semaphore.NewWeighted(smallBytes),
	}
}

func (w *watch) stop() {
	close(w.stopped)
	for range w.visiting {
		<-w.visited
	}
}

func (w *watch) leftBehind() error {
	var reasons []error
	for _, name := range slices.Sorted(maps.Keys(w.left)) {
		reasons = append(reasons, w.left[name])
	}
	return errors.Join(reasons...)
}

func (w *watch) list() error {
	if err := w.FS.Reach(); err != nil {
		return err
	}
	names, err := w.FS.List()
	if err != nil {
		return fmt.Errorf("cannot list %s: %w", w.FS.Path(""), err)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return w.candidates[name] != nil || !w.wants(name) })
	slices.Sort(names)
	for _, name := range names {
		w.notice(name, false)
	}
	return nil
}

func (w *watch) wants(name string) bool {
	claim := parseClaim(name)
	if _, inHand := w.claiming.Load(claim.receipt); inHand {
		return false
	}
	_, givenUp := w.left[name]
	return !givenUp && w.mask.matches(claim.original) && !w.Settings.isMarker(name)
}

// notice has a new or changed file looked at soon.
func (w *watch) notice(name string, renamed bool) {
	c := w.candidates[name]
	if c == nil {
		if !w.wants(name) {
			return
		}
		c = &candidate{key: name, name: name}
		w.candidates[name] = c
	}
	c.noticed, c.renamed = true, renamed
	w.enqueue(c)
}

func (w *watch) enqueue(c *candidate) {
	if !c.active && w.candidates[c.key] == c {
		c.active = true
		w.queue = append(w.queue, c)
	}
}

func (w *watch) dispatch(ctx context.Context) {
	for len(w.queue) > 0 && w.visiting < w.Settings.Concurrency {
		c := w.queue[0]
		w.queue = w.queue[1:]
		renamed := c.renamed
		c.noticed, c.renamed = false, false
		w.visiting++
		go func() {
			c.step = w.visit(ctx, c, renamed)
			w.visited <- c
		}()
	}
}

// reschedule takes a candidate back from its visit.
func (w *watch) reschedule(c *candidate) {
	w.visiting--
	c.active = false
	w.claiming.Delete(c.receipt)
	if c.timer != nil {
		c.timer.Stop()
	}
	c.shown = c.trouble
	if c.step.gone || c.name != c.key {
		delete(w.candidates, c.key)
		if c.noticed { // perhaps a new file under the old name
			w.notice(c.key, c.renamed)
			c.renamed = false
		}
		if c.step.gone {
			return
		}
		c.key = c.name
		w.candidates[c.key] = c
	}
	if w.left != nil && (c.step.hopeless || c.failures >= drainAttempts) {
		w.left[c.key] = c.trouble
		delete(w.candidates, c.key)
		return
	}
	if c.noticed {
		c.step.wait = soonest
	}
	c.timer = time.AfterFunc(c.step.wait, func() {
		select {
		case w.due <- c:
		case <-w.stopped:
		}
	})
}

// report tells the engine of a change in the location's health.
func (w *watch) report(listing error) {
	trouble, first := listing, ""
	for _, c := range w.candidates {
		if listing == nil && c.shown != nil && (trouble == nil || c.key < first) {
			trouble, first = c.shown, c.key
		}
	}
	if text := fmt.Sprint(trouble); text != cmp.Or(w.reported, fmt.Sprint(nil)) {
		w.reported = text
		if listing != nil {
			w.Env.Log.Error("cannot receive; will keep trying", "error", listing)
		}
		if w.Env.Health != nil {
			w.Env.Health(trouble)
		}
	}
}
