package folder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
)

const (
	// longWait is how long a file is waited for before the log says so.
	longWait   = 2 * time.Second
	soonest    = time.Millisecond
	firstRetry = 100 * time.Millisecond
	lastRetry  = 10 * time.Second
)

// candidate is a file that has been seen and not yet taken.
type candidate struct {
	// These fields belong to the watch.
	key     string
	active  bool // queued, or being visited
	noticed bool // changed since its visit began
	renamed bool // and that change was its arrival by rename
	timer   *time.Timer
	shown   error // trouble, as of the last visit that ended

	// These belong to the visit, while there is one.
	name       string // differs from key once the file is claimed
	receipt    string
	held       bool // this candidate made the claim that is in its name
	step       step
	seen       fs.FileInfo
	since      time.Time       // when it was first seen as it is now
	finished   bool            // as it is now, it came by rename or had its marker
	incomplete bool            // offered as it is now, and not seen to be whole
	endsEarly  bool            // and known not to be
	wasted     time.Duration   // the length of the last reading that came too early
	stored     *adapter.Answer // set once only the deletion remains
	rejected   bool            // refused as it is now, and not stored
	hadWriter  bool            // open for writing when that was last asked
	announced  bool            // the log has said that it is waited for
	trouble    error
	failures   int
	retryAt    time.Time
}

// step is what follows a visit.
type step struct {
	gone bool
	wait time.Duration
	// hopeless means that only someone else's action will help.
	hopeless bool
}

// visit looks at a file, and takes it if its time has come.
func (w *watch) visit(ctx context.Context, c *candidate, renamed bool) step {
	if wait := time.Until(c.retryAt); wait > 0 {
		return step{wait: wait}
	}
	next, err := w.advance(ctx, c, renamed)
	switch {
	case errors.Is(err, errNotStored):
		w.Env.Log.Error("cannot take a file", "error", err)
		c.trouble = err
		return step{wait: time.Duration(w.Settings.Poll), hopeless: true}
	case errors.Is(err, adapter.ErrChanged):
		return step{wait: soonest}
	case errors.Is(err, adapter.ErrOverloaded), ctx.Err() != nil && err != nil:
		return step{wait: firstRetry}
	case err == nil:
		c.trouble, c.failures = nil, 0
		return next
	}
	err = fmt.Errorf("%s stays in its folder: %w", w.FS.Path(c.name), err)
	if c.trouble == nil {
		w.Env.Log.Warn("cannot take a file; will keep trying", "error", err)
	}
	c.trouble = err
	if !next.hopeless {
		next.wait = retryPause(c.failures)
		c.failures++
		c.retryAt = time.Now().Add(next.wait)
	}
	return next
}

func (w *watch) advance(ctx context.Context, c *candidate, renamed bool) (step, error) {
	if c.stored != nil {
		return w.discard(c)
	}
	poll := time.Duration(w.Settings.Poll)
	info, err := w.FS.Stat(c.name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return step{gone: true}, nil
	case err != nil:
		return step{}, err
	case info.IsDir():
		return step{wait: poll, hopeless: true}, nil
	case !info.Mode().IsRegular():
		return step{wait: poll, hopeless: true}, errors.New("it is a link or a device, and only plain files are taken")
	case c.seen == nil || !sameFile(c.seen, info):
		c.seen, c.since = info, time.Now().Add(-w.FS.Age(info))
		c.finished, c.incomplete, c.endsEarly, c.rejected = false, false, false, false
	case c.rejected:
		return step{wait: poll, hopeless: true}, errors.Unwrap(c.trouble)
	}
	c.finished = c.finished || renamed
	if w.LeaveReadOnly && info.Mode().Perm()&0o222 == 0 && !isClaimed(c.name) {
		return step{wait: poll, hopeless: true}, errors.New("it is read-only; make it writable to have it received and deleted")
	}

	writers, still := WritersUnknown, time.Since(c.since)
	if !w.AskingBarsWriters || c.hadWriter || !w.mayGrow(c, still) {
		writers = w.askWriters(c)
	}
	obstacle := w.obstacle(c, writers)
	mayGrow := w.mayGrow(c, still)
	// Waiting out twice the last wasted reading keeps a growing file from
	// being read over and over.
	worthReading := !mayGrow || info.Size() > 0 && !c.incomplete && still >= min(2*c.wasted, w.patience())
	if obstacle == nil && worthReading {
		return w.take(ctx, c, mayGrow)
	}
	later := step{wait: w.nextLook(c, writers, still)}
	if obstacle != nil && still > w.patience() {
		later.hopeless = true
		return later, obstacle
	}
	if still > longWait && !c.announced {
		c.announced = true
		w.Env.Log.Info("waiting for a file that may still be being written", "file", w.FS.Path(c.name), "patience", w.Settings.Patience)
	}
	return later, nil
}

func (w *watch) askWriters(c *candidate) Writers {
	writers := w.FS.Writers(c.name)
	c.hadWriter = writers == OpenForWriting
	return writers
}

// obstacle says why a file may not be taken, however whole it looks. It marks
// the file as finished if its marker shows that.
func (w *watch) obstacle(c *candidate, writers Writers) error {
	switch claim := parseClaim(c.name); {
	case writers == OpenForWriting:
		return errors.New("another program still has it open for writing")
	case claim.owner != "" && claim.owner != w.owner:
		return fmt.Errorf("an engine with another store has claimed it, and may have received it; start that engine, "+
			"or if its store is gone for good, rename the file to %s", claim.original)
	case claim.receipt == "" && w.Settings.Marker != "":
		return w.checkMarker(c)
	}
	return nil
}

// nextLook is the time until waiting could change the judgement of a file, or
// until it is polled for changes.
func (w *watch) nextLook(c *candidate, writers Writers, still time.Duration) time.Duration {
	wait := time.Duration(w.Settings.Poll)
	if writers == OpenForWriting {
		// Closing sends no notification, and usually follows the last write closely.
		wait = min(wait, still/4, time.Second)
	}
	for _, threshold := range []time.Duration{time.Duration(w.Settings.Settle), w.patience(), 2 * c.wasted} {
		if threshold > still {
			wait = min(wait, threshold-still)
		}
	}
	return max(wait, soonest)
}

// patience has a margin, so that a pause of exactly the setting is safe.
func (w *watch) patience() time.Duration {
	return time.Duration(max(w.Settings.Patience, w.Settings.Settle)) / 20 * 21
}

// mayGrow reports whether a file that has been still for so long can be unfinished.
func (w *watch) mayGrow(c *candidate, still time.Duration) bool {
	if c.finished {
		return false
	}
	if settle := time.Duration(w.Settings.Settle); settle > 0 && c.incomplete && !c.endsEarly {
		return still < settle
	}
	return still < w.patience()
}

func sameFile(a, b fs.FileInfo) bool {
	hasIdentity := os.SameFile(a, a) // a server's files have none
	return sameStamp(a, b) && (!hasIdentity || os.SameFile(a, b))
}

func sameStamp(a, b fs.FileInfo) bool {
	return a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) && b.Mode().IsRegular()
}

func retryPause(failures int) time.Duration { return min(firstRetry<<min(failures, 10), lastRetry) }
